//! The way that one text takes: blocks, added tokens, the prefix, passages, then chunks through the cache.
//!
//! That cache maps a chunk to the ids that it has in the middle of a longer one.

use std::ops::Range;

use super::added::{Found, Pass, is_special};
use super::asking::GiveUp;
use super::engine::Own;
use super::parts::Before;
use super::plan::Plan;
use super::segments::{Segments, Tally};
use super::splits::first_part;
use crate::store::Permit;
use crate::{EncodeError, Id, Lookup, WordCache};

/// The [`Throttle`](super::throttle::Throttle) decides for about this many bytes at a time.
const STRETCH: usize = 8 << 10;

/// A text up to this long is copied whole to get its prefix. Of a longer one, only the start is.
const COPIED: usize = 2 * STRETCH;

type Ask<'a, I> = &'a mut dyn FnMut(&str, &mut Vec<I>) -> Result<(), GiveUp>;

pub(super) struct Done {
    pub(super) ids: usize,
    /// The chunks that went around the cache.
    pub(super) bypassed: u64,
}

pub(super) struct Run<'a, I: Id> {
    pub(super) plan: &'a Plan<I>,
    pub(super) segments: Option<(&'a Segments<I>, Permit)>,
    cache: &'a mut WordCache<I>,
    pub(super) own: &'a mut Own<I>,
    pub(super) out: &'a mut Vec<I>,
    /// The length that `out` is cut back to on drop.
    keep: usize,
    /// If the ids are only counted, the number of those that have been taken out of `out` again.
    pub(super) counted: Option<usize>,
    ask: Ask<'a, I>,
    bypassed: u64,
    pub(super) tally: Tally,
}

impl<'a, I: Id> Run<'a, I> {
    #[inline]
    pub(super) fn new(
        (plan, segments): (&'a Plan<I>, Option<&'a Segments<I>>),
        (cache, own): (&'a mut WordCache<I>, &'a mut Own<I>),
        (out, keeps_ids): (&'a mut Vec<I>, bool),
        ask: Ask<'a, I>,
    ) -> Self {
        let segments = segments.map(|segments| (segments, segments.permit()));
        let (keep, counted, tally) = (out.len(), (!keeps_ids).then_some(0), Tally::default());
        Self { plan, segments, cache, own, out, keep, counted, ask, bypassed: 0, tally }
    }

    #[inline]
    pub(super) fn encode(mut self, text: &str, before: Before) -> Result<Done, GiveUp> {
        match self.segments {
            Some(segments) => self.by_blocks(segments, text, before)?,
            None => self.between_tokens(&self.plan.passes, text, before)?,
        }
        if let Some((segments, _)) =
            self.segments.filter(|_| self.tally.hits + self.tally.misses > 0)
        {
            segments.record(self.tally);
        }
        self.drop_counted();
        let ids = self.counted.unwrap_or(self.out.len() - self.keep);
        self.keep = self.out.len();
        Ok(Done { ids, bypassed: self.bypassed })
    }

    /// If the ids are only counted, makes room for the next ones.
    #[inline]
    pub(super) fn drop_counted(&mut self) {
        if let Some(counted) = &mut self.counted {
            *counted += self.out.len() - self.keep;
            self.out.truncate(self.keep);
        }
    }

    /// Takes out the tokens of the first pass, and leaves the text between them to the others.
    pub(super) fn between_tokens(
        &mut self,
        passes: &[Pass<I>],
        text: &str,
        mut before: Before,
    ) -> Result<(), GiveUp> {
        let Some((pass, later)) = passes.split_first() else { return self.plain(text, before) };
        let (mut done, mut from) = (0, 0);
        while let Some(found) = pass.find(text, from) {
            let (span, id) = match found {
                Found::Token(span, id) => (span, id),
                Found::Unsure(_) => return Err(GiveUp),
                Found::Candidate(span) => match self.special_id(&text[span.clone()])? {
                    Some(id) => (span, id),
                    None => {
                        from = span.start + 1;
                        continue;
                    }
                },
            };
            self.between_tokens(later, &text[done..span.start], before)?;
            self.out.push(id);
            self.drop_counted();
            (done, from, before) = (span.end, span.end, Before::Token);
        }
        self.between_tokens(later, &text[done..], before)
    }

    /// The id of a text like `<|name|>`, if the tokenizer has it as a special token.
    fn special_id(&mut self, candidate: &str) -> Result<Option<I>, GiveUp> {
        let ids = match self.cache.lookup(candidate.as_bytes()) {
            Lookup::Hit(ids) => ids,
            Lookup::Miss(place) => {
                let ids = self.own.asking.ids_of(None, candidate, &mut *self.ask)?;
                place.insert(ids);
                ids
            }
        };
        Ok(is_special(candidate, ids.len()).ok_or(GiveUp)?.then(|| ids[0]))
    }

    /// A text with no added token in it.
    #[inline]
    fn plain(&mut self, mut text: &str, before: Before) -> Result<(), GiveUp> {
        if let Some(prefix) = &self.plan.recipe.prefix
            && (before == Before::Nothing || before == Before::Token && prefix.after_tokens)
            && text.starts_with(|first| !prefix.unless.contains(&first))
        {
            let head;
            (head, text) = text.split_at(if text.len() > COPIED {
                self.cut_near(text, 64)
            } else {
                text.len()
            });
            let mut prefixed = std::mem::take(&mut self.own.prefixed);
            prefixed.clear();
            prefixed.extend([" ", head]);
            let result = self.prefixed(&prefixed);
            self.own.prefixed = prefixed;
            result?;
        }
        self.prefixed(text)
    }

    /// A text that has its prefix, if it gets one.
    #[inline]
    fn prefixed(&mut self, text: &str) -> Result<(), GiveUp> {
        match self.segments {
            Some(segments) => self.by_passages(segments, text),
            None => self.by_chunks(text),
        }
    }

    #[inline]
    pub(super) fn by_chunks(&mut self, mut text: &str) -> Result<(), GiveUp> {
        while !text.is_empty() {
            let stretch;
            (stretch, text) = text.split_at(if text.len() > 2 * STRETCH {
                self.cut_near(text, STRETCH)
            } else {
                text.len()
            });
            self.stretch(stretch)?;
            self.drop_counted();
        }
        Ok(())
    }

    /// The last sound cut up to `size`, or else a later one, or else the end of the text.
    pub(super) fn cut_near(&self, text: &str, size: usize) -> usize {
        first_part(text, size, |limit| self.plan.cut_before(text, limit))
    }

    #[inline]
    fn stretch(&mut self, text: &str) -> Result<(), GiveUp> {
        let (Own { scratch, throttle, asking, .. }, plan) = (&mut *self.own, self.plan);
        if throttle.bypasses(text.len()) {
            self.out.extend_from_slice(asking.ids_of(plan.anchor, text, &mut *self.ask)?);
            self.bypassed += plan.count_chunks(text);
            return Ok(());
        }
        let miss = |span: Range<usize>, sink: &mut crate::IdSink<'_, I>| {
            throttle.charge_miss(span.len());
            asking
                .ids_of(plan.anchor, &text[span], &mut *self.ask)
                .map(|ids| sink.extend_from_slice(ids))
        };
        let result = self.cache.append_text(&plan.for_core(), text, scratch, self.out, miss);
        throttle.credit(text.len());
        result.map_err(|_: EncodeError<GiveUp>| GiveUp)
    }
}

impl<I: Id> Drop for Run<'_, I> {
    #[inline]
    fn drop(&mut self) {
        self.out.truncate(self.keep);
    }
}
