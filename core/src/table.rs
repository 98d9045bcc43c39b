//! Finding and storing records. A word lives in one group, so a probe reads one line of index.

use crate::group::{Group, LANE_BYTES};
use crate::hash::{Hash, Hasher};
use crate::record::{self, Record};
use crate::ring::Ring;
use crate::simd::Cpu;
use crate::{Id, Stats};

/// How much of a spill buffer is for new words to wait in for a second use. An eighth misses least,
/// except in the smallest caches, where it holds too few words to see one come back.
fn probation_len(spill_len: usize) -> usize {
    spill_len / 8 + if spill_len < 16_384 { spill_len / 32 } else { 0 }
}

/// All of a cache that is not in its buffers.
pub(crate) struct State {
    pub(crate) hasher: Hasher,
    pub(crate) cpu: Cpu,
    pub(crate) main: Ring,
    pub(crate) probation: Ring,
    /// Set once the main ring has filled. Until then no record moves, and hits write nothing.
    pub(crate) full: bool,
    pub(crate) stats: Stats,
}

impl State {
    /// Not usable before [`Table::clear`].
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            hasher: Hasher::new(seed),
            cpu: Cpu::detect(),
            main: Ring::new(0, 0),
            probation: Ring::new(0, 0),
            full: false,
            stats: Stats::default(),
        }
    }
}

/// Where a word is stored.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) lane: usize,
    pub(crate) at: usize,
}

/// The probe loop.
#[cfg_attr(not(target_os = "none"), inline(always))]
pub(crate) fn find<'a, I: Id>(
    groups: &[Group],
    spill: &'a [I],
    hash: Hash,
    word: &[u8],
) -> Option<(Place, Record<'a, I>)> {
    let group = groups.get(hash.group(groups.len()))?;
    for lane in group.candidates(hash) {
        let at = group.slot(lane);
        let record = record::read(spill, at)?;
        if record.word == word {
            return Some((Place { lane, at }, record));
        }
    }
    None
}

/// A cache, opened for writing.
///
/// Nothing here can panic, so firmware links no panic code. A `?` on a buffer access stands for
/// an index that is always in range.
pub(crate) struct Table<'a, I> {
    pub(crate) groups: &'a mut [Group],
    pub(crate) spill: &'a mut [I],
    pub(crate) state: &'a mut State,
}

impl<I: Id> Table<'_, I> {
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn clear(&mut self) {
        self.groups.iter_mut().for_each(Group::clear);
        let len = self.spill.len();
        let boundary = len - probation_len(len);
        self.state.main = Ring::new(0, boundary);
        self.state.probation = Ring::new(boundary, len);
        self.state.full = false;
        self.state.stats.entries = 0;
        self.state.stats.bytes_used = 0;
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn group_mut(&mut self, hash: Hash) -> Option<&mut Group> {
        self.groups.get_mut(hash.group(self.groups.len()))
    }

    /// Finds a word, and counts and notes the hit. Gives the ids' range in the spill buffer.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn hit(&mut self, hash: Hash, word: &[u8]) -> Option<core::ops::Range<usize>> {
        let (place, record) = find(self.groups, self.spill, hash, word)?;
        let end = place.at + record.size;
        let ids = end - record.ids.len()..end;
        if self.state.full {
            record::warm(self.spill.get_mut(place.at..)?);
        }
        self.state.stats.hits += 1;
        Some(ids)
    }

    /// Stores a word that is not in the table, or counts it as bypassed.
    pub(crate) fn insert(&mut self, hash: Hash, word: &[u8], ids: &[I]) -> bool {
        let stored = self.try_insert(hash, word, ids).is_some();
        if !stored {
            self.state.stats.bypassed += 1;
        }
        stored
    }

    #[inline]
    fn try_insert(&mut self, hash: Hash, word: &[u8], ids: &[I]) -> Option<()> {
        let size =
            record::size(word, ids).filter(|&size| size <= self.state.probation.capacity())?;
        let ghost = self.group_mut(hash)?.ghost(hash);
        let at = self.make_room(size, ghost.is_some())?;
        record::write(self.spill, at, word, ids)?;
        let lane = match ghost.or(self.group_mut(hash)?.free_lane(hash)) {
            Some(lane) => lane,
            None => self.evict_from_group(hash)?,
        };
        self.group_mut(hash)?.set_live(lane, hash, at);
        self.state.stats.entries += 1;
        self.state.stats.bytes_used += bytes_used::<I>(size);
        Some(())
    }

    /// Unlinks a record of this size. Its space comes back when its ring gets there.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn remove(&mut self, hash: Hash, lane: usize, size: usize) -> Option<()> {
        self.group_mut(hash)?.set_ghost(lane, hash);
        self.state.stats.entries -= 1;
        self.state.stats.bytes_used -= bytes_used::<I>(size);
        Some(())
    }
}

#[inline]
fn bytes_used<I>(size: usize) -> usize {
    size * size_of::<I>() + LANE_BYTES
}
