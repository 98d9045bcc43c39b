//! Finding entries by hash. The index is split into *shards*, each a hash table with its own lock,
//! so that a change holds up few readers.

use std::sync::Arc;

use hashbrown::HashTable;

use super::queue::Entry;
use super::shard::Shard;

/// A table is shrunk when it is over [`SMALLEST_TABLE`] plus this much for each entry.
///
/// A bucket is a pointer and one control byte. A table with many removals doubles once it is 7/16
/// full, which leaves 32/7 buckets for each entry. This is just above that, so that no table is
/// too large as soon as it has grown.
pub(super) const BYTES_PER_ENTRY: usize = (size_of::<usize>() + 1) * 39 / 8;

/// An upper bound on the bytes of a table with one entry.
const SMALLEST_TABLE: usize = 64;

/// A store gets at most one lock for this many bytes of its limit, so they take under 1% of it.
const BYTES_PER_LOCK: usize = 32 << 10;

/// The most locks of one shard. Each makes a change slower, and spreads readers more thinly.
const MAX_LANES: usize = 8;

type Table<T> = HashTable<Arc<Entry<T>>>;

pub(super) struct Index<T>(Box<[Shard<Table<T>>]>);

impl<T> Index<T> {
    pub(super) fn sized_for(bytes: usize, cores: usize) -> Self {
        let locks = 1 << (32 * cores).min(bytes / BYTES_PER_LOCK).max(1).ilog2();
        let lanes = cores.next_power_of_two().min(MAX_LANES).min(locks);
        Self::new(locks / lanes, lanes)
    }

    /// An empty index with as many shards and locks as this one.
    pub(super) fn empty_like(&self) -> Self {
        Self::new(self.0.len(), self.0[0].lanes())
    }

    fn new(shards: usize, lanes: usize) -> Self {
        debug_assert!(shards.is_power_of_two());
        Self((0..shards).map(|_| Shard::new(lanes)).collect())
    }

    /// The most that the index takes beyond [`BYTES_PER_ENTRY`] for each entry.
    pub(super) fn fixed_bytes(&self) -> usize {
        self.0.iter().map(|shard| shard.bytes() + SMALLEST_TABLE).sum()
    }

    /// Calls `read` on each entry with this hash, until it returns `Some`.
    #[inline]
    pub(super) fn find<R>(
        &self,
        hash: u64,
        mut read: impl FnMut(&Entry<T>) -> Option<R>,
    ) -> Option<R> {
        let mut found = None;
        self.shard(hash).read(|table| {
            table.find(hash, |entry| {
                found = if entry.hash == hash { read(entry) } else { None };
                found.is_some()
            });
        });
        found
    }

    pub(super) fn insert(&self, entry: Arc<Entry<T>>) {
        self.shard(entry.hash)
            .write(|table| _ = table.insert_unique(entry.hash, entry, |entry| entry.hash));
    }

    pub(super) fn remove(&self, entry: &Arc<Entry<T>>) {
        self.shard(entry.hash).write(|table| {
            let found = table.find_entry(entry.hash, |other| Arc::ptr_eq(other, entry));
            debug_assert!(found.is_ok(), "every entry of the queue is in the index");
            if let Ok(found) = found {
                found.remove();
            }
            if table.allocation_size() > SMALLEST_TABLE + table.len() * BYTES_PER_ENTRY {
                table.shrink_to_fit(|entry| entry.hash);
            }
        });
    }

    pub(super) fn clear(&self) {
        self.0.iter().for_each(|shard| shard.write(|table| *table = HashTable::new()));
    }

    pub(super) fn release_unlocked_shards(&self) {
        self.0.iter().for_each(Shard::release);
    }

    /// Chooses by the middle bits of the hash, as a table uses the lowest and the highest.
    #[inline]
    fn shard(&self, hash: u64) -> &Shard<Table<T>> {
        &self.0[(hash >> 32) as usize & (self.0.len() - 1)]
    }
}
