//! Recognizing the split pattern of a byte-level BPE among its pre-tokenizers.

use wordcache_core::rules::{Pattern, is_same_regex, pattern_in_file};

use super::Split;

const DEEPSEEK: [&str; 3] = [
    r"\p{N}{1,3}",
    "[一-龥぀-ゟ゠-ヿ]+",
    r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"##,
];

pub(super) fn recognize(splits: &[Split]) -> Option<Pattern> {
    match splits {
        [Split::Matches(only)] => pattern_in_file(only),
        [Split::LoneDigits, Split::Matches(rest)] => {
            (pattern_in_file(rest)? == Pattern::Gpt2).then_some(Pattern::Gpt2LoneDigits)
        }
        [Split::Matches(a), Split::Matches(b), Split::Matches(c)] => {
            let mut regexes = [a, b, c].into_iter().zip(DEEPSEEK);
            regexes.all(|(regex, known)| is_same_regex(regex, known)).then_some(Pattern::DeepSeek)
        }
        _ => None,
    }
}
