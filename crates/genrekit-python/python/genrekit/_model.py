"""Models: classifying, training, saving and loading."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterable
from typing import Any, TypedDict

from numpy.typing import ArrayLike

from . import _native
from ._arguments import RATE, Floats, Path, find_audio, floats, jobs, samples, whole
from ._data import Search, encoder_path, take_data, take_fit, warn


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
        model = _native.Model.load(path, encoder_path(encoder), whole_songs)
        files = (os.path.abspath(path), encoder_path(encoder))
        return Model(model, files if model.is_onnx() else None)

    @staticmethod
    def train(
        data: Path, learner: str = "logistic", *, search: Search | None = None, **options: Any
    ) -> Model:
        """Trains as `genrekit train` does, and warns of skipped data.

        The command's options are keywords: `segment`, `artists`, `ignore_tags`, `labels`,
        `multi_label`, `top_labels`, `aliases`, `min_artists`, `root`, `subset`, `group`,
        `independent_rows`, `ignore`, `encoder`, `features`, `whole_songs`, `seed`, `cache` and
        `n_jobs`. Any other keyword is a setting, as `c=10` is for `--set c=10`. `search` maps
        settings to the values to choose among.
        """
        model, notes = _native.train(take_data(data, options), take_fit([learner], search, options))
        warn(notes)
        return Model(model)

    def assess(
        self, data: Path, *, predictions: Path | None = None, **options: Any
    ) -> dict[str, Any]:
        """Scores the model as it is, and returns the JSON object of `genrekit evaluate --model`.

        `options` say how to read the data, as for `train`. `aliases` maps the two sets of labels.
        """
        reading = take_data(data, options)
        if options:
            raise TypeError(f"assess() takes no option {', '.join(options)}")
        line, notes = _native.assess(self._model, reading, predictions)
        warn(notes)
        scores: dict[str, Any] = json.loads(line)
        return scores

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
    def is_multi_label(self) -> bool:
        """Whether each label has a probability of its own, so that they need not sum to 1."""
        return self._model.is_multi_label()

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
