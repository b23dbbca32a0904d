//! Encodes files with ffmpeg, and compares our decoding with ffmpeg's.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::*;
use genrekit_audio::*;

/// Runs ffmpeg on `input`, and returns the file that it writes.
fn ffmpeg(input: &Path, options: &str, extension: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let out = folder.path().join("out").with_extension(extension);
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-v", "fatal", "-i"]).arg(input).args(options.split_whitespace());
    assert!(command.arg(&out).status().expect("ffmpeg is installed").success(), "{options}");
    fs::read(out).expect("its output")
}

/// Four seconds of the demo, as mono at 44.1 kHz unless `options` say otherwise.
fn encode(options: &str, extension: &str) -> Vec<u8> {
    ffmpeg(
        &fixture("../demo.mp3"),
        &format!("-t 4 -ac 1 -ar 44100 -map_metadata -1 {options}"),
        extension,
    )
}

fn assert_is_like_ffmpeg(file: &[u8], name: &str) {
    let path = tempfile::NamedTempFile::new().expect("a temporary file");
    fs::write(&path, file).expect("a writable file");
    let expected = decode(&ffmpeg(path.path(), "-c:a pcm_f32le", "wav")).expect("a WAV file");
    let found = Decoder::open(&path)
        .and_then(Decoder::read_all)
        .unwrap_or_else(|error| panic!("{name}: {error}"))
        .samples;
    assert!(
        found.len().abs_diff(expected.len()) <= 2048,
        "{name}: {} for {}",
        found.len(),
        expected.len()
    );
    assert!(snr_db(&found, &expected) > 25.0, "{name}: {}", snr_db(&found, &expected));
}

const ENCODINGS: [(&str, &str); 16] = [
    ("-c:a mp2", "mp2"),
    ("-c:a libvorbis", "webm"),
    ("-c:a libopus -ar 48000", "webm"),
    ("-c:a libopus -ar 48000", "opus"),
    ("-c:a flac", "mka"),
    ("-c:a pcm_s16be", "caf"),
    ("", "wv"),
    ("", "tta"),
    ("", "wma"),
    ("", "w64"),
    ("", "ac3"),
    ("", "eac3"),
    ("-c:a ac3 -f mp4", "m4a"),
    ("-ac 6", "m4a"),
    ("-ar 16000", "spx"),
    ("-c:a libgsm_ms -ar 8000", "wav"),
];

#[test]
fn other_formats_are_decoded_whole_and_refused_when_cut_off() {
    for (options, extension) in ENCODINGS {
        let (file, name) = (encode(options, extension), format!("{extension} {options}"));
        assert_is_like_ffmpeg(&file, &name);
        // The first three state no length.
        let is_noticed = decode(&file[..file.len() * 2 / 3]).is_err();
        assert!(is_noticed || ["mp2", "ac3", "eac3"].contains(&extension), "{name}");
    }
}

#[test]
fn wavpack_with_an_embedded_wav_header_is_not_read_as_wav() {
    let (mut file, wav) = (encode("-sample_fmt s16p", "wv"), encode("-bitexact", "wav"));
    let size = u32::from_le_bytes(file[4..8].try_into().unwrap()) + 46;
    file.splice(4..8, size.to_le_bytes());
    file.splice(32..32, [&[0x21, 22], &wav[..44]].concat());
    assert!(decode(&file).unwrap() == decode(&wav).unwrap());
    let error = Decoder::from_reader(&file[..]).map(drop).unwrap_err().to_string();
    assert_eq!(error, "unsupported: WavPack needs ffmpeg, which is not used on a pipe");
}

#[test]
fn a_change_of_rate_or_channels_keeps_the_length_and_the_pitch() {
    for (extension, first, second) in [
        ("aac", "", "-ar 48000"),
        ("mp3", "-write_xing 0", "-write_xing 0 -ac 2 -ar 32000"),
        ("ogg", "", "-ac 2 -ar 22050"),
    ] {
        let (first, second) = (encode(first, extension), encode(second, extension));
        let found = decode(&[&first[..], &second].concat()).unwrap();
        let second =
            Decoder::from_bytes(second).and_then(|decoder| decoder.resampled(44_100)?.read_all());
        let expected = [decode(&first).unwrap(), second.unwrap().samples].concat();
        assert_eq!(found.len(), expected.len(), "{extension}");
        assert!(snr_db(&found, &expected) > 40.0, "{extension}");
    }
}

#[test]
fn fragments_after_an_edit_list_are_read() {
    let mut file = encode("-frag_duration 1000000 -use_editlist 1 -f mp4", "m4a");
    let at = file.windows(4).position(|name| name == b"elst").unwrap() + 12;
    file.splice(at..at + 8, [1000u32, 0].map(u32::to_be_bytes).concat());
    assert!(decode(&file).unwrap().len() >= 4 * 44_100);
}

#[test]
fn a_playlist_disguised_as_audio_opens_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("other.wv"), encode("", "wv")).unwrap();
    for list in [
        "ffconcat version 1.0\nfile other.wv\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.wv\n",
    ] {
        fs::write(folder.path().join("song.wv"), list).unwrap();
        assert!(load(folder.path().join("song.wv"), 22_050).is_err());
    }
    // A file name is never read as an option or a URL.
    fs::rename(folder.path().join("other.wv"), folder.path().join("-i concat:a|b %d.wv")).unwrap();
    assert_eq!(
        load(folder.path().join("-i concat:a|b %d.wv"), 44_100).unwrap().samples.len(),
        4 * 44_100
    );
}

#[test]
fn an_inverted_channel_does_not_cancel_the_other() {
    let expected = decode(&encode("", "wav")).unwrap();
    let inverted =
        |extension| decode(&encode("-ac 2 -af pan=stereo|c0=c0|c1=-1*c0", extension)).unwrap();
    assert!(snr_db(&inverted("flac"), &expected) > 60.0);
    assert!(snr_db(&inverted("mp3"), &expected) > 15.0);
}
