//! The bytes of a merge table, and looking a pair up in them.
//!
//! The table works on *symbols*. The first 256 are the bytes. Then come whole characters, if the model
//! starts from those, and then the tokens that merges make, best rank first. So the merge to make
//! next is the one that gives the lowest symbol.
//!
//! Images hold these bytes, so any change to them needs a new format number.

use super::MergesError;
use super::whole::{self, WholeTokens};
use crate::hash::SPREAD;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::{Backend, LINE, Line, prefetch};
use crate::split::decode;

const SYMBOL_BITS: u32 = 21;

/// No symbol: the pair does not merge, or the word has nothing on that side.
pub(super) const NONE: u32 = (1 << SYMBOL_BITS) - 1;

/// As the left half of a pair, says that the right half is a code point to find the symbol of.
pub(super) const CHARACTER: u32 = NONE - 1;

/// An entry is `left | right | overflow flag | merged`, from the top down.
const VALUE_BITS: u32 = SYMBOL_BITS + 1;

/// Set in the last entry of a bucket if a pair that belongs there went to a later one.
const OVERFLOW: u64 = 1 << SYMBOL_BITS;

/// The most buckets that a pair is looked for in. Only a forged table has so many full ones in a row.
const MAX_PROBES: usize = 32;

/// It reads as the pair of two `NONE`s, which merges to `NONE`.
const EMPTY: u64 = !OVERFLOW;

/// Stands in `ids` for a byte that has no token.
pub(super) const NO_ID: u32 = u32::MAX;

/// Bytes of the Bloom filter of words that must go to the user's tokenizer.
pub(super) const EXCEPTION_BYTES: usize = 8192;

pub(super) const BYTE_PAIRS: usize = 1 << 16;

/// Vocabularies from this size up get a direct table for pairs of bytes, which takes 256 KiB.
const LARGE: usize = 16_384;

/// Two neighbouring symbols.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Pair(u64);

impl Pair {
    /// The pair for a side of a word where there is no neighbour.
    pub(super) const NOTHING: Self = Self::new(NONE, NONE);

    #[inline(always)]
    pub(super) const fn new(left: u32, right: u32) -> Self {
        Self((left as u64) << SYMBOL_BITS | right as u64)
    }

    #[inline(always)]
    fn bucket(self, buckets: usize) -> usize {
        let hash = self.0.wrapping_mul(SPREAD) >> 32;
        ((hash * buckets as u64) >> 32) as usize
    }
}

/// How a buffer is divided: whole tokens, buckets, byte pairs, exceptions and then the id of each symbol.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// Bytes that are skipped so that each bucket is one cache line.
    pub(super) skip: usize,
    /// The lines of [whole tokens](whole).
    pub(super) whole: usize,
    pub(super) buckets: usize,
    pub(super) byte_pairs: usize,
    pub(super) starts_from_characters: bool,
    pub(super) lacks_bytes: bool,
    pub(super) has_exceptions: bool,
    /// Whether no token was left out for its length, so that a word of any length can be merged.
    pub(super) has_all_tokens: bool,
    /// From the first symbol here on, an id is its symbol less the second number, which spares a read
    /// that would miss the CPU's caches. Most vocabularies number their tokens in that way.
    pub(super) in_order: (u32, u32),
}

impl Layout {
    pub(super) const fn of(tokens: usize) -> Self {
        Self {
            skip: LINE - 1,
            whole: whole::lines_for(tokens),
            // With 3.5 of its 8 entries in use, one bucket in a hundred overflows.
            buckets: tokens * 2 / 7 + 1,
            byte_pairs: if tokens >= LARGE { BYTE_PAIRS } else { 0 },
            starts_from_characters: false,
            lacks_bytes: false,
            has_exceptions: false,
            has_all_tokens: true,
            in_order: (NONE, 0),
        }
    }

    #[inline(always)]
    const fn first_bucket(&self) -> usize {
        self.skip + if SMALL { 0 } else { self.whole * LINE }
    }

    /// Where the byte pairs, the exceptions and the ids start.
    #[inline(always)]
    pub(super) const fn offsets(&self) -> [usize; 3] {
        let byte_pairs = self.first_bucket() + self.buckets * LINE;
        let exceptions = byte_pairs + 4 * self.byte_pairs;
        [byte_pairs, exceptions, exceptions + EXCEPTION_BYTES]
    }
}

/// A merge table, opened for reading. Integers are little-endian.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) whole: WholeTokens<'a>,
    pub(super) buckets: &'a [Line],
    pub(super) byte_pairs: Option<&'a [[u8; 4]; BYTE_PAIRS]>,
    pub(super) exceptions: Option<&'a [u8; EXCEPTION_BYTES]>,
    pub(super) ids: &'a [[u8; 4]],
    pub(super) starts_from_characters: bool,
    pub(super) lacks_bytes: bool,
    pub(super) has_all_tokens: bool,
    pub(super) in_order: (u32, u32),
}

impl<'a> View<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], layout: &Layout) -> Self {
        let [byte_pairs, exceptions, ids] = layout.offsets();
        Self {
            whole: WholeTokens(bytes.get(layout.skip..layout.first_bucket()).sure().as_chunks().0),
            buckets: bytes.get(layout.first_bucket()..byte_pairs).sure().as_chunks().0,
            byte_pairs: bytes.get(byte_pairs..exceptions).sure().as_chunks().0.first_chunk(),
            exceptions: bytes
                .get(exceptions..)
                .sure()
                .first_chunk()
                .filter(|_| layout.has_exceptions),
            ids: bytes.get(ids..).sure().as_chunks().0,
            starts_from_characters: layout.starts_from_characters,
            lacks_bytes: layout.lacks_bytes,
            has_all_tokens: layout.has_all_tokens,
            in_order: layout.in_order,
        }
    }

    /// Starts loading the pair's bucket, and returns its number for [`Self::merged_in`].
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(super) fn prefetch(&self, pair: Pair) -> u32 {
        let bucket = pair.bucket(self.buckets.len());
        prefetch(self.buckets.as_ptr().wrapping_add(bucket));
        bucket as u32
    }

    #[inline(always)]
    pub(super) fn first_byte(&self, bucket: u32) -> u8 {
        self.buckets.get(bucket as usize).map_or(0, |bucket| bucket[0])
    }

    /// The symbol that the pair merges to, or [`NONE`].
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(super) fn merged(&self, backend: impl Backend, pair: Pair) -> u32 {
        self.merged_in(backend, pair, pair.bucket(self.buckets.len()) as u32)
    }

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(super) fn merged_in(&self, backend: impl Backend, pair: Pair, bucket: u32) -> u32 {
        let (mut index, mut probes) = (bucket as usize, 1);
        while let Some(bucket) = self.buckets.get(index) {
            // With no match this reads the last entry, which has the flag.
            let matches = backend.match_keys::<VALUE_BITS>(bucket, pair.0);
            let entry = entry(bucket, (matches | 0x80).trailing_zeros() as usize);
            if (matches != 0) | (entry & OVERFLOW == 0) {
                return core::hint::select_unpredictable(matches != 0, entry as u32 & NONE, NONE);
            }
            crate::profile::cold_path();
            index = if index + 1 < self.buckets.len() { index + 1 } else { 0 };
            if probes == MAX_PROBES {
                break;
            }
            probes += 1;
        }
        NONE
    }

    /// If merging starts from the first character of `text` and not from its bytes: its symbol and length.
    #[inline(always)]
    pub(super) fn character(&self, backend: impl Backend, text: &[u8]) -> Option<(u32, usize)> {
        // The text may start within a character that is no token.
        let is_start = self.starts_from_characters && matches!(text, [0xC0..=0xFF, ..]);
        let (code, len) = decode(text).filter(|_| is_start)?;
        let symbol = self.merged(backend, Pair::new(CHARACTER, code));
        (symbol != NONE).then_some((symbol, len))
    }

    #[inline(always)]
    pub(crate) fn id(&self, symbol: u32) -> u32 {
        let (first, offset) = self.in_order;
        let listed = u32::from_le_bytes(
            self.ids.get(symbol.min(first) as usize).copied().unwrap_or_default(),
        );
        core::hint::select_unpredictable(symbol < first, listed, symbol.wrapping_sub(offset))
    }

    /// As [`TextPlan::byte_tokens`](crate::TextPlan::byte_tokens).
    pub(crate) fn byte_tokens(self) -> Option<(bool, impl Fn(u8) -> bool + use<'a>)> {
        self.has_all_tokens
            .then_some((self.lacks_bytes, move |byte: u8| self.id(byte.into()) != NO_ID))
    }

    /// Whether merging surely gives this word the ids that the user's tokenizer does.
    #[inline(always)]
    pub(crate) fn takes(&self, word: &[u8]) -> bool {
        let is_set = |filter: &[u8; EXCEPTION_BYTES], bit: u16| {
            filter[usize::from(bit / 8)] >> (bit % 8) & 1 == 1
        };
        let excepted = |filter| exception_bits(word).into_iter().all(|bit| is_set(filter, bit));
        !(self.exceptions.is_some_and(excepted)
            || self.lacks_bytes && word.iter().any(|&byte| self.id(byte.into()) == NO_ID))
    }
}

#[inline(always)]
fn entry(bucket: &Line, index: usize) -> u64 {
    u64::from_le_bytes(bytemuck::must_cast_ref::<_, [[u8; 8]; 8]>(bucket)[index % 8])
}

/// The word's two bits in the filter of exceptions, from its length and its first and last bytes.
#[inline(always)]
fn exception_bits(word: &[u8]) -> [u16; 2] {
    let ends = match (word.first_chunk(), word.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last))
        }
        _ => word.iter().fold(0, |ends, &byte| ends << 8 | u64::from(byte)),
    };
    let hash = (ends ^ ends >> 29).wrapping_add(word.len() as u64).wrapping_mul(SPREAD);
    [(hash >> 48) as u16, (hash >> 32) as u16]
}

/// A merge table, opened for writing. The buffer reaches at least to the ids.
pub(super) struct Writer<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) layout: Layout,
}

impl Writer<'_> {
    pub(super) fn view(&self) -> View<'_> {
        View::new(self.bytes, &self.layout)
    }

    fn part<const N: usize>(&mut self, part: core::ops::Range<usize>) -> &mut [[u8; N]] {
        self.bytes.get_mut(part).sure().as_chunks_mut().0
    }

    pub(super) fn clear(&mut self) {
        let [byte_pairs, exceptions, ids] = self.layout.offsets();
        self.part(self.layout.skip..self.layout.first_bucket()).fill([0]);
        self.part(self.layout.first_bucket()..byte_pairs).fill(EMPTY.to_le_bytes());
        self.part(byte_pairs..exceptions).fill(NONE.to_le_bytes());
        self.part(exceptions..ids).fill([0]);
        self.part(ids..self.bytes.len()).fill(NO_ID.to_le_bytes());
    }

    /// Gives a symbol its id, and returns the one that it had. `None` if there is no room for it.
    pub(super) fn set_id(&mut self, symbol: u32, id: u32) -> Option<u32> {
        let ids = self.part(self.layout.offsets()[2]..self.bytes.len());
        let place = ids.get_mut(symbol as usize)?;
        Some(u32::from_le_bytes(core::mem::replace(place, id.to_le_bytes())))
    }

    /// Adds a merge. There is at most one for each token, so over half of all entries stay free.
    pub(super) fn insert(&mut self, left: u32, right: u32, merged: u32) -> Result<(), MergesError> {
        let (pair, [byte_pairs, exceptions, _]) = (Pair::new(left, right), self.layout.offsets());
        if (left | right) < 256
            && let Some(direct) =
                self.part(byte_pairs..exceptions).get_mut((right << 8 | left) as usize)
        {
            *direct = merged.to_le_bytes();
        }
        let buckets = self.part::<8>(self.layout.first_bucket()..byte_pairs).as_chunks_mut::<8>().0;
        let (before, after) = buckets.split_at_mut_checked(pair.bucket(buckets.len())).sure();
        for bucket in after.iter_mut().chain(before).take(MAX_PROBES) {
            if let Some(free) = bucket.iter_mut().find(|entry| **entry == EMPTY.to_le_bytes()) {
                *free = (pair.0 << VALUE_BITS | u64::from(merged)).to_le_bytes();
                return Ok(());
            }
            bucket[7] = (u64::from_le_bytes(bucket[7]) | OVERFLOW).to_le_bytes();
        }
        Err(MergesError::TooLarge)
    }

    /// Notes that the word with this key merges to one token.
    pub(super) fn add_whole(&mut self, key: [u64; 2], id: u32) {
        whole::insert(self.part(self.layout.skip..self.layout.first_bucket()), key, id);
    }

    /// Leaves this word to the user's tokenizer.
    pub(super) fn except(&mut self, word: &[u8]) {
        let [_, exceptions, ids] = self.layout.offsets();
        self.layout.has_exceptions = true;
        for bit in exception_bits(word) {
            if let Some([byte]) = self.part(exceptions..ids).get_mut(usize::from(bit / 8)).assured()
            {
                *byte |= 1 << (bit % 8);
            }
        }
    }
}
