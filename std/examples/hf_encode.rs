//! Wraps any Hugging Face `tokenizer.json` in the cache.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use tokenizers::{EncodeOptions, Encoding, Tokenizer};
use wordcache::{HfTokenizer, ImageError, PoolConfig, PoolStats};
use wordcache_examples::{Contest, Job, TokenizerFile};

/// Tokenize files with a Hugging Face tokenizer through the word cache, and check the ids.
#[derive(Parser)]
#[command(name = "hf_encode")]
struct Args {
    /// A tokenizer.json, its folder, or the name of a Hugging Face model (see HF_TOKEN, HF_HOME and HF_ENDPOINT)
    #[arg(long, value_name = "PATH_OR_HUB_NAME")]
    tokenizer: String,
    /// An image that `freeze` made for this tokenizer, to start warm from
    #[arg(long)]
    image: Option<PathBuf>,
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
    let Args { tokenizer: name, image, job } = Args::parse();
    wordcache_examples::run(|| {
        let file = TokenizerFile::read(&name)?;
        let tokenizer = match image {
            None => HfTokenizer::new(file.load()?),
            Some(path) => {
                let image = fs::read(&path).with_context(|| format!("cannot read {path:?}"))?;
                HfTokenizer::with_image(&file.json, image, PoolConfig::default()).map_err(
                    |error| match error.downcast::<ImageError>() {
                        Ok(error) => anyhow!("cannot use {path:?}: {error}"),
                        Err(error) => file.explain(error),
                    },
                )?
            }
        };
        eprintln!("strategy  {:?}", tokenizer.strategy());
        job.report(&Wrapped(tokenizer))
    })
}
