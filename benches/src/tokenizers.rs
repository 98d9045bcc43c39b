//! Whole tokenizers, each through its fastest public call, with no special tokens added.

use std::convert::Infallible;
use std::fmt::Debug;
use std::panic::catch_unwind;

use anyhow::{Result, anyhow, bail};
use tiktoken_rs::CoreBPE;
use tokenizers::EncodeOptions;
use wordcache::{DEFAULT_SEGMENT_BUDGET, HfTokenizer, Rules, TextCache, TextCacheBuilder};

use crate::data;
use crate::race::Encoder;

/// No special tokens, truncation or padding.
pub fn options() -> EncodeOptions {
    EncodeOptions::no_specials().without_truncation().without_padding()
}

/// The adapter.
pub fn ours<'a, 't>(tokenizer: HfTokenizer) -> Encoder<'a, &'t str> {
    let (options, mut out) = (options(), Vec::new());
    Box::new(move |text, sink| {
        out.clear();
        tokenizer.encode_into(text, &options, &mut out).expect("the reference encodes it");
        sink.take(&out);
    })
}

/// The adapter for rows that time words, on text that they send many times.
pub fn without_segments(name: &str) -> Result<HfTokenizer> {
    Ok(HfTokenizer::with_segment_budget(data::tokenizer(name)?, Default::default(), 0)?)
}

/// `tokenizers` 0.22, with no padding or truncation.
pub fn tokenizers_0_22(name: &str) -> Result<tokenizers_22::Tokenizer> {
    let tokenizer = tokenizers_22::Tokenizer::from_file(data::tokenizer_file(name)?);
    let mut tokenizer = tokenizer.map_err(|error| anyhow!(error))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(|error| anyhow!(error))?;
    Ok(tokenizer)
}

/// A `TextCache` over `tokenizers` 0.22.
pub fn text_cache(name: &str, segment_budget: usize) -> Result<TextCache<tokenizers_22::Error>> {
    let tokenizer = tokenizers_0_22(name)?;
    let builder = TextCacheBuilder::from_tokenizer(&tokenizer)?.segment_budget(segment_budget);
    Ok(builder.build(move |text: &str, ids: &mut Vec<u32>| {
        ids.extend(tokenizer.encode_fast(text, false)?.get_ids());
        Ok(())
    })?)
}

fn tiktoken(name: &str) -> Result<(CoreBPE, Rules)> {
    Ok(match name {
        "gpt2" => (tiktoken_rs::r50k_base()?, Rules::GPT2),
        "o200k" => (tiktoken_rs::o200k_base()?, Rules::O200K),
        _ => bail!("tiktoken has no {name}"),
    })
}

fn over_tiktoken(name: &str, with_vocabulary: bool) -> Result<TextCache<Infallible>> {
    let (bpe, rules) = tiktoken(name)?;
    let token = |id| Some((bpe.decode_bytes(&[id]).ok().filter(|_| with_vocabulary)?, id));
    Ok(TextCacheBuilder::new(rules).vocabulary((0..250_000).filter_map(token)).build(
        move |text, ids| {
            ids.extend(bpe.encode_ordinary(text));
            Ok(())
        },
    )?)
}

fn through<'a, 't, E: Debug + 'a>(cached: TextCache<E>) -> Encoder<'a, &'t str> {
    let mut out = Vec::new();
    Box::new(move |text, sink| {
        out.clear();
        cached.encode_into(text, &mut out).expect("the reference encodes it");
        sink.take(&out);
    })
}

/// `tokie`, from the `tokenizer.json`.
pub fn tokie(name: &str) -> Result<tokie::Tokenizer> {
    let file = data::tokenizer_file(name)?;
    Ok(catch_unwind(|| tokie::Tokenizer::from_json(&file))
        .map_err(|_| anyhow!("it panicked"))??)
}

/// `tokie` as a contender.
pub fn through_tokie<'a, 't>(tokenizer: tokie::Tokenizer) -> Encoder<'a, &'t str> {
    Box::new(move |text, sink| sink.take(&tokenizer.encode_ids(text, false)))
}

/// Loads a contender by name, with its caches cold.
pub fn load<'a, 't>(contender: &str, tokenizer: &str) -> Result<Encoder<'a, &'t str>> {
    let (file, options) = (data::tokenizer_file(tokenizer)?, options());
    Ok(match contender {
        "wordcache" => ours(HfTokenizer::new(data::tokenizer(tokenizer)?)),
        "wordcache-without-segments" => ours(without_segments(tokenizer)?),
        "tokenizers" => {
            let (tokenizer, mut out) = (data::tokenizer(tokenizer)?, Vec::new());
            Box::new(move |text, sink| {
                out.clear();
                tokenizer.encode_into(text, &options, &mut out).expect("valid text");
                sink.take(&out);
            })
        }
        "text-cache-0.22" => through(text_cache(tokenizer, DEFAULT_SEGMENT_BUDGET)?),
        "text-cache-tiktoken" => through(over_tiktoken(tokenizer, false)?),
        "text-cache-tiktoken-vocabulary" => through(over_tiktoken(tokenizer, true)?),
        "tokenizers-0.22" => {
            let tokenizer = tokenizers_0_22(tokenizer)?;
            Box::new(move |text, sink| {
                sink.take(tokenizer.encode_fast(*text, false).expect("valid text").get_ids())
            })
        }
        "tiktoken" => {
            let (bpe, _) = tiktoken(tokenizer)?;
            Box::new(move |text, sink| sink.take(&bpe.encode_ordinary(text)))
        }
        "fastokens" | "fastokens-with-segments" => {
            let mut tokenizer = fastokens::Tokenizer::from_file(&file)?;
            if contender != "fastokens" {
                tokenizer.enable_segment_cache(DEFAULT_SEGMENT_BUDGET);
            }
            Box::new(move |text, sink| sink.take(&tokenizer.encode(text).unwrap_or_default()))
        }
        "tokie" => through_tokie(tokie(tokenizer)?),
        unknown => bail!("no contender is called {unknown}"),
    })
}
