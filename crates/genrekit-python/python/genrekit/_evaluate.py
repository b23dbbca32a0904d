"""Cross-validation and the other splits."""

import json
from collections.abc import Iterable
from typing import Any

from . import _native
from ._arguments import Path
from ._data import Search, names, take_data, take_fit, warn
from ._native import ParameterError


def evaluate(
    data: Path,
    learners: str | Iterable[str] = (),
    *,
    folds: int | None = None,
    repeats: int | None = None,
    holdout: float | None = None,
    split: Path | None = None,
    protocol: str | None = None,
    search: Search | None = None,
    report: Path | None = None,
    predictions: Path | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Does what `genrekit evaluate` does, and returns its JSON object for each learner.

    `options` are those of `Model.train`. A setting for one learner is passed as `**{"svm.c": 10}`.
    """
    splits = {"holdout": holdout, "split": split, "protocol": protocol}
    kinds = [repeats if folds is None else folds, *splits.values()]
    if sum(kind is not None for kind in kinds) > 1:
        raise ParameterError("pass only one of folds, holdout, split and protocol")
    learners, outputs = names(learners), {"report": report, "predictions": predictions}
    given = {"folds": folds, "repeats": repeats, **splits, "search": search, **outputs, **options}
    keywords = "".join(f", {name}={value!r}" for name, value in given.items() if value is not None)
    run = {
        **splits,
        **outputs,
        "folds": 10 if folds is None else folds,
        "repeats": 1 if repeats is None else repeats,
        "command": f"genrekit.evaluate({str(data)!r}, {learners!r}{keywords})",
    }
    line, notes = _native.evaluate(
        take_data(data, options), take_fit(learners, search, options), run
    )
    warn(notes)
    evaluations: list[dict[str, Any]] = json.loads(line)
    return evaluations
