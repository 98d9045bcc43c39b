//! A pool's memory limits, and how they are shared out among its caches.

use wordcache_core::{Group, Split};

use crate::{DEFAULT_BUDGET, Id, MIN_BUDGET, SizeError, thread};

/// The most caches in a pool, unless there are more cores than this. A pool sets up a slot for each
/// cache that it may make, so a `total_budget` of `usize::MAX` needs some limit.
const MAX_CACHES: usize = 1024;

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

    /// How many caches a pool may make, and the buffer sizes of each.
    pub(super) fn share_out<I: Id>(self, cores: usize) -> Result<(usize, Split), SizeError> {
        let per_core = (self.total_budget / cores).max(MIN_BUDGET);
        let split = Split::of::<I>(self.cache_budget.min(self.total_budget).min(per_core))?;
        // A cache has a largest size, so it may take far less than its budget.
        let caches = self.total_budget.checked_div(bytes::<I>(split)).unwrap_or(0);
        Ok((caches.min(MAX_CACHES.max(cores)), split))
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
            for cores in [1, 2, 3, 64, 2000] {
                let config = PoolConfig { cache_budget, total_budget };
                let (caches, split) = config.share_out::<u32>(cores).unwrap();
                let size = bytes::<u32>(split);
                assert!(caches >= cores.min(total_budget / MIN_BUDGET), "{config:?}, {cores}");
                assert!(size <= cache_budget && caches * size <= total_budget);
                assert!(size + 4 > cache_budget.min(total_budget / cores).min(75 << 20));
            }
        }
    }
}
