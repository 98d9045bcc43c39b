//! The order of eviction: first in, first out, with a second chance (also known as CLOCK).
//!
//! A new entry joins the back of the queue, and a lookup marks its entry as used. Eviction takes
//! the entry at the front. If that one is marked, it loses the mark and moves to the back instead.
//!
//! An entry that is no longer used is therefore gone after two trips through the queue, however
//! often it was used before. That is what lets a new set of items replace an old one by its third
//! pass. A count of uses would resist floods of one-off items better, but would take more passes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The queue's buffer is shrunk when it is over [`FIXED_BYTES`] plus this much for each entry. A
/// buffer that has just doubled has two pointers for each entry, so this allows two and a half.
pub(super) const BYTES_PER_ENTRY: usize = size_of::<usize>() * 5 / 2;

/// The smallest buffer that a `VecDeque` allocates.
pub(super) const FIXED_BYTES: usize = 4 * size_of::<usize>();

pub(super) struct Entry<T> {
    pub(super) hash: u64,
    pub(super) item: T,
    bytes: usize,
    used: AtomicBool,
}

impl<T> Entry<T> {
    pub(super) fn new(hash: u64, item: T, bytes: usize) -> Arc<Self> {
        Arc::new(Self { hash, item, bytes, used: AtomicBool::new(false) })
    }

    #[inline]
    pub(super) fn mark_used(&self) {
        // Reading first lets cores share the cache line of an entry that is used all the time.
        if !self.used.load(Relaxed) {
            self.used.store(true, Relaxed);
        }
    }
}

pub(super) struct Queue<T> {
    entries: VecDeque<Arc<Entry<T>>>,
    bytes: usize,
}

impl<T> Queue<T> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn push(&mut self, entry: Arc<Entry<T>>) {
        self.bytes += entry.bytes;
        self.entries.push_back(entry);
    }

    /// Removes the first entry that has not been used since it last joined the back.
    pub(super) fn evict(&mut self) -> Option<Arc<Entry<T>>> {
        // One trip at most, because other threads may mark entries as fast as we unmark them.
        for _ in 0..self.len() {
            if !self.entries[0].used.swap(false, Relaxed) {
                break;
            }
            self.entries.rotate_left(1);
        }
        let victim = self.entries.pop_front()?;
        self.bytes -= victim.bytes;
        let len = self.len();
        if self.entries.capacity() * size_of::<usize>() > FIXED_BYTES + len * BYTES_PER_ENTRY {
            self.entries.shrink_to(len + len / 2);
        }
        Some(victim)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Entry<T>>> {
        self.entries.iter()
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = Arc<Entry<T>>> {
        self.entries.into_iter()
    }
}

// These two are not derived, because that would require the same trait of `T`.
impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), bytes: 0 }
    }
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone(), bytes: self.bytes }
    }
}
