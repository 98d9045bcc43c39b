//! Cutting raw text into chunks, and words into pieces, without changing their ids.

mod chars;
mod cuts;
mod digits;
mod kinds;
mod pattern;
mod regexes;
mod rules;
mod stored;
mod unspaced;
mod words;

pub(crate) use self::chars::decode;
pub use self::chars::{is_long_settled, kind_number};
pub(crate) use self::cuts::Filter;
pub use self::cuts::{Cuts, CutsError};
use self::digits::Digits;
pub use self::pattern::Pattern;
pub use self::regexes::{GPT2_REGEX, UnknownPattern, is_same_regex, pattern_in_file};
pub use self::rules::{Bytes, Rule, Rules, Words};
pub(crate) use self::stored::RulesView;
use self::unspaced::Unspaced;
use crate::profile::SMALL;
use crate::simd::runs::Runs;
use crate::simd::{Backend, LINE, Line};

/// One call looks no further than this, so that its offsets fit in 32 bits.
const MAX_SCAN: usize = 1 << 31;

/// The most bytes before a cut that a [`Rule`] looks at.
pub(crate) const BEHIND: usize = 4;

/// Where the text that is given to the splitter starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// At the start of the whole text, or at a cut.
    Known,
    /// At any character. Cuts within its first [`BEHIND`] bytes are then not sound.
    Midway,
}

/// Writes where the first chunks of `text` end to `ends`, which must be longer than a line, and
/// returns how many it wrote. That is 0 only if the text is empty, or is to be taken as one chunk
/// because no cut was found in [`MAX_SCAN`] bytes.
#[inline(always)]
pub(crate) fn chunk_ends(
    backend: impl Backend,
    (rules, filter): (&RulesView<'_>, Option<Filter<'_>>),
    (text, start): (&[u8], Start),
    ends: &mut [u32],
) -> usize {
    crate::simd::align_stack();
    let (classify, mut line) = (backend.classifier(rules.classes), backend.padded_line(text));
    let mut classes = [[rules.classes[0]; LINE], classify(&line)];
    let (mut unspaced, mut at, mut count) = (Unspaced::new(rules.words, filter, start), 0, 0);
    let mut digits = Digits::new(backend, rules, &line, start);
    let (mut rest, mut places, mut ends) = (text, !1, Runs::<_, { LINE + 1 }>::new_mut(ends));
    while !text.is_empty()
        && at < MAX_SCAN
        && let Some(room) = ends.get_mut(count)
    {
        let (next, is_last) = match rest.first_chunk::<{ 2 * LINE }>().filter(|_| !SMALL) {
            Some(lines) => (bytemuck::must_cast::<_, [Line; 2]>(*lines)[1], false),
            None => {
                crate::profile::cold_path();
                places &= u64::MAX >> LINE.saturating_sub(rest.len());
                (line_at(backend, rest, LINE), rest.len() <= LINE)
            }
        };
        let near = [classes[0], classes[1], classify(&next)];
        let mut cuts = backend.match_rules(rules.sets, &near);
        if let Some(digits) = &mut digits {
            cuts |= digits.cuts(backend, text, at, [&line, &next]);
        }
        if rules.unspaced && !(SMALL && unspaced.is_idle() && line.is_ascii()) {
            cuts |= unspaced.cuts(backend, text, at, &line);
        }
        cuts &= places;
        let [positions @ .., _] = room;
        if cuts != 0 {
            backend.positions(cuts, at as u32, positions);
        }
        let found = cuts.count_ones() as usize;
        if is_last {
            room[found] = text.len() as u32;
            return count + found + 1;
        }
        (line, classes, places) = (next, [near[1], near[2]], u64::MAX);
        (rest, at, count) = (rest.get(LINE..).unwrap_or_default(), at + LINE, count + found);
    }
    count
}

/// The line of `text` from `at`, with zeros past its end.
#[cfg_attr(small, inline(never))]
#[cfg_attr(not(small), inline(always))]
pub(crate) fn line_at(backend: impl Backend, text: &[u8], at: usize) -> Line {
    let rest = text.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(line) => *line,
        // An empty slice points nowhere, and a masked load from there is very slow.
        None if rest.is_empty() => [0; LINE],
        None => backend.padded_line(rest),
    }
}
