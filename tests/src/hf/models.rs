//! The models of small `tokenizer.json` files. The random ones are made to suit a text.

use arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};

use wordcache_core::rules::Pattern;

use super::text::{Awkward, LETTERS};
use crate::trained;

/// Distinct words of one to three letters, and short parts of `text`.
fn words(input: &mut Unstructured<'_>, text: &str) -> Result<Vec<String>> {
    let mut words: Vec<String> = LETTERS.map(String::from).into();
    for _ in 0..input.int_in_range(0..=30)? {
        words.push(
            (0..input.int_in_range(2..=3)?)
                .map(|_| input.choose(&LETTERS).copied())
                .collect::<Result<_>>()?,
        );
    }
    let characters: Vec<char> = text.replace(' ', "▁").chars().collect();
    let mut random = Awkward::new(input.arbitrary::<u8>()?.into());
    for _ in 0..input.int_in_range(0..=200)? {
        let part =
            characters.iter().skip(random.below(characters.len() + 1)).take(1 + random.below(3));
        words.extend(Some(part.collect::<String>()).filter(|part| !part.is_empty()));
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

pub(super) fn word_piece(input: &mut Unstructured<'_>, text: &str) -> Result<Value> {
    let unknown = (input.int_in_range(0..=15)? < 15).then(|| "[UNK]".into());
    let tokens =
        words(input, text)?.into_iter().flat_map(|word| [format!("##{word}"), word]).chain(unknown);
    Ok(
        json!({"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 20, "vocab": numbered(tokens)}),
    )
}

pub(super) fn unigram(input: &mut Unstructured<'_>, text: &str) -> Result<Value> {
    let step = *input.choose(&[0.25, 0.1])?;
    let (mut vocabulary, fallback) = (vec![json!(["<unk>", 0.0])], input.arbitrary::<bool>()?);
    for word in words(input, text)?.into_iter().chain(fallback_tokens().filter(|_| fallback)) {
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

/// A BPE model whose merges apply to `text`. At the level of characters, one in eight has no token.
fn trained_bpe(input: &mut Unstructured<'_>, text: &str, byte_level: bool) -> Result<Value> {
    let text = &text[..text.floor_char_boundary(1200)];
    let atoms: Vec<String> = if byte_level {
        text.bytes().map(spell).collect()
    } else {
        text.replace(' ', "▁")
            .chars()
            .filter(|&c| u32::from(c) % 8 != 2)
            .map(String::from)
            .collect()
    };
    let merges = trained::merges(input, atoms.iter().map(|atom| atom.clone().into()).collect())?;
    let spelled = |part| String::from_utf8(part).expect("made of strings");
    let merges: Vec<[String; 2]> = merges.into_iter().map(|pair| pair.map(spelled)).collect();
    let bytes: Vec<String> =
        if byte_level { (0..=255).map(spell).collect() } else { fallback_tokens().collect() };
    let tokens = bytes.into_iter().chain(atoms).chain(merges.iter().map(|pair| pair.concat()));
    let vocab = numbered(tokens.chain(["<unk>".into()]).chain((!byte_level).then(|| "▁".into())));
    Ok(json!({"type": "BPE", "byte_fallback": !byte_level, "vocab": vocab, "merges": merges}))
}

pub(super) fn bpe(input: &mut Unstructured<'_>, text: &str, byte_level: bool) -> Result<Value> {
    let [unknown, fuse, ignore_merges] = input.arbitrary::<[bool; 3]>()?;
    let [no_fallback, suffix, missing, merged_fallback] =
        input.arbitrary::<[u8; 4]>()?.map(|choice| choice % 6 == 5);
    let mut model = match input.int_in_range(0..=3)? {
        3 => bpe_of(&words(input, "")?, byte_level),
        _ => trained_bpe(input, text, byte_level)?,
    };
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
        model["vocab"]["a<0x0A>"] = 9999.into();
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

/// A byte-level file with Llama 3's pattern, whose merges build these words.
pub fn llama3_file(words: &[&str]) -> Value {
    super::random::file(vec![], super::random::byte_level(Pattern::Llama3), bpe_of(words, true))
}
