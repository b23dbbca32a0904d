use std::collections::HashSet;

use crate::{Error, Result};

/// What the values in an example's row are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Features with these names.
    Columns(Vec<String>),
    /// The pixels of an image of this height and width, in row-major order.
    Image([usize; 2]),
}

impl Layout {
    /// The number of values in a row.
    pub fn width(&self) -> usize {
        match self {
            Self::Columns(names) => names.len(),
            Self::Image([height, width]) => height * width,
        }
    }

    /// The names of the features. Pixels have none.
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Columns(names) => names,
            Self::Image(_) => &[],
        }
    }

    /// Fails if a row has no values, or if two columns have the same name, since a model finds its
    /// columns by name.
    pub fn check(&self) -> Result<()> {
        let mut seen = HashSet::new();
        let reason = match self.columns().iter().find(|&name| !seen.insert(name)) {
            Some(name) => format!("two columns are named {name:?}"),
            None if self.width() == 0 => "a row has no values".into(),
            None => return Ok(()),
        };
        Err(Error::parameter("layout", reason))
    }
}

impl From<Vec<String>> for Layout {
    fn from(names: Vec<String>) -> Self {
        Self::Columns(names)
    }
}

impl<S: AsRef<str>> From<&[S]> for Layout {
    fn from(names: &[S]) -> Self {
        Self::Columns(names.iter().map(|name| name.as_ref().to_owned()).collect())
    }
}

impl<const N: usize> From<[&str; N]> for Layout {
    fn from(names: [&str; N]) -> Self {
        names[..].into()
    }
}
