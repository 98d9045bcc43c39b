//! What this project's tests and fuzz targets need from inside a cache. Not a stable API.

use core::ops::Range;

use crate::simd::{Backend, Baseline, Cpu, short_key};
use crate::table::group::LANES;
use crate::{Buffers, RawCache, Rules};

/// Whether the crate was built with the `small` profile.
pub const SMALL: bool = crate::profile::SMALL;

/// The number of backends that [`RawCache::use_backend`] tells apart.
pub const BACKENDS: usize = Cpu::KINDS;

/// The length of the first word of a chunk, if the rules prove it.
pub fn first_word_len(rules: &Rules, chunk: &str) -> Option<usize> {
    rules.words.first_len(Baseline, chunk.as_bytes(), || Baseline.padded_line(chunk.as_bytes()))
}

/// One ring of the spill buffer.
#[derive(Clone, Debug)]
pub struct RingState {
    /// All of its space.
    pub space: Range<usize>,
    /// The records written in this lap, and those that are left of the last.
    pub laps: [Range<usize>; 2],
}

impl<B: Buffers> RawCache<B> {
    /// Keeps only these bits of each hash, to force collisions. The cache must be empty.
    pub fn keep_hash_bits(&mut self, mask: u64) {
        self.state.hasher.keep = mask;
    }

    /// Runs the batch path on this backend, or on the best one if the CPU lacks it.
    pub fn use_backend(&mut self, index: usize) {
        self.state.cpu = Cpu::nth(index);
    }

    /// Lets even a tiny cache have a front.
    pub fn allow_tiny_front(&mut self) {
        self.state.min_slots = 2;
    }

    /// Where the front lies in the spill buffer, in bytes.
    pub fn front_space(&self) -> Option<Range<usize>> {
        self.state.front().map(|front| front.space())
    }

    /// Where the slot for this chunk of up to 16 bytes starts, in bytes.
    pub fn front_home(&self, chunk: &[u8]) -> Option<usize> {
        Some(self.state.front()?.slot_of(short_key(&Baseline.padded_block(chunk), chunk.len())))
    }

    /// Whether the main ring has filled.
    pub fn is_full(&self) -> bool {
        self.state.full
    }

    /// The spill buffer.
    pub fn spill(&self) -> &[B::Id] {
        self.view().spill
    }

    /// The main ring and the probation ring.
    pub fn rings(&self) -> [RingState; 2] {
        [self.state.main, self.state.probation].map(|ring| RingState {
            space: ring.start..ring.end,
            laps: [ring.start..ring.head, ring.tail..ring.lap_end],
        })
    }

    /// The word and the size of the record at this place.
    pub fn record_at(&self, at: usize) -> Option<(&[u8], usize)> {
        self.view().record(at).map(|record| (record.word, record.size))
    }

    /// The group, tag and slot of every lane.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, u8, usize)> {
        self.view().groups.iter().enumerate().flat_map(|(index, group)| {
            (0..LANES).map(move |lane| (index, group.tags()[lane], group.slot(lane)))
        })
    }

    /// The group and tag that this word gets.
    pub fn home(&self, word: &[u8]) -> (usize, u8) {
        let hash = self.state.hash(word);
        (hash.group(self.view().groups.len()), hash.tag())
    }
}
