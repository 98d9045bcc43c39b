//! The concurrent map under the prompt cache, and its exact count of bytes.

use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

use quick_cache::sync::Cache;
use quick_cache::{Equivalent, Lifecycle, Weighter};
use twox_hash::XxHash3_64;

use super::config::Layout;

/// What `quick_cache` spends on an entry beyond its key and value, with its tables' usual slack.
const BOOKKEEPING: usize = 72;

/// An input longer than this is filed under the hash of its length and this many bytes from its
/// two ends, so a hit reads it only once, to compare. If another input already has that hash, the
/// newcomer is *displaced*: filed under a hash of all its bytes, where a lookup tries second.
const SAMPLE: usize = 256;

/// An input with its options, borrowed and hashed once.
pub(super) struct Query<'a, O> {
    hash: u64,
    input: &'a str,
    pub(super) options: &'a O,
}

struct Key<O> {
    hash: u64,
    input: Box<str>,
    options: O,
    charge: Charge,
}

/// An entry's bytes, counted for as long as its key exists. However the entry leaves (evicted,
/// replaced, cleared), the count follows, so it cannot drift.
struct Charge {
    bytes: usize,
    total: Arc<AtomicUsize>,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

impl<O> Hash for Query<'_, O> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl<O> Hash for Key<O> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl<O: Eq> Equivalent<Key<O>> for Query<'_, O> {
    fn equivalent(&self, key: &Key<O>) -> bool {
        *self.options == key.options && *self.input == *key.input
    }
}

/// Matches any key with this hash.
#[derive(Hash)]
struct Rival(u64);

impl<O> Equivalent<Key<O>> for Rival {
    fn equivalent(&self, key: &Key<O>) -> bool {
        self.0 == key.hash
    }
}

impl<O: Eq> PartialEq for Key<O> {
    fn eq(&self, other: &Self) -> bool {
        Query { hash: self.hash, input: &self.input, options: &self.options }.equivalent(other)
    }
}

impl<O: Eq> Eq for Key<O> {}

/// Passes on the hash that a key already has.
#[derive(Default)]
struct Hashed(u64);

impl Hasher for Hashed {
    fn write(&mut self, _: &[u8]) {
        unreachable!("keys write one `u64`");
    }

    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Clone)]
struct Policy(Layout);

impl<O, V> Weighter<Key<O>, V> for Policy {
    fn weight(&self, key: &Key<O>, _: &V) -> u64 {
        self.0.weight(key.charge.bytes)
    }
}

impl<O, V> Lifecycle<Key<O>, V> for Policy {
    /// The entries that left, to be counted and freed outside the shard's lock.
    type RequestState = Vec<(Key<O>, V)>;

    fn on_evict(&self, gone: &mut Self::RequestState, key: Key<O>, value: V) {
        gone.push((key, value));
    }
}

/// Taken before tokenizing. `clear` makes it void.
#[derive(Clone, Copy)]
pub(super) struct Permit(u64);

pub(super) struct Store<O, E> {
    map: Cache<Key<O>, Arc<E>, Policy, BuildHasherDefault<Hashed>, Policy>,
    seeds: ahash::RandomState,
    secret: [u8; 192],
    /// Whether any input was displaced since the last `clear`.
    displaced: AtomicBool,
    /// Counts the calls to `clear`. An insert holds it for reading, so none can straddle one.
    epoch: RwLock<u64>,
    bytes: Arc<AtomicUsize>,
    pub(super) evictions: AtomicU64,
    #[cfg(test)]
    pub(super) collide: bool,
}

impl<O: Clone + Eq, E> Store<O, E> {
    pub(super) fn new(layout: Layout) -> Self {
        let (policy, seeds) = (Policy(layout), ahash::RandomState::new());
        Self {
            map: Cache::with_options(layout.options(), policy.clone(), Default::default(), policy),
            secret: std::array::from_fn(|at| seeds.hash_one(at) as u8),
            seeds,
            displaced: AtomicBool::new(false),
            epoch: RwLock::new(0),
            bytes: Arc::default(),
            evictions: AtomicU64::new(0),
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
        if bytes.len() <= SAMPLE {
            hasher.write(bytes);
        } else {
            hasher.write_usize(bytes.len());
            hasher.write(&bytes[..SAMPLE / 4]);
            hasher.write(&bytes[bytes.len() - SAMPLE / 4 * 3..]);
        }
        hash_options(&mut hasher);
        let hash = hasher.finish();
        #[cfg(test)]
        let hash = if self.collide { 0 } else { hash };
        Query { hash, input, options }
    }

    #[inline]
    pub(super) fn get(&self, query: &Query<'_, O>) -> Option<Arc<E>> {
        self.map.get(query).or_else(|| {
            let may_be_displaced = query.input.len() > SAMPLE && self.displaced.load(Relaxed);
            may_be_displaced.then(|| self.map.get(&self.displace(query)))?
        })
    }

    /// XXH3, because it picks its vector width at run time.
    fn displace<'a>(&self, query: &Query<'a, O>) -> Query<'a, O> {
        let whole = XxHash3_64::oneshot_with_secret(&self.secret, query.input.as_bytes());
        Query { hash: query.hash ^ whole.expect("the secret has the standard length"), ..*query }
    }

    pub(super) fn permit(&self) -> Permit {
        Permit(*self.epoch.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// The bytes of an entry whose result and options hold `heap` on the heap.
    pub(super) fn entry_bytes(query: &Query<'_, O>, heap: usize) -> usize {
        let shared = 2 * size_of::<usize>() + size_of::<E>();
        heap.saturating_add(
            query.input.len() + size_of::<(Key<O>, Arc<E>)>() + shared + BOOKKEEPING,
        )
    }

    pub(super) fn insert(
        &self,
        permit: Permit,
        query: &Query<'_, O>,
        result: Arc<E>,
        bytes: usize,
    ) {
        let mut hash = query.hash;
        if query.input.len() > SAMPLE && self.map.contains_key(&Rival(hash)) {
            if self.map.contains_key(query) {
                return; // a racing miss has stored it
            }
            hash = self.displace(query).hash;
        }
        let (input, options) = (query.input.into(), query.options.clone());
        let epoch = self.epoch.read().unwrap_or_else(PoisonError::into_inner);
        if *epoch != permit.0 {
            return;
        }
        if hash != query.hash {
            self.displaced.store(true, Relaxed);
        }
        self.bytes.fetch_add(bytes, Relaxed);
        let key =
            Key { hash, input, options, charge: Charge { bytes, total: Arc::clone(&self.bytes) } };
        let mut gone = Vec::new();
        self.map.insert_with_lifecycle(key, result, &mut gone);
        // A racing miss may have stored the same key, and replacing that is no eviction.
        let evicted =
            gone.iter().filter(|(key, _)| key.hash != hash || !query.equivalent(key)).count();
        if evicted > 0 {
            self.evictions.fetch_add(evicted as u64, Relaxed);
        }
    }

    pub(super) fn clear(&self) {
        let mut epoch = self.epoch.write().unwrap_or_else(PoisonError::into_inner);
        *epoch += 1;
        self.map.clear();
        self.displaced.store(false, Relaxed);
    }

    /// Entries and bytes. Each entry's charge holds one reference to the total.
    pub(super) fn size(&self) -> (usize, usize) {
        (Arc::strong_count(&self.bytes) - 1, self.bytes.load(Relaxed))
    }
}
