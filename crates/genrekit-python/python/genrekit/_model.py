"""Models: classifying, training, saving and loading."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable
from functools import cache
from typing import TypedDict

from numpy.typing import ArrayLike

from . import _native
from ._arguments import RATE, Floats, Path, find_audio, floats, jobs, samples, whole


class Genre(TypedDict):
    label: str
    probability: float


class _Answer(TypedDict):
    genres: list[Genre]


class Prediction(_Answer, total=False):
    """As `genrekit classify --format json`: all `genres` from the likeliest down, or why none."""

    reason: str
    path: str
    error: str


class Model:
    """A classifier with its front end. It shares its files with the command line, and pickles."""

    def __init__(self, model: _native.Model) -> None:
        self._model = model

    @staticmethod
    @cache
    def built_in() -> Model:
        """The model of GTZAN's ten genres."""
        return Model(_native.Model.built_in())

    @staticmethod
    def load(path: Path) -> Model:
        """Reads a model file. Networks and encoders need the command line."""
        return Model(_native.Model.load(path))

    @staticmethod
    def train(
        data: Path,
        learner: str = "logistic",
        *,
        segment: float | None = None,
        artists: Path | None = None,
        ignore_tags: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
        **settings: object,
    ) -> Model:
        """As `genrekit train`, with `--set c=10` as `c=10`. What is left out is a warning."""
        texts = [(name, str(value).strip("(),")) for name, value in settings.items()]
        options = {"segment": segment, "artists": artists, "seed": seed, "jobs": jobs(n_jobs)}
        training = {"learner": learner, "settings": texts, "ignore_tags": ignore_tags, **options}
        model, notes = _native.Model.train(data, training)
        for note in notes:
            warnings.warn(f"left out: {note}", stacklevel=2)
        return Model(model)

    def save(self, path: Path) -> None:
        """Writes its file atomically. It replaces nothing but another model."""
        self._model.save(path)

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

    def classify_files(
        self, paths: Path | Iterable[Path], *, n_jobs: int | None = None
    ) -> list[Prediction]:
        """The same for files and folders, on all cores. Each has its `path`, a bad one an `error`."""
        files = [path for path, _, _ in find_audio(paths)]
        found: list[Prediction] = list(
            map(json.loads, self._model.classify_files(files, jobs(n_jobs)))
        )
        return [{"path": path, **answer} for path, answer in zip(files, found, strict=True)]

    def __getstate__(self) -> bytes:
        return self._model.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._model = _native.Model(state)


def classify(song: Path | ArrayLike, *, sr: float = RATE) -> Prediction:
    """The built-in model's genres for a file, or for samples at the rate `sr`."""
    return Model.built_in().classify(song, sr=sr)
