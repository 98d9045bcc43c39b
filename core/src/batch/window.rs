//! The words in flight, and the three passes over them: hash, locate, serve.
//!
//! Each pass does the same fixed-width work for every ordinary word, so nothing branches on a
//! length, and each prefetches for the next. `serve` compares the bytes, and stops at any word
//! that is not a plain hit. The `small` profile has no passes, and stops at every word.
//!
//! That comparison proves a hit only if the place holds a record: ids, or the middle of a long word,
//! can look like one. Misses are inserted between `locate` and `serve`, so we rely on the invariant
//! stated at `State::full`. Before the table is full no record moves, and a place stays good. Once
//! it is full, [`Window::skip`] throws the places away, and they are read again.

use bytemuck::must_cast_slice;

use crate::hash::Hash;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::runs::Runs;
use crate::simd::text::Blocks;
use crate::simd::{BLOCK, Backend, Block, dispatch, prefetch};
use crate::table::group::LANES;
use crate::table::record::{self, COUNT_SHIFT, SHORT_HEADER};
use crate::table::{State, Table};
use crate::{Id, Output};

/// Words in flight: enough to cover a cache miss, few enough to set up for a short text.
pub(crate) const WINDOW: usize = if SMALL { 1 } else { 64 };

/// Words that the passes keep notes on.
const NOTED: usize = if SMALL { 0 } else { WINDOW };

/// The most ids of a word that `serve` takes.
const MAX_IDS: usize = 32;

/// Ids of spill that `serve` may read for one record.
const REACH: usize = (SHORT_HEADER + BLOCK) / 2 + MAX_IDS;

/// Where the words of a window start and end in their text. They need not lie within it.
#[derive(Clone, Copy)]
pub(crate) struct Spans<'a> {
    pub(crate) text: Blocks<'a>,
    pub(crate) starts: &'a [u32; WINDOW],
    pub(crate) ends: &'a [u32; WINDOW],
}

#[cfg_attr(not(small), repr(C, align(64)))]
pub(crate) struct Window {
    /// Each word, padded with zeros.
    words: [Block; NOTED],
    hashes: [Hash; NOTED],
    /// Over a block for any word that the passes cannot take.
    lens: [u32; NOTED],
    groups: [u32; NOTED],
    /// The place of the first record with each word's tag.
    places: [u32; NOTED],
    /// The words from `next` up to `filled` are still to be written.
    next: usize,
    filled: usize,
    /// The words before this one have a good place. `None` until the first pass has run.
    located: Option<u8>,
}

impl Window {
    pub(crate) const EMPTY: Self = Self {
        words: [[0; BLOCK]; _],
        hashes: [Hash::ZERO; _],
        lens: [0; _],
        groups: [0; _],
        places: [0; _],
        next: 0,
        filled: 0,
        located: None,
    };

    /// Starts on new spans, of which the first `count` are words.
    #[inline(always)]
    pub(crate) fn open(&mut self, count: usize) {
        (self.next, self.filled, self.located) = (0, count, None);
    }

    /// Throws away what the passes found, so that another table can serve the words that are left.
    #[inline(always)]
    pub(crate) fn start_over(&mut self) {
        self.located = None;
    }

    #[inline(always)]
    pub(crate) fn is_done(&self) -> bool {
        self.next >= self.filled
    }

    /// Writes ids to `out`, from `written` on, for as long as the words are plain hits. Returns the
    /// number of the word that it stopped at. Deal with that one, and then call [`Self::skip`].
    #[inline(always)]
    pub(crate) fn serve<I: Id>(
        &mut self,
        table: &mut Table<'_, I>,
        spans: Spans<'_>,
        out: &mut impl Output<I>,
        written: &mut usize,
    ) -> Option<usize> {
        if !SMALL && !self.is_done() {
            let each = if table.state.many_ids > 0 { 10 } else { 2 };
            let wanted = *written + each * (self.filled - self.next) + MAX_IDS;
            // An `Output` that has shrunk has no room, and its words take the ordinary path.
            let out = out.room(*written, wanted).get_mut(*written..).unwrap_or_default();
            *written += dispatch!(table.state.cpu, |backend| self.run(backend, table, spans, out));
        }
        (!self.is_done()).then_some(self.next % WINDOW)
    }

    /// The hash of the word that `serve` stopped at, which is `word`.
    #[inline(always)]
    pub(crate) fn hash(&self, state: &State, word: &[u8]) -> Hash {
        let known = self.hashes.get(self.next).filter(|_| word.len() <= BLOCK);
        known.copied().unwrap_or_else(|| state.hash(word))
    }

    /// Moves past the word that `serve` stopped at. Say whether anything was inserted meanwhile.
    #[inline(always)]
    pub(crate) fn skip(&mut self, state: &State, inserted: bool) {
        self.next += 1;
        if !SMALL && inserted && state.full {
            self.located = self.located.map(|_| self.next as u8);
        }
    }

    /// Runs the passes, and returns the number of ids that it wrote.
    #[inline(always)]
    fn run<I: Id>(
        &mut self,
        backend: impl Backend,
        table: &mut Table<'_, I>,
        spans: Spans<'_>,
        out: &mut [I],
    ) -> usize {
        let (first, mut written) = (self.next, 0);
        let mut located = self.located.map_or(0, usize::from);
        while !self.is_done() {
            if self.located.is_none() {
                self.hash_all(backend, table, spans);
            }
            if located <= self.next {
                // Where one insert has spoiled the places, another soon will, so read only a few.
                let count = if self.located.is_none() { WINDOW } else { 8 };
                located = self.filled.min(self.next + count);
                self.locate(backend, table, located);
                self.located = Some(located as u8);
            }
            let out = out.get_mut(written..).sure();
            written += if table.state.many_ids > 0 {
                self.copy_hits::<I, 16>(backend, table, located, out)
            } else {
                self.copy_hits::<I, 8>(backend, table, located, out)
            };
            if self.next < located {
                break;
            }
        }
        let served = self.next - first;
        table.state.stats.hits += served as u64;
        let excess = 2 * written as i32 - 3 * served as i32;
        table.state.many_ids = (i32::from(table.state.many_ids) + excess).clamp(-99, 99) as i8;
        written
    }

    /// The first pass.
    #[inline(always)]
    fn hash_all<I>(&mut self, backend: impl Backend, table: &Table<'_, I>, spans: Spans<'_>) {
        let text_len = u32::try_from(spans.text.bytes().len()).unwrap_or(u32::MAX);
        let eights = (spans.starts.as_chunks::<8>().0.iter().zip(spans.ends.as_chunks::<8>().0))
            .zip(self.words.as_chunks_mut().0.iter_mut().zip(self.lens.as_chunks_mut::<8>().0))
            .zip(self.hashes.as_chunks_mut().0.iter_mut().zip(self.groups.as_chunks_mut::<8>().0));
        let (hasher, index) = (table.state.hasher, &*table.groups);
        for (((starts, ends), (words, lens)), (hashes, groups)) in
            eights.take(self.filled.div_ceil(8))
        {
            let mut new_lens = [0; 8];
            for ((len, &start), &end) in new_lens.iter_mut().zip(starts).zip(ends) {
                let valid = (start <= end) & (end <= text_len);
                *len = if valid { end.wrapping_sub(start) } else { u32::MAX };
            }
            let new_hashes = hasher.hash_eight(backend, spans.text, (starts, &new_lens), words);
            (*lens, *hashes) = (new_lens, new_hashes);
            for (group, hash) in groups.iter_mut().zip(new_hashes) {
                *group = hash.group(index.len()) as u32;
            }
        }
        for eight in self.groups.as_chunks::<8>().0.iter().take(self.filled.div_ceil(8)) {
            eight.iter().for_each(|&group| prefetch(index.as_ptr().wrapping_add(group as usize)));
        }
    }

    /// The second pass, for the words from `next` up to `end`.
    #[inline(always)]
    fn locate<I>(&mut self, backend: impl Backend, table: &Table<'_, I>, end: usize) {
        let (groups, spill) = (&*table.groups, table.spill.as_ptr());
        for word in self.next..end.min(NOTED) {
            // If no tag matches this takes the last lane, whose record `copy_hits` then rejects.
            let at = groups.get(self.groups[word] as usize).map_or(u32::MAX as usize, |group| {
                let lanes = backend.match_tag(group.tags(), self.hashes[word].tag());
                group.slot((u32::from(lanes) | 1 << (LANES - 1)).trailing_zeros() as usize)
            });
            self.places[word] = at as u32;
            prefetch(spill.wrapping_add(at));
        }
    }

    /// The third pass, up to the word `end`. It copies `COPY` ids for every word, whatever its
    /// count, and returns how many of them were real.
    #[inline(always)]
    fn copy_hits<I: Id, const COPY: usize>(
        &mut self,
        backend: impl Backend,
        table: &mut Table<'_, I>,
        end: usize,
        out: &mut [I],
    ) -> usize {
        let (mut records, mut out) = (Runs::new_mut(table.spill), Runs::new_mut(out));
        let (full, mut word, mut written) = (table.state.full, self.next, 0);
        while word < end.min(NOTED) {
            let Some(record) = records.get_mut(self.places[word] as usize) else { break };
            let Some(room) = out.get_mut(written) else { break };
            let (bytes, len) = (&self.words[word], self.lens[word] as usize);
            let Some(count) = copy_if_equal::<I, COPY>(backend, bytes, len, record, room) else {
                break;
            };
            if full {
                record::warm(record);
            }
            written += count;
            word += 1;
        }
        self.next = word;
        written
    }
}

/// If the record is this word's, copies its ids and some junk, and returns the number of ids.
#[inline(always)]
fn copy_if_equal<I: Id, const COPY: usize>(
    backend: impl Backend,
    word: &Block,
    word_len: usize,
    record: &[I; REACH],
    room: &mut [I; MAX_IDS],
) -> Option<usize> {
    let (&[len, state], stored) = must_cast_slice::<I, u8>(record).split_first_chunk()?;
    if backend.common_prefix(word, stored.first_chunk()?) < word_len || usize::from(len) != word_len
    {
        return None;
    }
    let count = usize::from(state >> COUNT_SHIFT);
    let ids = record.get(record::ids_offset::<I>(SHORT_HEADER, word_len)..)?;
    *room.first_chunk_mut::<COPY>()? = *ids.first_chunk()?;
    if count > COPY {
        core::hint::cold_path();
        *room = *ids.first_chunk()?;
        return (count <= MAX_IDS).then_some(count);
    }
    Some(count)
}
