//! A pool's memory limits, and how they are shared out among its caches.

use wordcache_core::{Group, Split};

use crate::{DEFAULT_BUDGET, Id, MIN_BUDGET, SizeError, thread};

/// The most caches in a pool, unless there are more cores than this. A pool sets up a slot for each
/// cache that it may make, so a `total_budget` of `usize::MAX` needs some limit.
const MAX_CACHES: usize = 1024;

/// The budget of a *small cache*, for a call that finds all the others busy. It hits 9 English words in 10.
const SMALL_BUDGET: usize = 256 << 10;

/// A thread that is taken off its core in the middle of a call keeps its cache meanwhile. So it takes a
/// small cache for each busy thread, and not for each core, to keep them all supplied.
pub(crate) const SMALL_CACHES_PER_CORE: usize = 32;

/// The caches that a pool may make.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    /// How many have the full size, and how many there are with the small ones.
    pub(super) full: usize,
    pub(super) all: usize,
    pub(super) full_split: Split,
    pub(super) small_budget: usize,
}

/// The memory limits of a [`Pool`](crate::Pool), in bytes.
///
/// If `total_budget` has no room for a cache of `cache_budget` on every core, the caches are made
/// smaller until it has, down to [`MIN_BUDGET`] each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolConfig {
    /// The most that one cache may take; 0 turns caching off. The default is [`DEFAULT_BUDGET`].
    pub cache_budget: usize,
    /// The most that all caches together may take; 0 turns caching off. The default has room for
    /// two default caches a core.
    pub total_budget: usize,
}

impl Default for PoolConfig {
    fn default() -> Self {
        Self {
            cache_budget: DEFAULT_BUDGET,
            total_budget: DEFAULT_BUDGET.saturating_mul(2 * thread::cores()),
        }
    }
}

impl PoolConfig {
    pub(crate) fn is_off(self) -> bool {
        self.cache_budget == 0 || self.total_budget == 0
    }

    /// Gives each core a full cache, then up to `small_per_core` small ones, and then more full ones.
    pub(super) fn share_out<I: Id>(
        self,
        cores: usize,
        small_per_core: usize,
    ) -> Result<Shares, SizeError> {
        let per_core = (self.total_budget / cores).max(MIN_BUDGET);
        let budget = self.cache_budget.min(self.total_budget).min(per_core);
        let full_split = Split::of::<I>(budget)?;
        // A cache has a largest size, so it may take far less than its budget.
        let size = bytes::<I>(full_split);
        let spare = self.total_budget.saturating_sub(size.saturating_mul(cores));
        let most = if size > SMALL_BUDGET { (small_per_core * cores).min(MAX_CACHES) } else { 0 };
        let small = (spare / SMALL_BUDGET).min(most);
        let full = (self.total_budget - small * SMALL_BUDGET).checked_div(size).unwrap_or(0);
        let full = full.min(MAX_CACHES.max(cores));
        Ok(Shares { full, all: full + small, full_split, small_budget: budget.min(SMALL_BUDGET) })
    }
}

fn bytes<I>(split: Split) -> usize {
    split.groups * size_of::<Group>() + split.spill * size_of::<I>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_core_gets_a_cache_within_both_budgets() {
        let budgets = [512, 1023, 5000, 6 << 20, 32 << 20, 100 << 20, 1 << 30, usize::MAX];
        for (cache_budget, total_budget) in budgets.iter().flat_map(|&a| budgets.map(|b| (a, b))) {
            for (cores, small) in
                [1, 2, 3, 64, 2000].into_iter().flat_map(|cores| [(cores, 0), (cores, 32)])
            {
                let config = PoolConfig { cache_budget, total_budget };
                let Shares { full, all, full_split, small_budget } =
                    config.share_out::<u32>(cores, small).unwrap();
                let size = bytes::<u32>(full_split);
                assert!(full >= cores.min(total_budget / MIN_BUDGET), "{config:?}, {cores}");
                assert!(
                    size <= cache_budget
                        && full * size + (all - full) * small_budget <= total_budget
                );
                assert!(size + 4 > cache_budget.min(total_budget / cores).min(75 << 20));
            }
        }
    }
}
