//! Removes the silence from a window, so that it cannot change the answer.

use genrekit_core::SILENCE_RMS;
use ndarray::aview1;

/// A twentieth of a second.
const BLOCK: usize = 800;
/// Resampling turns a DC offset into a click this long at either end of a file.
const EDGE: usize = 100;
/// A block this far under the loudest, which is 50 dB, is quiet.
const QUIET: f32 = 0.003;
/// Up to so many quiet blocks in a row are a rest or a breath, and are kept.
const LONGEST_REST: usize = 12;

/// The samples without their DC offset, without silence at either end, and without long pauses.
pub(crate) fn audible(samples: &[f32]) -> Vec<f32> {
    let samples = without_clicks(samples);
    let level = |block: &[f32]| {
        let mean = aview1(block).sum() / block.len() as f32;
        ((aview1(block).mapv(|sample| (sample - mean).powi(2))).sum() / block.len() as f32).sqrt()
    };
    let blocks = Vec::from_iter(samples.chunks(BLOCK).map(|block| (block, level(block))));
    let loudest = blocks.iter().fold(0.0, |loudest, (_, level)| level.max(loudest));
    let is_quiet = |(_, level): &(_, f32)| *level < (QUIET * loudest).max(SILENCE_RMS / 2.0);
    let runs = Vec::from_iter(blocks.chunk_by(|a, b| is_quiet(a) == is_quiet(b)));
    let mut kept = Vec::with_capacity(samples.len());
    for (index, run) in runs.iter().enumerate() {
        let is_rest = run.len() <= LONGEST_REST && (1..runs.len() - 1).contains(&index);
        if is_rest || !is_quiet(&run[0]) {
            run.iter().for_each(|(block, _)| kept.extend_from_slice(block));
        }
    }
    let offset = aview1(&kept).mean().unwrap_or_default();
    kept.iter_mut().for_each(|sample| *sample -= offset);
    kept
}

/// The samples with each edge set to the mean of the rest of its block.
fn without_clicks(samples: &[f32]) -> Vec<f32> {
    let (mut samples, length) = (samples.to_vec(), samples.len());
    if length >= 2 * BLOCK {
        for (edge, rest) in
            [(0..EDGE, EDGE..BLOCK), (length - EDGE..length, length - BLOCK..length - EDGE)]
        {
            let mean = aview1(&samples[rest]).mean().unwrap_or_default();
            samples[edge].fill(mean);
        }
    }
    samples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rests_within_the_sound_are_kept() {
        let sound = |blocks: usize| Vec::from_iter((0..blocks * BLOCK).map(|n| (n % 2) as f32));
        let quiet = |blocks: usize| vec![0.5; blocks * BLOCK];
        let samples =
            [quiet(2), sound(3), quiet(12), sound(3), quiet(13), sound(3), quiet(1)].concat();
        let expected = [sound(3), quiet(12), sound(6)].concat();
        assert_eq!(audible(&samples), Vec::from_iter(expected.iter().map(|sample| sample - 0.5)));
        assert_eq!(audible(&quiet(5)), [0.0; 0]);
    }
}
