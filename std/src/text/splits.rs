//! Where a raw text, added tokens and all, can be split without changing its ids.
//!
//! The rules know nothing of added tokens, so one of their cuts counts only if no token lies among the
//! bytes that proved it. The start of a token will do too, if no other token reaches over it.

use std::ops::Range;

use wordcache_core::TextPlan;

use super::plan::Plan;

/// The most bytes before a cut that the rules look at, apart from a run of digits.
const BEHIND: usize = 4;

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
    /// after it. `text` starts where the whole does, or at such a place. Without `at_tokens`, the place
    /// is sound even if the tokenizer takes its added tokens for ordinary text.
    pub(crate) fn split_before(&self, text: &str, limit: usize, at_tokens: bool) -> Option<usize> {
        // A token that starts before this place is surely whole within the text.
        let longest = self.passes.iter().map(|pass| pass.longest).max().unwrap_or(0);
        let seen = text.len().saturating_sub(longest);
        let mut limit = limit.min(seen.saturating_sub(TextPlan::LOOKAHEAD));
        // A text may be nothing but tokens, and the search for a cut would then go through all of it.
        let after =
            |floor: usize, limit| self.token_start(text, floor..limit + 1).filter(|_| at_tokens);
        if let Some(start) = after(limit.saturating_sub(2 * longest), limit) {
            return Some(start);
        }
        let first_limit = limit;
        loop {
            let Some(cut) = self.cut_before(text, limit) else { return after(0, limit) };
            let proof = self.proof_of(text, cut);
            if proof.end <= seen
                && !self
                    .passes
                    .iter()
                    .any(|pass| pass.touching(text, proof.clone()).next().is_some())
            {
                return Some(cut);
            } else if let Some(start) = after(proof.start, limit) {
                return Some(start);
            }
            // Each search may read the text from its start, so the steps back must grow.
            limit = proof.start.saturating_sub((first_limit - limit) / 2);
        }
    }

    /// The bytes that a cut depends on. Groups of digits count from the start of their run, and a token
    /// may take all of a run of white space that reaches into those bytes.
    fn proof_of(&self, text: &str, cut: usize) -> Range<usize> {
        let (mut before, mut after) = text.split_at(cut);
        if after.starts_with(|first: char| first.is_ascii_digit()) {
            before = before.trim_end_matches(|last: char| last.is_ascii_digit());
        }
        if self.strips {
            let end = before.floor_char_boundary(before.len().saturating_sub(BEHIND - 1));
            let start = after.floor_char_boundary(TextPlan::LOOKAHEAD - 1);
            (before, after) = (before[..end].trim_end(), after[start..].trim_start());
        }
        before.len().saturating_sub(BEHIND)..text.len() - after.len() + TextPlan::LOOKAHEAD
    }

    /// The last of these places where the tokenizer surely takes out a token, and nothing before it.
    fn token_start(&self, text: &str, places: Range<usize>) -> Option<usize> {
        let first = self.passes.first().filter(|pass| !pass.late)?;
        let is_clear = |at: usize| {
            let mut earlier = self.passes.iter().flat_map(|pass| pass.touching(text, at - 1..at));
            earlier.all(|(span, is_sure)| is_sure && span.end == at)
                && !(self.strips && text[..at].ends_with(char::is_whitespace))
        };
        let starts = first.touching(text, places.clone()).filter(|(_, is_sure)| *is_sure);
        starts
            .map(|(span, _)| span.start)
            .filter(|&at| at > 0 && places.contains(&at) && is_clear(at))
            .last()
    }
}
