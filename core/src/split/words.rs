//! Proving that a chunk is whole BPE words, so that [`Merges`](crate::Merges) can take it.
//!
//! This follows each [`Pattern`] for the characters whose kind we know. It gives up on anything else,
//! and the chunk then goes to the user's tokenizer.

use super::chars::{decode, kind_at};
use super::kinds::*;
use super::pattern::Pattern::{self, *};
use super::rules::Words;
use crate::profile::SMALL;
use crate::simd::{Backend, Line};

impl Words {
    /// The length of the first word of `text`, which is the rest of a chunk, if it can be proved. `line`
    /// gives its first bytes, and then any others.
    #[inline(always)]
    pub(crate) fn first_len(
        self,
        backend: impl Backend,
        text: &[u8],
        line: impl FnOnce() -> Line,
    ) -> Option<usize> {
        match self {
            Self::Unknown => None,
            Self::Matches { pattern, nfc } => {
                let plain = if SMALL { None } else { plain_word(backend, text, line) };
                plain.or_else(|| Scan::new(text, pattern, nfc).first_word())
            }
            Self::One { mark } => {
                let mut rest = if text.is_ascii() { &[] } else { text };
                while let Some((code, len)) = decode(rest) {
                    rest = rest.get(len..).filter(|_| code != u32::from(mark))?;
                }
                Some(text.len())
            }
        }
    }
}

/// The length of a first word that is the same in every pattern, and that vectors find with no loop. It is a
/// space or not, a capital or not, and then small or caseless letters. No letter or apostrophe follows it.
#[inline(always)]
fn plain_word(backend: impl Backend, text: &[u8], line: impl FnOnce() -> Line) -> Option<usize> {
    let space = usize::from(text.first() == Some(&b' '));
    let (lead, first) = (*text.get(space)?, 1 << space);
    // In the scripts from Devanagari to Lao, the patterns differ on the marks that most words have.
    if lead == 0xE0 {
        return None;
    }
    let line = &line();
    let bytes = |first, last| backend.in_range(line, first, last);
    let pair = |lead, first, last| bytes(lead, lead) & bytes(first, last) >> 1;
    let mut word = space as u64 | first & bytes(b'A', b'Z') | bytes(b'a', b'z');
    if let Some(lead @ 0x80..) = text.get(word.trailing_ones() as usize) {
        // A character that the line cuts off is left out.
        word |= match lead {
            // U+00DF to U+00F6, and U+00F8 to U+00FF.
            0xC3 => (pair(0xC3, 0x9F, 0xBF) & !bytes(0xB7, 0xB7) >> 1) * 3,
            // Cyrillic: U+0430 to U+045F, and U+0400 to U+042F.
            0xD0 | 0xD1 => {
                (pair(0xD0, 0xB0, 0xBF) | pair(0xD1, 0x80, 0x9F) | first & pair(0xD0, 0x80, 0xAF))
                    * 3
            }
            // Armenian: U+0561 to U+0587.
            0xD5 | 0xD6 => (pair(0xD5, 0xA1, 0xBF) | pair(0xD6, 0x80, 0x87)) * 3,
            // Arabic: U+0621 to U+063A, and U+0640 to U+064A.
            0xD8 | 0xD9 => (pair(0xD8, 0xA1, 0xBA) | pair(0xD9, 0x80, 0x8A)) * 3,
            // Georgian: U+10D0 to U+10F8. A scan may not know these letters, and so may have stopped short of
            // them. A space proves that the word before did end here.
            0xE1 if space == 1 => (pair(0xE1, 0x83, 0x83) & bytes(0x90, 0xB8) >> 2) * 7,
            // Hangul: U+AC00 to U+D77F.
            0xEA..=0xED => {
                let leads = pair(0xEA, 0xB0, 0xBF) | bytes(0xEB, 0xEC) | pair(0xED, 0x80, 0x9D);
                (leads & u64::MAX >> 2) * 7
            }
            _ => return None,
        };
    }
    let len = text.len().min(word.trailing_ones() as usize);
    let ends = |next: &u8| next.is_ascii() && !next.is_ascii_alphabetic() && *next != b'\'';
    (len > space && text.get(len).is_none_or(ends)).then_some(len)
}

#[derive(Clone, Copy)]
struct Scan<'t> {
    text: &'t [u8],
    pattern: Pattern,
    /// A character with one of these flags counts as unknown.
    unsure: Kind,
}

impl<'t> Scan<'t> {
    #[inline(always)]
    fn new(text: &'t [u8], pattern: Pattern, nfc: bool) -> Self {
        let by_case = if pattern.splits_case() { RECASED } else { 0 };
        Self { text, pattern, unsure: by_case | if nfc { UNSTABLE } else { 0 } }
    }

    #[inline(always)]
    fn at(self, at: usize) -> (Kind, usize) {
        kind_at(self.text, at, self.unsure)
    }

    /// Where the run of these kinds from `at` ends, and where the last of its `noted` kinds does.
    #[inline(always)]
    fn run_noting(self, mut at: usize, kinds: Kind, noted: Kind) -> (usize, Option<usize>) {
        let mut last = None;
        loop {
            let (kind, len) = self.at(at);
            if kind & kinds == 0 {
                return (at, last);
            }
            at += len;
            last = if kind & noted != 0 { Some(at) } else { last };
        }
    }

    fn run(self, at: usize, kinds: Kind) -> usize {
        self.run_noting(at, kinds, 0).0
    }

    /// A run stops at an unknown character that might have lengthened it. That does no harm: the next
    /// word then starts there, which fails the whole chunk.
    #[inline(never)]
    fn first_word(self) -> Option<usize> {
        let (kind, len) = self.at(0);
        if kind == UNKNOWN {
            return None;
        }
        match self.pattern {
            Gpt2LoneDigits | DeepSeek if kind & DIGIT != 0 => Some(self.digits()),
            Gpt2LoneDigits | DeepSeek => self.before_earlier_split().word(kind, len),
            _ => self.word(kind, len),
        }
    }

    /// The text up to where a pattern that runs before the main one splits it.
    fn before_earlier_split(self) -> Self {
        let side = |rest: &[u8]| {
            self.pattern == DeepSeek
                && matches!(decode(rest), Some((0x3040..=0x30FF | 0x4E00..=0x9FA5, _)))
        };
        let (first, mut end) = (side(self.text), 0);
        while let (kind, len @ 1..) = self.at(end)
            && kind & DIGIT == 0
            && self.text.get(end..).is_some_and(|rest| side(rest) == first)
        {
            end += len;
        }
        Self { text: self.text.get(..end).unwrap_or(self.text), ..self }
    }

    /// The end of the word that starts with a character of this kind and length.
    #[inline(always)]
    fn word(self, kind: Kind, len: usize) -> Option<usize> {
        let (pattern, next) = (self.pattern, self.at(len).0);
        let gpt2 = matches!(pattern, Gpt2 | Gpt2LoneDigits);
        let (letters, symbols) = match pattern {
            Gpt2 | Gpt2LoneDigits | Cl100k | Llama3 | Qwen2 => (LETTER, PUNCT | OTHER | MARK),
            Qwen35 => (LETTER | MARK, PUNCT | OTHER),
            O200k | Tekken => (LETTER | MARK, PUNCT | OTHER | MARK),
            Kimi => (LETTER & !HAN | MARK, PUNCT | OTHER | MARK),
            DeepSeek => (LETTER | MARK, PUNCT),
        };
        let prefixes = match pattern {
            Gpt2 | Gpt2LoneDigits => SPACE,
            DeepSeek => SPACE | BLANK | OTHER,
            _ => SPACE | BLANK | PUNCT | OTHER | MARK,
        };
        if kind & PUNCT != 0 {
            let end = match (pattern, self.text) {
                (O200k | Tekken | Kimi, _) => 0,
                (DeepSeek, [..0x80, rest @ ..]) => {
                    1 + rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()
                }
                _ => self.contraction(0, !gpt2),
            };
            if end > 1 {
                return Some(end);
            }
        }
        if kind & letters != 0 || kind & prefixes != 0 && next & letters != 0 {
            let start = if kind & letters != 0 { 0 } else { len };
            return Some(self.letters(start, letters));
        }
        // A space joins the symbols after it, and in GPT-2 the digits too.
        let joins = if gpt2 { symbols | DIGIT } else { symbols };
        let (start, kind) =
            if kind & SPACE != 0 && next & joins != 0 { (len, next) } else { (0, kind) };
        match () {
            () if kind & symbols != 0 => Some(self.symbols(start, symbols)),
            () if kind & DIGIT != 0 && gpt2 => Some(self.run(start, DIGIT)),
            () if kind & DIGIT != 0 => Some(self.digits()),
            () if kind & WHITE != 0 => self.white_space(!gpt2),
            () if kind & HAN != 0 => Some(self.run(0, HAN)),
            () => None,
        }
    }

    /// The end of the contraction at `at`, such as `'ll`, or else `at`.
    fn contraction(self, at: usize, any_case: bool) -> usize {
        let Some([b'\'', rest @ ..]) = self.text.get(at..) else { return at };
        let letter = |at: usize| {
            rest.get(at).map_or(0, |byte| if any_case { byte.to_ascii_lowercase() } else { *byte })
        };
        at + match (letter(0), letter(1)) {
            (b's' | b't' | b'm' | b'd', _) => 2,
            (b'r' | b'v', b'e') | (b'l', b'l') => 3,
            _ => 0,
        }
    }

    #[inline(always)]
    fn letters(self, start: usize, letters: Kind) -> usize {
        if !self.pattern.splits_case() {
            return self.run(start, letters);
        }
        // Capitals and then small letters, where a caseless letter counts as either. If no small
        // letter follows, the pattern backs up to the last caseless one.
        let (capitals, caseless) = self.run_noting(start, letters & !LOWER, letters & !CASED);
        let end = self.run(capitals, letters & !UPPER);
        let end = if end > capitals { end } else { caseless.unwrap_or(end) };
        if self.pattern == Tekken { end } else { self.contraction(end, true) }
    }

    fn digits(self) -> usize {
        let most =
            if matches!(self.pattern, Gpt2LoneDigits | Qwen2 | Qwen35 | Tekken) { 1 } else { 3 };
        (0..most).fold(0, |end, _| match self.at(end) {
            (kind, len) if kind & DIGIT != 0 => end + len,
            _ => end,
        })
    }

    fn symbols(self, start: usize, symbols: Kind) -> usize {
        let end = self.run(start, symbols);
        let joins = |byte: &&u8| match self.pattern {
            Gpt2 | Gpt2LoneDigits => false,
            O200k | Tekken => matches!(byte, b'\r' | b'\n' | b'/'),
            _ => matches!(byte, b'\r' | b'\n'),
        };
        end + self.text.iter().skip(end).take_while(joins).count()
    }

    fn white_space(self, to_last_line_end: bool) -> Option<usize> {
        let (end, line_end) = self.run_noting(0, WHITE, LINE);
        let ends_text = end == self.text.len();
        match line_end.filter(|_| to_last_line_end) {
            // The two patterns that `Cl100k` stands for differ here.
            Some(line_end) if self.pattern == Cl100k && ends_text && line_end < end => None,
            Some(line_end) => Some(line_end),
            None if ends_text => Some(end),
            // All but the last character, which is kept for what follows, unless it is the only one.
            None => {
                let last = self.text.get(..end)?.iter().rposition(|byte| byte >> 6 != 0b10)?;
                Some(if last > 0 { last } else { end })
            }
        }
    }
}
