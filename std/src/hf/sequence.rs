//! One text through their pipeline, with our cache at the planned place.

use tokenizers::pipeline::{Segment, SpecialSegmentIterator, normalize_all};
use tokenizers::{EncodeOptions, Error, Result, Token, Tokenizer};

use super::Inner;
use super::added::Added;
use super::chunks::Chunker;
use super::plan::Plan;
use super::scratch::Scratch;
use super::unigram::Endings;
use crate::{Batch, EncodeError, OwnedCuts, WordCache};

impl Inner {
    /// Appends the ids of `text`, before truncation and the template.
    #[inline]
    pub(super) fn encode_sequence(
        &self,
        text: &str,
        options: &EncodeOptions,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let Some(plan) = &self.plan else { return self.encode_uncached(text, options, out) };
        self.pool.with(|cache, scratch| {
            let mut encode = |scratch: &mut Scratch| {
                let mut run = Run {
                    tokenizer: &self.tokenizer,
                    added: &self.added,
                    endings: self.endings.as_ref(),
                    plain_specials: options.encode_special_tokens,
                    scratch,
                };
                let result = run.sequence(plan, cache, text, out);
                scratch.trim();
                result
            };
            match scratch {
                Some(scratch) => encode(scratch),
                // Every cache is busy. This one stores nothing, but counts the words as misses.
                None => self.spares.with(encode),
            }
        })
    }

    fn encode_uncached(
        &self,
        text: &str,
        options: &EncodeOptions,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        self.pool.count_uncached(1);
        let bare = EncodeOptions::no_specials()
            .without_truncation()
            .with_encode_special_tokens(options.encode_special_tokens);
        let mut tokens = Vec::with_capacity(text.len() / 4);
        self.tokenizer.encode_into(text, &bare, &mut tokens)?;
        out.extend(tokens.into_iter().map(Token::id));
        Ok(())
    }
}

/// One call's view of the pipeline.
struct Run<'a> {
    tokenizer: &'a Tokenizer,
    added: &'a Added,
    endings: Option<&'a Endings>,
    /// `encode_special_tokens`: special tokens in the text are ordinary text.
    plain_specials: bool,
    scratch: &'a mut Scratch,
}

/// Why a chunk has no ids.
enum ChunkError {
    Unsound,
    Failed(Error),
}

impl Run<'_> {
    #[inline]
    fn sequence(
        &mut self,
        plan: &Plan,
        cache: &mut WordCache,
        text: &str,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let added = self.added;
        for segment in SpecialSegmentIterator::new(text, added, false, self.plain_specials) {
            match (segment, plan) {
                (Segment::SpecialToken(id), _) => out.push(id),
                (Segment::Text { text, input_offset }, Plan::Chunks(chunker)) => {
                    self.chunks(*chunker, cache, text, input_offset == 0, out)?;
                }
                (Segment::Text { text, input_offset }, Plan::Words(cuts)) => {
                    let normalized = normalize_all(self.tokenizer.get_normalizers(), text)?;
                    self.words(Some((cache, cuts.as_ref())), &normalized, input_offset == 0, out)?;
                }
            }
        }
        Ok(())
    }

    /// Raw text without added tokens, cached in front of the normalizer.
    fn chunks(
        &mut self,
        chunker: Chunker,
        cache: &mut WordCache,
        text: &str,
        opens: bool,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let normalizers = self.tokenizer.get_normalizers();
        let mut chunk_ids = |chunk: &str, opens, out: &mut Vec<u32>| {
            let normalized = normalize_all(normalizers, chunk).map_err(ChunkError::Failed)?;
            if !chunker.holds_for(chunk, &normalized) {
                return Err(ChunkError::Unsound);
            }
            self.words(None, &normalized, opens, out).map_err(ChunkError::Failed)
        };
        let (start, mut spans, mut ids) = (out.len(), chunker.spans(text), Vec::new());
        let first = (opens && chunker.first_differs).then(|| spans.next()).flatten();
        let result =
            first.map_or(Ok(()), |first| chunk_ids(&text[first], true, out)).and_then(|()| {
                let result = cache.encode(text, spans, out, |chunk, sink| {
                    ids.clear();
                    chunk_ids(within(text, chunk), false, &mut ids)
                        .map(|()| sink.extend_from_slice(&ids))
                });
                result.map_err(|error| model_error(error, ChunkError::Failed))
            });
        match result {
            Ok(()) => Ok(()),
            Err(ChunkError::Failed(error)) => Err(error),
            Err(ChunkError::Unsound) => {
                out.truncate(start);
                self.words(None, &normalize_all(normalizers, text)?, opens, out)
            }
        }
    }

    /// Normalized text through the rest of the pipeline, with or without a cache at the model.
    #[inline]
    fn words(
        &mut self,
        mut cache: Option<(&mut WordCache, Option<&OwnedCuts>)>,
        normalized: &str,
        opens: bool,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let Scratch { splitter, model: runner, longest, .. } = &mut *self.scratch;
        *longest = normalized.len().max(*longest);
        let (added, model) = (self.added, self.tokenizer.get_model());
        for segment in SpecialSegmentIterator::new(normalized, added, true, self.plain_specials) {
            let (piece, spans) = match segment {
                Segment::Text { text, input_offset } => {
                    splitter.split(self.tokenizer, text, opens && input_offset == 0)?
                }
                Segment::SpecialToken(id) => {
                    out.push(id);
                    continue;
                }
            };
            let spans = spans.iter().map(|span| span.range());
            let Some((cache, cuts)) = &mut cache else {
                for span in spans {
                    let word = &piece[span];
                    let (stem, marks) = self.endings.map(|endings| endings.split(word)).unzip();
                    out.extend(runner.ids(model, stem.unwrap_or(word))?);
                    out.extend(marks.into_iter().flatten());
                }
                continue;
            };
            let mut batch = Batch::new(piece.as_bytes(), spans);
            if let Some(cuts) = cuts {
                batch.with_cuts(cuts);
            }
            let result = cache.append(&mut batch, out, |word, sink| {
                runner.ids(model, within(piece, word)).map(|ids| sink.extend(ids))
            });
            result.map_err(|error| model_error(error, |error| error))?;
        }
        Ok(())
    }
}

/// `part` of `text` as a `str` again, without checking all its bytes.
#[inline]
fn within<'a>(text: &'a str, part: &[u8]) -> &'a str {
    &text[part.as_ptr().addr() - text.as_ptr().addr()..][..part.len()]
}

fn model_error<E>(error: EncodeError<E>, other: impl FnOnce(Error) -> E) -> E {
    match error {
        EncodeError::Model(error) => error,
        _ => other("the pre-tokenizer gave a span outside its text".into()),
    }
}
