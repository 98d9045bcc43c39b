//! The owned cache and the pool.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier, RwLock, mpsc};
use std::thread;

use rayon::prelude::*;
use wordcache::{EncodeError, MIN_BUDGET, Pool, PoolConfig, SizeError, WordCache};
use wordcache_tests::toy::{self, capped, cores, misses, numbers, pool};

const BUDGET: usize = 64 << 10;

/// Runs `job` while another thread is parked inside its model call, then lets that call finish.
fn while_parked(pool: &Pool, vocabulary: u32, job: impl FnOnce()) {
    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || {
            let result =
                pool.encode("parked", toy::spans("parked"), &mut Vec::new(), |word, ids| {
                    arrive.send(()).unwrap();
                    released.recv().unwrap_err();
                    toy::model(vocabulary, word, ids)
                });
            assert_eq!(result, Ok(()));
        });
        arrived.recv().unwrap();
        job();
        drop(release);
    });
}

#[test]
fn caches_and_pools_can_be_shared() {
    fn shareable<T: Send + Sync + std::fmt::Debug>(value: T) -> String {
        format!("{value:?}")
    }
    assert!(shareable(Pool::<u16>::default()).contains("caches: 0"));
    assert!(shareable(WordCache::<u32>::default()).contains("entries: 0"));
}

#[test]
fn seeds_differ_between_caches() {
    let order = || {
        let mut cache = WordCache::<u32>::new(BUDGET).unwrap();
        cache.extend((0..100u32).map(|n| (n.to_string(), [n])));
        cache.iter().map(|(_, ids)| ids[0]).collect::<Vec<_>>()
    };
    assert_ne!(order(), order());
}

#[test]
fn an_error_leaves_the_output_as_it_was_and_is_not_cached() {
    let mut cache = WordCache::new(BUDGET).unwrap();
    let mut out = vec![7];
    let result = cache.encode("ok bad", toy::spans("ok bad"), &mut out, |word, ids| {
        ids.push(1u32);
        if word == b"bad" { Err("no") } else { Ok(()) }
    });
    assert_eq!((result, out), (Err(EncodeError::Model("no")), vec![7]));
    assert_eq!((cache.get(b"ok"), cache.get(b"bad")), (Some(&[1][..]), None));
}

#[test]
fn a_huge_word_reaches_the_model_once() {
    assert_eq!(misses(&pool(BUDGET, 1), 1, &"x".repeat(1 << 20)), 1);
}

#[test]
fn zero_turns_the_pool_off_and_tiny_budgets_are_refused() {
    for (cache_budget, total_budget) in [(0, BUDGET), (BUDGET, 0)] {
        let off = Pool::new(PoolConfig { cache_budget, total_budget }).unwrap();
        assert_eq!(misses(&off, 1, "a a"), 2);
        let stats = off.stats();
        assert_eq!((stats.uncached_calls, stats.words.bypassed, stats.memory), (1, 2, 0));
    }
    for (cache_budget, total_budget) in [(1, BUDGET), (MIN_BUDGET - 1, BUDGET), (BUDGET, 1)] {
        let error = Pool::<u32>::new(PoolConfig { cache_budget, total_budget }).unwrap_err();
        assert_eq!(error, SizeError::BudgetTooSmall { min: MIN_BUDGET });
    }
    let uncapped = Pool::new(PoolConfig { cache_budget: MIN_BUDGET, total_budget: usize::MAX });
    assert_eq!(misses(&uncapped.unwrap(), 1, "a a"), 1);
}

#[test]
fn two_pools_on_one_thread_share_nothing_nor_does_a_replacement() {
    let (mut first, second) = (pool(BUDGET, 2), pool(BUDGET, 2));
    assert_eq!([misses(&first, 1, "a b"), misses(&second, 2, "a b")], [2, 2]);
    assert_eq!([misses(&first, 1, "a b"), misses(&second, 2, "a b")], [0, 0]);
    drop(first);
    first = pool(BUDGET, 2);
    assert_eq!(misses(&first, 3, "a b"), 2);
}

#[test]
fn each_thread_gets_its_own_cache_back() {
    let (pool, barrier) = (pool(BUDGET, 4), Barrier::new(4));
    let counts: Vec<[usize; 2]> = thread::scope(|scope| {
        let threads = [0, 100, 200, 300].map(|first| {
            let (pool, barrier, text) = (&pool, &barrier, numbers(first..first + 100));
            scope.spawn(move || [(); 2].map(|()| (misses(pool, 1, &text), barrier.wait()).0))
        });
        threads.map(|thread| thread.join().unwrap()).into()
    });
    assert_eq!(counts, [[100, 0]; 4]);
    let stats = pool.stats();
    assert_eq!((stats.caches, stats.memory), (4, 4 * BUDGET));
    assert_eq!((stats.words.hits, stats.words.misses, stats.words.entries), (400, 400, 400));
}

#[test]
fn an_exited_threads_cache_is_reused_warm() {
    let pool = Arc::new(pool(BUDGET, 8));
    for expected in [2, 0, 0, 0] {
        let pool = Arc::clone(&pool);
        assert_eq!(thread::spawn(move || misses(&pool, 1, "a b")).join().unwrap(), expected);
    }
    assert_eq!(pool.stats().caches, 1);
}

#[test]
fn a_parked_thread_holds_up_no_other() {
    let roomy = pool(BUDGET, 2);
    while_parked(&roomy, 1, || assert_eq!(misses(&roomy, 1, "a a"), 1));
    let capped = capped(1);
    while_parked(&capped, 1, || assert_eq!(misses(&capped, 1, "a a"), 2));
    assert_eq!(capped.stats().uncached_calls, 1);
    assert_eq!(misses(&capped, 1, "parked"), 0, "the idle cache is borrowed");
}

#[test]
fn clear_reaches_idle_caches_and_calls_in_flight() {
    let pool = pool(BUDGET, 2);
    misses(&pool, 1, "parked");
    while_parked(&pool, 1, || pool.clear());
    assert_eq!((pool.stats().words.entries, pool.stats().words.bytes_used), (0, 0));
    // Re-entry takes the other cache, so this visits both.
    pool.with(|cache| {
        assert_eq!(cache.get(b"parked"), None);
        assert_eq!(misses(&pool, 2, "parked"), 1);
    });
}

#[test]
fn a_panicking_model_leaves_the_pool_warm_and_the_output_whole() {
    let (pool, mut out) = (capped(1), vec![7]);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        pool.encode("a boom", toy::spans("a boom"), &mut out, |word, ids| {
            toy::model(1, word, ids).inspect(|()| assert_ne!(word, b"boom"))
        })
    }));
    assert!(outcome.is_err() && out == [7]);
    assert_eq!(pool.stats().words.misses, 2);
    assert_eq!([misses(&pool, 1, "a boom"), misses(&pool, 1, "a boom")], [1, 0]);
}

#[test]
fn five_hundred_and_twelve_threads_stay_under_the_cap() {
    let (pool, barrier, text) = (capped(4), Barrier::new(512), numbers(0..5));
    thread::scope(|scope| {
        for _ in 0..512 {
            scope.spawn(|| (barrier.wait(), misses(&pool, 1, &text), barrier.wait()));
        }
    });
    let stats = pool.stats();
    assert_eq!((stats.memory, stats.words.hits + stats.words.misses), (4 * MIN_BUDGET, 512 * 5));
    assert_eq!(stats.words.misses, (4 + stats.uncached_calls) * 5);
}

#[test]
fn rayon_workers_share_a_pool() {
    let (pool, text) = (Pool::default(), numbers(0..100));
    let total: usize = (0..1000).into_par_iter().map(|_| misses(&pool, 1, &text)).sum();
    let stats = pool.stats();
    assert_eq!(total, (stats.caches + stats.uncached_calls as usize) * 100);
    assert_eq!(stats.words.hits, 100_000 - total as u64);
}

/// The vocabulary changes under sixteen threads. An id may come from any vocabulary that was
/// current during its call, but never from one whose `clear` had returned before the call.
#[test]
fn sixteen_threads_agree_with_an_oracle_through_concurrent_clears() {
    // With caches to spare on a large machine, and with too few on any.
    agree_through_concurrent_clears(&pool(4096, 6));
    agree_through_concurrent_clears(&capped(6));
}

fn agree_through_concurrent_clears(pool: &Pool) {
    let (current, cleared) = (AtomicU32::new(0), AtomicU32::new(0));
    let work = |thread: usize| {
        for round in 0..1500 {
            if round % 100 == thread {
                let next = current.fetch_add(1, SeqCst) + 1;
                pool.clear();
                cleared.fetch_max(next, SeqCst);
            }
            let first = thread * 5 + round % 70;
            let text = format!("a a {}", numbers(first..first + 148));
            let (oldest, mut out) = (cleared.load(SeqCst), Vec::new());
            let model = |word: &[u8], ids: &mut wordcache::IdSink<'_, u32>| {
                toy::model(current.load(SeqCst), word, ids)
            };
            pool.encode(&text, toy::spans(&text), &mut out, model).unwrap();
            assert!(out.iter().all(|id| id >> 8 >= oldest), "an id outlived `clear`");
            assert_eq!(out.iter().map(|id| id & 0xFF).collect::<Vec<_>>(), toy::uncached(0, &text));
        }
    };
    thread::scope(|scope| (0..16).for_each(|thread| drop(scope.spawn(move || work(thread)))));
    let words = pool.stats().words;
    assert_eq!(words.hits + words.misses, 16 * 1500 * 150);
    assert!(words.hits > 0 && words.evictions > 0);
}

#[test]
fn large_budgets_leave_no_core_without_a_cache() {
    /// Holds `count` caches at once, as that many busy threads would.
    fn hold(pool: &Pool, count: usize) {
        if count > 0 {
            pool.with(|_| hold(pool, count - 1));
        }
    }
    for config in [
        PoolConfig { cache_budget: 32 << 20, ..Default::default() },
        PoolConfig { cache_budget: 1 << 30, total_budget: 1 << 30 },
        PoolConfig { cache_budget: usize::MAX, total_budget: MIN_BUDGET * cores() },
    ] {
        let pool = Pool::new(config).unwrap();
        hold(&pool, cores());
        let stats = pool.stats();
        assert_eq!((stats.caches, stats.uncached_calls), (cores(), 0), "{config:?}");
        assert!(stats.memory <= config.total_budget);
    }
}

#[test]
fn a_pool_works_while_its_thread_exits() {
    struct Farewell(Arc<Pool>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            misses(&self.0, 1, "a");
        }
    }
    thread_local!(static FAREWELL: std::cell::Cell<Option<Farewell>> = const { std::cell::Cell::new(None) });
    let pool = Arc::new(capped(1));
    let handle = Arc::clone(&pool);
    let thread = thread::spawn(move || {
        FAREWELL.set(Some(Farewell(Arc::clone(&handle))));
        misses(&handle, 1, "a");
    });
    thread.join().unwrap();
    assert_eq!(pool.stats().words.hits, 1);
}

/// The documented way to change a vocabulary. `misses` checks each id against the model in hand.
#[test]
fn replacing_the_pool_with_the_model_keeps_old_ids_out() {
    struct Tokenizer {
        vocabulary: u32,
        pool: Pool,
    }
    let load = |vocabulary| Arc::new(Tokenizer { vocabulary, pool: pool(4096, 4) });
    let current = RwLock::new(load(0));
    let take = || Arc::clone(&current.read().unwrap());
    let encode = |tokenizer: &Tokenizer| misses(&tokenizer.pool, tokenizer.vocabulary, "a b");

    // A request takes the old model before the change, and encodes after it.
    let late = take();
    *current.write().unwrap() = load(1);
    assert_eq!([encode(&late), encode(&take()), encode(&take())], [2, 2, 0]);

    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5000).for_each(|_| _ = encode(&take())));
        }
        (2..200).for_each(|vocabulary| *current.write().unwrap() = load(vocabulary));
    });
}
