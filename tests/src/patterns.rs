//! The split patterns as tokenizers have them, run by a regex engine: the oracle for our rules.

use std::sync::LazyLock;

use fancy_regex::Regex;
use wordcache_core::rules::Pattern::{self, *};

/// GPT-2's.
pub const GPT2: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const WHITE: &str = r"\s*[\r\n]+|\s+(?!\S)|\s+";

fn llama(letters: &str, digits: &str, marks: &str) -> String {
    format!(
        r"{CONTRACTION}|[^\r\n\p{{L}}\p{{N}}]?{letters}+|\p{{N}}{digits}| ?[^\s\p{{L}}{marks}\p{{N}}]+[\r\n]*|{WHITE}"
    )
}

fn cased(without: &str, contraction: bool, digits: &str, slash: &str) -> String {
    let upper = format!(r"[\p{{Lu}}\p{{Lt}}\p{{Lm}}\p{{Lo}}\p{{M}}{without}]");
    let lower = format!(r"[\p{{Ll}}\p{{Lm}}\p{{Lo}}\p{{M}}{without}]");
    let (before, after) = (
        r"[^\r\n\p{L}\p{N}]?",
        if contraction { format!("{CONTRACTION}?") } else { String::new() },
    );
    format!(
        r"{before}{upper}*{lower}+{after}|{before}{upper}+{lower}*{after}|\p{{N}}{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n{slash}]*|{WHITE}"
    )
}

/// The regular expressions of a pattern, in the order in which they split a text.
pub fn sources(pattern: Pattern) -> Vec<String> {
    match pattern {
        Gpt2 => vec![GPT2.into()],
        Gpt2LoneDigits => vec![r"\p{N}".into(), GPT2.into()],
        Cl100k => vec![r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s".into()],
        Llama3 => vec![llama(r"\p{L}", "{1,3}", "")],
        Qwen2 => vec![llama(r"\p{L}", "", "")],
        Qwen35 => vec![llama(r"[\p{L}\p{M}]", "", r"\p{M}")],
        O200k => vec![cased("", true, "{1,3}", "/")],
        Tekken => vec![cased("", false, "", "/")],
        Kimi => vec![format!(r"[\p{{Han}}]+|{}", cased(r"&&[^\p{Han}]", true, "{1,3}", ""))],
        DeepSeek => vec![
            r"\p{N}{1,3}".into(),
            "[一-龥぀-ゟ゠-ヿ]+".into(),
            format!(r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{{|}}~][A-Za-z]+|[^\r\n\p{{L}}\p{{P}}\p{{S}}]?[\p{{L}}\p{{M}}]+| ?[\p{{P}}\p{{S}}]+[\r\n]*|{WHITE}"##),
        ],
    }
}

/// Every pattern. tiktoken's own is first, as no `tokenizer.json` has it.
pub const ALL: [Pattern; 10] =
    [Cl100k, Gpt2, Gpt2LoneDigits, Llama3, Qwen2, Qwen35, O200k, Tekken, Kimi, DeepSeek];

static COMPILED: LazyLock<[Vec<Regex>; 10]> = LazyLock::new(|| {
    ALL.map(|pattern| {
        sources(pattern).iter().map(|source| Regex::new(source).expect("valid")).collect()
    })
});

/// The words of `text`: the matches, and any text between them.
pub fn words(pattern: Pattern, text: &str) -> Vec<&str> {
    let regexes =
        &COMPILED[ALL.iter().position(|&known| known == pattern).expect("all are listed")];
    let mut words = vec![text];
    for regex in regexes {
        for mut rest in std::mem::take(&mut words) {
            while !rest.is_empty() {
                let found = regex.find(rest).expect("a short text").map(|found| found.range());
                let word;
                (word, rest) = rest.split_at(
                    found.map_or(rest.len(), |at| if at.start > 0 { at.start } else { at.end }),
                );
                words.push(word);
            }
        }
    }
    words
}
