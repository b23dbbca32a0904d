//! The growing input of Reduction-B blocks.
//!
//! Each block appends its output, and a pooled copy of its whole input, to that input. After six of
//! them only 1,568 of the 6,080 channels are distinct, so each distinct piece is pooled only once.

use genrekit_core::Result;

use crate::layers::{Layers, Window};

/// A list of channels that a dense network appends to. It need not exist as one value.
pub trait Channels<L: Layers> {
    /// [`Layers::norm_relu_conv`] of all the channels, with a kernel of one pixel.
    fn project(&self, layers: &mut L, name: &str, filters: i64) -> Result<L::Value>;

    /// Appends a 3 × 3 max pooling of all the channels, and then `branches`.
    fn append_pooled_and(&mut self, layers: &mut L, branches: [L::Value; 2]) -> Result<()>;
}

/// A list of channels, as pieces that may occur several times.
pub struct Pieces<P> {
    /// Each piece once.
    pub distinct: Vec<P>,
    /// The channels are the pieces with these indices, in this order.
    pub order: Vec<usize>,
    /// The index of each piece's pooled version, once that has been computed.
    pooled: Vec<Option<usize>>,
}

impl<P> Pieces<P> {
    /// A list of one piece.
    pub fn new(first: P) -> Self {
        Self { distinct: vec![first], order: vec![0], pooled: vec![None] }
    }

    /// Appends new channels.
    pub fn append(&mut self, piece: P) {
        self.order.push(self.distinct.len());
        self.distinct.push(piece);
        self.pooled.push(None);
    }

    /// Appends a pooled copy of all the channels. It fails if `pool` does.
    pub fn append_pooled<E>(&mut self, mut pool: impl FnMut(&P) -> Result<P, E>) -> Result<(), E> {
        for index in self.order.clone() {
            match self.pooled[index] {
                Some(known) => self.order.push(known),
                None => {
                    self.pooled[index] = Some(self.distinct.len());
                    self.append(pool(&self.distinct[index])?);
                }
            }
        }
        Ok(())
    }
}

/// A list of channels that is also held as one value.
pub struct Concatenated<V> {
    all: V,
    pieces: Pieces<V>,
}

impl<V> Concatenated<V> {
    /// Starts the list from two handles on its first channels.
    pub fn new(all: V, first: V) -> Self {
        Self { all, pieces: Pieces::new(first) }
    }
}

impl<L: Layers> Channels<L> for Concatenated<L::Value> {
    fn project(&self, layers: &mut L, name: &str, filters: i64) -> Result<L::Value> {
        layers.norm_relu_conv(name, &self.all, filters, [1, 1])
    }

    fn append_pooled_and(&mut self, layers: &mut L, branches: [L::Value; 2]) -> Result<()> {
        let Self { all, pieces } = self;
        let known = pieces.order.len();
        pieces.append_pooled(|piece| layers.max_pool(piece, Window::same([3, 3])))?;
        pieces.append(layers.concat(&branches)?);
        let added = pieces.order[known..].iter().map(|&index| &pieces.distinct[index]);
        *all = layers.concat(&Vec::from_iter([&*all].into_iter().chain(added).map(L::reuse)))?;
        Ok(())
    }
}
