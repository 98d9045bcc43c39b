//! Choosing the words for an image.

use std::cmp::Reverse;
use std::fmt;

use ahash::AHashMap;
use wordcache_core::rules::is_long_settled;
use wordcache_core::{Cache, Fingerprint, ImageError, ImageParts, Scratch, TextPlan};

use super::Fingerprints;
use crate::pool::ScratchPool;
use crate::text::plan::Plan;
use crate::{Id, MAX_WORD_BYTES};

/// What a miss costs beyond its bytes, and what a word takes in an image beyond them, both in bytes.
const MISS_COST: u64 = 4;
const WORD_COST: u64 = 11;

/// The most that words can take: past it the index has no more groups.
const MAX_WORDS_BYTES: usize = 64 << 20;

/// Is shown the words of one table.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&mut dyn Iterator<Item = &[u8]>);

/// What an image needs of a `TextCache` or an `HfTokenizer`.
pub(crate) trait Freezable<I> {
    fn plan(&self) -> &Plan<I>;

    /// The ids of a chunk in the middle of a text, or `None` if the tokenizer fails on it.
    fn ids_of(&self, chunk: &str) -> Option<Vec<I>>;

    /// As [`Plan::each_table`].
    fn each_table(&self, visit: Visit<'_>);
}

impl<I: Id> Plan<I> {
    /// Shows `visit` the words of the image, and those of each cache that is not in use.
    pub(crate) fn each_table<S>(&self, pool: &ScratchPool<I, S>, visit: Visit<'_>) {
        pool.each_idle_cache(|cache| visit(&mut cache.iter().map(|word| word.0)));
        self.image.iter().for_each(|image| visit(&mut image.iter().map(|word| word.0)));
    }
}

/// Makes an [`Image`](crate::Image) of a tokenizer, with the words that save the most for their size.
///
/// **An image holds words from the text that it was made from**, names and secrets included.
///
/// ```
/// # use std::convert::Infallible;
/// # use wordcache::{Rules, TextCacheBuilder};
/// # fn tokenizer(text: &str, ids: &mut Vec<u32>) -> Result<(), Infallible> {
/// #     Ok(ids.extend(text.bytes().map(u32::from)))
/// # }
/// let cold = TextCacheBuilder::new(Rules::O200K).build(tokenizer)?;
/// let image = cold.image_builder()?.add_sample("to be or not to be").build(64 << 10)?;
///
/// let warm = TextCacheBuilder::new(Rules::O200K).image(&image).build(tokenizer)?;
/// warm.encode_into(" not to be", &mut Vec::new())?;
/// assert_eq!(warm.stats().words.misses, 0);
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
pub struct ImageBuilder<'a, I: Id = u32> {
    source: Box<dyn Freezable<I> + 'a>,
    fingerprints: Fingerprints,
    counts: AHashMap<Box<str>, u64>,
    with_merges: bool,
}

impl<'a, I: Id> ImageBuilder<'a, I> {
    pub(crate) fn new(source: impl Freezable<I> + 'a, fingerprints: Fingerprints) -> Self {
        Self { source: Box::new(source), fingerprints, counts: AHashMap::new(), with_merges: true }
    }

    /// Counts the words of a text like those that the image is for. The same samples, in any order,
    /// always give the same image.
    pub fn add_sample(&mut self, text: &str) -> &mut Self {
        for chunk in self.source.plan().for_core().chunks(text) {
            count(&mut self.counts, &text[chunk], 1);
        }
        self
    }

    /// Adds the words that the tokenizer's caches hold now, and those of the image that it was given.
    /// It waits for no thread, so a cache that is in use is left out.
    pub fn add_cached_words(&mut self) -> &mut Self {
        // Hits are not counted, but the words that were stored first are the likeliest to be common.
        self.source.each_table(&mut |words| {
            let mut words: Vec<&str> = words.filter_map(|word| str::from_utf8(word).ok()).collect();
            words.sort_unstable_by_key(|word| word.as_ptr());
            for (rank, word) in (1..).zip(&words) {
                count(&mut self.counts, word, words.len() as u64 / rank);
            }
        });
        self
    }

    /// Leaves out the merge table, which takes about 20 bytes a token, and keeps the budget for words.
    pub fn without_merges(&mut self) -> &mut Self {
        self.with_merges = false;
        self
    }

    /// What [`Image::open`](crate::Image::open) must be given for this image.
    pub fn fingerprint(&self) -> Fingerprint {
        let Fingerprints { of_file, of_tokenizer } = self.fingerprints;
        of_file.filter(|_| self.source.plan().has_merges()).unwrap_or(of_tokenizer)
    }

    /// The size of the image before any words.
    pub fn min_budget(&self) -> usize {
        self.parts().min_len()
    }

    fn parts(&self) -> ImageParts<'_> {
        let plan = self.source.plan().for_core();
        ImageParts::new(self.fingerprint()).with_plan(if self.with_merges {
            plan
        } else {
            plan.without_merges()
        })
    }

    /// The bytes of an image of at most `budget` bytes in all.
    ///
    /// # Errors
    /// [`ImageError::TooSmall`] under the [`min_budget`](Self::min_budget).
    pub fn build(&self, budget: usize) -> Result<Vec<u8>, ImageError> {
        let mut ranked: Vec<(&str, u64)> =
            self.counts.iter().map(|(word, &count)| (&**word, count)).collect();
        let worth = |len: u64, count: u64| {
            count.saturating_mul(256 * (len + MISS_COST) / (len + WORD_COST))
        };
        ranked.sort_unstable_by_key(|&(word, count)| {
            (Reverse(worth(word.len() as u64, count)), word)
        });

        let (min, mut scratch) = (self.min_budget(), Box::<Scratch>::default());
        let (room, mut words, mut least) =
            (budget.saturating_sub(min).min(MAX_WORDS_BYTES), Vec::new(), 0);
        for (word, _) in ranked {
            // This is less than the words take, so there are enough of them to fill the room.
            if least > room {
                break;
            } else if let Some(ids) = self.ids_of(word, &mut scratch) {
                least += word.len() + 2 * ids.len() + 4;
                words.push((word, ids));
            }
        }
        let mut image = vec![0; budget.min(min + room.min(8 * least + 64))];
        let len =
            self.parts().build(&mut image, words.iter().map(|(word, ids)| (word, ids)))?.len();
        image.truncate(len);
        Ok(image)
    }

    /// The ids of a chunk, if they are sure to be the same wherever the image opens.
    fn ids_of(&self, chunk: &str, scratch: &mut Scratch) -> Option<Vec<u32>> {
        if !self.source.plan().may_look_up(chunk) {
            None
        } else if self.source.plan().has_merges() {
            merged(&self.source.plan().for_core(), chunk, scratch)
        } else {
            let ids = is_long_settled(chunk).then(|| self.source.ids_of(chunk))??;
            Some(ids.into_iter().map(Into::into).collect())
        }
    }
}

fn count(counts: &mut AHashMap<Box<str>, u64>, chunk: &str, times: u64) {
    match counts.get_mut(chunk) {
        Some(count) => *count += times,
        None if chunk.len() <= MAX_WORD_BYTES => _ = counts.insert(chunk.into(), times),
        None => {}
    }
}

/// The ids of a chunk, if our merges can give them without the tokenizer.
fn merged(plan: &TextPlan<'_>, chunk: &str, scratch: &mut Scratch) -> Option<Vec<u32>> {
    let (mut off, mut ids) = (Cache::new(&mut [], 0).ok()?, vec![0; chunk.len()]);
    let len = off.encode_text(plan, chunk, scratch, &mut &mut ids[..], |_, _| Err(())).ok()?;
    ids.truncate(len);
    Some(ids)
}

/// Shows counts, never words.
impl<I: Id> fmt::Debug for ImageBuilder<'_, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageBuilder").field("words", &self.counts.len()).finish_non_exhaustive()
    }
}
