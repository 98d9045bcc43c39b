//! Fixed-width views into a slice, for one comparison each.
//!
//! Safe slicing compiles to between one and four, depending on the code around it. In the passes
//! that is a quarter of their time.

#![allow(unsafe_code)]

/// The runs of `N` items in a slice.
#[derive(Clone, Copy)]
pub(crate) struct Runs<S, const N: usize> {
    items: S,
    /// `at < count` means that `at + N <= items.len()`. Only the constructors set either field.
    count: usize,
}

impl<'a, T, const N: usize> Runs<&'a [T], N> {
    #[inline(always)]
    pub(crate) fn new(items: &'a [T]) -> Self {
        Self { count: items.len().saturating_sub(N - 1), items }
    }

    #[inline(always)]
    pub(crate) fn items(self) -> &'a [T] {
        self.items
    }

    #[inline(always)]
    pub(crate) fn get(self, at: usize) -> Option<&'a [T; N]> {
        // SAFETY: the `N` items from `at` are in the slice, and an array is laid out as its items.
        (at < self.count).then(|| unsafe { &*self.items.as_ptr().add(at).cast() })
    }
}

impl<'a, T, const N: usize> Runs<&'a mut [T], N> {
    #[inline(always)]
    pub(crate) fn new_mut(items: &'a mut [T]) -> Self {
        Self { count: Runs::<_, N>::new(items).count, items }
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, at: usize) -> Option<&mut [T; N]> {
        if at >= self.count {
            return None;
        }
        // SAFETY: as in `get`, and the result borrows `self`, which has the slice to itself.
        Some(unsafe { &mut *self.items.as_mut_ptr().add(at).cast() })
    }
}

#[cfg(test)]
mod tests {
    use super::Runs;

    #[test]
    fn a_run_is_there_exactly_when_it_fits() {
        let mut all = [1, 2, 3, 4, 5, 6];
        for (len, at) in (0..6).flat_map(|len| [0, 1, 2, 3, 4, usize::MAX].map(|at| (len, at))) {
            let expected: Option<[u16; 3]> =
                all[..len].get(at..).and_then(<[_]>::first_chunk).copied();
            assert_eq!(Runs::new(&all[..len]).get(at).copied(), expected);
            assert_eq!(Runs::new_mut(&mut all[..len]).get_mut(at).copied(), expected);
        }
    }
}
