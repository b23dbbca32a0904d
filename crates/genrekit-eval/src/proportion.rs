//! A fraction of successes, with its confidence interval.

use std::collections::BTreeMap;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_964;

/// Successes and attempts, by the group that they come from.
#[derive(Default)]
pub(crate) struct Proportion {
    groups: BTreeMap<usize, (f64, f64)>,
}

impl Proportion {
    pub fn add(&mut self, group: usize, right: usize, tried: usize) {
        let sums = self.groups.entry(group).or_default();
        *sums = (sums.0 + right as f64, sums.1 + tried as f64);
    }

    fn tried(&self) -> f64 {
        self.groups.values().map(|(_, tried)| tried).sum()
    }

    pub fn fraction(&self) -> f64 {
        self.groups.values().map(|(right, _)| right).sum::<f64>() / self.tried()
    }

    /// Wilson's score interval, with an effective sample size: the number of independent trials
    /// that would vary as much as the groups do. It lies between the number of groups and `items`.
    pub fn interval(&self, items: usize) -> [f64; 2] {
        let (p, groups) = (self.fraction(), self.groups.len() as f64);
        let squared_errors: f64 =
            self.groups.values().map(|(right, tried)| (right - p * tried).powi(2)).sum();
        let variance = squared_errors / self.tried().powi(2);
        let n =
            if variance > 0.0 { p * (1.0 - p) / variance } else { 0.0 }.clamp(groups, items as f64);
        let (centre, denominator) = (p + Z * Z / (2.0 * n), 1.0 + Z * Z / n);
        let half_width = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
        [
            ((centre - half_width) / denominator).clamp(0.0, p),
            ((centre + half_width) / denominator).clamp(p, 1.0),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons_and_repeated_results_do_not_narrow_it() {
        for copies in [1, 10] {
            let mut proportion = Proportion::default();
            (0..100)
                .for_each(|group| proportion.add(group, usize::from(group < 80) * copies, copies));
            let [low, high] = proportion.interval(100 * copies);
            assert!((low - 0.7112).abs() < 1e-4 && (high - 0.8666).abs() < 1e-4);
        }
    }
}
