"""Music genre classification, and librosa's features several times faster.

>>> import genrekit
>>> genrekit.classify("song.mp3")["genres"][0]
>>> y, sr = genrekit.load("song.mp3")
>>> genrekit.feature.mfcc(y=y, sr=sr).shape
"""

from . import effects, feature, onset
from ._core import estimate_tuning, istft, load, power_to_db, resample, stft
from ._evaluate import evaluate
from ._library import check_tags, similar, tag, undo_tags
from ._model import Genre, Model, Prediction, classify
from ._native import InputError, ParameterError
from ._table import FEATURE_NAMES, FeatureTable, extract, feature_table

__all__ = [
    "FEATURE_NAMES",
    "FeatureTable",
    "Genre",
    "InputError",
    "Model",
    "ParameterError",
    "Prediction",
    "check_tags",
    "classify",
    "effects",
    "estimate_tuning",
    "evaluate",
    "extract",
    "feature",
    "feature_table",
    "istft",
    "load",
    "onset",
    "power_to_db",
    "resample",
    "similar",
    "stft",
    "tag",
    "undo_tags",
]
