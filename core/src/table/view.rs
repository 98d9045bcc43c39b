//! Reading a table. A word can be in one group only, so a probe reads one cache line of the index.

use bytemuck::Pod;

use super::group::Row;
use super::record::{self, Record};
use crate::hash::Hash;

/// A table, opened for reading.
#[derive(Clone, Copy)]
pub(crate) struct View<'a, I> {
    pub(crate) groups: &'a [Row],
    pub(crate) spill: &'a [I],
}

/// Where a word is stored: the lane in its group, and the record's place in the spill buffer.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) lane: usize,
    pub(crate) at: usize,
}

impl<'a, I: Pod> View<'a, I> {
    /// The group for this hash. A cache that is turned off has none.
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(crate) fn group(self, hash: Hash) -> Option<&'a Row> {
        self.groups.get(hash.group(self.groups.len()))
    }

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(crate) fn find(self, hash: Hash, word: &[u8]) -> Option<(Place, Record<'a, I>)> {
        self.find_in(self.group(hash)?, hash.tag(), word)
    }

    /// The probe loop, for live and frozen tables alike.
    #[inline(always)]
    pub(crate) fn find_in(
        self,
        group: &Row,
        tag: u8,
        word: &[u8],
    ) -> Option<(Place, Record<'a, I>)> {
        for lane in group.candidates(tag) {
            let at = group.slot(lane);
            let record = record::read(self.spill, at)?;
            if record.word == word {
                return Some((Place { lane, at }, record));
            }
        }
        None
    }

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(crate) fn record(self, at: usize) -> Option<Record<'a, I>> {
        record::read(self.spill, at)
    }

    /// The record of every word in the table.
    pub(crate) fn records(self) -> impl Iterator<Item = Record<'a, I>> {
        let places = self.groups.iter().flat_map(|group| group.live().map(|lane| group.slot(lane)));
        places.filter_map(move |at| self.record(at))
    }
}
