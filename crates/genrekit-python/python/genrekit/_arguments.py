"""Converts librosa's arguments to the arrays and plans of the Rust extension module."""

import os
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import ParameterError

Floats = NDArray[np.float32]
Path = str | os.PathLike[str]
RATE = 22_050


class Frames(TypedDict, total=False):
    """How a signal is cut into frames. The window is Hann's."""

    n_fft: int
    hop_length: int
    win_length: int | None
    center: bool
    pad_mode: str


def floats(values: ArrayLike, name: str, axes: int) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind != "f" or array.ndim != axes:
        wanted = "mono" if name == "y" else f"{axes}-dimensional"
        found = f"{array.dtype} of shape {array.shape}"
        raise ParameterError(f"{name} must be {wanted} and floating-point, not {found}")
    return np.require(array, np.float32, ["C", "A"] if axes == 1 else ["A"])


def samples(y: ArrayLike) -> Floats:
    return floats(y, "y", 1)


def whole(name: str, value: float) -> int:
    if not 0 < value < 1 << 32 or value != int(value):
        raise ParameterError(f"{name} must be a positive whole number, not {value}")
    return int(value)


def jobs(n_jobs: int | None) -> int | None:
    """As in joblib, -1 is all cores, -2 all but one, and so on. None is all cores too."""
    if n_jobs is None or n_jobs == -1:
        return None
    return whole("n_jobs", max(1, (os.cpu_count() or 1) + 1 + n_jobs) if n_jobs < 0 else n_jobs)


def listed(paths: Path | Iterable[Path]) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def find_audio(paths: Path | Iterable[Path]) -> list[tuple[str, str, str]]:
    """Each file's path, name and label."""
    files, notes = _native.find_audio(listed(paths))
    for note in notes:
        warnings.warn(f"left out: {note}", stacklevel=3)
    return files


@lru_cache(32)
def stft_plan(
    sr: float,
    n_fft: int = 2048,
    hop_length: int = 512,
    win_length: int | None = None,
    center: bool = True,
    pad_mode: str = "constant",
) -> _native.Stft:
    sizes = {"sr": sr, "n_fft": n_fft, "hop_length": hop_length, "win_length": win_length or n_fft}
    rate, frame, hop, window = (whole(name, size) for name, size in sizes.items())
    return _native.Stft(rate, frame, hop, window, pad_mode if center else "none")


cached_mel = lru_cache(32)(_native.Mel)


def mel_plan(
    stft: _native.Stft,
    n_mfcc: int = 1,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
) -> _native.Mel:
    plan = cached_mel(stft, whole("n_mels", n_mels), fmin, fmax, htk, whole("n_mfcc", n_mfcc))
    if plan.empty_bands:
        advice = "raise n_fft, or lower n_mels or fmax"
        message = f"Empty filters: {plan.empty_bands} of {n_mels} mel bands are always 0; {advice}"
        warnings.warn(message, stacklevel=3)
    return plan


def source(
    y: ArrayLike | None, S: ArrayLike | None, sr: float, options: Frames, is_magnitude: bool = False
) -> tuple[_native.Stft, Floats]:
    """The STFT plan, with the samples or the power. As in librosa, `S` determines `n_fft`."""
    if S is None:
        if y is None:
            raise ParameterError("either y or S must be given")
        return stft_plan(sr, **options), samples(y)
    power = floats(S, "S", 2)
    if options.get("n_fft", 2048) // 2 + 1 != len(power):
        options = {**options, "n_fft": 2 * (len(power) - 1)}
    return stft_plan(sr, **options), power * np.abs(power) if is_magnitude else power
