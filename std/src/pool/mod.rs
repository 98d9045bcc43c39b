//! One cache for each thread.

mod scratch;
mod slots;

use std::fmt;
use std::ops::Range;

pub(crate) use self::scratch::ScratchPool;
use crate::{Cuts, DEFAULT_BUDGET, EncodeError, Id, IdSink, SizeError, Stats, WordCache};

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
        let cores = crate::thread::cores();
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
pub struct Pool<I: Id = u32>(ScratchPool<I, ()>);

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

    /// [`WordCache::encode_with_cuts`] with this thread's cache.
    ///
    /// # Errors
    /// As [`encode`](Self::encode).
    pub fn encode_with_cuts<E>(
        &self,
        text: impl AsRef<[u8]>,
        spans: impl IntoIterator<Item = Range<usize>>,
        cuts: &Cuts<impl AsRef<[u8]>>,
        out: &mut Vec<I>,
        model: impl FnMut(&[u8], &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), EncodeError<E>> {
        self.with(|cache| cache.encode_with_cuts(text, spans, cuts, out, model))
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

    /// Publishes the statistics to the current `metrics` recorder from now on, as
    /// `PREFIX_word_{hits,misses,evictions,bypassed}_total` and `PREFIX_word_{entries,bytes}`.
    /// Pools with one prefix add up. Only the first call counts.
    #[cfg(feature = "metrics")]
    #[must_use]
    pub fn with_metrics(self, prefix: &str) -> Self {
        self.0.start_metrics(prefix);
        self
    }

    /// Brings the metrics up to date, say before a scrape. They otherwise trail by up to 256 calls
    /// a thread, or the last 10 ms of calls that missed.
    #[cfg(feature = "metrics")]
    pub fn flush_metrics(&self) {
        self.0.flush_metrics();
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
