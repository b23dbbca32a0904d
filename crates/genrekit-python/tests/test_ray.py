"""On a real cluster of two nodes, which listens on loopback alone."""

import csv
import io
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pyarrow.dataset
import pytest

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@pytest.fixture(scope="module")
def address():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.add_node(**node)
    yield cluster.address
    cluster.shutdown()


def start(address, *arguments):
    command = [sys.executable, "-m", "genrekit.ray", "--address", address, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def assert_same_rows(folder, printed):
    header, *rows = csv.reader(io.StringIO(printed))
    table = pyarrow.dataset.dataset(folder).to_table().sort_by("index").to_pandas()
    good = table[table["error"].isna()]
    assert good[["filename", "label"]].to_numpy().tolist() == [[row[0], row[-1]] for row in rows]
    expected = np.array([row[1:-1] for row in rows], np.float32)
    assert np.array_equal(good[header[1:-1]].to_numpy(np.float32), expected)
    return table


def test_the_rows_are_the_command_lines_and_train_the_same_model(address, music, command, tmp_path):
    run = start(address, music, "--segment", 3, "--classify", "--out", tmp_path / "rows")
    assert "37 rows" in run.communicate()[0] and run.returncode == 1
    table = assert_same_rows(tmp_path / "rows", command("features", music, "--segment", 3).stdout)
    (broken,) = table[table["error"].notna()].itertuples()
    assert broken.path.endswith("broken.mp3") and "not audio" in broken.error
    first = command("classify", table["path"][0]).stdout.splitlines()[1].split()[-1]
    assert table["predicted_genre"][0] == first

    trained = command("train", tmp_path / "rows", "--out", tmp_path / "a.model")
    assert trained.returncode == 0 and "broken.mp3" in trained.stderr
    command("train", music, "--features", "--segment", 3, "--out", tmp_path / "b.model")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()
    assert (
        "100.0%" in command("evaluate", tmp_path / "rows", "--learner", "knn", "--folds", 2).stdout
    )
    assert start(address, music, "--out", music).wait() == 2


def test_a_worker_that_is_killed_midway_loses_no_row(address, fixtures, command, tmp_path):
    paths = [tmp_path / f"{index}.mp3" for index in range(400)]
    for path in paths:
        path.symlink_to(fixtures / "demo.mp3")
    (tmp_path / "list.txt").write_text("\r\n".join(map(str, paths)) + "\r\n\r\n")
    run = start(address, "--list", tmp_path / "list.txt", "--out", tmp_path / "rows")
    busy = []
    while not busy:
        assert run.poll() is None
        time.sleep(0.05)
        if any(tmp_path.glob(".genrekit-*/new/*.parquet")):
            busy = [
                worker
                for worker in psutil.Process().children(recursive=True)
                if is_extracting(worker)
            ]
    busy[0].send_signal(signal.SIGKILL)
    assert "400 rows" in run.communicate()[0] and run.returncode == 0
    assert_same_rows(tmp_path / "rows", command("features", *paths).stdout)


def is_extracting(process):
    try:
        return "_extract_block" in " ".join(process.cmdline())
    except psutil.Error:
        return False
