//! The words of a round's new chunks, and their ids from the merges.

use core::ops::Range;

use super::TextPlan;
use crate::Id;
use crate::merges::{Jobs, MAX_WHOLE, MAX_WORD, Ticket, View};
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::text::Blocks;
use crate::simd::{BLOCK, Backend, Cpu, dispatch, short_key};
use crate::split::line_at;

/// The most words in a round.
const WORDS: usize = if SMALL { 24 } else { 768 };

/// A longer chunk goes to the user's tokenizer. In some patterns, finding its words takes quadratic time.
const MAX_CHUNK: usize = 512;

/// Why a chunk is not merged.
pub(super) enum Refusal {
    /// It may fit in the next round.
    NoRoom,
    /// It must go to the user's tokenizer.
    Declined,
}

#[derive(Clone, Copy)]
struct Word {
    /// Where it starts in the text. For a whole token, this becomes its id.
    start: u32,
    len: u8,
    /// `None` for a whole token.
    ticket: Option<Ticket>,
}

pub(super) struct Merging {
    jobs: Jobs,
    words: [Word; WORDS],
    len: usize,
    /// Where the ids of each word start among the fresh ids, and then where the last ones end.
    edges: [u16; WORDS + 1],
}

impl Merging {
    pub(super) const EMPTY: Self = Self {
        jobs: Jobs::EMPTY,
        words: [Word { start: 0, len: 0, ticket: Some(Ticket::Short(0)) }; _],
        len: 0,
        edges: [0; _],
    };

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    /// Lists the words of a chunk, and returns their numbers. If it refuses, it lists none of them.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        backend: impl Backend,
        plan: &TextPlan<'_>,
        text: Blocks<'_>,
        Range { start: mut at, end }: Range<usize>,
    ) -> Result<Range<usize>, Refusal> {
        let (merges, _) =
            plan.merges.as_ref().filter(|_| end - at <= MAX_CHUNK).ok_or(Refusal::Declined)?;
        let (mut count, mut word_end) = (self.len, at);
        while at < end {
            if at == word_end {
                let rest = text.bytes().get(at..end).sure();
                let len = plan.rules.words.first_len(
                    backend,
                    rest,
                    #[inline(always)]
                    || line_at(backend, text.bytes(), at),
                );
                word_end += len
                    .filter(|&len| merges.takes(rest.get(..len).sure()))
                    .ok_or(Refusal::Declined)?;
            }
            let len = match word_end - at {
                len @ ..=MAX_WORD => len,
                _ => first_piece(plan, text.bytes().get(at..word_end).sure())
                    .ok_or(Refusal::Declined)?,
            };
            let refusal = if self.len > 0 { Refusal::NoRoom } else { Refusal::Declined };
            *self.words.get_mut(count).ok_or(refusal)? =
                Word { start: at as u32, len: len as u8, ticket: None };
            if !SMALL {
                merges.whole.prefetch(short_key(text.at(at), len));
            }
            (at, count) = (at + len, count + 1);
        }
        Ok(core::mem::replace(&mut self.len, count)..count)
    }

    /// Writes the ids of all the words to `ids`, from `used` on. There must be room for an id for each of
    /// their bytes, and for a few of junk.
    #[inline(never)]
    pub(super) fn run<I: Id>(
        &mut self,
        cpu: Cpu,
        merges: &View<'_>,
        text: Blocks<'_>,
        ids: &mut [I],
        mut used: usize,
    ) {
        dispatch!(cpu, |backend| {
            let mut done = 0;
            while done < self.len {
                let end = self.start_jobs(backend, merges, text, done);
                self.jobs.run(backend, merges);
                for (word, edge) in self.words.iter().zip(&mut self.edges).take(end).skip(done) {
                    let room = ids.get_mut(used..).sure();
                    *edge = used as u16;
                    used += match (word.ticket, room) {
                        (Some(ticket), room) => self.jobs.get(ticket).write(merges, room),
                        (None, room) => {
                            room.first_mut().map(|id| *id = I::narrow(word.start)).map_or(0, |()| 1)
                        }
                    };
                }
                done = end;
            }
        });
        self.edges[self.len.min(WORDS)] = used as u16;
    }

    /// Starts a job for each word from `first` on that is not a whole token, until the jobs are full. Returns
    /// the word that it got to.
    #[inline(always)]
    fn start_jobs(
        &mut self,
        backend: impl Backend,
        merges: &View<'_>,
        text: Blocks<'_>,
        first: usize,
    ) -> usize {
        self.jobs.clear();
        for (index, word) in self.words.iter_mut().enumerate().take(self.len).skip(first) {
            let (start, len) = (word.start as usize, usize::from(word.len));
            if !SMALL
                && len <= MAX_WHOLE
                && let Some(id) = merges.whole.get(short_key(text.at(start), len))
            {
                word.start = id;
                continue;
            }
            let bytes = text.bytes().get(start..start + len).sure();
            let block = if SMALL {
                backend.padded_block(bytes)
            } else {
                backend.word_at(text, start, len.min(BLOCK))
            };
            word.ticket = self.jobs.push(backend, merges, bytes, &block);
            if word.ticket.is_none() {
                return index;
            }
        }
        self.len
    }

    /// Where [`run`](Self::run) has put the ids of these words.
    #[inline(always)]
    pub(super) fn ids_of(&self, words: Range<usize>) -> Range<u32> {
        let edge = |word: usize| u32::from(self.edges.get(word).copied().sure());
        edge(words.start)..edge(words.end)
    }
}

/// The length of the longest start of a long word that fits a job and that no token reaches out of.
#[cold]
fn first_piece(plan: &TextPlan<'_>, word: &[u8]) -> Option<usize> {
    // The next character must be whole for a cut before it, and the slice's own end is no cut.
    let (start, mut ends) = (word.get(..MAX_WORD + 4).unwrap_or(word), [0; MAX_WORD]);
    plan.cuts?.piece_ends(start, &mut ends).iter().copied().rfind(|&end| end <= MAX_WORD)
}
