import csv
import io
import sys
import threading

import genrekit
import numpy as np
import pytest
from genrekit import feature
from safetensors.numpy import load_file


@pytest.fixture(scope="module")
def y(fixtures):
    return genrekit.load(fixtures / "clip.wav")[0]


@pytest.mark.parametrize(
    ("case", "length", "sr", "frames", "bands"),
    [
        ("default", 88_200, 22_050, {}, {}),
        (
            "speech",
            12_000,
            16_000,
            {"n_fft": 400, "hop_length": 160, "pad_mode": "reflect"},
            {"n_mels": 40},
        ),
        (
            "unpadded",
            30_000,
            44_100,
            {"n_fft": 1024, "hop_length": 300, "center": False},
            {"n_mels": 48, "htk": True},
        ),
    ],
)
def test_librosas_arguments_give_its_values(fixtures, y, case, length, sr, frames, bands):
    expected, y = load_file(fixtures / "librosa.safetensors"), y[:length]
    magnitude = np.abs(genrekit.stft(y, **frames))
    decibels = genrekit.power_to_db(feature.melspectrogram(y=y, sr=sr, **frames, **bands))
    framed = {key.replace("n_fft", "frame_length"): value for key, value in frames.items()}
    for name, found in [
        ("mfcc", feature.mfcc(y=y, sr=sr, **frames, **bands)),
        ("mfcc", feature.mfcc(S=decibels)),
        ("chroma", feature.chroma_stft(y=y, sr=sr, **frames)),
        ("chroma", feature.chroma_stft(S=magnitude**2, sr=sr)),
        ("centroid", feature.spectral_centroid(y=y, sr=sr, **frames)),
        ("centroid", feature.spectral_centroid(S=magnitude, sr=sr)),
        ("bandwidth", feature.spectral_bandwidth(y=y, sr=sr, **frames)),
        ("rolloff", feature.spectral_rolloff(y=y, sr=sr, **frames)),
        ("rms", feature.rms(y=y, **framed)),
    ]:
        wanted = expected[f"{case}.{name}"].reshape({"mfcc": 20, "chroma": 12}.get(name, 1), -1)
        assert found.shape == wanted.shape, name
        assert np.abs(found - wanted).max() <= 1e-5 * np.abs(wanted).max(), name


def test_the_series_sum_up_to_the_57_features(y):
    summary = dict(zip(genrekit.FEATURE_NAMES, genrekit.extract(y), strict=True))
    harmonic, percussive = genrekit.effects.hpss(y)
    onsets = genrekit.onset.onset_strength(y=y, aggregate=np.median)
    for name, value in [
        ("harmony_var", harmonic.var()),
        ("perceptr_var", percussive.var()),
        ("zero_crossing_rate_mean", feature.zero_crossing_rate(y).mean()),
        ("tempo", feature.tempo(onset_envelope=onsets).item()),
    ]:
        assert summary[name] == pytest.approx(value, rel=1e-5)
    assert feature.tempo(y=y).shape == (1,) and genrekit.estimate_tuning(y=y) == pytest.approx(
        0.12, abs=0.03
    )
    assert np.abs(genrekit.istft(genrekit.stft(y), length=len(y)) - y).max() < 1e-6
    assert genrekit.power_to_db([100.0, 1.0, 0.0], ref=np.max).round().tolist() == [0, -20, -80]
    assert len(genrekit.istft(genrekit.stft(y))) == len(y) // 512 * 512


def test_loading_and_any_layout_of_floats(fixtures, y):
    own, rate = genrekit.load(fixtures / "formats/stereo.wav", sr=None)
    halved = genrekit.resample(own, orig_sr=rate, target_sr=22_050)
    assert rate == 44_100 and np.array_equal(
        halved, genrekit.load(fixtures / "formats/stereo.wav")[0]
    )
    assert np.array_equal(
        genrekit.load(fixtures / "clip.wav", offset=1, duration=2)[0], y[22_050:66_150]
    )
    for other in (y.astype(np.float64), np.repeat(y, 2)[::2], y.tolist()):
        assert np.array_equal(feature.rms(y=other), feature.rms(y=y))


@pytest.mark.parametrize("segment", [None, 3])
def test_the_table_is_the_command_lines(music, command, segment):
    table = genrekit.feature_table(music, segment=segment)
    printed = command("features", music, *(["--segment", segment] if segment else [])).stdout
    header, *rows = csv.reader(io.StringIO(printed))
    assert list(table.columns()) == header
    assert [(row[0], row[-1]) for row in rows] == list(
        zip(table.filenames, table.labels, strict=True)
    )
    assert np.array_equal(table.values, np.array([row[2:-1] for row in rows], np.float32))
    assert list(table.errors) == [str(music / "slow/broken.mp3")]


def test_errors_are_exceptions(music, y):
    with pytest.raises(FileNotFoundError, match="missing.mp3"):
        genrekit.load("missing.mp3")
    for call in (
        lambda: genrekit.load(music / "slow/broken.mp3"),
        lambda: feature.mfcc(y=y * np.nan),
        lambda: genrekit.resample(y * np.nan, orig_sr=8000, target_sr=16_000),
        lambda: genrekit.extract(y[:0]),
    ):
        with pytest.raises(genrekit.InputError):
            call()
    for options in (
        {"y": np.stack([y, y])},
        {"y": [1, 2]},
        {},
        {"y": y, "n_fft": -1},
        {"y": y, "n_mels": 9999},
    ):
        with pytest.raises(genrekit.ParameterError):
            feature.melspectrogram(**options)
    with pytest.raises(TypeError, match="window"):
        feature.melspectrogram(y=y, window="hamming")


def test_empty_mel_bands_warn_every_time_and_are_zero(y):
    for _ in range(2):
        with pytest.warns(UserWarning, match="11 of 128 mel bands"):
            power = feature.melspectrogram(y=y, sr=44_100, n_fft=512)
    assert list(np.flatnonzero(power.max(1) == 0)) == [0, 3, 6, 9, 14, 17, 20, 23, 28, 31, 36]


def test_the_table_has_the_tags_artists_as_the_command_lines_has(fixtures, command, tmp_path):
    song = tmp_path / "song.mp3"
    song.write_bytes((fixtures / "demo.mp3").read_bytes() + b"TAG" + bytes(30) + b"Ann" + bytes(92))
    table = genrekit.feature_table(song)
    header, row = csv.reader(io.StringIO(command("features", song).stdout))
    assert (list(table.columns()), table.artists, row[-2:]) == (header, ["Ann"], ["Ann", ""])
    assert list(table.columns(gtzan_layout=True))[-1] == "label"


def test_other_threads_run_meanwhile(y):
    long, order, interval = np.tile(y, 200), [], sys.getswitchinterval()
    # Now a thread gives way only where it releases the GIL.
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=lambda: (genrekit.extract(long), order.append("work")))
        thread.start()
        order.append("main")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert order == ["main", "work"]
