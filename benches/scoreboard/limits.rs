//! Rows for token limits, counting and streams, each against plainly encoding no more than is needed.

use std::hint::black_box;

use anyhow::Result;
use tokenizers::{TruncationDirection, TruncationParams};
use wordcache::{HfTokenizer, Keep};
use wordcache_benches::data::{self, Text, documents};
use wordcache_benches::race::{Pass, Rounds};
use wordcache_benches::tokenizers::{options, text_cache, without_segments};

use crate::board::Board;
use crate::board::Target::{self, AtMost};

const LIMIT: usize = 128;
const LONG: usize = 200_000;

/// Documents overlap, and start this far apart. So a text gives many, which keep different words.
const STRIDE: usize = 5000;

pub fn rows(board: &mut Board, texts: &[Text]) -> Result<()> {
    for name in ["gpt2", "bert-base-uncased", "mistral-v1"] {
        let rows = [
            "first-over-kept",
            "last-over-kept",
            "pair-over-kept",
            "fits-over-kept",
            "count-over-encode",
            "stream-over-encode",
        ];
        let series = rows.map(|row| format!("limit/{row}/{name}"));
        for text in texts {
            if board.wants(&series, &text.name) && data::tokenizer_file(name).is_ok() {
                let ratios = ratios(name, &text.content)?;
                for (index, (series, ratio)) in series.iter().zip(ratios).enumerate() {
                    board.row(
                        series,
                        &text.name,
                        ratio,
                        if index < 4 { AtMost(2.0) } else { Target::None },
                    );
                }
            }
        }
    }
    Ok(())
}

/// The shortest start or end of a document that has `limit` ids.
fn kept<'t>(
    tokenizer: &HfTokenizer,
    document: &'t str,
    limit: usize,
    direction: TruncationDirection,
) -> &'t str {
    let part = |len: usize| match direction {
        TruncationDirection::Right => &document[..document.ceil_char_boundary(len)],
        TruncationDirection::Left => {
            &document[document.floor_char_boundary(document.len() - len)..]
        }
    };
    let lens: Vec<usize> = (0..document.len().min(64 * limit)).collect();
    part(lens.partition_point(|&len| {
        tokenizer.count(part(len), &options()).is_ok_and(|count| count < limit)
    }))
}

fn ratios(name: &str, text: &str) -> Result<[f64; 6]> {
    let (tokenizer, cached) = (&without_segments(name)?, &text_cache(name, 0)?);
    let starts = documents(text, STRIDE)
        .into_iter()
        .scan(0, |at, part| Some(std::mem::replace(at, *at + part.len())));
    let long = |start: usize| &text[start..text.ceil_char_boundary(start + LONG)];
    let documents: Vec<&str> =
        starts.map(long).filter(|long| long.len() >= LONG.min(text.len() / 2)).collect();
    let all_kept = |limit, direction| -> Vec<&str> {
        documents.iter().map(|document| kept(tokenizer, document, limit, direction)).collect()
    };
    let (right, left) = (TruncationDirection::Right, TruncationDirection::Left);
    let (firsts, lasts) = (all_kept(LIMIT, right), all_kept(LIMIT, left));
    let plain = &options();
    let cutting = |direction| {
        options().with_truncation(TruncationParams::new(LIMIT).with_direction(direction))
    };
    let (cut_right, cut_left) = (&cutting(right), &cutting(left));

    let encode = |texts, options| -> Pass<'_> {
        let (texts, mut ids): (&[&str], _) = (texts, Vec::new());
        Box::new(move |sink| {
            for text in texts {
                ids.clear();
                tokenizer.encode_into(text, options, &mut ids).expect("valid text");
                sink.take(&ids);
            }
        })
    };
    // A question of 16 ids beside each document. `HfTokenizer` takes pairs only as copies.
    let (questions, beside) = (all_kept(16, left), all_kept(LIMIT - 16, right));
    let pairs = |seconds, limit| -> Pass<'_> {
        let (questions, seconds): (_, &[&str]) = (&questions, seconds);
        Box::new(move |_| {
            for (&question, &second) in questions.iter().zip(seconds) {
                _ = black_box(cached.encode_truncated_pair([question, second], limit, Keep::First));
            }
        })
    };
    let whole = &[text];
    let rounds = Rounds::warm(&mut [
        encode(&documents, cut_right),
        encode(&firsts, plain),
        encode(&documents, cut_left),
        encode(&lasts, plain),
        pairs(&documents, LIMIT),
        pairs(&beside, usize::MAX),
        Box::new(|_| {
            documents
                .iter()
                .for_each(|document| _ = black_box(tokenizer.fits(document, plain, LIMIT)))
        }),
        Box::new(|_| _ = black_box(tokenizer.count(text, plain))),
        Box::new(|sink| {
            let take = |ids: &[u32]| {
                sink.take(ids);
                Ok(())
            };
            tokenizer.stream().read_to_end(text.as_bytes(), take).expect("valid text")
        }),
        encode(whole, plain),
    ]);
    Ok([(0, 1), (2, 3), (4, 5), (6, 1), (7, 9), (8, 9)]
        .map(|(a, b)| rounds.median(|times| times[a] / times[b])))
}
