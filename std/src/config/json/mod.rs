//! Reading a `tokenizer.json`, in the form of `tokenizers` 0.x or that of 1.0.
//!
//! A file that lacks what every tokenizer has is an error. A step that we do not understand is not:
//! it is read as unknown, and the tokenizer then runs uncached.

mod model;
mod steps;
mod template;

use serde::Deserialize;
use serde_json::{Error, Value};

use super::{Added, Config};
use crate::text::Template;

pub(crate) struct File<'a> {
    pub(crate) config: Config<'a>,
    /// `None` if its `post_processor` is of no known form.
    pub(crate) template: Option<Template>,
    /// The most ids that it keeps, if it truncates.
    pub(crate) truncation: Option<usize>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `model`")]
struct Raw<'a> {
    #[serde(borrow)]
    model: model::Raw<'a>,
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    piece_normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
    #[serde(default)]
    truncation: Value,
}

pub(crate) fn read(json: &[u8]) -> Result<File<'_>, Error> {
    let raw: Raw<'_> =
        serde_json::from_slice(json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json))?;
    let splitting = steps::splitting(&raw.piece_normalizer, &raw.pre_tokenizer);
    let config = Config {
        added: raw.added_tokens,
        normalizers: steps::normalizers(&raw.normalizer),
        marker: splitting.marker,
        splits: splitting.splits,
        model: raw.model.into_model(splitting.byte_level),
    };
    let template = template::read(&raw.post_processor);
    let truncation =
        raw.truncation["max_length"].as_u64().map(|length| length.try_into().unwrap_or(usize::MAX));
    Ok(File { config, template, truncation })
}
