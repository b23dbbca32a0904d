//! Cuts an image into slices of one width.

use std::ops::Range;

use genrekit_core::{Error, Result};
use ndarray::{Array2, ArrayView2};

/// The widest slice.
const MAX_WIDTH: usize = 1 << 16;

/// The width of slices and the distance between them, in columns.
///
/// As with a song's windows, a remainder of a tenth of a slice or more gets one last slice that
/// ends with the image. An image narrower than a slice is repeated to fill it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slicing {
    width: usize,
    hop: usize,
}

/// One slice of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// The columns of the image that the slice covers.
    pub columns: Range<usize>,
    /// The slice's pixels, shaped `(rows, columns)`.
    pub pixels: Array2<f32>,
}

impl Slicing {
    /// Makes slices of `width` columns, one every `hop` columns. Fails unless both are from 1 to
    /// 65,536.
    pub fn new(width: usize, hop: usize) -> Result<Self> {
        for (name, value) in [("slice width", width), ("slice hop", hop)] {
            if !(1..=MAX_WIDTH).contains(&value) {
                return Err(Error::parameter(name, format!("{value} is outside 1 to {MAX_WIDTH}")));
            }
        }
        Ok(Self { width, hop })
    }

    pub(crate) fn cut(self, image: ArrayView2<f32>) -> impl Iterator<Item = Slice> {
        let (Self { width, hop }, (rows, columns)) = (self, image.dim());
        let last = columns.saturating_sub(width);
        let extra = (last % hop * 10 >= width).then_some(last);
        (0..=last).step_by(hop).chain(extra).filter(move |_| columns > 0).map(move |start| Slice {
            columns: start..columns.min(start + width),
            pixels: Array2::from_shape_fn((rows, width), |(row, x)| {
                image[(row, (start + x) % columns)]
            }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(columns: usize, width: usize, hop: usize) -> Vec<Slice> {
        let image = Array2::from_shape_fn((1, columns), |(_, column)| column as f32);
        Slicing::new(width, hop).unwrap().cut(image.view()).collect()
    }

    #[test]
    fn slices_cover_the_image() {
        let starts = |slices: Vec<Slice>| {
            Vec::from_iter(slices.iter().map(|slice| slice.pixels[(0, 0)] as u32))
        };
        assert_eq!(starts(cut(600, 128, 128)), [0, 128, 256, 384, 472]);
        assert_eq!(starts(cut(260, 128, 64)), [0, 64, 128]);
        assert_eq!(cut(2, 5, 5)[0].pixels, ndarray::array![[0.0, 1.0, 0.0, 1.0, 0.0]]);
    }
}
