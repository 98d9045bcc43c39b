//! The operations that a backend supplies. Each default is the plain-integer way to do it.

use bytemuck::must_cast;

use super::text::Blocks;
use crate::no_panic::copy_to;
use crate::profile::SMALL;

/// Bytes that are hashed or compared in one step.
pub(crate) const BLOCK: usize = 32;

pub(crate) type Block = [u8; BLOCK];

/// Half a block. Most words of Latin script fit in one, and four of them fill a [`Line`].
pub(crate) const HALF: usize = BLOCK / 2;

pub(crate) type Half = [u8; HALF];

/// Words that the batch path works on at once.
pub(crate) const SET: usize = 16;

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

    /// The word of at most a block at this place in the text, padded with zeros.
    #[inline(always)]
    fn word_at(self, text: Blocks<'_>, start: usize, len: usize) -> Block {
        self.masked(text.at(start), mask(len))
    }

    /// The halves of four words side by side. They are the words of a set from `4 * four` on.
    #[inline(always)]
    fn join<'a>(self, four: usize, half: impl Fn(usize) -> &'a Half) -> Line {
        must_cast([*half(4 * four), *half(4 * four + 1), *half(4 * four + 2), *half(4 * four + 3)])
    }

    /// [`join`](Self::join) for halves that each repeat the low byte of one value.
    #[inline(always)]
    fn spread(self, four: usize, values: &[u32; SET]) -> Line {
        must_cast::<[Half; 4], _>(core::array::from_fn(|at| {
            [values[(4 * four + at) % SET] as u8; HALF]
        }))
    }

    /// For each half of the lines, bit `n` is set where their `n`th bytes are equal.
    fn equal_bytes(self, a: &Line, b: &Line) -> [u16; 4];

    /// Numbers the bytes of each half from `first`, and clears those whose number is not under the same
    /// byte of `ends`. No number is over 127. With `INVERT`, the other bytes have their bits flipped.
    #[inline(always)]
    fn before<const INVERT: bool>(self, bytes: &Line, first: u8, ends: &Line) -> Line {
        let kept = |at: usize| if INVERT { !bytes[at] } else { bytes[at] };
        core::array::from_fn(|at| if first + ((at % HALF) as u8) < ends[at] { kept(at) } else { 0 })
    }

    /// Bit `n` is set where the `n`th halves are equal.
    #[inline(always)]
    fn same_halves(self, a: &[Line; 4], b: &[Line; 4]) -> u16 {
        let [a, b]: [&[[u64; 2]; SET]; 2] = [&must_cast(*a), &must_cast(*b)];
        (0..SET).rfold(0, |same, at| {
            same << 1 | u16::from((a[at][0] ^ b[at][0]) | (a[at][1] ^ b[at][1]) == 0)
        })
    }

    /// [`dot_of_half`] for each word of a set.
    #[inline(always)]
    fn dot_of_set(self, factors: &[u32; 4], words: &[Line; 4]) -> [u32; SET] {
        let words: &[Half; SET] = bytemuck::must_cast_ref(words);
        core::array::from_fn(|word| dot_of_half(factors, &words[word]))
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
        let (keys, halves): ([[u32; 4]; 2], [Half; 2]) = (must_cast(*keys), must_cast(*block));
        nh_of_half(&keys[0], &halves[0]).wrapping_add(nh_of_half(&keys[1], &halves[1]))
    }

    /// [`nh_of_half`] for each word of a set.
    #[inline(always)]
    fn nh_of_set(self, keys: &[u32; 4], words: &[Line; 4]) -> [u64; SET] {
        let words: &[Half; SET] = bytemuck::must_cast_ref(words);
        core::array::from_fn(|word| nh_of_half(keys, &words[word]))
    }

    /// A function that gives `table[byte]` for each byte. Every class in the table is under 16.
    #[inline(always)]
    fn classifier(self, table: &[u8; 256]) -> impl Fn(&Line) -> Line {
        #[cfg_attr(small, inline(never))]
        #[cfg_attr(not(small), inline(always))]
        |line| {
            let mut classes = *line;
            classes.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
            classes
        }
    }

    /// Bit `n` is set if some rule allows the six classes around place `n` of the middle line.
    /// Every class is under 16.
    #[inline(always)]
    fn match_rules(self, sets: &RuleSets, classes: &[Line; 3]) -> u64 {
        let (mut cuts, classes) = (0, classes.as_flattened());
        for at in 0..LINE {
            let near = classes.get(LINE - 4 + at..).and_then(<[u8]>::first_chunk);
            let Some(&[a, b, c, d, e, f]) = near else { break };
            let allowed = |set: &[u8; 16], class: u8| set[usize::from(class % 16)];
            // The two bytes beside a place rule most places out.
            let rules = allowed(&sets[3], d) & allowed(&sets[4], e);
            if rules != 0
                && rules
                    & allowed(&sets[0], a)
                    & allowed(&sets[1], b)
                    & allowed(&sets[2], c)
                    & allowed(&sets[5], f)
                    != 0
            {
                cuts |= 1 << at;
            }
        }
        cuts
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
        // A small CPU reads an entry byte by byte, so it first rules most out by one.
        let (telling, mut bits) = (VALUE_BITS.div_ceil(8) as usize, 0);
        let byte = (key << VALUE_BITS).to_le_bytes()[telling];
        for (index, entry) in entries.as_chunks::<8>().0.iter().enumerate() {
            if !SMALL || entry[telling] == byte {
                bits |= u8::from(u64::from_le_bytes(*entry) >> VALUE_BITS == key) << index;
            }
        }
        bits
    }
}

/// [`Backend::positions`] with no branch. `widen` gets the number of a byte's first bit and those of the
/// byte's set bits. It gives how many bits are set before that byte, and the positions of those in it.
#[cfg(any(x86, neon))]
#[inline(always)]
pub(super) fn positions_by_bytes(
    bits: u64,
    out: &mut [u32; LINE],
    widen: impl Fn(u32, &[u8; 8]) -> (usize, [u32; 8]),
) {
    static SET_BITS: [[u8; 8]; 256] = {
        let (mut all, mut at) = ([[0; 8]; 256], 0);
        while at < 256 * 8 {
            let (byte, bit) = (at / 8usize, at % 8);
            if byte >> bit & 1 == 1 {
                all[byte][(byte % (1 << bit)).count_ones() as usize] = bit as u8;
            }
            at += 1;
        }
        all
    };
    // Loading each byte from memory is quicker than shifting it out.
    for (first, &byte) in (0..).step_by(8).zip(core::hint::black_box(&bits.to_le_bytes())) {
        let (at, positions) = widen(first, &SET_BITS[usize::from(byte)]);
        copy_to(out, at, &positions);
    }
}

/// The share of one half in [`Backend::nh`].
#[inline(always)]
pub(crate) fn nh_of_half(keys: &[u32; 4], half: &Half) -> u64 {
    let parts: [u32; 4] = must_cast(*half);
    let part = |at: usize| u64::from(u32::from_le(parts[at]).wrapping_add(keys[at]));
    (part(0) * part(1)).wrapping_add(part(2) * part(3))
}

/// The sum of each 32-bit part times its factor. The top bits of that make a quick hash.
#[inline(always)]
pub(crate) fn dot_of_half(factors: &[u32; 4], half: &Half) -> u32 {
    let parts: [u32; 4] = must_cast(*half);
    (0..4)
        .fold(0, |sum: u32, at| sum.wrapping_add(u32::from_le(parts[at]).wrapping_mul(factors[at])))
}

/// A text of at most a half from the start of `block`, with its bits flipped and then zeros. UTF-8 has no
/// byte 0xFF, so no two texts get the same key, and none gets only zeros.
#[inline(always)]
pub(crate) fn short_key(block: &Block, len: usize) -> [u64; 2] {
    let [block, mask]: [[u64; 4]; 2] = must_cast([*block, *mask(len)]);
    [!block[0] & mask[0], !block[1] & mask[1]]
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

/// A block of the first bytes and then zeros, as integers. The loads overlap, to keep within the slice.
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
