//! Encoding a text of any size from pieces, or from a reader.

use std::io::{self, BufRead, BufReader, Read};
use std::{error::Error, fmt};

use wordcache_core::Output;

use super::parts::{Before, ByParts};
use crate::{Joiner, StreamError};

/// The longest stretch with no split point that a [`Stream`] holds: 16 MiB. In real text, one of over
/// a few hundred bytes is rare.
pub const MAX_UNSPLIT_BYTES: usize = 16 << 20;

/// A long piece is encoded about this many bytes at a time.
const STEP: usize = 64 << 10;

/// One text that arrives in pieces. Its ids, one after another, are those of the whole text.
///
/// A piece may end anywhere: inside a word, a character or an added token. What follows the last split
/// point is held back until more has come, up to [`MAX_UNSPLIT_BYTES`].
///
/// ```
/// # use std::convert::Infallible;
/// # let cached = wordcache::TextCache::new(wordcache::Rules::O200K, |text: &str, ids: &mut Vec<u32>| {
/// #     ids.extend(text.bytes().map(u32::from));
/// #     Ok::<_, Infallible>(())
/// # })?;
/// let (mut stream, mut ids) = (cached.stream(), Vec::new());
/// stream.push(b"caf\xC3", &mut ids)?;
/// stream.push(b"\xA9", &mut ids)?;
/// stream.finish(&mut ids)?;
///
/// let mut whole = Vec::new();
/// cached.encode_into("café", &mut whole)?;
/// assert_eq!(ids, whole);
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the last ids come only from `finish`"]
pub struct Stream<E, I = u32> {
    tokenizer: Box<dyn ByParts<Id = I, Error = E> + Send + Sync>,
    joiner: Joiner<Growing>,
    before: Before,
}

/// A buffer that grows up to [`MAX_UNSPLIT_BYTES`].
struct Growing(Vec<u8>);

impl Output<u8> for Growing {
    fn room(&mut self, _: usize, wanted: usize) -> &mut [u8] {
        // A full buffer is searched for a split point, so it grows in large steps.
        if self.0.len() < wanted {
            self.0.resize(wanted.next_power_of_two().clamp(STEP, MAX_UNSPLIT_BYTES), 0);
        }
        &mut self.0
    }
}

impl<E, I: Copy> Stream<E, I> {
    pub(crate) fn new(tokenizer: impl ByParts<Id = I, Error = E> + Send + Sync + 'static) -> Self {
        Self {
            tokenizer: Box::new(tokenizer),
            joiner: Joiner::new(Growing(Vec::new())),
            before: Before::Nothing,
        }
    }

    /// Takes the next piece, and appends the ids that are now settled. You may empty `ids` between calls.
    ///
    /// # Errors
    /// A [`StreamError`], after which every call fails. The ids before it are right.
    pub fn push(
        &mut self,
        piece: impl AsRef<[u8]>,
        ids: &mut Vec<I>,
    ) -> Result<(), StreamError<E>> {
        let Self { tokenizer, joiner, before } = self;
        let encode = |part: &str| {
            tokenizer
                .encode_part(part, std::mem::replace(before, Before::Text), Some(ids))
                .map(drop)
        };
        joiner.push(piece.as_ref(), |text| tokenizer.split_before(text, text.len()), encode)
    }

    /// Ends the text, and appends its last ids.
    ///
    /// # Errors
    /// As [`push`](Self::push).
    pub fn finish(self, ids: &mut Vec<I>) -> Result<(), StreamError<E>> {
        self.joiner
            .finish(|part| self.tokenizer.encode_part(part, self.before, Some(ids)).map(drop))
    }

    /// Takes the rest of the text from `reader` and ends it. `sink` gets the ids, a run at a time.
    ///
    /// # Errors
    /// The reader's, the sink's or a [`StreamError`].
    pub fn read_to_end(
        mut self,
        reader: impl Read,
        mut sink: impl FnMut(&[I]) -> io::Result<()>,
    ) -> Result<(), ReadError<E>> {
        let (mut reader, mut ids) = (BufReader::with_capacity(STEP, reader), Vec::new());
        loop {
            let piece = match reader.fill_buf() {
                Ok([]) => break,
                Ok(piece) => piece,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(ReadError::Io(error)),
            };
            let len = piece.len();
            self.push(piece, &mut ids).map_err(ReadError::Stream)?;
            reader.consume(len);
            sink(&ids).map_err(ReadError::Io)?;
            ids.clear();
        }
        self.finish(&mut ids).map_err(ReadError::Stream)?;
        sink(&ids).map_err(ReadError::Io)
    }
}

impl<E, I> fmt::Debug for Stream<E, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.joiner).finish()
    }
}

/// Why [`Stream::read_to_end`] stopped early.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReadError<E> {
    /// The reader or the sink failed.
    Io(io::Error),
    /// The text could not be encoded.
    Stream(StreamError<E>),
}

impl<E: fmt::Display> fmt::Display for ReadError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Stream(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for ReadError<E> {}
