//! Predicts the genre of audio as it plays: `cargo run --release --example live -- SONG`
//!
//! A thread stands in for a sound card here. With a library such as cpal, its loop's body is your
//! input callback.

use std::thread;
use std::time::Duration;

use genrekit::{AudioModel, LiveClassifier, Model, Result, clock};

const SAMPLE_RATE: u32 = 48_000;
const CALLBACK_SAMPLES: usize = 480;

fn main() -> Result<()> {
    let path = std::env::args().nth(1).unwrap_or("fixtures/demo.mp3".into());
    let song = genrekit::audio::load(path, SAMPLE_RATE)?;

    let model = Model::built_in().with_step(2.0)?;
    let (mut queue, timeline) = LiveClassifier::new(model, SAMPLE_RATE, 1)?.queued();
    thread::spawn(move || {
        for samples in song.samples.chunks(CALLBACK_SAMPLES) {
            // This never waits, so it is safe in a callback.
            let _fits = queue.push(samples);
            thread::sleep(Duration::from_secs(CALLBACK_SAMPLES as u64) / SAMPLE_RATE);
        }
    });

    for entry in timeline {
        let entry = entry?;
        println!("{}  {}", clock(entry.end), entry.prediction);
    }
    Ok(())
}
