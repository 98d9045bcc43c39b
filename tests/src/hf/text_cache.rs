//! `TextCache` on random configurations, against the tokenizer that it wraps.

use std::sync::Arc;

use arbitrary::{Result, Unstructured};
use serde_json::Value;
use wordcache::{TextCache, TextCacheBuilder, TextCacheError};

use super::{limits, random, text};
use crate::Reach;

/// A tokenizer as a closure's body: its ids for a text, with or without its template.
pub type Reference = Arc<dyn Fn(&str, bool) -> std::result::Result<Vec<u32>, String> + Send + Sync>;

/// Loads a file with a 0.x version of `tokenizers`, and turns its padding and truncation off.
#[macro_export]
macro_rules! load_0x {
    ($version:ident, $json:expr) => {
        $version::Tokenizer::from_bytes($json).ok().map(|mut tokenizer| {
            tokenizer.with_padding(None).with_truncation(None).expect("none is valid");
            std::sync::Arc::new(move |text: &str, framed| {
                let encoding =
                    tokenizer.encode_fast(text, framed).map_err(|error| error.to_string())?;
                Ok(encoding.get_ids().to_vec())
            }) as $crate::hf::text_cache::Reference
        })
    };
}

/// A file as `tokenizers` 0.22 and 0.23 load it.
pub fn load_both_0x(json: &str) -> [Reference; 2] {
    [load_0x!(tokenizers_22, json), load_0x!(tokenizers_23, json)]
        .map(|loaded| loaded.expect("a valid file"))
}

/// Builds a cache around a tokenizer.
pub fn around(
    builder: TextCacheBuilder,
    reference: &Reference,
) -> std::result::Result<TextCache<String>, TextCacheError> {
    let tokenizer = Arc::clone(reference);
    builder.build(move |text: &str, ids: &mut Vec<u32>| {
        tokenizer(text, false).map(|found| *ids = found)
    })
}

/// The same with `tokenizers` 1.0.
pub fn load_1x(json: &str) -> Option<Reference> {
    let tokenizer = tokenizers::from_str(json).ok()?;
    Some(Arc::new(move |text, framed| {
        let options = tokenizers::EncodeOptions::default()
            .without_truncation()
            .with_add_special_tokens(framed);
        let mut ids = Vec::new();
        tokenizer.encode_into(text, &options, &mut ids).map_err(|error| error.to_string())?;
        Ok(ids.into_iter().map(u32::from).collect())
    }))
}

/// Builds the tokenizer that these bytes describe, encodes awkward text, and panics on a difference.
pub fn check(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

/// A cache around a random tokenizer whose vocabulary suits `sample`, that tokenizer, and an outline of
/// its file. `None` if the tokenizer refuses the file.
pub(super) fn random_cache(
    input: &mut Unstructured<'_>,
    sample: &str,
    segment_budget: usize,
) -> Result<Option<(TextCache<String>, Reference, Value)>> {
    let (budget, version) =
        (*input.choose(&[512, 512, 1024, 1 << 16])?, input.int_in_range(0..=3)?);
    let mut file = random::tokenizer(input, sample)?;
    file["truncation"] = Value::Null;
    let mut json = file.to_string();
    // Some combinations are refused.
    let loaded = match version {
        0 if !random::may_panic_0x(&file) => load_0x!(tokenizers_22, &json),
        1 if !random::may_panic_0x(&file) => load_0x!(tokenizers_23, &json),
        _ => load_1x(&json),
    };
    let Some(reference) = loaded else { return Ok(None) };
    if version == 3 {
        json = tokenizers::canonicalize_str(&json).expect("it has loaded");
    }

    let tokenizer = Arc::clone(&reference);
    let builder = TextCacheBuilder::from_tokenizer_json(&json)
        .expect("a tokenizer.json")
        .limits(limits(budget))
        .segment_budget(segment_budget);
    let built = builder.build(move |text: &str, ids: &mut Vec<u32>| {
        // This spares each run the long text that looks for truncation.
        *ids = if text.len() > 100_000 {
            Err("too long".to_owned())?
        } else {
            tokenizer(text, false)?
        };
        Ok::<_, String>(())
    });
    match built {
        Ok(cached) => Ok(Some((cached, reference, random::outline(&file)))),
        Err(TextCacheError::Tokenizer(_)) => Ok(None),
        Err(error) => panic!("{error}\n{}", random::outline(&file)),
    }
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let mut texts = text::some(input.arbitrary()?);
    let Some((cached, reference, outline)) = random_cache(input, &texts.concat(), 0)? else {
        return Ok(Reach::default());
    };
    texts.push(String::from_utf8_lossy(input.bytes(input.len().min(40))?).into());
    for (text, framed) in texts.iter().flat_map(|text| [(text, false), (text, true)]) {
        let mut ids = vec![7];
        let result = if framed {
            cached.encode_framed_into(text, &mut ids)
        } else {
            cached.encode_into(text, &mut ids)
        };
        assert!(ids[0] == 7 && (result.is_ok() || ids.len() == 1));
        assert_eq!(
            result.map(|()| ids[1..].to_vec()),
            reference(text, framed),
            "{text:?}\n{outline}"
        );
    }
    Ok(cached.stats().words.into())
}
