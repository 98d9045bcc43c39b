//! Making a [`TextCache`] with more than the defaults.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::added::AddedToken;
use super::plan::{Plan, Recipe};
use super::probe::{MAX_TRIED, Probe};
use super::vocabulary::Vocabulary;
use super::{Inner, Template, TextCache, TextCacheError, UncachedReason, segments, telling};
use crate::image::{Aligned, Fingerprints, Identity};
use crate::pool::{SMALL_CACHES_PER_CORE, ScratchPool};
use crate::{Id, Image, PoolConfig, Rules};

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
    template: Option<Template>,
    /// The truncation in the `tokenizer.json`, which the tokenizer may or may not still have.
    truncation: Option<usize>,
    ranks: Vec<(Box<[u8]>, u32)>,
    limits: Option<PoolConfig>,
    segment_budget: Option<usize>,
    /// That of the `tokenizer.json`.
    file: Option<Identity>,
    image: Option<Aligned>,
}

impl TextCacheBuilder {
    /// For a tokenizer that fits these rules, such as one of `tiktoken-rs`.
    pub fn new(rules: Rules) -> Self {
        Self::of(Ok(Recipe { unnamed_tokens: true, ..Recipe::of(rules) }))
    }

    /// For a tokenizer that serializes as a `tokenizer.json`, as [`TextCache::from_tokenizer`] describes.
    /// Move it into the closure that you give to [`build`](Self::build), and do not change it in between.
    ///
    /// # Errors
    /// [`TextCacheError::NotTokenizerJson`].
    #[cfg(feature = "json")]
    pub fn from_tokenizer(
        tokenizer: &(impl serde::Serialize + ?Sized),
    ) -> Result<Self, TextCacheError> {
        let json = serde_json::to_vec(tokenizer);
        Self::read(
            &json.map_err(|error| TextCacheError::NotTokenizerJson(error.to_string()))?,
            None,
        )
    }

    /// For a tokenizer that is just as it was loaded from this `tokenizer.json`, by any library. The file
    /// gives the rules, the added tokens and the vocabulary.
    ///
    /// # Errors
    /// [`TextCacheError::NotTokenizerJson`].
    #[cfg(feature = "json")]
    pub fn from_tokenizer_json(json: impl AsRef<[u8]>) -> Result<Self, TextCacheError> {
        Self::read(json.as_ref(), None)
    }

    /// [`from_tokenizer_json`](Self::from_tokenizer_json) and then [`image`](Self::image), but quicker: it
    /// does not build a merge table if the image has one.
    ///
    /// # Errors
    /// [`TextCacheError::NotTokenizerJson`].
    #[cfg(feature = "json")]
    pub fn from_tokenizer_json_and_image(
        json: impl AsRef<[u8]>,
        image: impl AsRef<[u8]>,
    ) -> Result<Self, TextCacheError> {
        Self::read(json.as_ref(), Some(Aligned::new(image.as_ref())))
    }

    #[cfg(feature = "json")]
    fn read(json: &[u8], image: Option<Aligned>) -> Result<Self, TextCacheError> {
        let file = crate::config::json::read(json);
        let mut file = file.map_err(|error| TextCacheError::NotTokenizerJson(error.to_string()))?;
        let identity = Identity::of(json);
        if let (crate::config::Model::Bpe(bpe), Some(image)) = (&mut file.config.model, &image) {
            bpe.is_frozen =
                image.open(identity.fingerprint()).is_ok_and(|image| image.has_merges());
        }
        Ok(Self {
            template: file.template,
            truncation: file.truncation,
            file: Some(identity),
            image,
            ..Self::of(file.config.recipe())
        })
    }

    fn of(recipe: Result<Recipe, UncachedReason>) -> Self {
        Self {
            recipe,
            template: Some(Template::default()),
            truncation: None,
            ranks: Vec::new(),
            limits: None,
            segment_budget: None,
            file: None,
            image: None,
        }
    }

    /// Sets the memory limits. Unless you also set the [segment budget](Self::segment_budget), it comes
    /// out of their total: half of what that has beyond a cache for each core, up to the default.
    pub fn limits(self, limits: PoolConfig) -> Self {
        Self { limits: Some(limits), ..self }
    }

    /// Sets the most memory for long stretches of text that keep coming, such as the history of a chat,
    /// beyond the [limits](Self::limits). The default is [`DEFAULT_SEGMENT_BUDGET`](crate::DEFAULT_SEGMENT_BUDGET).
    /// 0, or anything under 64 KiB, turns them off.
    pub fn segment_budget(self, bytes: usize) -> Self {
        Self { segment_budget: Some(bytes), ..self }
    }

    /// Starts with the words and merges of an [`Image`], which is copied. It must have been made for the
    /// same tokenizer, set up in the same way.
    pub fn image(self, image: impl AsRef<[u8]>) -> Self {
        Self { image: Some(Aligned::new(image.as_ref())), ..self }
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
    /// Give every one, and no special token. Ids may have gaps.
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
        let Self { mut recipe, template, truncation, ranks, limits, segment_budget, file, image } =
            self;
        let (limits, segment_budget) = segments::share_out(limits, segment_budget);
        let pool =
            ScratchPool::new(limits, SMALL_CACHES_PER_CORE).map_err(TextCacheError::Limits)?;
        if limits.is_off() {
            recipe = Err(UncachedReason::Budget);
        }
        let probe = Probe { tokenizer: &tokenizer };
        probe.adds_nothing()?;
        let ids_of = |text: &str| probe.ids(text).into_iter().flatten().map(Into::into).collect();
        let fingerprints = Fingerprints {
            of_file: file.map(Identity::fingerprint),
            of_tokenizer: file
                .unwrap_or_else(|| Identity::of_ranks(&ranks))
                .under("a closure", ids_of),
        };
        let image = image.map(|image| image.open_for_either(fingerprints));
        let image = image.transpose().map_err(TextCacheError::Image)?;
        if let Ok(recipe @ Recipe { unnamed_tokens: true, .. }) = &mut recipe
            && !ranks.is_empty()
            && !image.as_ref().is_some_and(Image::has_merges)
        {
            recipe.vocabulary =
                Some(Vocabulary::of_ranks(&ranks).map_err(TextCacheError::Vocabulary)?);
        }
        let plan = recipe.and_then(|recipe| Plan::new(recipe, image, |text| probe.ids(text).ok()));
        let untried = truncation.filter(|&length| length >= MAX_TRIED);
        if let Ok(plan) = &plan {
            probe.keeps_everything(truncation.filter(|_| untried.is_none()))?;
            probe.agrees_with_image(plan, file.is_some() || !ranks.is_empty())?;
            // A file names its pattern. Rules are the user's choice, and may only be close to the right ones.
            probe.agrees_with(plan, telling::texts(if file.is_none() { &ranks } else { &[] }))?;
        }
        let plan = plan.map(|plan| plan.with_segments(segment_budget));
        let narrow =
            |ids: &[u32]| ids.iter().map(|&id| I::try_from(id).ok()).collect::<Option<_>>();
        let frame = template.map(|template| {
            let frame = narrow(&template.before).zip(narrow(&template.after));
            frame.ok_or(TextCacheError::Vocabulary(crate::MergesError::TooLarge))
        });
        Ok(TextCache(Arc::new(Inner {
            tokenizer: Box::new(tokenizer),
            plan,
            frame: frame.transpose()?,
            untried_length: untried.unwrap_or(usize::MAX).into(),
            pool,
            fingerprints,
        })))
    }
}

impl Debug for TextCacheBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TextCacheBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
