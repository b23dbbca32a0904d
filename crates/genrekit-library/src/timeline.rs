//! A song's genres over time, as SVG.

use std::fmt;
use std::ops::Range;

use genrekit_core::clock;
use plotters::prelude::*;

/// Paul Tol's muted colours, and an orange. Any further genres are grey.
const COLOURS: [u32; 10] = [
    0x332288, 0xcc6677, 0x117733, 0xddcc77, 0x88ccee, 0x882255, 0x44aa99, 0xee7733, 0xaa4499,
    0x999933,
];
const GREY: u32 = 0xbbbbbb;
const FONT: (&str, u32) = ("sans-serif", 18);

/// One segment of a song, which is drawn as one column of a [`TimelinePicture`].
#[derive(Clone, Debug, PartialEq)]
pub struct Column<'a> {
    /// The segment's start and end in the song.
    pub seconds: Range<f64>,
    /// Each genre with its probability. A segment with none is left blank.
    pub genres: Vec<(&'a str, f32)>,
}

/// A stacked chart of a song's genre probabilities over time. `Display` writes it as SVG.
#[derive(Clone, Debug)]
pub struct TimelinePicture<'a> {
    /// The chart's title.
    pub title: &'a str,
    /// The genres, from the bottom up.
    pub genres: &'a [&'a str],
    /// The segments, in order of time.
    pub columns: &'a [Column<'a>],
}

impl TimelinePicture<'_> {
    /// The text that every timeline's SVG starts with.
    pub const SIGNATURE: &'static str =
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="genrekit""#;

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let picture = SVGBackend::with_string(svg, (1120, 340)).into_drawing_area();
        picture.fill(&WHITE)?;
        picture.draw(&Text::new(printable(self.title), (56, 14), FONT))?;
        let (left, legend) = picture.split_horizontally(830);
        let end = self.columns.last().map_or(1.0, |column| column.seconds.end.max(1e-3));
        // Ticks fall on round numbers, so a long song's axis counts minutes.
        let unit = if end > 300.0 { 60.0 } else { 1.0 };
        let mut chart = ChartBuilder::on(&left)
            .margin_top(44)
            .margin_right(20)
            .x_label_area_size(36)
            .y_label_area_size(56)
            .build_cartesian_2d(0.0..end / unit, 0.0..1.0)?;
        (chart.configure_mesh().disable_mesh().y_labels(3).label_style(FONT))
            .x_label_formatter(&|time| clock(time * unit))
            .y_label_formatter(&|probability| format!("{:.0}%", 100.0 * probability))
            .draw()?;
        for Column { seconds, genres } in self.columns {
            let mut bottom = 0.0;
            for (rank, &genre) in self.genres.iter().enumerate() {
                let found = genres.iter().find(|found| found.0 == genre);
                let top = bottom + found.map_or(0.0, |found| f64::from(found.1));
                if top - bottom > 1e-3 {
                    let corners = [(seconds.start / unit, bottom), (seconds.end / unit, top)];
                    chart.draw_series([Rectangle::new(corners, colour(rank).filled())])?;
                }
                bottom = top;
            }
        }
        for (rank, &genre) in self.genres.iter().enumerate().take(COLOURS.len() + 1) {
            let (y, name) =
                (290 - 24 * rank as i32, if rank < COLOURS.len() { genre } else { "others" });
            legend.draw(&Rectangle::new([(0, y), (14, y + 14)], colour(rank).filled()))?;
            legend.draw(&Text::new(printable(name), (20, y + 1), FONT))?;
        }
        Ok(picture.present()?)
    }
}

impl fmt::Display for TimelinePicture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut svg = String::new();
        self.draw(&mut svg).map_err(|_| fmt::Error)?;
        let rest = svg.replacen(r#" xmlns="http://www.w3.org/2000/svg""#, "", 1);
        write!(
            f,
            r#"{} shape-rendering="crispEdges"{}"#,
            Self::SIGNATURE,
            rest.trim_start_matches("<svg")
        )
    }
}

fn colour(rank: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS.get(rank).unwrap_or(&GREY).to_be_bytes();
    RGBColor(red, green, blue)
}

/// Replaces control characters, which XML cannot represent.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
