//! Rows for whole tokenizers: text in, ids out.

use anyhow::{Result, ensure};
use wordcache::HfTokenizer;
use wordcache_benches::data::{self, DOCUMENT, Text, documents};
use wordcache_benches::race::{Encoder, Pass, ROUNDS, Rounds, Sink, on_threads};
use wordcache_benches::tokenizers::{load, options, ours, without_segments};

use crate::board::Board;
use crate::board::Target::{self, AtLeast};

const BYTE_LEVEL: [&str; 3] = ["gpt2", "cl100k", "o200k"];
const CHUNKED: [&str; 4] =
    ["bert-base-uncased", "bert-base-multilingual-cased", "t5-small", "xlm-roberta-base"];
const OTHERS: [&str; 2] = ["SmolLM2-135M-Instruct", "mistral-v1"];

/// The tokenizers on which the other peers are measured too.
pub const WITH_PEERS: [&str; 4] = ["gpt2", "o200k", "bert-base-uncased", "t5-small"];
const PEERS: [&str; 2] = ["fastokens", "tokie"];

/// No tokenizer, text or size may fall below this against `tokenizers` on unseen text.
const FLOOR: Target = AtLeast(0.95);

fn unseen_target(tokenizer: &str, text: &str) -> Target {
    match text {
        "english" if CHUNKED.contains(&tokenizer) => AtLeast(3.0),
        "english" if tokenizer == "mistral-v1" => AtLeast(8.0),
        "english" | "code" if BYTE_LEVEL.contains(&tokenizer) || tokenizer == OTHERS[0] => {
            AtLeast(1.3)
        }
        "chinese" | "japanese" if BYTE_LEVEL.contains(&tokenizer) => AtLeast(3.0),
        _ => FLOOR,
    }
}

fn against_tokenizers<'a, 't>(tokenizer: &str) -> Result<Vec<Encoder<'a, &'t str>>> {
    ["wordcache", "tokenizers"].map(|contender| load(contender, tokenizer)).into_iter().collect()
}

/// Their time over ours on unseen text, for the first two contenders.
fn unseen<'t>(documents: &[&'t str], contenders: &mut [Encoder<'_, &'t str>]) -> Result<f64> {
    let (rounds, sums) = Rounds::unseen(documents, contenders);
    ensure!(sums[0] == sums[1], "our ids differ from those of `tokenizers`");
    Ok(rounds.median(|times| times[1] / times[0]))
}

pub fn rows(board: &mut Board, texts: &[Text], large: Option<&Text>) -> Result<()> {
    let over_three = "cuts/vs-tokenizers/gpt2-cl100k-o200k";
    for tokenizer in [&BYTE_LEVEL[..], &OTHERS, &CHUNKED].concat() {
        if data::tokenizer_file(tokenizer).is_err() {
            board.row("e2e/vs-tokenizers", tokenizer, Err("no-tokenizer"), Target::None);
            continue;
        }
        let in_mean = BYTE_LEVEL.contains(&tokenizer) && board.wants(&[over_three], "");
        by_text(board, tokenizer, texts, in_mean)?;
        small_inputs(board, tokenizer, texts)?;
        if WITH_PEERS.contains(&tokenizer) {
            one_large_input(board, tokenizer, texts)?;
            two_threads(board, tokenizer, texts)?;
        }
    }
    board.geomean(
        over_three,
        &BYTE_LEVEL.map(|tokenizer| format!("e2e/vs-tokenizers/{tokenizer}")),
        AtLeast(2.0),
    );

    if board.wants(&["e2e/large-vs-tokenizers/gpt2"], "large-english") {
        let ratio = large
            .map(|text| {
                unseen(&documents(&text.content, DOCUMENT), &mut against_tokenizers("gpt2")?)
            })
            .transpose()?;
        board.row(
            "e2e/large-vs-tokenizers/gpt2",
            "large-english",
            ratio.ok_or("no-text"),
            AtLeast(1.5),
        );
    }
    Ok(())
}

fn by_text(board: &mut Board, tokenizer: &str, texts: &[Text], always: bool) -> Result<()> {
    let rows = ["vs-tokenizers", "repeat-vs-tokenizers", "hit-percent", "vs-best-peer"];
    let series = rows.map(|row| format!("e2e/{row}/{tokenizer}"));
    let [first, repeat, rate, best] = &series;
    for Text { name, content } in texts {
        if !always && !board.wants(&series, name) {
            continue;
        }
        let documents = documents(content, DOCUMENT);
        let adapter = HfTokenizer::new(data::tokenizer(tokenizer)?);
        let mut contenders = vec![ours(adapter.clone()), load("tokenizers", tokenizer)?];
        let with_peers = WITH_PEERS.contains(&tokenizer) && board.wants(&series[3..], name);
        let places = PEERS.map(|peer| {
            contenders.push(with_peers.then(|| load(peer, tokenizer).ok())??);
            Some(contenders.len() - 1)
        });

        let (rounds, sums) = Rounds::unseen(&documents, &mut contenders);
        ensure!(sums[0] == sums[1], "our ids for {name} differ from those of `tokenizers`");
        let ratio = |peer: usize| rounds.median(|times| times[peer] / times[0]);
        board.row(first, name, ratio(1), unseen_target(tokenizer, name));
        board.row(rate, name, 100.0 * adapter.stats().words.hit_rate(), Target::None);
        if with_peers {
            // A peer with other ids is still the one to beat, if it is the faster.
            let fastest = places.into_iter().flatten().map(ratio).reduce(f64::min).ok_or("fails");
            board.row(
                best,
                name,
                fastest,
                if tokenizer == "gpt2" { AtLeast(1.0) } else { Target::None },
            );
        }
        let (again, sums) = Rounds::timed(&documents[documents.len() / 2..], &mut contenders[..2]);
        ensure!(sums[0] == sums[1], "our ids for {name} differ on a repeat pass");
        board.row(repeat, name, again.median(|times| times[1] / times[0]), Target::None);
    }
    let if_chunked =
        |target| if CHUNKED.contains(&tokenizer) { AtLeast(target) } else { Target::None };
    board.geomean(first, &[first], if_chunked(2.0));
    board.geomean(repeat, &[repeat], if_chunked(10.0));
    board.geomean(best, &[best], AtLeast(if tokenizer == "gpt2" { 2.0 } else { 1.0 }));
    Ok(())
}

/// One tokenizer takes the start of every text in turn, as a server for many languages would.
fn small_inputs(board: &mut Board, tokenizer: &str, texts: &[Text]) -> Result<()> {
    for size in [20, 200] {
        let series = format!("e2e/{size}B-vs-tokenizers/{tokenizer}");
        let texts: Vec<&Text> =
            texts.iter().filter(|text| board.wants(&[&series], &text.name)).collect();
        let mut contenders =
            if texts.is_empty() { continue } else { against_tokenizers(tokenizer)? };
        for Text { name, content } in texts {
            let start = &content[..content.ceil_char_boundary(1 << 20)];
            board.row(&series, name, unseen(&documents(start, size), &mut contenders)?, FLOOR);
        }
    }
    Ok(())
}

/// 10 MB of all the texts in one call to a new tokenizer: as one text, which both keep on one thread, and as
/// a batch of documents, which both spread over all cores.
fn one_large_input(board: &mut Board, tokenizer: &str, texts: &[Text]) -> Result<()> {
    let series = ["e2e/10MB-vs-tokenizers", "e2e/10MB-batch-vs-tokenizers"];
    if !board.wants(&series, tokenizer) {
        return Ok(());
    }
    let text = data::mixture(texts, 10_000_000);
    let (mut rounds, batch) = (Rounds(Vec::new()), [documents(&text, DOCUMENT)]);
    for _ in 0..3 {
        let (whole, sums) = Rounds::timed(&[&*text], &mut against_tokenizers(tokenizer)?);
        let (adapter, theirs) =
            (HfTokenizer::new(data::tokenizer(tokenizer)?), data::tokenizer(tokenizer)?);
        let mut contenders: [Encoder<'_, Vec<&str>>; 2] = [
            Box::new(|batch, sink| {
                let encodings = adapter.encode(&batch[..], &options()).expect("valid text");
                encodings.iter().for_each(|encoding| sink.take(encoding.ids()))
            }),
            Box::new(|batch, sink| {
                let encodings = theirs.encode(&batch[..], &options()).wait().expect("valid text");
                encodings.iter().for_each(|encoding| sink.take(encoding.ids()))
            }),
        ];
        let (batched, batch_sums) = Rounds::timed(&batch, &mut contenders);
        ensure!(sums[0] == sums[1] && batch_sums[0] == batch_sums[1], "our ids for 10 MB differ");
        rounds.0.push([whole.0, batched.0].concat().concat());
    }
    board.row(series[0], tokenizer, rounds.median(|times| times[1] / times[0]), FLOOR);
    board.row(series[1], tokenizer, rounds.median(|times| times[3] / times[2]), Target::None);
    Ok(())
}

/// The throughput of two threads over that of one, each on a repeat pass over the same text.
fn two_threads(board: &mut Board, tokenizer: &str, texts: &[Text]) -> Result<()> {
    if !board.wants(&["e2e/two-threads-over-one"], tokenizer) {
        return Ok(());
    }
    let text = data::mixture(texts, 2_000_000);
    let (adapter, documents) = (without_segments(tokenizer)?, documents(&text, DOCUMENT));
    let work = &|_| {
        let mut encode = ours(adapter.clone());
        documents
            .iter()
            .cycle()
            .take(ROUNDS * documents.len())
            .for_each(|document| encode(document, &mut Sink::default()));
    };
    let on = |threads| -> Pass<'_> { Box::new(move |_| on_threads(threads, work)) };
    let ratio = Rounds::warm(&mut [on(1), on(2)]).median(|times| 2.0 * times[0] / times[1]);
    board.row("e2e/two-threads-over-one", tokenizer, ratio, AtLeast(1.8));
    Ok(())
}
