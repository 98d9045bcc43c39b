//! A fixed number of values, each lent to one thread at a time, and mostly to the same one.

use std::cell::Cell;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use thread_local::ThreadLocal;
use try_lock::{Locked, TryLock};

use crate::thread;

thread_local! {
    /// Dropped when the thread exits, which frees its slots for adoption.
    static ALIVE: Arc<()> = Arc::new(());
}

/// A value, and what other threads may read about it meanwhile. Aligned against false sharing.
#[repr(align(128))]
pub(super) struct Slot<T, P> {
    value: TryLock<Option<T>>,
    pub(super) public: P,
}

#[derive(Clone, Copy)]
struct Home {
    /// A new thread may inherit the `ThreadLocal` entry of one that exited.
    thread: u64,
    slot: usize,
}

pub(super) struct Slots<T, P> {
    slots: Box<[Slot<T, P>]>,
    homes: ThreadLocal<Cell<Option<Home>>>,
    /// The thread that each claimed slot belongs to. Locked only on a thread's first visit.
    owners: Mutex<Vec<Weak<()>>>,
}

impl<T, P: Default> Slots<T, P> {
    pub(super) fn new(count: usize) -> Self {
        let slots = (0..count).map(|_| Slot { value: TryLock::new(None), public: P::default() });
        Self { slots: slots.collect(), homes: ThreadLocal::new(), owners: Mutex::default() }
    }

    /// This thread's slot, or else any idle one. Never waits for one.
    #[inline]
    pub(super) fn checkout(&self) -> Option<(Locked<'_, Option<T>>, &P)> {
        let home = match self.homes.get().and_then(Cell::get) {
            Some(home) if home.thread == thread::number() => home.slot,
            _ => self.settle(),
        };
        self.slots.get(home)?.try_take().or_else(|| self.borrow(home))
    }

    /// Gives a new thread the slot of one that exited, or else a new slot, or else one to share.
    #[cold]
    fn settle(&self) -> usize {
        let thread = thread::number();
        let shared = thread as usize % self.slots.len().max(1);
        // A thread that is already exiting must not register anything.
        let Ok(alive) = ALIVE.try_with(Arc::downgrade) else { return shared };
        let mut owners = self.owners.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = match owners.iter().position(|owner| owner.strong_count() == 0) {
            Some(orphan) => {
                owners[orphan] = alive;
                orphan
            }
            None if owners.len() < self.slots.len() => {
                owners.push(alive);
                owners.len() - 1
            }
            None => shared,
        };
        self.homes.get_or_default().set(Some(Home { thread, slot }));
        slot
    }

    #[cold]
    fn borrow(&self, home: usize) -> Option<(Locked<'_, Option<T>>, &P)> {
        let (before, after) = self.slots.split_at(home);
        after.iter().chain(before).find_map(Slot::try_take)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Slot<T, P>> {
        self.slots.iter()
    }
}

impl<T, P> Slot<T, P> {
    #[inline]
    fn try_take(&self) -> Option<(Locked<'_, Option<T>>, &P)> {
        Some((self.value.try_lock()?, &self.public))
    }
}
