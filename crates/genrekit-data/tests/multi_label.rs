//! Manifests and tables with several labels for a track.

use std::fs;

use genrekit_data::*;

fn open(text: &str, multi_label: bool) -> Result<Collection> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("list.csv");
    fs::write(&path, text)?;
    assert!(Collection::is_at(&path), "{text}");
    Collection::open_with(path, &CollectionOptions { multi_label, ..Default::default() })
}

fn labels(collection: &Collection) -> Vec<&str> {
    collection.files.iter().map(|(_, track)| track.label.as_str()).collect()
}

#[test]
fn every_layout_gives_the_same_labels() {
    for text in [
        "path,genres\na.mp3,hip hop; jazz\nb.mp3,jazz\nc.mp3,\n",
        "My songs\r\n\r\nFile;Tags\r\na.mp3;hip hop, jazz\r\nb.mp3;jazz\r\nc.mp3;\r\n",
        "path,labels\na.mp3,\"['hip hop', 'jazz']\"\nb.mp3,['jazz']\nc.mp3,[]\n",
        "path,genres\na.mp3,hip hop,jazz\nb.mp3,jazz,\nc.mp3\n",
        "path,genres\na.mp3,hip hop\nb.mp3,jazz\na.mp3,jazz\nc.mp3,\n",
        "path,Hip-Hop,jazz,year\na.mp3,1,1,1990\nb.mp3,0,1,1991\nc.mp3,0,0,1992\n",
        "path\thip hop\tjazz\na.mp3\tTRUE\tx\nb.mp3\tFALSE\tx\nc.mp3\t\t\n",
    ] {
        let found = open(text, false).unwrap();
        assert_eq!(
            (labels(&found), found.label_kind),
            (vec!["hip hop; jazz", "jazz"], LabelKind::Independent),
            "{text}"
        );
        assert_eq!(found.notes, ["rows with no path or no label: 1"]);
    }
}

#[test]
fn a_column_for_one_genre_lists_several_only_on_request() {
    for text in ["path,genre\na.mp3,funk;jazz\n", "path,genre\na.mp3,funk\na.mp3,jazz\n"] {
        assert!(open(text, false).unwrap_err().to_string().contains("several genres"));
        assert_eq!(labels(&open(text, true).unwrap()), ["funk; jazz"]);
    }
    let single = open("path,genres\na.mp3,Pop/Rock\nb.mp3,jazz\n", false).unwrap();
    assert_eq!(single.label_kind, LabelKind::Exclusive);
}

#[test]
fn duplicated_or_incomplete_rows_do_not_make_a_manifest_multi_label() {
    for extra in ["a.mp3,funk\n", "a.mp3,Funk\n", "a.mp3,\n", ",funk\n,jazz\n"] {
        let found = open(&format!("path,genres\na.mp3,funk\nb.mp3,jazz\n{extra}"), false).unwrap();
        assert_eq!(labels(&found), ["funk", "jazz"], "{extra}");
        assert_eq!(found.label_kind, LabelKind::Exclusive, "{extra}");
    }
}

#[test]
fn magnatagatunes_artists_come_from_its_paths_even_in_a_long_file() {
    let row =
        |n| format!("\"{n}\"\t\"1\"\t\"{}\"\t\"f/ann_lee-first-01-song-{n}-59.mp3\"\n", n % 2);
    let header = "\"clip_id\"\t\"no voice\"\t\"harp\"\t\"mp3_path\"\n";
    let found =
        open(&String::from_iter([header.into()].into_iter().chain((0..3000).map(row))), false)
            .unwrap();
    assert_eq!(labels(&found)[..2], ["no voice", "no voice; harp"]);
    assert_eq!(found.files[0].1.artist.as_deref(), Some("ann_lee"));
}

#[test]
fn mtg_jamendo_is_read_with_its_split_and_its_smaller_download() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, tracks: &[(u32, &str)]| {
        let row = |(n, tags): &(u32, &str)| {
            format!("track_{n}\tartist_{n}\talbum_{n}\t0{n}/10{n}.mp3\t31.5\t{tags}\r\n")
        };
        let header = "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\r\n".to_owned();
        fs::write(folder.path().join(name), header + &String::from_iter(tracks.iter().map(row)))
            .unwrap();
        folder.path().join(name)
    };
    let all =
        write("all.tsv", &[(1, "genre---pop\tinstrument---harp\tgenre---ska"), (2, "genre---pop")]);
    write("all-train.tsv", &[(1, "genre---pop\tinstrument---harp")]);
    write("all-test.tsv", &[(2, "genre---pop")]);
    let root = folder.path().join("audio");
    fs::create_dir_all(root.join("01")).and(fs::write(root.join("01/101.low.mp3"), "")).unwrap();

    let options = CollectionOptions { root: Some(root.clone()), ..Default::default() };
    let found = Collection::open_with(&all, &options).unwrap();
    assert_eq!(labels(&found), ["pop; instrument---harp; ska", "pop"]);
    let (paths, tracks): (Vec<_>, Vec<_>) = found.files.into_iter().unzip();
    assert_eq!(paths, [root.join("01/101.low.mp3"), root.join("02/102.mp3")]);
    assert_eq!(tracks[1].artist.as_deref(), Some("artist_2"));
    let (lists, labels) = SplitLists::read_for(folder.path(), &all).unwrap();
    assert_eq!(lists.fold(&tracks).unwrap(), split::Fold { train: vec![0], test: vec![1] });
    assert_eq!(labels, ["instrument---harp", "pop"]);
}

#[test]
fn a_feature_table_takes_lists_or_flags_and_never_learns_from_them() {
    let multi_label = TableOptions { multi_label: true, ..Default::default() };
    for (text, options) in [
        (
            "file,x,genres,is_jazz\na,1.5,funk|jazz,1\nb,2.5,funk,0\nc,0.5,,0\n",
            &TableOptions::default(),
        ),
        ("file,x,label\na,1.5,funk;jazz\nb,2.5,funk\nc,0.5,\n", &multi_label),
        ("file,x,funk,jazz\na,1.5,1,1\nb,2.5,1,0\nc,0.5,0,0\n", &multi_label),
    ] {
        let Table { data, notes, .. } = Table::parse(text, options).unwrap();
        assert_eq!(
            (data.columns().join(" "), data.labels().join(" ")),
            ("x".into(), "funk jazz".into())
        );
        assert_eq!([data.classes_of(0), data.classes_of(1)], [&[0, 1][..], &[0]]);
        assert_eq!(notes.last().unwrap(), "tracks with no label: 1");
    }
}

#[test]
fn a_stray_cell_among_flags_is_named() {
    let row =
        |n: usize| format!("{n}.mp3,{n}.5,{},{},1\n", n % 2, if n == 7 { 2 } else { n % 3 / 2 });
    let text = format!("file,x,funk,jazz,pop\n{}", String::from_iter((0..30).map(row)));
    let error = Table::parse(&text, &TableOptions { multi_label: true, ..Default::default() });
    assert!(error.unwrap_err().to_string().contains("row 9, column jazz: \"2\" is not 0 or 1"));
}
