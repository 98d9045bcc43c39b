//! Wraps any Hugging Face `tokenizer.json` in the cache.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Parser;
use tokenizers::{EncodeOptions, Encoding, Tokenizer};
use wordcache::{HfTokenizer, PoolStats};
use wordcache_examples::{Contest, Job};

/// Tokenize files with a Hugging Face tokenizer through the word cache, and check the ids.
#[derive(Parser)]
#[command(name = "hf_encode")]
struct Args {
    /// A tokenizer.json, its folder, or the name of a Hugging Face model (see HF_TOKEN, HF_HOME and HF_ENDPOINT)
    #[arg(long, value_name = "PATH_OR_HUB_NAME")]
    tokenizer: String,
    #[command(flatten)]
    job: Job,
}

struct Wrapped(HfTokenizer);

fn ids(encodings: tokenizers::Result<Vec<Encoding>>) -> Result<Vec<u32>> {
    Ok(encodings.map_err(|error| anyhow!(error))?[0].ids().to_vec())
}

impl Contest for Wrapped {
    fn cached(&self, text: &str) -> Result<Vec<u32>> {
        ids(self.0.encode(text, &EncodeOptions::default()))
    }

    fn uncached(&self, text: &str) -> Result<Vec<u32>> {
        ids(Tokenizer::encode(&self.0, text, &EncodeOptions::default()).wait())
    }

    fn stats(&self) -> PoolStats {
        self.0.stats()
    }
}

fn main() -> ExitCode {
    let Args { tokenizer: name, job } = Args::parse();
    wordcache_examples::run(|| {
        let tokenizer = HfTokenizer::new(wordcache_examples::load_tokenizer(&name)?);
        eprintln!("strategy  {:?}", tokenizer.strategy());
        job.report(&Wrapped(tokenizer))
    })
}
