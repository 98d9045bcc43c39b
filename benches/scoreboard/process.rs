//! Rows that need a process each: the time to the first ids, and peak memory.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, io};

use anyhow::{Context, Result};
use wordcache_benches::data::{self, DOCUMENT, Text, documents};
use wordcache_benches::race::{Rounds, Sink};
use wordcache_benches::tokenizers::{load, through_tokie, tokie};

use crate::board::{Board, Target};
use crate::e2e::WITH_PEERS;

const CHILD: &str = "WORDCACHE_SCOREBOARD_CHILD";

/// `tokie` starts from a format of its own, which the parent converts each tokenizer to.
const TOKIE_FILE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/tokenizer.tkz");

/// Each of ours is followed by the tokenizer that it wraps.
const CONTENDERS: [&str; 6] =
    ["wordcache", "tokenizers", "text-cache-0.22", "tokenizers-0.22", "fastokens", "tokie"];

/// A field of Linux's `/proc/self/status`, in MiB.
fn status(field: &str) -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kib =
        status.lines().find_map(|line| line.strip_prefix(field))?.trim().strip_suffix(" kB")?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}

/// If this process is a child: encodes standard input, prints the two figures, and says so.
pub fn run_as_child() -> Result<bool> {
    let Ok(job) = env::var(CHILD) else { return Ok(false) };
    let (contender, tokenizer) = job.split_once(' ').context("a contender and a tokenizer")?;
    let mut text = String::new();
    io::stdin().read_to_string(&mut text)?;
    let (documents, before, start) = (documents(&text, DOCUMENT), status("VmRSS:"), Instant::now());
    let mut encode = match contender {
        "tokie" => through_tokie(tokie::Tokenizer::from_file(TOKIE_FILE)?),
        _ => load(contender, tokenizer)?,
    };
    encode(&documents[0], &mut Sink::default());
    let millis = start.elapsed().as_secs_f64() * 1e3;
    documents.iter().for_each(|document| encode(document, &mut Sink::default()));
    let peak = status("VmHWM:").zip(before).map_or(f64::NAN, |(peak, before)| peak - before);
    println!("{millis} {peak}");
    Ok(true)
}

fn child(contender: &str, tokenizer: &str, text: &str) -> Result<Vec<f64>> {
    let mut command = Command::new(env::current_exe()?);
    command
        .env(CHILD, format!("{contender} {tokenizer}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    child.stdin.take().context("piped above")?.write_all(text.as_bytes())?;
    let output = String::from_utf8(child.wait_with_output()?.stdout)?;
    Ok(output.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}

pub fn rows(board: &mut Board, texts: &[Text]) -> Result<()> {
    let text = data::mixture(texts, 8_000_000);
    for tokenizer in WITH_PEERS {
        let rows = ["cold-start-ms", "peak-MiB", "cold-start-over-alone"];
        let [time, peak, ratio] = &rows.map(|row| format!("e2e/{row}/{tokenizer}"));
        if !CONTENDERS.iter().any(|contender| board.wants(&[time, peak, ratio], contender))
            || data::tokenizer_file(tokenizer).is_err()
        {
            continue;
        }
        tokie(tokenizer)?.to_file(TOKIE_FILE)?;
        // Each round runs every contender once, and has its two figures side by side.
        let round = |_| {
            let run = |contender| {
                Ok(child(contender, tokenizer, &text)?.into_iter().chain([f64::NAN; 2]).take(2))
            };
            Ok(CONTENDERS
                .map(run)
                .into_iter()
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect())
        };
        let rounds = Rounds((0..5).map(round).collect::<Result<_>>()?);
        let figure = |of: &dyn Fn(&[f64]) -> f64| {
            Some(rounds.median(of)).filter(|x| !x.is_nan()).ok_or("fails")
        };
        for (index, contender) in CONTENDERS.into_iter().enumerate() {
            board.row(time, contender, figure(&|run| run[2 * index]), Target::None);
            board.row(peak, contender, figure(&|run| run[2 * index + 1]), Target::None);
        }
        for ours in [0, 2] {
            let over = figure(&|run| run[2 * ours] / run[2 * ours + 2]);
            board.row(ratio, CONTENDERS[ours], over, Target::AtMost(1.3));
        }
    }
    Ok(())
}
