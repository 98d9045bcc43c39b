//! One cache for each thread.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use wordcache_core::Split;

use crate::slots::Slots;
use crate::{DEFAULT_BUDGET, EncodeError, Id, IdSink, SizeError, Stats, WordCache};

/// More caches than this serve no machine, and an unbounded cap must not size the slot table.
const MAX_CACHES: usize = 1024;

/// The memory limits of a [`Pool`], in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolConfig {
    /// The size of each cache; 0 turns caching off. The default is [`DEFAULT_BUDGET`].
    pub cache_budget: usize,
    /// The cap on all caches together; 0 turns caching off. If it is under `cache_budget`, there
    /// is one cache of this size. The default has room for two default caches a core.
    pub total_budget: usize,
}

impl Default for PoolConfig {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            cache_budget: DEFAULT_BUDGET,
            total_budget: DEFAULT_BUDGET.saturating_mul(2 * cores),
        }
    }
}

/// The totals of a [`Pool`]. Calls still running are not yet in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The sum over all threads. Words of uncached calls count as missed and bypassed.
    pub words: Stats,
    /// Caches made so far.
    pub caches: usize,
    /// The bytes that those caches take.
    pub memory: usize,
    /// Calls that ran without a cache, because all were busy or caching is off.
    pub uncached_calls: u64,
}

/// The caches of one tokenizer, shared by any number of threads.
///
/// A thread gets its own warm cache back on every call, at the cost of one atomic swap, and never
/// waits. Caches are made on first use and freed with the pool; that of an exited thread goes to
/// the next new one. Past the [cap](PoolConfig::total_budget), a thread borrows an idle cache or
/// runs uncached. So does a model that calls back into the pool. The pool starts no threads.
///
/// ```
/// use std::convert::Infallible;
///
/// let pool = wordcache::Pool::<u32>::default();
/// std::thread::scope(|scope| {
///     for _ in 0..4 {
///         scope.spawn(|| {
///             let mut ids = Vec::new();
///             pool.encode("a b a", [0..1, 2..3, 4..5], &mut ids, |word, ids| {
///                 ids.push(word[0].into()); // your model
///                 Ok::<_, Infallible>(())
///             })
///             .unwrap();
///             assert_eq!(ids, [97, 98, 97]);
///         });
///     }
/// });
/// assert!(pool.stats().words.hits >= 4);
/// ```
pub struct Pool<I: Id = u32>(pub(crate) ScratchPool<I, ()>);

impl<I: Id> Pool<I> {
    /// A pool with these limits. It makes no cache yet.
    ///
    /// # Errors
    /// [`SizeError::BudgetTooSmall`] if a cache would get from 1 byte up to
    /// [`MIN_BUDGET`](crate::MIN_BUDGET).
    pub fn new(config: PoolConfig) -> Result<Self, SizeError> {
        ScratchPool::new(config).map(Self)
    }

    /// [`WordCache::encode`] with this thread's cache.
    ///
    /// # Errors
    /// The model's, or a bad span. `out` is then as it was.
    pub fn encode<E>(
        &self,
        text: impl AsRef<[u8]>,
        spans: impl IntoIterator<Item = Range<usize>>,
        out: &mut Vec<I>,
        model: impl FnMut(&[u8], &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), EncodeError<E>> {
        self.with(|cache| cache.encode(text, spans, out, model))
    }

    /// Lends this thread's cache to `job`. If none is free, `job` gets one that stores nothing.
    #[inline]
    pub fn with<R>(&self, job: impl FnOnce(&mut WordCache<I>) -> R) -> R {
        self.0.with(|cache, _| job(cache))
    }

    /// Forgets every word. A call that starts after this returns sees none of them, on any thread,
    /// nor any word stored by a call that was running meanwhile.
    pub fn clear(&self) {
        self.0.clear();
    }

    /// The totals over all threads.
    pub fn stats(&self) -> PoolStats {
        self.0.stats()
    }
}

impl<I: Id> Default for Pool<I> {
    fn default() -> Self {
        Self::new(PoolConfig::default()).expect("the default limits are valid")
    }
}

impl<I: Id> fmt::Debug for Pool<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("stats", &self.stats()).finish_non_exhaustive()
    }
}

/// A pool that keeps some scratch space `S` beside each cache.
pub(crate) struct ScratchPool<I: Id, S> {
    slots: Slots<(WordCache<I>, S), Published>,
    split: Split,
    /// Counts the calls to `clear`. Each cache is emptied when it is next checked out.
    epoch: AtomicU64,
    uncached_calls: AtomicU64,
    uncached_words: AtomicU64,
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
        let loan = Loan { cache, published };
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

    pub(crate) fn clear(&self) {
        self.epoch.fetch_add(1, Release);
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
struct Loan<'a, I: Id> {
    cache: &'a mut WordCache<I>,
    published: &'a Published,
}

impl<I: Id> Drop for Loan<'_, I> {
    #[inline]
    fn drop(&mut self) {
        self.published.store(self.cache.stats());
    }
}
