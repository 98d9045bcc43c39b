//! AVX2, chosen at run time, and prefetching.
//!
//! Blocks arrive as array references, so nothing here reads through a pointer. The only duty is
//! not to run an instruction that the CPU lacks. `docs/design.md` has the measured gain.

#![allow(unsafe_code)]

use core::arch::x86_64::*;

use bytemuck::must_cast;

use super::{Backend, Block};

cpufeatures::new!(features, "avx2", "bmi1", "bmi2");

/// Proof that the CPU has AVX2, BMI1 and BMI2: only `detect` makes one.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        features::get().then_some(Self(()))
    }

    /// Runs `pass` with those instructions enabled, as far as it is inlined.
    #[inline(always)]
    pub(crate) fn run<R>(self, pass: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn enabled<R>(avx2: Avx2, pass: impl FnOnce(Avx2) -> R) -> R {
            pass(avx2)
        }
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { enabled(self, pass) }
    }
}

impl Backend for Avx2 {
    #[inline(always)]
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16 {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            _mm_movemask_epi8(_mm_cmpeq_epi8(must_cast(*tags), _mm_set1_epi8(tag as i8))) as u16
        }
    }

    #[inline(always)]
    fn masked_nh(self, keys: &[u32; 8], block: &Block, mask: &Block) -> u64 {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            let word = _mm256_and_si256(must_cast(*block), must_cast(*mask));
            let keyed = _mm256_add_epi32(word, must_cast(*keys));
            let four = _mm256_mul_epu32(keyed, _mm256_srli_epi64::<32>(keyed));
            let two =
                _mm_add_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256::<1>(four));
            _mm_cvtsi128_si64(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two))) as u64
        }
    }

    #[inline(always)]
    fn common_prefix(self, a: &Block, b: &Block) -> usize {
        // SAFETY: `self` proves that the CPU has AVX2.
        let equal =
            unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(must_cast(*a), must_cast(*b))) };
        equal.trailing_ones() as usize
    }
}

#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    // SAFETY: this module is built only for targets with SSE2, and a prefetch of any address,
    // valid or not, neither faults nor reads.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}
