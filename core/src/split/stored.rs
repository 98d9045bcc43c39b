//! [`Rules`] in the form that the splitter reads, which may lie in an image.
//!
//! ```text
//! the class of each byte: 256 | the rule sets: 6 * 16 | family | pattern | NFC | unspaced | mark: u32
//! ```

use super::Pattern::{self, *};
use super::{Rules, Words};
use crate::le::{bytes_at, u32_at};
use crate::simd::RuleSets;

const SETS: usize = 256;
const FLAGS: usize = SETS + size_of::<RuleSets>();
const MARK: usize = FLAGS + 4;

/// The patterns by their stored numbers. A new one goes at the end.
const PATTERNS: [Pattern; 10] =
    [Gpt2, Gpt2LoneDigits, Cl100k, Llama3, Qwen2, Qwen35, O200k, Tekken, Kimi, DeepSeek];

#[derive(Clone, Copy)]
pub(crate) struct RulesView<'a> {
    pub(super) classes: &'a [u8; 256],
    pub(super) sets: &'a RuleSets,
    pub(crate) words: Words,
    pub(super) unspaced: bool,
}

impl Rules {
    #[inline]
    pub(crate) const fn view(&self) -> RulesView<'_> {
        RulesView {
            classes: &self.classes,
            sets: &self.sets,
            words: self.words,
            unspaced: self.unspaced,
        }
    }
}

impl<'a> RulesView<'a> {
    pub(crate) const STORED_LEN: usize = MARK + 4;

    #[inline]
    pub(crate) const fn read(bytes: &'a [u8]) -> Option<Self> {
        let Some((classes, rest)) = bytes.split_first_chunk() else { return None };
        let Some(sets) = rest.as_chunks().0.first_chunk() else { return None };
        let [family, pattern, nfc, unspaced] = bytes_at(bytes, FLAGS);
        let words = match (family, char::from_u32(u32_at(bytes, MARK))) {
            (0, _) => Words::Unknown,
            (1, _) if (pattern as usize) < PATTERNS.len() => {
                Words::Matches { pattern: PATTERNS[pattern as usize], nfc: nfc != 0 }
            }
            (2, Some(mark)) => Words::One { mark },
            _ => return None,
        };
        Some(Self { classes, sets, words, unspaced: unspaced != 0 })
    }

    /// Whether these are stored rules whose classes are under 16, and that never cut inside a character.
    pub(crate) const fn is_valid(bytes: &[u8]) -> bool {
        let Some(rules) = RulesView::read(bytes) else { return false };
        let mut byte = 0;
        while byte < 256 {
            let class = rules.classes[byte] as usize;
            if class >= 16 || byte >> 6 == 0b10 && rules.sets[4][class] != 0 {
                return false;
            }
            byte += 1;
        }
        bytes.len() == Self::STORED_LEN
    }

    pub(crate) fn write(&self, bytes: &mut [u8]) {
        let number = |pattern| {
            PATTERNS.iter().position(|&known| known == pattern).expect("every pattern is listed")
                as u8
        };
        let (family, pattern, nfc, mark) = match self.words {
            Words::Unknown => (0, 0, false, '\0'),
            Words::Matches { pattern, nfc } => (1, number(pattern), nfc, '\0'),
            Words::One { mark } => (2, 0, false, mark),
        };
        bytes[..SETS].copy_from_slice(self.classes);
        bytes[SETS..FLAGS].copy_from_slice(self.sets.as_flattened());
        bytes[FLAGS..MARK].copy_from_slice(&[family, pattern, nfc.into(), self.unspaced.into()]);
        bytes[MARK..].copy_from_slice(&u32::from(mark).to_le_bytes());
    }
}
