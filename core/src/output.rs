//! Where ids are written.

use crate::Id;
use crate::no_panic::copy_to;

/// A buffer for [`encode_to`](crate::RawCache::encode_to) that may be able to grow.
pub trait Output<I> {
    /// Returns the whole buffer, with its content kept.
    ///
    /// Make it at least `needed` ids long if you can. `wanted` is never less than `needed`: a buffer
    /// of that length lets the cache copy ids faster, so grow to it where that is cheap.
    fn room(&mut self, needed: usize, wanted: usize) -> &mut [I];
}

impl<I> Output<I> for &mut [I] {
    #[inline]
    fn room(&mut self, _needed: usize, _wanted: usize) -> &mut [I] {
        self
    }
}

/// Takes one word's ids from the model, straight into the output buffer.
///
/// Writing cannot fail. Ids that do not fit are counted, and the cache then reports the size it needs.
pub struct IdSink<'a, I> {
    out: &'a mut dyn Output<I>,
    /// One past the last id, which may be beyond the buffer.
    pub(crate) end: usize,
    /// Whether an id did not fit. The buffer may still grow later, and that must not hide it.
    lost: bool,
}

impl<'a, I: Id> IdSink<'a, I> {
    #[inline]
    pub(crate) fn new(out: &'a mut dyn Output<I>, start: usize) -> Self {
        Self { out, end: start, lost: false }
    }

    /// Appends one id.
    #[inline]
    pub fn push(&mut self, id: I) {
        self.extend_from_slice(&[id]);
    }

    /// Appends several ids.
    #[inline]
    pub fn extend_from_slice(&mut self, ids: &[I]) {
        let start = self.end;
        self.end = start.saturating_add(ids.len());
        self.lost |= copy_to(self.out.room(self.end, self.end), start, ids).is_none();
    }

    /// The ids from `start` on, if all of them fit.
    #[inline]
    pub(crate) fn since(&mut self, start: usize) -> Option<&[I]> {
        self.out.room(self.end, self.end).get(start..self.end).filter(|_| !self.lost)
    }
}

impl<I: Id> Extend<I> for IdSink<'_, I> {
    #[inline]
    fn extend<T: IntoIterator<Item = I>>(&mut self, ids: T) {
        let mut room: &mut [I] = &mut [];
        for id in ids {
            let next = self.end.saturating_add(1);
            if next > room.len() {
                room = self.out.room(next, next.saturating_add(16));
            }
            if let Some(place) = room.get_mut(self.end) {
                *place = id;
            } else {
                self.lost = true;
            }
            self.end = next;
        }
    }
}
