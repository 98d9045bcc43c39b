//! Rows for growing chats, and for what their segment cache costs on other text.

use anyhow::{Result, ensure};
use wordcache::HfTokenizer;
use wordcache_benches::data::{self, DOCUMENT, Text, documents};
use wordcache_benches::race::{ROUNDS, Rounds, Sink, on_threads, seconds};
use wordcache_benches::tokenizers::{load, ours};

use crate::board::Board;
use crate::board::Target::{self, AtLeast, AtMost};

const CHATS: usize = 8;
const TURNS: usize = 100;
const TURN: usize = 2000;

/// Each chat at its full length, and where each of its turns ends.
struct Chats(Vec<(String, Vec<usize>)>);

impl Chats {
    fn new(text: &str, end_of_turn: &str) -> Self {
        let turns = documents(text, TURN);
        let chat = |turns: &[&str]| {
            let mut chat = String::new();
            let ends = turns.iter().map(|turn| {
                chat.extend([turn, end_of_turn]);
                chat.len()
            });
            let ends = ends.collect();
            (chat, ends)
        };
        Self(turns.chunks(TURNS.min(turns.len().div_ceil(CHATS))).take(CHATS).map(chat).collect())
    }

    /// Each turn of each chat in turn, with its history.
    fn requests(chats: &[(String, Vec<usize>)]) -> Vec<&str> {
        let turn =
            |turn| chats.iter().filter_map(move |(chat, ends)| Some(&chat[..*ends.get(turn)?]));
        (0..TURNS).flat_map(turn).collect()
    }
}

pub fn rows(board: &mut Board, texts: &[Text]) -> Result<()> {
    for tokenizer in ["gpt2", "o200k"].into_iter().filter(|name| data::tokenizer_file(name).is_ok())
    {
        for text in texts {
            growing(board, tokenizer, text, ("", "<|endoftext|>\n"))?;
            growing(board, tokenizer, text, ("-with-no-tokens", "\n\n"))?;
            overhead(board, tokenizer, text)?;
        }
        let series = format!("chat/vs-fastokens/{tokenizer}");
        board.geomean(&series, &[&series], Target::None);
    }
    texts.iter().try_for_each(|text| two_threads(board, text))
}

fn growing(
    board: &mut Board,
    tokenizer: &str,
    text: &Text,
    (kind, end_of_turn): (&str, &str),
) -> Result<()> {
    let series = ["vs-fastokens", "vs-tokenizers", "us", "MiB"]
        .map(|row| format!("chat/{row}{kind}/{tokenizer}"));
    if !board.wants(&series, &text.name) {
        return Ok(());
    }
    let chats = Chats::new(&text.content, end_of_turn);
    let (requests, adapter) =
        (Chats::requests(&chats.0), HfTokenizer::new(data::tokenizer(tokenizer)?));
    let mut contenders = [
        ours(adapter.clone()),
        load("fastokens-with-segments", tokenizer)?,
        load("tokenizers", tokenizer)?,
    ];
    let (rounds, sums) = Rounds::timed(&requests, &mut contenders);
    ensure!(sums == [sums[2]; 3], "other ids for chats in {}", text.name);

    let each = 1e6 * ROUNDS as f64 / requests.len() as f64;
    board.row(&series[0], &text.name, rounds.median(|times| times[1] / times[0]), AtLeast(3.0));
    board.row(&series[1], &text.name, rounds.median(|times| times[2] / times[0]), AtLeast(10.0));
    board.row(&series[2], &text.name, rounds.median(|times| times[0] * each), Target::None);
    board.row(
        &series[3],
        &text.name,
        adapter.segment_stats().bytes as f64 / f64::from(1 << 20),
        Target::None,
    );
    Ok(())
}

/// Our time with segments over that without, on text that does not repeat.
fn overhead(board: &mut Board, tokenizer: &str, Text { name, content }: &Text) -> Result<()> {
    let series = format!("chat/cost-on-unseen-text/{tokenizer}");
    if board.wants(&[&series], name) {
        let mut contenders =
            [load("wordcache", tokenizer)?, load("wordcache-without-segments", tokenizer)?];
        let (rounds, sums) = Rounds::unseen(&documents(content, DOCUMENT), &mut contenders);
        ensure!(sums[0] == sums[1], "segments changed the ids of {name}");
        board.row(&series, name, rounds.median(|times| times[0] / times[1]), AtMost(1.05));
    }
    Ok(())
}

/// Each thread replays half of the chats, from empty caches.
fn two_threads(board: &mut Board, Text { name, content }: &Text) -> Result<()> {
    let series = "chat/two-threads-over-one/gpt2";
    if !board.wants(&[series], name) {
        return Ok(());
    }
    let (chats, adapter) =
        (Chats::new(content, "<|endoftext|>\n"), HfTokenizer::new(data::tokenizer("gpt2")?));
    let time = |threads: usize| {
        adapter.clear();
        let shares: Vec<_> =
            chats.0.chunks(chats.0.len().div_ceil(threads)).map(Chats::requests).collect();
        let replay = |share: usize| {
            let mut encode = ours(adapter.clone());
            shares[share].iter().for_each(|request| encode(request, &mut Sink::default()));
        };
        seconds(|_| on_threads(shares.len(), replay))
    };
    let rounds = Rounds((0..ROUNDS).map(|_| vec![time(1), time(2)]).collect());
    board.row(series, name, rounds.median(|times| times[0] / times[1]), AtLeast(1.8));
    Ok(())
}
