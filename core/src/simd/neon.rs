//! NEON, which every 64-bit ARM CPU has, and prefetching there. It has no instruction that gathers a bit
//! from each byte, so these operations gather those of a whole line at once. The rest are [`Vector`]'s.
//!
//! Data arrives as array references, so nothing here reads through a pointer.

#![allow(unsafe_code)]

use core::arch::aarch64::*;
use core::array::from_fn;

use bytemuck::must_cast;

use super::backend::positions_by_bytes;
use super::vector::Vector;
use super::{Backend, Block, LINE, Line, RuleSets, SET};

type Quarters = [uint8x16_t; 4];

#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch of any address, valid or not, neither faults nor reads.
    unsafe {
        core::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Neon;

impl Neon {
    /// Bit `n` is the top bit of `tags[n]`.
    #[inline(always)]
    pub(crate) fn high_bits(tags: &[u8; 16]) -> u16 {
        Vector::high_bits(tags)
    }
}

/// Bit `n` is set where the `n`th byte is 0xFF, and not where it is 0.
#[inline(always)]
fn bits(flags: Quarters) -> u64 {
    let weights: uint8x16_t = must_cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
    // SAFETY: this module is built only for targets with NEON.
    unsafe {
        let [a, b, c, d] = from_fn(|at| vandq_u8(flags[at], weights));
        let fours = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
        must_cast(vget_low_u8(vpaddq_u8(fours, fours)))
    }
}

impl Backend for Neon {
    #[inline(always)]
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16 {
        Vector.match_tag(tags, tag)
    }

    #[inline(always)]
    fn common_prefix(self, a: &Block, b: &Block) -> usize {
        Vector.common_prefix(a, b)
    }

    #[inline(always)]
    fn before<const INVERT: bool>(self, bytes: &Line, first: u8, ends: &Line) -> Line {
        Vector.before::<INVERT>(bytes, first, ends)
    }

    #[inline(always)]
    fn spread(self, four: usize, values: &[u32; SET]) -> Line {
        let values = must_cast::<_, Quarters>(*values)[four % 4];
        // SAFETY: this module is built only for targets with NEON.
        must_cast([0, 4, 8, 12].map(|byte| unsafe { vqtbl1q_u8(values, vdupq_n_u8(byte)) }))
    }

    #[inline(always)]
    fn equal_bytes(self, a: &Line, b: &Line) -> [u16; 4] {
        let [a, b]: [Quarters; 2] = must_cast([*a, *b]);
        // SAFETY: this module is built only for targets with NEON.
        must_cast(bits(from_fn(|at| unsafe { vceqq_u8(a[at], b[at]) })))
    }

    #[inline(always)]
    fn same_halves(self, a: &[Line; 4], b: &[Line; 4]) -> u16 {
        let [a, b]: [[Quarters; 4]; 2] = must_cast([*a, *b]);
        // SAFETY: this module is built only for targets with NEON.
        unsafe {
            // Each step keeps the larger of two neighbours, until each half's differences are in one byte.
            let fold = |[a, b, c, d]: Quarters| vpmaxq_u8(vpmaxq_u8(a, b), vpmaxq_u8(c, d));
            let differ =
                fold(from_fn(|four| fold(from_fn(|at| veorq_u8(a[four][at], b[four][at])))));
            bits([vceqzq_u8(differ); 4]) as u16
        }
    }

    #[inline(always)]
    fn dot_of_set(self, factors: &[u32; 4], words: &[Line; 4]) -> [u32; SET] {
        let words: [[uint32x4_t; 4]; 4] = must_cast(*words);
        // SAFETY: this module is built only for targets with NEON.
        must_cast::<[_; 4], _>(from_fn(
            #[inline(always)]
            |four| unsafe {
                let [a, b, c, d] = from_fn(|at| vmulq_u32(words[four][at], must_cast(*factors)));
                vpaddq_u32(vpaddq_u32(a, b), vpaddq_u32(c, d))
            },
        ))
    }

    #[inline(always)]
    fn nh_of_set(self, keys: &[u32; 4], words: &[Line; 4]) -> [u64; SET] {
        let words: [[uint32x4_t; 2]; 8] = must_cast(*words);
        // SAFETY: this module is built only for targets with NEON.
        must_cast::<[_; 8], _>(from_fn(
            #[inline(always)]
            |two| unsafe {
                let [a, b] = from_fn(|at| vaddq_u32(words[two][at], must_cast(*keys)));
                let (even, odd) = (vuzp1q_u32(a, b), vuzp2q_u32(a, b));
                vpaddq_u64(
                    vmull_u32(vget_low_u32(even), vget_low_u32(odd)),
                    vmull_high_u32(even, odd),
                )
            },
        ))
    }

    #[inline(always)]
    fn classifier(self, table: &[u8; 256]) -> impl Fn(&Line) -> Line {
        #[inline(always)]
        |line| {
            let (rows, bytes): ([uint8x16x4_t; 4], Quarters) =
                (must_cast(*table), must_cast(*line));
            // SAFETY: this module is built only for targets with NEON.
            unsafe {
                // A look-up covers 64 bytes of the table, and leaves the classes of other bytes as they were.
                let with_row = |classes: Quarters, row: u8| -> Quarters {
                    from_fn(|at| {
                        let column = vsubq_u8(bytes[at], vdupq_n_u8(64 * row));
                        vqtbx4q_u8(classes[at], rows[usize::from(row)], column)
                    })
                };
                let ascii = with_row(from_fn(|at| vqtbl4q_u8(rows[0], bytes[at])), 1);
                let any = vorrq_u8(vorrq_u8(bytes[0], bytes[1]), vorrq_u8(bytes[2], bytes[3]));
                must_cast(if vmaxvq_u8(any) < 0x80 {
                    ascii
                } else {
                    with_row(with_row(ascii, 2), 3)
                })
            }
        }
    }

    #[inline(always)]
    fn match_rules(self, sets: &RuleSets, classes: &[Line; 3]) -> u64 {
        let (sets, classes): ([uint8x16_t; 6], [uint8x16_t; 12]) =
            (must_cast(*sets), must_cast(*classes));
        // SAFETY: this module is built only for targets with NEON.
        bits(from_fn(
            #[inline(always)]
            |quarter| unsafe {
                let (before, here, after) =
                    (classes[quarter + 3], classes[quarter + 4], classes[quarter + 5]);
                let near = [
                    vextq_u8::<12>(before, here),
                    vextq_u8::<13>(before, here),
                    vextq_u8::<14>(before, here),
                    vextq_u8::<15>(before, here),
                    here,
                    vextq_u8::<1>(here, after),
                ];
                let [a, b, c, d, e, f] = from_fn(|place| vqtbl1q_u8(sets[place], near[place]));
                vtstq_u8(vandq_u8(vandq_u8(a, b), c), vandq_u8(vandq_u8(d, e), f))
            },
        ))
    }

    #[inline(always)]
    fn in_range(self, line: &Line, first: u8, last: u8) -> u64 {
        let bytes: Quarters = must_cast(*line);
        // SAFETY: this module is built only for targets with NEON.
        bits(from_fn(|at| unsafe {
            vcleq_u8(vsubq_u8(bytes[at], vdupq_n_u8(first)), vdupq_n_u8(last - first))
        }))
    }

    #[inline(always)]
    fn positions(self, bits: u64, base: u32, out: &mut [u32; LINE]) {
        // SAFETY: this module is built only for targets with NEON.
        unsafe {
            // Multiplying adds the count of each byte to those of all the later ones.
            let counts: u64 = must_cast(vcnt_u8(must_cast(bits)));
            let before = counts.wrapping_mul(0x0101_0101_0101_0100);
            positions_by_bytes(
                bits,
                out,
                #[inline(always)]
                |first, numbers| {
                    let numbers = vaddl_u8(must_cast(*numbers), vdup_n_u8(first as u8));
                    let base = vdupq_n_u32(base);
                    let positions =
                        [vaddw_u16(base, vget_low_u16(numbers)), vaddw_high_u16(base, numbers)];
                    (usize::from((before >> first) as u8), must_cast(positions))
                },
            );
        }
    }

    #[inline(always)]
    fn match_keys<const VALUE_BITS: u32>(self, entries: &Line, key: u64) -> u8 {
        // SAFETY: this module is built only for targets with NEON.
        unsafe {
            let [a, b, c, d] = must_cast::<_, [uint64x2_t; 4]>(*entries).map(|two| {
                let keys = vshlq_u64(two, vdupq_n_s64(-i64::from(VALUE_BITS)));
                vreinterpretq_u32_u64(vceqq_u64(keys, vdupq_n_u64(key)))
            });
            let flags = vuzp1q_u16(must_cast(vuzp1q_u32(a, b)), must_cast(vuzp1q_u32(c, d)));
            vaddvq_u16(vandq_u16(flags, must_cast([1u16, 2, 4, 8, 16, 32, 64, 128]))) as u8
        }
    }
}
