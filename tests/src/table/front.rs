//! Rounds of text through the front, among calls that change a word's ids, against a plain map.

use std::collections::BTreeMap;
use std::convert::Infallible;

use arbitrary::{Result, Unstructured};
use wordcache_core::hooks::SMALL;
use wordcache_core::rules::{Bytes, Rule, Words};
use wordcache_core::{Id, Lookup, Rules, Scratch, TextPlan};

use super::{ids_for, invariants, subject};
use crate::Reach;

/// Each chunk is a space and what follows it.
static RULES: Rules =
    Rules::compile(&[Rule::between(Bytes::ALL, Bytes::of(b" "))], Words::Unknown, false);

/// A hit counts only if the front has a chunk by then, where the profile has a front.
pub fn front(data: &[u8]) -> Reach {
    let input = &mut Unstructured::new(data);
    let run = if input.arbitrary().unwrap_or(false) { run::<u16> } else { run::<u32> };
    run(input).expect("exhausted input yields defaults")
}

/// Chunks that differ in one character, in trailing NULs, or in a length near that of a key.
fn confusable_chunks(input: &mut Unstructured<'_>) -> Result<Vec<String>> {
    let mut chunks = vec![" ".to_owned()];
    for _ in 0..input.int_in_range(4..=24)? {
        let (mut chunk, next) =
            (input.choose(&chunks)?.clone(), *input.choose(&['\0', 'a', 'b', '\x7F', 'ÿ'])?);
        match input.int_in_range(0..=5)? {
            0 if chunk.len() > 1 => drop(chunk.pop()),
            1 => {
                chunk.extend((chunk.len()..*input.choose(&[7, 14, 15, 16, 31, 32])?).map(|_| '\0'))
            }
            _ => {}
        }
        chunks.push(format!("{chunk}{next}"));
    }
    Ok(chunks)
}

/// Mostly few ids, and otherwise a count at an edge of a slot or of a fixed-width copy.
fn id_count(choice: u8) -> usize {
    const EDGES: [usize; 8] = [4, 5, 7, 8, 16, 17, 32, 33];
    if choice < 208 { usize::from(choice % 4) } else { EDGES[usize::from(choice % 8)] }
}

fn run<I: Id>(input: &mut Unstructured<'_>) -> Result<Reach> {
    let collide = input.arbitrary()?;
    let mut cache = subject::<I>(input, collide)?;
    cache.allow_tiny_front();
    let (chunks, mut truth) = (confusable_chunks(input)?, BTreeMap::new());
    for chunk in &chunks {
        truth.insert(
            chunk.as_bytes(),
            ids_for::<I>(chunk.as_bytes(), 0, id_count(input.arbitrary()?)),
        );
    }
    let (mut scratch, mut reach) = (Box::new(Scratch::EMPTY), Reach::default());
    for step in 1..=24 {
        let (mut state, count): (usize, usize) =
            (input.arbitrary::<u8>()?.into(), *input.choose(&[140, 9, 30, 300, 2200])?);
        let picks = (0..count).map(|_| {
            state = (state * 75 + 74) % 65_537;
            chunks[state % chunks.len()].as_str()
        });
        let picks: Vec<_> = picks.collect();
        let text = picks.concat().into_boxed_str();
        let expected: Vec<I> =
            picks.iter().flat_map(|chunk| &truth[chunk.as_bytes()]).copied().collect();
        let mut out =
            vec![I::zeroed(); expected.len() + input.int_in_range(0..=40)?].into_boxed_slice();
        let written = cache.encode_text(
            &TextPlan::new(&RULES),
            &text,
            &mut scratch,
            &mut &mut out[..],
            |span, ids| {
                ids.extend_from_slice(&truth[text[span].as_bytes()]);
                Ok::<_, Infallible>(())
            },
        );
        assert_eq!(out[..written.expect("the ids fit")], expected);

        let word = input.choose(&chunks)?.as_bytes();
        let ids = ids_for::<I>(word, step, id_count(input.arbitrary()?));
        match input.int_in_range(0..=15)? {
            // This evicts records, and leaves their copies in the front.
            0..=4 => (0..120)
                .for_each(|n| _ = cache.insert(&[0xC0, step, n / 2], &ids[..ids.len().min(3)])),
            5 => cache.clear(),
            6..=9 => {
                cache.insert(word, &ids);
                truth.insert(word, ids);
            }
            _ => {
                if let Lookup::Miss(place) = cache.lookup(word) {
                    place.insert(&ids);
                    truth.insert(word, ids);
                }
            }
        }
        invariants::check(&cache);
        for (_, chunk, ids) in invariants::front_slots(&cache) {
            assert_eq!(ids, truth[&chunk[..]], "the front has stale ids");
        }
        if SMALL || invariants::front_slots(&cache).next().is_some() {
            reach.note(&cache);
        }
    }
    Ok(reach)
}
