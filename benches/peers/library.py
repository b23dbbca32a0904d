"""Whole songs and large libraries, from the command's start to its exit."""

import os
import struct
import subprocess
from functools import partial
from pathlib import Path

from race import Contender, ffmpeg, header, milliseconds, race, row, timed

FORMATS = {
    "MP3": ("mp3", "-b:a 192k"),
    "FLAC": ("flac", ""),
    "AAC": ("m4a", "-b:a 192k"),
    "Vorbis": ("ogg", "-q:a 5"),
}


def run(*command: object, cache: Path | None = None) -> Contender:
    env = {**os.environ, "GENREKIT_CACHE_DIR": str(cache or "")}
    words = [str(word) for word in command]
    return timed(partial(subprocess.run, words, env=env, check=True, stdout=subprocess.DEVNULL))


def songs(program: Path, music: Path, folder: Path) -> None:
    """A four-minute song on one thread, without the cache, beside ffmpeg's decoding alone."""
    header("Format", "`classify`", "With `--whole-songs`", "ffmpeg only decodes", "Speed-up")
    for name, (extension, options) in FORMATS.items():
        song = ffmpeg(music, folder / f"four.{extension}", f"-t 240 -ar 44100 -ac 2 {options}")
        classify = [program, "classify", "--no-cache", "--jobs", 1, song]
        times = race(
            {
                "excerpts": run(*classify),
                "whole": run(*classify, "--whole-songs"),
                "ffmpeg": run(
                    "ffmpeg", "-v", "fatal", "-threads", 1, "-i", song, "-f", "null", "-"
                ),
            }
        )
        row(name, *map(milliseconds, times.values()), f"{times['ffmpeg'] / times['excerpts']:.1f}")


def second_run(program: Path, music: Path, folder: Path, count: int = 50_000) -> None:
    """Files that are in the cache, on all cores. Each is a short clip with audio of its own."""
    tags = "-metadata artist=A0000 -metadata album=B0000 -metadata genre=Rock"
    clip = ffmpeg(music, folder / "short.wav", f"-ss 5 -t 1 -ar 16000 -ac 1 {tags}").read_bytes()
    for index in range(count):
        artist, album = f"A{index // 30:04}", f"B{index // 10:04}"
        path = folder / "library" / artist / album / f"{index}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        named = clip.replace(b"A0000", artist.encode()).replace(b"B0000", album.encode())
        named = named.replace(b"Rock", [b"Rock", b"Jazz", b"Soul"][index // 30 % 3])
        path.write_bytes(named[:-4] + struct.pack("<I", index))
    library, cache = folder / "library", folder / "cache"
    jobs = {
        "`classify`": run(program, "classify", library, cache=cache),
        "`tag`": run(program, "tag", library, cache=cache),
        "`check`": run(program, "check", library, cache=cache),
        "`similar`": run(program, "similar", music, library, cache=cache),
    }
    jobs["`classify`"]()
    header(f"{count:,} files in the cache", "Time")
    for name, seconds in race(jobs).items():
        row(name, milliseconds(seconds))
