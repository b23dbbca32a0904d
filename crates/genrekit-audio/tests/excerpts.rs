//! Excerpts are parts of what a full decode gives, and a scan ignores tags.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::process::Command;

use genrekit_audio::{Decoder, Error, scan};

fn encode(path: &Path, options: &str) {
    let demo = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/demo.mp3");
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .args(["-v", "error", "-i", demo, "-ac", "2", "-ar", "44100"])
        .args(options.split_whitespace());
    assert!(ffmpeg.arg(path).status().expect("ffmpeg is installed").success());
}

fn hash(path: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    scan(path, &mut hasher).map(|_| hasher.finish()).expect("a sound file")
}

#[test]
fn excerpts_equal_those_parts_of_the_whole() {
    let folder = tempfile::tempdir().unwrap();
    for (name, options) in [
        ("a.mp3", ""),
        ("low.mp3", "-b:a 32k -write_xing 0"),
        ("a.flac", ""),
        ("a.ogg", ""),
        ("a.m4a", "-aac_pns 0"),
        ("a.wav", ""),
        ("a.aiff", ""),
        ("a.mka", "-c:a flac"),
        ("a.wv", ""),
    ] {
        let path = folder.path().join(name);
        encode(&path, options);
        let whole = Decoder::open(&path).unwrap().read_all().unwrap();
        let found = Decoder::open_excerpts(&path, 1.0, 5.0).unwrap().read_all().unwrap().samples;
        assert_eq!(found.len(), 3 * 44_100, "{name}");
        for (excerpt, start) in found.chunks(44_100).zip([2, 7, 12]) {
            // The encoder's delay in AAC is a frame, and does not count in the whole.
            let start = start * 44_100 - if name.ends_with("m4a") { 1024 } else { 0 };
            let gap = excerpt
                .iter()
                .zip(&whole.samples[start..])
                .map(|(a, b)| (a - b).abs())
                .fold(0.0, f32::max);
            assert!(gap < 1e-4, "{name}: {gap}");
        }
        let seconds = scan(&path, &mut DefaultHasher::new()).unwrap();
        assert!((seconds - whole.seconds()).abs() < 0.1, "{name}: {seconds}");
    }
}

#[test]
fn the_same_frames_hash_differently_if_they_are_trimmed_differently() {
    let folder = tempfile::tempdir().unwrap();
    let [gapless, untrimmed] = ["a.mp3", "b.mp3"].map(|name| folder.path().join(name));
    encode(&gapless, "");
    encode(&untrimmed, "-write_xing 0");
    assert_ne!(hash(&gapless), hash(&untrimmed));
}

#[test]
fn a_cut_off_file_is_noticed_and_only_the_audio_is_hashed() {
    let folder = tempfile::tempdir().unwrap();
    for format in ["mp3", "flac", "ogg", "m4a", "wav"] {
        let [plain, tagged, quieter] =
            ["a", "b", "c"].map(|name| folder.path().join(format!("{name}.{format}")));
        encode(&plain, "-movflags faststart");
        encode(&tagged, "-metadata genre=Polka -metadata title=Another");
        encode(&quieter, "-af volume=0.9");
        assert!(hash(&plain) == hash(&tagged) && hash(&plain) != hash(&quieter), "{format}");

        let bytes = std::fs::read(&plain).unwrap();
        std::fs::write(&plain, &bytes[..bytes.len() * 7 / 8]).unwrap();
        let error =
            Decoder::open_excerpts(&plain, 1.0, 5.0).and_then(Decoder::read_all).unwrap_err();
        assert!(matches!(error.kind(), Error::Truncated(_)), "{error}");
    }
}
