//! The `model` of a file. It is megabytes long, so its strings are borrowed where they can be.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::config::Model;
use crate::config::bpe::Bpe;

#[derive(Deserialize)]
#[serde(expecting = "a model with a `vocab`")]
pub(super) struct Raw<'a> {
    /// Early files leave it out.
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    vocab: Vocab<'a>,
    #[serde(borrow)]
    merges: Option<Vec<Merge<'a>>>,
    dropout: Option<f64>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    byte_level: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
    /// Set if a Unigram model samples.
    alpha: Option<f64>,
}

impl<'a> Raw<'a> {
    /// `byte_level` says that the pre-tokenizer spells the text as bytes.
    pub(super) fn into_model(self, byte_level: bool) -> Model<'a> {
        let samples = [self.dropout, self.alpha].into_iter().flatten().any(|rate| rate != 0.0);
        let affixes = [self.continuing_subword_prefix, self.end_of_word_suffix];
        match (self.kind.as_deref(), self.merges) {
            _ if samples => Model::Unknown,
            (None | Some("BPE"), Some(merges)) => Model::Bpe(Bpe {
                vocab: self.vocab.0,
                merges: merges.into_iter().filter_map(|merge| merge.0).collect(),
                byte_level: byte_level || self.byte_level == Some(true),
                byte_fallback: self.byte_fallback == Some(true),
                ignore_merges: self.ignore_merges == Some(true),
                has_affixes: affixes.into_iter().flatten().any(|affix| !affix.is_empty()),
                is_frozen: false,
            }),
            (None | Some("WordPiece" | "WordLevel" | "Unigram"), None) => Model::ByWord,
            _ => Model::Unknown,
        }
    }
}

/// A `Cow` borrows only as a field.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// The tokens and their ids. Unigram has a list in place of this map, which we do not need.
struct Vocab<'a>(Vec<(Cow<'a, str>, u32)>);

impl<'de: 'a, 'a> Deserialize<'de> for Vocab<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Vocab(Vec::new()))
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Vocab<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a vocabulary")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(token), id)) = map.next_entry()? {
            self.0.push((token, id));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| self)
    }
}

/// `["a", "b"]` or `"a b"`. It is `None` for the version line that some lists start with.
struct Merge<'a>(Option<(Cow<'a, str>, Cow<'a, str>)>);

impl<'de: 'a, 'a> Deserialize<'de> for Merge<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Merge(None))
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Merge<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a merge of two tokens")
    }

    fn visit_borrowed_str<E: Error>(self, line: &'de str) -> Result<Self, E> {
        Ok(Self(halves(line)?.map(|(left, right)| (left.into(), right.into()))))
    }

    fn visit_str<E: Error>(self, line: &str) -> Result<Self, E> {
        Ok(Self(
            halves(line)?.map(|(left, right)| (left.to_owned().into(), right.to_owned().into())),
        ))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Self, A::Error> {
        let mut half = |index| {
            pair.next_element::<Text<'a>>()?.ok_or_else(|| Error::invalid_length(index, &self))
        };
        Ok(Self(Some((half(0)?.0, half(1)?.0))))
    }
}

fn halves<E: Error>(line: &str) -> Result<Option<(&str, &str)>, E> {
    if line.starts_with("#version") {
        return Ok(None);
    }
    line.split_once(' ')
        .map(Some)
        .ok_or_else(|| E::custom("a merge has no space between its tokens"))
}
