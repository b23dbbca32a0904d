//! Hyperparameters by name.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// Settings that can be listed, checked and set from text. Their names are their serde fields.
pub trait Settings: Serialize + DeserializeOwned {
    /// Refuses values that are out of range. Fitting does this first.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Each setting with its value.
    fn list(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(settings)) => settings,
            _ => Map::new(),
        }
    }

    /// Changes one setting. `text` is a number, a word, numbers with commas between them, or
    /// `none` for a limit that should not apply.
    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let settings = self.list();
        let Some(current) = settings.get(name) else {
            let known = Vec::from_iter(settings.keys().map(String::as_str)).join(", ");
            return Err(Error::parameter("setting", format!("{name:?} is none of {known}")));
        };
        let word = text.trim().to_lowercase();
        let readings = [
            serde_json::from_str(&word).ok(),
            word.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from),
            Some(Value::from(text.trim())),
            Some(Value::from(word.as_str())),
            serde_json::from_str(&format!("[{word}]")).ok(),
            (word == "none").then_some(Value::Null),
        ];
        let with = |value| {
            let mut settings = settings.clone();
            settings[name] = value;
            serde_json::from_value::<Self>(settings.into()).ok()
        };
        let changed = readings.into_iter().flatten().find_map(with).ok_or_else(|| {
            Error::parameter(
                name,
                format!("{text:?} is not a value of its kind; it is now {current}"),
            )
        })?;
        changed.check()?;
        self.replace_settings(changed);
        Ok(())
    }

    /// Takes the settings of `new`, which [`Settings::set`] has deserialized. A type with fields
    /// that serde skips must override this to keep them.
    fn replace_settings(&mut self, new: Self) {
        *self = new;
    }
}

/// Refuses a setting outside `low..=high`.
pub fn check_range<T: PartialOrd + Display>(name: &str, value: T, low: T, high: T) -> Result<()> {
    if low <= value && value <= high {
        return Ok(());
    }
    Err(Error::parameter(name, format!("{value} is outside {low} to {high}")))
}
