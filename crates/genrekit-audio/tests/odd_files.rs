//! Unusual and damaged audio files, like those that real programs write.

mod common;

use common::*;
use genrekit_audio::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The interleaved samples of `stereo.wav`.
fn pcm() -> Vec<i16> {
    bytes("stereo.wav")[44..].as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair)).collect()
}

fn chunk(name: &str, content: &[u8]) -> Vec<u8> {
    let size = (content.len() as u32).to_le_bytes();
    [name.as_bytes(), &size, content, &[0][..content.len() % 2]].concat()
}

fn format(tag: u16, channels: u16, rate: u32, bits: u16, extra: &[u8]) -> Vec<u8> {
    let frame = channels * bits / 8;
    let words = [tag, channels].map(u16::to_le_bytes).concat();
    let rates = [rate, rate * u32::from(frame)].map(u32::to_le_bytes).concat();
    chunk("fmt ", &[&words, &rates, &[frame, bits].map(u16::to_le_bytes).concat(), extra].concat())
}

fn wav(chunks: &[&[u8]]) -> Vec<u8> {
    chunk("RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
}

fn data<const N: usize>(encode: impl Fn(i16) -> [u8; N]) -> Vec<u8> {
    chunk("data", &Vec::from_iter(pcm().into_iter().flat_map(encode)))
}

#[test]
fn every_form_of_wav_is_the_same_signal() {
    let (plain, samples16) = (format(1, 2, 44_100, 16, &[]), data(i16::to_le_bytes));
    let extension = b"\x16\0\x10\0\x03\0\0\0\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
    let (junk, tags) = (chunk("JUNK", b"odd"), chunk("LIST", b"INFO"));
    let with_size = |size: u32| [b"data", &size.to_le_bytes(), &samples16[8..]].concat();
    let sizes = [0, samples16.len() as u64 - 8, 17_640].map(u64::to_le_bytes).concat();
    let mut rf64 = wav(&[
        &chunk("ds64", &[&sizes[..], &[0; 4]].concat()),
        &plain,
        &with_size(u32::MAX),
        &tags,
    ]);
    rf64[..8].copy_from_slice(b"RF64\xff\xff\xff\xff");
    for (name, file) in [
        ("extensible", wav(&[&format(0xfffe, 2, 44_100, 16, extension), &samples16])),
        ("18 bytes", wav(&[&format(1, 2, 44_100, 16, &[0; 2]), &samples16])),
        ("20 bytes", wav(&[&format(1, 2, 44_100, 16, &[2, 0, 0, 0]), &samples16])),
        ("50 bytes", wav(&[&format(1, 2, 44_100, 16, &[0; 34]), &samples16])),
        (
            "32 bits",
            wav(&[&format(1, 2, 44_100, 32, &[]), &data(|x| (i32::from(x) << 16).to_le_bytes())]),
        ),
        (
            "float",
            wav(&[
                &format(3, 2, 44_100, 32, &[]),
                &data(|x| (f32::from(x) / 32768.0).to_le_bytes()),
            ]),
        ),
        (
            "double",
            wav(&[
                &format(3, 2, 44_100, 64, &[0; 9][..2]),
                &data(|x| (f64::from(x) / 32768.0).to_le_bytes()),
            ]),
        ),
        (
            "ALSA's 24 bits in 32",
            wav(&[
                &[&format(1, 2, 44_100, 32, &[])[..22], &[24, 0]].concat(),
                &data(|x| ((i32::from(x) << 8) & 0xff_ffff).to_le_bytes()),
            ]),
        ),
        ("other chunks", wav(&[&junk, &plain, &junk, &samples16, &tags])),
        ("size 0", wav(&[&plain, &with_size(0)])),
        ("size of all ones", wav(&[&plain, &with_size(u32::MAX)])),
        ("arecord's size", wav(&[&plain, &with_size(1 << 31)])),
        ("RF64", rf64.clone()),
    ] {
        let decoded = decode(&file).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(decoded == samples("stereo.wav"), "{name}");
    }
    let bytes8 = wav(&[&format(1, 2, 44_100, 8, &[]), &data(|x| [((x >> 8) + 128) as u8])]);
    let gaps =
        decode(&bytes8).unwrap().into_iter().zip(samples("stereo.wav")).map(|(a, b)| (a - b).abs());
    assert!(gaps.fold(0.0, f32::max) < 1.0 / 128.0);
    assert!(matches!(decode(&rf64[..40_000]), Err(Error::Truncated(_))));
    assert!(matches!(decode(&wav(&[&plain, &chunk("data", &[]), &tags])), Err(Error::Empty(_))));
}

#[test]
fn a_click_keeps_its_time_at_any_rate_and_channel_count() {
    for (channels, rate) in
        [(1, 8000), (2, 11_025), (3, 32_000), (6, 96_000), (8, 192_000), (32, 48_000)]
    {
        let frame = |n: u32| vec![if n == rate / 5 { 20_000i16 } else { 0 }; channels.into()];
        let content = Vec::from_iter((0..rate).flat_map(frame).flat_map(i16::to_le_bytes));
        let file = wav(&[&format(1, channels, rate, 16, &[]), &chunk("data", &content)]);
        let found =
            Decoder::from_bytes(file).and_then(|decoder| decoder.resampled(22_050)?.read_all());
        let found = found.unwrap_or_else(|error| panic!("{channels} channels: {error}")).samples;
        let loudest = (0..found.len()).max_by(|&a, &b| found[a].total_cmp(&found[b]));
        assert_eq!((found.len(), loudest), (22_050, Some(4410)), "{rate} Hz");
    }
}

#[test]
fn au_decodes_floats_and_enforces_its_limits() {
    let au = |words: [u32; 5], content: &[u8]| {
        [b".snd", &words.map(u32::to_be_bytes).concat()[..], content].concat()
    };
    let floats =
        Vec::from_iter(pcm().into_iter().flat_map(|x| (f32::from(x) / 32768.0).to_be_bytes()));
    assert!(decode(&au([24, u32::MAX, 6, 44_100, 2], &floats)).unwrap() == samples("stereo.wav"));
    for (rate, channels) in [(999, 2), (u32::MAX, 2), (44_100, 257), (44_100, u32::MAX)] {
        assert!(matches!(
            decode(&au([24, u32::MAX, 6, rate, channels], &floats)),
            Err(Error::Limit(_))
        ));
    }
    assert!(matches!(
        decode(&au([24, u32::MAX - 1, 6, 44_100, 2], &floats)),
        Err(Error::Truncated(_))
    ));
}

#[test]
fn tags_and_junk_in_mp3_are_not_decoded_as_audio() {
    let (mp3, mut random) = (bytes("lame.mp3"), ChaCha8Rng::seed_from_u64(0));
    let sync =
        |from: usize| from + mp3[from..].windows(2).position(|pair| pair == [0xff, 0xfb]).unwrap();
    let music = &mp3[sync(0)..];
    // Like a JPEG, the cover is full of bytes that could start a frame.
    let cover =
        Vec::from_iter((0..16_000).map(|n| if n % 40 == 0 { 0xff } else { random.random::<u8>() }));
    let picture =
        [b"ID3\x03\0\0\0\0\x7d\x0aAPIC\0\0\x3e\x80\0\0\0image/jpeg\0\x03\0", &cover[14..]].concat();
    let version_1 = [b"TAG", &[b' '; 125][..]].concat();
    let item = [&16_000u32.to_le_bytes(), &b"\x02\0\0\0Cover Art (Front)\0"[..], &cover].concat();
    let ape_part = |flags| {
        [
            &b"APETAGEX"[..],
            &[2000, item.len() as u32 + 32, 1, flags, 0, 0].map(u32::to_le_bytes).concat(),
        ]
        .concat()
    };
    let ape = [ape_part(0xa000_0000), item.clone(), ape_part(0x8000_0000)].concat();
    let (before, after) = mp3.split_at(sync(5000));
    for (name, file) in [
        ("cover art", [&picture, music].concat()),
        ("ID3v1", [music, &version_1].concat()),
        ("APE", [music, &ape, &version_1].concat()),
        ("junk", [before, b"these bytes are no frame", &[0; 300], after].concat()),
    ] {
        let decoded = decode(&file).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(decoded.len(), samples("lame.mp3").len(), "{name}");
        assert!(snr_db(&decoded, &samples("lame.mp3")) > 100.0, "{name}");
    }
}

#[test]
fn itunes_states_the_delay_in_a_tag() {
    let mp4_box = |name: &[u8], content: &[u8]| {
        [&(content.len() as u32 + 8).to_be_bytes(), name, content].concat()
    };
    let parts = [
        mp4_box(b"mean", b"\0\0\0\0com.apple.iTunes"),
        mp4_box(b"name", b"\0\0\0\0iTunSMPB"),
        mp4_box(b"data", b"\0\0\0\x01\0\0\0\0 00000000 00000840 000001CA 0000000000003E00"),
    ];
    let (note, mut file) = (mp4_box(b"----", &parts.concat()), bytes("aac.m4a"));
    // The tags are the last part of the index, which is the last part of the file.
    for name in [b"moov", b"udta", b"meta", b"ilst"] {
        let at = file.windows(4).rposition(|found| found == name).unwrap() - 4;
        let size = file[at..].first_chunk_mut::<4>().unwrap();
        *size = (u32::from_be_bytes(*size) + note.len() as u32).to_be_bytes();
    }
    assert!(
        decode(&[file, note].concat()).unwrap() == samples("aac.m4a")[0x840 - 1024..][..0x3e00]
    );
}

#[test]
fn he_aac_is_left_to_ffmpeg_although_no_header_announces_it() {
    let (adts, mut file) = (bytes("adts.aac"), Vec::new());
    let mut rest = &adts[..];
    while let [_, _, _, a, b, c, ..] = *rest {
        let length = usize::from(a & 3) << 11 | usize::from(b) << 3 | usize::from(c) >> 5;
        let mut bits = String::from_iter(
            rest.split_off(..length).unwrap().iter().map(|byte| format!("{byte:08b}")),
        );
        // Insert a three-byte fill element of type 1101 before the closing 111.
        bits.truncate(bits.rfind('1').unwrap() - 2);
        bits += &["110", "0011", "1101", "01010011000110100101", "111", "0000000"].concat();
        bits.replace_range(30..43, &format!("{:013b}", bits.len() / 8));
        file.extend(
            (0..bits.len() / 8).map(|at| u8::from_str_radix(&bits[8 * at..][..8], 2).unwrap()),
        );
    }
    let error = Decoder::from_reader(&file[..]).map(drop).unwrap_err().to_string();
    assert!(error.starts_with("unsupported: ADTS with the HE-AAC codec needs ffmpeg"), "{error}");
}

#[test]
fn corrupt_files_give_finite_samples_or_an_error() {
    let mut names =
        Vec::from_iter(fixture("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()));
    names.sort();
    let (mut random, mut errors) = (ChaCha8Rng::seed_from_u64(1), 0);
    for name in names.iter().cycle().take(2000) {
        let mut file = bytes(name.to_str().unwrap());
        for _ in 0..random.random_range(1..12) {
            // Most of a format's structure is at its two ends.
            let (near, length) = (random.random_range(0..file.len().min(700)), file.len());
            let at = [near, length - 1 - near, random.random_range(0..length)]
                [random.random_range(0..3)];
            match random.random_range(0..12) {
                0 => file.truncate(at + 1),
                1..4 => file[at..(at + 4).min(length)].fill(0xff),
                _ => file[at] = random.random(),
            }
        }
        // A reader avoids the ffmpeg fallback, which would take most of the time. MP4 needs to
        // seek.
        let is_mp4 = name.as_encoded_bytes().ends_with(b"m4a");
        match if is_mp4 { Decoder::from_bytes(&file) } else { Decoder::from_reader(&file[..]) }
            .and_then(Decoder::read_all)
        {
            Ok(Signal { samples, .. }) => assert!(samples.iter().all(|sample| sample.is_finite())),
            Err(_) => errors += 1,
        }
    }
    assert!((200..1800).contains(&errors), "{errors}");
}

#[test]
fn whole_files_with_misleading_metadata_are_read_without_ffmpeg() {
    let piped =
        |file: &[u8]| Decoder::from_reader(file).and_then(Decoder::read_all).unwrap().samples;
    let flac = bytes("lossless.flac");
    let odd_cue_sheet = [&flac[..42], b"\x05\0\0\x09not a cue", &flac[42..]].concat();
    for file in [odd_cue_sheet, [&flac[..], b"TAG", &[0; 125]].concat()] {
        assert!(piped(&file) == samples("stereo.wav") && decode(&file).unwrap() == piped(&file));
    }
    let (mp3, music) = (bytes("lame.mp3"), samples("lame.mp3"));
    let count_at = mp3.windows(4).position(|mark| mark == b"Info" || mark == b"Xing").unwrap() + 8;
    for count in [0u32, 2, 4000] {
        let found = piped(&[&mp3[..count_at], &count.to_be_bytes(), &mp3[count_at + 4..]].concat());
        assert!(found.len().abs_diff(music.len()) <= 2304, "{count}");
    }
}

#[test]
fn a_recording_of_an_ogg_stream_has_no_last_page() {
    use genrekit_formats::ogg::Page;
    let file = bytes("vorbis.ogg");
    let mut source = genrekit_formats::Lookahead::new(&file[..]);
    let pages = std::iter::from_fn(|| Page::read(&mut source).unwrap());
    let open = Vec::from_iter(
        pages.flat_map(|page| Page { flags: page.flags & !Page::LAST, ..page }.to_bytes()),
    );
    assert!(snr_db(&decode(&open).unwrap(), &samples("vorbis.ogg")) > 100.0);
    assert!(decode(&open).unwrap().len() >= samples("vorbis.ogg").len());
}

#[test]
fn mixed_blocks_in_mp3_are_left_to_ffmpeg() {
    let mut mp3 = bytes("headerless-vbr.mp3");
    let at = mp3.windows(2).position(|pair| matches!(pair, [0xff, 0xfb | 0xf3])).unwrap();
    mp3[at + 8..at + 13].fill(0xff);
    let error = Decoder::from_reader(&mp3[..]).and_then(Decoder::read_all).unwrap_err().to_string();
    assert!(error.contains("mixed blocks"), "{error}");
}
