mod builder;
mod tracks;

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

pub use self::builder::DatasetBuilder;
use self::tracks::Tracks;
use crate::{Error, LabelKind, Layout, Result, fold_name};

/// One recording in a [`Dataset`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Track {
    /// What the track is called in reports, artist lists and split lists. Splits treat tracks of
    /// one genre as copies if their names differ only in folder, extension or a final segment
    /// number such as `.7`.
    pub name: String,
    /// Its genre. In multi-label data, this lists its labels, as in `jazz; funk`.
    pub label: String,
    /// Who made it, if that is known.
    pub artist: Option<String>,
    /// An album or any other group. Splits keep the tracks of a group together.
    pub group: Option<String>,
}

impl Track {
    /// A track by an unknown artist.
    pub fn new(name: impl Into<String>, label: impl Into<String>) -> Self {
        Self { name: name.into(), label: label.into(), ..Self::default() }
    }

    /// The labels of a track in multi-label data.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.label.split(';').map(str::trim).filter(|label| !label.is_empty())
    }

    /// The track's one label, or if they are independent, all that it lists.
    pub fn labels_as(&self, kind: LabelKind) -> Vec<&str> {
        if kind.is_exclusive() { vec![&self.label] } else { self.labels().collect() }
    }

    /// Lists `labels` as the track's, each once.
    pub fn set_labels(&mut self, labels: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut seen = HashSet::new();
        let labels = labels.into_iter().map(|label| label.as_ref().to_owned());
        self.label = Vec::from_iter(labels.filter(|label| seen.insert(label.clone()))).join("; ");
    }
}

/// Labelled examples, each of which belongs to a track. A subset refers to the same values, without
/// copying them.
#[derive(Clone, Debug)]
pub struct Dataset {
    layout: Layout,
    labels: Vec<String>,
    tracks: Tracks,
    /// Track `t` owns the rows `starts[t]..starts[t + 1]`.
    starts: Vec<usize>,
    classes: Vec<usize>,
    /// In multi-label data, all the classes of each row. `classes` then has the first.
    class_lists: Option<Vec<Arc<[usize]>>>,
    /// A recording ID for each track, equal for copies. `None` if copies were not searched for.
    recordings: Option<Vec<usize>>,
    all_rows: Arc<Array2<f32>>,
    /// For a subset: the index of each of its rows in `all_rows`, and a copy of those rows that is
    /// made on first use.
    selection: Option<(Vec<usize>, OnceLock<Array2<f32>>)>,
}

impl PartialEq for Dataset {
    fn eq(&self, other: &Self) -> bool {
        (&self.layout, &self.labels, self.tracks())
            == (&other.layout, &other.labels, other.tracks())
            && (&self.starts, self.rows()) == (&other.starts, other.rows())
    }
}

impl Dataset {
    /// Starts a data set whose rows have this layout, or columns of these names.
    pub fn builder(layout: impl Into<Layout>) -> DatasetBuilder {
        DatasetBuilder::new(layout.into())
    }

    /// A data set with one of `rows` for each of `tracks`: scikit-learn's `X` and `y`. For tracks
    /// of several rows, use the [builder](Dataset::builder).
    ///
    /// Fails if there are no tracks, if `rows` is not shaped `(tracks, layout width)`, or if a
    /// value is not finite.
    ///
    /// ```
    /// use genrekit_core::{Dataset, Track, ndarray::array};
    ///
    /// let rows = array![[70.0, 900.0], [170.0, 3000.0]];
    /// let tracks = [Track::new("slow.mp3", "blues"), Track::new("fast.mp3", "metal")];
    /// let data = Dataset::from_rows(["tempo", "brightness"], rows.view(), tracks)?;
    /// assert_eq!(data.to_string(), "2 tracks in 2 genres, with 2 rows of 2 values");
    /// # Ok::<(), genrekit_core::Error>(())
    /// ```
    pub fn from_rows(
        layout: impl Into<Layout>,
        rows: ArrayView2<f32>,
        tracks: impl IntoIterator<Item = Track>,
    ) -> Result<Self> {
        let (layout, tracks) = (layout.into(), Vec::from_iter(tracks));
        check_shape(rows, (tracks.len(), layout.width()))?;
        let mut builder = Self::builder(layout);
        for (track, row) in tracks.into_iter().zip(rows.outer_iter()) {
            builder.push(track, &row.to_vec())?;
        }
        builder.build()
    }

    /// What the values in a row are.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The name of each column. Images have none.
    pub fn columns(&self) -> &[String] {
        self.layout.columns()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.classes.len()
    }

    /// Whether there are no rows, which only an empty [subset](Dataset::subset) can have.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// The genres, sorted as text, so that `10` comes before `2`. A class is an index into them.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The tracks, in the order of their rows.
    pub fn tracks(&self) -> &[Track] {
        self.tracks.as_slice()
    }

    /// One track. A subset copies its tracks for [`Dataset::tracks`], but not for this.
    pub fn track(&self, track: usize) -> &Track {
        self.tracks.get(track)
    }

    /// The number of tracks.
    pub fn track_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// A hash of the values in these rows. It may change between releases.
    pub fn fingerprint(&self, rows: impl IntoIterator<Item = usize>) -> u64 {
        let mix = |hash: u64, value: &f32| {
            (hash ^ u64::from(value.to_bits())).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        rows.into_iter().fold(1, |hash, row| self.row(row).iter().fold(hash, mix))
    }

    /// All examples, one per row. A subset copies its rows for this; [`Dataset::row`] does not.
    pub fn rows(&self) -> ArrayView2<'_, f32> {
        match &self.selection {
            Some((indices, copy)) => {
                copy.get_or_init(|| self.all_rows.select(Axis(0), indices)).view()
            }
            None => self.all_rows.view(),
        }
    }

    /// One example.
    pub fn row(&self, row: usize) -> ArrayView1<'_, f32> {
        self.all_rows.row(self.source_row(row))
    }

    fn source_row(&self, row: usize) -> usize {
        self.selection.as_ref().map_or(row, |(indices, _)| indices[row])
    }

    /// The class of each row. In multi-label data, it is the first of [`Dataset::classes_of_row`].
    pub fn classes(&self) -> &[usize] {
        &self.classes
    }

    /// Whether each track has one label, or may have several.
    pub fn label_kind(&self) -> LabelKind {
        if self.class_lists.is_some() { LabelKind::Independent } else { LabelKind::Exclusive }
    }

    /// All the classes of one row, of which there is at least one.
    pub fn classes_of_row(&self, row: usize) -> &[usize] {
        self.class_lists.as_ref().map_or(&self.classes[row..=row], |lists| &lists[row])
    }

    /// All the classes of one track, of which there is at least one.
    pub fn classes_of(&self, track: usize) -> &[usize] {
        self.classes_of_row(self.starts[track])
    }

    /// The rows of one track.
    pub fn rows_of(&self, track: usize) -> Range<usize> {
        self.starts[track]..self.starts[track + 1]
    }

    /// The class of one track.
    pub fn class_of(&self, track: usize) -> usize {
        self.classes[self.starts[track]]
    }

    /// The number of different artists that are known.
    pub fn artist_count(&self) -> usize {
        let artists = self.tracks().iter().filter_map(|track| track.artist.as_deref());
        HashSet::<_>::from_iter(artists.map(fold_name)).len()
    }

    /// The tracks, to set their artists or groups. A change of label has no effect on classes.
    pub fn tracks_mut(&mut self) -> &mut [Track] {
        self.tracks.as_mut_slice()
    }

    /// Sets a recording ID for each track. Copies of one recording have the same ID, so that splits
    /// keep them together. Fails unless there is one ID for each track.
    pub fn set_recordings(&mut self, recordings: Vec<usize>) -> Result<()> {
        if recordings.len() != self.track_count() {
            return Err(Error::parameter("recordings", "there must be one for each track"));
        }
        self.recordings = Some(recordings);
        Ok(())
    }

    /// Each track's recording ID, if [`Dataset::set_recordings`] has been called.
    pub fn recordings(&self) -> Option<&[usize]> {
        self.recordings.as_deref()
    }

    /// Makes each row a track of its own, with no artist. A split of the result puts segments of
    /// one recording on both sides, as the papers' protocols do.
    pub fn rows_as_tracks(&self) -> Self {
        let track_of_each_row =
            (0..self.track_count()).flat_map(|track| self.rows_of(track).map(move |_| track));
        let tracks: Vec<Track> = track_of_each_row
            .enumerate()
            .map(|(row, track)| Track::new(row.to_string(), &self.track(track).label))
            .collect();
        Self {
            starts: (0..=tracks.len()).collect(),
            tracks: tracks.into(),
            recordings: None,
            ..self.clone()
        }
    }

    /// A copy with at most the first `count` rows of each track, and at least one.
    pub fn first_rows(&self, count: usize) -> Self {
        let tracks = Vec::from_iter(0..self.track_count());
        self.select(&tracks, |track| {
            let Range { start, end } = self.rows_of(track);
            start..end.min(start.saturating_add(count.max(1)))
        })
    }

    /// Fails if the data has fewer than two genres, which is too few to train on.
    pub fn check_learnable(&self) -> Result<()> {
        let differs = |track| self.classes_of(track) != self.classes_of(0);
        match self.classes.first() {
            Some(_) if (0..self.track_count()).any(differs) => Ok(()),
            Some(_) => Err(Error::Unsuitable(format!(
                "training needs at least two genres, but every track is {:?}",
                self.track(0).label
            ))),
            None => Err(Error::Empty("there is no track to train on".into())),
        }
    }

    /// For a learner of one genre per track: fails as [`Dataset::check_learnable`] does, and for
    /// multi-label data.
    pub fn check_exclusive(&self) -> Result<()> {
        self.class_lists.is_none().then_some(()).ok_or(Error::SeveralLabels)?;
        self.check_learnable()
    }

    /// For each class, whether a model fitted on this data could predict it. That needs rows of
    /// this class and of at least one other.
    pub fn learnable_classes(&self) -> Vec<bool> {
        let mut is_learnable = vec![false; self.labels.len()];
        if self.check_learnable().is_ok() {
            let classes = (0..self.track_count()).flat_map(|track| self.classes_of(track));
            classes.for_each(|&class| is_learnable[class] = true);
        }
        is_learnable
    }

    /// Selects tracks by index. Labels and classes keep their meaning, so some may have no rows.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn subset(&self, tracks: &[usize]) -> Self {
        self.select(tracks, |track| self.rows_of(track))
    }

    fn select(&self, tracks: &[usize], rows_of: impl Fn(usize) -> Range<usize>) -> Self {
        let rows: Vec<usize> = tracks.iter().flat_map(|&track| rows_of(track)).collect();
        let ends = tracks.iter().scan(0, |end, &track| {
            *end += rows_of(track).len();
            Some(*end)
        });
        Self {
            layout: self.layout.clone(),
            labels: self.labels.clone(),
            tracks: self.tracks.select(tracks),
            starts: std::iter::once(0).chain(ends).collect(),
            recordings: self
                .recordings()
                .map(|all| tracks.iter().map(|&track| all[track]).collect()),
            all_rows: Arc::clone(&self.all_rows),
            selection: Some((
                rows.iter().map(|&row| self.source_row(row)).collect(),
                OnceLock::new(),
            )),
            classes: rows.iter().map(|&row| self.classes[row]).collect(),
            class_lists: (self.class_lists.as_ref())
                .map(|lists| rows.iter().map(|&row| lists[row].clone()).collect()),
        }
    }

    /// Replaces the list of genres with `labels`, such as a model's. Genres are matched by their
    /// [folded names](fold_name). Fails if one of the data's genres is not in `labels`.
    pub fn with_labels(mut self, labels: &[String]) -> Result<Self> {
        let class_of = |own: &String| {
            let class = labels.iter().position(|label| fold_name(label) == fold_name(own));
            class.ok_or_else(|| {
                Error::Unsuitable(format!("the genre {own:?} is not one of {}", labels.join(", ")))
            })
        };
        let classes = self.labels.iter().map(class_of).collect::<Result<Vec<_>>>()?;
        self.classes.iter_mut().for_each(|class| *class = classes[*class]);
        for list in self.class_lists.iter_mut().flatten() {
            *list = list.iter().map(|&class| classes[class]).collect();
        }
        Ok(Self { labels: labels.to_vec(), ..self })
    }

    /// Returns a data set of these tracks with new feature columns. Fails unless `rows` has one row
    /// for each existing row, and one column for each name.
    pub fn with_columns(&self, columns: Vec<String>, rows: Array2<f32>) -> Result<Self> {
        check_shape(rows.view(), (self.len(), columns.len()))?;
        Ok(Self {
            layout: columns.into(),
            labels: self.labels.clone(),
            tracks: self.tracks.clone(),
            starts: self.starts.clone(),
            recordings: self.recordings.clone(),
            all_rows: Arc::new(rows),
            selection: None,
            classes: self.classes.clone(),
            class_lists: self.class_lists.clone(),
        })
    }
}

fn check_shape(rows: ArrayView2<f32>, expected: (usize, usize)) -> Result<()> {
    if rows.dim() == expected {
        return Ok(());
    }
    Err(Error::parameter("rows", format!("the shape is {:?}, not {expected:?}", rows.dim())))
}

/// Its size, such as `1000 tracks in 10 genres, with 1000 rows of 57 values`.
impl fmt::Display for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (tracks, genres, (rows, width)) =
            (self.track_count(), self.labels.len(), (self.len(), self.layout.width()));
        match self.label_kind() {
            LabelKind::Exclusive => write!(f, "{tracks} tracks in {genres} genres, with ")?,
            LabelKind::Independent => {
                write!(f, "{tracks} tracks with any of {genres} labels, and ")?
            }
        }
        write!(f, "{rows} rows of {width} values")
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_subset_keeps_tracks_whole_and_classes_fixed() {
        let mut builder = Dataset::builder(vec!["x".into()]);
        builder.push(Track::new("a", "rock"), &[1.0, 2.0]).unwrap();
        builder.push(Track::new("b", "jazz"), &[3.0]).unwrap();
        builder.push(Track::new("c", "rock"), &[4.0]).unwrap();
        let subset = builder.build().unwrap().subset(&[2, 0]);
        assert_eq!(subset.labels(), ["jazz", "rock"]);
        assert_eq!(subset.rows(), array![[4.0], [1.0], [2.0]]);
        assert_eq!(subset.classes(), [1, 1, 1]);
        assert_eq!(subset.rows_of(1), 1..3);
    }

    #[test]
    fn spellings_of_one_label_are_one_label() {
        let mut builder = Dataset::builder(vec!["x".into()]);
        for label in ["Forro\u{301}", "forró", "FORRÓ.", "forró", "C", "C#"] {
            builder.push(Track::new("a", label), &[1.0]).unwrap();
        }
        assert_eq!(builder.build().unwrap().labels(), ["C", "C#", "forró"]);
    }

    #[test]
    fn a_track_keeps_all_its_labels_in_a_subset() {
        let mut builder = Dataset::builder(["x"]).with_label_kind(LabelKind::Independent);
        for label in ["rock", "Rock; jazz;rock", "funk; rock"] {
            builder.push(Track::new("a", label), &[1.0, 2.0]).unwrap();
        }
        assert!(builder.push(Track::new("b", " ; "), &[1.0]).is_err());
        let data = builder.build().unwrap().subset(&[2, 1]);
        assert_eq!(
            (data.labels().join(" "), &*data.tracks()[1].label),
            ("funk jazz rock".into(), "rock; jazz")
        );
        assert_eq!([data.classes_of(0), data.classes_of_row(3)], [[0, 2], [1, 2]]);
        assert!(data.check_learnable().is_ok() && data.check_exclusive().is_err());
    }

    #[test]
    fn ragged_and_nan_rows_are_refused() {
        let mut builder = Dataset::builder(vec!["x".into(), "y".into()]);
        assert!(builder.push(Track::new("a", "rock"), &[1.0]).is_err());
        let error = builder.push(Track::new("a", "rock"), &[1.0, f32::NAN]).unwrap_err();
        assert_eq!(error.to_string(), "malformed: y of a is NaN or infinite");
        assert!(matches!(builder.build(), Err(Error::Empty(_))));
    }
}
