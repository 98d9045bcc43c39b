//! Fixed-width views into a slice, for one comparison each.
//!
//! Safe slicing compiles to between one and four, depending on the code around it. In the passes
//! that is a quarter of their time.

#![allow(unsafe_code)]

use core::ptr;

use super::SET;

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
    pub(crate) fn count(self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(crate) fn get(self, at: usize) -> Option<&'a [T; N]> {
        // SAFETY: the `N` items from `at` are in the slice, and an array is laid out as its items.
        (at < self.count).then(|| unsafe { &*self.items.as_ptr().add(at).cast() })
    }
}

/// Set in a place that is in the second of two slices.
pub(crate) const SECOND: u32 = 1 << 31;

/// The run at each place, in one of two slices. `None` unless they are all there. Nothing branches on a
/// place, so this runs in vectors.
#[inline(always)]
pub(crate) fn pick_from_two<'a, T, const N: usize, const COUNT: usize>(
    slices: [Runs<&'a [T], N>; 2],
    places: &[u32; COUNT],
) -> Option<[&'a [T; N]; COUNT]> {
    let [first, second] = slices.map(|runs| runs.count.min(SECOND as usize) as u32);
    let is_there = |place: u32| (place < first) | (place ^ SECOND < second);
    if !places.iter().fold(true, |all, &place| all & is_there(place)) {
        return None;
    }
    // Taken as signed, a place in the second slice is `SECOND` too low, and its base makes up for that.
    let (first, second) =
        (slices[0].items.as_ptr(), slices[1].items.as_ptr().wrapping_add(SECOND as usize));
    let mut runs = [ptr::null(); COUNT];
    for (run, place) in runs.iter_mut().zip(places.map(|place| place as i32 as isize)) {
        *run = (if place < 0 { second } else { first }).wrapping_offset(place);
    }
    // SAFETY: each place is under the `count` of its slice, so the `N` items are in that slice.
    Some(runs.map(|run| unsafe { &*run.cast() }))
}

impl<'a, T, const N: usize> Runs<&'a mut [T], N> {
    #[inline(always)]
    pub(crate) fn new_mut(items: &'a mut [T]) -> Self {
        Self { count: Runs::<_, N>::new(items).count, items }
    }

    #[inline(always)]
    pub(crate) fn items_mut(&mut self) -> &mut [T] {
        self.items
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

/// An offset for each word of a set. Their bounds are checked all at once, in a vector.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Offsets {
    each: [u32; SET],
    /// No offset is over this. Only `new` sets either field, and all zeros keep that true.
    last: u32,
}

impl Offsets {
    /// Lowers each offset that is past the last of `runs` to that one.
    #[inline(always)]
    pub(crate) fn new<const N: usize>(mut each: [u32; SET], runs: Runs<&[u8], N>) -> Self {
        let last = u32::try_from(runs.count.saturating_sub(1)).unwrap_or(u32::MAX);
        each.iter_mut().for_each(|offset| *offset = last.min(*offset));
        Self { each, last }
    }

    #[inline(always)]
    pub(crate) fn values(&self) -> [u32; SET] {
        self.each
    }

    /// The run at each offset, by the word's number. `None` if they may not all be among `runs`.
    #[inline(always)]
    pub(crate) fn pick<'a, const N: usize>(
        &self,
        runs: Runs<&'a [u8], N>,
    ) -> Option<impl Fn(usize) -> &'a [u8; N]> {
        // SAFETY: no offset is over `last`, which is under `count`, so the `N` bytes are in the slice.
        let run = move |word: usize| unsafe {
            &*runs.items.as_ptr().add(self.each[word % SET] as usize).cast()
        };
        ((self.last as usize) < runs.count).then_some(run)
    }
}

#[cfg(test)]
mod tests {
    use super::{Offsets, Runs, SECOND, pick_from_two};

    #[test]
    fn two_slices_give_their_runs_only_if_all_are_there() {
        let two = [Runs::<_, 2>::new(&[1, 2, 3][..]), Runs::new(&[4, 5][..])];
        assert_eq!(pick_from_two(two, &[1, SECOND, 0]), Some([&[2, 3], &[4, 5], &[1, 2]]));
        for beyond in [2, SECOND - 1, SECOND + 1, u32::MAX] {
            assert_eq!(pick_from_two(two, &[0, beyond]), None);
        }
        assert_eq!(pick_from_two([Runs::new(&[]), two[1]], &[SECOND]), Some([&[4, 5]]));
    }

    #[test]
    fn offsets_pick_only_from_runs_that_hold_them_all() {
        let bytes = [1, 2, 3, 4, 5];
        let runs = |len: usize| Runs::<_, 3>::new(&bytes[..len]);
        let offsets = Offsets::new(core::array::from_fn(|word| word as u32), runs(5));
        let picked = offsets.pick(runs(5)).unwrap();
        assert_eq!([0, 1, 2, 15].map(|word| picked(word)[2]), [3, 4, 5, 5]);
        assert!(offsets.pick(runs(4)).is_none());
        assert!(Offsets::new([0; _], runs(2)).pick(runs(2)).is_none());
    }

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
