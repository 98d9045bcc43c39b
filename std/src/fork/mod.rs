//! Staying usable in a child process after `fork`.
//!
//! `fork` copies all memory, but only the thread that calls it. A lock that another thread held at
//! that moment stays locked for ever in the child, and the data behind it may be half changed. So
//! the whole crate keeps three rules:
//!
//! 1. Every lock that a call may wait for is inside a [`PerProcess`] or behind a [`Process`] check,
//!    so a child never waits for one that it inherited. It may still try one, and use the data.
//! 2. Data behind a lock that is stuck is never read or dropped. The lock types here leak it.
//! 3. Values that are set once use `OnceBox`, where racing threads do not wait for each other.

mod lock;
mod process;
mod try_cell;

use std::iter::successors;

use once_cell::race::OnceBox;

pub(crate) use self::lock::Lock;
pub(crate) use self::process::Process;
pub(crate) use self::try_cell::TryCell;

/// A value that a child process replaces with one of its own on first use.
///
/// A value cannot be overwritten through a shared reference, so the values form a list: the first
/// is that of the process that made it, and each forked descendant appends one.
pub(crate) struct PerProcess<T> {
    process: Process,
    value: T,
    child: OnceBox<Self>,
}

impl<T> PerProcess<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { process: Process::current(), value, child: OnceBox::new() }
    }

    /// This process's value, or `None` in a child that has not made one yet.
    #[inline]
    pub(crate) fn get(&self) -> Option<&T> {
        let mut node = self;
        while !node.process.is_current() {
            node = node.child.get()?;
        }
        Some(&node.value)
    }

    /// This process's value. A child makes it with `inherit`, from its nearest ancestor's value.
    /// Racing threads may each call `inherit`, and all but one of the results are then dropped.
    #[inline]
    pub(crate) fn get_or_inherit(&self, inherit: impl Fn(&T) -> T) -> &T {
        self.get().unwrap_or_else(|| self.append(inherit))
    }

    #[cold]
    fn append(&self, inherit: impl Fn(&T) -> T) -> &T {
        let mut node = self;
        while !node.process.is_current() {
            node = node.child.get_or_init(|| Box::new(Self::new(inherit(&node.value))));
        }
        &node.value
    }

    /// The values of this process's ancestors. Their locks may be tried, but never waited for.
    pub(crate) fn inherited(&self) -> impl Iterator<Item = &T> {
        successors(Some(self), |node| node.child.get())
            .take_while(|node| !node.process.is_current())
            .map(|node| &node.value)
    }
}
