//! Filling the window from the caller's spans, and cutting the words that would never come again.

use core::ops::Range;

use super::window::{self, WINDOW, Word};
use crate::cuts::Filter;
use crate::group::Group;
use crate::hash::{BLOCK, Hasher};
use crate::simd::Backend;

/// A longer word is cut without being looked up whole. Words between spaces are rarely this long.
const LONG: usize = 64;

/// A long word that is not ASCII is the mark of a script without spaces, where even the short runs
/// seldom repeat. So this many of the next words are cut straight away too...
const STREAK: u8 = 16;

/// ...unless they have at most this many bytes: two Chinese characters.
const SHORT: usize = 6;

pub(super) struct Intake<'t, S> {
    pub(super) text: &'t [u8],
    /// `None` once used up.
    spans: Option<S>,
    pub(super) cuts: Option<Filter<'t>>,
    /// The part of a cut word that did not fit in the last window.
    rest: Range<usize>,
    /// How many more words to cut straight away.
    streak: u8,
}

impl<'t, S: Iterator<Item = Range<usize>>> Intake<'t, S> {
    #[inline]
    pub(super) fn new(text: &'t [u8], spans: S) -> Self {
        Self { text, spans: Some(spans), cuts: None, rest: 0..0, streak: 0 }
    }

    #[inline]
    pub(super) fn is_done(&self) -> bool {
        self.spans.is_none()
    }

    /// Puts the next words in the window, hashed, and returns how many there are.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        backend: impl Backend,
        hasher: Hasher,
        groups: &[Group],
        words: &mut [Word; WINDOW],
    ) -> usize {
        // Moved to a local, so that it can live in registers.
        let Some(mut spans) = self.spans.take() else { return 0 };
        let (text, mut filled) = (self.text, 0);
        'window: loop {
            if let Some(cuts) = self.cuts
                && !self.rest.is_empty()
            {
                filled += self.cut(
                    cuts,
                    backend,
                    hasher,
                    groups,
                    words.get_mut(filled..).unwrap_or_default(),
                );
            }
            let ordinary = if self.streak > 0 { SHORT } else { BLOCK };
            while let Some(word) = words.get_mut(filled) {
                let Some(span) = spans.next() else { return filled };
                filled += 1;
                if word.set(span) <= ordinary {
                    window::hash(backend, &hasher, groups, text, word);
                    continue;
                }
                core::hint::cold_path();
                if self.cuts_now(word.span()) {
                    filled -= 1;
                    continue 'window;
                }
            }
            self.spans = Some(spans);
            return filled;
        }
    }

    /// Decides whether to cut a word that is longer than ordinary, and makes it `rest` if so.
    #[inline(always)]
    fn cuts_now(&mut self, span: Range<usize>) -> bool {
        let Some(word) = self.cuts.and(self.text.get(span.clone())) else { return false };
        if word.len() <= LONG && self.streak == 0 {
            return false;
        }
        let unspaced = word.len() > BLOCK && !word[word.len() / 2].is_ascii();
        self.streak = if unspaced { STREAK } else { self.streak.saturating_sub(1) };
        self.rest = span;
        true
    }

    /// Moves pieces from `rest` to `words`, and returns how many.
    #[inline(always)]
    fn cut(
        &mut self,
        cuts: Filter<'_>,
        backend: impl Backend,
        hasher: Hasher,
        groups: &[Group],
        words: &mut [Word],
    ) -> usize {
        let (base, text) = (self.rest.start, self.text);
        let rest = text.get(self.rest.clone()).unwrap_or_default();
        let mut ends = [0; WINDOW];
        let ends = cuts.piece_ends(rest, ends.get_mut(..words.len()).unwrap_or_default());
        let mut start = base;
        for (word, end) in words.iter_mut().zip(ends) {
            word.set(start..base + end);
            window::hash(backend, &hasher, groups, text, word);
            start = base + end;
        }
        self.rest.start = start;
        ends.len()
    }
}
