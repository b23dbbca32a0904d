//! Compares each format with the WAV file that it was made from, and checks broken files.

mod common;

use std::fs;

use common::*;
use genrekit_audio::*;

const LOSSLESS: [&str; 5] = ["pcm24.wav", "pcm16.au", "pcm16.aiff", "lossless.flac", "alac.m4a"];

#[test]
fn lossless_formats_are_exact() {
    for name in LOSSLESS {
        assert!(samples(name) == samples("stereo.wav"), "{name}");
    }
}

#[test]
fn read_part_does_not_decode_past_its_end() {
    let (whole, file) = (samples("stereo.wav"), fs::read(fixture("stereo.wav")).unwrap());
    let part = |bytes: &[u8], offset, duration| {
        Ok::<_, Error>(Decoder::from_bytes(bytes)?.read_part(offset, duration)?.samples)
    };
    assert!(part(&file, 0.1, None).unwrap() == whole[4410..]);
    assert!(part(&file, 99.0, Some(1.0)).unwrap().is_empty());
    let cut_off = &file[..file.len() * 3 / 4];
    assert!(part(cut_off, 0.02, Some(0.01)).unwrap() == whole[882..][..441]);
    assert!(matches!(part(cut_off, 0.02, None), Err(Error::Truncated(_))));
    for bad in [-1.0, f64::NAN] {
        assert!(matches!(part(&file, bad, None), Err(Error::Parameter { .. })));
        assert!(matches!(part(&file, 0.0, Some(bad)), Err(Error::Parameter { .. })));
    }
}

#[test]
fn lossy_formats_are_close_and_aligned() {
    let original = samples("stereo.wav");
    for name in ["mulaw.au", "lame.mp3", "vorbis.ogg"] {
        assert_eq!(samples(name).len(), original.len(), "{name}");
        assert!(snr_db(&samples(name), &original) > 20.0, "{name}");
    }
    assert_eq!(samples("aac.m4a").len(), original.len());
    assert!(snr_db(&samples("aac.m4a"), &original) > 15.0);
    // ADTS cannot state the encoder's delay of one frame.
    assert!(snr_db(&samples("adts.aac")[1024..], &original) > 15.0);
}

#[test]
fn opus_is_decoded_by_its_own_decoder_or_by_ffmpeg() {
    let (found, original) = (samples("opus.opus"), samples("stereo.wav"));
    assert_eq!(found.len(), original.len());
    // The fixture has only 24 kbit/s, so the bound is low. Misaligned output would score far less.
    assert!(snr_db(&found, &original) > snr_db(&found[2..], &original).max(6.0));
    let from_pipe = Decoder::from_reader(&bytes("opus.opus")[..]).is_ok();
    assert_eq!(from_pipe, cfg!(feature = "opus"));
}

#[test]
fn loading_matches_librosa() {
    let file = bytes("../librosa.safetensors");
    let file = safetensors::SafeTensors::deserialize(&file).unwrap();
    for name in ["stereo.wav", "48000.flac", "8000.flac"] {
        let tensor = file.tensor(&format!("load.{name}")).unwrap();
        let expected =
            Vec::from_iter(tensor.data().as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)));
        let found = load(fixture(name), 22_050).unwrap().samples;
        assert_eq!(found.len(), expected.len(), "{name}");
        assert!(snr_db(&found, &expected) > 60.0, "{name}: {}", snr_db(&found, &expected));
    }
}

#[test]
fn a_reader_and_a_path_decode_to_the_same_samples() {
    for name in ["stereo.wav", "pcm16.au", "pcm16.aiff", "lossless.flac", "lame.mp3", "vorbis.ogg"]
    {
        let signal = Decoder::from_reader(&bytes(name)[..]).unwrap().read_all().unwrap();
        assert_eq!(signal.sample_rate, 44_100);
        assert!(signal.samples == samples(name), "{name}");
    }
}

#[test]
fn no_audio_is_lost_when_a_header_misleads() {
    assert!(samples("headerless-vbr.mp3").len() >= 4 * 44_100);
    for name in ["lame.mp3", "vorbis.ogg"] {
        let joined = decode(&bytes(name).repeat(2)).unwrap();
        assert!(joined.len() >= 2 * samples(name).len(), "{name}");
    }
    // As SoX writes to a pipe, and with an outer size that is a few bytes short.
    for (outer, inner) in [(0x7fff_f024u32, 0x7fff_f000u32), (70_590, 70_560)] {
        let mut wav = bytes("stereo.wav");
        wav.splice(4..8, outer.to_le_bytes());
        wav.splice(40..44, inner.to_le_bytes());
        assert!(decode(&wav).unwrap() == samples("stereo.wav"));
    }
    let mut unknown_length = bytes("pcm16.au");
    unknown_length[8..12].fill(0xff);
    assert!(decode(&unknown_length).unwrap() == samples("stereo.wav"));
}

#[test]
fn cut_off_files_are_errors() {
    for name in LOSSLESS.into_iter().chain(["stereo.wav", "lame.mp3", "vorbis.ogg", "aac.m4a"]) {
        let whole = bytes(name);
        for kept in [10, whole.len() * 3 / 4] {
            assert!(decode(&whole[..kept]).is_err(), "{name} cut to {kept}");
        }
    }
    let error = decode(&bytes("stereo.wav")[..35_324]).unwrap_err();
    assert_eq!(error.to_string(), "cut off: it holds 0.20 s of 0.40 s");
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(&str, &[u8], &str); 3] = [
        ("empty.mp3", b"", "empty: the file has no content"),
        ("text.wav", b"These are not the samples", "unsupported: not audio in a known format"),
        ("header.wav", &bytes("stereo.wav")[..30], "cut off: the file ends inside its header"),
    ];
    for (name, content, cause) in cases {
        let path = folder.path().join(name);
        fs::write(&path, content).unwrap();
        let error = load(&path, 22_050).unwrap_err();
        assert_eq!(error.to_string(), format!("{}: {cause}", path.display()));
    }
    let missing = load(folder.path().join("missing.wav"), 22_050).unwrap_err();
    assert!(matches!(missing.kind(), Error::Io(_)));
}

#[test]
fn written_wav_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.wav");
    let signal = Signal { samples: vec![0.0, 0.25, -1.0, 1.5, 1e-6], sample_rate: 8000 };
    write_wav_float(&path, &signal).unwrap();
    assert_eq!(load(&path, 8000).unwrap(), signal);

    let mut with_nan = fs::read(&path).unwrap();
    with_nan.splice(with_nan.len() - 4.., f32::NAN.to_le_bytes());
    assert!(matches!(decode(&with_nan), Err(Error::Malformed(_))));

    write_wav(&path, &signal).unwrap();
    assert_eq!(load(&path, 8000).unwrap().samples, [0.0, 0.25, -1.0, 32767.0 / 32768.0, 0.0]);
}
