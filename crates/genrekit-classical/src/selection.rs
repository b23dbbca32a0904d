//! Ranks features by their information gain about the genre.

use genrekit_core::Dataset;
use serde::Serialize;

/// The number of quantile bins that a column is cut into.
const BINS: usize = 10;

/// One column's information gain about the genre.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gain {
    /// The column's position in the data.
    #[serde(skip)]
    pub column: usize,
    /// The column's name.
    pub feature: String,
    /// The entropy of the genre, minus its entropy once the column's decile is known.
    pub bits: f64,
}

/// The information gain of each column of `data`, sorted from highest to lowest. For multi-label
/// data, it is the sum of the gains about each label.
pub fn information_gain(data: &Dataset) -> Vec<Gain> {
    let rows = data.rows();
    let weighted_entropy = |members: &[(f32, usize)]| {
        let mut counts = vec![0.0f64; data.labels().len()];
        let classes = members.iter().flat_map(|&(_, row)| data.classes_of_row(row));
        classes.for_each(|&class| counts[class] += 1.0);
        if !data.label_kind().is_exclusive() {
            counts.extend(Vec::from_iter(counts.iter().map(|count| members.len() as f64 - count)));
        }
        let bits = |&count: &f64| count * (members.len() as f64 / count.max(1.0)).log2();
        counts.iter().map(bits).sum::<f64>() / rows.nrows() as f64
    };
    let gain = |(column, feature): (usize, &String)| {
        let mut sorted = Vec::from_iter(rows.column(column).iter().copied().zip(0..));
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut bits, mut start) = (weighted_entropy(&sorted), 0);
        for bin in 1..=BINS {
            let Some(last) = (bin * sorted.len() / BINS).checked_sub(1) else { continue };
            // Equal values share a bin, or the order of the rows would count as information.
            let end = sorted.partition_point(|(value, _)| *value <= sorted[last].0);
            if end > start {
                bits -= weighted_entropy(&sorted[start..end]);
                start = end;
            }
        }
        Gain { column, feature: feature.clone(), bits: bits.max(0.0) }
    };
    let mut gains: Vec<Gain> = data.columns().iter().enumerate().map(gain).collect();
    gains.sort_by(|a, b| b.bits.total_cmp(&a.bits));
    gains
}

#[cfg(test)]
mod tests {
    use genrekit_core::Track;

    use super::*;

    #[test]
    fn an_informative_column_gains_the_whole_entropy_and_others_nothing() {
        let mut data =
            Dataset::builder(["constant", "noise", "informative"].map(String::from).to_vec());
        for n in 0..40 {
            let track = Track::new(n.to_string(), if n < 20 { "a" } else { "b" });
            data.push(track, &[1.0, (n % 2) as f32, n as f32]).unwrap();
        }
        let gains = information_gain(&data.build().unwrap());
        assert_eq!((gains[0].feature.as_str(), gains[0].column), ("informative", 2));
        assert!((gains[0].bits - 1.0).abs() < 1e-12 && gains[1].bits < 1e-12);
    }
}
