//! What to forget: S3-FIFO (Yang and others, 2023) over two rings of records.
//!
//! Records are appended to the *main* ring until it fills. From then on a new word enters the small
//! *probation* ring. It moves to the main ring if it is hit there, or if it comes back while the
//! index still has its ghost. Only such words push others out of the main ring, so no flood of
//! one-off words can flush it.
//!
//! A loop over slightly more words than fit defeats plain S3-FIFO: each word is evicted just before
//! it is needed. Two rules keep most of such a loop cached instead. Both apply only while the main
//! ring is *crowded*, meaning that it refused a word because its oldest records were all in use.
//!
//! 1. The main ring ages by one record for each word that asks for room, so its records are hit
//!    again before they go cold. Slower ageing would survive loops of over twice the capacity too,
//!    but would keep a new working set out for as much longer.
//! 2. A returning word that it refuses is put where the probation ring evicts next, so it does not
//!    push the others there out.

use super::group::LANES;
use super::{Table, record};
use crate::Id;
use crate::hash::Hash;
use crate::no_panic::move_to_start;

/// The most records that one insert may move. Every other step frees space, so this bounds its work.
const MAX_MOVES: usize = 8;

/// A record that is up for eviction.
struct Candidate {
    at: usize,
    size: usize,
    heat: u8,
    hash: Hash,
    /// `None` if the record was taken out of the index earlier. Its heat is then 0.
    lane: Option<usize>,
}

impl<I: Id> Table<'_, I> {
    /// Claims space for a record that is no larger than the probation ring.
    #[inline]
    pub(super) fn make_room(&mut self, size: usize, returning: bool) -> Option<usize> {
        if !self.state.full {
            if let Some(at) = self.state.main.take(size, false) {
                return Some(at);
            }
            self.state.full = true;
        }
        let mut moves = MAX_MOVES;
        if returning && let Some(at) = self.room_in_main(size, &mut moves) {
            return Some(at);
        }
        loop {
            if let Some(at) = self.state.probation.take(size, returning) {
                return Some(at);
            }
            let at = self.state.probation.oldest();
            let oldest = self.inspect(at)?;
            self.state.probation.release(oldest.size);
            let promote = oldest.heat > 0 && moves > 0;
            moves -= usize::from(promote);
            let to = if promote { self.room_in_main(oldest.size, &mut moves) } else { None };
            self.settle(&oldest, to)?;
        }
    }

    /// Frees space in the main ring, oldest record first. A cold record is evicted. One that was hit
    /// moves to the ring's head, and its heat drops by one. `None` if the moves run out first.
    fn room_in_main(&mut self, size: usize, moves: &mut usize) -> Option<usize> {
        if core::mem::replace(&mut self.state.crowded, true) {
            *moves = (*moves).min(1);
        }
        loop {
            if let Some(at) = self.state.main.take(size, false) {
                self.state.crowded = false;
                return Some(at);
            }
            let at = self.state.main.oldest();
            let oldest = self.inspect(at)?;
            if oldest.heat > 0 {
                *moves = moves.checked_sub(1)?;
            }
            self.state.main.release(oldest.size);
            let to = if oldest.heat > 0 { self.state.main.take(oldest.size, false) } else { None };
            self.settle(&oldest, to)?;
        }
    }

    #[cfg_attr(small, inline(never))]
    fn inspect(&self, at: usize) -> Option<Candidate> {
        let record = self.view().record(at)?;
        let hash = self.state.hash(record.word);
        let group = self.view().group(hash)?;
        let lane = group.candidates(hash.tag()).find(|&lane| group.slot(lane) == at);
        Some(Candidate { at, size: record.size, heat: lane.map_or(0, |_| record.heat), hash, lane })
    }

    /// Moves the record `to` an earlier place and lowers its heat by one, or else evicts it.
    fn settle(&mut self, record: &Candidate, to: Option<usize>) -> Option<()> {
        let Some(lane) = record.lane else { return Some(()) };
        let Some(to) = to else {
            self.state.stats.evictions += 1;
            return self.unlink(record.hash, lane, record.size);
        };
        debug_assert!(self.state.full, "a record may move only in a full table");
        let stretch = self.spill.get_mut(to..record.at + record.size)?;
        move_to_start(stretch, record.at - to)?;
        record::change_heat(stretch, |heat| heat - 1);
        self.group_mut(record.hash)?.set_live(lane, record.hash, to);
        Some(())
    }

    /// Frees a lane of a full group. The word that goes is chosen by these tests, in order:
    ///
    /// 1. It has the least heat.
    /// 2. It is in the main ring. A word on probation has not yet had time to be hit.
    /// 3. It lies furthest into the spill buffer. Hits are not recorded until the table first
    ///    fills, and the words that came first are the likeliest to have had some.
    #[cold]
    pub(super) fn evict_from_group(&mut self, hash: Hash) -> Option<usize> {
        let group = self.view().group(hash)?;
        let (mut victim, mut lowest) = (0, usize::MAX);
        for at in (0..LANES).map(|lane| group.slot(lane)) {
            let heat = usize::from(self.view().record(at)?.heat);
            let rank = 2 * heat + usize::from(at >= self.state.probation.start);
            let worth = (rank + 1) * self.spill.len() - at;
            if worth < lowest {
                (victim, lowest) = (at, worth);
            }
        }
        let victim = self.inspect(victim)?;
        self.settle(&victim, None)?;
        victim.lane
    }
}
