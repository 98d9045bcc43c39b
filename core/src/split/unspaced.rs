//! Cutting text in scripts without spaces: Chinese, Japanese, Thai and Lao.
//!
//! Two kinds of cut are sound there. One is where the pattern ends a word, such as between a letter
//! and a comma. The other is inside a word, where no token spans the two characters. The argument
//! for that is at [`Cuts`](crate::Cuts), but here each side must also split as it did before.

use super::chars::{decode, kind_at};
use super::cuts::Filter;
use super::kinds::*;
use super::rules::Words;
use crate::simd::{Backend, Line};

/// What we remember from one line of a text to the next.
#[derive(Default)]
pub(super) struct Unspaced {
    /// Places early in the next line that follow a character of such a script.
    carried: u64,
    /// Where the last character that we looked at ends, and its kind and length.
    last: (usize, Kind, usize),
    /// Whether the current word may have had a small letter. In o200k it then ends at the next
    /// capital, which the part after a cut would not know.
    after_small_letter: bool,
}

impl Unspaced {
    /// The places in a line that are next to a character of such a script.
    #[inline(always)]
    pub(super) fn places(&mut self, backend: impl Backend, line: &Line) -> u64 {
        let mut firsts = backend.in_range(line, 0xE0, 0xEF);
        if firsts != 0 {
            let thai = backend.in_range(line, 0xE0, 0xE0) & backend.in_range(line, 0xB8, 0xBB) >> 1;
            firsts = backend.in_range(line, 0xE3, 0xE9) | backend.in_range(line, 0xEF, 0xEF) | thai;
        }
        firsts | firsts << 3 | core::mem::replace(&mut self.carried, firsts >> 61)
    }

    /// Those of the `places` in the line from `base` where a cut is sound.
    #[inline(always)]
    pub(super) fn cuts(
        &mut self,
        (words, filter): (Words, Option<Filter<'_>>),
        text: &[u8],
        base: usize,
        mut places: u64,
    ) -> u64 {
        let (nfc, splits_case) = match words {
            Words::Matches { pattern, nfc } => (nfc, pattern.splits_case()),
            _ => (false, false),
        };
        let mut cuts = 0;
        while places != 0 {
            let bit = places.trailing_zeros();
            places &= places - 1;
            let at = base + bit as usize;
            if self.last.0 != at {
                self.look_back(text, at, nfc);
            }
            let ((_, left, left_len), (right, len)) = (self.last, kind_at(text, at, nfc));
            self.last = (at + len, right, len);
            if left & (CASELESS | HAN | MARK) == 0 {
                // The start of the text is an unknown character of no length.
                self.after_small_letter = left & LOWER != 0 || left == UNKNOWN && left_len > 0;
            }
            let unspanned = || filter.is_some_and(|filter| filter.can_cut(text, at - left_len, at));
            let sound = if let Words::One { mark } = words {
                // The filter knows the mark only as a space.
                let is_mark =
                    |at| text.get(at..).and_then(decode).is_some_and(|c| c.0 == mark.into());
                !is_mark(at - left_len) && !is_mark(at) && unspanned()
            } else if right & (CASELESS | HAN) != 0 && left & (CASELESS | HAN | MARK | PUNCT) != 0 {
                // NFC could join a mark to the right character, and a token may span the result.
                let stays = !nfc || matches!(kind_at(text, at + len, nfc), (1.., _) | (_, 0));
                !(splits_case && self.after_small_letter) && stays && unspanned()
            } else if left & (CASELESS | HAN) != 0 {
                right & (PUNCT | DIGIT | WHITE) != 0 && text.get(at) != Some(&b'\'')
            } else {
                left & DIGIT != 0 && right & (LETTER | PUNCT) != 0
            };
            cuts |= u64::from(sound) << bit;
        }
        cuts
    }

    /// Reads the character before `at`, of whose word we know nothing.
    fn look_back(&mut self, text: &[u8], at: usize, nfc: bool) {
        let start =
            text.get(..at).and_then(|before| before.iter().rposition(|byte| byte >> 6 != 0b10));
        let (kind, len) = start.map_or((UNKNOWN, 0), |start| kind_at(text, start, nfc));
        (self.last, self.after_small_letter) = ((at, kind, len), true);
    }
}
