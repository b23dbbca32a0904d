//! Adds columns to a front end.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, s};
use serde::{Deserialize, Serialize};

use crate::{Error, Examples, FrontEnd, Layout, Result, Signal};

/// A custom audio feature. [`FrontEnd::with`] appends its values to a front end's columns.
pub trait Feature: Send + Sync {
    /// The name of each value.
    fn names(&self) -> Vec<String>;

    /// Computes one value for each name. `audio` is the segment that one example covers, at the
    /// front end's sample rate. An error makes [`FrontEnd::examples`] fail.
    fn values(&self, audio: &Signal) -> Result<Vec<f32>>;
}

/// A front end whose rows end with the values of a [`Feature`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WithFeature<F, X> {
    base: F,
    feature: X,
}

impl<F: FrontEnd, X: Feature> WithFeature<F, X> {
    pub(crate) fn new(base: F, feature: X) -> Result<Self> {
        if let Layout::Image(_) = base.layout() {
            return Err(Error::parameter("feature", "an image has no columns to add it to"));
        }
        let extended = Self { base, feature };
        extended.layout().check().map(|()| extended)
    }

    fn values_in(&self, window: &Signal, span: &Range<f64>) -> Result<Vec<f32>> {
        let Signal { ref samples, sample_rate } = *window;
        let sample_index = |seconds: f64| (seconds * f64::from(sample_rate)).round() as usize;
        let end = sample_index(span.end).min(samples.len());
        match &samples[sample_index(span.start).min(end)..end] {
            part if part.len() == samples.len() => self.feature.values(window),
            part => self.feature.values(&Signal { samples: part.to_vec(), sample_rate }),
        }
    }
}

impl<F: FrontEnd, X: Feature> FrontEnd for WithFeature<F, X> {
    fn sample_rate(&self) -> u32 {
        self.base.sample_rate()
    }

    fn window_seconds(&self) -> f64 {
        self.base.window_seconds()
    }

    fn layout(&self) -> Layout {
        [self.base.layout().columns(), &self.feature.names()].concat().into()
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        let Examples { rows: base, spans } = self.base.examples(window)?;
        let (width, names) = (base.ncols(), self.feature.names());
        let mut rows = Array2::from_elem((base.nrows(), width + names.len()), f32::NAN);
        rows.slice_mut(s![.., ..width]).assign(&base);
        for (mut row, span) in rows.rows_mut().into_iter().zip(&spans) {
            let values = self.values_in(window, span)?;
            if values.len() != names.len() {
                let reason = format!("it gives {} values for the names {names:?}", values.len());
                return Err(Error::parameter("feature", reason));
            }
            row.slice_mut(s![width..]).assign(&ArrayView1::from(&values));
        }
        Ok(Examples { rows, spans })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    /// One row for each half of a window.
    struct Halves;

    impl FrontEnd for Halves {
        fn sample_rate(&self) -> u32 {
            2
        }

        fn window_seconds(&self) -> f64 {
            2.0
        }

        fn layout(&self) -> Layout {
            ["half"].into()
        }

        fn examples(&self, _: &Signal) -> Result<Examples> {
            Ok(Examples { rows: array![[0.0], [1.0]], spans: vec![0.0..1.0, 1.0..2.0] })
        }
    }

    /// The samples themselves.
    struct Named(&'static [&'static str]);

    impl Feature for Named {
        fn names(&self) -> Vec<String> {
            self.0.iter().map(|&name| name.into()).collect()
        }

        fn values(&self, audio: &Signal) -> Result<Vec<f32>> {
            Ok(audio.samples.clone())
        }
    }

    #[test]
    fn a_feature_sees_the_span_of_each_row() {
        let window = Signal { samples: vec![5.0, 6.0, 7.0, 8.0], sample_rate: 2 };
        let rows = |names| Ok::<_, Error>(Halves.with(Named(names))?.examples(&window)?.rows);
        assert_eq!(rows(&["a", "b"]).unwrap(), array![[0.0, 5.0, 6.0], [1.0, 7.0, 8.0]]);
        assert_eq!(
            rows(&["a"]).unwrap_err().to_string(),
            r#"invalid feature: it gives 2 values for the names ["a"]"#
        );
        assert_eq!(
            rows(&["a", "half"]).unwrap_err().to_string(),
            r#"invalid layout: two columns are named "half""#
        );
    }
}
