//! Training and evaluating. Nothing that predicts depends on this.

pub(crate) mod corpus;
pub(crate) mod experiment;
mod fit;
pub(crate) mod method;
pub(crate) mod scoring;
mod table_rows;
