//! Stand-ins for the operations that would link panic code into firmware.
//!
//! The compiler can prove few of our indexes to be in range, so we use `get` and mark the result
//! with [`Invariant`]. A debug build then panics if the reasoning was wrong.

/// For an `Option` that our own invariants keep from being `None`.
pub(crate) trait Invariant<T> {
    /// The same `Option`, to leave with `?`.
    fn assured(self) -> Option<T>;

    /// The value. A release build goes on with an empty one if there is none.
    fn sure(self) -> T
    where
        T: Default;
}

impl<T> Invariant<T> for Option<T> {
    #[inline(always)]
    #[cfg_attr(debug_assertions, track_caller)]
    fn assured(self) -> Self {
        debug_assert!(self.is_some(), "an invariant of wordcache-core is broken");
        self
    }

    #[inline(always)]
    #[cfg_attr(debug_assertions, track_caller)]
    fn sure(self) -> T
    where
        T: Default,
    {
        self.assured().unwrap_or_default()
    }
}

/// Copies `from` to `to[at..]`, if it fits. `copy_from_slice` keeps its panic when it is not inlined.
#[inline(always)]
pub(crate) fn copy_to<T: Copy>(to: &mut [T], at: usize, from: &[T]) -> Option<()> {
    let to = to.get_mut(at..)?.get_mut(..from.len())?;
    if crate::profile::SMALL {
        let mut index = 0;
        while let (Some(to), Some(from)) = (to.get_mut(index), from.get(index)) {
            *to = *from;
            index += 1;
        }
    } else {
        to.copy_from_slice(from);
    }
    Some(())
}

/// Moves the items from `from` on to the start. This is `copy_within` without its panic.
#[inline(always)]
pub(crate) fn move_to_start<T: Copy>(items: &mut [T], from: usize) -> Option<()> {
    for (to, from) in (from..items.len()).enumerate() {
        *items.get_mut(to)? = *items.get(from)?;
    }
    Some(())
}
