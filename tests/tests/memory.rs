//! Memory, by a counting allocator. The count is for the whole process, so this is one test.

use std::alloc::System;
use std::sync::Arc;
use std::thread;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use tokenizers::EncodeOptions;
use wordcache::{CachedTokenizer, PoolConfig, PromptConfig, Rules, TextCacheBuilder, WordCache};
use wordcache_tests::hf::{self, models};
use wordcache_tests::prompts::{Options, Rich};
use wordcache_tests::toy;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn live_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

fn allocations() -> usize {
    ALLOCATOR.stats().allocations + ALLOCATOR.stats().reallocations
}

#[test]
fn memory_is_bounded_and_returned() {
    // Lets the test runner finish its own allocations.
    thread::sleep(std::time::Duration::from_millis(200));
    a_cache_allocates_its_budget_and_nothing_later();
    dropped_pools_leave_nothing_on_a_living_thread();
    a_thousand_threads_leave_a_pool_at_a_fixed_size();
    the_adapter_keeps_nothing_of_a_large_input();
    segments_stay_within_a_total_that_the_user_set();
    a_total_that_equals_the_default_covers_the_segments_too();
    counting_and_streaming_hold_no_ids();
    the_prompt_cache_reports_its_bytes_and_hits_without_allocating();
    the_prompt_cache_stays_under_max_bytes_as_its_prompts_change_size();
}

fn a_cache_allocates_its_budget_and_nothing_later() {
    let text = format!("{} {}", toy::numbers(0..300_000), "x".repeat(100_000));
    let mut out = Vec::with_capacity(toy::uncached(1, &text).len());
    drop(WordCache::<u32>::new(0)); // sets up the process's random seed
    for budget in [512, 1000, 65_537] {
        let before = live_bytes();
        let mut cache = WordCache::new(budget).unwrap();
        assert!((budget - 3..=budget).contains(&(live_bytes() - before)));
        let before = allocations();
        out.clear();
        cache
            .encode(&text, toy::spans(&text), &mut out, |word, ids| toy::model(1, word, ids))
            .unwrap();
        cache.clear();
        assert_eq!(allocations(), before);
    }
}

fn dropped_pools_leave_nothing_on_a_living_thread() {
    toy::misses(&toy::pool(4096, 2), 1, "a");
    let before = live_bytes();
    for _ in 0..1000 {
        toy::misses(&toy::pool(4096, 2), 1, "a");
    }
    assert_eq!(live_bytes(), before);
}

fn a_thousand_threads_leave_a_pool_at_a_fixed_size() {
    let pool = Arc::new(toy::pool(65_536, 4));
    let visit = || {
        let pool = Arc::clone(&pool);
        thread::spawn(move || toy::misses(&pool, 1, "a")).join().unwrap();
    };
    visit();
    let before = live_bytes();
    (0..1000).for_each(|_| visit());
    assert_eq!(live_bytes(), before);
    drop(pool);
    assert!(live_bytes() <= before - 65_536);
}

fn the_adapter_keeps_nothing_of_a_large_input() {
    let file = models::llama3_file(&["aa", " a"]);
    let tokenizer = hf::wrap(&tokenizers::from_str(&file.to_string()).unwrap(), 65_536);
    let encode = |text: &str| {
        tokenizer.encode_into(text, &EncodeOptions::default(), &mut Vec::new()).unwrap()
    };
    encode("a a");
    let before = live_bytes();
    for (unit, count) in [(" a", 2 << 20), ("a", 1 << 20)] {
        encode(&unit.repeat(count));
        assert!(live_bytes() <= before + 4096);
    }
}

fn segments_stay_within_a_total_that_the_user_set() {
    let (cache_budget, segments) = (64 << 10, 512 << 10);
    let limits =
        PoolConfig { cache_budget, total_budget: toy::cores() * cache_budget + 2 * segments };
    let mut ids = Vec::with_capacity(20_000);
    let before = live_bytes();
    let cached = toy::by_bytes(TextCacheBuilder::new(Rules::O200K).limits(limits));
    let empty = live_bytes();
    for seed in (0..200).flat_map(|seed| [seed; 3]) {
        ids.clear();
        cached.encode_into(&toy::prose(seed, 10_000), &mut ids).unwrap();
        assert!(
            live_bytes() - empty <= segments + (64 << 10),
            "only the tokenizer's own buffers come on top"
        );
    }
    let stats = cached.segment_stats();
    assert!(
        stats.evictions > 200 && (segments / 10 * 9..segments).contains(&stats.bytes),
        "{stats:?}"
    );
    drop(cached);
    assert!(live_bytes() <= before + 1024);
}

fn a_total_that_equals_the_default_covers_the_segments_too() {
    let limits = PoolConfig::default();
    let (before, cached) =
        (live_bytes(), toy::by_bytes(TextCacheBuilder::new(Rules::O200K).limits(limits)));
    // The caches of the other cores and the small ones are not made, so they must leave their room unused.
    let most = wordcache::DEFAULT_BUDGET + limits.total_budget / 4 + (340 << 10);
    for text in (0..).map(|seed| toy::prose(seed, 100_000)) {
        (0..4).for_each(|_| _ = cached.count(&text));
        assert!(live_bytes() - before <= most);
        if cached.segment_stats().evictions > 0 {
            break;
        }
    }
}

fn counting_and_streaming_hold_no_ids() {
    let cached = toy::by_bytes(TextCacheBuilder::new(Rules::O200K).segment_budget(0));
    let text = toy::prose(1, 4 << 20);
    assert_eq!(cached.count(&text), Ok(text.len()));
    let before = allocations();
    assert_eq!((cached.count(&text), cached.fits(&text, 3 << 20)), (Ok(text.len()), Ok(false)));
    assert_eq!(allocations(), before);

    let before = live_bytes();
    let bounded = |_: &[u32]| {
        assert!(live_bytes() <= before + (1 << 20));
        Ok(())
    };
    cached.stream().read_to_end(text.as_bytes(), bounded).unwrap();
}

fn the_prompt_cache_reports_its_bytes_and_hits_without_allocating() {
    for (words, prompts) in [(6, 3000), (25, 1000), (25, 30_000), (400, 5000)] {
        let prompt = |n: usize| toy::numbers(n + 10_000..n + 10_000 + words);
        let before = live_bytes();
        let cache = CachedTokenizer::new(Rich::default());
        (0..prompts).for_each(|n| drop(cache.encode(&prompt(n), &Options::default())));
        let (reported, real) = (cache.stats().bytes, live_bytes() - before);
        assert!(reported.abs_diff(real) <= real / 10, "{reported} reported, {real} allocated");

        let last = prompt(prompts - 1);
        let before = allocations();
        assert!(
            cache.get("absent", &Options::default()).is_none()
                && cache.get(&last, &Options::default()).is_some()
        );
        assert_eq!(allocations(), before);
    }
}

fn the_prompt_cache_stays_under_max_bytes_as_its_prompts_change_size() {
    for (max_entries, max_bytes) in [(10_000, 1 << 20), (usize::MAX, 4 << 20), (100, 20_000)] {
        let config = PromptConfig { max_entries, max_bytes, max_entry_bytes: max_bytes };
        let before = live_bytes();
        let cache = CachedTokenizer::with_config(Rich::default(), config).unwrap();
        let empty = live_bytes();
        for (length, prompts) in [(1, 60_000), (2000, 3000), (max_bytes / 30, 99), (1, 30_000)] {
            for n in 0..prompts {
                drop(cache.encode(&format!("{n}{}", "x".repeat(length)), &Options::default()));
                assert!(live_bytes() - before <= max_bytes, "{config:?} at {length} bytes");
            }
            assert!(live_bytes() - before > max_bytes / 10 * 8, "the limit is also used");
        }
        // The largest entries, up to and past what fits beside the cache's fixed parts.
        for length in (max_bytes / 2 - max_bytes / 20..max_bytes / 2).step_by(max_bytes / 5000) {
            drop(cache.encode(&"x".repeat(length), &Options::default()));
            assert!(live_bytes() - before <= max_bytes, "{config:?} at {length} bytes");
        }
        cache.clear();
        assert_eq!(live_bytes(), empty);
    }
}
