//! The *whole tokens*: short words that merge to a single token, so that they need no merging. Nearly half
//! of the new words in English are among them.
//!
//! ```text
//! entry  [ key: 13 bytes | id: 3 bytes ]     four to a cache line
//! ```
//!
//! A [key](crate::simd::short_key) holds all of a word's bytes. A token whose line is full is left out, and
//! is merged like any other word. Images do not hold this table.

use crate::hash::SPREAD;
use crate::profile::SMALL;
use crate::simd::{Line, prefetch};

/// The longest word that can be in the table, in bytes.
pub(crate) const MAX_WHOLE: usize = 13;

/// The bits of an entry's second number that belong to its key. The id is above them.
const KEY_BITS: u32 = 8 * (MAX_WHOLE as u32 - 8);

/// The lines for a vocabulary. About one token in twelve then finds its line full.
pub(super) const fn lines_for(tokens: usize) -> usize {
    if SMALL { 0 } else { tokens * 3 / 8 + 1 }
}

#[inline(always)]
fn line_of([low, high]: [u64; 2], lines: usize) -> usize {
    let hash = (low.wrapping_mul(SPREAD).rotate_left(32) ^ high).wrapping_mul(SPREAD) >> 32;
    ((hash * lines as u64) >> 32) as usize
}

#[derive(Clone, Copy)]
pub(crate) struct WholeTokens<'a>(pub(super) &'a [Line]);

impl WholeTokens<'_> {
    #[inline(always)]
    pub(crate) fn prefetch(self, key: [u64; 2]) {
        prefetch(self.0.as_ptr().wrapping_add(line_of(key.map(u64::from_le), self.0.len())));
    }

    /// The id for the key of a word of 1 to [`MAX_WHOLE`] bytes.
    #[inline(always)]
    pub(crate) fn get(self, key: [u64; 2]) -> Option<u32> {
        let key = key.map(u64::from_le);
        let entries: [[u64; 2]; 4] = bytemuck::must_cast(*self.0.get(line_of(key, self.0.len()))?);
        // The key is not zero, so neither is an entry that has it.
        let mut found = [0; 2];
        for entry in entries.map(|entry| entry.map(u64::from_le)).into_iter().rev() {
            let differs = (entry[0] ^ key[0]) | (entry[1] ^ key[1]) << (64 - KEY_BITS);
            found = core::hint::select_unpredictable(differs == 0, entry, found);
        }
        (found[0] != 0).then_some((found[1] >> KEY_BITS) as u32)
    }
}

/// Adds the key of a token of 1 to [`MAX_WHOLE`] bytes of UTF-8, unless its line is full or its id too large.
pub(super) fn insert(lines: &mut [Line], key: [u64; 2], id: u32) {
    let [low, high] = key.map(u64::from_le);
    let line =
        lines.get_mut(line_of([low, high], lines.len())).filter(|_| id >> (64 - KEY_BITS) == 0);
    let mut entries = line.into_iter().flat_map(|line| line.as_chunks_mut::<16>().0);
    if let Some(free) = entries.find(|entry| entry[0] == 0) {
        *free = bytemuck::must_cast([low, high | u64::from(id) << KEY_BITS].map(u64::to_le));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Backend, Baseline, short_key};

    fn key(word: &str) -> [u64; 2] {
        short_key(&Baseline.padded_block(word.as_bytes()), word.len())
    }

    #[test]
    fn words_in_one_line_keep_their_own_ids_until_it_is_full() {
        let mut lines = [[0; 64]];
        let words = ["\0", "\0\0", "thirteen byte", "thirteen bytf", "fifth"];
        insert(&mut lines, key("large id"), 1 << 24);
        for (word, id) in words.into_iter().zip([0, 1, 0xFF_FFFF, 3, 4]) {
            assert_eq!(WholeTokens(&lines).get(key(word)), None);
            insert(&mut lines, key(word), id);
        }
        let found = words.map(|word| WholeTokens(&lines).get(key(word)));
        assert_eq!(found, [Some(0), Some(1), Some(0xFF_FFFF), Some(3), None]);
        for absent in ["large id", "\0\0\0", "thirteen", "thirteen byt"] {
            assert_eq!(WholeTokens(&lines).get(key(absent)), None);
        }
    }
}
