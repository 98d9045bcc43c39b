//! Cutting long numbers, which seldom repeat, into groups of three digits, which do.
//!
//! Every pattern but GPT-2's takes digits one or three at a time, from the start of their run. No
//! rule can find those cuts, as that start may be any distance back.

use super::pattern::Pattern;
use super::rules::Words;
use super::{RulesView, Start};
use crate::simd::{Backend, Line};

pub(super) struct Digits {
    /// The ASCII digits of the coming line.
    digits: u64,
    /// The cuts early in that line that the last one led to.
    carried: u64,
    start: Start,
}

impl Digits {
    /// Starts at the first line of a text, if the rules allow these cuts.
    #[inline(always)]
    pub(super) fn new(
        backend: impl Backend,
        rules: &RulesView<'_>,
        line: &Line,
        start: Start,
    ) -> Option<Self> {
        let groups =
            matches!(rules.words, Words::Matches { pattern, .. } if pattern != Pattern::Gpt2);
        (groups && rules.unspaced).then(
            #[inline(always)]
            || Self { digits: backend.in_range(line, b'0', b'9'), carried: 0, start },
        )
    }

    /// The cuts in `line`, which starts at `base`.
    #[inline(always)]
    pub(super) fn cuts(
        &mut self,
        backend: impl Backend,
        text: &[u8],
        base: usize,
        [line, next]: [&Line; 2],
    ) -> u64 {
        let later = backend.in_range(next, b'0', b'9');
        let digits = core::mem::replace(&mut self.digits, later);
        let mut cuts = core::mem::take(&mut self.carried);
        // Where five digits start. Four are left whole, as most are years.
        let ahead = |by: u32| digits >> by | later << (64 - by);
        let long = digits & ahead(1) & ahead(2) & ahead(3) & ahead(4);
        if long == 0 {
            return cuts;
        }
        // Any other script may have numerals, so only an ASCII character proves that a run starts.
        let before = text.get(base.wrapping_sub(1));
        let opens = before
            .map_or(self.start == Start::Known, |byte| byte.is_ascii() && !byte.is_ascii_digit());
        let starts = (backend.in_range(line, 0, 0x7F) & !digits) << 1 | u64::from(opens);
        let mut groups = (starts | cuts) & long;
        while groups != 0 {
            cuts |= groups << 3;
            self.carried |= groups >> 61;
            groups = groups << 3 & long;
        }
        cuts
    }
}
