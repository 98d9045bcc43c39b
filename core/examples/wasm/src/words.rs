//! Splitting text into the words of cl100k's pattern, for the few chunks that the core cannot split.

type Class = &'static [(char, char)];

const LETTERS: Class = include!(concat!(env!("OUT_DIR"), "/letters.rs"));
const NUMBERS: Class = include!(concat!(env!("OUT_DIR"), "/numbers.rs"));

fn is_in(class: Class, c: char) -> bool {
    class.get(class.partition_point(|range| range.1 < c)).is_some_and(|range| range.0 <= c)
}

fn is_letter(c: char) -> bool {
    is_in(LETTERS, c)
}

fn is_number(c: char) -> bool {
    is_in(NUMBERS, c)
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\r' | '\n')
}

fn is_symbol(c: char) -> bool {
    !(c.is_whitespace() || is_letter(c) || is_number(c))
}

/// What follows an ending such as `'s` or `'LL`, if the text starts with one.
fn after_contraction(text: &str) -> Option<&str> {
    let mut chars = text.strip_prefix('\'')?.chars();
    let second = match chars.next()?.to_ascii_lowercase() {
        // Unicode folds the long s to an s.
        's' | 'ſ' | 'd' | 'm' | 't' => return Some(chars.as_str()),
        'l' => 'l',
        'r' | 'v' => 'e',
        _ => return None,
    };
    (chars.next()?.to_ascii_lowercase() == second).then_some(chars.as_str())
}

/// The length of the first word. `None` if the text is empty.
fn first_len(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    let (later, len_before) = (&text[first.len_utf8()..], |rest: &str| text.len() - rest.len());
    Some(if let Some(rest) = after_contraction(text) {
        len_before(rest)
    } else if is_number(first) {
        text.chars().take(3).take_while(|&c| is_number(c)).map(char::len_utf8).sum()
    } else if is_letter(first) || !is_line_end(first) && later.starts_with(is_letter) {
        len_before(later.trim_start_matches(is_letter))
    } else if is_symbol(first) || first == ' ' && later.starts_with(is_symbol) {
        len_before(later.trim_start_matches(is_symbol).trim_start_matches(is_line_end))
    } else {
        let white = &text[..len_before(text.trim_start())];
        match white.rfind(is_line_end) {
            Some(line_end) => line_end + 1,
            None if white.len() == text.len() => white.len(),
            // The last of a run of white space is kept for what follows, unless it is alone.
            None => white.floor_char_boundary(white.len() - 1).max(first.len_utf8()),
        }
    })
}

pub fn of(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word;
        (word, text) = text.split_at(first_len(text)?);
        Some(word)
    })
}
