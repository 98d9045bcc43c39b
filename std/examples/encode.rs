//! Tokenizes files through the cache. `o200k.rs` has the part to copy.

mod o200k;

use std::convert::Infallible;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use wordcache::{PoolStats, TextCache};
use wordcache_examples::{Contest, Job};

/// Tokenize files with the o200k vocabulary through the word cache, and check the ids.
#[derive(Parser)]
#[command(name = "encode")]
struct Args {
    #[command(flatten)]
    job: Job,
}

struct O200k(TextCache<Infallible>);

impl Contest for O200k {
    fn cached(&self, text: &str) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        self.0.encode_into(text, &mut ids)?;
        Ok(ids)
    }

    fn uncached(&self, text: &str) -> Result<Vec<u32>> {
        Ok(bpe_openai::o200k_base().encode(text))
    }

    fn stats(&self) -> PoolStats {
        self.0.stats()
    }
}

fn main() -> ExitCode {
    let job = Args::parse().job;
    wordcache_examples::run(|| job.report(&O200k(o200k::cached()?)))
}
