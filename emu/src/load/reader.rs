//! Reads the few tables that goblin does not.

use gimli::{EndianSlice, LittleEndian, Reader as _};

use super::LoadError;

/// A position in a little-endian table.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    rest: EndianSlice<'a, LittleEndian>,
    /// The table's name, for errors.
    what: &'static str,
}

macro_rules! readers {
    ($($name:ident: $type:ty = $read:ident),*) => {$(
        pub fn $name(&mut self) -> Result<$type, LoadError> {
            self.rest.$read().map_err(|_| self.error("ends in the middle of an entry"))
        }
    )*};
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], what: &'static str) -> Self {
        Self { rest: EndianSlice::new(bytes, LittleEndian), what }
    }

    readers!(u8: u8 = read_u8, u16: u16 = read_u16, u32: u32 = read_u32, u64: u64 = read_u64);
    readers!(uleb: u64 = read_uleb128, sleb: i64 = read_sleb128);

    /// A string that ends in a zero byte.
    pub fn name(&mut self) -> Result<&'a str, LoadError> {
        let name = self.rest.read_null_terminated_slice().and_then(|name| name.to_string());
        name.map_err(|_| self.error("holds a name that is not text"))
    }

    /// A second reader, `offset` bytes further on.
    pub fn at(mut self, offset: u32) -> Result<Self, LoadError> {
        self.rest.skip(offset as usize).map_err(|_| self.error("points past its own end"))?;
        Ok(self)
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn error(&self, fault: &str) -> LoadError {
        LoadError::Malformed(format!("{} {fault}", self.what))
    }
}
