//! A value that many threads read at once without writing to the same cache line.
//!
//! Taking a read lock writes to it, so cores that share one keep taking its cache line from each other.
//! Here each *lane* has a lock of its own around a pointer to the value. A reader locks the lane that
//! its thread's number selects, and a writer locks them all. The idea is that of crossbeam's
//! `ShardedLock`, whose register of threads could stay locked in a forked child.

use std::sync::Arc;

use crate::fork::Lock;
use crate::thread::{self, Padded};

/// A lane is empty only while a writer holds it, or once it has been released.
type Lane<T> = Padded<Lock<Option<Arc<T>>>>;

pub(super) struct Shard<T>(Box<[Lane<T>]>);

impl<T: Default> Shard<T> {
    /// The default value, behind a power of two of lanes.
    pub(super) fn new(lanes: usize) -> Self {
        let value = Arc::<T>::default();
        Self((0..lanes).map(|_| Padded(Lock::new(Some(Arc::clone(&value))))).collect())
    }

    pub(super) fn lanes(&self) -> usize {
        self.0.len()
    }

    /// Its size with what it allocates, apart from what the value does.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.0) + size_of::<(usize, usize, T)>()
    }

    #[inline]
    pub(super) fn read(&self, read: impl FnOnce(&T)) {
        if let Some(value) = &*self.0[thread::number() & (self.0.len() - 1)].read() {
            read(value);
        }
    }

    /// `change` must not panic, or some lanes are left empty.
    pub(super) fn write(&self, change: impl FnOnce(&mut T)) {
        lock_and_change(&self.0, change);
    }

    /// Lets go of the value from each lane that is not locked. It is dropped with the last.
    pub(super) fn release(&self) {
        self.0.iter().filter_map(|lane| lane.try_write()).for_each(|mut lane| *lane = None);
    }
}

/// Locks the lanes in order, and empties all but the last. That then has the only pointer.
fn lock_and_change<T>(lanes: &[Lane<T>], change: impl FnOnce(&mut T)) -> Option<Arc<T>> {
    let (first, others) = lanes.split_first()?;
    let mut lane = first.write();
    if others.is_empty() {
        change(Arc::get_mut(lane.as_mut()?).expect("the other lanes are empty"));
    } else {
        *lane = None;
        *lane = lock_and_change(others, change);
    }
    lane.clone()
}
