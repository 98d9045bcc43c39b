//! Choosing where segments end by their content, so that a text is divided in the same way wherever
//! it stands.
//!
//! A *mark* is a place whose next few bytes have a very low hash. The first mark after some least
//! length ends a segment. Two texts that share a passage soon choose the same mark in it, and from then
//! on all the same ones. Backup programs find shared parts of files in this way.

use super::sightings::{Seen, Sightings};

/// The least and most bytes from the start of a segment to its mark.
const SHORTEST: usize = 256;
const LONGEST: usize = 16 << 10;

/// About one place in this many is a mark. Closer marks lose less at the ends of a shared passage,
/// but each segment costs a lookup.
const SPACING: i16 = 768;

/// Places that are tested together, which the compiler does in vectors.
const BLOCK: usize = 64;

/// The bytes that a hash spans.
const SPAN: usize = 8;

/// So many marks are found before any is counted, so that the counts wait for memory together.
const AHEAD: usize = 16;

type Block = [u8; BLOCK + SPAN];

/// A hash below this makes a mark.
const LOW: i16 = i16::MIN + i16::MAX / (SPACING / 2);

/// Whether the place `2 * pair + odd` is a mark. 16-bit multiplies and signed comparisons are what every
/// vector unit has.
#[inline(always)]
fn is_mark(block: &Block, pair: usize, odd: usize) -> bool {
    let at = |from: usize| i16::from_le_bytes(block[odd + from..].as_chunks().0[pair]);
    let mixed = (at(0).wrapping_mul(0x6F4B) ^ at(3)).wrapping_add(at(6).wrapping_mul(0x2D95));
    mixed.wrapping_mul(0x4E37) < LOW
}

/// These loops have no early exit and no adapters, either of which would keep them out of vectors.
#[inline(always)]
fn first_in(block: &Block) -> Option<usize> {
    let mut any = false;
    for pair in 0..BLOCK / 2 {
        any |= is_mark(block, pair, 0) | is_mark(block, pair, 1);
    }
    if !any {
        return None;
    }
    let mut flags = [0u16; BLOCK / 2];
    for (pair, flags) in flags.iter_mut().enumerate() {
        *flags = u16::from(is_mark(block, pair, 0)) | u16::from(is_mark(block, pair, 1)) << 8;
    }
    memchr::memchr(1, flags.map(u16::to_le_bytes).as_flattened())
}

/// Where the first segment of `text` has its mark. `None` if the text ends first.
fn first(text: &[u8]) -> Option<usize> {
    wordcache_core::in_widest_vectors(
        #[inline(always)]
        || {
            for start in (SHORTEST..LONGEST).step_by(BLOCK) {
                if let Some(at) = first_in(text.get(start..)?.first_chunk()?) {
                    return Some(start + at);
                }
            }
            Some(LONGEST)
        },
    )
}

/// Where each passage of `text` has its mark, and how often that has been seen. The end of the text serves
/// as the last mark, unless it comes too soon after another.
#[inline]
pub(super) fn each(
    text: &str,
    hasher: &ahash::RandomState,
    sightings: &Sightings,
) -> impl Iterator<Item = (usize, Seen)> {
    let (mut ends, mut hashes, mut seen) = ([0; AHEAD], [0; AHEAD], [Seen::Once; AHEAD]);
    let (mut last, mut waiting) = (0, 0..0);
    std::iter::from_fn(move || {
        if waiting.is_empty() {
            waiting = 0..0;
            while waiting.end < AHEAD && text.len() - last >= SHORTEST / 4 {
                let rest = &text[last..];
                let len =
                    first(rest.as_bytes()).map_or(rest.len(), |len| rest.floor_char_boundary(len));
                // A mark is known by the 16 bytes before it, and by its distance from the last.
                let before =
                    rest.as_bytes()[..len].last_chunk().copied().map_or(0, u128::from_le_bytes);
                last += len;
                (ends[waiting.end], hashes[waiting.end]) = (last, hasher.hash_one((before, len)));
                waiting.end += 1;
            }
            waiting.clone().for_each(|mark| seen[mark] = sightings.count(hashes[mark]));
        }
        waiting.next().map(|mark| (ends[mark], seen[mark]))
    })
}
