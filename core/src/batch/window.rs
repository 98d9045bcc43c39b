//! The words in flight, and the three passes over them: hash, locate, serve.
//!
//! Each pass does the same fixed-width work for every ordinary word, so nothing branches on a
//! length, and each prefetches for the next. What a pass leaves behind is only a hint: `serve`
//! compares the bytes, and stops at any word that it cannot vouch for.

use core::ops::Range;

use bytemuck::must_cast_slice;

use crate::Id;
use crate::group::{Group, LANES};
use crate::hash::{BLOCK, Hasher};
use crate::record::{self, COUNT_SHIFT, SHORT_HEADER};
use crate::simd::{self, Backend, prefetch};

/// Microcontrollers take one word at a time and skip the passes.
pub(super) const LOOK_AHEAD: bool = !simd::MICROCONTROLLER;

/// Words in flight: enough to cover a cache miss, few enough to set up for a short text.
pub(super) const WINDOW: usize = if LOOK_AHEAD { 64 } else { 1 };

/// Ids copied for every word, whatever its count.
pub(super) const COPY: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    start: usize,
    /// Wraps if the span is reversed.
    len: usize,
    group: u32,
    tag: u8,
    /// The place of the first record with this word's tag.
    at: usize,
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

    /// The slot of the first lane with this tag, or else of the last lane, which spares a branch.
    #[inline(always)]
    fn first_candidate(&self, backend: impl Backend, groups: &[Group]) -> usize {
        groups.get(self.group as usize).map_or(usize::MAX, |group| {
            let lanes = backend.match_tag(group.tags(), self.tag) | 1 << (LANES - 1);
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
    text: &[u8],
    word: &mut Word,
) {
    if LOOK_AHEAD
        && let Some(mask) = simd::mask(word.len)
        && let Some(block) = run(text, word.start)
    {
        let hash = hasher.finish(backend.masked_sum(hasher, block, mask), word.len);
        let group = hash.group(groups.len());
        (word.group, word.tag) = (group as u32, hash.tag());
        prefetch(groups.as_ptr().wrapping_add(group));
    }
}

/// The second pass.
#[inline(always)]
pub(super) fn locate<I>(backend: impl Backend, groups: &[Group], spill: &[I], words: &mut [Word]) {
    for word in words {
        word.at = word.first_candidate(backend, groups);
        let record = spill.as_ptr().wrapping_add(word.at);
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
    text: &[u8],
    words: &[Word],
    out: &mut [I],
) -> (usize, usize) {
    let mut written = 0;
    let mut rest = words;
    while let [word, tail @ ..] = rest {
        let at = if FULL { word.first_candidate(backend, groups) } else { word.at };
        let Some(record) = run(spill, at) else { break };
        let Some(room) = run_mut(out, written) else { break };
        let Some(count) = copy_if_equal(backend, text, word, record, room) else { break };
        if FULL && let Some(record) = run_mut::<_, REACH>(spill, at) {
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
    text: &[u8],
    word: &Word,
    record: &[I; REACH],
    room: &mut [I; 2 * COPY],
) -> Option<usize> {
    let (&[len, state], stored) = must_cast_slice::<I, u8>(record).split_first_chunk()?;
    let common = backend.common_prefix(run(text, word.start)?, stored.first_chunk()?);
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

/// `N` items from `at` on. The first test is the only one left in a loop, and costs one comparison.
#[inline(always)]
fn run<T, const N: usize>(items: &[T], at: usize) -> Option<&[T; N]> {
    if at > items.len().checked_sub(N)? {
        core::hint::cold_path();
        return None;
    }
    items.get(at..)?.first_chunk()
}

#[inline(always)]
fn run_mut<T, const N: usize>(items: &mut [T], at: usize) -> Option<&mut [T; N]> {
    run::<T, N>(items, at)?;
    items.get_mut(at..)?.first_chunk_mut()
}
