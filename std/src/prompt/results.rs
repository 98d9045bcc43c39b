//! Keeping results in a [`Store`], by their input and options.
//!
//! A hit must compare the whole input, and hashing all of it first would read it twice. So a long
//! input is normally stored under its *quick hash*, which covers only its length, its two ends and
//! its options. If another entry already has that hash, the input is stored under its *full hash*,
//! which covers every byte. A lookup tries the quick hash first, and then the full one.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::store::{FullHasher, Limits, Permit, Store, Usage};

/// The most bytes of an input that its quick hash covers. A quarter come from the start and the
/// rest from the end, where prompts that share a preamble differ.
const QUICK_BYTES: usize = 256;

/// An input and its options, borrowed, with their quick hash.
pub(super) struct Query<'a, O> {
    hash: u64,
    input: &'a str,
    pub(super) options: &'a O,
}

struct Item<O, E> {
    input: Box<str>,
    options: O,
    result: Arc<E>,
}

impl<O: Eq> Query<'_, O> {
    #[inline]
    fn matches<E>(&self, item: &Item<O, E>) -> bool {
        *self.options == item.options && *self.input == *item.input
    }

    /// Whether the quick hash leaves out part of the input.
    #[inline]
    fn is_long(&self) -> bool {
        self.input.len() > QUICK_BYTES
    }
}

/// Results of type `E`, for options of type `O`.
pub(super) struct Results<O, E> {
    store: Store<Item<O, E>>,
    max_entry_bytes: usize,
    /// The random keys of the quick hash and of the full hash.
    seeds: ahash::RandomState,
    full: FullHasher,
    /// Whether any entry may be under its full hash. Until one is, a miss does not compute it.
    full_hashes: AtomicBool,
    /// Gives every input the same quick hash.
    #[cfg(test)]
    pub(super) collide: bool,
}

/// A result that was not stored because of its size.
pub(super) struct Oversized;

impl<O: Clone + Eq, E> Results<O, E> {
    pub(super) fn new(limits: Limits, max_entry_bytes: usize, cores: usize) -> Self {
        let (store, seeds) = (Store::new(limits, cores), ahash::RandomState::new());
        Self {
            max_entry_bytes: max_entry_bytes.min(store.room()),
            store,
            full: FullHasher::new(),
            seeds,
            full_hashes: AtomicBool::new(false),
            #[cfg(test)]
            collide: false,
        }
    }

    #[inline]
    pub(super) fn query<'a>(
        &self,
        input: &'a str,
        options: &'a O,
        hash_options: impl FnOnce(&mut dyn Hasher),
    ) -> Query<'a, O> {
        let (mut hasher, bytes) = (self.seeds.build_hasher(), input.as_bytes());
        if bytes.len() <= QUICK_BYTES {
            hasher.write(bytes);
        } else {
            hasher.write_usize(bytes.len());
            hasher.write(&bytes[..QUICK_BYTES / 4]);
            hasher.write(&bytes[bytes.len() - QUICK_BYTES / 4 * 3..]);
        }
        hash_options(&mut hasher);
        let hash = hasher.finish();
        #[cfg(test)]
        let hash = if self.collide { 0 } else { hash };
        Query { hash, input, options }
    }

    fn full_hash(&self, query: &Query<'_, O>) -> u64 {
        query.hash ^ self.full.hash(query.input.as_bytes())
    }

    #[inline]
    pub(super) fn get(&self, query: &Query<'_, O>) -> Option<Arc<E>> {
        let read = |item: &Item<O, E>| query.matches(item).then(|| Arc::clone(&item.result));
        self.store.get(query.hash, read).or_else(|| {
            let worth_trying = query.is_long() && self.full_hashes.load(Relaxed);
            worth_trying.then(|| self.store.get(self.full_hash(query), read))?
        })
    }

    pub(super) fn permit(&self) -> Permit {
        self.store.permit()
    }

    /// Stores a result, unless a racing miss has stored one first or `permit` is void.
    /// `heap` is what the result and a clone of the options own on the heap.
    pub(super) fn insert(
        &self,
        permit: Permit,
        query: &Query<'_, O>,
        result: &Arc<E>,
        heap: usize,
    ) -> Result<(), Oversized> {
        let shared_result = 2 * size_of::<usize>() + size_of::<E>(); // with the `Arc`'s two counts
        let heap = heap.saturating_add(query.input.len() + shared_result);
        let bytes = Store::<Item<O, E>>::entry_bytes(heap);
        if bytes > self.max_entry_bytes {
            return Err(Oversized);
        }
        let (mut hash, matches) = (query.hash, |item: &Item<O, E>| query.matches(item));
        if query.is_long() && self.store.contains(hash, |_| true) {
            if self.store.contains(hash, matches) {
                return Ok(());
            }
            hash = self.full_hash(query);
            self.full_hashes.store(true, Relaxed);
        }
        let (input, options) = (query.input.into(), query.options.clone());
        let item = Item { input, options, result: Arc::clone(result) };
        self.store.insert(permit, hash, item, bytes, matches);
        Ok(())
    }

    pub(super) fn clear(&self) {
        // In this order, an insert whose permit is still valid sets the flag after we reset it.
        self.full_hashes.store(false, Relaxed);
        self.store.clear();
    }

    pub(super) fn usage(&self) -> Usage {
        self.store.usage()
    }
}
