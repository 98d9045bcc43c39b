//! Spreading a batch over threads, on the terms that `tokenizers` sets for its own batches: never
//! more than `max_threads()` of them, and only the calling thread if others cannot be had.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use once_cell::race::OnceBox;
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use tokenizers::parallelism::max_threads;

use crate::fork::Process;

/// A batch is dealt out in about this many parts a thread, to even out texts of unequal length.
const PARTS_PER_THREAD: usize = 16;

/// How long to wait for a new worker to start. In a forked child it may never do so, because
/// starting a thread takes a lock inside `std` that may have been held at the fork.
const START_TIMEOUT: Duration = Duration::from_secs(2);

/// Maps `items` in order, on the calling thread and some helpers.
///
/// Inside a rayon pool the helpers are that pool's threads, unless this process was forked from
/// `origin`: the pool might then be the parent's, whose other threads do not exist here.
pub(super) fn map<T: Sync, R: Send>(
    items: &[T],
    origin: &Process,
    job: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let threads = max_threads();
    let part = (items.len() / threads / PARTS_PER_THREAD).max(1);
    let parts = Mutex::new(items.chunks(part).zip(results.chunks_mut(part)));
    let next_part = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some((items, results)) = next_part() {
            items.iter().zip(results).for_each(|(item, result)| *result = Some(job(item)));
        }
    };

    let in_pool = rayon::current_thread_index().is_some();
    if in_pool && origin.is_current() {
        let threads = threads.min(rayon::current_num_threads()).min(items.len());
        rayon::in_place_scope(|scope| share(scope, threads, &work));
    } else if !in_pool && let Some(workers) = workers(threads - 1) {
        workers.in_place_scope(|scope| share(scope, threads.min(items.len()), &work));
    } else {
        work();
    }
    results.into_iter().map(|result| result.expect("every part was taken")).collect()
}

/// Runs `work` on `threads` threads, of which the calling thread is one.
fn share<'a>(scope: &Scope<'a>, threads: usize, work: &'a (impl Fn() + Sync)) {
    (1..threads).for_each(|_| scope.spawn(|_| work()));
    work();
}

/// Our own pool of `count` workers, which all tokenizers share. Rayon's global pool will not do: it
/// panics if its threads cannot start, and in a forked child it waits for threads that are gone.
///
/// The workers belong to the first process that asks for them. Its forked children get `None`.
fn workers(count: usize) -> Option<Arc<ThreadPool>> {
    static OWNER: OnceBox<Process> = OnceBox::new();
    static WORKERS: Mutex<(usize, Option<Arc<ThreadPool>>)> = Mutex::new((0, None));

    if count == 0 || !OWNER.get_or_init(|| Box::new(Process::current())).is_current() {
        return None;
    }
    let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
    if workers.0 != count {
        let (started, starts) = mpsc::channel();
        // If the system refuses the threads, the next batch tries again.
        let pool = ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|number| format!("wordcache-{number}"))
            .start_handler(move |_| _ = started.send(()))
            .build()
            .ok()?;
        let running =
            (0..pool.current_num_threads()).all(|_| starts.recv_timeout(START_TIMEOUT).is_ok());
        *workers = (count, running.then(|| Arc::new(pool)));
    }
    workers.1.clone()
}
