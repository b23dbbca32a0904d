//! The report's charts, as inline SVG.

use genrekit_core::Epoch;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::{Evaluation, Metrics};

const PRIMARY: RGBColor = RGBColor(37, 99, 160);
const ACCENT: RGBColor = RGBColor(217, 119, 6);
const GRID: RGBColor = RGBColor(228, 231, 235);
const FONT: (&str, u32) = ("sans-serif", 16);

type Drawn = Result<(), Box<dyn std::error::Error>>;

fn svg(size: (u32, u32), draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Drawn) -> String {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    draw(&area).and_then(|()| Ok(area.present()?)).expect("drawing into a string cannot fail");
    drop(area);
    text
}

/// A chart with room for a titled axis on the left and one below.
fn with_two_axes<'a, 'b>(
    area: &'a DrawingArea<SVGBackend<'b>, Shift>,
) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut chart = ChartBuilder::on(area);
    chart.margin_top(14).margin_right(22).x_label_area_size(48).y_label_area_size(64);
    chart
}

fn percent(fraction: &f64) -> String {
    format!("{:.0}%", 100.0 * fraction)
}

/// A bar for each learner's accuracy, with its confidence interval, and a line at `chance`.
pub(crate) fn accuracies(evaluations: &[Evaluation], chance: f64) -> String {
    let count = evaluations.len() as f64;
    svg((760, 60 + 40 * evaluations.len() as u32), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_right(25)
            .x_label_area_size(50)
            .y_label_area_size(130)
            .build_cartesian_2d(0.0..1.0, 0.0..count)?;
        (chart
            .configure_mesh()
            .disable_y_mesh()
            .y_labels(0)
            .max_light_lines(0)
            .bold_line_style(GRID))
        .label_style(FONT)
        .x_label_formatter(&percent)
        .x_desc("Accuracy, with its 95% confidence interval")
        .draw()?;
        for (index, Evaluation { learner, metrics, .. }) in evaluations.iter().enumerate() {
            let (y, [low, high]) = (count - 0.5 - index as f64, metrics.accuracy_interval);
            let bar = [(0.0, y - 0.3), (metrics.accuracy, y + 0.3)];
            chart.draw_series([Rectangle::new(bar, PRIMARY.mix(0.55).filled())])?;
            chart.draw_series([ErrorBar::new_horizontal(
                y,
                low,
                metrics.accuracy,
                high,
                BLACK.filled(),
                8,
            )])?;
            area.draw(&Text::new(
                learner.as_str(),
                (4, chart.backend_coord(&(0.0, y)).1 - 6),
                FONT,
            ))?;
        }
        chart.draw_series(LineSeries::new(
            [(chance, 0.0), (chance, count)],
            ACCENT.stroke_width(2),
        ))?;
        Ok(())
    })
}

/// Accuracy against confidence. A dot's area shows how many predictions it stands for.
pub(crate) fn reliability(metrics: &Metrics) -> String {
    let total: usize = metrics.reliability.iter().map(|bin| bin.count).sum();
    svg((370, 330), |area| {
        let mut chart = with_two_axes(area).build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
        (chart.configure_mesh().max_light_lines(0).bold_line_style(GRID).x_labels(6).y_labels(6))
            .label_style(FONT)
            .x_label_formatter(&percent)
            .y_label_formatter(&percent)
            .x_desc("Confidence")
            .y_desc("Accuracy")
            .draw()?;
        chart.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], BLACK.mix(0.4)))?;
        chart.draw_series(metrics.reliability.iter().map(|bin| {
            let radius = 2.0 + 12.0 * (bin.count as f64 / total as f64).sqrt();
            Circle::new((bin.confidence, bin.accuracy), radius as u32, PRIMARY.mix(0.75).filled())
        }))?;
        Ok(())
    })
}

/// Each fold's training curves. `values` picks an epoch's training and validation figures. Without
/// a `top`, the axis is fitted to the training figures.
pub(crate) fn curves(
    folds: &[Vec<Epoch>],
    name: &str,
    top: Option<f64>,
    values: fn(&Epoch) -> [Option<f64>; 2],
) -> String {
    let epochs = folds.iter().map(Vec::len).max().unwrap_or(0).max(2);
    // An early spike in the validation loss would flatten all the rest.
    let with_headroom =
        folds.iter().flatten().filter_map(|epoch| values(epoch)[0]).map(|value| 1.5 * value);
    let top = top.unwrap_or_else(|| with_headroom.fold(1e-3, f64::max));
    // Both axes are of floats: plotters 0.3.7 never finishes an integer axis without light lines.
    svg((440, 300), |area| {
        let mut chart = with_two_axes(area).build_cartesian_2d(1.0..epochs as f64, 0.0..top)?;
        (chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .x_labels(epochs.min(8))
            .y_labels(6))
        .label_style(FONT)
        .x_label_formatter(&|epoch| format!("{epoch:.0}"))
        .x_desc("Epoch")
        .y_desc(name)
        .draw()?;
        for (fold, (side, colour)) in
            folds.iter().flat_map(|fold| [(fold, (0, PRIMARY)), (fold, (1, ACCENT))])
        {
            let points = (1..)
                .zip(fold)
                .filter_map(|(x, epoch)| Some((f64::from(x), values(epoch)[side]?.min(top))));
            chart.draw_series(LineSeries::new(points, colour.mix(0.7).stroke_width(2)))?;
        }
        Ok(())
    })
}
