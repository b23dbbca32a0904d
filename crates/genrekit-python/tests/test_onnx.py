"""Networks without libtorch, their export, and models in the form of Essentia's."""

import json
import multiprocessing
import pickle
import re

import genrekit
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

NETWORKS = ["cnn", "bbnn", "reduction-dense", "compact"]
CLASSES = ["Rock---Punk", "Electronic---House", "female vocalists"]
BANDS = 96
# From one of musicnn's patches to the next.
HOP_SECONDS = 93 * 256 / 16_000


def probabilities(prediction):
    return {genre["label"]: genre["probability"] for genre in prediction["genres"]}


def classify_with(model, song):
    return probabilities(genrekit.Model.load(model).classify(song))


@pytest.fixture
def net(tmp_path):
    """A model in musicnn's form, whose embedding is the mean of each band."""

    def batch(name, *shape):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])

    weights = np.tile(np.array([-0.01, 0.02, 0.05], np.float32), (BANDS, 1))
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["embeddings"], axes=[1], keepdims=0),
        helper.make_node("MatMul", ["embeddings", "weights"], ["logits"]),
        helper.make_node("Sigmoid", ["logits"], ["activations"]),
    ]
    inputs = [batch("x", 187, BANDS)]
    outputs = [batch("embeddings", BANDS), batch("activations", len(CLASSES))]
    constants = [numpy_helper.from_array(weights, "weights")]
    graph = helper.make_graph(nodes, "net", inputs, outputs, constants)
    path = tmp_path / "net.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    inference = {"algorithm": "TensorflowPredictMusiCNN", "sample_rate": 16_000}
    path.with_suffix(".json").write_text(json.dumps({"classes": CLASSES, "inference": inference}))
    return path


@pytest.mark.parametrize("name", NETWORKS)
def test_a_stored_network_gives_its_probabilities_and_pickles(fixtures, name):
    expected = json.loads((fixtures / "models/v1-expected.json").read_text())[name]
    model = genrekit.Model.load(fixtures / f"models/v1-{name}.model")
    prediction = model.classify(fixtures / "clip.wav")
    assert probabilities(prediction) == pytest.approx(expected, abs=1e-3)
    assert pickle.loads(pickle.dumps(model)).classify(fixtures / "clip.wav") == prediction


def test_the_documented_onnx_runtime_example_agrees_with_classify(fixtures, tmp_path):
    page = (fixtures.parent / "docs/export.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    example = {"__name__": "example"}
    exec(code, example)

    model, exported = fixtures / "models/v1-compact.model", tmp_path / "compact.onnx"
    genrekit.Model.load(model).export(exported)
    clip, song = fixtures / "clip.wav", fixtures / "demo.mp3"
    expected = classify_with(model, clip)
    assert example["classify"](exported, clip) == pytest.approx(expected, abs=1e-4)
    # The exported file has no outlier detector, which might reject this song.
    expected = classify_with(exported, song)
    assert example["classify"](exported, song) == pytest.approx(expected, abs=1e-4)


def test_only_a_network_is_exported(tmp_path):
    with pytest.raises(genrekit.InputError, match="network"):
        genrekit.Model.built_in().export(tmp_path / "built-in.onnx")


def test_an_essentia_model_classifies_as_the_command_line_does_and_pickles(fixtures, command, net):
    model, song = genrekit.Model.load(net), fixtures / "demo.mp3"
    assert model.labels == CLASSES
    genres = model.classify(song)["genres"]
    printed = command("classify", "--model", net, song, "--format", "json").stdout
    assert genres == json.loads(printed)["genres"]
    assert [genre["label"] for genre in genres] == CLASSES[::-1]
    assert (genres[1]["genre"], genres[1]["style"]) == ("Electronic", "House")
    assert "style" not in genres[0]
    assert sum(genre["probability"] for genre in genres) > 1.5
    assert pickle.loads(pickle.dumps(model)).classify(song)["genres"] == genres


def test_an_essentia_model_has_a_timeline_and_an_embedding(fixtures, net):
    model, song = genrekit.Model.load(net), fixtures / "demo.mp3"
    assert len(model.timeline(song)) == 1
    entries = model.timeline(song, step=3)
    assert len(entries) > 2 and all(len(entry["genres"]) == len(CLASSES) for entry in entries)
    starts = [entry["start"] for entry in entries]
    assert starts == pytest.approx([2 * HOP_SECONDS * index for index in range(len(entries))])
    assert starts[1:] == [entry["end"] for entry in entries[:-1]]
    with pytest.raises(genrekit.ParameterError, match="step"):
        model.timeline(song, step=0)

    embedding = model.embed(song)
    assert embedding.shape == (BANDS,) and embedding.min() >= 0 and embedding.max() > 1


def test_an_essentia_model_is_an_encoder_that_may_move(music, net, tmp_path):
    with pytest.warns(UserWarning, match="broken.mp3"):
        model = genrekit.Model.train(music, encoder=net)
    assert len(model.columns) == BANDS
    for genre in ("fast", "slow"):
        assert model.classify(music / genre / "02.wav")["genres"][0]["label"] == genre
    song, saved, moved = music / "slow/02.wav", tmp_path / "my.model", tmp_path / "moved.onnx"
    prediction = model.classify(song)
    assert pickle.loads(pickle.dumps(model)).classify(song) == prediction

    model.save(saved)
    for suffix in (".onnx", ".json"):
        net.with_suffix(suffix).rename(moved.with_suffix(suffix))
    with pytest.raises((FileNotFoundError, genrekit.InputError), match="net.onnx"):
        genrekit.Model.load(saved)
    assert genrekit.Model.load(saved, encoder=moved).classify(song) == prediction


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_network_loads_and_classifies_in_a_forked_child(fixtures):
    arguments = (fixtures / "models/v1-compact.model", fixtures / "clip.wav")
    expected = classify_with(*arguments)
    # A child that waited for its parent's threads would hang. Leaving the block ends it.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(classify_with, arguments).get(timeout=60)
    assert len(found) == 3 and found == pytest.approx(expected, abs=1e-5)
