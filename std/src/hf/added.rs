//! The search for added tokens of `tokenizers`, skipped where no token can start.

use tokenizers::Tokenizer;
use tokenizers::pipeline::{PatternMatcher, normalize_all};

/// Setting up that search takes as long as encoding several words, so we first look for a byte that
/// could start a token.
pub(super) struct Added {
    tokenizer: Tokenizer,
    /// The distinct first bytes of the raw and of the normalized tokens, if they are known.
    firsts: Option<[Vec<u8>; 2]>,
    /// Whether a normalizer may make a special token, as lower case does of `<UNK>`.
    makes_specials: bool,
}

impl Added {
    pub(super) fn of(tokenizer: &Tokenizer) -> Self {
        let mut tokens = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        let firsts = tokens.try_fold([Vec::new(), Vec::new()], |mut firsts, (_, token)| {
            let normalizers = if token.normalized { tokenizer.get_normalizers() } else { &[] };
            let first = normalize_all(normalizers, &token.content).ok()?.bytes().next()?;
            let known = &mut firsts[usize::from(token.normalized)];
            known.extend((!known.contains(&first)).then_some(first));
            Some(firsts)
        });
        let mut tokens = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
        let makes_specials = !tokenizer.get_normalizers().is_empty()
            && tokens.any(|(_, token)| token.special && token.normalized);
        Self { tokenizer: tokenizer.clone(), firsts, makes_specials }
    }

    /// Whether the raw text holds any added token, or may hold a special one once it is normalized.
    pub(super) fn may_be_in(&self, text: &str) -> bool {
        self.makes_specials
            || [false, true]
                .into_iter()
                .any(|normalized| self.extract_next(text, 0, normalized, false).is_some())
    }
}

impl PatternMatcher for Added {
    #[inline]
    fn extract_next(
        &self,
        text: &str,
        from: usize,
        normalized: bool,
        plain_specials: bool,
    ) -> Option<((usize, usize), u32)> {
        match self.firsts.as_ref().map(|firsts| &firsts[usize::from(normalized)][..]) {
            Some([]) => None,
            Some(&[first]) if memchr::memchr(first, &text.as_bytes()[from..]).is_none() => None,
            _ => self.tokenizer.get_added_vocabulary().extract_next(
                text,
                from,
                normalized,
                plain_specials,
            ),
        }
    }
}
