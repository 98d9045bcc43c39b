//! A reader-writer lock that outlasts panics, and can be dropped in a forked child.

use std::mem;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::sync::{TryLockError, TryLockResult};

/// An `RwLock` without poisoning. Its holder must leave the data valid wherever it may panic.
#[derive(Default)]
pub(crate) struct Lock<T: Default>(RwLock<T>);

impl<T: Default> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(RwLock::new(value))
    }

    #[inline]
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        acquired(self.0.try_read())
    }

    pub(crate) fn try_write(&self) -> Option<RwLockWriteGuard<'_, T>> {
        acquired(self.0.try_write())
    }
}

fn acquired<G>(attempt: TryLockResult<G>) -> Option<G> {
    match attempt {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

impl<T: Default> Drop for Lock<T> {
    fn drop(&mut self) {
        // No live thread can hold the lock now. If it is held, a fork lost the holder, which may
        // have left the data half changed.
        if self.try_write().is_none() {
            mem::forget(mem::take(&mut self.0));
        }
    }
}
