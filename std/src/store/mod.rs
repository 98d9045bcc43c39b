//! A concurrent set of items of any size, with limits on their number and their bytes.
//!
//! The store knows nothing of keys. Its caller hashes an item, and recognizes it with a closure.
//!
//! # Structure
//!
//! Each item is in an *entry*, which two structures share:
//!
//! - The [`Index`] finds an entry by its hash. A lookup takes one read lock there, and no other.
//! - The [`Queue`] orders all entries for eviction. Every change to the store holds the queue's
//!   lock, so the limits apply to the store as a whole, however unevenly the hashes fall.
//!
//! # The caller's code
//!
//! The closures run under a lock, but never in the middle of a change, so a panic in one breaks
//! nothing. They must not call the store. Items are dropped only after all locks are released.

mod hasher;
mod index;
mod queue;
mod shard;

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

pub(crate) use self::hasher::FullHasher;
use self::index::Index;
use self::queue::{Entry, Queue};
use crate::fork::{Lock, PerProcess};
use crate::thread::Padded;

/// The most that a store may hold.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) entries: usize,
    /// All that the store allocates, its own tables included.
    pub(crate) bytes: usize,
}

/// What a store holds, and what it has evicted since it was made.
pub(crate) struct Usage {
    pub(crate) entries: usize,
    /// The sum of [`Store::entry_bytes`] over the entries.
    pub(crate) bytes: usize,
    pub(crate) evictions: u64,
}

/// The right to insert an item, until the next `clear`. Taking it before computing the item keeps
/// out results that were computed from what the caller had before that `clear`.
#[derive(Clone, Copy)]
pub(crate) struct Permit(u64);

pub(crate) struct Store<T> {
    content: PerProcess<Content<T>>,
    max_entries: usize,
    /// The bytes left for entries after the store's fixed parts.
    room: usize,
    /// The number of calls to `clear`. It changes only under the queue's lock.
    epoch: AtomicU64,
}

struct Content<T> {
    index: Index<T>,
    ledger: Box<Padded<Ledger<T>>>,
}

/// Everything that an insert writes besides the index, kept off the cache lines that lookups read.
struct Ledger<T> {
    queue: Lock<Queue<T>>,
    /// Copies of the queue's totals, which can be read without its lock.
    entries: AtomicUsize,
    bytes: AtomicUsize,
    evictions: AtomicU64,
}

impl<T> Store<T> {
    /// An empty store for use on this many cores.
    pub(crate) fn new(limits: Limits, cores: usize) -> Self {
        let index = Index::sized_for(limits.bytes, cores);
        let fixed = index.fixed_bytes() + size_of::<Padded<Ledger<T>>>() + queue::FIXED_BYTES;
        Self {
            content: PerProcess::new(Content::new(index, Queue::default(), 0)),
            max_entries: limits.entries,
            room: limits.bytes.saturating_sub(fixed),
            epoch: AtomicU64::new(0),
        }
    }

    /// What an item that owns `heap` bytes on the heap counts against the limit.
    pub(crate) fn entry_bytes(heap: usize) -> usize {
        let entry = 2 * size_of::<usize>() + size_of::<Entry<T>>(); // with the `Arc`'s two counts
        heap.saturating_add(entry + index::BYTES_PER_ENTRY + queue::BYTES_PER_ENTRY)
    }

    /// The largest [`entry_bytes`](Self::entry_bytes) that can be stored.
    #[cfg(feature = "prompt")]
    pub(crate) fn room(&self) -> usize {
        self.room
    }

    /// Calls `read` on each item with this hash until it returns `Some`, and marks that one as used.
    #[inline]
    pub(crate) fn get<R>(&self, hash: u64, mut read: impl FnMut(&T) -> Option<R>) -> Option<R> {
        self.content().index.find(hash, |entry| read(&entry.item).inspect(|_| entry.mark_used()))
    }

    /// Whether an item with this hash satisfies `matches`. This does not count as a use.
    pub(crate) fn contains(&self, hash: u64, mut matches: impl FnMut(&T) -> bool) -> bool {
        self.content().index.find(hash, |entry| matches(&entry.item).then_some(())).is_some()
    }

    pub(crate) fn permit(&self) -> Permit {
        Permit(self.epoch.load(Acquire))
    }

    /// Stores an item of `bytes` [`entry_bytes`](Self::entry_bytes), and evicts others to make room.
    ///
    /// It drops the item instead if it would not fit in an empty store, if the store was cleared since
    /// `permit` was taken, or if a stored item with this hash satisfies `is_duplicate`.
    pub(crate) fn insert(
        &self,
        permit: Permit,
        hash: u64,
        item: T,
        bytes: usize,
        is_duplicate: impl FnMut(&T) -> bool,
    ) {
        if bytes > self.room || self.max_entries == 0 {
            return;
        }
        let Content { index, ledger } = self.content();
        // Declared before the guard, so that every way out unlocks before it drops an item.
        let (entry, mut evicted) = (Entry::new(hash, item, bytes), Vec::new());
        let mut queue = ledger.queue.write();
        if self.epoch.load(Relaxed) != permit.0 || self.contains(hash, is_duplicate) {
            return;
        }
        while (queue.len() >= self.max_entries || queue.bytes() > self.room - bytes)
            && let Some(victim) = queue.evict()
        {
            index.remove(&victim);
            evicted.push(victim);
        }
        index.insert(Arc::clone(&entry));
        queue.push(entry);
        ledger.record(&queue, evicted.len());
        drop(queue);
        drop_each(evicted);
    }

    /// Removes every item, and makes every earlier permit void.
    pub(crate) fn clear(&self) {
        let Content { index, ledger } = self.content();
        let mut queue = ledger.queue.write();
        self.epoch.fetch_add(1, Release);
        index.clear(); // this drops no item, as the queue still holds them all
        let removed = mem::take(&mut *queue);
        ledger.record(&queue, 0);
        drop(queue);
        drop_each(removed.into_entries());
    }

    pub(crate) fn usage(&self) -> Usage {
        let ledger = &self.content().ledger;
        Usage {
            entries: ledger.entries.load(Relaxed),
            bytes: ledger.bytes.load(Relaxed),
            evictions: ledger.evictions.load(Relaxed),
        }
    }

    #[inline]
    fn content(&self) -> &Content<T> {
        self.content.get().unwrap_or_else(|| self.inherit())
    }

    /// On the first call in a forked child, moves the entries behind new locks.
    #[cold]
    fn inherit(&self) -> &Content<T> {
        let content = self.content.get_or_inherit(Content::copy);
        self.content.inherited().for_each(Content::release);
        content
    }
}

impl<T> Drop for Store<T> {
    fn drop(&mut self) {
        self.content.inherited().chain(self.content.get()).for_each(Content::release);
    }
}

impl<T> Content<T> {
    /// Takes an empty index, and fills it from the queue.
    fn new(index: Index<T>, queue: Queue<T>, evictions: u64) -> Self {
        queue.iter().for_each(|entry| index.insert(Arc::clone(entry)));
        let ledger = Ledger {
            entries: queue.len().into(),
            bytes: queue.bytes().into(),
            evictions: evictions.into(),
            queue: Lock::new(queue),
        };
        Self { index, ledger: Box::new(Padded(ledger)) }
    }

    /// The same entries behind new locks, or no entries if the fork came in the middle of a change.
    fn copy(&self) -> Self {
        let queue = self.ledger.queue.try_read().map(|queue| queue.clone()).unwrap_or_default();
        Self::new(self.index.empty_like(), queue, self.ledger.evictions.load(Relaxed))
    }

    /// Lets go of the entries of content that is no longer used, without waiting for a lock.
    fn release(&self) {
        // Without the queue's references, emptying the index could drop items under its locks.
        if let Some(queue) = self.ledger.queue.try_write().map(|mut queue| mem::take(&mut *queue)) {
            self.index.release_unlocked_shards();
            drop_each(queue.into_entries());
        }
    }
}

impl<T> Ledger<T> {
    fn record(&self, queue: &Queue<T>, evicted: usize) {
        self.entries.store(queue.len(), Relaxed);
        self.bytes.store(queue.bytes(), Relaxed);
        self.evictions.fetch_add(evicted as u64, Relaxed);
    }
}

/// Drops every value, and then passes on the first panic. Dropping a collection of them would abort
/// the process if two panicked.
fn drop_each<V>(values: impl IntoIterator<Item = V>) {
    let mut first_panic = None;
    for value in values {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| drop(value))) {
            first_panic.get_or_insert(panic);
        }
    }
    if let Some(panic) = first_panic.filter(|_| !std::thread::panicking()) {
        resume_unwind(panic);
    }
}
