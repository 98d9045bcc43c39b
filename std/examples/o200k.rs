//! The word cache in front of `bpe-openai`: the whole of an integration.

use std::convert::Infallible;

use wordcache::{OwnedCuts, Pool};

/// The built-in o200k tokenizer, with a cache for each thread.
pub struct O200k {
    pub tokenizer: &'static bpe_openai::Tokenizer,
    pub pool: Pool,
    cuts: OwnedCuts,
}

impl O200k {
    /// Loads the vocabulary.
    pub fn new(pool: Pool) -> Self {
        let tokenizer = bpe_openai::o200k_base();
        let tokens = (0..tokenizer.bpe.num_tokens() as u32).map(|id| tokenizer.bpe.token_bytes(id));
        // Every byte is a token and every token comes from a merge, so no character needs care.
        Self { tokenizer, pool, cuts: OwnedCuts::new(tokens, []) }
    }

    /// The same ids as `self.tokenizer.encode(text)`.
    pub fn ids(&self, text: &str) -> Vec<u32> {
        let spans = self.tokenizer.split(text).map(|word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            start..start + word.len()
        });
        let mut out = Vec::new();
        let result = self.pool.encode_with_cuts(text, spans, &self.cuts, &mut out, |word, ids| {
            ids.extend_from_slice(&self.tokenizer.bpe.encode_via_backtracking(word));
            Ok::<_, Infallible>(())
        });
        result.expect("the spans come from the text");
        out
    }
}
