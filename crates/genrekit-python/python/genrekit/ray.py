"""Extracts the 57 features of many files on Ray, and writes them as Parquet.

Every node needs this package, and must see the audio and the output under the same paths.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset
import ray

from . import _arguments, _native
from ._model import Model
from ._native import InputError, ParameterError
from ._table import FEATURE_NAMES

# Enough that a task's overhead is small, and few enough that all cores end together.
FILES_PER_TASK = 50
# Only a folder with this file in it is replaced. Parquet readers ignore it.
MARKER = "_genrekit"


def extract(
    paths: _arguments.Path | Iterable[_arguments.Path],
    *,
    segment: float | None = None,
    model: Model | None = None,
) -> Any:
    """A Ray data set with the rows of `genrekit features`, and the columns `index`, `path` and
    `error`. With a model, each row also has its file's genre."""
    _native.feature_rows([], segment, 1)  # A bad length fails here, and not in every task.
    files = _arguments.find_audio(os.path.abspath(path) for path in _arguments.listed(paths))
    if not files:
        raise InputError("there is no file to read")
    rows = [
        {"index": index, "path": os.fsencode(path), "name": name, "label": label}
        for index, (path, name, label) in enumerate(files)
    ]
    table = pa.Table.from_pylist(rows)
    cores = int(ray.cluster_resources().get("CPU", 1)) if ray.is_initialized() else 1
    size = max(1, min(FILES_PER_TASK, len(rows) // cores))
    # A copy of each block, since a slice would be sent with the whole table.
    blocks = [
        table.take(np.arange(start, min(start + size, len(rows))))
        for start in range(0, len(rows), size)
    ]
    options = {"segment": segment, "model": model}
    return ray.data.from_arrow(blocks).map_batches(
        _extract_block, batch_size=None, batch_format="pyarrow", fn_kwargs=options, num_cpus=1
    )


def _extract_block(block: Any, segment: float | None, model: Model | None) -> Any:
    files = block.to_pylist()
    paths = [os.fsdecode(file["path"]) for file in files]
    names = [file["name"] for file in files]
    pairs = list(zip(paths, names, strict=True))
    rows, values, lines = _native.feature_rows(pairs, segment, 1, model._model if model else None)
    numbers, names, lengths, errors = (list(column) for column in zip(*rows, strict=True))
    is_bad = np.array([error is not None for error in errors])
    features = np.zeros((len(FEATURE_NAMES), len(rows)), np.float32)
    features[:, ~is_bad] = values.T

    artists, albums = zip(*_native.artists_and_albums(paths, 1), strict=True)

    def for_each_row(by_file: list[Any], kind: Any) -> Any:
        return pa.array([by_file[number] for number in numbers], kind)

    columns = {
        "index": for_each_row([file["index"] for file in files], pa.int64()),
        "path": for_each_row(
            [file["path"].decode(errors="replace") for file in files], pa.string()
        ),
        "filename": pa.array(names, pa.string()),
        "length": pa.array(np.array(lengths, np.int64), mask=is_bad),
        **{name: pa.array(features[at], mask=is_bad) for at, name in enumerate(FEATURE_NAMES)},
        "label": for_each_row([file["label"] for file in files], pa.string()),
        "artist": for_each_row(list(artists), pa.string()),
        "album": for_each_row(list(albums), pa.string()),
        "error": pa.array(errors, pa.string()),
    }
    if model:
        predictions = [json.loads(line) if line else {"genres": []} for line in lines]
        firsts: list[Any] = [next(iter(prediction["genres"]), {}) for prediction in predictions]
        columns |= {
            "predicted_genre": for_each_row([first.get("label") for first in firsts], pa.string()),
            "genre_probability": for_each_row(
                [first.get("probability") for first in firsts], pa.float32()
            ),
            "no_genre_reason": for_each_row(
                [prediction.get("reason") for prediction in predictions], pa.string()
            ),
        }
    return pa.table(columns)


def write(rows: Any, out: _arguments.Path) -> None:
    """Writes a folder of Parquet files, which appears only once it is complete."""
    target = Path(out).resolve()
    if target.exists() and not _is_replaceable(target):
        raise ParameterError(f"{out} exists and is not genrekit's Parquet; choose another name")
    with tempfile.TemporaryDirectory(prefix=".genrekit-", dir=target.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        rows.write_parquet(str(new), compression="snappy")
        if not pa.dataset.dataset(new).count_rows(pa.dataset.field("error").is_null()):
            first = pa.dataset.dataset(new).head(1).to_pylist()[0]
            raise InputError(f"no file could be read; {first['path']}: {first['error']}")
        (new / MARKER).touch()
        if target.exists():
            shutil.move(target, old)
        new.rename(target)


def _is_replaceable(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else {""}
    return not names or {name for name in names if not name.endswith(".parquet")} == {MARKER}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("genrekit-ray", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="audio files, or folders to search")
    add("--list", type=Path, metavar="FILE", help="a file of more paths, one per line")
    add("--out", required=True, metavar="DIR", help="the folder of Parquet files to write")
    add("--address", default="local", help="a Ray cluster's address [default: start Ray here]")
    add("--segment", type=float, metavar="SECONDS", help="a row for each segment of this length")
    add("--classify", action="store_true", help="add each file's genre")
    add("--model", metavar="FILE", help="add each file's genre, using this model")
    options = parser.parse_args(arguments)
    if not options.paths and not options.list:
        parser.error("give a PATH or --list")
    try:
        lines = options.list.read_text("utf-8-sig", "surrogateescape") if options.list else ""
        paths = options.paths + [line for line in lines.split("\n") if line.strip()]
        model = Model.built_in() if options.classify else None
        model = Model.load(options.model) if options.model else model
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        ray.init(options.address, include_dashboard=False if options.address == "local" else None)
        write(extract(paths, segment=options.segment, model=model), options.out)
    except (OSError, InputError, ParameterError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, ParameterError) else 1
    written = pa.dataset.dataset(options.out)
    failed = written.to_table(["path", "error"], pa.dataset.field("error").is_valid()).to_pylist()
    for row in failed:
        print(f"error: {row['path']!r}: {row['error']}", file=sys.stderr)
    print(f"Wrote {written.count_rows()} rows to {options.out}, {len(failed)} of them errors.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
