//! The batch path, against calling the model on every word.

use std::ops::Range;

use arbitrary::{Result, Unstructured};

use super::{confusable_words, id_count, ids_for, invariants, subject};
use crate::Reach;
use wordcache_core::{Batch, EncodeError, Id};

/// Arbitrary text and spans, small output buffers, and a model that may fail or flood.
pub fn batches(data: &[u8]) -> Reach {
    let input = &mut Unstructured::new(data);
    let run = if input.arbitrary().unwrap_or(false) { run::<u16> } else { run::<u32> };
    run(input).expect("exhausted input yields defaults")
}

/// A model whose result depends on the word alone.
fn model<I: Id>(word: &[u8], failing: Option<u8>) -> std::result::Result<Vec<I>, Vec<u8>> {
    let choice = bytemuck::cast::<_, [u8; 2]>(ids_for::<u16>(word, 1, 1)[0])[0];
    if Some(choice) == failing {
        Err(word.to_vec())
    } else {
        Ok(ids_for(word, 0, id_count(choice)))
    }
}

fn text_and_spans(input: &mut Unstructured<'_>) -> Result<(Vec<u8>, Vec<Range<usize>>)> {
    let words = confusable_words(input)?;
    let (mut text, mut spans) = (Vec::new(), Vec::new());
    for step in 0..input.int_in_range(80..=250u8)? {
        let fresh = [step / 2, 0xC0];
        let word = if step % 4 < 2 { &fresh[..] } else { input.choose(&words)? };
        spans.push(text.len()..text.len() + word.len());
        text.extend_from_slice(word);
    }
    for _ in 0..input.int_in_range(0..=6)? {
        let (start, len) = (input.int_in_range(0..=text.len())?, input.int_in_range(0..=40)?);
        let odd = match input.int_in_range(0..=31)? {
            28 => start + len..start,
            29 => text.len().saturating_sub(len)..text.len() + 1,
            30 => usize::MAX - len..len,
            31 => usize::MAX - len..usize::MAX,
            0..=11 => text.len().saturating_sub(len)..text.len(),
            _ => start..text.len().min(start + len),
        };
        spans.insert(input.choose_index(spans.len())?, odd);
    }
    if input.int_in_range(0..=7)? == 7 {
        spans.truncate(input.int_in_range(0..=70)?);
        text.truncate(spans.last().map_or(0, |span| span.end));
    }
    Ok((text, spans))
}

fn run<I: Id>(input: &mut Unstructured<'_>) -> Result<Reach> {
    let collide = input.arbitrary()?;
    let mut caches = [subject::<I>(input, collide)?, subject::<I>(input, false)?];
    let failing = (input.int_in_range(0..=7)? == 7).then_some(input.arbitrary()?);
    let rooms: [u8; 3] = input.arbitrary()?;
    let swap_caches = input.int_in_range(0..=3)? == 3;
    let (text, spans) = text_and_spans(input)?;
    let text = text.into_boxed_slice();

    let mut expected = Vec::new();
    let expected_end = spans.iter().try_for_each(|span| {
        let bad = EncodeError::BadSpan { start: span.start, end: span.end, text_len: text.len() };
        let word = text.get(span.clone()).ok_or(bad)?;
        expected.extend(model::<I>(word, failing).map_err(EncodeError::Model)?);
        Ok(())
    });

    let mut reach = Reach::default();
    for room in rooms {
        let room = if room < 128 { room.into() } else { expected.len() + usize::from(room - 128) };
        let mut out: Box<[I]> = vec![I::zeroed(); room].into();
        let mut batch = Batch::new(&text, spans.iter().cloned());
        let (mut found, mut end) = (Vec::new(), Ok(()));
        while !batch.is_done() && end.is_ok() {
            let cache = &mut caches[0];
            let (misses, mut calls) = (cache.stats().misses, 0);
            let result = cache.encode(&mut batch, &mut out, |word, sink| {
                calls += 1;
                model(word, failing).map(|ids| sink.extend_from_slice(&ids))
            });
            assert_eq!(cache.stats().misses - misses, calls);
            found.extend_from_slice(&out[..batch.written()]);
            match result {
                Ok(written) => {
                    assert_eq!(written, batch.written());
                    assert!(written > 0 || batch.is_done(), "a call made no progress");
                }
                Err(EncodeError::OutputTooSmall { needed }) => {
                    assert!(needed > out.len());
                    out = vec![I::zeroed(); needed].into();
                }
                Err(error) => {
                    if let EncodeError::Model(word) = &error {
                        assert_eq!(batch.stopped_at().map(|span| &text[span]), Some(&word[..]));
                    }
                    end = Err(error);
                }
            }
            invariants::check(cache);
            reach.note(cache);
            if swap_caches {
                caches.swap(0, 1);
            }
        }
        assert_eq!((&found, &end), (&expected, &expected_end));
    }
    for (word, ids) in caches.iter().flat_map(|cache| cache.iter()) {
        assert_eq!(model(word, failing).as_deref(), Ok(ids));
    }
    Ok(reach)
}
