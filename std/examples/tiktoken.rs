//! The cache in front of `tiktoken-rs`. It prints the ids of each argument.

use std::convert::Infallible;

use wordcache::{Rules, TextCacheBuilder};

fn main() -> anyhow::Result<()> {
    let bpe = tiktoken_rs::o200k_base()?;
    let vocabulary = (0..).map_while(|id| Some((bpe.decode_bytes(&[id]).ok()?, id)));
    let builder = TextCacheBuilder::new(Rules::O200K).vocabulary(vocabulary);
    let cached = builder.special_tokens(bpe.special_tokens()).build(move |text, ids| {
        ids.extend(bpe.encode_with_special_tokens(text));
        Ok::<_, Infallible>(())
    })?;

    for text in std::env::args().skip(1) {
        let mut ids: Vec<u32> = Vec::new();
        cached.encode_into(&text, &mut ids)?;
        println!("{ids:?}");
    }
    Ok(())
}
