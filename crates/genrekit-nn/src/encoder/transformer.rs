//! The layers that Whisper's encoder and AST have in common.

use genrekit_core::Result;
use ndarray::Array2;
use tch::Tensor;

use super::checkpoint::{Config, Stage, Tensors};
use super::{ast, whisper};
use crate::{Torch, torch};

/// Takes each hidden state in turn.
pub(super) type Pass<'a> = &'a mut dyn FnMut(&Tensor) -> Torch<()>;

/// A weight and a bias.
pub(super) type Affine = [Tensor; 2];

/// What a checkpoint calls the parts of a layer.
pub(super) struct Names {
    pub layers: &'static str,
    /// Before the attention, and before the perceptron.
    pub norms: [&'static str; 2],
    /// The query, the key, the value and the output.
    pub attention: [&'static str; 4],
    pub perceptron: [&'static str; 2],
}

#[derive(Debug)]
pub(super) struct Transformer {
    config: Config,
    stage: Vec<Tensor>,
    layers: Vec<[Affine; 6]>,
    /// Whisper's last hidden state is normalized.
    last_norm: Option<Affine>,
}

impl Transformer {
    pub fn new(config: Config, tensors: &Tensors) -> Result<Self> {
        let width = config.width;
        let (names, stage, last_norm) = match config.stage {
            Stage::Whisper => {
                let last_norm = tensors.affine("encoder.layer_norm", &[width])?;
                (whisper::NAMES, whisper::weights(&config, tensors)?, Some(last_norm))
            }
            Stage::Ast(ast) => (ast::NAMES, ast.weights(&config, tensors)?, None),
        };
        let layer = |index| {
            let name = |part: &str| format!("{}.{index}.{part}", names.layers);
            let get = |part, shape: &[i64]| tensors.affine(&name(part), shape);
            let ([query, key, value, output], square) = (names.attention, [width, width]);
            let (query, value) = (get(query, &square)?, get(value, &square)?);
            // A key's bias adds the same to all of a query's scores, and so changes nothing.
            let key = tensors.get(&name(&format!("{key}.weight")), &square)?;
            let merged = torch(|| {
                let biases = [&query[1], &query[1].f_zeros_like()?, &value[1]];
                Ok([Tensor::f_cat(&[&query[0], &key, &value[0]], 0)?, Tensor::f_cat(&biases, 0)?])
            })?;
            let up = get(names.perceptron[0], &[-1, width])?;
            let down = get(names.perceptron[1], &[width, up[1].numel() as i64])?;
            let [first, second] = names.norms.map(|norm| get(norm, &[width]));
            Ok([first?, merged, get(output, &square)?, second?, up, down])
        };
        let layers = (0..config.layers).map(layer).collect::<Result<_>>()?;
        Ok(Self { config, stage, layers, last_norm })
    }

    /// The same weights, for another thread.
    pub fn share(&self) -> Self {
        let share = |affine: &Affine| affine.each_ref().map(Tensor::shallow_clone);
        Self {
            config: self.config,
            stage: self.stage.iter().map(Tensor::shallow_clone).collect(),
            layers: self.layers.iter().map(|layer| layer.each_ref().map(share)).collect(),
            last_norm: self.last_norm.as_ref().map(share),
        }
    }

    /// Visits the hidden states of a spectrogram.
    pub fn run(&self, spectrogram: &Array2<f32>, visit: Pass) -> Torch<()> {
        let Config { bands, frames, width, heads, epsilon, .. } = self.config;
        let image = Tensor::f_from_slice(&Vec::from_iter(spectrogram.iter().copied()))?;
        let image = image.f_view([1, bands, frames])?.f_to_device(self.stage[0].device())?;
        let mut x = match self.config.stage {
            Stage::Whisper => whisper::tokens(&image, &self.stage)?,
            Stage::Ast(ast) => ast.tokens(&image, &self.stage)?,
        };
        let norm = |x: &Tensor, [scale, shift]: &Affine| {
            x.f_layer_norm([width], Some(scale), Some(shift), epsilon, false)
        };
        let linear = |x: &Tensor, [weight, bias]: &Affine| x.f_linear(weight, Some(bias));
        for [first, merged, output, second, up, down] in &self.layers {
            visit(&x)?;
            let parts =
                linear(&norm(&x, first)?, merged)?.f_view([1, -1, 3, heads, width / heads])?;
            let parts = parts.f_permute([2, 0, 3, 1, 4])?.f_contiguous()?.f_unbind(0)?;
            let (query, key, value, no_mask) = (&parts[0], &parts[1], &parts[2], None::<Tensor>);
            let attended = Tensor::f_scaled_dot_product_attention(
                query, key, value, no_mask, 0.0, false, None, false,
            )?;
            x = linear(&attended.f_transpose(1, 2)?.f_reshape([-1, width])?, output)?.f_add_(&x)?;
            x = linear(&linear(&norm(&x, second)?, up)?.f_gelu_("none")?, down)?.f_add_(&x)?;
        }
        match &self.last_norm {
            Some(last) => visit(&norm(&x, last)?),
            None => visit(&x),
        }
    }
}
