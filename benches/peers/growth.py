"""genrekit alone: its time and memory by the size of its input, and by instruction set."""

import os
import subprocess
import time
from functools import partial
from pathlib import Path

from race import Worker, ffmpeg, header, milliseconds, peak_memory, race, row, timed

LENGTHS = {"3 s": 3, "30 s": 30, "6 min": 360, "1 hour": 3600}


def measure(command: list[str]) -> tuple[float, str]:
    """The seconds and the peak memory of one long run."""
    start, peak = time.perf_counter(), ""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = peak_memory(process) or peak
            time.sleep(0.002)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def lengths(bench: Path, program: Path, kernels: list[str], music: Path, folder: Path) -> None:
    commands = [
        ["classify"],
        ["features"],
        ["features", "--segment", "3"],
        *(["spectrogram", "--kind", kind] for kind in ("stft", "mel")),
    ]
    times: dict[str, list[float]] = {}
    for seconds in LENGTHS.values():
        clip = ffmpeg(music, folder / "length.wav", f"-t {seconds} -ar 22050 -ac 1")
        ours = Worker([bench, "clip", clip])
        contenders = {name: ours.contender("kernel", name) for name in kernels}
        for words in commands:
            out = ["--out", str(folder / "images")] if words[0] == "spectrogram" else []
            command = [program, "--no-cache", *words, *out, "--jobs", "1", clip]
            run = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
            contenders[f"`{' '.join(words)}`"] = timed(run)
        for name, best in race(contenders, turn=0.05).items():
            times.setdefault(name, []).append(best)
        ours.close()
    header("Work", *LENGTHS, "Hour over 6 min")
    for name, found in times.items():
        row(name, *map(milliseconds, found), f"{found[-1] / found[-2]:.1f}")


def tables(program: Path, paths: dict[int, Path]) -> None:
    """Times `evaluate` on one split. The two slow learners do a tenth of their usual work."""
    header("`evaluate --holdout 0.2`", *(f"{size:,} rows" for size in paths), "Peak memory")
    reduced = {"forest": "trees=100", "mlp": "max_iterations=20"}
    for name in ("logistic", "knn", "svm", "forest", "mlp", "tree", "bayes"):
        words = f"{name} --set {reduced[name]}" if name in reduced else name
        options = f"--holdout 0.2 --independent-rows --jobs 1 --learner {words}".split()
        runs = [measure([str(program), "evaluate", str(path), *options]) for path in paths.values()]
        row(f"`{words}`", *(milliseconds(seconds) for seconds, _ in runs), runs[-1][1])


def levels(bench: Path, kernels: list[str], clip: Path) -> None:
    workers = {}
    for wanted in ("avx512", "avx2", "sse4.2", "sse2"):
        env = {**os.environ, "GENREKIT_SIMD": wanted}
        level = subprocess.check_output([bench, "level"], env=env, text=True).strip()
        if level not in workers:
            workers[level] = Worker([bench, "clip", clip], env)
    header("Kernel", *workers)
    for name in kernels:
        contenders = {level: worker.contender("kernel", name) for level, worker in workers.items()}
        row(name, *map(milliseconds, race(contenders, turn=0.05).values()))
    for worker in workers.values():
        worker.close()


def memory(program: Path, music: Path, folder: Path) -> None:
    header("Command", "Input", "Time", "Peak memory")
    for minutes in (18, 180):
        clip = ffmpeg(music, folder / "length.wav", f"-t {60 * minutes} -ar 22050 -ac 1")
        for name in ("classify", "features"):
            seconds, peak = measure([str(program), "--no-cache", name, str(clip)])
            row(f"`{name}`", f"{minutes} minutes", f"{seconds:.2f} s", peak)
    clip, files = ffmpeg(music, folder / "one.wav", "-t 30 -ar 22050 -ac 1"), folder / "files"
    files.mkdir()
    for count in (100, 1000, 10_000):
        for index in range(len(list(files.iterdir())), count):
            (files / f"{index}.wav").hardlink_to(clip)
        seconds, peak = measure([str(program), "features", str(files)])
        row("`features`", f"{count:,} clips", f"{seconds:.2f} s", peak)
