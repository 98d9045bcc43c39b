//! Where a word can be cut without changing its BPE ids.

mod filter;
mod header;

use core::{error::Error, fmt};

pub(crate) use self::filter::Filter;
use self::header::{HEADER, Header, MIN_BYTES};
use crate::no_panic::Invariant;

/// The places where no token of a BPE vocabulary reaches from one character into the next.
///
/// A run of Chinese is one long word that never comes again, and so is a whole document for a
/// model without a pre-tokenizer. Their pieces do come again. Pass this to
/// [`Batch::with_cuts`](crate::Batch::with_cuts), and the cache looks up the pieces instead.
///
/// `B` holds the filter: a `&mut [u8]` to build in, a `&'static [u8]` in flash, a `Vec<u8>`. About
/// 2.5 bytes for each spanned pair of characters lose few cuts: 8 KiB suit GPT-2, 64 KiB o200k. A
/// smaller filter cuts less, but never wrongly.
///
/// ```
/// use wordcache_core::Cuts;
///
/// let mut buffer = [0; 1024];
/// let cuts = Cuts::build(&mut buffer, ["中", "文", "字", "文字"], [])?;
/// let pieces: Vec<&[u8]> = cuts.pieces("中文字".as_bytes()).collect();
/// assert_eq!(pieces, ["中".as_bytes(), "文字".as_bytes()]);
///
/// // A build script saves `cuts.as_bytes()`, and firmware opens it with `include_bytes!`.
/// let borrowed = Cuts::from_bytes(cuts.as_bytes())?;
/// assert_eq!(borrowed.pieces("中文字".as_bytes()).count(), 2);
/// # Ok::<_, wordcache_core::CutsError>(())
/// ```
///
/// # Why the ids stay the same
///
/// BPE starts from a word's bytes or characters, and again and again joins the best-ranked pair of
/// neighbours into a token. A join across some boundary makes a token that holds bytes from both
/// sides of it. If the vocabulary has no such token, no join crosses the boundary. The joins on one
/// side then never change the pairs on the other, so each side ends as it would alone.
///
/// The filter records every boundary inside every token, by the character on either side, or by
/// the nearest byte where the token holds only part of that character. A cut is made only between
/// two whole UTF-8 characters of up to three bytes, and only if nothing recorded fits them.
///
/// # What you must guarantee
///
/// Otherwise the ids will be wrong.
///
/// 1. The model is BPE as above: no dropout, no word prefix or suffix such as `##` or `</w>`, and
///    no limit on a word's length that changes its ids.
/// 2. `tokens` has every token, as the bytes that it covers in a word: `" the"`, not `"Ġthe"`.
/// 3. `uncut` has every character up to U+FFFF that the model drops or replaces, in whole or in
///    part: one with a byte that has no token, or one that becomes an unknown token. Byte fallback
///    needs nothing, provided that no merge uses a fallback token.
/// 4. If the model returns a word that is a token without merging (`ignore_merges`), `uncut` has
///    the first and last character of each token that merging would not produce.
#[derive(Clone)]
pub struct Cuts<B> {
    bytes: B,
    header: Header,
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> Cuts<B> {
    /// Builds the filter in `buffer`, whose content does not matter. No cut will be made inside
    /// any of `tokens`, nor on either side of a character in `uncut`.
    ///
    /// # Errors
    /// [`CutsError::BufferTooSmall`] under 48 bytes.
    pub fn build(
        mut buffer: B,
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        uncut: impl IntoIterator<Item = char>,
    ) -> Result<Self, CutsError> {
        let bytes = buffer.as_mut();
        let len = bytes.len().min(u32::MAX as usize);
        let parts = bytes.get_mut(..len).and_then(<[u8]>::split_first_chunk_mut);
        let Some((stored, body)) = parts.filter(|_| len >= MIN_BYTES) else {
            return Err(CutsError::BufferTooSmall { min: MIN_BYTES });
        };
        body.fill(0);
        let mut builder = filter::Builder::new(body);
        tokens.into_iter().for_each(|token| builder.add_token(token.as_ref()));
        uncut.into_iter().for_each(|character| builder.add_uncut(character));
        let header = Header { has_edges: builder.has_edges, len };
        *stored = header.write(body);
        Ok(Self { bytes: buffer, header })
    }
}

impl<B: AsRef<[u8]>> Cuts<B> {
    /// Opens the [bytes](Self::as_bytes) of a filter, built on any CPU by this or an earlier release.
    /// Other bytes may follow it, such as the rest of a flash partition.
    ///
    /// A filter that starts with `wcf1` has no checksum, so damage to it cannot be seen, and nothing
    /// may follow it. Build it again to get both.
    ///
    /// # Errors
    /// [`CutsError::NotAFilter`] if the header is wrong or the bytes are cut off, and
    /// [`CutsError::Damaged`] if the checksum does not match.
    pub fn from_bytes(bytes: B) -> Result<Self, CutsError> {
        Ok(Self { header: Header::read(bytes.as_ref())?, bytes })
    }

    /// The filter as bytes to store.
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.as_ref().get(..self.header.len).sure()
    }

    /// The pieces of a word, in order. None is empty.
    pub fn pieces<'w>(&self, mut word: &'w [u8]) -> impl Iterator<Item = &'w [u8]> {
        let filter = self.filter();
        core::iter::from_fn(move || {
            let &end = filter.piece_ends(word, &mut [0]).first()?;
            let piece;
            (piece, word) = word.split_at_checked(end).assured()?;
            Some(piece)
        })
    }

    #[inline]
    pub(crate) fn filter(&self) -> Filter<'_> {
        Filter::new(self.as_bytes().get(HEADER..).sure(), self.header.has_edges)
    }
}

impl<B: AsRef<[u8]>> fmt::Debug for Cuts<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cuts({} bytes)", self.as_bytes().len())
    }
}

/// Why there is no [`Cuts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum CutsError {
    /// The buffer cannot hold a filter.
    BufferTooSmall {
        /// The smallest buffer that works, in bytes.
        min: usize,
    },
    /// The bytes are not a whole filter in a format that this release knows.
    NotAFilter,
    /// The bytes do not match the checksum that was stored with them.
    Damaged,
}

impl fmt::Display for CutsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BufferTooSmall { min } => write!(f, "a cut filter needs at least {min} bytes"),
            Self::Damaged => f.write_str("the cut filter is damaged: its checksum does not match"),
            Self::NotAFilter => {
                f.write_str("the bytes are not a whole cut filter of a known format")
            }
        }
    }
}

impl Error for CutsError {}
