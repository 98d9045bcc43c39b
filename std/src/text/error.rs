//! What can go wrong in making a [`TextCache`](crate::TextCache).

use std::{error::Error, fmt};

use crate::{ImageError, MergesError, SizeError};

/// Why a [`TextCache`](crate::TextCache) could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextCacheError {
    /// The bytes are not a `tokenizer.json`. It holds the parser's message.
    NotTokenizerJson(String),
    /// A budget is too small.
    Limits(SizeError),
    /// The vocabulary that was given cannot be that of a BPE model.
    Vocabulary(MergesError),
    /// The image cannot be used.
    Image(ImageError),
    /// The tokenizer failed on the simplest text. It holds the tokenizer's error, as `Debug` shows it.
    Tokenizer(String),
    /// The tokenizer pads its ids.
    Pads {
        /// The length that it pads one word to.
        length: usize,
    },
    /// The tokenizer truncates its ids.
    Truncates {
        /// The most ids that it gives.
        length: usize,
    },
    /// The tokenizer adds tokens such as BOS and EOS to every text.
    AddsTokens {
        /// How many.
        count: usize,
    },
    /// The tokenizer does not fit the rules, special tokens, vocabulary or file that were given.
    Disagrees {
        /// The start of a text of ours that showed it.
        text: String,
    },
}

impl fmt::Display for TextCacheError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotTokenizerJson(cause) => write!(f, "this is not a tokenizer.json: {cause}"),
            Self::Limits(error) => error.fmt(f),
            Self::Vocabulary(error) => write!(f, "the vocabulary cannot be used: {error}"),
            Self::Image(error) => error.fmt(f),
            Self::Tokenizer(error) => write!(f, "the tokenizer failed on a simple text: {error}"),
            Self::Pads { length } => write!(
                f,
                "the tokenizer pads to {length} ids: turn its padding off, and its truncation too"
            ),
            Self::Truncates { length } => {
                write!(f, "the tokenizer truncates to {length} ids: turn its truncation off")
            }
            Self::AddsTokens { count } => write!(
                f,
                "the tokenizer adds {count} special tokens, such as BOS or EOS, to every text: have it \
                 add none, and call `encode_framed_into` to get them"
            ),
            Self::Disagrees { text } => write!(
                f,
                "the tokenizer gives other ids for {text:?} than for its parts: it does not fit the \
                 rules, special tokens, vocabulary or tokenizer.json that were given"
            ),
        }
    }
}

impl Error for TextCacheError {}
