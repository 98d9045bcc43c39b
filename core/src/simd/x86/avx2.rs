//! AVX2. Data arrives as array references, so nothing here reads through a pointer.

use core::arch::x86_64::*;

use bytemuck::must_cast;

use crate::simd::backend::positions_by_bytes;
use crate::simd::{Backend, Block, Half, LINE, Line, RuleSets, SET};

cpufeatures::new!(features, "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");

#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(crate) fn detect() -> Option<Self> {
        (!cfg!(no_avx2) && features::get()).then_some(Self(()))
    }

    /// Runs `pass` with those instructions enabled, as far as it is inlined.
    #[inline(always)]
    pub(crate) fn run<R>(self, pass: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn enabled<R>(avx2: Avx2, pass: impl FnOnce(Avx2) -> R) -> R {
            pass(avx2)
        }
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { enabled(self, pass) }
    }

    /// Adds neighbouring 32-bit lanes. In each 128 bits, those of `a` give the low half and those of `b` the high.
    #[inline(always)]
    fn add_pairs(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe { _mm256_hadd_epi32(a, b) }
    }

    /// For the low six bits of each byte, the XOR of its column in the rows up to its own.
    #[inline(always)]
    fn look_up(self, rows: &[__m256i; 4], bytes: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            let mut column = _mm256_and_si256(bytes, _mm256_set1_epi8(63));
            let mut sum = _mm256_setzero_si256();
            for &row in rows {
                // A shuffle gives 0 for a negative column.
                sum = _mm256_xor_si256(sum, _mm256_shuffle_epi8(row, column));
                column = _mm256_sub_epi8(column, _mm256_set1_epi8(16));
            }
            sum
        }
    }

    /// Takes 32-bit lanes from the low and the high 128 bits in turn.
    #[inline(always)]
    fn interleave(self, lanes: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe { _mm256_permutevar8x32_epi32(lanes, must_cast([0, 4, 1, 5, 2, 6, 3, 7])) }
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
    fn nh(self, keys: &[u32; 8], block: &Block) -> u64 {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            let keyed = _mm256_add_epi32(must_cast(*block), must_cast(*keys));
            let four = _mm256_mul_epu32(keyed, _mm256_srli_epi64::<32>(keyed));
            let two =
                _mm_add_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256::<1>(four));
            _mm_cvtsi128_si64(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two))) as u64
        }
    }

    #[inline(always)]
    fn masked(self, block: &Block, mask: &Block) -> Block {
        // SAFETY: `self` proves that the CPU has AVX2.
        must_cast(unsafe { _mm256_and_si256(must_cast(*block), must_cast(*mask)) })
    }

    #[inline(always)]
    fn common_prefix(self, a: &Block, b: &Block) -> usize {
        // SAFETY: `self` proves that the CPU has AVX2.
        let equal =
            unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(must_cast(*a), must_cast(*b))) };
        equal.trailing_ones() as usize
    }

    #[inline(always)]
    fn join<'a>(self, four: usize, half: impl Fn(usize) -> &'a Half) -> Line {
        let halves = [half(4 * four), half(4 * four + 1), half(4 * four + 2), half(4 * four + 3)];
        // SAFETY: `self` proves that the CPU has AVX2.
        must_cast(unsafe {
            [
                _mm256_set_m128i(must_cast(*halves[1]), must_cast(*halves[0])),
                _mm256_set_m128i(must_cast(*halves[3]), must_cast(*halves[2])),
            ]
        })
    }

    #[inline(always)]
    fn spread(self, four: usize, values: &[u32; SET]) -> Line {
        let values: [__m128i; 4] = must_cast(*values);
        let picks: [__m256i; 2] = must_cast([[0u8; 16], [4; 16], [8; 16], [12; 16]]);
        // SAFETY: `self` proves that the CPU has AVX2.
        must_cast(unsafe {
            let values = _mm256_broadcastsi128_si256(values[four % 4]);
            [_mm256_shuffle_epi8(values, picks[0]), _mm256_shuffle_epi8(values, picks[1])]
        })
    }

    #[inline(always)]
    fn equal_bytes(self, a: &Line, b: &Line) -> [u16; 4] {
        let [a, b]: [[__m256i; 2]; 2] = must_cast([*a, *b]);
        // SAFETY: `self` proves that the CPU has AVX2.
        must_cast(unsafe {
            [
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(a[0], b[0])),
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(a[1], b[1])),
            ]
        })
    }

    #[inline(always)]
    fn before<const INVERT: bool>(self, bytes: &Line, first: u8, ends: &Line) -> Line {
        let [mut bytes, ends]: [[__m256i; 2]; 2] = must_cast([*bytes, *ends]);
        let numbers = must_cast([[0u8, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]; 2]);
        for (bytes, ends) in bytes.iter_mut().zip(ends) {
            // SAFETY: `self` proves that the CPU has AVX2.
            *bytes = unsafe {
                let kept = _mm256_cmpgt_epi8(
                    ends,
                    _mm256_add_epi8(numbers, _mm256_set1_epi8(first as i8)),
                );
                if INVERT {
                    _mm256_andnot_si256(*bytes, kept)
                } else {
                    _mm256_and_si256(*bytes, kept)
                }
            };
        }
        must_cast(bytes)
    }

    #[inline(always)]
    fn same_halves(self, a: &[Line; 4], b: &[Line; 4]) -> u16 {
        let ([a, b], mut same): ([[[__m256i; 4]; 2]; 2], _) = (must_cast([*a, *b]), 0);
        for eight in 0..2 {
            let (a, b) = (a[eight], b[eight]);
            // SAFETY: `self` proves that the CPU has AVX2.
            let bits = unsafe {
                let packed = _mm256_packs_epi16(
                    _mm256_packs_epi32(
                        _mm256_cmpeq_epi32(a[0], b[0]),
                        _mm256_cmpeq_epi32(a[1], b[1]),
                    ),
                    _mm256_packs_epi32(
                        _mm256_cmpeq_epi32(a[2], b[2]),
                        _mm256_cmpeq_epi32(a[3], b[3]),
                    ),
                );
                let equal = _mm256_cmpeq_epi32(self.interleave(packed), _mm256_set1_epi32(-1));
                _mm256_movemask_ps(_mm256_castsi256_ps(equal))
            };
            same |= (bits as u16) << (8 * eight);
        }
        same
    }

    #[inline(always)]
    fn dot_of_set(self, factors: &[u32; 4], words: &[Line; 4]) -> [u32; SET] {
        let (mut products, factors): ([__m256i; 8], _) =
            (must_cast(*words), must_cast([*factors; 2]));
        for product in &mut products {
            // SAFETY: `self` proves that the CPU has AVX2.
            *product = unsafe { _mm256_mullo_epi32(*product, factors) };
        }
        let [a, b, c, d, e, f, g, h] = products;
        must_cast([
            self.interleave(self.add_pairs(self.add_pairs(a, b), self.add_pairs(c, d))),
            self.interleave(self.add_pairs(self.add_pairs(e, f), self.add_pairs(g, h))),
        ])
    }

    #[inline(always)]
    fn nh_of_set(self, keys: &[u32; 4], words: &[Line; 4]) -> [u64; SET] {
        let mut sums: [__m256i; 4] = bytemuck::zeroed();
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            let keys = _mm256_broadcastsi128_si256(must_cast(*keys));
            for (sum, line) in sums.iter_mut().zip(words) {
                let mut products: [__m256i; 2] = must_cast(*line);
                for product in &mut products {
                    let keyed = _mm256_add_epi32(*product, keys);
                    *product = _mm256_mul_epu32(keyed, _mm256_srli_epi64::<32>(keyed));
                }
                let [a, b] = products;
                let mixed =
                    _mm256_add_epi64(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
                *sum = _mm256_permute4x64_epi64::<0b11_01_10_00>(mixed);
            }
        }
        must_cast(sums)
    }

    #[inline(always)]
    fn classifier(self, table: &[u8; 256]) -> impl Fn(&Line) -> Line {
        // A shuffle looks among 16 bytes, so two classes share a byte: those of bytes that are 64 apart. A
        // row holds only how it differs from the one before, and `look_up` sums the rows up to its own.
        let (rows, mut steps): ([[[__m128i; 4]; 2]; 2], [[__m256i; 4]; 2]) =
            (must_cast(*table), bytemuck::zeroed());
        for (steps, [low, high]) in steps.iter_mut().zip(rows) {
            // SAFETY: `self` proves that the CPU has AVX2.
            unsafe {
                let mut before = _mm_setzero_si128();
                for row in 0..4 {
                    let both = _mm_or_si128(low[row], _mm_slli_epi16::<4>(high[row]));
                    steps[row] = _mm256_broadcastsi128_si256(_mm_xor_si128(both, before));
                    before = both;
                }
            }
        }
        #[inline(always)]
        move |line| {
            let bytes: [__m256i; 2] = must_cast(*line);
            let mut classes =
                [self.look_up(&steps[0], bytes[0]), self.look_up(&steps[0], bytes[1])];
            // SAFETY: `self` proves that the CPU has AVX2.
            unsafe {
                if _mm256_movemask_epi8(_mm256_or_si256(bytes[0], bytes[1])) != 0 {
                    for (both, bytes) in classes.iter_mut().zip(bytes) {
                        *both = _mm256_blendv_epi8(*both, self.look_up(&steps[1], bytes), bytes);
                    }
                }
                for (both, bytes) in classes.iter_mut().zip(bytes) {
                    let (high, is_high) =
                        (_mm256_srli_epi16::<4>(*both), _mm256_add_epi8(bytes, bytes));
                    let class = _mm256_blendv_epi8(*both, high, is_high);
                    *both = _mm256_and_si256(class, _mm256_set1_epi8(15));
                }
            }
            must_cast(classes)
        }
    }

    #[inline(always)]
    fn positions(self, bits: u64, base: u32, out: &mut [u32; LINE]) {
        // The compiler would otherwise make a new vector of it for each byte.
        let base: __m256i = core::hint::black_box(must_cast([base; 8]));
        positions_by_bytes(
            bits,
            out,
            #[inline(always)]
            // SAFETY: `self` proves that the CPU has AVX2.
            |first, numbers| unsafe {
                let numbers = _mm256_cvtepu8_epi32(must_cast([*numbers, [0; 8]]));
                let positions =
                    _mm256_add_epi32(_mm256_or_si256(numbers, must_cast([first; 8])), base);
                ((bits & !(u64::MAX << first)).count_ones() as usize, must_cast(positions))
            },
        );
    }

    #[inline(always)]
    fn match_rules(self, sets: &RuleSets, classes: &[Line; 3]) -> u64 {
        let (halves, mut cuts): ([__m256i; 6], _) = (must_cast(*classes), 0);
        for half in 0..2 {
            let (before, here, after) = (halves[half + 1], halves[half + 2], halves[half + 3]);
            // SAFETY: `self` proves that the CPU has AVX2.
            let none = unsafe {
                let earlier = _mm256_permute2x128_si256::<0x21>(before, here);
                let later = _mm256_permute2x128_si256::<0x21>(here, after);
                let near = [
                    _mm256_alignr_epi8::<12>(here, earlier),
                    _mm256_alignr_epi8::<13>(here, earlier),
                    _mm256_alignr_epi8::<14>(here, earlier),
                    _mm256_alignr_epi8::<15>(here, earlier),
                    here,
                    _mm256_alignr_epi8::<1>(later, here),
                ];
                let mut rules = _mm256_set1_epi8(-1);
                for (set, near) in sets.iter().zip(near) {
                    let set = _mm256_broadcastsi128_si256(must_cast(*set));
                    rules = _mm256_and_si256(rules, _mm256_shuffle_epi8(set, near));
                }
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(rules, _mm256_setzero_si256()))
            };
            cuts |= u64::from(!none as u32) << (32 * half);
        }
        cuts
    }

    #[inline(always)]
    fn in_range(self, line: &Line, first: u8, last: u8) -> u64 {
        let (halves, mut found): ([__m256i; 2], _) = (must_cast(*line), 0);
        for (index, half) in halves.into_iter().enumerate() {
            // SAFETY: `self` proves that the CPU has AVX2.
            let inside = unsafe {
                let raised = _mm256_max_epu8(half, _mm256_set1_epi8(first as i8));
                let clamped = _mm256_min_epu8(raised, _mm256_set1_epi8(last as i8));
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(half, clamped))
            };
            found |= u64::from(inside as u32) << (32 * index);
        }
        found
    }

    #[inline(always)]
    fn match_keys<const VALUE_BITS: u32>(self, entries: &Line, key: u64) -> u8 {
        let (halves, mut found): ([__m256i; 2], _) = (must_cast(*entries), 0);
        for (index, half) in halves.into_iter().enumerate() {
            // SAFETY: `self` proves that the CPU has AVX2.
            let equal = unsafe {
                let keys = _mm256_srlv_epi64(half, _mm256_set1_epi64x(VALUE_BITS.into()));
                let equal = _mm256_cmpeq_epi64(keys, _mm256_set1_epi64x(key as i64));
                _mm256_movemask_pd(_mm256_castsi256_pd(equal))
            };
            found |= (equal as u8) << (4 * index);
        }
        found
    }
}
