//! The chunks of a round that the table lacks, and their *fresh* ids, which wait here until they are written.

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::merging::{Merging, Refusal};
use super::round::{Chunks, FRESH, Sources};
use super::{Model, TextPlan};
use crate::batch::window::MAX_IDS;
use crate::hash::Hash;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::{Backend, dispatch};
use crate::table::{State, Table};
use crate::{Id, IdSink};

/// The most new chunks in a round.
const NEW: usize = if SMALL { 1 } else { 512 };

/// The most fresh ids in a round.
const IDS: usize = if SMALL { 192 } else { 4096 };

/// Where a new chunk gets its ids from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Model,
    Image,
    /// Merging these of the round's words.
    Words {
        first: u16,
        end: u16,
    },
    /// An earlier chunk of the round that has the same bytes.
    Repeat {
        chunk: u16,
    },
}

#[derive(Clone, Copy)]
struct NewChunk {
    hash: Hash,
    chunk: u16,
    origin: Origin,
}

pub(super) struct Fresh {
    new: [NewChunk; NEW],
    len: usize,
    /// The bytes of those that were listed with [`push_long`](Self::push_long).
    long_bytes: usize,
    /// The last of `new` with each few bits of hash. It may be stale, so its bytes are compared.
    recent: [u16; if SMALL { 1 } else { 2 * NEW }],
    merging: Merging,
    /// Ids of either type, and room for fixed-width copies to go past them.
    ids: [u32; IDS + if SMALL { 0 } else { MAX_IDS }],
}

/// The room for fresh ids. Those of the image and the model come first, and the merged ones after them.
struct Room<'a, I> {
    ids: &'a mut [I],
    used: usize,
    /// Where the room that is promised to merged ids starts.
    end: usize,
}

impl Fresh {
    pub(super) const EMPTY: Self = Self {
        new: [NewChunk { hash: Hash::ZERO, chunk: 0, origin: Origin::Model }; _],
        len: 0,
        long_bytes: 0,
        recent: [0; _],
        merging: Merging::EMPTY,
        ids: [0; _],
    };

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        (self.len, self.long_bytes) = (0, 0);
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Lists a chunk, after all those before it. `None` if the list is full.
    #[inline(always)]
    pub(super) fn push(&mut self, chunk: usize, hash: Hash) -> Option<()> {
        *self.new.get_mut(self.len)? =
            NewChunk { hash, chunk: chunk as u16, origin: Origin::Model };
        self.len += 1;
        Some(())
    }

    /// [`push`](Self::push) for a chunk that may be long. The list is also full once it has more bytes than a
    /// round is likely to resolve, as every chunk beyond those would be hashed again in the next round.
    #[inline(always)]
    pub(super) fn push_long(&mut self, chunk: usize, hash: Hash, len: usize) -> Option<()> {
        if !SMALL && self.long_bytes > 2 * IDS {
            return None;
        }
        self.long_bytes += len;
        self.push(chunk, hash)
    }

    #[inline(always)]
    pub(super) fn ids<I: Id>(&self) -> &[I] {
        must_cast_slice(&self.ids)
    }

    /// Gets the ids of the listed chunks, and sets their sources. It stops at a chunk for which there is no
    /// room, and returns how many of all the chunks now have their ids.
    #[inline(always)]
    pub(super) fn resolve<I: Id, E>(
        &mut self,
        state: &mut State,
        plan: &TextPlan<'_>,
        chunks: Chunks<'_>,
        sources: &mut Sources,
        model: &mut Model<'_, I, E>,
    ) -> Result<usize, E> {
        if self.len == 0 {
            return Ok(chunks.count);
        }
        let count = dispatch!(state.cpu, |backend| self
            .choose_origins(backend, plan, chunks, sources, model))?;
        if let Some((merges, _)) = &plan.merges {
            let (ids, used) = (must_cast_slice_mut::<_, I>(&mut self.ids), count.1);
            self.merging.run(state.cpu, merges, chunks.text, ids, used);
        }
        for new in self.new.iter().take(self.len) {
            let source = match new.origin {
                Origin::Model | Origin::Image => continue,
                Origin::Repeat { chunk } => sources.get(chunk.into()),
                Origin::Words { first, end } => {
                    let ids = self.merging.ids_of(first.into()..end.into());
                    (FRESH | ids.start, ids.end - ids.start)
                }
            };
            sources.set(new.chunk.into(), source);
        }
        Ok(count.0)
    }

    /// Returns the chunk that it stopped at or else their count, and how many fresh ids there are so far.
    #[inline(always)]
    fn choose_origins<I: Id, E>(
        &mut self,
        backend: impl Backend,
        plan: &TextPlan<'_>,
        chunks: Chunks<'_>,
        sources: &mut Sources,
        model: &mut Model<'_, I, E>,
    ) -> Result<(usize, usize), E> {
        let mut room = Room { ids: must_cast_slice_mut::<_, I>(&mut self.ids), used: 0, end: IDS };
        self.merging.clear();
        for index in 0..self.len.min(NEW) {
            let NewChunk { hash, chunk, .. } = self.new[index];
            let (chunk, bytes) = (usize::from(chunk), chunks.bytes(chunk.into()));
            let recent = &mut self.recent[usize::from(hash.fingerprint()) % self.recent.len()];
            let earlier = usize::from(core::mem::replace(recent, index as u16));
            let (twin, start) = (self.new[earlier % NEW], room.used);
            let origin = 'origin: {
                if (earlier < index) & (twin.hash == hash)
                    && chunks.bytes(twin.chunk.into()) == bytes
                {
                    break 'origin Some(Origin::Repeat { chunk: twin.chunk });
                } else if bytes.len() > room.end - room.used {
                    break 'origin None;
                } else if plan.in_image(bytes).and_then(|ids| room.thaw(ids)).is_some() {
                    break 'origin Some(Origin::Image);
                }
                match self.merging.add(backend, plan, chunks.text, chunks.range(chunk)) {
                    Ok(words) => {
                        // No word has more ids than bytes.
                        room.end -= bytes.len();
                        Some(Origin::Words { first: words.start as u16, end: words.end as u16 })
                    }
                    Err(Refusal::NoRoom) => None,
                    Err(Refusal::Declined) => {
                        room.ask(model, chunks.span(chunk))?.then_some(Origin::Model)
                    }
                }
            };
            let Some(origin) = origin else {
                self.len = index;
                return Ok((chunk, start));
            };
            self.new[index].origin = origin;
            sources.set(chunk, (FRESH | start as u32, (room.used - start) as u32));
        }
        Ok((chunks.count, room.used))
    }

    /// Stores the new chunks, and counts the round's hits and misses.
    #[inline(always)]
    pub(super) fn store<I: Id>(
        &self,
        table: &mut Table<'_, I>,
        chunks: Chunks<'_>,
        sources: &Sources,
    ) {
        let mut misses = 0;
        for &NewChunk { hash, chunk, origin } in self.new.iter().take(self.len) {
            let is_worth_storing = match origin {
                Origin::Repeat { .. } => false,
                // Without the passes, a copy in the table would be no quicker to find than the image's.
                Origin::Image => !SMALL && !table.groups.is_empty(),
                Origin::Model | Origin::Words { .. } => {
                    misses += 1;
                    true
                }
            };
            let bytes = chunks.bytes(chunk.into());
            // Two equal chunks can both be new, if another took the first one's place in `recent`.
            if is_worth_storing && (SMALL || table.view().find(hash, bytes).is_none()) {
                table.insert_long(hash, bytes, sources.ids(chunk.into(), &[], self.ids()));
            }
        }
        table.state.stats.hits += (chunks.count - misses) as u64;
        table.state.stats.misses += misses as u64;
    }
}

impl<I: Id> Room<'_, I> {
    /// Takes the ids that an image has for a chunk, if they fit our type and the room.
    #[inline]
    fn thaw(&mut self, ids: impl ExactSizeIterator<Item = u32>) -> Option<()> {
        let room = self.ids.get_mut(self.used..self.end)?.get_mut(..ids.len())?;
        for (place, id) in room.iter_mut().zip(ids) {
            *place = I::try_from(id).ok()?;
        }
        self.used += room.len();
        Some(())
    }

    /// Takes the ids of a chunk from the model, and says whether they fit.
    #[inline(never)]
    fn ask<E>(
        &mut self,
        model: &mut Model<'_, I, E>,
        span: core::ops::Range<usize>,
    ) -> Result<bool, E> {
        let mut room = self.ids.get_mut(..self.end).sure();
        let mut sink = IdSink::new(&mut room, self.used);
        model(span, &mut sink)?;
        let fits = sink.end <= self.end;
        self.used = if fits { sink.end } else { self.used };
        Ok(fits)
    }
}
