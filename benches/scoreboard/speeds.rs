//! Rows of MB/s on unseen text: each library alone and behind wordcache, beside the fastest peers.

use anyhow::{Result, ensure};
use wordcache_benches::data::{self, DOCUMENT, Text, documents};
use wordcache_benches::race::{ROUNDS, Rounds};
use wordcache_benches::tokenizers::load;

use crate::board::{Board, Target};

const TOKENIZERS: [&str; 5] = ["gpt2", "o200k", "mistral-v1", "bert-base-uncased", "t5-small"];

/// Three libraries, each followed by ours around it, and then the peers. One that cannot load a tokenizer has no row for it.
const CONTENDERS: [&str; 8] = [
    "tokenizers",
    "wordcache",
    "tokenizers-0.22",
    "text-cache-0.22",
    "tiktoken",
    "text-cache-tiktoken-vocabulary",
    "fastokens",
    "tokie",
];

pub fn rows(board: &mut Board, texts: &[Text]) -> Result<()> {
    for tokenizer in TOKENIZERS.into_iter().filter(|name| data::tokenizer_file(name).is_ok()) {
        let series = CONTENDERS.map(|contender| format!("MBps/{tokenizer}/{contender}"));
        for Text { name, content } in texts {
            if !board.wants(&series, name) {
                continue;
            }
            let loaded = |index: usize| Some((index, load(CONTENDERS[index], tokenizer).ok()?));
            let (present, mut contenders): (Vec<_>, Vec<_>) =
                (0..CONTENDERS.len()).filter_map(loaded).unzip();
            let documents = documents(content, DOCUMENT);
            let (rounds, sums) = Rounds::unseen(&documents, &mut contenders);
            let timed = &documents[documents.len() / 2..];
            let bytes = timed[..timed.len().div_ceil(ROUNDS)].concat().len() as f64;
            for (at, &index) in present.iter().enumerate() {
                let is_ours = index < 6 && index % 2 == 1;
                ensure!(
                    !is_ours || sums[at] == sums[at - 1],
                    "other ids for {name} in {}",
                    series[index]
                );
                board.row(
                    &series[index],
                    name,
                    bytes / 1e6 / rounds.median(|times| times[at]),
                    Target::None,
                );
            }
        }
        series.iter().for_each(|series| board.geomean(series, &[series], Target::None));
    }
    Ok(())
}
