//! What limits and streams need of a tokenizer, whichever of our types it is in.

use super::plan::Plan;
use super::splits::first_part;

/// What comes before a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Before {
    Nothing,
    /// More text, which ends at a split point.
    Text,
    Token,
}

impl Before {
    /// For the part of a text that starts at this offset.
    pub(crate) fn at(offset: usize) -> Self {
        if offset == 0 { Self::Nothing } else { Self::Text }
    }
}

/// A tokenizer that can encode a text part by part.
pub(crate) trait ByParts {
    type Id: Copy;
    type Error;

    /// `None` if its text cannot be cut.
    fn plan(&self) -> Option<&Plan<Self::Id>>;

    /// As [`Plan::split_before`].
    fn split_before(&self, text: &str, limit: usize) -> Option<usize>;

    /// Returns the number of ids of a part, and appends them if there is an `out`. After an error or
    /// a panic, `out` is as it was.
    fn encode_part(
        &self,
        part: &str,
        before: Before,
        out: Option<&mut Vec<Self::Id>>,
    ) -> Result<usize, Self::Error>;

    /// The length of the first part of `text`, which is at most `size` if it can be.
    fn first_part(&self, text: &str, size: usize) -> usize {
        first_part(text, size, |limit| self.split_before(text, limit))
    }
}

/// `text` in parts of about `size` bytes.
pub(crate) fn split(
    tokenizer: impl ByParts,
    mut text: &str,
    size: usize,
) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let part;
        (part, text) = text.split_at(tokenizer.first_part(text, size));
        Some(part).filter(|part| !part.is_empty())
    })
}
