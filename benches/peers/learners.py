"""The classical learners beside scikit-learn's, on the same rows and scaling."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from race import Worker, header, milliseconds, row
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

RUNS = 5
# No further run of a learner starts after this many seconds.
TIME_LIMIT_SECONDS = 60


def peers(seed: int) -> dict[str, Any]:
    return {
        "logistic": LogisticRegression(max_iter=1000),
        "knn": KNeighborsClassifier(1),
        "svm": SVC(),
        "svm, calibrated": CalibratedClassifierCV(SVC(), method="temperature", ensemble=False),
        "forest": RandomForestClassifier(1000, max_depth=10, random_state=seed),
        "mlp": MLPClassifier((5000, 10), alpha=1e-5, solver="lbfgs", random_state=seed),
        "tree": DecisionTreeClassifier(random_state=seed),
        "bayes": GaussianNB(),
    }


def read(path: Path | None) -> Any:
    """A table's features and labels, or 1000 synthetic rows like GTZAN's."""
    if path:
        return pd.read_csv(path).drop(columns=["filename", "length"], errors="ignore")
    shape = {"n_informative": 20, "n_classes": 10, "class_sep": 1.8, "random_state": 0}
    rows, classes = make_classification(1000, 57, **shape)
    return pd.DataFrame(rows).add_prefix("x").assign(label=classes)


def resize(table: Any, size: int) -> Any:
    """Repeats the rows with noise of half a standard deviation, like a track's segments."""
    if size <= len(table):
        return table.iloc[np.linspace(0, len(table) - 1, size).round().astype(int)]
    grown = table.iloc[np.arange(size) * len(table) // size].copy()
    features = table.columns.drop("label")
    noise = np.random.default_rng(0).standard_normal((size, len(features)))
    grown[features] += 0.5 * table[features].std().to_numpy() * noise
    return grown


def compare(ours: Worker, table: Any, sizes: list[int], names: list[str], folder: Path) -> None:
    columns = ["genrekit", "scikit-learn", "Ratio", "Same class", "Accuracy", "scikit-learn's"]
    header("Learner", "Rows", *columns)
    for size in sizes:
        data, is_test = resize(table, size), np.arange(size) % 5 == 0
        data[~is_test].to_csv(folder / "train.csv", index=False)
        data[is_test].to_csv(folder / "test.csv", index=False)
        rows = data.drop(columns="label").to_numpy()
        classes = np.unique(data["label"].astype(str), return_inverse=True)[1]
        for name in names or peers(0):
            runs: list[Any] = []
            end = time.perf_counter() + TIME_LIMIT_SECONDS
            for seed in range(RUNS):
                own, found = ours.run(
                    "learn", name, folder / "train.csv", folder / "test.csv", seed
                )
                start = time.perf_counter()
                model = make_pipeline(StandardScaler(), peers(seed)[name])
                theirs = model.fit(rows[~is_test], classes[~is_test]).predict(rows[is_test])
                matches = (found == theirs, found == classes[is_test], theirs == classes[is_test])
                runs.append([own, time.perf_counter() - start, *map(np.mean, matches)])
                if time.perf_counter() > end:
                    break
            own, peer = np.min(runs, axis=0)[:2]
            percentages = (f"{fraction:.1%}" for fraction in np.mean(runs, axis=0)[2:])
            row(
                name,
                f"{size:,}",
                milliseconds(own),
                milliseconds(peer),
                f"{peer / own:.1f}",
                *percentages,
            )
