//! Replays conversations as a router sees them: each turn sends the whole history again, and some
//! requests are retried. Retries hit the prompt cache, and the history hits the word cache under it.

mod o200k;

use std::convert::Infallible;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use metrics_exporter_prometheus::PrometheusBuilder;
use serde::Deserialize;
use wordcache::{CachedTokenizer, Encode, Pool};
use wordcache_examples::{own_files, read_text};

use self::o200k::O200k;

/// One request in this many is sent twice.
const RETRY_EVERY: usize = 5;

/// Replay growing conversations through the prompt cache and the word cache.
#[derive(Parser)]
#[command(name = "replay")]
struct Args {
    /// JSON Lines of {"messages": [{"role": ..., "content": ...}]} [default: made from the repository's text]
    file: Option<PathBuf>,
    /// Threads that send requests
    #[arg(long, default_value = "4")]
    threads: NonZeroUsize,
}

#[derive(Deserialize)]
struct Conversation {
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    /// Absent or null in a tool call.
    content: Option<String>,
}

impl Encode for O200k {
    type Encoding = Box<[u32]>;
    type Options = ();
    type Error = Infallible;

    fn encode(&self, input: &str, (): &()) -> Result<Box<[u32]>, Infallible> {
        Ok(self.ids(input).into())
    }

    fn heap_size(&self, ids: &Box<[u32]>) -> usize {
        size_of_val(&**ids)
    }

    fn batch_is_independent(&self, (): &()) -> bool {
        true
    }
}

fn read(path: &Path) -> Result<Vec<Conversation>> {
    let text = read_text(path)?;
    let conversations =
        serde_json::Deserializer::from_str(text.trim_start_matches('\u{FEFF}')).into_iter();
    conversations
        .collect::<Result<_, _>>()
        .with_context(|| format!("{path:?} is not JSON Lines of conversations"))
}

/// Each file's paragraphs, as turns.
fn generate() -> Result<Vec<Conversation>> {
    let conversation = |path: &PathBuf| {
        let (text, roles) = (read_text(path)?, ["user", "assistant"].into_iter().cycle());
        let message = |(content, role): (&str, &str)| Message {
            role: role.into(),
            content: Some(content.into()),
        };
        Ok(Conversation { messages: text.split("\n\n").zip(roles).map(message).collect() })
    };
    own_files()?.iter().map(conversation).collect()
}

fn replay<'a>(
    tokenizer: &CachedTokenizer<O200k>,
    conversations: impl Iterator<Item = &'a Conversation>,
) {
    let mut requests = 0;
    for conversation in conversations {
        let mut prompt = String::new();
        for Message { role, content } in &conversation.messages {
            prompt += &format!("{role}: {}\n", content.as_deref().unwrap_or_default());
            requests += 1;
            for _ in 0..if requests % RETRY_EVERY == 0 { 2 } else { 1 } {
                let Ok(_ids) = tokenizer.encode(&prompt, &());
            }
        }
    }
}

fn main() -> ExitCode {
    let Args { file, threads } = Args::parse();
    wordcache_examples::run(|| {
        let conversations = file.as_deref().map_or_else(generate, read)?;
        let prometheus = PrometheusBuilder::new().install_recorder()?;
        let words = O200k::new(Pool::default().with_metrics("router"));
        let tokenizer = CachedTokenizer::new(words).with_metrics("router");
        std::thread::scope(|scope| {
            for thread in 0..threads.get() {
                let (tokenizer, share) =
                    (&tokenizer, conversations.iter().skip(thread).step_by(threads.get()));
                scope.spawn(move || replay(tokenizer, share));
            }
        });

        tokenizer.flush_metrics();
        tokenizer.pool.flush_metrics();
        let (prompts, words) = (tokenizer.stats(), tokenizer.pool.stats().words);
        let mut out = std::io::stdout().lock();
        writeln!(out, "conversations  {}", conversations.len())?;
        writeln!(
            out,
            "prompt cache   {:.1}% of {} requests hit",
            100.0 * prompts.hit_rate(),
            prompts.hits + prompts.misses
        )?;
        writeln!(
            out,
            "word cache     {:.1}% of {} words hit",
            100.0 * words.hit_rate(),
            words.hits + words.misses
        )?;
        Ok(write!(out, "\n{}", prometheus.render())?)
    })
}
