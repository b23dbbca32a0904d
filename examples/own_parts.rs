//! Plugs in a front end and a learner of your own, then evaluates, saves, loads and uses the model:
//! `cargo run --release --example own_parts -- FOLDER_OF_GENRE_FOLDERS SONG`.

use genrekit::classical::{Pipeline, Recipe};
use genrekit::dsp::{Mel, power_to_db};
use genrekit::eval::{Plan, Protocol};
use genrekit::ndarray::{Array2, ArrayView2, Axis};
use genrekit::probability::from_weights;
use genrekit::{
    Classifier, Corpus, Dataset, Examples, FrontEnd, Layout, Learner, Model, Result, Signal,
};
use serde::{Deserialize, Serialize};

/// How much each mel band's level varies over ten seconds.
#[derive(Clone, Default, Serialize, Deserialize)]
struct BandMotion {
    #[serde(skip)]
    mel: Mel,
}

impl FrontEnd for BandMotion {
    fn sample_rate(&self) -> u32 {
        22_050
    }

    fn window_seconds(&self) -> f64 {
        10.0
    }

    fn layout(&self) -> Layout {
        Layout::Columns((0..self.mel.bands()).map(|band| format!("band{band}")).collect())
    }

    fn examples(&self, window: &Signal) -> Result<Examples> {
        let motion = power_to_db(&self.mel.compute(window)?).std_axis(Axis(1), 0.0);
        Ok(Examples::one(window, motion))
    }
}

#[derive(Serialize)]
struct NearestMean;

#[derive(Serialize, Deserialize)]
struct Means {
    #[serde(with = "genrekit::tensor")]
    means: Array2<f32>,
}

impl Learner for NearestMean {
    type Classifier = Means;

    fn fit(&self, data: &Dataset, _seed: u64) -> Result<Means> {
        let mut means = Array2::zeros((data.labels().len(), data.columns().len()));
        let mut counts = vec![0.0; data.labels().len()];
        for (row, &class) in data.rows().rows().into_iter().zip(data.classes()) {
            counts[class] += 1.0;
            let step = (&row - &means.row(class)) / counts[class];
            means.row_mut(class).scaled_add(1.0, &step);
        }
        Ok(Means { means })
    }
}

impl Classifier for Means {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        let nearness =
            |(row, class)| 1.0 / (1.0 + (&rows.row(row) - &self.means.row(class)).pow2().sum());
        from_weights(Array2::from_shape_fn((rows.nrows(), self.means.nrows()), nearness))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let [folder, song] = &arguments[..] else { return Err("usage: own_parts FOLDER SONG".into()) };
    let corpus = Corpus::open_with(folder, BandMotion::default(), &Default::default(), |_| {})?;
    let recipe = Recipe::around(NearestMean);

    let plan = Plan::new(&corpus.data, Protocol::default(), 0)?;
    let accuracy = plan.evaluate("nearest mean", &recipe, |_| {})?.metrics.accuracy;
    println!("{:.1}% of held-out tracks", 100.0 * accuracy);

    let file = Model::train(&corpus, &recipe, 0)?.to_bytes()?;
    let model = Model::<BandMotion, Pipeline<Means>>::from_bytes(&file)?;
    println!("{}", model.classify_file(song)?);
    Ok(())
}
