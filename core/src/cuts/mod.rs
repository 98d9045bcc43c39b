//! Where a word can be cut without changing its BPE ids.

mod filter;

use core::{error::Error, fmt};

pub(crate) use self::filter::Filter;

/// Format 1. The header goes on with a flag byte, three zeros and the whole length as a `u64`.
const MAGIC: [u8; 4] = *b"wcf1";
const HEADER: usize = 16;
const MIN_BYTES: usize = HEADER + 32;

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
pub struct Cuts<B>(B);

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
        let len = bytes.len();
        if len < MIN_BYTES {
            return Err(CutsError::BufferTooSmall { min: MIN_BYTES });
        }
        bytes.fill(0);
        let (header, body) = bytes.split_at_mut(HEADER);
        let mut builder = filter::Builder::new(body);
        tokens.into_iter().for_each(|token| builder.add_token(token.as_ref()));
        uncut.into_iter().for_each(|character| builder.add_uncut(character));
        header.copy_from_slice(&make_header(builder.has_edges, len));
        Ok(Self(buffer))
    }
}

impl<B: AsRef<[u8]>> Cuts<B> {
    /// Opens the [bytes](Self::as_bytes) of a filter, built on any CPU by this or an earlier release.
    ///
    /// # Errors
    /// [`CutsError::NotAFilter`] if the header or the length is wrong.
    pub fn from_bytes(bytes: B) -> Result<Self, CutsError> {
        let cuts = Self(bytes);
        let bytes = cuts.as_bytes();
        let header = make_header(cuts.has_edges(), bytes.len());
        let whole = bytes.len() >= MIN_BYTES && bytes.starts_with(&header);
        if whole { Ok(cuts) } else { Err(CutsError::NotAFilter) }
    }

    /// The filter as bytes to store.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_ref()
    }

    /// The pieces of a word, in order. None is empty.
    pub fn pieces<'w>(&self, mut word: &'w [u8]) -> impl Iterator<Item = &'w [u8]> {
        let filter = self.filter();
        core::iter::from_fn(move || {
            let &end = filter.piece_ends(word, &mut [0]).first()?;
            word.split_off(..end)
        })
    }

    fn has_edges(&self) -> bool {
        self.as_bytes().get(MAGIC.len()) == Some(&1)
    }

    #[inline]
    pub(crate) fn filter(&self) -> Filter<'_> {
        Filter::new(self.as_bytes().get(HEADER..).unwrap_or_default(), self.has_edges())
    }
}

fn make_header(has_edges: bool, len: usize) -> [u8; HEADER] {
    bytemuck::must_cast([
        bytemuck::must_cast([MAGIC, [has_edges.into(), 0, 0, 0]]),
        (len as u64).to_le_bytes(),
    ])
}

impl<B: AsRef<[u8]>> fmt::Debug for Cuts<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cuts({} bytes)", self.as_bytes().len())
    }
}

/// Why there is no [`Cuts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CutsError {
    /// The buffer cannot hold a filter.
    BufferTooSmall {
        /// The smallest buffer that works, in bytes.
        min: usize,
    },
    /// The bytes are not a whole filter in a format that this release knows.
    NotAFilter,
}

impl fmt::Display for CutsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BufferTooSmall { min } => write!(f, "a cut filter needs at least {min} bytes"),
            Self::NotAFilter => {
                f.write_str("the bytes are not a whole cut filter of a known format")
            }
        }
    }
}

impl Error for CutsError {}
