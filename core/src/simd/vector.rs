//! 128-bit vectors through `wide`: SSE2, WASM's `simd128`, and a few operations of NEON.

use bytemuck::must_cast;
use wide::{i8x16, u8x16, u64x2};

use super::{Backend, Block, LINE, Line, RuleSets, SET};
use crate::no_panic::Invariant;

#[derive(Clone, Copy)]
pub(crate) struct Vector;

impl Vector {
    /// Bit `n` is the top bit of `tags[n]`.
    #[inline(always)]
    pub(crate) fn high_bits(tags: &[u8; 16]) -> u16 {
        u8x16::from_array(*tags).to_bitmask() as u16
    }
}

impl Backend for Vector {
    #[inline(always)]
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16 {
        u8x16::from_array(*tags).simd_eq(u8x16::splat(tag)).to_bitmask() as u16
    }

    #[inline(always)]
    fn common_prefix(self, a: &Block, b: &Block) -> usize {
        let [a, b]: [[u8x16; 2]; 2] = must_cast([*a, *b]);
        let equal = |half: usize| a[half].simd_eq(b[half]).to_bitmask();
        (equal(0) + (equal(1) << 16)).trailing_ones() as usize
    }

    #[inline(always)]
    fn equal_bytes(self, a: &Line, b: &Line) -> [u16; 4] {
        let [a, b]: [[u8x16; 4]; 2] = must_cast([*a, *b]);
        core::array::from_fn(|half| a[half].simd_eq(b[half]).to_bitmask() as u16)
    }

    #[inline(always)]
    fn before<const INVERT: bool>(self, bytes: &Line, first: u8, ends: &Line) -> Line {
        let [bytes, ends]: [[i8x16; 4]; 2] = must_cast([*bytes, *ends]);
        let numbers = i8x16::from_array(core::array::from_fn(|at| first as i8 + at as i8));
        must_cast::<[i8x16; 4], _>(core::array::from_fn(|half| {
            (if INVERT { !bytes[half] } else { bytes[half] }) & ends[half].simd_gt(numbers)
        }))
    }

    #[inline(always)]
    fn same_halves(self, a: &[Line; 4], b: &[Line; 4]) -> u16 {
        let [a, b]: [[u8x16; SET]; 2] = must_cast([*a, *b]);
        (0..SET).rfold(0, |same, at| same << 1 | u16::from(a[at].simd_eq(b[at]).all()))
    }

    #[inline(always)]
    fn match_rules(self, sets: &RuleSets, classes: &[Line; 3]) -> u64 {
        (0..4).rfold(0, |cuts, quarter| {
            let mut rules = u8x16::splat(0xFF);
            for (place, set) in sets.iter().enumerate() {
                let near = classes.as_flattened().get(LINE - 4 + 16 * quarter + place..);
                let near = near.and_then(<[u8]>::first_chunk).copied().sure();
                rules &= u8x16::from_array(*set).shuffle(u8x16::from_array(near));
            }
            cuts << 16 | u64::from(!rules.simd_eq(u8x16::splat(0)).to_bitmask() as u16)
        })
    }

    #[cfg(target_endian = "little")]
    #[inline(always)]
    fn match_keys<const VALUE_BITS: u32>(self, entries: &Line, key: u64) -> u8 {
        let ([a, b, c, d], key) = (must_cast::<_, [u64x2; 4]>(*entries), u64x2::splat(key));
        let bits = |two: u64x2| (two >> VALUE_BITS).simd_eq(key).to_bitmask();
        (bits(a) | bits(b) << 2 | bits(c) << 4 | bits(d) << 6) as u8
    }

    #[inline(always)]
    fn in_range(self, line: &Line, first: u8, last: u8) -> u64 {
        must_cast::<_, [u8x16; 4]>(*line).into_iter().rfold(0, |bits, bytes| {
            let clamped = bytes.max(u8x16::splat(first)).min(u8x16::splat(last));
            bits << 16 | u64::from(clamped.simd_eq(bytes).to_bitmask())
        })
    }
}
