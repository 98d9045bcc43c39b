//! One text through the pipeline of `tokenizers`, with our cache at the best place that is safe.

use std::ops::Deref;

use tokenizers::pipeline::{Segment, SpecialSegmentIterator, normalize_all};
use tokenizers::{EncodeOptions, Result, Token, Tokenizer};

use super::added::Added;
use super::scratch::{ModelRunner, Scratch, Splitter};
use super::unigram::Endings;
use super::{Inner, Strategy, letters};
use crate::config::{Config, Model};
use crate::image::Aligned;
use crate::text::engine::Job;
use crate::text::limit::Undo;
use crate::text::parts::{Before, ByParts};
use crate::text::plan::Plan;
use crate::text::splits::Tokens;
use crate::{Batch, EncodeError, Image, OwnedCuts, WordCache};

pub(super) enum Place {
    /// In front of the whole pipeline, which then sees only new chunks.
    Chunks(Box<Plan<u32>>),
    /// In front of the model. That is safe for any model that does not sample, as all earlier steps run.
    Words(Option<OwnedCuts>),
}

impl Place {
    pub(super) fn of(
        config: &Config<'_>,
        pipeline: &Pipeline,
        segment_budget: usize,
        image: Option<Image<Aligned>>,
    ) -> Self {
        let mut scratch = Scratch::default();
        let ids_of = |text: &str| {
            let mut ids = Vec::new();
            pipeline.encode(&mut scratch, None, text, false, &mut ids).ok().map(|()| ids)
        };
        match (config.recipe().and_then(|recipe| Plan::new(recipe, image, ids_of)), &config.model) {
            (Ok(plan), _) => Self::Chunks(Box::new(plan.with_segments(segment_budget))),
            (_, Model::Bpe(bpe)) if !bpe.is_frozen => {
                Self::Words(bpe.analyse(None).map(|analysis| analysis.vocabulary.cuts))
            }
            _ => Self::Words(None),
        }
    }

    pub(super) fn strategy(&self) -> Strategy {
        match self {
            Self::Chunks(_) => Strategy::Chunks,
            Self::Words(Some(_)) => Strategy::CutWords,
            Self::Words(None) => Strategy::Words,
        }
    }
}

/// A wrapped tokenizer, giving a text's ids before truncation and the template.
pub(super) struct Sequence<T> {
    pub(super) inner: T,
    /// Whether special tokens in the text are ordinary text.
    pub(super) plain_specials: bool,
}

impl<T: Deref<Target = Inner>> ByParts for Sequence<T> {
    type Id = u32;
    type Error = tokenizers::Error;

    fn plan(&self) -> Option<&Plan<u32>> {
        self.inner.plan()
    }

    fn split_before(&self, text: &str, limit: usize) -> Option<usize> {
        // Every added token has a name here, so there is nothing to ask the tokenizer.
        let tokens =
            if self.plain_specials { Tokens::MaybeText } else { Tokens::TakenOut(&|_| None) };
        self.plan()?.split_before(text, limit, tokens)
    }

    #[inline]
    fn encode_part(&self, text: &str, before: Before, out: Option<&mut Vec<u32>>) -> Result<usize> {
        self.inner.encode_part((text, before), self.plain_specials, out)
    }
}

impl Inner {
    pub(super) fn plan(&self) -> Option<&Plan<u32>> {
        if let Some(Place::Chunks(plan)) = &self.place { Some(plan) } else { None }
    }

    #[inline]
    fn encode_part(
        &self,
        (text, before): (&str, Before),
        plain_specials: bool,
        out: Option<&mut Vec<u32>>,
    ) -> Result<usize> {
        let pipeline = &self.pipeline;
        let run = |scratch: Option<&mut Scratch>,
                   cache: Option<Cached<'_>>,
                   text: &str,
                   out: &mut Vec<u32>| {
            match scratch {
                Some(scratch) => pipeline.encode(scratch, cache, text, plain_specials, out),
                None => self
                    .spares
                    .with(|spare| pipeline.encode(spare, cache, text, plain_specials, out)),
            }
        };
        match &self.place {
            Some(Place::Chunks(plan)) => {
                // The plan takes out every added token, so it cannot serve a text where one stays in.
                let cacheable = !(plain_specials && pipeline.added.may_be_in(text));
                plan.encode(
                    &self.pool,
                    Job { text, before, cacheable },
                    out,
                    |scratch, text, ids| run(scratch, None, text, ids),
                )
            }
            Some(Place::Words(cuts)) => self.pool.with(text.len(), |cache, work| {
                let mut counting = Vec::new();
                let out = out.unwrap_or(&mut counting);
                let (start, mut out) = (out.len(), Undo::new(out));
                run(
                    work.map(|work| &mut work.tokenizer),
                    Some((cache, cuts.as_ref())),
                    text,
                    out.ids,
                )?;
                out.commit();
                Ok(out.ids.len() - start)
            }),
            None => {
                self.pool.count_uncached(1, 0);
                let bare = EncodeOptions::no_specials().without_truncation();
                let mut tokens = Vec::with_capacity(text.len() / 4);
                pipeline.tokenizer.encode_into(
                    text,
                    &bare.with_encode_special_tokens(plain_specials),
                    &mut tokens,
                )?;
                if let Some(out) = out {
                    out.extend(tokens.iter().copied().map(Token::id));
                }
                Ok(tokens.len())
            }
        }
    }
}

/// A cache to put in front of the model, and the cuts for it.
type Cached<'a> = (&'a mut WordCache, Option<&'a OwnedCuts>);

/// The steps of a tokenizer, run by us. That keeps its scratch space with ours, and turns off its BPE
/// word cache, which matches long words by their hash alone.
pub(super) struct Pipeline {
    pub(super) tokenizer: Tokenizer,
    added: Added,
    endings: Option<Endings>,
    /// Whether new words are normalized from remembered [letters].
    by_letter: bool,
}

impl Pipeline {
    pub(super) fn new(tokenizer: Tokenizer) -> Self {
        let endings = match tokenizer.get_model() {
            tokenizers::pipeline::Model::Unigram(model) => Some(Endings::of(model)),
            _ => None,
        };
        let by_letter = letters::suit(tokenizer.get_normalizers());
        Self { by_letter, added: Added::of(&tokenizer), endings, tokenizer }
    }

    /// With `plain_specials`, special tokens in the text are ordinary text.
    fn encode(
        &self,
        scratch: &mut Scratch,
        mut cache: Option<Cached<'_>>,
        text: &str,
        plain_specials: bool,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let result = SpecialSegmentIterator::new(text, &self.added, false, plain_specials)
            .try_for_each(|segment| {
                let (text, first) = match segment {
                    Segment::Text { text, input_offset } => (text, input_offset == 0),
                    Segment::SpecialToken(id) => {
                        out.push(id);
                        return Ok(());
                    }
                };
                let Scratch { letters, splitter, model, longest } = scratch;
                let normalizers = self.tokenizer.get_normalizers();
                let normalized = match self.by_letter.then(|| letters.normalize(normalizers, text))
                {
                    Some(Some(normalized)) => normalized.into(),
                    _ => normalize_all(normalizers, text)?,
                };
                *longest = normalized.len().max(*longest);
                for segment in
                    SpecialSegmentIterator::new(&normalized, &self.added, true, plain_specials)
                {
                    match segment {
                        Segment::Text { text, input_offset } => {
                            self.words(
                                (splitter, model),
                                &mut cache,
                                text,
                                first && input_offset == 0,
                                out,
                            )?;
                        }
                        Segment::SpecialToken(id) => out.push(id),
                    }
                }
                Ok(())
            });
        scratch.trim();
        result
    }

    /// Normalized text with no added token in it, through the rest of the pipeline.
    #[inline]
    fn words(
        &self,
        (splitter, runner): (&mut Splitter, &mut ModelRunner),
        cache: &mut Option<Cached<'_>>,
        text: &str,
        opens: bool,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        let (piece, spans) = splitter.split(&self.tokenizer, text, opens)?;
        let (model, spans) = (self.tokenizer.get_model(), spans.iter().map(|span| span.range()));
        let Some((cache, cuts)) = cache else {
            for word in spans.map(|span| &piece[span]) {
                let (stem, marks) =
                    self.endings.as_ref().map(|endings| endings.split(word)).unzip();
                out.extend(runner.ids(model, stem.unwrap_or(word))?);
                out.extend(marks.into_iter().flatten());
            }
            return Ok(());
        };
        let mut batch = Batch::new(piece.as_bytes(), spans);
        if let Some(cuts) = cuts {
            batch.with_cuts(cuts);
        }
        let result = cache.append(&mut batch, out, |word, sink| {
            runner.ids(model, str::from_utf8(word)?).map(|ids| sink.extend(ids))
        });
        result.map_err(|error| match error {
            EncodeError::Model(error) => error,
            _ => "the pre-tokenizer gave a span outside its text".into(),
        })
    }
}
