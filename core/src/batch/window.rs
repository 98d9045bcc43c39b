//! The words in flight, and the three passes over them: hash, locate, serve.
//!
//! Each pass does the same fixed-width work for every ordinary word, so nothing branches on a
//! length, and each prefetches for the next. `serve` compares the bytes, and stops at any word
//! that is not a plain hit.
//!
//! That comparison proves a hit only if the place holds a record: ids, or the middle of a long word,
//! can look like one. Misses are inserted between `locate` and `serve`, so we rely on the invariant
//! stated at `State::full`. Before the table is full no record moves, and the place is still good.
//! Once it is full, `serve` reads the slot again.

use core::ops::Range;

use bytemuck::must_cast_slice;

use super::runs::Runs;
use super::text::Blocks;
use crate::Id;
use crate::hash::{Hash, Hasher};
use crate::profile::SMALL;
use crate::simd::{self, BLOCK, Backend, prefetch};
use crate::table::group::{Group, LANES};
use crate::table::record::{self, COUNT_SHIFT, SHORT_HEADER};

/// Words in flight: enough to cover a cache miss, few enough to set up for a short text.
pub(super) const WINDOW: usize = if SMALL { 1 } else { 64 };

/// Ids copied for every word, whatever its count.
pub(super) const COPY: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    start: usize,
    /// Wraps if the span is reversed.
    len: usize,
    hash: Hash,
    group: u32,
    /// The place of the first record with this word's tag.
    at: u32,
}

impl Word {
    /// Makes this the word at `span`, and returns its length.
    #[inline(always)]
    pub(super) fn set(&mut self, span: Range<usize>) -> usize {
        (self.start, self.len) = (span.start, span.end.wrapping_sub(span.start));
        self.len
    }

    #[inline(always)]
    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.start.wrapping_add(self.len)
    }

    /// The hash, if the first pass made one. It has for any valid span of up to a block.
    #[inline(always)]
    pub(super) fn hash(&self) -> Option<Hash> {
        (!SMALL && self.len <= BLOCK).then_some(self.hash)
    }

    /// The slot of the first lane with this tag, or else of the last lane, which spares a branch.
    #[inline(always)]
    fn first_candidate(&self, backend: impl Backend, groups: &[Group]) -> usize {
        groups.get(self.group as usize).map_or(usize::MAX, |group| {
            let lanes = backend.match_tag(group.tags(), self.hash.tag()) | 1 << (LANES - 1);
            group.slot(lanes.trailing_zeros() as usize)
        })
    }
}

/// The first pass, for one word.
#[inline(always)]
pub(super) fn hash(
    backend: impl Backend,
    hasher: &Hasher,
    groups: &[Group],
    text: Blocks<'_>,
    word: &mut Word,
) {
    if !SMALL
        && let Some(mask) = simd::mask(word.len)
        && let Some(block) = text.at(word.start, word.len)
    {
        let hash = hasher.hash_block(backend, block, mask, word.len);
        let group = hash.group(groups.len());
        (word.group, word.hash) = (group as u32, hash);
        prefetch(groups.as_ptr().wrapping_add(group));
    }
}

/// The second pass.
#[inline(always)]
pub(super) fn locate<I>(backend: impl Backend, groups: &[Group], spill: &[I], words: &mut [Word]) {
    for word in words {
        let at = word.first_candidate(backend, groups);
        word.at = at as u32;
        let record = spill.as_ptr().wrapping_add(at);
        prefetch(record);
        prefetch(record.wrapping_byte_add(64));
    }
}

/// Ids of spill that `serve` may read for one record: the longest word that it takes and two copies.
const REACH: usize = (SHORT_HEADER + BLOCK) / 2 + 2 * COPY;

/// The third pass. Writes ids to `out` for as long as the words hit, and returns how many words
/// and ids that was.
///
/// In a `FULL` table, an insert since `locate` may have put other bytes at a word's place, so the
/// slot is read again.
#[inline(always)]
pub(super) fn serve<I: Id, const FULL: bool>(
    backend: impl Backend,
    (groups, spill): (&[Group], &mut [I]),
    text: Blocks<'_>,
    words: &[Word],
    out: &mut [I],
) -> (usize, usize) {
    let (mut records, mut out, mut written) = (Runs::new_mut(spill), Runs::new_mut(out), 0);
    let mut rest = words;
    while let [word, tail @ ..] = rest {
        let at = if FULL { word.first_candidate(backend, groups) } else { word.at as usize };
        let Some(record) = records.get_mut(at) else { break };
        let Some(room) = out.get_mut(written) else { break };
        let Some(count) = copy_if_equal(backend, text, word, record, room) else { break };
        if FULL {
            record::warm(record);
        }
        written += count;
        rest = tail;
    }
    (words.len() - rest.len(), written)
}

/// If the record is this word's, copies its ids and some junk, and returns the number of ids.
#[inline(always)]
fn copy_if_equal<I: Id>(
    backend: impl Backend,
    text: Blocks<'_>,
    word: &Word,
    record: &[I; REACH],
    room: &mut [I; 2 * COPY],
) -> Option<usize> {
    let (&[len, state], stored) = must_cast_slice::<I, u8>(record).split_first_chunk()?;
    let common = backend.common_prefix(text.at(word.start, word.len)?, stored.first_chunk()?);
    if common < word.len || usize::from(len) != word.len {
        return None;
    }
    let count = usize::from(state >> COUNT_SHIFT);
    let ids = record.get(record::ids_offset::<I>(SHORT_HEADER, word.len)..)?;
    *room.first_chunk_mut::<COPY>()? = *ids.first_chunk()?;
    if count > COPY {
        core::hint::cold_path();
        *room.last_chunk_mut::<COPY>()? = *ids.get(COPY..)?.first_chunk()?;
        return (count <= 2 * COPY).then_some(count);
    }
    Some(count)
}
