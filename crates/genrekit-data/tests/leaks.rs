//! Tables whose columns or labels would inflate a model's score.

use genrekit_data::*;

/// A table of 40 rows with an extra `column`. `cell` and `label` give each row's values by its
/// index.
fn table(
    column: &str,
    cell: impl Fn(usize) -> usize,
    label: impl Fn(usize) -> &'static str,
) -> Result<Table> {
    let row = |n: usize| format!("song {n}.mp3\t{}.5\t{}\t{}\n", n * 7 % 11, cell(n), label(n));
    let text = format!("filename\tx\t{column}\tlabel\n{}", String::from_iter((0..40).map(row)));
    Table::parse(&text, &TableOptions::default())
}

fn genre(row: usize) -> &'static str {
    ["Hip-Hop", "jazz", "pop", "rock"][row / 10]
}

#[test]
fn columns_that_give_the_label_away_are_named_and_left_out() {
    type Cell = dyn Fn(usize) -> usize;
    let cases: [(&str, &Cell, &str); 7] = [
        ("__index_level_0__", &|n| n * 17 % 1000, "is not a feature"),
        ("whatever", &|n| 3 * n + 100, "counts the rows"),
        ("shuffled", &|n| n * 7 % 40, "counts the rows"),
        ("flag", &|n| usize::from(n < 10), "one value for each genre"),
        ("code", &|n| n / 10, "one value for each genre"),
        ("hip hop", &|n| usize::from(n < 10 || n % 7 == 0), "marks a genre"),
        ("is_rock", &|n| usize::from(n > 25), "marks a genre"),
    ];
    for (column, cell, cause) in cases {
        let table = table(column, cell, genre).unwrap();
        assert_eq!(table.data.columns(), ["x"], "{column}");
        assert!(table.notes[0].contains(cause), "{column}: {:?}", table.notes);
    }
    for (column, modulus) in [("mode", 2), ("bpm", 37)] {
        assert_eq!(
            table(column, |n| n * n % modulus, genre).unwrap().data.columns(),
            ["x", column]
        );
    }
}

#[test]
fn a_cell_with_several_genres_is_refused_by_its_row() {
    let with = |odd| table("y", |n| n % 3, |n| if n == 4 { odd } else { genre(n) });
    for list in [
        "jazz;pop",
        "funk | soul",
        "jazz, funk",
        "funk,soul",
        "jazz/pop",
        "['funk', 'soul']",
        "[21, 12]",
    ] {
        let error = with(list).unwrap_err().to_string();
        assert!(
            error.contains("row 6, column label") && error.contains("several genres"),
            "{error}"
        );
    }
    for single in ["Pop/Funk", "Folk, World, & Country", "R&B", "Rock 'n' Roll", "jazz;"] {
        assert_eq!(with(single).unwrap().data.labels().len(), 5, "{single}");
    }
}

#[test]
fn a_track_repeated_under_another_genre_is_reported() {
    let with_repeats = |count: usize| {
        let row = |n: usize, label| format!("{n}.mp3,{}.5,{label}\n", n * 7 % 41);
        let rows = (0..40).map(|n| row(n, genre(n))).chain((0..count).map(|n| row(n, "folk")));
        Table::parse(
            &format!("filename,x,label\n{}", String::from_iter(rows)),
            &TableOptions::default(),
        )
    };
    assert!(with_repeats(0).unwrap().warnings.is_empty());
    assert!(
        with_repeats(1).unwrap().warnings[0]
            .contains("0 is listed more than once with the same feature values")
    );
    assert!(with_repeats(9).unwrap_err().to_string().contains("(Hip-Hop, folk)"));
}

#[cfg(feature = "parquet")]
#[test]
fn artists_and_albums_round_trip_in_every_format() {
    let folder = tempfile::tempdir().unwrap();
    let made_by = ArtistAndAlbum { artist: Some("=Ann".into()), album: Some("Hits,\t1".into()) };
    for name in ["t.csv", "t.TSV", "t.parquet"] {
        let path = folder.path().join(name);
        let format = TableFormat::of_path(&path).unwrap();
        let mut writer = TableWriter::with_format(
            std::fs::File::create(&path).unwrap(),
            &["x".into()],
            format,
            true,
        )
        .unwrap();
        writer.write_with_artist("live/a.mp3", 9, &[0.1], "jazz", &made_by).unwrap();
        writer.write("b.mp3", 9, &[-2e-9], "rock").unwrap();
        writer.finish().unwrap();
        let table = Table::read(&path, &TableOptions::default()).unwrap();
        let (artist, group) = (made_by.artist.clone(), Some("Hits,\t1 in jazz/live".into()));
        assert_eq!(
            table.data.tracks(),
            [Track { artist, group, ..Track::new("live/a", "jazz") }, Track::new("b", "rock")]
        );
        assert_eq!(
            (table.data.rows().column(0).to_vec(), table.samples_per_row),
            (vec![0.1, -2e-9], Some(9.0))
        );
    }
    assert!(TableFormat::of_path("t.xlsx".as_ref()).is_err());
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_from_polars_and_pandas_is_read_by_its_types() {
    let read = |name| {
        Table::read(format!("../../fixtures/tables/{name}.parquet"), &TableOptions::default())
    };
    for name in ["polars", "pandas"] {
        let data = read(name).unwrap().data;
        assert_eq!(
            (data.columns(), data.labels()),
            (&["x", "n"].map(String::from)[..], &["jazz", "rock"].map(String::from)[..])
        );
        assert_eq!(data.rows(), ndarray::array![[1.25, 1000.0], [1e-7, 7.0], [-3.0, 5.0]]);
    }
    assert!(
        read("lists")
            .unwrap_err()
            .to_string()
            .contains("row 2, column label: \"jazz;pop\" is several genres")
    );
}
