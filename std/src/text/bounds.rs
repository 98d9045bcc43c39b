//! What the length of a text says about its number of ids, for a BPE whose vocabulary we know.

use wordcache_core::rules::{MAX_TOKEN, Words};

use super::plan::Plan;

/// NFC makes a text at most this many times longer or shorter in bytes. So does reading `▁` as a space.
const STRETCH: usize = 4;

/// Whether `text` surely has at most `limit` ids. Each id covers a byte or more of what the model is given.
pub(super) fn has_at_most<I: Copy>(plan: &Plan<I>, text: &str, limit: usize) -> bool {
    if text.len() > limit || !plan.has_merges() {
        return false;
    }
    let nfc = matches!(plan.for_core().words(), Words::Matches { nfc: true, .. });
    // At worst every other byte is an added token, and the prefix comes after each.
    let prefixes = if plan.recipe.prefix.is_some() { text.len() } else { 0 };
    text.len().saturating_mul(if nfc { STRETCH } else { 1 }).saturating_add(prefixes) <= limit
}

/// Whether `text` surely has at least `wanted` ids, as no id covers more bytes than the longest token.
pub(super) fn has_at_least<I: Copy>(plan: &Plan<I>, text: &str, wanted: usize) -> bool {
    let core = plan.for_core();
    let Some((lacks_bytes, has_token)) = core.byte_tokens() else { return false };
    let keeps_bytes = matches!(core.words(), Words::Matches { nfc: false, .. });
    let longest = plan.passes.iter().map(|pass| pass.longest).fold(MAX_TOKEN, usize::max);
    let bytes = wanted.saturating_mul(if keeps_bytes { longest } else { longest * STRETCH });
    if text.len() < bytes || lacks_bytes && !keeps_bytes {
        return false;
    }
    // A byte with no token is dropped, and so is any amount of white space that an added token takes.
    // White space beyond ASCII starts with 0xC2, or 0xE1 to 0xE3.
    let is_kept =
        |&byte: &u8| has_token(byte) && matches!(byte, b'!'..=b'~' | 0xC3..=0xE0 | 0xE4..);
    !(lacks_bytes || plan.lstrips || plan.rstrips)
        || text.bytes().filter(is_kept).nth(bytes).is_some()
}
