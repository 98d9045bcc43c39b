//! Encoding no more of a text than a limit on its ids calls for.
//!
//! The text is taken part by part from the end that is kept. How long a part must be is a guess, from
//! the bytes for each id so far.

use wordcache_core::rules::MAX_TOKEN;

use super::bounds;
use super::parts::{Before, ByParts};
use crate::cache::SLACK;

/// Which ids of a text to keep when it has too many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    /// Those at its start.
    #[default]
    First,
    /// Those at its end.
    Last,
}

/// Each part gets this many bytes beyond the guess, which is about what one more part would cost.
const MARGIN: usize = 64;

/// A text, and how much of it has been encoded.
struct Progress<'a, T> {
    tokenizer: &'a T,
    text: &'a str,
    keep: Keep,
    bytes: usize,
    ids: usize,
    /// The parts that have fallen short in a row.
    short: u32,
}

impl<'a, T: ByParts> Progress<'a, T> {
    fn new(tokenizer: &'a T, text: &'a str, keep: Keep) -> Self {
        Self { tokenizer, text, keep, bytes: 0, ids: 0, short: 0 }
    }

    fn is_done(&self) -> bool {
        self.bytes == self.text.len()
    }

    /// Goes on until there are at least `wanted` ids, or the text ends, and returns how many there are.
    /// They are at the end of `out`, in order. After an error it has some of them.
    #[inline]
    fn reach(&mut self, wanted: usize, out: &mut Vec<T::Id>) -> Result<usize, T::Error> {
        self.short = 0;
        while self.ids < wanted && !self.is_done() {
            self.advance(self.guess(wanted - self.ids), Some(out))?;
        }
        Ok(self.ids)
    }

    /// Encodes the next part, which has about `size` bytes.
    #[inline]
    fn advance(&mut self, size: usize, mut out: Option<&mut Vec<T::Id>>) -> Result<(), T::Error> {
        let (part, before) = self.next_part(size);
        let count = self.tokenizer.encode_part(part, before, out.as_deref_mut())?;
        (self.bytes, self.ids, self.short) =
            (self.bytes + part.len(), self.ids + count, self.short + 1);
        if let (Keep::Last, Some(out)) = (self.keep, out) {
            let start = out.len() - self.ids;
            out[start..].rotate_right(count);
        }
        Ok(())
    }

    /// The bytes that should have this many more ids.
    #[inline]
    fn guess(&self, ids: usize) -> usize {
        // Hardly any text has under 1.5 bytes an id, so a first part of that size is seldom too long.
        let each =
            if self.bytes == 0 { 1.5 } else { 1.125 * self.bytes as f32 / self.ids.max(1) as f32 };
        // Guesses that keep falling short are doubled, so that there are never many parts.
        let boost = 2usize.saturating_pow(self.short.saturating_sub(2));
        ((each * ids as f32) as usize).saturating_add(MARGIN).saturating_mul(boost)
    }

    #[inline]
    fn next_part(&self, size: usize) -> (&'a str, Before) {
        let (text, left) = (self.text, self.text.len() - self.bytes);
        let span = match self.keep {
            Keep::First => {
                self.bytes..self.bytes + self.tokenizer.first_part(&text[self.bytes..], size)
            }
            Keep::Last if size >= left => 0..left,
            Keep::Last => self.tokenizer.split_before(text, left - size).unwrap_or(0)..left,
        };
        (&text[span.clone()], Before::at(span.start))
    }

    /// Drops all but `limit` of the ids that [`reach`](Self::reach) has put in `out`.
    fn trim(&self, limit: usize, out: &mut Vec<T::Id>) {
        let (start, extra) = (out.len() - self.ids, self.ids.saturating_sub(limit));
        match self.keep {
            Keep::First => out.truncate(out.len() - extra),
            Keep::Last => drop(out.drain(start..start + extra)),
        }
    }
}

/// Whether `text` has at most `limit` ids.
pub(crate) fn fits<T: ByParts>(tokenizer: &T, text: &str, limit: usize) -> Result<bool, T::Error> {
    let (mut progress, plan) = (Progress::new(tokenizer, text, Keep::First), tokenizer.plan());
    while let Some(room) = limit.checked_sub(progress.ids) {
        let (rest, wanted) = (&text[progress.bytes..], room.saturating_add(1));
        if rest.is_empty() || plan.is_some_and(|plan| bounds::has_at_most(plan, rest, room)) {
            return Ok(true);
        }
        // With no split point nearby, the next part could be all the rest of the text.
        let size = progress.guess(wanted);
        if rest.len() / MAX_TOKEN >= wanted
            && tokenizer.split_before(rest, size).is_none()
            && plan.is_some_and(|plan| bounds::has_at_least(plan, rest, wanted))
        {
            break;
        }
        progress.advance(size, None)?;
    }
    Ok(false)
}

/// Appends at most `limit` of the ids of `text`.
pub(crate) fn truncate<T: ByParts>(
    tokenizer: &T,
    text: &str,
    (limit, keep): (usize, Keep),
    out: &mut Vec<T::Id>,
) -> Result<(), T::Error> {
    let (mut progress, mut out) = (Progress::new(tokenizer, text, keep), Undo::new(out));
    progress.reach(limit, out.ids)?;
    progress.trim(limit, out.ids);
    out.commit();
    Ok(())
}

/// The ids of two texts, at most `limit` together, as `LongestFirst` of `tokenizers` leaves them: each
/// may have half, and whatever the other does not need. An odd id goes to the text that has more, or to
/// the second if they have as many.
pub(crate) fn truncate_pair<T: ByParts>(
    tokenizer: &T,
    texts: [&str; 2],
    (limit, keep): (usize, Keep),
) -> Result<[Vec<T::Id>; 2], T::Error> {
    let [mut a, mut b] = texts.map(|text| Progress::new(tokenizer, text, keep));
    let [mut a_ids, mut b_ids] =
        texts.map(|text| Vec::with_capacity(limit.min(text.len() / 4) + 2 * SLACK));
    let half = limit / 2;
    // The number of ids of a text, if it needs no more than its half.
    let needs = |text: &mut Progress<'_, T>, ids: &mut Vec<_>| {
        Ok(Some(text.reach(half + 1, ids)?).filter(|&len| len <= half))
    };
    // The shorter text is the likelier to, and then the other's share is known before it is read.
    let a_share = if texts[0].len() <= texts[1].len()
        && let Some(len) = needs(&mut a, &mut a_ids)?
    {
        len
    } else if let Some(len) = needs(&mut b, &mut b_ids)? {
        limit - len
    } else {
        match a.reach(half + 1, &mut a_ids)? {
            len if len <= half => len,
            _ => half + usize::from(limit % 2 == 1 && has_more(tokenizer, texts)?),
        }
    };
    for (progress, share, ids) in
        [(&mut a, a_share, &mut a_ids), (&mut b, limit - a_share, &mut b_ids)]
    {
        progress.reach(share, ids)?;
        progress.trim(share, ids);
    }
    Ok([a_ids, b_ids])
}

/// Whether the first text has more ids than the second. That takes counting all of the shorter.
fn has_more<T: ByParts>(tokenizer: &T, texts: [&str; 2]) -> Result<bool, T::Error> {
    let count = |text| tokenizer.encode_part(text, Before::Nothing, None);
    match texts {
        [a, b] if a == b => Ok(false),
        [a, b] if a.len() > b.len() => Ok(!fits(tokenizer, a, count(b)?)?),
        [a, b] => fits(tokenizer, b, count(a)?.saturating_sub(1)),
    }
}

/// Cuts a `Vec` back to the length that it had, unless the work on it is committed. That covers a panic.
pub(crate) struct Undo<'a, I> {
    pub(crate) ids: &'a mut Vec<I>,
    len: usize,
}

impl<'a, I> Undo<'a, I> {
    #[inline]
    pub(crate) fn new(ids: &'a mut Vec<I>) -> Self {
        Self { len: ids.len(), ids }
    }

    #[inline]
    pub(crate) fn commit(&mut self) {
        self.len = usize::MAX;
    }
}

impl<I> Drop for Undo<'_, I> {
    #[inline]
    fn drop(&mut self) {
        self.ids.truncate(self.len);
    }
}
