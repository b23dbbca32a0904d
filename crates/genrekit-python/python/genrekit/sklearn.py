"""The 57 features as a step in a scikit-learn pipeline."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from . import _native
from ._arguments import RATE, Floats, jobs
from ._native import InputError, ParameterError
from ._table import FEATURE_NAMES, extract


def _songs(X: Any) -> list[Any]:
    """The paths or signals in a list, an array or a data frame."""
    if isinstance(X, str | bytes | os.PathLike):
        raise ParameterError(f"X must hold one entry for each song, such as [{X!r}]")
    if len(getattr(X, "shape", ())) != 2:
        return list(X)
    table = np.asarray(X)
    if table.shape[1] == 1:
        return list(table[:, 0])
    if table.dtype.kind not in "fiu":
        raise ParameterError(f"X has {table.shape[1]} columns; pass only the one with the paths")
    return list(table)


class FeatureExtractor(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each path, or each signal at the rate `sr`, into one row of the 57 features.

    `X` is a list, a Series or a table of one column, or a table with a signal in each row.
    It learns nothing. A bad file is an error, since a pipeline needs a row for each input.
    """

    def __init__(self, sr: float = RATE, n_jobs: int | None = None) -> None:
        self.sr = sr
        self.n_jobs = n_jobs

    def fit(self, X: object, y: object = None) -> FeatureExtractor:
        return self

    def transform(self, X: Iterable[Any]) -> Floats:
        songs = _songs(X)
        if not all(isinstance(song, str | os.PathLike) for song in songs):
            return np.stack([extract(song, sr=self.sr) for song in songs])
        rows, values, _ = _native.feature_rows(
            [(song, "") for song in songs], None, jobs(self.n_jobs)
        )
        for file, _, _, error in rows:
            if error is not None:
                raise InputError(f"{songs[file]}: {error}")
        return values

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(FEATURE_NAMES, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
