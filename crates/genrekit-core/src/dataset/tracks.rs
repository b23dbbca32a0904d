use std::sync::{Arc, OnceLock};

use super::Track;

/// A data set's tracks. Each fit takes a subset, so a subset copies them only if it is asked for all.
#[derive(Clone, Debug)]
pub(super) struct Tracks {
    all: Arc<Vec<Track>>,
    selection: Option<Arc<Selection>>,
}

/// The indices of a subset's tracks, and their copy.
type Selection = (Vec<usize>, OnceLock<Vec<Track>>);

impl From<Vec<Track>> for Tracks {
    fn from(all: Vec<Track>) -> Self {
        Self { all: all.into(), selection: None }
    }
}

impl Tracks {
    fn source(&self, track: usize) -> usize {
        self.selection.as_ref().map_or(track, |selection| selection.0[track])
    }

    pub fn get(&self, track: usize) -> &Track {
        &self.all[self.source(track)]
    }

    pub fn select(&self, tracks: &[usize]) -> Self {
        let indices = tracks.iter().map(|&track| self.source(track)).collect();
        Self { all: self.all.clone(), selection: Some((indices, OnceLock::new()).into()) }
    }

    pub fn as_slice(&self) -> &[Track] {
        let Some((indices, copy)) = self.selection.as_deref() else { return &self.all };
        copy.get_or_init(|| indices.iter().map(|&track| self.all[track].clone()).collect())
    }

    pub fn as_mut_slice(&mut self) -> &mut [Track] {
        if self.selection.is_some() {
            *self = self.as_slice().to_vec().into();
        }
        Arc::make_mut(&mut self.all).as_mut_slice()
    }
}
