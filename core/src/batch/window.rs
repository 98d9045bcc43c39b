//! The words in flight, and writing the ids of those that are plain hits.
//!
//! A *plain hit* is a word of at most a block, with at most [`MAX_IDS`] ids, in the first record that
//! has its tag. Serving one takes the same fixed-width work whatever its length. [`Window::serve`]
//! stops at any other word. The `small` profile has none of this, and stops at every word.
//!
//! Many words go through the [passes](super::passes), which find all their records before any ids are
//! written. Misses are inserted in between, so we rely on the invariant stated at `State::full`: until
//! the table is full, what the passes found stays true. After an insert into a full table it is thrown
//! away. The rest of the window is then looked up one word at a time, as a few words always are.

use bytemuck::must_cast_slice;

use super::passes::Found;
use super::set::NOT_FOUND;
use crate::hash::Hash;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::runs::Runs;
use crate::simd::text::Blocks;
use crate::simd::{BLOCK, Backend, dispatch};
use crate::table::group::LANES;
use crate::table::record::{self, COUNT_SHIFT, SHORT_HEADER};
use crate::table::{State, Table};
use crate::{Id, Output};

/// Words in flight: enough to cover a cache miss, few enough to stay in the CPU's nearest cache.
pub(crate) const WINDOW: usize = if SMALL { 1 } else { 128 };

/// The passes follow one another, which takes some 50 ns however few words there are. Fewer words
/// than this are quicker one at a time.
const FEW: usize = 12;

/// The most ids of a plain hit.
pub(crate) const MAX_IDS: usize = 32;

/// Ids of spill that are read for the record of a plain hit.
const REACH: usize = (SHORT_HEADER + BLOCK) / 2 + MAX_IDS;

/// Where the words of a window start and end in their text. They need not lie within it.
#[derive(Clone, Copy)]
pub(crate) struct Spans<'a> {
    pub(crate) text: Blocks<'a>,
    pub(crate) starts: &'a [u32; WINDOW],
    pub(crate) ends: &'a [u32; WINDOW],
}

/// How far a window has come with the passes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passes {
    /// They have not run, and will not.
    Skipped,
    Due,
    Done,
    /// Their hashes are still good, but the records may have moved.
    Spoiled,
}

pub(crate) struct Window {
    found: Found,
    /// The words from `next` up to `filled` are still to be written.
    next: usize,
    filled: usize,
    passes: Passes,
}

impl Window {
    pub(crate) const EMPTY: Self =
        Self { found: bytemuck::zeroed(), next: 0, filled: 0, passes: Passes::Skipped };

    /// Starts on new spans, of which the first `count` are words.
    #[inline(always)]
    pub(crate) fn open(&mut self, count: usize) {
        (self.next, self.filled) = (0, count);
        self.start_over();
    }

    /// Throws away what the passes found, so that another table can serve the words that are left.
    #[inline(always)]
    pub(crate) fn start_over(&mut self) {
        if !SMALL {
            self.passes = if self.filled < self.next + FEW { Passes::Skipped } else { Passes::Due };
        }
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
        if !SMALL && !self.is_done() && !self.next_was_missing() {
            let each = if table.state.many_ids > 0 { 10 } else { 2 };
            let wanted = *written + each * (self.filled - self.next) + MAX_IDS;
            // An `Output` that has shrunk has no room, and its words take the ordinary path.
            let out = out.room(*written, wanted).get_mut(*written..).unwrap_or_default();
            if self.passes == Passes::Due {
                let found = self.found.find(table, spans, self.filled);
                self.passes = if found.is_some() { Passes::Done } else { Passes::Skipped };
            }
            *written += dispatch!(table.state.cpu, |backend| self.run(backend, table, spans, out));
        }
        self.next()
    }

    /// The number of the next word to write.
    #[inline(always)]
    pub(crate) fn next(&self) -> Option<usize> {
        (!self.is_done()).then_some(self.next % WINDOW)
    }

    /// The hash of the word that `serve` stopped at, which is `word`.
    #[inline(always)]
    pub(crate) fn hash(&self, state: &State, word: &[u8]) -> Hash {
        let known =
            if self.has_run() { self.found.hash_of(&state.hasher, self.next) } else { None };
        known.unwrap_or_else(|| state.hash(word))
    }

    /// Moves past the word that `serve` stopped at, which may have been inserted meanwhile.
    #[inline(always)]
    pub(crate) fn skip(&mut self, state: &State) {
        self.next += 1;
        if !SMALL && state.full && self.passes == Passes::Done {
            self.passes = Passes::Spoiled;
        }
    }

    /// Whether the passes looked for the next word in vain. It is then rarely a plain hit now.
    #[inline(always)]
    fn next_was_missing(&self) -> bool {
        self.has_run() && self.found.counts.get(self.next) == Some(&NOT_FOUND)
    }

    #[inline(always)]
    fn has_run(&self) -> bool {
        !SMALL && matches!(self.passes, Passes::Done | Passes::Spoiled)
    }

    /// Serves the plain hits, and returns the number of ids that it wrote.
    #[inline(always)]
    fn run<I: Id>(
        &mut self,
        backend: impl Backend,
        table: &mut Table<'_, I>,
        spans: Spans<'_>,
        out: &mut [I],
    ) -> usize {
        let (first, out) = (self.next, Runs::new_mut(out));
        let written = match (self.passes == Passes::Done, table.state.many_ids > 0) {
            (true, false) => {
                serve_found::<I, 4>(&self.found, table, (&mut self.next, self.filled), out)
            }
            (true, true) => {
                serve_found::<I, 16>(&self.found, table, (&mut self.next, self.filled), out)
            }
            (false, false) => {
                serve_singly::<I, 8>(backend, table, spans, (&mut self.next, self.filled), out)
            }
            (false, true) => {
                serve_singly::<I, 16>(backend, table, spans, (&mut self.next, self.filled), out)
            }
        };
        let served = self.next - first;
        table.state.stats.hits += served as u64;
        let excess = 2 * written as i32 - 3 * served as i32;
        table.state.many_ids = (i32::from(table.state.many_ids) + excess).clamp(-99, 99) as i8;
        written
    }
}

/// [`serve_singly`] for words that the passes have looked for.
#[inline(always)]
pub(crate) fn serve_found<I: Id, const COPY: usize>(
    found: &Found,
    table: &mut Table<'_, I>,
    (next, end): (&mut usize, usize),
    mut out: Runs<&mut [I], MAX_IDS>,
) -> usize {
    let (Found { places, ids, counts, .. }, spill) = (found, Runs::new(&*table.spill));
    let (first, mut word, mut written) = (*next, *next, 0);
    while word < end.min(ids.len())
        && let Some(ids) = spill.get(ids[word] as usize)
        && let Some(room) = out.get_mut(written)
        && copy_ids::<I, COPY>(ids, counts[word] as usize, room)
    {
        written += counts[word] as usize;
        word += 1;
    }
    *next = word;
    if table.state.full {
        for &place in places.get(first..word).sure() {
            record::warm(table.spill.get_mut(place as usize..).sure());
        }
    }
    written
}

/// Serves plain hits from the word `next` on, and moves that on up to `end`. Returns the number of ids that it
/// wrote. Nothing here branches on a plain hit, so the CPU works on several words at once.
#[inline(always)]
pub(crate) fn serve_singly<I: Id, const COPY: usize>(
    backend: impl Backend,
    table: &mut Table<'_, I>,
    spans: Spans<'_>,
    (next, end): (&mut usize, usize),
    mut out: Runs<&mut [I], MAX_IDS>,
) -> usize {
    let (hasher, full, index) = (table.state.hasher, table.state.full, &*table.groups);
    let mut records = Runs::<_, REACH>::new_mut(table.spill);
    let (mut word, mut written) = (*next, 0);
    while word < end.min(WINDOW) {
        let (start, end) = (spans.starts[word] as usize, spans.ends[word] as usize);
        let len = end.wrapping_sub(start);
        if len > BLOCK || end < start || end > spans.text.bytes().len() {
            break;
        }
        let block = backend.word_at(spans.text, start, len);
        let Some(hash) = hasher.hash_block(backend, &block, len as u32) else { break };
        let Some(group) = index.get(hash.group(index.len())) else { break };
        // If no tag matches this takes the last lane, whose record then fails the comparison.
        let lanes = u32::from(backend.match_tag(group.tags(), hash.tag())) | 1 << (LANES - 1);
        let Some(record) = records.get_mut(group.slot(lanes.trailing_zeros() as usize)) else {
            break;
        };
        let Some((&[stored_len, state], stored)) =
            must_cast_slice::<I, u8>(record).split_first_chunk()
        else {
            break;
        };
        let count = usize::from(state >> COUNT_SHIFT);
        if stored.first_chunk().is_some_and(|stored| backend.common_prefix(&block, stored) >= len)
            && usize::from(stored_len) == len
            && let Some(ids) = record
                .get(record::ids_offset::<I>(SHORT_HEADER, len)..)
                .and_then(<[I]>::first_chunk)
            && let Some(room) = out.get_mut(written)
            && copy_ids::<I, COPY>(ids, count, room)
        {
            if full {
                record::warm(record);
            }
            written += count;
            word += 1;
        } else {
            break;
        }
    }
    *next = word;
    written
}

/// Copies `count` ids and some junk, unless they are too many. It always copies at least `COPY`.
#[inline(always)]
fn copy_ids<I: Copy, const COPY: usize>(
    ids: &[I; MAX_IDS],
    count: usize,
    room: &mut [I; MAX_IDS],
) -> bool {
    room[..COPY].copy_from_slice(&ids[..COPY]);
    if count > COPY {
        crate::profile::cold_path();
        *room = *ids;
        return count <= MAX_IDS;
    }
    true
}
