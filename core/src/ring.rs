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

    /// Claims `size` of the free space, if there is that much.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline)]
    pub(crate) fn take(&mut self, size: usize) -> Option<usize> {
        let free_end = if self.tail < self.lap_end { self.tail } else { self.end };
        let at = self.head;
        (size <= free_end - at).then(|| {
            self.head += size;
            at
        })
    }

    /// The place of the oldest record, in a ring that holds one. Starts a lap when the last is used up.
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
