/// What the values in an example's row are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Features with these names.
    Columns(Vec<String>),
    /// The pixels of an image of this height and width, line after line.
    Image([usize; 2]),
}

impl Layout {
    /// The values in a row.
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
}

impl From<Vec<String>> for Layout {
    fn from(names: Vec<String>) -> Self {
        Self::Columns(names)
    }
}
