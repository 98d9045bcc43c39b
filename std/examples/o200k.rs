//! The cache in front of `bpe-openai`: the whole of an integration.

use std::convert::Infallible;

use wordcache::{Rules, TextCache, TextCacheBuilder, TextCacheError};

/// Gives the same ids as `bpe_openai::o200k_base().encode(text)`.
pub fn cached() -> Result<TextCache<Infallible>, TextCacheError> {
    let tokenizer = bpe_openai::o200k_base();
    let ids = 0..tokenizer.bpe.num_tokens() as u32;
    // The vocabulary is optional. With it, the cache merges new words by itself.
    let vocabulary = ids.map(|id| (tokenizer.bpe.token_bytes(id), id));
    TextCacheBuilder::new(Rules::O200K).vocabulary(vocabulary).build(|text, ids| {
        ids.extend(tokenizer.encode(text));
        Ok(())
    })
}
