//! What the adapter needs to know about a BPE model.

use std::collections::HashSet;

use tokenizers::models::bpe::{BPE, BpeConfig, BpeScratch};
use tokenizers::pipeline::Tokenize;

use crate::OwnedCuts;

/// With more characters to avoid than this, the filter would find no cuts and only cost time.
const MAX_UNCUT: usize = 1024;

/// Scratch space without their word cache, which matches long words by hash alone.
///
/// A scratch belongs to no model in the pinned version, so an empty one can supply it. That spares
/// rebuilding the real model with the cache off.
pub(super) fn scratch() -> BpeScratch {
    let mut config = BpeConfig::default();
    config.cache_capacity = 0;
    BPE::from_config(config).expect("an empty model is valid").init_scratch()
}

/// The cut filter for this model, if it meets the conditions listed at [`Cuts`](crate::Cuts).
pub(super) fn cuts(model: &BPE, vocabulary_size: usize) -> Option<OwnedCuts> {
    let config = model.to_config().ok()?;
    let affixes = config.continuing_subword_prefix.is_some() || config.end_of_word_suffix.is_some();
    // Two tokens with one id, or two spellings of the same bytes, of which `config` has only one.
    let aliases = config.vocab.values().collect::<HashSet<_>>().len() < vocabulary_size;
    let is_fallback = |token: &String| token.len() == 6 && token.starts_with("<0x");
    let merges_fallback =
        config.byte_fallback && config.merges.iter().any(|(a, b)| is_fallback(a) || is_fallback(b));
    // Without either kind of byte token, any character at all might be unknown.
    if affixes || aliases || merges_fallback || !(config.byte_level || config.byte_fallback) {
        return None;
    }

    let bytes = |token: &String| {
        if config.byte_level {
            token.chars().map(unspell).collect()
        } else {
            token.clone().into_bytes()
        }
    };
    let tokens: Vec<Vec<u8>> = config.vocab.keys().map(bytes).collect();
    let mut uncut =
        if config.byte_level { without_tokens(model, &config, &tokens) } else { HashSet::new() };
    if config.ignore_merges {
        uncut.extend(unreachable_ends(model, config, &tokens)?);
    }
    (uncut.len() <= MAX_UNCUT).then(|| OwnedCuts::new(tokens, uncut))
}

/// The byte that a character stands for in a byte-level vocabulary. Printable bytes stand for
/// themselves, and the others take the characters from U+0100 on, in order.
fn unspell(character: char) -> u8 {
    match u32::from(character) {
        byte @ ..0x100 => byte as u8,
        low @ ..=0x120 => (low - 0x100) as u8,
        middle @ ..=0x142 => (middle - 0x121 + 0x7F) as u8,
        _ => 0xAD,
    }
}

/// The characters that have a byte with no token.
fn without_tokens(model: &BPE, config: &BpeConfig, tokens: &[Vec<u8>]) -> HashSet<char> {
    let mut known = [false; 256];
    tokens
        .iter()
        .filter(|token| token.len() == 1)
        .for_each(|token| known[usize::from(token[0])] = true);
    // A byte that the file has as itself, say a line feed, is a token alone but not inside a word.
    let unknown = config.unk_token.as_ref().map(|token| config.vocab[token]);
    let mut scratch = scratch();
    for (byte, known) in (0..0x80).zip(&mut known) {
        let (run, mut ids) = (char::from(byte).to_string().repeat(301), Vec::new());
        *known &= model.tokenize(&run, &mut scratch, &mut ids).is_ok()
            && ids.first().is_some_and(|id| Some(id.id()) != unknown);
    }
    let lacks = |character: &char| {
        character.encode_utf8(&mut [0; 4]).bytes().any(|byte| !known[usize::from(byte)])
    };
    ('\0'..='\u{FFFF}').filter(lacks).collect()
}

/// The first and last characters of the tokens that the model returns whole but cannot merge.
fn unreachable_ends(model: &BPE, mut config: BpeConfig, tokens: &[Vec<u8>]) -> Option<Vec<char>> {
    config.ignore_merges = false;
    let merging = BPE::from_config(config).ok()?;
    let (mut scratch, mut whole, mut merged, mut ends) =
        (scratch(), Vec::new(), Vec::new(), Vec::new());
    for token in tokens.iter().filter_map(|token| str::from_utf8(token).ok()) {
        whole.clear();
        merged.clear();
        model.tokenize(token, &mut scratch, &mut whole).ok()?;
        merging.tokenize(token, &mut scratch, &mut merged).ok()?;
        if whole != merged {
            ends.extend(token.chars().next().into_iter().chain(token.chars().next_back()));
        }
    }
    Some(ends)
}
