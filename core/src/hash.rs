//! The hash, which only ever says where to look.
//!
//! It is NH, from UMAC: add a key to each 32-bit part, multiply the parts in pairs, and sum. A
//! vector unit does that to 32 bytes in a few instructions and plain code in four multiplies, with
//! the same result. Library hashers branch on the length, which the batch path must not.

use crate::group::LIVE;
use crate::simd::MICROCONTROLLER;

/// Bytes hashed or compared in one step.
pub(crate) const BLOCK: usize = 32;

pub(crate) type Block = [u8; BLOCK];

const KEYS: usize = if MICROCONTROLLER { 1 } else { BLOCK / 4 };

/// 2^64 over the golden ratio.
const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub(crate) struct Hash(u64);

impl Hash {
    /// Sets the tag's top bit once, so that reading the tag is one load.
    #[inline(always)]
    fn new(bits: u64) -> Self {
        Self(bits | u64::from(LIVE) << 32)
    }

    #[inline(always)]
    pub(crate) fn group(self, groups: usize) -> usize {
        if usize::BITS == 64 {
            ((u128::from(self.0) * groups as u128) >> 64) as usize
        } else {
            (((self.0 >> 32) * groups as u64) >> 32) as usize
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
    pub(crate) keys: [u32; KEYS],
    /// Hash bits to keep. Checks clear some to force collisions.
    #[cfg(any(test, feature = "checks"))]
    pub(crate) keep: u64,
}

impl Hasher {
    pub(crate) fn new(mut seed: u64) -> Self {
        let mut keys = [0; KEYS];
        for key in &mut keys {
            seed = (seed ^ (seed >> 29)).wrapping_add(SPREAD).wrapping_mul(SPREAD);
            *key = (seed >> 32) as u32;
        }
        Self {
            keys,
            #[cfg(any(test, feature = "checks"))]
            keep: u64::MAX,
        }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn hash(&self, word: &[u8]) -> Hash {
        if MICROCONTROLLER {
            // With no batch passes to agree with, a byte at a time is both smaller and quicker.
            let step = |sum: u32, &byte: &u8| {
                (sum.rotate_left(13) ^ u32::from(byte)).wrapping_mul(0x9E37_79B9)
            };
            return Hash::new(u64::from(word.iter().fold(self.keys[0], step)).wrapping_mul(SPREAD));
        }
        let (mut sum, mut rest) = (0u64, word);
        loop {
            let (block, tail) = rest.split_at(rest.len().min(BLOCK));
            sum = sum.wrapping_add(self.sum(padded(block)));
            if tail.is_empty() {
                return self.finish(sum, word.len());
            }
            (sum, rest) = (sum.wrapping_mul(SPREAD).rotate_left(29), tail);
        }
    }

    /// NH of one block, given as little-endian integers.
    #[inline(always)]
    pub(crate) fn sum(&self, block: [u64; 4]) -> u64 {
        let parts = block.into_iter().zip(self.keys.as_chunks().0);
        parts.fold(0, |sum, (part, keys)| sum.wrapping_add(product(part, keys)))
    }

    /// The length tells `a` from `a\0`, whose padded blocks are equal.
    #[inline(always)]
    pub(crate) fn finish(&self, sum: u64, len: usize) -> Hash {
        let hash = sum.wrapping_add(len as u64).wrapping_mul(SPREAD);
        #[cfg(any(test, feature = "checks"))]
        let hash = hash & self.keep;
        Hash::new(hash)
    }
}

#[inline(always)]
fn product(part: u64, keys: &[u32; 2]) -> u64 {
    u64::from((part as u32).wrapping_add(keys[0]))
        * u64::from(((part >> 32) as u32).wrapping_add(keys[1]))
}

/// Up to a block of bytes, padded with zeros. Overlapping loads keep within the slice.
#[inline(always)]
fn padded(bytes: &[u8]) -> [u64; 4] {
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
        let byte = |at: usize| u32::from(bytes[at]) << (8 * at);
        u64::from(byte(0) | byte(len / 2) | byte(len - 1))
    } else {
        0
    };
    [first, 0, 0, 0]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::{format, vec};

    use super::*;

    #[test]
    fn every_bit_the_length_and_the_seed_change_the_hash() {
        let mut seen = BTreeSet::new();
        for (seed, len) in (0..3).flat_map(|seed| (0..100).map(move |len| (seed, len))) {
            let hasher = Hasher::new(seed);
            let mut word = vec![0; len];
            assert!(seen.insert(hasher.hash(&word).0));
            for bit in 0..8 * len {
                word[bit / 8] ^= 1 << (bit % 8);
                assert!(seen.insert(hasher.hash(&word).0), "bit {bit} of {len} bytes");
                word[bit / 8] = 0;
            }
        }
    }

    #[test]
    fn the_checks_can_force_every_hash_equal() {
        let hasher = Hasher { keep: 0, ..Hasher::new(1) };
        assert_eq!(hasher.hash(b"a"), hasher.hash(b"b"));
    }

    #[test]
    fn similar_words_spread_over_groups_tags_and_fingerprints() {
        for (seed, indent) in [(0, 0), (1, 12), (u64::MAX, 30), (7, 70)] {
            let mut counts = [[0; 128]; 3];
            for n in 0..12_800 {
                let hash = Hasher::new(seed).hash(format!("{:indent$}{n}", "").as_bytes());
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
