//! Publishing statistics through the `metrics` crate.
//!
//! Hits are counted by each thread alone. Now and then one of them adds up the totals and sends the
//! change since last time, so the gauges of all caches under one prefix sum.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use metrics::{Counter, Gauge};

/// A thread that only hits publishes once in this many calls.
const HITS_BETWEEN: u64 = 256;

/// A miss publishes, unless that was done within this time.
const PAUSE: Duration = Duration::from_millis(10);

/// Hits, misses, evictions and entries too large to store; then entries and bytes.
pub(crate) type Totals = ([u64; 4], [usize; 2]);

#[derive(Default)]
pub(crate) struct Meter(OnceLock<Mutex<Series>>);

struct Series {
    counters: [(Counter, u64); 4],
    gauges: [(Gauge, usize); 2],
    sent: Instant,
}

impl Meter {
    /// Registers with the current recorder. Later calls change nothing.
    pub(crate) fn start(&self, prefix: &str, too_large: &str) {
        let counter = |name| (metrics::counter!(format!("{prefix}_{name}_total")), 0);
        let gauge = |name| (metrics::gauge!(format!("{prefix}_{name}")), 0);
        self.0.get_or_init(|| {
            let counters = ["hits", "misses", "evictions", too_large].map(counter);
            Mutex::new(Series {
                counters,
                gauges: ["entries", "bytes"].map(gauge),
                sent: Instant::now(),
            })
        });
    }

    /// Publishes if it is time and no other thread is doing so. `calls` is the thread's own count.
    #[inline]
    pub(crate) fn tick(&self, calls: u64, missed: bool, totals: impl FnOnce() -> Totals) {
        let due = calls.is_multiple_of(HITS_BETWEEN);
        if (due || missed)
            && let Some(Ok(mut series)) = self.0.get().map(Mutex::try_lock)
            && (due || series.sent.elapsed() >= PAUSE)
        {
            series.send(totals());
        }
    }

    pub(crate) fn flush(&self, totals: impl FnOnce() -> Totals) {
        if let Some(series) = self.0.get() {
            // Read under the lock, so that older totals never follow newer ones.
            series.lock().unwrap_or_else(PoisonError::into_inner).send(totals());
        }
    }

    /// The last counts of a cache that is going away, and its share taken off the gauges.
    pub(crate) fn close(&self, totals: impl FnOnce() -> Totals) {
        self.flush(|| (totals().0, [0, 0]));
    }
}

impl Series {
    #[cold]
    fn send(&mut self, (counts, levels): Totals) {
        for ((counter, sent), count) in self.counters.iter_mut().zip(counts) {
            counter.increment(count.saturating_sub(std::mem::replace(sent, count)));
        }
        for ((gauge, sent), level) in self.gauges.iter_mut().zip(levels) {
            gauge.increment(level as f64 - std::mem::replace(sent, level) as f64);
        }
        self.sent = Instant::now();
    }
}
