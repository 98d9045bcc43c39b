//! Taking turns when more threads run than there are caches.
//!
//! A thread that finds every cache busy sleeps, which gives its core to one that has a cache, and then
//! looks again. While any thread waits, each running one joins them after a short turn, so none starves.
//! There is no lock and no waking up, so a call pays one load for this when nobody waits.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a thread keeps calling while others wait.
const TURN: Duration = Duration::from_millis(2);

/// A waiting thread sleeps this long for each that waits, so together they look this often.
const NAP: Duration = Duration::from_micros(50);

/// With no call ending for this long, the holders may be stuck, and a thread stops waiting. It is well
/// over the time for which a busy machine keeps a thread off its cores.
const PATIENCE: Duration = Duration::from_millis(20);

/// It waits as long again as its own text might take without a cache, at this many ns a byte.
const NANOS_PER_BYTE: u64 = 200;

thread_local! {
    /// When this thread first saw others waiting, since it last waited itself.
    static TURN_START: Cell<Option<Instant>> = const { Cell::new(None) };
}

#[derive(Default)]
pub(super) struct Turns {
    waiting: AtomicUsize,
    /// One more than the progress at which a thread last gave up. Until that moves on, none waits.
    stalled_at: AtomicU64,
}

impl Turns {
    /// Whether this thread is to wait before its next call, to let another have a turn.
    #[inline]
    pub(super) fn must_yield(&self) -> bool {
        self.waiting.load(Relaxed) > 0 && turn_is_over()
    }

    /// Waits until `take` gives something, or until `progress` has stood still for too long.
    #[cold]
    pub(super) fn wait<T>(
        &self,
        bytes: usize,
        take: impl Fn() -> Option<T>,
        progress: impl Fn() -> u64,
    ) -> Option<T> {
        TURN_START.set(None);
        let patience =
            PATIENCE + Duration::from_nanos((bytes as u64).saturating_mul(NANOS_PER_BYTE));
        let (mut seen, mut since) = (progress(), Instant::now());
        if self.stalled_at.load(Relaxed) == seen + 1 {
            return take();
        }
        self.waiting.fetch_add(1, Relaxed);
        let taken = loop {
            std::thread::sleep(NAP * self.waiting.load(Relaxed).min(1000) as u32);
            if let Some(taken) = take() {
                break Some(taken);
            }
            let now = progress();
            if now != seen {
                (seen, since) = (now, Instant::now());
            } else if since.elapsed() > patience {
                self.stalled_at.store(seen + 1, Relaxed);
                break None;
            }
        };
        self.waiting.fetch_sub(1, Relaxed);
        taken
    }
}

#[cold]
fn turn_is_over() -> bool {
    let start = TURN_START.get().unwrap_or_else(Instant::now);
    TURN_START.set(Some(start));
    start.elapsed() > TURN
}
