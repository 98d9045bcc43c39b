//! The fuzz scenarios as seeded property tests.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use wordcache_tests::{Reach, hf, pools, prompts, table};

/// Runs a check on random inputs, and returns the share that reached hits and evictions.
fn thorough_share(cases: u32, check: fn(&[u8]) -> Reach) -> f64 {
    let config = Config {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        // The bytes are choices, so a shorter input is seldom a simpler case.
        max_shrink_iters: 0,
        ..Config::with_cases(cases)
    };
    let thorough = Cell::new(0.0);
    let property = |data: Vec<u8>| {
        let Reach { hit, eviction } = check(&data);
        thorough.set(thorough.get() + f64::from(hit && eviction));
        Ok(())
    };
    TestRunner::new(config).run(&vec(any::<u8>(), 0..800), property).unwrap();
    thorough.get() / f64::from(cases)
}

#[test]
fn operations_agree_with_a_map() {
    assert!(thorough_share(600, table::operations) > 0.5);
}

#[test]
fn colliding_words_keep_their_own_ids() {
    assert!(thorough_share(600, table::collisions) > 0.5);
}

#[test]
fn batches_agree_with_the_bare_model() {
    assert!(thorough_share(600, table::batches) > 0.5);
}

#[test]
fn the_front_agrees_with_a_map() {
    assert!(thorough_share(400, table::front) > 0.3);
}

#[test]
fn cut_words_keep_their_bpe_ids() {
    assert!(thorough_share(600, table::cuts) > 0.5);
}

#[test]
fn the_splitter_and_our_merges_agree_with_a_regex_and_plain_bpe() {
    assert!(thorough_share(400, table::splitter) > 0.5);
}

#[test]
fn images_give_the_right_ids_or_an_error_and_never_hang() {
    assert!(thorough_share(600, table::images) > 0.3);
}

#[test]
fn the_text_cache_agrees_with_random_tokenizers() {
    assert!(thorough_share(1000, hf::text_cache::check) > 0.3);
}

#[test]
fn segments_limits_and_streams_agree_with_the_whole_text() {
    assert!(thorough_share(600, hf::parts::check) > 0.2);
}

#[test]
fn pools_agree_with_the_bare_model() {
    assert!(thorough_share(300, pools::check) > 0.5);
}

#[test]
fn the_adapter_agrees_with_random_tokenizers() {
    assert!(thorough_share(1500, hf::check) > 0.5);
}

#[test]
fn the_prompt_cache_agrees_with_its_tokenizer() {
    assert!(thorough_share(300, prompts::check) > 0.5);
}

/// Each scenario asserts for itself. A crash that fuzzing finds becomes a seed, and so a test.
#[test]
fn every_fuzz_seed_passes_every_scenario() {
    let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz/seeds")).unwrap();
    let seeds: Vec<_> = seeds.map(|seed| std::fs::read(seed.unwrap().path()).unwrap()).collect();
    let core = [
        table::operations,
        table::collisions,
        table::batches,
        table::cuts,
        table::front,
        table::splitter,
        table::images,
    ];
    for check in core.into_iter().chain([
        pools::check,
        hf::check,
        hf::text_cache::check,
        hf::parts::check,
        prompts::check,
    ]) {
        assert!(seeds.iter().filter(|seed| check(seed).hit).count() > 0);
    }
}
