//! The 16 bytes that start a stored filter. Integers are little-endian.
//!
//! ```text
//! format 1   "wcf1" | edges flag | 3 zeros | length: u64
//! format 2   "wcf2" | edges flag | 3 zeros | length: u32 | CRC-32 of all the other bytes
//! ```
//!
//! The length counts the header. What follows it is the same in both formats.

use bytemuck::must_cast;
use crc::{CRC_32_ISO_HDLC, Crc, NoTable};

use super::CutsError;

pub(super) const HEADER: usize = 16;
pub(super) const MIN_BYTES: usize = HEADER + 32;

/// Without a lookup table, which would cost 1 KiB of flash to speed up a check that runs once.
const CRC: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISO_HDLC);

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) has_edges: bool,
    pub(super) len: usize,
}

impl Header {
    /// The header for this body, in the newest format.
    pub(super) fn write(self, body: &[u8]) -> [u8; HEADER] {
        let (magic, flags) = (*b"wcf2", [self.has_edges.into(), 0, 0, 0]);
        let len = (self.len as u32).to_le_bytes();
        let mut digest = CRC.digest();
        digest.update(&must_cast::<_, [u8; 12]>([magic, flags, len]));
        digest.update(body);
        must_cast([magic, flags, len, digest.finalize().to_le_bytes()])
    }

    /// Reads the header of the filter that starts `bytes`, and checks the filter against it.
    pub(super) fn read(bytes: &[u8]) -> Result<Self, CutsError> {
        let stored = bytes.first_chunk::<HEADER>().ok_or(CutsError::NotAFilter)?;
        let [magic, [flag @ (0 | 1), 0, 0, 0], len, rest]: [[u8; 4]; 4] = must_cast(*stored) else {
            return Err(CutsError::NotAFilter);
        };
        let header = Self { has_edges: flag == 1, len: u32::from_le_bytes(len) as usize };
        match (&magic, bytes.get(HEADER..header.len).filter(|_| header.len >= MIN_BYTES)) {
            (b"wcf1", Some(_)) if header.len == bytes.len() && rest == [0; 4] => Ok(header),
            (b"wcf2", Some(body)) if header.write(body) == *stored => Ok(header),
            (b"wcf2", Some(_)) => Err(CutsError::Damaged),
            _ => Err(CutsError::NotAFilter),
        }
    }
}
