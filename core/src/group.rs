//! The index: 16 tags and their 16 slots in one cache line.
//!
//! A lane is live (tag bit 7 set, the slot is a record's place in the spill buffer), empty (tag 0)
//! or a ghost (the tag and some more hash bits of an evicted word). The slots of empty and ghost
//! lanes point past every spill buffer, so following any slot gives a whole record or nothing.

use bytemuck::{Pod, Zeroable};

use crate::hash::Hash;
use crate::simd::{Backend, Baseline};

pub(crate) const LANES: usize = 16;

/// Slots from here up are not places.
pub(crate) const MAX_SPILL_IDS: usize = 0xFF_0000;

pub(crate) const LIVE: u8 = 0x80;

/// Bytes of index that one word takes.
pub(crate) const LANE_BYTES: usize = size_of::<Group>() / LANES;

/// 64 bytes of a cache's index, for up to 16 words.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Group([u8; 64]);

impl Group {
    /// An all-zero group, to declare an array with.
    pub const EMPTY: Self = Self([0; 64]);

    pub(crate) fn clear(&mut self) {
        for lane in 0..LANES {
            self.set(lane, 0, usize::MAX);
        }
    }

    #[inline(always)]
    pub(crate) fn tags(&self) -> &[u8; LANES] {
        &bytemuck::must_cast_ref::<_, [[u8; LANES]; 4]>(&self.0)[0]
    }

    /// The lanes that may hold the word with this hash.
    #[inline(always)]
    pub(crate) fn candidates(&self, hash: Hash) -> Lanes {
        Lanes(Baseline.match_tag(self.tags(), hash.tag()))
    }

    #[inline]
    pub(crate) fn live(&self) -> Lanes {
        Lanes(Baseline::high_bits(self.tags()))
    }

    #[inline(always)]
    pub(crate) fn slot(&self, lane: usize) -> usize {
        // One 4-byte load that starts a byte early, so that the last stays within the line.
        let at = LANES - 1 + 3 * (lane % LANES);
        let bytes = self.0[at..].first_chunk().unwrap_or(&[0xFF; 4]);
        (u32::from_le_bytes(*bytes) >> 8) as usize
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline)]
    fn set(&mut self, lane: usize, tag: u8, slot: usize) {
        let lane = lane % LANES;
        self.0[lane] = tag;
        self.0[LANES + 3 * lane..][..3].copy_from_slice(&slot.to_le_bytes()[..3]);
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
        Lanes(Baseline.match_tag(self.tags(), hash.tag() & !LIVE))
            .find(|&lane| self.slot(lane) == ghost_slot(hash))
    }

    /// An empty lane, or else a ghost's, picked by the hash so that no lane's ghosts always lose.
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

#[inline]
fn ghost_slot(hash: Hash) -> usize {
    MAX_SPILL_IDS + usize::from(hash.fingerprint())
}

/// A set of lanes, lowest first.
pub(crate) struct Lanes(u16);

impl Iterator for Lanes {
    type Item = usize;

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}
