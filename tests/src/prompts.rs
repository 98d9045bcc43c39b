//! The prompt cache against a tokenizer with rich results: cached equals uncached.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use arbitrary::{Result, Unstructured};
use wordcache::{CachedTokenizer, Encode, PromptConfig};

use crate::{Reach, toy};

/// A tokenizer that gives token strings, offsets and masks. It fails on `error`, panics on `panic`.
#[derive(Default)]
pub struct Rich {
    /// The inputs that it has been given.
    pub calls: AtomicUsize,
    /// Added to every id.
    pub vocabulary: AtomicUsize,
}

/// The options of [`Rich`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Start with a special token.
    pub special: bool,
    /// Pad a batch to its longest result.
    pub pad: bool,
}

/// One token of a result of [`Rich`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Token {
    id: usize,
    text: Box<str>,
    offsets: Range<usize>,
    attend: bool,
}

impl Encode for Rich {
    type Encoding = Vec<Token>;
    type Options = Options;
    type Error = String;

    fn encode(&self, input: &str, options: &Options) -> std::result::Result<Vec<Token>, String> {
        self.calls.fetch_add(1, SeqCst);
        assert_ne!(input, "panic");
        let id = |span: &Range<usize>| self.vocabulary.load(SeqCst) + span.len();
        let token = |span: Range<usize>| Token {
            id: id(&span),
            text: input[span.clone()].into(),
            offsets: span,
            attend: true,
        };
        let spans = options.special.then_some(0..0).into_iter().chain(toy::spans(input));
        if input == "error" { Err("refused".into()) } else { Ok(spans.map(token).collect()) }
    }

    fn encode_batch(
        &self,
        inputs: &[&str],
        options: &Options,
    ) -> std::result::Result<Vec<Vec<Token>>, String> {
        let mut batch = inputs
            .iter()
            .map(|input| self.encode(input, options))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        if options.pad
            && let Some(longest) = batch.iter().map(Vec::len).max()
        {
            batch.iter_mut().for_each(|tokens| tokens.resize(longest, Token::default()));
        }
        Ok(batch)
    }

    fn heap_size(&self, tokens: &Vec<Token>) -> usize {
        tokens.capacity() * size_of::<Token>()
            + tokens.iter().map(|token| token.text.len()).sum::<usize>()
    }

    fn batch_is_independent(&self, options: &Options) -> bool {
        !options.pad
    }
}

/// Runs the scenario that these bytes describe, and panics on a fault.
pub fn check(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let max_bytes = 7000 - input.int_in_range(0..=6800)?;
    let config = PromptConfig {
        max_entries: (input.int_in_range(1..=9)?) % 9,
        max_bytes,
        max_entry_bytes: max_bytes / input.int_in_range(1..=3)?,
    };
    let cache = CachedTokenizer::with_config(Rich::default(), config).expect("valid limits");
    let mut prompts = vec![String::new(), "error".into(), "x".repeat(600)];
    for _ in 0..4 {
        let mut prompt = input.choose(&prompts)?.clone();
        prompt
            .insert(input.int_in_range(0..=prompt.len())?, *input.choose(&['\0', ' ', 'a', 'b'])?);
        prompts.push(prompt);
    }
    // The first steps need no input, so that even a short one hits and evicts.
    for step in 0..200 {
        let options = Options { special: input.arbitrary()?, pad: input.int_in_range(0..=3)? == 3 };
        let prompt = &prompts[(step / 2 + input.choose_index(prompts.len())?) % prompts.len()];
        match input.int_in_range(0..=15)? {
            0..=8 => assert_eq!(
                cache.encode(prompt, &options).map(|found| found.to_vec()),
                Rich::encode(&cache, prompt, &options)
            ),
            9..=11 => {
                assert!(cache.get(prompt, &options).is_none_or(
                    |found| Ok(found.to_vec()) == Rich::encode(&cache, prompt, &options)
                ))
            }
            12..=14 => {
                let batch = [prompt.as_str(), input.choose(&prompts)?, prompt];
                let batch = &batch[..input.int_in_range(0..=3)?];
                let found = cache
                    .encode_batch(batch, &options)
                    .map(|found| found.iter().map(|one| one.to_vec()).collect());
                assert_eq!(found, Rich::encode_batch(&cache, batch, &options));
            }
            _ => {
                cache.vocabulary.fetch_add(1, SeqCst);
                cache.clear();
                assert_eq!((cache.stats().entries, cache.stats().bytes), (0, 0));
            }
        }
        assert!(cache.stats().entries <= config.max_entries && cache.stats().bytes <= max_bytes);
        if step >= 14 && input.is_empty() {
            break;
        }
    }
    Ok(Reach { hit: cache.stats().hits > 0, eviction: cache.stats().evictions > 0 })
}
