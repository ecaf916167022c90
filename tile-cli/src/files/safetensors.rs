//! The safetensors format. Only the header and the tensors that are asked for are read.

use super::archive::Archive;
use super::stored::{Encoding, Stored, read_claimed};
use crate::array::Array;
use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;
use tile_core::Shape;

const ENCODINGS: [(Dtype, Encoding); 13] = [
    (Dtype::F16, Encoding::F16),
    (Dtype::BF16, Encoding::BF16),
    (Dtype::F32, Encoding::F32),
    (Dtype::F64, Encoding::F64),
    (Dtype::I8, Encoding::Signed(1)),
    (Dtype::I16, Encoding::Signed(2)),
    (Dtype::I32, Encoding::Signed(4)),
    (Dtype::I64, Encoding::Signed(8)),
    (Dtype::U8, Encoding::Unsigned(1)),
    (Dtype::U16, Encoding::Unsigned(2)),
    (Dtype::U32, Encoding::Unsigned(4)),
    (Dtype::U64, Encoding::Unsigned(8)),
    (Dtype::BOOL, Encoding::Bool),
];

pub struct TensorFile {
    file: File,
    metadata: Metadata,
    data_start: u64,
}

impl TensorFile {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        let header_size = u64::from_le_bytes(read_claimed(&mut file, "header's length", 8, length)?[..].try_into()?);
        let header = read_claimed(&mut file, "header", header_size, length - 8)?;
        let metadata: Metadata = serde_json::from_slice(&header).context("its header is not valid")?;
        let data_start = 8 + header_size;
        let (claimed, left) = (metadata.data_len() as u64, length - data_start);
        ensure!(claimed <= left, "it is cut off: its data should be {claimed} bytes, but {left} are left");
        Ok(Self { file, metadata, data_start })
    }
}

impl Archive for TensorFile {
    fn names(&self) -> Vec<String> {
        self.metadata.tensors().into_keys().collect()
    }

    fn read(&mut self, name: &str) -> Result<Stored> {
        let info = self.metadata.info(name).with_context(|| format!("it has no tensor {name:?}"))?;
        let Some(&(_, encoding)) = ENCODINGS.iter().find(|(dtype, _)| *dtype == info.dtype) else {
            bail!("{name:?} is {}, but must be a float of 16 to 64 bits, an integer or bool", info.dtype);
        };
        let (shape, (start, end)) = (Shape::new(&info.shape)?, info.data_offsets);
        self.file.seek(SeekFrom::Start(self.data_start + start as u64))?;
        let size = (end - start) as u64;
        Ok(Stored { encoding, shape, bytes: read_claimed(&mut self.file, "data", size, size)?, depth: None })
    }

    fn describe(&self, name: &str) -> String {
        self.metadata.info(name).map_or_else(String::new, |info| format!("{name}  {} {:?}", info.dtype, info.shape))
    }
}

pub fn write(file: &mut dyn Write, arrays: &[(String, Array)]) -> Result<()> {
    let mut views = Vec::new();
    for (name, array) in arrays {
        let found = ENCODINGS.iter().find(|(_, encoding)| encoding.dtype() == Some(array.dtype));
        let (dtype, _) = found.with_context(|| format!("safetensors has no {}", array.dtype))?;
        views.push((name, TensorView::new(*dtype, array.shape.to_vec(), &array.bytes)?));
    }
    Ok(file.write_all(&safetensors::serialize(views, None)?)?)
}
