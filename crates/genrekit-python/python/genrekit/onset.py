"""As `librosa.onset`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import RATE, Floats, mel_plan, samples, stft_plan
from ._native import ParameterError


def onset_strength(
    *,
    y: ArrayLike,
    sr: float = RATE,
    aggregate: Callable[..., object] | None = None,
    n_fft: int = 2048,
    hop_length: int = 512,
    n_mels: int = 128,
) -> Floats:
    """The rise of the mel spectrogram in each frame. `aggregate` is `np.mean` or `np.median`."""
    if aggregate not in (None, np.mean, np.median):
        raise ParameterError("aggregate must be np.mean or np.median")
    plan = mel_plan(stft_plan(sr, n_fft, hop_length), 1, n_mels)
    return plan.onsets(samples(y), aggregate is np.median)
