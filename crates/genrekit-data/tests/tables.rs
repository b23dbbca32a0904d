//! Tables as people and spreadsheets save them.

use genrekit_data::*;

const CLEAN: &str = "\
filename,length,tempo,rms_mean,label
a.00001.0.wav,66150,123.5,0.25,hip hop
b.00001.wav,66150,1700.25,1.5e-2,rock
a.00001.1.wav,66150,-99,0.5,hip hop
c.00001.wav,66150,80,0.75,rock
";

fn parse(text: &str) -> Result<Dataset> {
    Table::parse(text, &TableOptions::default()).map(|table| table.data)
}

fn error(text: &str) -> String {
    parse(text).expect_err("the table is bad").to_string()
}

#[test]
fn segments_are_gathered_by_track() {
    let table = Table::parse(CLEAN, &TableOptions::default()).unwrap();
    assert_eq!(table.samples_per_row, Some(66_150.0));
    assert_eq!(table.data.columns(), ["tempo", "rms_mean"]);
    assert_eq!(table.data.tracks()[0], Track::new("a.00001", "hip hop"));
    assert_eq!(table.data.rows().column(0).to_vec(), [123.5, -99.0, 1700.25, 80.0]);
    assert_eq!(table.data.classes(), [0, 0, 1, 1]);
}

#[test]
fn other_forms_give_the_same_data() {
    let european =
        CLEAN.replace(',', ";").replace(".25", ",25").replace(".5", ",5").replace(".75", ",75");
    let numbered = |(n, line): (usize, &str)| {
        format!("{},{line}\n", if n == 0 { String::new() } else { n.to_string() })
    };
    let forms = [
        european.replace("1700", "1.700"),
        format!("sep=;\n{european}"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n\n,,,,,,\n"),
        format!("\u{feff}{CLEAN}"),
        format!("GTZAN, by genre,,,\n\n{CLEAN}"),
        CLEAN.replace(
            "filename,length,tempo,rms_mean,label",
            "FileName,LENGTH,Tempo,RMS Mean,Genre",
        ),
        CLEAN.replace("0.75,rock", "0.75,rock ").replace("1700.25", "\"1,700.25\""),
        CLEAN.replace("c.00001", "filename,length,tempo,rms_mean,label\nc.00001"),
        CLEAN.lines().enumerate().map(numbered).collect(),
        CLEAN
            .replace("label", "label,title,song_id")
            .replacen("hop\n", "hop,1999,1\n", 1)
            .replace("rock\n", "rock,Help,2\n"),
    ];
    for form in forms {
        assert_eq!(parse(&form).unwrap(), parse(CLEAN).unwrap(), "{form}");
    }
    let upper_case = parse(&format!("{CLEAN}d.wav,66150,1,1,ROCK\n")).unwrap();
    assert_eq!(upper_case.labels(), ["hip hop", "rock"]);
}

#[test]
fn utf16_is_read_and_other_encodings_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    let utf16 =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    std::fs::write(&path, utf16).unwrap();
    assert_eq!(Table::read(&path, &Default::default()).unwrap().data, parse(CLEAN).unwrap());
    std::fs::write(&path, b"filename,x,label\na,1,vari\xe9t\xe9\n").unwrap();
    let message = Table::read(&path, &Default::default()).unwrap_err().to_string();
    assert!(message.contains("table.csv") && message.contains("UTF-8"));
}

#[test]
fn bad_cells_are_named_by_row_and_column() {
    let spaced = format!("Title\r\n\r\n{}", CLEAN.replace('\n', "\r\n\r\n"));
    assert_eq!(
        error(&spaced.replace("-99", "")),
        "malformed: row 9, column tempo: the cell is empty"
    );
    assert_eq!(
        error(&CLEAN.replace("0.75", "NaN")),
        "malformed: row 5, column rms_mean: \"NaN\" is not a finite number"
    );
    assert_eq!(
        error(&CLEAN.replace("0.75,rock", "0.75")),
        "malformed: row 5, column label: the cell is empty"
    );
    assert!(
        error(&CLEAN.replace("0.75", "0,75"))
            .starts_with("malformed: row 5, column 6: the row has more")
    );
    assert!(error("file;x;label\na;1,250;rock\n").contains("row 2, column x: \"1,250\" may have"));
    assert!(error("file,x,x,label\na,1,2,rock\n").contains("two columns are named x"));
    assert!(error("file,x\na,1\n").contains("no header row has a column named label"));
}

#[test]
fn a_table_without_track_names_needs_a_group_or_independent_rows() {
    let text = "x,Song,label\n1,7,rock\n2,7,rock\n3,8,jazz\n";
    assert!(matches!(parse(text), Err(Error::UnnamedTracks)));
    let grouped = TableOptions { group: Some("song".into()), ..Default::default() };
    let data = Table::parse(text, &grouped).unwrap().data;
    assert_eq!((data.columns(), data.rows_of(0)), (&["x".to_owned()][..], 0..2));
    let independent =
        TableOptions { independent_rows: true, ignore: vec!["SONG".into()], ..Default::default() };
    let data = Table::parse(text, &independent).unwrap().data;
    assert_eq!((data.columns().len(), data.tracks().len()), (1, 3));
}

#[test]
fn formulas_are_escaped_and_all_text_reads_back() {
    let texts =
        ["<b>", "=1+1", "R&B, \"live\"", "'=x", "'80s", "-", "@me", "+44", "two\nlines", " lead"];
    let mut csv = Vec::new();
    let mut writer = TableWriter::new(&mut csv, &["x".to_owned()]).unwrap();
    texts.iter().for_each(|text| writer.write(&format!("{text}.wav"), 1, &[-0.1], text).unwrap());
    drop(writer);
    let csv = String::from_utf8(csv).unwrap();
    assert!(csv.contains("\n'=1+1.wav,1,-0.1,'=1+1\n"));
    assert_eq!(parse(&csv).unwrap().tracks(), texts.map(|text| Track::new(text, text)));
}
