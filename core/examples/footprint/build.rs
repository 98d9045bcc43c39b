//! Writes the vocabulary of the tokenizer to compare with.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cl100k = &bpe_openai::cl100k_base().bpe;
    let mut sorted: Vec<_> = (0..4096).map(|id| (cl100k.token_bytes(id), id)).collect();
    sorted.sort();
    let entries: String = sorted.iter().map(|(token, id)| format!("(&{token:?}, {id}),")).collect();
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("vocabulary.rs"), format!("&[{entries}]"))?;

    // The firmware's build script supplies `memory.x`. Two tokenizers need more flash than it gives.
    println!("cargo::rustc-link-arg-bins=--defsym=flash_size=512K");
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
    Ok(())
}
