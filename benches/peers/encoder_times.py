"""Embedding a clip beside `transformers`, from samples to each layer's mean and deviation.

Time depends on neither the weights nor the sound, so both are random, and nothing is downloaded.
"""

import os
import wave
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import encoders
import numpy as np
import torch
import transformers
from race import Worker, header, milliseconds, race, row, timed, with_huge_pages

# The width, layers and heads of each encoder.
SIZES = {"whisper-tiny": (384, 4, 6), "whisper-base": (512, 6, 8)}


def save_whisper(folder: Path, width: int, layers: int, heads: int) -> None:
    sizes = {"encoder_attention_heads": heads, "decoder_attention_heads": heads}
    config = transformers.WhisperConfig(
        d_model=width, encoder_layers=layers, encoder_ffn_dim=4 * width, decoder_layers=1, **sizes
    )
    transformers.WhisperModel(config).save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)


def embed(extractor: Any, encoder: Any, samples: Any) -> None:
    _, *states = encoders.states(extractor, encoder, samples)
    torch.cat([torch.cat(torch.std_mean(state.float(), 0)) for state in states]).cpu()


def compare(program: Path, device: str, folder: Path) -> None:
    torch.set_num_threads(os.cpu_count() or 1)
    clip = folder / "noise.wav"
    pcm = np.random.default_rng(0).integers(-9000, 9000, 30 * encoders.RATE, np.int16)
    with wave.open(str(clip), "wb") as file:
        file.setparams((1, 2, encoders.RATE, 0, "NONE", ""))
        file.writeframes(pcm.tobytes())
    for name, size in SIZES.items():
        save_whisper(folder / name, *size)
    header("Encoder", "Precision", "genrekit", "transformers", "Speed-up")
    for name, precision in product(SIZES, ["float32", "bfloat16"]):
        ours = Worker(
            [program, "encoder", folder / name, clip, device, precision], with_huge_pages()
        )
        extractor, encoder = encoders.load(folder / name)
        encoder = encoder.to(device, getattr(torch, precision))
        theirs = timed(partial(embed, extractor, encoder, pcm / np.float32(32768)))
        own, peer = race({"genrekit": ours.contender(), "peer": theirs}, turn=1).values()
        row(name, precision, milliseconds(own), milliseconds(peer), f"{peer / own:.2f}")
        ours.close()
