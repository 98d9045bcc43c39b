//! AVX-512, on CPUs that have its byte instructions: Ice Lake, Zen 4 and later.
//!
//! Its masked loads read exactly the bytes that their mask names, so they need no padding. They are
//! the only reads through a pointer here.

use core::arch::x86_64::*;

use bytemuck::must_cast;

use super::Avx2;
use crate::simd::text::Blocks;
use crate::simd::{BLOCK, Backend, Block, HALF, Half, LINE, Line, RuleSets, SET};

cpufeatures::new!(
    features,
    "avx512f",
    "avx512bw",
    "avx512dq",
    "avx512vl",
    "avx512vbmi",
    "avx512vbmi2"
);

#[derive(Clone, Copy)]
pub(crate) struct Avx512(Avx2);

impl Avx512 {
    pub(crate) fn detect() -> Option<Self> {
        Avx2::detect().filter(|_| !cfg!(no_avx512) && features::get()).map(Self)
    }

    /// Runs `pass` with those instructions enabled, as far as it is inlined.
    #[inline(always)]
    pub(crate) fn run<R>(self, pass: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq")]
        #[target_feature(enable = "avx512vl,avx512vbmi,avx512vbmi2")]
        fn enabled<R>(avx512: Avx512, pass: impl FnOnce(Avx512) -> R) -> R {
            pass(avx512)
        }
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { enabled(self, pass) }
    }

    /// Adds neighbouring lanes of 32 or 64 bits: those of `a` give the low half, and those of `b` the high.
    #[inline(always)]
    fn add_pairs<const BITS: usize>(self, a: __m512i, b: __m512i) -> __m512i {
        let narrow = must_cast([0u32, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30]);
        let wide = must_cast([0u32, 1, 4, 5, 8, 9, 12, 13, 16, 17, 20, 21, 24, 25, 28, 29]);
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            let even = if BITS == 32 { narrow } else { wide };
            let odd = _mm512_add_epi32(even, _mm512_set1_epi32(BITS as i32 / 32));
            let (even, odd) =
                (_mm512_permutex2var_epi32(a, even, b), _mm512_permutex2var_epi32(a, odd, b));
            if BITS == 32 { _mm512_add_epi32(even, odd) } else { _mm512_add_epi64(even, odd) }
        }
    }
}

/// The bytes `first`, `first + 1` and so on.
const fn counting(first: u8) -> __m512i {
    let (mut bytes, mut at) = ([0; LINE], 0);
    while at < LINE {
        bytes[at] = first + at as u8;
        at += 1;
    }
    must_cast(bytes)
}

impl Backend for Avx512 {
    #[inline(always)]
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16 {
        self.0.match_tag(tags, tag)
    }

    #[inline(always)]
    fn nh(self, keys: &[u32; 8], block: &Block) -> u64 {
        self.0.nh(keys, block)
    }

    #[inline(always)]
    fn common_prefix(self, a: &Block, b: &Block) -> usize {
        self.0.common_prefix(a, b)
    }

    #[inline(always)]
    fn word_at(self, text: Blocks<'_>, start: usize, len: usize) -> Block {
        self.padded_block(text.bytes().get(start..start + len).unwrap_or(&[0]))
    }

    #[inline(always)]
    fn join<'a>(self, four: usize, half: impl Fn(usize) -> &'a Half) -> Line {
        // SAFETY: `self` proves that the CPU has AVX-512.
        must_cast(unsafe {
            let one = _mm512_castsi128_si512(must_cast(*half(4 * four)));
            let two = _mm512_inserti32x4::<1>(one, must_cast(*half(4 * four + 1)));
            let three = _mm512_inserti32x4::<2>(two, must_cast(*half(4 * four + 2)));
            _mm512_inserti32x4::<3>(three, must_cast(*half(4 * four + 3)))
        })
    }

    #[inline(always)]
    fn spread(self, four: usize, values: &[u32; SET]) -> Line {
        const PICKS: [__m512i; 4] = {
            let (mut picks, mut word) = ([[0; HALF]; SET], 0);
            while word < SET {
                picks[word] = [4 * word as u8; HALF];
                word += 1;
            }
            must_cast(picks)
        };
        // SAFETY: `self` proves that the CPU has AVX-512.
        must_cast(unsafe { _mm512_permutexvar_epi8(PICKS[four % 4], must_cast(*values)) })
    }

    #[inline(always)]
    fn equal_bytes(self, a: &Line, b: &Line) -> [u16; 4] {
        // SAFETY: `self` proves that the CPU has AVX-512.
        must_cast(unsafe { _mm512_cmpeq_epi8_mask(must_cast(*a), must_cast(*b)) })
    }

    #[inline(always)]
    fn before<const INVERT: bool>(self, bytes: &Line, first: u8, ends: &Line) -> Line {
        // SAFETY: `self` proves that the CPU has AVX-512.
        must_cast(unsafe {
            let numbers = _mm512_and_si512(const { counting(0) }, _mm512_set1_epi8(15));
            let numbers = _mm512_add_epi8(numbers, _mm512_set1_epi8(first as i8));
            let bytes = _mm512_xor_si512(must_cast(*bytes), _mm512_set1_epi8(-i8::from(INVERT)));
            _mm512_maskz_mov_epi8(_mm512_cmplt_epu8_mask(numbers, must_cast(*ends)), bytes)
        })
    }

    #[inline(always)]
    fn same_halves(self, a: &[Line; 4], b: &[Line; 4]) -> u16 {
        let mut equal = 0;
        for (four, (a, b)) in a.iter().zip(b).enumerate() {
            // SAFETY: `self` proves that the CPU has AVX-512.
            equal |= u32::from(unsafe { _mm512_cmpeq_epi64_mask(must_cast(*a), must_cast(*b)) })
                << (8 * four);
        }
        // SAFETY: `self` proves that the CPU has BMI2.
        unsafe { _pext_u32(equal & equal >> 1, 0x5555_5555) as u16 }
    }

    #[inline(always)]
    fn dot_of_set(self, factors: &[u32; 4], words: &[Line; 4]) -> [u32; SET] {
        let (mut sums, factors): ([__m512i; 4], _) = (must_cast(*words), must_cast([*factors; 4]));
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            for sum in &mut sums {
                *sum = _mm512_mullo_epi32(*sum, factors);
            }
            // These leave two sums for each word, side by side.
            let (low, high) =
                (self.add_pairs::<32>(sums[0], sums[1]), self.add_pairs::<32>(sums[2], sums[3]));
            must_cast(self.add_pairs::<32>(low, high))
        }
    }

    #[inline(always)]
    fn padded_block(self, bytes: &[u8]) -> Block {
        // SAFETY: `self` proves that the CPU has AVX-512, and the mask names only bytes of the slice.
        must_cast(unsafe {
            let mask = _bzhi_u32(u32::MAX, bytes.len().min(BLOCK) as u32);
            _mm256_maskz_loadu_epi8(mask, bytes.as_ptr().cast())
        })
    }

    #[inline(always)]
    fn padded_line(self, bytes: &[u8]) -> Line {
        // SAFETY: as in `padded_block`.
        must_cast(unsafe {
            let mask = _bzhi_u64(u64::MAX, bytes.len().min(LINE) as u32);
            _mm512_maskz_loadu_epi8(mask, bytes.as_ptr().cast())
        })
    }

    #[inline(always)]
    fn nh_of_set(self, keys: &[u32; 4], words: &[Line; 4]) -> [u64; SET] {
        let mut products: [__m512i; 4] = must_cast(*words);
        for product in &mut products {
            // SAFETY: `self` proves that the CPU has AVX-512.
            *product = unsafe {
                let keyed = _mm512_add_epi32(*product, _mm512_broadcast_i32x4(must_cast(*keys)));
                _mm512_mul_epu32(keyed, _mm512_srli_epi64::<32>(keyed))
            };
        }
        let [a, b, c, d] = products;
        must_cast([self.add_pairs::<64>(a, b), self.add_pairs::<64>(c, d)])
    }

    #[inline(always)]
    fn classifier(self, table: &[u8; 256]) -> impl Fn(&Line) -> Line {
        #[inline(always)]
        |line| {
            let ([a, b, c, d], line): ([__m512i; 4], _) = (must_cast(*table), must_cast(*line));
            // SAFETY: `self` proves that the CPU has AVX-512.
            must_cast(unsafe {
                let (low, high) =
                    (_mm512_permutex2var_epi8(a, line, b), _mm512_permutex2var_epi8(c, line, d));
                _mm512_mask_blend_epi8(_mm512_movepi8_mask(line), low, high)
            })
        }
    }

    #[inline(always)]
    fn match_rules(self, sets: &RuleSets, classes: &[Line; 3]) -> u64 {
        let [before, here, after]: [__m512i; 3] = must_cast(*classes);
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            let near = [
                _mm512_permutex2var_epi8(before, const { counting(60) }, here),
                _mm512_permutex2var_epi8(before, const { counting(61) }, here),
                _mm512_permutex2var_epi8(before, const { counting(62) }, here),
                _mm512_permutex2var_epi8(before, const { counting(63) }, here),
                here,
                _mm512_permutex2var_epi8(here, const { counting(1) }, after),
            ];
            let mut rules = _mm512_set1_epi8(-1);
            for (set, near) in sets.iter().zip(near) {
                let set = _mm512_broadcast_i32x4(must_cast(*set));
                rules = _mm512_and_si512(rules, _mm512_shuffle_epi8(set, near));
            }
            _mm512_test_epi8_mask(rules, rules)
        }
    }

    #[inline(always)]
    fn in_range(self, line: &Line, first: u8, last: u8) -> u64 {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            let above = _mm512_sub_epi8(must_cast(*line), _mm512_set1_epi8(first as i8));
            _mm512_cmple_epu8_mask(above, _mm512_set1_epi8((last - first) as i8))
        }
    }

    #[inline(always)]
    fn positions(self, bits: u64, base: u32, out: &mut [u32; LINE]) {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            let packed: [__m128i; 4] =
                must_cast(_mm512_maskz_compress_epi8(bits, const { counting(0) }));
            for (index, out) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                if index == 2 && bits.count_ones() <= 32 {
                    break;
                }
                let widened = _mm512_cvtepu8_epi32(packed[index]);
                *out = must_cast(_mm512_add_epi32(widened, _mm512_set1_epi32(base as i32)));
            }
        }
    }

    #[inline(always)]
    fn match_keys<const VALUE_BITS: u32>(self, entries: &Line, key: u64) -> u8 {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            let keys = _mm512_srli_epi64::<VALUE_BITS>(must_cast(*entries));
            _mm512_cmpeq_epi64_mask(keys, _mm512_set1_epi64(key as i64))
        }
    }
}
