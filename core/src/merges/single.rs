//! Merging one word of any length, in time n log n.
//!
//! [`jobs`](super::jobs) finds the best merge by reading every pair, which suits only short words.
//! Here the pairs play a tournament, so a merge replays just the matches on the way from its pairs up.

use super::jobs::MAX_WORD;
use super::table::{NONE, Pair, View};
use crate::no_panic::Invariant;
use crate::simd::Baseline;

/// The numbers of scratch space for each byte of a word.
pub(super) const SCRATCH_PER_BYTE: usize = 3;

/// A key is a merge's symbol above the place where its pair starts, so the lowest is the one to make.
const NO_KEY: u64 = (NONE as u64) << 32;

/// A symbol, at the place where it starts.
#[derive(Clone, Copy, Default)]
struct Part {
    symbol: u32,
    len: u16,
    /// The length of the part before it, or 0 if there is none.
    before: u16,
}

impl Part {
    fn pack(self) -> u64 {
        u64::from(self.symbol) << 32 | u64::from(self.len) << 16 | u64::from(self.before)
    }

    fn unpack(bits: u64) -> Self {
        Self { symbol: (bits >> 32) as u32, len: (bits >> 16) as u16, before: bits as u16 }
    }
}

struct Word<'t, 's> {
    table: View<'t>,
    parts: &'s mut [u64],
    /// The second half has the key of each place. Each other node `n` has the lower of `2n` and `2n + 1`.
    keys: &'s mut [u64],
}

impl Word<'_, '_> {
    fn part(&self, at: usize) -> Option<Part> {
        self.parts.get(at).copied().map(Part::unpack)
    }

    fn set_part(&mut self, at: usize, part: Part) {
        if let Some(place) = self.parts.get_mut(at).assured() {
            *place = part.pack();
        }
    }

    fn set_key(&mut self, at: usize, mut key: u64) {
        let mut node = self.parts.len() + at;
        while let Some(place) = self.keys.get_mut(node).filter(|place| node > 0 && **place != key) {
            *place = key;
            key = key.min(self.keys.get(node ^ 1).copied().sure());
            node /= 2;
        }
    }

    /// Looks up the pair that starts at this place.
    fn pair_up(&mut self, at: usize) {
        let left = self.part(at).sure();
        let pair = |right: Part| self.table.merged(Baseline, Pair::new(left.symbol, right.symbol));
        let merged = self.part(at + usize::from(left.len)).map_or(NONE, pair);
        self.set_key(at, if merged == NONE { NO_KEY } else { u64::from(merged) << 32 | at as u64 });
    }

    fn start(&mut self, word: &[u8]) {
        self.keys.fill(NO_KEY);
        let (mut at, mut before) = (0, 0);
        while let Some(rest @ &[byte, ..]) = word.get(at..) {
            let (symbol, len) = self.table.character(Baseline, rest).unwrap_or((byte.into(), 1));
            self.set_part(at, Part { symbol, len: len as u16, before });
            if before > 0 {
                self.pair_up(at - usize::from(before));
            }
            (at, before) = (at + len, len as u16);
        }
    }

    /// Makes the best merge. `None` if none is left, or if a forged table would make a part too long.
    fn merge(&mut self) -> Option<()> {
        let best = self.keys.get(1).copied().filter(|&key| key < NO_KEY)?;
        let at = best as u32 as usize;
        let left = self.part(at)?;
        let gone = at + usize::from(left.len);
        let len = left.len.checked_add(self.part(gone)?.len)?;
        self.set_part(at, Part { symbol: (best >> 32) as u32, len, ..left });
        if let Some(next) = self.part(at + usize::from(len)) {
            self.set_part(at + usize::from(len), Part { before: len, ..next });
        }
        self.set_key(gone, NO_KEY);
        self.pair_up(at);
        if left.before > 0 {
            self.pair_up(at - usize::from(left.before));
        }
        Some(())
    }
}

impl<'t> View<'t> {
    /// The symbols of a word, each with the byte where it starts. `None` if `scratch` is too short.
    pub(super) fn symbols_of<'s>(
        self,
        word: &[u8],
        scratch: &'s mut [u64],
    ) -> Option<impl Iterator<Item = (usize, u32)> + use<'s>> {
        let (parts, rest) =
            scratch.split_at_mut_checked(u32::try_from(word.len()).ok()? as usize)?;
        let mut merging = Word { table: self, parts, keys: rest.get_mut(..2 * word.len())? };
        merging.start(word);
        while merging.merge().is_some() {}
        let (parts, mut at) = (&*merging.parts, 0);
        Some(core::iter::from_fn(move || {
            let (start, part) = (at, Part::unpack(*parts.get(at)?));
            at += usize::from(part.len);
            Some((start, part.symbol))
        }))
    }

    /// The ids of one word. `None` if it must go to the user's tokenizer, or `scratch` is too short.
    pub(crate) fn ids_of<'s>(
        self,
        word: &[u8],
        scratch: &'s mut [u64],
    ) -> Option<impl Iterator<Item = u32> + use<'t, 's>> {
        // `takes` does not look at the bytes if the only ones with no token are never in UTF-8.
        let table = Self { lacks_bytes: true, ..self };
        if word.len() > MAX_WORD && !self.has_all_tokens || !table.takes(word) {
            return None;
        }
        Some(self.symbols_of(word, scratch)?.map(move |(_, symbol)| self.id(symbol)))
    }
}
