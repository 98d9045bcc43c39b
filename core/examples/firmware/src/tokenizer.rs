//! The tokenizer for the few chunks that the core cannot split into words. Put your own here.

use core::ops::Range;

use crate::IMAGE;

/// The scratch space for merging holds no longer word.
pub const MAX_WORD: usize = 64;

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

/// Splits a text, and lets the image merge each word.
pub fn encode(text: &str, ids: &mut impl Extend<u16>) -> Result<(), Unsupported> {
    let text = Some(text.as_bytes()).filter(|text| text.is_ascii()).ok_or(Unsupported::NotAscii)?;
    let mut scratch = [0; 3 * MAX_WORD];
    for span in spans(text) {
        let merged = IMAGE.merge(&text[span], &mut scratch).ok_or(Unsupported::LongWord)?;
        ids.extend(merged.map(|id| id as u16));
    }
    Ok(())
}
