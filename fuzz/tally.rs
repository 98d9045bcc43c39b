//! Counts how far runs get, to show that the fuzzer spends its time where faults would be.

use std::collections::BTreeMap;
use std::sync::Mutex;

/// Notes one run, and prints the shares so far whenever the number of runs has doubled.
pub fn note(reached: &[(&'static str, bool)]) {
    static TALLY: Mutex<(u64, BTreeMap<&str, u64>)> = Mutex::new((0, BTreeMap::new()));
    let (runs, counts) = &mut *TALLY.lock().expect("a panic ends the process");
    *runs += 1;
    for &(name, reached) in reached {
        *counts.entry(name).or_default() += u64::from(reached);
    }
    if runs.is_power_of_two() {
        let shares = counts.iter().map(|(name, count)| format!(" {name} {}%", 100 * count / *runs));
        eprintln!("reach: {runs} runs:{}", shares.collect::<String>());
    }
}

/// A target that runs one of the scenarios of the `tests` package.
#[macro_export]
macro_rules! target {
    ($($scenario:ident)::+) => {
        libfuzzer_sys::fuzz_target!(|data: &[u8]| {
            let reach = wordcache_tests::$($scenario)::+(data);
            $crate::note(&[("hit", reach.hit), ("eviction", reach.eviction)]);
        });
    };
}
