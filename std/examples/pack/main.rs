//! Turns text files of any size into one file of ids, on all cores.
//!
//! The main thread reads each file and cuts it into parts, a pool of threads encodes them, and one more
//! thread writes their ids in order. Only a few parts are under way at a time, so memory stays level.

mod width;

use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Instant;
use std::{fs, io, thread};

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::{Scope, ThreadPoolBuilder};
use tokenizers::EncodeOptions;
use wordcache::{HfTokenizer, Joiner, MAX_UNSPLIT_BYTES, PoolConfig, StreamError};
use wordcache_examples::{Output, Source, TokenizerFile};

use self::width::Width;

/// About the size of a part. It is long enough that handing it to a thread costs next to nothing.
const PART: u64 = 256 << 10;

/// Parts that may be under way for each thread.
const PARTS_PER_THREAD: usize = 4;

/// Write the ids of text files, with no special tokens added, as little-endian integers.
#[derive(Parser)]
#[command(name = "pack")]
struct Args {
    /// A tokenizer.json, its folder, or the name of a Hugging Face model (see HF_TOKEN, HF_HOME and HF_ENDPOINT)
    #[arg(long, value_name = "NAME_OR_PATH")]
    tokenizer: String,
    /// The file to write. It appears, or is replaced, only once it is complete
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// The bits of each id
    #[arg(long, value_enum, default_value = "32")]
    width: Width,
    /// An id to put between each file and the next
    #[arg(long, value_name = "ID")]
    separator: Option<u32>,
    /// Threads that encode [default: one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// UTF-8 text files, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<Source>,
}

/// The ids of one part as they are to be written, once some thread has worked them out.
type Promise = Receiver<Result<Vec<u8>>>;

/// Hands out parts to be encoded, and tells the writer in which order to expect them.
struct Dealer<'a, 'scope> {
    tokenizer: &'scope HfTokenizer,
    width: Width,
    workers: &'a Scope<'scope>,
    writer: SyncSender<Promise>,
}

impl<'scope> Dealer<'_, 'scope> {
    /// Waits while too many parts are under way. It fails if the writer has, which knows the cause.
    fn deal(&self, job: impl FnOnce() -> Result<Vec<u8>> + Send + 'scope) -> Result<()> {
        let (fulfil, promise) = mpsc::sync_channel(1);
        self.writer.send(promise).map_err(|_| anyhow!("the writer has stopped"))?;
        self.workers.spawn(move |_| _ = fulfil.send(job()));
        Ok(())
    }

    fn deal_file(
        &self,
        file: &'scope Source,
        buffer: &mut [u8],
        progress: &ProgressBar,
    ) -> Result<()> {
        let (tokenizer, width, mut is_first) = (self.tokenizer, self.width, true);
        let mut deal_part = |part: &str| {
            let (part, is_first) = (part.to_owned(), std::mem::take(&mut is_first));
            self.deal(move || {
                let ids = encode(tokenizer, &part, is_first).map_err(|error| anyhow!(error));
                ids.and_then(|ids| width.bytes(&ids))
                    .with_context(|| format!("cannot encode {file}"))
            })
        };
        let explain = |error| match error {
            StreamError::Encode(error) => error,
            error => anyhow!("cannot encode {file}: {error}"),
        };
        let (mut reader, mut joiner, mut piece) = (file.open()?, Joiner::new(buffer), Vec::new());
        loop {
            piece.clear();
            (&mut reader)
                .take(PART)
                .read_to_end(&mut piece)
                .with_context(|| format!("cannot read {file}"))?;
            if piece.is_empty() {
                return joiner.finish(deal_part).map_err(explain);
            }
            joiner
                .push(&piece, |text| tokenizer.split_point(text), &mut deal_part)
                .map_err(explain)?;
            progress.inc(piece.len() as u64);
        }
    }

    fn deal_files(
        self,
        files: &'scope [Source],
        separator: Option<&[u8]>,
        progress: &ProgressBar,
    ) -> Result<()> {
        // Only as much of it as is used takes up memory.
        let mut buffer = vec![0; MAX_UNSPLIT_BYTES];
        for (index, file) in files.iter().enumerate() {
            if let Some(separator) = separator.filter(|_| index > 0).map(<[u8]>::to_vec) {
                self.deal(move || Ok(separator))?;
            }
            self.deal_file(file, &mut buffer, progress)?;
        }
        Ok(())
    }
}

fn encode(tokenizer: &HfTokenizer, part: &str, is_first: bool) -> tokenizers::Result<Vec<u32>> {
    let mut ids = Vec::with_capacity(part.len() / 2);
    if is_first {
        tokenizer.encode_into(
            part,
            &EncodeOptions::no_specials().without_truncation(),
            &mut ids,
        )?;
    } else {
        tokenizer.encode_continuation_into(part, &mut ids)?;
    }
    Ok(ids)
}

/// A bar on standard error, if that is a terminal. Finding the total also finds a missing file early.
fn progress_bar(files: &[Source]) -> Result<ProgressBar> {
    let size = |file: &Source| match file {
        Source::File(path) => fs::metadata(path)
            .map(|found| found.len())
            .with_context(|| format!("cannot open {file}")),
        Source::Stdin => Ok(0),
    };
    let style = ProgressStyle::with_template(
        "{wide_bar} {decimal_bytes} at {decimal_bytes_per_sec}, {eta} left",
    )?;
    let bar = ProgressBar::new(files.iter().map(size).sum::<Result<_>>()?);
    Ok(bar.with_style(style).with_finish(ProgressFinish::AndClear))
}

fn pack(Args { tokenizer, output, width, separator, threads, files }: Args) -> Result<()> {
    Source::check(&files)?;
    let separator =
        separator.map(|id| width.bytes(&[id])).transpose().context("cannot use the separator")?;
    let (progress, file) = (progress_bar(&files)?, TokenizerFile::read(&tokenizer)?);
    let (mut output, tokenizer) = (Output::create(&output, &file, &files)?, file.load()?);
    drop(file);
    // Segments are off, as a dataset is read once.
    let tokenizer = &HfTokenizer::with_segment_budget(tokenizer, PoolConfig::default(), 0)?;
    let threads = threads.map_or_else(thread::available_parallelism, Ok)?.get();
    let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;

    let start = Instant::now();
    progress.reset();
    let (writer, promises) = mpsc::sync_channel::<Promise>(PARTS_PER_THREAD * threads);
    thread::scope(|scope| {
        let writing = scope
            .spawn(|| promises.into_iter().try_for_each(|promise| output.write(&promise.recv()??)));
        let dealt = pool.in_place_scope(|workers| {
            Dealer { tokenizer, width, workers, writer }.deal_files(
                &files,
                separator.as_deref(),
                &progress,
            )
        });
        // The writer's error comes first, as it is about earlier text.
        writing.join().expect("the writer does not panic").and(dealt)
    })?;
    let ids = output.finish()? / width.bytes_per_id();
    let (bytes, seconds) = (progress.position(), start.elapsed().as_secs_f64());
    drop(progress);

    let mut out = io::stdout().lock();
    writeln!(out, "input  {} files, {bytes} bytes", files.len())?;
    writeln!(out, "ids    {ids}, of {} bits", 8 * width.bytes_per_id())?;
    Ok(writeln!(
        out,
        "speed  {:.1} MB/s over {seconds:.2} s, on {threads} threads",
        bytes as f64 / 1e6 / seconds
    )?)
}

fn main() -> ExitCode {
    wordcache_examples::run(|| pack(Args::parse()))
}
