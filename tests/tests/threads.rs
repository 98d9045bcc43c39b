//! The threads that a large batch runs on. Their limit is for the whole process, so this is one test.

use std::process::Command;
use std::{env, fs, thread};

use tokenizers::EncodeOptions;
use tokenizers::parallelism::set_max_threads;
use wordcache::{HfTokenizer, PoolConfig};
use wordcache_tests::hf::models;

/// Set in the copy of this test that cannot start threads.
const NO_THREADS: &str = "WORDCACHE_TEST_NO_THREADS";

/// Encodes a large batch, and returns how many threads took part. Each makes a cache of its own.
fn threads_used() -> usize {
    let file = models::llama3_file(&[" the"]);
    let config = PoolConfig { cache_budget: 4096, total_budget: usize::MAX };
    let tokenizer = tokenizers::from_str(&file.to_string()).unwrap();
    let tokenizer = HfTokenizer::with_config(tokenizer, config).unwrap();
    let texts: Vec<_> = (0..200).map(|n| " the".repeat(3000 + n)).collect();
    let encodings = tokenizer.encode(texts, &EncodeOptions::default()).unwrap();
    assert!(encodings.iter().map(|encoding| encoding.len()).eq(3000..3200));
    tokenizer.stats().caches
}

/// Whether the adapter has started threads. Only Linux can tell.
fn has_own_workers() -> bool {
    let mut threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    threads.any(|thread| {
        fs::read_to_string(thread.path().join("comm"))
            .is_ok_and(|name| name.starts_with("wordcache-"))
    })
}

#[test]
fn a_batch_uses_the_threads_that_it_may_and_can() {
    if env::var_os(NO_THREADS).is_some() {
        set_max_threads(4);
        assert!(thread::Builder::new().spawn(|| ()).is_err());
        assert_eq!(threads_used(), 1);
        return;
    }
    let obeys_each_limit = || {
        for limit in [4, 2, 1] {
            set_max_threads(limit);
            // A helper may come too late for any one batch.
            let mut counts = (0..200).map(|_| threads_used()).inspect(|&n| assert!(n <= limit));
            assert!(counts.any(|count| count >= limit.min(2)));
        }
    };
    rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap().install(obeys_each_limit);
    assert!(!has_own_workers(), "inside a rayon pool, a batch runs on that pool");
    obeys_each_limit();
    assert_eq!(has_own_workers(), cfg!(target_os = "linux"));

    if cfg!(all(target_os = "linux", target_pointer_width = "64")) {
        // No thread can have a stack that is larger than the address space.
        let mut copy = Command::new(env::current_exe().unwrap());
        copy.env(NO_THREADS, "1").env("RUST_MIN_STACK", (1u64 << 60).to_string());
        let output = copy.arg("--test-threads=1").output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
