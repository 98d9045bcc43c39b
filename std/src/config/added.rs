//! Which of a tokenizer's added tokens we take out of a text ourselves.
//!
//! The tokenizer looks for added tokens twice: in the raw text, and then for those with the flag
//! `normalized` in what its normalizers have made of the rest. We see only raw text.

use ahash::AHashMap;

use super::{Config, Marker, Normalizer, Prepend};
use crate::UncachedReason;
use crate::text::added::AddedToken;

/// An entry of `added_tokens`.
#[cfg_attr(feature = "json", derive(serde::Deserialize))]
pub(crate) struct Added {
    pub(crate) content: String,
    pub(crate) single_word: bool,
    pub(crate) lstrip: bool,
    pub(crate) rstrip: bool,
    pub(crate) normalized: bool,
}

/// How a family deals with added tokens that are matched after a normalizer has changed the text.
#[derive(Clone, Copy)]
pub(super) enum LateTokens {
    /// They are left in the chunks, for the tokenizer to find.
    InChunks,
    /// The normalizers never make one, so it can match only where the raw text has it too.
    InRawText,
}

/// The tokens to look for in raw text. `has_prefix` says that we put the space before a text ourselves.
pub(super) fn to_take_out(
    config: &Config<'_>,
    late: LateTokens,
    has_prefix: bool,
) -> Result<Vec<AddedToken>, UncachedReason> {
    // With `prepend_scheme: first`, text after a token gets no `▁`. A chunk that we give the tokenizer
    // always counts as first, so we cannot ask it for those ids unless we handle the prefix.
    let only_first = matches!(config.marker, Marker::Metaspace { prepend: Prepend::First, .. });
    let nfc = matches!(config.normalizers[..], [Normalizer::Nfc]);
    let mut listings = AHashMap::<&str, Vec<&Added>>::new();
    config.added.iter().for_each(|token| listings.entry(&token.content).or_default().push(token));

    let mut found = Vec::new();
    for &Added { ref content, single_word, lstrip, rstrip, normalized } in &config.added {
        // Versions of `tokenizers` disagree on whose flags count if a token is listed twice.
        let listings = &listings[&**content];
        let strips = listings.iter().any(|token| token.lstrip || token.rstrip);
        let refusal = || Err(UncachedReason::AddedToken(content.clone()));
        // The space that we put before a text could complete a token that the text does not hold.
        if has_prefix && content.starts_with(' ') {
            return refusal();
        }
        let raw_match_is_final = match late {
            _ if !normalized || config.normalizers.is_empty() => true,
            LateTokens::InChunks if !strips && stays_solid(config, content) => continue,
            LateTokens::InRawText if nfc && nfc_never_makes(content) => !nfc_may_change(content),
            // These normalizers only add marks and turn spaces into marks.
            LateTokens::InRawText
                if !nfc && content.bytes().all(|byte| byte.is_ascii_graphic()) =>
            {
                false
            }
            _ => return refusal(),
        };
        // Versions also disagree on what a word is.
        let is_sure = raw_match_is_final && !single_word && listings.len() == 1;
        let unsure = !is_sure || only_first && !has_prefix;
        found.push(AddedToken {
            content: content.clone(),
            lstrip,
            rstrip,
            late: normalized,
            unsure,
        });
    }
    Ok(found)
}

/// Whether the normalizers leave a token free of white space, so that it never reaches over a cut.
fn stays_solid(config: &Config<'_>, content: &str) -> bool {
    config.normalizers.iter().all(|normalizer| normalizer.keeps_solid(content))
}

/// NFC makes no ASCII but these three characters.
fn nfc_never_makes(content: &str) -> bool {
    content.is_ascii() && !content.contains(['K', ';', '`'])
}

/// Whether NFC may join the end of this ASCII token to a combining mark after it, as it does `>` and U+0338.
fn nfc_may_change(content: &str) -> bool {
    content.ends_with(|last: char| last.is_ascii_alphabetic() || "<=>".contains(last))
}
