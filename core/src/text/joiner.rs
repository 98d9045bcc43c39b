//! Text that arrives in pieces.

use core::{error::Error, fmt};

use crate::Output;
use crate::no_panic::{Invariant, copy_to, move_to_start};

/// Turns pieces of UTF-8 that end anywhere, even inside a character, into *parts* that end at sound
/// cuts. The ids of the parts, one after another, are those of the whole text.
///
/// It holds back only what follows the last cut, in a buffer of yours. That must have room for the
/// longest stretch with no cut, and a few bytes more: 256 bytes are plenty for prose.
///
/// ```
/// use wordcache_core::{Joiner, Rules, TextPlan};
///
/// let (plan, mut buffer, mut parts) = (TextPlan::new(&Rules::GPT2), [0; 256], Vec::new());
/// let mut encode = |part: &str| {
///     parts.push(part.to_owned()); // `encode_text`, and then send its ids on
///     Ok::<_, core::convert::Infallible>(())
/// };
/// let mut joiner = Joiner::new(&mut buffer[..]);
/// for piece in "Un café, s'il vous plaît.".as_bytes().chunks(7) {
///     joiner.push(piece, |text| plan.last_cut(text), &mut encode)?;
/// }
/// joiner.finish(&mut encode)?;
/// assert_eq!(parts, ["Un", " café, s'il vous", " plaît."]);
/// # Ok::<_, Box<dyn core::error::Error>>(())
/// ```
pub struct Joiner<B> {
    buffer: B,
    /// The bytes at the start of the buffer that are held back.
    held: usize,
    /// The bytes that have gone out in parts.
    done: u64,
    /// A cut is looked for again only once this many are held, so that no byte is searched often.
    retry_at: usize,
    failed: bool,
}

impl<B: Output<u8>> Joiner<B> {
    /// Starts on a text. The content of `buffer` does not matter.
    pub const fn new(buffer: B) -> Self {
        Self { buffer, held: 0, done: 0, retry_at: 0, failed: false }
    }

    /// Takes the next piece, and calls `encode` on each part that is now complete. `last_cut` is
    /// [`TextPlan::last_cut`](crate::TextPlan::last_cut), or another function that does what it does.
    ///
    /// # Errors
    /// A [`StreamError`], after which every call fails. The parts before it are right.
    pub fn push<E>(
        &mut self,
        mut piece: &[u8],
        last_cut: impl Fn(&str) -> Option<usize>,
        mut encode: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), StreamError<E>> {
        self.begin()?;
        while !piece.is_empty() {
            let buffer = self.buffer.room(self.held + 1, self.retry_at.max(self.held + 1));
            let room = buffer.len().saturating_sub(self.held);
            if room == 0 {
                return Err(StreamError::NoCut { offset: self.done, limit: self.held });
            }
            let now;
            (now, piece) = piece.split_at_checked(room.min(piece.len())).sure();
            copy_to(buffer, self.held, now).assured();
            self.held += now.len();
            if self.held < self.retry_at && now.len() < room {
                continue;
            }
            let text = whole_characters(buffer.get(..self.held).sure(), self.done)?;
            if let Some(part) = last_cut(text).and_then(|cut| text.get(..cut)) {
                encode(part).map_err(StreamError::Encode)?;
                let cut = part.len();
                move_to_start(buffer.get_mut(..self.held).sure(), cut).assured();
                (self.held, self.done) = (self.held - cut, self.done + cut as u64);
            }
            self.retry_at = self.held.saturating_mul(2);
        }
        self.failed = false;
        Ok(())
    }

    /// Ends the text, and calls `encode` on its last part unless that is empty.
    ///
    /// # Errors
    /// As [`push`](Self::push). A text that ends inside a character is not UTF-8.
    pub fn finish<E>(
        mut self,
        encode: impl FnOnce(&str) -> Result<(), E>,
    ) -> Result<(), StreamError<E>> {
        self.begin()?;
        let rest = self.buffer.room(self.held, self.held).get(..self.held).sure();
        match whole_characters(rest, self.done)? {
            text if text.len() < rest.len() => {
                Err(StreamError::NotUtf8 { offset: self.done + text.len() as u64 })
            }
            "" => Ok(()),
            text => encode(text).map_err(StreamError::Encode),
        }
    }

    /// Counts the call as failed until it is through, which covers a panic too.
    fn begin<E>(&mut self) -> Result<(), StreamError<E>> {
        if core::mem::replace(&mut self.failed, true) { Err(StreamError::Broken) } else { Ok(()) }
    }
}

/// `bytes` without the start of a character at their end. `offset` is their place in the text.
fn whole_characters<E>(bytes: &[u8], offset: u64) -> Result<&str, StreamError<E>> {
    // Finding that start first spares checking all the rest twice.
    let cut_off = match *bytes {
        [.., 0xC2..=0xF4] => 1,
        [.., 0xE0..=0xF4, 0x80..=0xBF] => 2,
        [.., 0xF0..=0xF4, 0x80..=0xBF, 0x80..=0xBF] => 3,
        _ => 0,
    };
    simdutf8::compat::from_utf8(bytes.get(..bytes.len() - cut_off).sure())
        .map_err(|error| StreamError::NotUtf8 { offset: offset + error.valid_up_to() as u64 })
}

/// Shows counts, never text.
impl<B> fmt::Debug for Joiner<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Joiner")
            .field("done", &self.done)
            .field("held", &self.held)
            .finish_non_exhaustive()
    }
}

/// Why a text that came in pieces was not encoded to its end. Offsets count bytes from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum StreamError<E> {
    /// The text is not UTF-8.
    NotUtf8 {
        /// Where the first bad sequence starts.
        offset: u64,
    },
    /// A stretch with no sound cut is longer than the buffer.
    NoCut {
        /// Where it starts.
        offset: u64,
        /// The length of the buffer.
        limit: usize,
    },
    /// Encoding a part failed.
    Encode(E),
    /// An earlier call failed, so some of the text is missing.
    Broken,
}

impl<E: fmt::Display> fmt::Display for StreamError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotUtf8 { offset } => write!(f, "the text is not UTF-8 at byte {offset}"),
            Self::NoCut { offset, limit } => write!(
                f,
                "no place is known to split the {limit} bytes from byte {offset} without changing their \
                 ids, and no more can be held"
            ),
            Self::Encode(error) => error.fmt(f),
            Self::Broken => f.write_str("an earlier piece of this text failed"),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for StreamError<E> {}
