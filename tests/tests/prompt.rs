//! The prompt cache.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use tokenizers::{EncodeOptions, PaddingParams};
use wordcache::{CachedTokenizer, Encode, HfTokenizer, PromptConfig, PromptConfigError};
use wordcache_tests::hf::models;
use wordcache_tests::prompts::{Options, Rich};

const PLAIN: Options = Options { special: false, pad: false };

/// A user's own object-safe trait.
trait Router: Send + Sync {
    fn length(&self, input: &str) -> usize;
}

impl<F: Fn(&str) -> usize + Send + Sync> Router for F {
    fn length(&self, input: &str) -> usize {
        self(input)
    }
}

/// Options that count how often keys are compared.
#[derive(Clone, Default)]
struct Counted(Arc<AtomicUsize>);

impl Eq for Counted {}

impl PartialEq for Counted {
    fn eq(&self, _: &Self) -> bool {
        self.0.fetch_add(1, SeqCst);
        true
    }
}

impl Encode for dyn Router {
    type Encoding = usize;
    type Options = Counted;
    type Error = Infallible;

    fn encode(&self, input: &str, _: &Counted) -> Result<usize, Infallible> {
        Ok(self.length(input))
    }

    fn heap_size(&self, _: &usize) -> usize {
        0
    }

    fn batch_is_independent(&self, _: &Counted) -> bool {
        true
    }
}

fn router(length: impl Router + 'static) -> CachedTokenizer<Arc<dyn Router>> {
    CachedTokenizer::new(Arc::new(length))
}

fn with_entries(max_entries: usize) -> CachedTokenizer<Rich> {
    CachedTokenizer::with_config(
        Rich::default(),
        PromptConfig { max_entries, ..Default::default() },
    )
    .unwrap()
}

#[test]
fn a_hit_shares_a_result_that_outlives_the_cache() {
    let cache = with_entries(10);
    assert_eq!((cache.get("top secret", &PLAIN), cache.calls.load(SeqCst)), (None, 0));
    let first = cache.encode("top secret", &PLAIN).unwrap();
    let handle = cache.clone();
    let second =
        thread::spawn(move || handle.encode("top secret", &PLAIN).unwrap()).join().unwrap();
    assert!(Arc::ptr_eq(&first, &second) && cache.calls.load(SeqCst) == 1);
    assert!(!format!("{cache:?}").contains("secret") && cache.stats().hit_rate() == 0.5);
    cache.clear();
    drop(cache);
    assert_eq!(Ok(Arc::unwrap_or_clone(first)), Rich::default().encode("top secret", &PLAIN));
}

#[test]
fn options_are_part_of_the_key_in_either_order() {
    for order in [[false, true, false, true], [true, false, true, false]] {
        let cache = with_entries(10);
        for special in order {
            assert_eq!(
                cache.encode("a b", &Options { special, pad: false }).unwrap().len(),
                2 + usize::from(special)
            );
        }
        assert_eq!(cache.calls.load(SeqCst), 2);
    }
}

#[test]
fn zero_turns_it_off_and_contradictions_are_named() {
    let default = PromptConfig::default();
    for config in [
        PromptConfig { max_entries: 0, ..default },
        PromptConfig { max_bytes: 0, ..default },
        PromptConfig { max_entry_bytes: 0, ..default },
    ] {
        let cache = CachedTokenizer::with_config(Rich::default(), config).unwrap();
        assert_eq!(cache.encode("a", &PLAIN), cache.encode("a", &PLAIN));
        assert_eq!(
            (cache.calls.load(SeqCst), cache.stats().misses, cache.stats().entries),
            (2, 2, 0)
        );
    }
    let error =
        CachedTokenizer::with_config(Rich::default(), PromptConfig { max_bytes: 1, ..default })
            .unwrap_err();
    assert_eq!(error, PromptConfigError::EntryLargerThanCache);
}

#[test]
fn errors_and_panics_store_nothing_and_break_nothing() {
    let cache = with_entries(10);
    assert!(cache.encode("error", &PLAIN).is_err() && cache.encode("error", &PLAIN).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| cache.encode("panic", &PLAIN))).is_err());
    assert_eq!((cache.calls.load(SeqCst), cache.stats().entries), (3, 0));
    assert_eq!(cache.encode("a", &PLAIN).ok(), cache.get("a", &PLAIN));
}

#[test]
fn a_batch_sends_only_its_misses_unless_it_is_padded() {
    let cache = with_entries(10);
    cache.encode("a", &PLAIN).unwrap();
    cache.encode_batch(&["a", "b c", "a"], &PLAIN).unwrap();
    assert_eq!((cache.calls.load(SeqCst), cache.stats().hits), (2, 2));
    let padded = Options { pad: true, ..PLAIN };
    assert_eq!(cache.encode("a", &padded).unwrap().len(), 1);
    assert_eq!(cache.encode_batch(&["a", "b c"], &padded).unwrap()[0].len(), 2);
    assert_eq!(cache.encode("a", &padded).unwrap().len(), 1);
}

#[test]
fn an_encode_in_flight_blocks_no_one_and_is_not_stored_after_clear() {
    let barrier = Arc::new(Barrier::new(2));
    let inside = Arc::clone(&barrier);
    let cache = router(move |input: &str| {
        if input == "parked" {
            inside.wait();
            inside.wait();
        }
        input.len()
    });
    thread::scope(|scope| {
        let parked = scope.spawn(|| cache.encode("parked", &Counted::default()));
        barrier.wait();
        assert_eq!(cache.encode("other", &Counted::default()), Ok(5.into()));
        cache.clear();
        barrier.wait();
        assert_eq!(parked.join().unwrap(), Ok(6.into()));
    });
    assert_eq!((cache.stats().entries, cache.length("through")), (0, 7));
}

#[test]
fn racing_misses_all_compute_and_are_counted_as_one_entry() {
    let (barrier, alone) = (Barrier::new(8), router(str::len));
    let cache = router(move |input: &str| (barrier.wait(), input.len()).1);
    for input in (0..50).map(|n| n.to_string()) {
        thread::scope(|scope| {
            (0..8).for_each(|_| drop(scope.spawn(|| cache.encode(&input, &Counted::default()))))
        });
        alone.encode(&input, &Counted::default()).unwrap();
    }
    let stats = cache.stats();
    assert_eq!(
        (stats.misses, stats.evictions, stats.entries, stats.bytes),
        (400, 0, 50, alone.stats().bytes)
    );
    cache.clear();
    assert_eq!((cache.stats().entries, cache.stats().bytes), (0, 0));
}

#[test]
fn prompts_with_a_long_common_part_cost_few_comparisons() {
    let (head, options) = ("preamble ".repeat(6700), Counted::default());
    // One comparison a hit if they differ at the end. Otherwise each also meets the first prompt.
    for (tail, most) in [("", 512), (&head[..3000], 4 * 512)] {
        let cache = router(str::len);
        let prompts: Vec<String> = (0..512).map(|n| format!("{head}{n:03}{tail}")).collect();
        options.0.store(0, SeqCst);
        cache.encode_batch(&prompts, &options).unwrap();
        prompts.iter().for_each(|prompt| drop(cache.encode(prompt, &options)));
        assert_eq!((cache.stats().hits, cache.stats().entries), (512, 512));
        assert!((512..=most).contains(&options.0.load(SeqCst)));
    }
}

#[test]
fn it_hits_at_least_as_often_as_lru_on_zipf_and_with_scans() {
    for scans in [false, true] {
        let (cache, mut lru) = (with_entries(1000), lru::LruCache::new(1000.try_into().unwrap()));
        let (mut lru_hits, mut state) = (0, 1u64);
        for step in 0..100_000u64 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let zipf = 50_000f64.powf((state >> 11) as f64 / (1u64 << 53) as f64) as u64;
            let key = if scans && step % 10_000 < 2000 { 1_000_000 + step } else { zipf };
            lru_hits += u64::from(lru.put(key, ()).is_some());
            cache.encode(&key.to_string(), &PLAIN).unwrap();
        }
        assert!(cache.stats().hits >= lru_hits, "{:?} against {lru_hits}", cache.stats());
    }
}

#[test]
fn it_wraps_the_plain_tokenizer_and_the_adapter() {
    let file = models::llama3_file(&[" the"]);
    let tokenizer = tokenizers::from_str(&file.to_string()).unwrap();
    let (plain, adapted) = (
        CachedTokenizer::new(tokenizer.clone()),
        CachedTokenizer::new(HfTokenizer::new(tokenizer.clone())),
    );
    let batch = vec![" the", " the the", " the the the"];
    let padded = |params| EncodeOptions::default().with_padding(params);
    for options in [
        EncodeOptions::default(),
        padded(PaddingParams::fixed(5)),
        padded(PaddingParams::batch_longest()),
    ] {
        let expected: Vec<_> = tokenizer
            .encode(batch.clone(), &options)
            .wait()
            .unwrap()
            .into_iter()
            .map(Arc::new)
            .collect();
        assert_eq!(
            plain.encode(batch[0], &options).unwrap(),
            adapted.encode(batch[0], &options).unwrap()
        );
        assert_eq!(plain.encode_batch(&batch, &options).unwrap(), expected);
        assert_eq!(adapted.encode_batch(&batch, &options).unwrap(), expected);
    }
    assert_eq!((plain.stats().hits, adapted.stats().hits), (2, 2));
    assert_eq!(
        HfTokenizer::stats(&adapted).words.misses,
        1,
        "prompt misses fall through to the word cache"
    );
}

#[test]
fn it_works_while_its_thread_exits() {
    struct Farewell(CachedTokenizer<Rich>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.encode("a", &PLAIN).unwrap();
        }
    }
    thread_local!(static FAREWELL: std::cell::Cell<Option<Farewell>> = const { std::cell::Cell::new(None) });
    let cache = with_entries(10);
    let handle = cache.clone();
    let thread = thread::spawn(move || {
        FAREWELL.set(Some(Farewell(handle.clone())));
        handle.encode("a", &PLAIN).unwrap();
    });
    thread.join().unwrap();
    assert_eq!(cache.stats().hits, 1);
}

#[test]
fn a_full_cache_admits_a_new_working_set_by_its_third_pass() {
    let default = PromptConfig::default();
    let by_bytes = PromptConfig { max_entries: usize::MAX, max_bytes: 2 << 20, ..default };
    // What came before: one-off prompts, a set that was all hot, and one that was partly hot.
    let pasts: [&[_]; 3] =
        [&[(0..50_000, 1)], &[(0..10_000, 9)], &[(0..10_000, 1), (8500..10_000, 9)]];
    for (config, past) in [default, by_bytes].into_iter().flat_map(|c| pasts.map(|past| (c, past)))
    {
        for percent_of_capacity in [90, 100] {
            let cache = CachedTokenizer::with_config(Rich::default(), config).unwrap();
            let pass = |prompts: std::ops::Range<usize>| {
                let before = cache.stats().hits;
                prompts.for_each(|n| drop(cache.encode(&format!("{n:06}"), &PLAIN)));
                (cache.stats().hits - before) as usize
            };
            for (prompts, passes) in past {
                (0..*passes).for_each(|_| _ = pass(prompts.clone()));
            }
            let size = cache.stats().entries * percent_of_capacity / 100;
            let hits = [(); 3].map(|()| pass(100_000..100_000 + size));
            assert!(size > 3000 && hits[2] == size, "{hits:?} of {size} after {past:?}");
        }
    }
}

/// Serves as options and as a result. Comparing or dropping one panics while the flag is set.
#[derive(Clone)]
struct Touchy<'a>(&'a AtomicBool);

impl Eq for Touchy<'_> {}

impl PartialEq for Touchy<'_> {
    fn eq(&self, _: &Self) -> bool {
        assert!(!self.0.load(SeqCst), "in `Eq`");
        true
    }
}

impl Drop for Touchy<'_> {
    fn drop(&mut self) {
        assert!(!self.0.load(SeqCst), "in `Drop`");
    }
}

/// Its results are [`Touchy`] with this flag.
struct MakesTouchy<'a>(&'a AtomicBool);

impl<'a> Encode for MakesTouchy<'a> {
    type Encoding = Touchy<'a>;
    type Options = Touchy<'a>;
    type Error = Infallible;

    fn encode(&self, _: &str, _: &Touchy<'a>) -> Result<Touchy<'a>, Infallible> {
        Ok(Touchy(self.0))
    }

    fn heap_size(&self, _: &Touchy<'a>) -> usize {
        0
    }

    fn batch_is_independent(&self, _: &Touchy<'a>) -> bool {
        true
    }
}

#[test]
fn a_panic_in_eq_or_drop_breaks_nothing() {
    let (in_results, in_options) = (AtomicBool::new(false), AtomicBool::new(false));
    let config = PromptConfig { max_entries: 4, ..Default::default() };
    let cache = CachedTokenizer::with_config(MakesTouchy(&in_results), config).unwrap();
    let options = Touchy(&in_options);
    let encode = |input: &str| drop(cache.encode(input, &options));
    let fill = || {
        cache.clear();
        ["a", "b", "c", "d"].into_iter().for_each(encode);
        assert!(["a", "b", "c", "d"].iter().all(|input| cache.get(input, &options).is_some()));
        (cache.stats().entries, cache.stats().bytes)
    };
    let full = fill();
    let (hit, evict, clear) = (|| encode("a"), || encode("e"), || cache.clear());
    let cases: [(_, &dyn Fn(), _); 5] = [
        (&in_options, &hit, full),
        (&in_options, &evict, full),
        (&in_results, &evict, full),
        (&in_options, &clear, (0, 0)),
        (&in_results, &clear, (0, 0)),
    ];
    for (flag, call, left) in cases {
        flag.store(true, SeqCst);
        assert!(catch_unwind(AssertUnwindSafe(call)).is_err());
        flag.store(false, SeqCst);
        assert_eq!((cache.stats().entries, cache.stats().bytes), left);
        encode("f");
        assert!(cache.get("f", &options).is_some() && fill() == full);
    }
}
