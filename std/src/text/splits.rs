//! Where a raw text, added tokens and all, can be split without changing its ids.
//!
//! The rules know nothing of added tokens, so one of their cuts counts only if no token lies among the
//! bytes that proved it. A place where the tokenizer surely takes out a token will do too.

use std::ops::Range;

use wordcache_core::TextPlan;

use super::added::{Found, Pass, is_special};
use super::plan::Plan;

/// The most bytes before a cut that the rules look at, apart from a run of digits.
const BEHIND: usize = 4;

/// The end of a run of white space is always looked for this far.
const LONG_RUN: usize = 256;

/// The length of the first part of `text`: up to what `split` finds at or before `size`. If it finds
/// nothing, `size` is doubled until it does, or covers the text.
#[inline]
pub(super) fn first_part(
    text: &str,
    mut size: usize,
    split: impl Fn(usize) -> Option<usize>,
) -> usize {
    while size < text.len() {
        match split(size) {
            Some(end) => return end,
            None => size = size.saturating_mul(2).max(BEHIND),
        }
    }
    text.len()
}

impl<I: Copy> Plan<I> {
    /// The last cut that the rules allow up to `limit`, in a text that has no added token.
    pub(super) fn cut_before(&self, text: &str, limit: usize) -> Option<usize> {
        self.for_core()
            .last_cut(&text[..text.floor_char_boundary(limit.saturating_add(TextPlan::LOOKAHEAD))])
    }

    /// A place up to `limit`, and close to it if there is one, where `text` can be split whatever comes
    /// after it. `text` starts where the whole does, or at such a place.
    pub(crate) fn split_before(
        &self,
        text: &str,
        limit: usize,
        tokens: Tokens<'_>,
    ) -> Option<usize> {
        let longest = self.passes.iter().map(|pass| pass.longest).max().unwrap_or(0);
        let search = Search { plan: self, text, tokens, longest };
        // A token that starts before this place is surely whole within the text.
        let seen = text.len().saturating_sub(longest);
        let (limit, mut back) = (limit.min(seen.saturating_sub(TextPlan::LOOKAHEAD)), 0);
        loop {
            // Tokens come first, as the search for a cut would go through all of a text that has only those.
            let floor = limit.saturating_sub(back + 4 * longest);
            if let Some(start) = search.token_start(floor, limit) {
                return Some(start);
            }
            let Some(cut) = self.cut_before(text, limit - back) else {
                return (floor > 0).then(|| search.token_start(0, limit))?;
            };
            let proof = search.proof_of(cut, limit);
            if proof.end <= seen && search.touching(proof.clone()).next().is_none() {
                return Some(cut);
            }
            // Each round may read the text from its start, so the steps back must grow.
            back = (limit - proof.start).max(2 * back).min(limit);
        }
    }
}

/// What a search for a split point may assume about added tokens.
#[derive(Clone, Copy)]
pub(crate) enum Tokens<'a> {
    /// The tokenizer takes them out. The closure gives its number of ids for a text, if that can be had.
    TakenOut(&'a dyn Fn(&str) -> Option<usize>),
    /// The tokenizer may take them for ordinary text, so only places away from them are sound.
    #[cfg_attr(
        not(feature = "tokenizers"),
        expect(dead_code, reason = "only the adapter has the option")
    )]
    MaybeText,
}

struct Search<'a, I> {
    plan: &'a Plan<I>,
    text: &'a str,
    tokens: Tokens<'a>,
    /// The most bytes that an added token can have.
    longest: usize,
}

impl<I: Copy> Search<'_, I> {
    /// As [`is_special`], and `None` if the tokenizer cannot be asked.
    fn is_special(&self, candidate: &str) -> Option<bool> {
        let Tokens::TakenOut(count) = self.tokens else { return None };
        is_special(candidate, count(candidate)?)
    }

    /// Every span that may be a token and has a byte in `span`.
    fn touching(&self, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let matches =
            self.plan.passes.iter().flat_map(move |pass| pass.touching(self.text, span.clone()));
        matches
            .filter(|(span, is_candidate)| {
                !is_candidate || self.is_special(&self.text[span.clone()]) != Some(false)
            })
            .map(|(span, _)| span)
    }

    /// The bytes that a cut depends on. Groups of digits count from the start of their run, and a token
    /// may take all of a run of white space that reaches into those bytes.
    fn proof_of(&self, cut: usize, limit: usize) -> Range<usize> {
        let (mut before, after) = self.text.split_at(cut);
        if after.starts_with(|first: char| first.is_ascii_digit()) {
            before = before.trim_end_matches(|last: char| last.is_ascii_digit());
        }
        if self.plan.rstrips {
            before = before[..before.floor_char_boundary(before.len().saturating_sub(BEHIND - 1))]
                .trim_end();
        }
        let mut end = cut;
        if self.plan.lstrips {
            // Reading to the end of a long run for each small part of it would take quadratic time. So a
            // run that goes on for longer than the part counts as reaching the end of the text.
            let start = after.floor_char_boundary(TextPlan::LOOKAHEAD - 1);
            let near = &after[..after.floor_char_boundary(start + limit.max(LONG_RUN))];
            let solid = near[start..].trim_start().len();
            end += if solid > 0 { near.len() - solid } else { after.len() };
        }
        before.len().saturating_sub(BEHIND)..end + TextPlan::LOOKAHEAD
    }

    /// The last place after `floor` and up to `limit` where the tokenizer surely starts to take out a token.
    fn token_start(&self, floor: usize, limit: usize) -> Option<usize> {
        if self.longest == 0 || matches!(self.tokens, Tokens::MaybeText) {
            return None;
        }
        let end = self.text.floor_char_boundary(limit + 4 * self.longest);
        let start = self.clear_place(floor, limit)?;
        Some(start + self.scan(&self.plan.passes, &self.text[start..end], limit - start)?)
    }

    /// A place from `floor` up to `limit` that no token reaches over, with or without its white space.
    /// Tokens are found from there just as they are from the start of the text. There may be none in a
    /// run of tokens that overlap.
    fn clear_place(&self, floor: usize, limit: usize) -> Option<usize> {
        let (mut at, last) =
            (self.text.floor_char_boundary(floor), limit.min(floor + 2 * self.longest));
        while at > 0 {
            let is_white = |first: char| self.plan.rstrips && first.is_whitespace();
            let white = self.text[at..].chars().next().filter(|&first| is_white(first));
            let ends = self.touching(at - 1..at).map(|span| span.end);
            match ends.chain(white.map(|first| at + first.len_utf8())).max() {
                Some(end) if end > last => return None,
                Some(end) if end > at => at = end,
                _ => break,
            }
        }
        Some(at)
    }

    /// Finds tokens from the start of `text` as the tokenizer does, and returns the start of the last, if
    /// that is after 0 and up to `limit`. It stops where the rest of the text could change a match.
    fn scan(&self, passes: &[Pass<I>], text: &str, limit: usize) -> Option<usize> {
        let (pass, later) = passes.split_first()?;
        let settled = text.floor_char_boundary(text.len().saturating_sub(pass.longest));
        let (mut last, mut done, mut from) = (None, 0, 0);
        let stop = loop {
            let span = match pass.find(text, from) {
                None => break settled,
                Some(Found::Unsure(start)) => break start,
                Some(Found::Token(span, _)) => span,
                Some(Found::Candidate(span)) => match self.is_special(&text[span.clone()]) {
                    Some(true) => span,
                    None => break span.start,
                    Some(false) => {
                        from = span.start + 1;
                        continue;
                    }
                },
            };
            if span.start > limit || span.end > settled {
                break span.start;
            }
            (last, done, from) = (Some(span.start).filter(|&start| start > 0), span.end, span.end);
        };
        let rest = text.get(done..stop.min(settled)).unwrap_or_default();
        // A token of this pass that comes next may take the white space before it.
        let rest = if self.plan.lstrips { rest.trim_end() } else { rest };
        let within = limit.checked_sub(done).and_then(|limit| self.scan(later, rest, limit));
        within.map(|start| done + start).or(last)
    }
}
