//! The prompt cache's limits, and how they map onto `quick_cache`'s single one.

use std::{error::Error, fmt};

/// A shard with fewer entries than this fills too unevenly.
const MIN_SHARD_ENTRIES: usize = 256;

/// A shard holds at least this many of the largest entry, so that one does not flush it.
const MIN_SHARD_LARGEST: u64 = 4;

/// The limits of a [`CachedTokenizer`](crate::CachedTokenizer). Any of them at 0 turns it off.
///
/// An entry's bytes are those of its input, options and result, and the cache's bookkeeping for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PromptConfig {
    /// The most entries. The default is 10,000.
    pub max_entries: usize,
    /// The most bytes in all entries. The default is 64 MiB.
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

/// An entry weighs its bytes, but at least `unit`. One limit on weight then bounds bytes and entries.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    shards: u64,
    shard_weight: u64,
    unit: u64,
    largest: u64,
}

impl Layout {
    /// `None` if the cache is off.
    pub(super) fn of(
        config: PromptConfig,
        cores: usize,
    ) -> Result<Option<Self>, PromptConfigError> {
        let PromptConfig { max_entries, max_bytes, max_entry_bytes } = config;
        if max_entries == 0 || max_bytes == 0 || max_entry_bytes == 0 {
            return Ok(None);
        }
        if max_entry_bytes > max_bytes {
            return Err(PromptConfigError::EntryLargerThanCache);
        }
        // `quick_cache` takes a share of the weight in floating point, which is exact up to here.
        let bytes = (max_bytes as u64).min(1 << 52);
        let entries = (max_entries as u64).min(bytes);
        let (unit, largest) = (bytes / entries, (max_entry_bytes as u64).min(bytes));
        let most = (4 * cores).min(entries as usize / MIN_SHARD_ENTRIES) as u64;
        let shards = 1 << most.min(bytes / largest / MIN_SHARD_LARGEST).max(1).ilog2();
        let shard_weight = unit * entries / shards;
        Ok(Some(Self { shards, shard_weight, unit, largest }))
    }

    pub(super) fn weight(&self, bytes: usize) -> u64 {
        (bytes as u64).max(self.unit).min(self.shard_weight)
    }

    pub(super) fn options(&self) -> quick_cache::Options {
        let mut options = quick_cache::OptionsBuilder::new();
        options.shards(self.shards as usize).weight_capacity(self.shards * self.shard_weight);
        // It refuses an entry over the hot share of a shard, which is 97% unless we say otherwise.
        if self.weight(self.largest as usize) > self.shard_weight / 10 * 9 {
            options.hot_allocation(1.0);
        }
        options.build().expect("the weight is set")
    }
}
