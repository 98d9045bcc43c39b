//! A pool's statistics, which any thread may read while the caches are in use.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::Stats;

/// The totals of a [`Pool`](crate::Pool). Calls still running are not yet in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The sum over all threads. Words that miss in an uncached call also count as bypassed.
    pub words: Stats,
    /// Caches made so far.
    pub caches: usize,
    /// The bytes that those caches take.
    pub memory: usize,
    /// Calls that ran without one of those caches, because all were busy or caching is off.
    pub uncached_calls: u64,
}

/// The fields of [`Stats`] that only go up.
#[derive(Default)]
pub(super) struct Counts {
    hits: AtomicU64,
    misses: AtomicU64,
    evictions: AtomicU64,
    bypassed: AtomicU64,
}

impl Counts {
    /// Counts words that went to the model without meeting a cache.
    pub(super) fn add_uncached(&self, words: u64) {
        self.misses.fetch_add(words, Relaxed);
        self.bypassed.fetch_add(words, Relaxed);
    }

    pub(super) fn add_hits(&self, words: u64) {
        self.hits.fetch_add(words, Relaxed);
    }

    /// Moves the counts of `other` into these.
    pub(super) fn take_from(&self, other: &Self) {
        self.hits.fetch_add(other.hits.swap(0, Relaxed), Relaxed);
        self.misses.fetch_add(other.misses.swap(0, Relaxed), Relaxed);
        self.evictions.fetch_add(other.evictions.swap(0, Relaxed), Relaxed);
        self.bypassed.fetch_add(other.bypassed.swap(0, Relaxed), Relaxed);
    }

    pub(super) fn add_to(&self, total: &mut Stats) {
        total.hits += self.hits.load(Relaxed);
        total.misses += self.misses.load(Relaxed);
        total.evictions += self.evictions.load(Relaxed);
        total.bypassed += self.bypassed.load(Relaxed);
    }
}

/// A copy of one cache's statistics. Only the thread that holds the cache writes it, so plain
/// stores are enough, and no call pays for an atomic addition.
#[derive(Default)]
pub(super) struct Report {
    pub(super) counts: Counts,
    entries: AtomicUsize,
    bytes_used: AtomicUsize,
    /// The pool's epoch (its number of `clear` calls) when `entries` and `bytes_used` were true.
    epoch: AtomicU64,
    /// The size of the cache, or 0 until it is made.
    pub(super) memory: AtomicUsize,
    calls: AtomicU64,
}

impl Report {
    /// Notes that a call has ended.
    #[inline]
    pub(super) fn store(&self, stats: Stats, epoch: u64) {
        self.counts.hits.store(stats.hits, Relaxed);
        self.counts.misses.store(stats.misses, Relaxed);
        self.counts.evictions.store(stats.evictions, Relaxed);
        self.counts.bypassed.store(stats.bypassed, Relaxed);
        self.entries.store(stats.entries, Relaxed);
        self.bytes_used.store(stats.bytes_used, Relaxed);
        self.calls.store(self.calls() + 1, Relaxed);
        self.epoch.store(epoch, Release);
    }

    #[inline]
    pub(super) fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    #[cfg(feature = "metrics")]
    #[inline]
    pub(super) fn has_fewer_misses_than(&self, stats: &Stats) -> bool {
        self.counts.misses.load(Relaxed) < stats.misses
    }

    /// Adds this cache to the totals of a pool that is now in `epoch`.
    pub(super) fn add_to(&self, total: &mut PoolStats, epoch: u64) {
        self.counts.add_to(&mut total.words);
        // A cache from an earlier epoch counts as empty, as it will be emptied before its next use.
        if self.epoch.load(Acquire) == epoch {
            total.words.entries += self.entries.load(Relaxed);
            total.words.bytes_used += self.bytes_used.load(Relaxed);
        }
        let memory = self.memory.load(Relaxed);
        total.caches += usize::from(memory > 0);
        total.memory += memory;
    }
}
