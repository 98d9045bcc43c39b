//! One call: taking a cache from the pool, and what to do if the text cannot go through it.

use wordcache_core::Scratch;

use super::asking::{Asking, GiveUp};
use super::parts::Before;
use super::plan::Plan;
use super::run::Run;
use super::segments::MIN_TEXT;
use super::throttle::Throttle;
use crate::pool::ScratchPool;
use crate::{Id, WordCache};

/// The buffers of [`Own`] and the one for counting grow with the text. They are freed after a call that
/// leaves them over this many bytes together.
const KEEP_BYTES: usize = 192 << 10;

/// What a thread keeps between calls, beside its cache. `T` is for the tokenizer's own use.
pub(crate) struct Work<I, T> {
    own: Own<I>,
    /// Where ids that are only counted are written, a few thousand at a time.
    counting: Vec<I>,
    pub(crate) tokenizer: T,
}

pub(super) struct Own<I> {
    pub(super) scratch: Box<Scratch>,
    pub(super) throttle: Throttle,
    pub(super) prefixed: String,
    pub(super) asking: Asking<I>,
}

impl<I, T: Default> Default for Work<I, T> {
    fn default() -> Self {
        let (scratch, throttle, prefixed) = Default::default();
        let own = Own { scratch, throttle, prefixed, asking: Asking::new() };
        Self { own, counting: Vec::new(), tokenizer: T::default() }
    }
}

impl<I, T> Work<I, T> {
    #[inline]
    fn trim(&mut self) {
        let Self { own: Own { prefixed, asking, .. }, counting, .. } = self;
        if prefixed.capacity() + asking.bytes() + counting.capacity() * size_of::<I>() > KEEP_BYTES
        {
            (*prefixed, *asking, *counting) = (String::new(), Asking::new(), Vec::new());
        }
    }
}

/// A text to encode.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) text: &'a str,
    pub(crate) before: Before,
    /// If not, it goes to the tokenizer whole.
    pub(crate) cacheable: bool,
}

impl<I: Id> Plan<I> {
    /// [`ByParts::encode_part`](super::parts::ByParts::encode_part). `tokenizer` is called with an empty
    /// `Vec`, and with its own part of the thread's [`Work`] unless no cache was free.
    #[inline]
    pub(crate) fn encode<T: Default + Send, E>(
        &self,
        pool: &ScratchPool<I, Work<I, T>>,
        Job { text, before, cacheable }: Job<'_>,
        mut out: Option<&mut Vec<I>>,
        tokenizer: impl Fn(Option<&mut T>, &str, &mut Vec<I>) -> Result<(), E>,
    ) -> Result<usize, E> {
        pool.with(text.len(), |cache, work| {
            let (mut passing, is_kept) = (None, work.is_some());
            let work = work.unwrap_or_else(|| passing.insert(Work::default()));
            let Work { own, counting, tokenizer: theirs } = work;
            let mut ask =
                |text: &str, ids: &mut Vec<I>| tokenizer(is_kept.then_some(theirs), text, ids);
            let segments = self.segments().filter(|_| text.len() >= MIN_TEXT);
            let done = cacheable.then(|| {
                let (keeps_ids, ids) = (out.is_some(), out.as_deref_mut().unwrap_or(counting));
                let mut ask = |text: &str, ids: &mut Vec<I>| ask(text, ids).map_err(|_| GiveUp);
                Run::new((self, segments), (cache, own), (ids, keeps_ids), &mut ask)
                    .encode(text, before)
            });
            let result = match done {
                Some(Ok(done)) => {
                    if done.bypassed > 0 {
                        pool.count_uncached(0, done.bypassed);
                    }
                    Ok(done.ids)
                }
                Some(Err(GiveUp)) | None => {
                    // A call without a slot is counted by the pool.
                    pool.count_uncached(is_kept.into(), self.count_chunks(text));
                    let anchor = self.anchor.filter(|_| before == Before::Text);
                    own.asking.ids_of(anchor, text, ask).map(|ids| deliver(ids, out))
                }
            };
            work.trim();
            result
        })
    }

    /// Encodes with a cache of its own, to compare with the tokenizer.
    pub(super) fn rehearse(
        &self,
        cache: &mut WordCache<I>,
        work: &mut Work<I, ()>,
        text: &str,
        mut ask: impl FnMut(&str, &mut Vec<I>) -> Result<(), GiveUp>,
    ) -> Result<Vec<I>, GiveUp> {
        let mut out = Vec::new();
        Run::new((self, None), (cache, &mut work.own), (&mut out, true), &mut ask)
            .encode(text, Before::Nothing)?;
        Ok(out)
    }
}

/// Appends the ids if there is an `out`, and returns their number.
pub(crate) fn deliver<I: Copy>(ids: &[I], out: Option<&mut Vec<I>>) -> usize {
    if let Some(out) = out {
        out.extend_from_slice(ids);
    }
    ids.len()
}
