//! genrekit's side of the peer benchmark. run.py starts it, and times it and the peers alternately.
//!
//! Each line of input is a job as a JSON array. Each line of output is the seconds that one run
//! of it took, and any classes that it predicted.

#[path = "../jobs/mod.rs"]
mod jobs;
#[cfg(feature = "nn")]
mod networks;

use std::error::Error;
use std::num::NonZeroUsize;
use std::time::Instant;

use genrekit::audio::{Decoder, load};
use genrekit::classical::{AnyLearner, Recipe};
use genrekit::data::{Table, TableOptions};
use genrekit::dsp::Stft;
use genrekit::ndarray::ArrayView1;
use genrekit::{Classifier, Classify, Learner, parallel};
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [kind, clip] if kind == "clip" => serve(clip),
        [kind] if kind == "level" => {
            println!("{}", genrekit::dsp::simd_level());
            Ok(())
        }
        #[cfg(feature = "nn")]
        [kind, setup @ ..] if kind == "network" => networks::serve(setup),
        #[cfg(feature = "nn")]
        [kind, setup @ ..] if kind == "encoder" => networks::embed(setup),
        _ => Ok(()),
    }
}

fn serve(clip: &str) -> Result<()> {
    let (signal, stft) = (load(clip, 22_050)?, Stft::default());
    let kernels = jobs::kernels(&signal, &stft)?;
    let mut onnx: Option<Box<dyn genrekit::AudioModel>> = None;
    for line in std::io::stdin().lines() {
        let line = line?;
        let (seconds, classes) = match serde_json::from_str::<Vec<String>>(&line)?.as_slice() {
            [job, name] if job == "kernel" => {
                let (_, job) =
                    kernels.iter().find(|(known, _)| known == name).ok_or("no such kernel")?;
                time(|| {
                    job();
                    Ok(Vec::new())
                })?
            }
            [job, path] if job == "decode" => time(|| {
                Decoder::open(path)?.for_each_chunk(|_| Ok(()))?;
                Ok(Vec::new())
            })?,
            [job, path] if job == "symphonia" => {
                time(|| bare_symphonia(path).map(|()| Vec::new()))?
            }
            [job, model, path] if job == "onnx" => {
                let model = match &mut onnx {
                    Some(loaded) => loaded,
                    none if model == "built-in" => {
                        none.insert(Box::new(genrekit::Model::built_in()))
                    }
                    none => none.insert(genrekit::load_onnx(model, &Default::default())?),
                };
                time(|| Ok(model.classify_file(path).map(|_| Vec::new())?))?
            }
            [job, name, train, test, seed] if job == "learn" => {
                learn(name, train, test, seed.parse()?)?
            }
            _ => return Err(format!("no such job: {line}").into()),
        };
        println!("{}", serde_json::json!([seconds, classes]));
    }
    Ok(())
}

fn time(work: impl FnOnce() -> Result<Vec<usize>>) -> Result<(f64, Vec<usize>)> {
    let start = Instant::now();
    let classes = parallel::with_jobs(NonZeroUsize::MIN, work)?;
    Ok((start.elapsed().as_secs_f64(), classes))
}

/// Times standard scaling, fitting and prediction, and calibration if `name` ends in `calibrated`.
fn learn(name: &str, train: &str, test: &str, seed: u64) -> Result<(f64, Vec<usize>)> {
    let options = TableOptions { independent_rows: true, ..Default::default() };
    let (train, test) = (Table::read(train, &options)?.data, Table::read(test, &options)?.data);
    let learner: AnyLearner = name.trim_end_matches(", calibrated").parse()?;
    let calibrate = name.ends_with("calibrated");
    let recipe = Recipe { level_free: false, calibrate, ..Recipe::new(learner) };
    let first =
        |row: ArrayView1<f32>| (0..row.len()).rev().max_by(|&a, &b| row[a].total_cmp(&row[b]));
    time(|| {
        let probabilities = recipe.fit(&train, seed)?.probabilities(test.rows())?;
        Ok(probabilities.rows().into_iter().filter_map(first).collect())
    })
}

/// Decodes to interleaved floats, with none of genrekit's mixing or checks.
fn bare_symphonia(path: &str) -> Result<()> {
    let stream = MediaSourceStream::new(Box::new(std::fs::File::open(path)?), Default::default());
    let probe = symphonia::default::get_probe();
    let mut format =
        probe.probe(&Default::default(), stream, Default::default(), Default::default())?;
    let codec = format
        .default_track(TrackType::Audio)
        .and_then(|track| track.codec_params.as_ref()?.audio());
    let codecs = symphonia::default::get_codecs();
    let mut decoder = codecs.make_audio_decoder(codec.ok_or("no audio")?, &Default::default())?;
    let mut samples = Vec::<f32>::new();
    while let Some(packet) = format.next_packet()? {
        decoder.decode(&packet)?.copy_to_vec_interleaved(&mut samples);
    }
    Ok(())
}
