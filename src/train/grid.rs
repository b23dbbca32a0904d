//! A grid of settings to search for one method.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use genrekit_core::{Dataset, Error, Learner, Result, Settings};
use genrekit_eval::Search;

use super::method::AnyMethod;
use crate::model::classifiers::AnyModel;

const MAX_CANDIDATES: usize = 10_000;

/// A setting's name, and its values.
pub(super) type Axis = (String, Vec<String>);

/// Every combination of some settings' values. It counts which ones its fits have chosen.
pub(super) struct Grid {
    /// Each candidate, with its settings as text.
    candidates: Vec<(String, AnyMethod)>,
    chosen: Mutex<BTreeMap<String, usize>>,
}

impl Grid {
    pub fn new<'a>(learner: AnyMethod, axes: impl IntoIterator<Item = &'a Axis>) -> Result<Self> {
        let mut candidates = vec![(String::new(), learner)];
        for (name, values) in axes {
            if !(1..=MAX_CANDIDATES).contains(&(candidates.len() * values.len())) {
                return Err(Error::parameter(
                    "search",
                    "it must have from 1 to 10,000 combinations",
                ));
            }
            let mut extended = Vec::new();
            for ((text, learner), value) in candidates
                .iter()
                .flat_map(|candidate| values.iter().map(move |value| (candidate, value)))
            {
                let mut learner = learner.clone();
                learner.set(name, value)?;
                extended.push((format!("{text} {name}={value}").trim_start().to_owned(), learner));
            }
            candidates = extended;
        }
        Ok(Self { candidates, chosen: Mutex::default() })
    }

    /// The best candidate, with its settings as text. That is empty if nothing is searched.
    pub fn choose(&self, data: &Dataset, seed: u64) -> Result<&(String, AnyMethod)> {
        if let [only] = &self.candidates[..] {
            return Ok(only);
        }
        // Calibration takes five more fits, and changes no example's predicted genre.
        let quick = self.candidates.iter().map(|(_, learner)| {
            let mut learner = learner.clone();
            learner.set("calibrate", "false").map(|()| learner)
        });
        Ok(&self.candidates[Search(quick.collect::<Result<_>>()?).choose(data, seed)?])
    }

    pub fn into_chosen(self) -> BTreeMap<String, usize> {
        self.chosen.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Learner for Grid {
    type Classifier = AnyModel;

    fn fit(&self, data: &Dataset, seed: u64) -> Result<AnyModel> {
        let (settings, learner) = self.choose(data, seed)?;
        if !settings.is_empty() {
            *self
                .chosen
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(settings.clone())
                .or_default() += 1;
        }
        learner.fit(data, seed)
    }

    fn runs_alone(&self) -> bool {
        self.candidates[0].1.runs_alone()
    }
}
