"""Embedding a clip beside `transformers`, from samples to each layer's mean and deviation."""

import os
import wave
from functools import partial
from pathlib import Path
from typing import Any

import encoders
import numpy as np
import torch
from huggingface_hub import snapshot_download
from race import Worker, header, milliseconds, race, row, timed, with_huge_pages

NAMES = ["openai/whisper-tiny", "openai/whisper-base"]


def embed(extractor: Any, encoder: Any, samples: Any, device: str) -> None:
    _, *states = encoders.states(extractor, encoder, samples, device)
    torch.cat([torch.cat(torch.std_mean(state, 0)) for state in states]).cpu()


def compare(program: Path, clip: Path, device: str) -> None:
    """`clip` is a WAV file of 16-bit mono at 16 kHz."""
    torch.set_num_threads(os.cpu_count() or 1)
    with wave.open(str(clip)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)
    header("Encoder", "genrekit", "transformers", "Ratio")
    for name in NAMES:
        files = ["config.json", "preprocessor_config.json", "model.safetensors"]
        folder = snapshot_download(name, allow_patterns=files)
        ours = Worker([program, "encoder", folder, clip, device], with_huge_pages())
        extractor, encoder = encoders.load(folder)
        theirs = timed(partial(embed, extractor, encoder.to(device), samples, device))
        own, peer = race({"genrekit": ours.contender(), "peer": theirs}, turn=2).values()
        row(name, milliseconds(own), milliseconds(peer), f"{peer / own:.2f}")
        ours.close()
