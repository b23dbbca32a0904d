"""The functions of librosa's top-level module."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import RATE, Floats, Path, floats, samples, source, stft_plan, whole
from ._native import InputError, ParameterError


def load(
    path: Path,
    *,
    sr: float | None = RATE,
    mono: bool = True,
    offset: float = 0.0,
    duration: float | None = None,
) -> tuple[Floats, int]:
    """Decodes a file to mono, and returns the samples and their rate. `sr=None` keeps the rate."""
    if not mono:
        raise ParameterError("audio is always mono")
    return _native.load(path, None if sr is None else whole("sr", sr), offset or 0.0, duration)


def resample(y: ArrayLike, *, orig_sr: float, target_sr: float) -> Floats:
    """Converts to another rate, with a filter like librosa's default, `soxr_hq`."""
    return _native.resample(samples(y), whole("orig_sr", orig_sr), whole("target_sr", target_sr))


def stft(
    y: ArrayLike,
    *,
    n_fft: int = 2048,
    hop_length: int | None = None,
    win_length: int | None = None,
    center: bool = True,
    pad_mode: str = "constant",
) -> NDArray[np.complex64]:
    """The complex spectrogram, shaped (1 + n_fft // 2, frames)."""
    hop = (win_length or n_fft) // 4 if hop_length is None else hop_length
    return stft_plan(RATE, n_fft, hop, win_length, center, pad_mode).forward(samples(y))


def istft(
    stft_matrix: ArrayLike,
    *,
    hop_length: int | None = None,
    win_length: int | None = None,
    n_fft: int | None = None,
    center: bool = True,
    length: int | None = None,
) -> Floats:
    """The inverse STFT: the signal that has this complex spectrogram."""
    spectra = np.require(stft_matrix, np.complex64, "A")
    if spectra.ndim != 2:
        raise ParameterError(f"stft_matrix must have two axes, not the shape {spectra.shape}")
    n_fft = n_fft or 2 * (len(spectra) - 1)
    hop = (win_length or n_fft) // 4 if hop_length is None else hop_length
    if length is None:
        length = hop * (spectra.shape[1] - 1) + (n_fft % 2 if center else n_fft)
    return stft_plan(RATE, n_fft, hop, win_length, center).inverse(spectra, whole("length", length))


def power_to_db(S: ArrayLike, *, ref: float | Callable[[Floats], Any] = 1.0) -> Floats:
    """`10 log10(S / ref)`, clipped at 80 dB below the peak. `ref` may be a function: `np.max`."""
    power = floats(S, "S", np.ndim(S))
    if not np.isfinite(power).all():
        raise InputError("a power is NaN or infinite")
    reference = np.array([abs(ref(power) if callable(ref) else ref)], np.float32)
    return _native.power_to_db(power) - _native.power_to_db(reference)


def estimate_tuning(
    *, y: ArrayLike | None = None, sr: float = RATE, S: ArrayLike | None = None, n_fft: int = 2048
) -> float:
    """How far from A440 the music is tuned, in semitones, by the peaks of the spectrogram `S`."""
    if S is None and y is not None:
        S = np.abs(stft(y, n_fft=n_fft))
    plan, values = source(None, S, sr, {"n_fft": n_fft})
    return plan.tuning(values)
