//! Finding the chunks of a round in the table.
//!
//! Every chunk is first looked for in the [front](crate::table::front), unless recent text did not suit it.
//! The rest go through the [passes](crate::batch::passes) over the records, or one by one if they are few.

use bytemuck::{Zeroable, must_cast_slice};

use super::fresh::Fresh;
use super::round::{Chunks, ROUND, Sources};
use crate::Id;
use crate::batch::passes::Found;
use crate::batch::set::NOT_FOUND;
use crate::batch::window::{Spans, WINDOW, serve_found, serve_singly};
use crate::hash::{Hash, SPREAD};
use crate::no_panic::{Invariant, copy_to};
use crate::profile::SMALL;
use crate::simd::runs::Runs;
use crate::simd::{BLOCK, Backend, HALF, LINE, SET, dispatch, prefetch, short_key};
use crate::table::front::{self, Front, Keys};
use crate::table::{State, Table, record};

/// The passes take some 50 ns however few chunks there are. Fewer than this are quicker one at a time.
const FEW: usize = 10;

/// One in this many of the chunks that were not in the front is copied there. The chunks that come most
/// often still get there soon, and a rare one seldom pushes them out.
const PROMOTED: usize = 5;

/// How many sets later than its keys are made a set is looked for in the front.
const LAG: usize = 4;

/// The `small` profile needs none of the finder's arrays.
const fn unless_small(len: usize) -> usize {
    if SMALL { 0 } else { len }
}

pub(super) struct Finder {
    keys: [Keys; unless_small(2 * LAG)],
    found: Found,
    /// Whether `found` is about the coming round already.
    is_found: bool,
    /// The chunks that were not in the front, in order, and room for junk after them.
    strays: [u32; unless_small(ROUND + LINE)],
    stray_count: usize,
    /// The spans of a window of those.
    starts: [u32; WINDOW],
    ends: [u32; WINDOW],
}

impl Finder {
    pub(super) const EMPTY: Self = Self {
        keys: bytemuck::zeroed(),
        found: bytemuck::zeroed(),
        is_found: false,
        strays: [0; _],
        stray_count: 0,
        starts: [0; _],
        ends: [0; _],
    };

    /// Writes the ids of a short text's first chunks straight to `room`, while they are plain hits. Most short
    /// texts of known words then need no round. Returns how many chunks and ids that was.
    #[inline(always)]
    pub(super) fn serve<I: Id>(
        &mut self,
        table: &mut Table<'_, I>,
        chunks: Chunks<'_>,
        room: &mut [I],
    ) -> Option<(usize, usize)> {
        let (spans, room, mut served) = (chunks.spans(0)?, Runs::new_mut(room), 0);
        let (cpu, range) = (table.state.cpu, (&mut served, chunks.count));
        let written = if chunks.count < FEW {
            dispatch!(cpu, |backend| serve_singly::<I, 16>(backend, table, spans, range, room))
        } else {
            self.found.find(table, spans, chunks.count)?;
            let most = self.found.counts.get(..chunks.count)?.iter().copied().fold(0, u32::max);
            let written = dispatch!(cpu, |_backend| match most {
                NOT_FOUND => 0,
                ..=4 => serve_found::<I, 4>(&self.found, table, range, room),
                _ => serve_found::<I, 16>(&self.found, table, range, room),
            });
            self.is_found = served == 0;
            written
        };
        table.state.stats.hits += served as u64;
        Some((served, written))
    }

    /// Sets the source of each chunk that the table has, and lists the others in `fresh`. If that fills, this
    /// stops early. Returns how many chunks it got through.
    #[cfg_attr(not(small), inline(never))]
    pub(super) fn find<I: Id>(
        &mut self,
        table: &mut Table<'_, I>,
        chunks: Chunks<'_>,
        sources: &mut Sources,
        fresh: &mut Fresh,
    ) -> usize {
        fresh.clear();
        self.stray_count = 0;
        // Some chunks of a short text would be strays, so the front would only add one more wait for memory.
        let is_worth_it = table.state.front_unfit <= 0 && chunks.count > WINDOW;
        // A hit in the front does not warm the chunk's record, so now and then a round goes around it.
        let warms = table.state.full && dice(table.state).is_multiple_of(32);
        let front = table.front().filter(|_| is_worth_it && !warms);
        let cpu = table.state.cpu;
        let mut search = Search { table, chunks, sources, fresh };
        let stop = dispatch!(cpu, |backend| match front.and_then(
            #[inline(always)]
            |front| self.in_front(backend, &front, &mut search)
        ) {
            Some(()) => self.strays_in_records(backend, &mut search),
            None => self.all_in_records(backend, &mut search),
        });
        stop.err().unwrap_or(chunks.count)
    }

    /// Looks for every chunk in its home, and lists the strays. `None` if the text is too short to read so.
    #[inline(always)]
    fn in_front<I: Id>(
        &mut self,
        backend: impl Backend,
        front: &Front,
        search: &mut Search<'_, '_, I>,
    ) -> Option<()> {
        let (chunks, Sources { places, counts }) = (search.chunks, &mut *search.sources);
        let (spill, sets) =
            (Runs::new(must_cast_slice(search.table.spill)), chunks.count.div_ceil(SET));
        let (places, counts) = (places.as_chunks_mut().0, counts.as_chunks_mut().0);
        let mut at_home = [0u16; ROUND.div_ceil(SET)];
        // The homes of one set arrive from memory while the next few are worked on.
        for step in 0..sets + LAG {
            if step < sets {
                let edges = chunks.edges.get(step * SET..)?.first_chunk()?;
                let keys = self.keys.get_mut(step % (2 * LAG))?;
                front.aim(backend, spill, (chunks.text, edges), keys)?;
                keys.prefetch(spill)?;
            }
            if let Some(set) = step.checked_sub(LAG) {
                let (keys, places, counts) =
                    (self.keys.get(set % (2 * LAG))?, places.get_mut(set)?, counts.get_mut(set)?);
                *at_home.get_mut(set)? = keys.read::<I>(backend, spill, places, counts)?;
            }
        }
        let mut listed = 0;
        for (first, four) in (0..chunks.count).step_by(LINE).zip(at_home.as_chunks::<4>().0) {
            let at_home = four.iter().rfold(0, |all, &set| all << SET | u64::from(set));
            let strays = !at_home & u64::MAX >> LINE.saturating_sub(chunks.count - first);
            backend.positions(
                strays,
                first as u32,
                self.strays.get_mut(listed..)?.first_chunk_mut()?,
            );
            listed += strays.count_ones() as usize;
        }
        self.stray_count = listed;
        Some(())
    }

    /// An error is the chunk at which `fresh` was full.
    #[inline(always)]
    fn strays_in_records<I: Id>(
        &mut self,
        backend: impl Backend,
        search: &mut Search<'_, '_, I>,
    ) -> Result<(), usize> {
        let Self { found, strays, stray_count, starts, ends, .. } = self;
        let (text, edges) = (search.chunks.text, Runs::<_, 2>::new(search.chunks.edges));
        for strays in strays.get(..*stray_count).sure().chunks(WINDOW) {
            let chunk_of = |stray: usize| strays.get(stray).copied().sure() as usize;
            if strays.len() >= FEW {
                for (&chunk, (start, end)) in strays.iter().zip(starts.iter_mut().zip(&mut *ends)) {
                    [*start, *end] = edges.get(chunk as usize).copied().sure();
                }
                if found.find(search.table, Spans { text, starts, ends }, strays.len()).is_some() {
                    for (&chunk, (&place, &count)) in
                        strays.iter().zip(found.ids.iter().zip(&found.counts))
                    {
                        search.sources.set(chunk as usize, (place, count));
                    }
                    search.finish_passes(backend, found, strays.len(), chunk_of)?;
                    continue;
                }
            }
            search.one_by_one(backend, strays.len(), chunk_of)?;
        }
        Ok(())
    }

    /// An error is the chunk at which `fresh` was full.
    #[inline(always)]
    fn all_in_records<I: Id>(
        &mut self,
        backend: impl Backend,
        search: &mut Search<'_, '_, I>,
    ) -> Result<(), usize> {
        let all = search.chunks.count;
        for first in (0..all).step_by(WINDOW) {
            let (count, found) = (WINDOW.min(all - first), &mut self.found);
            if count >= FEW
                && let Some(spans) = search.chunks.spans(first)
                && (core::mem::take(&mut self.is_found)
                    || found.find(search.table, spans, count).is_some())
            {
                for at in (0..count).step_by(SET) {
                    let set = |all: &[u32]| -> [u32; SET] {
                        all.get(at..).and_then(<[u32]>::first_chunk).copied().sure()
                    };
                    copy_to(&mut search.sources.places, first + at, &set(&found.ids)).assured();
                    copy_to(&mut search.sources.counts, first + at, &set(&found.counts)).assured();
                }
                search.finish_passes(backend, found, count, |offset| first + offset)?;
            } else {
                search.one_by_one(backend, count, |offset| first + offset)?;
            }
        }
        Ok(())
    }

    /// Copies some of the strays that the records had to the front. Their ids must have been written, as
    /// this overwrites slots.
    #[inline(always)]
    pub(super) fn promote<I: Id>(
        &self,
        table: &mut Table<'_, I>,
        chunks: Chunks<'_>,
        sources: &Sources,
    ) {
        let Some(front) = table.state.front() else { return };
        let first = dice(table.state) % PROMOTED;
        let strays = self.strays.get(first..self.stray_count).unwrap_or_default();
        for chunk in strays.iter().step_by(PROMOTED).map(|&chunk| chunk as usize) {
            let (range, (place, count)) = (chunks.range(chunk), sources.get(chunk));
            if (chunk < chunks.count)
                & (range.len() <= HALF)
                & (count as usize <= front::most_ids::<I>())
            {
                // This does nothing for a new chunk, whose place is beyond the spill buffer.
                let key = short_key(chunks.text.at(range.start), range.len());
                table.promote(&front, key, place as usize, count as usize);
            }
        }
    }
}

/// A number that differs from round to round, so that no chunk of a repeated text is always passed over.
#[inline(always)]
fn dice(state: &State) -> usize {
    (state.stats.hits.wrapping_mul(SPREAD) >> 48) as usize
}

struct Search<'a, 't, I> {
    table: &'a mut Table<'t, I>,
    chunks: Chunks<'a>,
    sources: &'a mut Sources,
    fresh: &'a mut Fresh,
}

impl<I: Id> Search<'_, '_, I> {
    /// Records the hits among the `count` chunks that the passes looked for, and goes on with the others.
    #[inline(always)]
    fn finish_passes(
        &mut self,
        backend: impl Backend,
        found: &Found,
        count: usize,
        chunk_of: impl Fn(usize) -> usize,
    ) -> Result<(), usize> {
        if self.table.state.full {
            for (&place, &ids) in found.places.iter().zip(&found.counts).take(count) {
                let place = if ids == NOT_FOUND { usize::MAX } else { place as usize };
                record::warm(self.table.spill.get_mut(place..).unwrap_or_default());
            }
        }
        for (first, counts) in (0..count).step_by(LINE).zip(found.counts.as_chunks::<LINE>().0) {
            let flags = counts.map(|ids| if ids == NOT_FOUND { 0xFF } else { 0 });
            let mut missing = backend.in_range(&flags, 0x80, 0xFF)
                & u64::MAX >> LINE.saturating_sub(count - first);
            while missing != 0 {
                let word = first + missing.trailing_zeros() as usize;
                missing &= missing - 1;
                let chunk = chunk_of(word);
                match found.hash_of(&self.table.state.hasher, word) {
                    Some(hash) if !found.had_candidates(word) => {
                        self.fresh.push(chunk, hash).ok_or(chunk)?
                    }
                    Some(hash) => self.probe(chunk, hash)?,
                    None => self.probe(chunk, self.hash(backend, chunk))?,
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn one_by_one(
        &mut self,
        backend: impl Backend,
        count: usize,
        chunk_of: impl Fn(usize) -> usize,
    ) -> Result<(), usize> {
        const AHEAD: usize = if SMALL { 1 } else { FEW };
        for first in (0..count).step_by(AHEAD) {
            let mut hashes = [Hash::zeroed(); AHEAD];
            for (at, hash) in (first..count).zip(&mut hashes) {
                *hash = self.hash(backend, chunk_of(at));
                self.table.view().group(*hash).inspect(|&group| prefetch(group));
            }
            for (at, hash) in (first..count).zip(hashes) {
                self.probe(chunk_of(at), hash)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn hash(&self, backend: impl Backend, chunk: usize) -> Hash {
        let (range, hasher) = (self.chunks.range(chunk), &self.table.state.hasher);
        let short = (!SMALL && range.len() <= BLOCK).then(
            #[inline(always)]
            || {
                hasher.hash_block(
                    backend,
                    &backend.word_at(self.chunks.text, range.start, range.len()),
                    range.len() as u32,
                )
            },
        );
        short.flatten().unwrap_or_else(|| self.table.state.hash(self.chunks.bytes(chunk)))
    }

    /// Looks for one chunk among all the records that have its tag.
    #[inline(always)]
    fn probe(&mut self, chunk: usize, hash: Hash) -> Result<(), usize> {
        match self.table.touch(hash, self.chunks.bytes(chunk)) {
            Some(ids) => self.sources.set(chunk, (ids.start as u32, ids.len() as u32)),
            None => {
                self.fresh.push_long(chunk, hash, self.chunks.range(chunk).len()).ok_or(chunk)?
            }
        }
        Ok(())
    }
}
