//! Gauges that several caches share.
//!
//! Caches with one prefix add up. They cannot do that by each adding its changes to the recorder's
//! gauge, because a recorder may drop an idle gauge and later start it again from zero. So the sums
//! are kept here, and the gauge is always set to the whole sum.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use metrics::Gauge;
use once_cell::race::OnceBox;

/// The sum behind one gauge of one recorder.
pub(super) struct Sum {
    recorder: usize,
    name: String,
    value: AtomicUsize,
    next: OnceBox<Sum>,
}

impl Sum {
    /// Finds or adds the sum for a gauge. The sums form a list that only grows, so it needs no lock.
    pub(super) fn of(recorder: usize, name: &str) -> &'static Self {
        static FIRST: OnceBox<Sum> = OnceBox::new();
        let new = || {
            Box::new(Self { recorder, name: name.into(), value: 0.into(), next: OnceBox::new() })
        };
        let mut sum = FIRST.get_or_init(new);
        while sum.recorder != recorder || sum.name != name {
            sum = sum.next.get_or_init(new);
        }
        sum
    }

    /// Changes one cache's share from `old` to `new`, and sets the gauge to the result.
    pub(super) fn update(&self, old: usize, new: usize, gauge: &Gauge) {
        let change = new.wrapping_sub(old);
        let mut value = self.value.fetch_add(change, SeqCst).wrapping_add(change);
        // Another cache may set a newer sum just before we set ours. Looking again repairs that.
        loop {
            gauge.set(value as f64);
            match self.value.load(SeqCst) {
                newer if newer != value => value = newer,
                _ => return,
            }
        }
    }
}
