//! Cutting text in scripts without spaces: Chinese, Japanese, Thai and Lao.
//!
//! Two kinds of cut are sound there. One is where the pattern ends a word, such as between a letter
//! and a comma. The other is inside a word, where no token spans the two characters. The argument
//! for that is at [`Cuts`](crate::Cuts), but here each side must also split as it did before.
//!
//! Most places lie between two *common* characters: Chinese ones, kana, and three punctuation marks.
//! Vectors find those, and only the filter is asked about them. The rest are looked at one by one.

use super::chars::{decode, is_virama, kind_at};
use super::cuts::Filter;
use super::kinds::*;
use super::rules::Words;
use super::{Start, line_at};
use crate::simd::{Backend, Line};

pub(super) struct Unspaced<'a> {
    words: Words,
    filter: Option<Filter<'a>>,
    nfc: bool,
    splits_case: bool,
    /// The places early in the next line that follow a character of such a script, a common letter
    /// and a common punctuation mark.
    carried: [u64; 3],
    /// Whether the current word may have had a small letter, in a pattern that splits by case. The
    /// word then ends at the next capital, which the part after a cut would not know.
    after_small_letter: bool,
}

impl<'a> Unspaced<'a> {
    #[inline(always)]
    pub(super) fn new(words: Words, filter: Option<Filter<'a>>, start: Start) -> Self {
        let (nfc, splits_case) = match words {
            Words::Matches { pattern, nfc } => (nfc, pattern.splits_case()),
            _ => (false, false),
        };
        let after_small_letter = splits_case && start == Start::Midway;
        Self { words, filter, nfc, splits_case, carried: [0; 3], after_small_letter }
    }

    /// Whether the last line left no place for the next one to look at.
    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.carried[0] == 0
    }

    /// The sound cuts in `line`, which starts at `base`, that are next to a character of such a script.
    #[inline(always)]
    pub(super) fn cuts(
        &mut self,
        backend: impl Backend,
        text: &[u8],
        base: usize,
        line: &Line,
    ) -> u64 {
        let first = |low, high| backend.in_range(line, low, high);
        if first(0xE0, 0xEF) | self.carried[0] == 0 {
            return 0;
        }
        let later = [line_at(backend, text, base + 1), line_at(backend, text, base + 2)];
        let second = |low, high| backend.in_range(&later[0], low, high);
        let third = |low, high| backend.in_range(&later[1], low, high);
        let starts = first(0xE3, 0xE9) | first(0xEF, 0xEF) | first(0xE0, 0xE0) & second(0xB8, 0xBB);
        if starts | self.carried[0] == 0 {
            return 0;
        }
        let han = first(0xE5, 0xE8)
            | first(0xE4, 0xE4) & second(0xB8, 0xBF)
            | first(0xE9, 0xE9) & second(0x80, 0xBD);
        let kana = second(0x81, 0x81) & third(0x81, 0xBF)
            | second(0x82, 0x82) & !third(0x95, 0xA0)
            | second(0x83, 0x83) & (third(0x80, 0xBA) | third(0xBC, 0xBC));
        let letters = han | first(0xE3, 0xE3) & kana;
        let marks = first(0xE3, 0xE3) & second(0x80, 0x80) & third(0x81, 0x82)
            | first(0xEF, 0xEF) & second(0xBC, 0xBC) & third(0x8C, 0x8C);
        let carried =
            core::mem::replace(&mut self.carried, [starts >> 61, letters >> 61, marks >> 61]);
        let (after_letter, after_mark) = (letters << 3 | carried[1], marks << 3 | carried[2]);

        // NFC could join a combining mark to the right character, and a token may span the result.
        let stays = if self.nfc { (letters | marks) >> 3 } else { u64::MAX };
        let common = letters & stays & (after_letter | after_mark) | marks & after_letter;
        let (mut places, mut cuts, mut to_ask) = (starts | starts << 3 | carried[0], 0, 0);
        while places != 0 {
            let rare = if self.after_small_letter { places } else { places & !common };
            let earlier = places & !rare & rare.wrapping_sub(1);
            to_ask |= earlier;
            if rare != 0 {
                let bit = rare.trailing_zeros();
                let follows = (starts << 3 | carried[0]) >> bit & 1 == 1;
                cuts |= u64::from(self.is_sound(text, base + bit as usize, follows)) << bit;
            }
            places &= !(earlier | rare & rare.wrapping_neg());
        }
        if let Words::Matches { .. } = self.words {
            cuts |= to_ask & marks;
            to_ask &= !marks;
        }
        if let Some(filter) = self.filter {
            while to_ask != 0 {
                let bit = to_ask.trailing_zeros();
                to_ask &= to_ask - 1;
                cuts |= u64::from(filter.can_cut_wide(text, base + bit as usize)) << bit;
            }
        }
        cuts
    }

    /// Whether a cut at `at` is sound. `follows` says that we have also seen the place before it.
    #[inline]
    fn is_sound(&mut self, text: &[u8], at: usize, follows: bool) -> bool {
        let before = text.get(..at).unwrap_or_default();
        let Some(start) = before.iter().rposition(|byte| byte >> 6 != 0b10) else { return false };
        let unsure = RECASED | if self.nfc { UNSTABLE } else { 0 };
        let (left, (right, len)) = (kind_at(text, start, unsure).0, kind_at(text, at, unsure));
        self.after_small_letter = self.splits_case
            && match left & (CASELESS | HAN | MARK) {
                0 => left & LOWER != 0 || left == UNKNOWN,
                _ => self.after_small_letter || !follows,
            };
        let unspanned = || self.filter.is_some_and(|filter| filter.can_cut(text, start, at));
        if let Words::One { mark } = self.words {
            // The filter knows the mark only as a space.
            let is_mark = |at| text.get(at..).and_then(decode).is_some_and(|c| c.0 == mark.into());
            !is_mark(start) && !is_mark(at) && unspanned()
        } else if right & (CASELESS | HAN) != 0 && left & (CASELESS | HAN | MARK | PUNCT) != 0 {
            // NFC must leave the same two characters beside the cut, or the filter has misled us.
            let is_known = matches!(kind_at(text, at + len, unsure), (1.., _) | (_, 0));
            let stays =
                !self.nfc || is_known && !is_virama(text, start) && !is_virama(text, at + len);
            !self.after_small_letter && stays && unspanned()
        } else if left & (CASELESS | HAN) != 0 {
            right & (PUNCT | DIGIT | WHITE) != 0 && text.get(at) != Some(&b'\'')
        } else {
            left & DIGIT != 0 && right & (LETTER | PUNCT) != 0
        }
    }
}
