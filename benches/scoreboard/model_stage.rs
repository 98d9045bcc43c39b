//! Rows for the model stage alone: GPT-2 words, already split.

use std::hint::black_box;

use anyhow::{Result, ensure};
use tokenizers::Tokenizer;
use wordcache::{DEFAULT_BUDGET, OwnedCuts, Pool, WordCache};
use wordcache_benches::data::{self, Text};
use wordcache_benches::race::{Encoder, Pass, ROUNDS, Rounds, checksum};
use wordcache_benches::words::{BareModel, Document, Words};

use crate::board::{Board, Target};

pub fn hits(board: &mut Board, texts: &[Text]) -> Result<()> {
    const RATIOS: [(&str, Target, Target); 3] = [
        ("hit/batch-vs-tokenizers", Target::AtLeast(2.0), Target::AtLeast(4.0)),
        ("hit/batch-vs-hashmap", Target::AtLeast(1.0), Target::AtLeast(4.0)),
        ("hit/word-vs-hashmap", Target::None, Target::AtLeast(1.5)),
    ];
    const TIMES: [&str; 5] =
        ["hit/ns/batch", "hit/ns/word", "hit/ns/hashmap", "hit/ns/tokenizers", "hit/ns/floor"];
    const SPACED: &str = "hit/word-vs-hashmap-spaced";
    const RATE: &str = "hit/percent/batch";
    let series = [&RATIOS.map(|ratio| ratio.0)[..], &TIMES, &[RATE, SPACED]].concat();
    for Text { name, content } in texts {
        if !board.wants(&series, name) {
            continue;
        }
        let (gpt2, cuts) = (data::tokenizer("gpt2")?, data::cuts("gpt2")?);
        let words = Words::split(&gpt2, content);
        let mut passes = [
            words.batch(DEFAULT_BUDGET, Some(&cuts)),
            words.per_word(),
            words.hash_map(),
            words.encode_into(),
            words.floor(),
            words.pre_tokenize(),
        ];
        let expected = checksum(words.bare());
        let agree = passes
            .each_mut()
            .map(|pass| (checksum(&mut *pass), checksum(pass)) == (expected, expected));
        ensure!(agree[0] && agree[1], "our ids for {name} are wrong");
        let mut rounds = Rounds::warm(&mut passes);
        rounds.0.iter_mut().for_each(|times| times[3] -= times[5]);

        for ((series, target, _), (peer, ours)) in RATIOS.into_iter().zip([(3, 0), (2, 0), (2, 1)])
        {
            let ratio = agree[peer].then(|| rounds.median(|times| times[peer] / times[ours]));
            board.row(series, name, ratio.ok_or("other-ids"), target);
            if ours == 1 && !["chinese", "japanese"].contains(&name.as_str()) {
                board.row(SPACED, name, ratio.ok_or("other-ids"), Target::None);
            }
        }
        for (index, series) in TIMES.into_iter().enumerate() {
            board.row(
                series,
                name,
                rounds.median(|times| times[index] * 1e9 / words.count() as f64),
                Target::None,
            );
        }
        board.row(RATE, name, 100.0 * repeat_hit_rate(&words, &cuts), Target::None);
    }
    RATIOS.into_iter().for_each(|(series, _, target)| board.geomean(series, &[series], target));
    board.geomean(SPACED, &[SPACED], Target::AtLeast(1.2));

    if board.wants(&["hit/ns"], "pool-checkout") {
        let pool = Pool::<u32>::default();
        let pass: Pass<'_> = Box::new(|_| {
            (0..1_000_000).for_each(|_| black_box(&pool).with(|cache| _ = black_box(cache)))
        });
        board.row(
            "hit/ns",
            "pool-checkout",
            Rounds::warm(&mut [pass]).median(|times| times[0] * 1e3),
            Target::AtMost(5.0),
        );
    }
    Ok(())
}

fn repeat_hit_rate(words: &Words<'_>, cuts: &OwnedCuts) -> f64 {
    let (mut cache, mut model) = (WordCache::<u32>::default(), BareModel::of(words.tokenizer));
    let [first, second] = [(); 2].map(|()| {
        words.documents.iter().for_each(|document| {
            document.encode(&mut cache, Some(cuts), &mut model, &mut Vec::new())
        });
        cache.stats()
    });
    let (hits, misses) = (second.hits - first.hits, second.misses - first.misses);
    hits as f64 / (hits + misses) as f64
}

/// Give each contender a tokenizer of its own, or the first would warm the model for the second.
fn batch<'a, 'd>(
    tokenizer: &'a Tokenizer,
    cuts: Option<&'a OwnedCuts>,
) -> Encoder<'a, Document<'d>> {
    let (mut cache, mut model, mut out) =
        (WordCache::<u32>::default(), BareModel::of(tokenizer), Vec::new());
    Box::new(move |document, sink| {
        out.clear();
        document.encode(&mut cache, cuts, &mut model, &mut out);
        sink.take(&out);
    })
}

pub fn misses(board: &mut Board) -> Result<()> {
    const WORDS: usize = 1_400_000;
    if !board.wants(&["miss/ns"], "over-bare-model") {
        return Ok(());
    }
    // Seven letters from a one-to-one scramble of the word's number, so none repeats.
    let word = |n: usize| {
        (0..7).map(move |place| {
            char::from(b'a' + (n * 2_654_435_761 % 26usize.pow(7) / 26usize.pow(place) % 26) as u8)
        })
    };
    let text: String = (0..WORDS).flat_map(|n| [' '].into_iter().chain(word(n))).collect();
    let (gpt2, other) = (data::tokenizer("gpt2")?, data::tokenizer("gpt2")?);
    let words = Words::split(&gpt2, &text);
    let (mut model, mut out) = (BareModel::of(&gpt2), Vec::new());
    let bare: Encoder<'_, Document<'_>> = Box::new(move |document, sink| {
        out.clear();
        document.words().for_each(|word| out.extend_from_slice(model.ids(word)));
        sink.take(&out);
    });
    let (rounds, sums) = Rounds::unseen(&words.documents, &mut [batch(&other, None), bare]);
    ensure!(sums[0] == sums[1], "our ids for unique words are wrong");
    let over = rounds.median(|times| (times[0] - times[1]) * 1e9 / (WORDS / 2 / ROUNDS) as f64);
    board.row("miss/ns", "over-bare-model", over, Target::AtMost(30.0));
    Ok(())
}

pub fn cuts(board: &mut Board, texts: &[Text]) -> Result<()> {
    for tokenizer in ["gpt2", "cl100k", "o200k"] {
        let (reach, speed) =
            (format!("cuts/percent-to-model/{tokenizer}"), format!("cuts/vs-uncut/{tokenizer}"));
        let texts: Vec<&Text> =
            texts.iter().filter(|text| board.wants(&[&reach, &speed], &text.name)).collect();
        if texts.is_empty() {
            continue;
        }
        let (Ok(loaded), Ok(cuts)) = (data::tokenizer(tokenizer), data::cuts(tokenizer)) else {
            board.row(&reach, "all", Err("no-tokenizer"), Target::None);
            continue;
        };
        let (with, without) = (data::tokenizer(tokenizer)?, data::tokenizer(tokenizer)?);
        for Text { name, content } in texts {
            let words = Words::split(&loaded, content);
            let (mut cache, mut model) = (WordCache::<u32>::default(), BareModel::of(&loaded));
            let (first, second) = words.documents.split_at(words.documents.len() / 2);
            for half in [first, second] {
                model.bytes = 0;
                half.iter().for_each(|document| {
                    document.encode(&mut cache, Some(&cuts), &mut model, &mut Vec::new())
                });
            }
            let percent = 100.0 * model.bytes as f64
                / second.iter().map(|document| document.text.len()).sum::<usize>() as f64;
            board.row(
                &reach,
                name,
                percent,
                if name == "chinese" { Target::AtMost(10.0) } else { Target::None },
            );

            let (rounds, sums) = Rounds::unseen(
                &words.documents,
                &mut [batch(&with, Some(&cuts)), batch(&without, None)],
            );
            ensure!(sums[0] == sums[1], "cuts changed the ids of {name}");
            let target = if name == "english" || name == "code" {
                Target::AtLeast(0.97)
            } else {
                Target::None
            };
            board.row(&speed, name, rounds.median(|times| times[1] / times[0]), target);
        }
    }
    Ok(())
}
