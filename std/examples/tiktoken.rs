//! The cache in front of `tiktoken-rs`. It prints the ids of each argument.

use std::convert::Infallible;

use wordcache::{Rules, TextCacheBuilder};

fn main() -> anyhow::Result<()> {
    let bpe = tiktoken_rs::o200k_base()?;
    let special: Vec<u32> =
        bpe.special_tokens().iter().flat_map(|name| bpe.encode_with_special_tokens(name)).collect();
    // Ids may have gaps, so all are tried.
    let tokens = (0..1 << 20).filter_map(|id| Some((bpe.decode_bytes(&[id]).ok()?, id)));
    let builder = TextCacheBuilder::new(Rules::from_pattern(tiktoken_rs::O200K_BASE_PAT_STR)?)
        .vocabulary(tokens.filter(|(_, id)| !special.contains(id)));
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
