//! All 57 features from a single STFT.

use std::fmt;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

use genrekit_core::{Error, Result};

use crate::audio::Audio;
use crate::chroma::{self, Chroma};
use crate::decibels::DecibelScale;
use crate::framing::{Framer, Framing, Span};
use crate::hpss::Separator;
use crate::input::BlockCache;
use crate::mel::{Mel, MelOptions};
use crate::mfcc::Mfcc;
use crate::moments::Moments;
use crate::onset::{Aggregate, Onsets};
use crate::simd::Row;
use crate::spectral::{DEFAULT_ROLLOFF, Shape};
use crate::stft::{Block, Stft};
use crate::tempo::Tempo;
use crate::temporal::{block_crossing_rate, block_rms};
use crate::tuning::Peaks;

/// The number of features that an [`Extractor`] computes.
pub const FEATURE_COUNT: usize = 2 * SERIES.len() + 1 + 2 * COEFFICIENTS;
const COEFFICIENTS: usize = 20;
const SERIES: [&str; 8] = [
    "chroma_stft",
    "rms",
    "spectral_centroid",
    "spectral_bandwidth",
    "rolloff",
    "zero_crossing_rate",
    "harmony",
    "perceptr",
];

/// The names of the 57 features, spelled and ordered as in GTZAN's `features_30_sec.csv`.
pub fn feature_names() -> &'static [String] {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let pair = |series: String| ["mean", "var"].map(|summary| format!("{series}_{summary}"));
        let mfccs = (1..=COEFFICIENTS).flat_map(|index| pair(format!("mfcc{index}")));
        SERIES
            .map(String::from)
            .into_iter()
            .flat_map(pair)
            .chain(["tempo".into()])
            .chain(mfccs)
            .collect()
    });
    &NAMES
}

/// The 57 features of one signal.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    /// The signal's length in samples.
    pub length: usize,
    /// The values, in the order of [`feature_names`].
    pub values: [f32; FEATURE_COUNT],
}

impl Features {
    /// The value with this name, such as `"tempo"` or `"mfcc1_mean"`.
    pub fn get(&self, name: &str) -> Option<f32> {
        feature_names().iter().position(|known| known == name).map(|index| self.values[index])
    }
}

/// Computes the tempo, and the mean and variance of chroma, RMS, centroid, bandwidth, rolloff,
/// zero-crossing rate, the harmonic and percussive signals and 20 MFCCs.
///
/// Make one and share it between threads: it keeps its plans, and the buffers of finished calls.
pub struct Extractor {
    stft: Stft,
    mfcc: Mfcc,
    chroma: Chroma,
    tempo: Tempo,
    idle_workspaces: Mutex<Vec<Workspace>>,
}

/// The buffers of one call, and the results that the first pass keeps for the second.
struct Workspace {
    separator: Separator,
    shape: Shape,
    peaks: Peaks,
    cache: BlockCache,
    onsets: Onsets,
}

/// Where a stream's source sends its samples.
type Sink<'a> = &'a mut dyn FnMut(&[f32]) -> Result<()>;

impl Extractor {
    /// Plans an extractor. The published tables use the default framing and 128 bands.
    ///
    /// Fails if a setting is out of range, if there are fewer than 20 bands, or if the hop is
    /// longer than a frame or does not suit [`Tempo::new`].
    pub fn new(framing: Framing, mel: MelOptions) -> Result<Self> {
        let stft = Stft::new(framing)?;
        let extractor = Self {
            mfcc: Mfcc::new(&Mel::new(&stft, mel)?, COEFFICIENTS)?,
            chroma: Chroma::new(&stft),
            tempo: Tempo::new(framing)?,
            idle_workspaces: Mutex::default(),
            stft,
        };
        extractor.idle_workspaces().push(extractor.workspace()?);
        Ok(extractor)
    }

    /// How signals are cut into frames, and the rate that they must have.
    pub fn framing(&self) -> Framing {
        self.stft.framing()
    }

    /// The features of a signal in memory.
    ///
    /// Fails if `audio` is [invalid](crate::Audio#invalid-audio), such as empty or at the wrong
    /// sample rate.
    pub fn extract(&self, audio: &(impl Audio + ?Sized)) -> Result<Features> {
        let samples = self.stft.samples(audio)?;
        self.extract_stream(|sink| sink(samples))
    }

    /// The features of a stream of any length, exactly as if it were in memory.
    ///
    /// `source` passes the whole signal to the callback that it is given, in chunks of any size.
    /// Chroma and MFCCs depend on the tuning and the peak level of the whole signal. So if the
    /// spectrogram is too long to cache (six minutes, by default), `source` is called a second
    /// time.
    ///
    /// Fails if `source` fails, if the audio is [invalid](crate::Audio#invalid-audio), or if the
    /// second call gives a different length.
    ///
    /// ```
    /// let samples: Vec<f32> = (0..50_000).map(|n| (n as f32 * 0.1).sin()).collect();
    /// let extractor = genrekit_dsp::Extractor::default();
    /// let streamed = extractor.extract_stream(|sink| samples.chunks(1000).try_for_each(sink))?;
    /// assert_eq!(streamed, extractor.extract(&samples)?);
    /// # Ok::<(), genrekit_dsp::Error>(())
    /// ```
    pub fn extract_stream(&self, mut source: impl FnMut(Sink) -> Result<()>) -> Result<Features> {
        let reused = self.idle_workspaces().pop();
        let mut work = reused.map_or_else(|| self.workspace(), Ok)?;
        let framing = self.framing();
        let mut for_each_span = |visit: &mut dyn FnMut(Span)| {
            let mut framer = Framer::new(framing);
            source(&mut |samples| framer.push(samples, &mut *visit))?;
            framer.finish(visit)
        };
        let mut series = [Moments::default(); SERIES.len()];
        let [chroma, by_frame @ .., harmonic, percussive] = &mut series;
        let mel = &self.mfcc.mel;
        let mut bands = vec![Row::ZERO; mel.bands()];

        // First pass: the features that depend only on nearby frames.
        let mut scale = DecibelScale::default();
        let mut add_parts = |h: &[f32], p: &[f32]| {
            harmonic.add(h);
            percussive.add(p);
        };
        work.peaks.clear();
        work.cache.clear();
        let length = for_each_span(&mut |span| {
            let power = work.separator.push(&span, &mut add_parts);
            let shape = work.shape.measure(power);
            let rows = [
                block_rms(&span, &framing),
                shape.centroid(),
                shape.bandwidth(),
                shape.rolloff(DEFAULT_ROLLOFF),
                block_crossing_rate(&span, &framing),
            ];
            add_rows(by_frame.iter_mut(), &rows, &span.frames);
            work.peaks.observe(power);
            mel.bank.apply(power, &mut bands);
            scale.observe(&bands);
            work.cache.push(&span.frames, power);
        })?;
        work.separator.finish(length, add_parts);

        // Second pass: the features that need the tuning or the decibel floor.
        let chroma_bank = self.chroma.bank(work.peaks.tuning_step());
        let mut mfccs = [Moments::default(); COEFFICIENTS];
        let mut second_pass = |frames: Range<usize>, power: &[Row]| {
            for row in chroma::block_chroma(chroma_bank, power) {
                chroma.add(&row.0[..frames.len()]);
            }
            let mut coefficients = [Row::ZERO; COEFFICIENTS];
            mel.bank.apply(power, &mut bands);
            scale.convert(&mut bands);
            self.mfcc.dct.apply(&bands, &mut coefficients);
            add_rows(mfccs.iter_mut(), &coefficients, &frames);
            work.onsets.push(frames.len(), &bands);
        };
        if !work.cache.replay(&mut second_pass) {
            let mut block = Block::for_power(&self.stft);
            let second_length = for_each_span(&mut |span| {
                self.stft.transform(&span, &mut block);
                second_pass(span.frames, block.power());
            })?;
            if second_length != length {
                return Err(Error::Unsuitable("the audio changed while it was read".into()));
            }
        }
        let tempo = self.tempo.estimate(&work.onsets.take())? as f32;
        self.idle_workspaces().push(work);

        let values = series.iter().flat_map(Moments::summary).chain([tempo]);
        let values: Vec<f32> = values.chain(mfccs.iter().flat_map(Moments::summary)).collect();
        Ok(Features { length, values: values.try_into().expect("there is a value for each name") })
    }

    fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace {
            separator: Separator::new(&self.stft)?,
            shape: Shape::new(&self.stft),
            peaks: Peaks::new(&self.stft),
            cache: BlockCache::default(),
            onsets: Onsets::new(&self.mfcc.mel, Aggregate::Median),
        })
    }

    fn idle_workspaces(&self) -> std::sync::MutexGuard<'_, Vec<Workspace>> {
        self.idle_workspaces.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn add_rows<'a>(
    series: impl Iterator<Item = &'a mut Moments>,
    rows: &[Row],
    frames: &Range<usize>,
) {
    series.zip(rows).for_each(|(moments, row)| moments.add(&row.0[..frames.len()]));
}

impl Default for Extractor {
    fn default() -> Self {
        Self::new(Framing::default(), MelOptions::default()).expect("the defaults are valid")
    }
}

impl fmt::Debug for Extractor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Extractor").field(&self.framing()).finish()
    }
}
