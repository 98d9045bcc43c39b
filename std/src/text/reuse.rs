//! Taking a text's ids from the [segments](super::segments) where they have them, and storing those
//! that keep coming. The same loop goes over the whole text by blocks, and over what is left by passages.

use super::asking::GiveUp;
use super::parts::Before;
use super::run::Run;
use super::segments::{Key, Segments, Sort};
use crate::Id;
use crate::store::Permit;

impl<I: Id> Run<'_, I> {
    /// Encodes `text` by segments of one sort. The text between them waits, so that its new words are
    /// merged in large batches, and so that passages are found across blocks.
    pub(super) fn reuse(
        &mut self,
        (segments, permit): (&Segments<I>, Permit),
        sort: Sort,
        text: &str,
    ) -> Result<(), GiveUp> {
        let (mut done, mut at, mut has_hit) = (0, 0, false);
        loop {
            if sort == Sort::Passage
                && let rest @ 1.. = self.own.interest.rest(text.len() - at)
            {
                at += self.cut_near(&text[at..], rest);
            }
            let Some(key) = segments.key(sort.at(at), &text[at..]) else { break };
            // The ids must not be copied before those of the text that is waiting.
            if done < at && segments.get(key, |_| ()).is_some() {
                self.without(sort.at(done), &text[done..at])?;
                done = at;
            }
            if done == at
                && let Some(len) = self.take(segments, key)
            {
                (done, at, has_hit) = (at + len, at + len, true);
                continue;
            }
            self.tally.misses += 1;
            let Some(len) = self.end_of(key) else {
                match sort {
                    Sort::Passage => at += self.cut_near(&text[at..], 2 * key.text.len()),
                    Sort::Block(_) => break,
                }
                continue;
            };
            // A text that is only sent twice, as in a retry, would not repay its store. A block after
            // one that hit is most likely the last turns of a chat, which will come again.
            let sightings = segments.sight(key);
            match (sort, sightings) {
                (Sort::Passage, 1) => self.own.interest.lose(len),
                (Sort::Passage, 3) => self.own.interest.gain(len),
                (Sort::Block(_), 1) if self.own.interest.is_resting() => break,
                _ => {}
            }
            if sightings + u32::from(has_hit && sort != Sort::Passage) >= 3
                && segments.has_room_for(key)
            {
                self.without(sort.at(done), &text[done..at])?;
                self.store(segments, permit, key, len)?;
                done = at + len;
            }
            at += len;
        }
        self.without(sort.at(done), &text[done..])
    }

    /// Writes the ids of a segment that is stored, and returns its length.
    #[inline]
    fn take(&mut self, segments: &Segments<I>, key: Key<'_>) -> Option<usize> {
        let len = segments.get(key, |ids| match &mut self.counted {
            Some(counted) => *counted += ids.len(),
            None => self.out.extend_from_slice(ids),
        })?;
        self.tally.hits += 1;
        self.tally.reused_bytes += len as u64;
        self.own.interest.gain(len);
        Some(len)
    }

    /// The length of the segment that a key decides, if there is a sound place to end it.
    fn end_of(&self, key: Key<'_>) -> Option<usize> {
        match key.sort {
            Sort::Passage if key.is_last => Some(key.text.len()),
            Sort::Passage => self.plan.for_core().last_cut(key.text),
            Sort::Block(_) => self.plan.split_before(key.text, key.text.len(), true),
        }
    }

    /// Encodes a segment by chunks alone, so that none of its text is stored twice, and stores it.
    fn store(
        &mut self,
        segments: &Segments<I>,
        permit: Permit,
        key: Key<'_>,
        len: usize,
    ) -> Result<(), GiveUp> {
        let (first, paused) = (self.out.len(), (self.segments.take(), self.counted.take()));
        self.without(key.sort, &key.text[..len])?;
        segments.insert(permit, key, len, &self.out[first..]);
        (self.segments, self.counted) = paused;
        self.drop_counted();
        Ok(())
    }

    /// Encodes text that has no segment of this sort.
    #[inline]
    fn without(&mut self, sort: Sort, text: &str) -> Result<(), GiveUp> {
        match sort {
            Sort::Passage => self.by_chunks(text),
            Sort::Block(before) => self.between_tokens(&self.plan.passes, text, before),
        }
    }
}

impl Sort {
    /// The sort of a segment that starts this far into a text of this sort.
    #[inline]
    fn at(self, offset: usize) -> Self {
        if self != Self::Passage && offset > 0 { Self::Block(Before::Text) } else { self }
    }
}
