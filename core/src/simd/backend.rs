//! The operations that a backend supplies. Each default is the plain-integer way to do it.

use super::text::Blocks;
use crate::no_panic::copy_to;

/// Bytes that are hashed or compared in one step.
pub(crate) const BLOCK: usize = 32;

pub(crate) type Block = [u8; BLOCK];

/// Bytes of text that are split in one step. It is also the size of a cache line.
pub(crate) const LINE: usize = 64;

pub(crate) type Line = [u8; LINE];

/// For each of the six bytes that a rule looks at, and each class of byte, the rules that allow it
/// there as bits. The cut falls before the fifth byte.
pub(crate) type RuleSets = [[u8; 16]; 6];

pub(crate) trait Backend: Copy {
    /// Bit `n` is set where `tags[n] == tag`.
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16;

    /// How many bytes the blocks share from their start.
    fn common_prefix(self, a: &Block, b: &Block) -> usize;

    /// The bytes of `block` where `mask` has 0xFF, and zeros where it has 0.
    #[inline(always)]
    fn masked(self, block: &Block, mask: &Block) -> Block {
        let [block, mask]: [[u64; 4]; 2] = bytemuck::must_cast([*block, *mask]);
        bytemuck::must_cast::<[u64; 4], _>(core::array::from_fn(|at| block[at] & mask[at]))
    }

    /// Up to a block of the first bytes, then zeros.
    #[inline(always)]
    fn padded_block(self, bytes: &[u8]) -> Block {
        bytemuck::must_cast(padded_parts(bytes).map(u64::to_le))
    }

    /// Up to a line of the first bytes, then zeros.
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    fn padded_line(self, bytes: &[u8]) -> Line {
        bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut line = [0; LINE];
            copy_to(&mut line, 0, bytes);
            line
        })
    }

    /// NH, from UMAC: add a key to each 32-bit part, multiply the parts in pairs, and sum.
    #[inline(always)]
    fn nh(self, keys: &[u32; 8], block: &Block) -> u64 {
        let products = parts(block).into_iter().zip(keys.as_chunks().0).map(|(part, &[a, b])| {
            u64::from((part as u32).wrapping_add(a))
                * u64::from(((part >> 32) as u32).wrapping_add(b))
        });
        products.fold(0, u64::wrapping_add)
    }

    /// Copies eight words of the text to `words`, padded with zeros, and returns the [`nh`](Self::nh)
    /// of each. A word that is longer than a block or not within the text gives junk.
    #[inline(always)]
    fn nh_of_eight(
        self,
        keys: &[u32; 8],
        text: Blocks<'_>,
        (starts, lens): (&[u32; 8], &[u32; 8]),
        words: &mut [Block; 8],
    ) -> [u64; 8] {
        let mut sums = [0; 8];
        for index in 0..8 {
            let word = self.masked(text.at(starts[index] as usize), mask(lens[index] as usize));
            (words[index], sums[index]) = (word, self.nh(keys, &word));
        }
        sums
    }

    /// `table[byte]` for each byte.
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    fn classify(self, table: &[u8; 256], line: &Line) -> Line {
        let mut classes = *line;
        classes.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
        classes
    }

    /// Bit `n` is set if some rule allows the six classes around place `n` of the middle line.
    /// Every class is under 16.
    #[inline(always)]
    fn match_rules(self, sets: &RuleSets, classes: &[Line; 3]) -> u64 {
        (0..LINE).rfold(0, |cuts, at| {
            let near = classes.as_flattened().iter().skip(LINE - 4 + at);
            let allowed = sets.iter().zip(near).map(|(set, class)| set[usize::from(class % 16)]);
            cuts << 1 | u64::from(allowed.fold(0xFF, |rules, allowed| rules & allowed) != 0)
        })
    }

    /// Bit `n` is set where `line[n]` is from `first` to `last`.
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    fn in_range(self, line: &Line, first: u8, last: u8) -> u64 {
        line.iter().rfold(0, |bits, byte| bits << 1 | u64::from((first..=last).contains(byte)))
    }

    /// Writes `base` plus the number of each set bit to the start of `out`, and junk after them.
    #[inline(always)]
    fn positions(self, mut bits: u64, base: u32, out: &mut [u32; LINE]) {
        // Many at a time, as the CPU could not predict the end of a loop over single bits.
        for (index, eight) in out.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            if index >= 2 && bits == 0 {
                break;
            }
            for position in eight {
                *position = base + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
        }
    }

    /// Bit `n` is set where the `n`th little-endian `u64` has `key` above its low `VALUE_BITS`.
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    fn match_keys<const VALUE_BITS: u32>(self, entries: &Line, key: u64) -> u8 {
        let entries = entries.as_chunks().0.iter().map(|entry| u64::from_le_bytes(*entry));
        entries.rfold(0, |bits, entry| bits << 1 | u8::from(entry >> VALUE_BITS == key))
    }
}

/// A block as four little-endian integers.
#[inline(always)]
pub(super) fn parts(block: &Block) -> [u64; 4] {
    bytemuck::must_cast::<_, [u64; 4]>(*block).map(u64::from_le)
}

/// A block of ones, then one of zeros, in one cache line.
#[repr(align(64))]
struct Masks([Block; 2]);

/// The mask that keeps the first `len` bytes of a block.
#[inline(always)]
fn mask(len: usize) -> &'static Block {
    const MASKS: &Masks = &Masks([[0xFF; BLOCK], [0; BLOCK]]);
    let rest = MASKS.0.as_flattened().get(BLOCK.saturating_sub(len)..);
    rest.and_then(<[u8]>::first_chunk).unwrap_or(&[0; BLOCK])
}

/// [`parts`] of the first bytes, padded with zeros. The loads overlap, to keep within the slice.
#[inline(always)]
fn padded_parts(bytes: &[u8]) -> [u64; 4] {
    let len = bytes.len();
    if len >= 8 {
        let part = |at: usize| {
            let from = at.min(len - 8);
            let loaded = bytes.get(from..).and_then(<[u8]>::first_chunk).unwrap_or(&[0; 8]);
            u64::from_le_bytes(*loaded).unbounded_shr(8 * (at - from) as u32)
        };
        return [part(0), part(8), part(16), part(24)];
    }
    let first = if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_le_bytes(*head))
            | u64::from(u32::from_le_bytes(*tail)) << (8 * (len - 4))
    } else if len > 0 {
        let byte = |at: usize| bytes.get(at).map_or(0, |&byte| u32::from(byte) << (8 * at));
        u64::from(byte(0) | byte(len / 2) | byte(len - 1))
    } else {
        0
    };
    [first, 0, 0, 0]
}
