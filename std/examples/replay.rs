//! Replays conversations as a router sees them: each turn sends the whole history again, and some
//! requests are retried. Retries hit the prompt cache, the history hits the segments under it,
//! and the words of a new turn hit the word cache.

mod o200k;

use std::convert::Infallible;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use metrics_exporter_prometheus::PrometheusBuilder;
use serde::Deserialize;
use serde_json::Value;
use wordcache::{CachedTokenizer, Framing, SegmentStats, TextCache};
use wordcache_examples::Source;

/// One request in this many is sent twice.
const RETRY_EVERY: usize = 5;

/// Replay growing conversations through the caches of prompts, segments and words.
#[derive(Parser)]
#[command(name = "replay")]
struct Args {
    /// JSON Lines or a JSON array of {"messages": [{"role": ..., "content": ...}]}, or - for standard input [default: made from the repository's text]
    file: Option<Source>,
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
    content: Option<Content>,
}

/// The text of a message. Of an array of parts, that is its text parts with nothing between them.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Content(String);

impl TryFrom<Value> for Content {
    type Error = &'static str;

    fn try_from(content: Value) -> Result<Self, Self::Error> {
        match content {
            Value::String(text) => Ok(Self(text)),
            Value::Array(parts) => parts.iter().map(text_of).collect::<Result<_, _>>().map(Self),
            _ => Err("`content` must be a string, an array of parts or null"),
        }
    }
}

/// The text of one part of a message, which is empty for an image, a tool call and the like.
fn text_of(part: &Value) -> Result<&str, &'static str> {
    match (part, part["type"].as_str(), &part["text"]) {
        (Value::String(text), ..)
        | (_, None | Some("text" | "input_text" | "output_text"), Value::String(text)) => Ok(text),
        (_, Some("text" | "input_text" | "output_text"), _) => {
            Err("a text part of `content` must have a string in `text`")
        }
        (Value::Object(_), ..) => Ok(""),
        _ => Err("a part of `content` must be an object or a string"),
    }
}

fn read(source: &Source) -> Result<Vec<Conversation>> {
    let text = source.read()?;
    let text = text.trim_start_matches('\u{FEFF}');
    if text.trim_start().starts_with('[') {
        return serde_json::from_str(text)
            .with_context(|| format!("{source} is not a JSON array of conversations"));
    }
    serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<_, _>>()
        .with_context(|| format!("{source} is not JSON Lines of conversations"))
}

/// Each file's paragraphs, as turns.
fn generate() -> Result<Vec<Conversation>> {
    let conversation = |source: &Source| {
        let (text, roles) = (source.read()?, ["user", "assistant"].into_iter().cycle());
        let message = |(content, role): (&str, &str)| Message {
            role: role.into(),
            content: Some(Content(content.into())),
        };
        Ok(Conversation { messages: text.split("\n\n").zip(roles).map(message).collect() })
    };
    Source::defaults()?.iter().map(conversation).collect()
}

fn replay<'a>(
    tokenizer: &CachedTokenizer<TextCache<Infallible>>,
    conversations: impl Iterator<Item = &'a Conversation>,
) {
    let mut requests = 0;
    for conversation in conversations {
        let mut prompt = String::new();
        for Message { role, content } in &conversation.messages {
            prompt += &format!("{role}: {}\n", content.as_ref().map_or("", |content| &content.0));
            requests += 1;
            for _ in 0..if requests % RETRY_EVERY == 0 { 2 } else { 1 } {
                let Ok(_ids) = tokenizer.encode(&prompt, &Framing::Bare);
            }
        }
    }
}

fn main() -> ExitCode {
    let Args { file, threads } = Args::parse();
    wordcache_examples::run(|| {
        let conversations = file.as_ref().map_or_else(generate, read)?;
        let prometheus = PrometheusBuilder::new().install_recorder()?;
        let words = o200k::cached()?.with_metrics("router");
        let tokenizer = CachedTokenizer::new(words).with_metrics("router");
        std::thread::scope(|scope| {
            for thread in 0..threads.get() {
                let (tokenizer, share) =
                    (&tokenizer, conversations.iter().skip(thread).step_by(threads.get()));
                scope.spawn(move || replay(tokenizer, share));
            }
        });

        tokenizer.flush_metrics();
        TextCache::flush_metrics(&tokenizer);
        let (prompts, words) = (tokenizer.stats(), TextCache::stats(&tokenizer).words);
        let mut out = std::io::stdout().lock();
        writeln!(out, "conversations  {}", conversations.len())?;
        writeln!(
            out,
            "prompt cache   {:.1}% of {} requests hit",
            100.0 * prompts.hit_rate(),
            prompts.hits + prompts.misses
        )?;
        let SegmentStats { hits, reused_bytes, bytes, .. } = tokenizer.segment_stats();
        writeln!(
            out,
            "segments       {reused_bytes} bytes of text reused in {hits} hits, from {bytes} bytes held"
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
