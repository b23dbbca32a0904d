//! A map of the tracks in two dimensions, as inline SVG.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use genrekit_core::{Dataset, Layout};
use html_escape::encode_text as escape;
use ndarray::{Array1, Array2, Axis};

use crate::tsne::tsne;

/// Of more tracks, an even sample is drawn, since t-SNE's time is quadratic.
const MAX_TRACKS: usize = 1000;
const MIN_TRACKS: usize = 5;
const SIZE: [f32; 2] = [720.0, 480.0];
const MARGIN: f32 = 8.0;
/// The colours of the most common genres. The others are grey.
const COLOURS: [&str; 12] = [
    "#2563a0", "#e8820c", "#2e9e4f", "#d23c3c", "#8a5cc2", "#7a4b2a", "#e87fc0", "#14b0bd",
    "#b5b520", "#1c2430", "#8fc1f2", "#a4dc8c",
];
const GREY: &str = "#b8bec7";

pub(crate) struct TrackMap<'a> {
    data: &'a Dataset,
    tracks: Vec<usize>,
    positions: Array2<f32>,
}

impl<'a> TrackMap<'a> {
    /// Returns `None` if there are too few tracks.
    pub fn new(data: &'a Dataset) -> Option<Self> {
        let (all, count) = (data.tracks().len(), data.tracks().len().min(MAX_TRACKS));
        let tracks = Vec::from_iter((0..count).map(|index| index * all / count));
        let summaries = Vec::from_iter(tracks.iter().map(|&track| summarize(data, track)));
        let rows = ndarray::stack(Axis(0), &Vec::from_iter(summaries.iter().map(|row| row.view())));
        let rows = rows.ok().filter(|_| count >= MIN_TRACKS)?;
        let deviations = rows.std_axis(Axis(0), 0.0).mapv(|x| if x > 0.0 { x } else { 1.0 });
        let standardized = (&rows - rows.mean_axis(Axis(0))?) / deviations;
        Some(Self { data, tracks, positions: tsne(&standardized.mapv(|x| x as f32)) })
    }
}

/// The mean of a track's rows, or of each line of its images.
fn summarize(data: &Dataset, track: usize) -> Array1<f64> {
    let line = if let Layout::Image([_, width]) = data.layout() { *width } else { 1 };
    let mut sums = Array1::zeros(data.layout().width() / line);
    for row in data.rows_of(track) {
        data.row(row).iter().enumerate().for_each(|(at, &x)| sums[at / line] += f64::from(x));
    }
    sums / (data.rows_of(track).len() * line) as f64
}

impl Display for TrackMap<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { data, tracks, positions } = self;
        let mut counts = vec![0; data.labels().len()];
        tracks
            .iter()
            .flat_map(|&track| data.classes_of(track))
            .for_each(|&class| counts[class] += 1);
        let mut coloured = Vec::from_iter((0..counts.len()).filter(|&class| counts[class] > 0));
        coloured.sort_by_key(|&class| Reverse(counts[class]));
        let has_others = coloured.len() > COLOURS.len();
        coloured.truncate(COLOURS.len());

        let [xs, ys] = [0, 1].map(|axis| {
            let values = positions.column(axis);
            let (low, high) =
                (values.fold(f32::MAX, |a, &b| a.min(b)), values.fold(f32::MIN, |a, &b| a.max(b)));
            (&values - low) / (high - low).max(f32::EPSILON) * (SIZE[axis] - 2.0 * MARGIN) + MARGIN
        });
        let [width, height] = SIZE;
        writeln!(
            f,
            r#"<div class="map"><svg width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        )?;
        for ((&track, x), y) in tracks.iter().zip(xs).zip(ys) {
            let rarest = coloured.iter().rposition(|class| data.classes_of(track).contains(class));
            let (colour, own) = (rarest.map_or(GREY, |at| COLOURS[at]), &data.tracks()[track]);
            write!(f, r#"<circle cx="{x:.0}" cy="{y:.0}" r="4.5" fill="{colour}">"#)?;
            writeln!(f, "<title>{} ({})</title></circle>", escape(&own.name), escape(&own.label))?;
        }
        writeln!(f, "</svg><ul>")?;
        let legend = coloured.iter().map(|&class| data.labels()[class].as_str()).zip(COLOURS);
        for (label, colour) in legend.chain(has_others.then_some(("others", GREY))) {
            writeln!(f, r#"<li><span style="color:{colour}">●</span> {}</li>"#, escape(label))?;
        }
        let several = if data.label_kind().is_exclusive() {
            ""
        } else {
            " A track has the colour of its rarest label in the list."
        };
        write!(
            f,
            "</ul></div><p class=\"note\">A t-SNE map of {} tracks, made from the last learner's \
             input and without the labels. Neighbours are alike, but long distances mean little. Point \
             at a track for its name.{several}</p>",
            tracks.len()
        )
    }
}
