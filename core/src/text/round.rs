//! The chunks of one round, where the ids of each are, and writing those out.

use core::ops::Range;

use crate::batch::window::{MAX_IDS, Spans, WINDOW};
use crate::no_panic::{Invariant, copy_to};
use crate::profile::{SMALL, cold_path};
use crate::simd::runs::{Runs, SECOND, pick_from_two};
use crate::simd::text::Blocks;
use crate::simd::{HALF, dispatch};
use crate::table::{Table, front};
use crate::{Id, Output};

/// The most chunks in a round. The `small` profile takes them one at a time.
pub(super) const ROUND: usize = if SMALL { 1 } else { 16 * WINDOW };

/// Set in a place that is among the round's fresh ids. It is beyond every spill buffer.
pub(super) const FRESH: u32 = SECOND;

/// The chunks whose ids are looked for at once, to be written.
const BATCH: usize = if SMALL { 1 } else { 64 };
const BATCH_ROOM: usize = if SMALL { 0 } else { BATCH };

/// The ids that are copied for a chunk in most text, and the room that eight such copies need.
const NARROW: usize = 4;
const NARROW_ROOM: usize = 9 * NARROW;

#[derive(Clone, Copy)]
pub(super) struct Chunks<'a> {
    /// A part of the caller's text, and where that part starts.
    pub(super) text: Blocks<'a>,
    pub(super) base: usize,
    /// Chunk `n` lies from edge `n` to edge `n + 1` in `text`. At least [`WINDOW`] of junk follow the last.
    pub(super) edges: &'a [u32],
    pub(super) count: usize,
}

impl<'a> Chunks<'a> {
    /// All but the first `done`.
    #[inline(always)]
    pub(super) fn after(self, done: usize) -> Self {
        Self { edges: self.edges.get(done..).sure(), count: self.count - done, ..self }
    }

    /// Where a chunk lies in `text`.
    #[inline(always)]
    pub(super) fn range(&self, chunk: usize) -> Range<usize> {
        let [start, end] = self.edges.get(chunk..).and_then(<[u32]>::first_chunk).copied().sure();
        start as usize..end as usize
    }

    /// Where a chunk lies in the caller's text.
    #[inline(always)]
    pub(super) fn span(&self, chunk: usize) -> Range<usize> {
        let range = self.range(chunk);
        self.base + range.start..self.base + range.end
    }

    /// The spans of a window of chunks, from `first` on.
    #[inline(always)]
    pub(super) fn spans(&self, first: usize) -> Option<Spans<'a>> {
        let edges: &[u32; WINDOW + 1] = self.edges.get(first..)?.first_chunk().assured()?;
        Some(Spans { text: self.text, starts: edges.first_chunk()?, ends: edges.last_chunk()? })
    }

    #[inline(always)]
    pub(super) fn bytes(&self, chunk: usize) -> &'a [u8] {
        self.text.bytes().get(self.range(chunk)).sure()
    }
}

/// For each chunk, the place of its ids and their number. A place is in the spill buffer, unless it is [`FRESH`].
#[cfg_attr(not(small), repr(C, align(64)))]
pub(super) struct Sources {
    pub(super) places: [u32; ROUND + BATCH_ROOM],
    pub(super) counts: [u32; ROUND + BATCH_ROOM],
}

impl Sources {
    pub(super) const EMPTY: Self = Self { places: [0; _], counts: [0; _] };

    #[inline(always)]
    pub(super) fn get(&self, chunk: usize) -> (u32, u32) {
        (self.places[chunk % ROUND], self.counts[chunk % ROUND])
    }

    #[inline(always)]
    pub(super) fn set(&mut self, chunk: usize, (place, count): (u32, u32)) {
        (self.places[chunk % ROUND], self.counts[chunk % ROUND]) = (place, count);
    }

    /// The ids of a chunk.
    #[inline(always)]
    pub(super) fn ids<'a, I>(&self, chunk: usize, spill: &'a [I], fresh: &'a [I]) -> &'a [I] {
        among([spill, fresh], self.get(chunk))
    }

    /// Puts the ids of the chunks after the first `written` of `out`. Returns how many that makes, as an error
    /// if they do not fit.
    #[cfg_attr(not(small), inline(never))]
    pub(super) fn write<I: Id>(
        &mut self,
        table: &mut Table<'_, I>,
        chunks: Chunks<'_>,
        fresh: &[I],
        out: &mut dyn Output<I>,
        written: usize,
    ) -> Result<usize, usize> {
        dispatch!(table.state.cpu, |_backend| {
            let counts = self.counts.get(..chunks.count).sure();
            // No chunk has 2^16 ids, so this cannot overflow.
            let total = written + counts.iter().sum::<u32>() as usize;
            let room = out.room(total, total + NARROW_ROOM).get_mut(written..).unwrap_or_default();
            if room.len() < total - written {
                return Err(total);
            }
            if SMALL {
                copy_to(room, 0, self.ids(0, table.spill, fresh)).assured();
                return Ok(total);
            }
            let (mut at, is_wide) = (0, self.review(table, chunks) == Some(true));
            let runs = [Runs::new(&*table.spill), Runs::new(fresh)];
            for first in (0..chunks.count).step_by(BATCH) {
                let batch = first..chunks.count.min(first + BATCH);
                let is_worth_it = batch.len() > BATCH / 4;
                if is_worth_it && let Some(end) = self.copy(batch.clone(), is_wide, runs, room, at)
                {
                    at = end;
                    continue;
                }
                let mut to = Runs::new_mut(room);
                for (place, count) in batch.map(|chunk| self.get(chunk)) {
                    let ids = runs[usize::from(place >= FRESH)].get((place & !FRESH) as usize);
                    copy_one(runs, ids, (place, count), &mut to, at);
                    at += count as usize;
                }
            }
            Ok(total)
        })
    }

    /// Looks at the first chunks. It notes whether enough of them fit the front for the next round to use it,
    /// and returns whether so many have over [`NARROW`] ids that a wider copy pays.
    #[inline(always)]
    fn review<I: Id>(&self, table: &mut Table<'_, I>, chunks: Chunks<'_>) -> Option<bool> {
        let (mut unfit, mut many, count) = (0, 0, (chunks.count >= BATCH).then_some(BATCH as i32)?);
        let (edges, counts): (&[u32; BATCH + 1], &[u32; BATCH]) =
            (chunks.edges.first_chunk().assured()?, self.counts.first_chunk()?);
        for (chunk, &ids) in counts.iter().enumerate() {
            let len = edges[chunk + 1].wrapping_sub(edges[chunk]);
            unfit += i32::from(
                (ids as i32 > front::most_ids::<I>() as i32) | (len as i32 > HALF as i32),
            );
            many += i32::from(ids as i32 > NARROW as i32);
        }
        let excess = unfit - count * 3 / 8;
        table.state.front_unfit =
            (i32::from(table.state.front_unfit) + excess).clamp(-24, 24) as i8;
        Some(many > count / 16)
    }

    /// Copies a fixed number of ids for each chunk of a batch to `room[at..]`, and steps over just its own.
    /// Returns the new `at`, or `None` if some ids lie too near the end of their buffer.
    #[inline(always)]
    fn copy<I: Id>(
        &mut self,
        batch: Range<usize>,
        is_wide: bool,
        runs: [Runs<&[I], MAX_IDS>; 2],
        room: &mut [I],
        mut at: usize,
    ) -> Option<usize> {
        if batch.len() < BATCH {
            // The last batch is made up with chunks that have no ids.
            copy_to(&mut self.places, batch.end, &[FRESH; BATCH * 3 / 4]);
            copy_to(&mut self.counts, batch.end, &[0; 8]);
        }
        let places = self.places.get(batch.start..)?.first_chunk::<BATCH>()?;
        let counts = self.counts.get(batch.start..)?.first_chunk::<BATCH>()?;
        let all = pick_from_two(runs, places)?;
        let eights = all
            .as_chunks::<8>()
            .0
            .iter()
            .zip(counts.as_chunks::<8>().0)
            .zip(places.as_chunks::<8>().0);
        for ((ids, counts), places) in eights.take(batch.len().div_ceil(8)) {
            if !is_wide
                && counts.iter().fold(true, |all, &count| all & (count as i32 <= NARROW as i32))
                && let Some(room) = Runs::<_, NARROW_ROOM>::new_mut(room).get_mut(at)
            {
                // Loading each count from memory is quicker than taking it out of the vector.
                let (counts, mut used) = (core::hint::black_box(counts), 0);
                for (ids, &count) in ids.iter().zip(counts) {
                    copy_to(room, used as usize % (8 * NARROW), &ids[..NARROW]);
                    used += count;
                }
                at += used as usize;
                continue;
            }
            let mut to = Runs::new_mut(room);
            for ((ids, &count), &place) in ids.iter().zip(counts).zip(places) {
                copy_one(runs, Some(ids), (place, count), &mut to, at);
                at += count as usize;
            }
        }
        Some(at)
    }
}

/// Copies the ids of a chunk to `to[at..]`, with some junk if `ids` has their run and there is room for it.
#[inline(always)]
fn copy_one<I: Id>(
    runs: [Runs<&[I], MAX_IDS>; 2],
    ids: Option<&[I; MAX_IDS]>,
    (place, count): (u32, u32),
    to: &mut Runs<&mut [I], MAX_IDS>,
    at: usize,
) {
    const WIDE: usize = 16;
    if let (Some(ids), Some(near), Some(room)) = (ids, runs[1].get(0), to.get_mut(at)) {
        // What follows a few ids may not be in the CPU's cache, so their junk comes from the fresh ones.
        let more = core::hint::select_unpredictable(count as usize > NARROW, ids, near);
        room[..WIDE].copy_from_slice(&more[..WIDE]);
        room[..NARROW].copy_from_slice(&ids[..NARROW]);
        if count as usize <= WIDE {
            return;
        }
        cold_path();
        *room = *ids;
        if count as usize <= MAX_IDS {
            return;
        }
    }
    cold_path();
    copy_to(to.items_mut(), at, among(runs.map(Runs::items), (place, count))).assured();
}

#[inline(always)]
fn among<I>([spill, fresh]: [&[I]; 2], (place, count): (u32, u32)) -> &[I] {
    let (from, place) = (if place < FRESH { spill } else { fresh }, (place & !FRESH) as usize);
    from.get(place..place + count as usize).sure()
}
