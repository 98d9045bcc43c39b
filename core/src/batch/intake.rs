//! Filling the window from the caller's spans, and cutting the words that would never come again.

use core::ops::Range;

use super::text::Text;
use super::window::{self, WINDOW, Word};
use crate::cuts::Filter;
use crate::hash::Hasher;
use crate::no_panic::Invariant;
use crate::simd::{BLOCK, Backend, dispatch};
use crate::table::State;
use crate::table::group::Group;

/// A longer word is cut without being looked up whole. Words between spaces are rarely this long.
const LONG: usize = 64;

/// In a script without spaces, even short runs seldom repeat. So once such a run is longer than a
/// block, the next words are cut without being looked up whole. That stops after this many words
/// in a row of another script.
const STREAK: u8 = 8;

/// A word of at most this many bytes (two Chinese characters) is always looked up whole.
const SHORT: usize = 6;

pub(super) struct Intake<'t, S> {
    pub(super) text: Text<'t>,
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
        Self { text: Text::new(text), spans: Some(spans), cuts: None, rest: 0..0, streak: 0 }
    }

    #[inline]
    pub(super) fn is_done(&self) -> bool {
        self.spans.is_none()
    }

    /// Puts the next words in the window, hashed, and returns how many there are.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        state: &State,
        groups: &[Group],
        words: &mut [Word; WINDOW],
    ) -> usize {
        let mut filled = 0;
        while let Some(free @ [_, ..]) = words.get_mut(filled..)
            && !self.is_done()
        {
            filled += match self.cuts {
                Some(cuts) if !self.rest.is_empty() => dispatch!(state.cpu, |backend| self.cut(
                    cuts,
                    backend,
                    state.hasher,
                    groups,
                    free
                )),
                _ => dispatch!(state.cpu, |backend| self.take(backend, state.hasher, groups, free)),
            };
        }
        filled
    }

    /// Moves spans to `words`, up to one that is to be cut, and returns how many.
    #[inline(always)]
    fn take(
        &mut self,
        backend: impl Backend,
        hasher: Hasher,
        groups: &[Group],
        words: &mut [Word],
    ) -> usize {
        // Moved to a local, so that it can live in registers.
        let Some(mut spans) = self.spans.take() else { return 0 };
        let (text, ordinary) = (self.text.blocks(), if self.streak > 0 { SHORT } else { BLOCK });
        let mut taken = words.len();
        for (index, word) in words.iter_mut().enumerate() {
            let Some(span) = spans.next() else { return index };
            if word.set(span) > ordinary {
                core::hint::cold_path();
                taken = index + usize::from(!self.cuts_now(word.span()));
                break;
            }
            window::hash(backend, &hasher, groups, text, word);
        }
        self.spans = Some(spans);
        taken
    }

    /// Decides whether to cut a word that is longer than ordinary, and makes it `rest` if so.
    #[inline(always)]
    fn cuts_now(&mut self, span: Range<usize>) -> bool {
        let Some(word) = self.cuts.and(self.text.bytes.get(span.clone())) else { return false };
        // The last character is Han or kana, or the word is long and in some other script.
        let unspaced = matches!(word, [.., 0xE3..=0xE9, _, _])
            || word.len() > LONG && matches!(word.get(word.len() / 2), Some(0x80..));
        if !unspaced && word.len() <= LONG && self.streak == 0 {
            return false;
        }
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
        let (base, text) = (self.rest.start, self.text.blocks());
        let rest = self.text.bytes.get(self.rest.clone()).sure();
        let mut ends = [0; WINDOW];
        let ends = cuts.piece_ends(rest, ends.get_mut(..words.len()).sure());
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
