//! Training and evaluating. Nothing that predicts depends on this.

pub(crate) mod assessment;
pub(crate) mod check;
pub(crate) mod corpus;
pub(crate) mod corpus_options;
pub(crate) mod experiment;
mod fit;
mod grid;
mod label_map;
pub(crate) mod labels;
pub(crate) mod method;
pub(crate) mod predictions;
pub(crate) mod results;
mod styles;
mod table_rows;
mod vocabulary;
