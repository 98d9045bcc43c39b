//! Finding added tokens, which a tokenizer takes out of a text before it splits the rest.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, Anchored, Input, Match, MatchKind, StartKind, packed};

/// How tiktoken's special tokens start and end, and the most bytes that we expect in one.
const OPEN: &str = "<|";
const CLOSE: &str = "|>";
const MAX_UNNAMED: usize = 64;

/// An added token, as a tokenizer's configuration describes it.
#[derive(Clone, Default)]
pub(crate) struct AddedToken {
    pub(crate) content: String,
    /// It takes the white space before it, and after it.
    pub(crate) lstrip: bool,
    pub(crate) rstrip: bool,
    /// It is looked for after the others, in the text between them.
    pub(crate) late: bool,
    /// We cannot tell just where the tokenizer takes it out, so a text that holds it is not cached.
    pub(crate) unsure: bool,
}

/// What the next match in a text is.
pub(super) enum Found<I> {
    /// A token with this id, which covers this span with the white space that it takes.
    Token(Range<usize>, I),
    /// Text like `<|name|>`, which may be a special token that nobody has named. [`is_special`] tells.
    Candidate(Range<usize>),
    /// An [unsure](AddedToken::unsure) token, which starts here.
    Unsure(usize),
}

/// Whether a [`Found::Candidate`] is a special token, given the number of ids that it has alone.
///
/// As ordinary text, one with a letter or digit in its name is several words, and so has several ids.
/// But `<||>` is one word, and may be an ordinary token. The answer for that is `None`.
pub(super) fn is_special(candidate: &str, ids: usize) -> Option<bool> {
    let has_several_words = candidate.bytes().any(|byte| byte.is_ascii_alphanumeric());
    (ids != 1 || has_several_words).then_some(ids == 1)
}

#[derive(Clone, Copy)]
enum Meaning<I> {
    Token { id: I, lstrip: bool, rstrip: bool },
    Candidate,
    Unsure,
}

/// The tokens that are looked for in one pass. Of those that start first, the longest wins.
pub(super) struct Pass<I> {
    matcher: AhoCorasick,
    meanings: Vec<Meaning<I>>,
    /// The first byte of every token, if they share one. Looking for it is quicker to set up.
    first: Option<u8>,
    /// Otherwise, a vector search for the first two bytes of any. The matcher has none for many tokens.
    starts: Option<packed::Searcher>,
    /// The most bytes that a match can have.
    pub(super) longest: usize,
}

/// The passes for these tokens, in order. `id_of` gives the id of a text that is one token.
/// With `unnamed`, the first pass also finds each [`Found::Candidate`].
pub(super) fn passes<I: Copy>(
    tokens: &[AddedToken],
    unnamed: bool,
    mut id_of: impl FnMut(&str) -> Option<I>,
) -> Option<Vec<Pass<I>>> {
    let tokens: Vec<_> = tokens.iter().filter(|token| !token.content.is_empty()).collect();
    // Versions of `tokenizers` disagree on a token within the white space that another has taken.
    let any_white = tokens.iter().any(|token| token.content.starts_with(char::is_whitespace));

    let mut passes = Vec::new();
    for late in [false, true] {
        let (mut patterns, mut meanings) = (Vec::new(), Vec::new());
        for &&AddedToken { ref content, lstrip, rstrip, unsure, .. } in
            tokens.iter().filter(|token| token.late == late)
        {
            let sure = !(unsure || rstrip && any_white);
            let id = sure.then(|| id_of(content)).flatten();
            patterns.push(&**content);
            meanings.push(id.map_or(Meaning::Unsure, |id| Meaning::Token { id, lstrip, rstrip }));
        }
        if unnamed && !late {
            patterns.push(OPEN);
            meanings.push(Meaning::Candidate);
        }
        if let Some(first) = patterns.first().map(|pattern| pattern.as_bytes()[0]) {
            let shared = patterns.iter().all(|pattern| pattern.as_bytes()[0] == first);
            let unnamed = (unnamed && !late).then_some(OPEN.len() + MAX_UNNAMED + CLOSE.len());
            let longest = patterns.iter().map(|pattern| pattern.len()).chain(unnamed).max()?;
            let starts: BTreeSet<_> = patterns
                .iter()
                .map(|pattern| &pattern.as_bytes()[..pattern.len().min(2)])
                .collect();
            let starts = (!shared).then(|| packed::Searcher::new(starts)).flatten();
            let matcher = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .start_kind(if starts.is_some() {
                    StartKind::Anchored
                } else {
                    StartKind::Unanchored
                })
                .build(patterns);
            passes.push(Pass {
                matcher: matcher.ok()?,
                meanings,
                starts,
                first: shared.then_some(first),
                longest,
            });
        }
    }
    Some(passes)
}

impl<I: Copy> Pass<I> {
    /// The longest of the first matches within `span`.
    #[inline]
    fn first_match(
        &self,
        text: &str,
        Range { start: mut from, end }: Range<usize>,
    ) -> Option<Match> {
        let Some(starts) = &self.starts else {
            if let Some(first) = self.first {
                from += memchr::memchr(first, text.as_bytes().get(from..end)?)?;
            }
            return self.matcher.find(Input::new(text).range(from.min(end)..end));
        };
        loop {
            from = starts.find_in(text, (from.min(end)..end).into())?.start();
            match self.matcher.find(Input::new(text).range(from..end).anchored(Anchored::Yes)) {
                None => from += 1,
                found => return found,
            }
        }
    }

    /// The first match that starts at `floor` or later. It takes no white space from before there.
    #[inline]
    pub(super) fn find(&self, text: &str, floor: usize) -> Option<Found<I>> {
        let mut from = floor;
        loop {
            let found = self.first_match(text, from..text.len())?;
            let Range { mut start, mut end } = found.range();
            match self.meanings[found.pattern()] {
                Meaning::Token { id, lstrip, rstrip } => {
                    if lstrip {
                        start = floor + text[floor..start].trim_end().len();
                    }
                    if rstrip {
                        end = text.len() - text[end..].trim_start().len();
                    }
                    return Some(Found::Token(start..end, id));
                }
                Meaning::Unsure => return Some(Found::Unsure(start)),
                Meaning::Candidate => match end_of_name(text, end) {
                    Some(end) => return Some(Found::Candidate(start..end)),
                    None => from = start + 1,
                },
            }
        }
    }

    /// The longest match from each place, if it has a byte in `span`, and whether it is only a
    /// [`Found::Candidate`]. They may overlap, as the text before them decides which the tokenizer takes.
    pub(super) fn touching(
        &self,
        text: &str,
        span: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, bool)> {
        let (mut from, end) =
            (span.start.saturating_sub(self.longest), text.len().min(span.end + self.longest));
        let matches = std::iter::from_fn(move || {
            let found = self.first_match(text, from..end)?;
            from = found.start() + 1;
            Some(match self.meanings[found.pattern()] {
                Meaning::Candidate => {
                    (found.start()..end_of_name(text, found.end()).unwrap_or(found.start()), true)
                }
                _ => (found.range(), false),
            })
        });
        let Range { start, end } = span;
        matches
            .take_while(move |(found, _)| found.start < end)
            .filter(move |(found, _)| found.end > start.max(found.start))
    }
}

/// Where a [`Found::Candidate`] ends, if its name starts at `start`.
fn end_of_name(text: &str, start: usize) -> Option<usize> {
    let in_name = |byte: &u8| !matches!(byte, b'|' | b'<');
    let end = start + text[start..].bytes().take(MAX_UNNAMED).take_while(in_name).count();
    text.as_bytes()[end..].starts_with(CLOSE.as_bytes()).then_some(end + CLOSE.len())
}
