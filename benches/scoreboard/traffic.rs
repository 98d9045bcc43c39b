//! Rows for traffic that does not suit a cache.

use std::fmt::Write;

use anyhow::{Result, ensure};
use wordcache_benches::data::{self, DOCUMENT, Text, documents};
use wordcache_benches::race::Rounds;
use wordcache_benches::tokenizers::load;

use crate::board::Board;
use crate::board::Target::AtLeast;

const TOKENIZERS: [&str; 5] = ["gpt2", "o200k", "mistral-v1", "bert-base-uncased", "t5-small"];
const KINDS: [&str; 9] =
    ["spaces", "rules", "numbers", "hex", "base64", "words", "one-character", "4096-dots", "30B"];
const BYTES: usize = 2_000_000;

/// Traffic of one kind, and the size of its calls.
fn generate(kind: &str, texts: &[Text]) -> (String, usize) {
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let base64 = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/";
    let mut text = String::new();
    while text.len() < BYTES {
        match kind {
            "spaces" => write!(text, "{}|", " ".repeat(50 + below(51))).expect("a string"),
            "rules" => writeln!(text, "{}", "=".repeat(50 + below(51))).expect("a string"),
            "numbers" => write!(text, "{}.{} ", below(1_000_000), below(10_000)).expect("a string"),
            "hex" => {
                writeln!(text, "{:08x}{:08x}{:08x}", below(1 << 31), below(1 << 31), below(1 << 31))
                    .expect("a string")
            }
            "base64" => text.push(base64[below(64)].into()),
            "words" => {
                text.extend((0..3 + below(9)).map(|_| char::from(base64[below(26)])).chain([' ']))
            }
            "one-character" => text.push('a'),
            "4096-dots" => return (".".repeat(BYTES), 4096),
            _ => return (data::mixture(texts, BYTES), 30),
        }
    }
    (text, DOCUMENT)
}

pub fn rows(board: &mut Board, texts: &[Text]) -> Result<()> {
    let pairs = [
        ("vs-tokenizers", ["wordcache", "tokenizers"]),
        ("over-0.22", ["text-cache-0.22", "tokenizers-0.22"]),
    ];
    for (tokenizer, (row, pair)) in
        TOKENIZERS.into_iter().flat_map(|tokenizer| pairs.map(|pair| (tokenizer, pair)))
    {
        let series = format!("traffic/{row}/{tokenizer}");
        for kind in KINDS {
            if !board.wants(&[&series], kind) || data::tokenizer_file(tokenizer).is_err() {
                continue;
            }
            let (text, size) = generate(kind, texts);
            let mut contenders =
                pair.map(|name| load(name, tokenizer)).into_iter().collect::<Result<Vec<_>>>()?;
            let (rounds, sums) = Rounds::unseen(&documents(&text, size), &mut contenders);
            ensure!(sums[0] == sums[1], "other ids for {kind} in {series}");
            board.row(&series, kind, rounds.median(|times| times[1] / times[0]), AtLeast(0.8));
        }
    }
    Ok(())
}
