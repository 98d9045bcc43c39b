//! Cutting raw text into chunks that the whole pipeline treats independently.

use std::ops::Range;

/// Bytes that a rule may read before and after a cut.
const BEFORE: usize = 3;
const AFTER: usize = 2;

/// Where to cut: always before a run of spaces, and at more places if the pipeline allows.
#[derive(Clone, Copy, Default)]
pub(super) struct Chunker {
    /// The pipeline drops all white space, so tabs and line ends count as spaces.
    pub(super) any_white_space: bool,
    /// It isolates punctuation.
    pub(super) punctuation: bool,
    /// It isolates Chinese characters.
    pub(super) ideographs: bool,
    /// A normalizer maps whole graphemes.
    pub(super) graphemes: bool,
    /// The chunk that opens a sequence gets other ids than the same bytes would later.
    pub(super) first_differs: bool,
}

impl Chunker {
    #[inline(always)]
    fn is_space(self, byte: u8) -> bool {
        (byte == b' ') | (self.any_white_space & matches!(byte, b'\t' | b'\n' | b'\r'))
    }

    /// Whether the cuts around this chunk were sound, given how it came out of the normalizers.
    ///
    /// A grapheme map is arbitrary data. It could swallow the space that starts a chunk, or the one
    /// that follows a character which joins the next into its grapheme (Unicode's `Prepend` class).
    pub(super) fn holds_for(self, chunk: &str, normalized: &str) -> bool {
        if !self.graphemes {
            return true;
        }
        let spaced = |text: &str| text.bytes().next().is_some_and(|byte| self.is_space(byte));
        let joins_next = |character| matches!(character, '\u{600}'..='\u{605}' | '\u{6DD}' | '\u{70F}' | '\u{890}'..='\u{891}' | '\u{8E2}' | '\u{D4E}' | '\u{11000}'..='\u{11FFF}');
        let may_join =
            chunk.bytes().fold(false, |found, byte| found | matches!(byte, 0xD8..=0xE0 | 0xF0));
        (spaced(normalized) || !spaced(chunk)) && !(may_join && chunk.contains(joins_next))
    }

    /// The chunks of `text`, in order.
    pub(super) fn spans(self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let text = text.as_bytes();
        let (mut start, mut block, mut cuts) = (0, 0, self.cuts(text, 0) & !1);
        std::iter::from_fn(move || {
            while cuts == 0 && block + 64 < text.len() {
                block += 64;
                cuts = self.cuts(text, block);
            }
            let end = text.len().min(block + cuts.trailing_zeros() as usize);
            cuts &= cuts.wrapping_sub(1);
            (start < end).then(|| std::mem::replace(&mut start, end)..end)
        })
    }

    /// Bit `n` is set if a chunk starts at `block + n`.
    #[inline(never)]
    fn cuts(self, text: &[u8], block: usize) -> u64 {
        let mut padded = [0; BEFORE + 64 + AFTER];
        let near = match block.checked_sub(BEFORE).and_then(|from| text[from..].first_chunk()) {
            Some(near) => near,
            None => {
                let part = &text[block.saturating_sub(BEFORE)..text.len().min(block + 64 + AFTER)];
                padded[BEFORE.saturating_sub(block)..][..part.len()].copy_from_slice(part);
                &padded
            }
        };
        // Each class is found once. Shifting its bits then gives the byte or character before.
        let space = |at: usize| self.is_space(near[at]);
        let (mut starts, mut ends) = (bits(space), 0);
        let after_space = starts << 1 | u64::from(space(BEFORE - 1));
        if self.punctuation {
            let mark = |at: usize| near[at].is_ascii_punctuation();
            let marks = bits(mark);
            (starts, ends) = (starts | marks, marks << 1 | u64::from(mark(BEFORE - 1)));
        }
        if self.punctuation && !near.is_ascii() {
            // U+4000 to U+9FFF without the hexagrams, and the ideographic comma and full stop.
            let isolated = |at: usize| {
                let (a, b, c) = (near[at], near[at + 1], near[at + 2]);
                let ideograph = matches!(a, 0xE4..=0xE9) & !((a == 0xE4) & (b == 0xB7));
                (self.ideographs & ideograph)
                    | ((a == 0xE3) & (b == 0x80) & matches!(c, 0x81 | 0x82))
            };
            let (here, before) =
                (bits(isolated), (0..BEFORE).map(|at| u64::from(isolated(at)) << at));
            (starts, ends) = (starts | here, ends | here << 3 | before.sum::<u64>());
        }
        starts & !after_space | ends
    }
}

/// Bit `n` is `test` of the block's byte `n`. The loop has no branches, and vectorizes.
#[inline(always)]
fn bits(test: impl Fn(usize) -> bool) -> u64 {
    let mut flags = [0u8; 64];
    for (at, flag) in (BEFORE..).zip(&mut flags) {
        *flag = 0u8.wrapping_sub(test(at).into());
    }
    let gather = |lanes: &[u8; 16]| u64::from(wide::u8x16::from_array(*lanes).to_bitmask());
    flags.as_chunks().0.iter().rfold(0, |bits, lanes| bits << 16 | gather(lanes))
}
