//! All that the engine knows about one tokenizer.

use std::{error::Error, fmt};

use wordcache_core::{Image, Rules, TextPlan};

use super::added::{self, AddedToken, Pass};
use super::segments::Segments;
use super::vocabulary::Vocabulary;
use crate::image::Aligned;

/// Why a [`TextCache`](crate::TextCache) sends every text straight to its tokenizer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UncachedReason {
    /// A budget is 0.
    Budget,
    /// A normalizer is unknown, or may treat a part of a text differently from the whole.
    Normalizer,
    /// No cut is known to be sound for this way of splitting text into words.
    PreTokenizer,
    /// The model samples, or has a vocabulary that no cut is known to be sound for.
    Model,
    /// This added token may reach over a cut: it is matched in normalized text, or starts with the
    /// space that the tokenizer puts before a text.
    AddedToken(String),
}

impl fmt::Display for UncachedReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Budget => f.write_str("a budget of 0 turns the cache off"),
            Self::Normalizer => f.write_str("the normalizer is not known to allow cutting a text"),
            Self::PreTokenizer => {
                f.write_str("the pre-tokenizer is not known to allow cutting a text")
            }
            Self::Model => {
                f.write_str("the model samples, or is not known to allow cutting a text")
            }
            Self::AddedToken(token) => write!(f, "the added token {token:?} may reach over a cut"),
        }
    }
}

impl Error for UncachedReason {}

/// A space that a tokenizer puts before a text. The engine adds it itself, so that the cache holds
/// only the ids that a chunk has in the middle of a text.
#[derive(Clone)]
pub(crate) struct Prefix {
    /// It is left out before these characters.
    pub(crate) unless: Vec<char>,
    /// It also goes before the text that follows an added token.
    pub(crate) after_tokens: bool,
    /// A character that is in no token. The tokenizer is given it before a chunk, so that the prefix
    /// lands there and can be dropped with it. `None` if every chunk starts with one of `unless`.
    pub(crate) anchor: Option<char>,
}

/// What a tokenizer's configuration allows.
pub(crate) struct Recipe {
    pub(crate) rules: Rules,
    pub(crate) vocabulary: Option<Vocabulary>,
    pub(crate) prefix: Option<Prefix>,
    pub(crate) added: Vec<AddedToken>,
    /// Whether the tokenizer may have special tokens like `<|name|>` that are not in `added`.
    pub(crate) unnamed_tokens: bool,
}

impl Recipe {
    pub(crate) fn of(rules: Rules) -> Self {
        Self { rules, vocabulary: None, prefix: None, added: Vec::new(), unnamed_tokens: false }
    }
}

/// A [`Recipe`], and what the tokenizer itself has said about it.
pub(crate) struct Plan<I> {
    pub(super) recipe: Recipe,
    pub(super) passes: Vec<Pass<I>>,
    /// The prefix's anchor, and the number of ids that the tokenizer gives for it alone.
    pub(super) anchor: Option<(char, usize)>,
    /// Whether any added token takes the white space before it, and after it.
    pub(super) lstrips: bool,
    pub(super) rstrips: bool,
    /// If it has merges, its rules and tables stand in for those of the recipe.
    pub(crate) image: Option<Image<Aligned>>,
    /// `None` until the plan has been checked, and if they are turned off.
    segments: Option<Box<Segments<I>>>,
}

impl<I: Copy> Plan<I> {
    /// `ids_of` is the tokenizer, and gives `None` where that fails.
    pub(crate) fn new(
        recipe: Recipe,
        image: Option<Image<Aligned>>,
        mut ids_of: impl FnMut(&str) -> Option<Vec<I>>,
    ) -> Result<Self, UncachedReason> {
        let anchor = recipe.prefix.as_ref().and_then(|prefix| prefix.anchor).map(|anchor| {
            Ok((anchor, ids_of(&anchor.to_string()).ok_or(UncachedReason::Model)?.len()))
        });
        let id_of = |token: &str| ids_of(token).filter(|ids| ids.len() == 1).map(|ids| ids[0]);
        let passes = added::passes(&recipe.added, recipe.unnamed_tokens, id_of);
        Ok(Self {
            passes: passes.ok_or(UncachedReason::Model)?,
            anchor: anchor.transpose()?,
            lstrips: recipe.added.iter().any(|token| token.lstrip),
            rstrips: recipe.added.iter().any(|token| token.rstrip),
            image,
            segments: None,
            recipe,
        })
    }

    pub(crate) fn with_segments(self, budget: usize) -> Self {
        Self { segments: Segments::new(budget), ..self }
    }

    #[inline]
    pub(crate) fn segments(&self) -> Option<&Segments<I>> {
        self.segments.as_deref()
    }

    #[inline]
    pub(crate) fn for_core(&self) -> TextPlan<'_> {
        let own = || {
            let plan = TextPlan::new(&self.recipe.rules);
            match &self.recipe.vocabulary {
                Some(vocabulary) => {
                    plan.with_cuts(&vocabulary.cuts).with_merges(&vocabulary.merges)
                }
                None => plan,
            }
        };
        match &self.image {
            None => own(),
            Some(image) if image.has_merges() => TextPlan::from_image(image).unwrap_or_else(own),
            Some(image) => own().with_words(image),
        }
    }

    pub(crate) fn has_merges(&self) -> bool {
        self.recipe.vocabulary.is_some() || self.image.as_ref().is_some_and(Image::has_merges)
    }

    /// Whether a text could have this as a chunk, once its added tokens are out and its prefix is in.
    pub(crate) fn may_look_up(&self, chunk: &str) -> bool {
        let prefix = self.recipe.prefix.as_ref().filter(|prefix| prefix.anchor.is_none());
        prefix.is_none_or(|prefix| chunk.starts_with(&prefix.unless[..]))
            && self.passes.iter().all(|pass| pass.find(chunk, 0).is_none())
    }

    /// How many chunks a text that goes past the cache counts as.
    pub(super) fn count_chunks(&self, text: &str) -> u64 {
        self.for_core().chunks(text).count() as u64
    }
}
