//! Predicts the genre of a song: `cargo run --release --example classify -- SONG`.

use genrekit::{Model, Result};

fn main() -> Result<()> {
    let song = std::env::args_os().nth(1).unwrap_or("fixtures/demo.mp3".into());
    let prediction = Model::built_in().classify_file(song)?;
    if let Some(reason) = prediction.reason {
        println!("no genre: {reason}");
    }
    for genre in prediction.genres {
        println!("{genre}");
    }
    Ok(())
}
