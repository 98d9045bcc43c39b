//! What to forget: S3-FIFO (Yang and others, 2023) over two rings of records.
//!
//! Once the main ring has filled, new words enter a small probation ring. One that is hit there,
//! or comes back while its ghost lasts, moves to the main ring. Only such words push others out of
//! the main ring, so no flood of one-off words can flush it.

use crate::Id;
use crate::group::LANES;
use crate::hash::Hash;
use crate::record;
use crate::table::Table;

/// Records that one insert may move. Any other step frees space, so this bounds its work.
pub(crate) const MAX_MOVES: usize = 8;

/// The record at the tail of a ring.
struct Oldest {
    at: usize,
    size: usize,
    heat: u8,
    hash: Hash,
    /// `None` if the record was unlinked earlier.
    lane: Option<usize>,
}

impl<I: Id> Table<'_, I> {
    /// Claims space for a record no larger than the probation ring.
    #[inline]
    pub(crate) fn make_room(&mut self, size: usize, seen_before: bool) -> Option<usize> {
        if !self.state.full {
            if let Some(at) = self.state.main.take(size) {
                return Some(at);
            }
            self.state.full = true;
        }
        let mut moves = MAX_MOVES;
        if seen_before && let Some(at) = self.room_in_main(size, &mut moves) {
            return Some(at);
        }
        loop {
            if let Some(at) = self.state.probation.take(size) {
                return Some(at);
            }
            let at = self.state.probation.oldest();
            let oldest = self.inspect(at)?;
            self.state.probation.release(oldest.size);
            if oldest.heat > 0
                && oldest.lane.is_some()
                && moves > 0
                && let Some(to) = self.room_in_main(oldest.size, &mut moves)
            {
                moves = moves.saturating_sub(1);
                self.relocate(&oldest, to)?;
            } else {
                self.evict(&oldest)?;
            }
        }
    }

    /// A warm record buys another lap with one of its heat. `None` if the moves run out first.
    fn room_in_main(&mut self, size: usize, moves: &mut usize) -> Option<usize> {
        loop {
            if let Some(at) = self.state.main.take(size) {
                return Some(at);
            }
            let at = self.state.main.oldest();
            let oldest = self.inspect(at)?;
            if oldest.heat > 0 && oldest.lane.is_some() {
                *moves = moves.checked_sub(1)?;
                self.state.main.release(oldest.size);
                let to = self.state.main.take(oldest.size)?;
                self.relocate(&oldest, to)?;
            } else {
                self.state.main.release(oldest.size);
                self.evict(&oldest)?;
            }
        }
    }

    #[inline]
    fn inspect(&self, at: usize) -> Option<Oldest> {
        let record = record::read(self.spill, at)?;
        let hash = self.state.hasher.hash(record.word);
        let group = self.groups.get(hash.group(self.groups.len()))?;
        let lane = group.candidates(hash).find(|&lane| group.slot(lane) == at);
        Some(Oldest { at, size: record.size, heat: record.heat, hash, lane })
    }

    /// Moves a warm record towards the start of the spill buffer, and cools it.
    fn relocate(&mut self, record: &Oldest, to: usize) -> Option<()> {
        // A loop, as `copy_within` would link a panic. Going up is safe, since `to <= at`.
        for offset in 0..record.size {
            *self.spill.get_mut(to + offset)? = *self.spill.get(record.at + offset)?;
        }
        record::change_heat(self.spill.get_mut(to..)?, |heat| heat - 1);
        self.group_mut(record.hash)?.set_live(record.lane?, record.hash, to);
        Some(())
    }

    #[inline]
    fn evict(&mut self, record: &Oldest) -> Option<()> {
        if let Some(lane) = record.lane {
            self.remove(record.hash, lane, record.size)?;
            self.state.stats.evictions += 1;
        }
        Some(())
    }

    /// Frees a lane of a full group: the coldest word's, and of those the one furthest into the
    /// spill buffer, which is on probation or came last.
    #[cold]
    pub(crate) fn evict_from_group(&mut self, hash: Hash) -> Option<usize> {
        let group = self.groups.get(hash.group(self.groups.len()))?;
        let (mut victim, mut lowest) = ((0, 0), usize::MAX);
        for lane in 0..LANES {
            let at = group.slot(lane);
            let record = record::read(self.spill, at)?;
            let worth = (usize::from(record.heat) + 1) * self.spill.len() - at;
            if worth < lowest {
                (victim, lowest) = ((lane, record.size), worth);
            }
        }
        let (lane, size) = victim;
        self.remove(hash, lane, size)?;
        self.state.stats.evictions += 1;
        Some(lane)
    }
}
