//! No pair of lists puts a track on both sides.
#![no_main]

use genrekit_data::{SplitLists, Track};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().expect("a folder");
    for (name, list) in
        ["train.txt", "test.txt", "val.txt"].iter().zip(bytes.split(|&byte| byte == b'|'))
    {
        std::fs::write(folder.path().join(name), list).expect("it is writable");
    }
    let tracks = [("a", "x"), ("b", "x"), ("a", "y"), ("c/d", "y")]
        .map(|(name, label)| Track::new(name, label));
    if let Ok(fold) = SplitLists::read(folder.path()).and_then(|lists| lists.fold(&tracks)) {
        assert!(fold.train.iter().all(|track| !fold.test.contains(track)));
    }
});
