"""A music library: genre tags and similar songs. Each result is the command's JSON object."""

import json
import warnings
from collections.abc import Iterable
from typing import Any

from . import _native
from ._arguments import Path, find_audio, jobs, listed
from ._data import encoder_path
from ._model import Model

Results = list[dict[str, Any]]


def _files(paths: Path | Iterable[Path]) -> list[str]:
    return [path for path, _, _ in find_audio(paths)]


def _results(lines: Iterable[tuple[str, str]], notes: Iterable[str] = ()) -> Results:
    for note in notes:
        warnings.warn(f"left out: {note}", stacklevel=3)
    return [{"path": path, **json.loads(line)} for path, line in lines]


def tag(
    paths: Path | Iterable[Path],
    *,
    model: Model | None = None,
    write: bool = False,
    overwrite: bool = False,
    refresh: bool = False,
    min_confidence: float = 0.5,
    by_album: bool = True,
    second_genre: bool = False,
    moods: bool = False,
    cache: bool = True,
    n_jobs: int | None = None,
) -> Results:
    """Does what `genrekit tag` does. Each file gets an `action`, or an `error`."""
    options = {
        "write": write,
        "overwrite": overwrite,
        "refresh": refresh,
        "min_confidence": min_confidence,
        "by_album": by_album,
        "second_genre": second_genre,
        "moods": moods,
        "cache": cache,
    }
    files = _files(paths)
    lines = _native.tag((model or Model.built_in())._model, files, options, jobs(n_jobs))
    return _results(zip(files, lines, strict=True))


def undo_tags(
    paths: Path | Iterable[Path],
    *,
    write: bool = False,
    cache: bool = True,
    n_jobs: int | None = None,
) -> Results:
    """Does what `genrekit tag --undo` does. Each file gets an `action`, or an `error`."""
    files = _files(paths)
    return _results(zip(files, _native.undo(files, write, cache, jobs(n_jobs)), strict=True))


def check_tags(
    paths: Path | Iterable[Path],
    *,
    model: Model | None = None,
    max_probability: float = 0.2,
    aliases: Path | None = None,
    cache: bool = True,
    n_jobs: int | None = None,
) -> Results:
    """The songs whose genre tag the model doubts, most doubtful first. Warns of skipped files."""
    native = (model or Model.built_in())._model
    return _results(
        *_native.check(native, _files(paths), max_probability, aliases, cache, jobs(n_jobs))
    )


def similar(
    songs: Path | Iterable[Path],
    library: Path,
    *,
    top: int = 10,
    other_artists: bool = False,
    artists: Path | None = None,
    root: Path | None = None,
    encoder: Path | None = None,
    features: bool = False,
    whole_songs: bool = False,
    cache: bool = True,
    n_jobs: int | None = None,
) -> Results:
    """The tracks of a folder or a table that are nearest to any of the songs or playlists."""
    search = {
        "top": top,
        "other_artists": other_artists,
        "artists": artists,
        "root": root,
        "encoder": encoder_path(encoder),
        "features": features,
        "whole_songs": whole_songs,
        "cache": cache,
    }
    return _results(*_native.similar(listed(songs), library, search, jobs(n_jobs)))
