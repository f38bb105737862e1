//! Compressed pieces of content, each in a file named by its hash, as git keeps loose objects.
//!
//! An object appears by a rename and never changes, so no writer waits for another.

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use fastcdc::v2020::StreamCDC;

use crate::{
    files::state,
    kernel::{Error, Result, error, text},
};

const MIN_CHUNK: usize = 16 << 10;
const AVERAGE_CHUNK: usize = 64 << 10;
const MAX_CHUNK: usize = 256 << 10;
/// No LZ4 block expands by more.
const MAX_RATIO: usize = 256;
pub const BLOCK: u64 = 4096;

pub struct Objects {
    pub folder: PathBuf,
    added: AtomicU64,
}

fn hash(bytes: &[u8]) -> String {
    text::head(&text::sha256(bytes), 32).to_owned()
}

impl Objects {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, added: AtomicU64::new(0) }
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(text::head(id, 1)).join(id)
    }

    /// The disk taken by new objects since the last call.
    pub fn take_added(&self) -> u64 {
        self.added.swap(0, Ordering::Relaxed)
    }

    /// An object that is there already is read back, so that a damaged one is mended and not relied on.
    pub fn put(&self, bytes: &[u8]) -> Result<String> {
        let id = hash(bytes);
        if self.unpack(&id).is_none_or(|stored| stored != bytes) {
            let packed = lz4_flex::block::compress_prepend_size(bytes);
            state::write(&self.path(&id), &packed)?;
            self.added.fetch_add((packed.len() as u64).next_multiple_of(BLOCK), Ordering::Relaxed);
        }
        Ok(id)
    }

    fn unpack(&self, id: &str) -> Option<Vec<u8>> {
        let packed = std::fs::read(self.path(id)).ok()?;
        let (size, block) = lz4_flex::block::uncompressed_size(&packed).ok()?;
        (size / MAX_RATIO <= block.len()).then(|| lz4_flex::block::decompress(block, size).ok())?
    }

    pub fn get(&self, id: &str) -> Result<Vec<u8>> {
        self.unpack(id).filter(|bytes| hash(bytes) == id).ok_or_else(|| {
            error!(Gone, "{} is missing or damaged, so that copy is lost", self.path(id).display())
        })
    }

    /// Cuts where the content says to, so that an edit changes only the chunks around it.
    pub fn put_content(&self, mut source: impl Read, path: &Path) -> Result<Vec<String>> {
        let mut start = Vec::with_capacity(MIN_CHUNK);
        let read = source.by_ref().take(MIN_CHUNK as u64).read_to_end(&mut start);
        if read.map_err(|cause| Error::io(path, cause))? < MIN_CHUNK {
            return Ok(vec![self.put(&start)?]);
        }
        StreamCDC::new(start.as_slice().chain(source), MIN_CHUNK, AVERAGE_CHUNK, MAX_CHUNK)
            .map(|chunk| self.put(&chunk.map_err(|cause| Error::io(path, cause))?.data))
            .collect()
    }

    pub fn write_content(&self, chunks: &[String], to: &mut impl Write, path: &Path) -> Result<()> {
        for id in chunks {
            to.write_all(&self.get(id)?).map_err(|cause| Error::io(path, cause))?;
        }
        Ok(())
    }
}
