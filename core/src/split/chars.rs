//! Reading a character and looking up its kind.

use super::kinds::*;
use crate::profile::SMALL;

/// The kinds of the first code points, which reach to Thai unless flash is scarce.
static FIRST: [Kind; if SMALL { 0x80 } else { 0xF00 }] = {
    let (mut kinds, mut code) = ([UNKNOWN; _], 0);
    while code < kinds.len() {
        kinds[code] = search(code as u32);
        code += 1;
    }
    kinds
};

/// For a letter in a range that has both cases. `char::is_uppercase` would link a panic.
const fn is_capital(code: u32) -> bool {
    const CAPITALS: &[u8; 0x600 / 8] = &{
        let (mut bits, mut code) = ([0; _], 0);
        while let (..0x600, Some(letter)) = (code, char::from_u32(code)) {
            bits[code as usize / 8] |= (letter.is_uppercase() as u8) << (code % 8);
            code += 1;
        }
        bits
    };
    match code {
        ..0x600 => CAPITALS[code as usize / 8] >> (code % 8) & 1 == 1,
        // In Latin Extended Additional, each capital is followed by its small letter.
        _ => code.is_multiple_of(2),
    }
}

const fn search(code: u32) -> Kind {
    let mut ranges = RANGES;
    while let Some((before, [(first, last, kind), after @ ..])) =
        ranges.split_at_checked(ranges.len() / 2)
    {
        if code < *first {
            ranges = before;
        } else if code > *last {
            ranges = after;
        } else {
            return match *kind {
                CASED if is_capital(code) => UPPER,
                CASED => LOWER,
                kind => kind,
            };
        }
    }
    UNKNOWN
}

#[inline(always)]
fn kind(code: u32) -> Kind {
    match (FIRST.get(code as usize), code) {
        (Some(&kind), _) => kind,
        (None, 0x4E00..=0x9FA5) => HAN,
        (None, 0x3041..=0x3094 | 0x30A1..=0x30FA | 0x30FC | 0xAC00..=0xD7A3) => CASELESS,
        (None, 0x10D0..=0x10F8) => LOWER | RECASED,
        (None, 0x3001 | 0x3002 | 0xFF0C) => PUNCT,
        (None, _) => search(code),
    }
}

/// The code point that starts `bytes`, which are UTF-8, and its length.
#[cfg_attr(small, inline(never))]
#[cfg_attr(not(small), inline(always))]
pub(crate) fn decode(bytes: &[u8]) -> Option<(u32, usize)> {
    let join = |high: u32, byte: u8| high << 6 | u32::from(byte & 0x3F);
    Some(match *bytes {
        [a @ ..0x80, ..] => (a.into(), 1),
        [a @ ..0xE0, b, ..] => (join((a & 0x1F).into(), b), 2),
        [a @ ..0xF0, b, c, ..] => (join(join((a & 0xF).into(), b), c), 3),
        [a, b, c, d, ..] => (join(join(join((a & 7).into(), b), c), d), 4),
        _ => return None,
    })
}

/// The kind and length of the character at `at`. One with any of the `unsure` flags is unknown.
/// The end of the text is an unknown character of no length.
#[cfg_attr(small, inline(never))]
#[cfg_attr(not(small), inline(always))]
pub(super) fn kind_at(text: &[u8], at: usize, unsure: Kind) -> (Kind, usize) {
    let Some((code, len)) = text.get(at..).and_then(decode) else { return (UNKNOWN, 0) };
    let kind = kind(code);
    (if kind & unsure != 0 { UNKNOWN } else { kind }, len)
}

/// Whether every version of Unicode since 3.2 says the same of each character, and NFC changes none.
/// Any version of a tokenizer library then treats the text alike.
pub fn is_long_settled(text: &str) -> bool {
    text.chars()
        .all(|character| matches!(kind(character.into()), kind @ 1.. if kind & (UNSTABLE | RECASED) == 0))
}

/// A number under 12 that is the same for all characters of one kind, such as capitals, numerals, or those
/// that NFC may change. `None` for a character whose kind we do not know, or know only in part.
#[inline]
pub fn kind_number(character: char) -> Option<usize> {
    kind(character.into())
        .checked_ilog2()
        .filter(|&number| number < RECASED.ilog2())
        .map(|number| number as usize)
}

/// Whether the character at `at` is a virama. NFC moves one only past an [`UNSTABLE`] neighbour, so a
/// word of known characters keeps its order. But what stands beside a virama may not stay there.
#[inline]
pub(super) fn is_virama(text: &[u8], at: usize) -> bool {
    match text.get(at..).and_then(decode) {
        Some((code @ 0x94D..=0xD4D, _)) => code % 0x80 == 0x4D,
        other => matches!(other, Some((0xE3A | 0x1039 | 0x17D2, _))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/tests/rules.rs` holds the kinds themselves to a regex engine.
    #[test]
    fn the_short_cuts_agree_with_the_ranges() {
        assert!(RANGES.windows(2).all(|pair| pair[0].1 < pair[1].0));
        assert!((0..0x2_0000).all(|code| kind(code) == search(code)));
    }
}
