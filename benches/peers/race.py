"""Times genrekit and its peers alternately, so that both run under the same load."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

# A contender runs its job once, and returns the seconds that it took.
Contender = Callable[[], float]


class Worker:
    """A process that answers each job with its time, such as benches/peers/main.rs."""

    def __init__(self, command: Sequence[object], env: Mapping[str, str] | None = None) -> None:
        pipe, arguments = subprocess.PIPE, [str(part) for part in command]
        self.process = subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True, env=env)

    def close(self) -> None:
        self.process.communicate()

    def run(self, *job: object) -> tuple[float, list[int]]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([str(part) for part in job]), file=self.process.stdin, flush=True)
        seconds, classes = json.loads(self.process.stdout.readline())
        return seconds, classes

    def contender(self, *job: object) -> Contender:
        return lambda: self.run(*job)[0]


def all_cores() -> dict[str, str]:
    """The environment, without the variables that limit libraries to one thread."""
    return {key: value for key, value in os.environ.items() if "_NUM_THREADS" not in key}


def with_huge_pages() -> dict[str, str]:
    """All cores, and huge pages for libtorch, as the genrekit command asks for them."""
    return {**all_cores(), "THP_MEM_ALLOC_ENABLE": "1"}


def peak_memory(process: subprocess.Popen[Any]) -> str:
    """The peak memory of a running process so far. It is empty except on Linux."""
    status = Path(f"/proc/{process.pid}/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return f"{int(found[1]) >> 10:,} MB" if found else ""


def timed(job: Callable[[], object]) -> Contender:
    def contender() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return contender


def race(contenders: Mapping[str, Contender], turn: float = 0.33) -> dict[str, float]:
    """Each contender's best time. Each gets three turns of `turn` seconds, or of one run."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(3):
        for name, contender in contenders.items():
            end = time.perf_counter() + turn
            while time.perf_counter() < end:
                best[name] = min(best[name], contender())
    return best


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f} ms" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def ffmpeg(source: Path, target: Path, options: str) -> Path:
    """Converts a file, repeating it if the options ask for more than it holds."""
    loop = ["-stream_loop", "-1"] if "-t" in options.split() else []
    command = ["ffmpeg", "-v", "error", "-y", *loop, "-i", str(source), "-vn", *options.split()]
    subprocess.run([*command, str(target)], check=True)
    return target
