//! A library as people keep it: labels from tags, albums, undoing and the cache.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use genrekit::library::with_genre;
use serde_json::Value;
use tempfile::TempDir;

use crate::{command, fixture, run, succeed, workspace};

/// Converts a file. `tags` are such as `artist=Ann`.
fn convert(folder: &TempDir, from: &str, to: &str, tags: &[&str]) -> PathBuf {
    let (to, mut ffmpeg) = (folder.path().join(to), Command::new("ffmpeg"));
    fs::create_dir_all(to.with_file_name("")).expect("a folder");
    ffmpeg.args(["-v", "error", "-i"]).arg(folder.path().join(from));
    ffmpeg.args(tags.iter().flat_map(|tag| ["-metadata", tag]));
    assert!(ffmpeg.arg(&to).status().expect("ffmpeg is installed").success());
    to
}

fn retag(path: &Path, genre: &str) {
    let tagged = with_genre(&fs::read(path).expect("a file"), genre).expect("it takes a genre");
    fs::write(path, tagged).expect("it is writable");
}

/// Edits an MP3 file in place as another tagger might, by adding an ID3v1 tag with a genre's number.
fn edit(path: &Path, genre: u8) {
    let bytes = [fs::read(path).expect("a file"), b"TAG".to_vec(), vec![0; 124], vec![genre]];
    fs::write(path, bytes.concat()).expect("it is writable");
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = fs::read_dir(folder).expect("a folder").flatten();
    files.map(|file| (file.file_name().into(), fs::read(file.path()).expect("a file"))).collect()
}

fn field(folder: &TempDir, arguments: &str, key: &str) -> Vec<Value> {
    let lines = run(folder, &format!("{arguments} --format json")).json();
    lines.iter().map(|line| line.pointer(key).cloned().unwrap_or_default()).collect()
}

/// A workspace with `library/`, in which each of ten artists has one track.
fn library() -> TempDir {
    let folder = workspace().expect("a workspace");
    let spellings = [["Hip-Hop", "hip hop", "Hip-Hop", "HipHop; Funk", "Rap"], ["Doom"; 5]];
    for (speed, genres) in ["=fast", "slow"].into_iter().zip(spellings) {
        for (track, genre) in genres.into_iter().enumerate() {
            let artist = format!("{}{track}", &speed[1..]);
            let tags = [&*format!("artist=The {artist}"), "album=Debut", &format!("genre={genre}")];
            let to = format!("library/{artist}/Debut/{artist}.flac");
            convert(&folder, &format!("music/{speed}/0{track}.wav"), &to, &tags);
        }
    }
    folder
}

#[test]
fn genres_are_learned_from_tags_or_a_manifest_and_never_from_artists_or_our_own() {
    let folder = library();
    let refused = run(&folder, "train library --out m");
    assert!(
        refused.status == Some(1)
            && refused.err.contains("artists, not genres")
            && refused.err.contains("--labels tags")
    );
    assert!(run(&folder, "train library --labels folders --out m").out.contains("10 genres"));
    let trained = run(&folder, "train library --labels tags --out m");
    assert!(trained.out.contains("9 tracks in 2 genres"), "{}", trained.err);
    assert_eq!(
        trained.err,
        "left out: genres with fewer than 3 artists: Rap (1)\nleft out: tracks with no other genre: 1\n"
    );
    let all = run(&folder, "train library --labels tags --multi-label --min-artists 1 --out all");
    assert!(all.out.contains("10 tracks with any of 4 labels"), "{}", all.err);
    assert_eq!(
        field(&folder, "classify music/=fast/02.wav --model m", "/genres/0/label"),
        ["Hip-Hop"]
    );

    fs::write(folder.path().join("aliases.csv"), "My names\n\nAlias;Genre\nRAP;Hip-Hop\n").unwrap();
    let train = "train library --labels tags --aliases aliases.csv --out m";
    assert!(succeed(&folder, train).out.contains("10 tracks in 2 genres"));
    assert!(succeed(&folder, "check library --model m").out.contains("of 10 genre tags"));
    for artist in 0..10 {
        let album = folder.path().join(format!("untagged/Band {artist}/Debut"));
        fs::create_dir_all(&album)
            .and_then(|()| fs::copy(fixture("demo.mp3"), album.join("1.mp3")))
            .unwrap();
    }
    assert!(run(&folder, "train untagged --out m").err.contains("artists, not genres"));
    convert(&folder, "song.mp3", "library/Bo/song.mp3", &["artist=Bo"]);
    succeed(&folder, "tag library --model m --write --min-confidence 0");
    fs::rename(folder.path().join("library/Bo"), folder.path().join("library/Moved")).unwrap();
    assert_eq!(run(&folder, train).err, "left out: files whose genre genrekit wrote: 1\n");

    let row = |track| {
        format!("music\\=fast\\0{track}.wav,Quick,1999\nmusic/slow/0{track}.wav,Slow,2001\n")
    };
    let manifest = format!("Path,Genre,Year\n{}", String::from_iter((0..5).map(row)));
    fs::write(folder.path().join("list.csv"), manifest).unwrap();
    assert!(succeed(&folder, "train list.csv --out m").out.contains("10 tracks in 2 genres"));
    assert_eq!(field(&folder, "classify music/slow/02.wav --model m", "/genres/0/label"), ["Slow"]);
}

#[test]
fn a_model_that_has_learned_a_wrong_tag_still_doubts_it() {
    let folder = library();
    let wrong = "library/low1/Debut/low1.flac";
    retag(&folder.path().join(wrong), "Hip-Hop");
    // One neighbour is the song itself, so this model agrees with every tag.
    run(
        &folder,
        "train library --labels tags --ignore-tags --learner knn --set k=1 --set calibrate=false --out m",
    );
    assert_eq!(
        field(&folder, &format!("classify {wrong} --model m"), "/genres/0/label"),
        ["Hip-Hop"]
    );
    assert!(field(&folder, "check library --model m", "/path").contains(&wrong.into()));
    assert!(run(&folder, "check library --model m").out.contains("without its own artist"));
    let part = run(&folder, &format!("check {wrong} --model m"));
    assert!(part.out.contains("0 of 0") && part.err.contains("need the whole library"));
    assert!(run(&folder, "check library").err.contains("does not know: Doom (4)"));
}

#[test]
fn an_albums_tracks_share_a_genre_unless_it_is_a_compilation() {
    let folder = workspace().unwrap();
    succeed(&folder, "train music --out m");
    for (album, tag) in [
        ("album", "date=1999"),
        ("mix", "compilation=1"),
        ("various", "album_artist=Various Artists"),
        ("unknown", "artist=VA"),
    ] {
        for (to, from) in [
            ("CD1/1", "slow/00"),
            ("CD1/2", "slow/01"),
            ("CD1/3", "slow/02"),
            ("CD2/1", "=fast/04"),
        ] {
            convert(
                &folder,
                &format!("music/{from}.wav"),
                &format!("{album}/{to}.mp3"),
                &["artist=Ann", "album=A", tag],
            );
        }
    }
    let last = |arguments: &str| {
        field(&folder, &format!("tag {arguments} --model m"), "/genre/label")[3].clone()
    };
    assert_eq!(
        ["album", "album --by-track", "mix", "various", "unknown"].map(last),
        ["slow", "=fast", "=fast", "=fast", "=fast"]
    );
    assert_eq!(field(&folder, "classify album --by-album --model m", "/genres/0/label")[3], "slow");
}

#[test]
fn undoing_restores_every_byte_and_respects_later_changes() {
    let folder = workspace().unwrap();
    succeed(&folder, "train music --out m");
    for format in ["mp3", "flac", "ogg", "m4a", "wav", "aiff"] {
        convert(&folder, "song.mp3", &format!("songs/new.{format}"), &["title=T"]);
        convert(&folder, "song.mp3", &format!("songs/own.{format}"), &["genre=Polka"]);
    }
    let (songs, all) = (folder.path().join("songs"), "--write --min-confidence 0");
    retag(&songs.join("own.aiff"), "Polka");
    let before = contents(&songs);
    assert!(
        succeed(&folder, &format!("tag songs {all} --second-genre"))
            .out
            .ends_with("Tagged 6 of 12 files.\n")
    );
    let genres = field(&folder, "tag songs", "/existing");
    assert!(genres[0].as_str().unwrap().starts_with(char::is_uppercase) && genres[6] == "Polka");
    succeed(&folder, &format!("tag songs {all} --refresh --model m"));
    let genres = field(&folder, "tag songs", "/existing");
    assert!(
        genres[..6].iter().all(|genre| genre == "slow" || genre == "=fast")
            && genres[6..] == ["Polka"; 6]
    );
    succeed(&folder, &format!("tag songs {all} --overwrite"));

    let tagged = contents(&songs);
    assert!(
        succeed(&folder, "tag songs --undo").out.contains("Would restore 12 of 12")
            && contents(&songs) == tagged
    );
    retag(&songs.join("own.mp3"), "Waltz");
    let changed = fs::read(songs.join("own.mp3")).unwrap();
    fs::remove_dir_all(folder.path().join(".own/cache")).unwrap();
    fs::rename(songs.join("new.ogg"), songs.join("moved.ogg")).unwrap();
    let undone = succeed(&folder, "tag songs --undo --write").out;
    assert!(
        undone.contains("own.mp3: left alone") && undone.contains("Restored 11 of 12"),
        "{undone}"
    );
    fs::rename(songs.join("moved.ogg"), songs.join("new.ogg")).unwrap();
    assert!(contents(&songs) == before.into_iter().chain([("own.mp3".into(), changed)]).collect());
    assert!(succeed(&folder, "tag songs --undo --write").out.contains("Restored 0 of 12"));
}

#[test]
fn undoing_works_after_a_kill() {
    let folder = workspace().unwrap();
    let songs = folder.path().join("songs");
    fs::create_dir(&songs).unwrap();
    (0..30).for_each(|copy| drop(fs::copy(fixture("demo.mp3"), songs.join(format!("{copy}.mp3")))));
    let before = contents(&songs);
    for round in 0..12 {
        let mut tag = command(&folder);
        let mut child = tag
            .args("tag songs --write --min-confidence 0".split(' '))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_millis(round * 9));
        child.kill().and_then(|()| child.wait()).unwrap();
        succeed(&folder, "tag songs --undo --write");
        assert!(contents(&songs) == before, "{round}");
    }
}

/// The history identifies audio by a hash, so what a release has written must stay recognizable.
#[test]
fn a_stored_history_still_undoes() {
    let folder = workspace().unwrap();
    let (song, history) = (folder.path().join("song.mp3"), folder.path().join(".own/history"));
    fs::create_dir_all(&history)
        .and_then(|()| fs::copy(fixture("history/tags.sqlite"), history.join("tags.sqlite")))
        .unwrap();
    retag(&song, "slow");
    assert_eq!(field(&folder, "tag song.mp3 --undo", "/replaces"), ["slow"]);
    edit(&song, 255);
    assert!(run(&folder, "check song.mp3").err.contains("whose genre genrekit wrote: 1"));
}

#[test]
fn undoing_tells_duplicates_apart() {
    let folder = workspace().unwrap();
    let path = |name: &str| folder.path().join(name);
    let copy = |from: &str, to: &str| {
        fs::create_dir_all(path(to).with_file_name(""))
            .and_then(|()| fs::copy(path(from), path(to)))
            .unwrap();
    };
    for (name, genre) in [("a/1.mp3", "One"), ("a/2.mp3", "Two")] {
        copy("song.mp3", name);
        retag(&path(name), genre);
    }
    let written = field(&folder, "tag a --write --overwrite --min-confidence 0", "/genre/label");
    // A backup, a person's own duplicate with the same genre, and a move with an edit.
    ["1.mp3", "2.mp3"]
        .iter()
        .for_each(|name| copy(&format!("a/{name}"), &format!("backup/{name}")));
    copy("song.mp3", "own/1.mp3");
    retag(&path("own/1.mp3"), written[0].as_str().unwrap());
    edit(&path("own/1.mp3"), 255);
    fs::rename(path("a"), path("b")).unwrap();
    let number =
        genrekit::library::ID3_GENRES.iter().position(|genre| written[0] == *genre).unwrap();
    ["b/1.mp3", "b/2.mp3"].iter().for_each(|name| edit(&path(name), number as u8));

    assert_eq!(field(&folder, "tag own --undo --write", "/action"), ["untouched"]);
    for songs in ["b", "backup"] {
        assert_eq!(
            field(&folder, &format!("tag {songs} --undo --write"), "/restores"),
            ["One", "Two"]
        );
    }
    assert_eq!(fs::read(path("b/1.mp3")).unwrap().last(), Some(&255));
}

#[test]
fn moods_leave_a_persons_genre_theirs() {
    let folder = workspace().unwrap();
    convert(&folder, "song.mp3", "songs/own.flac", &["genre=Folk"]);
    let before = contents(&folder.path().join("songs"));
    assert_eq!(field(&folder, "tag songs --moods --write", "/action"), ["set_moods"]);
    assert!(succeed(&folder, "check songs").out.contains("of 1 genre tags"));
    assert_eq!(field(&folder, "tag songs --refresh --min-confidence 0", "/action"), ["kept"]);
    succeed(&folder, "tag songs --undo --write");
    assert!(contents(&folder.path().join("songs")) == before);
}

#[test]
fn the_cache_changes_no_result_and_follows_the_audio() {
    let folder = library();
    let size =
        || fs::metadata(folder.path().join(".own/cache/songs.sqlite")).map(|file| file.len()).ok();
    let commands =
        ["classify library", "similar song.mp3 library", "evaluate music --folds 2 --learner knn"];
    let outputs = |option| {
        commands.map(|command| {
            field(
                &folder,
                &format!("{command}{option}"),
                if command.starts_with('e') { "/log_loss" } else { "" },
            )
        })
    };
    let expected = outputs(" --no-cache");
    assert!(size().is_none() && expected[2][0].is_number());
    assert!(outputs("") == expected && outputs("") == expected && size().is_some());

    // Another song takes this one's place, with the same size and modification time.
    let [first, second] =
        ["00", "01"].map(|name| folder.path().join(format!("music/slow/{name}.wav")));
    let (old, mut bytes) = (fs::metadata(&first).unwrap(), fs::read(second).unwrap());
    let genres = |option| field(&folder, &format!("classify music/slow/00.wav{option}"), "/genres");
    let stale = genres("");
    bytes.truncate(old.len() as usize);
    bytes[..68].copy_from_slice(&fs::read(&first).unwrap()[..68]);
    fs::write(&first, bytes).unwrap();
    fs::File::options()
        .write(true)
        .open(&first)
        .unwrap()
        .set_modified(old.modified().unwrap())
        .unwrap();
    assert!(genres("") != stale && genres("") == genres(" --no-cache"));
}

#[test]
fn similar_takes_several_songs_and_playlists() {
    let folder = library();
    let songs = ["library/fast0/Debut/fast0.flac", "library/low0/Debut/low0.flac"];
    let found = field(&folder, &format!("similar {} library", songs.join(" ")), "/artist");
    assert!(
        found.len() == 8
            && !found.contains(&"The fast0".into())
            && !found.contains(&"The low0".into())
    );
    let url =
        format!("file://{}", folder.path().join(songs[1]).display()).replace("Debut", "D%65but");
    let m3u = format!(
        "\u{feff}#EXTM3U\r\n#EXTINF:7,A\r\n{}\r\n\r\n{url}\r\n",
        songs[0].replace('/', "\\")
    );
    let pls = format!("[playlist]\nFile1={}\nTitle1=A\nFile2={url}\nFile3=gone.mp3\n", songs[0]);
    for (name, text) in [("list.M3U", m3u), ("list.pls", pls)] {
        fs::write(folder.path().join(name), text).unwrap();
        assert_eq!(field(&folder, &format!("similar {name} library"), "/artist"), found);
    }
    assert!(run(&folder, "similar list.pls library").err.contains("gone.mp3"));
}
