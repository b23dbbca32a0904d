"""The audio kernels, decoding and the whole command, beside their peers."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import audioflux
import librosa
import numpy as np
import sonara
import soundfile
import soxr
import torch
import torchaudio
from race import Worker, ffmpeg, header, milliseconds, race, row, timed

RATE = 22_050
FORMATS = {
    "WAV": ("clip.wav", ""),
    "FLAC": ("clip.flac", "-sample_fmt s16"),
    "MP3": ("clip.mp3", "-b:a 192k"),
    "Ogg Vorbis": ("clip.ogg", "-c:a libvorbis -q:a 5"),
    "AAC": ("aac.m4a", "-b:a 192k"),
    "ALAC": ("alac.m4a", "-c:a alac -sample_fmt s16p"),
}


def librosa_features(y: Any) -> list[float]:
    """The 57 features in the table's order, from one STFT, which is librosa's fastest way."""
    feature = librosa.feature
    stft = librosa.stft(y)
    magnitude = np.abs(stft)
    power = magnitude**2
    decibels = librosa.power_to_db(feature.melspectrogram(S=power))
    shapes = (feature.spectral_centroid, feature.spectral_bandwidth, feature.spectral_rolloff)
    series = [
        feature.chroma_stft(S=power),
        feature.rms(y=y),
        *(shape(S=magnitude) for shape in shapes),
        feature.zero_crossing_rate(y),
        *(librosa.istft(part, length=len(y)) for part in librosa.decompose.hpss(stft)),
        *feature.mfcc(S=decibels),
    ]
    values = [float(f(s, dtype=np.float64)) for s in series for f in (np.mean, np.var)]
    onsets = librosa.onset.onset_strength(S=decibels, aggregate=np.median)
    values.insert(16, float(feature.tempo(onset_envelope=onsets)[0]))
    return values


def peers(y: Any) -> dict[str, dict[str, Callable[[], object]]]:
    """For each of genrekit's kernels, the libraries that have it."""
    feature, stft, tensor = librosa.feature, librosa.stft(y), torch.from_numpy(y)
    size = {"radix2_exp": 11, "slide_length": 512}
    flux_mel = audioflux.MelSpectrogram(num=128, samplate=RATE, **size)
    hann = audioflux.type.WindowType.HANN
    flux_hpss = audioflux.HPSS(window_type=hann, h_order=31, p_order=31, **size)
    bands = {"n_fft": 2048, "hop_length": 512, "norm": "slaney", "mel_scale": "slaney"}
    torch_mel = torchaudio.transforms.MelSpectrogram(RATE, **bands)
    torch_mfcc = torchaudio.transforms.MFCC(RATE, 20, melkwargs=bands)
    frames = {"n_fft": 2048, "hop_length": 512, "window": torch.hann_window(2048)}
    torch_stft = partial(torch.stft, tensor, return_complex=True, **frames)
    jobs: dict[str, dict[str, Callable[[], object]]] = {
        "57 features": {"librosa": lambda: librosa_features(y)},
        "stft": {"librosa": lambda: librosa.stft(y), "PyTorch": torch_stft},
        "inverse stft": {
            "librosa": lambda: librosa.istft(stft, length=len(y)),
            "PyTorch": partial(torch.istft, torch_stft(), length=len(y), **frames),
        },
        "hpss": {
            "librosa": lambda: librosa.effects.hpss(y),
            "audioFlux": lambda: flux_hpss.hpss(y),
        },
        "mel": {
            "librosa": lambda: feature.melspectrogram(y=y),
            "sonara": lambda: sonara.melspectrogram(y=y, sr=RATE),
            "audioFlux": lambda: flux_mel.spectrogram(y),
            "torchaudio": lambda: torch_mel(tensor),
        },
        "mfcc": {
            "librosa": lambda: feature.mfcc(y=y),
            "sonara": lambda: sonara.mfcc(y=y, sr=RATE),
            "audioFlux": lambda: flux_mel.mfcc(flux_mel.spectrogram(y), cc_num=20),
            "torchaudio": lambda: torch_mfcc(tensor),
        },
        "chroma": {
            "librosa": lambda: feature.chroma_stft(y=y),
            "sonara": lambda: sonara.chroma_stft(y=y, tuning=sonara.estimate_tuning(y=y)),
        },
        "centroid": {
            "librosa": lambda: feature.spectral_centroid(y=y),
            "sonara": lambda: sonara.spectral_centroid(y=y, sr=RATE),
        },
        "bandwidth": {"librosa": lambda: feature.spectral_bandwidth(y=y)},
        "rolloff": {"librosa": lambda: feature.spectral_rolloff(y=y)},
        "rms": {"librosa": lambda: feature.rms(y=y), "sonara": lambda: sonara.rms(y=y)},
        "zero-crossing rate": {"librosa": lambda: feature.zero_crossing_rate(y)},
        "tempo": {
            "librosa": lambda: feature.tempo(y=y),
            "sonara": lambda: sonara.beat_track(y=y, sr=RATE),
        },
    }
    for rate in (44_100, 48_000):
        source = soxr.resample(y, RATE, rate)
        jobs[f"resample {rate}"] = {"soxr": partial(soxr.resample, source, rate, RATE)}
    return jobs


def kernels(ours: Worker, clip: Path) -> None:
    header("Kernel", "genrekit", "Fastest peer", "Ratio", "Ratio to librosa")
    for name, jobs in peers(librosa.load(clip)[0]).items():
        contenders = {peer: timed(job) for peer, job in jobs.items()}
        times = race({"genrekit": ours.contender("kernel", name), **contenders})
        own = times.pop("genrekit")
        peer = min(times, key=times.__getitem__)
        to_librosa = f"{times['librosa'] / own:.1f}" if "librosa" in times else ""
        fastest = f"{peer}, {milliseconds(times[peer])}"
        row(name, milliseconds(own), fastest, f"{times[peer] / own:.1f}", to_librosa)


def decoding(ours: Worker, music: Path, folder: Path) -> None:
    header("Format", "genrekit", "Bare symphonia", "libsndfile", "ffmpeg", "Ratio to the faster")
    for name, (file, options) in FORMATS.items():
        path = ffmpeg(music, folder / file, f"-t 180 -ar 44100 -ac 2 {options}")
        command = ["ffmpeg", "-v", "fatal", "-threads", "1", "-i", path, "-f", "null", "-"]
        contenders = {
            "genrekit": ours.contender("decode", path),
            "symphonia": ours.contender("symphonia", path),
            "ffmpeg": timed(partial(subprocess.run, command, check=True)),
        }
        if path.suffix != ".m4a":
            contenders["libsndfile"] = timed(partial(soundfile.read, path, dtype="float32"))
        times = race(contenders)
        ratio = min(times["ffmpeg"], times.get("libsndfile", np.inf)) / times["genrekit"]
        order = ("genrekit", "symphonia", "libsndfile", "ffmpeg")
        row(name, *(milliseconds(times[n]) if n in times else "" for n in order), f"{ratio:.1f}")


def commands(program: Path, music: Path, clip: Path, folder: Path) -> None:
    def run(*arguments: object) -> Callable[[], float]:
        command = [str(part) for part in (program, "--no-cache", *arguments)]
        return timed(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL))

    song = ffmpeg(music, folder / "song.mp3", "-t 180 -ar 44100 -ac 2 -b:a 192k")
    batch = [ffmpeg(clip, folder / "batch.flac", "")] * 100
    header("Start to exit, without the cache", "Time")
    for name, seconds in race(
        {
            "`classify`, one clip as WAV": run("classify", "--jobs", 1, clip),
            "`classify`, a three-minute MP3": run("classify", "--jobs", 1, song),
            "`librosa.load` alone on that MP3, warm": timed(lambda: librosa.load(song)),
            "`features`, 100 clips as FLAC, one core": run("features", "--jobs", 1, *batch),
            "The same on two cores": run("features", "--jobs", 2, *batch),
        }
    ).items():
        row(name, milliseconds(seconds))


def spectrograms(program: Path, clip: Path, folder: Path) -> None:
    header("File to STFT image", "genrekit", "SoX", "Ratio")
    for suffix in ("wav", "flac"):
        files = [ffmpeg(clip, folder / f"drawn{index}.{suffix}", "") for index in range(20)]
        ours = [program, "spectrogram", "--jobs", "1", "--out", folder / "images", *files]
        effect = [*"-n spectrogram -Y 200 -X 20 -m -r -o".split(), folder / "sox.png"]
        run = partial(subprocess.run, check=True)
        sox = timed(partial(run, ["sox", files[0], *effect]))
        times = race({"genrekit": timed(partial(run, ours)), "SoX": sox})
        own, peer = times["genrekit"] / len(files), times["SoX"]
        row(suffix.upper(), milliseconds(own), milliseconds(peer), f"{peer / own:.1f}")


def agreement(program: Path, files: list[Path], deviations: Any, folder: Path) -> None:
    """The largest gap from librosa, in standard deviations of each column of a whole table."""
    header("Files", "Largest gap", "In", "Tempo or chroma over 0.02")
    for rate in (44_100, 48_000):
        gaps = []
        for file in files:
            path = ffmpeg(file, folder / "copy.flac", f"-ar {rate} -sample_fmt s16")
            lines = subprocess.check_output([program, "features", path], text=True).splitlines()
            found = np.array(lines[1].split(",")[2:-1], dtype=float)
            gaps.append(np.abs(found - librosa_features(librosa.load(path)[0])) / deviations)
        table, names = np.array(gaps), lines[0].split(",")[2:-1]
        # These depend on an argmax, so they either agree or differ by a lot.
        is_discontinuous = np.array(
            [name == "tempo" or name.startswith("chroma") for name in names]
        )
        jumps = (table > 0.02) & is_discontinuous
        worst = np.where(jumps, 0, table).max(axis=0)
        missed = f"{jumps.any(axis=1).sum()} of {len(files)}"
        row(f"{rate} Hz", f"{worst.max():.2g}", names[worst.argmax()], missed)
