//! Fitting and prediction of each learner, on one thread.

use std::num::NonZeroUsize;

use criterion::Criterion;
use genrekit::classical::{AnyLearner, Recipe, information_gain};
use genrekit::{Classifier, Dataset, Learner, Result, Track, parallel};

/// A thousand rows of 57 values, in ten overlapping classes.
fn table() -> Result<Dataset> {
    let noise = |index: usize| ((index as f64).powi(2) * 0.618_034).fract() as f32;
    let mut builder = Dataset::builder(Vec::from_iter((0..57).map(|column| format!("x{column}"))));
    for row in 0..1000usize {
        let value =
            |column: usize| noise(1000 + row * 57 + column) + 0.3 * noise(row % 10 * 57 + column);
        let track = Track::new(row.to_string(), (row % 10).to_string());
        builder.push(track, &Vec::from_iter((0..57).map(value)))?;
    }
    builder.build()
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let data = table()?;
    parallel::with_jobs(NonZeroUsize::MIN, || {
        criterion
            .bench_function("information gain", |bencher| bencher.iter(|| information_gain(&data)));
        for name in AnyLearner::NAMES {
            let recipe = Recipe { calibrate: false, ..Recipe::new(name.parse::<AnyLearner>()?) };
            let model = recipe.fit(&data, 0)?;
            let (fit, predict) = (|| recipe.fit(&data, 0), || model.probabilities(data.rows()));
            criterion.bench_function(&format!("fit/{name}"), |bencher| bencher.iter(fit));
            criterion.bench_function(&format!("predict/{name}"), |bencher| bencher.iter(predict));
        }
        criterion.final_summary();
        Ok(())
    })
}
