"""musicnn from a file to its tags on one thread, beside Essentia and ONNX Runtime.

    essentia_times.py MODEL.onnx FILE

prints Essentia's mean tags for a file as JSON. MODEL.pb and MODEL.json lie beside the ONNX file.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import librosa
import numpy as np
from race import Worker, header, milliseconds, race, row, timed


def essentia(model: Path, clip: Path) -> Callable[[], Any]:
    threads = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
    os.environ.update(threads, TF_CPP_MIN_LOG_LEVEL="3")
    from essentia import standard

    network = standard.TensorflowPredictMusiCNN(graphFilename=str(model.with_suffix(".pb")))
    load = partial(standard.MonoLoader, filename=str(clip), sampleRate=16_000, resampleQuality=4)
    return lambda: network(load()()).mean(axis=0)


def onnx_runtime(model: Path, clip: Path) -> Callable[[], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)

    def tags() -> Any:
        samples = librosa.load(clip, sr=16_000)[0]
        mel = librosa.feature.melspectrogram(
            y=samples, sr=16_000, n_fft=512, hop_length=256, n_mels=96
        )
        image, name = np.log10(1 + 10_000 * mel.T), session.get_inputs()[0].name
        patches = (image[None, start : start + 187] for start in range(0, len(image) - 186, 93))
        return np.mean([session.run(None, {name: patch})[0][0] for patch in patches], axis=0)

    return tags


def compare(ours: Worker, program: Path, model: Path, clips: dict[str, Path]) -> None:
    """All three have their model loaded before they are timed."""
    peers = {"Essentia": essentia, "ONNX Runtime": onnx_runtime}
    header(
        "musicnn",
        "genrekit",
        *(name for peer in peers for name in (peer, "Ratio")),
        "Largest difference from Essentia",
        "The built-in model",
        "Ratio to Essentia",
    )
    labels = json.loads(model.with_suffix(".json").read_text())["classes"]
    for name, clip in clips.items():
        jobs = {peer: prepare(model, clip) for peer, prepare in peers.items()}
        contenders = {peer: timed(job) for peer, job in jobs.items()}
        contenders["own"] = ours.contender("onnx", model, clip)
        contenders["built-in"] = ours.contender("onnx", "built-in", clip)
        *others, own, built_in = race(contenders).values()
        options = ["--no-cache", "--top", "50", "--format", "json"]
        command = [program, "classify", "--model", model, *options, clip]
        genres = json.loads(subprocess.check_output(list(map(str, command))))["genres"]
        expected = dict(zip(labels, jobs["Essentia"](), strict=True))
        gap = max(abs(genre["probability"] - expected[genre["label"]]) for genre in genres)
        cells = (cell for time in others for cell in (milliseconds(time), f"{time / own:.1f}"))
        last = milliseconds(built_in), f"{others[0] / built_in:.0f}"
        row(name, milliseconds(own), *cells, f"{gap:.1g}", *last)


if __name__ == "__main__":
    print(json.dumps([round(float(tag), 5) for tag in essentia(*map(Path, sys.argv[1:]))()]))
