//! Text in, ids out: the splitter in front of the batch path, and the merges behind it.

mod joiner;
mod pending;
mod plan;

use core::fmt;
use core::ops::Range;

pub use self::joiner::{Joiner, StreamError};
use self::pending::{Deferral, Pending};
pub use self::plan::TextPlan;
use crate::batch::window::{Spans, WINDOW, Window};
use crate::hash::Hash;
use crate::id::Sealed;
use crate::image::Words;
use crate::merges::View;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::LINE;
use crate::simd::text::Text;
use crate::split::Start;
use crate::table::Table;
use crate::{Buffers, EncodeError, Id, IdSink, Output, RawCache};

/// The most chunks that the splitter finds in one go.
const CHUNKS: usize = if SMALL { LINE + LINE / 2 } else { 1024 + LINE };

/// The working memory of [`RawCache::encode_text`]: 76 KiB, or 3 KiB with the `small` profile.
///
/// It carries nothing from one call to the next, so one can serve any number of caches.
pub struct Scratch {
    window: Window,
    /// 0, then where each chunk ends, then room for the last window to read past them.
    edges: [u32; 1 + CHUNKS + WINDOW],
    pending: Pending,
}

impl Scratch {
    /// The initial value. It is all zeros, so in a `static` it costs no flash.
    pub const EMPTY: Self = Self { window: Window::EMPTY, edges: [0; _], pending: Pending::EMPTY };
}

impl Default for Scratch {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl fmt::Debug for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scratch").finish_non_exhaustive()
    }
}

impl<B: Buffers> RawCache<B> {
    /// Writes the ids of `text` to the start of `out`, and returns how many there are. The rest of
    /// `out` is left with junk.
    ///
    /// `model` is your whole tokenizer. It is told the span of each chunk that misses, unless the
    /// plan's image or merges take that chunk. A cache with no memory will do, to use those alone.
    /// Use one cache with one tokenizer, and for text only: a chunk is
    /// not always a word, so its ids could differ from those that the same bytes get as a word.
    ///
    /// ```
    /// use wordcache_core::{Cache, Rules, Scratch, TextPlan};
    ///
    /// # let mut memory = [0; 1024];
    /// # let mut cache = Cache::<u16>::new(&mut memory, 1)?;
    /// let (plan, mut scratch) = (TextPlan::new(&Rules::GPT2), Scratch::EMPTY);
    /// let (text, mut out) = ("to be or not to be", [0; 64]);
    /// let written = cache.encode_text(&plan, text, &mut scratch, &mut &mut out[..], |span, ids| {
    ///     ids.push(text[span].len() as u16); // your tokenizer
    ///     Ok::<_, core::convert::Infallible>(())
    /// })?;
    /// assert_eq!(out[..written], [2, 3, 3, 4, 3, 3]);
    /// assert_eq!(cache.stats().hits, 1);
    /// # Ok::<_, Box<dyn core::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// The model's, or [`EncodeError::OutputTooSmall`] with at least how many ids there are. To go on
    /// where a small buffer has filled, give [`TextPlan::chunks`] to a [`Batch`](crate::Batch) instead.
    pub fn encode_text<E>(
        &mut self,
        plan: &TextPlan<'_>,
        text: &str,
        scratch: &mut Scratch,
        out: &mut impl Output<B::Id>,
        model: impl FnMut(Range<usize>, &mut IdSink<'_, B::Id>) -> Result<(), E>,
    ) -> Result<usize, EncodeError<E>> {
        let Scratch { window, edges, pending } = scratch;
        pending.clear();
        let merges =
            plan.merges.as_ref().filter(|merges| merges.1 <= B::Id::MAX).map(|merges| &merges.0);
        let (table, text) = (self.table(), text.as_bytes());
        let mut run = Run { table, plan, merges, text, pending, out, written: 0, model };
        let mut base = 0;
        while let Some(rest @ [_, ..]) = text.get(base..) {
            let count = plan.chunk_ends(
                run.table.state.cpu,
                (rest, Start::Known),
                edges.get_mut(1..=CHUNKS).sure(),
            );
            if count == 0 {
                run.chunk(base..text.len(), run.table.state.hash(rest))?;
                break;
            }
            let rest = Text::new(rest);
            let mut first = 0;
            while first < count
                && let Some(starts) = edges.get(first..).and_then(<[u32]>::first_chunk).assured()
                && let Some(ends) = edges.get(first + 1..).and_then(<[u32]>::first_chunk).assured()
            {
                window.open(WINDOW.min(count - first));
                run.window(window, Spans { text: rest.blocks(), starts, ends }, base)?;
                first += WINDOW;
            }
            base += edges.get(count).copied().sure() as usize;
        }
        run.flush()?;
        Ok(run.written)
    }
}

/// One call of `encode_text`.
struct Run<'a, I, O, M> {
    table: Table<'a, I>,
    plan: &'a TextPlan<'a>,
    merges: Option<&'a View<'a>>,
    text: &'a [u8],
    pending: &'a mut Pending,
    out: &'a mut O,
    written: usize,
    model: M,
}

impl<I: Id, O: Output<I>, M, E> Run<'_, I, O, M>
where
    M: FnMut(Range<usize>, &mut IdSink<'_, I>) -> Result<(), E>,
{
    /// Encodes the chunks of a window, whose spans count from `base`.
    #[inline(always)]
    fn window(
        &mut self,
        window: &mut Window,
        spans: Spans<'_>,
        base: usize,
    ) -> Result<(), EncodeError<E>> {
        while let Some(chunk) = window.serve(&mut self.table, spans, self.out, &mut self.written) {
            let span = base + spans.starts[chunk % WINDOW] as usize
                ..base + spans.ends[chunk % WINDOW] as usize;
            let hash = window.hash(self.table.state, self.text.get(span.clone()).sure());
            let inserted = self.chunk(span, hash)?;
            window.skip(self.table.state, inserted);
        }
        Ok(())
    }

    /// Encodes a chunk that is not a plain hit, or puts it off. Says whether anything was inserted.
    #[inline]
    fn chunk(&mut self, span: Range<usize>, hash: Hash) -> Result<bool, EncodeError<E>> {
        let (bytes, mut flushed) = (self.text.get(span.clone()).sure(), false);
        let hit = loop {
            let hit = self.table.hit(hash, bytes);
            if let Some(frozen) = self.plan.frozen.filter(|_| hit.is_none())
                && self.thaw(frozen, hash, bytes)?
            {
                return Ok(true);
            }
            let Some(merges) = self.merges.filter(|_| hit.is_none()) else { break hit };
            let tools = (self.table.state.cpu, self.plan, merges);
            match self.pending.defer(tools, (self.text, span.clone()), hash, self.written) {
                Deferral::New => self.table.state.stats.misses += 1,
                Deferral::Repeat => self.table.state.stats.hits += 1,
                Deferral::NoRoom if !flushed => {
                    self.flush()?;
                    flushed = true;
                    continue;
                }
                Deferral::NoRoom | Deferral::Declined => break None,
            }
            return Ok(flushed);
        };
        let mut sink = IdSink::new(self.out, self.written);
        match hit.clone() {
            Some(ids) => sink.extend_from_slice(self.table.spill.get(ids).sure()),
            None => {
                self.table.state.stats.misses += 1;
                (self.model)(span, &mut sink).map_err(EncodeError::Model)?;
            }
        }
        let needed = sink.end;
        let ids = sink.since(self.written).ok_or(EncodeError::OutputTooSmall { needed })?;
        if hit.is_none() {
            self.table.insert_long(hash, bytes, ids);
        }
        self.written = needed;
        Ok(flushed || hit.is_none())
    }

    /// Writes the ids of a chunk, if an image has them and they fit our type.
    fn thaw(
        &mut self,
        frozen: Words<'_>,
        hash: Hash,
        chunk: &[u8],
    ) -> Result<bool, EncodeError<E>> {
        // A forged image could otherwise make a short text fill all memory with ids.
        let ids = frozen.get(chunk).filter(|ids| ids.len() / 4 <= chunk.len());
        let Some(ids) = ids else { return Ok(false) };
        let needed = self.written + ids.len();
        let room = self.out.room(needed, needed).get_mut(self.written..needed);
        let room = room.ok_or(EncodeError::OutputTooSmall { needed })?;
        for (place, id) in room.iter_mut().zip(ids) {
            let Ok(id) = I::try_from(id) else { return Ok(false) };
            *place = id;
        }
        // The passes read only the live table. Without them, a copy there would be no quicker to find.
        if !SMALL && !self.table.groups.is_empty() {
            self.table.insert(hash, chunk, room);
        }
        self.table.state.stats.hits += 1;
        self.written = needed;
        Ok(true)
    }

    #[inline]
    fn flush(&mut self) -> Result<(), EncodeError<E>> {
        if let Some(merges) = self.merges.filter(|_| !self.pending.is_empty()) {
            let flushed =
                self.pending.flush(&mut self.table, merges, self.text, (self.out, self.written));
            self.written = flushed.map_err(|needed| EncodeError::OutputTooSmall { needed })?;
        }
        self.pending.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_has_about_the_documented_size() {
        let (size, kib) = (size_of::<Scratch>(), if SMALL { 3 } else { 76 });
        assert!(size <= kib << 10 && size > (kib << 10) * 3 / 4, "{size}");
    }
}
