"""The Python package beside the Rust that it binds, and Ray beside the command line."""

import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import genrekit
from genrekit import feature
from race import Worker, ffmpeg, header, milliseconds, race, row, timed

FILES = 2000


def kernels(ours: Worker, clip: Path) -> None:
    y, rate = genrekit.load(clip)
    cd, spectra = genrekit.resample(y, orig_sr=rate, target_sr=44_100), genrekit.stft(y)
    jobs: dict[str, Callable[[], object]] = {
        "57 features": partial(genrekit.extract, y),
        "stft": partial(genrekit.stft, y),
        "inverse stft": partial(genrekit.istft, spectra, length=len(y)),
        "hpss": partial(genrekit.effects.hpss, y),
        "mel": partial(feature.melspectrogram, y=y),
        "mfcc": partial(feature.mfcc, y=y),
        "chroma": partial(feature.chroma_stft, y=y),
        "centroid": partial(feature.spectral_centroid, y=y),
        "bandwidth": partial(feature.spectral_bandwidth, y=y),
        "rolloff": partial(feature.spectral_rolloff, y=y),
        "rms": partial(feature.rms, y=y),
        "zero-crossing rate": partial(feature.zero_crossing_rate, y),
        "onset strength": partial(genrekit.onset.onset_strength, y=y),
        "tempo": partial(feature.tempo, y=y),
        "resample 44100": partial(genrekit.resample, cd, orig_sr=44_100, target_sr=rate),
    }
    header("Kernel", "From Python", "In Rust", "Ratio")
    for name, job in jobs.items():
        own, rust = race(
            {"python": timed(job), "rust": ours.contender("kernel", name)}, 0.2
        ).values()
        row(name, milliseconds(own), milliseconds(rust), f"{own / rust:.2f}")


def cluster(program: Path, music: Path, folder: Path) -> None:
    """On all cores, after a first run that starts Ray's workers."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import genrekit.ray
    import ray

    clip, files = (
        ffmpeg(music, folder / "one.mp3", "-t 30 -ar 44100 -ac 2 -b:a 192k"),
        folder / "mp3",
    )
    files.mkdir()
    for index in range(FILES):
        (files / f"{index}.mp3").hardlink_to(clip)
    command = [program, "features", files]
    on_command_line = timed(
        partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
    )()
    ray.init("local", include_dashboard=False, logging_level="error")
    genrekit.ray.write(genrekit.ray.extract([clip] * 20), folder / "rows")
    on_ray = timed(lambda: genrekit.ray.write(genrekit.ray.extract(files), folder / "rows"))()
    ray.shutdown()
    header(f"{FILES:,} MP3 clips", "Time", "Core time a clip", "Share of the command's throughput")
    for name, seconds in [("`genrekit features`", on_command_line), ("Ray", on_ray)]:
        each = milliseconds(seconds * (os.cpu_count() or 1) / FILES)
        row(name, f"{seconds:.1f} s", each, f"{on_command_line / seconds:.0%}")
