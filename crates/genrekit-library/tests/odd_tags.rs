//! Unusual tags like those that real programs write, and tags with random bytes.

use std::io::Cursor;

use genrekit_formats::ogg::Page;
use genrekit_formats::{Lookahead, big_endian, find};
use genrekit_library::{SongTags, Spoken, Tags, read_tags, with_genre};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("../../fixtures/formats/{name}")).expect("the fixture exists")
}

fn tags(file: &[u8]) -> SongTags {
    SongTags::read(Cursor::new(file)).expect("readable tags")
}

fn genre(file: &[u8]) -> Option<String> {
    tags(file).genre().map(String::from)
}

fn count(file: &[u8], part: &[u8]) -> usize {
    file.windows(part.len()).filter(|found| *found == part).count()
}

fn mp3_audio() -> Vec<u8> {
    let mp3 = fixture("lame.mp3");
    mp3[find(&mp3, &[0xff, 0xfb]).expect("a frame")..].to_vec()
}

fn synchsafe(size: usize) -> [u8; 4] {
    [21, 14, 7, 0].map(|shift| (size >> shift & 0x7f) as u8)
}

/// A frame with a plain size, which is right for version 3.
fn frame(name: &str, content: &[u8]) -> Vec<u8> {
    [name.as_bytes(), &(content.len() as u32).to_be_bytes(), &[0, 0], content].concat()
}

fn id3(version: u8, flags: u8, body: &[u8]) -> Vec<u8> {
    [b"ID3", &[version, 0, flags][..], &synchsafe(body.len()), body].concat()
}

fn id3v1(genre: u8) -> Vec<u8> {
    [&b"TAGTitle"[..], &[0; 119], &[genre]].concat()
}

fn atom(name: &[u8], content: &[u8]) -> Vec<u8> {
    [&(content.len() as u32 + 8).to_be_bytes(), name, content].concat()
}

fn item(name: &[u8], kind: u8, value: &[u8]) -> Vec<u8> {
    atom(name, &atom(b"data", &[&[0, 0, 0, kind, 0, 0, 0, 0], value].concat()))
}

/// An M4A file with these tag `items`. The fixture's tags are at the very end of the file.
fn m4a(items: &[u8]) -> Vec<u8> {
    let file = fixture("aac.m4a");
    let last = |name| file.windows(4).rposition(|found| found == name).expect("the box") - 4;
    let handler = atom(b"hdlr", b"\0\0\0\0\0\0\0\0mdirappl\0\0\0\0\0\0\0\0\0");
    let meta = atom(b"meta", &[&[0; 4], &handler[..], &atom(b"ilst", items)].concat());
    let movie = [&file[last(b"moov") + 8..last(b"udta")], &atom(b"udta", &meta)].concat();
    [&file[..last(b"moov")], &atom(b"moov", &movie)].concat()
}

fn comments(entries: &[Vec<u8>]) -> Vec<u8> {
    let sized = |text: &[u8]| [&(text.len() as u32).to_le_bytes(), text].concat();
    let all = Vec::from_iter(entries.iter().flat_map(|entry| sized(entry)));
    [sized(b"vendor"), (entries.len() as u32).to_le_bytes().into(), all].concat()
}

fn flac(entries: &[Vec<u8>]) -> Vec<u8> {
    let (file, block) = (fixture("lossless.flac"), comments(entries));
    let audio = find(&file[42..], &[0xff, 0xf8]).expect("a frame") + 42;
    [&file[..42], &[0x84], &(block.len() as u32).to_be_bytes()[1..], &block, &file[audio..]]
        .concat()
}

fn pages(file: &[u8]) -> Vec<Page> {
    let mut source = Lookahead::new(file);
    std::iter::from_fn(|| Page::read(&mut source).expect("memory")).collect()
}

/// An Opus file with these comments, and at most `per_page` segments on each of their pages.
fn opus(entries: &[Vec<u8>], per_page: usize) -> Vec<u8> {
    let (mut all, packet) =
        (pages(&fixture("opus.opus")), [b"OpusTags".to_vec(), comments(entries)].concat());
    let segments = [vec![255; packet.len() / 255], vec![(packet.len() % 255) as u8]].concat();
    let model = all[1].clone();
    let page = |(index, segments): (usize, &[u8])| Page {
        flags: u8::from(index > 0),
        granule: if segments.last() == Some(&255) { u64::MAX } else { 0 },
        content: packet.iter().skip(255 * per_page * index).take(255 * per_page).copied().collect(),
        segments: segments.to_vec(),
        ..model.clone()
    };
    all.splice(1..2, segments.chunks(per_page).enumerate().map(page));
    all.into_iter()
        .zip(0..)
        .flat_map(|(page, sequence)| Page { sequence, ..page }.to_bytes())
        .collect()
}

#[test]
fn the_genre_is_found_and_replaced_in_malformed_id3_tags() {
    let (jazz, title) = (frame("TCON", b"\0Jazz"), frame("TIT2", b"\0Title"));
    let cover = frame("APIC", &[&b"\0image/jpeg\0\x03\0"[..], &[0; 5000]].concat());
    let stray_byte = frame("TLEN", b"\x01\xfe\xff\x003\x000T");
    let with = |version, kept: &[u8]| id3(version, 0, &[kept, &jazz, &[0; 50]].concat());
    for (name, before, kept) in [
        ("iTunes's sizes", with(4, &cover), &cover[..]),
        ("stray byte", with(3, &stray_byte), &stray_byte),
        ("odd name", with(3, &frame("x y!", b"abc")), b"x y!"),
        ("junk", with(3, &[&title[..], b"junk"].concat()), b"Titlejunk"),
        ("stacked", [id3(3, 0, &title), with(3, &cover)].concat(), &cover),
        ("gap", [with(3, &title), vec![0; 20_000]].concat(), &title),
    ] {
        let file = [before, mp3_audio()].concat();
        assert_eq!(genre(&file).as_deref(), Some("Jazz"), "{name}");
        let tagged = with_genre(&file, "Forró").unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(
            (genre(&tagged).as_deref(), count(&tagged, b"Jazz")),
            (Some("Forró"), 0),
            "{name}"
        );
        assert!(count(&tagged, kept) == 1 && tagged.ends_with(&mp3_audio()), "{name}");
    }
    let starts_mid_frame = &mp3_audio()[1234..];
    assert!(with_genre(starts_mid_frame, "Rock").unwrap().ends_with(starts_mid_frame));
}

#[test]
fn unsynchronization_and_checksums_stay_valid() {
    let plain = frame("TIT2", b"\x01\xff\xfeA\0");
    let padded = [&plain[..12], &[0], &plain[12..]].concat();
    let tagged = with_genre(&[id3(3, 0x80, &padded), mp3_audio()].concat(), "Forró").unwrap();
    assert_eq!(
        (tagged[5], count(&tagged, &padded), genre(&tagged).as_deref()),
        (0x80, 1, Some("Forró"))
    );

    let checked = |frames: &[u8]| {
        let header =
            [&b"\0\0\0\x0a\x80\0\0\0\0\x09"[..], &crc32fast::hash(frames).to_be_bytes()].concat();
        [id3(3, 0x40, &[&header, frames, &[0; 9]].concat()), mp3_audio()].concat()
    };
    let expected = checked(&[frame("TCON", b"\0Rock"), plain.clone()].concat());
    assert!(with_genre(&checked(&plain), "Rock").unwrap() == expected);
}

#[test]
fn placeholder_genres_are_skipped_and_a_later_value_is_used() {
    let mp3 = |text: &str| {
        [id3(3, 0, &frame("TCON", &[b"\0", text.as_bytes()].concat())), mp3_audio()].concat()
    };
    for file in [
        mp3("(255)"),
        mp3("Other"),
        mp3("(12)"),
        mp3("unknown"),
        mp3(" "),
        [mp3_audio(), id3v1(12)].concat(),
    ] {
        assert_eq!(read_tags(Cursor::new(file)).unwrap(), Tags::NoGenre);
    }
    for file in [
        mp3("\0Jazz"),
        mp3("(12)Jazz"),
        [mp3("Unknown"), id3v1(8)].concat(),
        flac(&[b"GENRE=".into(), b"genre=Jazz".into()]),
        [id3(3, 0, &frame("TCON", b"\0Jazz")), flac(&[])].concat(),
        m4a(&item(b"gnre", 0, &[0, 9])),
        m4a(&item(b"\xa9gen", 2, b"\0J\0a\0z\0z")),
    ] {
        assert_eq!(genre(&file).as_deref(), Some("Jazz"));
        assert_eq!(genre(&with_genre(&file, "Rock").unwrap()).as_deref(), Some("Rock"));
    }
}

#[test]
fn audiobooks_and_podcasts_are_recognized() {
    let mp3 = |frame: Vec<u8>| [id3(3, 0, &frame), mp3_audio()].concat();
    for (file, kind) in [
        (m4a(&item(b"stik", 21, &[2])), Some(Spoken::Audiobook)),
        (m4a(&item(b"pcst", 21, &[1])), Some(Spoken::Podcast)),
        (m4a(&[item(b"stik", 21, &[1]), item(b"pcst", 21, &[0])].concat()), None),
        (mp3(frame("PCST", &[0; 4])), Some(Spoken::Podcast)),
        (mp3(frame("TCON", b"\0(183)")), Some(Spoken::Audiobook)),
        (mp3(frame("TXXX", b"\0MusicBrainz Album Type\0other/audiobook")), Some(Spoken::Audiobook)),
        (flac(&[b"RELEASETYPE=audio drama".into()]), Some(Spoken::Audiobook)),
        (flac(&[b"RELEASETYPE=album".into()]), None),
    ] {
        assert_eq!(tags(&file).spoken(), kind);
    }
}

#[test]
fn unusual_m4a_items_are_kept_for_any_length_of_the_old_genre() {
    let name = [atom(b"mean", b"\0\0\0\0com.apple.iTunes"), atom(b"name", b"\0\0\0\0Qualit\xe9")];
    let kept = [
        atom(b"----", &[&name.concat(), &item(b"", 1, b"y")[4..]].concat()),
        item(b"\xa9ART", 2, b"\0A\0n\0n"),
        item(b"hdvd", 21, &[2]),
        item(b"tmpo", 21, &99_999u32.to_be_bytes()),
    ];
    let expected = m4a(&[item(b"\xa9gen", 1, b"pop"), kept.concat()].concat());
    for length in 1..20 {
        let file = m4a(&[kept.concat(), item(b"\xa9gen", 1, &vec![b'G'; length])].concat());
        assert_eq!(
            (tags(&file).artist(), genre(&file).map(|genre| genre.len())),
            (Some("Ann"), Some(length))
        );
        assert!(with_genre(&file, "pop").unwrap() == expected);
    }
}

#[test]
fn adding_tags_to_m4a_updates_its_chunk_offsets() {
    let file = fixture("aac.m4a");
    let [mdat, moov, udta] = [b"mdat", b"moov", b"udta"].map(|name| find(&file, name).unwrap() - 4);
    let mut movie = atom(b"moov", &file[moov + 8..udta]);
    let first_offset =
        |file: &[u8]| big_endian(file, find(file, b"stco").unwrap() + 12, 4).unwrap() as usize;
    let (at, offset) = (find(&movie, b"stco").unwrap() + 12, first_offset(&file) + movie.len());
    movie.splice(at..at + 4, (offset as u32).to_be_bytes());
    let index_first = [&file[..mdat], &movie, &file[mdat..moov]].concat();
    let tagged = with_genre(&index_first, "Rock").unwrap();
    assert!(tagged[first_offset(&tagged)..] == file[first_offset(&file)..moov]);
    assert_eq!(genre(&tagged).as_deref(), Some("Rock"));
}

#[test]
fn ogg_keeps_its_gaps_and_trailers_and_numbers_its_pages_in_order() {
    let vorbis = fixture("vorbis.ogg");
    let third = pages(&vorbis)[..2].iter().map(Page::size).sum();
    let rest = [&[0; 800], &vorbis[third..], &id3v1(255)].concat();
    assert!(with_genre(&[&vorbis[..third], &rest].concat(), "Rock").unwrap().ends_with(&rest));

    // The comments just fill a page, and then outgrow it.
    let lyrics = [&b"LYRICS="[..], &[b'a'; 255 * 255 - 50]].concat();
    let (file, long) = (opus(std::slice::from_ref(&lyrics), 255), "Long".repeat(200));
    let grown = with_genre(&file, &long).unwrap();
    assert!(grown == opus(&[lyrics, format!("GENRE={long}").into()], 255));
    assert_eq!(pages(&grown).len(), pages(&file).len() + 1);
    let [multi_page, short] =
        [&long[..], "a"].map(|genre| opus(&[format!("GENRE={genre}").into()], 1));
    assert!(with_genre(&multi_page, "a").unwrap() == short);
}

/// A file of the given `kind` with these fields, and with the genre where the editor puts it.
fn build(kind: usize, fields: &[Vec<u8>], genre: Option<&str>) -> Vec<u8> {
    let genre = genre.map(str::as_bytes).into_iter();
    let entries = fields.iter().map(|field| [b"X=", &field[..]].concat());
    let entries =
        Vec::from_iter(entries.chain(genre.clone().map(|genre| [b"GENRE=", genre].concat())));
    match kind {
        0 => {
            let genre = genre.map(|genre| frame("TCON", &[b"\0", genre].concat()));
            let names = ["TIT2", "APIC", "PRIV", "COMM", "XYZ1"].into_iter().cycle();
            let frames =
                genre.chain(fields.iter().zip(names).map(|(field, name)| frame(name, field)));
            [id3(3, 0, &Vec::from_iter(frames.flatten().chain([0; 20]))), mp3_audio()].concat()
        }
        1 => {
            let genre = genre.map(|genre| item(b"\xa9gen", 1, genre));
            let names = [b"\xa9nam", b"covr", b"tmpo", b"odd!"].into_iter().cycle();
            let others =
                fields.iter().zip(names).map(|(field, name)| item(name, field[0] % 24, field));
            m4a(&Vec::from_iter(genre.chain(others).flatten()))
        }
        2 => flac(&entries),
        _ => opus(&entries, 255),
    }
}

fn fields() -> impl Strategy<Value = Vec<Vec<u8>>> {
    prop::collection::vec(prop::collection::vec(any::<u8>(), 1..400), 0..6)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 1000,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn other_fields_are_kept_byte_for_byte(
        kind in 0..4usize,
        fields in fields(),
        old in prop::option::of("[A-Z ]{0,140}"),
        new in "x[a-z]{0,140}",
    ) {
        let tagged = with_genre(&build(kind, &fields, old.as_deref()), &new)?;
        prop_assert!(tagged == build(kind, &fields, Some(&new)));
    }

    #[test]
    fn damaged_tags_are_refused_or_lose_only_their_genre(
        kind in 0..4usize,
        fields in fields(),
        damage in prop::collection::vec((0..600usize, any::<u8>()), 1..4),
    ) {
        let mut file = build(kind, &fields, Some("Jazz"));
        let start = if kind == 1 { find(&file, b"udta").unwrap() - 4 } else { 0 };
        let end = file.len() - 1;
        damage.into_iter().for_each(|(at, byte)| file[(start + at).min(end)] = byte);
        if let Ok(tagged) = with_genre(&file, "Rock") {
            prop_assert_eq!(genre(&tagged), Some("Rock".into()));
            let is_kept =
                |field: &Vec<u8>| field.len() < 12 || count(&tagged, field) >= count(&file, field);
            prop_assert!(fields.iter().all(is_kept));
        }
    }
}
