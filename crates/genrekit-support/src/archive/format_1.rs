//! Converts the content of a model file from format 1 to format 2.
//!
//! Format 1 kept a network's weights in a list, and could hold a tree or a naive Bayes model as
//! smartcore had fitted it. Its tensors were numbered, which needs no change here.

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::tensor::{Tensor, serialize, with_store};

/// The column that marks a leaf of a tree.
const LEAF: u32 = u32::MAX;
/// smartcore gives its predicted class all the probability. Multiplying the scores by this has the
/// same effect.
const SCORE_SCALE: f64 = 1e20;

/// Changes `model` in place, and adds to its `tensors`. A smartcore model is converted if its key
/// is its learner's name, or under any key with `under_any_key`.
pub(super) fn migrate(model: &mut Value, tensors: &mut Vec<Tensor>, under_any_key: bool) {
    match model {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| migrate(item, tensors, under_any_key))
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                let converted = match key.as_str() {
                    "weights" | "moments" | "best" => weights_by_name(value),
                    key if under_any_key || matches!(key, "tree" | "bayes") => {
                        with_store(tensors, || tree(value).or_else(|| bayes(value)))
                    }
                    _ => None,
                };
                match converted {
                    Some(converted) => *value = converted,
                    None => migrate(value, tensors, under_any_key),
                }
            }
        }
        _ => {}
    }
}

fn weights_by_name(list: &Value) -> Option<Value> {
    let entry = |item: &Value| {
        let values = item.get("values").filter(|values| values.get("tensor").is_some())?;
        Some((item.get("name")?.as_str()?.to_owned(), values.clone()))
    };
    list.as_array()
        .filter(|items| !items.is_empty())?
        .iter()
        .map(entry)
        .collect::<Option<_>>()
        .map(Value::Object)
}

#[derive(Deserialize)]
struct Smartcore<M> {
    width: usize,
    classes: u16,
    model: M,
}

fn tree(stored: &Value) -> Option<Value> {
    #[derive(Deserialize)]
    struct Tree {
        nodes: Vec<Node>,
        classes: Vec<u32>,
    }
    #[derive(Deserialize)]
    struct Node {
        output: usize,
        split_feature: u32,
        split_value: Option<f64>,
        true_child: Option<usize>,
        false_child: Option<usize>,
    }
    let Smartcore { width, classes, model } = Smartcore::<Tree>::deserialize(stored).ok()?;
    // The nodes are put in breadth-first order, in which two children are neighbours.
    let (mut queue, mut columns, mut thresholds, mut links) = (vec![0], vec![], vec![], vec![]);
    while let Some(&next) = queue.get(links.len()) {
        let node = model.nodes.get(next).filter(|_| queue.len() <= model.nodes.len())?;
        let (column, threshold, link) = match (node.split_value, node.true_child, node.false_child)
        {
            (Some(exact), Some(left), Some(right)) => {
                queue.extend([left, right]);
                let rounded = exact as f32;
                let threshold =
                    if f64::from(rounded) > exact { rounded.next_down() } else { rounded };
                (node.split_feature, threshold, queue.len() as u32 - 2)
            }
            _ => (LEAF, 0.0, *model.classes.get(node.output)?),
        };
        columns.push(column);
        thresholds.push(threshold);
        links.push(link);
    }
    Some(json!({
        "width": width,
        "roots": tensor(Array1::from(vec![0u32]))?,
        "columns": tensor(Array1::from(columns))?,
        "thresholds": tensor(Array1::from(thresholds))?,
        "links": tensor(Array1::from(links))?,
        "leaves": tensor(Array2::<f32>::eye(classes.into()))?,
    }))
}

fn bayes(stored: &Value) -> Option<Value> {
    #[derive(Deserialize)]
    struct Gaussians {
        class_labels: Vec<usize>,
        class_priors: Vec<f64>,
        var: Vec<Vec<f64>>,
        theta: Vec<Vec<f64>>,
    }
    let Smartcore { width, classes, model } = Smartcore::<Value>::deserialize(stored).ok()?;
    let Gaussians { class_labels, class_priors, var, theta } =
        Gaussians::deserialize(model.pointer("/inner/distribution")?).ok()?;
    let shape =
        (usize::from(classes), theta.first().map(Vec::len).filter(|&length| length == width)?);
    let (mut means, mut precisions) = (Array2::<f64>::zeros(shape), Array2::<f64>::zeros(shape));
    let mut peaks = Array1::from_elem(shape.0, f64::from(f32::MIN));
    for (((&class, prior), variances), centre) in
        class_labels.iter().zip(class_priors).zip(&var).zip(&theta)
    {
        *peaks.get_mut(class)? = SCORE_SCALE
            * (prior.ln() - variances.iter().map(|variance| variance.ln()).sum::<f64>() / 2.0);
        for (column, (variance, mean)) in variances.iter().zip(centre).enumerate() {
            *means.get_mut((class, column))? = *mean;
            precisions[(class, column)] = SCORE_SCALE / variance;
        }
    }
    Some(json!({
        "means": tensor(means)?,
        "precisions": tensor(precisions)?,
        "peaks": tensor(peaks)?,
    }))
}

/// Stores an array, and returns the reference to it.
fn tensor<A: crate::tensor::Element, D: ndarray::Dimension + Serialize>(
    array: ndarray::Array<A, D>,
) -> Option<Value> {
    serialize(&array, serde_json::value::Serializer).ok()
}
