//! Finding the records of a whole window of words at once.
//!
//! Each pass is short and does the same work for every word, so it runs in vectors and nothing in it
//! branches on a word. Each also reads at most one thing a word from the table. The CPU then has many
//! such reads under way at once, where one long pass would wait for them in turn.

use bytemuck::Zeroable;

use super::set::{Bytes, Set};
use super::window::{Spans, WINDOW};
use crate::Id;
use crate::hash::{Hash, Hasher};
use crate::profile::SMALL;
use crate::simd::{Backend, SET, dispatch};
use crate::table::{Table, View};

/// Words that the passes keep notes on.
const NOTED: usize = if SMALL { 0 } else { WINDOW };

/// What the passes found for each word of a window.
#[derive(Zeroable)]
#[cfg_attr(not(small), repr(C, align(64)))]
pub(crate) struct Found {
    /// The place of the first record with the word's tag.
    pub(crate) places: [u32; NOTED],
    /// The place of that record's ids.
    pub(crate) ids: [u32; NOTED],
    /// Their number, or [`NOT_FOUND`](super::set::NOT_FOUND) if the record was not shown to be the word's.
    pub(crate) counts: [u32; NOTED],
    sets: [Set; NOTED / SET],
}

impl Found {
    /// The hash of a word, if the passes took it.
    #[inline(always)]
    pub(crate) fn hash_of(&self, hasher: &Hasher, word: usize) -> Option<Hash> {
        self.sets.get(word / SET)?.hash_of(hasher, word)
    }

    /// Whether the table may hold a word that the passes took and did not find.
    #[inline(always)]
    pub(crate) fn had_candidates(&self, word: usize) -> bool {
        self.sets.get(word / SET).is_none_or(|set| set.had_candidates(word))
    }

    /// Looks for the first `count` words. `None` if the table is turned off.
    #[inline(never)]
    pub(crate) fn find<I: Id>(
        &mut self,
        table: &Table<'_, I>,
        spans: Spans<'_>,
        count: usize,
    ) -> Option<()> {
        let reading = (table.view(), &table.state.hasher);
        dispatch!(table.state.cpu, |backend| self.run(backend, reading, spans, count))
    }

    #[inline(always)]
    fn run<I: Id>(
        &mut self,
        backend: impl Backend,
        (table, hasher): (View<'_, I>, &Hasher),
        spans: Spans<'_>,
        count: usize,
    ) -> Option<()> {
        let (table, keys) = (Bytes::of(table), hasher.keys_by_half()?);
        let sets = self.sets.get_mut(..count.div_ceil(SET))?;
        let (starts, ends) = (spans.starts.as_chunks().0, spans.ends.as_chunks().0);
        let places = self.places.as_chunks_mut().0;
        let results = self.ids.as_chunks_mut().0.iter_mut().zip(self.counts.as_chunks_mut().0);
        for (number, (set, (&starts, &ends))) in
            sets.iter_mut().zip(starts.iter().zip(ends)).enumerate()
        {
            set.measure(spans.text, starts, ends, (count - number * SET) as u32);
        }
        for (set, starts) in sets.iter_mut().zip(starts) {
            set.copy(backend, keys, spans.text, starts)?;
        }
        for set in &mut *sets {
            set.hash(hasher, table);
        }
        for set in &mut *sets {
            set.prefetch(table)?;
        }
        for set in &mut *sets {
            set.match_tags(backend, table)?;
        }
        for set in &mut *sets {
            set.choose_lanes(table);
        }
        for set in &mut *sets {
            set.read_slots(table)?;
        }
        for (set, places) in sets.iter_mut().zip(&mut *places) {
            set.follow_slots::<I>(table, places);
        }
        for set in &mut *sets {
            set.read_headers(table)?;
        }
        for set in &mut *sets {
            set.compare(backend, table)?;
        }
        for ((set, places), (ids, counts)) in sets.iter().zip(places).zip(results) {
            set.conclude::<I>(table, *places, ids, counts);
        }
        Some(())
    }
}
