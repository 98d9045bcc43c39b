//! Makes the image for flash, and the ids that the host's tokenizer gives for the text.

use std::convert::Infallible;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use bpe_openai::byte_pair_encoding::BytePairEncoding;
use wordcache::{Rules, TextCacheBuilder};

/// The first tokens of a BPE vocabulary are a smaller BPE vocabulary.
const TOKENS: u32 = 4096;

/// The flash for the words of the image. Its merges take 92 kB more, with the cuts.
const WORDS: usize = 64 << 10;

/// The pattern of GPT-2 as `bpe-openai` takes it, with a flag for the part that looks ahead.
const PATTERN: [(&str, bool); 3] = [
    (r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+$", false),
    (r"\s+\s", true),
    (r"\s+", false),
];

/// The file that this variable names, if it is set.
fn file_in(variable: &str) -> std::io::Result<Option<String>> {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var(variable)
        .ok()
        .inspect(|path| println!("cargo::rerun-if-changed={path}"))
        .map(fs::read_to_string)
        .transpose()
}

/// Stands in for a sample of English. The tokens of a large vocabulary are in order of frequency.
fn common_words(bpe: &BytePairEncoding) -> String {
    let word = |id: u32| str::from_utf8(bpe.token_bytes(id)).ok().filter(|word| word.is_ascii());
    (0..20_000)
        .filter_map(|id| Some(format!("{}1", word(id)?).repeat(20_000 / (id as usize + 200) + 1)))
        .collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let cl100k = &bpe_openai::cl100k_base().bpe;
    let tokens: Vec<&[u8]> = (0..TOKENS).map(|id| cl100k.token_bytes(id)).collect();
    let bpe = BytePairEncoding::from_dictionary(tokens.iter().map(|token| token.to_vec()), None);
    let host = bpe_openai::Tokenizer::new_lookahead(bpe, &PATTERN, false)?;
    let text =
        file_in("FIRMWARE_TEXT")?.unwrap_or_else(|| include_str!("../../../LICENSE-APACHE").into());
    fs::write(out.join("host_ids.rs"), format!("&{:?}", host.encode(text.as_str())))?;
    fs::write(out.join("text.txt"), text)?;

    let cached = TextCacheBuilder::new(Rules::GPT2).vocabulary(tokens.iter().zip(0..)).build(
        move |text: &str, ids: &mut Vec<u32>| {
            ids.extend(host.encode(text));
            Ok::<_, Infallible>(())
        },
    )?;
    let mut builder = cached.image_builder()?;
    builder.add_sample(&file_in("FIRMWARE_SAMPLE")?.unwrap_or_else(|| common_words(cl100k)));
    fs::write(out.join("image"), builder.build(builder.min_budget() + WORDS)?)?;
    fs::write(out.join("fingerprint.rs"), format!("{:?}", builder.fingerprint()))?;

    fs::copy("memory.x", out.join("memory.x"))?;
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
    println!("cargo::rerun-if-changed=memory.x");
    Ok(())
}
