//! A merge table as an image holds it: one line of `u32`s, and then the table itself.
//!
//! ```text
//! buckets | byte pairs | largest id | first symbol that is in order | its offset | flags
//! ```

use super::table::{BYTE_PAIRS, EXCEPTION_BYTES, Layout, NO_ID, View};
use crate::le::u32_at;
use crate::simd::LINE;

const FROM_CHARACTERS: u32 = 1;
const LACKS_BYTES: u32 = 2;
const HAS_EXCEPTIONS: u32 = 4;
const HAS_ALL_TOKENS: u32 = 8;

impl Layout {
    /// The layout and the largest id of a stored table, if all its parts lie within `bytes`.
    pub(crate) const fn read(bytes: &[u8]) -> Option<(Self, u32)> {
        let (buckets, byte_pairs, flags) = (u32_at(bytes, 0), u32_at(bytes, 4), u32_at(bytes, 20));
        let before_ids =
            (1 + buckets as u64) * LINE as u64 + 4 * byte_pairs as u64 + EXCEPTION_BYTES as u64;
        if before_ids > bytes.len() as u64 || !matches!(byte_pairs as usize, 0 | BYTE_PAIRS) {
            return None;
        }
        let layout = Self {
            skip: LINE,
            whole: 0,
            buckets: buckets as usize,
            byte_pairs: byte_pairs as usize,
            starts_from_characters: flags & FROM_CHARACTERS != 0,
            lacks_bytes: flags & LACKS_BYTES != 0,
            has_exceptions: flags & HAS_EXCEPTIONS != 0,
            has_all_tokens: flags & HAS_ALL_TOKENS != 0,
            in_order: (u32_at(bytes, 12), u32_at(bytes, 16)),
        };
        Some((layout, u32_at(bytes, 8)))
    }
}

impl View<'_> {
    /// The parts of the table, in order. An id that follows from its symbol is not stored.
    fn parts(&self) -> [&[u8]; 4] {
        // How many unused ids come last depends on the buffer's address, which must not show in an image.
        let ids = self.ids.get(..self.in_order.0 as usize).unwrap_or(self.ids);
        let used = ids.iter().rposition(|&id| id != NO_ID.to_le_bytes()).map_or(0, |last| last + 1);
        [
            self.buckets.as_flattened(),
            self.byte_pairs.map_or(&[], |pairs| pairs.as_flattened()),
            self.exceptions.unwrap_or(&[0; EXCEPTION_BYTES]),
            ids.get(..used.max(256)).unwrap_or(ids).as_flattened(),
        ]
    }

    pub(crate) fn stored_len(&self) -> usize {
        LINE + self.parts().iter().map(|part| part.len()).sum::<usize>()
    }

    /// `bytes` are [`stored_len`](Self::stored_len) zeros.
    pub(crate) fn write(&self, max_id: u32, bytes: &mut [u8]) {
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let flags = flag(self.starts_from_characters, FROM_CHARACTERS)
            | flag(self.lacks_bytes, LACKS_BYTES)
            | flag(self.exceptions.is_some(), HAS_EXCEPTIONS)
            | flag(self.has_all_tokens, HAS_ALL_TOKENS);
        let byte_pairs = flag(self.byte_pairs.is_some(), BYTE_PAIRS as u32);
        let fields = [
            self.buckets.len() as u32,
            byte_pairs,
            max_id,
            self.in_order.0,
            self.in_order.1,
            flags,
        ];
        for (place, field) in bytes.as_chunks_mut().0.iter_mut().zip(fields) {
            *place = field.to_le_bytes();
        }
        let mut at = LINE;
        for part in self.parts() {
            bytes[at..at + part.len()].copy_from_slice(part);
            at += part.len();
        }
    }
}
