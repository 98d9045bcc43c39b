//! 128-bit vectors through `wide`: SSE2, NEON and WASM's `simd128`.

use bytemuck::must_cast;
use wide::u8x16;

use super::{Backend, Block};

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
}
