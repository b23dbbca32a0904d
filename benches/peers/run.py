"""Times genrekit beside its peers on one thread, and prints Markdown tables.

`cargo xtask peers` installs the peers, limits them to one thread, and runs this. It needs ffmpeg
and SoX.
"""

import argparse
import json
import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import binding
import encoder_times
import essentia_times
import experiments
import growth
import learners
import library
import librosa
import network_times
import networks
import signals
import torch
from race import Worker, ffmpeg

ROOT = Path(__file__).parents[2]
PARTS = "kernels decoding commands spectrograms levels growth tables learners python ray".split()
PARTS += ["experiments", "library", "essentia", "networks", "encoders"]


def build(*target: str) -> Path:
    """Builds one program in release mode."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics", *target]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    return Path([m["executable"] for m in messages if m.get("executable")][-1])


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask peers", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="*", choices=PARTS, default=PARTS, help="the tables to print")
    add("--music", type=Path, default=ROOT / "fixtures/demo.mp3", help="looped to each length")
    add("--seconds", type=float, default=30, help="the length of the clip")
    add("--table", type=Path, help="a feature table, instead of synthetic rows")
    add("--rows", type=int, nargs="+", default=[1000, 10_000], help="the sizes of table to time")
    add("--learner", nargs="+", default=[], choices=list(learners.peers(0)))
    add("--network", nargs="+", default=[], choices=list(networks.SHAPES))
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where the networks run")
    add("--musicnn", type=Path, help="msd-musicnn-1.onnx, with its .pb and .json beside it")
    add("--agreement", type=Path, nargs="+", metavar="FILE", help="compare these files' features")
    options = parser.parse_args()
    if options.agreement and not options.table:
        parser.error("--agreement needs --table, for the deviation of each column")
    warnings.simplefilter("ignore")

    program, table = build("--bin", "genrekit"), learners.read(options.table)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = ffmpeg(options.music, folder / "mono.wav", f"-t {options.seconds} -ar 22050 -ac 1")
        bench = build("--bench", "peers")
        ours = Worker([bench, "clip", clip])
        if "kernels" in options.only:
            signals.kernels(ours, clip)
        if "decoding" in options.only:
            signals.decoding(ours, options.music, folder)
        if "commands" in options.only:
            signals.commands(program, options.music, clip, folder)
        if "library" in options.only:
            library.songs(program, options.music, folder)
            library.second_run(program, options.music, folder)
        if "spectrograms" in options.only:
            signals.spectrograms(program, clip, folder)
        kernels = list(signals.peers(librosa.load(clip, duration=3)[0]))
        if "levels" in options.only:
            growth.levels(bench, kernels, clip)
        if "growth" in options.only:
            growth.lengths(bench, program, kernels, options.music, folder)
            growth.memory(program, options.music, folder)
        if "tables" in options.only:
            paths = {size: folder / f"{size}.csv" for size in (200, 1000, 10_000, 100_000)}
            for size, path in paths.items():
                learners.resize(table, size).to_csv(path, index=False, float_format="%.8g")
            growth.tables(program, paths)
        if "learners" in options.only:
            learners.compare(ours, table, options.rows, options.learner, folder)
        if "experiments" in options.only:
            experiments.searches(program, table, options.rows, folder)
            experiments.multi_label(program, options.rows, folder)
            experiments.reading(program, table, folder)
        if "python" in options.only:
            binding.kernels(ours, clip)
        if "ray" in options.only:
            binding.cluster(program, options.music, folder)
        if "essentia" in options.only and options.musicnn:
            forms = {"3 s": "3.2", "30 s": "30", "3 min": "180"}
            clips = {
                name: ffmpeg(
                    options.music, folder / f"{seconds}.wav", f"-t {seconds} -ar 16000 -ac 1"
                )
                for name, seconds in forms.items()
            }
            essentia_times.compare(ours, program, options.musicnn, clips)
        if options.agreement:
            deviations = table.drop(columns="label").std().to_numpy()
            signals.agreement(program, options.agreement, deviations, folder)
        ours.close()
        if {"networks", "encoders"} & set(options.only):
            os.environ.setdefault("LIBTORCH", str(Path(torch.__file__).parent))
            bench = build("--bench", "peers", "--features", "nn")
        if "networks" in options.only:
            network_times.compare(bench, options.device, options.network)
        if "encoders" in options.only:
            encoder_times.compare(bench, options.device, folder)


if __name__ == "__main__":
    main()
