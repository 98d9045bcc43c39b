//! The cache, and its calls for one word.

use core::fmt;

use crate::hash::Hash;
use crate::no_panic::Invariant;
use crate::storage::MIN_SPILL_BYTES;
use crate::table::group::MAX_SPILL_IDS;
use crate::table::{State, Table, View};
use crate::{Borrowed, Buffers, EncodeError, Id, IdSink, SizeError, Stats};

/// A cache over borrowed memory. Its methods are those of [`RawCache`].
pub type Cache<'a, I = u32> = RawCache<Borrowed<'a, I>>;

/// A cache from words (any bytes) to their ids, over any [`Buffers`].
///
/// A word's ids must depend on its bytes alone. Given that, a hit is always exact.
pub struct RawCache<B> {
    pub(crate) buffers: B,
    pub(crate) state: State,
}

impl<'a, I: Id> Cache<'a, I> {
    /// An empty cache in `memory`, whose content and alignment do not matter. With no memory at
    /// all, every word goes to the model.
    ///
    /// Where the text is untrusted, make `seed` random. Someone who knows it can cause misses,
    /// though not wrong ids or slow probes.
    ///
    /// # Errors
    /// [`SizeError::BudgetTooSmall`] from 1 byte up to [`MIN_BUDGET`](crate::MIN_BUDGET).
    pub fn new(memory: &'a mut [u8], seed: u64) -> Result<Self, SizeError> {
        Self::with_buffers(Borrowed::carve(memory)?, seed)
    }
}

impl<B: Buffers> RawCache<B> {
    /// An empty cache over buffers that you sized yourself, see [`Split`](crate::Split). Their
    /// content does not matter. If both are empty, every word goes to the model.
    ///
    /// # Errors
    /// A [`SizeError`] that names the buffer and its limit.
    pub fn with_buffers(buffers: B, seed: u64) -> Result<Self, SizeError> {
        let (groups, spill) = buffers.parts();
        if groups.is_empty() && !spill.is_empty() {
            return Err(SizeError::NoGroups);
        }
        if !groups.is_empty() && size_of_val(spill) < MIN_SPILL_BYTES {
            return Err(SizeError::SpillTooSmall { min: MIN_SPILL_BYTES });
        }
        if spill.len() > MAX_SPILL_IDS {
            return Err(SizeError::SpillTooLarge { max: MAX_SPILL_IDS * size_of::<B::Id>() });
        }
        let mut cache = Self { buffers, state: State::new(seed) };
        cache.clear();
        Ok(cache)
    }

    #[inline(always)]
    pub(crate) fn view(&self) -> View<'_, B::Id> {
        let (groups, spill) = self.buffers.parts();
        View { groups: bytemuck::must_cast_slice(groups), spill }
    }

    #[inline(always)]
    pub(crate) fn table(&mut self) -> Table<'_, B::Id> {
        let (groups, spill) = self.buffers.parts_mut();
        Table { groups: bytemuck::must_cast_slice_mut(groups), spill, state: &mut self.state }
    }

    /// The ids of `word`, if it is cached. This changes nothing: the hit is not counted, and does
    /// not help the word to stay.
    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<&[B::Id]> {
        self.view().find(self.state.hash(word), word).map(|(_, record)| record.ids)
    }

    /// The ids of `word`, or the place to insert them.
    ///
    /// ```
    /// # use wordcache_core::{Cache, Lookup};
    /// # let mut memory = [0; 1024];
    /// # let mut cache = Cache::<u32>::new(&mut memory, 1).unwrap();
    /// if let Lookup::Miss(place) = cache.lookup(b"hello") {
    ///     place.insert(&[31373]);
    /// }
    /// assert!(matches!(cache.lookup(b"hello"), Lookup::Hit([31373])));
    /// ```
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline)]
    pub fn lookup<'c, 'w>(&'c mut self, word: &'w [u8]) -> Lookup<'c, 'w, B::Id> {
        let mut table = self.table();
        let hash = table.state.hash(word);
        if let Some(ids) = table.hit(hash, word) {
            return Lookup::Hit(table.spill.get(ids).sure());
        }
        table.state.stats.misses += 1;
        Lookup::Miss(Vacant { table, hash, word })
    }

    /// The ids of `word`: from the cache, or else from `model`, which writes them to `scratch`.
    ///
    /// # Errors
    /// The model's, or [`EncodeError::OutputTooSmall`] if its ids do not fit in `scratch`.
    #[inline]
    pub fn get_or_compute<'s, E>(
        &'s mut self,
        word: &[u8],
        mut scratch: &'s mut [B::Id],
        model: impl FnOnce(&[u8], &mut IdSink<'_, B::Id>) -> Result<(), E>,
    ) -> Result<&'s [B::Id], EncodeError<E>> {
        match self.lookup(word) {
            Lookup::Hit(ids) => Ok(ids),
            Lookup::Miss(place) => {
                let mut sink = IdSink::new(&mut scratch, 0);
                model(word, &mut sink).map_err(EncodeError::Model)?;
                let needed = sink.end;
                let ids = scratch.get(..needed).ok_or(EncodeError::OutputTooSmall { needed })?;
                place.insert(ids);
                Ok(ids)
            }
        }
    }

    /// Stores the ids of `word` in place of any that it had. Returns `false` if they are over the
    /// [limits](crate::MAX_WORD_BYTES); the word is then absent.
    pub fn insert(&mut self, word: &[u8], ids: &[B::Id]) -> bool {
        let mut table = self.table();
        let hash = table.state.hash(word);
        table.remove(hash, word);
        table.insert(hash, word, ids)
    }

    /// Forgets every word. The running counts in [`stats`](Self::stats) stay.
    pub fn clear(&mut self) {
        self.table().clear();
    }

    /// Every word with its ids, in no set order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[B::Id])> {
        self.view().records().map(|record| (record.word, record.ids))
    }

    /// What the cache has done, and what it holds.
    #[inline]
    pub fn stats(&self) -> Stats {
        self.state.stats
    }

    /// The size of the buffers in bytes.
    pub fn memory(&self) -> usize {
        let (groups, spill) = self.buffers.parts();
        size_of_val(groups) + size_of_val(spill)
    }
}

/// Inserts (word, ids) pairs, such as a vocabulary. Put the most useful first: once the cache is
/// full, later pairs only displace each other. A pair that finds its part of the index full is
/// skipped, and counted as `bypassed`.
impl<B: Buffers, W: AsRef<[u8]>, T: AsRef<[B::Id]>> Extend<(W, T)> for RawCache<B> {
    fn extend<P: IntoIterator<Item = (W, T)>>(&mut self, pairs: P) {
        let mut table = self.table();
        for (word, ids) in pairs {
            let hash = table.state.hash(word.as_ref());
            table.remove(hash, word.as_ref());
            table.insert_gently(hash, word.as_ref(), ids.as_ref());
        }
    }
}

/// Shows counts, never words.
impl<B> fmt::Debug for RawCache<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("stats", &self.state.stats).finish_non_exhaustive()
    }
}

/// The answer of [`RawCache::lookup`].
#[must_use]
pub enum Lookup<'c, 'w, I> {
    /// The word's ids.
    Hit(&'c [I]),
    /// The word is not cached.
    Miss(Vacant<'c, 'w, I>),
}

/// The place for a word that missed. Drop it to store nothing.
///
/// It borrows the cache and the word, so it cannot go stale:
///
/// ```compile_fail,E0499
/// # use wordcache_core::{Cache, Lookup};
/// # let mut memory = [0; 1024];
/// # let mut cache = Cache::<u32>::new(&mut memory, 1).unwrap();
/// if let Lookup::Miss(place) = cache.lookup(b"hello") {
///     cache.clear();
///     place.insert(&[31373]);
/// }
/// ```
pub struct Vacant<'c, 'w, I> {
    table: Table<'c, I>,
    hash: Hash,
    word: &'w [u8],
}

impl<I: Id> Vacant<'_, '_, I> {
    /// Stores the word's ids. Returns `false` if they are over the [limits](crate::MAX_WORD_BYTES).
    #[inline]
    pub fn insert(mut self, ids: &[I]) -> bool {
        // The front may still have a word whose record has gone.
        self.table.demote(self.word);
        self.table.insert(self.hash, self.word, ids)
    }
}
