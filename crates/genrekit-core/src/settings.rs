//! Hyperparameters by name.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{Error, Result};

/// Settings that can be listed, checked and set from text. Their names are their serde fields.
pub trait Settings: Serialize + DeserializeOwned {
    /// Fails if a setting is out of range. Fitting calls this first.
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

    /// Changes one setting. `text` is a number, a word, numbers with commas between them, or `none`
    /// for a limit that should not apply.
    ///
    /// Fails if there is no such setting, or if the value has the wrong type or is out of range.
    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let settings = self.list();
        let Some(current) = settings.get(name) else {
            let known = Vec::from_iter(settings.keys().map(String::as_str)).join(", ");
            return Err(Error::parameter("setting", format!("{name:?} is not one of {known}")));
        };
        let word = text.trim().to_lowercase();
        let candidates = [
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
            serde_json::from_value::<Self>(settings.into())
        };
        let changed = candidates.into_iter().flatten().find_map(|value| with(value).ok());
        let changed = changed.ok_or_else(|| {
            let reason = match expected_type(&word, |value| with(value).map(drop)) {
                Some(expected) => format!("{name} must be {expected}, not {text:?}"),
                None => format!("{name} must be a value such as {current}, not {text:?}"),
            };
            Error::parameter("setting", reason)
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

/// Describes the values that a setting takes, for the message that rejects `word`. The type is
/// found by passing a sample of each JSON type to `try_value`. Returns `None` if none fits.
fn expected_type(
    word: &str,
    try_value: impl Fn(Value) -> serde_json::Result<()>,
) -> Option<String> {
    // A whole number that is rejected does not fit the setting's integer type.
    let whole_number = match word.parse::<i128>() {
        Ok(..0) if try_value(json!(-1)).is_err() => "a whole number that is not negative",
        Ok(_) => "a whole number within its range",
        Err(_) => "a whole number",
    };
    let samples = [
        (json!(0.5), "a number"),
        (json!(1), whole_number),
        (json!(true), "true or false"),
        (json!([0.5]), "numbers separated by commas"),
        (json!([1]), "whole numbers separated by commas"),
    ];
    let mut expected =
        match samples.into_iter().find(|(sample, _)| try_value(sample.clone()).is_ok()) {
            Some((_, description)) => description.to_owned(),
            None => allowed_words(&try_value(json!("")).err()?)?,
        };
    if try_value(Value::Null).is_ok() {
        expected += " or none";
    }
    Some(expected)
}

/// The names of an enum's variants, which serde gives only in the text of its error.
fn allowed_words(error: &serde_json::Error) -> Option<String> {
    let message = error.to_string();
    let list = message.strip_prefix("unknown variant ``, expected ")?;
    let mut words = Vec::from_iter(list.split('`').skip(1).step_by(2));
    // An alias that differs only in letter case is listed once.
    words.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
    Some(format!("one of {}", words.join(", ")))
}

/// Fails if `value` is outside `low..=high`, with an error that names the setting `name`.
pub fn check_range<T: PartialOrd + Display>(name: &str, value: T, low: T, high: T) -> Result<()> {
    if low <= value && value <= high {
        return Ok(());
    }
    Err(Error::parameter(name, format!("{value} is outside {low} to {high}")))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::Device;

    #[derive(Default, Serialize, Deserialize)]
    enum Kernel {
        #[default]
        #[serde(alias = "linear")]
        Linear,
        #[serde(rename = "rbf")]
        Rbf,
    }

    #[derive(Default, Serialize, Deserialize)]
    struct Inner {
        c: f64,
        trees: u32,
        depth: Option<usize>,
        hidden: Vec<usize>,
        kernel: Kernel,
    }

    #[derive(Default, Serialize, Deserialize)]
    struct Outer {
        #[serde(flatten)]
        inner: Inner,
        calibrate: bool,
        device: Device,
    }

    impl Settings for Outer {}

    #[test]
    fn a_value_of_the_wrong_type_names_the_setting_and_the_expected_type() {
        for (name, text, expected) in [
            ("c", "1,10", "a number"),
            ("trees", "1.5", "a whole number"),
            ("trees", "-1", "a whole number that is not negative"),
            ("trees", "9999999999", "a whole number within its range"),
            ("depth", "deep", "a whole number or none"),
            ("hidden", "64;32", "whole numbers separated by commas"),
            ("kernel", "poly", "one of Linear, rbf"),
            ("calibrate", "yes", "true or false"),
            ("device", "tpu", r#"a value such as "auto""#),
        ] {
            assert_eq!(
                Outer::default().set(name, text).unwrap_err().to_string(),
                format!("invalid setting: {name} must be {expected}, not {text:?}")
            );
        }
    }
}
