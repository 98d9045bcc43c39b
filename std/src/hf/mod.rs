//! The adapter for Hugging Face `tokenizers`.

mod added;
mod config;
mod image;
mod letters;
mod parallel;
mod private;
#[cfg(feature = "prompt")]
mod prompt;
mod scratch;
mod sequence;
mod truncation;
mod unigram;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use tokenizers::{EncodeOptions, Encoding, Input, Inputs, Result, Tokenizer};

use self::scratch::{Scratch, Spares};
use self::sequence::{Pipeline, Place, Sequence};
use crate::fork::Process;
use crate::image::Aligned;
use crate::pool::{SMALL_CACHES_PER_CORE, ScratchPool};
use crate::text::engine::Work;
use crate::text::limit;
use crate::text::parts::{self, Before, ByParts};
use crate::text::segments::{self, Segments};
use crate::{Image, PoolConfig, PoolStats, SegmentStats, SizeError, Stream};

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
        Self::wrap(tokenizer, segments::share_out(None, None), None)
            .expect("the default limits are valid")
    }

    /// Wraps a tokenizer, with these limits on our caches. Segments share the total, as
    /// [`TextCacheBuilder::limits`](crate::TextCacheBuilder::limits) describes.
    ///
    /// # Errors
    /// As [`Pool::new`](crate::Pool::new).
    pub fn with_config(
        tokenizer: Tokenizer,
        config: PoolConfig,
    ) -> std::result::Result<Self, SizeError> {
        Self::wrap(tokenizer, segments::share_out(Some(config), None), None)
    }

    /// Wraps a tokenizer, with these limits on the word caches, and this many bytes more for
    /// [segments](crate::TextCacheBuilder::segment_budget). 0 turns those off.
    ///
    /// # Errors
    /// As [`Pool::new`](crate::Pool::new).
    pub fn with_segment_budget(
        tokenizer: Tokenizer,
        config: PoolConfig,
        segment_budget: usize,
    ) -> std::result::Result<Self, SizeError> {
        Self::wrap(tokenizer, (config, segment_budget), None)
    }

    fn wrap(
        tokenizer: Tokenizer,
        (config, segment_budget): (PoolConfig, usize),
        image: Option<Image<Aligned>>,
    ) -> std::result::Result<Self, SizeError> {
        let pool = ScratchPool::new(config, SMALL_CACHES_PER_CORE)?;
        let is_frozen = image.as_ref().is_some_and(Image::has_merges);
        scratch::build_lazy_tables(&tokenizer);
        let pipeline = Pipeline::new(tokenizer);
        let steps =
            (!config.is_off()).then(|| config::of(&pipeline.tokenizer, is_frozen)).flatten();
        let place = steps.map(|steps| Place::of(&steps, &pipeline, segment_budget, image));
        let (spares, origin) = (Spares::new(), Process::current());
        Ok(Self(Arc::new(Inner { pipeline, place, pool, spares, origin })))
    }

    /// Appends the ids of `text` to `out`, on the calling thread. Like [`Tokenizer::encode_into`],
    /// it truncates and adds special tokens, but does not pad. What truncation drops is mostly not read.
    ///
    /// # Errors
    /// The wrapped tokenizer's. `out` is then as it was.
    pub fn encode_into(
        &self,
        text: &str,
        options: &EncodeOptions,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        private::post_process_into(self, options, (&self.sequence(options), text), out)
    }

    /// The number of ids that [`encode_into`](Self::encode_into) gives before truncation, with the special
    /// tokens that `options` ask for. Under [`Strategy::Chunks`] no room is allocated for them.
    ///
    /// # Errors
    /// The wrapped tokenizer's.
    pub fn count(&self, text: &str, options: &EncodeOptions) -> Result<usize> {
        let count = self.sequence(options).encode_part(text, Before::Nothing, None)?;
        Ok(count + private::added_to_one(self, options))
    }

    /// Whether the [`count`](Self::count) is at most `limit`. It stops soon after the limit is passed.
    ///
    /// # Errors
    /// The wrapped tokenizer's, for as much of the text as was read.
    pub fn fits(&self, text: &str, options: &EncodeOptions, limit: usize) -> Result<bool> {
        let room = limit.checked_sub(private::added_to_one(self, options));
        room.map_or(Ok(false), |room| limit::fits(&self.sequence(options), text, room))
    }

    /// Starts on a text that arrives in pieces or from a reader, and may be of any size. It gets no
    /// special tokens, truncation or padding.
    pub fn stream(&self) -> Stream<tokenizers::Error> {
        Stream::new(self.owned_sequence())
    }

    /// As [`TextCache::split`](crate::TextCache::split). Give the first part to
    /// [`encode_into`](Self::encode_into) with no special tokens and no truncation.
    pub fn split<'t>(&self, text: &'t str, size: usize) -> impl Iterator<Item = &'t str> + use<'t> {
        parts::split(self.owned_sequence(), text, size)
    }

    /// As [`TextCache::split_point`](crate::TextCache::split_point). There are some only under
    /// [`Strategy::Chunks`].
    pub fn split_point(&self, text: &str) -> Option<usize> {
        Sequence { inner: &*self.0, plain_specials: false }.split_before(text, text.len())
    }

    /// Appends the ids of a part that starts at a split point, with no special tokens and no truncation.
    ///
    /// # Errors
    /// The wrapped tokenizer's. `out` is then as it was.
    pub fn encode_continuation_into(&self, part: &str, out: &mut Vec<u32>) -> Result<()> {
        let sequence = Sequence { inner: &*self.0, plain_specials: false };
        sequence.encode_part(part, Before::Text, Some(out)).map(drop)
    }

    #[inline]
    fn sequence(&self, options: &EncodeOptions) -> Sequence<&Inner> {
        Sequence { inner: &*self.0, plain_specials: options.encode_special_tokens }
    }

    fn owned_sequence(&self) -> Sequence<Arc<Inner>> {
        Sequence { inner: Arc::clone(&self.0), plain_specials: false }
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
        let sequence = self.sequence(options);
        let one =
            |&texts: &(&str, Option<&str>)| private::post_process(self, options, &sequence, texts);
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
    /// Each text that is encoded without one of them is one uncached call. Under [`Strategy::Uncached`] the words are not counted, and the hit rate stays 0.
    pub fn stats(&self) -> PoolStats {
        self.0.pool.stats()
    }

    /// The totals of the cache of long stretches of text. They are all 0 if it is off, as it is under any
    /// strategy but [`Strategy::Chunks`].
    pub fn segment_stats(&self) -> SegmentStats {
        self.segments().map(Segments::stats).unwrap_or_default()
    }

    fn segments(&self) -> Option<&Segments<u32>> {
        self.0.plan()?.segments()
    }

    /// Empties our caches, as [`Pool::clear`](crate::Pool::clear) does.
    pub fn clear(&self) {
        self.0.pool.clear();
        self.segments().into_iter().for_each(Segments::clear);
    }

    /// As [`TextCache::with_metrics`](crate::TextCache::with_metrics).
    #[cfg(feature = "metrics")]
    #[must_use]
    pub fn with_metrics(self, prefix: &str) -> Self {
        self.0.pool.start_metrics(prefix);
        self.segments().inspect(|segments| segments.start_metrics(prefix));
        self
    }

    /// As [`Pool::flush_metrics`](crate::Pool::flush_metrics).
    #[cfg(feature = "metrics")]
    pub fn flush_metrics(&self) {
        self.0.pool.flush_metrics();
        self.segments().into_iter().for_each(Segments::flush_metrics);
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
