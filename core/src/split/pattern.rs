//! The split patterns of byte-level BPE tokenizers, and the cuts that each allows.
//!
//! Every rule here cuts only where the pattern itself ends a match, and where the text before the
//! cut has the same matches once it stands alone. No pattern looks behind, so the text after the cut
//! has too. Any number of such cuts are therefore sound together. In the comments `¦` is the cut, and
//! a character is *solid* if it is not white space. `tests/tests/rules.rs` tries every rule on every
//! short string.

use super::rules::{Bytes, Rule, Rules, Words};

/// A regular expression, or a sequence of them, that tokenizers split text with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// GPT-2's.
    Gpt2,
    /// GPT-2's, once each digit has been split off, as in SmolLM and StarCoder.
    Gpt2LoneDigits,
    /// Either Llama 3's or tiktoken's cl100k, which keeps white space at the end of a text whole.
    Cl100k,
    /// Llama 3's.
    Llama3,
    /// Llama 3's with single digits.
    Qwen2,
    /// Qwen 2's with combining marks as letters.
    Qwen35,
    /// o200k's, which also splits where a small letter meets a capital.
    O200k,
    /// o200k's with single digits and no contractions.
    Tekken,
    /// o200k's with Chinese characters apart.
    Kimi,
    /// DeepSeek V3's three patterns: digits, then Chinese and Japanese, then the rest.
    DeepSeek,
}

const SPACE: Bytes = Bytes::of(b" ");
const BLANKS: Bytes = Bytes::of(b" \t");
const LINE_FEED: Bytes = Bytes::of(b"\n");
const LINE_ENDS: Bytes = Bytes::of(b"\r\n");
const APOSTROPHE: Bytes = Bytes::of(b"'");
const SLASH: Bytes = Bytes::of(b"/");
const ALPHANUMERIC: Bytes = Bytes::LETTERS.or(Bytes::DIGITS);

/// The first bytes of U+0400 to U+047F, which are all letters.
const CYRILLIC: Bytes = Bytes::of(b"\xD0\xD1");

/// The first bytes of the white space beyond ASCII.
const SPACE_FIRSTS: Bytes = Bytes::of(b"\xC2\xE1\xE2\xE3");

/// The first bytes of characters that are surely solid.
const SOLID_FIRSTS: Bytes = Bytes::GRAPHIC.or(Bytes::range(0xC0, 0xFF)).without(SPACE_FIRSTS);

/// Cuts after a solid character. All white space beyond ASCII is known by its last byte but one.
const fn after_solid(right: Bytes) -> Rule {
    let last_but_one = Bytes::ALL.without(SPACE_FIRSTS).without(Bytes::of(b"\x80\x81\x9A"));
    Rule::between(Bytes::GRAPHIC.or(Bytes::CONTINUATIONS), right).after(last_but_one)
}

impl Pattern {
    /// The rules for a tokenizer with this pattern. `nfc` says that it applies that normal form first,
    /// which changes nothing here: no cut is before a character that combines.
    pub const fn rules(self, nfc: bool) -> Rules {
        let words = Words::Matches { pattern: self, nfc };
        match self {
            Self::Gpt2 | Self::Gpt2LoneDigits => Rules::compile(&self.gpt2_list(), words, true),
            _ => Rules::compile(&self.cl100k_list(), words, true),
        }
    }

    /// The rules of the public constants. Qwen's tokenizers apply NFC first, and rules that allow for
    /// it also suit a tokenizer that does not.
    pub(super) const fn usual_rules(self) -> Rules {
        self.rules(matches!(self, Self::Qwen2 | Self::Qwen35))
    }

    /// The rules that cut only before a space, for a tokenizer that adds one to a text without it.
    pub const fn rules_before_spaces(self, nfc: bool) -> Rules {
        let list = [after_solid(SPACE), self.before_last(SPACE)];
        Rules::compile(&list, Words::Matches { pattern: self, nfc }, false)
    }

    /// `anything ¦ white solid`: the last of a run of white space is kept for what follows.
    const fn before_last(self, white: Bytes) -> Rule {
        Rule::between(Bytes::ALL, white).before(match self {
            // `\s++$` would join the run's line ends to the rest of it.
            Self::Cl100k => Bytes::NONE,
            // The run does not see a digit that was split off earlier, and any script may have some.
            Self::Gpt2LoneDigits | Self::DeepSeek => {
                Bytes::GRAPHIC.without(Bytes::DIGITS).or(CYRILLIC)
            }
            _ => SOLID_FIRSTS,
        })
    }

    const fn gpt2_list(self) -> [Rule; 7] {
        let white = BLANKS.or(LINE_ENDS);
        [
            after_solid(BLANKS),
            self.before_last(white),
            // Only a space joins what follows. After more white space, the cut would lengthen that run.
            Rule::between(white.without(SPACE), SOLID_FIRSTS).after(Bytes::GRAPHIC),
            // A mark could be cut from a line end too, but they make few pairs, and one chunk is quicker.
            Rule::between(ALPHANUMERIC, Bytes::PUNCTUATION.or(LINE_ENDS)),
            Rule::between(Bytes::LETTERS.or(Bytes::PUNCTUATION), Bytes::DIGITS),
            // An apostrophe may start a contraction.
            Rule::between(
                Bytes::GRAPHIC.without(Bytes::LETTERS).without(APOSTROPHE),
                Bytes::LETTERS,
            ),
            Rule::between(Bytes::CONTINUATIONS, Bytes::PUNCTUATION.or(LINE_ENDS)).after(CYRILLIC),
        ]
    }

    /// In these patterns one punctuation mark joins the letters after it, and any run of them joins
    /// the line ends after it. In o200k a contraction joins its word, and a slash joins a line end.
    const fn cl100k_list(self) -> [Rule; 8] {
        let after_word = Bytes::PUNCTUATION.without(APOSTROPHE).or(LINE_ENDS);
        let no_slash = Bytes::PUNCTUATION.without(SLASH);
        let capitals = if self.splits_case() { Bytes::range(b'A', b'Z') } else { Bytes::NONE };
        [
            after_solid(BLANKS),
            self.before_last(BLANKS),
            Rule::between(ALPHANUMERIC, after_word),
            Rule::between(Bytes::GRAPHIC.without(Bytes::DIGITS).or(LINE_FEED), Bytes::DIGITS),
            Rule::between(Bytes::DIGITS.or(LINE_FEED), Bytes::LETTERS.or(no_slash)),
            // This mark is part of a run, so it does not join the letters.
            Rule::between(Bytes::PUNCTUATION, Bytes::LETTERS).after(no_slash.or(SPACE)),
            Rule::between(Bytes::CONTINUATIONS, after_word).after(CYRILLIC),
            // Not in `'lL`, as contractions ignore case.
            Rule::between(Bytes::range(b'a', b'z'), capitals).after(Bytes::ALL.without(APOSTROPHE)),
        ]
    }

    /// Whether a word ends where a small letter meets a capital.
    pub(super) const fn splits_case(self) -> bool {
        matches!(self, Self::O200k | Self::Tekken | Self::Kimi)
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern::*;

    #[test]
    fn no_rule_is_left_out_for_want_of_classes() {
        for (pattern, count) in
            [(Gpt2, 7), (Gpt2LoneDigits, 7), (Llama3, 7), (O200k, 8), (DeepSeek, 7)]
        {
            assert_eq!(pattern.rules(false).count(), count, "{pattern:?}");
        }
    }
}
