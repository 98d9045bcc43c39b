//! Reading a table. A word can be in one group only, so a probe reads one cache line of the index.

use super::group::Group;
use super::record::{self, Record};
use crate::Id;
use crate::hash::Hash;
use crate::no_panic::Invariant;

/// A table, opened for reading.
#[derive(Clone, Copy)]
pub(crate) struct View<'a, I> {
    pub(crate) groups: &'a [Group],
    pub(crate) spill: &'a [I],
}

/// Where a word is stored: the lane in its group, and the record's place in the spill buffer.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) lane: usize,
    pub(crate) at: usize,
}

impl<'a, I: Id> View<'a, I> {
    /// The group for this hash. A cache that is turned off has none.
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(crate) fn group(self, hash: Hash) -> Option<&'a Group> {
        self.groups.get(hash.group(self.groups.len()))
    }

    /// The probe loop.
    #[cfg_attr(not(small), inline(always))]
    pub(crate) fn find(self, hash: Hash, word: &[u8]) -> Option<(Place, Record<'a, I>)> {
        let group = self.group(hash)?;
        for lane in group.candidates(hash) {
            let at = group.slot(lane);
            let record = record::read(self.spill, at).assured()?;
            if record.word == word {
                return Some((Place { lane, at }, record));
            }
        }
        None
    }

    /// The record of every word in the table.
    pub(crate) fn records(self) -> impl Iterator<Item = Record<'a, I>> {
        let places = self.groups.iter().flat_map(|group| group.live().map(|lane| group.slot(lane)));
        places.filter_map(move |at| record::read(self.spill, at).assured())
    }
}
