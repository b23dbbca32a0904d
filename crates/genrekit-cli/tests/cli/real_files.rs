//! The commands on folders and files like those in real music libraries.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use super::*;

/// Converts part of the demo with ffmpeg.
fn encode(folder: &TempDir, name: &str, options: &[&str]) {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().expect("a folder")).expect("the folder is writable");
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-nostdin", "-v", "error", "-i"]).arg(fixture("demo.mp3")).args(["-t", "2"]);
    assert!(ffmpeg.args(options).arg(path).status().expect("ffmpeg is installed").success());
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = crate::command(folder);
    command.args(arguments.split(' '));
    command
}

#[test]
fn without_ffmpeg_the_error_names_the_format_and_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(&str, &[&str], &str); 5] = [
        ("a.spx", &["-ar", "16000"], "Ogg with the Speex codec"),
        ("b.wav", &["-ar", "8000", "-c:a", "libgsm_ms"], "WAV with the GSM 6.10 codec"),
        ("c.m4a", &["-c:a", "ac3", "-f", "mp4"], "MP4 with the AC-3 codec"),
        ("d.wma", &[], "Windows Media (WMA)"),
        ("e.wv", &[], "WavPack"),
    ];
    cases.iter().for_each(|(name, options, _)| encode(&folder, name, options));
    assert_eq!(succeed(&folder, "features .").out.lines().count(), 1 + cases.len());
    let errors = command(&folder, "classify .").env("PATH", "").output().unwrap().stderr;
    let expected = cases.map(|(name, _, format)| {
        format!(
            "error: ./{name}: unsupported: {format} needs ffmpeg; \
             install it, and put it on the PATH\n"
        )
    });
    assert_eq!(String::from_utf8(errors).unwrap(), expected.concat());
}

#[test]
fn tag_finishes_despite_a_closed_pipe_and_skips_audiobooks() {
    let folder = tempfile::tempdir().unwrap();
    encode(&folder, "00.mp3", &[]);
    encode(&folder, "book.m4b", &[]);
    encode(&folder, "talk.m4a", &["-metadata", "media_type=21"]);
    (1..40).for_each(|n| {
        drop(fs::copy(folder.path().join("00.mp3"), folder.path().join(format!("{n:02}.mp3"))))
    });
    let mut child = command(&folder, "tag . --write --any-sound --min-confidence 0")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
    let lines = succeed(&folder, "tag . --format json").json();
    assert!(lines[..40].iter().all(|line| line["action"] == "kept"));
    assert_eq!(
        [&lines[40]["kind"], &lines[41]["kind"], &lines[41]["action"]],
        ["audiobook", "podcast", "spoken"]
    );
}

#[test]
fn a_dry_run_names_the_files_that_a_write_would_fail_on() {
    let folder = workspace().unwrap();
    fs::set_permissions(folder.path().join("song.mp3"), fs::Permissions::from_mode(0o444)).unwrap();
    let dry = run(&folder, "tag song.mp3 --min-confidence 0");
    assert_eq!((dry.status, dry.err.as_str()), (Some(1), "error: song.mp3: it is read-only\n"));
}

#[test]
fn numbered_pieces_and_names_that_are_not_utf8_reach_a_playlist() {
    let folder = workspace().unwrap();
    let names: [&[u8]; 4] =
        [b"Symphony No.5.wav", b"Symphony No.9.wav", b"caf\xe8.wav", b"caf\xe9.wav"];
    let inside =
        |name: &[u8]| folder.path().join("music/slow").join(std::ffi::OsStr::from_bytes(name));
    for (index, name) in names.into_iter().enumerate() {
        fs::rename(inside(format!("0{index}.wav").as_bytes()), inside(name)).unwrap();
    }
    symlink("slow", folder.path().join("music/linked")).unwrap();
    for options in ["--out t.csv", "--out t.parquet", "--segment 3 --out t.tsv"] {
        succeed(&folder, &format!("features music {options}"));
        let table = options.rsplit(' ').next().unwrap();
        succeed(&folder, &format!("similar song.mp3 {table} --root music --top 99 --out mix.m3u"));
        let list = fs::read(folder.path().join("mix.m3u")).unwrap();
        let entries = list
            .split(|&byte| byte == b'\n')
            .map(|line| Path::new(std::ffi::OsStr::from_bytes(line)));
        assert_eq!(entries.filter(|path| path.is_file()).count(), 10, "{options}");
        assert!(succeed(&folder, &format!("train {table} --out m")).out.contains("10 tracks"));
    }
}

#[test]
fn only_an_unedited_genrekit_table_is_replaced() {
    let folder = workspace().unwrap();
    let (table, journal) = (folder.path().join("t.csv"), folder.path().join(".t.csv.journal"));
    succeed(&folder, "features music --out t.csv");
    let written = fs::read_to_string(&table).unwrap();
    let relabelled = written.replacen(",slow\n", ",ambient\n", 1);
    for edited in [written.replacen("154350", "154351", 1), relabelled.clone()] {
        fs::write(&table, &edited).unwrap();
        for options in ["", " --segment 3"] {
            let refused = run(&folder, &format!("features music --out t.csv{options}"));
            assert!(
                refused.status == Some(2) && refused.err.contains("has been edited"),
                "{}",
                refused.err
            );
        }
        assert!(fs::read_to_string(&table).unwrap() == edited);
    }
    // Without the journal, the labels are compared with the folders.
    fs::remove_file(&journal).unwrap();
    assert_eq!(run(&folder, "features music --out t.csv").status, Some(2));
    assert_eq!(run(&folder, "features music --out table.csv").status, Some(2));
    fs::write(&table, written).unwrap();
    succeed(&folder, "features music --out t.csv");

    succeed(&folder, "features music --out t.parquet");
    assert!(fs::read(folder.path().join("t.parquet")).unwrap().starts_with(b"PAR1"));
    assert_eq!(run(&folder, "features music --out t.xlsx").status, Some(2));
}

#[test]
fn folds_are_grouped_by_tagged_artists_and_albums_for_audio_and_its_table() {
    let folder = tempfile::tempdir().unwrap();
    for (index, extension) in
        ["mp3", "flac", "m4a", "ogg", "wav", "wma", "wv", "mka"].into_iter().enumerate()
    {
        let artist = format!("artist=Band {}{}", index / 2, [" feat. Guest", ""][index % 2]);
        let album = format!("album=Hits {}", index / 2);
        let pitch = format!("asetrate={}", 11_000 + 4000 * index);
        let options = ["-metadata", &artist, "-metadata", &album, "-af", &pitch, "-ar", "44100"];
        encode(&folder, &format!("music/{}/{index}.{extension}", index / 4), &options);
    }
    succeed(&folder, "features music --out t.csv");
    for data in ["music", "t.csv"] {
        let text = succeed(&folder, &format!("evaluate {data} --learner knn --folds 2")).out;
        assert!(
            text.contains("each of 4 albums or groups, as does each of 4 artists.\n"),
            "{text}"
        );
    }
    assert!(
        succeed(&folder, "evaluate music --ignore-tags --folds 2")
            .out
            .contains("Artists are not known")
    );
    let header = |options| {
        succeed(&folder, &format!("features music{options}")).out.lines().next().unwrap().to_owned()
    };
    assert_eq!(header(""), header(" --gtzan-layout") + ",artist,album");
}

#[test]
fn evaluate_keeps_the_results_before_a_learner_that_fails() {
    let folder = workspace().unwrap();
    let done =
        run(&folder, "evaluate table.csv --learner knn,svm --set svm.select=999 --report r.html");
    assert!(done.status == Some(1) && done.out.contains("\nknn ") && done.err.contains("svm: "));
    assert!(fs::read_to_string(folder.path().join("r.html")).unwrap().contains("<h2>knn</h2>"));
    assert!(
        run(&folder, "train table.csv --resume --out m").err.contains("there is no checkpoint")
    );
}

#[test]
fn a_list_of_artists_may_be_a_pipe() {
    let folder = workspace().unwrap();
    let mut train = command(&folder, "train music --artists /dev/stdin --out m");
    let mut child = train.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let list = b"filename,artist\nslow/00.wav,Ann\n";
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), list).unwrap();
    assert!(child.wait().unwrap().success());
}
