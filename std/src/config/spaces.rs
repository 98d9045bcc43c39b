//! Rules for tokenizers whose words start at white space, whatever their model.

use wordcache_core::Rules;
use wordcache_core::rules::{Bytes, Rule, Words};

use super::{Config, Marker, Normalizer, Prepend, Split};
use crate::UncachedReason;

const SPACE: Bytes = Bytes::of(b" ");

/// `None` if the tokenizer is of another family.
pub(super) fn rules(config: &Config<'_>) -> Option<Result<Rules, UncachedReason>> {
    if config.splits.iter().any(|split| matches!(split, Split::Unknown)) {
        return None;
    }
    let list = match (config.marker, config.splits.first()?) {
        (Marker::None, Split::WhiteSpace | Split::Bert) => dropping_white_space(config),
        (
            Marker::Metaspace { mark, prepend, drops_white_space },
            Split::At { literal, starts_word: true },
        ) if *literal == mark.to_string() => match (drops_white_space, prepend) {
            (true, Prepend::Always) => dropping_white_space(config),
            (true, _) => return None,
            (false, _) => keeping_spaces(&config.normalizers, literal),
        },
        _ => return None,
    };
    Some(
        list.map(|list| Rules::compile(&list, Words::Unknown, false))
            .ok_or(UncachedReason::Normalizer),
    )
}

/// Whether this keeps a space, and lets nothing on one side of it affect the other.
fn stops_at_spaces(normalizer: &Normalizer) -> bool {
    use Normalizer::*;
    match normalizer {
        Nfc | Bert { .. } | ByCharacter | Map(_) => true,
        Replace { from, .. } => !from.is_empty() && !from.contains(char::is_whitespace),
        CollapseSpaces { .. } | StripRight | Prepend(_) | Unknown => false,
    }
}

/// The space, and those of the tab and the line ends that pass `test`.
fn white_space(test: impl Fn(u8) -> bool) -> Bytes {
    b"\t\n\r"
        .iter()
        .filter(|&&byte| test(byte))
        .fold(SPACE, |set, &byte| set.or(Bytes::of(&[byte])))
}

/// White space only separates words, so a text can be cut anywhere next to it.
fn dropping_white_space(config: &Config<'_>) -> Option<Vec<Rule>> {
    let normalizers = &config.normalizers[..];
    let only_shortens = |step: &_| matches!(step, Normalizer::CollapseSpaces { to } if to == " ");
    if !normalizers.iter().all(|step| stops_at_spaces(step) || only_shortens(step)) {
        return None;
    }
    let keeps =
        |byte, step: &Normalizer| !matches!(step, Normalizer::Map(map) if !map.keeps_white(byte));
    let white = white_space(|byte| normalizers.iter().all(|step| keeps(byte, step)));
    let solid = Bytes::ALL.without(white);
    // The second keeps a word's chunk the same, whatever the indentation before it.
    let mut list = vec![Rule::between(solid, white), Rule::between(white, white).before(solid)];

    if let ([Normalizer::Bert { isolates_chinese }], Some(Split::Bert)) =
        (normalizers, config.splits.first())
    {
        // A token that is matched in normalized text stays in its chunk. It is all ASCII, so only its own
        // punctuation must not be cut, and `_` if it matches only as a whole word.
        let late = config.added.iter().filter(|token| token.normalized);
        let marks = late.fold(Bytes::PUNCTUATION, |marks, token| {
            let in_words = Bytes::of(if token.single_word { b"_" } else { b"" });
            marks.without(Bytes::of(token.content.as_bytes())).without(in_words)
        });
        let any = Bytes::ALL;
        list.extend([Rule::between(solid, marks), Rule::between(marks, any)]);
        // The ideographic comma and full stop.
        list.push(
            Rule::between(Bytes::of(b"\x81\x82"), any)
                .after_two(Bytes::of(b"\xE3"), Bytes::of(b"\x80")),
        );
        if *isolates_chinese {
            // U+4000 to U+9FFF. The second bytes leave out the hexagrams, and a few others with them.
            let (first, second) = (Bytes::range(0xE4, 0xE9), any.without(Bytes::of(b"\xB7")));
            list.push(Rule::between(solid, first).before(second));
            list.push(Rule::between(any, any).after_two(first, second));
        }
    }
    Some(list)
}

/// Each space starts a word. A chunk that starts with one gets no other mark, so it stands alone.
fn keeping_spaces(normalizers: &[Normalizer], mark: &str) -> Option<Vec<Rule>> {
    if normalizers.iter().all(stops_at_spaces) {
        return Some(vec![Rule::between(Bytes::ALL, SPACE)]);
    }
    let (map, rest) = match normalizers {
        [Normalizer::Map(map), rest @ ..] => (Some(map), rest),
        _ => (None, normalizers),
    };
    let shortens = |step: &Normalizer| match step {
        Normalizer::CollapseSpaces { to } => to == " " || to == mark,
        step => matches!(step, Normalizer::StripRight),
    };
    if !rest.iter().all(shortens) {
        return None;
    }
    let spaces = white_space(|byte| map.is_some_and(|map| map.makes_a_space(byte)));
    let mut hollow: Vec<char> = ('\u{80}'..='\u{3000}').filter(|c| c.is_whitespace()).collect();
    for key in map.iter().flat_map(|map| map.hollow_keys()) {
        hollow.push(key.parse().ok().filter(|key: &char| !key.is_ascii_graphic())?);
    }
    Some(after_solid(&hollow, spaces))
}

/// Where runs of spaces are shortened, a cut must follow a character that is still solid once it has
/// been mapped. That fails for a `hollow` character, and for a combining one that follows a hollow one
/// in a grapheme of under 6 bytes, as the map replaces all of that.
fn after_solid(hollow: &[char], spaces: Bytes) -> Vec<Rule> {
    let hollow: Vec<Vec<u8>> = hollow.iter().map(|c| c.to_string().into_bytes()).collect();
    let (any, range) = (Bytes::CONTINUATIONS, Bytes::range);
    let never_combining = range(0xC3, 0xCB).or(range(0xCE, 0xD1)).or(range(0xD3, 0xD5));
    // Each is the bytes of some characters: Latin, Greek and Cyrillic; the Arabic letters; the scripts
    // of India and South-East Asia, Chinese and Korean; kana and the Chinese full stop.
    let candidates: [&[Bytes]; 6] = [
        &[never_combining, any],
        &[range(0xD8, 0xD8), range(0xA0, 0xBF)],
        &[range(0xD9, 0xD9), range(0x80, 0x8A)],
        &[range(0xE4, 0xED).or(range(0xE0, 0xE0)), any, any],
        &[range(0xE3, 0xE3), range(0x81, 0x83), any],
        &[range(0xE3, 0xE3), range(0x80, 0x80), range(0x81, 0x83)],
    ];
    // Only a hollow character of two bytes fits in such a grapheme with one of three.
    let two_bytes = hollow.iter().filter(|bytes| bytes.len() == 2);
    let no_hollow_end =
        two_bytes.fold(Bytes::ALL, |set, bytes| set.without(Bytes::of(&bytes[1..])));

    let mut list = vec![Rule::between(Bytes::GRAPHIC, spaces)];
    for sets in candidates {
        if !hollow.iter().any(|bytes| sets.iter().zip(bytes).all(|(set, &byte)| set.contains(byte)))
        {
            let rule = Rule::between(sets[sets.len() - 1], spaces);
            list.push(match *sets {
                [first, second, _] => rule.after_three(no_hollow_end, first, second),
                _ => rule.after(sets[0]),
            });
        }
    }
    list
}
