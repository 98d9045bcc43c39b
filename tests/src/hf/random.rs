//! Small `tokenizer.json` files of any shape.

use arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};

use super::charsmap::precompiled;
use super::text::LETTERS;

/// The split of cl100k and Llama 3.
pub const CL100K_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// The split of o200k and gpt-oss.
pub const O200K_SPLIT: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// A whole file around these components.
pub fn file(normalizers: Vec<Value>, pre_tokenizer: Value, model: Value) -> Value {
    let normalizer = json!({"type": "Sequence", "normalizers": normalizers});
    json!({"version": "1.0", "added_tokens": [], "normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "model": model})
}

/// A byte-level pre-tokenizer behind a split pattern.
pub fn byte_level_split(pattern: &str) -> Value {
    json!({"type": "Sequence", "pretokenizers": [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false},
        {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false},
    ]})
}

/// The normalizers of Llama 2 and Mistral.
pub fn llama_normalizers() -> Vec<Value> {
    vec![
        json!({"type": "Prepend", "prepend": "▁"}),
        json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"}),
    ]
}

/// A random tokenizer.
pub fn tokenizer(input: &mut Unstructured<'_>) -> Result<Value> {
    let (normalizers, pre_tokenizer) = (normalizers(input)?, pre_tokenizer(input)?);
    let (added_tokens, post_processor) = (added_tokens(input)?, post_processor(input)?);
    let limited = input.int_in_range(0..=3)? == 3;
    let mut file = match input.int_in_range(0..=11)? {
        0..=2 => {
            let gpt2 = json!({"type": "ByteLevel", "add_prefix_space": input.arbitrary::<bool>()?, "trim_offsets": true, "use_regex": input.arbitrary::<bool>()?});
            let split = input.choose(&[gpt2, byte_level_split(CL100K_SPLIT)])?.clone();
            file(normalizers, split, bpe(input, true)?)
        }
        3 => file(llama_normalizers(), Value::Null, bpe(input, false)?),
        4 => file(normalizers, pre_tokenizer, bpe(input, false)?),
        5 => {
            let bert = json!({"type": "BertNormalizer", "clean_text": input.arbitrary::<bool>()?, "handle_chinese_chars": input.arbitrary::<bool>()?, "strip_accents": input.arbitrary::<Option<bool>>()?, "lowercase": input.arbitrary::<bool>()?});
            file(vec![bert], json!({"type": "BertPreTokenizer"}), word_piece(input)?)
        }
        6 => file(normalizers, pre_tokenizer, word_piece(input)?),
        7 | 8 => file(normalizers, pre_tokenizer, unigram(input)?),
        // The shape of T5, XLM-RoBERTa and ALBERT: a character map, with other steps around it.
        _ => {
            let mut normalizers = normalizers;
            normalizers.insert(input.int_in_range(0..=normalizers.len())?, character_map(input)?);
            file(normalizers, pre_tokenizer, unigram(input)?)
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
        let content =
            input.choose(&["<s>", "<mask>", "[MASK]", "<unk>", "a b", "ab", "-", "中文"])?;
        let [single_word, lstrip, rstrip, normalized, special] =
            input.arbitrary::<[u8; 5]>()?.map(|choice| choice % 3 == 2);
        Ok(
            json!({"id": 0, "content": content, "single_word": single_word, "lstrip": lstrip, "rstrip": rstrip, "normalized": normalized, "special": special}),
        )
    };
    (0..input.int_in_range(0..=3)?).map(|_| token(input)).collect()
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

/// Distinct words of one to three letters.
fn words(input: &mut Unstructured<'_>) -> Result<Vec<String>> {
    let mut words: Vec<String> = LETTERS.map(String::from).into();
    for _ in 0..input.int_in_range(0..=30)? {
        words.push(
            (0..input.int_in_range(2..=3)?)
                .map(|_| input.choose(&LETTERS).copied())
                .collect::<Result<_>>()?,
        );
    }
    words.sort();
    words.dedup();
    Ok(words)
}

fn numbered(tokens: impl IntoIterator<Item = String>) -> Map<String, Value> {
    let mut vocabulary = Map::new();
    for token in tokens {
        let id = vocabulary.len();
        vocabulary.entry(token).or_insert(id.into());
    }
    vocabulary
}

fn word_piece(input: &mut Unstructured<'_>) -> Result<Value> {
    let unknown = (input.int_in_range(0..=15)? < 15).then(|| "[UNK]".into());
    let tokens =
        words(input)?.into_iter().flat_map(|word| [format!("##{word}"), word]).chain(unknown);
    Ok(
        json!({"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 20, "vocab": numbered(tokens)}),
    )
}

fn unigram(input: &mut Unstructured<'_>) -> Result<Value> {
    let step = *input.choose(&[0.25, 0.1])?;
    let (mut vocabulary, fallback) = (vec![json!(["<unk>", 0.0])], input.arbitrary::<bool>()?);
    for word in words(input)?.into_iter().chain(fallback_tokens().filter(|_| fallback)) {
        vocabulary.push(json!([word, -step * f64::from(input.int_in_range(1..=8u8)?)]));
    }
    Ok(json!({"type": "Unigram", "unk_id": 0, "byte_fallback": fallback, "vocab": vocabulary}))
}

fn fallback_tokens() -> impl Iterator<Item = String> {
    (0..=255u8).map(|byte| format!("<0x{byte:02X}>"))
}

/// How a byte-level vocabulary writes a byte.
fn spell(byte: u8) -> String {
    let printable = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..);
    let code = if printable(&byte) {
        byte.into()
    } else {
        256 + (0..byte).filter(|byte| !printable(byte)).count() as u32
    };
    char::from_u32(code).expect("under U+0200").into()
}

/// A BPE model whose merges build each of `words` from left to right.
pub fn bpe_of(words: &[impl AsRef<str>], byte_level: bool) -> Value {
    let mut tokens: Vec<String> =
        if byte_level { (0..=255).map(spell).collect() } else { fallback_tokens().collect() };
    let mut merges = Vec::new();
    for word in words.iter().map(AsRef::as_ref) {
        let atoms: Vec<String> = if byte_level {
            word.bytes().map(spell).collect()
        } else {
            word.chars().map(String::from).collect()
        };
        tokens.extend(atoms.iter().cloned());
        atoms.into_iter().reduce(|left, right| {
            merges.push(json!([left, right]));
            tokens.push(left + &right);
            tokens[tokens.len() - 1].clone()
        });
    }
    tokens.push("<unk>".into());
    json!({"type": "BPE", "byte_fallback": !byte_level, "vocab": numbered(tokens), "merges": merges})
}

fn bpe(input: &mut Unstructured<'_>, byte_level: bool) -> Result<Value> {
    let [unknown, fuse, ignore_merges] = input.arbitrary::<[bool; 3]>()?;
    let [no_fallback, suffix, missing, merged_fallback] =
        input.arbitrary::<[u8; 4]>()?.map(|choice| choice % 6 == 5);
    let mut model = bpe_of(&words(input)?, byte_level);
    let mut merges = model["merges"].as_array().cloned().unwrap_or_default();
    // Losing a merge leaves its token unreachable, and swapping two breaks the usual order.
    for _ in 0..input.int_in_range(0..=4)?.min(merges.len() / 2) {
        let (lost, a, b) = (
            input.arbitrary()?,
            input.choose_index(merges.len())?,
            input.choose_index(merges.len())?,
        );
        if lost { drop(merges.remove(a)) } else { merges.swap(a, b) }
    }
    if merged_fallback && !byte_level {
        model["vocab"]["a<0x0A>"] = 999.into();
        merges.push(json!(["a", "<0x0A>"]));
    }
    if missing && byte_level {
        let vocabulary = model["vocab"].as_object_mut().expect("built above");
        for byte in [0x04, 0x0A, 0xF0, *input.choose(&[0x13, 0xCC, 0x8B])?] {
            vocabulary.remove(&spell(byte));
        }
    }
    model["merges"] = merges.into();
    model["byte_fallback"] = (!byte_level && !no_fallback).into();
    model["unk_token"] = unknown.then_some("<unk>").into();
    model["end_of_word_suffix"] = suffix.then_some("b").into();
    (model["fuse_unk"], model["ignore_merges"]) = (fuse.into(), ignore_merges.into());
    Ok(model)
}
