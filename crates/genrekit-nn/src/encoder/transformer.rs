//! The layers that Whisper's encoder and AST have in common.

use genrekit_core::Result;
use ndarray::Array2;
use tch::{Kind, Tensor};

use super::checkpoint::{Affine, SharedTensor, Tensors};
use super::config::{Config, Names, Stage};
use super::{ast, products, whisper};
use crate::torch::device::has_bfloat16;
use crate::torch::errors::{Torch, torch};

/// Takes each hidden state in turn.
pub(super) type StateVisitor<'a> = &'a mut dyn FnMut(&Tensor) -> Torch<()>;

/// A clone uses the same memory for its weights.
#[derive(Clone, Debug)]
pub(super) struct Transformer {
    config: Config,
    embeddings: Embeddings,
    layers: Vec<Layer>,
    /// Whisper's last hidden state is normalized.
    last_norm: Option<Affine>,
    device: tch::Device,
}

#[derive(Clone, Debug)]
enum Embeddings {
    Whisper(whisper::Embeddings),
    Ast(ast::Embeddings),
}

#[derive(Clone, Debug)]
struct Layer {
    attention_norm: Affine,
    /// The three projections as one, so that a single product computes them. The queries are scaled.
    query_key_value: Affine,
    attention_output: Affine,
    feed_forward_norm: Affine,
    feed_forward_input: Affine,
    feed_forward_output: Affine,
}

impl Transformer {
    pub fn load(config: Config, tensors: &Tensors) -> Result<Self> {
        let (names, embeddings, last_norm) = match config.stage {
            Stage::Whisper => {
                let last_norm = tensors.affine("encoder.layer_norm", &[config.width])?;
                (
                    whisper::NAMES,
                    Embeddings::Whisper(whisper::Embeddings::load(&config, tensors)?),
                    Some(last_norm),
                )
            }
            Stage::Ast(ast) => {
                (ast::NAMES, Embeddings::Ast(ast::Embeddings::load(ast, &config, tensors)?), None)
            }
        };
        let layers = (0..config.layers).map(|index| Layer::load(&names, index, &config, tensors));
        Ok(Self {
            config,
            embeddings,
            layers: layers.collect::<Result<_>>()?,
            last_norm,
            device: tensors.device,
        })
    }

    /// Multiplies in bfloat16 from now on if the device has that, and returns whether it does. The
    /// hidden states are still summed and normalized in float32.
    pub fn use_bfloat16(&mut self) -> Torch<bool> {
        if !has_bfloat16(self.device) {
            return Ok(false);
        }
        for layer in &mut self.layers {
            for Affine { weight, bias } in [
                &mut layer.query_key_value,
                &mut layer.attention_output,
                &mut layer.feed_forward_input,
                &mut layer.feed_forward_output,
            ] {
                weight.0 = weight.f_to_kind(Kind::BFloat16)?;
                bias.0 = bias.f_to_kind(Kind::BFloat16)?;
            }
        }
        Ok(true)
    }

    /// Visits the hidden states of a spectrogram.
    pub fn run(&self, spectrogram: &Array2<f32>, visit: StateVisitor) -> Torch<()> {
        let image = Tensor::f_from_slice(&Vec::from_iter(spectrogram.iter().copied()))?;
        let image =
            image.f_view([1, self.config.bands, self.config.frames])?.f_to_device(self.device)?;
        let mut x = match &self.embeddings {
            Embeddings::Whisper(embeddings) => embeddings.tokens(&image)?,
            Embeddings::Ast(embeddings) => embeddings.tokens(&image)?,
        };
        for layer in &self.layers {
            visit(&x)?;
            x = layer.forward(&x, &self.config)?;
        }
        match &self.last_norm {
            Some(norm) => visit(&layer_norm(&x, norm, &self.config)?),
            None => visit(&x),
        }
    }
}

impl Layer {
    fn load(names: &Names, index: i64, config: &Config, tensors: &Tensors) -> Result<Self> {
        let Config { width, heads, .. } = *config;
        let name = |part: &str| format!("{}.{index}.{part}", names.layers);
        let get = |part, shape: &[i64]| tensors.affine(&name(part), shape);
        let ([query, key, value, output], square) = (names.attention, [width, width]);
        let (query, value) = (get(query, &square)?, get(value, &square)?);
        // A key's bias adds the same to all of a query's scores, and so changes nothing.
        let key = tensors.get(&name(&format!("{key}.weight")), &square)?;
        let query_key_value = torch(|| {
            let scale = ((width / heads) as f64).sqrt().recip();
            let (weight, bias) =
                (query.weight.f_mul_scalar(scale)?, query.bias.f_mul_scalar(scale)?);
            let weight = Tensor::f_cat(&[&weight, &*key, &*value.weight], 0)?;
            let bias = Tensor::f_cat(&[&bias, &bias.f_zeros_like()?, &*value.bias], 0)?;
            Ok(Affine { weight: SharedTensor(weight), bias: SharedTensor(bias) })
        })?;
        let feed_forward_input = get(names.feed_forward[0], &[-1, width])?;
        Ok(Self {
            attention_norm: get(names.norms[0], &[width])?,
            query_key_value,
            attention_output: get(output, &square)?,
            feed_forward_norm: get(names.norms[1], &[width])?,
            feed_forward_output: get(
                names.feed_forward[1],
                &[width, feed_forward_input.bias.numel() as i64],
            )?,
            feed_forward_input,
        })
    }

    fn forward(&self, x: &Tensor, config: &Config) -> Torch<Tensor> {
        let parts = linear(&layer_norm(x, &self.attention_norm, config)?, &self.query_key_value)?;
        let attended = products::attention(&parts, config.heads)?;
        let x = linear(&attended, &self.attention_output)?.f_to_kind(Kind::Float)?.f_add_(x)?;
        let hidden =
            linear(&layer_norm(&x, &self.feed_forward_norm, config)?, &self.feed_forward_input)?
                .f_gelu_("none")?;
        linear(&hidden, &self.feed_forward_output)?.f_to_kind(Kind::Float)?.f_add_(&x)
    }
}

fn linear(x: &Tensor, Affine { weight, bias }: &Affine) -> Torch<Tensor> {
    products::linear(x, weight, Some(bias))
}

fn layer_norm(x: &Tensor, Affine { weight, bias }: &Affine, config: &Config) -> Torch<Tensor> {
    x.f_layer_norm([config.width], Some(&**weight), Some(&**bias), config.epsilon, false)
}
