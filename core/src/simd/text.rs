//! Fixed-width reads of a text that has no padding.

use super::runs::Runs;
use super::{BLOCK, Block};
use crate::no_panic::copy_to;
use crate::profile::SMALL;

type Tail = [u8; if SMALL { 0 } else { 2 * BLOCK }];

/// A text, and a padded copy of its last block for the words that start there.
pub(crate) struct Text<'t> {
    pub(crate) bytes: &'t [u8],
    tail: Tail,
}

impl<'t> Text<'t> {
    #[inline]
    pub(crate) fn new(bytes: &'t [u8]) -> Self {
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
    pub(crate) fn blocks(&self) -> Blocks<'_> {
        Blocks { whole: Runs::new(self.bytes), tail: &self.tail }
    }
}

/// A [`Text`] in a form that fits in registers.
#[derive(Clone, Copy)]
pub(crate) struct Blocks<'a> {
    whole: Runs<&'a [u8], BLOCK>,
    tail: &'a Tail,
}

impl<'a> Blocks<'a> {
    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        self.whole.items()
    }

    /// The blocks that lie wholly within the text.
    #[inline(always)]
    pub(crate) fn whole(self) -> Runs<&'a [u8], BLOCK> {
        self.whole
    }

    /// The padded copy. The block at its offset `n` starts `BLOCK - n` bytes before the text's end.
    #[inline(always)]
    pub(crate) fn tail(self) -> Runs<&'a [u8], BLOCK> {
        Runs::new(self.tail)
    }

    /// The block from `start` on, with zeros past the end of the text.
    #[inline(always)]
    pub(crate) fn at(self, start: usize) -> &'a Block {
        if let Some(block) = self.whole.get(start) {
            return block;
        }
        crate::profile::cold_path();
        let left = self.bytes().len().saturating_sub(start);
        let block = self.tail.get(BLOCK.saturating_sub(left)..).and_then(<[u8]>::first_chunk);
        block.unwrap_or(&[0; BLOCK])
    }
}
