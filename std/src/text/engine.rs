//! The way that one text takes: added tokens, the prefix, then chunks through the cache.
//!
//! The cache maps a chunk to the ids that it has in the middle of a text.

use std::ops::Range;

use wordcache_core::Scratch;

use super::added::{Found, Pass};
use super::plan::Plan;
use super::throttle::Throttle;
use crate::pool::ScratchPool;
use crate::{EncodeError, Id, Lookup, WordCache};

/// The [`Throttle`] decides for about this many bytes at a time.
const STRETCH: usize = 8 << 10;

/// A text up to this long is copied whole to get its prefix. Of a longer one, only the start is.
const COPIED: usize = 2 * STRETCH;

/// Buffers grow with a chunk. They are freed after one that is longer than this.
const KEEP_BYTES: usize = 16 << 10;

/// What a thread keeps between calls, beside its cache. `T` is for the tokenizer's own use.
pub(crate) struct Work<I, T> {
    own: Own<I>,
    pub(crate) tokenizer: T,
}

struct Own<I> {
    scratch: Box<Scratch>,
    throttle: Throttle,
    prefixed: String,
    asking: Asking<I>,
}

/// The text that the tokenizer is asked for, if it is not a part of the user's, and its answer.
struct Asking<I> {
    text: String,
    ids: Vec<I>,
}

impl<I, T: Default> Default for Work<I, T> {
    fn default() -> Self {
        let asking = Asking { text: String::new(), ids: Vec::new() };
        let own = Own {
            scratch: Box::default(),
            throttle: Throttle::default(),
            prefixed: String::new(),
            asking,
        };
        Self { own, tokenizer: T::default() }
    }
}

/// Why a text must go to the tokenizer as a whole after all: it holds an added token that we are
/// unsure of, or the tokenizer failed on a chunk. Then the error for the whole text is the one to give.
pub(super) struct GiveUp;

impl<I: Id> Plan<I> {
    /// Appends the ids that `tokenizer` gives for `text`. That is called with an empty `Vec`, and with
    /// its own part of the thread's [`Work`] unless no cache was free. A text that is not `cacheable`
    /// goes to it whole.
    ///
    /// After an error or a panic, `out` is as it was.
    #[inline]
    pub(crate) fn encode<T: Default + Send, E>(
        &self,
        pool: &ScratchPool<I, Work<I, T>>,
        text: &str,
        cacheable: bool,
        out: &mut Vec<I>,
        tokenizer: impl Fn(Option<&mut T>, &str, &mut Vec<I>) -> Result<(), E>,
    ) -> Result<(), E> {
        let whole = |theirs: Option<&mut T>, out: &mut Vec<I>| {
            pool.count_uncached(1, self.count_chunks(text));
            append(out, |ids| tokenizer(theirs, text, ids))
        };
        let cached = pool.with_patience(text.len(), |cache, work| {
            let mut ask = |text: &str, ids: &mut Vec<I>| {
                tokenizer(Some(&mut work.tokenizer), text, ids).is_ok()
            };
            match cacheable.then(|| self.run(cache, &mut work.own, text, out, &mut ask)) {
                Some(Ok(0)) => {}
                Some(Ok(bypassed)) => pool.count_uncached(0, bypassed),
                Some(Err(GiveUp)) | None => whole(Some(&mut work.tokenizer), out)?,
            }
            Ok(())
        });
        cached.unwrap_or_else(|| whole(None, out))
    }

    /// Encodes with a cache of its own, to compare with the tokenizer.
    pub(super) fn rehearse(
        &self,
        cache: &mut WordCache<I>,
        work: &mut Work<I, ()>,
        text: &str,
        mut ask: impl FnMut(&str, &mut Vec<I>) -> bool,
    ) -> Result<Vec<I>, GiveUp> {
        let mut out = Vec::new();
        self.run(cache, &mut work.own, text, &mut out, &mut ask).map(|_| out)
    }

    /// Returns the number of chunks that went around the cache.
    #[inline]
    fn run(
        &self,
        cache: &mut WordCache<I>,
        own: &mut Own<I>,
        text: &str,
        out: &mut Vec<I>,
        ask: &mut dyn FnMut(&str, &mut Vec<I>) -> bool,
    ) -> Result<u64, GiveUp> {
        let mut run = Run { plan: self, cache, own, keep: out.len(), out, ask, bypassed: 0 };
        run.between_tokens(&self.passes, text, true)?;
        run.keep = run.out.len();
        Ok(run.bypassed)
    }
}

/// Appends what `fill` puts in an empty `Vec`, so that it cannot touch the ids that `out` has.
pub(super) fn append<I, E>(
    out: &mut Vec<I>,
    fill: impl FnOnce(&mut Vec<I>) -> Result<(), E>,
) -> Result<(), E> {
    let mut ids = Vec::new();
    fill(&mut ids)?;
    out.append(&mut ids);
    Ok(())
}

/// One call.
struct Run<'a, I: Id> {
    plan: &'a Plan<I>,
    cache: &'a mut WordCache<I>,
    own: &'a mut Own<I>,
    out: &'a mut Vec<I>,
    /// The length that `out` is cut back to on drop.
    keep: usize,
    /// The tokenizer, which says whether it succeeded.
    ask: &'a mut dyn FnMut(&str, &mut Vec<I>) -> bool,
    bypassed: u64,
}

impl<I: Id> Run<'_, I> {
    /// Takes out the tokens of the first pass, and leaves the text between them to the others.
    /// `opens` says that `text` starts where the user's does.
    fn between_tokens(
        &mut self,
        passes: &[Pass<I>],
        text: &str,
        opens: bool,
    ) -> Result<(), GiveUp> {
        let Some((pass, later)) = passes.split_first() else { return self.plain(text, opens) };
        let (mut done, mut from) = (0, 0);
        while let Some(found) = pass.find(text, from) {
            let (span, id) = match found {
                Found::Token(span, id) => (span, id),
                Found::Unsure => return Err(GiveUp),
                Found::Candidate(span) => match self.special_id(&text[span.clone()])? {
                    Some(id) => (span, id),
                    None => {
                        from = span.start + 1;
                        continue;
                    }
                },
            };
            self.between_tokens(later, &text[done..span.start], opens && done == 0)?;
            self.out.push(id);
            (done, from) = (span.end, span.end);
        }
        self.between_tokens(later, &text[done..], opens && done == 0)
    }

    /// The id of a text like `<|name|>`, if the tokenizer has it as a special token. As ordinary text
    /// it would be several words, and so several ids.
    fn special_id(&mut self, candidate: &str) -> Result<Option<I>, GiveUp> {
        let ids = match self.cache.lookup(candidate.as_bytes()) {
            Lookup::Hit(ids) => ids,
            Lookup::Miss(place) => {
                let ids = self.own.asking.ids_of(None, candidate, self.ask)?;
                place.insert(ids);
                ids
            }
        };
        Ok(ids.first().copied().filter(|_| ids.len() == 1))
    }

    /// A text with no added token in it.
    #[inline]
    fn plain(&mut self, mut text: &str, opens: bool) -> Result<(), GiveUp> {
        if let Some(prefix) = &self.plan.recipe.prefix
            && (opens || prefix.after_tokens)
            && text.starts_with(|first| !prefix.unless.contains(&first))
        {
            let head;
            (head, text) = self.split_off(text, COPIED, 0);
            let mut prefixed = std::mem::take(&mut self.own.prefixed);
            prefixed.clear();
            prefixed.extend([" ", head]);
            let result = self.stretch(&prefixed);
            self.own.prefixed = prefixed;
            result?;
        }
        while !text.is_empty() {
            let stretch;
            (stretch, text) = self.split_off(text, 2 * STRETCH, STRETCH);
            self.stretch(stretch)?;
        }
        Ok(())
    }

    /// Splits a text of over `limit` bytes at a sound cut after `at`.
    #[inline]
    fn split_off<'t>(&self, text: &'t str, limit: usize, at: usize) -> (&'t str, &'t str) {
        text.split_at(if text.len() > limit { self.plan.cut_after(text, at) } else { text.len() })
    }

    #[inline]
    fn stretch(&mut self, text: &str) -> Result<(), GiveUp> {
        let (Own { scratch, throttle, asking, .. }, plan) = (&mut *self.own, self.plan);
        if throttle.bypasses(text.len()) {
            self.out.extend_from_slice(asking.ids_of(plan.anchor, text, self.ask)?);
            self.bypassed += plan.count_chunks(text);
            return Ok(());
        }
        let miss = |span: Range<usize>, sink: &mut crate::IdSink<'_, I>| {
            throttle.charge_miss(span.len());
            asking.ids_of(plan.anchor, &text[span], self.ask).map(|ids| sink.extend_from_slice(ids))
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
        let Own { prefixed, asking, .. } = &mut *self.own;
        if (prefixed.capacity() | asking.text.capacity() | asking.ids.capacity()) >= 2 * KEEP_BYTES
        {
            (*prefixed, asking.text, asking.ids) = Default::default();
        }
    }
}

impl<I> Asking<I> {
    /// The ids that `text` has in the middle of a longer one.
    fn ids_of(
        &mut self,
        anchor: Option<(char, usize)>,
        text: &str,
        ask: &mut dyn FnMut(&str, &mut Vec<I>) -> bool,
    ) -> Result<&[I], GiveUp> {
        self.ids.clear();
        let answered = match anchor {
            Some((anchor, _)) => {
                self.text.clear();
                self.text.push(anchor);
                self.text.push_str(text);
                ask(&self.text, &mut self.ids)
            }
            None => ask(text, &mut self.ids),
        };
        self.ids.get(anchor.map_or(0, |anchor| anchor.1)..).filter(|_| answered).ok_or(GiveUp)
    }
}
