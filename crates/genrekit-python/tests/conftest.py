"""`cargo xtask test` installs the wheel, and names the command line in GENREKIT_COMMAND."""

import os
import subprocess
import wave
from pathlib import Path

import genrekit
import numpy as np
import pytest

FIXTURES = Path(__file__).parents[3] / "fixtures"


@pytest.fixture(scope="session")
def fixtures():
    return FIXTURES


@pytest.fixture(scope="session")
def command():
    def run(*arguments):
        program = os.environ.get("GENREKIT_COMMAND", "genrekit")
        return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    """Two genres of six tracks each, and one broken file."""
    folder, (demo, _) = tmp_path_factory.mktemp("music"), genrekit.load(FIXTURES / "demo.mp3")
    for genre, least_rate in (("fast", 36_000), ("slow", 11_000)):
        (folder / genre).mkdir()
        for track in range(6):
            # At one speed, the tracks would be copies of each other.
            rate = least_rate + least_rate // 10 * track
            with wave.open(str(folder / genre / f"0{track}.wav"), "wb") as file:
                file.setparams((1, 2, rate, 0, "NONE", ""))
                samples = np.resize(demo[track * 7000 :], 7 * rate)
                file.writeframes((samples * 30_000).astype("<i2").tobytes())
    (folder / "slow/broken.mp3").write_text("not audio")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """The tests leave the user's cache and history alone."""
    for name in ("GENREKIT_CACHE_DIR", "GENREKIT_HISTORY_DIR"):
        os.environ[name] = str(tmp_path_factory.mktemp(name))
