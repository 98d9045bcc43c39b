//! Taking a text's ids from the [segments](super::segments) where they have them, and storing those
//! that keep coming. The whole text is gone over by blocks, and what is left of it by passages.
//!
//! The text between two segments waits, so that its new words are merged in large batches, and so that
//! passages are found across blocks.

use super::asking::GiveUp;
use super::parts::Before;
use super::run::Run;
use super::segments::{Key, Seen, Segments, Sort};
use super::splits::Tokens;
use crate::Id;
use crate::store::Permit;

/// A text that is gone over by segments of one sort.
struct Walk<'a, I> {
    segments: &'a Segments<I>,
    permit: Permit,
    sort: Sort,
    text: &'a str,
    /// The text before this place has its ids.
    done: usize,
    /// Where the next segment starts. It is a sound cut.
    at: usize,
}

impl<I: Id> Run<'_, I> {
    pub(super) fn by_blocks(
        &mut self,
        (segments, permit): (&Segments<I>, Permit),
        text: &str,
        before: Before,
    ) -> Result<(), GiveUp> {
        let mut walk = Walk { segments, permit, sort: Sort::Block(before), text, done: 0, at: 0 };
        let mut last_hit = None;
        while let Some(key) = segments.block(walk.sort.at(walk.at), &text[walk.at..]) {
            if self.take(&mut walk, key)? {
                last_hit = Some(key);
                continue;
            }
            let seen = segments.sight(key);
            if seen == Seen::Barred || seen == Seen::Once && walk.at == 0 {
                break;
            }
            let tokens = Tokens::TakenOut(&|_| None);
            let Some(len) = self.plan.split_before(key.text, key.text.len(), tokens) else {
                segments.bar(key);
                break;
            };
            // A text that is only sent twice, as in a retry, would not repay its store. But the first
            // block to follow one that hit is most likely the last turns of a chat, which will come again.
            let enough = match last_hit.take().map(|hit| segments.sight_sequel(hit)) {
                Some(Seen::Once) => Seen::Once,
                _ if walk.done > 0 => Seen::Twice,
                _ => Seen::Thrice,
            };
            if seen >= enough && segments.has_room_for(key) {
                self.store(&mut walk, key, len)?;
            }
            walk.at += len;
        }
        self.without(walk.sort.at(walk.done), &text[walk.done..])
    }

    /// On text that does not repeat, this only finds the marks and counts a sighting at each. A passage is
    /// cut, hashed and looked for once its mark has been seen three times.
    pub(super) fn by_passages(
        &mut self,
        (segments, permit): (&Segments<I>, Permit),
        text: &str,
    ) -> Result<(), GiveUp> {
        let mut walk = Walk { segments, permit, sort: Sort::Passage, text, done: 0, at: 0 };
        // The last mark, if it was passed over. Otherwise `walk.at` is already the cut before it.
        let mut passed = None;
        for (mark, seen) in segments.marks(text) {
            if mark <= walk.at {
                continue;
            } else if seen < Seen::Thrice {
                passed = Some(mark);
                continue;
            }
            let cut =
                passed.take().and_then(|mark| self.plan.for_core().last_cut(&text[walk.at..mark]));
            walk.at += cut.unwrap_or(0);
            let key = segments.passage(&text[walk.at..mark], mark == text.len());
            if self.take(&mut walk, key)? {
                continue;
            }
            let whole = key.is_last.then_some(key.text.len());
            let Some(len) = whole.or_else(|| self.plan.for_core().last_cut(key.text)) else {
                // Doubling keeps the time linear in a text that has no cuts.
                walk.at += self.cut_near(&text[walk.at..], 2 * key.text.len());
                continue;
            };
            // A mark that goes on coming after its passage was stored may end many different ones.
            if seen == Seen::Thrice || segments.sight(key) >= Seen::Thrice {
                self.store(&mut walk, key, len)?;
            }
            walk.at += len;
        }
        self.by_chunks(&text[walk.done..])
    }

    /// If the segment is stored, writes its ids and steps over it.
    #[inline]
    fn take(&mut self, walk: &mut Walk<'_, I>, key: Key<'_>) -> Result<bool, GiveUp> {
        if walk.done < walk.at && walk.segments.get(key, |_| ()).is_some() {
            self.catch_up(walk)?;
        }
        let write = |ids: &[I]| match &mut self.counted {
            Some(counted) => *counted += ids.len(),
            None => self.out.extend_from_slice(ids),
        };
        let Some(len) = (walk.done == walk.at).then(|| walk.segments.get(key, write)).flatten()
        else {
            self.tally.misses += 1;
            return Ok(false);
        };
        self.tally.hits += 1;
        self.tally.reused_bytes += len as u64;
        (walk.done, walk.at) = (walk.at + len, walk.at + len);
        Ok(true)
    }

    /// Encodes a segment by chunks alone, so that none of its text is stored twice, and stores it.
    fn store(&mut self, walk: &mut Walk<'_, I>, key: Key<'_>, len: usize) -> Result<(), GiveUp> {
        self.catch_up(walk)?;
        let (first, paused) = (self.out.len(), (self.segments.take(), self.counted.take()));
        self.without(key.sort, &key.text[..len])?;
        walk.segments.insert(walk.permit, key, len, &self.out[first..]);
        (self.segments, self.counted) = paused;
        self.drop_counted();
        walk.done += len;
        Ok(())
    }

    /// Encodes the text that is waiting.
    fn catch_up(&mut self, walk: &mut Walk<'_, I>) -> Result<(), GiveUp> {
        let start = std::mem::replace(&mut walk.done, walk.at);
        self.without(walk.sort.at(start), &walk.text[start..walk.at])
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
