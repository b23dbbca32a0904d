//! Runs and writes ONNX graphs in pure Rust, on [rten](https://docs.rs/rten).
//!
//! A [`Graph`] has one input, whose first axis is the batch. It takes a row of values for each
//! example, and gives a row for each example in each of its outputs.
//!
//! ```
//! use genrekit_onnx::ndarray::array;
//! use genrekit_onnx::{Graph, GraphBuilder};
//!
//! let mut builder = GraphBuilder::new("x", &[2]);
//! let weights = builder.floats(array![[1.0], [10.0]].view());
//! let product = builder.node("MatMul", &["x", &weights], &[]);
//! builder.output(&product, "y", &[1]);
//!
//! let graph = Graph::from_bytes(&builder.to_bytes()?)?;
//! assert_eq!(graph.run(array![[1.0, 2.0], [3.0, 4.0]].view())?, [array![[21.0], [43.0]]]);
//! # Ok::<(), genrekit_onnx::Error>(())
//! ```

mod builder;
mod dead_filters;
mod external_data;
mod graph;
mod limits;
mod parser;
mod proto;
mod runtime;

pub use builder::{GraphBuilder, is_own_header};
pub use genrekit_core::{Error, Result, ndarray};
pub use graph::{Graph, Output, has_onnx_extension};
pub use proto::Attribute;
