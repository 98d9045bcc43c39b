//! The cache in front of any tokenizer: text in, ids out.

pub(crate) mod added;
mod asking;
mod bounds;
mod builder;
pub(crate) mod engine;
mod error;
pub(crate) mod limit;
pub(crate) mod parts;
pub(crate) mod plan;
mod probe;
#[cfg(feature = "prompt")]
mod prompt;
mod reuse;
mod run;
pub(crate) mod segments;
pub(crate) mod splits;
mod stream;
mod telling;
mod throttle;
pub(crate) mod vocabulary;

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use self::builder::TextCacheBuilder;
use self::engine::{Job, Work};
pub use self::error::TextCacheError;
pub use self::limit::Keep;
use self::limit::Undo;
use self::parts::{Before, ByParts};
use self::plan::Plan;
pub use self::plan::UncachedReason;
#[cfg(feature = "prompt")]
pub use self::prompt::Framing;
use self::segments::Segments;
pub use self::segments::{DEFAULT_SEGMENT_BUDGET, SegmentStats};
use self::splits::Tokens;
pub use self::stream::{MAX_UNSPLIT_BYTES, ReadError, Stream};
use crate::image::{Fingerprints, Freezable, Visit};
use crate::pool::ScratchPool;
use crate::{Id, ImageBuilder, PoolStats, Rules};

/// A tokenizer that gives the same ids sooner. Clones are cheap, and share their caches.
///
/// It cuts a text into *chunks*, most of them one word, at places where that provably changes no id.
/// It remembers the ids of each chunk, and asks your tokenizer only for new ones. `E` is your
/// tokenizer's error, and `I` its type of id.
///
/// ```
/// use std::convert::Infallible;
/// use wordcache::{Rules, TextCache};
///
/// let cached = TextCache::new(Rules::O200K, |text: &str, ids: &mut Vec<u32>| {
///     ids.extend(text.bytes().map(u32::from)); // your tokenizer
///     Ok::<_, Infallible>(())
/// })?;
/// let mut ids = Vec::new();
/// cached.encode_into("a b b", &mut ids)?;
/// assert_eq!((ids, cached.stats().words.hits), (vec![97, 32, 98, 32, 98], 1));
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
///
/// Each thread gets a cache of its own from a pool, and never waits for one. A call that finds them all
/// busy goes on with a small cache, and with the merges, image and segments that all threads share.
pub struct TextCache<E, I: Id = u32>(Arc<Inner<E, I>>);

type Tokenizer<E, I> = dyn Fn(&str, &mut Vec<I>) -> Result<(), E> + Send + Sync;

struct Inner<E, I: Id> {
    tokenizer: Box<Tokenizer<E, I>>,
    plan: Result<Plan<I>, UncachedReason>,
    /// The ids of the [`Template`], if that is known.
    frame: Option<(Vec<I>, Vec<I>)>,
    /// A length at which the tokenizer may truncate, and that was too long to try. Otherwise `usize::MAX`.
    untried_length: AtomicUsize,
    pool: ScratchPool<I, Work<I, ()>>,
    fingerprints: Fingerprints,
}

/// The tokens that a `tokenizer.json` puts around one text.
#[derive(Default)]
pub(crate) struct Template {
    pub(crate) before: Vec<u32>,
    pub(crate) after: Vec<u32>,
}

impl<E: Debug, I: Id> TextCache<E, I> {
    /// Wraps a tokenizer that fits these rules, with the default memory limits. Give a
    /// [`TextCacheBuilder`] its vocabulary too, to make unseen text several times faster again.
    ///
    /// `tokenizer` is given a text and an empty `Vec` for its ids. It must always give the same ids for
    /// the same text, and must not pad, truncate, or add BOS or EOS. It is tried here on texts that
    /// expose such mistakes and wrong rules. That finds truncation at up to 131,072 ids for BPE, and
    /// 16,384 for other models.
    ///
    /// # Errors
    /// A [`TextCacheError`] that names the mistake.
    pub fn new(
        rules: Rules,
        tokenizer: impl Fn(&str, &mut Vec<I>) -> Result<(), E> + Send + Sync + 'static,
    ) -> Result<Self, TextCacheError> {
        TextCacheBuilder::new(rules).build(tokenizer)
    }

    /// Wraps a tokenizer that serializes as a `tokenizer.json`, as that of every `tokenizers` 0.x does. It
    /// is read as it is now, with any tokens that you have added. `encode` is given that tokenizer, and is
    /// otherwise as the closure of [`new`](Self::new).
    ///
    /// A configuration that cannot be proved safe runs [uncached](Self::uncached_reason).
    ///
    /// # Errors
    /// As `new`, or [`TextCacheError::NotTokenizerJson`].
    #[cfg(feature = "json")]
    pub fn from_tokenizer<T: serde::Serialize + Send + Sync + 'static>(
        tokenizer: T,
        encode: impl Fn(&T, &str, &mut Vec<I>) -> Result<(), E> + Send + Sync + 'static,
    ) -> Result<Self, TextCacheError> {
        TextCacheBuilder::from_tokenizer(&tokenizer)?
            .build(move |text, ids| encode(&tokenizer, text, ids))
    }

    /// [`from_tokenizer`](Self::from_tokenizer) for a library that cannot serialize its tokenizer. That
    /// must be just as it was loaded from this file: **a token that was added since may get wrong ids.**
    ///
    /// # Errors
    /// As `from_tokenizer`.
    #[cfg(feature = "json")]
    pub fn from_tokenizer_json(
        json: impl AsRef<[u8]>,
        tokenizer: impl Fn(&str, &mut Vec<I>) -> Result<(), E> + Send + Sync + 'static,
    ) -> Result<Self, TextCacheError> {
        TextCacheBuilder::from_tokenizer_json(json)?.build(tokenizer)
    }
}

impl<E, I: Id> TextCache<E, I> {
    /// Appends exactly the ids that the tokenizer gives for the whole of `text`.
    ///
    /// # Errors
    /// The tokenizer's. `ids` is then as it was, as it is if the tokenizer panics.
    pub fn encode_into(&self, text: &str, ids: &mut Vec<I>) -> Result<(), E> {
        self.encode_part(text, Before::Nothing, Some(ids)).map(drop)
    }

    /// [`encode_into`](Self::encode_into), within the tokens that the `tokenizer.json` puts around one
    /// text, such as BOS and EOS. A cache that was made from [`Rules`] has none.
    ///
    /// # Errors
    /// As `encode_into`.
    ///
    /// # Panics
    /// Unless it [`can_frame`](Self::can_frame).
    pub fn encode_framed_into(&self, text: &str, ids: &mut Vec<I>) -> Result<(), E> {
        let unknown =
            "the tokenizer's `post_processor` is of no known form, so its tokens cannot be added";
        let ((before, after), mut out) = (self.0.frame.as_ref().expect(unknown), Undo::new(ids));
        out.ids.extend_from_slice(before);
        self.encode_into(text, out.ids)?;
        out.ids.extend_from_slice(after);
        out.commit();
        Ok(())
    }

    /// Whether the tokens around a text are known. They are not if the `post_processor` is one of your
    /// own, or does anything but put tokens around the text.
    pub fn can_frame(&self) -> bool {
        self.0.frame.is_some()
    }

    /// The number of ids that [`encode_into`](Self::encode_into) gives. No room is allocated for them.
    ///
    /// # Errors
    /// The tokenizer's.
    pub fn count(&self, text: &str) -> Result<usize, E> {
        self.encode_part(text, Before::Nothing, None)
    }

    /// Whether the [`count`](Self::count) is at most `limit`. It stops soon after the limit is passed,
    /// and does not encode a text whose length gives the answer.
    ///
    /// # Errors
    /// The tokenizer's, for as much of the text as was read.
    pub fn fits(&self, text: &str, limit: usize) -> Result<bool, E> {
        limit::fits(self, text, limit)
    }

    /// Appends the first or last `limit` ids of `text`, or all if it has no more. Little more of the
    /// text than those ids cover is read.
    ///
    /// # Errors
    /// The tokenizer's, for as much of the text as was read. `ids` is then as it was.
    pub fn encode_truncated_into(
        &self,
        text: &str,
        limit: usize,
        keep: Keep,
        ids: &mut Vec<I>,
    ) -> Result<(), E> {
        limit::truncate(self, text, (limit, keep), ids)
    }

    /// The ids of two texts, at most `limit` together. As with `LongestFirst` in `tokenizers`, each may
    /// have half, and whatever the other does not need.
    ///
    /// If both need more and `limit` is odd, the extra id goes to the text that has more ids, or to the
    /// second on a tie. To find that out, all of the shorter text is counted.
    ///
    /// # Errors
    /// As [`encode_truncated_into`](Self::encode_truncated_into).
    pub fn encode_truncated_pair(
        &self,
        texts: [&str; 2],
        limit: usize,
        keep: Keep,
    ) -> Result<[Vec<I>; 2], E> {
        limit::truncate_pair(self, texts, (limit, keep))
    }

    /// Starts on a text that arrives in pieces or from a reader, and may be of any size.
    pub fn stream(&self) -> Stream<E, I>
    where
        E: 'static,
    {
        Stream::new(self.clone())
    }

    /// Splits `text` into parts of at most `size` bytes, for your own threads or machines. A part is
    /// longer only where there is no [split point](Self::split_point) within that size.
    ///
    /// Give the first part to [`encode_into`](Self::encode_into), and each later one to
    /// [`encode_continuation_into`](Self::encode_continuation_into). Their ids, one after another, are
    /// those of the whole text.
    pub fn split<'t>(
        &self,
        text: &'t str,
        size: usize,
    ) -> impl Iterator<Item = &'t str> + use<'t, E, I> {
        parts::split(self.clone(), text, size)
    }

    /// A place near the end of `text` where it can be split without changing any id, whatever comes after
    /// it. `text` must start where the whole does, or at an earlier split point. An
    /// [uncached](Self::uncached_reason) tokenizer has none.
    pub fn split_point(&self, text: &str) -> Option<usize> {
        self.split_before(text, text.len())
    }

    /// [`encode_into`](Self::encode_into) for a part that starts at a split point. It leaves out the space
    /// that some tokenizers put before a text.
    ///
    /// # Errors
    /// The tokenizer's. `ids` is then as it was.
    pub fn encode_continuation_into(&self, part: &str, ids: &mut Vec<I>) -> Result<(), E> {
        self.encode_part(part, Before::Text, Some(ids)).map(drop)
    }

    /// Starts on an [`Image`](crate::Image) of this tokenizer.
    ///
    /// # Errors
    /// The reason why it runs uncached, if it does.
    pub fn image_builder(&self) -> Result<ImageBuilder<'_, I>, UncachedReason> {
        self.0.plan.as_ref().map_err(UncachedReason::clone)?;
        Ok(ImageBuilder::new(self, self.0.fingerprints))
    }

    /// Why every text goes straight to the tokenizer, or `None` if texts are cached.
    pub fn uncached_reason(&self) -> Option<&UncachedReason> {
        self.0.plan.as_ref().err()
    }

    /// The totals of the caches, over all threads and clones. A chunk counts as a word, and those that
    /// go around the cache count as missed and bypassed.
    pub fn stats(&self) -> PoolStats {
        self.0.pool.stats()
    }

    /// The totals of the cache of long stretches of text. They are all 0 if it is off.
    pub fn segment_stats(&self) -> SegmentStats {
        self.segments().map(Segments::stats).unwrap_or_default()
    }

    /// Empties the caches, as [`Pool::clear`](crate::Pool::clear) does. To change the vocabulary, make
    /// a new `TextCache`.
    pub fn clear(&self) {
        self.0.pool.clear();
        self.segments().into_iter().for_each(Segments::clear);
    }

    /// As [`Pool::with_metrics`](crate::Pool::with_metrics). It also publishes
    /// `PREFIX_segment_{hits,misses,evictions,reused_bytes}_total` and `PREFIX_segment_{entries,bytes}`.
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

    fn segments(&self) -> Option<&Segments<I>> {
        self.0.plan.as_ref().ok()?.segments()
    }
}

impl<E, I: Id> ByParts for TextCache<E, I> {
    type Id = I;
    type Error = E;

    fn plan(&self) -> Option<&Plan<I>> {
        self.0.plan.as_ref().ok()
    }

    fn split_before(&self, text: &str, limit: usize) -> Option<usize> {
        let count = |text: &str| self.0.whole(text).ok().map(|ids| ids.len());
        self.0.plan.as_ref().ok()?.split_before(text, limit, Tokens::TakenOut(&count))
    }

    #[inline]
    fn encode_part(
        &self,
        text: &str,
        before: Before,
        mut out: Option<&mut Vec<I>>,
    ) -> Result<usize, E> {
        let Inner { tokenizer, plan, pool, untried_length, .. } = &*self.0;
        if let Ok(plan) = plan {
            let job = Job { text, before, cacheable: true };
            let count =
                plan.encode(pool, job, out.as_deref_mut(), |_, text, ids| tokenizer(text, ids))?;
            if count <= untried_length.load(Relaxed) || before != Before::Nothing {
                return Ok(count);
            }
            // Only the tokenizer can say whether it keeps so many ids. If it does, it is not asked again.
            out.iter_mut().for_each(|out| out.truncate(out.len() - count));
        }
        pool.count_uncached(1, 0);
        let ids = self.0.whole(text)?;
        if ids.len() > untried_length.load(Relaxed) {
            untried_length.store(usize::MAX, Relaxed);
        }
        Ok(engine::deliver(&ids, out))
    }
}

impl<E, I: Id> Inner<E, I> {
    /// The tokenizer gets an empty `Vec`, so that it cannot touch the ids that a caller has already.
    fn whole(&self, text: &str) -> Result<Vec<I>, E> {
        let mut ids = Vec::new();
        (self.tokenizer)(text, &mut ids).map(|()| ids)
    }
}

impl<E, I: Id> Freezable<I> for &TextCache<E, I> {
    fn plan(&self) -> &Plan<I> {
        self.0.plan.as_ref().expect("`image_builder` has checked")
    }

    fn ids_of(&self, chunk: &str) -> Option<Vec<I>> {
        let mut ids = Vec::new();
        self.encode_continuation_into(chunk, &mut ids).ok().map(|()| ids)
    }

    fn each_table(&self, visit: Visit<'_>) {
        Freezable::plan(self).each_table(&self.0.pool, visit);
    }
}

impl<E, I: Id> Clone for TextCache<E, I> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// Shows counts, never text.
impl<E, I: Id> Debug for TextCache<E, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextCache")
            .field("uncached_reason", &self.uncached_reason())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
