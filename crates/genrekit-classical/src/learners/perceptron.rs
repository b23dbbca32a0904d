//! Dense layers with ReLU between them, and at the end softmax, or a sigmoid for each independent
//! label. With no hidden layer, this is logistic regression.
//!
//! A batch has a row for each unit, so each pass over a unit is one vectorized loop. The biases are
//! the last column of the weights, and are multiplied by a last row of ones.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
use genrekit_core::probability::from_outputs;
use genrekit_core::{Classifier, Dataset, LabelKind, Result};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use serde::{Deserialize, Serialize};

use super::minimize::{minimize, minimize_scaled};
use crate::math::{Product, check_parts, check_rows, exp_negative, exponentiate, multiply, run};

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
    #[serde(default, skip_serializing_if = "LabelKind::is_exclusive")]
    label_kind: LabelKind,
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
        let batches: Vec<_> = batches(&data.rows()).zip((0..).step_by(BATCH)).collect();
        let label_kind = data.label_kind();
        let mut layers = Layers::new(&widths);
        let row_weight = 1.0 / data.len() as f64;
        let objective = |weights: &[f32], gradient: &mut [f32]| {
            let mut loss = layers.penalty(weights, training.alpha * row_weight, gradient);
            for (input, first) in &batches {
                layers.forward(weights, input.view());
                let (scores, rows) = (layers.output(), *first..first + input.ncols());
                loss += row_weight
                    * match label_kind {
                        LabelKind::Exclusive => {
                            run!(cross_entropy(scores, &data.classes()[rows], row_weight as f32))
                        }
                        LabelKind::Independent => {
                            run!(binary_cross_entropy(scores, data, rows, row_weight as f32))
                        }
                    };
                layers.backward(weights, input.view(), gradient);
            }
            loss
        };
        let (iterations, tolerance) = (training.max_iterations, training.tolerance as f32);
        if label_kind.is_exclusive() || !hidden.is_empty() {
            minimize(&mut weights, iterations, tolerance, objective);
        } else {
            let scales = start_at_frequencies(data, &mut weights);
            minimize_scaled(&mut weights, &scales, iterations, tolerance, objective);
        }
        Ok(Self { widths, weights: weights.into(), label_kind })
    }
}

/// Sets the bias of each independent label so that it predicts the label's frequency, and returns each
/// weight's scale. The loss is flatter along the weights of a rare label, so they need longer steps.
fn start_at_frequencies(data: &Dataset, weights: &mut [f32]) -> Vec<f32> {
    let mut counts = vec![0.5; data.labels().len()];
    (0..data.len())
        .flat_map(|row| data.classes_of_row(row))
        .for_each(|&class| counts[class] += 1.0);
    let mut scales = Vec::with_capacity(weights.len());
    for (unit, count) in weights.chunks_mut(data.layout().width() + 1).zip(counts) {
        let frequency = (count / (data.len() + 1) as f64) as f32;
        unit[unit.len() - 1] = (frequency / (1.0 - frequency)).ln();
        scales.extend(vec![0.5 / (frequency * (1.0 - frequency)).sqrt(); unit.len()]);
    }
    scales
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
            layers.forward(weights, input.view());
            scores.assign(&view(layers.output(), input.ncols()).t());
        }
        match self.label_kind {
            LabelKind::Exclusive => scores.rows_mut().into_iter().for_each(exponentiate),
            LabelKind::Independent => scores.mapv_inplace(|score| (1.0 + (-score).exp()).recip()),
        }
        from_outputs(scores, self.label_kind)
    }

    fn label_kind(&self) -> LabelKind {
        self.label_kind
    }
}

fn batches<'a>(rows: &'a ArrayView2<f32>) -> impl Iterator<Item = Array2<f32>> + 'a {
    rows.axis_chunks_iter(Axis(0), BATCH).map(|rows| {
        let shape = (rows.ncols() + 1, rows.nrows());
        Array2::from_shape_fn(shape, |(input, row)| *rows.get((row, input)).unwrap_or(&1.0))
    })
}

/// A row of a batch, aligned for vector instructions.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Unit([f32; BATCH]);

/// The first `count` columns of some units.
fn view(units: &[Unit], count: usize) -> ArrayView2<'_, f32> {
    let all = ArrayView2::from_shape((units.len(), BATCH), bytemuck::cast_slice(units));
    all.expect("a unit fills a row").slice_axis_move(Axis(1), (..count).into())
}

fn view_mut(units: &mut [Unit], count: usize) -> ArrayViewMut2<'_, f32> {
    let all = ArrayViewMut2::from_shape((units.len(), BATCH), bytemuck::cast_slice_mut(units));
    all.expect("a unit fills a row").slice_axis_move(Axis(1), (..count).into())
}

/// The position of each layer's weights, and the buffers for one batch.
struct Layers {
    /// For each layer: the index of its first weight, its number of inputs including the bias, and
    /// its number of units.
    shapes: Vec<(usize, usize, usize)>,
    /// Each layer's output. The backward pass overwrites it with the gradient of the loss.
    values: Vec<Vec<Unit>>,
    deltas: Vec<Unit>,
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
        let values = (1..=last)
            .map(|layer| vec![Unit([1.0; BATCH]); widths[layer] + usize::from(layer < last)]);
        let deltas = vec![Unit([0.0; BATCH]); if last > 1 { Self::UNITS } else { 0 }];
        Self { shapes: shapes.collect(), values: values.collect(), deltas }
    }

    fn output(&mut self) -> &mut [Unit] {
        self.values.last_mut().expect("there is an output layer")
    }

    fn matrix<'a>(&self, weights: &'a [f32], layer: usize) -> ArrayView2<'a, f32> {
        let (start, inputs, units) = self.shapes[layer];
        ArrayView2::from_shape((units, inputs), &weights[start..]).expect("the sizes are checked")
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

    fn forward(&mut self, weights: &[f32], input: ArrayView2<f32>) {
        let count = input.ncols();
        for layer in 0..self.shapes.len() {
            let matrix = self.matrix(weights, layer);
            let (before, after) = self.values.split_at_mut(layer);
            let below = before.last().map_or(input.view(), |values| view(values, count));
            multiply(
                view_mut(&mut after[0][..matrix.nrows()], count),
                Product::Replace,
                matrix,
                below,
            );
            if after.len() > 1 {
                run!(relu(&mut after[0]));
            }
        }
    }

    /// Adds the batch's contribution to `gradient`, given the gradients at the output.
    fn backward(&mut self, weights: &[f32], input: ArrayView2<f32>, gradient: &mut [f32]) {
        let count = input.ncols();
        for layer in (0..self.shapes.len()).rev() {
            let (matrix, (start, inputs, units)) =
                (self.matrix(weights, layer), self.shapes[layer]);
            let (before, after) = self.values.split_at_mut(layer);
            let deltas = view(&after[0][..units], count);
            let below = before.last().map_or(input.view(), |values| view(values, count));
            let sums = ArrayViewMut2::from_shape((units, inputs), &mut gradient[start..]);
            multiply(sums.expect("each weight has a gradient"), Product::Add, deltas, below.t());

            let Some(below) = before.last_mut() else { continue };
            for (first, values) in
                (0..).step_by(Self::UNITS).zip(below[..inputs - 1].chunks_mut(Self::UNITS))
            {
                let out = view_mut(&mut self.deltas[..values.len()], count);
                let back = matrix.slice(s![.., first..first + values.len()]);
                multiply(out, Product::Replace, back.t(), deltas);
                run!(relu_backward(values, &self.deltas));
            }
        }
    }
}

#[simd]
fn relu<S: Simd>(_: S, units: &mut [Unit]) {
    for value in bytemuck::cast_slice_mut::<_, f32>(units) {
        *value = if *value < 0.0 { 0.0 } else { *value };
    }
}

#[simd]
fn relu_backward<S: Simd>(_: S, units: &mut [Unit], deltas: &[Unit]) {
    let deltas = bytemuck::cast_slice::<_, f32>(deltas);
    for (value, &delta) in bytemuck::cast_slice_mut::<_, f32>(units).iter_mut().zip(deltas) {
        *value = if *value > 0.0 { delta } else { 0.0 };
    }
}

/// The summed loss of a batch. Replaces its scores with the gradient of the loss, times
/// `row_weight`.
#[simd]
fn cross_entropy<S: Simd>(_: S, scores: &mut [Unit], classes: &[usize], row_weight: f32) -> f64 {
    let (mut max_scores, mut totals) = ([f32::MIN; BATCH], [0.0; BATCH]);
    for Unit(unit) in scores.iter_mut() {
        for (max_score, &score) in max_scores.iter_mut().zip(&*unit) {
            *max_score = if score > *max_score { score } else { *max_score };
        }
    }
    let margins =
        classes.iter().enumerate().map(|(row, &class)| max_scores[row] - scores[class].0[row]);
    let margins: f64 = margins.map(f64::from).sum();
    for Unit(unit) in scores.iter_mut() {
        for ((score, max_score), total) in unit.iter_mut().zip(&max_scores).zip(&mut totals) {
            *score = exp_negative(max_score - *score);
            *total += *score;
        }
    }
    let scales = totals.map(|total| row_weight / total);
    for Unit(unit) in scores.iter_mut() {
        unit.iter_mut().zip(&scales).for_each(|(score, scale)| *score *= scale);
    }
    classes.iter().enumerate().for_each(|(row, &class)| scores[class].0[row] -= row_weight);
    // One logarithm serves several rows: each total lies between 1 and the number of classes.
    let ln_product = |totals: &[f32]| totals.iter().copied().map(f64::from).product::<f64>().ln();
    margins + totals[..classes.len()].chunks(16).map(ln_product).sum::<f64>()
}

/// As [`cross_entropy`], for the independent labels of some `rows` of `data`.
#[simd]
fn binary_cross_entropy<S: Simd>(
    _: S,
    scores: &mut [Unit],
    data: &Dataset,
    rows: Range<usize>,
    row_weight: f32,
) -> f64 {
    let true_labels = || {
        let of_row = |(at, row)| data.classes_of_row(row).iter().map(move |&class| (class, at));
        rows.clone().enumerate().flat_map(of_row)
    };
    let mut loss = -true_labels().map(|(class, at)| f64::from(scores[class].0[at])).sum::<f64>();
    // One logarithm serves many labels: each factor lies between 1 and 2.
    for units in scores.chunks_mut(512) {
        let (mut sums, mut products) = ([0.0; BATCH], [1.0; BATCH]);
        for Unit(unit) in units {
            for ((score, sum), product) in unit.iter_mut().zip(&mut sums).zip(&mut products) {
                let (small, is_positive) = (exp_negative(score.abs()), *score > 0.0);
                *sum += f64::from(if is_positive { *score } else { 0.0 });
                *product *= 1.0 + f64::from(small);
                *score = row_weight * if is_positive { 1.0 } else { small } / (1.0 + small);
            }
        }
        loss += (0..rows.len()).map(|at| sums[at] + products[at].ln()).sum::<f64>();
    }
    true_labels().for_each(|(class, at)| scores[class].0[at] -= row_weight);
    loss
}
