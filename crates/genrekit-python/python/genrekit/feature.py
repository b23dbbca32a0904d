"""The functions of `librosa.feature`, with time as the last axis.

`**options` are `n_fft`, `hop_length`, `win_length`, `center` and `pad_mode`. An argument of
librosa's that is not offered here is a TypeError, and is never ignored.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import RATE, Floats, Frames, floats, mel_plan, samples, source, stft_plan
from ._native import ParameterError
from .onset import onset_strength

if TYPE_CHECKING:
    from typing_extensions import Unpack


def melspectrogram(
    *,
    y: ArrayLike | None = None,
    sr: float = RATE,
    S: ArrayLike | None = None,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    **options: Unpack[Frames],
) -> Floats:
    """The power in each mel band, shaped (n_mels, frames). `S` is a power spectrogram."""
    plan, values = source(y, S, sr, options)
    return mel_plan(plan, 1, n_mels, fmin, fmax, htk).power(values)


def mfcc(
    *,
    y: ArrayLike | None = None,
    sr: float = RATE,
    S: ArrayLike | None = None,
    n_mfcc: int = 20,
    n_mels: int = 128,
    fmin: float = 0.0,
    fmax: float | None = None,
    htk: bool = False,
    **options: Unpack[Frames],
) -> Floats:
    """The MFCCs, shaped (n_mfcc, frames). `S` is a mel spectrogram in decibels."""
    if S is not None:
        decibels = floats(S, "S", 2)
        # With frames this long, no mel band is empty.
        return mel_plan(stft_plan(RATE, 16_384), n_mfcc, len(decibels)).transform() @ decibels
    plan, values = source(y, None, sr, options)
    return mel_plan(plan, n_mfcc, n_mels, fmin, fmax, htk).mfcc(values)


def chroma_stft(
    *,
    y: ArrayLike | None = None,
    sr: float = RATE,
    S: ArrayLike | None = None,
    tuning: float | None = None,
    **options: Unpack[Frames],
) -> Floats:
    """The twelve pitch classes, shaped (12, frames). `S` is a power spectrogram."""
    plan, values = source(y, S, sr, options)
    return plan.chroma(values, tuning)


def spectral_centroid(
    *,
    y: ArrayLike | None = None,
    sr: float = RATE,
    S: ArrayLike | None = None,
    **options: Unpack[Frames],
) -> Floats:
    """The mean frequency, shaped (1, frames). `S` is a magnitude spectrogram."""
    plan, values = source(y, S, sr, options, is_magnitude=True)
    return plan.centroid(values)[None]


def spectral_bandwidth(
    *,
    y: ArrayLike | None = None,
    sr: float = RATE,
    S: ArrayLike | None = None,
    **options: Unpack[Frames],
) -> Floats:
    """The spread about the centroid, shaped (1, frames). `S` is a magnitude spectrogram."""
    plan, values = source(y, S, sr, options, is_magnitude=True)
    return plan.bandwidth(values)[None]


def spectral_rolloff(
    *,
    y: ArrayLike | None = None,
    sr: float = RATE,
    S: ArrayLike | None = None,
    roll_percent: float = 0.85,
    **options: Unpack[Frames],
) -> Floats:
    """The frequency below which `roll_percent` of the magnitude lies, shaped (1, frames).

    `S` is a magnitude spectrogram.
    """
    plan, values = source(y, S, sr, options, is_magnitude=True)
    return plan.rolloff(values, roll_percent)[None]


def rms(
    *,
    y: ArrayLike,
    frame_length: int = 2048,
    hop_length: int = 512,
    center: bool = True,
    pad_mode: str = "constant",
) -> Floats:
    """The root mean square of each frame, shaped (1, frames)."""
    return stft_plan(RATE, frame_length, hop_length, None, center, pad_mode).rms(samples(y))[None]


def zero_crossing_rate(
    y: ArrayLike, *, frame_length: int = 2048, hop_length: int = 512, center: bool = True
) -> Floats:
    """The fraction of each frame's samples that change sign, shaped (1, frames)."""
    plan = stft_plan(RATE, frame_length, hop_length, None, center)
    return plan.zero_crossing_rate(samples(y))[None]


def tempo(
    *,
    y: ArrayLike | None = None,
    sr: float = RATE,
    onset_envelope: ArrayLike | None = None,
    hop_length: int = 512,
) -> NDArray[np.float64]:
    """The tempo in beats per minute, shaped (1,)."""
    if onset_envelope is None:
        if y is None:
            raise ParameterError("either y or onset_envelope must be given")
        onset_envelope = onset_strength(y=y, sr=sr, hop_length=hop_length)
    plan = stft_plan(sr, hop_length=hop_length)
    return np.array([plan.tempo(floats(onset_envelope, "onset_envelope", 1))])
