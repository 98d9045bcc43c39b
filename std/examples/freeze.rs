//! Makes an image from sample text, so that a tokenizer starts warm.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use wordcache::{HfTokenizer, Image};
use wordcache_examples::{Output, Source, TokenizerFile};

/// Freeze the most useful words of some sample text, and the tokenizer's merges, in an image.
///
/// The image holds words from the samples, so it is as private as they are.
#[derive(Parser)]
#[command(name = "freeze")]
struct Args {
    /// A tokenizer.json, its folder, or the name of a Hugging Face model (see HF_TOKEN, HF_HOME and HF_ENDPOINT)
    #[arg(long, value_name = "NAME_OR_PATH")]
    tokenizer: String,
    /// The most bytes of the whole image. The merges are left out if they do not fit
    #[arg(long, value_name = "BYTES")]
    budget: usize,
    /// The file to write. It appears, or is replaced, only once it is complete
    #[arg(long, value_name = "IMAGE")]
    output: PathBuf,
    /// Leave the merges out, and keep the budget for words
    #[arg(long)]
    without_merges: bool,
    /// UTF-8 text files, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<Source>,
}

fn freeze(Args { tokenizer, budget, output, without_merges, files }: Args) -> Result<()> {
    Source::check(&files)?;
    let file = TokenizerFile::read(&tokenizer)?;
    let mut output = Output::create(&output, &file, &files)?;
    let tokenizer = HfTokenizer::new(file.load()?);
    let mut builder = tokenizer.image_builder(&file.json).map_err(|error| file.explain(error))?;
    for sample in &files {
        builder.add_sample(&sample.read()?);
    }
    let with_merges = builder.min_budget();
    if without_merges || budget < with_merges {
        builder.without_merges();
    }
    let bytes = builder.build(budget).context("the budget is too small")?;
    output.write(&bytes)?;
    output.finish()?;

    let image = Image::open(&bytes, builder.fingerprint())?;
    let merges = match (image.has_merges(), with_merges > builder.min_budget()) {
        (true, _) => "included".into(),
        (false, true) => {
            format!("left out: with them an image takes {with_merges} bytes before any words")
        }
        (false, false) => "none for this tokenizer".into(),
    };
    let mut out = std::io::stdout().lock();
    writeln!(out, "image        {} bytes", bytes.len())?;
    writeln!(out, "words        {}", image.iter().count())?;
    writeln!(out, "merges       {merges}")?;
    Ok(writeln!(out, "fingerprint  {:?}", builder.fingerprint())?)
}

fn main() -> ExitCode {
    wordcache_examples::run(|| freeze(Args::parse()))
}
