//! Any model file gives probabilities or an error. Start it from `fixtures/models`.
#![no_main]

use genrekit::{Model, Signal};
use safetensors::SafeTensors;

/// The file with a corrected checksum, so that mutations reach the parser. docs/model-file.md has
/// the method.
fn with_valid_checksum(bytes: &[u8]) -> Option<Vec<u8>> {
    let ((length, header), file) =
        (SafeTensors::read_metadata(bytes).ok()?, SafeTensors::deserialize(bytes).ok()?);
    let json = header.metadata().as_ref()?.get("genrekit")?;
    let mut crc = crc32fast::Hasher::new();
    crc.update(json.as_bytes());
    // Format 1 numbers its tensors, and format 2 lists their names.
    let listed = serde_json::from_str::<serde_json::Value>(json).ok()?["tensors"].take();
    let names: Vec<String> = serde_json::from_value(listed)
        .unwrap_or_else(|_| (0..file.len()).map(|index| index.to_string()).collect());
    for tensor in names.iter().map_while(|name| file.tensor(name).ok()) {
        crc.update(tensor.dtype().to_string().as_bytes());
        tensor.shape().iter().for_each(|&axis| crc.update(&(axis as u64).to_le_bytes()));
        crc.update(tensor.data());
    }
    let (mut bytes, at) = (bytes.to_vec(), 8 + length + header.info("checksum")?.data_offsets.0);
    bytes.get_mut(at..at + 4)?.copy_from_slice(&crc.finalize().to_le_bytes());
    Some(bytes)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = <Model>::from_bytes(with_valid_checksum(bytes).as_deref().unwrap_or(bytes))
    else {
        return;
    };
    let samples = (0..2100).map(|n| (n as f32).sin()).collect();
    if let Ok(prediction) = model.classify(&Signal { samples, sample_rate: 22_050 }) {
        assert!(prediction.genres.iter().all(|genre| (0.0..=1.0).contains(&genre.probability)));
    }
});
