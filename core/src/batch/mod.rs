//! Many words in one call: the fast path.

mod intake;
pub(crate) mod passes;
pub(crate) mod set;
#[cfg(test)]
mod tests;
pub(crate) mod window;
mod word;

use core::ops::Range;

use self::intake::Intake;
use self::window::Window;
use crate::{Buffers, Cuts, EncodeError, IdSink, Output, RawCache};

/// A text and the spans of its words, and how far [`RawCache::encode`] has come through them.
///
/// Spans may overlap, be empty and come in any order. The text needs no padding. If `spans`
/// panics, words are lost, so do not resume the batch.
pub struct Batch<'t, S> {
    intake: Intake<'t, S>,
    window: Window,
    written: usize,
}

impl<'t, S: Iterator<Item = Range<usize>>> Batch<'t, S> {
    /// A batch of the words `text[span]`.
    #[inline]
    pub fn new(text: &'t [u8], spans: impl IntoIterator<IntoIter = S>) -> Self {
        Self { intake: Intake::new(text, spans.into_iter()), window: Window::EMPTY, written: 0 }
    }

    /// Cuts words that miss into pieces, and looks those up before calling the model on them.
    /// Pieces then count as words do. The model must be as [`Cuts`] describes.
    #[inline]
    pub fn with_cuts(&mut self, cuts: &'t Cuts<impl AsRef<[u8]>>) -> &mut Self {
        self.intake.cuts = Some(cuts.filter());
        self
    }

    /// Whether every word has been encoded.
    pub fn is_done(&self) -> bool {
        self.intake.is_done() && self.window.is_done()
    }

    /// The span of the word that the last call stopped at, after an error or with its output full. With
    /// cuts it may be a piece of a word. `None` if it did not stop at a word.
    pub fn stopped_at(&self) -> Option<Range<usize>> {
        self.window.next().map(|word| self.intake.span(word))
    }

    /// How many ids the last call wrote. After an error, these belong to the words before it.
    pub fn written(&self) -> usize {
        self.written
    }
}

impl<B: Buffers> RawCache<B> {
    /// Writes the ids of the batch's words to the start of `out`, and returns how many there are.
    /// `model` is called for each word that misses. The rest of `out` is left with junk.
    ///
    /// If `out` fills, the call stops between two words. Call again until [`Batch::is_done`]:
    ///
    /// ```
    /// # use wordcache_core::{Batch, Cache};
    /// # let mut memory = [0; 1024];
    /// # let mut cache = Cache::<u32>::new(&mut memory, 1)?;
    /// let mut batch = Batch::new(b"one two three", [0..3, 3..7, 7..13]);
    /// let (mut out, mut total) = ([0; 8], 0);
    /// while !batch.is_done() {
    ///     let written = cache.encode(&mut batch, &mut out, |word, ids| {
    ///         ids.extend(word.iter().map(|&byte| byte.into()));
    ///         Ok::<_, core::convert::Infallible>(())
    ///     })?;
    ///     total += out[..written].len();
    /// }
    /// assert_eq!(total, 13);
    /// # Ok::<_, Box<dyn core::error::Error>>(())
    /// ```
    ///
    /// A word whose ids did not fit goes to the model again in the next call.
    ///
    /// # Errors
    /// The model's, a bad span, or a word with more ids than all of `out` holds. The batch then
    /// stays at that word, which [`Batch::stopped_at`] names, and [`Batch::written`] counts the ids before it.
    #[inline]
    pub fn encode<E>(
        &mut self,
        batch: &mut Batch<'_, impl Iterator<Item = Range<usize>>>,
        mut out: &mut [B::Id],
        model: impl FnMut(&[u8], &mut IdSink<'_, B::Id>) -> Result<(), E>,
    ) -> Result<usize, EncodeError<E>> {
        self.encode_to(batch, &mut out, model)
    }

    /// [`encode`](Self::encode) for a buffer that may grow.
    ///
    /// # Errors
    /// As `encode`.
    pub fn encode_to<E>(
        &mut self,
        batch: &mut Batch<'_, impl Iterator<Item = Range<usize>>>,
        out: &mut impl Output<B::Id>,
        mut model: impl FnMut(&[u8], &mut IdSink<'_, B::Id>) -> Result<(), E>,
    ) -> Result<usize, EncodeError<E>> {
        let mut table = self.table();
        batch.written = 0;
        // The last call may have been to another cache.
        batch.window.start_over();
        while !batch.is_done() {
            if batch.window.is_done() {
                batch.window.open(batch.intake.fill());
            }
            while let Some(word) =
                batch.window.serve(&mut table, batch.intake.spans(), out, &mut batch.written)
            {
                let (Range { start, end }, text) =
                    (batch.intake.span(word), batch.intake.text.bytes);
                let bad_span = EncodeError::BadSpan { start, end, text_len: text.len() };
                let bytes = text.get(start..end).ok_or(bad_span)?;
                // The window has no hash for a span that does not fit its 32 bits.
                let hash = match u32::try_from(end) {
                    Ok(_) => batch.window.hash(table.state, bytes),
                    Err(_) => table.state.hash(bytes),
                };
                let mut sink = IdSink::new(out, batch.written);
                table
                    .encode_word(hash, bytes, batch.intake.cuts, &mut sink, &mut model)
                    .map_err(EncodeError::Model)?;
                if sink.since(batch.written).is_none() {
                    return match batch.written {
                        0 => Err(EncodeError::OutputTooSmall { needed: sink.end }),
                        written => Ok(written),
                    };
                }
                batch.written = sink.end;
                batch.window.skip(table.state);
            }
        }
        Ok(batch.written)
    }
}
