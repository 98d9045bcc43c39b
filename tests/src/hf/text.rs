//! Text that tempts a cache to cut in the wrong place.

/// The parts of ordinary words, which the random vocabularies are made from.
pub const LETTERS: [&str; 16] =
    ["a", "b", "t", "he", " ", " ", "A", "-", ".", "1", "ß", "я", "中", "文", "の", "▁"];

#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    // White space, and what only looks like it.
    " ", "  ", "     ", "\t", "\n", "\r\n", "\r", "\n\n", "\u{B}", "\u{C}", "\u{1C}", "\u{85}", "\u{A0}", "\u{1680}",
    "\u{2003}", "\u{2028}", "\u{3000}", "\u{200B}", "\u{200E}", "\u{FEFF}", "▁", "▁▁",
    // Controls, some of which have no token.
    "\0", "\u{4}", "\u{13}", "\u{1D}", "\u{7F}", "\u{FFFD}", "\u{E000}", "\u{40000}",
    // Marks, and characters that join their neighbours.
    "\u{301}", " \u{301}", "\u{308}", "\u{B4}", "\u{93E}", "\u{E3A}", "\u{E48}", "क", "\u{FF76}", "\u{FF9E}", "\u{3099}", "\u{600}", "\u{6DD}",
    "\u{D4E}", "\u{110BD}", "\u{200D}", "\u{1100}", "\u{1161}", "\u{338}", "=", "<",
    "\u{600} ", "\u{6DD} ", "\u{D4E} ", "\u{110BD} ", " \u{308}", "a\u{301}",
    "👨\u{200D}👩\u{200D}👧", "🇺", "🇸", "❤\u{FE0F}", "\u{13000}", "\u{1246F}", "\u{20000}",
    // Case and compatibility forms.
    "Σ", "İ", "ſ", "Ａ", "\u{FDFA}", "ﬁ", "\u{F900}", "é", "I'LL", "'s", "``",
    // Punctuation, and the edges of the Chinese ranges.
    ",", "(", "_", "$", "^", "`", "~", "/", "##", "、", "。", "，", "\u{3003}", "\u{61D}", "\u{2E43}", "\u{4000}",
    "\u{4DBF}", "\u{4DC0}", "\u{4DFF}", "\u{4E00}", "\u{9FFF}", "\u{A000}",
    // Added tokens, whole and broken.
    "<s>", "</s>", "<unk>", "<mask>", "[MASK]", "[CLS]", "[SEP]", "<|endoftext|>", "<|endoftext", "<|im_end|>",
    "<extra_id_0>", "<0x41>", "a b", "ab", "<<", ">>", "<<a>>", "<UNK>", "<||>",
    // Every script of the benchmark corpus.
    " the cache", "fn main() {", "12345", " словарь", "ой", "缓存可以忘记但不能说谎", "キャッシュは忘れてもよい", "ーニ",
    " 캐시는 잊어도 된다", " शब्दकोश", " الذاكرة", "ภาษาไทยที่", "iPhone手机AV", "か", "・", "٣", "\u{A0}\u{93E}", "\t\t", ";\n",
];

/// A seeded source of such text.
pub struct Awkward(u64);

impl Awkward {
    /// The source for this seed.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// A number under `limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// A text of this many parts.
    pub fn text(&mut self, parts: usize) -> String {
        let awkward_share = self.below(4);
        let mut part = || {
            let parts = if self.below(4) <= awkward_share { AWKWARD } else { &LETTERS };
            let repeat = if self.below(100) == 0 { self.below(110) } else { 1 };
            parts[self.below(parts.len())].repeat(repeat)
        };
        (0..parts).map(|_| part()).collect()
    }
}

/// A few texts, from empty to long.
pub fn some(seed: u64) -> Vec<String> {
    let mut source = Awkward::new(seed);
    [0, 1, 2, 3, 5, 8, 13, 40, 150, 400].map(|parts| source.text(parts)).into()
}
