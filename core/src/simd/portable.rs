//! Plain integers, four tags at a time, for CPUs without vectors.

use super::{BLOCK, Backend, Block, Half, Line};

const LOW_BITS: u32 = 0x7F7F_7F7F;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// Collects the top bit of each byte, after `test` has put its answer there.
#[inline(always)]
fn gather(tags: &[u8; 16], test: impl Fn(u32) -> u32) -> u16 {
    let mut lanes = 0;
    for four in tags.as_chunks().0.iter().rev() {
        let tops = test(u32::from_le_bytes(*four)) & !LOW_BITS;
        // The multiply lines bits 7, 15, 23 and 31 up as bits 28 to 31.
        lanes = lanes * 16 + (tops.wrapping_mul(0x0020_4081) >> 28);
    }
    lanes as u16
}

impl Portable {
    /// Bit `n` is the top bit of `tags[n]`.
    #[cfg_attr(all(vectors, not(test)), expect(dead_code))]
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline)]
    pub(crate) fn high_bits(tags: &[u8; 16]) -> u16 {
        gather(tags, |four| four)
    }
}

impl Backend for Portable {
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline)]
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16 {
        let wanted = u32::from_ne_bytes([tag; 4]);
        gather(tags, |four| {
            // Adding 0x7F carries into the top bit of every byte that differs, and no further.
            let differ = four ^ wanted;
            !(((differ & LOW_BITS) + LOW_BITS) | differ)
        })
    }

    #[inline]
    fn common_prefix(self, a: &Block, b: &Block) -> usize {
        let parts = |block: &Block| bytemuck::must_cast::<_, [u64; 4]>(*block).map(u64::from_le);
        let parts = parts(a).into_iter().zip(parts(b)).enumerate();
        parts.rev().fold(BLOCK, |common, (part, (a, b))| {
            if a == b { common } else { 8 * part + (a ^ b).trailing_zeros() as usize / 8 }
        })
    }

    #[inline]
    fn equal_bytes(self, a: &Line, b: &Line) -> [u16; 4] {
        let differences: Line = core::array::from_fn(|at| a[at] ^ b[at]);
        bytemuck::must_cast::<_, [Half; 4]>(differences).map(|half| self.match_tag(&half, 0))
    }
}
