//! The regular expressions that we have rules for, as tokenizers write them.

use core::{error::Error, fmt};

use super::Pattern::{self, *};
use super::Rules;

/// The one that a `ByteLevel` pre-tokenizer has built in.
pub const GPT2_REGEX: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

/// Every regex engine reads these alike.
#[rustfmt::skip]
const PORTABLE: [(Pattern, &str); 7] = [
    (Gpt2, GPT2_REGEX),
    (Llama3, r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"),
    (Qwen2, r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"),
    (Qwen35, r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"),
    (O200k, r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"),
    (Tekken, r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"),
    (Kimi, r"[\p{Han}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"),
];

/// tiktoken's spellings, new and old. They are kept apart because the engine of `tokenizers` 0.x gives
/// `{1,3}+` and `$` other meanings, so they prove nothing in a `tokenizer.json`.
#[rustfmt::skip]
const TIKTOKEN: [(Pattern, &str); 4] = [
    (Gpt2, r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"),
    (Gpt2, r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"),
    (Cl100k, r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"),
    (Llama3, r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"),
];

/// Whether `regex` is `known`, which has line ends as escapes. `regex` may also have them as themselves.
pub fn is_same_regex(regex: &str, known: &str) -> bool {
    let rest = regex.bytes().try_fold(known.as_bytes(), |known, byte| match (byte, known) {
        (b'\r', [b'\\', b'r', rest @ ..]) | (b'\n', [b'\\', b'n', rest @ ..]) => Some(rest),
        (_, [first, rest @ ..]) if byte == *first => Some(rest),
        _ => None,
    });
    rest.is_some_and(<[u8]>::is_empty)
}

fn find(list: &[(Pattern, &str)], regex: &str) -> Option<Pattern> {
    list.iter().find(|(_, known)| is_same_regex(regex, known)).map(|known| known.0)
}

/// The pattern of a regular expression in a `tokenizer.json`. Its matches cover every text.
pub fn pattern_in_file(regex: &str) -> Option<Pattern> {
    find(&PORTABLE, regex)
}

pub(super) fn rules_of(regex: &str) -> Result<Rules, UnknownPattern> {
    let pattern = pattern_in_file(regex).or_else(|| find(&TIKTOKEN, regex));
    pattern.map(Pattern::usual_rules).ok_or(UnknownPattern)
}

/// [`Rules::from_pattern`] has no rules for that regular expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct UnknownPattern;

impl fmt::Display for UnknownPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "the regex is not that of GPT-2, cl100k, o200k, Llama 3, Qwen, Tekken or Kimi, and the \
             rules of a similar one would give wrong ids",
        )
    }
}

impl Error for UnknownPattern {}
