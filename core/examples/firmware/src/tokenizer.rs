//! A small byte-level BPE with its vocabulary in flash. Put your own tokenizer here.
//!
//! The build script runs this same code on the host, to make the image.

use core::ops::Range;

/// The model's scratch space holds no longer word.
const MAX_WORD: usize = 64;

/// What this small tokenizer cannot do.
#[derive(Debug)]
pub enum Unsupported {
    /// A word was over 64 bytes.
    LongWord,
    /// It has no Unicode tables to split other text with.
    NotAscii,
}

/// The length of the first word of an ASCII text, by the pattern of GPT-2.
fn first_word(text: &[u8]) -> usize {
    let is_white = |byte: &u8| matches!(byte, b' ' | b'\t'..=b'\r');
    let class = |byte: &u8| (byte.is_ascii_alphabetic(), byte.is_ascii_digit(), is_white(byte));
    let start = match text {
        [b'\'', b's' | b't' | b'm' | b'd', ..] => return 2,
        [b'\'', b'r' | b'v', b'e', ..] | [b'\'', b'l', b'l', ..] => return 3,
        [b' ', next, ..] if !is_white(next) => 1,
        _ => 0,
    };
    let run = class(&text[start]);
    let end = start + text[start..].iter().take_while(|byte| class(byte) == run).count();
    // The last of a run of white space is kept for what follows.
    end - usize::from(is_white(&text[start]) && end > 1 && end < text.len())
}

/// The words of an ASCII text.
pub fn spans(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    core::iter::from_fn(move || {
        let start = end;
        end += first_word(text.get(start..).filter(|rest| !rest.is_empty())?);
        Some(start..end)
    })
}

/// Tokens with their ids, sorted by token. A lower id merges first.
#[derive(Clone, Copy)]
pub struct Vocabulary<'a>(pub &'a [(&'a [u8], u16)]);

impl Vocabulary<'_> {
    fn id(self, token: &[u8]) -> Option<u16> {
        let found = self.0.binary_search_by_key(&token, |entry| entry.0).ok()?;
        Some(self.0[found].1)
    }

    /// The whole tokenizer.
    pub fn encode(self, text: &str, ids: &mut impl Extend<u16>) -> Result<(), Unsupported> {
        let text =
            Some(text.as_bytes()).filter(|text| text.is_ascii()).ok_or(Unsupported::NotAscii)?;
        spans(text).try_for_each(|span| self.encode_word(&text[span], ids))
    }

    /// Looks the whole word up. If it is no token, merges the best pair of neighbours until no pair is one.
    pub fn encode_word(self, word: &[u8], ids: &mut impl Extend<u16>) -> Result<(), Unsupported> {
        if let Some(id) = self.id(word) {
            ids.extend([id]);
            return Ok(());
        } else if word.len() > MAX_WORD {
            return Err(Unsupported::LongWord);
        }
        // Piece `i` is `word[edges[i]..edges[i + 1]]`, and merging it with the next gives `merges[i]`.
        let mut edges: [u8; MAX_WORD + 1] = core::array::from_fn(|at| at as u8);
        let mut merges = [None; MAX_WORD];
        let mut pieces = word.len();
        let mut stale = 0..pieces;
        loop {
            let joined =
                |i: usize, count: usize| self.id(&word[edges[i].into()..edges[i + count].into()]);
            for i in stale {
                merges[i] = if i + 1 < pieces { joined(i, 2) } else { None };
            }
            let Some((_, best)) = (0..pieces).filter_map(|i| Some((merges[i]?, i))).min() else {
                ids.extend((0..pieces).map(|i| joined(i, 1).expect("every byte is a token")));
                return Ok(());
            };
            edges.copy_within(best + 2..=pieces, best + 1);
            merges.copy_within(best + 1..pieces, best);
            pieces -= 1;
            stale = best.saturating_sub(1)..best + 1;
        }
    }
}
