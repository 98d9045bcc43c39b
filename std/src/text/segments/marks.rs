//! Choosing where segments end by their content, so that a text is divided in the same way wherever
//! it stands.
//!
//! A *mark* is a place whose next few bytes have a very low hash. The first mark after some least
//! length ends a segment. Two texts that share a passage soon choose the same mark in it, and from then
//! on all the same ones. Backup programs find shared parts of files in this way.

/// The least and most bytes from the start of a segment to its mark.
pub(super) const SHORTEST: usize = 256;
pub(super) const LONGEST: usize = 16 << 10;

/// About one place in this many is a mark. Closer marks lose less at the ends of a shared passage,
/// but each segment costs a lookup.
const SPACING: i16 = 768;

/// Places that are tested together, which the compiler does in vectors.
const BLOCK: usize = 64;

/// The bytes that a hash spans.
const SPAN: usize = 8;

type Block = [u8; BLOCK + SPAN];

/// 16-bit multiplies and signed comparisons are what every vector unit has.
#[inline(always)]
fn is_mark(pairs: [[u8; 2]; 3]) -> bool {
    let [a, b, c] = pairs.map(i16::from_le_bytes);
    let hash =
        (a.wrapping_mul(0x6F4B) ^ b).wrapping_add(c.wrapping_mul(0x2D95)).wrapping_mul(0x4E37);
    hash < i16::MIN + i16::MAX / (SPACING / 2)
}

/// Whether each of the places `first`, `first + 2` and so on is a mark.
#[inline(always)]
fn every_other(block: &Block, first: usize) -> impl Iterator<Item = bool> {
    let pairs = |from: usize| block[first + from..][..BLOCK].as_chunks().0;
    let (a, b, c) = (pairs(0), pairs(3), pairs(6));
    (0..BLOCK / 2).map(|at| is_mark([a[at], b[at], c[at]]))
}

/// Where the first segment of `text` has its mark. `None` if the text ends first.
pub(super) fn first(text: &[u8]) -> Option<usize> {
    for start in (SHORTEST..LONGEST).step_by(BLOCK) {
        let block = text.get(start..)?.first_chunk()?;
        let any = |first| every_other(block, first).fold(false, |any, mark| any | mark);
        if any(0) | any(1) {
            let place =
                |first| every_other(block, first).position(|mark| mark).map(|at| 2 * at + first);
            return [place(0), place(1)].into_iter().flatten().min().map(|at| start + at);
        }
    }
    Some(LONGEST)
}
