//! Which slot of a pool each thread tries first. That slot is the thread's *home*.
//!
//! A home only keeps a thread with the cache that it has warmed. It gives no right of access: a
//! thread must still lock the slot, and other threads may borrow it meanwhile.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::thread;

thread_local! {
    /// This thread's home in each pool that it has used, sorted by [`Home::pool`].
    static HOMES: RefCell<Vec<Home>> = const { RefCell::new(Vec::new()) };
}

/// For each slot of one pool, whether a living thread has claimed it as its home.
type Claims = Box<[AtomicBool]>;

/// The homes in one pool.
pub(super) struct Homes(Arc<Claims>);

struct Home {
    claims: Weak<Claims>,
    slot: usize,
    /// `false` if every slot was already claimed, so that this thread shares another's.
    claimed: bool,
}

impl Homes {
    pub(super) fn new(slots: usize) -> Self {
        Self(Arc::new((0..slots).map(|_| AtomicBool::new(false)).collect()))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The index of the calling thread's home. It is 0 if the pool has no slots.
    #[inline]
    pub(super) fn get(&self) -> usize {
        let find = |homes: &RefCell<Vec<Home>>| {
            let mut homes = homes.borrow_mut();
            match homes.binary_search_by_key(&Arc::as_ptr(&self.0), Home::pool) {
                Ok(found) => homes[found].slot,
                Err(_) => self.assign(&mut homes),
            }
        };
        // This fails on a thread that is exiting, which could not give a claim back.
        HOMES.try_with(find).unwrap_or_else(|_| self.shared_slot())
    }

    /// Claims the first free slot. Slots fill from the front, so the warm cache of a thread that
    /// has exited is taken before a new cache is made.
    #[cold]
    fn assign(&self, homes: &mut Vec<Home>) -> usize {
        // Forget the pools that have been dropped.
        homes.retain(|home| home.claims.strong_count() > 0);
        let free = self.0.iter().position(|claimed| !claimed.swap(true, Relaxed));
        let slot = free.unwrap_or_else(|| self.shared_slot());
        let home = Home { claims: Arc::downgrade(&self.0), slot, claimed: free.is_some() };
        homes.insert(homes.partition_point(|other| other.pool() < home.pool()), home);
        slot
    }

    #[cold]
    fn shared_slot(&self) -> usize {
        thread::number() % self.0.len().max(1)
    }
}

impl Home {
    /// Identifies the pool. Our `Weak` keeps the address from being reused for another.
    #[inline]
    fn pool(&self) -> *const Claims {
        self.claims.as_ptr()
    }
}

impl Drop for Home {
    /// Frees the slot for the next new thread, when this one exits.
    fn drop(&mut self) {
        if let Some(claims) = self.claims.upgrade().filter(|_| self.claimed) {
            claims[self.slot].store(false, Relaxed);
        }
    }
}
