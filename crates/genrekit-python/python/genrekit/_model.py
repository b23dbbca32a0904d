"""Models: classifying, training, saving and loading."""

from __future__ import annotations

import functools
import json
import os
import warnings
from collections.abc import Iterable
from typing import TypedDict

from numpy.typing import ArrayLike

from . import _native
from ._arguments import RATE, Floats, Path, find_audio, floats, jobs, samples, whole


class _Label(TypedDict):
    label: str
    probability: float


class Genre(_Label, total=False):
    """A label such as `Electronic---House` also has its `genre` and its `style`."""

    genre: str
    style: str


class _Genres(TypedDict):
    genres: list[Genre]


class Prediction(_Genres, total=False):
    """All `genres`, most likely first, or the `reason` for none, as in the command's JSON."""

    tags: list[Genre]
    reason: str
    path: str
    error: str


class TimelineEntry(Prediction):
    """The prediction for the audio from `start` to `end`, in seconds."""

    start: float
    end: float


def _absolute(path: Path | None) -> str | None:
    """The path of an encoder. The built-in one has only a name."""
    if path is None:
        return None
    return "built-in" if path == "built-in" else os.path.abspath(path)


class Model:
    """A classifier with its front end. It uses the command's model files, and can be pickled."""

    def __init__(self, model: _native.Model, onnx: tuple[str, str | None] | None = None) -> None:
        self._model = model
        # An ONNX file is pickled as its path, with its encoder's.
        self._onnx = onnx

    @staticmethod
    @functools.cache
    def built_in(*, whole_songs: bool = False) -> Model:
        """The model that comes with genrekit, which gives genres and tags.

        It hears only excerpts of a long file, unless `whole_songs` is set.
        """
        return Model(_native.Model.built_in(whole_songs))

    @staticmethod
    def load(path: Path, *, encoder: Path | None = None, whole_songs: bool = False) -> Model:
        """Reads a model file, or an ONNX file such as one of Essentia's models.

        `encoder` is the encoder's path, if it has moved. Whisper and AST need the command line.
        """
        model = _native.Model.load(path, _absolute(encoder), whole_songs)
        files = (os.path.abspath(path), _absolute(encoder))
        return Model(model, files if model.is_onnx() else None)

    @staticmethod
    def train(
        data: Path,
        learner: str = "logistic",
        *,
        segment: float | None = None,
        artists: Path | None = None,
        encoder: Path | None = None,
        features: bool = False,
        ignore_tags: bool = False,
        labels: str | None = None,
        aliases: Path | None = None,
        min_artists: int = 3,
        whole_songs: bool = False,
        cache: bool = True,
        seed: int = 0,
        n_jobs: int | None = None,
        **settings: object,
    ) -> Model:
        """Trains as `genrekit train` does, with `c=10` for `--set c=10`. Warns of skipped data."""
        texts = [(name, str(value).strip("(),")) for name, value in settings.items()]
        training = {
            "learner": learner,
            "settings": texts,
            "segment": segment,
            "artists": artists,
            "encoder": _absolute(encoder),
            "features": features,
            "ignore_tags": ignore_tags,
            "labels": labels,
            "aliases": aliases,
            "min_artists": min_artists,
            "whole_songs": whole_songs,
            "cache": cache,
            "seed": seed,
            "jobs": jobs(n_jobs),
        }
        model, notes = _native.Model.train(data, training)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return Model(model)

    def save(self, path: Path) -> None:
        """Writes the model atomically. It refuses to replace a file that is not a model."""
        self._model.save(path)

    def export(self, path: Path) -> None:
        """Writes a network as an ONNX file, as `genrekit export` does."""
        self._model.export(path)

    @property
    def labels(self) -> list[str]:
        return self._model.labels()

    @property
    def columns(self) -> list[str]:
        """The features that `predict_proba` takes."""
        return self._model.columns()

    def predict_proba(self, X: ArrayLike) -> Floats:
        """For rows of `columns`, the probability of each of `labels`."""
        return self._model.probabilities(floats(X, "X", 2))

    def classify(self, song: Path | ArrayLike, *, sr: float = RATE) -> Prediction:
        """The genres of a file, or of samples at the rate `sr`."""
        if isinstance(song, str | os.PathLike):
            line = self._model.classify_file(song)
        else:
            line = self._model.classify_samples(samples(song), whole("sr", sr))
        prediction: Prediction = json.loads(line)
        return prediction

    def timeline(self, path: Path, *, step: float | None = None) -> list[TimelineEntry]:
        """The genres of each window of a file, or of every `step` seconds."""
        prediction = json.loads(self._model.timeline(path, step))
        entries: list[TimelineEntry] = prediction.get("timeline", [])
        return entries

    def embed(self, path: Path) -> Floats:
        """The mean embedding of a file. A network that genrekit has trained gives none."""
        return self._model.embed_file(path)

    def classify_files(
        self,
        paths: Path | Iterable[Path],
        *,
        by_album: bool = False,
        cache: bool = True,
        n_jobs: int | None = None,
    ) -> list[Prediction]:
        """Classifies files and folders in parallel. Each result has a `path`, and any `error`."""
        files = [path for path, _, _ in find_audio(paths)]
        found: list[Prediction] = list(
            map(json.loads, self._model.classify_files(files, by_album, cache, jobs(n_jobs)))
        )
        return [{"path": path, **answer} for path, answer in zip(files, found, strict=True)]

    def __getstate__(self) -> bytes | tuple[str, str | None]:
        return self._onnx or self._model.to_bytes()

    def __setstate__(self, state: bytes | tuple[str, str | None]) -> None:
        if isinstance(state, bytes):
            self._model, self._onnx = _native.Model(state), None
        else:
            self._model, self._onnx = _native.Model.load(*state), state


def classify(song: Path | ArrayLike, *, sr: float = RATE) -> Prediction:
    """The built-in model's genres for a file, or for samples at the rate `sr`."""
    return Model.built_in().classify(song, sr=sr)
