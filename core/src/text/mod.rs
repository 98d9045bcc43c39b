//! Text in, ids out. The splitter cuts the text into chunks, and a *round* takes many of them through four
//! steps, none of which stops for a chunk:
//!
//! 1. [Find](find) where the table has the ids of each.
//! 2. [Resolve](fresh) those that it lacks, from the image, the merges or the model.
//! 3. [Write](round) every chunk's ids in order.
//! 4. Store the new chunks. Only now does the table change, so the places from step 1 hold until then.

mod find;
mod fresh;
mod joiner;
mod merging;
mod plan;
mod round;

use core::fmt;
use core::ops::Range;

use self::find::Finder;
use self::fresh::Fresh;
pub use self::joiner::{Joiner, StreamError};
pub use self::plan::TextPlan;
use self::round::{Chunks, ROUND, Sources};
use crate::batch::window::{MAX_IDS, WINDOW};
use crate::id::Sealed;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::LINE;
use crate::simd::text::Text;
use crate::split::Start;
use crate::table::Table;
use crate::{Buffers, EncodeError, Id, IdSink, Output, RawCache};

/// The most chunks that the splitter finds in one go.
const CHUNKS: usize = if SMALL { LINE + LINE / 2 } else { ROUND };

/// A round is made long enough for about this many new chunks, to merge side by side. It is otherwise kept
/// short, so that the ids that it finds are still in the CPU's nearest cache when they are written.
const ENOUGH_NEW: usize = 128;

/// Your tokenizer, which is told the span of a chunk.
type Model<'a, I, E> = dyn FnMut(Range<usize>, &mut IdSink<'_, I>) -> Result<(), E> + 'a;

/// The working memory of [`RawCache::encode_text`]: 114 KiB, or 3 KiB with the `small` profile.
///
/// No call's ids depend on an earlier one's, so one can serve any number of caches.
pub struct Scratch {
    /// 0, then where each chunk ends, then room for a pass to read past them.
    edges: [u32; 1 + CHUNKS + WINDOW],
    steps: Steps,
}

struct Steps {
    finder: Finder,
    fresh: Fresh,
    sources: Sources,
}

impl Scratch {
    /// The initial value. It is all zeros, so in a `static` it costs no flash.
    pub const EMPTY: Self = Self {
        edges: [0; _],
        steps: Steps { finder: Finder::EMPTY, fresh: Fresh::EMPTY, sources: Sources::EMPTY },
    };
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
    /// `out` is left with junk, which may be ids of earlier texts.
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
        mut model: impl FnMut(Range<usize>, &mut IdSink<'_, B::Id>) -> Result<(), E>,
    ) -> Result<usize, EncodeError<E>> {
        let fits = plan.merges.as_ref().is_none_or(|merges| merges.1 <= B::Id::MAX);
        let plan = if fits { plan } else { &plan.without_merges() };
        Call { table: self.table(), plan, out, written: 0, model: &mut model }
            .encode(text.as_bytes(), scratch)
    }
}

/// One call of `encode_text`.
struct Call<'a, 'm, I, E> {
    table: Table<'a, I>,
    plan: &'a TextPlan<'a>,
    out: &'a mut dyn Output<I>,
    written: usize,
    model: &'a mut Model<'m, I, E>,
}

impl<I: Id, E> Call<'_, '_, I, E> {
    fn encode(mut self, text: &[u8], scratch: &mut Scratch) -> Result<usize, EncodeError<E>> {
        let Scratch { edges, steps } = scratch;
        let mut base = 0;
        while let Some(rest @ [_, ..]) = text.get(base..) {
            let readable = Text::new(rest);
            let ends = edges.get_mut(1..=CHUNKS).sure();
            let count = self.plan.chunk_ends(self.table.state.cpu, (rest, Start::Known), ends);
            if count == 0 {
                self.alone(base, rest)?;
                break;
            }
            let mut chunks = Chunks { text: readable.blocks(), base, edges, count };
            chunks = chunks.after(self.serve_short(&mut steps.finder, chunks));
            while chunks.count > 0 {
                let most = usize::from(self.table.state.round_windows) * WINDOW;
                // The last few chunks do not get a round of their own.
                let count =
                    if chunks.count < most + most / 2 { chunks.count } else { most }.min(ROUND);
                let done = self.round(steps, Chunks { count, ..chunks })?;
                if !SMALL && (done >= WINDOW || done < count) {
                    // A round that stopped early has wasted what it found beyond that.
                    let enough = done * ENOUGH_NEW / (steps.fresh.len() + 1);
                    let next = if done < count { done } else { enough.min(2 * most) };
                    self.table.state.round_windows = (next.min(ROUND) / WINDOW).max(2) as u8;
                }
                chunks = chunks.after(done);
            }
            base += edges.get(count).copied().sure() as usize;
        }
        Ok(self.written)
    }

    /// Returns how many of the chunks need no round.
    #[inline(always)]
    fn serve_short(&mut self, finder: &mut Finder, chunks: Chunks<'_>) -> usize {
        if SMALL || chunks.count > WINDOW {
            return 0;
        }
        // Few chunks have more ids than bytes. For any that do not fit, the round asks for more room.
        let bytes = chunks.range(chunks.count - 1).end.min(chunks.count * MAX_IDS);
        let room = self.out.room(self.written, self.written + bytes + MAX_IDS);
        let room = room.get_mut(self.written..).unwrap_or_default();
        let (served, written) = finder.serve(&mut self.table, chunks, room).unwrap_or_default();
        self.written += written;
        served
    }

    /// Encodes the first of these chunks, and returns how many it got through.
    #[inline(always)]
    fn round(&mut self, steps: &mut Steps, chunks: Chunks<'_>) -> Result<usize, EncodeError<E>> {
        let Steps { finder, fresh, sources } = steps;
        let count = finder.find(&mut self.table, chunks, sources, fresh);
        let count = fresh.resolve(
            self.table.state,
            self.plan,
            Chunks { count, ..chunks },
            sources,
            self.model,
        );
        let chunks = Chunks { count: count.map_err(EncodeError::Model)?, ..chunks };
        if chunks.count == 0 {
            return self.alone(chunks.span(0).start, chunks.bytes(0)).map(|()| 1);
        }
        let written = sources.write(&mut self.table, chunks, fresh.ids(), self.out, self.written);
        self.written = written.map_err(|needed| EncodeError::OutputTooSmall { needed })?;
        finder.promote(&mut self.table, chunks, sources);
        fresh.store(&mut self.table, chunks, sources);
        Ok(chunks.count)
    }

    /// Encodes a new chunk that is too large for a round. Its ids go straight from the image or the model to
    /// the output.
    #[cold]
    fn alone(&mut self, start: usize, chunk: &[u8]) -> Result<(), EncodeError<E>> {
        let (mut sink, stats) = (IdSink::new(self.out, self.written), &mut self.table.state.stats);
        if let Some(ids) =
            self.plan.in_image(chunk).filter(|ids| ids.clone().all(|id| id <= I::MAX))
        {
            stats.hits += 1;
            sink.extend(ids.map(I::narrow));
        } else {
            stats.misses += 1;
            (self.model)(start..start + chunk.len(), &mut sink).map_err(EncodeError::Model)?;
        }
        let needed = sink.end;
        let ids = sink.since(self.written).ok_or(EncodeError::OutputTooSmall { needed })?;
        self.table.insert_long(self.table.state.hash(chunk), chunk, ids);
        self.written = needed;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_that_is_too_long_for_a_round_still_comes_from_the_image() {
        use crate::{Cache, Fingerprint, Image, ImageParts, Rules};

        // No chunk of an image is longer, and the `small` profile's rounds take far fewer bytes.
        let (long, tokenizer) = ([b'='; crate::MAX_WORD_BYTES], Fingerprint([7; 16]));
        let mut buffer = [0; 1 << 14];
        let bytes = ImageParts::new(tokenizer).build(&mut buffer, [(long, [5, 6])]).unwrap();
        let image = Image::open(bytes, tokenizer).unwrap();
        let (plan, mut out) = (TextPlan::new(&Rules::GPT2).with_words(&image), [0u16; 2]);
        let (text, mut scratch) = (str::from_utf8(&long).unwrap(), Scratch::EMPTY);
        let mut cache = Cache::new(&mut [], 1).unwrap();
        let written =
            cache.encode_text(&plan, text, &mut scratch, &mut &mut out[..], |_, _| Err(()));
        assert_eq!((written, out), (Ok(2), [5, 6]));
    }

    #[test]
    fn scratch_has_about_the_documented_size() {
        let (size, kib) = (size_of::<Scratch>(), if SMALL { 3 } else { 114 });
        assert!(size <= kib << 10 && size > (kib << 10) * 3 / 4, "{size}");
    }
}
