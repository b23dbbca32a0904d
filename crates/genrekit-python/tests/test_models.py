import json
import pickle

import genrekit
import numpy as np
import pandas as pd
import pytest
from genrekit.sklearn import FeatureExtractor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def test_classify_answers_as_the_command_line_does(fixtures, command, music):
    song = fixtures / "demo.mp3"
    printed = json.loads(command("classify", song, "--format", "json", "--top", 99).stdout)
    assert genrekit.classify(song)["genres"] == printed["genres"]
    assert genrekit.classify(genrekit.load(song, sr=16_000)[0], sr=16_000) == genrekit.classify(
        song
    )
    assert genrekit.classify(np.zeros(9000), sr=8000) == {"genres": [], "reason": "silent"}
    answers = genrekit.Model.built_in().classify_files([song, music])
    assert answers[0] == printed and len(answers) == 14 and "error" in answers[-1]


def test_a_trained_model_is_the_command_lines_and_pickles(music, command, tmp_path):
    with pytest.warns(UserWarning, match="broken.mp3"):
        model = genrekit.Model.train(music, "svm", segment=3, features=True, c=3, calibrate=False)
    model.save(tmp_path / "a.model")
    settings = "--features --learner svm --segment 3 --set c=3 --set calibrate=false".split()
    command("train", music, *settings, "--out", tmp_path / "b.model")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()

    table = genrekit.feature_table(music, segment=3)
    for copy in (genrekit.Model.load(tmp_path / "a.model"), pickle.loads(pickle.dumps(model))):
        firsts = copy.predict_proba(table.values).argmax(1)
        assert [copy.labels[first] for first in firsts] == table.labels
    with pytest.raises(genrekit.ParameterError, match="not a genrekit model"):
        model.save(music / "slow/00.wav")
    with pytest.raises(genrekit.ParameterError, match="oracle"):
        genrekit.Model.train(music, "oracle")


def test_the_extractor_is_a_step_in_a_pipeline(music):
    paths = sorted(music.glob("*/*.wav"))
    labels = [path.parent.name for path in paths]
    pipeline = make_pipeline(FeatureExtractor(), StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, paths, labels, cv=6).mean() == 1
    fitted = pickle.loads(pickle.dumps(pipeline.fit(paths, labels)))
    assert list(fitted.predict([genrekit.load(path)[0] for path in paths])) == labels
    with pytest.raises(genrekit.InputError, match="broken.mp3"):
        fitted.predict([music / "slow/broken.mp3"])


def test_the_extractor_takes_data_frames_and_any_jobs_but_no_bare_path(music):
    paths = [str(path) for path in sorted(music.glob("*/*.wav"))[:3]]
    expected = FeatureExtractor().transform(paths)
    signals = pd.DataFrame([genrekit.load(path)[0] for path in paths])
    for X in (pd.DataFrame({"path": paths}), pd.Series(paths, index=[7, 8, 9]), signals):
        assert np.array_equal(FeatureExtractor(n_jobs=-99).transform(X), expected)
    for X in (paths[0], pd.DataFrame({"path": paths, "label": "rock"})):
        with pytest.raises(genrekit.ParameterError):
            FeatureExtractor().transform(X)
