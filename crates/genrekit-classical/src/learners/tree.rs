//! Grows one decision tree.

use std::ops::Range;

use genrekit_core::Dataset;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// The measure of impurity that a tree's splits minimize.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Criterion {
    /// The chance that two rows of a node differ in class.
    #[serde(alias = "gini")]
    Gini,
    /// The entropy of a node's classes.
    #[serde(alias = "entropy")]
    Entropy,
    /// The fraction of a node's rows that are not of its commonest class.
    #[serde(alias = "classificationerror")]
    ClassificationError,
}

/// The training data with each value replaced by its rank, which is all that a split compares.
pub(super) struct Ranked<'a> {
    classes: &'a [usize],
    class_count: usize,
    columns: Vec<Column>,
}

struct Column {
    ranks: Vec<u32>,
    /// The value of each rank.
    values: Vec<f32>,
}

/// How far a tree may grow, and which rows and columns it uses.
pub(super) struct Limits {
    pub criterion: Criterion,
    pub depth: usize,
    /// The fewest rows that are split, and the fewest in a leaf.
    pub split: u32,
    pub leaf: u32,
    /// The number of columns that each split tries.
    pub columns: usize,
    /// Whether rows are drawn with replacement, or each taken once.
    pub bootstrap: bool,
}

pub(super) enum Node {
    /// Rows at or under the threshold go to the node `left`, and others to the one after it.
    Split {
        column: u32,
        threshold: f32,
        left: usize,
    },
    Pure {
        class: usize,
    },
    /// A leaf with the fraction of each class.
    Mixed {
        fractions: Vec<f32>,
    },
}

/// A row that was drawn, with its class and the times that it was drawn. `key` is the row's
/// number, or its rank while a column is searched.
#[derive(Clone, Copy, Default)]
struct Draw {
    key: u32,
    class: u16,
    weight: u16,
}

/// The best split so far: its score, its column and the ranks on either side.
struct BestSplit {
    score: f32,
    column: usize,
    ranks: (u32, u32),
}

impl<'a> Ranked<'a> {
    pub fn new(data: &'a Dataset) -> Self {
        let rank = |column: ndarray::ArrayView1<f32>| {
            let mut sorted = Vec::from_iter(column.iter().copied().enumerate());
            sorted.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
            let (mut ranks, mut values) = (vec![0; sorted.len()], Vec::new());
            for (row, value) in sorted {
                if values.last() != Some(&value) {
                    values.push(value);
                }
                ranks[row] = values.len() as u32 - 1;
            }
            Column { ranks, values }
        };
        let columns = data.rows().columns().into_iter().map(rank).collect();
        Self { classes: data.classes(), class_count: data.labels().len(), columns }
    }

    /// Grows tree number `stream`. Its root comes first.
    pub fn grow(&self, limits: &Limits, seed: u64, stream: u64) -> Vec<Node> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(stream);
        let mut draws = self.draw(limits.bootstrap, &mut random);
        let mut search = Search::new(self.class_count);
        let mut columns: Vec<usize> = (0..self.columns.len()).collect();
        let mut totals = vec![0; self.class_count];

        let mut nodes = Vec::new();
        let mut queue: Vec<(Range<usize>, usize)> = vec![(0..draws.len(), 0)];
        while let Some((range, depth)) = queue.get(nodes.len()).cloned() {
            let members = &mut draws[range.clone()];
            totals.fill(0);
            members
                .iter()
                .for_each(|draw| totals[usize::from(draw.class)] += u32::from(draw.weight));
            let (class, size) = (usize::from(members[0].class), totals.iter().sum::<u32>());
            if totals[class] == size {
                nodes.push(Node::Pure { class });
                continue;
            }
            // Columns are drawn without replacement. If none within the limit can be split, more
            // are drawn.
            let mut best = None;
            let may_split = depth < limits.depth && size >= limits.split;
            for tried in 0..if may_split { columns.len() } else { 0 } {
                if tried >= limits.columns && best.is_some() {
                    break;
                }
                let drawn = random.random_range(tried..columns.len());
                columns.swap(tried, drawn);
                search.sort(members, &self.columns[columns[tried]]);
                match limits.criterion {
                    Criterion::Gini => {
                        search.improve_gini(&mut best, columns[tried], &totals, limits.leaf)
                    }
                    other => search.improve(&mut best, columns[tried], &totals, limits.leaf, other),
                }
            }
            let Some(BestSplit { column, ranks: (below, above), .. }) = best else {
                let fractions = totals.iter().map(|&total| total as f32 / size as f32).collect();
                nodes.push(Node::Mixed { fractions });
                continue;
            };
            let Column { ranks, values } = &self.columns[column];
            let middle = range.start + partition(members, |draw| ranks[draw.key as usize] <= below);
            let (below, above) = (values[below as usize], values[above as usize]);
            let threshold = Some(below.midpoint(above)).filter(|&t| t < above).unwrap_or(below);
            nodes.push(Node::Split { column: column as u32, threshold, left: queue.len() });
            queue.extend([(range.start..middle, depth + 1), (middle..range.end, depth + 1)]);
        }
        nodes
    }

    fn draw(&self, bootstrap: bool, random: &mut ChaCha8Rng) -> Vec<Draw> {
        let count = self.classes.len() as u32;
        let mut weights = vec![u16::from(!bootstrap); self.classes.len()];
        if bootstrap {
            (0..count).for_each(|_| weights[random.random_range(0..count) as usize] += 1);
        }
        let draws = (0..count).zip(self.classes).zip(weights);
        let draws = draws.map(|((key, &class), weight)| Draw { key, class: class as u16, weight });
        draws.filter(|draw| draw.weight > 0).collect()
    }
}

/// Moves the draws that go left to the front, and counts them.
fn partition(draws: &mut [Draw], goes_left: impl Fn(&Draw) -> bool) -> usize {
    let mut count = 0;
    for index in 0..draws.len() {
        let is_left = goes_left(&draws[index]);
        draws.swap(count, index);
        count += usize::from(is_left);
    }
    count
}

/// Buffers for searching one column for its best split.
struct Search {
    sorted: Vec<Draw>,
    spare: Vec<Draw>,
    left: Vec<u32>,
}

impl Search {
    fn new(classes: usize) -> Self {
        Self { sorted: Vec::new(), spare: Vec::new(), left: vec![0; classes] }
    }

    /// Sorts the members by rank: by comparison if they are few, and else by radix.
    fn sort(&mut self, members: &[Draw], column: &Column) {
        const DIGIT: u32 = 7;
        self.sorted.clear();
        self.sorted.extend(
            members.iter().map(|&draw| Draw { key: column.ranks[draw.key as usize], ..draw }),
        );
        if members.len() <= 32 {
            return self.sorted.sort_unstable_by_key(|draw| draw.key);
        }
        self.spare.resize(members.len(), Draw::default());
        for shift in (0..=column.values.len().ilog2()).step_by(DIGIT as usize) {
            let digit = |draw: &Draw| (draw.key >> shift) as usize % (1 << DIGIT);
            let mut slots = [0u32; 1 << DIGIT];
            self.sorted.iter().for_each(|draw| slots[digit(draw)] += 1);
            slots.iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));
            for draw in &self.sorted {
                self.spare[slots[digit(draw)] as usize] = *draw;
                slots[digit(draw)] += 1;
            }
            std::mem::swap(&mut self.sorted, &mut self.spare);
        }
    }

    /// Tries every split of the sorted members, by a criterion other than Gini. A split's score is
    /// minus the impurity of both sides, each weighted by its size.
    fn improve(
        &mut self,
        best: &mut Option<BestSplit>,
        column: usize,
        totals: &[u32],
        leaf: u32,
        criterion: Criterion,
    ) {
        let impurity = |counts: &[u32]| {
            let (size, bits) = (counts.iter().sum::<u32>(), |count: u32| {
                f64::from(count) * f64::from(count.max(1)).log2()
            });
            match criterion {
                Criterion::Entropy => {
                    bits(size) - counts.iter().map(|&count| bits(count)).sum::<f64>()
                }
                _ => f64::from(size - counts.iter().max().unwrap_or(&0)),
            }
        };
        self.left.fill(0);
        let mut right = totals.to_vec();
        for pair in self.sorted.windows(2) {
            let (class, weight) = (usize::from(pair[0].class), u32::from(pair[0].weight));
            (self.left[class], right[class]) = (self.left[class] + weight, right[class] - weight);
            if pair[0].key != pair[1].key
                && [&self.left, &right].iter().all(|side| side.iter().sum::<u32>() >= leaf)
            {
                let score = -(impurity(&self.left) + impurity(&right)) as f32;
                if best.as_ref().is_none_or(|split| score > split.score) {
                    *best = Some(BestSplit { score, column, ranks: (pair[0].key, pair[1].key) });
                }
            }
        }
    }

    /// Tries every split of the sorted members. The least Gini impurity is the highest sum, over
    /// both sides, of the squared class counts divided by the side's size.
    fn improve_gini(
        &mut self,
        best: &mut Option<BestSplit>,
        column: usize,
        totals: &[u32],
        leaf: u32,
    ) {
        self.left.fill(0);
        let (mut size_left, mut size_right) = (0, totals.iter().sum::<u32>());
        let mut squares_right: i64 = totals.iter().map(|&total| i64::from(total).pow(2)).sum();
        let mut squares_left = 0;
        let (mut top, mut position) = (best.as_ref().map_or(0.0, |split| split.score), usize::MAX);
        for (index, pair) in self.sorted.windows(2).enumerate() {
            let (class, weight) = (usize::from(pair[0].class), u32::from(pair[0].weight));
            let (left, right) = (self.left[class], totals[class] - self.left[class]);
            squares_left += i64::from(weight) * i64::from(2 * left + weight);
            squares_right -= i64::from(weight) * i64::from(2 * right - weight);
            self.left[class] += weight;
            (size_left, size_right) = (size_left + weight, size_right - weight);
            let score =
                squares_left as f32 / size_left as f32 + squares_right as f32 / size_right as f32;
            let is_better =
                (score > top) & (pair[0].key != pair[1].key) & (size_left.min(size_right) >= leaf);
            (top, position) =
                std::hint::select_unpredictable(is_better, (score, index), (top, position));
        }
        if let Some([below, above, ..]) = self.sorted.get(position..) {
            *best = Some(BestSplit { score: top, column, ranks: (below.key, above.key) });
        }
    }
}
