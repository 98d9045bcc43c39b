//! What must hold inside a table between any two calls.

use std::collections::{BTreeMap, BTreeSet};

use super::Subject;
use crate::group::{LANE_BYTES, LANES, LIVE, MAX_SPILL_IDS};
use crate::{Buffers, Id, record};

pub(crate) fn check<I: Id>(cache: &Subject<I>) {
    let (groups, spill) = cache.buffers.parts();
    let state = &cache.state;
    assert_eq!((state.main.start, state.main.end), (0, state.probation.start));
    assert_eq!(state.probation.end, spill.len());
    assert!(state.full || state.probation.head == state.probation.start);

    let mut records = BTreeMap::new();
    for ring in [state.main, state.probation] {
        assert!(ring.start <= ring.head && ring.head <= ring.end);
        assert!(ring.tail <= ring.lap_end && ring.lap_end <= ring.end);
        assert!(ring.head <= ring.tail || ring.tail == ring.lap_end, "the head passed the tail");
        for (mut at, end) in [(ring.start, ring.head), (ring.tail, ring.lap_end)] {
            while at < end {
                let record = record::read(spill, at).expect("a ring holds whole records");
                records.insert(at, record);
                at += record.size;
            }
            assert_eq!(at, end, "the records fill their stretch exactly");
        }
    }

    let (mut words, mut bytes_used) = (BTreeSet::new(), 0);
    for (index, group) in groups.iter().enumerate() {
        for lane in 0..LANES {
            let (tag, slot) = (group.tags()[lane], group.slot(lane));
            if tag & LIVE == 0 {
                assert!(slot >= MAX_SPILL_IDS, "a free lane leads to a record");
                continue;
            }
            let record = records.get(&slot).expect("a live lane leads to a record in a ring");
            let hash = state.hasher.hash(record.word);
            assert_eq!((index, tag), (hash.group(groups.len()), hash.tag()));
            assert!(words.insert(record.word), "a word is stored twice");
            bytes_used += record.size * size_of::<I>() + LANE_BYTES;
        }
    }
    assert_eq!((state.stats.entries, state.stats.bytes_used), (words.len(), bytes_used));
}
