//! A song's genres over time, as SVG.

use std::fmt;
use std::ops::Range;

/// Paul Tol's muted colours, and an orange. Further genres share a grey.
const COLOURS: [&str; 10] = [
    "#332288", "#cc6677", "#117733", "#ddcc77", "#88ccee", "#882255", "#44aa99", "#ee7733",
    "#aa4499", "#999933",
];
const GREY: &str = "#bbbbbb";
/// The chart's place in the picture.
const LEFT: f64 = 56.0;
const TOP: f64 = 44.0;
const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 260.0;

/// One stretch of a song.
#[derive(Clone, Debug, PartialEq)]
pub struct Column<'a> {
    /// Its place in the song.
    pub seconds: Range<f64>,
    /// Each genre with its probability. A stretch with none stays blank.
    pub genres: Vec<(&'a str, f32)>,
}

/// Each stretch's probabilities, stacked. It displays as an SVG file.
#[derive(Clone, Debug)]
pub struct TimelinePicture<'a> {
    /// Its heading.
    pub title: &'a str,
    /// The genres, from the bottom up.
    pub genres: &'a [&'a str],
    /// The stretches, in order.
    pub columns: &'a [Column<'a>],
}

impl TimelinePicture<'_> {
    /// How each such file starts.
    pub const SIGNATURE: &'static str =
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="genrekit""#;
}

impl fmt::Display for TimelinePicture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let end = self.columns.last().map_or(1.0, |column| column.seconds.end);
        let (x, bottom) = (|seconds: f64| LEFT + WIDTH * seconds / end, TOP + HEIGHT);
        let colour = |rank: usize| COLOURS.get(rank).unwrap_or(&GREY);
        writeln!(
            f,
            r#"{} viewBox="0 0 1000 340" font-family="sans-serif" font-size="14">"#,
            Self::SIGNATURE
        )?;
        writeln!(f, r#"<rect width="1000" height="340" fill="white"/>"#)?;
        write_text(f, (LEFT, 28.0), "start", self.title)?;
        for Column { seconds, genres } in self.columns {
            let (left, width, mut top) =
                (x(seconds.start), x(seconds.end) - x(seconds.start), bottom);
            for (rank, &genre) in self.genres.iter().enumerate() {
                let share =
                    genres.iter().find(|found| found.0 == genre).map_or(0.0, |found| found.1);
                let (height, fill) = (HEIGHT * f64::from(share), colour(rank));
                top -= height;
                if height >= 0.05 {
                    let place = format!(
                        r#"x="{left:.2}" y="{top:.2}" width="{width:.2}" height="{height:.2}""#
                    );
                    writeln!(f, r#"<rect {place} fill="{fill}" shape-rendering="crispEdges"/>"#)?;
                }
            }
        }
        for (rank, &genre) in self.genres.iter().enumerate().take(COLOURS.len() + 1) {
            let (left, y, fill) =
                (LEFT + WIDTH + 16.0, bottom - 14.0 - 24.0 * rank as f64, colour(rank));
            writeln!(f, r#"<rect x="{left}" y="{y}" width="14" height="14" fill="{fill}"/>"#)?;
            write_text(
                f,
                (left + 20.0, y + 12.0),
                "start",
                if rank < COLOURS.len() { genre } else { "others" },
            )?;
        }
        for percent in [0, 50, 100] {
            let y = bottom + 5.0 - HEIGHT * f64::from(percent) / 100.0;
            write_text(f, (LEFT - 6.0, y), "end", &format!("{percent}%"))?;
        }
        let steps = [1.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0];
        let step = steps
            .into_iter()
            .find(|step| end / step <= 10.0)
            .unwrap_or(3600.0 * (end / 36_000.0).ceil());
        for seconds in (0..=(end / step) as u32).map(|tick| f64::from(tick) * step) {
            write_text(f, (x(seconds), bottom + 20.0), "middle", &clock(seconds))?;
        }
        writeln!(f, "</svg>")
    }
}

fn write_text(f: &mut fmt::Formatter, (x, y): (f64, f64), anchor: &str, text: &str) -> fmt::Result {
    // XML has no way to write these.
    let text =
        text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
    let text = html_escape::encode_text(&text);
    writeln!(f, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}

/// A time as a player shows it.
///
/// ```
/// assert_eq!([59.7, 3725.0].map(genrekit_library::clock), ["1:00", "1:02:05"]);
/// ```
pub fn clock(seconds: f64) -> String {
    let all = seconds.round() as u64;
    match (all / 3600, all / 60 % 60, all % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
