//! The prompt cache: whole results, by exact input.

mod config;
mod encode;
mod results;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use self::config::{PromptConfig, PromptConfigError};
pub use self::encode::Encode;
use self::results::{Query, Results};
#[cfg(feature = "metrics")]
use crate::meter::{self, Meter, Totals};
use crate::store::{Limits, Permit};
use crate::thread::{self, Padded};

/// A cache gets at most one [`Tally`] for this many bytes of its limit, so they take under 1% of it.
const BYTES_PER_TALLY: usize = 16 << 10;

/// What a [`CachedTokenizer`] has done since it was made, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PromptStats {
    /// Inputs served from the cache.
    pub hits: u64,
    /// Inputs sent to the tokenizer.
    pub misses: u64,
    /// Entries dropped to make room.
    pub evictions: u64,
    /// Results that were not stored because they were over [`PromptConfig::max_entry_bytes`], or
    /// would not fit even in an empty cache.
    pub oversized: u64,
    /// Entries held now.
    pub entries: usize,
    /// The bytes of those entries.
    pub bytes: usize,
}

impl PromptStats {
    /// The share of inputs that hit, from 0 to 1. It is 0 before the first input.
    pub fn hit_rate(&self) -> f64 {
        self.hits as f64 / (self.hits + self.misses).max(1) as f64
    }
}

/// A tokenizer that remembers each successful result by its exact input and options.
///
/// Clones are cheap and share the cache. A result is shared too, and outlives eviction and
/// [`clear`](Self::clear); [`Arc::unwrap_or_clone`] makes an owned copy. No lock is held while
/// tokenizing, so threads that miss on the same input each compute it, and none waits for another.
/// It dereferences to the wrapped tokenizer for decoding and metadata.
///
/// ```
/// use wordcache::{CachedTokenizer, Encode};
///
/// struct Bytes;
///
/// impl Encode for Bytes {
///     type Encoding = Vec<u32>;
///     type Options = ();
///     type Error = std::convert::Infallible;
///
///     fn encode(&self, input: &str, _: &()) -> Result<Vec<u32>, Self::Error> {
///         Ok(input.bytes().map(u32::from).collect())
///     }
///     fn heap_size(&self, ids: &Vec<u32>) -> usize {
///         4 * ids.capacity()
///     }
///     fn batch_is_independent(&self, _: &()) -> bool {
///         true
///     }
/// }
///
/// let tokenizer = CachedTokenizer::new(Bytes);
/// assert!(tokenizer.get("hi", &()).is_none());
/// let Ok(ids) = tokenizer.encode("hi", &());
/// assert_eq!(tokenizer.get("hi", &()), Some(ids));
/// ```
pub struct CachedTokenizer<T: Encode>(Arc<Shared<T>>);

struct Shared<T: Encode> {
    tokenizer: T,
    /// `None` if the cache is off.
    results: Option<Results<T::Options, T::Encoding>>,
    /// Each thread counts in the one that its number selects. The length is a power of two.
    tallies: Box<[Padded<Tally>]>,
    #[cfg(feature = "metrics")]
    meter: Meter,
}

/// The counts of one thread, or of a few. With a single set, every hit on every core would write to
/// the same cache line.
#[derive(Default)]
struct Tally {
    hits: AtomicU64,
    misses: AtomicU64,
    oversized: AtomicU64,
}

impl<T: Encode> CachedTokenizer<T> {
    /// Wraps a tokenizer, with the default limits.
    pub fn new(tokenizer: T) -> Self {
        Self::with_config(tokenizer, PromptConfig::default()).expect("the default limits are valid")
    }

    /// Wraps a tokenizer, with these limits.
    ///
    /// # Errors
    /// If the limits contradict each other.
    pub fn with_config(tokenizer: T, config: PromptConfig) -> Result<Self, PromptConfigError> {
        Self::for_cores(tokenizer, config, thread::cores())
    }

    fn for_cores(
        tokenizer: T,
        config: PromptConfig,
        cores: usize,
    ) -> Result<Self, PromptConfigError> {
        let tallies = (4 * cores).next_power_of_two();
        let tallies = 1 << tallies.min(config.max_bytes / BYTES_PER_TALLY).max(1).ilog2();
        // What we allocate here comes out of `max_bytes` too, apart from the tokenizer itself.
        let shared = size_of::<(usize, usize, Shared<T>)>() - size_of::<T>();
        let bytes = config.max_bytes.saturating_sub(shared + tallies * size_of::<Padded<Tally>>());
        let limits = Limits { entries: config.max_entries, bytes };
        Ok(Self(Arc::new(Shared {
            tokenizer,
            results: config.is_on()?.then(|| Results::new(limits, config.max_entry_bytes, cores)),
            tallies: (0..tallies).map(|_| Padded::default()).collect(),
            #[cfg(feature = "metrics")]
            meter: Meter::default(),
        })))
    }

    /// The stored result, if there is one. This never tokenizes, so an async server can call it
    /// inline, and send only a miss to a blocking thread. A miss is not counted here, but by the
    /// `encode` that follows.
    #[inline]
    pub fn get(&self, input: &str, options: &T::Options) -> Option<Arc<T::Encoding>> {
        self.0.lookup(input, options).ok()
    }

    /// The result for `input`, from the cache or else from the tokenizer.
    ///
    /// # Errors
    /// If the tokenizer fails. Its error is not cached.
    #[inline]
    pub fn encode(&self, input: &str, options: &T::Options) -> Result<Arc<T::Encoding>, T::Error> {
        self.0.lookup(input, options).or_else(|query| {
            let permit = self.0.begin(1);
            let result = self.0.finish(permit.zip(query), self.0.tokenizer.encode(input, options)?);
            self.0.tick(1, true);
            Ok(result)
        })
    }

    /// The results for a batch. Only its misses go to the tokenizer, unless the results
    /// [depend on each other](Encode::batch_is_independent).
    ///
    /// # Errors
    /// If the tokenizer fails. Its error is not cached.
    ///
    /// # Panics
    /// If the tokenizer does not return one result for each input.
    pub fn encode_batch(
        &self,
        inputs: &[impl AsRef<str>],
        options: &T::Options,
    ) -> Result<Vec<Arc<T::Encoding>>, T::Error> {
        let shared = &*self.0;
        let independent = shared.tokenizer.batch_is_independent(options);
        let inputs = inputs.iter().map(AsRef::as_ref);
        let found: Vec<_> = inputs
            .clone()
            .map(|input| if independent { shared.lookup(input, options) } else { Err(None) })
            .collect();
        let missed: Vec<&str> = inputs
            .zip(&found)
            .filter(|(_, found)| found.is_err())
            .map(|(input, _)| input)
            .collect();

        let (mut permit, mut fresh) = (None, Vec::new().into_iter());
        if !missed.is_empty() {
            permit = shared.begin(missed.len());
            fresh = shared.tokenizer.encode_batch(&missed, options)?.into_iter();
        }
        assert_eq!(fresh.len(), missed.len(), "`encode_batch` must give one result for each input");
        let mut finish =
            |query| shared.finish(permit.zip(query), fresh.next().expect("counted above"));
        let results = found.into_iter().map(|found| found.unwrap_or_else(&mut finish)).collect();
        shared.tick(1, !missed.is_empty());
        Ok(results)
    }

    /// Forgets every result. One that is being computed meanwhile is returned, but not stored.
    /// This does not reach a word cache inside the wrapped tokenizer.
    ///
    /// To change the vocabulary, make a new `CachedTokenizer` around the new tokenizer instead.
    pub fn clear(&self) {
        self.0.results.iter().for_each(Results::clear);
        #[cfg(feature = "metrics")]
        self.flush_metrics();
    }

    /// The totals over all threads and clones.
    pub fn stats(&self) -> PromptStats {
        self.0.stats()
    }

    /// Publishes the statistics to the current recorder of `metrics` 0.25 from now on, as
    /// `PREFIX_prompt_{hits,misses,evictions,oversized}_total` and `PREFIX_prompt_{entries,bytes}`.
    /// Caches with the same prefix add up. A second call does nothing.
    #[cfg(feature = "metrics")]
    #[must_use]
    pub fn with_metrics(self, prefix: &str) -> Self {
        self.0.meter.start(prefix, &meter::PROMPT);
        self
    }

    /// Brings the metrics up to date, say before a scrape. They otherwise trail by up to 256 hits
    /// a thread, or the last 10 ms of misses.
    #[cfg(feature = "metrics")]
    pub fn flush_metrics(&self) {
        self.0.meter.flush(|| self.0.totals());
    }
}

impl<T: Encode> Shared<T> {
    /// The stored result, or else the query to store one under, which is `None` if the cache is off.
    #[inline]
    fn lookup<'a>(
        &self,
        input: &'a str,
        options: &'a T::Options,
    ) -> Result<Arc<T::Encoding>, Option<Query<'a, T::Options>>> {
        let results = self.results.as_ref().ok_or(None)?;
        let query =
            results.query(input, options, |hasher| self.tokenizer.hash_options(options, hasher));
        let result = results.get(&query).ok_or(Some(query))?;
        self.tick(self.tally().hits.fetch_add(1, Relaxed) + 1, false);
        Ok(result)
    }

    #[inline]
    fn tally(&self) -> &Tally {
        &self.tallies[thread::number() & (self.tallies.len() - 1)]
    }

    /// Counts misses that are about to go to the tokenizer, and takes the permit to store them.
    fn begin(&self, misses: usize) -> Option<Permit> {
        self.tally().misses.fetch_add(misses as u64, Relaxed);
        self.results.as_ref().map(Results::permit)
    }

    /// Makes a fresh result shareable, and stores it if `place` says where.
    fn finish(
        &self,
        place: Option<(Permit, Query<'_, T::Options>)>,
        encoding: T::Encoding,
    ) -> Arc<T::Encoding> {
        let result = Arc::new(encoding);
        if let (Some(results), Some((permit, query))) = (&self.results, place) {
            let options = self.tokenizer.options_heap_size(query.options);
            let heap = self.tokenizer.heap_size(&result).saturating_add(options);
            if results.insert(permit, &query, &result, heap).is_err() {
                self.tally().oversized.fetch_add(1, Relaxed);
            }
        }
        result
    }

    /// Lets the meter publish, if there is one and it is due.
    #[inline]
    fn tick(&self, _hits: u64, _missed: bool) {
        #[cfg(feature = "metrics")]
        self.meter.tick(_hits, _missed, || self.totals());
    }

    fn stats(&self) -> PromptStats {
        let mut stats = PromptStats::default();
        for tally in &self.tallies {
            stats.hits += tally.hits.load(Relaxed);
            stats.misses += tally.misses.load(Relaxed);
            stats.oversized += tally.oversized.load(Relaxed);
        }
        if let Some(usage) = self.results.as_ref().map(Results::usage) {
            (stats.entries, stats.bytes) = (usage.entries, usage.bytes);
            stats.evictions = usage.evictions;
        }
        stats
    }

    #[cfg(feature = "metrics")]
    fn totals(&self) -> Totals {
        let PromptStats { hits, misses, evictions, oversized, entries, bytes } = self.stats();
        Totals { counters: [hits, misses, evictions, oversized, 0], gauges: [entries, bytes] }
    }
}

#[cfg(feature = "metrics")]
impl<T: Encode> Drop for Shared<T> {
    fn drop(&mut self) {
        self.meter.close(|| self.totals());
    }
}

impl<T: Encode> Clone for CachedTokenizer<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Encode> Deref for CachedTokenizer<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.tokenizer
    }
}

/// Shows counts, never prompts.
impl<T: Encode> fmt::Debug for CachedTokenizer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CachedTokenizer").field("stats", &self.stats()).finish_non_exhaustive()
    }
}
