//! What must hold inside a table between any two calls.

use std::collections::{BTreeMap, BTreeSet};

use wordcache_core::Id;
use wordcache_core::hooks::RingState;

use super::Subject;

const SLOT: usize = 32;

/// The place in bytes, the chunk and the ids of each slot of the front that is in use.
pub(super) fn front_slots<I: Id>(
    cache: &Subject<I>,
) -> impl Iterator<Item = (usize, Vec<u8>, &[I])> {
    let bytes: &[u8] = bytemuck::cast_slice(cache.spill());
    let places = cache.front_space().unwrap_or_default().step_by(SLOT);
    places.filter(|&at| bytes[at] != 0).map(|at| {
        let (key, value) = bytes[at..at + SLOT].split_at(SLOT / 2);
        let chunk: Vec<u8> = key.iter().take_while(|&&byte| byte != 0).map(|byte| !byte).collect();
        assert!(key[chunk.len()..].iter().all(|&byte| byte == 0));
        let ids = bytemuck::cast_slice(&value[..value.len() - size_of::<I>()]);
        (at, chunk, &ids[..value[value.len() - 1].into()])
    })
}

pub(super) fn check<I: Id>(cache: &Subject<I>) {
    let [main, probation] = cache.rings();
    let between = main.space.end * size_of::<I>()..probation.space.start * size_of::<I>();
    let front = cache.front_space().unwrap_or(between.end..between.end);
    assert_eq!((main.space.start, between.start), (0, front.start));
    assert!(front.end <= between.end && between.end - front.end < SLOT);
    for (at, chunk, _) in front_slots(cache) {
        assert_eq!(cache.front_home(&chunk), Some(at), "a chunk is away from its home");
    }
    assert_eq!(probation.space.end, cache.spill().len());
    assert!(cache.is_full() || probation.laps.iter().all(|lap| lap.is_empty()));

    let mut records = BTreeMap::new();
    for RingState { space, laps: [this, last] } in [main, probation] {
        assert!(this.end <= space.end && last.start <= last.end && last.end <= space.end);
        assert!(this.end <= last.start || last.is_empty(), "the head passed the tail");
        for lap in [this, last] {
            let mut at = lap.start;
            while at < lap.end {
                let (word, size) = cache.record_at(at).expect("a ring holds whole records");
                records.insert(at, (word, size));
                at += size;
            }
            assert_eq!(at, lap.end, "the records fill their stretch exactly");
        }
    }

    let (mut words, mut bytes_used) = (BTreeSet::new(), 0);
    for (group, tag, slot) in cache.lanes() {
        if tag < 0x80 {
            assert!(slot >= 0xFF_0000, "a free lane may lead to a record");
            continue;
        }
        let &(word, size) = records.get(&slot).expect("a live lane leads to a record in a ring");
        assert_eq!((group, tag), cache.home(word));
        assert!(words.insert(word), "a word is stored twice");
        bytes_used += size * size_of::<I>() + 4;
    }
    assert_eq!((cache.stats().entries, cache.stats().bytes_used), (words.len(), bytes_used));
}

/// The batch path relies on this: until the table is full, the spill buffer is only appended to.
pub(super) fn check_nothing_moved<I: Id>(cache: &Subject<I>, written: &mut Vec<I>) {
    let [RingState { laps: [this, _], .. }, _] = cache.rings();
    if !cache.is_full() {
        assert!(cache.spill()[this.clone()].starts_with(written), "a record changed too early");
        *written = cache.spill()[this].to_vec();
    }
}
