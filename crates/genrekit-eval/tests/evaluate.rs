//! Metrics and reports, for a stub learner whose predictions the test sets.

use genrekit_core::split::Fold;
use genrekit_eval::ndarray::{Array2, ArrayView2, s};
use genrekit_eval::*;

/// Returns a row's first columns as its probabilities. The last column is its track's number, and
/// predicting a training track is an error.
#[derive(Default)]
struct Echo {
    training_tracks: Vec<f32>,
}

impl Learner for Echo {
    type Classifier = Self;
    fn fit(&self, data: &Dataset, _seed: u64) -> Result<Self> {
        Ok(Self { training_tracks: data.rows().slice(s![.., -1]).to_vec() })
    }
}

impl Classifier for Echo {
    fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>> {
        if rows.slice(s![.., -1]).iter().any(|track| self.training_tracks.contains(track)) {
            return Err(Error::Unsuitable("leak".into()));
        }
        Ok(rows.slice(s![.., ..-1]).to_owned())
    }
}

/// Tracks from their label, their artist and the probabilities of their segments.
fn dataset(tracks: &[(&str, &str, &[[f32; 3]])]) -> Dataset {
    let mut data = Dataset::builder(["p0", "p1", "p2", "track"].map(String::from).to_vec());
    for (index, (label, artist, segments)) in tracks.iter().enumerate() {
        let rows = Vec::from_iter(segments.iter().flat_map(|&[a, b, c]| [a, b, c, index as f32]));
        let track =
            Track { artist: Some(artist.to_string()), ..Track::new(index.to_string(), *label) };
        data.push(track, &rows).expect("finite rows");
    }
    data.build().expect("some tracks")
}

fn sample() -> Dataset {
    dataset(&[
        ("<b>", "1", &[[0.9, 0.1, 0.0], [0.4, 0.6, 0.0]]),
        ("<b>", "2", &[[0.5, 0.25, 0.25]]),
        ("<b>", "3", &[[0.25, 0.5, 0.25]]),
        ("=1+1", "4", &[[0.0, 1.0, 0.0]]),
        ("=1+1", "5", &[[0.1, 0.8, 0.1]]),
        ("R&B", "6", &[[0.0, 0.0, 1.0]]),
        ("R&B", "6", &[[0.0, 0.0, 1.0]]),
    ])
}

#[test]
fn metrics_are_the_ones_worked_out_by_hand() {
    let data = sample();
    let plan = Plan::new(&data, Protocol::Folds { folds: 2, repeats: 3 }, 0).unwrap();
    let evaluations = [plan.evaluate("echo", &Echo::default(), |_| {}).unwrap()];
    let m = &evaluations[0].metrics;
    // R&B has one artist, so it is named and left out.
    let table = genrekit_eval::SummaryTable::of_learners(&evaluations).to_string();
    assert!(table.contains("\necho            2 of 3     80.0%"), "{table}");
    assert_eq!((&m.unscored[..], m.classes[2].recall), (&["R&B".to_owned()][..], None));
    assert_eq!((m.tracks, m.segments), (5, 6));
    assert_eq!(m.confusion, [[6, 3, 0], [0, 6, 0], [0, 0, 0]]);
    let right: [f64; 5] = [0.65, 0.5, 0.25, 1.0, 0.8];
    for (found, expected) in [
        (m.accuracy, 0.8),
        (m.segment_accuracy, 4.0 / 6.0),
        (m.balanced_accuracy, 5.0 / 6.0),
        (m.top3_accuracy, 1.0),
        (m.log_loss, -right.iter().map(|p| p.ln()).sum::<f64>() / 5.0),
        (m.mean_confidence, 3.45 / 5.0),
        (m.classes[1].precision.unwrap(), 2.0 / 3.0),
        (m.classes[1].f1.unwrap(), 0.8),
    ] {
        assert!((found - expected).abs() < 1e-6, "{found} is not {expected}");
    }
}

#[test]
fn only_the_papers_protocol_leaks() {
    let segments = [[0.8, 0.1, 0.1]; 4];
    let names = Vec::from_iter((0..30).map(|n| n.to_string()));
    let data =
        dataset(&Vec::from_iter((0..30).map(|n| (&*names[n % 3], &*names[n], &segments[..]))));
    let run = |protocol| Plan::new(&data, protocol, 0)?.evaluate("echo", &Echo::default(), |_| {});
    assert_eq!(run(Protocol::default()).unwrap().metrics.tracks, 30);
    assert_eq!(run(Protocol::HoldOut(0.2)).unwrap().metrics.tracks, 6);
    let overlapping = Fold { train: (0..20).collect(), test: (15..30).collect() };
    assert!(run(Protocol::Given(overlapping)).unwrap().folds.contains("15 tracks to fit on"));
    assert_eq!(run(Protocol::Lau).unwrap_err().to_string(), "leak");
}

#[test]
fn the_report_escapes_the_users_text() {
    let data = sample();
    let plan = Plan::new(&data, Protocol::Folds { folds: 2, repeats: 1 }, 0).unwrap();
    let evaluations = [plan.evaluate("<i>", &Echo::default(), |_| {}).unwrap()];
    let notes = ["<script>.mp3".to_owned()];
    let page =
        Report { title: "</title><u>", plan: &plan, evaluations: &evaluations, notes: &notes }
            .to_string();
    assert!(["<b>", "<i>", "<u>", "<script", "R&B"].iter().all(|raw| !page.contains(raw)));
    assert!(["&lt;b&gt;", "R&amp;B", "=1+1", "<svg"].iter().all(|text| page.contains(text)));
}
