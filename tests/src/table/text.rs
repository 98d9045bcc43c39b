//! The splitter and our merges on every backend, against a regex engine and the plainest BPE.

use std::collections::BTreeMap;
use std::convert::Infallible;

use arbitrary::{Result, Unstructured};
use wordcache_core::{
    Cuts, EncodeError, Joiner, Merges, Ranks, Scratch, StreamError, TextPlan, Token,
};

use super::{invariants, subject};
use crate::hf::text::Awkward;
use crate::{Reach, patterns, toy, trained};

/// A random vocabulary in tiktoken's form, with ranks out of order, missing bytes and tokens that
/// merging cannot make, on awkward text.
pub fn splitter(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

pub(super) struct Vocabulary(BTreeMap<Vec<u8>, u16>);

impl Vocabulary {
    pub(super) fn arbitrary(input: &mut Unstructured<'_>, text: &str) -> Result<Self> {
        let mut tokens: Vec<Vec<u8>> = (0..=255).map(|byte| vec![byte]).collect();
        let atoms = text.bytes().take(1500).map(|byte| vec![byte]).collect();
        tokens.extend(trained::merges(input, atoms)?.iter().map(|pair| pair.concat()));
        for _ in 0..input.int_in_range(0..=8)? {
            let (a, b) = (input.choose_index(tokens.len())?, input.choose_index(tokens.len())?);
            if input.arbitrary()? { drop(tokens.remove(a)) } else { tokens.swap(a, b) }
        }
        Ok(Self(tokens.into_iter().zip(0..).collect()))
    }

    pub(super) fn tokens(&self) -> Vec<Token<'_>> {
        self.0.iter().map(|(bytes, &id)| Token { bytes, id: id.into() }).collect()
    }

    pub(super) fn encode(&self, word: &str) -> Vec<u16> {
        self.0
            .get(word.as_bytes())
            .map_or_else(|| toy::merge(&self.0, word.as_bytes()), |&id| vec![id])
    }

    /// What the documentation of `Cuts` asks of its caller.
    pub(super) fn uncut(&self, text: &str) -> Vec<char> {
        let words = self.0.keys().filter_map(|token| str::from_utf8(token).ok());
        let whole = words.filter(|word| self.encode(word) != toy::merge(&self.0, word.as_bytes()));
        let lacks = |c: &char| c.to_string().bytes().any(|byte| !self.0.contains_key(&[byte][..]));
        let ends = whole.flat_map(|word| [word.chars().next(), word.chars().next_back()]).flatten();
        ends.chain(text.chars().filter(lacks)).collect()
    }
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let mut cache = subject::<u16>(input, false)?;
    if input.int_in_range(0..=7)? == 7 {
        cache.keep_hash_bits(0);
    }
    let (pattern, [no_cuts, no_merges]) =
        (*input.choose(&patterns::ALL)?, input.arbitrary::<[u8; 2]>()?);
    let mut source = Awkward::new(input.arbitrary()?);
    let mut texts = [120, 1, 3, 30, 400].map(|parts| source.text(parts)).to_vec();
    let vocabulary = Vocabulary::arbitrary(input, &texts.concat())?;
    texts.push(String::from_utf8_lossy(input.bytes(input.len().min(100))?).into());
    // Enough new chunks to fill the splitter's buffer and every queue of merges, some of them twice.
    texts.push(
        (0..input.int_in_range(0..=3)? * 200)
            .map(|n| format!(" {}{}", n / 2, "ab".repeat(n % 35)))
            .collect(),
    );

    let mut tokens = vocabulary.tokens();
    let buffer = vec![0xA5; Merges::buffer_len(tokens.len(), 512)];
    let merges = Merges::build(buffer, &mut tokens, &mut Ranks).expect("a valid vocabulary");
    let cuts = Cuts::build([0; 4096], vocabulary.0.keys(), vocabulary.uncut(&texts.concat()))
        .expect("enough room");
    let rules = pattern.rules(false);
    let plan = TextPlan::new(&rules);
    let plan = if no_cuts % 4 == 3 { plan } else { plan.with_cuts(&cuts) };
    let plan = if no_merges % 4 == 3 { plan } else { plan.with_merges(&merges) };

    let tokenizer = |text: &str| {
        patterns::words(pattern, text)
            .into_iter()
            .flat_map(|word| vocabulary.encode(word))
            .collect::<Vec<_>>()
    };
    let (mut scratch, mut reach) = (Box::new(Scratch::EMPTY), Reach::default());
    for text in texts {
        let (expected, text) = (tokenizer(&text), text.into_boxed_str());
        for room in [expected.len() / 2, expected.len() + usize::from(input.arbitrary::<u8>()?)] {
            let (mut out, before) = (vec![0; room].into_boxed_slice(), cache.stats());
            let result =
                cache.encode_text(&plan, &text, &mut scratch, &mut &mut out[..], |span, ids| {
                    ids.extend(tokenizer(&text[span]));
                    Ok::<_, Infallible>(())
                });
            match result {
                Ok(written) => {
                    assert_eq!(out[..written], expected, "{pattern:?} on {text:?}");
                    let counted =
                        cache.stats().hits + cache.stats().misses - before.hits - before.misses;
                    // The two calls stop and go on at different places. The splitter may miss a cut just
                    // after such a place, and only there does it know that a run of digits starts.
                    let digits = text.bytes().filter(u8::is_ascii_digit).count() as u64;
                    let slack = counted / 16 + if text.is_ascii() { 0 } else { digits / 3 };
                    assert!(counted.abs_diff(plan.chunks(&text).count() as u64) <= slack);
                }
                Err(EncodeError::OutputTooSmall { needed }) => {
                    assert!(room < needed && needed <= expected.len())
                }
                Err(error) => panic!("{error}"),
            }
            invariants::check(&cache);
            reach.note(&cache);
        }
        let (mut buffer, mut ids) = (vec![0; input.int_in_range(100..=2000)?], Vec::new());
        let mut encode = |part: &str| {
            ids.extend(tokenizer(part));
            Ok::<_, Infallible>(())
        };
        let (mut joiner, mut pieces) =
            (Joiner::new(&mut buffer[..]), text.as_bytes().chunks(input.int_in_range(1..=255)?));
        let pushed = pieces
            .try_for_each(|piece| joiner.push(piece, |text| plan.last_cut(text), &mut encode));
        match pushed.and_then(|()| joiner.finish(encode)) {
            Ok(()) => assert_eq!(ids, expected, "{pattern:?} on {text:?} in pieces"),
            Err(StreamError::NoCut { .. }) => assert!(expected.starts_with(&ids)),
            Err(error) => panic!("{error}"),
        }
    }
    Ok(reach)
}
