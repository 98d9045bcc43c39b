//! The cache in front of `tokenizers` 0.x. Give it a `tokenizer.json` or the name of a model, and it
//! prints the ids of each further argument.

use tokenizers_23 as tokenizers;
use wordcache::TextCache;

fn main() -> Result<(), tokenizers::Error> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().ok_or("usage: tokenizers_0x PATH_OR_HUB_NAME TEXT...")?;

    let mut tokenizer =
        tokenizers::Tokenizer::from_file(wordcache_examples::tokenizer_file(&name)?)?;
    tokenizer.with_padding(None).with_truncation(None)?;
    let cached = TextCache::from_tokenizer(tokenizer, |tokenizer, text, ids: &mut Vec<u32>| {
        tokenizer.encode_fast(text, false).map(|found| ids.extend(found.get_ids()))
    })?;
    if let Some(reason) = cached.uncached_reason() {
        eprintln!("running uncached: {reason}");
    }

    for text in arguments {
        let mut ids = Vec::new();
        cached.encode_framed_into(&text, &mut ids)?; // with the file's BOS and EOS
        println!("{ids:?}");
    }
    Ok(())
}
