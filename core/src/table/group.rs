//! The index: 16 tags and their 16 slots in one cache line.
//!
//! A *lane* is one tag with its slot. It is in one of three states:
//!
//! - *Live*: the tag has its top bit set, and the slot is the place of a record in the spill buffer.
//! - *Empty*: the tag is 0.
//! - A *ghost*: it remembers an evicted word by its tag, less the top bit, and 16 more bits of hash.
//!
//! The slots of empty and ghost lanes point past every spill buffer. So following any slot, even
//! without looking at its tag, gives either the record of a word in the table or nothing.

use bytemuck::{Pod, Zeroable};

use crate::hash::{Hash, LIVE};
use crate::no_panic::Invariant;
use crate::simd::{Backend, Baseline};

pub(crate) const LANES: usize = 16;

/// The longest spill buffer. Slots from here up belong to empty and ghost lanes.
pub(crate) const MAX_SPILL_IDS: usize = 0xFF_0000;

/// Bytes of index that one word takes.
pub(crate) const LANE_BYTES: usize = size_of::<Group>() / LANES;

/// 64 bytes of a cache's index, for up to 16 words.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Group(Row);

impl Group {
    /// An all-zero group, to declare an array with.
    pub const EMPTY: Self = Self(Row([0; 64]));
}

/// The bytes of a group, at any alignment, as they may be in an image. Any change to them therefore
/// needs a new format number.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Row([u8; 64]);

impl Row {
    pub(crate) fn clear(&mut self) {
        for lane in 0..LANES {
            self.set(lane, 0, usize::MAX);
        }
    }

    #[inline(always)]
    pub(crate) fn tags(&self) -> &[u8; LANES] {
        &bytemuck::must_cast_ref::<_, [[u8; LANES]; 4]>(&self.0)[0]
    }

    /// The lanes that have this tag, lowest first.
    #[cfg(not(small))]
    #[inline(always)]
    pub(crate) fn candidates(&self, tag: u8) -> impl Iterator<Item = usize> {
        Lanes(Baseline.match_tag(self.tags(), tag))
    }

    /// With no vectors, it is quickest to look at one tag at a time, and stop at the word's.
    #[cfg(small)]
    #[inline(always)]
    pub(crate) fn candidates(&self, tag: u8) -> impl Iterator<Item = usize> {
        (0..LANES).filter(move |&lane| self.0.get(lane) == Some(&tag))
    }

    #[inline]
    pub(crate) fn live(&self) -> Lanes {
        Lanes(Baseline::high_bits(self.tags()))
    }

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(crate) fn slot(&self, lane: usize) -> usize {
        let at = slot_offset((lane % LANES) as u32) as usize;
        slot_in(self.0.get(at..).and_then(<[u8]>::first_chunk).copied().sure()) as usize
    }

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline)]
    pub(crate) fn set(&mut self, lane: usize, tag: u8, slot: usize) {
        let lane = lane % LANES;
        self.0[lane] = tag;
        self.0[LANES + 3 * lane] = slot as u8;
        self.0[LANES + 3 * lane + 1] = (slot >> 8) as u8;
        self.0[LANES + 3 * lane + 2] = (slot >> 16) as u8;
    }

    #[inline]
    pub(crate) fn set_live(&mut self, lane: usize, hash: Hash, at: usize) {
        self.set(lane, hash.tag(), at);
    }

    #[inline]
    pub(crate) fn set_ghost(&mut self, lane: usize, hash: Hash) {
        self.set(lane, hash.tag() & !LIVE, ghost_slot(hash));
    }

    /// The lane that remembers evicting the word with this hash.
    #[inline]
    pub(crate) fn ghost(&self, hash: Hash) -> Option<usize> {
        self.candidates(hash.tag() & !LIVE).find(|&lane| self.slot(lane) == ghost_slot(hash))
    }

    /// Empties the lane that remembers evicting the word with this hash.
    pub(crate) fn forget_ghost(&mut self, hash: Hash) {
        if let Some(lane) = self.ghost(hash) {
            self.set(lane, 0, usize::MAX);
        }
    }

    /// An empty lane, or else a ghost's. The hash picks the ghost, so that each is equally likely to go.
    #[inline]
    pub(crate) fn free_lane(&self, hash: Hash) -> Option<usize> {
        let empty = Baseline.match_tag(self.tags(), 0);
        let (free, first) = match empty {
            0 => (!self.live().0, usize::from(hash.fingerprint()) % LANES),
            _ => (empty, 0),
        };
        Lanes(free.rotate_right(first as u32)).next().map(|lane| (lane + first) % LANES)
    }
}

/// Where in a group to load four bytes for [`slot_in`]. That is a byte early, so that the load for the
/// last lane stays within the line.
#[inline(always)]
pub(crate) fn slot_offset(lane: u32) -> u32 {
    LANES as u32 - 1 + 3 * lane
}

#[inline(always)]
pub(crate) fn slot_in(bytes: [u8; 4]) -> u32 {
    u32::from_le_bytes(bytes) >> 8
}

#[inline]
fn ghost_slot(hash: Hash) -> usize {
    MAX_SPILL_IDS + usize::from(hash.fingerprint())
}

/// A set of lanes, lowest first.
pub(crate) struct Lanes(u16);

impl Iterator for Lanes {
    type Item = usize;

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}
