//! A fixed number of values, each lent to one thread at a time, and mostly to the same one.

use try_lock::Locked;

use super::homes::Homes;
use crate::fork::{PerProcess, TryCell};
use crate::thread::Padded;

/// A row of *slots*: places for one `T` each, which start empty. The first few are the threads' homes,
/// and the others are lent only while all of those are in use.
///
/// A forked child gets a new row, because slots that other threads held at the fork would stay
/// locked for ever. It moves each value that was idle into the new row when it first needs it.
pub(super) struct Slots<T>(PerProcess<Row<T>>);

/// A slot's index, and its content.
pub(super) type Lent<'a, T> = (usize, Locked<'a, Option<T>>);

struct Row<T> {
    slots: Box<[Padded<TryCell<T>>]>,
    homes: Homes,
}

impl<T> Slots<T> {
    pub(super) fn new(homes: usize, count: usize) -> Self {
        Self(PerProcess::new(Row::new(homes, count)))
    }

    /// Locks this thread's usual slot, or else any idle one, and returns it with its index.
    /// Returns `None` at once if all are in use.
    #[inline]
    pub(super) fn checkout(&self) -> Option<Lent<'_, T>> {
        self.row().checkout()
    }

    #[inline]
    fn row(&self) -> &Row<T> {
        self.0.get_or_inherit(|parent| Row::new(parent.homes.len(), parent.slots.len()))
    }

    /// Locks each slot that is idle in turn.
    pub(super) fn each_idle(&self) -> impl Iterator<Item = Lent<'_, T>> {
        (0..self.row().slots.len()).filter_map(|index| self.row().try_lock(index))
    }

    /// In a forked child, takes the value that an ancestor left idle in this slot.
    pub(super) fn take_inherited(&self, index: usize) -> Option<T> {
        self.0.inherited().find_map(|row| row.try_lock(index)?.1.take())
    }
}

impl<T> Row<T> {
    fn new(homes: usize, count: usize) -> Self {
        let slots = (0..count).map(|_| Padded::default()).collect();
        Self { slots, homes: Homes::new(homes) }
    }

    #[inline]
    fn checkout(&self) -> Option<Lent<'_, T>> {
        let home = self.homes.get();
        self.try_lock(home).or_else(|| self.try_others(home))
    }

    #[inline]
    fn try_lock(&self, index: usize) -> Option<Lent<'_, T>> {
        Some((index, self.slots.get(index)?.try_lock()?))
    }

    #[cold]
    fn try_others(&self, home: usize) -> Option<Lent<'_, T>> {
        let (homes, count) = (self.homes.len(), self.slots.len());
        (home + 1..homes).chain(0..home).chain(homes..count).find_map(|index| self.try_lock(index))
    }
}
