//! Criterion benchmarks:
//! `WORDCACHE_CORPUS=FOLDER cargo bench --all-features --bench criterion [-- FILTER]`.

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
    let (texts, cuts) = (data::corpus()?, data::cuts("gpt2")?);
    for text in &texts {
        let gpt2 = data::tokenizer("gpt2")?;
        let words = Words::split(&gpt2, &text.content);
        let passes = [
            ("batch", words.batch(DEFAULT_BUDGET, Some(&cuts))),
            ("per-word", words.per_word()),
            ("hashmap", words.hash_map()),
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
    #[cfg(feature = "prompt")]
    {
        use wordcache_benches::prompts::{CONTENDERS, MIXES, Prompts, SIZES};
        let gpt2 = data::tokenizer("gpt2")?;
        for (size, mix) in SIZES.into_iter().flat_map(|size| MIXES.map(|mix| (size, mix))) {
            let prompts = Prompts::new(&gpt2, &texts, size);
            let requests = Throughput::Elements((prompts.requests(mix) * mix.threads) as u64);
            group(
                &mut criterion,
                &format!("prompt/{}/{size}", mix.name),
                requests,
                CONTENDERS.into_iter().zip(prompts.passes(mix)),
            );
        }
    }
    criterion.final_summary();
    Ok(())
}
