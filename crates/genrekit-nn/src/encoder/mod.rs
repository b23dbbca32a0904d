//! A pretrained transformer, frozen, as a front end.

mod ast;
mod checkpoint;
mod config;
#[cfg(feature = "hub")]
mod hub;
mod names;
mod products;
mod source;
mod transformer;
mod whisper;

use std::sync::{Arc, Mutex, PoisonError};

use genrekit_core::{Device, Error, Examples, FrontEnd, Layout, Result, Signal, Windows};
use ndarray::{Array1, Array2, Axis};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use self::checkpoint::{Checkpoint, read_json};
use self::config::{Config, SAMPLE_RATE, Stage};
use self::source::{CONFIG, Source, WEIGHTS};
use self::transformer::{StateVisitor, Transformer};
use crate::torch::device::{resolve_device, set_torch_threads};
use crate::torch::errors::torch;
use crate::torch::net::to_vec;

/// A tenth of a second: a window with fewer samples is too short to embed.
const MIN_SAMPLES: usize = 1600;

/// Whisper's encoder or an Audio Spectrogram Transformer, as a [`FrontEnd`].
///
/// A window gives one row: the mean and the standard deviation over time of each unit of every
/// layer. The window's loudness is first normalized, and it is repeated if it is shorter than the
/// encoder's input.
///
/// An encoder serializes as where its weights came from, and their hash. Cloning is cheap.
///
/// ```no_run
/// use genrekit_nn::{Device, Encoder, FrontEnd, Signal};
///
/// let encoder = Encoder::open("openai/whisper-tiny", 30.0, Device::Auto)?;
/// let samples = (0..480_000).map(|n| (n as f32 * 0.1).sin()).collect();
/// let examples = encoder.examples(&Signal { samples, sample_rate: 16_000 })?;
/// assert_eq!(examples.rows.dim(), (1, 5 * 2 * 384));
/// # Ok::<(), genrekit_nn::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoder {
    window_seconds: f64,
    source: Source,
    /// The hash of `model.safetensors`.
    sha256: String,
    config: Config,
    /// The weights on the device, once they have been needed.
    #[serde(skip)]
    loaded: Arc<Mutex<Option<Transformer>>>,
    #[serde(skip)]
    is_bfloat16: bool,
}

impl Encoder {
    /// The encoder to use when none is named.
    pub const DEFAULT: &str = "openai/whisper-base";

    /// Loads `config.json` and `model.safetensors` from a folder, or by a name such as
    /// `openai/whisper-tiny` from Hugging Face or its cache. It fails if the files cannot be read
    /// or downloaded, if they are not Whisper's or AST's, if the window length is out of range, or
    /// if the device cannot be used.
    pub fn open(name_or_folder: &str, window_seconds: f64, device: Device) -> Result<Self> {
        Windows::new(window_seconds, SAMPLE_RATE)?;
        let source = Source::find(name_or_folder)?;
        let config = read_config(&source)?;
        let checkpoint = Checkpoint::read(&source)?;
        let loaded = Arc::new(Mutex::new(Some(
            checkpoint.load(device, |tensors| Transformer::load(config, tensors))?,
        )));
        let sha256 = checkpoint.sha256();
        Ok(Self { window_seconds, source, sha256, config, loaded, is_bfloat16: false })
    }

    /// Downloads the weights that [`Encoder::open`] needs, unless they are on this machine, and
    /// tells `progress` the fraction that is done. It fails if they cannot be found or downloaded,
    /// or are not Whisper's or AST's.
    pub fn download(name_or_folder: &str, progress: impl Fn(f64)) -> Result<()> {
        let source = Source::find(name_or_folder)?;
        read_config(&source)?;
        source.path_with_progress(WEIGHTS, &progress).map(drop)
    }

    /// Downloads this stored encoder's weights, unless they are on this machine, and tells
    /// `progress` the fraction that is done. It fails if the download fails.
    pub fn download_weights(&self, progress: impl Fn(f64)) -> Result<()> {
        self.source.path_with_progress(WEIGHTS, &progress).map(drop)
    }

    /// Loads a stored encoder's weights onto `device`, and returns the device in use. They come
    /// from `moved_to` if it is given. Without this call, the first use loads them onto
    /// [`Device::Auto`]. It fails if the weights cannot be read or have another hash, or if the
    /// device cannot be used.
    pub fn load(&mut self, moved_to: Option<&str>, device: Device) -> Result<Device> {
        if let Some(name_or_folder) = moved_to {
            self.source = Source::find(name_or_folder)?;
        }
        self.loaded = Arc::new(Mutex::new(Some(self.read(device)?)));
        self.is_bfloat16 = false;
        resolve_device(device)
    }

    /// Multiplies in bfloat16 until the next [`Encoder::load`], if the device has instructions for
    /// that, and returns whether it does. It is faster, and changes an embedding by under 1%. It fails
    /// if the weights cannot be loaded.
    pub fn use_bfloat16(&mut self) -> Result<bool> {
        let mut transformer = self.transformer()?;
        self.is_bfloat16 = torch(|| transformer.use_bfloat16())?;
        self.loaded = Arc::new(Mutex::new(Some(transformer)));
        Ok(self.is_bfloat16)
    }

    /// The name or the folder that the encoder's weights come from.
    pub fn name(&self) -> String {
        self.source.to_string()
    }

    /// The log-mel spectrogram that the transformer takes, shaped `(bands, frames)`. As in
    /// `transformers`, audio at 16 kHz is cut or padded to the model's fixed input length. It fails
    /// if a sample is NaN or infinite, or if the stored sizes are out of range.
    pub fn spectrogram(&self, samples: &[f32]) -> Result<Array2<f32>> {
        self.config.check()?;
        let Config { bands, frames, .. } = self.config;
        match self.config.stage {
            Stage::Whisper => whisper::spectrogram(samples, bands as usize, frames as usize),
            Stage::Ast(ast) => ast.spectrogram(samples, bands as usize, frames as usize),
        }
    }

    /// `hidden_states` in `transformers`: the input of the first layer and the output of each, all
    /// shaped `(tokens, width)`. It fails if the weights cannot be loaded, if the spectrogram
    /// cannot be computed, or if libtorch fails.
    pub fn hidden_states(&self, samples: &[f32]) -> Result<Vec<Tensor>> {
        let mut states = Vec::new();
        self.run(samples, &mut |state| {
            states.push(state.shallow_clone());
            Ok(())
        })?;
        Ok(states)
    }

    fn read(&self, device: Device) -> Result<Transformer> {
        self.config.check()?;
        let checkpoint = Checkpoint::read(&self.source)?;
        match checkpoint.sha256() {
            found if found == self.sha256 => {
                checkpoint.load(device, |tensors| Transformer::load(self.config, tensors))
            }
            found => Err(Error::Unsuitable(format!(
                "these are other weights than the model was trained on: their SHA-256 is {found}, \
                 not {}",
                self.sha256
            ))
            .in_file(checkpoint.path)),
        }
    }

    /// Each thread gets handles of its own to the same weights.
    fn transformer(&self) -> Result<Transformer> {
        Ok(match &mut *self.loaded.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(transformer) => transformer.clone(),
            none => none.insert(self.read(Device::Auto)?).clone(),
        })
    }

    fn run(&self, samples: &[f32], visit: StateVisitor) -> Result<()> {
        let transformer = self.transformer()?;
        set_torch_threads();
        let spectrogram = self.spectrogram(samples)?;
        torch(|| transformer.run(&spectrogram, visit))
    }
}

impl FrontEnd for Encoder {
    fn sample_rate(&self) -> u32 {
        SAMPLE_RATE
    }

    fn window_seconds(&self) -> f64 {
        self.window_seconds
    }

    /// The names begin with the weights' hash, so another encoder's table is never mistaken for
    /// this one's.
    fn layout(&self) -> Layout {
        let (Config { layers, width, .. }, mut names) = (self.config, Vec::new());
        let weights = self.sha256.get(..8).unwrap_or_default();
        for layer in 0..if self.config.check().is_ok() { layers + 1 } else { 0 } {
            for summary in ["mean", "deviation"] {
                names.extend(
                    (0..width).map(|unit| format!("{weights}_layer{layer}_{summary}{unit}")),
                );
            }
        }
        names.into()
    }

    fn cache_key(&self) -> Option<String> {
        Some(format!("encoder {}{}", self.sha256, if self.is_bfloat16 { " bfloat16" } else { "" }))
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        window.check_rate_is(SAMPLE_RATE)?;
        if window.samples.len() < MIN_SAMPLES {
            return Ok(Examples {
                rows: Array2::zeros((0, self.layout().width())),
                spans: Vec::new(),
            });
        }
        self.config.check()?;
        let (samples, span) = (window.at_one_level(), self.config.samples());
        // The fewest inputs that cover the window, spread evenly over it.
        let (count, spare) = (samples.len().div_ceil(span), samples.len().saturating_sub(span));
        let mut moments = Vec::new();
        for index in 0..count {
            let start = spare * index / (count - 1).max(1);
            let piece = Vec::from_iter(samples[start..].iter().copied().cycle().take(span));
            self.run(&piece, &mut |state| {
                // Far faster than libtorch's own variance along this axis.
                let mean = state.f_mean_dim(0, false, Kind::Float)?;
                let variance =
                    state.f_sub(&mean)?.f_square_()?.f_mean_dim(0, false, Kind::Float)?;
                moments.extend([mean, variance]);
                Ok(())
            })?;
        }
        let row = torch(|| {
            let shape = [count as i64, -1, 2, self.config.width];
            let moments = Tensor::f_stack(&moments, 0)?.f_view(shape)?;
            let (means, within) = (moments.f_select(2, 0)?, moments.f_select(2, 1)?);
            let variances = within.f_add(&means.f_var_dim(0, false, true)?)?;
            let [mean, variance] = [means, variances].map(|x| x.f_mean_dim(0, false, Kind::Float));
            to_vec(&Tensor::f_stack(&[mean?, variance?.f_sqrt()?], 1)?)
        })?;
        if !row.iter().all(|value| value.is_finite()) {
            return Err(Error::Malformed(format!("the encoder {} gives NaN", self.source)));
        }
        let span = 0.0..window.seconds();
        Ok(Examples { rows: Array1::from(row).insert_axis(Axis(0)), spans: vec![span] })
    }
}

/// Reads `config.json`. It fails for any model but Whisper and AST.
fn read_config(source: &Source) -> Result<Config> {
    #[derive(Deserialize)]
    struct Common {
        #[serde(default)]
        model_type: String,
        #[serde(alias = "hidden_act")]
        activation_function: Option<String>,
    }
    let path = source.path(CONFIG)?;
    let Common { model_type, activation_function } = read_json(&path)?;
    let unsupported = |what| Err(Error::Unsupported(what).in_file(&path));
    let config = match model_type.as_str() {
        "whisper" => whisper::config(&path)?,
        "audio-spectrogram-transformer" => ast::config(&path, source)?,
        _ => {
            return unsupported(format!(
                "the model type is {model_type:?}, and an encoder must be \"whisper\" or \
                     \"audio-spectrogram-transformer\""
            ));
        }
    };
    match activation_function {
        Some(other) if other != "gelu" => unsupported(format!("the activation {other:?}")),
        _ => config.check().map(|()| config).map_err(|error| error.in_file(&path)),
    }
}
