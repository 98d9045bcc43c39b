//! The tokenizer that the firmware is measured against: a plain BPE with its vocabulary in flash.

#![no_std]

use firmware::tokenizer::{MAX_WORD, Unsupported, spans};

/// The same tokens as the image has.
pub static VOCABULARY: Vocabulary<'_> =
    Vocabulary(include!(concat!(env!("OUT_DIR"), "/vocabulary.rs")));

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
