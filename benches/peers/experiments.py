"""Whole experiments beside pandas and scikit-learn, on the same folds and from file to scores."""

import json
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import genrekit
import learners
import numpy as np
import pandas as pd
from race import header, milliseconds, race, row, timed
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# Each learner's setting in genrekit and in scikit-learn, and its values.
GRIDS: dict[str, tuple[str, str, list[float]]] = {
    "svm": ("c", "C", [0.3, 1, 3, 10]),
    "logistic": ("c", "C", [0.01, 0.1, 1, 10]),
    "knn": ("k", "n_neighbors", [1, 5, 11, 21]),
}
# scikit-learn's pipeline removes no loudness, is not calibrated, and keeps rare labels.
PLAIN: dict[str, Any] = {"level_free": False, "calibrate": False, "n_jobs": 1, "folds": 5}
PLAIN["min_artists"] = 1
COLUMNS = ["The command", "From Python", "scikit-learn", "Speed-up"]


def save(table: Any, path: Path) -> Path:
    table.to_csv(path, index=False, float_format="%.8g")
    return path


def folds_of(table: Any, folder: Path, learner: str = "bayes") -> Any:
    """The folds that genrekit makes of these rows, and also those of a search on them."""
    path = save(table, folder / "folds.csv")
    genrekit.evaluate(path, learner, predictions=folder / "predictions.csv", **PLAIN)
    predictions = pd.read_csv(folder / "predictions.csv").set_index("path")
    return PredefinedSplit(predictions["fold"][table["filename"]])


def named(table: Any) -> Any:
    return table.assign(filename=[f"song{number}" for number in range(len(table))])


def features(table: Any) -> Any:
    return table.drop(columns=["filename", "label", "genres"], errors="ignore").to_numpy()


def contest(program: Path, path: Path, name: str, peer: Any, **search: Any) -> list[Any]:
    """The command's scores, the peer's result, and the cells of their times."""
    command: list[Any] = [
        program,
        "evaluate",
        path,
        "--learner",
        name,
        "--folds=5",
        "-j1",
        "--format=json",
    ]
    command += ["--set=level_free=false", "--set=calibrate=false", "--min-artists=1"]
    command += [f"--search={key}={','.join(map(str, values))}" for key, values in search.items()]
    ours: list[Any] = []
    theirs: list[Any] = []
    contenders = {
        "command": timed(lambda: ours.append(subprocess.check_output(command))),
        "python": timed(partial(genrekit.evaluate, path, name, search=search, **PLAIN)),
        "peer": timed(lambda: theirs.append(peer())),
    }
    times = race(contenders, turn=0.1)
    cells = [*map(milliseconds, times.values()), f"{times['peer'] / times['command']:.1f}"]
    return [json.loads(ours[0]), theirs[0], cells]


def nested_search(path: Path, name: str, outer: Any, inner: list[Any]) -> tuple[float, Any]:
    table, (own, setting, values) = pd.read_csv(path), GRIDS[name]
    rows, labels, right, chosen = features(table), table["label"].to_numpy(), 0, []
    pipeline = make_pipeline(StandardScaler(), learners.peers(0)[name])
    key = f"{pipeline.steps[-1][0]}__{setting}"
    for (train, test), folds in zip(outer.split(), inner, strict=True):
        search = GridSearchCV(clone(pipeline), {key: values}, cv=folds).fit(
            rows[train], labels[train]
        )
        right += (search.predict(rows[test]) == labels[test]).sum()
        chosen.append(f"{own}={search.best_params_[key]}")
    return right / len(rows), Counter(chosen)


def searches(program: Path, table: Any, sizes: list[int], folder: Path) -> None:
    header("Search", "Rows", *COLUMNS, "Same choice", "Accuracy", "scikit-learn's")
    for size in sizes:
        data = named(learners.resize(table, size))
        path, outer = save(data, folder / "search.csv"), folds_of(data, folder)
        inner = [folds_of(data.iloc[train], folder) for train, _ in outer.split()]
        for name, (setting, _, values) in GRIDS.items():
            peer = partial(nested_search, path, name, outer, inner)
            ours, (accuracy, chosen), cells = contest(
                program, path, name, peer, **{setting: values}
            )
            same = (Counter(ours["chosen"]) & chosen).total()
            row(
                name,
                f"{size:,}",
                *cells,
                f"{same} of 5",
                f"{ours['accuracy']:.1%}",
                f"{accuracy:.1%}",
            )


def several_labels(path: Path, folds: Any) -> list[float]:
    table = pd.read_csv(path)
    truth = table["genres"].str.get_dummies("; ").to_numpy()
    pipeline = make_pipeline(
        StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=1000))
    )
    found = cross_val_predict(pipeline, features(table), truth, cv=folds, method="predict_proba")
    return [roc_auc_score(truth, found), average_precision_score(truth, found)]


def multi_label(program: Path, sizes: list[int], folder: Path) -> None:
    """Synthetic rows with 50 labels and 200 columns."""
    header("Multi-label rows", *COLUMNS, "ROC-AUC and PR-AUC", "scikit-learn's")
    for size in sizes:
        shape = {"n_classes": 50, "n_labels": 3, "length": 300, "allow_unlabeled": False}
        rows, truth = make_multilabel_classification(size, 200, random_state=0, **shape)
        lists = ["; ".join(f"tag{label}" for label in np.flatnonzero(flags)) for flags in truth]
        data = named(pd.DataFrame(np.sqrt(rows)).add_prefix("x").assign(genres=lists))
        path = save(data, folder / "tags.csv")
        peer = partial(several_labels, path, folds_of(data, folder, "logistic"))
        ours, theirs, cells = contest(program, path, "logistic", peer)
        scores = ([ours["roc_auc"], ours["pr_auc"]], theirs)
        row(f"{size:,}", *cells, *(f"{roc:.4f}, {precision:.4f}" for roc, precision in scores))


def cross_validate(path: Path, folds: Any) -> Any:
    table, pipeline = pd.read_csv(path), make_pipeline(StandardScaler(), learners.peers(0)["bayes"])
    return cross_val_predict(pipeline, features(table), table["label"], cv=folds)


def reading(program: Path, table: Any, folder: Path) -> None:
    """With the quickest learner, most of the time goes to reading and splitting the table."""
    header("Rows for bayes", *COLUMNS)
    for size in (1000, 10_000, 100_000):
        data = named(learners.resize(table, size))
        path = save(data, folder / "bayes.csv")
        peer = partial(cross_validate, path, folds_of(data, folder))
        row(f"{size:,}", *contest(program, path, "bayes", peer)[2])
