"""As `librosa.effects`."""

from numpy.typing import ArrayLike

from ._arguments import RATE, Floats, samples, stft_plan


def hpss(
    y: ArrayLike,
    *,
    n_fft: int = 2048,
    hop_length: int | None = None,
    center: bool = True,
    pad_mode: str = "constant",
) -> tuple[Floats, Floats]:
    """The harmonic and the percussive part, each as long as `y`."""
    hop = n_fft // 4 if hop_length is None else hop_length
    harmonic, percussive = stft_plan(RATE, n_fft, hop, None, center, pad_mode).hpss(samples(y))
    return harmonic, percussive
