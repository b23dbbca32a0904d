"""Tagging, checking and similar songs, from Python and from beets."""

import json
import os
import shutil
import subprocess
import sys

import genrekit
import mediafile
import pytest


def retag(path, **fields):
    file = mediafile.MediaFile(path)
    file.update(fields)
    file.save()


@pytest.fixture
def library(music, tmp_path):
    """Six artists in folders of their own, three of each genre, with two tracks each."""
    for genre, spellings in (("fast", ["Speed-Metal", "speed metal"]), ("slow", ["Doom"] * 2)):
        for track in range(6):
            artist = f"{genre} band {track // 2}"
            path = tmp_path / "library" / artist / "Debut" / f"{genre} {track}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(music / genre / f"0{track}.wav", path)
            retag(path, artist=artist, album="Debut", genre=spellings[track == 5])
    return tmp_path / "library"


def test_a_library_is_learned_from_its_tags_and_checked(library, command, tmp_path):
    with pytest.raises(genrekit.InputError, match='labels="tags"'):
        genrekit.Model.train(library)
    wrong = library / "slow band 1/Debut/slow 2.wav"
    model = genrekit.Model.train(library, labels="tags")
    assert model.labels == ["Doom", "Speed-Metal"]
    retag(wrong, genre="Speed-Metal")
    doubts = genrekit.check_tags(library, model=model, max_probability=0.34)
    assert (doubts[0]["path"], doubts[0]["genre"]["label"]) == (str(wrong), "Doom")

    found = genrekit.similar([wrong], library, top=3, other_artists=True)
    lines = command("similar", wrong, library, "--top", 3, "--other-artists", "--format", "json")
    assert found == [json.loads(line) for line in lines.stdout.splitlines()]
    assert len(found) == 3 and all(track["artist"] != "slow band 1" for track in found)


@pytest.mark.parametrize("format", ["mp3", "flac", "ogg", "m4a", "wav", "aiff"])
def test_another_tagger_reads_the_genres_and_its_own_changes_survive_undoing(
    fixtures, tmp_path, format
):
    song = tmp_path / f"song.{format}"
    subprocess.run(["ffmpeg", "-v", "error", "-i", fixtures / "demo.mp3", song], check=True)
    retag(song, title="First", genre="Polka")
    [result] = genrekit.tag(song, write=True, overwrite=True, min_confidence=0, second_genre=True)
    written = [result[key]["label"] for key in ("genre", "second_genre") if key in result]
    file = mediafile.MediaFile(song)
    assert (file.genres, file.title) == (written, "First")

    retag(song, title="Second")
    assert genrekit.undo_tags(song, write=True)[0]["restores"] == "Polka"
    file = mediafile.MediaFile(song)
    assert (file.genres, file.title) == (["Polka"], "Second")


def test_beets_sets_genres_on_import_and_on_command(fixtures, tmp_path):
    def beet(*arguments, auto=True):
        settings = {
            "directory": str(tmp_path / "music"),
            "library": str(tmp_path / "library.db"),
            "plugins": ["genrekit"],
            "genrekit": {"auto": auto, "min_confidence": 0},
        }
        (tmp_path / "config.yaml").write_text(json.dumps(settings))
        program = [sys.executable, "-m", "beets", *map(str, arguments)]
        environment = {**os.environ, "BEETSDIR": str(tmp_path)}
        done = subprocess.run(program, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and "error" not in done.stderr, done.stderr
        return done.stdout

    def add(album, auto):
        (tmp_path / album).mkdir()
        for title, genre in (("New", None), ("Mine", "Polka"))[: 1 + auto]:
            song = shutil.copy(fixtures / "demo.mp3", tmp_path / album / f"{title}.mp3")
            retag(song, artist="Ann", album=album, title=title, genre=genre)
        beet("import", "--noautotag", tmp_path / album, auto=auto)

    def genres(album):
        songs = sorted(tmp_path.glob(f"music/*/{album}/*.mp3"))
        return [mediafile.MediaFile(song).genre for song in songs]

    heard = genrekit.tag(fixtures / "demo.mp3", min_confidence=0)[0]["genre"]["label"]
    add("One", auto=True)
    add("Two", auto=False)
    assert genres("One") == ["Polka", heard] and genres("Two") == [None]
    assert heard in beet("genrekit", "--pretend") and genres("Two") == [None]
    assert beet("genrekit", "album:Two") == f"Ann - Two - New: {heard}\n"
    assert genres("Two") == [heard]
    assert beet("list", heard).count("New") == 2 and "Two" in beet("list", "-a", heard)
    assert "genre" not in beet("write", "--pretend")
