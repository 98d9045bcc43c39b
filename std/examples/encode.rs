//! Puts the cache in front of a real tokenizer: `bpe-openai` with its built-in o200k vocabulary.

use std::convert::Infallible;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use wordcache::{Pool, PoolStats};
use wordcache_examples::{Contest, Job};

/// Tokenize files with the o200k vocabulary through the word cache, and check the ids.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    job: Job,
}

struct O200k {
    tokenizer: &'static bpe_openai::Tokenizer,
    pool: Pool,
}

impl Contest for O200k {
    fn cached(&self, text: &str) -> Result<Vec<u32>> {
        let spans = self.tokenizer.split(text).map(|word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            start..start + word.len()
        });
        let mut out = Vec::new();
        self.pool.encode(text, spans, &mut out, |word, ids| {
            ids.extend_from_slice(&self.tokenizer.bpe.encode_via_backtracking(word));
            Ok::<_, Infallible>(())
        })?;
        Ok(out)
    }

    fn uncached(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode(text))
    }

    fn stats(&self) -> PoolStats {
        self.pool.stats()
    }
}

fn main() -> ExitCode {
    let job = Args::parse().job;
    wordcache_examples::run(|| {
        job.report(&O200k { tokenizer: bpe_openai::o200k_base(), pool: Pool::default() })
    })
}
