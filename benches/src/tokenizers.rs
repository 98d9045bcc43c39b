//! Whole tokenizers, each through its fastest public call, with no special tokens added.

use std::panic::catch_unwind;

use anyhow::{Result, anyhow, bail};
use tokenizers::EncodeOptions;
use wordcache::HfTokenizer;

use crate::data;
use crate::race::Encoder;

fn options() -> EncodeOptions {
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

/// Loads a contender by name, with its caches cold.
pub fn load<'a, 't>(contender: &str, tokenizer: &str) -> Result<Encoder<'a, &'t str>> {
    let (file, options) = (data::tokenizer_file(tokenizer)?, options());
    Ok(match contender {
        "wordcache" => ours(HfTokenizer::new(data::tokenizer(tokenizer)?)),
        "tokenizers" => {
            let (tokenizer, mut out) = (data::tokenizer(tokenizer)?, Vec::new());
            Box::new(move |text, sink| {
                out.clear();
                tokenizer.encode_into(text, &options, &mut out).expect("valid text");
                sink.take(&out);
            })
        }
        "tokenizers-parallel" => {
            let tokenizer = data::tokenizer(tokenizer)?;
            Box::new(move |text, sink| {
                sink.take(tokenizer.encode(*text, &options).wait().expect("valid text")[0].ids())
            })
        }
        "fastokens" => {
            let tokenizer = fastokens::Tokenizer::from_file(&file)?;
            Box::new(move |text, sink| sink.take(&tokenizer.encode(text).unwrap_or_default()))
        }
        "tokie" => {
            let tokenizer = catch_unwind(|| tokie::Tokenizer::from_json(&file))
                .map_err(|_| anyhow!("it panicked"))??;
            Box::new(move |text, sink| sink.take(&tokenizer.encode_ids(text, false)))
        }
        unknown => bail!("no contender is called {unknown}"),
    })
}
