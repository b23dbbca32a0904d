//! Sound graphs give the right values, and bad ones a quick and clear error.

use std::num::NonZeroUsize;
use std::path::Path;

use genrekit_onnx::Attribute::{Int, Ints};
use genrekit_onnx::ndarray::{Array, Array2, Array4, array};
use genrekit_onnx::{Error, Graph, GraphBuilder};
use genrekit_support::parallel::with_jobs;
use rten_onnx::onnx::{DataLocation, GraphProto, ModelProto, StringStringEntryProto};

fn wave(index: usize) -> f32 {
    ((index * index) as f32).sin()
}

/// Eight filters, of which all but two have the weights `dead`, then ReLU, batch norm and pooling.
fn convolution(dead: f32) -> Vec<u8> {
    let mut graph = GraphBuilder::new("x", &[1, 6, 6]);
    let filters = Array4::from_shape_fn((8, 1, 3, 3), |(filter, _, y, x)| {
        if filter % 4 == 1 { wave(filter + 3 * y + x) } else { dead }
    });
    let filters = graph.floats(filters.view());
    let [bias, scale, shift, mean, variance] = [0, 9, 20, 30, 40].map(|start| {
        let value = |at| wave(start + at) + if start == 40 { 1.5 } else { 0.0 };
        graph.floats(Array::from_shape_fn(8, value).view())
    });
    let window = [("kernel_shape", Ints(&[3, 3])), ("pads", Ints(&[1; 4]))];
    let x = graph.node("Conv", &["x", &filters, &bias], &window);
    let x = graph.node("Relu", &[&x], &[]);
    let x = graph.node("BatchNormalization", &[&x, &scale, &shift, &mean, &variance], &[]);
    let x = graph.node(
        "MaxPool",
        &[&x],
        &[("kernel_shape", Ints(&[1, 6])), ("strides", Ints(&[1, 1]))],
    );
    graph.output(&x, "y", &[8, 6, 1]);
    graph.to_bytes().expect("a sound graph")
}

fn edited(bytes: &[u8], edit: impl FnOnce(&mut GraphProto)) -> Vec<u8> {
    let mut file = ModelProto::parse_buf(bytes).expect("a sound file");
    edit(file.graph.as_mut().expect("a graph"));
    file.write_buf().expect("a sound graph")
}

fn set_input_axis(graph: &mut GraphProto, axis: usize, length: i64) {
    let tensor = graph.input[0].r#type.as_mut().and_then(|kind| kind.tensor_type.as_mut());
    let axis = &mut tensor.and_then(|tensor| tensor.shape.as_mut()).expect("a shape").dim[axis];
    (axis.dim_value, axis.dim_param) = (Some(length), None);
}

fn outputs(graph: &Graph) -> Array2<f32> {
    let rows = Array2::from_shape_fn((7, 36), |(row, column)| wave(36 * row + column));
    graph.run(rows.view()).expect("sound rows").remove(0)
}

#[test]
fn skipping_dead_filters_changes_no_output() {
    // Weights of 1e-6 are too large to be skipped, and too small to matter.
    let [skipped, computed] =
        [0.0, 1e-6].map(|dead| outputs(&Graph::from_bytes(&convolution(dead)).unwrap()));
    assert!(skipped != computed && (skipped - computed).iter().all(|gap| gap.abs() < 2e-5));
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let graph = Graph::from_bytes(&convolution(0.5)).unwrap();
    let [one, three] =
        [1, 3].map(|jobs| with_jobs(NonZeroUsize::new(jobs).unwrap(), || outputs(&graph)));
    assert_eq!((one.dim(), &one), ((7, 48), &three));
    assert_eq!(graph.run(Array2::zeros((0, 36)).view()).unwrap()[0].dim(), (0, 48));
    assert!(matches!(graph.run(Array2::zeros((1, 35)).view()), Err(Error::Parameter { .. })));
}

#[test]
fn a_graph_that_needs_its_batch_size_gets_padded_batches() {
    let mut graph = GraphBuilder::new("x", &[2, 1]);
    let shape = graph.ints(&[4, 2]);
    let rows = graph.node("Reshape", &["x", &shape], &[]);
    graph.output(&rows, "y", &[2]);
    let bytes = edited(&graph.to_bytes().unwrap(), |graph| set_input_axis(graph, 0, 4));
    let rows = Array2::from_shape_fn((5, 2), |(row, column)| (2 * row + column) as f32);
    assert_eq!(Graph::from_bytes(&bytes).unwrap().run(rows.view()).unwrap(), [rows]);
}

#[test]
fn no_damage_causes_a_crash() {
    let (bytes, mut refused) = (convolution(0.0), 0);
    for position in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[position] ^= 1 << (position % 8);
        refused += usize::from(Graph::from_bytes(&damaged).is_err());
        assert!(Graph::from_bytes(&bytes[..position]).is_err());
    }
    assert!(refused > bytes.len() / 4);
    // A producer's name, and then a graph, that each claim to have 2⁴⁹ bytes.
    for field in [0x12, 0x3a] {
        assert!(Graph::from_bytes(&[&[8, 7, field][..], &[0x80; 7], &[1, 0]].concat()).is_err());
    }
}

#[test]
fn an_unknown_operator_is_named() {
    let bytes = edited(&convolution(0.5), |graph| graph.node[1].op_type = Some("Wobble".into()));
    let error = Graph::from_bytes(&bytes).unwrap_err();
    assert!(matches!(error, Error::Unsupported(_)) && error.to_string().contains("Wobble"));
}

#[test]
fn absurd_shapes_are_refused_before_anything_runs() {
    let (sound, huge) = (convolution(0.5), 1 << 20);
    let mut bombs = vec![
        edited(&sound, |graph| {
            [2, 3].into_iter().for_each(|axis| set_input_axis(graph, axis, huge))
        }),
        edited(&sound, |graph| set_input_axis(graph, 2, i64::MAX)),
        edited(&sound, |graph| graph.initializer[0].dims = vec![huge; 4]),
        edited(&sound, |graph| graph.node[0].attribute[1].ints = vec![huge; 4]),
    ];
    for operator in ["ConstantOfShape", "Expand", "Tile", "Pad", "Add"] {
        for is_constant in [false, true] {
            let mut graph = GraphBuilder::new("x", &[1 << 16]);
            let constant = graph.floats(Array2::zeros((1, 1 << 16)).view());
            let (x, half) = (if is_constant { &constant } else { "x" }, graph.ints(&[1 << 16]));
            let shape = graph.node("Concat", &[&half, &half], &[("axis", Int(0))]);
            let pads = graph.ints(&[huge; 4]);
            let column = graph.node("Transpose", &[x], &[]);
            let inputs = match operator {
                "ConstantOfShape" => vec![&*shape],
                "Pad" => vec![x, &pads],
                "Add" => vec![x, &column],
                _ => vec![x, &shape],
            };
            let large = graph.node(operator, &inputs, &[]);
            let largest = graph.node("ReduceMax", &[&large], &[]);
            let sum = graph.node("Add", &["x", &largest], &[]);
            graph.output(&sum, "y", &[1 << 16]);
            bombs.push(graph.to_bytes().unwrap());
        }
    }
    for (index, bomb) in bombs.iter().enumerate() {
        let error = Graph::from_bytes(bomb).unwrap_err();
        assert!(matches!(error, Error::Limit(_)), "{index}: {error}");
    }
}

/// Writes `model.onnx` into `folder`, with the weight [[2], [3]] in the file at `location`.
fn open_with_weights_at(folder: &Path, location: &str) -> Result<Graph, Error> {
    let mut graph = GraphBuilder::new("x", &[2]);
    let weights = graph.floats(array![[0.0], [0.0]].view());
    let product = graph.node("MatMul", &["x", &weights], &[]);
    graph.output(&product, "y", &[1]);
    let bytes = edited(&graph.to_bytes()?, |graph| {
        let entry = |(key, value): (&str, &str)| StringStringEntryProto {
            key: Some(key.into()),
            value: Some(value.into()),
        };
        let tensor = &mut graph.initializer[0];
        (tensor.raw_data, tensor.data_location) = (None, Some(DataLocation::EXTERNAL));
        tensor.external_data = [("location", location), ("offset", "4")].map(entry).into();
    });
    std::fs::write(folder.join("model.onnx"), bytes)?;
    Graph::open(folder.join("model.onnx"))
}

#[test]
fn external_data_is_read_only_from_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("models"), root.path().join("weights.bin"));
    std::fs::create_dir(&folder).unwrap();
    for path in [&outside, &folder.join("weights.bin")] {
        std::fs::write(path, [1f32, 2.0, 3.0].map(f32::to_le_bytes).concat()).unwrap();
    }
    let graph = open_with_weights_at(&folder, "weights.bin").unwrap();
    assert_eq!(graph.run(array![[1.0, 10.0]].view()).unwrap(), [array![[32.0]]]);

    let mut locations = vec!["../weights.bin", outside.to_str().unwrap()];
    #[cfg(unix)]
    locations.extend(std::os::unix::fs::symlink(&outside, folder.join("link")).map(|()| "link"));
    for location in locations {
        let message = open_with_weights_at(&folder, location).unwrap_err().to_string();
        assert!(message.contains("model.onnx: unsupported: it points to data outside its folder"));
    }
    let message = open_with_weights_at(&folder, "absent.bin").unwrap_err().to_string();
    assert!(message.contains("\"absent.bin\" cannot be read"), "{message}");
}
