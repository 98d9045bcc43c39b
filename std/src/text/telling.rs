//! Texts that tell a tokenizer's split pattern from every other that we know, drawn from its vocabulary.
//!
//! Two patterns give different ids only where one ends a word, the other does not, and some token spans
//! that place. Whether a pattern ends a word between two characters depends on their *classes*, and on a
//! little of the text around them. So for each pair of classes we take the shortest tokens that have such
//! characters side by side, and set them in each surrounding that matters to some pattern.

use wordcache_core::rules::kind_number;

/// Tokens that are tried for each pair of classes. One may hide a difference, as merging may not make it.
const PER_PAIR: usize = 3;

/// Special tokens are often numbered last, so this many of the last tokens are tried alone.
const LAST: usize = 300;

/// What goes before and after a token. These start a group of digits or a contraction at each offset, turn
/// punctuation into part of a word or of a run, and end white space with each class that it may wait for.
#[rustfmt::skip]
const SURROUNDINGS: [(&str, &str); 16] = [
    ("", ""), ("11", "1"), ("1", "a"), ("a", "中"), (".", "s"), (".\n", "."), ("A", "a"), ("中", "A"),
    ("'", ""), ("a'", ""), ("'r", ""), ("a'r", ""), ("'l", ""), ("a'l", ""), ("\u{93E}", "a"), ("", "中"),
];

const CLASSES: usize = 34;

/// Characters of one class are alike to every pattern. `None` for those that we leave to the tokenizer.
fn class(character: char) -> Option<usize> {
    let case = usize::from(character.is_ascii_uppercase());
    Some(match character.to_ascii_lowercase() {
        // The letters that can end a contraction.
        's' | 't' | 'm' | 'd' => 24 + case,
        'e' => 26 + case,
        'l' => 28 + case,
        '\'' => 30,
        '/' => 31,
        // DeepSeek sets these apart: kana, and the Chinese characters outside the main block.
        '\u{3040}'..='\u{30FF}' => 32,
        '\u{3005}' | '\u{3400}'..='\u{4DBF}' => 33,
        _ => 2 * kind_number(character)? + usize::from(character.is_ascii()),
    })
}

/// A token as text. If it starts or ends inside a character, that is completed to a Chinese one if it can be.
fn completed(token: &[u8]) -> Option<String> {
    let (heads, tails): ([&[u8]; 3], [&[u8]; 3]) =
        ([b"", b"\xE4", b"\xE4\xB8"], [b"", b"\xAD", b"\xB8\xAD"]);
    let mut ways = heads.into_iter().flat_map(|head| tails.map(|tail| [head, token, tail]));
    ways.find_map(|parts| String::from_utf8(parts.concat()).ok())
}

/// The texts for a vocabulary, given as the bytes and id of each token.
pub(super) fn texts(ranks: &[(Box<[u8]>, u32)]) -> Vec<String> {
    // The length and index of the shortest tokens so far, in order.
    let mut shortest = vec![[(usize::MAX, usize::MAX); PER_PAIR]; CLASSES * CLASSES];
    let mut note = |index: usize, token: &str| {
        let mut last = None;
        for class in token.chars().map(class) {
            if let Some((left, right)) = std::mem::replace(&mut last, class).zip(class)
                && let (best, entry) = (&mut shortest[left * CLASSES + right], (token.len(), index))
                && entry < best[PER_PAIR - 1]
                && !best.contains(&entry)
            {
                best[PER_PAIR - 1] = entry;
                best.sort_unstable();
            }
        }
    };
    for (index, (token, _)) in ranks.iter().enumerate() {
        match str::from_utf8(token) {
            Ok(token) => note(index, token),
            Err(_) => completed(token).iter().for_each(|token| note(index, token)),
        }
    }
    let mut chosen: Vec<usize> = shortest.as_flattened().iter().map(|entry| entry.1).collect();
    chosen.sort_unstable();
    chosen.dedup();
    let tokens = chosen.into_iter().filter_map(|index| completed(&ranks.get(index)?.0));
    let surrounded = tokens
        .flat_map(|token| SURROUNDINGS.map(|(before, after)| [before, &token, after].concat()));
    let last = ranks.iter().rev().take(LAST).filter_map(|token| completed(&token.0));
    surrounded.chain(last).collect()
}
