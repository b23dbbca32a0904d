//! Parses an ONNX file without trusting the lengths in it.

use std::io::Cursor;

use rten_onnx::onnx::ModelProto;
use rten_onnx::protobuf::{
    DecodeMessage, ErrorKind, OwnedValues, ProtobufError, ReadValue, ValueReader,
};

type Parsed<T> = Result<T, ProtobufError>;

pub(crate) fn parse(bytes: &[u8]) -> Parsed<ModelProto> {
    ModelProto::decode(BoundedReader { reader: ValueReader::from_buf(bytes), end: bytes.len() })
}

/// Refuses a field that is longer than the rest of the file. rten-onnx would allocate it first.
struct BoundedReader<'a> {
    reader: ValueReader<Cursor<&'a [u8]>>,
    end: usize,
}

impl BoundedReader<'_> {
    fn check(&self, length: usize) -> Parsed<()> {
        let fits = length <= self.end - self.position() as usize;
        if fits { Ok(()) } else { Err(ProtobufError::new(ErrorKind::Eof)) }
    }
}

impl ReadValue for BoundedReader<'_> {
    type Types = OwnedValues;

    fn read_i32(&mut self) -> Parsed<i32> {
        self.reader.read_i32()
    }

    fn read_i64(&mut self) -> Parsed<i64> {
        self.reader.read_i64()
    }

    fn read_varint(&mut self) -> Parsed<u64> {
        self.reader.read_varint()
    }

    fn read_bytes(&mut self, length: usize) -> Parsed<Vec<u8>> {
        self.check(length).and_then(|()| self.reader.read_bytes(length))
    }

    fn read_string(&mut self, length: usize) -> Parsed<String> {
        self.check(length).and_then(|()| self.reader.read_string(length))
    }

    fn skip(&mut self, length: usize) -> Parsed<()> {
        self.check(length).and_then(|()| self.reader.skip(length))
    }

    fn position(&self) -> u64 {
        self.reader.position()
    }
}
