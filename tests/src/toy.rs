//! A toy tokenizer whose ids show both the word and the vocabulary that they came from.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;

use wordcache::{IdSink, MIN_BUDGET, Pool, PoolConfig, TextCache, TextCacheBuilder};

/// The spans of the words between spaces.
pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split(' ').scan(0, |start, word| {
        let span = *start..*start + word.len();
        *start = span.end + 1;
        Some(span)
    })
}

/// One id a byte, with the vocabulary's number above it.
pub fn model(vocabulary: u32, word: &[u8], ids: &mut IdSink<'_, u32>) -> Result<(), Infallible> {
    ids.extend(word.iter().map(|&byte| vocabulary << 8 | u32::from(byte)));
    Ok(())
}

/// What `model` gives for a whole text.
pub fn uncached(vocabulary: u32, text: &str) -> Vec<u32> {
    text.bytes()
        .filter(|&byte| byte != b' ')
        .map(|byte| vocabulary << 8 | u32::from(byte))
        .collect()
}

/// Encodes through the pool, checks the ids, and returns how many words went to the model.
pub fn misses(pool: &Pool, vocabulary: u32, text: &str) -> usize {
    let (mut out, mut calls) = (Vec::new(), 0);
    let result = pool.encode(text, spans(text), &mut out, |word, ids| {
        calls += 1;
        model(vocabulary, word, ids)
    });
    assert_eq!((result, out), (Ok(()), uncached(vocabulary, text)));
    calls
}

/// A text cache with one id a byte, whose first call has been made.
pub fn by_bytes(builder: TextCacheBuilder) -> TextCache<Infallible> {
    let cached = builder.build(|text: &str, ids: &mut Vec<u32>| {
        ids.extend(text.bytes().map(u32::from));
        Ok(())
    });
    cached.inspect(|cached| _ = cached.count("a")).expect("valid limits")
}

/// The number of cores that a pool shares its total budget among.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A pool with room for `caches` caches of exactly this size, or for one a core if that is more.
pub fn pool(cache_budget: usize, caches: usize) -> Pool {
    Pool::new(PoolConfig { cache_budget, total_budget: cache_budget * caches.max(cores()) })
        .expect("valid limits")
}

/// A pool with room for exactly `caches` caches on any machine, as they are too small to divide.
pub fn capped(caches: usize) -> Pool {
    Pool::new(PoolConfig { cache_budget: MIN_BUDGET, total_budget: MIN_BUDGET * caches })
        .expect("valid limits")
}

/// The numbers of a range, as words.
pub fn numbers(range: Range<usize>) -> String {
    range.map(|n| n.to_string()).collect::<Vec<_>>().join(" ")
}

/// Every string of these characters, up to this length.
pub fn strings(alphabet: &str, longest: usize) -> Vec<String> {
    let mut all = vec![String::new()];
    for _ in 0..longest {
        let longer =
            all.iter().flat_map(|start| alphabet.chars().map(move |last| format!("{start}{last}")));
        all = longer.chain([String::new()]).collect();
    }
    all
}

/// Every short string of each class of character, alone and at each offset around a block's edge.
pub fn short_strings_at_each_offset() -> impl Iterator<Item = String> {
    let at_each_offset = |text: String| {
        (56..=65).map(move |offset| format!("{}{text}", &"a ".repeat(33)[66 - offset..]))
    };
    let alone = strings("aZ1 \t\n.\u{1}\u{A0}\u{3000}я中。あ▁\u{301}", 3);
    alone.into_iter().chain(strings("a1 \n.中▁", 3).into_iter().flat_map(at_each_offset))
}

/// Exactly `len` bytes of made-up words, from a few thousand. Each seed gives another text.
pub fn prose(seed: u64, len: usize) -> String {
    let (mut source, mut text) = (crate::hf::text::Awkward::new(seed), String::new());
    while text.len() < len {
        let word = source.below(3000).pow(2) / 3000 + 1;
        let letters =
            std::iter::successors(Some(word * 31), |rest| Some(rest / 26).filter(|&rest| rest > 0));
        text.extend(letters.map(|rest| char::from(b'a' + (rest % 26) as u8)));
        text += [" ", " ", " ", " ", " ", " ", ", ", ".\n"][source.below(8)];
    }
    text.truncate(len);
    text
}

/// The plainest BPE over ranks in tiktoken's form. It drops a byte that has no token.
pub fn merge<I: Copy + Ord>(ranks: &BTreeMap<Vec<u8>, I>, word: &[u8]) -> Vec<I> {
    let mut parts: Vec<Vec<u8>> = word.iter().map(|&byte| vec![byte]).collect();
    parts.retain(|part| ranks.contains_key(part));
    let rank = |(at, pair): (usize, &[Vec<u8>])| Some((ranks.get(&pair.concat())?, at));
    while let Some((_, at)) = parts.windows(2).enumerate().filter_map(rank).min() {
        let right = parts.remove(at + 1);
        parts[at].extend(right);
    }
    parts.iter().map(|part| ranks[part]).collect()
}
