//! The network's input: three seconds of log-mel spectrogram, at a fixed level.

use std::sync::LazyLock;

use genrekit_core::Result;
use genrekit_dsp::{Framing, Mel, MelOptions, Padding, Stft};
use ndarray::{Array2, ArrayView2};

/// The rate that the network takes audio at.
pub const SAMPLE_RATE: u32 = 16_000;
/// The height of a patch.
pub const BANDS: usize = 96;
/// The width of a patch.
pub const FRAMES: usize = 187;
/// The samples in a frame.
pub const FRAME_LENGTH: usize = 512;
/// The samples from one frame to the next.
pub const HOP_LENGTH: usize = 256;
/// The mean mel power that a patch is brought to. Music at about -18 dB has it.
const MEAN_POWER: f32 = 0.26;

/// The mel power spectrogram of samples at 16 kHz, shaped `(bands, frames)`. It fails if they do not
/// fill a frame, or if one is NaN or infinite.
pub fn mel_power(samples: &[f32]) -> Result<Array2<f32>> {
    static MEL: LazyLock<Mel> = LazyLock::new(|| {
        let framing = Framing {
            sample_rate: SAMPLE_RATE,
            frame_length: FRAME_LENGTH,
            hop_length: HOP_LENGTH,
            padding: Padding::None,
        };
        let options = MelOptions { bands: BANDS, ..Default::default() };
        Stft::new(framing)
            .and_then(|stft| Mel::new(&stft, options))
            .expect("the settings are valid")
    });
    MEL.compute(samples)
}

/// The pixels of a patch of mel power, band after band. They do not depend on its level.
pub fn pixels(power: ArrayView2<f32>) -> impl Iterator<Item = f32> {
    let gain = 1e4 * MEAN_POWER / power.mean().unwrap_or_default().max(1e-20);
    power.into_iter().map(move |power| (1.0 + gain * power).ln() * std::f32::consts::LOG10_E)
}
