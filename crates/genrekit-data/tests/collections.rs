//! Folders, GTZAN's lists and FMA.

use std::fs;
use std::path::Path;

use genrekit_data::*;
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().expect("a temporary folder");
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a writable folder");
        fs::write(path, content).expect("a writable file");
    }
    root
}

fn tracks(collection: &Collection) -> Vec<Track> {
    collection.files.iter().map(|(_, track)| track.clone()).collect()
}

#[test]
fn only_audio_is_found_and_the_first_folder_is_the_label() {
    let root = folder(&[
        ("rock/album/01.MP3", ""),
        ("rock/album/._01.MP3", ""),
        ("rock/album/cover.jpg", "not audio at all"),
        ("rock/list.m3u", "#EXTM3U and so on"),
        ("jazz/no extension", "fLaC and its frames"),
        (".Trash/old.mp3", ""),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(root.path(), root.path().join("rock/loop")).unwrap();
    let describe = |path: &Path| {
        Vec::from_iter(
            find_audio(&[path]).iter().map(|file| format!("{}: {}", file.label, file.name)),
        )
    };
    assert_eq!(describe(root.path()), ["jazz: no extension", "rock: album/01.MP3"]);
    assert_eq!(describe(&root.path().join("jazz")), ["jazz: no extension"]);
    assert_eq!(describe(Path::new("missing.txt")), [": missing.txt"]);
}

#[test]
fn gtzan_opens_in_both_forms_with_its_lists() {
    let artists =
        "## A comment ::: no artist\nblues.00000.wav ::: Ann ::: Song\nrock.00000.wav :::  ::: \n";
    for (blues, rock) in [
        ("genres/blues/blues.00000.au", "genres/rock/rock.00000.au"),
        ("Data/genres_original/blues/blues.00000.wav", "Data/genres_original/rock/rock.00000.wav"),
    ] {
        let root = folder(&[
            (blues, ""),
            (rock, ""),
            ("splits/train_filtered.txt", "rock/rock.00000.wav\r\nrock/rock.00099.wav\r\n"),
            ("splits/test_filtered.txt", "\u{feff}blues/blues.00000.wav\r\n\r\n"),
            ("splits/test_stratified.txt", "rock/rock.00000.wav\n"),
        ]);
        let mut tracks = tracks(&Collection::open(root.path()).unwrap());
        assert_eq!(tracks, [Track::new("blues.00000", "blues"), Track::new("rock.00000", "rock")]);
        Artists::parse(artists).unwrap().apply(&mut tracks).unwrap();
        assert_eq!((tracks[0].artist.as_deref(), tracks[1].artist.as_deref()), (Some("Ann"), None));
        let lists = SplitLists::read(root.path().join("splits")).unwrap();
        assert_eq!(lists.missing(&tracks), ["rock/rock.00099.wav"]);
        let fold = lists.fold(&tracks).unwrap();
        assert_eq!((fold.train, fold.test), (vec![1], vec![0]));
    }
}

#[test]
fn lists_that_cannot_be_right_are_refused() {
    let mut tracks = [Track::new("01", "jazz"), Track::new("01", "rock")];
    let apply =
        |list, tracks: &mut [Track]| Artists::parse(list).and_then(|list| list.apply(tracks));
    assert!(apply("File;Artist\n02.mp3;Ann\n", &mut tracks).is_err());
    assert!(apply("File;Artist\n01.mp3;Ann\n01.mp3;Bo\n", &mut tracks).is_err());
    apply("File;Artist\njazz/01.mp3;Ann\nrock/01.mp3;Bo\n", &mut tracks).unwrap();
    assert_eq!(tracks[1].artist.as_deref(), Some("Bo"));

    let leaky =
        SplitLists { train: vec!["01".into()], validation: vec![], test: vec!["rock/01".into()] };
    assert_eq!(
        leaky.fold(&tracks).unwrap_err().to_string(),
        "01 is listed for both training and testing"
    );
}

#[test]
fn fma_is_read_from_its_track_list() {
    let list = "\
,album,artist,artist,set,set,track
,id,bio,id,split,subset,genre_top
track_id,,,,,,
2,1,\"<p>Two,\nlines</p>\",11,training,small,Hip-Hop
3,1,,11,validation,medium,Hip-Hop
20,4,,12,training,large,
140001,5,,13,test,small,Folk
";
    let root = folder(&[("fma_metadata/tracks.csv", list), ("fma_large/000/000002.mp3", "")]);
    let small = Collection::fma(root.path(), Some(FmaSubset::Small)).unwrap();
    assert_eq!(small.files[1].0, root.path().join("fma_large/140/140001.mp3"));
    assert_eq!(
        small.files[1].1,
        Track { artist: Some("13".into()), ..Track::new("140001", "Folk") }
    );

    let all = Collection::open(root.path().join("fma_large")).unwrap();
    assert_eq!(all.notes, ["tracks with no top genre: 1"]);
    let fold = all.split.as_ref().unwrap().fold(&tracks(&all)).unwrap();
    assert_eq!((fold.train, fold.test), (vec![0, 1], vec![2]));
}

#[test]
fn dotted_titles_and_rare_formats_are_found_but_system_files_are_not() {
    let music = [
        "Band/...And Then Some/1.mp3",
        "Band/.38 Special/.5.dsf",
        "Band/Recycler/2.tak",
        "Band/no extension",
    ];
    let left = [
        "$RECYCLE.BIN/S-1/$R1.mp3",
        "RECYCLER/a.mp3",
        "#recycle/jazz/a.mp3",
        "@Recycle/a.mp3",
        "Band/@eaDir/a.mp3/b.mp3",
        ".Trash-1000/files/a.mp3",
        "__MACOSX/a.mp3",
        "Band/.trashed-17-a.mp3",
        "Band/.a.mp3.Xy12ab",
        ".backup/a.mp3",
    ];
    let root = folder(&Vec::from_iter(
        music.iter().chain(&left).map(|name| (*name, "wvpk and its blocks")),
    ));
    let search = AudioSearch::run(&[root.path()]);
    assert_eq!(
        Vec::from_iter(search.files.iter().map(|file| format!("{}/{}", file.label, file.name))),
        music
    );
    assert_eq!(search.hidden_folders, [root.path().join(".backup")]);
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_listed_once_and_under_its_own_path() {
    let root =
        folder(&[("music/The Band/a.mp3", ""), ("elsewhere/b.mp3", ""), ("other/c.mp3", "")]);
    let music = root.path().join("music");
    for (target, link) in [
        ("The Band", "Band"),
        ("..", "up"),
        ("The Band/a.mp3", "0.mp3"),
        ("../elsewhere", "x"),
        ("x", "y"),
    ] {
        std::os::unix::fs::symlink(target, music.join(link)).unwrap();
    }
    let paths = Vec::from_iter(
        find_audio(&[&music, &music.join("Band")]).into_iter().map(|file| file.path),
    );
    assert_eq!(paths, [music.join("The Band/a.mp3"), music.join("x/b.mp3")]);
}

#[test]
fn a_folder_named_genres_does_not_hide_its_siblings() {
    let root = folder(&[("genres/blues/a.mp3", ""), ("jazz/b.mp3", ""), ("genres/c.mp3", "")]);
    let collection = Collection::open(root.path()).unwrap();
    assert_eq!(tracks(&collection), [Track::new("a", "blues"), Track::new("b", "jazz")]);
    assert!(collection.notes[0].ends_with("c.mp3 is in no genre folder"));
}
