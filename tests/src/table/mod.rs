//! Scenarios for the core. Each turns arbitrary bytes into calls, and panics on a fault.

mod batches;
mod cuts;
mod front;
mod image;
mod invariants;
mod operations;
mod text;

use arbitrary::{Result, Unstructured};
use wordcache_core::hooks::BACKENDS;
use wordcache_core::{Buffers, Group, Id, RawCache};

pub use self::batches::batches;
pub use self::cuts::cuts;
pub use self::front::front;
pub use self::image::images;
pub use self::operations::{collisions, operations};
pub use self::text::splitter;
use crate::Reach;

const MIN_SPILL_BYTES: usize = 128;

impl Reach {
    /// An eviction counts only once the spill buffer has filled, as records then start to move.
    fn note<I: Id>(&mut self, cache: &Subject<I>) {
        self.hit |= cache.stats().hits > 0;
        self.eviction |= cache.stats().evictions > 0 && cache.is_full();
    }
}

/// Buffers allocated to their exact size, so that a sanitizer sees one byte too many.
pub(crate) struct Exact<I>(Box<[Group]>, Box<[I]>);

impl<I: Id> Buffers for Exact<I> {
    type Id = I;

    fn parts(&self) -> (&[Group], &[I]) {
        (&self.0, &self.1)
    }

    fn parts_mut(&mut self) -> (&mut [Group], &mut [I]) {
        (&mut self.0, &mut self.1)
    }
}

pub(crate) type Subject<I> = RawCache<Exact<I>>;

/// An empty cache over dirty buffers, mostly small enough to fill at once.
fn subject<I: Id>(input: &mut Unstructured<'_>, collide: bool) -> Result<Subject<I>> {
    let groups = input.int_in_range(1..=4)?;
    let extra = input.choose(&[64, 500, 700, 1000, 3000]).copied()?;
    let spill = (MIN_SPILL_BYTES + input.int_in_range(0..=extra)?) / size_of::<I>();
    let mut buffers = Exact(vec![Group::EMPTY; groups].into(), vec![I::zeroed(); spill].into());
    let dirt: [u8; 3] = input.arbitrary()?;
    let bytes = bytemuck::cast_slice_mut::<_, u8>(&mut buffers.0);
    let bytes = bytes.iter_mut().chain(bytemuck::cast_slice_mut(&mut buffers.1));
    bytes.zip(dirt.into_iter().cycle()).for_each(|(byte, dirt)| *byte = dirt);

    let mut cache = RawCache::with_buffers(buffers, input.arbitrary()?).expect("valid sizes");
    cache.use_backend(input.choose_index(BACKENDS)?);
    if dirt[0].is_multiple_of(2) {
        cache.allow_tiny_front();
    }
    if collide {
        // Every hash equal; one group and one tag; one group; one tag.
        cache.keep_hash_bits(*input.choose(&[0, 0xFFFF_FFFF, 0xFF_FFFF_FFFF, !(0xFF << 32)])?);
    }
    Ok(cache)
}

/// A few words that are easy to confuse: each differs from an earlier one only in one byte, its
/// length or trailing NULs.
fn confusable_words(input: &mut Unstructured<'_>) -> Result<Vec<Vec<u8>>> {
    let mut words = vec![Vec::new()];
    for _ in 0..input.int_in_range(4..=24)? {
        let mut word = input.choose(&words)?.clone();
        match input.int_in_range(0..=7)? {
            0 => word.push(0),
            1 | 2 => word.push(input.arbitrary()?),
            3 if !word.is_empty() => *word.last_mut().expect("not empty") ^= 1,
            4 if !word.is_empty() => {
                let at = input.choose_index(word.len())?;
                word[at] ^= 0x80;
            }
            5 => word.resize(
                *input.choose(&[3, 7, 8, 15, 16, 31, 32, 33, 64, 254, 255])?,
                input.arbitrary()?,
            ),
            _ => word = input.arbitrary::<[u8; 2]>()?.into(),
        }
        words.push(word);
    }
    Ok(words)
}

/// `count` ids that use every bit of `I` and depend on all of `word` and `salt`.
fn ids_for<I: Id>(word: &[u8], salt: u8, count: usize) -> Vec<I> {
    let mix =
        |state: u32, &byte: &u8| (state ^ u32::from(byte)).wrapping_mul(0x0100_0193).rotate_left(7);
    let mut state = word.iter().fold(u32::from(salt) + 1, mix);
    let mut ids = vec![I::zeroed(); count];
    for byte in bytemuck::cast_slice_mut::<_, u8>(&mut ids) {
        state = mix(state, &1);
        *byte = state as u8;
    }
    ids
}

/// Mostly the few ids of real words, and otherwise a count at an edge of the format.
fn id_count(choice: u8) -> usize {
    const EDGES: [usize; 8] = [15, 16, 17, 32, 33, 63, 64, wordcache_core::MAX_WORD_IDS + 1];
    let choice = usize::from(choice);
    if choice < 224 { choice % 4 } else { EDGES[choice % 8] }
}
