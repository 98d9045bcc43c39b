//! The table: an index of [groups](group), and a spill buffer of [records](record) that they lead to.

mod evict;
pub(crate) mod front;
pub(crate) mod group;
pub(crate) mod record;
pub(crate) mod ring;
mod view;

use self::front::Front;
use self::group::{LANE_BYTES, Row};
use self::ring::Ring;
pub(crate) use self::view::View;
use crate::hash::{Hash, Hasher};
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::{Cpu, dispatch};
use crate::{Id, Stats};

/// The length of the probation ring, where new words wait for a second use.
///
/// An eighth of the spill buffer misses least. A small cache gets more, as it would otherwise drop
/// a word before it could come back. This is also the size of the largest record, so a tiny cache
/// gets more again, which keeps the promise made at [`MAX_WORD_BYTES`](record::MAX_WORD_BYTES).
fn probation_len<I>(spill_len: usize) -> usize {
    let share = spill_len / 8 + if spill_len < 16_384 { spill_len / 32 } else { 0 };
    share.max((spill_len / 4).min(128 / size_of::<I>()))
}

/// All of a cache that is not in its buffers.
pub(crate) struct State {
    pub(crate) hasher: Hasher,
    pub(crate) cpu: Cpu,
    pub(crate) main: Ring,
    pub(crate) probation: Ring,
    /// Set once the main ring has filled.
    ///
    /// **Until then no record moves or is overwritten**, so a place that was read from a slot still
    /// holds the same record after any number of inserts. Afterwards an insert can put other bytes
    /// at any place, and the slot must be read again. The batch path relies on both halves.
    /// Hits are not recorded until then either, as nothing needs to be evicted.
    pub(crate) full: bool,
    /// Whether the main ring refused the last word that asked for room in it.
    pub(crate) crowded: bool,
    /// Above 0 while recent hits have had over 1.5 ids each, which makes a wider copy pay.
    pub(crate) many_ids: i8,
    /// The `small` profile has no front, and no room for one here.
    front: [Option<Front>; if SMALL { 0 } else { 1 }],
    /// Above 0 while recent text has had too few chunks that fit the front for it to save time.
    pub(crate) front_unfit: i8,
    /// How many windows of chunks the next round of text takes.
    pub(crate) round_windows: u8,
    /// Lets tests give a tiny cache a front.
    #[cfg(any(test, feature = "hooks"))]
    pub(crate) min_slots: usize,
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
            crowded: false,
            many_ids: 0,
            front: [None; _],
            front_unfit: 0,
            round_windows: 4,
            #[cfg(any(test, feature = "hooks"))]
            min_slots: front::MIN_SLOTS,
            stats: Stats::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn front(&self) -> Option<Front> {
        *self.front.first()?
    }

    #[inline(always)]
    fn min_slots(&self) -> usize {
        #[cfg(any(test, feature = "hooks"))]
        return self.min_slots;
        #[cfg(not(any(test, feature = "hooks")))]
        front::MIN_SLOTS
    }

    #[inline]
    pub(crate) fn hash(&self, word: &[u8]) -> Hash {
        dispatch!(self.cpu, |backend| self.hasher.hash(backend, word))
    }
}

/// A table, opened for writing.
pub(crate) struct Table<'a, I> {
    pub(crate) groups: &'a mut [Row],
    pub(crate) spill: &'a mut [I],
    pub(crate) state: &'a mut State,
}

impl<I: Id> Table<'_, I> {
    #[inline(always)]
    pub(crate) fn view(&self) -> View<'_, I> {
        View { groups: self.groups, spill: self.spill }
    }

    pub(crate) fn clear(&mut self) {
        self.groups.iter_mut().for_each(Row::clear);
        let len = self.spill.len();
        let boundary = len - probation_len::<I>(len);
        self.state.main = Ring::new(0, boundary);
        self.state.probation = Ring::new(boundary, len);
        (self.state.full, self.state.crowded, self.state.front) = (false, false, [None; _]);
        self.state.stats.entries = 0;
        self.state.stats.bytes_used = 0;
    }

    #[cfg_attr(small, inline(never))]
    pub(crate) fn group_mut(&mut self, hash: Hash) -> Option<&mut Row> {
        self.groups.get_mut(hash.group(self.groups.len()))
    }

    /// Finds a word, and counts and records the hit. Gives the ids' range in the spill buffer.
    #[inline(always)]
    pub(crate) fn hit(&mut self, hash: Hash, word: &[u8]) -> Option<core::ops::Range<usize>> {
        let ids = self.touch(hash, word)?;
        self.state.stats.hits += 1;
        Some(ids)
    }

    /// [`hit`](Self::hit) for a caller that counts its hits itself.
    #[inline(always)]
    pub(crate) fn touch(&mut self, hash: Hash, word: &[u8]) -> Option<core::ops::Range<usize>> {
        // The `small` profile has one copy of `find` for all other callers, and this one for speed.
        let view = self.view();
        let (place, record) = view.find_in(view.group(hash)?, hash.tag(), word)?;
        let end = place.at + record.size;
        let ids = end - record.ids.len()..end;
        if self.state.full {
            record::warm(self.spill.get_mut(place.at..).assured()?);
        }
        Some(ids)
    }

    /// Stores a word that is not in the table, or counts it as bypassed.
    pub(crate) fn insert(&mut self, hash: Hash, word: &[u8], ids: &[I]) -> bool {
        self.insert_up_to(record::MAX_WORD_BYTES, hash, word, ids)
    }

    /// [`insert`](Self::insert) for a chunk of text, which may be as long as a record can say. A long
    /// chunk is rare, but so slow to encode that one which does repeat is well worth its space.
    pub(crate) fn insert_long(&mut self, hash: Hash, word: &[u8], ids: &[I]) -> bool {
        self.insert_up_to(u16::MAX.into(), hash, word, ids)
    }

    #[inline(always)]
    fn insert_up_to(&mut self, limit: usize, hash: Hash, word: &[u8], ids: &[I]) -> bool {
        let size = (word.len().max(ids.len()) <= limit).then(|| record::size(word, ids));
        let size = size.filter(|&size| size <= self.state.probation.capacity());
        let stored = size.and_then(|size| self.store(hash, word, ids, size).assured()).is_some();
        if !stored {
            self.state.stats.bypassed += 1;
        }
        stored
    }

    /// [`insert`](Self::insert) without pushing any word out of the main ring: the word is skipped
    /// if its group is full, and gets no credit for having been here before.
    pub(crate) fn insert_gently(&mut self, hash: Hash, word: &[u8], ids: &[I]) {
        match self.group_mut(hash).filter(|group| group.free_lane(hash).is_some()) {
            Some(group) => {
                group.forget_ghost(hash);
                self.insert(hash, word, ids);
            }
            None => self.state.stats.bypassed += 1,
        }
    }

    #[inline]
    fn store(&mut self, hash: Hash, word: &[u8], ids: &[I], size: usize) -> Option<()> {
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

    /// Removes the word, if it is in the table.
    #[inline]
    pub(crate) fn remove(&mut self, hash: Hash, word: &[u8]) {
        self.demote(word);
        if let Some((place, record)) = self.view().find(hash, word) {
            self.unlink(hash, place.lane, record.size);
        }
    }

    /// Takes a record of this size out of the index. Its space is freed when its ring comes to it.
    #[cfg_attr(small, inline(never))]
    fn unlink(&mut self, hash: Hash, lane: usize, size: usize) -> Option<()> {
        self.group_mut(hash).assured()?.set_ghost(lane, hash);
        self.state.stats.entries -= 1;
        self.state.stats.bytes_used -= bytes_used::<I>(size);
        Some(())
    }
}

#[inline]
fn bytes_used<I>(size: usize) -> usize {
    size * size_of::<I>() + LANE_BYTES
}
