//! Filling the window from the caller's spans, and cutting the words that would never come again.

use core::ops::Range;

use super::window::{Spans, WINDOW};
use crate::no_panic::Invariant;
use crate::simd::BLOCK;
use crate::simd::text::Text;
use crate::split::Filter;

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
    starts: [u32; WINDOW],
    ends: [u32; WINDOW],
    /// The window's last span, if it does not fit in 32 bits.
    far: Option<Range<usize>>,
}

/// Stands in the window for the `far` span. It is reversed, so the passes stop at it.
const FAR: Range<u32> = Range { start: u32::MAX, end: 0 };

impl<'t, S: Iterator<Item = Range<usize>>> Intake<'t, S> {
    #[inline]
    pub(super) fn new(text: &'t [u8], spans: S) -> Self {
        Self {
            text: Text::new(text),
            spans: Some(spans),
            cuts: None,
            rest: 0..0,
            streak: 0,
            starts: [0; _],
            ends: [0; _],
            far: None,
        }
    }

    #[inline]
    pub(super) fn is_done(&self) -> bool {
        self.spans.is_none()
    }

    #[inline(always)]
    pub(super) fn spans(&self) -> Spans<'_> {
        Spans { text: self.text.blocks(), starts: &self.starts, ends: &self.ends }
    }

    /// The span of this word of the window.
    #[inline(always)]
    pub(super) fn span(&self, word: usize) -> Range<usize> {
        match (self.starts[word % WINDOW]..self.ends[word % WINDOW], &self.far) {
            (FAR, Some(far)) if usize::BITS > 32 => far.clone(),
            (span, _) => span.start as usize..span.end as usize,
        }
    }

    /// Puts the next words in the window, and returns how many there are.
    #[inline]
    pub(super) fn fill(&mut self) -> usize {
        let mut filled = 0;
        self.far = None;
        while filled < WINDOW && !self.is_done() && self.far.is_none() {
            filled = match self.cuts {
                Some(cuts) if !self.rest.is_empty() => self.cut(cuts, filled),
                _ => self.take(filled),
            };
        }
        filled
    }

    /// Moves spans to the window from `first` on, up to one that is to be cut. Returns where it got to.
    #[inline(always)]
    fn take(&mut self, first: usize) -> usize {
        // Moved to a local, so that it can live in registers.
        let Some(mut spans) = self.spans.take() else { return first };
        let ordinary = if self.streak > 0 { SHORT } else { BLOCK };
        let mut filled = WINDOW;
        for word in first..WINDOW {
            let Some(span) = spans.next() else { return word };
            (self.starts[word], self.ends[word]) = (span.start as u32, span.end as u32);
            let far =
                u32::try_from(span.start | span.end).is_err() || span == (FAR.start as usize..0);
            if far || span.end.wrapping_sub(span.start) > ordinary {
                crate::profile::cold_path();
                if far && usize::BITS > 32 {
                    (self.starts[word], self.ends[word]) = (FAR.start, FAR.end);
                    (self.far, filled) = (Some(span), word + 1);
                } else {
                    filled = word + usize::from(!self.cuts_now(span));
                }
                break;
            }
        }
        self.spans = Some(spans);
        filled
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

    /// Moves pieces from `rest` to the window from `first` on, and returns where it got to.
    #[inline]
    fn cut(&mut self, cuts: Filter<'_>, first: usize) -> usize {
        let (base, rest) = (self.rest.start, self.text.bytes.get(self.rest.clone()).sure());
        let mut ends = [0; WINDOW];
        let ends = cuts.piece_ends(rest, ends.get_mut(first..).sure());
        for (word, end) in (first..WINDOW).zip(ends) {
            self.starts[word % WINDOW] = self.rest.start as u32;
            self.ends[word % WINDOW] = (base + end) as u32;
            self.rest.start = base + end;
        }
        first + ends.len()
    }
}
