//! The adapter against the tokenizer that it wraps.

pub mod charsmap;
pub mod models;
pub mod parts;
pub mod random;
pub mod text;
pub mod text_cache;

use std::fmt::Debug;

use arbitrary::{Result, Unstructured};
use tokenizers::{
    EncodeOptions, Input, Inputs, Override, PaddingDirection, PaddingParams, Tokenizer,
    TruncationDirection, TruncationParams, TruncationStrategy,
};
use wordcache::{HfTokenizer, PoolConfig};

use crate::Reach;

/// One cache of this size for each core.
pub fn limits(budget: usize) -> PoolConfig {
    PoolConfig { cache_budget: budget, total_budget: budget * crate::toy::cores() }
}

/// Wraps a tokenizer with those limits.
pub fn wrap(tokenizer: &Tokenizer, budget: usize) -> HfTokenizer {
    HfTokenizer::with_config(tokenizer.clone(), limits(budget)).expect("a valid budget")
}

#[track_caller]
fn assert_same<T: PartialEq + Debug>(
    ours: tokenizers::Result<T>,
    theirs: tokenizers::Result<T>,
    truncates: bool,
    input: impl Debug,
) {
    let [ours, theirs] = [ours, theirs].map(|result| result.map_err(|error| error.to_string()));
    // The model may fail on text that truncation drops, which we do not read.
    if truncates && theirs.as_ref().is_err_and(|error| !error.starts_with("Truncation error")) {
        return;
    }
    assert!(ours == theirs, "{:.3000}", format!("{input:?}\n  ours: {ours:?}\ntheirs: {theirs:?}"));
}

fn truncates(tokenizer: &Tokenizer, options: &EncodeOptions) -> bool {
    match options.truncation {
        Override::InheritConfig => tokenizer.get_truncation().is_some(),
        Override::Off => false,
        Override::With(_) => true,
    }
}

/// Checks counting, splitting and streaming on one text, if the tokenizer can encode it.
pub fn assert_same_in_parts(
    ours: &HfTokenizer,
    text: &str,
    options: &EncodeOptions,
    source: &mut text::Awkward,
) {
    let reference = |options: &EncodeOptions| {
        let mut ids = Vec::new();
        Tokenizer::encode_into(ours, text, &options.clone().without_truncation(), &mut ids).ok()?;
        Some(ids.into_iter().map(u32::from).collect::<Vec<_>>())
    };
    let bare = EncodeOptions::no_specials().without_truncation();
    let (Some(framed), Some(expected)) = (reference(options), reference(&bare)) else { return };
    assert_eq!(ours.count(text, options).unwrap(), framed.len(), "{text:?}");
    for limit in [0, framed.len() / 2, framed.len().saturating_sub(1), framed.len()] {
        assert_eq!(ours.fits(text, options, limit).unwrap(), framed.len() <= limit, "{text:?}");
    }
    let (mut parts, mut ids) = (ours.split(text, source.below(200)), Vec::new());
    ours.encode_into(parts.next().unwrap_or(text), &bare, &mut ids).unwrap();
    parts.for_each(|part| ours.encode_continuation_into(part, &mut ids).unwrap());
    assert!(
        ids == expected && parts::streamed(ours.stream(), text, source) == expected,
        "{text:?}"
    );
}

/// Checks `encode_into` on one text.
pub fn assert_same_ids(ours: &HfTokenizer, text: &str, options: &EncodeOptions) {
    let (mut found, mut expected) = (vec![7], vec![7.into()]);
    let result = ours.encode_into(text, options, &mut found);
    assert!(result.is_ok() || found == [7], "an error left ids behind");
    let reference = Tokenizer::encode_into(ours, text, options, &mut expected);
    let expected = reference.map(|()| expected.into_iter().map(u32::from).collect());
    assert_same(result.map(|()| found), expected, truncates(ours, options), (text, options));
}

/// Checks `encode` on a batch of the texts, each alone and each paired with the next.
pub fn assert_same_encodings(ours: &HfTokenizer, texts: &[String], options: &EncodeOptions) {
    let pairs = texts.windows(2).map(|pair| Input::Pair(pair[0].clone(), pair[1].clone()));
    for inputs in [Inputs::from(texts.to_vec()), Inputs::Batch(pairs.collect())] {
        let expected = Tokenizer::encode(ours, inputs.clone(), options).wait();
        assert_same(
            ours.encode(inputs, options),
            expected,
            truncates(ours, options),
            (texts, options),
        );
    }
}

/// Any combination of options.
pub fn options(input: &mut Unstructured<'_>) -> Result<EncodeOptions> {
    use TruncationStrategy::*;
    let (specials, plain) = input.arbitrary::<(bool, bool)>()?;
    let options = EncodeOptions::default()
        .with_add_special_tokens(!specials)
        .with_encode_special_tokens(plain);
    let truncation = TruncationParams::new(input.int_in_range(0..=40)?)
        .with_strategy(*input.choose(&[LongestFirst, OnlyFirst, OnlySecond])?)
        .with_direction(*input.choose(&[TruncationDirection::Right, TruncationDirection::Left])?);
    let padding = if input.arbitrary()? {
        PaddingParams::fixed(input.int_in_range(0..=40)?)
    } else {
        PaddingParams::batch_longest()
    }
    .with_direction(*input.choose(&[PaddingDirection::Right, PaddingDirection::Left])?)
    .with_pad_to_multiple_of(*input.choose(&[None, Some(0), Some(8)])?)
    .with_pad_id(5)
    .with_pad_type_id(3);
    Ok(match input.int_in_range(0..=7)? {
        0..=2 => options.without_truncation().without_padding(),
        3 | 4 => options,
        5 => options.with_padding(padding),
        _ => options.with_truncation(truncation).with_padding(padding),
    })
}

/// Builds the tokenizer that these bytes describe, encodes awkward text, and panics on a difference.
pub fn check(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let budget = *input.choose(&[512, 512, 1024, 1 << 16])?;
    let all_options = [options(input)?, options(input)?];
    let mut texts = text::some(input.arbitrary()?);
    let json = random::tokenizer(input, &texts.concat())?.to_string();
    // It refuses some combinations.
    let Ok(tokenizer) = tokenizers::from_str(&json) else { return Ok(Reach::default()) };
    let ours = wrap(&tokenizer, budget);
    texts.push(String::from_utf8_lossy(input.bytes(input.len().min(40))?).into());
    for options in &all_options {
        texts.iter().for_each(|text| assert_same_ids(&ours, text, options));
        assert_same_encodings(&ours, &texts[..9], options);
        assert_same_in_parts(
            &ours,
            &texts[8],
            options,
            &mut text::Awkward::new(input.arbitrary()?),
        );
    }
    if let Ok(mut builder) = ours.image_builder(&json) {
        if input.ratio(1, 3)? {
            builder.without_merges();
        }
        let image =
            builder.add_cached_words().add_sample(&texts[9]).build(1 << 20).expect("enough room");
        let restarted =
            HfTokenizer::with_image(&json, image, limits(budget)).expect("its own image");
        texts.iter().for_each(|text| assert_same_ids(&restarted, text, &all_options[0]));
    } else {
        assert_ne!(ours.strategy(), wordcache::Strategy::Chunks, "{json}");
    }
    Ok(ours.stats().words.into())
}
