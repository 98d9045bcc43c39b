//! What the configuration of a Hugging Face tokenizer allows, decided once for every way to load one.
//!
//! Four families can be cut soundly, each for its own reason:
//!
//! - Byte-level BPE behind a [known pattern](patterns).
//! - Any model behind a pre-tokenizer that [drops white space](spaces), such as BERT and T5.
//! - Any model behind a `Metaspace` that [starts a word at each space](spaces), such as flan-T5.
//! - BPE that takes the [whole text as one word](one_word), such as Llama 2 and Gemma.

pub(crate) mod bpe;
mod charsmap;
#[cfg(feature = "json")]
pub(crate) mod json;
mod one_word;
mod patterns;
mod spaces;
mod steps;

use self::bpe::Bpe;
pub(crate) use self::steps::{Marker, Normalizer, Prepend, Split};
use crate::UncachedReason;
use crate::text::added::AddedToken;
use crate::text::plan::{Prefix, Recipe};

/// A tokenizer's steps, in the order in which they run.
pub(crate) struct Config<'a> {
    pub(crate) added: Vec<Added>,
    pub(crate) normalizers: Vec<Normalizer>,
    pub(crate) marker: Marker,
    /// Each splits the words of the one before it.
    pub(crate) splits: Vec<Split>,
    pub(crate) model: Model<'a>,
}

pub(crate) enum Model<'a> {
    Bpe(Bpe<'a>),
    /// Any other whose ids for a word depend on that word alone.
    ByWord,
    /// It samples, or we do not know it.
    #[cfg_attr(not(feature = "json"), expect(dead_code, reason = "only a file can hold one"))]
    Unknown,
}

/// An entry of `added_tokens`.
#[cfg_attr(feature = "json", derive(serde::Deserialize))]
pub(crate) struct Added {
    pub(crate) content: String,
    pub(crate) single_word: bool,
    pub(crate) lstrip: bool,
    pub(crate) rstrip: bool,
    pub(crate) normalized: bool,
    pub(crate) special: bool,
}

/// How a family deals with added tokens that are matched after a normalizer has changed the text.
enum LateTokens {
    /// They are left in the chunks, for the tokenizer to find.
    InChunks,
    /// One can match only where the raw text has it too, and such a text is not cached.
    Avoided,
}

impl Config<'_> {
    /// How the tokenizer's text may be cut and cached.
    pub(crate) fn recipe(&self) -> Result<Recipe, UncachedReason> {
        if matches!(self.model, Model::Unknown) {
            return Err(UncachedReason::Model);
        }
        let bpe = if let Model::Bpe(bpe) = &self.model { Some(bpe) } else { None };
        let (mut recipe, late) = if let Some(bpe) = bpe.filter(|bpe| bpe.byte_level)
            && let Some(pattern) = patterns::recognize(&self.splits)
        {
            (self.byte_level(bpe, pattern)?, LateTokens::Avoided)
        } else if let Some(rules) = spaces::rules(self) {
            (Recipe::of(rules?), LateTokens::InChunks)
        } else if let Some(bpe) = bpe.filter(|bpe| !bpe.byte_level) {
            (one_word::recipe(self, bpe)?, LateTokens::Avoided)
        } else {
            return Err(UncachedReason::PreTokenizer);
        };
        // Only the first text gets such a mark, and without a `Prefix` we cannot ask for a later one.
        let only_first = matches!(self.marker, Marker::Metaspace { prepend: Prepend::First, .. });
        let unsure = only_first && recipe.prefix.is_none();
        for token in &self.added {
            let Added { content, single_word, lstrip, rstrip, normalized, .. } = token;
            // The space that we put before a text could complete a token that the text does not hold.
            if recipe.prefix.is_some() && content.starts_with(' ') {
                return Err(UncachedReason::AddedToken(content.clone()));
            }
            let changed = *normalized && !self.normalizers.is_empty();
            match late {
                LateTokens::InChunks if changed && self.stays_in_a_chunk(token) => continue,
                LateTokens::Avoided if changed && self.needs_raw_match(content) => {}
                _ if changed => return Err(UncachedReason::AddedToken(content.clone())),
                _ => {}
            }
            recipe.added.push(AddedToken {
                content: content.clone(),
                lstrip: *lstrip,
                rstrip: *rstrip,
                late: *normalized,
                // Versions differ on what a word is.
                unsure: unsure || changed || *single_word,
            });
        }
        Ok(recipe)
    }

    fn byte_level(
        &self,
        bpe: &Bpe<'_>,
        pattern: wordcache_core::rules::Pattern,
    ) -> Result<Recipe, UncachedReason> {
        let nfc = match self.normalizers[..] {
            [] => false,
            [Normalizer::Nfc] => true,
            _ => return Err(UncachedReason::Normalizer),
        };
        let (rules, prefix) = match self.marker {
            Marker::None => (pattern.rules(nfc), None),
            Marker::PrefixSpace => {
                let prefix = Prefix { unless: vec![' '], after_tokens: true, anchor: None };
                (pattern.rules_before_spaces(nfc), Some(prefix))
            }
            Marker::Metaspace { .. } => return Err(UncachedReason::PreTokenizer),
        };
        let analysis = if bpe.is_frozen { None } else { bpe.analyse(None) };
        let vocabulary = analysis.map(|analysis| analysis.vocabulary);
        Ok(Recipe { vocabulary, prefix, ..Recipe::of(rules) })
    }

    /// Whether a token that is matched in normalized text never reaches over white space.
    fn stays_in_a_chunk(&self, token: &Added) -> bool {
        !(token.lstrip || token.rstrip || token.special)
            && self.normalizers.iter().all(|normalizer| normalizer.keeps_solid(&token.content))
    }

    /// Whether normalized text can hold this token only where the raw text does. The normalizers here
    /// are NFC, which makes no ASCII but these three characters, or else deal only in spaces and marks.
    fn needs_raw_match(&self, content: &str) -> bool {
        let nfc = matches!(self.normalizers[..], [Normalizer::Nfc]);
        content.bytes().all(|byte| byte.is_ascii_graphic() && !(nfc && b"K;`".contains(&byte)))
    }
}
