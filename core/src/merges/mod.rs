//! Our own BPE, which makes a miss cheap.

mod build;
mod jobs;
mod single;
mod stored;
mod table;
mod whole;

use core::{error::Error, fmt};

pub use self::build::{BpeModel, MAX_TOKEN, Ranks};
pub(crate) use self::jobs::{Jobs, MAX_WORD, Ticket};
use self::table::Writer;
pub(crate) use self::table::{Layout, View};
pub(crate) use self::whole::MAX_WHOLE;
use crate::simd::LINE;

/// An entry of a BPE vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// The bytes that it covers in a text: `" the"`, not `"Ġthe"`.
    pub bytes: &'a [u8],
    /// Its id.
    pub id: u32,
}

/// A table of BPE merges, with which [`encode_text`](crate::RawCache::encode_text) finds the ids of
/// new words by itself, many at a time.
///
/// It takes a chunk only if the [`Rules`](crate::Rules) prove it to be whole words, each of at most
/// 64 bytes once [`Cuts`](crate::Cuts) have been made. It leaves out words with a byte that has no
/// token, and words that are a token which merging would not make. All of those go to your model.
///
/// `B` holds the table: about 50 bytes a token, or 26 with the `small` profile, 9 KiB more, and another
/// 256 KiB from 16,384 tokens up.
///
/// ```
/// use wordcache_core::{Merges, MergesError, Ranks, Token};
///
/// let mut tokens: Vec<Token> =
///     (0..).zip(["a", "b", "ab"]).map(|(id, text)| Token { bytes: text.as_bytes(), id }).collect();
/// let buffer = vec![0; Merges::buffer_len(tokens.len(), 3)];
/// let merges = Merges::build(buffer, &mut tokens, &mut Ranks)?;
/// # Ok::<_, MergesError>(())
/// ```
#[derive(Clone)]
pub struct Merges<B> {
    bytes: B,
    layout: Layout,
    /// The largest id, so that narrower ids are never truncated.
    pub(crate) max_id: u32,
}

impl Merges<()> {
    /// The bytes of buffer for this many tokens, whose ranks are all under `ranks`.
    pub const fn buffer_len(tokens: usize, ranks: usize) -> usize {
        Layout::of(tokens).offsets()[2] + 4 * (256 + tokens + ranks)
    }
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> Merges<B> {
    /// Builds the table of a model. The content of `buffer` does not matter, and `tokens` are left in
    /// another order. No two of them may have the same bytes.
    ///
    /// Pass [`Ranks`] for a tiktoken vocabulary, or implement [`BpeModel`] for one with a list of merges.
    ///
    /// # Errors
    /// A [`MergesError`] that names the cause.
    pub fn build(
        mut buffer: B,
        tokens: &mut [Token<'_>],
        model: &mut impl BpeModel,
    ) -> Result<Self, MergesError> {
        let bytes = buffer.as_mut();
        let mut layout = Layout::of(tokens.len());
        if bytes.len() < layout.offsets()[2] + 4 * 256 {
            return Err(MergesError::BufferTooSmall);
        }
        layout.skip = bytes.as_ptr().addr().wrapping_neg() % LINE;
        let mut table = Writer { bytes, layout };
        build::fill(&mut table, tokens, model)?;
        let ids =
            tokens.iter().map(|token| &token.id).chain(model.fallback_ids().into_iter().flatten());
        Ok(Self {
            max_id: ids.fold(0, |max, &id| id.max(max)),
            layout: table.layout,
            bytes: buffer,
        })
    }
}

impl<B: AsRef<[u8]>> Merges<B> {
    #[inline]
    pub(crate) fn view(&self) -> View<'_> {
        View::new(self.bytes.as_ref(), &self.layout)
    }
}

impl<B: AsRef<[u8]>> fmt::Debug for Merges<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Merges({} bytes)", self.bytes.as_ref().len())
    }
}

/// Why there are no [`Merges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum MergesError {
    /// The buffer is shorter than [`Merges::buffer_len`].
    BufferTooSmall,
    /// Two tokens have the same rank or the same bytes.
    Duplicate,
    /// A rank is over about two million, an id is `u32::MAX`, or hundreds of merges share one hash.
    TooLarge,
}

impl fmt::Display for MergesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BufferTooSmall => "the buffer is too small for the merge table",
            Self::Duplicate => "two tokens have the same rank, or the same bytes",
            Self::TooLarge => "a rank or an id is too large",
        })
    }
}

impl Error for MergesError {}
