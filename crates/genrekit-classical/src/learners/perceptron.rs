//! Dense layers with ReLU between them and softmax at the end. With no hidden layer, this is
//! multinomial logistic regression.
//!
//! A batch has a column for each unit, so each pass over a unit is one vectorized loop. The biases
//! are the last row of the weights, and are multiplied by a last column of ones.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::{Classifier, Dataset, Result};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::minimize::minimize;
use crate::math::{check_parts, check_rows, exp_negative, exponentiate, from_weights, run};

/// The number of rows that pass through the layers together.
const BATCH: usize = 96;

/// A fitted [`Logistic`](crate::Logistic) or [`Mlp`](crate::Mlp).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Perceptron {
    /// The width of the input, of each hidden layer and of the output.
    widths: Vec<usize>,
    /// Layer after layer and unit after unit: its weights, then its bias.
    #[serde(with = "genrekit_support::tensor")]
    weights: Array1<f32>,
}

/// How to train: the weight of the L2 penalty, and when to stop.
pub(super) struct Training {
    pub alpha: f64,
    pub max_iterations: usize,
    pub tolerance: f64,
}

impl Perceptron {
    /// Minimizes the summed cross-entropy plus `alpha / 2` times the squared weights, excluding the
    /// biases. `initial` draws a weight, given a layer's numbers of inputs and outputs.
    pub(super) fn fit(
        data: &Dataset,
        hidden: &[usize],
        training: Training,
        mut initial: impl FnMut(usize, usize) -> f32,
    ) -> Result<Self> {
        data.check_learnable()?;
        let widths = [&[data.layout().width()], hidden, &[data.labels().len()]].concat();
        let mut weights = Vec::new();
        for pair in widths.windows(2) {
            weights.extend((0..(pair[0] + 1) * pair[1]).map(|_| initial(pair[0], pair[1])));
        }
        let batches: Vec<_> = batches(&data.rows()).zip(data.classes().chunks(BATCH)).collect();
        let mut layers = Layers::new(&widths);
        let row_weight = 1.0 / data.len() as f64;
        let objective = |weights: &[f32], gradient: &mut [f32]| {
            let mut loss = layers.penalty(weights, training.alpha * row_weight, gradient);
            for (input, classes) in &batches {
                layers.forward(weights, input.as_ref());
                loss +=
                    row_weight * run!(cross_entropy(layers.output(), classes, row_weight as f32));
                layers.backward(weights, input.as_ref(), gradient);
            }
            loss
        };
        minimize(&mut weights, training.max_iterations, training.tolerance as f32, objective);
        Ok(Self { widths, weights: weights.into() })
    }
}

impl Classifier for Perceptron {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        let sizes = self.widths.windows(2).map(|pair| (pair[0] as u128 + 1) * pair[1] as u128);
        let size = sizes.fold(0, u128::saturating_add);
        let has_layers = self.widths.len() > 1 && !self.widths.contains(&0);
        check_parts(has_layers && size == self.weights.len() as u128)?;
        check_rows(&rows, self.widths[0])?;
        let weights = self.weights.as_slice().expect("an owned vector is contiguous");
        let mut layers = Layers::new(&self.widths);
        let mut scores = Array2::zeros((rows.nrows(), self.widths[self.widths.len() - 1]));
        for (input, mut scores) in batches(&rows).zip(scores.axis_chunks_iter_mut(Axis(0), BATCH)) {
            layers.forward(weights, input.as_ref());
            let output = layers.output();
            scores.indexed_iter_mut().for_each(|(index, score)| *score = output[index]);
        }
        scores.rows_mut().into_iter().for_each(exponentiate);
        from_weights(scores)
    }
}

fn batches<'a>(rows: &'a ArrayView2<f32>) -> impl Iterator<Item = Mat<f32>> + 'a {
    rows.axis_chunks_iter(Axis(0), BATCH).map(|rows| {
        Mat::from_fn(rows.nrows(), rows.ncols() + 1, |i, j| *rows.get((i, j)).unwrap_or(&1.0))
    })
}

/// The position of each layer's weights, and the buffers for one batch.
struct Layers {
    /// For each layer: the index of its first weight, its number of inputs including the bias, and
    /// its number of units.
    shapes: Vec<(usize, usize, usize)>,
    /// Each layer's output. The backward pass overwrites it with the gradient of the loss.
    values: Vec<Mat<f32>>,
    deltas: Mat<f32>,
}

impl Layers {
    /// The number of hidden units whose gradients are computed at once, so that they stay in cache.
    const UNITS: usize = 256;

    fn new(widths: &[usize]) -> Self {
        let shapes = widths.windows(2).scan(0, |next, pair| {
            let start = std::mem::replace(next, *next + (pair[0] + 1) * pair[1]);
            Some((start, pair[0] + 1, pair[1]))
        });
        let last = widths.len() - 1;
        let values =
            (1..=last).map(|layer| Mat::ones(BATCH, widths[layer] + usize::from(layer < last)));
        let deltas = Mat::zeros(BATCH, if last > 1 { Self::UNITS } else { 0 });
        Self { shapes: shapes.collect(), values: values.collect(), deltas }
    }

    fn output(&mut self) -> &mut Mat<f32> {
        self.values.last_mut().expect("there is an output layer")
    }

    fn matrix<'a>(&self, weights: &'a [f32], layer: usize) -> MatRef<'a, f32> {
        let (start, inputs, units) = self.shapes[layer];
        MatRef::from_column_major_slice(&weights[start..][..inputs * units], inputs, units)
    }

    /// The L2 penalty. Its gradient replaces `gradient`.
    fn penalty(&self, weights: &[f32], alpha: f64, gradient: &mut [f32]) -> f64 {
        gradient.copy_from_slice(weights);
        for &(start, inputs, units) in &self.shapes {
            (1..=units).for_each(|unit| gradient[start + unit * inputs - 1] = 0.0);
        }
        let squares: f64 = gradient.iter().map(|&weight| f64::from(weight * weight)).sum();
        gradient.iter_mut().for_each(|value| *value *= alpha as f32);
        0.5 * alpha * squares
    }

    fn forward(&mut self, weights: &[f32], input: MatRef<f32>) {
        let count = input.nrows();
        for layer in 0..self.shapes.len() {
            let matrix = self.matrix(weights, layer);
            let (before, after) = self.values.split_at_mut(layer);
            let below = before.last().map_or(input, |values| values.subrows(0, count));
            let out = after[0].submatrix_mut(0, 0, count, matrix.ncols());
            matmul(out, Accum::Replace, below, matrix, 1.0, Par::Seq);
            if after.len() > 1 {
                run!(relu(&mut after[0]));
            }
        }
    }

    /// Adds the batch's contribution to `gradient`, given the gradients at the output.
    fn backward(&mut self, weights: &[f32], input: MatRef<f32>, gradient: &mut [f32]) {
        let count = input.nrows();
        for layer in (0..self.shapes.len()).rev() {
            let (matrix, (start, inputs, units)) =
                (self.matrix(weights, layer), self.shapes[layer]);
            let (before, after) = self.values.split_at_mut(layer);
            let deltas = after[0].submatrix(0, 0, count, units);
            let below = before.last().map_or(input, |values| values.subrows(0, count));
            let sums = &mut gradient[start..][..inputs * units];
            let sums = MatMut::from_column_major_slice_mut(sums, inputs, units);
            matmul(sums, Accum::Add, below.transpose(), deltas, 1.0, Par::Seq);

            let Some(below) = before.last_mut() else { continue };
            for first in (0..inputs - 1).step_by(Self::UNITS) {
                let width = Self::UNITS.min(inputs - 1 - first);
                let out = self.deltas.submatrix_mut(0, 0, count, width);
                let back = matrix.subrows(first, width).transpose();
                matmul(out, Accum::Replace, deltas, back, 1.0, Par::Seq);
                run!(relu_backward(below, first..first + width, &self.deltas));
            }
        }
    }
}

#[simd]
fn relu<S: Simd>(_: S, values: &mut Mat<f32>) {
    for unit in 0..values.ncols() {
        for value in values.col_as_slice_mut(unit) {
            *value = if *value < 0.0 { 0.0 } else { *value };
        }
    }
}

#[simd]
fn relu_backward<S: Simd>(
    _: S,
    values: &mut Mat<f32>,
    units: std::ops::Range<usize>,
    deltas: &Mat<f32>,
) {
    for (index, unit) in units.enumerate() {
        for (value, &delta) in
            values.col_as_slice_mut(unit).iter_mut().zip(deltas.col_as_slice(index))
        {
            *value = if *value > 0.0 { delta } else { 0.0 };
        }
    }
}

/// The summed loss of a batch. Replaces its scores with the gradient of the loss, times
/// `row_weight`.
#[simd]
fn cross_entropy<S: Simd>(_: S, scores: &mut Mat<f32>, classes: &[usize], row_weight: f32) -> f64 {
    let (mut max_scores, mut totals) = ([f32::MIN; BATCH], [0.0; BATCH]);
    for class in 0..scores.ncols() {
        for (max_score, &score) in max_scores.iter_mut().zip(scores.col_as_slice(class)) {
            *max_score = if score > *max_score { score } else { *max_score };
        }
    }
    let margins =
        classes.iter().enumerate().map(|(row, &class)| max_scores[row] - scores[(row, class)]);
    let margins: f64 = margins.map(f64::from).sum();
    for class in 0..scores.ncols() {
        for ((score, max_score), total) in
            scores.col_as_slice_mut(class).iter_mut().zip(&max_scores).zip(&mut totals)
        {
            *score = exp_negative(max_score - *score);
            *total += *score;
        }
    }
    let scales = totals.map(|total| row_weight / total);
    for class in 0..scores.ncols() {
        scores
            .col_as_slice_mut(class)
            .iter_mut()
            .zip(&scales)
            .for_each(|(score, scale)| *score *= scale);
    }
    classes.iter().enumerate().for_each(|(row, &class)| scores[(row, class)] -= row_weight);
    // One logarithm serves several rows: each total lies between 1 and the number of classes.
    let ln_product = |totals: &[f32]| totals.iter().copied().map(f64::from).product::<f64>().ln();
    margins + totals[..classes.len()].chunks(16).map(ln_product).sum::<f64>()
}
