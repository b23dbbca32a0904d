"""The 57 features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arguments import RATE, Floats, Path, find_audio, jobs, samples
from ._core import resample

FEATURE_NAMES = tuple(_native.feature_names())


def extract(y: ArrayLike, *, sr: float = RATE) -> Floats:
    """The 57 features of a signal, in the order of `FEATURE_NAMES`."""
    return _native.extract(samples(y) if sr == RATE else resample(y, orig_sr=sr, target_sr=RATE))


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A row for each file or segment, as `genrekit features` writes them."""

    values: Floats
    """Shaped (rows, 57)."""
    paths: list[str]
    filenames: list[str]
    lengths: list[int]
    labels: list[str]
    errors: dict[str, str]
    """What is wrong with each file that has no row."""
    artists: list[str | None]
    albums: list[str | None]
    """The album of each row, from its file's tags."""

    def columns(self, *, gtzan_layout: bool = False) -> dict[str, Any]:
        """The columns of GTZAN's table, such as for `pandas.DataFrame`. `artist` and `album` follow
        if any file has either, unless `gtzan_layout` is set."""
        has_artists = not gtzan_layout and any(self.artists + self.albums)
        features = dict(zip(FEATURE_NAMES, self.values.T, strict=True))
        return {
            "filename": self.filenames,
            "length": self.lengths,
            **features,
            "label": self.labels,
            **({"artist": self.artists, "album": self.albums} if has_artists else {}),
        }


def feature_table(
    paths: Path | Iterable[Path], *, segment: float | None = None, n_jobs: int | None = None
) -> FeatureTable:
    """The features of files and of all audio in folders, in parallel. Bad files go in `errors`."""
    files = find_audio(paths)
    rows, values, _ = _native.feature_rows([file[:2] for file in files], segment, jobs(n_jobs))
    good = [(files[file], name, length) for file, name, length, error in rows if error is None]
    tags = _native.artists_and_albums([file[0] for file in files], jobs(n_jobs))
    good_tags = [tags[file] for file, _, _, error in rows if error is None]
    return FeatureTable(
        values,
        paths=[file[0] for file, _, _ in good],
        filenames=[name for _, name, _ in good],
        lengths=[length for _, _, length in good],
        labels=[file[2] for file, _, _ in good],
        errors={files[file][0]: error for file, _, _, error in rows if error is not None},
        artists=[artist for artist, _ in good_tags],
        albums=[album for _, album in good_tags],
    )
