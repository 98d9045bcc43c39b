//! What the cache knows about a tokenizer, and the chunks that it cuts a text into.

use core::fmt;
use core::ops::Range;

use crate::image::Words;
use crate::merges::View;
use crate::no_panic::Invariant;
use crate::simd::{Cpu, LINE, dispatch};
use crate::split::{self, BEHIND, Filter, RulesView, Start};
use crate::{Cuts, Image, Merges, Rules};

/// How to take a tokenizer's text apart: its [`Rules`], and what is known of its vocabulary.
#[derive(Clone, Copy)]
pub struct TextPlan<'a> {
    pub(crate) rules: RulesView<'a>,
    pub(crate) cuts: Option<Filter<'a>>,
    /// With their largest id.
    pub(crate) merges: Option<(View<'a>, u32)>,
    frozen: Option<Words<'a>>,
}

impl<'a> TextPlan<'a> {
    /// The most bytes after a cut that it depends on: two characters.
    pub const LOOKAHEAD: usize = 8;

    /// A plan that cuts by these rules, and leaves every new chunk to your model.
    #[inline]
    pub const fn new(rules: &'a Rules) -> Self {
        Self { rules: rules.view(), cuts: None, merges: None, frozen: None }
    }

    /// The plan that an image holds, with its words. `None` if it has only words.
    #[inline]
    pub fn from_image(image: &'a Image<impl AsRef<[u8]>>) -> Option<Self> {
        Some(Self {
            rules: image.rules()?,
            cuts: image.cuts(),
            merges: image.merges(),
            frozen: Some(image.words()),
        })
    }

    /// Looks for each chunk that misses among the words of an image, which must be chunks too.
    #[inline]
    #[must_use]
    pub fn with_words(self, image: &'a Image<impl AsRef<[u8]>>) -> Self {
        Self { frozen: Some(image.words()), ..self }
    }

    /// The same plan, but every new chunk goes to your model. An image of it is far smaller.
    #[must_use]
    pub const fn without_merges(self) -> Self {
        Self { merges: None, ..self }
    }

    /// Also cuts runs of Chinese, Japanese, Thai and Lao wherever no token spans, which makes them hit.
    #[inline]
    #[must_use]
    pub fn with_cuts(self, cuts: &'a Cuts<impl AsRef<[u8]>>) -> Self {
        Self { cuts: Some(cuts.filter()), ..self }
    }

    /// Merges most new chunks itself. The table is not used if its ids do not fit the cache's type.
    #[inline]
    #[must_use]
    pub fn with_merges(self, merges: &'a Merges<impl AsRef<[u8]>>) -> Self {
        Self { merges: Some((merges.view(), merges.max_id)), ..self }
    }

    /// The spans of the chunks of `text`, in order. They cover it, none is empty, and the tokenizer
    /// gives the same ids for them one by one as for the whole.
    pub fn chunks<'t>(&self, text: &'t str) -> impl Iterator<Item = Range<usize>> + use<'a, 't> {
        self.chunks_from(text.as_bytes(), Start::Known)
    }

    /// The last place where `text` can be cut, whatever comes after it. `text` must start where the
    /// whole does, or at an earlier cut. This usually reads only the last 64 bytes.
    ///
    /// ```
    /// use wordcache_core::{Rules, TextPlan};
    ///
    /// let plan = TextPlan::new(&Rules::O200K);
    /// assert_eq!(plan.last_cut("Not yet quite finis"), Some("Not yet".len()));
    /// assert_eq!(plan.last_cut("Unfinished"), None);
    /// ```
    pub fn last_cut(&self, text: &str) -> Option<usize> {
        let (text, mut reach) = (text.as_bytes(), LINE - 3);
        let last = text.len().checked_sub(Self::LOOKAHEAD)?;
        loop {
            let before = text.get(..=text.len().saturating_sub(reach))?;
            let from = before.iter().rposition(|byte| byte >> 6 != 0b10)?;
            let (start, first) =
                if from == 0 { (Start::Known, 0) } else { (Start::Midway, from + BEHIND) };
            let cuts = self.chunks_from(text.get(from..)?, start).map(|chunk| from + chunk.end);
            let cut = cuts.take_while(|&cut| cut <= last).last().filter(|&cut| cut >= first);
            if cut.is_some() || from == 0 {
                return cut;
            }
            reach = reach.saturating_mul(8);
        }
    }

    /// What is known of the words that the tokenizer hands to its model.
    #[doc(hidden)]
    pub fn words(&self) -> split::Words {
        self.rules.words
    }

    /// If there are merges, and no token is over [`MAX_TOKEN`](crate::rules::MAX_TOKEN) bytes: whether some
    /// byte of UTF-8 has no token, and a test for the bytes that have one.
    #[doc(hidden)]
    pub fn byte_tokens(&self) -> Option<(bool, impl Fn(u8) -> bool + use<'a>)> {
        self.merges?.0.byte_tokens()
    }

    fn chunks_from<'t>(
        &self,
        text: &'t [u8],
        mut known: Start,
    ) -> impl Iterator<Item = Range<usize>> + use<'a, 't> {
        let (plan, cpu) = (*self, Cpu::detect());
        let (mut ends, mut waiting) = ([0; LINE + LINE / 2], 0..0);
        let (mut base, mut start) = (0, 0);
        core::iter::from_fn(move || {
            if waiting.is_empty() {
                let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
                (base, waiting) = (start, 0..plan.chunk_ends(cpu, (rest, known), &mut ends));
                known = Start::Known;
            }
            let end = waiting.next().map(|chunk| base + ends.get(chunk).copied().sure() as usize);
            let end = end.unwrap_or(text.len());
            Some(core::mem::replace(&mut start, end)..end)
        })
    }

    /// [`split::chunk_ends`], compiled once.
    #[inline(never)]
    pub(super) fn chunk_ends(&self, cpu: Cpu, text: (&[u8], Start), ends: &mut [u32]) -> usize {
        dispatch!(cpu, |backend| split::chunk_ends(backend, (&self.rules, self.cuts), text, ends))
    }

    /// The ids that the image has for a chunk.
    #[inline]
    pub(super) fn in_image(
        &self,
        chunk: &[u8],
    ) -> Option<impl ExactSizeIterator<Item = u32> + Clone + use<'a>> {
        // A forged image could otherwise make a short text fill all memory with ids.
        self.frozen?.get(chunk).filter(|ids| ids.len() / 4 <= chunk.len())
    }
}

impl fmt::Debug for TextPlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextPlan")
            .field("words", &self.rules.words)
            .field("cuts", &self.cuts.is_some())
            .field("merges", &self.merges.is_some())
            .field("frozen", &self.frozen.is_some())
            .finish()
    }
}
