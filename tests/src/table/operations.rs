//! The calls for one word, against a plain map. A miss is allowed; wrong ids never are.

use std::collections::BTreeMap;

use arbitrary::{Result, Unstructured};

use super::{Subject, confusable_words, id_count, ids_for, invariants, subject};
use crate::Reach;
use wordcache_core::{EncodeError, Id, Lookup};

/// A sequence of gets, inserts, overwrites, abandoned inserts and clears.
pub fn operations(data: &[u8]) -> Reach {
    either_width(data, false)
}

/// The same, with hashes forced together.
pub fn collisions(data: &[u8]) -> Reach {
    either_width(data, true)
}

fn either_width(data: &[u8], collide: bool) -> Reach {
    let input = &mut Unstructured::new(data);
    let run = if input.arbitrary().unwrap_or(false) { run::<u16> } else { run::<u32> };
    run(input, collide).expect("exhausted input yields defaults")
}

struct Scenario<I> {
    cache: Subject<I>,
    truth: BTreeMap<Vec<u8>, Vec<I>>,
    reach: Reach,
    /// The main ring as it was at the last check, unless the table was full or has been cleared.
    written: Vec<I>,
}

fn run<I: Id>(input: &mut Unstructured<'_>, collide: bool) -> Result<Reach> {
    let cache = subject::<I>(input, collide)?;
    let mut scenario =
        Scenario { cache, truth: BTreeMap::new(), reach: Reach::default(), written: Vec::new() };
    let words = confusable_words(input)?;
    for step in 0..=u8::MAX {
        let word = input.choose(&words)?;
        let ids = ids_for::<I>(word, step, id_count(input.arbitrary()?));
        match input.int_in_range(0..=31)? {
            // First, so that even the shortest input fills the cache.
            0 | 1 => scenario.churn(step),
            2 => scenario.clear(),
            3..=9 => scenario.insert(word, ids),
            10..=13 => scenario.lookup(word, None),
            14..=23 => scenario.lookup(word, Some(ids)),
            _ => scenario.get_or_compute(word, ids, input.int_in_range(0..=20)?),
        }
        scenario.check(&words);
        if input.is_empty() {
            break;
        }
    }
    Ok(scenario.reach)
}

impl<I: Id> Scenario<I> {
    fn check(&mut self, words: &[Vec<u8>]) {
        invariants::check(&self.cache);
        invariants::check_nothing_moved(&self.cache, &mut self.written);
        assert_eq!(self.cache.iter().count(), self.cache.stats().entries);
        for (word, ids) in self.cache.iter() {
            assert_eq!(Some(ids), self.truth.get(word).map(Vec::as_slice));
            assert_eq!(self.cache.get(word), Some(ids));
        }
        for word in words {
            assert!(self.cache.get(word).is_none_or(|ids| *ids == self.truth[word]));
        }
        self.reach.note(&self.cache);
    }

    fn churn(&mut self, step: u8) {
        for n in 0..40 {
            let word = [0xC0, step, n];
            for _ in 0..=n % 3 {
                self.lookup(&word, Some(ids_for(&word, 0, usize::from(n % 5))));
            }
        }
    }

    fn clear(&mut self) {
        self.cache.clear();
        self.truth.clear();
        self.written.clear();
    }

    /// A word is there straight after its insert, unless it was too large and said so.
    fn inserted(&mut self, word: &[u8], ids: Vec<I>, stored: bool) {
        assert_eq!(self.cache.get(word), stored.then_some(&ids[..]));
        let small = word.len() + size_of_val(&ids[..]) + 10
            <= self.cache.rings()[1].space.len() * size_of::<I>();
        assert!(stored || !small, "a word under the limit was not stored");
        self.truth.insert(word.to_vec(), ids);
    }

    fn insert(&mut self, word: &[u8], ids: Vec<I>) {
        let (before, present) = (self.cache.stats(), self.cache.get(word).is_some());
        let stored = self.cache.insert(word, &ids);
        let after = self.cache.stats();
        assert_eq!(after.bypassed - before.bypassed, u64::from(!stored));
        let evicted = (after.evictions - before.evictions) as usize;
        assert_eq!(
            after.entries + evicted + usize::from(present),
            before.entries + usize::from(stored)
        );
        self.inserted(word, ids, stored);
    }

    fn lookup(&mut self, word: &[u8], ids: Option<Vec<I>>) {
        let (before, present) = (self.cache.stats(), self.cache.get(word).is_some());
        match (self.cache.lookup(word), ids) {
            (Lookup::Hit(found), _) => assert_eq!(found, self.truth[word]),
            (Lookup::Miss(place), Some(ids)) => {
                let stored = place.insert(&ids);
                self.inserted(word, ids, stored);
            }
            (Lookup::Miss(_), None) => {}
        }
        let after = self.cache.stats();
        assert_eq!(
            (after.hits - before.hits, after.misses - before.misses),
            (present.into(), (!present).into())
        );
    }

    fn get_or_compute(&mut self, word: &[u8], ids: Vec<I>, room: usize) {
        let present = self.cache.get(word).is_some();
        let fails = room == 20;
        let mut scratch = vec![I::zeroed(); room];
        let found = self.cache.get_or_compute(word, &mut scratch, |_, sink| {
            sink.extend(ids.iter().copied());
            if fails { Err(()) } else { Ok(()) }
        });
        let expected = match () {
            () if present => Ok(&self.truth[word][..]),
            () if fails => Err(EncodeError::Model(())),
            () if ids.len() > room => Err(EncodeError::OutputTooSmall { needed: ids.len() }),
            () => Ok(&ids[..]),
        };
        assert_eq!(found, expected);
        if expected.is_err() {
            assert_eq!(self.cache.get(word), None);
        } else if !present {
            self.inserted(word, ids, self.cache.get(word).is_some());
        }
    }
}
