//! Tokenizes files through the cache. `o200k.rs` has the part to copy.

mod o200k;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use wordcache::{Pool, PoolStats};
use wordcache_examples::{Contest, Job};

use self::o200k::O200k;

/// Tokenize files with the o200k vocabulary through the word cache, and check the ids.
#[derive(Parser)]
#[command(name = "encode")]
struct Args {
    #[command(flatten)]
    job: Job,
}

impl Contest for O200k {
    fn cached(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.ids(text))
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
    wordcache_examples::run(|| job.report(&O200k::new(Pool::default())))
}
