//! Writes a feature table as Parquet, one group of rows at a time.

use std::io::{self, Write};
use std::sync::Arc;

use genrekit_core::Result;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, FloatType, Int64Type};
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

/// The values that are held in memory before they are written: 64 MiB.
const GROUP_VALUES: usize = 16 << 20;

/// The columns are the file name, the length, the features, and then more text columns.
#[derive(Debug)]
pub(crate) struct ParquetWriter<W> {
    out: W,
    file: SerializedFileWriter<Vec<u8>>,
    texts: Vec<Vec<Option<ByteArray>>>,
    lengths: Vec<i64>,
    features: Vec<Vec<f32>>,
}

impl<W: Write> ParquetWriter<W> {
    pub fn new(out: W, header: &[&str], feature_count: usize) -> Result<Self> {
        let field = |(index, name): (usize, &&str)| {
            let column = |kind| Type::primitive_type_builder(name, kind);
            let column = match index {
                1 => column(Physical::INT64).with_repetition(Repetition::REQUIRED),
                2.. if index < 2 + feature_count => {
                    column(Physical::FLOAT).with_repetition(Repetition::REQUIRED)
                }
                _ => column(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String)),
            };
            column.build().map(Arc::new)
        };
        let start = || {
            let fields = header.iter().enumerate().map(field).collect::<ParquetResult<_>>()?;
            let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
            let properties = WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .set_dictionary_enabled(false);
            SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))
        };
        Ok(Self {
            out,
            file: start().map_err(io::Error::other)?,
            texts: vec![Vec::new(); header.len() - 1 - feature_count],
            lengths: Vec::new(),
            features: vec![Vec::new(); feature_count],
        })
    }

    /// Adds a row. The first of `texts` is the file name.
    pub fn write(&mut self, texts: &[Option<&str>], length: usize, values: &[f32]) -> Result<()> {
        self.texts
            .iter_mut()
            .zip(texts)
            .for_each(|(column, text)| column.push(text.map(ByteArray::from)));
        self.features.iter_mut().zip(values).for_each(|(column, &value)| column.push(value));
        self.lengths.push(length as i64);
        if self.lengths.len() * (1 + values.len()) >= GROUP_VALUES {
            self.write_group().map_err(io::Error::other)?;
            self.out.write_all(&std::mem::take(self.file.inner_mut()))?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.lengths.is_empty() {
            self.write_group().map_err(io::Error::other)?;
        }
        Ok(self.out.write_all(&self.file.into_inner().map_err(io::Error::other)?)?)
    }

    fn write_group(&mut self) -> ParquetResult<()> {
        let mut group = self.file.next_row_group()?;
        let (mut texts, mut features) = (self.texts.iter_mut(), self.features.iter_mut());
        let mut index = 0;
        while let Some(mut column) = group.next_column()? {
            if index == 1 {
                column.typed::<Int64Type>().write_batch(
                    &std::mem::take(&mut self.lengths),
                    None,
                    None,
                )?;
            } else if let Some(values) = (index > 1).then(|| features.next()).flatten() {
                column.typed::<FloatType>().write_batch(&std::mem::take(values), None, None)?;
            } else if let Some(texts) = texts.next() {
                let levels = Vec::from_iter(texts.iter().map(|text| i16::from(text.is_some())));
                let present = Vec::from_iter(texts.drain(..).flatten());
                column.typed::<ByteArrayType>().write_batch(&present, Some(&levels), None)?;
            }
            column.close()?;
            index += 1;
        }
        group.close().map(drop)
    }
}
