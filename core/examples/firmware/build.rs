//! Makes the vocabulary for flash, and the ids that the host's tokenizer gives for the text.

use std::path::PathBuf;
use std::{env, fs};

use bpe_openai::byte_pair_encoding::BytePairEncoding;

/// The first tokens of a BPE vocabulary are a smaller BPE vocabulary.
const TOKENS: u32 = 4096;

/// What `tokenizer::spans` does by hand.
const SPLIT: &str = r" ?[A-Za-z]+| ?[0-9]+| ?[^A-Za-z0-9 \n]+|[ \n]+";

const TEXT: &str = "../../../LICENSE-APACHE";

fn main() -> std::io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("set by Cargo"));
    let cl100k = &bpe_openai::cl100k_base().bpe;
    let tokens: Vec<&[u8]> = (0..TOKENS).map(|id| cl100k.token_bytes(id)).collect();
    let mut sorted: Vec<(&[u8], u16)> = tokens.iter().copied().zip(0..).collect();
    sorted.sort();

    let bpe = BytePairEncoding::from_dictionary(tokens.iter().map(|token| token.to_vec()), None);
    let host = bpe_openai::Tokenizer::new(bpe, Some(SPLIT), false).expect("a valid pattern");
    let text = fs::read_to_string(TEXT)?;
    let ids = host.encode(text.as_str());

    let entries: String = sorted.iter().map(|(token, id)| format!("(&{token:?}, {id}),")).collect();
    fs::write(out.join("vocabulary.rs"), format!("&[{entries}]"))?;
    fs::write(out.join("host_ids.rs"), format!("&{ids:?}"))?;
    fs::write(out.join("text.txt"), text)?;

    fs::copy("memory.x", out.join("memory.x"))?;
    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rerun-if-changed={TEXT}");
    Ok(())
}
