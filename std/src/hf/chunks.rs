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
        let spaced = |text: &str| text.bytes().next().is_some_and(|byte| self.is_space(byte));
        let joins_next = |character| matches!(character, '\u{600}'..='\u{605}' | '\u{6DD}' | '\u{70F}' | '\u{890}'..='\u{891}' | '\u{8E2}' | '\u{D4E}' | '\u{11000}'..='\u{11FFF}');
        let may_join =
            chunk.bytes().fold(false, |found, byte| found | matches!(byte, 0xD8..=0xE0 | 0xF0));
        !self.graphemes
            || (spaced(normalized) || !spaced(chunk)) && !(may_join && chunk.contains(joins_next))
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

    /// Bit `n` is set if a chunk starts at `block + n`. The loops have no branches, and vectorize.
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
        let mut flags = [0u8; 64];
        for (at, flag) in (BEFORE..).zip(&mut flags) {
            *flag = u8::from(self.is_space(near[at]) & !self.is_space(near[at - 1]));
        }
        if self.punctuation {
            // U+4000 to U+9FFF without the hexagrams, and the ideographic comma and full stop.
            let isolated = |at: usize| {
                let (a, b, c) = (near[at], near[at + 1], near[at + 2]);
                let ideograph = matches!(a, 0xE4..=0xE9) & !((a == 0xE4) & (b == 0xB7));
                (self.ideographs & ideograph)
                    | ((a == 0xE3) & (b == 0x80) & matches!(c, 0x81 | 0x82))
            };
            for (at, flag) in (BEFORE..).zip(&mut flags) {
                let starts =
                    (near[at].is_ascii_punctuation() | isolated(at)) & !self.is_space(near[at - 1]);
                *flag |= u8::from(starts | near[at - 1].is_ascii_punctuation() | isolated(at - 3));
            }
        }
        // The multiply gathers the low bits of eight bytes into the top byte.
        let gather =
            |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        flags.as_chunks().0.iter().rfold(0, |cuts, eight| cuts << 8 | gather(eight))
    }
}
