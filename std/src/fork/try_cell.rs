//! A lock that is never waited for, and can be dropped in a forked child.

use std::mem;

use try_lock::{Locked, TryLock};

/// A place for one value, which starts empty and is lent to one thread at a time.
pub(crate) struct TryCell<T>(TryLock<Option<T>>);

impl<T> TryCell<T> {
    /// Borrows the place with one atomic swap, or returns `None` if it is already borrowed.
    #[inline]
    pub(crate) fn try_lock(&self) -> Option<Locked<'_, Option<T>>> {
        self.0.try_lock()
    }
}

impl<T> Default for TryCell<T> {
    fn default() -> Self {
        Self(TryLock::new(None))
    }
}

impl<T> Drop for TryCell<T> {
    fn drop(&mut self) {
        // No live thread can be borrowing the value now. If it is borrowed, a fork lost the
        // borrower, which may have left it half changed.
        if self.try_lock().is_none() {
            mem::forget(mem::replace(&mut self.0, TryLock::new(None)));
        }
    }
}
