//! The normalizers and pre-tokenizers of a file.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use wordcache_core::rules::{GPT2_REGEX, pattern_in_file};

use crate::config::{Marker, Normalizer, Prepend, Split};

/// The steps of a component in order, with each sequence, whose list is under `key`, opened up.
pub(super) fn flatten<'a>(component: &'a Value, key: &str) -> Vec<&'a Value> {
    match (component, component[key].as_array()) {
        (Value::Null, _) => Vec::new(),
        (_, Some(steps)) => steps.iter().flat_map(|step| flatten(step, key)).collect(),
        (_, None) => vec![component],
    }
}

/// The regular expression of a step's `pattern`. The newer form has it in an object with its syntax.
fn regex(step: &Value) -> Option<&str> {
    let regex = &step["pattern"]["Regex"];
    regex.as_str().or(regex["pattern"].as_str())
}

pub(super) fn normalizers(component: &Value) -> Vec<Normalizer> {
    let steps = flatten(component, "normalizers").into_iter();
    steps.map(|step| normalizer(step).unwrap_or(Normalizer::Unknown)).collect()
}

fn normalizer(step: &Value) -> Option<Normalizer> {
    let text = |value: &Value| value.as_str().map(String::from);
    Some(match step["type"].as_str()? {
        "NFC" => Normalizer::Nfc,
        "NFD" | "NFKC" | "NFKD" | "Lowercase" | "StripAccents" | "Nmt" => Normalizer::ByCharacter,
        "BertNormalizer" => {
            Normalizer::Bert { isolates_chinese: step["handle_chinese_chars"].as_bool()? }
        }
        "Precompiled" => {
            Normalizer::map(&BASE64_STANDARD.decode(step["precompiled_charsmap"].as_str()?).ok()?)
        }
        "Replace" => match regex(step) {
            Some(regex) => Normalizer::replace_regex(regex, text(&step["content"])?),
            None => Normalizer::Replace {
                from: text(&step["pattern"]["String"])?,
                to: text(&step["content"])?,
            },
        },
        "Strip" => Normalizer::strip(step["strip_left"].as_bool()?, step["strip_right"].as_bool()?),
        "Prepend" => Normalizer::Prepend(text(&step["prepend"])?),
        _ => return None,
    })
}

pub(super) struct Splitting {
    pub(super) marker: Marker,
    pub(super) splits: Vec<Split>,
    pub(super) byte_level: bool,
}

/// In the older form, `Metaspace` and `ByteLevel` are pre-tokenizers that each do several things. This
/// takes them apart as the newer form does.
pub(super) fn splitting(piece_normalizer: &Value, pre_tokenizer: &Value) -> Splitting {
    let unknown =
        Splitting { marker: Marker::None, splits: vec![Split::Unknown], byte_level: false };
    try_splitting(piece_normalizer, &flatten(pre_tokenizer, "pretokenizers")).unwrap_or(unknown)
}

fn try_splitting(piece_normalizer: &Value, mut steps: &[&Value]) -> Option<Splitting> {
    let mut found = Splitting { marker: Marker::None, splits: Vec::new(), byte_level: false };
    match (piece_normalizer["type"].as_str(), steps) {
        (Some("PrefixSpace"), _) => found.marker = Marker::PrefixSpace,
        (Some("Metaspace"), _) => {
            let drops_white_space = piece_normalizer["whitespace_match"] == "any_unicode";
            let (mark, prepend) = (&piece_normalizer["replacement"], &piece_normalizer["prepend"]);
            let (mark, prepend) =
                (char::deserialize(mark).ok()?, Prepend::deserialize(prepend).ok()?);
            found.marker = Marker::Metaspace { mark, prepend, drops_white_space };
        }
        _ if !piece_normalizer.is_null() => return None,
        (_, [step, rest @ ..]) if step["type"] == "Metaspace" => {
            (found, steps) = (metaspace(step, false)?, rest)
        }
        (_, [first, step, rest @ ..])
            if first["type"] == "WhitespaceSplit" && step["type"] == "Metaspace" =>
        {
            (found, steps) = (metaspace(step, true)?, rest);
        }
        _ => {}
    }
    let byte_level = steps.split_last().filter(|(last, _)| last["type"] == "ByteLevel");
    found.splits.extend(byte_level.map_or(steps, |(_, rest)| rest).iter().map(|step| split(step)));
    if let Some((step, _)) = byte_level {
        found.byte_level = true;
        if step["add_prefix_space"].as_bool()? {
            // After another step, it would add a space to each of that step's words.
            let alone = found.splits.is_empty() && matches!(found.marker, Marker::None);
            found.marker = alone.then_some(Marker::PrefixSpace)?;
        }
        found
            .splits
            .extend((step["use_regex"] != false).then(|| Split::Matches(GPT2_REGEX.into())));
    }
    Some(found)
}

fn metaspace(step: &Value, drops_white_space: bool) -> Option<Splitting> {
    let mark = char::deserialize(&step["replacement"]).ok()?;
    let default = if step["add_prefix_space"] == false { Prepend::Never } else { Prepend::Always };
    let prepend = Option::deserialize(&step["prepend_scheme"]).ok()?.unwrap_or(default);
    let splits =
        (step["split"] != false).then(|| Split::At { literal: mark.into(), starts_word: true });
    let marker = Marker::Metaspace { mark, prepend, drops_white_space };
    Some(Splitting { marker, splits: splits.into_iter().collect(), byte_level: false })
}

fn split(step: &Value) -> Split {
    let (behavior, invert) =
        (step["behavior"].as_str().unwrap_or("Isolated"), step["invert"] == true);
    match (
        step["type"].as_str().unwrap_or_default(),
        regex(step),
        step["pattern"]["String"].as_str(),
    ) {
        ("Split", Some(regex), _) if behavior == "Isolated" && !invert => {
            Split::Matches(regex.into())
        }
        // This keeps only the matches, and a known pattern leaves no text between them.
        ("Split", Some(regex), _)
            if behavior == "Removed" && invert && pattern_in_file(regex).is_some() =>
        {
            Split::Matches(regex.into())
        }
        ("Split", _, Some(literal)) if !invert => {
            Split::At { literal: literal.into(), starts_word: behavior == "MergedWithNext" }
        }
        ("Digits", ..) if step["individual_digits"] == true => Split::LoneDigits,
        ("Whitespace" | "WhitespaceSplit", ..) => Split::WhiteSpace,
        ("BertPreTokenizer", ..) => Split::Bert,
        (
            "Split" | "Digits" | "Punctuation" | "CharDelimiterSplit" | "UnicodeScripts"
            | "FixedLength",
            ..,
        ) => Split::Other,
        _ => Split::Unknown,
    }
}
