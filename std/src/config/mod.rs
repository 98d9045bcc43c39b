//! What the configuration of a Hugging Face tokenizer allows, decided once for every way to load one.
//!
//! Four families can be cut soundly, each for its own reason:
//!
//! - Byte-level BPE behind a [known pattern](patterns).
//! - Any model behind a pre-tokenizer that [drops white space](spaces), such as BERT and T5.
//! - Any model behind a `Metaspace` that [starts a word at each space](spaces), such as flan-T5.
//! - BPE that takes the [whole text as one word](one_word), such as Llama 2 and Gemma.

mod added;
pub(crate) mod bpe;
mod charsmap;
#[cfg(feature = "json")]
pub(crate) mod json;
mod one_word;
mod patterns;
mod spaces;
mod steps;

pub(crate) use self::added::Added;
use self::added::LateTokens;
use self::bpe::Bpe;
pub(crate) use self::steps::{Marker, Normalizer, Prepend, Split};
use crate::UncachedReason;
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
            (self.byte_level(bpe, pattern)?, LateTokens::InRawText)
        } else if let Some(rules) = spaces::rules(self) {
            (Recipe::of(rules?), LateTokens::InChunks)
        } else if let Some(bpe) = bpe.filter(|bpe| !bpe.byte_level) {
            (one_word::recipe(self, bpe)?, LateTokens::InRawText)
        } else {
            return Err(UncachedReason::PreTokenizer);
        };
        recipe.added = added::to_take_out(self, late, recipe.prefix.is_some())?;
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
}
