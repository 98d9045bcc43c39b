//! The checks as seeded property tests.

use core::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::Reach;

const CASES: u32 = if cfg!(miri) { 2 } else { 600 };

/// Runs a check on random inputs, most of which must reach hits, evictions and a full ring.
fn holds(check: fn(&[u8]) -> Reach) {
    let config = Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    };
    let thorough = Cell::new(0);
    TestRunner::new(config)
        .run(&vec(any::<u8>(), 0..800), |data| {
            let reach = check(&data);
            thorough.set(thorough.get() + u32::from(reach.hit && reach.eviction && reach.full));
            Ok(())
        })
        .unwrap();
    assert!(thorough.get() >= CASES / 2, "only {} cases were thorough", thorough.get());
}

#[test]
fn operations_agree_with_a_map() {
    holds(super::operations);
}

#[test]
fn colliding_words_keep_their_own_ids() {
    holds(super::collisions);
}

#[test]
fn batches_agree_with_the_bare_model() {
    holds(super::batches);
}

#[test]
fn cut_words_keep_their_bpe_ids() {
    holds(super::cuts);
}
