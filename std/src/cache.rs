//! A cache that owns its buffers and writes to a `Vec`.

use std::ops::{Deref, DerefMut, Range};

use wordcache_core::{Buffers, Group, Output, Scratch, Split, TextPlan};

use crate::{Batch, Cuts, EncodeError, Id, IdSink, RawCache, SizeError};

/// The default size of one cache: 8 MiB, or about 270,000 English words.
///
/// A larger one gains little even on 80 MB of varied English.
pub const DEFAULT_BUDGET: usize = 8 << 20;

/// Spare capacity, in ids, that lets a short text take the fast path.
pub(crate) const SLACK: usize = 64;

/// The buffers of a [`WordCache`].
pub struct Owned<I> {
    groups: Box<[Group]>,
    spill: Box<[I]>,
}

impl<I: Id> Buffers for Owned<I> {
    type Id = I;

    #[inline]
    fn parts(&self) -> (&[Group], &[I]) {
        (&self.groups, &self.spill)
    }

    #[inline]
    fn parts_mut(&mut self) -> (&mut [Group], &mut [I]) {
        (&mut self.groups, &mut self.spill)
    }
}

/// A cache for one thread. It allocates once, when it is made.
///
/// The calls for single words, iteration and statistics come from [`RawCache`].
///
/// ```
/// use std::convert::Infallible;
///
/// let mut cache = wordcache::WordCache::<u32>::default();
/// let mut ids = Vec::new();
/// cache.encode("to be to", [0..2, 3..5, 6..8], &mut ids, |word, ids| {
///     ids.push(word[0].into()); // your model
///     Ok::<_, Infallible>(())
/// })?;
/// assert_eq!(ids, [116, 98, 116]);
/// assert_eq!(cache.get(b"be"), Some(&[98][..]));
/// # Ok::<_, wordcache::EncodeError<Infallible>>(())
/// ```
#[derive(Debug)]
pub struct WordCache<I: Id = u32>(RawCache<Owned<I>>);

impl<I: Id> WordCache<I> {
    /// A cache of at most `budget` bytes, with a random seed. A budget of 0 turns caching off.
    ///
    /// No cache is larger than 75 MiB with `u32` ids or 46 MiB with `u16`, whatever the budget.
    ///
    /// # Errors
    /// [`SizeError::BudgetTooSmall`] from 1 byte up to [`MIN_BUDGET`](crate::MIN_BUDGET).
    pub fn new(budget: usize) -> Result<Self, SizeError> {
        Split::of::<I>(budget).map(Self::with_split)
    }

    pub(crate) fn with_split(split: Split) -> Self {
        let buffers = Owned {
            groups: vec![Group::EMPTY; split.groups].into(),
            spill: vec![I::zeroed(); split.spill].into(),
        };
        let seed = ahash::RandomState::new().hash_one(0u8);
        Self(RawCache::with_buffers(buffers, seed).expect("`Split::of` gives valid sizes"))
    }

    /// Appends the ids of the words `text[span]` to `out`. `model` is called for each that misses.
    ///
    /// # Errors
    /// The model's, or a bad span. `out` is then as it was, as it is if the model panics.
    pub fn encode<E>(
        &mut self,
        text: impl AsRef<[u8]>,
        spans: impl IntoIterator<Item = Range<usize>>,
        out: &mut Vec<I>,
        model: impl FnMut(&[u8], &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), EncodeError<E>> {
        self.append(&mut Batch::new(text.as_ref(), spans), out, model)
    }

    /// [`encode`](Self::encode) for a BPE model: words that miss are cut, and their pieces cached.
    /// The model must be as [`Cuts`] describes. `cuts` is an [`OwnedCuts`](crate::OwnedCuts), or a
    /// saved filter that [`Cuts::from_bytes`] opened.
    ///
    /// # Errors
    /// As `encode`.
    pub fn encode_with_cuts<E>(
        &mut self,
        text: impl AsRef<[u8]>,
        spans: impl IntoIterator<Item = Range<usize>>,
        cuts: &Cuts<impl AsRef<[u8]>>,
        out: &mut Vec<I>,
        model: impl FnMut(&[u8], &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), EncodeError<E>> {
        self.append(Batch::new(text.as_ref(), spans).with_cuts(cuts), out, model)
    }

    #[inline]
    pub(crate) fn append<E>(
        &mut self,
        batch: &mut Batch<'_, impl Iterator<Item = Range<usize>>>,
        out: &mut Vec<I>,
        model: impl FnMut(&[u8], &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), EncodeError<E>> {
        let mut tail = Tail { keep: out.len(), vec: out };
        tail.keep += self.0.encode_to(batch, &mut tail, model)?;
        Ok(())
    }

    /// [`RawCache::encode_text`] to the end of a `Vec`.
    #[inline]
    pub(crate) fn append_text<E>(
        &mut self,
        plan: &TextPlan<'_>,
        text: &str,
        scratch: &mut Scratch,
        out: &mut Vec<I>,
        model: impl FnMut(Range<usize>, &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), EncodeError<E>> {
        let mut tail = Tail { keep: out.len(), vec: out };
        tail.keep += self.0.encode_text(plan, text, scratch, &mut tail, model)?;
        Ok(())
    }
}

impl<I: Id> Default for WordCache<I> {
    /// A cache of [`DEFAULT_BUDGET`] bytes.
    fn default() -> Self {
        Self::new(DEFAULT_BUDGET).expect("the default budget is valid")
    }
}

impl<I: Id> Deref for WordCache<I> {
    type Target = RawCache<Owned<I>>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<I: Id> DerefMut for WordCache<I> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The end of a `Vec` as an output buffer. The `Vec` is made longer than its ids while they are
/// written, and is cut back to `keep` on drop.
struct Tail<'a, I> {
    vec: &'a mut Vec<I>,
    keep: usize,
}

impl<I: Id> Output<I> for Tail<'_, I> {
    #[inline]
    fn room(&mut self, needed: usize, wanted: usize) -> &mut [I] {
        // Only real ids may cause an allocation. It then leaves room for the fixed-width copies.
        if self.vec.capacity() < self.keep + needed {
            self.vec.reserve(self.keep + needed + SLACK - self.vec.len());
        }
        let len = (self.keep + wanted).min(self.vec.capacity());
        if self.vec.len() < len {
            self.vec.resize(len, I::zeroed());
        }
        &mut self.vec[self.keep..]
    }
}

impl<I> Drop for Tail<'_, I> {
    fn drop(&mut self) {
        self.vec.truncate(self.keep);
    }
}
