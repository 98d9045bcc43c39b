//! The pool's workings: making caches, lending them and clearing them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wordcache_core::Split;

use super::config::Shares;
use super::slots::{Lent, Slots};
use super::stats::{Counts, Report};
#[cfg(feature = "metrics")]
use crate::meter::{self, Meter, Totals};
use crate::thread::{self, Padded};
use crate::{Id, PoolConfig, PoolStats, SizeError, WordCache};

/// A pool that keeps some scratch space `S` beside each cache.
pub(crate) struct ScratchPool<I: Id, S> {
    slots: Slots<Kept<I, S>>,
    /// The statistics of the cache in each slot.
    reports: Box<[Padded<Report>]>,
    shares: Shares,
    /// The number of calls to `clear`. That cannot reach a cache that is in use, so it only
    /// advances this, and a cache from an earlier epoch is emptied when it is next lent.
    epoch: AtomicU64,
    uncached: Box<Padded<Uncached>>,
    #[cfg(feature = "metrics")]
    meter: Meter,
}

/// What a slot holds.
struct Kept<I: Id, S> {
    cache: WordCache<I>,
    scratch: S,
    /// The pool's epoch when the cache was last emptied.
    epoch: u64,
}

/// The statistics that belong to none of the pool's caches.
#[derive(Default)]
struct Uncached {
    calls: AtomicU64,
    words: Counts,
}

impl<I: Id, S: Default + Send> ScratchPool<I, S> {
    /// `small_per_core` is the most small caches that it keeps for each core, if the budget has room.
    pub(crate) fn new(config: PoolConfig, small_per_core: usize) -> Result<Self, SizeError> {
        let shares = config.share_out::<I>(thread::cores(), small_per_core)?;
        Ok(Self {
            slots: Slots::new(shares.full, shares.all),
            reports: (0..shares.all).map(|_| Padded::default()).collect(),
            shares,
            epoch: AtomicU64::new(0),
            uncached: Box::default(),
            #[cfg(feature = "metrics")]
            meter: Meter::default(),
        })
    }

    /// Lends a cache and its scratch to `job`, and never waits. If none is free, `job` gets no scratch, and
    /// a cache of its own that suits a text of `text_len` bytes and is dropped afterwards.
    #[inline]
    pub(crate) fn with<R>(
        &self,
        text_len: usize,
        job: impl FnOnce(&mut WordCache<I>, Option<&mut S>) -> R,
    ) -> R {
        match self.slots.checkout() {
            Some(slot) => self.lend(slot, |cache, scratch| job(cache, Some(scratch))),
            None => self.without_slot(text_len, job),
        }
    }

    #[inline]
    fn lend<R>(
        &self,
        (index, mut slot): Lent<'_, Kept<I, S>>,
        job: impl FnOnce(&mut WordCache<I>, &mut S) -> R,
    ) -> R {
        let kept = slot.get_or_insert_with(|| self.make(index));
        let epoch = self.epoch.load(Acquire);
        if kept.epoch != epoch {
            kept.cache.clear();
            kept.epoch = epoch;
        }
        let loan = Loan { pool: self, kept, index };
        job(&mut loan.kept.cache, &mut loan.kept.scratch)
    }

    /// The content for a slot that is empty.
    #[cold]
    fn make(&self, index: usize) -> Kept<I, S> {
        self.slots.take_inherited(index).unwrap_or_else(|| {
            let cache = match index < self.shares.full {
                true => WordCache::with_split(self.shares.full_split),
                false => self.small_cache(usize::MAX),
            };
            let report = &self.reports[index];
            // The slot has counts only if its last cache was lost in a fork. They move aside, so
            // that the totals do not fall when the new cache reports its own.
            self.uncached.words.take_from(&report.counts);
            report.memory.store(cache.memory(), Relaxed);
            Kept { cache, scratch: S::default(), epoch: self.epoch.load(Acquire) }
        })
    }

    /// A small cache of at most `budget` bytes. It stores nothing if that is too few.
    fn small_cache(&self, budget: usize) -> WordCache<I> {
        let split = Split::of::<I>(budget.min(self.shares.small_budget));
        WordCache::with_split(split.unwrap_or(Split { groups: 0, spill: 0 }))
    }

    #[cold]
    fn without_slot<R>(
        &self,
        text_len: usize,
        job: impl FnOnce(&mut WordCache<I>, Option<&mut S>) -> R,
    ) -> R {
        // The distinct words of a text and their ids take about twice its length.
        let mut cache = self.small_cache(text_len.saturating_mul(2));
        let result = job(&mut cache, None);
        self.uncached.words.add_hits(cache.stats().hits);
        self.count_uncached(1, cache.stats().misses);
        result
    }
}

impl<I: Id, S> ScratchPool<I, S> {
    /// Counts calls that ran without a cache, and words that met none.
    pub(crate) fn count_uncached(&self, calls: u64, words: u64) {
        self.uncached.words.add_uncached(words);
        let _earlier = self.uncached.calls.fetch_add(calls, Relaxed);
        // A count that has not moved must not make publishing due again, whatever its value.
        #[cfg(feature = "metrics")]
        self.meter.tick(if calls > 0 { _earlier + calls } else { 1 }, true, || self.totals());
    }

    /// Shows `visit` each cache that is not in use, and has not been cleared.
    pub(crate) fn each_idle_cache(&self, mut visit: impl FnMut(&WordCache<I>)) {
        for (_, slot) in self.slots.each_idle() {
            slot.iter()
                .filter(|kept| kept.epoch == self.epoch.load(Acquire))
                .for_each(|kept| visit(&kept.cache));
        }
    }

    pub(crate) fn clear(&self) {
        self.epoch.fetch_add(1, Release);
        #[cfg(feature = "metrics")]
        self.flush_metrics();
    }

    pub(crate) fn stats(&self) -> PoolStats {
        let mut total =
            PoolStats { uncached_calls: self.uncached.calls.load(Relaxed), ..PoolStats::default() };
        self.uncached.words.add_to(&mut total.words);
        let epoch = self.epoch.load(Acquire);
        self.reports.iter().for_each(|report| report.add_to(&mut total, epoch));
        total
    }
}

#[cfg(feature = "metrics")]
impl<I: Id, S> ScratchPool<I, S> {
    pub(crate) fn start_metrics(&self, prefix: &str) {
        self.meter.start(prefix, &meter::WORD);
    }

    pub(crate) fn flush_metrics(&self) {
        self.meter.flush(|| self.totals());
    }

    fn totals(&self) -> Totals {
        let PoolStats { words, uncached_calls, .. } = self.stats();
        Totals {
            counters: [words.hits, words.misses, words.evictions, words.bypassed, uncached_calls],
            gauges: [words.entries, words.bytes_used],
        }
    }
}

#[cfg(feature = "metrics")]
impl<I: Id, S> Drop for ScratchPool<I, S> {
    fn drop(&mut self) {
        self.meter.close(|| self.totals());
    }
}

/// A cache that is lent to a job. Dropping this updates the cache's report, so that happens even
/// if the job panics.
struct Loan<'a, I: Id, S> {
    pool: &'a ScratchPool<I, S>,
    kept: &'a mut Kept<I, S>,
    index: usize,
}

impl<I: Id, S> Drop for Loan<'_, I, S> {
    #[inline]
    fn drop(&mut self) {
        let (stats, report) = (self.kept.cache.stats(), &self.pool.reports[self.index]);
        #[cfg(feature = "metrics")]
        let missed = report.has_fewer_misses_than(&stats);
        report.store(stats, self.kept.epoch);
        #[cfg(feature = "metrics")]
        self.pool.meter.tick(report.calls(), missed, || self.pool.totals());
    }
}
