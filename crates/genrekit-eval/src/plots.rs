//! The report's charts, as inline SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::{Evaluation, Metrics};

const INK: RGBColor = RGBColor(37, 99, 160);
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

fn percent(share: &f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// A bar for each learner's accuracy, with its confidence interval.
pub(crate) fn accuracies(evaluations: &[Evaluation]) -> String {
    let count = evaluations.len() as f64;
    svg((760, 60 + 40 * evaluations.len() as u32), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_right(25)
            .x_label_area_size(50)
            .y_label_area_size(110)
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
            chart.draw_series([Rectangle::new(bar, INK.mix(0.55).filled())])?;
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
        Ok(())
    })
}

/// Accuracy against confidence. A dot's area shows how many predictions it stands for.
pub(crate) fn reliability(metrics: &Metrics) -> String {
    let total: usize = metrics.reliability.iter().map(|bin| bin.count).sum();
    svg((370, 330), |area| {
        let mut chart = ChartBuilder::on(area)
            .margin_top(14)
            .margin_right(22)
            .x_label_area_size(48)
            .y_label_area_size(64)
            .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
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
            Circle::new((bin.confidence, bin.accuracy), radius as u32, INK.mix(0.75).filled())
        }))?;
        Ok(())
    })
}
