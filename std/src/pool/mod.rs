//! One cache for each thread.

mod config;
mod homes;
mod scratch;
mod slots;
mod stats;

use std::fmt;
use std::ops::Range;

pub use self::config::PoolConfig;
pub(crate) use self::config::SMALL_CACHES_PER_CORE;
pub(crate) use self::scratch::ScratchPool;
pub use self::stats::PoolStats;
use crate::{Cuts, EncodeError, Id, IdSink, SizeError, WordCache};

/// The caches of one tokenizer, shared by any number of threads.
///
/// A thread gets its own warm cache back on every call, at the cost of one atomic swap, and never
/// waits. Caches are made on first use and freed with the pool. When a thread exits, its cache goes
/// to the next new thread.
///
/// Once the [total budget](PoolConfig::total_budget) is used up, further threads borrow a cache
/// that is idle, or run uncached if none is. A model that calls back into the pool also gets
/// another cache or none. The pool starts no threads, and goes on working in a forked child.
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
///
/// # Changing the vocabulary
///
/// Keep the pool in one value with its model, and replace that value as a whole. A call that still
/// has the old model then also has the old pool, so its ids cannot reach the new one.
///
/// ```
/// use std::sync::{Arc, RwLock};
/// use wordcache::Pool;
///
/// struct Tokenizer {
///     vocabulary: Vec<String>, // your model
///     pool: Pool,
/// }
///
/// let load = |vocabulary| Arc::new(Tokenizer { vocabulary, pool: Pool::default() });
/// let current = RwLock::new(load(vec!["old".into()]));
///
/// // Each request takes the model and the pool together.
/// let tokenizer = Arc::clone(&current.read().unwrap());
///
/// // A reload replaces them together.
/// *current.write().unwrap() = load(vec!["new".into()]);
/// ```
pub struct Pool<I: Id = u32>(ScratchPool<I, ()>);

impl<I: Id> Pool<I> {
    /// A pool with these limits. It makes no cache yet.
    ///
    /// # Errors
    /// [`SizeError::BudgetTooSmall`] if the smaller of the two budgets is under
    /// [`MIN_BUDGET`](crate::MIN_BUDGET), but not 0.
    pub fn new(config: PoolConfig) -> Result<Self, SizeError> {
        ScratchPool::new(config, 0).map(Self)
    }

    /// [`WordCache::encode`] with this thread's cache.
    ///
    /// # Errors
    /// If the model fails, or a span is not inside the text. `out` is then unchanged.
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
        self.0.with(0, |cache, _| job(cache))
    }

    /// Forgets every word. A call that starts after this returns sees none of them, on any thread,
    /// nor any word stored by a call that was running meanwhile.
    ///
    /// This is not a safe way to change the vocabulary: a thread that took the old model before the
    /// change can start its call after the `clear`, and store old ids.
    /// [Replace the pool](Self#changing-the-vocabulary) instead.
    pub fn clear(&self) {
        self.0.clear();
    }

    /// The totals over all threads.
    pub fn stats(&self) -> PoolStats {
        self.0.stats()
    }

    /// Publishes the statistics to the current recorder of `metrics` 0.25 from now on, as
    /// `PREFIX_word_{hits,misses,evictions,bypassed,uncached_calls}_total` and
    /// `PREFIX_word_{entries,bytes}`. Pools with the same prefix add up. A second call does nothing.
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
