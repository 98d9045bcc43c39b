//! Long stretches of text with their ids, shared by all threads.
//!
//! A *segment* starts and ends at places where the text can be cut. It is stored under a [`Key`]: its
//! bytes, and enough of those after it to prove the cut at its end. So a hit needs no splitter. There are
//! two [sorts](Sort), as no one way of dividing a text is both quick and able to find it anywhere.

mod marks;
mod sightings;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(super) use self::sightings::Seen;
use self::sightings::Sightings;
use super::parts::Before;
use crate::PoolConfig;
#[cfg(feature = "metrics")]
use crate::meter::{self, Meter, Totals};
use crate::store::{FullHasher, Limits, Permit, Store};
use crate::thread::{self, Padded};

/// The default limit on the memory for segments: 64 MiB, or about 30 MB of English text.
pub const DEFAULT_SEGMENT_BUDGET: usize = 64 << 20;

/// A smaller budget turns segments off, as it would hold too few.
const MIN_BUDGET: usize = 64 << 10;

/// A shorter text is encoded without looking for segments.
pub(super) const MIN_TEXT: usize = 1 << 10;

/// The length of a block's key. Longer blocks need fewer lookups, but leave more at the end of a chat.
const BLOCK: usize = 4 << 10;

/// A block's hash covers only this many bytes at its end, so that a hit reads it just once, to compare.
const HASHED: usize = 128;

/// The [`Sightings`] get one byte in this many of the budget. They then cover four times the text that
/// the rest can hold.
const SIGHTINGS_SHARE: usize = 128;

/// What a tokenizer's cache of segments has done since it was made, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SegmentStats {
    /// Segments that were found.
    pub hits: u64,
    /// Segments that were looked for in vain.
    pub misses: u64,
    /// The bytes of text that the hits covered. Their words count nowhere else.
    pub reused_bytes: u64,
    /// Segments dropped to make room.
    pub evictions: u64,
    /// Segments held now.
    pub entries: usize,
    /// The memory that those take.
    pub bytes: usize,
}

/// Settles the budgets of the word caches and of the segments, from those that the user has set. A total
/// that the user has set must cover both, unless the segments have a budget of their own.
pub(crate) fn share_out(words: Option<PoolConfig>, segments: Option<usize>) -> (PoolConfig, usize) {
    let (Some(words), None) = (words, segments) else {
        return (words.unwrap_or_default(), segments.unwrap_or(DEFAULT_SEGMENT_BUDGET));
    };
    let spare =
        words.total_budget.saturating_sub(words.cache_budget.saturating_mul(thread::cores()));
    let budget = Some((spare / 2).min(DEFAULT_SEGMENT_BUDGET))
        .filter(|&budget| budget >= MIN_BUDGET)
        .unwrap_or(0);
    (PoolConfig { total_budget: words.total_budget - budget, ..words }, budget)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    /// About [`BLOCK`] bytes of raw text, added tokens and all, which start where the last block ended.
    /// Finding one takes no search, but it is found only after the same text, as in a growing chat.
    Block(Before),
    /// Text between added tokens, which ends just before a [mark](marks). It is found wherever it stands.
    Passage,
}

/// The text that decides a segment and its ids.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub(super) text: &'a str,
    pub(super) sort: Sort,
    /// Whether nothing follows. The segment is then all of `text`.
    pub(super) is_last: bool,
    hash: u64,
}

struct Segment<I> {
    key: Box<str>,
    sort: Sort,
    /// The bytes of `key` that `ids` are for.
    len: usize,
    ids: Box<[I]>,
}

impl<I> Segment<I> {
    #[inline]
    fn has(&self, key: Key<'_>) -> bool {
        self.sort == key.sort
            && (self.len == self.key.len()) == key.is_last
            && *self.key == *key.text
    }
}

/// What one call has done.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) hits: u64,
    pub(super) misses: u64,
    pub(super) reused_bytes: u64,
}

pub(crate) struct Segments<I> {
    store: Store<Segment<I>>,
    hasher: FullHasher,
    mark_hasher: ahash::RandomState,
    sightings: Sightings,
    /// The sum of each field of [`Tally`], and then the number of calls.
    totals: Padded<[AtomicU64; 4]>,
    #[cfg(feature = "metrics")]
    meter: Meter,
}

impl<I: Copy> Segments<I> {
    /// `None` if the budget turns them off.
    pub(crate) fn new(budget: usize) -> Option<Box<Self>> {
        let sightings = (budget / SIGHTINGS_SHARE).min(DEFAULT_SEGMENT_BUDGET / 4);
        (budget >= MIN_BUDGET).then(|| {
            let limits =
                Limits { entries: usize::MAX, bytes: budget - sightings - size_of::<Self>() };
            Box::new(Self {
                store: Store::new(limits, thread::cores()),
                hasher: FullHasher::new(),
                mark_hasher: ahash::RandomState::new(),
                sightings: Sightings::new(sightings),
                totals: Padded::default(),
                #[cfg(feature = "metrics")]
                meter: Meter::default(),
            })
        })
    }

    /// The key of the first block of `text`, unless the text is too short to have one.
    #[inline]
    pub(super) fn block<'a>(&self, sort: Sort, text: &'a str) -> Option<Key<'a>> {
        let text = &text[..(text.len() > BLOCK).then(|| text.floor_char_boundary(BLOCK))?];
        let hash = self.hasher.hash(&text.as_bytes()[text.len() - HASHED..]);
        Some(Key { text, sort, is_last: false, hash })
    }

    /// The key of a passage, from its start to its mark.
    #[inline]
    pub(super) fn passage<'a>(&self, text: &'a str, is_last: bool) -> Key<'a> {
        Key { text, sort: Sort::Passage, is_last, hash: self.hasher.hash(text.as_bytes()) }
    }

    /// If the segment is stored, gives its ids to `take` and returns its length.
    #[inline]
    pub(super) fn get(&self, key: Key<'_>, mut take: impl FnMut(&[I])) -> Option<usize> {
        self.store.get(key.hash, |segment| {
            segment.has(key).then(|| take(&segment.ids)).map(|()| segment.len)
        })
    }

    /// Counts a sighting of a segment that is not stored.
    pub(super) fn sight(&self, key: Key<'_>) -> Seen {
        self.sightings.count(key.hash)
    }

    /// Counts a sighting of a new block after this one. There is one in a chat, but one for each request
    /// after a shared system prompt.
    pub(super) fn sight_sequel(&self, key: Key<'_>) -> Seen {
        self.sightings.count(!key.hash)
    }

    /// As [`marks::each`].
    #[inline]
    pub(super) fn marks(&self, text: &str) -> impl Iterator<Item = (usize, Seen)> {
        marks::each(text, &self.mark_hasher, &self.sightings)
    }

    /// Notes that a block has no split point, which takes a search through all of it to find out.
    pub(super) fn bar(&self, key: Key<'_>) {
        self.sightings.bar(key.hash);
    }

    /// Whether a block may be stored. Many can share a hash, and a lookup would compare them all, so only
    /// the first is. The others are left to be stored as passages.
    pub(super) fn has_room_for(&self, key: Key<'_>) -> bool {
        !self.store.contains(key.hash, |_| true)
    }

    pub(super) fn permit(&self) -> Permit {
        self.store.permit()
    }

    /// Stores the ids of the first `len` bytes of the key.
    pub(super) fn insert(&self, permit: Permit, key: Key<'_>, len: usize, ids: &[I]) {
        let bytes = Store::<Segment<I>>::entry_bytes(key.text.len() + size_of_val(ids));
        let segment = Segment { key: key.text.into(), sort: key.sort, len, ids: ids.into() };
        self.store.insert(permit, key.hash, segment, bytes, |other| other.has(key));
    }
}

impl<I> Segments<I> {
    /// Adds what a call has done to the totals.
    pub(super) fn record(&self, Tally { hits, misses, reused_bytes }: Tally) {
        for (total, count) in self.totals.iter().zip([hits, misses, reused_bytes]) {
            total.fetch_add(count, Relaxed);
        }
        #[cfg(feature = "metrics")]
        self.meter.tick(self.totals[3].fetch_add(1, Relaxed) + 1, misses > 0, || self.metrics());
    }

    pub(crate) fn stats(&self) -> SegmentStats {
        let ([hits, misses, reused_bytes, _], usage) =
            (self.totals.each_ref().map(|total| total.load(Relaxed)), self.store.usage());
        SegmentStats {
            hits,
            misses,
            reused_bytes,
            evictions: usage.evictions,
            entries: usage.entries,
            bytes: usage.bytes,
        }
    }

    pub(crate) fn clear(&self) {
        self.store.clear();
        self.sightings.clear();
        #[cfg(feature = "metrics")]
        self.flush_metrics();
    }
}

#[cfg(feature = "metrics")]
impl<I> Segments<I> {
    pub(crate) fn start_metrics(&self, prefix: &str) {
        self.meter.start(prefix, &meter::SEGMENT);
    }

    pub(crate) fn flush_metrics(&self) {
        self.meter.flush(|| self.metrics());
    }

    fn metrics(&self) -> Totals {
        let SegmentStats { hits, misses, reused_bytes, evictions, entries, bytes } = self.stats();
        Totals { counters: [hits, misses, evictions, reused_bytes, 0], gauges: [entries, bytes] }
    }
}

#[cfg(feature = "metrics")]
impl<I> Drop for Segments<I> {
    fn drop(&mut self) {
        self.meter.close(|| self.metrics());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_every_hash_equal_each_key_keeps_its_own_ids() {
        let segments = Segments::<usize>::new(MIN_BUDGET).unwrap();
        let keys = [("a b", true), ("a b", false), ("a c", false), ("a b\0", false)];
        let keys = keys.map(|(text, is_last)| Key { text, sort: Sort::Passage, is_last, hash: 0 });
        for (id, key) in keys.into_iter().enumerate() {
            assert_eq!(segments.get(key, |_| ()), None);
            segments.insert(segments.permit(), key, if key.is_last { 3 } else { 1 }, &[id]);
        }
        for (id, key) in keys.into_iter().enumerate() {
            assert!(segments.get(key, |ids| assert_eq!(ids, [id])).is_some());
        }
    }
}
