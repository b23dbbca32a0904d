//! Setting a genre changes nothing else.

use std::io::Cursor;

use genrekit_library::{Field, SongTags, Tags, apply_patch, read_tags, with_field, with_genre};
use lofty::picture::{MimeType, Picture};
use lofty::prelude::*;
use lofty::probe::Probe;
use lofty::tag::Tag;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("../../fixtures/formats/{name}")).expect("the fixture exists")
}

fn genre_of(file: &[u8]) -> Tags {
    read_tags(Cursor::new(file)).expect("valid tags")
}

fn main_tag(file: &[u8]) -> Tag {
    let song = Probe::new(Cursor::new(file))
        .guess_file_type()
        .expect("memory")
        .read()
        .expect("valid tags");
    song.primary_tag().cloned().unwrap_or_else(|| Tag::new(song.primary_tag_type()))
}

/// An MP3 file with no tag at all.
fn frames() -> Vec<u8> {
    let mp3 = fixture("lame.mp3");
    mp3[mp3.windows(2).position(|pair| pair == [0xff, 0xfb]).expect("a frame")..].to_vec()
}

#[test]
fn each_format_keeps_its_other_tags_and_its_cover() {
    for name in [
        "lame.mp3",
        "lossless.flac",
        "vorbis.ogg",
        "opus.opus",
        "aac.m4a",
        "alac.m4a",
        "stereo.wav",
    ] {
        let (mut tag, mut file) = (main_tag(&fixture(name)), Cursor::new(fixture(name)));
        tag.set_title("Ünï =<b>".into());
        tag.set_track(7);
        tag.insert_text(ItemKey::MusicBrainzReleaseId, "an identifier".into());
        let cover = [b"\xff\xd8\xff\xe0", &[0xff; 9000][..]].concat();
        tag.push_picture(Picture::unchecked(cover).mime_type(MimeType::Jpeg).build());
        tag.save_to(&mut file, Default::default()).unwrap();
        let (mut file, before) = (file.get_ref().clone(), main_tag(file.get_ref()));
        assert_eq!((genre_of(&file), before.picture_count()), (Tags::NoGenre, 1), "{name}");

        for genre in ["jazz", "Música popular"] {
            file = with_genre(&file, genre).unwrap();
            let mut after = main_tag(&file);
            assert_eq!(Vec::from_iter(after.take_strings(ItemKey::Genre)), [genre], "{name}");
            assert!(
                after.item_count() == before.item_count()
                    && before.items().all(|item| after.items().any(|kept| kept == item)),
                "{name}"
            );
            assert_eq!(after.pictures(), before.pictures(), "{name}");
        }
    }
}

#[test]
fn no_other_format_is_mistaken_for_mp3() {
    for magic in [b".snd", b"OggS", b"RF64"] {
        let file = [&magic[..], &[1; 60], &frames()].concat();
        assert_eq!(genre_of(&file), Tags::Unsupported);
        assert!(with_genre(&file, "jazz").is_err());
    }
}

#[test]
fn m4a_keeps_the_widths_of_numbers_and_quicktime_tags_are_left_alone() {
    use lofty::mp4::{Atom, AtomData, AtomIdent, DataType, Ilst};
    let (mut tag, mut file) = (Ilst::new(), Cursor::new(fixture("aac.m4a")));
    for (name, data) in [(b"tmpo", vec![0, 120]), (b"plID", vec![7; 8])] {
        tag.insert(Atom::new(
            AtomIdent::Fourcc(*name),
            AtomData::Unknown { code: DataType::BeSignedInteger, data },
        ));
    }
    tag.save_to(&mut file, Default::default()).unwrap();
    let mut tagged = with_genre(file.get_ref(), "jazz").unwrap();
    let find = |file: &[u8], part: &[u8]| file.windows(part.len()).position(|found| found == part);
    assert!(find(&tagged, b"\0\0\0\x1atmpo").and(find(&tagged, &[7; 8])).is_some());

    let handler = find(&tagged, b"mdir").unwrap();
    tagged[handler - 12..handler - 8].copy_from_slice(b"keys");
    assert!(with_genre(&tagged, "rock").unwrap_err().to_string().contains("QuickTime"));
}

#[test]
fn id3_frames_stay_byte_for_byte_in_every_version() {
    for version in [2, 3, 4] {
        let frame = |name: &str, content: &[u8]| match version {
            2 => [&name.as_bytes()[..3], &[0, 0, content.len() as u8], content].concat(),
            _ => [name.as_bytes(), &[0, 0, 0, content.len() as u8, 0, 0], content].concat(),
        };
        // An invalid year, a repeated frame and a non-standard frame.
        let kept = [
            frame("TYER", b"\0late 90s"),
            frame("TPE1", b"\0One"),
            frame("TPE1", b"\0Two"),
            frame("XSOP", b"\x07"),
        ]
        .concat();
        let body = [frame("TCON", b"\0(17)"), kept.clone(), vec![0; 9]].concat();
        let file =
            [b"ID3", &[version, 0, 0, 0, 0, 0, body.len() as u8][..], &body, &frames()].concat();
        assert_eq!(genre_of(&file), Tags::Genre("Rock".into()));

        let tagged = with_genre(&file, "Forró").unwrap();
        assert_eq!((genre_of(&tagged), tagged[3]), (Tags::Genre("Forró".into()), version));
        assert!(tagged.ends_with(&[kept, vec![0; 9], frames()].concat()));
    }
}

#[test]
fn an_id3v1_tag_is_read_and_copied_to_the_new_tag() {
    let with_old_tag = |genre| [&frames()[..], b"TAGOld title   ", &[0; 112], &[genre]].concat();
    assert_eq!(genre_of(&with_old_tag(8)), Tags::Genre("Jazz".into()));
    let tagged = with_genre(&with_old_tag(255), "disco").unwrap();
    assert!(tagged.ends_with(&with_old_tag(255)));
    assert_eq!(main_tag(&tagged).title().as_deref(), Some("Old title"));
}

#[test]
fn a_genre_that_would_read_back_as_another_is_an_error() {
    // ID3 reads a number as one of its listed genres.
    assert!(with_genre(&fixture("lame.mp3"), "17").is_err());
}

#[test]
fn several_values_are_set_removed_and_taken_back() {
    let mut files = Vec::from(
        ["lame.mp3", "lossless.flac", "vorbis.ogg", "opus.opus", "aac.m4a", "stereo.wav"]
            .map(fixture),
    );
    // An odd chunk at the end lacks its padding, and this list has a genre of its own.
    let wav = fixture("stereo.wav");
    for chunks in [&b"note\x01\0\0\0a"[..], b"LIST\x10\0\0\0INFOIGNR\x04\0\0\0Ska\0"] {
        let size = (wav.len() + chunks.len() - 8) as u32;
        files.push([b"RIFF", &size.to_le_bytes()[..], &wav[8..], chunks].concat());
    }
    for (index, file) in files.into_iter().enumerate() {
        let (mut current, mut undo) = (file.clone(), Vec::new());
        for (field, key, values) in [
            (Field::Genre, ItemKey::Genre, &["Forró", "Jazz"][..]),
            (Field::Mood, ItemKey::Mood, &["Mellow", "Sad"]),
            (Field::Genre, ItemKey::Genre, &[]),
            (Field::Mood, ItemKey::Mood, &["Happy"]),
        ] {
            let edited = with_field(&current, field, values)
                .unwrap_or_else(|error| panic!("{index}: {error}"));
            (current, undo) = (edited.file, [edited.undo, undo].concat());
            assert_eq!(
                SongTags::read(Cursor::new(&current)).unwrap().values(field),
                values,
                "{index}"
            );
            assert_eq!(main_tag(&current).get_strings(key).count(), values.len(), "{index}");
        }
        assert!(undo.len() < 2000 && apply_patch(current, &undo).unwrap() == file, "{index}");
    }
}

#[test]
fn a_wav_file_with_wrong_sizes_is_left_alone() {
    let mut wav = fixture("stereo.wav");
    wav[4..8].fill(0xff);
    assert!(with_genre(&wav, "jazz").unwrap_err().to_string().contains("wrong sizes"));
}
