//! Each of the [passes](super::passes) for one *set* of sixteen words, in the order that they run.
//!
//! The compiler makes most of the vectors. For that a pass copies its inputs, works in one loop over
//! the sixteen, and stores whole arrays.

use core::array::from_fn;
use core::hint::{black_box, select_unpredictable};

use bytemuck::{Zeroable, must_cast_mut, must_cast_slice};

use crate::Id;
use crate::hash::{Hash, Hasher};
use crate::no_panic::Invariant;
use crate::simd::runs::{Offsets, Runs};
use crate::simd::text::Blocks;
use crate::simd::{
    BLOCK, Backend, Block, HALF, Line, SET, end_of_pass, half_of, nh_of_half, prefetch,
};
use crate::table::View;
use crate::table::group::{self, Group};
use crate::table::record::{self, COUNT_SHIFT, SHORT_HEADER};

/// Stands for the number of ids of a word whose record was not found.
pub(crate) const NOT_FOUND: u32 = u32::MAX;

/// The parts of a table that the passes read, as bytes.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a> {
    tags: Runs<&'a [u8], HALF>,
    slots: Runs<&'a [u8], 4>,
    records: Runs<&'a [u8], { SHORT_HEADER + BLOCK }>,
    groups: usize,
}

impl<'a> Bytes<'a> {
    #[inline(always)]
    pub(super) fn of<I: Id>(table: View<'a, I>) -> Self {
        let index = must_cast_slice(table.groups);
        Self {
            tags: Runs::new(index),
            slots: Runs::new(index),
            records: Runs::new(must_cast_slice(table.spill)),
            groups: table.groups.len(),
        }
    }
}

#[derive(Clone, Copy, Zeroable)]
#[cfg_attr(not(small), repr(align(64)))]
struct Aligned<T>(T);

/// What the passes note about one set.
#[derive(Clone, Copy, Zeroable)]
#[cfg_attr(not(small), repr(C, align(64)))]
pub(super) struct Set {
    /// The first and second half of each word, padded with zeros. The second is there only if `wide`.
    halves: [[Line; 4]; 2],
    /// [`Backend::nh`] of each word.
    sums: [u64; SET],
    /// 0 for a word that the passes cannot take.
    lens: [u32; SET],
    tags: [u32; SET],
    /// What was read for each word: its slot, and later the start of its record.
    read: [[u8; 4]; SET],
    /// The lanes that have each word's tag.
    lanes: [u16; SET],
    /// The bytes that were equal in the last comparison of each half.
    equal: [[u16; SET]; 2],
    /// Where each word's group is in the index.
    groups: Aligned<Offsets>,
    /// Where the next pass reads: in the text, the index or the spill buffer.
    offsets: Offsets,
    /// Whether any word is longer than a half.
    wide: bool,
}

impl Set {
    /// The hash of a word of the set, if the passes took it.
    #[inline(always)]
    pub(super) fn hash_of(&self, hasher: &Hasher, word: usize) -> Option<Hash> {
        let len = self.lens[word % SET];
        (len > 0).then(|| hasher.finish(self.sums[word % SET], len))
    }

    /// Whether any lane had the tag of a word that the passes took. If none did, the word is not stored.
    #[inline(always)]
    pub(super) fn had_candidates(&self, word: usize) -> bool {
        self.lanes[word % SET] != 0
    }

    /// Takes those of the first `count` spans that lie within the text and fit a block.
    #[inline(always)]
    pub(super) fn measure(
        &mut self,
        text: Blocks<'_>,
        starts: [u32; SET],
        ends: [u32; SET],
        count: u32,
    ) {
        let text_len = u32::try_from(text.bytes().len()).unwrap_or(u32::MAX);
        let (mut lens, mut wide) = ([0; SET], false);
        for (word, number) in (0..SET).zip(const { counting() }) {
            let (start, end) = (starts[word], ends[word]);
            let len = end.wrapping_sub(start);
            let taken =
                (number < count) & (start <= end) & (end <= text_len) & (len <= BLOCK as u32);
            lens[word] = if taken { len } else { 0 };
            wide |= lens[word] > HALF as u32;
        }
        (self.lens, self.offsets, self.wide) = (lens, Offsets::new(starts, text.whole()), wide);
        end_of_pass();
    }

    /// Copies the words, and starts on their hashes.
    #[inline(always)]
    pub(super) fn copy(
        &mut self,
        backend: impl Backend,
        keys: &[[u32; 4]; 2],
        text: Blocks<'_>,
        starts: &[u32; SET],
    ) -> Option<()> {
        let Self { halves, sums, lens, offsets, wide, .. } = self;
        let mut copying = Copying { backend, keys, halves, sums, lens, wide: *wide };
        // An offset was lowered if its word starts in the text's last block.
        let lowered = offsets
            .values()
            .into_iter()
            .zip(starts)
            .fold(false, |any, (offset, &start)| any | (offset != start));
        if !lowered && let Some(blocks) = offsets.pick(text.whole()) {
            copying.run(blocks);
            return Some(());
        }
        let (tail, inner) = (text.tail(), offsets.values());
        let text_len = u32::try_from(text.bytes().len()).unwrap_or(u32::MAX);
        let near_end = Offsets::new(
            from_fn(|word| starts[word].wrapping_add(BLOCK as u32).wrapping_sub(text_len)),
            tail,
        );
        // Loading each offset from memory is quicker than taking it out of the vector.
        black_box(&near_end);
        let (near_end, whole) = (near_end.pick(tail).assured()?, offsets.pick(text.whole()));
        let blocks: [&Block; SET] = match whole {
            Some(whole) => from_fn(|word| {
                select_unpredictable(inner[word] == starts[word], whole(word), near_end(word))
            }),
            None => from_fn(near_end),
        };
        copying.run(
            #[inline(always)]
            |word| blocks[word],
        );
        Some(())
    }

    /// Finishes the hashes.
    #[inline(always)]
    pub(super) fn hash(&mut self, hasher: &Hasher, table: Bytes<'_>) {
        let (sums, lens, hasher) = (self.sums, self.lens, *hasher);
        let hashes: [Hash; SET] = from_fn(|word| hasher.finish(sums[word], lens[word]));
        // Past 4 GiB this wraps to the wrong group, where the word is then not found.
        let groups = from_fn(|word| (hashes[word].group(table.groups) * size_of::<Group>()) as u32);
        self.groups.0 = Offsets::new(groups, table.tags);
        self.tags = from_fn(|word| hashes[word].tag().into());
        end_of_pass();
    }

    /// Starts loading the groups. The next pass alone would fill the CPU's vector queue as it waits.
    #[inline(always)]
    pub(super) fn prefetch(&mut self, table: Bytes<'_>) -> Option<()> {
        let tags = self.groups.0.pick(table.tags)?;
        (0..SET).for_each(|word| prefetch(tags(word)));
        Some(())
    }

    /// Compares each word's tag with those of its group.
    #[inline(always)]
    pub(super) fn match_tags(&mut self, backend: impl Backend, table: Bytes<'_>) -> Option<()> {
        let tags = self.groups.0.pick(table.tags)?;
        let equal: &mut [[u16; 4]; 4] = must_cast_mut(&mut self.lanes);
        for (four, equal) in equal.iter_mut().enumerate() {
            *equal =
                backend.equal_bytes(&backend.join(four, &tags), &backend.spread(four, &self.tags));
        }
        Some(())
    }

    /// Picks the first lane whose tag matched. With no match it is the last lane, whose record then
    /// fails the comparison.
    #[inline(always)]
    pub(super) fn choose_lanes(&mut self, table: Bytes<'_>) {
        let (equal, groups) = (self.lanes, self.groups.0.values());
        let slots = from_fn(|word| {
            // A float's exponent is the number of its highest bit, and every vector unit can convert.
            let lanes = i32::from(equal[word]) | 1 << (group::LANES - 1);
            let first = (((lanes & -lanes) as f32).to_bits() >> 23) - 127;
            groups[word] + group::slot_offset(first)
        });
        self.offsets = Offsets::new(slots, table.slots);
        end_of_pass();
    }

    /// Reads the slot of each chosen lane.
    #[inline(always)]
    pub(super) fn read_slots(&mut self, table: Bytes<'_>) -> Option<()> {
        let slots = self.offsets.pick(table.slots)?;
        self.read.iter_mut().enumerate().for_each(|(word, read)| *read = *slots(word));
        end_of_pass();
        Some(())
    }

    /// Gives the places that the slots hold.
    #[inline(always)]
    pub(super) fn follow_slots<I>(&mut self, table: Bytes<'_>, places: &mut [u32; SET]) {
        let slots = self.read.map(group::slot_in);
        self.offsets =
            Offsets::new(from_fn(|word| slots[word] * size_of::<I>() as u32), table.records);
        *places = slots;
        end_of_pass();
    }

    /// Reads the header of each record.
    #[inline(always)]
    pub(super) fn read_headers(&mut self, table: Bytes<'_>) -> Option<()> {
        let records = self.offsets.pick(table.records)?;
        for (word, read) in self.read.iter_mut().enumerate() {
            *read = *records(word).first_chunk()?;
        }
        end_of_pass();
        Some(())
    }

    /// Compares each word with the one in its record.
    #[inline(always)]
    pub(super) fn compare(&mut self, backend: impl Backend, table: Bytes<'_>) -> Option<()> {
        let records = self.offsets.pick(table.records)?;
        for half in 0..2 {
            let equal: &mut [[u16; 4]; 4] = must_cast_mut(&mut self.equal[half]);
            for (four, equal) in equal.iter_mut().enumerate() {
                let stored = backend.join(
                    four,
                    #[inline(always)]
                    |word| {
                        let [_, _, stored @ ..] = records(word);
                        half_of(stored, half)
                    },
                );
                *equal = backend.equal_bytes(&stored, &self.halves[half][four]);
            }
            if !self.wide {
                break;
            }
            // Otherwise all sixteen offsets are kept on the stack for a half that seldom comes.
            black_box(&self.offsets);
        }
        Some(())
    }

    /// Gives the place and number of each word's ids, or [`NOT_FOUND`].
    #[inline(always)]
    pub(super) fn conclude<I>(
        &self,
        table: Bytes<'_>,
        places: [u32; SET],
        ids: &mut [u32; SET],
        counts: &mut [u32; SET],
    ) {
        let (lens, headers, [first, second]) =
            (self.lens, self.read.map(u32::from_le_bytes), self.equal);
        // The offset of a record from here on was lowered, so other bytes were compared in its place.
        let compared = (table.records.count() / size_of::<I>()) as u32;
        *counts = from_fn(|word| {
            let (len, differ) =
                (lens[word], !(u32::from(first[word]) | u32::from(second[word]) << HALF));
            // The shift drops the bytes past the word's end, and with them any stale second half.
            let same = (differ << (len.wrapping_neg() % BLOCK as u32) == 0)
                & (len > 0)
                & (places[word] < compared)
                & (headers[word] & 0xFF == len);
            if same { (headers[word] & 0xFFFF) >> (8 + COUNT_SHIFT) } else { NOT_FOUND }
        });
        *ids = from_fn(|word| {
            places[word]
                + record::ids_offset::<I>(SHORT_HEADER, usize::from(lens[word] as u8)) as u32
        });
        end_of_pass();
    }
}

const fn counting() -> [u32; SET] {
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
}

/// The parts of a set that [`Set::copy`] uses, whichever way it reads the text.
struct Copying<'a, B> {
    backend: B,
    keys: &'a [[u32; 4]; 2],
    halves: &'a mut [[Line; 4]; 2],
    sums: &'a mut [u64; SET],
    lens: &'a [u32; SET],
    wide: bool,
}

impl<B: Backend> Copying<'_, B> {
    /// Copies each word from the block that starts with it.
    #[inline(always)]
    fn run<'t>(&mut self, block: impl Fn(usize) -> &'t Block) {
        let first = self.half(0, &block);
        let second = if self.wide {
            // As in `Set::compare`.
            black_box(&mut *self.sums);
            self.half(1, &block)
        } else {
            [nh_of_half(&self.keys[1], &[0; HALF]); SET]
        };
        *self.sums = from_fn(|word| first[word].wrapping_add(second[word]));
    }

    #[inline(always)]
    fn half<'t>(&mut self, half: usize, block: &impl Fn(usize) -> &'t Block) -> [u64; SET] {
        let (backend, mut words) = (self.backend, [[0; _]; 4]);
        for (four, words) in words.iter_mut().enumerate() {
            let bytes = backend.join(
                four,
                #[inline(always)]
                |word| half_of(block(word), half),
            );
            *words = backend.before::<false>(
                &bytes,
                (half * HALF) as u8,
                &backend.spread(four, self.lens),
            );
        }
        self.halves[half] = words;
        backend.nh_of_set(&self.keys[half], &words)
    }
}
