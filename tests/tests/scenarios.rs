//! The fuzz scenarios as seeded property tests.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use wordcache_tests::Reach;

/// Runs a check on random inputs, and returns the share that reached hits and evictions.
fn thorough_share(cases: u32, check: fn(&[u8]) -> Reach) -> f64 {
    let config = Config {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Config::with_cases(cases)
    };
    let thorough = Cell::new(0.0);
    let property = |data: Vec<u8>| {
        let Reach { hit, eviction } = check(&data);
        thorough.set(thorough.get() + f64::from(hit && eviction));
        Ok(())
    };
    TestRunner::new(config).run(&vec(any::<u8>(), 0..600), property).unwrap();
    thorough.get() / f64::from(cases)
}

#[test]
fn pools_agree_with_the_bare_model() {
    assert!(thorough_share(300, wordcache_tests::pools::check) > 0.5);
}

#[test]
fn the_adapter_agrees_with_random_tokenizers() {
    assert!(thorough_share(1500, wordcache_tests::hf::check) > 0.5);
}

#[test]
fn the_prompt_cache_agrees_with_its_tokenizer() {
    assert!(thorough_share(300, wordcache_tests::prompts::check) > 0.5);
}

/// Each scenario asserts for itself. A crash that fuzzing finds becomes a seed, and so a test.
#[test]
fn every_fuzz_seed_passes_every_scenario() {
    let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz/seeds")).unwrap();
    let seeds: Vec<_> = seeds.map(|seed| std::fs::read(seed.unwrap().path()).unwrap()).collect();
    use portable::checks::{batches, collisions, cuts, operations};
    for check in [operations, collisions, batches, cuts] {
        assert!(seeds.iter().filter(|seed| check(seed).hit).count() > 0);
    }
    use wordcache_tests::{hf, pools, prompts};
    for check in [pools::check, hf::check, prompts::check] {
        assert!(seeds.iter().filter(|seed| check(seed).hit).count() > 0);
    }
}
