"""The keywords that training and evaluating share."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from ._arguments import Path, jobs
from ._native import ParameterError

# How to read the data. Each is the command's option of that name.
DATA_OPTIONS: dict[str, Any] = {
    "segment": None,
    "artists": None,
    "ignore_tags": False,
    "labels": None,
    "multi_label": False,
    "top_labels": None,
    "aliases": None,
    "min_artists": 3,
    "root": None,
    "subset": None,
    "group": None,
    "independent_rows": False,
    "ignore": (),
    "cache": True,
    "n_jobs": None,
}
FIT_OPTIONS: dict[str, Any] = {"encoder": None, "features": False, "whole_songs": False, "seed": 0}

Search = Mapping[str, Iterable[object]]


def encoder_path(path: Path | None) -> str | None:
    """The path of an encoder. The built-in one has only a name."""
    if path is None:
        return None
    return "built-in" if path == "built-in" else os.path.abspath(path)


def names(given: str | Iterable[str]) -> list[str]:
    """A list of names, which may be given as on the command line."""
    return given.split(",") if isinstance(given, str) else list(given)


def _take(defaults: Mapping[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name, default) for name, default in defaults.items()}


def _text(value: object) -> str:
    return str(value).strip("()[],")


def take_data(path: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Removes the data's options from `options`, and returns them with their defaults."""
    data = _take(DATA_OPTIONS, options)
    return {**data, "path": path, "ignore": names(data["ignore"]), "n_jobs": jobs(data["n_jobs"])}


def take_fit(learners: list[str], search: Search | None, options: dict[str, Any]) -> dict[str, Any]:
    """The learners' options. Any keyword that is left in `options` is a setting."""
    fit, grid = _take(FIT_OPTIONS, options), []
    for name, values in (search or {}).items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ParameterError(f"search needs a list of values for {name}")
        grid.append((name, [_text(value) for value in values]))
    return {
        **fit,
        "encoder": encoder_path(fit["encoder"]),
        "learners": learners,
        "settings": [(name, _text(value)) for name, value in options.items()],
        "search": grid,
    }


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
