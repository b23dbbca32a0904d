//! The checkpoint file, from which interrupted training resumes.

use std::io::Write;
use std::path::Path;

use genrekit_core::{Dataset, Epoch, Error, Result, Settings};
use genrekit_networks::Weights;
use genrekit_support::archive;
use genrekit_support::files::write_atomically;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::network::Network;

/// The number of random projections that summarize each track's pixels.
const PROJECTIONS: usize = 4;
/// How far a projection may change, as a fraction of the pixels' root mean square. Pixels differ in
/// their last bits between CPUs, so they cannot be hashed.
const TOLERANCE: f32 = 1e-3;

/// Everything that a run needs to resume after an epoch.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    /// A hash of the settings, the seed and the tracks' names.
    fingerprint: u32,
    /// A summary of each track's pixels. The first release's checkpoints have none.
    #[serde(default, with = "genrekit_support::tensor")]
    audio: Array2<f32>,
    pub steps: u64,
    pub history: Vec<Epoch>,
    pub weights: Weights,
    pub moments: Weights,
    pub best: Weights,
}

impl Checkpoint {
    /// The network's checkpoint if it has one, or else the state before the first epoch. It fails
    /// if the checkpoint is from another run.
    ///
    /// The first release neither calibrated nor read artists and albums from tags. For one of its
    /// checkpoints, `network` and `data` are changed to what that run had, so that it holds out
    /// the same tracks.
    pub fn open(network: &mut Network, data: &mut Dataset, seed: u64) -> Result<Self> {
        let Some(path) = network.checkpoint.clone() else { return Ok(Self::default()) };
        let audio = summarize(data);
        if !path.exists() {
            return Ok(Self {
                fingerprint: fingerprint(network, data, seed),
                audio,
                ..Self::default()
            });
        }
        let mut open = || {
            let state: Self = archive::decode(&archive::read(&path)?)?;
            let differs = |network: &Network, data: &Dataset| {
                state.fingerprint != fingerprint(network, data, seed)
            };
            if state.audio.is_empty() {
                network.calibrate = false;
                if differs(network, data) {
                    data.tracks_mut().iter_mut().for_each(|track| track.group = None);
                }
                if differs(network, data) {
                    data.tracks_mut().iter_mut().for_each(|track| track.artist = None);
                }
            }
            if differs(network, data) {
                return Err(Error::Unsuitable(
                    "the checkpoint is from a run with other data, settings or seed".into(),
                ));
            }
            let mut tracks = state.audio.outer_iter().zip(audio.outer_iter()).zip(data.tracks());
            match tracks.find(|((old, new), _)| {
                old.iter().zip(new).any(|(a, b)| (a - b).abs() > TOLERANCE * new[0])
            }) {
                Some((_, track)) => Err(Error::Unsuitable(format!(
                    "the audio of {}/{} has changed since the checkpoint was written",
                    track.label, track.name
                ))),
                None => Ok(state),
            }
        };
        open().map_err(|error| error.in_file(&path))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |file| Ok(file.write_all(&archive::encode(self)?)?))
    }
}

/// Hashes what must match for a run to resume. The epochs, learning rate, device and precision may
/// change.
fn fingerprint(network: &Network, data: &Dataset, seed: u64) -> u32 {
    let mut settings = network.list();
    settings.retain(|name, _| !["epochs", "rate", "device", "precision"].contains(&name.as_str()));
    // Settings that are off are left out, so that checkpoints from before they existed match.
    settings.retain(|name, value| *value != false || name == "standardize");
    let tracks =
        data.tracks().iter().map(|track| (&track.name, &track.label, &track.artist, &track.group));
    let all = serde_json::json!([
        settings,
        seed,
        data.layout().width(),
        data.classes(),
        Vec::from_iter(tracks)
    ]);
    crc32fast::hash(all.to_string().as_bytes())
}

/// For each track, the root mean square of its pixels, and their sums with pseudo-random signs. A
/// change of the pixels moves each sum by about the root mean square of that change.
fn summarize(data: &Dataset) -> Array2<f32> {
    let mut summaries = Array2::zeros((data.tracks().len(), 1 + PROJECTIONS));
    for (track, mut summary) in summaries.outer_iter_mut().enumerate() {
        let (mut squares, mut sums, mut count, mut state) = (0.0, [0.0; PROJECTIONS], 0.0, 0u64);
        for &pixel in data.rows_of(track).flat_map(|row| data.row(row)) {
            // Knuth's linear congruential generator, whose highest bits are the signs.
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            for (bit, sum) in sums.iter_mut().enumerate() {
                *sum += f64::from(pixel) * ((state >> (62 - bit) & 2) as f64 - 1.0);
            }
            (squares, count) = (squares + f64::from(pixel).powi(2), count + 1.0);
        }
        let values = [f64::sqrt(squares)].into_iter().chain(sums);
        summary
            .iter_mut()
            .zip(values)
            .for_each(|(out, value)| *out = (value / f64::sqrt(count)) as f32);
    }
    summaries
}
