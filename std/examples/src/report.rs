//! Encoding files with and without the cache, and saying how it went.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wordcache::PoolStats;

use crate::Source;

/// The arguments of an encoding example.
#[derive(clap::Args)]
pub struct Job {
    /// Print only the ids: one line a file, separated by spaces
    #[arg(long)]
    ids: bool,
    /// UTF-8 text files, or - for standard input [default: the repository's own text]
    #[arg(value_name = "FILE")]
    files: Vec<Source>,
}

/// One tokenizer, with and without the cache.
pub trait Contest {
    /// The ids of `text`, through the cache.
    fn cached(&self, text: &str) -> Result<Vec<u32>>;
    /// The same from the bare tokenizer.
    fn uncached(&self, text: &str) -> Result<Vec<u32>>;
    /// The cache's statistics.
    fn stats(&self) -> PoolStats;
}

/// Runs an example's body, and turns its error into one line and an exit code.
pub fn run(body: impl FnOnce() -> Result<()>) -> ExitCode {
    let reader_left = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match body() {
        Err(error) if !error.downcast_ref().is_some_and(reader_left) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn timed<T>(total: &mut Duration, job: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = job();
    *total += start.elapsed();
    result
}

impl Job {
    /// Encodes every file both ways, checks that the ids agree, and prints them or a report.
    pub fn report(self, contest: &impl Contest) -> Result<()> {
        let files = if self.files.is_empty() { Source::defaults()? } else { self.files };
        Source::check(&files)?;
        let mut out = BufWriter::new(io::stdout().lock());
        let [mut uncached, mut first, mut repeat] = [Duration::ZERO; 3];
        let (mut bytes, mut count, mut hits, mut misses) = (0, 0, 0, 0);
        // Keeps either side's one-off set-up out of the timings.
        contest.cached(" ").and(contest.uncached(" "))?;
        for file in &files {
            let text = file.read()?;
            let failed = || format!("cannot encode {file}");
            let expected = timed(&mut uncached, || contest.uncached(&text)).with_context(failed)?;
            let pass = |total| -> Result<()> {
                let ids = timed(total, || contest.cached(&text)).with_context(failed)?;
                ensure!(ids == expected, "the cached ids of {file} differ from the uncached ones");
                Ok(())
            };
            let before = contest.stats().words;
            pass(&mut first)?;
            if self.ids {
                for (index, id) in expected.iter().enumerate() {
                    write!(out, "{}{id}", if index == 0 { "" } else { " " })?;
                }
                writeln!(out)?;
                continue;
            }
            hits += contest.stats().words.hits - before.hits;
            misses += contest.stats().words.misses - before.misses;
            pass(&mut repeat)?;
            bytes += text.len();
            count += expected.len();
        }
        if !self.ids {
            let PoolStats { words, memory, .. } = contest.stats();
            let rate = 100.0 * hits as f64 / (hits + misses).max(1) as f64;
            let speed = |time: Duration| bytes as f64 / 1e6 / time.as_secs_f64().max(1e-9);
            writeln!(out, "input     {} files, {bytes} bytes", files.len())?;
            writeln!(out, "ids       {count}, identical to the uncached tokenizer's")?;
            writeln!(out, "hit rate  {rate:.1}% on the first pass")?;
            writeln!(
                out,
                "memory    {} of {memory} bytes, in {} entries",
                words.bytes_used, words.entries
            )?;
            writeln!(out, "uncached  {:.1} MB/s", speed(uncached))?;
            writeln!(
                out,
                "cached    {:.1} MB/s on the first pass, {:.1} on a repeat",
                speed(first),
                speed(repeat)
            )?;
        }
        Ok(out.flush()?)
    }
}
