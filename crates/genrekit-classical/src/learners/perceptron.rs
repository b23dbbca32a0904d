//! Dense layers with ReLU between them and softmax at the end. With no hidden layer, this is
//! multinomial logistic regression.
//!
//! A batch has a column for each unit, so each pass over a unit is one vectorized loop. A last
//! column of ones meets a last row of weights, the biases.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::{Classifier, Dataset, Result};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::minimize::minimize;
use crate::math::{check_parts, check_rows, exp_negative, exponentiate, from_weights, run};

/// The rows that pass through the layers together.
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
    /// Minimizes the summed cross-entropy plus `alpha / 2` times the squared weights, biases
    /// apart. `initial` draws a weight for a layer of so many inputs and outputs.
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
        let share = 1.0 / data.len() as f64;
        let objective = |weights: &[f32], gradient: &mut [f32]| {
            let mut loss = layers.penalty(weights, training.alpha * share, gradient);
            for (input, classes) in &batches {
                layers.forward(weights, input.as_ref());
                loss += share * run!(cross_entropy(layers.output(), classes, share as f32));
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

/// Where each layer's weights lie, and room for one batch.
struct Layers {
    /// Each layer's first weight, its inputs with the constant one, and its units.
    shapes: Vec<(usize, usize, usize)>,
    /// Each layer's output. Going backward, it is overwritten with the loss's slope there.
    values: Vec<Mat<f32>>,
    slopes: Mat<f32>,
}

impl Layers {
    /// The hidden units whose slopes are found at once, so that they stay in cache.
    const UNITS: usize = 256;

    fn new(widths: &[usize]) -> Self {
        let shapes = widths.windows(2).scan(0, |next, pair| {
            let start = std::mem::replace(next, *next + (pair[0] + 1) * pair[1]);
            Some((start, pair[0] + 1, pair[1]))
        });
        let last = widths.len() - 1;
        let values =
            (1..=last).map(|layer| Mat::ones(BATCH, widths[layer] + usize::from(layer < last)));
        let slopes = Mat::zeros(BATCH, if last > 1 { Self::UNITS } else { 0 });
        Self { shapes: shapes.collect(), values: values.collect(), slopes }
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
        gradient.iter_mut().for_each(|slope| *slope *= alpha as f32);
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
                run!(rectify(&mut after[0]));
            }
        }
    }

    /// Adds the batch's share to `gradient`, given the slopes at the output.
    fn backward(&mut self, weights: &[f32], input: MatRef<f32>, gradient: &mut [f32]) {
        let count = input.nrows();
        for layer in (0..self.shapes.len()).rev() {
            let (matrix, (start, inputs, units)) =
                (self.matrix(weights, layer), self.shapes[layer]);
            let (before, after) = self.values.split_at_mut(layer);
            let slopes = after[0].submatrix(0, 0, count, units);
            let below = before.last().map_or(input, |values| values.subrows(0, count));
            let sums = &mut gradient[start..][..inputs * units];
            let sums = MatMut::from_column_major_slice_mut(sums, inputs, units);
            matmul(sums, Accum::Add, below.transpose(), slopes, 1.0, Par::Seq);

            let Some(below) = before.last_mut() else { continue };
            for first in (0..inputs - 1).step_by(Self::UNITS) {
                let width = Self::UNITS.min(inputs - 1 - first);
                let out = self.slopes.submatrix_mut(0, 0, count, width);
                let back = matrix.subrows(first, width).transpose();
                matmul(out, Accum::Replace, slopes, back, 1.0, Par::Seq);
                run!(pass_where_active(below, first..first + width, &self.slopes));
            }
        }
    }
}

#[simd]
fn rectify<S: Simd>(_: S, values: &mut Mat<f32>) {
    for unit in 0..values.ncols() {
        for value in values.col_as_slice_mut(unit) {
            *value = if *value < 0.0 { 0.0 } else { *value };
        }
    }
}

#[simd]
fn pass_where_active<S: Simd>(
    _: S,
    values: &mut Mat<f32>,
    units: std::ops::Range<usize>,
    slopes: &Mat<f32>,
) {
    for (index, unit) in units.enumerate() {
        for (value, &slope) in
            values.col_as_slice_mut(unit).iter_mut().zip(slopes.col_as_slice(index))
        {
            *value = if *value > 0.0 { slope } else { 0.0 };
        }
    }
}

/// The summed loss of a batch. Replaces its scores with `share` times the loss's slopes.
#[simd]
fn cross_entropy<S: Simd>(_: S, scores: &mut Mat<f32>, classes: &[usize], share: f32) -> f64 {
    let (mut tops, mut totals) = ([f32::MIN; BATCH], [0.0; BATCH]);
    for class in 0..scores.ncols() {
        for (top, &score) in tops.iter_mut().zip(scores.col_as_slice(class)) {
            *top = if score > *top { score } else { *top };
        }
    }
    let margins = classes.iter().enumerate().map(|(row, &class)| tops[row] - scores[(row, class)]);
    let margins: f64 = margins.map(f64::from).sum();
    for class in 0..scores.ncols() {
        for ((score, top), total) in
            scores.col_as_slice_mut(class).iter_mut().zip(&tops).zip(&mut totals)
        {
            *score = exp_negative(top - *score);
            *total += *score;
        }
    }
    let scales = totals.map(|total| share / total);
    for class in 0..scores.ncols() {
        scores
            .col_as_slice_mut(class)
            .iter_mut()
            .zip(&scales)
            .for_each(|(score, scale)| *score *= scale);
    }
    classes.iter().enumerate().for_each(|(row, &class)| scores[(row, class)] -= share);
    // One logarithm serves several rows: each total lies between 1 and the number of classes.
    let ln_product = |totals: &[f32]| totals.iter().copied().map(f64::from).product::<f64>().ln();
    margins + totals[..classes.len()].chunks(16).map(ln_product).sum::<f64>()
}
