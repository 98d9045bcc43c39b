//! A small byte-level BPE with its vocabulary in flash. Put your own tokenizer here.

#![no_std]
#![forbid(unsafe_code)]

use core::ops::Range;

/// The text to tokenize.
pub static TEXT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/text.txt"));

/// Its ids, according to `bpe-openai` on the host.
pub static HOST_IDS: &[u16] = include!(concat!(env!("OUT_DIR"), "/host_ids.rs"));

/// Sorted by token. A lower id merges first.
static VOCABULARY: &[(&[u8], u16)] = include!(concat!(env!("OUT_DIR"), "/vocabulary.rs"));

/// The model's scratch space holds no longer word.
const MAX_WORD: usize = 64;

/// A word was over 64 bytes.
#[derive(Debug)]
pub struct WordTooLong;

/// Splits text into runs of letters, digits, punctuation or white space. A run of the first three
/// takes one space before it.
pub fn spans(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let class =
        |byte: &u8| (byte.is_ascii_alphabetic(), byte.is_ascii_digit(), b" \n".contains(byte));
    let mut end = 0;
    core::iter::from_fn(move || {
        let start = end;
        end += usize::from(text.get(start)? == &b' ' && start + 1 < text.len());
        let run = class(&text[end]);
        end += text[end..].iter().take_while(|byte| class(byte) == run).count();
        Some(start..end)
    })
}

fn id(token: &[u8]) -> Option<u16> {
    let found = VOCABULARY.binary_search_by_key(&token, |entry| entry.0).ok()?;
    Some(VOCABULARY[found].1)
}

/// Merges the best pair of neighbours until no pair is a token.
pub fn model(word: &[u8], ids: &mut impl Extend<u16>) -> Result<(), WordTooLong> {
    if word.len() > MAX_WORD {
        return Err(WordTooLong);
    }
    // Piece `i` is `word[edges[i]..edges[i + 1]]`, and merging it with the next gives `merges[i]`.
    let mut edges: [u8; MAX_WORD + 1] = core::array::from_fn(|at| at as u8);
    let mut merges = [None; MAX_WORD];
    let mut pieces = word.len();
    let mut stale = 0..pieces;
    loop {
        let joined = |i: usize, count: usize| id(&word[edges[i].into()..edges[i + count].into()]);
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
