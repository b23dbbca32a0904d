//! Averages channels, and restores the polarity of a stereo channel that is inverted.
//!
//! Inverted channels cancel in the mean, which leaves silence or only the reverberation. So while
//! the channels correlate negatively, both their mean and half their difference are buffered. If
//! the negative correlation lasts, the difference is output. Any other audio gives exactly the
//! mean, as in librosa.

use std::ops::Range;

use symphonia::core::audio::conv::IntoSample;
use symphonia::core::audio::sample::Sample;
use symphonia::core::audio::{Audio, AudioBuffer, GenericAudioBufferRef};

/// The most audio that is buffered before the polarity is decided, in seconds.
const DECISION_SECONDS: usize = 20;
/// The polarity flips when the other mix has this many times the energy of the current one, which
/// is a correlation of -0.5. Very wide stereo comes near that, and must not be flipped.
const ENERGY_RATIO: f64 = 3.0;
/// The energies are estimated from one sample in this many.
const STRIDE: usize = 37;

#[derive(Default)]
pub(crate) struct Downmix {
    is_inverted: bool,
    /// The energy of the current mix and of the other, since the start.
    energies: [f64; 2],
    /// The buffered samples of the current mix and of the other.
    buffered: [Vec<f32>; 2],
}

impl Downmix {
    /// Mixes the given `frames` of `audio`, and appends to `out` the samples whose polarity is
    /// decided.
    pub fn push(
        &mut self,
        audio: &GenericAudioBufferRef,
        frames: Range<usize>,
        out: &mut Vec<f32>,
    ) {
        match audio {
            GenericAudioBufferRef::U8(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::U16(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::U24(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::U32(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::S8(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::S16(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::S24(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::S32(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::F32(buffer) => self.mix(buffer, frames, out),
            GenericAudioBufferRef::F64(buffer) => self.mix(buffer, frames, out),
        }
    }

    /// Decides the polarity, and appends all buffered samples to `out`.
    pub fn flush(&mut self, out: &mut Vec<f32>) {
        if self.energies[1] > ENERGY_RATIO * self.energies[0] {
            self.is_inverted = !self.is_inverted;
            self.energies.reverse();
            self.buffered.reverse();
        }
        out.append(&mut self.buffered[0]);
        self.buffered[1].clear();
    }

    fn mix<S: Sample + IntoSample<f32>>(
        &mut self,
        buffer: &AudioBuffer<S>,
        frames: Range<usize>,
        out: &mut Vec<f32>,
    ) {
        let (2, Some(left), Some(right)) = (buffer.num_planes(), buffer.plane(0), buffer.plane(1))
        else {
            self.flush(out);
            return append_mean(buffer, frames, out);
        };
        let pairs = left[frames.clone()].iter().zip(&right[frames]);
        let sign = if self.is_inverted { -1.0 } else { 1.0 };
        let mix = |sign: f32| {
            move |(&left, &right): (&S, &S)| {
                let (left, right): (f32, f32) = (left.into_sample(), right.into_sample());
                (left + sign * right) / 2.0
            }
        };
        for pair in pairs.clone().step_by(STRIDE) {
            self.energies[0] += f64::from(mix(sign)(pair)).powi(2);
            self.energies[1] += f64::from(mix(-sign)(pair)).powi(2);
        }
        if self.energies[1] > self.energies[0] {
            self.buffered[0].extend(pairs.clone().map(mix(sign)));
            self.buffered[1].extend(pairs.map(mix(-sign)));
            if self.buffered[0].len() >= DECISION_SECONDS * buffer.spec().rate() as usize {
                self.flush(out);
            }
        } else {
            self.flush(out);
            out.extend(pairs.map(mix(sign)));
        }
    }
}

fn append_mean<S: Sample + IntoSample<f32>>(
    buffer: &AudioBuffer<S>,
    frames: Range<usize>,
    out: &mut Vec<f32>,
) {
    let start = out.len();
    out.resize(start + frames.len(), 0.0);
    for channel in buffer.iter_planes() {
        for (mean, &sample) in out[start..].iter_mut().zip(&channel[frames.clone()]) {
            *mean += sample.into_sample();
        }
    }
    // Dividing last keeps the result exact when all channels are equal.
    out[start..].iter_mut().for_each(|sum| *sum /= buffer.num_planes() as f32);
}
