//! What can go wrong.

use core::{error::Error, fmt};

/// A budget or buffer that a cache cannot be built on. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SizeError {
    /// The budget is not zero, yet under [`MIN_BUDGET`](crate::MIN_BUDGET).
    BudgetTooSmall {
        /// The smallest budget that works.
        min: usize,
    },
    /// There is a spill buffer but no group to index it.
    NoGroups,
    /// The spill buffer cannot hold a word.
    SpillTooSmall {
        /// The smallest buffer that works.
        min: usize,
    },
    /// The spill buffer is longer than a slot can address.
    SpillTooLarge {
        /// The largest buffer that works.
        max: usize,
    },
}

impl fmt::Display for SizeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BudgetTooSmall { min } => {
                write!(f, "a cache needs at least {min} bytes, or 0 to turn it off")
            }
            Self::NoGroups => f.write_str("a cache needs at least one group"),
            Self::SpillTooSmall { min } => write!(f, "the spill buffer needs at least {min} bytes"),
            Self::SpillTooLarge { max } => write!(f, "the spill buffer takes at most {max} bytes"),
        }
    }
}

impl Error for SizeError {}

/// Why a word could not be encoded. The cache is unharmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum EncodeError<E> {
    /// The model failed. Nothing was cached for the word.
    Model(E),
    /// A span is reversed or reaches past the text.
    BadSpan {
        /// The span's start.
        start: usize,
        /// The span's end.
        end: usize,
        /// The text's length.
        text_len: usize,
    },
    /// The ids of the next word, or of the text, do not fit in the whole output buffer.
    OutputTooSmall {
        /// How many ids the word has, or at least how many the text has.
        needed: usize,
    },
}

impl<E: fmt::Display> fmt::Display for EncodeError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(error) => write!(f, "the model failed: {error}"),
            Self::BadSpan { start, end, text_len } => {
                write!(f, "span {start}..{end} is not within a text of {text_len} bytes")
            }
            Self::OutputTooSmall { needed } => {
                write!(f, "the output buffer needs room for {needed} ids")
            }
        }
    }
}

// No `source`: the message holds the model's, and `E` may be a boxed error or a plain string.
impl<E: fmt::Debug + fmt::Display> Error for EncodeError<E> {}
