//! A network's weights in main memory, as they are saved.

use std::collections::BTreeMap;

use genrekit_core::{Error, Result};
use ndarray::ArrayD;
use serde::{Deserialize, Serialize};

/// Arrays by their names, such as `stem.conv.weight`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weights(BTreeMap<String, Array>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Array(#[serde(with = "genrekit_support::tensor")] ArrayD<f32>);

impl Weights {
    /// Adds an array, or replaces the one of that name.
    pub fn insert(&mut self, name: String, values: ArrayD<f32>) {
        self.0.insert(name, Array(values));
    }

    /// The array of this name. It fails if there is none, or if that has another shape.
    pub fn get(&self, name: &str, shape: &[i64]) -> Result<&ArrayD<f32>> {
        let fits = |Array(values): &&Array| {
            values.shape().iter().map(|&length| length as i64).eq(shape.iter().copied())
        };
        let misfit =
            || Error::Malformed(format!("the saved weights do not fit the network at {name}"));
        self.0.get(name).filter(fits).map(|Array(values)| values).ok_or_else(misfit)
    }
}
