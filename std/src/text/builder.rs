//! Making a [`TextCache`] with more than the defaults.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::added::AddedToken;
use super::plan::{Plan, Recipe};
use super::probe::Probe;
use super::segments;
use super::vocabulary::Vocabulary;
use super::{Inner, Template, TextCache, TextCacheError, UncachedReason};
use crate::pool::ScratchPool;
use crate::{Id, PoolConfig, Rules};

/// Makes a [`TextCache`] with a vocabulary, special tokens or other memory limits.
///
/// ```
/// use std::convert::Infallible;
/// use wordcache::{PoolConfig, Rules, TextCacheBuilder};
///
/// let cached = TextCacheBuilder::new(Rules::O200K)
///     .vocabulary((0..=255).map(|byte| ([byte], byte.into())))
///     .limits(PoolConfig { cache_budget: 1 << 20, ..Default::default() })
///     .build(|text: &str, ids: &mut Vec<u16>| {
///         ids.extend(text.bytes().map(u16::from)); // your tokenizer
///         Ok::<_, Infallible>(())
///     })?;
/// # Ok::<_, wordcache::TextCacheError>(())
/// ```
#[must_use]
pub struct TextCacheBuilder {
    recipe: Result<Recipe, UncachedReason>,
    template: Template,
    /// The truncation in the `tokenizer.json`, which the tokenizer may or may not still have.
    truncation: Option<usize>,
    ranks: Vec<(Box<[u8]>, u32)>,
    limits: PoolConfig,
    segment_budget: Option<usize>,
}

impl TextCacheBuilder {
    /// For a tokenizer that fits these rules, such as one of `tiktoken-rs`.
    pub fn new(rules: Rules) -> Self {
        Self::of(Ok(Recipe { unnamed_tokens: true, ..Recipe::of(rules) }))
    }

    /// For a tokenizer that was loaded from this `tokenizer.json`, by any library. The file gives the
    /// rules, the added tokens and the vocabulary.
    ///
    /// # Errors
    /// [`TextCacheError::NotTokenizerJson`].
    #[cfg(feature = "json")]
    pub fn from_tokenizer_json(json: impl AsRef<[u8]>) -> Result<Self, TextCacheError> {
        let file = crate::config::json::read(json.as_ref());
        let file = file.map_err(|error| TextCacheError::NotTokenizerJson(error.to_string()))?;
        Ok(Self {
            template: file.template,
            truncation: file.truncation,
            ..Self::of(file.config.recipe())
        })
    }

    fn of(recipe: Result<Recipe, UncachedReason>) -> Self {
        let (template, limits) = Default::default();
        Self { recipe, template, truncation: None, ranks: Vec::new(), limits, segment_budget: None }
    }

    /// Sets the memory limits. Unless you also set the [segment budget](Self::segment_budget), it comes
    /// out of their total: half of what that has beyond a cache for each core, up to the default.
    pub fn limits(self, limits: PoolConfig) -> Self {
        Self { limits, ..self }
    }

    /// Sets the most memory for long stretches of text that keep coming, such as the history of a chat,
    /// beyond the [limits](Self::limits). The default is [`DEFAULT_SEGMENT_BUDGET`](crate::DEFAULT_SEGMENT_BUDGET).
    /// 0, or anything under 64 KiB, turns them off.
    pub fn segment_budget(self, bytes: usize) -> Self {
        Self { segment_budget: Some(bytes), ..self }
    }

    /// Names tokens that the tokenizer takes out of a text wherever they stand, before it splits the
    /// rest. Their ids come from the tokenizer.
    ///
    /// After [`new`](Self::new), those that look like `<|name|>` are found without being named.
    pub fn special_tokens(mut self, tokens: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Ok(Recipe { added, .. }) = &mut self.recipe {
            let mut names: Vec<String> = tokens.into_iter().map(Into::into).collect();
            names.retain(|name| added.iter().all(|token| token.content != *name));
            names.sort();
            names.dedup();
            for (index, content) in names.iter().enumerate() {
                // Of two that start at one place, tiktoken may take either.
                let unsure = names[..index].iter().any(|shorter| content.starts_with(shorter));
                added.push(AddedToken {
                    content: content.clone(),
                    unsure,
                    ..AddedToken::default()
                });
            }
        }
        self
    }

    /// Gives the bytes and id of each ordinary token of a tiktoken vocabulary, where an id is also a
    /// rank. New words are then merged without calling the tokenizer, which is several times faster on
    /// unseen text, and Chinese and Japanese get far more hits.
    ///
    /// This is for use after [`new`](Self::new). A `tokenizer.json` has its own vocabulary.
    pub fn vocabulary(self, tokens: impl IntoIterator<Item = (impl AsRef<[u8]>, u32)>) -> Self {
        let ranks = tokens.into_iter().map(|(bytes, id)| (bytes.as_ref().into(), id)).collect();
        Self { ranks, ..self }
    }

    /// Makes the cache around `tokenizer`, as [`TextCache::new`] describes.
    ///
    /// # Errors
    /// A [`TextCacheError`] that names the cause.
    pub fn build<I: Id, E: Debug>(
        self,
        tokenizer: impl Fn(&str, &mut Vec<I>) -> Result<(), E> + Send + Sync + 'static,
    ) -> Result<TextCache<E, I>, TextCacheError> {
        let Self { mut recipe, template, truncation, ranks, limits, segment_budget } = self;
        let (limits, segment_budget) = segments::share_out(limits, segment_budget);
        let pool = ScratchPool::new(limits).map_err(TextCacheError::Limits)?;
        if limits.is_off() {
            recipe = Err(UncachedReason::Budget);
        }
        if let Ok(recipe @ Recipe { unnamed_tokens: true, .. }) = &mut recipe
            && !ranks.is_empty()
        {
            recipe.vocabulary =
                Some(Vocabulary::of_ranks(&ranks).map_err(TextCacheError::Vocabulary)?);
        }
        let probe = Probe { tokenizer: &tokenizer };
        probe.adds_nothing()?;
        let plan = recipe.and_then(|recipe| Plan::new(recipe, |text| probe.ids(text).ok()));
        if let Ok(plan) = &plan {
            probe.keeps_everything(truncation)?;
            probe.agrees_with(plan)?;
        }
        let plan = plan.map(|plan| plan.with_segments(segment_budget));
        let narrow =
            |ids: &[u32]| ids.iter().map(|&id| I::try_from(id).ok()).collect::<Option<_>>();
        let frame = narrow(&template.before).zip(narrow(&template.after));
        let frame = frame.ok_or(TextCacheError::Vocabulary(crate::MergesError::TooLarge))?;
        Ok(TextCache(Arc::new(Inner { tokenizer: Box::new(tokenizer), plan, frame, pool })))
    }
}

impl Debug for TextCacheBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextCacheBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
