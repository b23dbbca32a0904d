"""The encoders in `transformers`: the values that the tests match.

    encoders.py FOLDER [CLIP.wav]

saves a small Whisper and a small AST with random weights in FOLDER. With a clip, it also writes
FOLDER/NAME.safetensors for those and for openai/whisper-tiny, with the clip's samples, its
spectrogram and every hidden state.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import save_file

RATE = 16_000


def load(name: str | Path) -> tuple[Any, Any]:
    """A checkpoint's feature extractor and its encoder."""
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    return extractor, model.encoder if model.config.model_type == "whisper" else model


def states(extractor: Any, encoder: Any, samples: Any) -> list[Any]:
    """The spectrogram that goes in, and then each hidden state."""
    (image,) = extractor(samples, sampling_rate=RATE, return_tensors="pt").values()
    with torch.inference_mode():
        batch = image.to(encoder.device, encoder.dtype)
        hidden = encoder(batch, output_hidden_states=True).hidden_states
    return [image[0], *(state[0] for state in hidden)]


def save_random(folder: Path) -> None:
    """With heads, as published ones have, and with no weight at its initial value."""
    ast = transformers.ASTConfig(
        hidden_size=48, num_hidden_layers=3, num_attention_heads=4, intermediate_size=80
    )
    sizes = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "num_mel_bins": 128}
    whisper = transformers.WhisperConfig(d_model=32, encoder_layers=2, decoder_layers=1, **sizes)
    for name, model, extractor in [
        ("ast", transformers.ASTForAudioClassification(ast), transformers.ASTFeatureExtractor()),
        ("whisper", transformers.WhisperModel(whisper), transformers.WhisperFeatureExtractor(128)),
    ]:
        for parameter in model.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        model.to(torch.float16 if name == "whisper" else torch.float32).save_pretrained(
            folder / name
        )
        extractor.save_pretrained(folder / name)


def save_states(folder: Path, wav: str) -> None:
    pcm = np.fromfile(wav, np.int16, offset=44)
    short = (pcm / 32768 + 0.01).astype(np.float32)
    clips = {"short": short, "long": np.resize(short, 31 * RATE)}
    for source in (folder / "ast", folder / "whisper", Path("openai/whisper-tiny")):
        tensors, (extractor, encoder) = {}, load(source.as_posix())
        for clip, samples in clips.items():
            image, *hidden = states(extractor, encoder, samples)
            image = image.T if source.name == "ast" else image
            for index, tensor in enumerate([torch.from_numpy(samples), image, *hidden]):
                tensors[f"{clip}.{index}"] = tensor.contiguous().clone()
        save_file(tensors, folder / f"{source.name}.safetensors")


if __name__ == "__main__":
    torch.manual_seed(0)
    save_random(Path(sys.argv[1]))
    if len(sys.argv) > 2:
        save_states(Path(sys.argv[1]), sys.argv[2])
