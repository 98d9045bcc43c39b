//! Makes the image of cl100k, the length of each token, and the Unicode classes that its pattern names.

use std::convert::Infallible;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use regex_syntax::hir::{Class, HirKind};
use wordcache::{Image, Rules, TextCacheBuilder};

/// The bytes of the image that go to words, beyond its merges.
const WORDS: usize = 256 << 10;

/// The ranges of characters in a class, as Rust source. They are those of the regex engine in `tiktoken`.
fn ranges(class: &str) -> Result<String, Box<dyn Error>> {
    let HirKind::Class(Class::Unicode(class)) = regex_syntax::parse(class)?.into_kind() else {
        return Err("not a class of characters".into());
    };
    let pairs: Vec<_> = class.iter().map(|range| (range.start(), range.end())).collect();
    Ok(format!("&{pairs:?}"))
}

fn main() -> Result<(), Box<dyn Error>> {
    let (out, cl100k) = (PathBuf::from(env::var("OUT_DIR")?), bpe_openai::cl100k_base());
    let ids = 0..cl100k.bpe.num_tokens() as u32;
    let tokens: Vec<(&[u8], u32)> = ids.map(|id| (cl100k.bpe.token_bytes(id), id)).collect();
    let cached = TextCacheBuilder::new(Rules::CL100K).vocabulary(tokens.iter().copied()).build(
        |text: &str, ids: &mut Vec<u32>| {
            ids.extend(cl100k.encode(text));
            Ok::<_, Infallible>(())
        },
    )?;

    // The tokens are in order of frequency, and so stand in for a sample of text.
    let mut builder = cached.image_builder()?;
    for &(token, id) in &tokens[..30_000] {
        for _ in 0..=30_000 / (id + 200) {
            builder.add_sample(str::from_utf8(token).unwrap_or_default());
        }
    }
    let bytes = builder.build(builder.min_budget() + WORDS)?;

    // The module has no model but the merges, so they must leave no word to one.
    let image = Image::open(&bytes, builder.fingerprint())?;
    for &(token, id) in &tokens {
        assert!(image.merge(token, &mut vec![0; 3 * token.len()]).is_some_and(|ids| ids.eq([id])));
    }

    let lengths = tokens.iter().map(|(token, _)| u8::try_from(token.len()));
    fs::write(out.join("lengths"), lengths.collect::<Result<Vec<_>, _>>()?)?;
    fs::write(out.join("image"), &bytes)?;
    fs::write(out.join("fingerprint.rs"), format!("{:?}", builder.fingerprint()))?;
    fs::write(out.join("letters.rs"), ranges(r"\p{L}")?)?;
    fs::write(out.join("numbers.rs"), ranges(r"\p{N}")?)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
