//! Reads the weights that a graph keeps in other files.

use std::cell::RefCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use genrekit_core::{Error, Result};
use rten_onnx::onnx::{DataLocation, GraphProto, TensorProto};

use crate::limits::MAX_BYTES;

/// Moves all external data into the graph. Each file must lie in `folder` or under it, also once
/// links are followed. Without a folder, there may be none.
pub(crate) fn embed(graph: &mut GraphProto, folder: Option<&Path>) -> Result<()> {
    let attributes = graph.node.iter_mut().flat_map(|node| &mut node.attribute);
    let tensors = graph.initializer.iter_mut().chain(attributes.filter_map(|a| a.t.as_mut()));
    let mut allowed_bytes = MAX_BYTES;
    for tensor in tensors.filter(|tensor| tensor.data_location == Some(DataLocation::EXTERNAL)) {
        let bytes = read(tensor, folder, allowed_bytes)?;
        allowed_bytes -= bytes.len() as u64;
        tensor.raw_data = Some(RefCell::new(bytes));
        (tensor.data_location, tensor.external_data) = (None, Vec::new());
    }
    Ok(())
}

fn read(tensor: &TensorProto, folder: Option<&Path>, allowed_bytes: u64) -> Result<Vec<u8>> {
    let entry = |key| {
        let found = tensor.external_data.iter().find(|entry| entry.key.as_deref() == Some(key));
        found.and_then(|entry| entry.value.as_deref())
    };
    let location = entry("location").unwrap_or_default();
    let outside =
        || Error::Unsupported(format!("it points to data outside its folder: {location:?}"));
    let is_inside = Path::new(location)
        .components()
        .all(|part| matches!(part, std::path::Component::Normal(_) | std::path::Component::CurDir));
    let folder = folder.filter(|_| is_inside).ok_or_else(outside)?;
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::Malformed(format!("its weights in {location:?} cannot be read: {cause}"))
    };
    let path = folder.join(location).canonicalize().map_err(|error| unreadable(&error))?;
    if !path.starts_with(folder.canonicalize()?) || !path.is_file() {
        return Err(outside());
    }
    let number = |key| entry(key).map(str::parse::<u64>).transpose().map_err(|e| unreadable(&e));
    let (mut file, offset) = (File::open(path)?, number("offset")?.unwrap_or(0));
    let available = file.metadata()?.len().saturating_sub(offset);
    let length = number("length")?.unwrap_or(available);
    if length > available {
        return Err(unreadable(&"the file is cut off"));
    }
    if length > allowed_bytes {
        return Err(Error::Limit("a network's weights may have at most 2 GiB".into()));
    }
    let mut bytes = vec![0; length as usize];
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes))?;
    Ok(bytes)
}
