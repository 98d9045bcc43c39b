//! The pool's workings: lending caches, clearing them, and adding up their statistics.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use wordcache_core::Split;

use super::slots::Slots;
#[cfg(feature = "metrics")]
use crate::meter::{Meter, Totals};
use crate::{Id, PoolConfig, PoolStats, SizeError, Stats, WordCache};

/// More caches than this serve no machine, and an unbounded cap must not size the slot table.
const MAX_CACHES: usize = 1024;

/// A pool that keeps some scratch space `S` beside each cache.
pub(crate) struct ScratchPool<I: Id, S> {
    slots: Slots<(WordCache<I>, S), Published>,
    split: Split,
    /// Counts the calls to `clear`. Each cache is emptied when it is next checked out.
    epoch: AtomicU64,
    uncached_calls: AtomicU64,
    uncached_words: AtomicU64,
    #[cfg(feature = "metrics")]
    meter: Meter,
}

impl<I: Id, S: Default + Send> ScratchPool<I, S> {
    pub(crate) fn new(config: PoolConfig) -> Result<Self, SizeError> {
        let budget = config.cache_budget.min(config.total_budget);
        let split = Split::of::<I>(budget)?;
        Ok(Self {
            slots: Slots::new(config.total_budget.checked_div(budget).unwrap_or(0).min(MAX_CACHES)),
            split,
            epoch: AtomicU64::new(0),
            uncached_calls: AtomicU64::new(0),
            uncached_words: AtomicU64::new(0),
            #[cfg(feature = "metrics")]
            meter: Meter::default(),
        })
    }

    /// Lends a cache and its scratch to `job`, or else an empty cache and no scratch.
    #[inline]
    pub(crate) fn with<R>(&self, job: impl FnOnce(&mut WordCache<I>, Option<&mut S>) -> R) -> R {
        let Some((mut slot, published)) = self.slots.checkout() else { return self.uncached(job) };
        let (cache, scratch) = match &mut *slot {
            Some(made) => made,
            empty => self.make(empty, published),
        };
        let epoch = self.epoch.load(Acquire);
        if published.epoch.load(Relaxed) != epoch {
            cache.clear();
            published.store(cache.stats());
            published.epoch.store(epoch, Release);
        }
        let loan = Loan { pool: self, cache, published };
        job(loan.cache, Some(scratch))
    }

    #[cold]
    fn make<'a>(
        &self,
        slot: &'a mut Option<(WordCache<I>, S)>,
        published: &Published,
    ) -> &'a mut (WordCache<I>, S) {
        let cache = WordCache::with_split(self.split);
        published.memory.store(cache.memory(), Relaxed);
        slot.insert((cache, S::default()))
    }

    #[cold]
    fn uncached<R>(&self, job: impl FnOnce(&mut WordCache<I>, Option<&mut S>) -> R) -> R {
        self.uncached_calls.fetch_add(1, Relaxed);
        let mut off = WordCache::with_split(Split { groups: 0, spill: 0 });
        let result = job(&mut off, None);
        self.uncached_words.fetch_add(off.stats().misses, Relaxed);
        result
    }
}

impl<I: Id, S> ScratchPool<I, S> {
    pub(crate) fn clear(&self) {
        self.epoch.fetch_add(1, Release);
        #[cfg(feature = "metrics")]
        self.flush_metrics();
    }

    pub(crate) fn stats(&self) -> PoolStats {
        let mut total =
            PoolStats { uncached_calls: self.uncached_calls.load(Relaxed), ..PoolStats::default() };
        let words = &mut total.words;
        words.misses = self.uncached_words.load(Relaxed);
        words.bypassed = words.misses;
        let epoch = self.epoch.load(Acquire);
        for cache in self.slots.iter().map(|slot| &slot.public) {
            words.hits += cache.hits.load(Relaxed);
            words.misses += cache.misses.load(Relaxed);
            words.evictions += cache.evictions.load(Relaxed);
            words.bypassed += cache.bypassed.load(Relaxed);
            if cache.epoch.load(Acquire) == epoch {
                words.entries += cache.entries.load(Relaxed);
                words.bytes_used += cache.bytes_used.load(Relaxed);
            }
            let memory = cache.memory.load(Relaxed);
            total.caches += usize::from(memory > 0);
            total.memory += memory;
        }
        total
    }
}

#[cfg(feature = "metrics")]
impl<I: Id, S> ScratchPool<I, S> {
    pub(crate) fn start_metrics(&self, prefix: &str) {
        self.meter.start(&format!("{prefix}_word"), "bypassed");
    }

    pub(crate) fn flush_metrics(&self) {
        self.meter.flush(|| self.totals());
    }

    fn totals(&self) -> Totals {
        let Stats { hits, misses, evictions, bypassed, entries, bytes_used, .. } =
            self.stats().words;
        ([hits, misses, evictions, bypassed], [entries, bytes_used])
    }
}

#[cfg(feature = "metrics")]
impl<I: Id, S> Drop for ScratchPool<I, S> {
    fn drop(&mut self) {
        self.meter.close(|| self.totals());
    }
}

/// A copy of one cache's statistics that any thread may read. Only the cache's holder writes it.
#[derive(Default)]
struct Published {
    /// The pool's epoch when the cache was last emptied.
    epoch: AtomicU64,
    hits: AtomicU64,
    misses: AtomicU64,
    evictions: AtomicU64,
    bypassed: AtomicU64,
    entries: AtomicUsize,
    bytes_used: AtomicUsize,
    memory: AtomicUsize,
    #[cfg(feature = "metrics")]
    calls: AtomicU64,
}

impl Published {
    #[inline]
    fn store(&self, stats: Stats) {
        self.hits.store(stats.hits, Relaxed);
        self.misses.store(stats.misses, Relaxed);
        self.evictions.store(stats.evictions, Relaxed);
        self.bypassed.store(stats.bypassed, Relaxed);
        self.entries.store(stats.entries, Relaxed);
        self.bytes_used.store(stats.bytes_used, Relaxed);
    }
}

/// Publishes a cache's statistics when its job ends, by a panic too.
struct Loan<'a, I: Id, S> {
    #[cfg_attr(not(feature = "metrics"), expect(dead_code))]
    pool: &'a ScratchPool<I, S>,
    cache: &'a mut WordCache<I>,
    published: &'a Published,
}

impl<I: Id, S> Drop for Loan<'_, I, S> {
    #[inline]
    fn drop(&mut self) {
        let stats = self.cache.stats();
        #[cfg(feature = "metrics")]
        let (calls, misses) =
            (self.published.calls.load(Relaxed) + 1, self.published.misses.load(Relaxed));
        self.published.store(stats);
        #[cfg(feature = "metrics")]
        {
            self.published.calls.store(calls, Relaxed);
            self.pool.meter.tick(calls, stats.misses != misses, || self.pool.totals());
        }
    }
}
