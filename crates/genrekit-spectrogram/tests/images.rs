//! The STFT image against SoX's, and the shapes that the papers use.

use genrekit_core::{FrontEnd, Layout, Signal};
use genrekit_spectrogram::*;

fn clip() -> Vec<f32> {
    let pcm = include_bytes!("../../../fixtures/clip.wav")[44..].as_chunks().0.iter();
    pcm.map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32768.0).collect()
}

/// The width, the height and the grey levels of a PNG.
fn decode(png: &[u8]) -> Result<(u32, u32, Vec<u8>), png::DecodingError> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(png));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let info = reader.next_frame(&mut pixels)?;
    Ok((info.width, info.height, pixels.into_iter().step_by(info.color_type.samples()).collect()))
}

#[test]
fn the_stft_image_matches_sox_including_its_edges() {
    for (rate, length) in [(22_050, 88_200), (22_050, 9500), (44_100, 88_200), (8000, 30_001)] {
        let (spectrogram, mut ours) = (Spectrogram::new(Kind::Stft, rate).unwrap(), Vec::new());
        spectrogram.write_png(&spectrogram.compute(&clip()[..length]).unwrap(), &mut ours).unwrap();
        let theirs = std::fs::read(format!("../../fixtures/sox/{rate}-{length}.png")).unwrap();
        assert!(is_png_header(&ours) && !is_png_header(&theirs));
        let (ours, theirs) = (decode(&ours).unwrap(), decode(&theirs).unwrap());
        assert_eq!((ours.0, ours.1), (theirs.0, theirs.1), "{rate} {length}");
        let worst = ours.2.iter().zip(&theirs.2).map(|(a, b)| a.abs_diff(*b)).max();
        assert!(worst <= Some(2), "{rate} {length}: {worst:?}");
    }
}

#[test]
fn the_papers_inputs_have_their_shapes_at_any_level() {
    for (kind, seconds, shape, count) in [
        (Kind::Stft, 30.0, [128, 128], 5),
        (Kind::BBNN_MEL, 30.0, [647, 128], 1),
        (Kind::CNN_MEL, 30.0, [217, 315], 1),
        (Kind::Mfcc, 30.0, [20, 1292], 1),
        (Kind::Mfcc, 3.0, [20, 130], 1),
    ] {
        let front_end = SliceFrontEnd::new(SliceRecipe::new(kind, seconds)).unwrap();
        let rows = |gain: f32| {
            let samples = clip()
                .into_iter()
                .cycle()
                .take(seconds as usize * 22_050)
                .map(|x| gain * x)
                .collect();
            front_end.examples(&Signal { samples, sample_rate: 22_050 }).unwrap().rows
        };
        assert_eq!(front_end.layout(), Layout::Image(shape));
        assert_eq!(rows(1.0).dim(), (count, shape[0] * shape[1]));
        assert!(rows(1.0) == rows(0.25), "{kind:?}");
    }
}

#[test]
fn a_long_stream_gives_the_image_of_the_whole_signal() {
    // It fades out, so that the decibel floor depends on the whole signal.
    let fade = |(n, sample): (usize, f32)| sample * (-2e-6 * n as f32).exp();
    let samples = Vec::from_iter(clip().into_iter().cycle().take(9_100_001).enumerate().map(fade));
    for (kind, tolerance) in [(Kind::Stft, 0.0), (Kind::BBNN_MEL, 1e-6), (Kind::Mfcc, 1e-3)] {
        let spectrogram = Spectrogram::new(kind, 22_050).unwrap();
        let streamed = spectrogram.compute_stream(|sink| samples.chunks(7777).try_for_each(sink));
        let (streamed, whole) = (streamed.unwrap(), spectrogram.compute(&samples).unwrap());
        assert_eq!(streamed.dim(), whole.dim(), "{kind:?}");
        assert!((streamed - whole).iter().all(|gap| gap.abs() <= tolerance), "{kind:?}");
    }
}
