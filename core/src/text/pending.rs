//! Chunks that missed and are put off, so that their words can be merged side by side.
//!
//! The ids of later hits are written as if these chunks had none. Once they are merged, the output is
//! spread out to make room for them, and they are stored.

use core::ops::Range;

use super::TextPlan;
use crate::hash::Hash;
use crate::merges::{Jobs, MAX_WORD, Ticket, View};
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::{Backend, Cpu, dispatch};
use crate::table::Table;
use crate::{Id, Output};

/// The most chunks that wait. It is under 256, so a byte can name one.
const CHUNKS: usize = if SMALL { 2 } else { 192 };

/// A longer chunk goes to the user's tokenizer. It might have more words than there are jobs.
const MAX_CHUNK: usize = 512;

#[derive(Clone, Copy)]
struct Chunk {
    start: usize,
    hash: Hash,
    /// Where its ids belong in the output.
    at: usize,
    len: u16,
    ids: u16,
    /// Its words, as a range of `Pending::tickets`.
    words: [u8; 2],
    /// Whether an earlier chunk that is waiting has the same bytes, and lends it its words.
    repeats: bool,
}

pub(super) enum Deferral {
    /// The chunk is waiting, and is the first with its bytes.
    New,
    /// The chunk is waiting, and repeats one that already was.
    Repeat,
    /// It may fit once those that are waiting have been merged.
    NoRoom,
    /// It must go to the user's tokenizer.
    Declined,
}

pub(super) struct Pending {
    jobs: Jobs,
    tickets: [Ticket; Jobs::CAPACITY],
    words: usize,
    chunks: [Chunk; CHUNKS],
    len: usize,
    /// The last chunk with each few bits of hash. It may be stale, so its bytes are compared.
    recent: [u8; if SMALL { 1 } else { 1024 }],
}

impl Pending {
    pub(super) const EMPTY: Self = Self {
        jobs: Jobs::EMPTY,
        tickets: [Ticket::Short(0); _],
        words: 0,
        chunks: [Chunk {
            start: 0,
            hash: Hash::ZERO,
            at: 0,
            len: 0,
            ids: 0,
            words: [0; 2],
            repeats: false,
        }; _],
        len: 0,
        recent: [0; _],
    };

    #[inline]
    pub(super) fn clear(&mut self) {
        self.jobs.clear();
        (self.words, self.len) = (0, 0);
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Puts off the chunk `text[span]`, whose ids belong at `at`, if the merges can take it.
    #[inline(never)]
    pub(super) fn defer(
        &mut self,
        (cpu, plan, merges): (Cpu, &TextPlan<'_>, &View<'_>),
        (text, span): (&[u8], Range<usize>),
        hash: Hash,
        at: usize,
    ) -> Deferral {
        let bytes = text.get(span.clone()).sure();
        if bytes.len() > MAX_CHUNK {
            return Deferral::Declined;
        } else if self.len == CHUNKS {
            return Deferral::NoRoom;
        }
        let recent = usize::from(hash.fingerprint()) % self.recent.len();
        let earlier = self.chunks.get(..self.len).sure().get(usize::from(self.recent[recent]));
        let earlier = earlier.filter(|chunk| chunk.hash == hash && chunk.bytes(text) == bytes);
        let (words, repeats) = match earlier {
            Some(chunk) => (chunk.words, true),
            None => {
                let first = self.words as u8;
                if let Err(refusal) =
                    dispatch!(cpu, |backend| self.add_words(backend, plan, merges, bytes))
                {
                    return refusal;
                }
                self.recent[recent] = self.len as u8;
                ([first, self.words as u8], false)
            }
        };
        if let Some(chunk) = self.chunks.get_mut(self.len).assured() {
            *chunk = Chunk {
                start: span.start,
                hash,
                at,
                len: bytes.len() as u16,
                ids: 0,
                words,
                repeats,
            };
            self.len += 1;
        }
        if repeats { Deferral::Repeat } else { Deferral::New }
    }

    /// Starts a job for each word of a chunk. If that fails part of the way, the jobs so far stay, and
    /// their results are never read.
    #[inline(always)]
    fn add_words(
        &mut self,
        backend: impl Backend,
        plan: &TextPlan<'_>,
        merges: &View<'_>,
        mut chunk: &[u8],
    ) -> Result<(), Deferral> {
        let mut word: &[u8] = &[];
        while !(chunk.is_empty() && word.is_empty()) {
            if word.is_empty() {
                let len = plan.rules.words.first_len(backend, chunk).ok_or(Deferral::Declined)?;
                (word, chunk) = chunk.split_at_checked(len).sure();
                if !merges.takes(word) {
                    return Err(Deferral::Declined);
                }
            }
            let len = if word.len() <= MAX_WORD { word.len() } else { first_piece(plan, word)? };
            let piece;
            (piece, word) = word.split_at_checked(len).sure();
            let ticket = self.jobs.push(backend, merges, piece).ok_or(Deferral::NoRoom)?;
            *self.tickets.get_mut(self.words).assured().ok_or(Deferral::NoRoom)? = ticket;
            self.words += 1;
        }
        Ok(())
    }

    /// Merges the chunks, puts their ids among the `written` ones of `out`, and stores them. Returns
    /// the new number of ids, as an error if `out` cannot hold them.
    #[inline(never)]
    pub(super) fn flush<I: Id>(
        &mut self,
        table: &mut Table<'_, I>,
        merges: &View<'_>,
        text: &[u8],
        (out, written): (&mut dyn Output<I>, usize),
    ) -> Result<usize, usize> {
        let total = dispatch!(table.state.cpu, |backend| {
            self.jobs.run(backend, merges);
            let total = written + self.count_ids();
            self.splice(merges, out.room(total, total).get_mut(..total).ok_or(total)?, written);
            Ok::<_, usize>(total)
        })?;
        let out = out.room(total, total);
        for chunk in self.chunks.iter().take(self.len).filter(|chunk| !chunk.repeats) {
            let (bytes, ids) =
                (chunk.bytes(text), out.get(chunk.at..chunk.at + usize::from(chunk.ids)));
            // Two equal chunks can both be new, if another took the first one's place in `recent`.
            if table.view().find(chunk.hash, bytes).is_none() {
                table.insert(chunk.hash, bytes, ids.ok_or(total)?);
            }
        }
        self.clear();
        Ok(total)
    }

    #[inline(always)]
    fn count_ids(&mut self) -> usize {
        let mut total = 0;
        for chunk in self.chunks.iter_mut().take(self.len) {
            let tickets = chunk.tickets(&self.tickets).iter();
            chunk.ids = tickets.map(|&ticket| self.jobs.get(ticket).len()).sum::<usize>() as u16;
            total += usize::from(chunk.ids);
        }
        total
    }

    /// Spreads the first `written` ids over all of `out`, last first, and fills the gaps.
    #[inline(always)]
    fn splice<I: Id>(&mut self, merges: &View<'_>, out: &mut [I], mut written: usize) {
        let mut end = out.len();
        for chunk in self.chunks.iter_mut().take(self.len).rev() {
            let hits = written - chunk.at;
            crate::no_panic::move_up(out, chunk.at..written, end - hits);
            written = chunk.at;
            end -= hits + usize::from(chunk.ids);
            chunk.at = end;
            let mut gap = out.get_mut(end..).sure().iter_mut();
            for &ticket in chunk.tickets(&self.tickets) {
                for ((_, symbol), id) in self.jobs.get(ticket).zip(&mut gap) {
                    *id = I::narrow(merges.id(symbol));
                }
            }
        }
    }
}

impl Chunk {
    #[inline(always)]
    fn bytes<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        text.get(self.start..self.start + usize::from(self.len)).sure()
    }

    #[inline(always)]
    fn tickets<'a>(&self, all: &'a [Ticket]) -> &'a [Ticket] {
        all.get(self.words[0].into()..self.words[1].into()).sure()
    }
}

/// The length of the longest start of a long word that fits a job and that no token reaches out of.
#[cold]
fn first_piece(plan: &TextPlan<'_>, word: &[u8]) -> Result<usize, Deferral> {
    // The next character must be whole for a cut before it, and the slice's own end is no cut.
    let (start, mut ends) = (word.get(..MAX_WORD + 4).unwrap_or(word), [0; MAX_WORD]);
    let ends = plan.cuts.ok_or(Deferral::Declined)?.piece_ends(start, &mut ends);
    ends.iter().copied().rfind(|&end| end <= MAX_WORD).ok_or(Deferral::Declined)
}
