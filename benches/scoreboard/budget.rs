//! Rows for what a budget buys: one cold pass over GPT-2 words.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;
use wordcache::{Id, WordCache};
use wordcache_benches::data::{self, Text};
use wordcache_benches::race::{Rounds, seconds};
use wordcache_benches::words::{BareModel, Words};

use crate::board::{Board, Target};

/// The percent of words that miss, and nanoseconds a word with the model's: medians over three seeds.
fn ours<I: Id + TryFrom<u32>>(words: &Words<'_>, budget: usize) -> Result<(f64, f64)> {
    let runs = Rounds((0..3).map(|_| cold_pass::<I>(words, budget)).collect::<Result<_>>()?);
    Ok((runs.median(|run| run[0]), runs.median(|run| run[1])))
}

fn cold_pass<I: Id + TryFrom<u32>>(words: &Words<'_>, budget: usize) -> Result<Vec<f64>> {
    let (mut cache, mut model, mut out) =
        (WordCache::<I>::new(budget)?, BareModel::of(words.tokenizer), Vec::new());
    let time = seconds(|_| {
        for document in &words.documents {
            out.clear();
            document.encode(&mut cache, None, &mut model, &mut out);
        }
    });
    Ok(vec![100.0 - 100.0 * cache.stats().hit_rate(), time * 1e9 / words.count() as f64])
}

/// The percent of words that miss in a simulation of the table that Hugging Face first proposed.
///
/// A tag and a 32-byte slot hold a word of up to 15 bytes and 3 ids, and longer words and id lists
/// go to a spill buffer. A probe walks 16 slots and evicts the first; a full spill clears all.
fn reference(words: &Words<'_>, budget: usize) -> f64 {
    let mut slots: Vec<Option<&[u8]>> = vec![None; budget / 64];
    let (count, hasher) = (slots.len(), BuildHasherDefault::<DefaultHasher>::default());
    let (mut model, mut spilled, mut misses) = (BareModel::of(words.tokenizer), 0, 0);
    for word in words.documents.iter().flat_map(|document| document.words()) {
        let home = hasher.hash_one(word) as usize % count;
        let found = (home..home + 16)
            .map(|at| at % count)
            .find(|&at| slots[at].is_none_or(|held| held == word));
        if found.is_some_and(|at| slots[at].is_some()) {
            continue;
        }
        misses += 1;
        let ids = model.ids(word).len();
        let spill =
            if word.len() > 15 { word.len() } else { 0 } + if ids > 3 { 4 * ids } else { 0 };
        spilled += spill;
        if spilled > budget - 33 * count {
            slots.fill(None);
            (slots[home], spilled) = (Some(word), spill);
        } else {
            slots[found.unwrap_or(home)] = Some(word);
        }
    }
    100.0 * f64::from(misses) / words.count() as f64
}

pub fn rows(board: &mut Board, texts: &[Text], large: Option<&Text>) -> Result<()> {
    let gpt2 = std::cell::LazyCell::new(|| data::tokenizer("gpt2").expect("GPT-2 downloads"));
    for kib in [4, 16, 64, 256] {
        let [percent, theirs, share] =
            ["miss-percent-u16", "miss-percent-reference", "misses-over-reference"]
                .map(|row| format!("budget/{row}/{kib}KiB"));
        let mut latin = Vec::new();
        for Text { name, content } in texts {
            if !board.wants(&[&percent, &theirs, &share], name) {
                continue;
            }
            let words = Words::split(&gpt2, content);
            let (found, _) = ours::<u16>(&words, kib << 10)?;
            board.row(&percent, name, found, Target::None);
            if kib >= 16 && ["english", "code", "russian"].contains(&name.as_str()) {
                // The reference has 32-bit ids, so ours get no narrower ones here.
                let (found, reference) =
                    (ours::<u32>(&words, kib << 10)?.0, reference(&words, kib << 10));
                board.row(&theirs, name, reference, Target::None);
                board.row(
                    &share,
                    name,
                    found / reference,
                    if name == "russian" { Target::AtMost(1.0) } else { Target::None },
                );
                latin.extend((name != "russian").then_some(found / reference));
            }
        }
        if let [a, b] = latin[..] {
            board.row(&share, "geomean", (a * b).sqrt(), Target::AtMost(0.5));
        }
    }

    let Text { name, content } =
        large.or(texts.iter().max_by_key(|text| text.content.len())).expect("there is a text");
    let words = std::cell::LazyCell::new(|| Words::split(&gpt2, content));
    for kib in [16, 64, 256, 1024, 2048, 6144, 16_384, 65_536] {
        let [percent, time] =
            ["miss-percent-u32", "ns"].map(|row| format!("budget/{row}/{kib}KiB"));
        if board.wants(&[&percent, &time], name) {
            let (missed, nanos) = ours::<u32>(&words, kib << 10)?;
            board.row(&percent, name, missed, Target::None);
            board.row(&time, name, nanos, Target::None);
        }
    }
    Ok(())
}
