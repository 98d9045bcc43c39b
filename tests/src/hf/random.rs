//! Small `tokenizer.json` files of any shape.

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use wordcache_core::rules::Pattern;

use super::charsmap::precompiled;
use super::models::{bpe, unigram, word_piece};
use crate::patterns;

/// A whole file around these components.
pub fn file(normalizers: Vec<Value>, pre_tokenizer: Value, model: Value) -> Value {
    let normalizer = json!({"type": "Sequence", "normalizers": normalizers});
    json!({"version": "1.0", "added_tokens": [], "normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "model": model})
}

/// An entry of `added_tokens` that has just these flags.
pub fn added_token(id: u32, content: &str, flags: &[&str]) -> Value {
    let mut token = json!({"id": id, "content": content});
    for flag in ["single_word", "lstrip", "rstrip", "normalized", "special"] {
        token[flag] = flags.contains(&flag).into();
    }
    token
}

/// The byte-level pre-tokenizer that splits by this pattern.
pub fn byte_level(pattern: Pattern) -> Value {
    let bytes = |use_regex| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": use_regex});
    let split = |regex| json!({"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated", "invert": false});
    let steps: Vec<Value> = match pattern {
        Pattern::Gpt2 => return bytes(true),
        Pattern::Gpt2LoneDigits => {
            vec![json!({"type": "Digits", "individual_digits": true}), bytes(true)]
        }
        _ => patterns::sources(pattern).into_iter().map(split).chain([bytes(false)]).collect(),
    };
    json!({"type": "Sequence", "pretokenizers": steps})
}

/// The normalizers of Llama 2 and Mistral.
pub fn llama_normalizers() -> Vec<Value> {
    vec![
        json!({"type": "Prepend", "prepend": "▁"}),
        json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"}),
    ]
}

/// A file without its vocabulary and merges, for a message.
pub fn outline(file: &Value) -> Value {
    let mut file = file.clone();
    (file["model"]["vocab"], file["model"]["merges"]) = Default::default();
    file
}

/// Whether `tokenizers` 0.x may panic on its added tokens. It does if the normalizers leave nothing of
/// one, or if one that takes white space before it lies in the white space that another has taken.
pub fn may_panic_0x(file: &Value) -> bool {
    let any =
        |test: fn(&Value) -> bool| file["added_tokens"].as_array().into_iter().flatten().any(test);
    let may_vanish = any(|token| {
        token["normalized"] == true
            && token["content"].as_str().is_some_and(|text| !text.starts_with(['<', '[']))
    });
    may_vanish
        && ![json!([]), json!([{"type": "NFC"}])].contains(&file["normalizer"]["normalizers"])
        || any(|token| {
            token["content"].as_str().is_some_and(|text| text.trim().is_empty())
                && token["lstrip"] == true
        }) && any(|token| token["rstrip"] == true)
}

/// A random tokenizer, whose vocabulary suits `text`.
pub fn tokenizer(input: &mut Unstructured<'_>, text: &str) -> Result<Value> {
    let (normalizers, pre_tokenizer) = (normalizers(input)?, pre_tokenizer(input)?);
    let (added_tokens, post_processor) = (added_tokens(input)?, post_processor(input)?);
    let limited = input.int_in_range(0..=3)? == 3;
    let metaspace = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": input.choose(&["always", "first", "never"])?, "split": false});
    let mut file = match input.int_in_range(0..=17)? {
        0..=2 | 12 | 13 => {
            let normalizers =
                input.choose(&[vec![], vec![], vec![json!({"type": "NFC"})], normalizers])?.clone();
            let split = match input.int_in_range(0..=3)? {
                3 => {
                    json!({"type": "ByteLevel", "add_prefix_space": input.arbitrary::<bool>()?, "trim_offsets": true, "use_regex": input.int_in_range(0..=3)? < 3})
                }
                _ => byte_level(*input.choose(&patterns::ALL[1..])?),
            };
            file(normalizers, split, bpe(input, text, true)?)
        }
        3 => file(llama_normalizers(), Value::Null, bpe(input, text, false)?),
        // The shapes of newer Mistral files, and of Gemma.
        14 => file(vec![], metaspace, bpe(input, text, false)?),
        15 => {
            let split = json!({"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": false});
            file(llama_normalizers().split_off(1), split, bpe(input, text, false)?)
        }
        // The shapes of flan-T5 and E5, which shorten runs of spaces.
        16 | 17 => {
            let collapse = json!({"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": input.choose(&[" ", "▁"])?});
            let strip = json!({"type": "Strip", "strip_left": false, "strip_right": true});
            let steps = [
                Some(character_map(input)?),
                input.arbitrary::<bool>()?.then_some(strip),
                Some(collapse),
            ];
            let mut metaspace = metaspace;
            metaspace["split"] = true.into();
            file(steps.into_iter().flatten().collect(), metaspace, unigram(input, text)?)
        }
        4 => file(normalizers, pre_tokenizer, bpe(input, text, false)?),
        5 => {
            let bert = json!({"type": "BertNormalizer", "clean_text": input.arbitrary::<bool>()?, "handle_chinese_chars": input.arbitrary::<bool>()?, "strip_accents": input.arbitrary::<Option<bool>>()?, "lowercase": input.arbitrary::<bool>()?});
            file(vec![bert], json!({"type": "BertPreTokenizer"}), word_piece(input, text)?)
        }
        6 => file(normalizers, pre_tokenizer, word_piece(input, text)?),
        7 | 8 => file(normalizers, pre_tokenizer, unigram(input, text)?),
        // The shape of T5, XLM-RoBERTa and ALBERT: a character map, with other steps around it.
        _ => {
            let mut normalizers = normalizers;
            normalizers.insert(input.int_in_range(0..=normalizers.len())?, character_map(input)?);
            file(normalizers, pre_tokenizer, unigram(input, text)?)
        }
    };
    (file["added_tokens"], file["post_processor"]) = (added_tokens, post_processor);
    if limited {
        file["truncation"] = json!({"direction": "Right", "max_length": 12, "strategy": "LongestFirst", "stride": 0});
        file["padding"] = json!({"strategy": {"Fixed": 14}, "direction": "Left", "pad_to_multiple_of": null, "pad_id": 1, "pad_type_id": 0, "pad_token": "[PAD]"});
    }
    Ok(file)
}

fn normalizers(input: &mut Unstructured<'_>) -> Result<Vec<Value>> {
    let replace = |kind: &str, pattern: &str, content: &str| json!({"type": "Replace", "pattern": {kind: pattern}, "content": content});
    let mut all = ["Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "StripAccents"]
        .map(|kind| json!({"type": kind}))
        .to_vec();
    all.extend([
        json!({"type": "Strip", "strip_left": true, "strip_right": true}),
        json!({"type": "Prepend", "prepend": "▁"}),
        replace("Regex", " {2,}", " "),
        replace("String", "a b", "ab"),
        replace("String", "-", " "),
        replace("String", "b", ""),
    ]);
    let normalizer = |input: &mut Unstructured<'_>| match input.int_in_range(0..=7)? {
        7 => character_map(input),
        _ => input.choose(&all).cloned(),
    };
    (0..input.int_in_range(0..=2)?).map(|_| normalizer(input)).collect()
}

/// Replacements like those of SentencePiece's default map.
#[rustfmt::skip]
pub const REALISTIC_MAP: &[(&str, &str)] = &[
    // White space becomes a space.
    ("\t", " "), ("\n", " "), ("\r", " "), ("\u{C}", " "), ("\u{A0}", " "), ("\u{2003}", " "), ("\u{2028}", " "),
    ("\u{3000}", " "), ("\u{200B}", " "), ("\u{FEFF}", " "), ("\u{FFFD}", " "), ("▁", " "),
    // Controls are removed.
    ("\u{4}", ""), ("\u{B}", ""), ("\u{13}", ""), ("\u{1C}", ""), ("\u{7F}", ""),
    // Compatibility forms and composition, as in NFKC.
    ("Ａ", "A"), ("ſ", "s"), ("ﬁ", "fi"), ("，", ","), ("\u{B4}", " \u{301}"), ("\u{FDFA}", "صلى الله عليه وسلم"),
    ("\u{FF76}", "カ"), ("\u{FF9E}", "\u{3099}"), ("a\u{301}", "á"), ("A\u{308}", "Ä"), ("=\u{338}", "≠"),
];

/// Keys and replacements that no real map has, and that break the independence of words.
///
/// U+0301 joins the grapheme before it, and U+0600 joins the one after it, even if that is a space.
#[rustfmt::skip]
const HOSTILE_KEYS: &[&str] = &[
    " ", " ", "\t", "\n", "\r", "\r\n", " \u{301}", " \u{308}", "\u{600} ", "\u{6DD} ", "\u{D4E} ", "\u{110BD} ",
    "\u{600}", "\u{301}", "a b", "a ", "a", "b", "-", "▁",
];
const HOSTILE_REPLACEMENTS: &[&str] = &[
    "", "", " ", "  ", "\n", "a", "b ", " b", "a b", "▁", "\u{301}", "\u{301} ", "\u{600}", "<s>",
];

/// A `Precompiled` normalizer: part of the realistic map, and half the time some hostile pairs.
fn character_map(input: &mut Unstructured<'_>) -> Result<Value> {
    let omitted: u32 = input.arbitrary()?;
    let kept = REALISTIC_MAP.iter().enumerate().filter(|(index, _)| omitted >> index & 1 == 0);
    let mut pairs: Vec<_> = kept.map(|(_, &pair)| pair).collect();
    if input.arbitrary()? {
        for _ in 0..input.int_in_range(1..=6)? {
            pairs.push((*input.choose(HOSTILE_KEYS)?, *input.choose(HOSTILE_REPLACEMENTS)?));
        }
    }
    Ok(precompiled(&pairs))
}

fn pre_tokenizer(input: &mut Unstructured<'_>) -> Result<Value> {
    let (scheme, split) =
        (input.choose(&["always", "first", "never"])?, input.int_in_range(0..=3)? < 3);
    let metaspace = |scheme: &str, split| json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split});
    let sequence =
        |first: Value, second: Value| json!({"type": "Sequence", "pretokenizers": [first, second]});
    let digits = json!({"type": "Digits", "individual_digits": true});
    Ok(match input.int_in_range(0..=9)? {
        0..=2 => metaspace(scheme, split),
        3 => sequence(json!({"type": "WhitespaceSplit"}), metaspace("always", true)),
        4 => json!({"type": "Whitespace"}),
        5 => json!({"type": "BertPreTokenizer"}),
        6 => sequence(json!({"type": "WhitespaceSplit"}), digits),
        7 => sequence(metaspace(scheme, split), digits),
        8 => digits,
        _ => Value::Null,
    })
}

fn added_tokens(input: &mut Unstructured<'_>) -> Result<Value> {
    let token = |input: &mut Unstructured<'_>| {
        let content = input.choose(&[
            "<s>", "<mask>", "[MASK]", "<unk>", "a b", "ab", "-", "中文", "\n", "<<", ">>",
            "<<a>>", "  ", "   ", "\n\n", "<s>", "a", "_",
        ])?;
        let [single_word, lstrip, rstrip, normalized, special] =
            input.arbitrary::<[u8; 5]>()?.map(|choice| choice % 3 == 2);
        Ok(
            json!({"id": 0, "content": content, "single_word": single_word, "lstrip": lstrip, "rstrip": rstrip, "normalized": normalized, "special": special}),
        )
    };
    (0..input.int_in_range(0..=4)?).map(|_| token(input)).collect()
}

fn post_processor(input: &mut Unstructured<'_>) -> Result<Value> {
    let [first, a, b] = input.arbitrary::<[bool; 3]>()?.map(u8::from);
    let special = |type_id: u8| json!({"SpecialToken": {"id": "<s>", "type_id": type_id}});
    let sequence = |id: &str, type_id: u8| json!({"Sequence": {"id": id, "type_id": type_id}});
    Ok(match input.int_in_range(0..=2)? {
        0 => Value::Null,
        1 => json!({"type": "BertProcessing", "sep": ["[SEP]", 2], "cls": ["[CLS]", 1]}),
        _ => json!({
            "type": "TemplateProcessing",
            "single": [special(first), sequence("A", a)],
            "pair": [sequence("A", a), special(first), sequence("B", b), special(0)],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [1, 2], "tokens": ["<", "s>"]}},
        }),
    })
}
