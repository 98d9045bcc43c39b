//! The cut filter and the merge table of a BPE vocabulary.

use wordcache_core::{BpeModel, Merges, MergesError, Token};

use crate::OwnedCuts;

/// About this many tokens, spread over the vocabulary, go into [`Vocabulary::sample`].
const SAMPLED: usize = 1000;

pub(crate) struct Vocabulary {
    pub(crate) cuts: OwnedCuts,
    pub(crate) merges: Merges<Box<[u8]>>,
    /// A text made of tokens, to check that a tokenizer really has this vocabulary.
    pub(crate) sample: String,
}

/// Notes the characters that a cut must keep away from, while `model` answers the questions.
struct Noting<'a, M> {
    model: &'a mut M,
    uncut: Vec<char>,
}

impl<M: BpeModel> BpeModel for Noting<'_, M> {
    fn rank(&mut self, token: &Token<'_>, split: usize) -> Option<u32> {
        self.model.rank(token, split)
    }

    fn fallback_ids(&self) -> Option<&[u32; 256]> {
        self.model.fallback_ids()
    }

    /// Cut out of a longer word, such a token would get its own id in place of those from merging.
    fn gives_whole(&mut self, token: &Token<'_>) -> bool {
        let whole = self.model.gives_whole(token);
        if whole && let Ok(text) = str::from_utf8(token.bytes) {
            self.uncut.extend(text.chars().next().into_iter().chain(text.chars().next_back()));
        }
        whole
    }
}

impl Vocabulary {
    /// The tables for these tokens, which all have different bytes. Every rank is under `ranks`.
    pub(crate) fn new(
        tokens: &mut [Token<'_>],
        ranks: usize,
        model: &mut impl BpeModel,
    ) -> Result<Self, MergesError> {
        // A larger rank is refused anyway, and must not size the buffer first.
        let buffer = vec![0; Merges::buffer_len(tokens.len(), ranks.min(1 << 21))].into();
        let mut noting = Noting { model, uncut: Vec::new() };
        let merges = Merges::build(buffer, tokens, &mut noting)?;
        if noting.fallback_ids().is_none() {
            noting.uncut.extend(with_missing_bytes(tokens));
        }
        let count = tokens.len() + noting.uncut.len();
        let cuts =
            OwnedCuts::for_at_most(count, tokens.iter().map(|token| token.bytes), noting.uncut);
        let sampled = tokens.iter().step_by(tokens.len() / SAMPLED + 1);
        let sample = sampled.filter_map(|token| str::from_utf8(token.bytes).ok()).collect();
        Ok(Self { cuts, merges, sample })
    }

    /// The tables for a vocabulary in tiktoken's form, where an id is also a rank.
    pub(crate) fn of_ranks(entries: &[(Box<[u8]>, u32)]) -> Result<Self, MergesError> {
        let mut tokens: Vec<_> =
            entries.iter().map(|(bytes, id)| Token { bytes, id: *id }).collect();
        if tokens.iter().map(|token| token.bytes).collect::<ahash::AHashSet<_>>().len()
            < tokens.len()
        {
            return Err(MergesError::Duplicate);
        }
        let ranks = tokens.iter().map(|token| (token.id as usize).saturating_add(1)).max();
        Self::new(&mut tokens, ranks.unwrap_or(0), &mut wordcache_core::Ranks)
    }
}

/// The characters that have a byte with no token. The model drops or replaces that byte, so tokens
/// on either side of it may merge.
fn with_missing_bytes(tokens: &[Token<'_>]) -> impl Iterator<Item = char> + use<> {
    let mut known = [false; 256];
    for token in tokens {
        if let &[byte] = token.bytes {
            known[usize::from(byte)] = true;
        }
    }
    let none_missing = known.iter().all(|&known| known);
    ('\0'..='\u{FFFF}').take_while(move |_| !none_missing).filter(move |character| {
        character.encode_utf8(&mut [0; 4]).bytes().any(|byte| !known[usize::from(byte)])
    })
}
