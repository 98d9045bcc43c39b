//! Counters.

/// What a cache has done since it was made, and what it holds now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Stats {
    /// Words served from the cache. The read-only `get` counts nothing.
    pub hits: u64,
    /// Words left to the model.
    pub misses: u64,
    /// Words dropped to make room.
    pub evictions: u64,
    /// Words that were not stored: over a size limit, skipped by `extend`, or with the cache off.
    pub bypassed: u64,
    /// Words held now.
    pub entries: usize,
    /// Bytes that those words take, with their ids, tags and slots.
    pub bytes_used: usize,
}

impl Stats {
    /// The share of words that hit, from 0 to 1. It is 0 before the first word.
    pub fn hit_rate(&self) -> f64 {
        self.hits as f64 / (self.hits + self.misses).max(1) as f64
    }
}
