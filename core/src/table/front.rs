//! The *front*: fixed slots with copies of the short chunks that hit most, so that a hit on one of those
//! reads a single cache line, and takes one 16-lane comparison.
//!
//! ```text
//! slot  [ key: 16 bytes | ids: 3 of 32 bits, or 7 of 16 | their number ]     half a cache line
//! ```
//!
//! A chunk has just one slot that it can be in, its *home*, and a [key](short_key) holds all of its bytes.
//! The records stay the authority: a chunk gets its slot only by hitting there, so a flood of new words
//! never reaches the front, and a slot can be overwritten at any time.
//!
//! Only `encode_text` uses the front. Its first call takes the room from the unused end of the main ring.

use core::array::from_fn;
use core::hint::black_box;
use core::ops::Range;

use bytemuck::{Zeroable, must_cast, must_cast_slice, must_cast_slice_mut};

use super::Table;
use crate::Id;
use crate::no_panic::copy_to;
use crate::profile::SMALL;
use crate::simd::runs::{Offsets, Runs};
use crate::simd::text::Blocks;
use crate::simd::{
    Backend, Block, HALF, LINE, Line, SET, dot_of_half, end_of_pass, half_of, prefetch, short_key,
};

const SLOT: usize = size_of::<Block>();

/// The front takes at most this share of the spill buffer, which is an eighth of a default cache.
const SHARE: usize = 6;

/// A front with fewer slots misses too often to save time.
pub(super) const MIN_SLOTS: usize = 1024;

/// The key of an empty slot. No chunk has it, as the zeros of a key come last.
const VACANT: Block = {
    let mut slot = [0; SLOT];
    slot[HALF - 1] = 1;
    slot
};

/// The most ids that a slot holds.
pub(crate) const fn most_ids<I>() -> usize {
    (SLOT - HALF) / size_of::<I>() - 1
}

/// Where the front lies in the spill buffer, and how it hashes.
#[derive(Clone, Copy)]
pub(crate) struct Front {
    /// In bytes.
    start: u32,
    /// There are `2^bits` slots.
    bits: u32,
    factors: [u32; 4],
}

/// What the front notes about [`SET`] chunks between its two passes.
#[derive(Clone, Copy, Zeroable)]
#[cfg_attr(not(small), repr(C, align(64)))]
pub(crate) struct Keys {
    keys: [Line; 4],
    /// In the text at first, and then those of their homes in the spill buffer.
    offsets: Offsets,
}

impl Front {
    /// Its bytes in the spill buffer.
    #[inline]
    pub(crate) fn space(&self) -> Range<usize> {
        self.start as usize..self.start as usize + (SLOT << self.bits)
    }

    #[inline(always)]
    fn home(&self, dot: u32) -> u32 {
        self.start + (dot >> (32 - self.bits)) * SLOT as u32
    }

    /// The slot for a key, in a spill buffer.
    #[inline(always)]
    pub(crate) fn slot_of(&self, key: [u64; 2]) -> usize {
        self.home(dot_of_half(&self.factors, &must_cast(key))) as usize
    }

    /// Makes the keys of the chunks that lie between these `edges`, and starts loading their homes. A chunk
    /// that is too long, or too near the end of the text, gets a key of zeros, which no slot has.
    #[inline(always)]
    pub(crate) fn aim(
        &self,
        backend: impl Backend,
        spill: Runs<&[u8], SLOT>,
        (text, edges): (Blocks<'_>, &[u32; SET + 1]),
        set: &mut Keys,
    ) -> Option<()> {
        // The compiler would otherwise shuffle the ends out of the starts, where one load does.
        let (starts, ends): ([u32; SET], [u32; SET]) =
            (*edges.first_chunk()?, *black_box(edges.last_chunk()?));
        let (offsets, mut lens) = (Offsets::new(starts, text.whole()), [0; SET]);
        for (chunk, offset) in offsets.values().into_iter().enumerate() {
            let len = ends[chunk].wrapping_sub(starts[chunk]);
            lens[chunk] = if (len <= HALF as u32) & (offset == starts[chunk]) { len } else { 0 };
        }
        set.offsets = offsets;
        // Loading each offset from memory is quicker than taking it out of the vector.
        black_box(&mut set.offsets);
        let (blocks, mut keys) = (set.offsets.pick(text.whole())?, [[0; LINE]; 4]);
        for (four, keys) in keys.iter_mut().enumerate() {
            let bytes = backend.join(
                four,
                #[inline(always)]
                |chunk| half_of(blocks(chunk), 0),
            );
            *keys = backend.before::<true>(&bytes, 0, &backend.spread(four, &lens));
        }
        drop(blocks);
        let dots = backend.dot_of_set(&self.factors, &keys);
        (set.keys, set.offsets) =
            (keys, Offsets::new(from_fn(|chunk| self.home(dots[chunk])), spill));
        end_of_pass();
        Some(())
    }
}

impl Keys {
    #[inline(always)]
    pub(crate) fn prefetch(&self, spill: Runs<&[u8], SLOT>) -> Option<()> {
        let slots = self.offsets.pick(spill)?;
        (0..SET).for_each(|chunk| prefetch(slots(chunk)));
        Some(())
    }

    /// Gives every chunk the place and number of the ids in its home. Returns a bit for each chunk that is
    /// there: the others have another's ids.
    #[inline(always)]
    pub(crate) fn read<I: Id>(
        &self,
        backend: impl Backend,
        spill: Runs<&[u8], SLOT>,
        places: &mut [u32; SET],
        counts: &mut [u32; SET],
    ) -> Option<u16> {
        let (slots, mut stored) = (self.offsets.pick(spill)?, [[0; LINE]; 4]);
        for (four, stored) in stored.iter_mut().enumerate() {
            *stored = backend.join(
                four,
                #[inline(always)]
                |chunk| half_of(slots(chunk), 0),
            );
            for (at, count) in counts.as_chunks_mut::<4>().0[four].iter_mut().enumerate() {
                *count = slots(4 * four + at)[SLOT - 1].into();
            }
        }
        *places =
            self.offsets.values().map(|offset| (offset + HALF as u32) / size_of::<I>() as u32);
        let same = backend.same_halves(&stored, &self.keys);
        end_of_pass();
        Some(same)
    }
}

impl<I: Id> Table<'_, I> {
    /// The front. It is set up now if the spill buffer is large enough, and the records have left it room.
    #[inline(always)]
    pub(crate) fn front(&mut self) -> Option<Front> {
        let size = size_of_val(self.spill) / SHARE;
        if !SMALL
            && self.state.front().is_none()
            && size >= self.state.min_slots() * SLOT
            && !self.state.full
        {
            self.open_front((size / SLOT).ilog2());
        }
        self.state.front()
    }

    #[cold]
    fn open_front(&mut self, bits: u32) -> Option<()> {
        let (main, bytes) = (&mut self.state.main, must_cast_slice_mut::<I, u8>(self.spill));
        let latest = (main.end * size_of::<I>()).checked_sub(SLOT << bits)?;
        let start = latest.checked_sub((bytes.as_ptr().addr() + latest) % SLOT)?;
        main.end_at(start / size_of::<I>())?;
        let front = Front { start: start as u32, bits, factors: self.state.hasher.factors()? };
        bytes.get_mut(front.space())?.as_chunks_mut().0.fill(VACANT);
        *self.state.front.first_mut()? = Some(front);
        Some(())
    }

    /// Copies a chunk to its home. It has at most [`most_ids`], which are at `place` in the spill buffer.
    #[inline(always)]
    pub(crate) fn promote(
        &mut self,
        front: &Front,
        key: [u64; 2],
        place: usize,
        count: usize,
    ) -> Option<()> {
        let ids = must_cast_slice::<I, u8>(self.spill.get(place..)?).first_chunk::<HALF>()?;
        let mut slot: Block = must_cast([must_cast(key), *ids]);
        slot[SLOT - 1] = count as u8;
        copy_to(must_cast_slice_mut(self.spill), front.slot_of(key), &slot)
    }

    /// Empties the home of a word whose ids are about to change.
    #[inline]
    pub(crate) fn demote(&mut self, word: &[u8]) {
        if let Some(front) = self.state.front().filter(|_| word.len() <= HALF) {
            let key = short_key(&crate::simd::Baseline.padded_block(word), word.len());
            copy_to(must_cast_slice_mut(self.spill), front.slot_of(key), &VACANT);
        }
    }
}
