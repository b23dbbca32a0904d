#!/usr/bin/env python3
"""Tests, trains and times the networks and encoders on a GPU, and prints Markdown tables.

This runs in the folder that `cargo xtask gpu-bundle` packs. It needs PyTorch 2.11 and
transformers, and no network. `--device cpu --epochs 1` tries it without a GPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import encoder_times
import network_times
import torch
from race import header, row

HERE = Path(__file__).resolve().parent
PARTS = ["tests", "training", "networks", "encoders"]
LEARNERS = ["cnn", "bbnn", "reduction-dense", "compact", "tagger"]


def test(device: str) -> bool:
    """Without a GPU, the tests that compare precisions run on the CPU."""
    chosen = "cuda" if device == "cuda" else "cuda_gives"
    runs = [
        subprocess.run([HERE / name, "--ignored", "--nocapture", "--test-threads=1", chosen])
        for name in ("pytorch", "training", "encoders")
    ]
    return all(run.returncode == 0 for run in runs)


def genrekit(*arguments: object) -> str:
    command = [str(part) for part in (HERE / "genrekit", "--no-cache", *arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def predictions(model: Path, device: str) -> list[tuple[str, dict[str, float]]]:
    """Each track's genre, with the model's probabilities for it."""
    options = ["--any-sound", "--top", 99, "--format", "json", "--device", device]
    songs = map(
        json.loads, genrekit("classify", HERE / "music", "--model", model, *options).splitlines()
    )
    return [
        (Path(song["path"]).parent.name, {g["label"]: g["probability"] for g in song["genres"]})
        for song in songs
    ]


def train(device: str, learners: list[str], epochs: int | None, folder: Path) -> None:
    """Trains each network to its stopping point, and compares its answers on both devices."""
    header("Network", "Time", "Training", "Training tracks right on the CPU", "Largest difference")
    for name in learners:
        model, start = folder / f"{name}.model", time.perf_counter()
        options = ["--learner", name, "--device", device, "--out", model]
        options += ["--set", f"epochs={epochs}"] if epochs else []
        options += ["--slice-count", 3] if name == "reduction-dense" else []  # As in its paper.
        progress = genrekit("train", HERE / "music", *options).splitlines()[0]
        seconds = time.perf_counter() - start
        here, there = predictions(model, device), predictions(model, "cpu")
        right = sum(max(found, key=found.__getitem__) == genre for genre, found in there)
        pairs = zip(here, there, strict=True)
        gap = max(abs(a[label] - b[label]) for (_, a), (_, b) in pairs for label in a)
        row(name, f"{seconds:.0f} s", progress, f"{right} of {len(there)}", f"{gap:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    add("--device", choices=["cpu", "cuda"], default="cuda")
    add("--network", nargs="+", choices=LEARNERS, default=LEARNERS)
    add("--epochs", type=int, help="stops training early")
    options = parser.parse_args()
    libraries = [str(Path(torch.__file__).parent / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, libraries))
    os.environ["GENREKIT_PYTHON"] = sys.executable
    print(torch.cuda.get_device_name() if options.device == "cuda" else "CPU", flush=True)

    has_passed = "tests" not in options.only or test(options.device)
    with tempfile.TemporaryDirectory() as folder:
        if "training" in options.only:
            train(options.device, options.network, options.epochs, Path(folder))
        if "networks" in options.only:
            network_times.compare(HERE / "peers", options.device, options.network)
        if "encoders" in options.only:
            encoder_times.compare(HERE / "peers", options.device, Path(folder))
    sys.exit(0 if has_passed else "A test failed.")


if __name__ == "__main__":
    main()
