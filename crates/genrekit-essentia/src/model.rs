//! One of Essentia's models, with its own labels.

use std::path::{Path, PathBuf};

use genrekit_core::probability::TrackMean;
use genrekit_core::{AudioModel, Error, LabelKind, Patches, Result, Scores, Signal};
use genrekit_onnx::Graph;
use ndarray::{Axis, aview1};

use crate::audio_network::{AudioNetwork, SAMPLE_RATE};
use crate::labels::genre_tag;
use crate::metadata::Metadata;

/// The length of an entry in a timeline. The answer for a song is the mean over its patches.
const WINDOW_SECONDS: f64 = 30.0;

/// musicnn or Discogs-EffNet, alone or under a classification head, as an [`AudioModel`].
#[derive(Debug)]
pub struct EssentiaModel {
    network: AudioNetwork,
    head: Option<Graph>,
    /// The position of the probabilities among the outputs of the head, or else of the network.
    output: usize,
    name: String,
    labels: Vec<String>,
    label_kind: LabelKind,
    /// The ONNX files, and the JSON files beside them.
    files: Vec<PathBuf>,
}

impl EssentiaModel {
    /// Loads an ONNX file and the JSON file beside it. A head finds the model that gives its
    /// embeddings in the same folder.
    ///
    /// It fails, and names the file, if one is missing or damaged, if the model takes other input
    /// than musicnn and Discogs-EffNet do, or if it gives no probabilities.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, None)
    }

    /// Loads a model as [`EssentiaModel::open`] does, but takes a head's embeddings from the ONNX
    /// file `embedding_model`, if that is given.
    pub fn open_with(path: impl AsRef<Path>, embedding_model: Option<&Path>) -> Result<Self> {
        let path = path.as_ref();
        let graph = Graph::open(path)?;
        Self::from_graph(graph, path, embedding_model)
    }

    /// Completes a model whose ONNX file at `path` is already loaded as `graph`. It fails for the
    /// same faults as [`EssentiaModel::open`].
    pub fn from_graph(graph: Graph, path: &Path, embedding_model: Option<&Path>) -> Result<Self> {
        let complete = || {
            let metadata = Metadata::beside(path)?;
            let labels = metadata.classes.clone().unwrap_or_default();
            let (output, label_kind) = find_probabilities(&graph, labels.len())?;
            let mut files = vec![path.to_owned()];
            let (network, head) = match (&metadata.inference.embedding_model, embedding_model) {
                (None, None) => (AudioNetwork::new(graph, &metadata)?, None),
                (None, Some(_)) => return Err(Error::parameter("encoder", "the model is no head")),
                (Some(wanted), given) => {
                    let found = || find_beside(path, &wanted.model_name);
                    let source = given.map_or_else(found, |given| Ok(given.to_owned()))?;
                    files.push(source.clone());
                    (open_under_head(&source, &graph)?, Some(graph))
                }
            };
            files.extend(files.clone().iter().map(|file| file.with_extension("json")));
            Ok(Self { network, head, output, name: metadata.name, labels, label_kind, files })
        };
        complete().map_err(|error| error.in_file(path))
    }
}

/// The output that has a probability for each of `classes`, and whether those exclude each other.
fn find_probabilities(graph: &Graph, classes: usize) -> Result<(usize, LabelKind)> {
    if classes == 0 {
        return Err(Error::Unsuitable("it has no classes, so it can only be an encoder".into()));
    }
    let mut fitting =
        graph.outputs().iter().enumerate().filter(|(_, found)| found.width == classes);
    if fitting.clone().next().is_none() {
        let cause =
            format!("none of its outputs has a value for each of the JSON's {classes} classes");
        return Err(Error::Malformed(cause));
    }
    let found = fitting.find_map(|(position, output)| match output.operator.as_str() {
        "Softmax" => Some((position, LabelKind::Exclusive)),
        "Sigmoid" => Some((position, LabelKind::Independent)),
        _ => None,
    });
    found.ok_or_else(|| Error::Unsupported("it gives other values than probabilities".into()))
}

/// The embedding model's file in the head's folder. The JSON names the TensorFlow file of
/// Discogs-EffNet, whose batch size of 64 is `dynamic` in the name of the ONNX file.
fn find_beside(head: &Path, name: &str) -> Result<PathBuf> {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let [dynamic, named] =
        [&name.replace("-bs64-", "-bsdynamic-"), name].map(|name| format!("{name}.onnx"));
    let found = [&dynamic, &named]
        .map(|file| head.with_file_name(file))
        .into_iter()
        .find(|path| path.exists());
    found.ok_or_else(|| {
        Error::Unsuitable(format!(
            "it is a head on the embeddings of {dynamic}; put that and its JSON in the same folder"
        ))
    })
}

fn open_under_head(path: &Path, head: &Graph) -> Result<AudioNetwork> {
    let open = || {
        let network = AudioNetwork::new(Graph::open(path)?, &Metadata::beside(path)?)?;
        let (width, wanted) =
            (network.embedding_output()?.1, head.example_shape().iter().product::<usize>());
        if width != wanted {
            let cause = format!("its embeddings have {width} values, and the head takes {wanted}");
            return Err(Error::Unsuitable(cause));
        }
        Ok(network)
    };
    open().map_err(|error| error.in_file(path))
}

impl AudioModel for EssentiaModel {
    fn sample_rate(&self) -> u32 {
        SAMPLE_RATE
    }

    fn window_seconds(&self) -> f64 {
        WINDOW_SECONDS
    }

    fn patches(&self) -> Option<Patches> {
        Some(self.network.patches())
    }

    fn labels(&self) -> &[String] {
        &self.labels
    }

    fn label_kind(&self) -> LabelKind {
        self.label_kind
    }

    fn genre_tag<'a>(&self, label: &'a str) -> Option<&'a str> {
        genre_tag(&self.name, label)
    }

    fn cache_key(&self) -> Option<String> {
        let checksum = |file| Some(crc32fast::hash(&std::fs::read(file).ok()?));
        let checksums: Option<Vec<_>> = self.files.iter().map(checksum).collect();
        Some(format!("Essentia {:x?}", checksums?))
    }

    fn score(&self, window: &Signal) -> Result<Scores> {
        window.check_rate_is(SAMPLE_RATE)?;
        let outputs = self.network.run(&window.samples)?;
        let embeddings = self.network.embedding.map(|output| &outputs[output]);
        let probabilities = match self.head.as_ref().zip(embeddings) {
            Some((head, embeddings)) => head.run(embeddings.view())?.swap_remove(self.output),
            None => outputs[self.output].clone(),
        };
        let embedding = embeddings.and_then(|patches| patches.mean_axis(Axis(0)));
        // Rounding can take a softmax just past 1.
        let mut probabilities = probabilities.mapv_into(|probability| probability.clamp(0.0, 1.0));
        // Each patch gets the mean, which is all that a cache keeps, so that a cache changes nothing.
        let mut mean = TrackMean::default();
        mean.add(probabilities.view());
        mean.probabilities().into_iter().for_each(|mean| probabilities.assign(&aview1(&mean)));
        Ok(Scores { probabilities, embedding, ..Scores::default() })
    }
}
