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

/// A record that is up for eviction.
struct Candidate {
    at: usize,
    size: usize,
    heat: u8,
    hash: Hash,
    /// `None` if the record was unlinked earlier. It then has no heat.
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
            let promote = oldest.heat > 0 && moves > 0;
            moves -= usize::from(promote);
            let to = if promote { self.room_in_main(oldest.size, &mut moves) } else { None };
            self.settle(&oldest, to)?;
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
            if oldest.heat > 0 {
                *moves = moves.checked_sub(1)?;
            }
            self.state.main.release(oldest.size);
            let to = if oldest.heat > 0 { self.state.main.take(oldest.size) } else { None };
            self.settle(&oldest, to)?;
        }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn inspect(&self, at: usize) -> Option<Candidate> {
        let record = record::read(self.spill, at)?;
        let hash = self.state.hasher.hash(record.word);
        let group = self.groups.get(hash.group(self.groups.len()))?;
        let lane = group.candidates(hash).find(|&lane| group.slot(lane) == at);
        Some(Candidate { at, size: record.size, heat: lane.map_or(0, |_| record.heat), hash, lane })
    }

    /// Evicts the record, or moves it `to` an earlier place and cools it.
    fn settle(&mut self, record: &Candidate, to: Option<usize>) -> Option<()> {
        let Some(lane) = record.lane else { return Some(()) };
        let Some(to) = to else {
            self.state.stats.evictions += 1;
            return self.remove(record.hash, lane, record.size);
        };
        // A loop, as `copy_within` would link a panic.
        let stretch = self.spill.get_mut(to..record.at + record.size)?;
        for (to, from) in (record.at - to..stretch.len()).enumerate() {
            *stretch.get_mut(to)? = *stretch.get(from)?;
        }
        record::change_heat(stretch, |heat| heat - 1);
        self.group_mut(record.hash)?.set_live(lane, record.hash, to);
        Some(())
    }

    /// Frees a lane of a full group: the coldest word's. Among equals, one on probation stays, as it
    /// has not had its chance. Next the earliest stays, as it may have been hit before hits counted.
    #[cold]
    pub(crate) fn evict_from_group(&mut self, hash: Hash) -> Option<usize> {
        let group = self.groups.get(hash.group(self.groups.len()))?;
        let (mut victim, mut lowest) = (0, usize::MAX);
        for at in (0..LANES).map(|lane| group.slot(lane)) {
            let heat = usize::from(record::read(self.spill, at)?.heat);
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
