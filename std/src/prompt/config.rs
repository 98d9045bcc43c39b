//! The prompt cache's limits.

use std::{error::Error, fmt};

/// The limits of a [`CachedTokenizer`](crate::CachedTokenizer). Any of them at 0 turns it off.
///
/// An entry's bytes are those of its input, options and result, and the cache's bookkeeping for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PromptConfig {
    /// The most entries. The default is 10,000.
    pub max_entries: usize,
    /// The most bytes that the cache keeps on the heap: its entries, and its own fixed parts. Those
    /// take about 1 KiB, plus at most 2% of this limit. The default is 64 MiB.
    pub max_bytes: usize,
    /// A larger entry is not stored, and evicts nothing. The default is 1 MiB.
    pub max_entry_bytes: usize,
}

impl Default for PromptConfig {
    fn default() -> Self {
        Self { max_entries: 10_000, max_bytes: 64 << 20, max_entry_bytes: 1 << 20 }
    }
}

/// Limits that contradict each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PromptConfigError {
    /// `max_entry_bytes` is over `max_bytes`.
    EntryLargerThanCache,
}

impl fmt::Display for PromptConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`max_entry_bytes` is over `max_bytes`: lower the first or raise the second")
    }
}

impl Error for PromptConfigError {}

impl PromptConfig {
    /// Whether these limits turn the cache on.
    pub(super) fn is_on(self) -> Result<bool, PromptConfigError> {
        let on = self.max_entries > 0 && self.max_bytes > 0 && self.max_entry_bytes > 0;
        if on && self.max_entry_bytes > self.max_bytes {
            return Err(PromptConfigError::EntryLargerThanCache);
        }
        Ok(on)
    }
}
