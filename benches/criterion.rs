//! Criterion benchmarks: `WORDCACHE_CORPUS=FOLDER cargo bench --bench criterion [-- FILTER]`.

use anyhow::Result;
use criterion::{Criterion, Throughput};
use wordcache::DEFAULT_BUDGET;
use wordcache_benches::data;
use wordcache_benches::race::{Pass, Sink};
use wordcache_benches::words::Words;

/// Benchmarks each pass. Criterion's warm-up makes it a repeat pass.
fn group<'a>(
    criterion: &mut Criterion,
    name: &str,
    size: Throughput,
    passes: impl IntoIterator<Item = (&'a str, Pass<'a>)>,
) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(size);
    for (name, mut pass) in passes {
        group.bench_function(name, |bencher| bencher.iter(|| pass(&mut Sink::default())));
    }
}

fn main() -> Result<()> {
    let second = std::time::Duration::from_secs(1);
    let criterion =
        Criterion::default().sample_size(10).warm_up_time(second / 2).measurement_time(second);
    let mut criterion = criterion.configure_from_args();
    for text in data::corpus()? {
        let gpt2 = data::tokenizer("gpt2")?;
        let words = Words::split(&gpt2, &text.content);
        let passes = [
            ("batch", words.batch(DEFAULT_BUDGET)),
            ("per-word", words.per_word()),
            ("hashmap", words.hash_map()),
            ("tokie", words.tokie()),
            ("tokenizers-encode-into", words.encode_into()),
            ("tokenizers-pre-tokenize", words.pre_tokenize()),
        ];
        group(
            &mut criterion,
            &format!("hit/{}", text.name),
            Throughput::Elements(words.count() as u64),
            passes,
        );
    }
    criterion.final_summary();
    Ok(())
}
