//! Telling which segments are worth storing, and when it is worth looking for any.
//!
//! Storing a segment takes about as long as encoding it from cached words. So text that does not
//! repeat must never be stored, and should hardly be looked at.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The bits of a place that count sightings. The others are bits of the segment's hash.
const COUNT: u32 = 0b11;

/// How often each recent segment has been seen without being found. A segment takes the place of any
/// other with the same few bits of hash, and racing threads may lose a count: either only delays a store.
pub(super) struct Sightings(Box<[AtomicU32]>);

impl Sightings {
    pub(super) fn new(bytes: usize) -> Self {
        Self((0..(bytes / size_of::<AtomicU32>()).max(1)).map(|_| AtomicU32::new(0)).collect())
    }

    /// Counts a sighting, and returns how many there have been, up to 3.
    pub(super) fn count(&self, hash: u64) -> u32 {
        let place = &self.0[(((hash >> 32) * self.0.len() as u64) >> 32) as usize];
        let (known, name) = (place.load(Relaxed), hash as u32 & !COUNT);
        let count = if known & !COUNT == name { COUNT.min((known & COUNT) + 1) } else { 1 };
        place.store(name | count, Relaxed);
        count
    }
}

/// After this many bytes of new segments, a thread looks only now and then.
const PATIENCE: usize = 256 << 10;

/// It then looks at this many bytes in a row, and passes over [`PASSED`] times as many.
const LOOKED: usize = 8 << 10;
const PASSED: usize = 15;

/// Each byte that is reused pays for looking at this many that are not.
const EARNED: usize = 8;

/// One thread's record of whether looking for segments has been of use.
#[derive(Default)]
pub(crate) struct Interest {
    /// The bytes of new segments that no reuse has paid for.
    fruitless: usize,
    /// The bytes to pass over before looking again.
    resting: usize,
}

impl Interest {
    #[inline]
    pub(crate) fn is_resting(&self) -> bool {
        self.resting > 0
    }

    /// How many of the next `available` bytes to encode without looking for segments.
    #[inline]
    pub(crate) fn rest(&mut self, available: usize) -> usize {
        let bytes = self.resting.min(available);
        self.resting -= bytes;
        bytes
    }

    /// Notes a segment that was seen for the first time.
    #[inline]
    pub(crate) fn lose(&mut self, bytes: usize) {
        self.fruitless += bytes;
        if self.fruitless >= PATIENCE + LOOKED {
            (self.fruitless, self.resting) = (PATIENCE, PASSED * (self.fruitless - PATIENCE));
        }
    }

    /// Notes a segment that hit, or is worth storing.
    #[inline]
    pub(crate) fn gain(&mut self, bytes: usize) {
        (self.fruitless, self.resting) = (self.fruitless.saturating_sub(EARNED * bytes), 0);
    }
}
