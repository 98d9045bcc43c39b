//! The hash. It only says where to look: a hit is proved by comparing the bytes.
//!
//! It is [NH](Backend::nh) and then a step that mixes the bits. A vector unit does NH on 32 bytes in a
//! few instructions and plain code in four multiplies, with the same result. Library hashers branch
//! on the length, which the batch path must not.

use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::{BLOCK, Backend, Block};

/// Set in the tag of every hash. The index uses tags without it for lanes that hold no word.
pub(crate) const LIVE: u8 = 0x80;

const KEYS: usize = if SMALL { 1 } else { BLOCK / 4 };

/// 2^64 over the golden ratio.
pub(crate) const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy, PartialEq, Eq, Debug, bytemuck::Zeroable)]
pub(crate) struct Hash(u64);

impl Hash {
    /// A placeholder, which no word has.
    pub(crate) const ZERO: Self = Self(0);

    /// Sets the tag's top bit once, so that reading the tag is one load.
    #[inline(always)]
    fn new(bits: u64) -> Self {
        Self(bits | u64::from(LIVE) << 32)
    }

    #[inline(always)]
    pub(crate) fn group(self, groups: usize) -> usize {
        if SMALL {
            // The top half of a 32-bit product, in 16-bit parts: a Cortex-M0 has no wider multiply.
            let (high, low) = ((self.0 >> 48) as usize, usize::from((self.0 >> 32) as u16));
            high * (groups >> 16)
                + ((high * (groups & 0xFFFF)) >> 16)
                + ((low * (groups >> 16)) >> 16)
        } else {
            (((self.0 >> 32) * u64::from(groups as u32)) >> 32) as usize
        }
    }

    #[inline(always)]
    pub(crate) fn tag(self) -> u8 {
        (self.0 >> 32) as u8
    }

    #[inline]
    pub(crate) fn fingerprint(self) -> u16 {
        (self.0 >> 16 ^ self.0 >> 40) as u16
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Hasher {
    keys: [u32; KEYS],
    /// Hash bits to keep. Tests clear some to force collisions.
    #[cfg(any(test, feature = "hooks"))]
    pub(crate) keep: u64,
}

impl Hasher {
    pub(crate) fn new(mut seed: u64) -> Self {
        let mut keys = [0; KEYS];
        for key in &mut keys {
            if SMALL {
                *key = ((seed ^ seed >> 32) as u32).swap_bytes();
                break;
            }
            seed = (seed ^ (seed >> 29)).wrapping_add(SPREAD).wrapping_mul(SPREAD);
            *key = (seed >> 32) as u32;
        }
        Self {
            keys,
            #[cfg(any(test, feature = "hooks"))]
            keep: u64::MAX,
        }
    }

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    pub(crate) fn hash(&self, backend: impl Backend, word: &[u8]) -> Hash {
        let Some(keys) = self.keys.first_chunk() else { return self.hash_bytewise(word) };
        let (mut sum, mut rest) = (0u64, word);
        while let Some((block, tail @ [_, ..])) = rest.split_first_chunk() {
            sum = sum.wrapping_add(backend.nh(keys, block)).wrapping_mul(SPREAD).rotate_left(29);
            rest = tail;
        }
        self.finish(
            sum.wrapping_add(backend.nh(keys, &backend.padded_block(rest))),
            word.len() as u32,
        )
    }

    /// The hash of a word of at most a block, from that block padded with zeros.
    #[inline(always)]
    pub(crate) fn hash_block(
        &self,
        backend: impl Backend,
        block: &Block,
        len: u32,
    ) -> Option<Hash> {
        Some(self.finish(backend.nh(self.keys.first_chunk().assured()?, block), len))
    }

    /// The keys of NH for each half of a block. Only the `fast` profile has them.
    #[inline(always)]
    pub(crate) fn keys_by_half(&self) -> Option<&[[u32; 4]; 2]> {
        self.keys.as_chunks().0.first_chunk().assured()
    }

    /// Odd numbers for [`Backend::dot_of_set`]. Only the `fast` profile has them.
    pub(crate) fn factors(&self) -> Option<[u32; 4]> {
        let factors = self.keys.last_chunk::<4>()?.map(|key| key | 1);
        #[cfg(any(test, feature = "hooks"))]
        let factors = factors.map(|factor| factor & (self.keep >> 32) as u32);
        Some(factors)
    }

    /// The hash of the `small` profile, where a byte at a time is both smaller and quicker.
    #[inline(always)]
    fn hash_bytewise(&self, word: &[u8]) -> Hash {
        let high = bytewise(self.keys[0], word);
        self.kept(u64::from(high) << 32 | u64::from(step(high, 0)))
    }

    /// NH is linear, so with some keys it maps neighbouring words to evenly spaced sums that crowd
    /// into a few groups. Folding the halves together breaks that up. The length tells `a` from
    /// `a\0`, whose padded blocks are equal.
    #[inline(always)]
    pub(crate) fn finish(&self, sum: u64, len: u32) -> Hash {
        let sum = sum.wrapping_add(len.into());
        self.kept((sum ^ sum >> 32).wrapping_mul(SPREAD))
    }

    #[inline(always)]
    fn kept(&self, bits: u64) -> Hash {
        #[cfg(any(test, feature = "hooks"))]
        let bits = bits & self.keep;
        Hash::new(bits)
    }
}

/// A hash that takes one byte at a time. Images are laid out by it, so any change needs a new format number.
#[inline(always)]
pub(crate) fn bytewise(key: u32, word: &[u8]) -> u32 {
    let sum = word.iter().copied().fold(key.wrapping_add(word.len() as u32), step);
    let sum = step(sum ^ sum >> 16, 0);
    sum ^ sum >> 16
}

#[inline(always)]
fn step(sum: u32, byte: u8) -> u32 {
    (sum.rotate_left(13) ^ u32::from(byte)).wrapping_mul(0x9E37_79B9)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::{format, vec};

    use super::*;
    use crate::simd::Baseline;

    #[test]
    fn every_bit_the_length_and_the_seed_change_the_hash() {
        let mut zeros = BTreeSet::new();
        for (seed, len) in (0..3).flat_map(|seed| (0..100).map(move |len| (seed, len))) {
            let hasher = Hasher::new(seed);
            let mut word = vec![0; len];
            // One set for each length, as the `small` hash has too few bits to keep them all apart.
            let mut seen = BTreeSet::from([hasher.hash(Baseline, &word).0]);
            assert!(zeros.insert(hasher.hash(Baseline, &word).0));
            for bit in 0..8 * len {
                word[bit / 8] ^= 1 << (bit % 8);
                assert!(seen.insert(hasher.hash(Baseline, &word).0), "bit {bit} of {len} bytes");
                word[bit / 8] = 0;
            }
        }
    }

    #[test]
    fn tests_can_force_every_hash_equal() {
        let hasher = Hasher { keep: 0, ..Hasher::new(1) };
        assert_eq!(hasher.hash(Baseline, b"a"), hasher.hash(Baseline, b"b"));
    }

    #[test]
    fn similar_words_spread_over_groups_tags_and_fingerprints() {
        for (seed, indent) in [(0, 0), (1, 12), (u64::MAX, 30), (7, 70)] {
            let mut counts = [[0; 128]; 3];
            for n in 0..12_800 {
                let hash =
                    Hasher::new(seed).hash(Baseline, format!("{:indent$}{n}", "").as_bytes());
                counts[0][hash.group(128)] += 1;
                counts[1][usize::from(hash.tag() - LIVE)] += 1;
                counts[2][usize::from(hash.fingerprint() >> 9)] += 1;
            }
            // Pairs that share a bucket, against the 128 * 100 * 100 of a perfectly even spread.
            let pairs = counts.map(|row| row.iter().map(|count| count * count).sum::<u32>());
            assert!(pairs.iter().all(|&pairs| pairs < 1_500_000), "{pairs:?}");
        }
    }
}
