//! First-in, first-out space for records of any size.

/// A stretch of the spill buffer, written in laps.
///
/// ```text
/// start .. this lap .. head .. free .. tail .. last lap .. lap_end .. unused .. end
/// ```
#[derive(Clone, Copy)]
pub(crate) struct Ring {
    pub(crate) start: usize,
    pub(crate) head: usize,
    pub(crate) tail: usize,
    pub(crate) lap_end: usize,
    pub(crate) end: usize,
}

impl Ring {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start, head: start, tail: start, lap_end: start, end }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.end - self.start
    }

    /// Gives up the space from `end` on, in a ring that is on its first lap. `None` if that holds records.
    pub(crate) fn end_at(&mut self, end: usize) -> Option<()> {
        (self.head <= end).then(|| *self = Self { tail: end, lap_end: end, end, ..*self })
    }

    /// Claims `size` of the free space, if there is that much. The new record is the youngest, or
    /// with `as_oldest` the next to be freed.
    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline)]
    pub(crate) fn take(&mut self, size: usize, as_oldest: bool) -> Option<usize> {
        if self.tail == self.lap_end {
            (self.tail, self.lap_end) = (self.end, self.end);
        }
        if size > self.tail - self.head {
            return None;
        }
        if as_oldest {
            self.tail -= size;
            return Some(self.tail);
        }
        self.head += size;
        Some(self.head - size)
    }

    /// The place of the oldest record, in a ring that holds one. If nothing is left of the last lap,
    /// this lap becomes the last, and writing starts again at the ring's start.
    #[inline]
    pub(crate) fn oldest(&mut self) -> usize {
        if self.tail == self.lap_end {
            *self = Self { lap_end: self.head, ..Self::new(self.start, self.end) };
        }
        self.tail
    }

    /// Frees the oldest record, whose size this is.
    #[inline]
    pub(crate) fn release(&mut self, size: usize) {
        self.tail += size;
    }
}
