//! The commands on a person's library: timelines, tags, similar songs and long runs.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const RATE: usize = 22_050;

fn demo(seconds: usize) -> Vec<f32> {
    let samples = load(fixture("demo.mp3"), 22_050).expect("the demo decodes").samples;
    samples.into_iter().cycle().take(seconds * RATE).collect()
}

fn noise(seconds: usize) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    (0..seconds * RATE).map(|_| random.random_range(-0.3..0.3)).collect()
}

fn save(folder: &TempDir, name: &str, samples: Vec<f32>) {
    write_wav(folder.path().join(name), &Signal { samples, sample_rate: 22_050 })
        .expect("the folder is writable");
}

fn start(folder: &TempDir, arguments: &str) -> Child {
    let mut command = crate::command(folder);
    command.args(arguments.split(' ')).stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("it starts")
}

/// The name and content of each file, hidden ones too.
fn contents(folder: &Path) -> Vec<(std::ffi::OsString, Vec<u8>)> {
    let entries = folder.read_dir().expect("a folder").flatten();
    let mut files = Vec::from_iter(
        entries.map(|entry| (entry.file_name(), fs::read(entry.path()).expect("a file"))),
    );
    files.sort();
    files
}

/// Kills a command at 50 random moments of its run, and each time lets a second run finish.
/// `check` is told whether it sees a finished run.
fn kill_at_random(folder: &TempDir, arguments: &str, reset: impl Fn(), check: impl Fn(bool)) {
    reset();
    let begun = Instant::now();
    succeed(folder, arguments);
    let (whole, mut random) = (begun.elapsed(), ChaCha8Rng::seed_from_u64(0));
    for _ in 0..50 {
        reset();
        let mut child = start(folder, arguments);
        std::thread::sleep(whole.mul_f64(random.random()));
        child.kill().and_then(|()| child.wait()).expect("it ends");
        check(false);
        assert_eq!(run(folder, arguments).status, Some(0));
        check(true);
    }
}

#[test]
fn a_timeline_covers_the_song_as_text_json_and_a_picture() {
    let folder = workspace().unwrap();
    save(&folder, "<set>.wav", [demo(30), vec![0.0; 30 * RATE], noise(30), demo(45)].concat());
    let line = succeed(&folder, "classify <set>.wav --timeline --format json").json().remove(0);
    let entries = line["timeline"].as_array().unwrap();
    let times = Vec::from_iter(
        entries.iter().map(|part| ["start", "end"].map(|key| part[key].as_f64().unwrap())),
    );
    assert_eq!(times, [[0.0, 30.0], [30.0, 60.0], [60.0, 90.0], [90.0, 120.0], [120.0, 135.0]]);
    assert_eq!([&entries[1]["reason"], &entries[2]["reason"]], ["silent", "not music"]);
    assert_eq!(entries[0]["genres"][0]["label"], entries[3]["genres"][0]["label"]);
    assert_eq!(
        line["genres"],
        succeed(&folder, "classify <set>.wav --whole-songs --format json").json()[0]["genres"]
    );

    let text = succeed(&folder, "classify <set>.wav --picture pictures").out;
    assert!(text.contains("0:30 to 1:00     no genre: silent"), "{text}");
    let svg = fs::read_to_string(folder.path().join("pictures/<set>.svg")).unwrap();
    assert!(
        svg.contains("&lt;set&gt;.wav")
            && svg.lines().any(|text| line["genres"][0]["label"] == text)
    );
    assert_eq!(
        succeed(&folder, "classify <set>.wav --timeline --top 1 --format csv").out.lines().count(),
        7
    );
    fs::write(folder.path().join("song.svg"), "<svg>a drawing</svg>").unwrap();
    assert_eq!(run(&folder, "classify song.mp3 --picture .").status, Some(1));
}

#[test]
fn standard_input_is_classified_while_it_is_open() {
    let folder = workspace().unwrap();
    save(&folder, "live.wav", demo(45));
    let (wav, mut child) = (
        fs::read(folder.path().join("live.wav")).unwrap(),
        start(&folder, "classify - --format json"),
    );
    let (mut input, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    let (first, rest) = wav.split_at(2 * 31 * RATE);
    input.write_all(first).unwrap();
    assert_eq!(next()["end"], 30.0);
    input.write_all(rest).unwrap();
    drop(input);
    assert_eq!(next()["end"], 45.0);
    assert_eq!(
        next()["genres"],
        succeed(&folder, "classify live.wav --format json").json()[0]["genres"]
    );
    assert!(child.wait().unwrap().success());
}

#[test]
fn noise_and_tones_get_no_genre_from_any_model_of_music() {
    let folder = workspace().unwrap();
    save(&folder, "noise.wav", noise(10));
    save(
        &folder,
        "tone.wav",
        (0..10 * RATE).map(|n| 0.5 * (n as f64 * 0.1).sin() as f32).collect(),
    );
    // From 20 Hz up, an octave every two seconds.
    let sweep = |n: usize| 0.5 * (362.6 * (n as f64 / RATE as f64 / 2.0).exp2()).sin() as f32;
    save(&folder, "sweep.wav", (0..18 * RATE).map(sweep).collect());
    succeed(&folder, "train music --features --out few.model");
    for model in ["", " --model few.model"] {
        let lines = succeed(
            &folder,
            &format!("classify noise.wav tone.wav sweep.wav song.mp3 --format json{model}"),
        )
        .json();
        assert_eq!(
            Vec::from_iter(lines.iter().map(|line| line["reason"].is_null())),
            [false, false, false, true]
        );
    }
    assert!(succeed(&folder, "classify noise.wav --any-sound").out.contains('%'));

    // A model that was trained on noise predicts that label.
    fs::create_dir(folder.path().join("music/noise")).unwrap();
    save(&folder, "music/noise/hiss.wav", noise(7));
    succeed(&folder, "train music --features --out all.model");
    assert!(
        succeed(&folder, "classify noise.wav --model all.model --top 1").out.contains("%  noise")
    );
}

#[test]
fn tag_changes_no_file_without_write() {
    let folder = workspace().unwrap();
    let song = folder.path().join("song.mp3");
    let action = |options: &str| {
        succeed(&folder, &format!("tag song.mp3 --format json{options}")).json().remove(0)
    };
    let (before, answer) = (fs::read(&song).unwrap(), succeed(&folder, "classify song.mp3").out);
    assert_eq!(action(" --min-confidence 0")["written"], false);
    assert_eq!(action(" --write --min-confidence 0.99")["action"], "unsure");
    assert!(fs::read(&song).unwrap() == before);

    fs::write(&song, genrekit::library::with_genre(&before, "Polka").unwrap()).unwrap();
    assert_eq!(action(" --write --min-confidence 0")["existing"], "Polka");
    let set = action(" --write --min-confidence 0 --overwrite");
    assert_eq!((&set["replaces"], &set["written"]), (&"Polka".into(), &true.into()));
    assert_eq!(action("")["existing"], set["genre"]["label"]);
    assert_eq!(succeed(&folder, "classify song.mp3").out, answer);
    fs::copy(fixture("formats/mulaw.au"), folder.path().join("old.au")).unwrap();
    assert!(succeed(&folder, "tag old.au --write").out.contains("left alone, not MP3"));
}

#[cfg(unix)]
#[test]
fn tag_keeps_links_and_permissions_and_survives_a_full_disk() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = workspace().unwrap();
    let path = |name| folder.path().join(name);
    let (tag, before) =
        ("tag link.mp3 --write --min-confidence 0", fs::read(path("song.mp3")).unwrap());
    fs::set_permissions(path("song.mp3"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("song.mp3", path("link.mp3")).unwrap();

    fs::hard_link(path("song.mp3"), path("twin.mp3")).unwrap();
    assert!(run(&folder, tag).err.contains("several hard links"));
    fs::remove_file(path("twin.mp3")).unwrap();
    // A limit on a file's size fails a write halfway, as a full disk does.
    let limited = format!("trap '' XFSZ; ulimit -f 50; exec \"$0\" {tag}");
    let full = Command::new("sh")
        .args(["-c", &limited, env!("CARGO_BIN_EXE_genrekit")])
        .envs(crate::command(&folder).get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(&folder)
        .output();
    assert_eq!(full.unwrap().status.code(), Some(1));
    assert!(fs::read(path("song.mp3")).unwrap() == before);
    assert_eq!(folder.path().read_dir().unwrap().count(), 5);

    succeed(&folder, tag);
    assert!(path("link.mp3").is_symlink() && fs::read(path("song.mp3")).unwrap() != before);
    assert_eq!(path("song.mp3").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_killed_tag_run_leaves_whole_files_and_is_finished_by_the_next() {
    let folder = workspace().unwrap();
    let songs = folder.path().join("songs");
    let reset = || {
        let _ = fs::remove_dir_all(&songs);
        fs::create_dir(&songs).unwrap();
        for name in ["lame.mp3", "lossless.flac", "vorbis.ogg", "aac.m4a", "alac.m4a"] {
            for copy in 0..3 {
                fs::copy(fixture("formats").join(name), songs.join(format!("{copy}{name}")))
                    .unwrap();
            }
        }
    };
    let tag = "tag songs --write --any-sound --min-confidence 0";
    reset();
    let old = contents(&songs);
    assert!(succeed(&folder, tag).out.ends_with("Tagged 15 of 15 files.\n"));
    let new = contents(&songs);
    kill_at_random(&folder, tag, reset, |is_finished| {
        let found = contents(&songs);
        assert!(old.iter().zip(&new).all(|(old, new)| found.contains(old) || found.contains(new)));
        assert!(!is_finished || found == new);
    });
}

#[test]
fn a_killed_table_is_finished_by_the_next_run() {
    let folder = workspace().unwrap();
    let (out, whole) =
        (folder.path().join("out"), succeed(&folder, "features music --segment 3").out);
    let reset = || {
        let _ = fs::remove_dir_all(&out);
        fs::create_dir(&out).unwrap();
    };
    kill_at_random(&folder, "features music --segment 3 --out out/t.csv", reset, |is_finished| {
        let table = fs::read_to_string(out.join("t.csv")).ok();
        assert!(table.as_ref() == Some(&whole) || (table.is_none() && !is_finished));
        assert!(!is_finished || contents(&out).len() == 2);
    });
}

#[test]
fn a_rerun_reads_only_new_and_changed_files() {
    let folder = workspace().unwrap();
    let rerun = |options: &str| {
        let note = run(&folder, &format!("features music --out t.csv{options}")).err;
        let fresh = succeed(&folder, &format!("features music{options}")).out;
        assert!(fs::read_to_string(folder.path().join("t.csv")).unwrap() == fresh);
        note
    };
    assert_eq!(rerun(""), "");
    save(&folder, "music/slow/00.wav", demo(2));
    save(&folder, "music/slow/new.wav", demo(3));
    fs::remove_file(folder.path().join("music/slow/01.wav")).unwrap();
    assert_eq!(rerun(""), "8 of 10 files were done already\n");
    assert_eq!(rerun(" --segment 3"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn of_ten_thousand_files_each_has_its_row_or_its_error() {
    use std::os::unix::ffi::OsStrExt;
    let folder = workspace().unwrap();
    let many = folder.path().join("many");
    fs::create_dir(&many).unwrap();
    save(&folder, "short.wav", demo(1)[..3000].to_vec());
    for index in 0..10_000 {
        // Neither the name nor the extension is what it should be.
        let path = many.join(std::ffi::OsStr::from_bytes(
            &[format!("{index}").as_bytes(), b"\xe9.MP3"].concat(),
        ));
        match index % 100 {
            0 => fs::write(path, "broken").unwrap(),
            _ => fs::hard_link(folder.path().join("short.wav"), path).unwrap(),
        }
    }
    for other in ["._song.mp3", ".DS_Store", "cover.jpg", "list.m3u"] {
        fs::write(many.join(other), "not audio").unwrap();
    }
    let done = run(&folder, "features many --out t.csv");
    assert_eq!((done.status, done.err.lines().count()), (Some(1), 100));
    assert_eq!(fs::read_to_string(folder.path().join("t.csv")).unwrap().lines().count(), 1 + 9900);
}

#[test]
fn similar_finds_the_same_tracks_in_a_folder_and_in_its_table() {
    let folder = workspace().unwrap();
    let paths = |arguments: &str| {
        let lines = succeed(&folder, &format!("similar {arguments} --top 4 --format json")).json();
        Vec::from_iter(lines.iter().map(|line| line["path"].as_str().unwrap().to_owned()))
    };
    let found = paths("music/slow/00.wav music");
    assert!(
        found.len() == 4 && found.iter().all(|path| path.contains("slow") && !path.contains("00"))
    );
    run(&folder, "features music --encoder built-in --out e.csv");
    let lines = run(&folder, "similar slow/00 e.csv --encoder built-in --root music --format json");
    assert_eq!(Vec::from_iter(lines.json()[..4].iter().map(|line| line["path"].clone())), found);

    let found = paths("music/slow/00.wav music --features");
    succeed(&folder, "features music --out t.csv");
    assert_eq!(paths("music/slow/00.wav t.csv --root music"), found);
    assert_eq!(paths("slow/00 t.csv --root music"), found);

    succeed(&folder, "similar music/slow/00.wav t.csv --root music --out mix.m3u");
    let list = fs::read_to_string(folder.path().join("mix.m3u")).unwrap();
    assert_eq!(list.lines().filter(|line| Path::new(line).is_file()).count(), 9);
    assert_eq!(run(&folder, "similar song.mp3 t.csv --out t.csv").status, Some(2));
    assert!(run(&folder, "similar 00 t.csv").err.contains("several tracks have this name"));
    // A file that is given directly, not through a folder, has no label.
    succeed(&folder, "features song.mp3 music/slow/01.wav --out loose.csv");
    assert_eq!(paths("music/slow/01.wav loose.csv"), ["song.mp3"]);
}

#[test]
fn help_has_examples_completions_work_and_a_closed_pipe_is_no_error() {
    let folder = workspace().unwrap();
    for command in
        "classify features spectrogram train evaluate rank similar tag completions".split(' ')
    {
        let help = succeed(&folder, &format!("{command} --help")).out;
        assert!(help.contains("Examples:") && !help.contains('\x1b'), "{command}");
    }
    assert!(succeed(&folder, "completions zsh").out.contains("--timeline"));
    for arguments in [
        "classify music",
        "features music",
        "completions bash",
        "similar song.mp3 music --format m3u",
    ] {
        let mut child = start(&folder, arguments);
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{arguments}");
    }
}

#[test]
fn the_gap_before_a_hidden_track_does_not_change_the_genre() {
    let folder = workspace().unwrap();
    let hiss = Vec::from_iter(noise(120).iter().map(|sample| sample / 50.0));
    save(&folder, "song.wav", demo(30));
    save(&folder, "hiss.wav", [demo(30), hiss, demo(30)].concat());
    save(&folder, "digital.wav", [demo(30), vec![0.0; 120 * RATE], demo(30)].concat());
    // This model takes audio at the files' own rate, so that its windows are exactly the same.
    fs::copy(fixture("models/v1-gtzan.model"), folder.path().join("m")).unwrap();
    let lines =
        succeed(&folder, "classify song.wav hiss.wav digital.wav --model m --format json").json();
    assert!(
        lines[0]["genres"][0].is_object()
            && lines.iter().all(|line| line["genres"] == lines[0]["genres"])
    );
}
