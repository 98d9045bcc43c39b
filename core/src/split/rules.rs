//! Where raw text can be cut: sets of bytes, rules made of them, and their compiled form.

use core::fmt;

use super::pattern::Pattern;
use super::regexes::{self, UnknownPattern};
use crate::simd::RuleSets;

/// A set of byte values.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Bytes([u128; 2]);

impl Bytes {
    /// No byte.
    pub const NONE: Self = Self([0; 2]);
    /// Every byte.
    pub const ALL: Self = Self([u128::MAX; 2]);
    /// The ASCII letters.
    pub const LETTERS: Self = Self::range(b'a', b'z').or(Self::range(b'A', b'Z'));
    /// The ASCII digits.
    pub const DIGITS: Self = Self::range(b'0', b'9');
    /// The printable ASCII characters other than the space.
    pub const GRAPHIC: Self = Self::range(b'!', b'~');
    /// The ASCII punctuation marks and symbols.
    pub const PUNCTUATION: Self = Self::GRAPHIC.without(Self::LETTERS).without(Self::DIGITS);
    /// The bytes of a UTF-8 character after its first.
    pub const CONTINUATIONS: Self = Self::range(0x80, 0xBF);

    /// These bytes.
    pub const fn of(mut bytes: &[u8]) -> Self {
        let mut set = Self::NONE;
        while let [byte, rest @ ..] = bytes {
            set.0[*byte as usize / 128] |= 1 << (*byte % 128);
            bytes = rest;
        }
        set
    }

    /// The bytes from `first` to `last`.
    pub const fn range(first: u8, mut last: u8) -> Self {
        let mut set = Self::of(&[first]);
        while last > first {
            set = set.or(Self::of(&[last]));
            last -= 1;
        }
        set
    }

    /// The bytes that are in either set.
    pub const fn or(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }

    /// The bytes of this set that are not in the other.
    pub const fn without(self, other: Self) -> Self {
        Self([self.0[0] & !other.0[0], self.0[1] & !other.0[1]])
    }

    /// Whether the byte is in the set.
    pub const fn contains(self, byte: u8) -> bool {
        self.0[byte as usize / 128] >> (byte % 128) & 1 == 1
    }
}

/// Allows a cut where each of the four bytes before it and the two after it is in its own set.
/// Places outside the text count as holding 0.
#[derive(Clone, Copy, Debug)]
pub struct Rule([Bytes; 6]);

impl Rule {
    /// Cuts between a byte of `left` and one of `right`, but never inside a character.
    pub const fn between(left: Bytes, right: Bytes) -> Self {
        let any = Bytes::ALL;
        Self([any, any, any, left, right.without(Bytes::CONTINUATIONS), any])
    }

    /// Also asks for one of these bytes before the left one.
    pub const fn after(mut self, bytes: Bytes) -> Self {
        self.0[2] = bytes;
        self
    }

    /// Also asks for these two bytes before the left one.
    pub const fn after_two(mut self, first: Bytes, second: Bytes) -> Self {
        self.0[1] = first;
        self.after(second)
    }

    /// Also asks for these three bytes before the left one.
    pub const fn after_three(mut self, first: Bytes, second: Bytes, third: Bytes) -> Self {
        self.0[0] = first;
        self.after_two(second, third)
    }

    /// Also asks for one of these bytes after the right one.
    pub const fn before(mut self, bytes: Bytes) -> Self {
        self.0[5] = bytes;
        self
    }
}

/// What is known of the words that a tokenizer hands to its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Words {
    /// Nothing.
    Unknown,
    /// They are the matches of this pattern. With `nfc`, the text is put in that normal form first.
    #[expect(missing_docs)]
    Matches { pattern: Pattern, nfc: bool },
    /// The whole text is one word, in which `mark` means the same as a space.
    #[expect(missing_docs)]
    One { mark: char },
}

/// Where raw text can be cut so that a tokenizer gives the same ids for the parts as for the whole.
///
/// The parts are called *chunks*. Most are one word, with the space or punctuation before it. Rules
/// look only at the few bytes around a cut, and leave it out wherever those do not prove it sound:
/// a missed cut lowers the hit rate, and does nothing else.
///
/// Each constant suits a tokenizer that splits text with that pattern, encodes each match alone,
/// and does nothing else: it has no normalizer but Qwen's, adds no prefix and knows no special tokens.
///
/// ```
/// use wordcache_core::{Rules, TextPlan};
///
/// let text = "Hello, wide world!\n";
/// let chunks: Vec<&str> = TextPlan::new(&Rules::O200K).chunks(text).map(|span| &text[span]).collect();
/// assert_eq!(chunks, ["Hello", ",", " wide", " world", "!\n"]);
/// ```
#[derive(Clone)]
pub struct Rules {
    /// Bytes that every rule treats alike share a class. There are at most 16.
    pub(super) classes: [u8; 256],
    pub(super) sets: RuleSets,
    pub(crate) words: Words,
    /// Whether text in a script without spaces may also be cut between characters.
    pub(super) unspaced: bool,
}

impl Rules {
    /// For GPT-2 and RoBERTa, and for tiktoken's `r50k_base` and `p50k_base`.
    pub const GPT2: Self = Pattern::Gpt2.usual_rules();

    /// For SmolLM and StarCoder, which split off each digit and then use GPT-2's pattern.
    pub const GPT2_LONE_DIGITS: Self = Pattern::Gpt2LoneDigits.usual_rules();

    /// For tiktoken's `cl100k_base`, as in GPT-3.5 and GPT-4. It also suits Llama 3.
    pub const CL100K: Self = Pattern::Cl100k.usual_rules();

    /// For Llama 3 and Phi-4. It cuts more white space than [`CL100K`](Self::CL100K) may.
    pub const LLAMA3: Self = Pattern::Llama3.usual_rules();

    /// For Qwen 1 to 3 and StableLM 2, with or without NFC.
    pub const QWEN2: Self = Pattern::Qwen2.usual_rules();

    /// For Qwen 3.5, with or without NFC.
    pub const QWEN35: Self = Pattern::Qwen35.usual_rules();

    /// For tiktoken's `o200k_base` and `o200k_harmony`, as in GPT-4o and GPT-OSS.
    pub const O200K: Self = Pattern::O200k.usual_rules();

    /// For Mistral's Tekken.
    pub const TEKKEN: Self = Pattern::Tekken.usual_rules();

    /// For Kimi K2.
    pub const KIMI: Self = Pattern::Kimi.usual_rules();

    /// For DeepSeek V3, which splits by three regular expressions in turn.
    pub const DEEPSEEK: Self = Pattern::DeepSeek.usual_rules();

    /// The rules for the regular expression that your tokenizer splits with, such as tiktoken's `pat_str`.
    /// Prefer this to guessing a constant, as patterns that look alike give different ids.
    ///
    /// ```
    /// use wordcache_core::Rules;
    ///
    /// let gpt2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
    /// assert!(Rules::from_pattern(gpt2).is_ok() && Rules::from_pattern(r"\w+").is_err());
    /// ```
    ///
    /// # Errors
    /// [`UnknownPattern`] unless it is the pattern of one of the constants, as its model or tiktoken
    /// writes it.
    pub fn from_pattern(regex: &str) -> Result<Self, UnknownPattern> {
        regexes::rules_of(regex)
    }

    /// Compiles a list of rules. A rule is left out if eight are in already, or if it would tell
    /// more than 16 classes of bytes apart, so put the most useful first.
    #[doc(hidden)]
    pub const fn compile(mut list: &[Rule], words: Words, unspaced: bool) -> Self {
        let mut rules = Self { classes: [0; 256], sets: [[0; 16]; 6], words, unspaced };
        let mut bit = 1u8;
        while let [rule, rest @ ..] = list {
            if let Some(refined) = rules.with_rule(rule, bit) {
                (rules, bit) = (refined, bit << 1);
            }
            list = rest;
        }
        rules
    }

    /// Adds a rule as `bit`, and splits each class whose bytes it tells apart.
    const fn with_rule(&self, rule: &Rule, bit: u8) -> Option<Self> {
        let mut new = Self { classes: [0; 256], sets: [[0; 16]; 6], ..*self };
        // For each old class and each choice of the rule's sets, the new class.
        let mut children = [[None::<u8>; 64]; 16];
        let (mut count, mut byte) = (0, 0);
        while byte < 256 {
            let (old, mut choice, mut place) = (self.classes[byte] as usize, 0, 0);
            while place < 6 {
                choice |= (rule.0[place].contains(byte as u8) as usize) << place;
                place += 1;
            }
            new.classes[byte] = match children[old][choice] {
                Some(class) => class,
                None if count == 16 => return None,
                None => {
                    while place > 0 {
                        place -= 1;
                        new.sets[place][count] =
                            self.sets[place][old] | (bit * (choice >> place & 1) as u8);
                    }
                    children[old][choice] = Some(count as u8);
                    count += 1;
                    count as u8 - 1
                }
            };
            byte += 1;
        }
        Some(new)
    }

    /// How many rules were compiled.
    #[cfg(test)]
    pub(super) fn count(&self) -> u32 {
        self.sets[4].iter().fold(0, |rules, set| rules | set).count_ones()
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rules").field("words", &self.words).finish_non_exhaustive()
    }
}
