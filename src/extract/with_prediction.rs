//! A file's features and its genres, from one pass of the decoder.

use std::path::Path;

use genrekit_audio::{Decoder, Resampler};
use genrekit_core::{AudioModel, FrontEnd, Result};

use super::feature_table::{FeatureRow, FeatureTable};
use crate::predict::batch::{FileProgress, Sink};
use crate::predict::prediction::Prediction;
use crate::predict::predictor::Predictor;

impl FeatureTable {
    /// The 57 features of a file, and a model's prediction for all of its audio, from decoding it
    /// once. It fails as [`FeatureTable::rows`] does, and if the model fails.
    pub fn rows_and_prediction(
        &self,
        path: impl AsRef<Path>,
        model: &(impl AudioModel + ?Sized),
    ) -> Result<(Vec<FeatureRow>, Prediction)> {
        let (path, rate) = (path.as_ref(), self.front_end.sample_rate());
        let (mut predictor, mut is_first_pass) = (Predictor::new(model)?, true);
        let rows = self.rows_from(path, |sink| {
            if !std::mem::take(&mut is_first_pass) {
                return FileProgress::unreported().decode(path, rate, sink);
            }
            let predict: Sink = &mut |chunk| predictor.push(chunk, &mut |_| Ok(()));
            decode_into_both(
                path,
                [(rate, &mut |chunk| sink(chunk)), (model.sample_rate(), predict)],
            )
        })?;
        Ok((rows, predictor.finish(&mut |_| Ok(())).map_err(|error| error.in_file(path))?))
    }
}

/// Sends a file's samples to each sink at that sink's rate.
fn decode_into_both(path: &Path, sinks: [(u32, Sink); 2]) -> Result<()> {
    let (decoder, mut outputs, mut resampled) = (Decoder::open(path)?, Vec::new(), Vec::new());
    for (rate, sink) in sinks {
        let resampler =
            (rate != decoder.sample_rate()).then(|| Resampler::new(decoder.sample_rate(), rate));
        outputs.push((resampler.transpose()?, sink));
    }
    decoder.for_each_chunk(|chunk| {
        outputs.iter_mut().try_for_each(|(resampler, sink)| {
            let Some(resampler) = resampler else { return sink(chunk) };
            resampled.clear();
            resampler.push(chunk, &mut resampled);
            sink(&resampled)
        })
    })?;
    outputs.into_iter().try_for_each(|(resampler, sink)| {
        resampled.clear();
        resampler.into_iter().for_each(|resampler| resampler.finish(&mut resampled));
        sink(&resampled)
    })
}
