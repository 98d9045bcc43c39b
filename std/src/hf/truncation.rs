//! The truncation of `tokenizers`, without encoding the text that it drops.

use tokenizers::pipeline::Template;
use tokenizers::{
    EncodeOptions, Error, Result, Tokenizer, TruncationDirection, TruncationStrategy,
};

use super::private::resolve;
use crate::Keep;
use crate::cache::SLACK;
use crate::text::limit;
use crate::text::parts::{Before, ByParts};

// These are the messages of `tokenizers`, since callers may match on them.
const TOO_SHORT: &str =
    "Truncation error: Sequence to truncate too short to respect the provided max_length";
const NO_SECOND: &str = "Truncation error: Second sequence not provided";

/// What gives a text's ids before truncation.
pub(super) trait Ids: ByParts<Id = u32, Error = Error> {}

impl<T: ByParts<Id = u32, Error = Error>> Ids for T {}

pub(super) enum Truncation {
    Off,
    /// `room` is the most ids of the texts themselves, without those of the template.
    On {
        room: usize,
        keep: Keep,
        strategy: TruncationStrategy,
    },
}

impl Truncation {
    #[inline]
    pub(super) fn of(tokenizer: &Tokenizer, options: &EncodeOptions, template: &Template) -> Self {
        let Some(params) = resolve(&options.truncation, tokenizer.get_truncation()) else {
            return Self::Off;
        };
        let added = if options.add_special_tokens { template.n_special() } else { 0 };
        let keep = match params.direction {
            TruncationDirection::Left => Keep::Last,
            TruncationDirection::Right => Keep::First,
        };
        Self::On { room: params.max_length.saturating_sub(added), keep, strategy: params.strategy }
    }

    /// Appends the ids that are kept of a text that stands alone.
    #[inline]
    pub(super) fn one(&self, sequence: &impl Ids, text: &str, out: &mut Vec<u32>) -> Result<()> {
        use TruncationStrategy::*;
        match *self {
            Self::Off => sequence.encode_part(text, Before::Nothing, Some(out)).map(drop),
            Self::On { room, keep, strategy } => match strategy {
                LongestFirst | OnlyFirst => limit::truncate(sequence, text, (room, keep), out),
                _ if room == 0 || limit::fits(sequence, text, room)? => {
                    limit::truncate(sequence, text, (room, keep), out)
                }
                OnlySecond => Err(NO_SECOND.into()),
                unknown => Err(unknown_strategy(unknown)),
            },
        }
    }

    /// The ids that are kept of each text. There are none for a second text that is not there.
    pub(super) fn one_or_two(
        &self,
        sequence: &impl Ids,
        a: &str,
        b: Option<&str>,
    ) -> Result<[Vec<u32>; 2]> {
        let alone = |text: &str| {
            let most = if let Self::On { room, .. } = *self { room } else { usize::MAX };
            let mut ids = Vec::with_capacity(most.min(text.len() / 4) + SLACK);
            self.one(sequence, text, &mut ids).map(|()| ids)
        };
        match (self, b) {
            (_, None) => Ok([alone(a)?, Vec::new()]),
            (Self::Off, Some(b)) => Ok([alone(a)?, alone(b)?]),
            (&Self::On { room, keep, strategy }, Some(b)) => match strategy {
                _ if room == 0 => Ok(Default::default()),
                TruncationStrategy::LongestFirst => {
                    limit::truncate_pair(sequence, [a, b], (room, keep))
                }
                TruncationStrategy::OnlyFirst => beside(sequence, [a, b], (room, keep)),
                TruncationStrategy::OnlySecond => {
                    beside(sequence, [b, a], (room, keep)).map(|[b, a]| [a, b])
                }
                unknown => Err(unknown_strategy(unknown)),
            },
        }
    }
}

/// Keeps all of the second text, and as much of the first as fits beside it. That must be something.
fn beside(
    sequence: &impl Ids,
    [cut, whole]: [&str; 2],
    (room, keep): (usize, Keep),
) -> Result<[Vec<u32>; 2]> {
    let [mut cut_ids, mut whole_ids] = [Vec::new(), Vec::new()];
    limit::truncate(sequence, whole, (room.saturating_add(1), keep), &mut whole_ids)?;
    match room.checked_sub(whole_ids.len()) {
        Some(left @ 1..) => limit::truncate(sequence, cut, (left, keep), &mut cut_ids)?,
        Some(0) if limit::fits(sequence, cut, 0)? => {}
        _ => return Err(TOO_SHORT.into()),
    }
    Ok([cut_ids, whole_ids])
}

fn unknown_strategy(strategy: TruncationStrategy) -> Error {
    format!("unknown truncation strategy {strategy:?}").into()
}
