//! Fixed-width reads of a text that has no padding.

use crate::no_panic::copy_to;
use crate::simd::{BLOCK, Block};

use super::runs::Runs;
use crate::profile::SMALL;

/// A text, and a padded copy of its last block for the words that start there.
pub(super) struct Text<'t> {
    pub(super) bytes: &'t [u8],
    tail: [u8; if SMALL { 0 } else { 2 * BLOCK }],
}

impl<'t> Text<'t> {
    #[inline]
    pub(super) fn new(bytes: &'t [u8]) -> Self {
        let mut tail = [0; _];
        // The text's end goes in the middle.
        if let Some(block) = tail.first_chunk_mut::<BLOCK>() {
            match bytes.last_chunk() {
                Some(last) => *block = *last,
                None => _ = copy_to(block, BLOCK - bytes.len(), bytes),
            }
        }
        Self { bytes, tail }
    }

    #[inline(always)]
    pub(super) fn blocks(&self) -> Blocks<'_> {
        Blocks { whole: Runs::new(self.bytes), tail: &self.tail }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Blocks<'a> {
    whole: Runs<&'a [u8], BLOCK>,
    tail: &'a [u8; if SMALL { 0 } else { 2 * BLOCK }],
}

impl<'a> Blocks<'a> {
    /// The block that starts with a word of at most a block, unless the word reaches past the text.
    #[inline(always)]
    pub(super) fn at(self, start: usize, len: usize) -> Option<&'a Block> {
        if let Some(block) = self.whole.get(start) {
            return Some(block);
        }
        core::hint::cold_path();
        let left = self.whole.items().len().checked_sub(start).filter(|&left| len <= left)?;
        self.tail.get(BLOCK.checked_sub(left)?..)?.first_chunk()
    }
}
