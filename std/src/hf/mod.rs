//! The adapter for Hugging Face `tokenizers`.

mod added;
mod config;
mod letters;
mod parallel;
mod private;
#[cfg(feature = "prompt")]
mod prompt;
mod scratch;
mod sequence;
mod unigram;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use tokenizers::{EncodeOptions, Encoding, Input, Inputs, Result, Tokenizer};

use self::scratch::{Scratch, Spares};
use self::sequence::{Pipeline, Place};
use crate::fork::Process;
use crate::pool::ScratchPool;
use crate::text::engine::Work;
use crate::{PoolConfig, PoolStats, SizeError};

/// A smaller batch is done before other threads could wake up for it.
const PARALLEL_BYTES: usize = 16 << 10;

/// Where an [`HfTokenizer`] put its cache. It chooses from the tokenizer's configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// On raw text, in front of the whole tokenizer, as in a [`TextCache`](crate::TextCache).
    Chunks,
    /// After the pre-tokenizer, with long words cut into pieces. For BPE whose text cannot be cut.
    CutWords,
    /// After the pre-tokenizer, where neither of the above is provably safe.
    Words,
    /// Nowhere: every call goes to the wrapped tokenizer.
    Uncached,
}

/// A Hugging Face tokenizer that gives the same results sooner. Clones share their caches.
///
/// It dereferences to the wrapped [`Tokenizer`] for decoding and metadata. To change the
/// vocabulary, wrap the new tokenizer in a new `HfTokenizer`.
///
/// ```no_run
/// use wordcache::tokenizers::{self, EncodeOptions};
///
/// let tokenizer = wordcache::HfTokenizer::new(tokenizers::from_file("tokenizer.json")?);
/// let mut ids = Vec::new();
/// tokenizer.encode_into("Hello, world!", &EncodeOptions::default(), &mut ids)?;
/// let batch = tokenizer.encode(vec!["one text", "and another"], &EncodeOptions::default())?;
/// # Ok::<_, tokenizers::Error>(())
/// ```
#[derive(Clone)]
pub struct HfTokenizer(Arc<Inner>);

struct Inner {
    pipeline: Pipeline,
    /// `None` if every call goes to the wrapped tokenizer.
    place: Option<Place>,
    pool: ScratchPool<u32, Work<u32, Scratch>>,
    spares: Spares,
    /// The process that wrapped the tokenizer.
    origin: Process,
}

impl HfTokenizer {
    /// Wraps a tokenizer, with the default memory limits.
    pub fn new(tokenizer: Tokenizer) -> Self {
        Self::with_config(tokenizer, PoolConfig::default()).expect("the default limits are valid")
    }

    /// Wraps a tokenizer, with these limits on our caches.
    ///
    /// # Errors
    /// As [`Pool::new`](crate::Pool::new).
    pub fn with_config(
        tokenizer: Tokenizer,
        config: PoolConfig,
    ) -> std::result::Result<Self, SizeError> {
        let pool = ScratchPool::new(config)?;
        scratch::build_lazy_tables(&tokenizer);
        let pipeline = Pipeline::new(tokenizer);
        let steps = (!config.is_off()).then(|| config::of(&pipeline.tokenizer)).flatten();
        let place = steps.map(|steps| Place::of(&steps, &pipeline));
        let (spares, origin) = (Spares::new(), Process::current());
        Ok(Self(Arc::new(Inner { pipeline, place, pool, spares, origin })))
    }

    /// Appends the ids of `text` to `out`, on the calling thread. Like [`Tokenizer::encode_into`],
    /// it truncates and adds special tokens, but does not pad.
    ///
    /// # Errors
    /// The wrapped tokenizer's. `out` is then as it was.
    pub fn encode_into(
        &self,
        text: &str,
        options: &EncodeOptions,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let start = out.len();
        private::post_process_into(self, options, out, |out| {
            self.0.encode_sequence(text, options, out)
        })
        .inspect_err(|_| out.truncate(start))
    }

    /// Encodes a text, a pair or a batch of either, as [`Tokenizer::encode`] does once waited for.
    ///
    /// A large batch runs on up to [`max_threads`](tokenizers::parallelism::max_threads) threads:
    /// those of the current rayon pool when called inside one, and otherwise this crate's own. It
    /// stays on the calling thread if threads cannot start, or may have been lost in a fork.
    ///
    /// # Errors
    /// The wrapped tokenizer's.
    pub fn encode(
        &self,
        inputs: impl Into<Inputs>,
        options: &EncodeOptions,
    ) -> Result<Vec<Encoding>> {
        let inputs = inputs.into();
        let pairs: Option<Vec<_>> = inputs.into_iter().map(texts).collect();
        match pairs.filter(|_| self.0.place.is_some()) {
            Some(pairs) => self.encode_borrowed(&pairs, options),
            None => {
                let sequences = |input| 1 + u64::from(matches!(input, &Input::Pair(..)));
                self.0.pool.count_uncached(inputs.into_iter().map(sequences).sum(), 0);
                self.0.pipeline.tokenizer.encode(inputs, options).wait()
            }
        }
    }

    fn encode_borrowed(
        &self,
        inputs: &[(&str, Option<&str>)],
        options: &EncodeOptions,
    ) -> Result<Vec<Encoding>> {
        let sequence = |text: &str| {
            let mut ids = Vec::with_capacity(text.len() / 4 + crate::cache::SLACK);
            self.0.encode_sequence(text, options, &mut ids).map(|()| ids)
        };
        let one = |&(a, b): &(&str, Option<&str>)| {
            private::post_process(self, options, sequence(a)?, b.map(sequence).transpose()?)
        };
        let bytes: usize = inputs.iter().map(|(a, b)| a.len() + b.map_or(0, str::len)).sum();
        let mut encodings: Vec<_> = if inputs.len() > 1 && bytes >= PARALLEL_BYTES {
            parallel::map(inputs, &self.0.origin, one).into_iter().collect::<Result<_>>()?
        } else {
            inputs.iter().map(one).collect::<Result<_>>()?
        };
        private::pad(self, options, &mut encodings);
        Ok(encodings)
    }

    /// Where the cache sits.
    pub fn strategy(&self) -> Strategy {
        self.0.place.as_ref().map_or(Strategy::Uncached, Place::strategy)
    }

    /// The totals of the caches, over all threads and clones.
    ///
    /// Each text that is encoded without a cache is one uncached call, and its words count as
    /// misses. Under [`Strategy::Uncached`] the words are not counted, and the hit rate stays 0.
    pub fn stats(&self) -> PoolStats {
        self.0.pool.stats()
    }

    /// Empties our caches, as [`Pool::clear`](crate::Pool::clear) does.
    pub fn clear(&self) {
        self.0.pool.clear();
    }

    /// As [`Pool::with_metrics`](crate::Pool::with_metrics).
    #[cfg(feature = "metrics")]
    #[must_use]
    pub fn with_metrics(self, prefix: &str) -> Self {
        self.0.pool.start_metrics(prefix);
        self
    }

    /// As [`Pool::flush_metrics`](crate::Pool::flush_metrics).
    #[cfg(feature = "metrics")]
    pub fn flush_metrics(&self) {
        self.0.pool.flush_metrics();
    }
}

/// The texts of an input, unless it is of a kind that we do not know.
fn texts(input: &Input) -> Option<(&str, Option<&str>)> {
    match input {
        Input::Single(text) => Some((text, None)),
        Input::Pair(a, b) => Some((a, Some(b))),
        _ => None,
    }
}

impl From<Tokenizer> for HfTokenizer {
    fn from(tokenizer: Tokenizer) -> Self {
        Self::new(tokenizer)
    }
}

impl Deref for HfTokenizer {
    type Target = Tokenizer;

    #[inline]
    fn deref(&self) -> &Tokenizer {
        &self.0.pipeline.tokenizer
    }
}

impl fmt::Debug for HfTokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HfTokenizer")
            .field("strategy", &self.strategy())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
