//! The core through its public API.

use std::collections::HashMap;
use std::convert::Infallible;

use static_cell::ConstStaticCell;
use wordcache_core::*;

/// One id a byte, so that any confusion of words shows.
fn spell<I: Id + From<u8>>(word: &[u8], ids: &mut IdSink<'_, I>) -> Result<(), Infallible> {
    word.iter().for_each(|&byte| ids.push(byte.into()));
    Ok(())
}

/// Encodes the words as one batch, checks the ids, and returns how many went to the model.
fn misses(cache: &mut Cache<'_>, words: impl IntoIterator<Item = String>) -> u64 {
    let (mut text, mut spans) = (Vec::new(), Vec::new());
    for word in words {
        spans.push(text.len()..text.len() + word.len());
        text.extend(word.bytes());
    }
    let (before, words, mut calls) = (cache.stats(), spans.len() as u64, 0);
    let mut out = vec![0; text.len()];
    let mut batch = Batch::new(&text, spans);
    let written = cache.encode(&mut batch, &mut out, |word, ids| {
        calls += 1;
        spell(word, ids)
    });
    assert!(batch.is_done() && written == Ok(text.len()));
    assert!(out.iter().zip(&text).all(|(&id, &byte)| id == byte.into()));
    assert_eq!(cache.stats().hits - before.hits, words - calls);
    calls
}

fn numbered(prefix: &str, count: usize) -> impl Iterator<Item = String> + Clone {
    (0..count).map(move |n| format!("{prefix}{n}"))
}

#[test]
fn static_storage_needs_no_unsafe_and_is_used_whole() {
    static STORAGE: ConstStaticCell<Storage<4096>> = ConstStaticCell::new(Storage::EMPTY);
    let storage = STORAGE.take();
    assert_eq!(**storage, [0; 4096]);
    let mut cache = Cache::<u16>::new(storage, 0).unwrap();
    assert_eq!(cache.memory(), 4096);
    assert!(cache.insert(b"max", &[u16::MAX]));
    assert_eq!(cache.get(b"max"), Some(&[u16::MAX][..]));
}

#[test]
fn words_that_pack_alike_are_distinct_and_miss_over_dirty_memory() {
    let mut words = vec![vec![], b"a".to_vec(), b"a\0".to_vec()];
    words.extend((1..70).flat_map(|len| [vec![0; len], vec![0xFF; len]]));
    for dirt in [0, 0x80, 0xFF] {
        let mut memory = vec![dirt; 1 << 16];
        let mut cache = Cache::<u32>::new(&mut memory[1..], 0).unwrap();
        assert!(words.iter().all(|word| cache.get(word).is_none()));
        cache.extend(words.iter().zip(0..).map(|(word, n)| (word, [u32::MAX - n])));
        assert!(words.iter().zip(0..).all(|(word, n)| cache.get(word) == Some(&[u32::MAX - n])));
    }
}

#[test]
fn budgets_under_the_minimum_pass_through_or_are_refused() {
    let mut off = Cache::new(&mut [], 0).unwrap();
    assert_eq!(misses(&mut off, numbered("w", 100).chain(numbered("w", 100))), 200);
    assert_eq!((off.stats().bypassed, off.stats().entries, off.memory()), (200, 0, 0));
    let mut memory = [0; 2 * MIN_BUDGET];
    for budget in [1, MIN_BUDGET - 1] {
        let error = Cache::<u32>::new(&mut memory[..budget], 0).unwrap_err();
        assert_eq!(error, SizeError::BudgetTooSmall { min: MIN_BUDGET });
    }
    for offset in 0..64 {
        let mut cache = Cache::new(&mut memory[offset..][..MIN_BUDGET], 0).unwrap();
        assert_eq!(misses(&mut cache, ["a", "a"].map(String::from)), 1);
    }
}

#[test]
fn wrong_buffer_sizes_are_named() {
    let build = |groups, spill| {
        let (mut groups, mut spill) = (vec![Group::EMPTY; groups], vec![0u16; spill]);
        Cache::with_buffers(Borrowed::new(&mut groups, &mut spill), 0).map(|cache| cache.memory())
    };
    assert_eq!(build(0, 64), Err(SizeError::NoGroups));
    assert_eq!(build(1, 63), Err(SizeError::SpillTooSmall { min: 128 }));
    assert_eq!(build(1, 64), Ok(192));
    assert_eq!(build(1, 0xFF_0000), Ok(0x1FE_0040));
    assert_eq!(build(1, 0xFF_0001), Err(SizeError::SpillTooLarge { max: 0x1FE_0000 }));
}

#[test]
fn a_split_uses_its_budget_up_to_the_largest_cache() {
    assert_eq!(Split::of::<u16>(16 << 10), Ok(Split { groups: 80, spill: 5632 }));
    assert_eq!(Split::of::<u32>(6 << 20), Ok(Split { groups: 15_360, spill: 1_327_104 }));
    let (narrow, wide) =
        (Split::of::<u16>(usize::MAX).unwrap(), Split::of::<u32>(usize::MAX).unwrap());
    assert!(narrow.spill <= 0xFF_0000 && wide.spill <= 0xFF_0000);
    assert_eq!((narrow.groups * 64 + narrow.spill * 2) >> 20, 46);
    assert_eq!((wide.groups * 64 + wide.spill * 4) >> 20, 75);
}

#[test]
fn the_size_limits_are_as_stated() {
    let mut memory = vec![0; 256 << 10];
    let mut cache = Cache::<u32>::new(&mut memory, 0).unwrap();
    let (word, ids) = (vec![b'x'; MAX_WORD_BYTES + 1], vec![7; MAX_WORD_IDS + 1]);
    assert!(cache.insert(&word[1..], &ids[1..]));
    assert_eq!(cache.get(&word[1..]), Some(&ids[1..]));
    assert!(!cache.insert(&word, &[]) && !cache.insert(b"x", &ids));
    assert_eq!(misses(&mut cache, ["y".repeat(100_000), "y".repeat(100_000)]), 2);
    assert_eq!((cache.stats().bypassed, cache.stats().entries), (4, 1));
}

#[test]
fn a_twelfth_of_the_budget_is_stored_at_any_alignment() {
    fn holds<I: Id>(memory: &mut [u8]) {
        let (twelfth, mut cache) = (memory.len() / 12, Cache::<I>::new(memory, 0).unwrap());
        for id_bytes in [0, twelfth / 2, twelfth] {
            let ids = vec![I::zeroed(); (id_bytes / size_of::<I>()).min(MAX_WORD_IDS)];
            let word = vec![0; (twelfth - size_of_val(&ids[..])).min(MAX_WORD_BYTES)];
            assert!(cache.insert(&word, &ids), "{twelfth} bytes");
        }
    }
    let mut memory = vec![0; 257 << 10];
    for budget in (MIN_BUDGET..3000).chain((3000..256 << 10).step_by(997)) {
        for offset in [0, 1, 17, 33, 49] {
            holds::<u16>(&mut memory[offset..][..budget]);
            holds::<u32>(&mut memory[offset..][..budget]);
        }
    }
}

#[test]
fn extend_never_displaces_an_early_pair_with_a_late_one() {
    // Short words use up the index first, and long ones the spill buffer.
    for width in [1, 24] {
        let pair = |n: u32| (format!("{n:<width$}"), [n]);
        let mut memory = vec![0; 16 << 10];
        let mut cache = Cache::<u32>::new(&mut memory, 6).unwrap();
        cache.extend((0..300).map(pair));
        let early: Vec<Vec<u8>> = cache.iter().map(|(word, _)| word.to_vec()).collect();
        cache.extend((300..1000).cycle().take(5000).chain(1000..9000).map(pair));
        assert!(early.len() > 295 && early.iter().all(|word| cache.get(word).is_some()));
    }
}

#[test]
fn a_loop_over_more_words_than_fit_keeps_most_of_them() {
    fn hit_share<I: Id>(width: usize, excess: f64) -> f64 {
        let mut memory = vec![0; 256 << 10];
        let mut cache = Cache::<I>::new(&mut memory, 7).unwrap();
        let pass = |cache: &mut Cache<'_, I>, words: usize| {
            let hits = cache.stats().hits;
            for n in 0..words {
                if let Lookup::Miss(place) = cache.lookup(format!("{n:<width$}").as_bytes()) {
                    place.insert(&[I::zeroed()]);
                }
            }
            (cache.stats().hits - hits) as f64
        };
        pass(&mut cache, 40_000);
        let capacity = cache.stats().entries as f64;
        cache.clear();
        (0..10).map(|_| pass(&mut cache, (capacity * excess) as usize)).last().unwrap() / capacity
    }
    // The hits of one pass, as a share of the words that the cache holds.
    for width in [6, 12, 24, 60] {
        for (excess, least) in [(1.05, 0.9), (1.2, 0.85), (1.5, 0.85)] {
            let shares = [hit_share::<u16>(width, excess), hit_share::<u32>(width, excess)];
            assert!(shares.iter().all(|&share| share >= least), "{width}, {excess}: {shares:?}");
        }
    }
}

#[test]
fn neighbouring_words_are_kept_under_every_seed() {
    let han = ('\u{4E00}'..).take(8000).map(String::from).collect();
    let families: [Vec<String>; 4] = [
        han,
        numbered(" ", 8000).collect(),
        numbered("a_long_shared_prefix_", 8000).collect(),
        (0..8000).map(|n| format!("{n:04} and a shared suffix")).collect(),
    ];
    let mut memory = vec![0; 1 << 20];
    let seeds = (0..3000u64).map(|n| n.wrapping_mul(0xD134_2543_DE82_EF95));
    for seed in seeds.chain([4_689_828_116_826_445_341]) {
        for words in &families {
            let mut cache = Cache::<u32>::new(&mut memory, seed).unwrap();
            words.iter().for_each(|word| _ = cache.insert(word.as_bytes(), &[0]));
            assert!(cache.stats().entries >= 7990, "{seed}, {:?}: {cache:?}", words[0]);
        }
    }
}

#[test]
fn hot_words_outlast_a_flood_of_a_hundred_times_the_capacity() {
    let lost = |start_full: bool, seed: u64| {
        let mut memory = vec![0; 64 << 10];
        let mut cache = Cache::new(&mut memory, seed).unwrap();
        if start_full {
            misses(&mut cache, numbered("old", 10_000));
        }
        for _ in 0..3 {
            misses(&mut cache, numbered("hot", 100));
        }
        misses(&mut cache, numbered("once", 200_000));
        misses(&mut cache, numbered(&"x".repeat(100_000), 5));
        assert!(cache.stats().evictions > 190_000 && cache.stats().bytes_used <= 64 << 10);
        misses(&mut cache, numbered("hot", 100))
    };
    for start_full in [false, true] {
        // About one new word in a million matches another's ghost, and takes the place of a few.
        let mut lost: [u64; 7] = std::array::from_fn(|seed| lost(start_full, seed as u64));
        lost.sort();
        assert!(lost[3] == 0 && lost[6] <= 6, "{lost:?}");
    }
}

#[test]
fn a_new_working_set_replaces_an_old_one() {
    // First old words that are hot and use up the spill buffer, then cold ones that use up the lanes.
    let hot: Vec<String> = numbered("old", 1500).cycle().take(7500).collect();
    for (old, groups, still_missing) in [(hot, 160, 16), (numbered("", 5000).collect(), 128, 0)] {
        let (mut groups, mut spill) = (vec![Group::EMPTY; groups], vec![0; 14_000]);
        let mut cache = Cache::with_buffers(Borrowed::new(&mut groups, &mut spill), 2).unwrap();
        misses(&mut cache, old);
        // Too many for the probation ring, so only ghosts can bring them in.
        let rounds: Vec<u64> = (0..16).map(|_| misses(&mut cache, numbered("new", 800))).collect();
        assert!(rounds[15] <= still_missing, "{rounds:?}");
    }
}

#[test]
fn words_in_use_stay_while_others_come_and_go() {
    let mut memory = vec![0; 16 << 10];
    let mut cache = Cache::new(&mut memory, 3).unwrap();
    let mut lost = 0;
    for round in 0..200 {
        lost += misses(&mut cache, numbered("hot", 40));
        let passing = numbered("", 60).map(|word| format!("{round}:{word}"));
        misses(&mut cache, passing.flat_map(|word| [word.clone(), word]));
    }
    assert_eq!(lost, 40);
}

#[test]
fn statistics_and_messages_read_as_documented() {
    let mut memory = [0; 1024];
    let mut cache = Cache::new(&mut memory, 0).unwrap();
    assert_eq!(cache.stats().hit_rate(), 0.0);
    misses(&mut cache, ["secret"; 4].map(String::from));
    assert_eq!((cache.stats().hit_rate(), cache.stats().bytes_used), (0.75, 2 + 6 + 6 * 4 + 4));
    let debug = format!("{cache:?}");
    assert!(debug.contains("hits: 3") && !debug.contains("secret"));

    let error =
        cache.encode(&mut Batch::new(b"abc", [0..1, 2..4]), &mut [0; 8], spell).unwrap_err();
    assert_eq!(error.to_string(), "span 2..4 is not within a text of 3 bytes");
    let error = cache.get_or_compute(b"abc", &mut [0; 2], spell).unwrap_err();
    assert_eq!(error.to_string(), "the output buffer needs room for 3 ids");
    assert_eq!(SizeError::NoGroups.to_string(), "a cache needs at least one group");
}

#[test]
fn ids_that_a_growing_output_refused_are_not_cached() {
    /// Has no room the first time that any is needed.
    struct Reluctant(Vec<u32>, bool);
    impl Output<u32> for Reluctant {
        fn room(&mut self, needed: usize, _: usize) -> &mut [u32] {
            if needed > 0 && std::mem::replace(&mut self.1, true) {
                self.0.resize(needed, 0);
            }
            &mut self.0
        }
    }
    for extend in [false, true] {
        let mut memory = [0; 1024];
        let mut cache = Cache::new(&mut memory, 0).unwrap();
        let (mut batch, mut out) =
            (Batch::new(b"a", std::iter::once(0..1)), Reluctant(Vec::new(), false));
        let result = cache.encode_to(&mut batch, &mut out, |_, ids| {
            if extend {
                ids.extend([7])
            } else {
                ids.push(7)
            }
            Ok::<_, Infallible>(())
        });
        assert_eq!(
            (result, cache.get(b"a")),
            (Err(EncodeError::OutputTooSmall { needed: 1 }), None)
        );
    }
}

#[test]
fn an_insert_moves_at_most_eight_records() {
    let mut memory = vec![0; 8192];
    let mut cache = Cache::new(&mut memory, 4).unwrap();
    let places = |cache: &Cache<'_>| -> HashMap<Vec<u8>, usize> {
        cache.iter().map(|(word, _)| (word.to_vec(), word.as_ptr().addr())).collect()
    };
    let mut most = 0;
    for n in 0..1500 {
        // Small warm words everywhere, and now and then a large one to push many out at once.
        let word = if n % 50 == 0 { format!("{n:<180}") } else { n.to_string() };
        let before = places(&cache);
        if n % 400 > 300 {
            before.keys().for_each(|word| assert!(matches!(cache.lookup(word), Lookup::Hit(_))));
        }
        misses(&mut cache, [word.clone(), word.clone(), word]);
        let moved = places(&cache)
            .into_iter()
            .filter(|(word, at)| before.get(word).is_some_and(|was| was != at));
        most = most.max(moved.count());
    }
    assert_eq!(most, 8);
}

#[test]
fn a_large_word_in_use_displaces_many_small_cold_ones() {
    let mut memory = vec![0; 16 << 10];
    let mut cache = Cache::new(&mut memory, 5).unwrap();
    misses(&mut cache, numbered("old", 2000));
    misses(&mut cache, ["x".repeat(200), "x".repeat(200)]);
    misses(&mut cache, numbered("once", 2000));
    assert_eq!(misses(&mut cache, ["x".repeat(200)]), 0);
}
