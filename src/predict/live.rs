//! Classifies samples that a program pushes, such as from an audio callback.

use std::collections::VecDeque;
use std::time::Duration;

use genrekit_audio::{MAX_CHANNELS, Resampler};
use genrekit_core::{AudioModel, Result, check_range, check_samples};
use rtrb::{Consumer, Producer, RingBuffer};

use super::prediction::{Prediction, TimelineEntry};
use super::predictor::Predictor;

/// The seconds of audio that can wait in a queue while the model works.
const QUEUE_SECONDS: usize = 10;
/// How long the reader of an empty queue sleeps. Waking it would take a lock in the callback.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Classifies a stream of samples that are pushed into it, in constant memory.
///
/// ```
/// use genrekit::{AudioModel, LiveClassifier, Model};
///
/// let song = genrekit::audio::load("fixtures/demo.mp3", 48_000)?;
/// let mut live = LiveClassifier::new(Model::built_in().with_step(3.0)?, 48_000, 1)?;
/// for samples in song.samples.chunks(512) {
///     for entry in live.push(samples)? {
///         println!("up to {:.0} s: {}", entry.end, entry.prediction);
///     }
/// }
/// println!("in all: {}", live.finish()?);
/// # Ok::<(), genrekit::Error>(())
/// ```
pub struct LiveClassifier<M> {
    predictor: Predictor<M>,
    /// `None` if the stream has the model's rate.
    resampler: Option<Resampler>,
    sample_rate: u32,
    channels: usize,
    /// The first samples of a frame whose other channels have yet to arrive.
    unfinished_frame: Vec<f32>,
}

impl<M: AudioModel> LiveClassifier<M> {
    /// Prepares for interleaved samples at any rate, whose channels are averaged. `model` may be
    /// a reference. It fails if the rate or the number of channels is out of range.
    pub fn new(model: M, sample_rate: u32, channels: usize) -> Result<Self> {
        check_range("channels", channels, 1, MAX_CHANNELS)?;
        let resampler = (sample_rate != model.sample_rate())
            .then(|| Resampler::new(sample_rate, model.sample_rate()))
            .transpose()?;
        let predictor = Predictor::new(model)?;
        Ok(Self { predictor, resampler, sample_rate, channels, unfinished_frame: Vec::new() })
    }

    /// Takes the next samples, and returns the entries of the timeline that they complete. It fails
    /// if a sample is NaN or infinite, or if the model fails.
    ///
    /// The model runs in this call. A callback that must not wait uses [`LiveClassifier::queued`].
    pub fn push(&mut self, samples: &[f32]) -> Result<Vec<TimelineEntry>> {
        check_samples(samples)?;
        self.unfinished_frame.extend_from_slice(samples);
        let frames = self.unfinished_frame.chunks_exact(self.channels);
        let mut mono =
            Vec::from_iter(frames.map(|frame| frame.iter().sum::<f32>() / frame.len() as f32));
        self.unfinished_frame.drain(..mono.len() * self.channels);
        if let Some(resampler) = &mut self.resampler {
            resampler.push(&std::mem::take(&mut mono), &mut mono);
        }
        let mut entries = Vec::new();
        self.predictor.push(&mono, &mut collect_into(&mut entries))?;
        Ok(entries)
    }

    /// Ends the stream, and returns the prediction for all of it. Its timeline holds only the
    /// entries that [`LiveClassifier::push`] has not returned. It fails if the model does.
    pub fn finish(mut self) -> Result<Prediction> {
        let (mut rest, mut timeline) = (Vec::new(), Vec::new());
        if let Some(resampler) = self.resampler {
            resampler.finish(&mut rest);
        }
        self.predictor.push(&rest, &mut collect_into(&mut timeline))?;
        let whole = self.predictor.finish(&mut collect_into(&mut timeline))?;
        Ok(Prediction { timeline, ..whole })
    }

    /// Puts a queue of ten seconds before the classifier, and returns its two ends. An audio
    /// callback pushes into the first, and another thread iterates over the second.
    pub fn queued(self) -> (SampleQueue, LiveTimeline<M>) {
        let (samples, queue) =
            RingBuffer::new(QUEUE_SECONDS * self.sample_rate as usize * self.channels);
        (
            SampleQueue(samples),
            LiveTimeline { classifier: Some(self), queue, entries: VecDeque::new() },
        )
    }
}

fn collect_into(entries: &mut Vec<TimelineEntry>) -> impl FnMut(TimelineEntry) -> Result<()> {
    |entry| {
        entries.push(entry);
        Ok(())
    }
}

/// The end of a queue that an audio callback pushes samples into. Dropping it ends the stream.
pub struct SampleQueue(Producer<f32>);

impl SampleQueue {
    /// Copies interleaved samples into the queue, without locking, waiting or allocating. If the
    /// model has fallen so far behind that they do not fit, it takes none and returns `false`.
    #[must_use]
    pub fn push(&mut self, samples: &[f32]) -> bool {
        let room = self.0.write_chunk_uninit(samples.len());
        room.map(|room| room.fill_from_iter(samples.iter().copied())).is_ok()
    }
}

/// The timeline of the samples in a [`SampleQueue`], as an iterator that waits for each entry and
/// runs the model. It ends once the queue is dropped and empty, or after an error.
pub struct LiveTimeline<M> {
    classifier: Option<LiveClassifier<M>>,
    queue: Consumer<f32>,
    entries: VecDeque<TimelineEntry>,
}

impl<M: AudioModel> LiveTimeline<M> {
    /// Classifies what is in the queue, or waits a moment for more.
    fn advance(&mut self, mut classifier: LiveClassifier<M>) -> Result<()> {
        // This is read first, since samples may arrive just before the queue is dropped.
        let has_ended = self.queue.is_abandoned();
        let samples =
            Vec::from_iter(self.queue.read_chunk(self.queue.slots()).into_iter().flatten());
        self.entries.extend(classifier.push(&samples)?);
        if has_ended {
            self.entries.extend(classifier.finish()?.timeline);
            return Ok(());
        }
        if samples.is_empty() {
            std::thread::sleep(POLL_INTERVAL);
        }
        self.classifier = Some(classifier);
        Ok(())
    }
}

impl<M: AudioModel> Iterator for LiveTimeline<M> {
    type Item = Result<TimelineEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.entries.is_empty() {
            let classifier = self.classifier.take()?;
            if let Err(error) = self.advance(classifier) {
                return Some(Err(error));
            }
        }
        self.entries.pop_front().map(Ok)
    }
}
