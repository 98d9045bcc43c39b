//! A forked child can make every call, whatever the parent's other threads were doing.

#![cfg(unix)]

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use metrics::{Counter, CounterFn, Gauge, Histogram, Key, KeyName, Metadata, Recorder};
use metrics::{SharedString, Unit};
use tokenizers::EncodeOptions;
use wordcache::{CachedTokenizer, Encode, HfTokenizer, PromptConfig};
use wordcache_tests::hf::models;
use wordcache_tests::prompts::{Options, Rich};
use wordcache_tests::toy::{self, misses};

/// Runs `job` in a forked child, and fails if it panics or hangs there.
#[allow(unsafe_code)]
#[track_caller]
fn in_child(job: impl FnOnce()) {
    let mut status = -1;
    // SAFETY: the child runs only `job`, which needs nothing from other threads but the allocator,
    // and libc keeps that usable. It leaves through `_exit`, so it never returns to the test runner.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit(catch_unwind(AssertUnwindSafe(job)).is_err().into());
        }
        assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
    }
    assert_eq!(status, 0, "the child panicked (256) or hung ({})", libc::SIGALRM);
}

/// A place where one thread stops, so that the fork finds it there.
struct Gate {
    armed: AtomicBool,
    barrier: Barrier,
}

impl Gate {
    fn new() -> Arc<Self> {
        Arc::new(Self { armed: false.into(), barrier: Barrier::new(2) })
    }

    fn pass(&self) {
        if self.armed.swap(false, SeqCst) {
            self.barrier.wait();
            self.barrier.wait();
        }
    }

    /// Forks while another thread is stopped in `call`. The child gets `value` for itself, to drop.
    #[allow(unsafe_code)]
    fn fork_during<T: Sync>(&self, value: T, call: impl Fn(&T) + Sync, child: impl FnOnce(T)) {
        self.armed.store(true, SeqCst);
        thread::scope(|scope| {
            scope.spawn(|| call(&value));
            self.barrier.wait();
            // SAFETY: this is the child's only use of its copy of `value`. The thread that borrows
            // it does not exist there, and the child exits without dropping it again.
            let job = || child(unsafe { std::ptr::read(&value) });
            let outcome = catch_unwind(AssertUnwindSafe(|| in_child(job)));
            self.barrier.wait();
            outcome.unwrap();
        });
    }
}

/// Options that pass a gate when they are compared.
#[derive(Clone)]
struct Gated(Arc<Gate>);

impl Eq for Gated {}

impl PartialEq for Gated {
    fn eq(&self, _: &Self) -> bool {
        self.0.pass();
        true
    }
}

/// A recorder whose counters pass a gate when they are updated. Meanwhile they hold a lock that
/// registering needs.
#[derive(Clone)]
struct GatedRecorder(Arc<Gate>, Arc<Mutex<()>>);

impl CounterFn for GatedRecorder {
    fn increment(&self, _: u64) {
        let _held = self.1.try_lock();
        self.0.pass();
    }

    fn absolute(&self, _: u64) {}
}

impl Recorder for GatedRecorder {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, _: &Key, _: &Metadata<'_>) -> Counter {
        let _held = self.1.lock();
        Counter::from_arc(Arc::new(self.clone()))
    }

    fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::noop()
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }
}

struct Length;

impl Encode for Length {
    type Encoding = usize;
    type Options = Gated;
    type Error = Infallible;

    fn encode(&self, input: &str, _: &Gated) -> Result<usize, Infallible> {
        Ok(input.len())
    }

    fn heap_size(&self, _: &usize) -> usize {
        0
    }

    fn batch_is_independent(&self, _: &Gated) -> bool {
        true
    }
}

fn use_every_method<T: Encode>(cache: &CachedTokenizer<T>, options: &T::Options) {
    assert!(cache.encode("a", options).is_ok() && cache.encode_batch(&["b", "c"], options).is_ok());
    assert!(cache.get("c", options).is_some() && cache.stats().entries > 0);
    cache.flush_metrics();
    cache.clear();
    assert!(cache.get("c", options).is_none());
    assert!(cache.encode("a", options).is_ok() && cache.get("a", options).is_some());
}

#[test]
fn a_child_keeps_the_prompts_although_a_lookup_held_a_lock() {
    let (gate, cache) = (Gate::new(), CachedTokenizer::new(Length));
    let options = Gated(Arc::clone(&gate));
    cache.encode("a", &options).unwrap();
    gate.fork_during(
        cache,
        |cache| drop(cache.get("a", &options)),
        |cache| {
            assert_eq!(cache.get("a", &options), Some(1.into()));
            use_every_method(&cache, &options);
            in_child(|| assert!(cache.get("a", &options).is_some(), "so does a grandchild"));
        },
    );
}

#[test]
fn a_child_can_drop_a_prompt_cache_that_it_never_used() {
    let (gate, cache) = (Gate::new(), CachedTokenizer::new(Length));
    let options = Gated(Arc::clone(&gate));
    cache.encode("a", &options).unwrap();
    gate.fork_during(cache, |cache| drop(cache.get("a", &options)), drop);
}

#[test]
fn a_child_publishes_although_the_meter_and_the_recorder_were_locked() {
    let gate = Gate::new();
    metrics::with_local_recorder(&GatedRecorder(Arc::clone(&gate), Arc::default()), || {
        let cache = CachedTokenizer::new(Rich::default()).with_metrics("app");
        gate.fork_during(cache, CachedTokenizer::flush_metrics, |cache| {
            use_every_method(&cache, &Options::default());
        });
        gate.fork_during(toy::capped(1).with_metrics("app"), wordcache::Pool::clear, |pool| {
            assert_eq!([misses(&pool, 1, "a"), misses(&pool, 1, "a")], [1, 0]);
            pool.clear();
        });
    });
}

#[test]
fn a_child_replaces_a_cache_that_was_in_use_and_keeps_one_that_was_idle() {
    let (gate, pool) = (Gate::new(), toy::capped(1));
    misses(&pool, 1, "a b");
    in_child(|| assert_eq!(misses(&pool, 1, "a b"), 0));
    pool.clear();
    in_child(|| assert_eq!(misses(&pool, 2, "a b"), 2));
    gate.fork_during(
        pool,
        |pool| pool.with(|_| gate.pass()),
        |pool| {
            assert_eq!([misses(&pool, 1, "a"), misses(&pool, 1, "a")], [1, 0]);
            let stats = pool.stats();
            assert_eq!((stats.caches, stats.uncached_calls, stats.words.misses), (1, 0, 3));
        },
    );
}

#[test]
fn children_work_while_the_parent_inserts_clears_and_starts_threads() {
    let config = PromptConfig { max_entries: 50, ..Default::default() };
    let cache = CachedTokenizer::with_config(Rich::default(), config).unwrap().with_metrics("app");
    let (pool, done) = (toy::capped(2).with_metrics("app"), AtomicBool::new(false));
    let (texts, long) = (
        toy::by_bytes(wordcache::TextCacheBuilder::new(wordcache::Rules::O200K)),
        toy::prose(1, 3000),
    );
    let reuse = || (0..4).for_each(|_| assert_eq!(texts.count(&long), Ok(3000)));
    let burst = || {
        reuse();
        texts.clear();
        for n in 0..300 {
            cache.encode(&(n % 70).to_string(), &Options::default()).unwrap();
            misses(&pool, 1, &n.to_string());
        }
        cache.clear();
    };
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    thread::scope(|scope| drop(scope.spawn(burst)));
                }
            });
        }
        let job = || {
            reuse();
            assert!(texts.segment_stats().entries > 0);
            use_every_method(&cache, &Options::default());
            assert_eq!([misses(&pool, 1, "a"), misses(&pool, 1, "a")], [1, 0]);
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| (0..200).for_each(|_| in_child(job))));
        done.store(true, SeqCst);
        outcome.unwrap();
    });
}

#[test]
fn a_child_encodes_a_large_batch_as_its_parent_did() {
    tokenizers::parallelism::set_max_threads(3);
    let file = models::llama3_file(&[" the"]);
    let tokenizer = HfTokenizer::new(tokenizers::from_str(&file.to_string()).unwrap());
    let texts = vec![" the".repeat(3000); 4];
    let encode = || tokenizer.encode(texts.clone(), &EncodeOptions::default()).unwrap();
    let expected = encode();
    in_child(|| assert!(encode() == expected));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| in_child(|| assert!(encode() == expected)));
}
