//! The steps before a tokenizer's model, told apart only as far as cutting a text depends on them.

use super::charsmap::Charsmap;

pub(crate) enum Normalizer {
    Nfc,
    Bert {
        isolates_chinese: bool,
    },
    /// Any other that keeps a space, turns tabs and line ends into nothing but white space, and lets
    /// nothing on one side of those affect the other: lower case, accents and the normal forms.
    ByCharacter,
    /// SentencePiece's `Precompiled`.
    Map(Charsmap),
    Replace {
        from: String,
        to: String,
    },
    /// Replaces each run of two or more spaces.
    CollapseSpaces {
        to: String,
    },
    StripRight,
    Prepend(String),
    Unknown,
}

impl Normalizer {
    pub(crate) fn map(charsmap: &[u8]) -> Self {
        Charsmap::read(charsmap).map_or(Self::Unknown, Self::Map)
    }

    pub(crate) fn replace_regex(pattern: &str, to: String) -> Self {
        if pattern == " {2,}" { Self::CollapseSpaces { to } } else { Self::Unknown }
    }

    pub(crate) fn strip(left: bool, right: bool) -> Self {
        if right && !left { Self::StripRight } else { Self::Unknown }
    }

    /// Whether this surely turns `text` into printable ASCII, and not into nothing.
    pub(super) fn keeps_solid(&self, text: &str) -> bool {
        let keeps = match self {
            Self::Map(map) => !map.changes_printable_ascii(),
            Self::Replace { from, to } => !from.is_ascii() || is_solid_ascii(to),
            Self::Prepend(_) | Self::Unknown => false,
            _ => true,
        };
        keeps && is_solid_ascii(text)
    }
}

fn is_solid_ascii(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// What marks the start of words, after the normalizers.
#[derive(Clone, Copy)]
pub(crate) enum Marker {
    None,
    /// Puts a space before a text that has none.
    PrefixSpace,
    /// Turns each space into `mark`, or with `drops_white_space` each run of any white space.
    Metaspace {
        mark: char,
        prepend: Prepend,
        drops_white_space: bool,
    },
}

/// Which texts between added tokens a `Metaspace` puts its mark before, if they have none.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Deserialize), serde(rename_all = "lowercase"))]
pub(crate) enum Prepend {
    Always,
    First,
    Never,
}

pub(crate) enum Split {
    /// Into the matches of a regular expression, and any text between them.
    Matches(String),
    /// At a string, which with `starts_word` goes with the text after it.
    At {
        literal: String,
        starts_word: bool,
    },
    LoneDigits,
    /// At white space, which it drops, and perhaps at other places.
    WhiteSpace,
    /// At white space, which it drops, and around each punctuation mark.
    Bert,
    /// In some other way that depends only on the text that it is given.
    Other,
    #[cfg_attr(not(feature = "json"), expect(dead_code, reason = "only a file can hold one"))]
    Unknown,
}
