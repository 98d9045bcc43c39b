//! The memory under a cache, and how a byte budget is divided.

use core::ops::{Deref, DerefMut};

use crate::no_panic::Invariant;
use crate::table::group::MAX_SPILL_IDS;
use crate::{Group, Id, SizeError};

/// The smallest budget in bytes, other than 0, which turns a cache off.
pub const MIN_BUDGET: usize = 512;

pub(crate) const MIN_SPILL_BYTES: usize = 128;

/// `BYTES` zero bytes, aligned for a cache. In a `static` they land in `.bss` and cost no flash.
///
/// Borrow it once through `static_cell` or `cortex_m::singleton!`, and pass it to
/// [`Cache::new`](crate::Cache::new).
#[repr(C, align(64))]
pub struct Storage<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Storage<BYTES> {
    /// The initial value.
    pub const EMPTY: Self = Self([0; BYTES]);
}

impl<const BYTES: usize> Deref for Storage<BYTES> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl<const BYTES: usize> DerefMut for Storage<BYTES> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

/// The buffer lengths that suit a byte budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// How many [`Group`]s. This bounds the number of words, at 16 each.
    pub groups: usize,
    /// The spill buffer's length in ids. This bounds the words' bytes and ids together.
    pub spill: usize,
}

impl Split {
    /// Divides `budget` bytes. What lies past the largest cache (75 MiB with `u32` ids, 46 MiB
    /// with `u16`) is left out.
    ///
    /// # Errors
    /// [`SizeError::BudgetTooSmall`] from 1 byte up to [`MIN_BUDGET`].
    pub const fn of<I: Id>(budget: usize) -> Result<Self, SizeError> {
        if budget != 0 && budget < MIN_BUDGET {
            return Err(SizeError::BudgetTooSmall { min: MIN_BUDGET });
        }
        Ok(Self::divide::<I>(budget))
    }

    const fn divide<I: Id>(budget: usize) -> Self {
        // The shares make the index and the spill buffer fill up together on English text. Other
        // scripts have longer records, so they fill the spill buffer first.
        let index_share = if size_of::<I>() == 2 { 10 } else { 5 }; // in 32nds
        let largest = MAX_SPILL_IDS * size_of::<I>() / (32 - index_share) * 32;
        let budget = if budget > largest { largest } else { budget };
        let groups = (budget * index_share).div_ceil(32 * size_of::<Group>());
        Self { groups, spill: (budget - groups * size_of::<Group>()) / size_of::<I>() }
    }
}

/// A cache's two buffers. Implement it to keep them somewhere of your own.
///
/// Both methods must return the same two slices every time, and only the cache may write to them.
/// Breaking that is memory-safe, but gives wrong ids.
pub trait Buffers {
    /// The type of the ids.
    type Id: Id;

    /// The groups and the spill buffer.
    fn parts(&self) -> (&[Group], &[Self::Id]);

    /// The same, to write to.
    fn parts_mut(&mut self) -> (&mut [Group], &mut [Self::Id]);
}

/// Buffers borrowed from the caller.
pub struct Borrowed<'a, I> {
    groups: &'a mut [Group],
    spill: &'a mut [I],
}

impl<'a, I: Id> Borrowed<'a, I> {
    /// Borrows two buffers of any content, for [`RawCache::with_buffers`](crate::RawCache::with_buffers).
    pub const fn new(groups: &'a mut [Group], spill: &'a mut [I]) -> Self {
        Self { groups, spill }
    }

    pub(crate) fn carve(bytes: &'a mut [u8]) -> Result<Self, SizeError> {
        Split::of::<I>(bytes.len())?;
        let (_, lines, _) = bytemuck::pod_align_to_mut::<u8, Group>(bytes);
        let split = Split::divide::<I>(size_of_val(lines));
        let (groups, rest) = lines.split_at_mut_checked(split.groups).sure();
        let spill = bytemuck::must_cast_slice_mut(rest).get_mut(..split.spill).sure();
        Ok(Self { groups, spill })
    }
}

impl<I: Id> Buffers for Borrowed<'_, I> {
    type Id = I;

    #[inline]
    fn parts(&self) -> (&[Group], &[I]) {
        (self.groups, self.spill)
    }

    #[inline]
    fn parts_mut(&mut self) -> (&mut [Group], &mut [I]) {
        (self.groups, self.spill)
    }
}
