import json

import genrekit
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def table_of(X, **columns):
    names = [f"song{row}" for row in range(len(X))]
    artists = [f"artist{row // 3}" for row in range(len(X))]
    return pd.DataFrame(X).add_prefix("x").assign(filename=names, artist=artists, **columns)


def evaluate(table, folder, *learners, **options):
    """The first learner's scores, and its predictions in the table's order."""
    table.to_csv(folder / "table.csv", index=False)
    found = genrekit.evaluate(
        folder / "table.csv", *learners, predictions=folder / "p.csv", **options
    )
    return found[0], pd.read_csv(folder / "p.csv").set_index("path").loc[table["filename"]]


def test_several_labels_score_as_in_scikit_learn(tmp_path):
    X, Y = make_multilabel_classification(
        300, 12, n_classes=5, allow_unlabeled=False, random_state=0
    )
    table = table_of(X + 0.5, genres=["; ".join(f"g{n}" for n in np.flatnonzero(y)) for y in Y])
    found, predictions = evaluate(table, tmp_path, folds=5, tolerance=1e-6)
    ours = predictions.filter(like="p_").to_numpy()
    logistic = OneVsRestClassifier(LogisticRegression(tol=1e-8, max_iter=1000))
    pipeline, folds = (
        make_pipeline(StandardScaler(), logistic),
        PredefinedSplit(predictions["fold"]),
    )
    theirs = cross_val_predict(pipeline, X, Y, cv=folds, method="predict_proba")
    assert np.abs(ours - theirs).max() < 2e-3
    for key, score in (("roc_auc", roc_auc_score), ("pr_auc", average_precision_score)):
        each = [label[key] for label in found["classes"]]
        assert each == pytest.approx(score(Y, ours, average=None), abs=1e-12)
        assert found[key] == pytest.approx(score(Y, theirs), abs=1e-3)


def test_tied_probabilities_score_as_in_scikit_learn(tmp_path):
    X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
    found, predictions = evaluate(table_of(X, label=y), tmp_path, "tree", max_depth=2)
    truth, ours = np.eye(3)[y], predictions.filter(like="p_")
    assert ours["p_0"].nunique() < 50
    assert found["roc_auc"] == pytest.approx(roc_auc_score(truth, ours), abs=1e-12)
    assert found["pr_auc"] == pytest.approx(average_precision_score(truth, ours), abs=1e-12)


def test_the_nested_search_chooses_as_scikit_learn_does(tmp_path):
    X, y = make_classification(240, 10, n_informative=6, n_classes=3, random_state=1)
    table, grid = table_of(X, label=y), {"c": [0.1, 1, 10], "gamma": [0.02, 0.3]}
    found, outer = evaluate(table, tmp_path, "svm", folds=3, search=grid, calibrate=False)
    chosen = {}
    for fold in (1, 2, 3):
        train = (outer["fold"] != fold).to_numpy()
        # The search's own folds are those of five-fold cross-validation on its training tracks.
        inner = PredefinedSplit(evaluate(table[train], tmp_path, "bayes", folds=5)[1]["fold"])
        theirs = {"svc__C": grid["c"], "svc__gamma": grid["gamma"]}
        search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), theirs, cv=inner)
        best = search.fit(X[train], y[train]).best_params_
        settings = f"c={best['svc__C']} gamma={best['svc__gamma']}"
        chosen[settings] = chosen.get(settings, 0) + 1
        assert (search.predict(X[~train]) == outer["predicted"][~train]).mean() > 0.97
    assert found["chosen"] == chosen


def test_evaluate_and_assess_answer_as_the_command_line_does(fixtures, command, tmp_path):
    def timeless(scores):
        return {key: value for key, value in scores.items() if not key.endswith("_seconds")}

    table, report = fixtures / "table.csv", tmp_path / "report.html"
    found = genrekit.evaluate(
        table, "knn,svm", folds=3, search={"c": [1, 9]}, seed=2, report=report
    )
    options = "--learner knn,svm --folds 3 --search c=1,9 --seed 2 --format json".split()
    printed = map(json.loads, command("evaluate", table, *options).stdout.splitlines())
    assert list(map(timeless, found)) == list(map(timeless, printed))
    assert (
        found[1]["comparisons"][0]["with"] == "knn" and "genrekit.evaluate(" in report.read_text()
    )

    model = genrekit.Model.train(table, "svm", search={"gamma": [1000, 0.02]})
    model.save(tmp_path / "m")
    printed = command("evaluate", table, "--model", tmp_path / "m", "--format", "json").stdout
    assert model.assess(table) == json.loads(printed) and not model.is_multi_label
    for bad in ({"folds": 3, "holdout": 0.2}, {"search": {"c": "19"}}, {"protocol": "x"}, {"z": 1}):
        with pytest.raises(genrekit.ParameterError):
            genrekit.evaluate(table, "svm", **bad)
