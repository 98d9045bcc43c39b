//! Rows for far more busy threads than cores: their throughput, and the latency of a tiny call beside them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use wordcache_benches::data::{DOCUMENT, Text, documents};
use wordcache_benches::race::{ROUNDS, Rounds, on_threads};
use wordcache_benches::tokenizers::{text_cache, tokenizers_0_22};

use crate::board::Board;
use crate::board::Target::{self, AtLeast, AtMost};

const THREADS_PER_CORE: usize = 32;

/// The tiny calls in a round, with a pause of a millisecond after each.
const TINY_CALLS: usize = 100;

/// A round lasts at least this long, so that every thread is taken off its core many times.
const ROUND: Duration = Duration::from_millis(400);

/// A contender that counts ids on any thread, and how far its threads have come through the documents.
struct Counter<'a> {
    count: Box<dyn Fn(&str) -> usize + Sync + 'a>,
    threads: usize,
    next: AtomicUsize,
}

impl Counter<'_> {
    /// Counts documents on all its threads for one round, while one more thread makes the tiny calls. Adds
    /// their times to `latencies`, and returns the seconds for each document.
    fn round(&self, documents: &[&str], tiny: &[&str], latencies: &mut Vec<f64>) -> f64 {
        let (stop, start, first) =
            (AtomicBool::new(false), Instant::now(), self.next.load(Relaxed));
        thread::scope(|scope| {
            scope.spawn(|| {
                on_threads(self.threads, |_| {
                    while !stop.load(Relaxed) {
                        (self.count)(documents[self.next.fetch_add(1, Relaxed) % documents.len()]);
                    }
                })
            });
            for text in tiny {
                thread::sleep(Duration::from_millis(1));
                let call = Instant::now();
                (self.count)(text);
                latencies.push(call.elapsed().as_secs_f64());
            }
            thread::sleep(ROUND.saturating_sub(start.elapsed()));
            stop.store(true, Relaxed);
        });
        start.elapsed().as_secs_f64() / (self.next.load(Relaxed) - first) as f64
    }
}

pub fn rows(board: &mut Board, texts: &[Text], large: Option<&Text>) -> Result<()> {
    let cores = thread::available_parallelism()?.get();
    let english = texts.iter().find(|text| text.name == "english").or(texts.first());
    for (tokenizer, text) in ["gpt2", "o200k", "bert-base-uncased"]
        .into_iter()
        .flat_map(|tokenizer| english.into_iter().chain(large).map(move |text| (tokenizer, text)))
    {
        let rows = ["over-one-thread-a-core", "over-0.22", "tiny-p99-to-plain", "tiny-p99-us"];
        let series = rows.map(|row| format!("overload/{row}/{tokenizer}"));
        if !board.wants(&series, &text.name) {
            continue;
        }
        let Ok(plain) = tokenizers_0_22(tokenizer) else { continue };
        // The documents come round again, so segments would leave the word caches nothing to do.
        let cached = [text_cache(tokenizer, 0)?, text_cache(tokenizer, 0)?];
        let [many, few] = cached.each_ref().map(|cached| -> Box<dyn Fn(&str) -> usize + Sync> {
            Box::new(move |text| cached.count(text).expect("valid text"))
        });
        let plain =
            Box::new(|text: &str| plain.encode_fast(text, false).expect("valid text").len());
        let counters =
            [(many, THREADS_PER_CORE), (few, 1), (plain, THREADS_PER_CORE)].map(|(count, each)| {
                Counter { count, threads: each * cores, next: AtomicUsize::new(0) }
            });
        let (long, tiny) = (documents(&text.content, DOCUMENT), documents(&text.content, 30));
        let (mut rounds, mut latencies) = (Rounds(Vec::new()), [const { Vec::new() }; 3]);
        for (round, tiny) in tiny.rchunks(TINY_CALLS).take(1 + ROUNDS).enumerate() {
            let times = counters
                .iter()
                .zip(&mut latencies)
                .map(|(counter, all)| counter.round(&long, tiny, all));
            rounds.0.push(times.collect());
            // The first round only warms the caches.
            if round == 0 {
                rounds.0.clear();
                latencies.iter_mut().for_each(Vec::clear);
            }
        }
        let [ours, _, theirs] = latencies.map(|mut all| {
            all.sort_by(f64::total_cmp);
            all[all.len() * 99 / 100]
        });
        let targets = if tokenizer.contains("bert") {
            [Target::None, AtLeast(2.0)]
        } else {
            [AtLeast(0.5), Target::None]
        };
        for (index, target) in targets.into_iter().enumerate() {
            board.row(
                &series[index],
                &text.name,
                rounds.median(|times| times[index + 1] / times[0]),
                target,
            );
        }
        board.row(&series[2], &text.name, ours / theirs, AtMost(2.0));
        board.row(&series[3], &text.name, ours * 1e6, Target::None);
    }
    Ok(())
}
