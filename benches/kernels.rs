//! Every audio kernel on 30 seconds of music, and decoding of each format.

mod jobs;

use criterion::Criterion;
use genrekit::audio::{Decoder, load};
use genrekit::dsp::Stft;
use genrekit::{Model, Result};

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(30).configure_from_args();
    let mut signal = load("fixtures/demo.mp3", 22_050)?;
    signal.samples = signal.samples.iter().copied().cycle().take(30 * 22_050).collect();
    for (name, job) in jobs::kernels(&signal, &Stft::default())? {
        criterion.bench_function(name, |bencher| bencher.iter(&job));
    }

    let model = Model::built_in();
    criterion.bench_function("classify", |bencher| bencher.iter(|| model.classify(&signal)));
    let formats =
        "stereo.wav pcm16.au pcm16.aiff lossless.flac alac.m4a aac.m4a lame.mp3 vorbis.ogg";
    for name in formats.split(' ') {
        let bytes = std::fs::read(format!("fixtures/formats/{name}"))?;
        let decode = || Decoder::from_bytes(&bytes).and_then(Decoder::read_all);
        criterion.bench_function(&format!("decode/{name}"), |bencher| bencher.iter(decode));
    }
    criterion.final_summary();
    Ok(())
}
