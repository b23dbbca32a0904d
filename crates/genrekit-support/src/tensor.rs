//! Lets a model's large arrays be stored as raw tensors, while the rest of it is plain serde.
//!
//! Mark an ndarray field with `#[serde(with = "genrekit::tensor")]`. In a model file it
//! becomes a reference to a tensor. Anywhere else it serializes as the array would.

use std::cell::RefCell;

use ndarray::{Array, ArrayD, Dimension};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An array as bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tensor {
    /// The element type, as safetensors names it.
    pub dtype: String,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements, in row-major order and little-endian.
    pub bytes: Vec<u8>,
}

/// A type that tensors hold.
pub trait Element: Copy + Serialize + DeserializeOwned {
    /// The type's name in safetensors.
    const DTYPE: &str;
    /// Appends the element's little-endian bytes to `out`.
    fn write(self, out: &mut Vec<u8>);
    /// Reads consecutive elements from little-endian bytes.
    fn read_all(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! elements {
    ($($type:ty => $name:literal),*) => {$(
        impl Element for $type {
            const DTYPE: &str = $name;
            fn write(self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }
            fn read_all(bytes: &[u8]) -> Vec<Self> {
                bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes).collect()
            }
        }
    )*};
}
elements!(f32 => "F32", f64 => "F64", u32 => "U32", u8 => "U8");

thread_local! {
    // serde passes no context to a field, so the tensors are kept here.
    static STORE: RefCell<Option<Vec<Tensor>>> = const { RefCell::new(None) };
}

#[derive(Serialize, Deserialize)]
struct Reference {
    tensor: usize,
}

/// Runs `work`, during which fields that use this module are serialized into `tensors`, or
/// deserialized from them, by index.
pub fn with_store<T>(tensors: &mut Vec<Tensor>, work: impl FnOnce() -> T) -> T {
    struct Restore<'a>(&'a mut Vec<Tensor>, Option<Vec<Tensor>>);
    impl Drop for Restore<'_> {
        fn drop(&mut self) {
            *self.0 = STORE.replace(self.1.take()).unwrap_or_default();
        }
    }
    let outer = STORE.replace(Some(std::mem::take(tensors)));
    let _restore = Restore(tensors, outer);
    work()
}

/// Serializes an array: as a tensor inside [`with_store`], and as usual outside it. Fails if the
/// serializer does.
pub fn serialize<A: Element, D: Dimension + Serialize, S: Serializer>(
    array: &Array<A, D>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let stored = STORE.with_borrow_mut(|store| {
        let store = store.as_mut()?;
        let mut bytes = Vec::with_capacity(array.len() * size_of::<A>());
        array.iter().for_each(|element| element.write(&mut bytes));
        store.push(Tensor { dtype: A::DTYPE.into(), shape: array.shape().to_vec(), bytes });
        Some(Reference { tensor: store.len() - 1 })
    });
    match stored {
        Some(reference) => reference.serialize(serializer),
        None => array.serialize(serializer),
    }
}

/// Deserializes an array: from a tensor inside [`with_store`], and as usual outside it. Fails if
/// the deserializer does, or if the tensor is missing or has the wrong type or shape.
pub fn deserialize<'de, A: Element, D: Dimension + Deserialize<'de>, S: Deserializer<'de>>(
    deserializer: S,
) -> Result<Array<A, D>, S::Error> {
    if STORE.with_borrow(Option::is_none) {
        return Array::deserialize(deserializer);
    }
    let index = Reference::deserialize(deserializer)?.tensor;
    let tensor = STORE.with_borrow_mut(|store| store.as_mut()?.get_mut(index).map(std::mem::take));
    let tensor = tensor.filter(|tensor| tensor.dtype == A::DTYPE);
    let tensor =
        tensor.ok_or_else(|| S::Error::custom(format!("no {} tensor {index}", A::DTYPE)))?;
    let array = ArrayD::from_shape_vec(tensor.shape, A::read_all(&tensor.bytes));
    array.and_then(ArrayD::into_dimensionality).map_err(S::Error::custom)
}
