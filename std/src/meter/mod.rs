//! Publishing statistics through the `metrics` crate.
//!
//! A call into the recorder would cost more than a cache hit does. So caches keep their own counts,
//! and now and then one thread *publishes*: it adds them up and passes them to the recorder.

mod names;
mod sums;

use std::ptr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use metrics::{Counter, Gauge};
use once_cell::race::OnceBox;

use self::names::Names;
#[cfg(feature = "prompt")]
pub(crate) use self::names::PROMPT;
pub(crate) use self::names::{SEGMENT, WORD};
use self::sums::Sum;
use crate::fork::{Lock, PerProcess, Process};

/// A thread publishes once in this many calls, even if they all hit.
const CALLS_BETWEEN: u64 = 256;

/// The least time between two publications that misses cause, and between two registrations that
/// hits or misses cause.
const PAUSE: Duration = Duration::from_millis(10);

const MAX_COUNTERS: usize = 5;

/// A cache's statistics, in the order of its [`Names`]. Counters that it has no name for are ignored.
pub(crate) struct Totals {
    pub(crate) counters: [u64; MAX_COUNTERS],
    pub(crate) gauges: [usize; 2],
}

/// Publishes one cache's statistics. It does nothing until it is started.
#[derive(Default)]
pub(crate) struct Meter(OnceBox<Started>);

struct Started {
    prefix: String,
    names: &'static Names,
    /// The [`current_recorder`] and the process at the start.
    recorder: usize,
    process: Process,
    /// The values last published.
    counters: [AtomicU64; MAX_COUNTERS],
    gauges: [(AtomicUsize, &'static Sum); 2],
    /// A thread holds this while it reads and publishes the totals, so that older totals never
    /// follow newer ones.
    handles: PerProcess<Lock<Handles>>,
    /// For a forked child that finds its parent's `handles` locked.
    first_handles: Handles,
}

/// What the recorder gave us to update the metrics through.
#[derive(Clone, Default)]
struct Handles {
    counters: Vec<Counter>,
    gauges: Vec<Gauge>,
    registered: Option<Instant>,
    published: Option<Instant>,
}

impl Meter {
    /// Describes and registers the metrics with the current recorder. Later calls change nothing.
    pub(crate) fn start(&self, prefix: &str, names: &'static Names) {
        self.0.get_or_init(|| Box::new(Started::new(prefix, names)));
    }

    /// Notes the end of a call, and publishes if that is due and no other thread is publishing.
    /// `calls` is the number of calls that this thread has counted.
    #[inline]
    pub(crate) fn tick(&self, calls: u64, missed: bool, totals: impl FnOnce() -> Totals) {
        let due = calls.is_multiple_of(CALLS_BETWEEN);
        if (due || missed)
            && let Some(started) = self.0.get()
            && let Some(mut handles) = started.handles().try_write()
            && (due || pause_is_over(handles.published))
        {
            if pause_is_over(handles.registered) {
                started.register_again(&mut handles);
            }
            started.publish(&mut handles, totals());
        }
    }

    /// Publishes now.
    pub(crate) fn flush(&self, totals: impl FnOnce() -> Totals) {
        if let Some(started) = self.0.get() {
            let mut handles = started.handles().write();
            started.register_again(&mut handles);
            started.publish(&mut handles, totals());
        }
    }

    /// Publishes the last counts of a cache that is being dropped, and takes it off the gauges.
    pub(crate) fn close(&self, totals: impl FnOnce() -> Totals) {
        self.flush(|| Totals { gauges: [0, 0], ..totals() });
    }
}

impl Started {
    fn new(prefix: &str, names: &'static Names) -> Self {
        for &(name, unit, description) in names.counters {
            metrics::describe_counter!(format!("{prefix}_{name}"), unit, description);
        }
        for (name, unit, description) in names.gauges {
            metrics::describe_gauge!(format!("{prefix}_{name}"), unit, description);
        }
        let (recorder, handles) = (current_recorder(), Handles::register(prefix, names));
        let sum = |name| Sum::of(recorder, &format!("{prefix}_{name}"));
        Self {
            prefix: prefix.into(),
            names,
            recorder,
            process: Process::current(),
            counters: Default::default(),
            gauges: names.gauges.map(|(name, ..)| (AtomicUsize::new(0), sum(name))),
            handles: PerProcess::new(Lock::new(handles.clone())),
            first_handles: handles,
        }
    }

    fn handles(&self) -> &Lock<Handles> {
        self.handles.get_or_inherit(|parent| {
            Lock::new(parent.try_read().as_deref().unwrap_or(&self.first_handles).clone())
        })
    }

    /// Gets new handles. A recorder may drop a metric that was idle, as the Prometheus exporter does
    /// after its `idle_timeout`, and updates through the old handle then go nowhere.
    ///
    /// The old handles stay in two cases: on a thread that sees another recorder than ours, and in
    /// a forked child, where the recorder's own locks may be stuck.
    #[cold]
    fn register_again(&self, handles: &mut Handles) {
        if self.process.is_current() && current_recorder() == self.recorder {
            *handles = Handles::register(&self.prefix, self.names);
        }
    }

    #[cold]
    fn publish(&self, handles: &mut Handles, totals: Totals) {
        for (at, counter) in handles.counters.iter().enumerate() {
            let count = totals.counters[at];
            counter.increment(count.saturating_sub(self.counters[at].fetch_max(count, Relaxed)));
        }
        for (at, gauge) in handles.gauges.iter().enumerate() {
            let ((share, sum), level) = (&self.gauges[at], totals.gauges[at]);
            sum.update(share.swap(level, Relaxed), level, gauge);
        }
        handles.published = Some(Instant::now());
    }
}

impl Handles {
    fn register(prefix: &str, names: &Names) -> Self {
        let full = |(name, ..): &names::Name| format!("{prefix}_{name}");
        Self {
            counters: names.counters.iter().map(|name| metrics::counter!(full(name))).collect(),
            gauges: names.gauges.iter().map(|name| metrics::gauge!(full(name))).collect(),
            registered: Some(Instant::now()),
            published: None,
        }
    }
}

/// The address of the recorder that this thread sees. `metrics` lends a recorder only for the
/// length of a call, so this is the only way to recognize it later.
fn current_recorder() -> usize {
    metrics::with_recorder(|recorder| ptr::from_ref(recorder).addr())
}

fn pause_is_over(since: Option<Instant>) -> bool {
    since.is_none_or(|since| since.elapsed() >= PAUSE)
}
