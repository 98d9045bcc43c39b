//! Telling which segments are worth storing.
//!
//! Storing a segment takes about as long as encoding it from cached words. So text that does not
//! repeat must never be stored.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The bits of a place that hold a [`Seen`]. The others are bits of the hash.
const SEEN: u32 = 0b111;

/// How often something has been seen, this time included.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Seen {
    /// It can never be stored, and so is not counted.
    Barred,
    Once,
    Twice,
    Thrice,
    Often,
}

/// How often each recent hash has been seen. A hash takes the place of any other with the same few
/// bits, and racing threads may lose a count: either only delays a store.
pub(super) struct Sightings(Box<[AtomicU32]>);

impl Sightings {
    pub(super) fn new(bytes: usize) -> Self {
        Self((0..(bytes / size_of::<AtomicU32>()).max(1)).map(|_| AtomicU32::new(0)).collect())
    }

    #[inline]
    pub(super) fn count(&self, hash: u64) -> Seen {
        let (place, name) = self.place(hash);
        let seen = match place.load(Relaxed) ^ name {
            // These two write nothing, so threads that share a passage can share its cache line.
            0 => return Seen::Barred,
            4 => return Seen::Often,
            1 => Seen::Twice,
            2 => Seen::Thrice,
            3 => Seen::Often,
            _ => Seen::Once,
        };
        place.store(name | seen as u32, Relaxed);
        seen
    }

    pub(super) fn bar(&self, hash: u64) {
        let (place, name) = self.place(hash);
        place.store(name | Seen::Barred as u32, Relaxed);
    }

    pub(super) fn clear(&self) {
        self.0.iter().for_each(|place| place.store(0, Relaxed));
    }

    #[inline]
    fn place(&self, hash: u64) -> (&AtomicU32, u32) {
        (&self.0[(((hash >> 32) * self.0.len() as u64) >> 32) as usize], hash as u32 & !SEEN)
    }
}
