//! Writes the cl100k vocabulary in order of id, each token after a byte that holds its length.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let bpe = &bpe_openai::cl100k_base().bpe;
    let mut packed = Vec::new();
    for token in (0..bpe.num_tokens() as u32).map(|id| bpe.token_bytes(id)) {
        packed.push(u8::try_from(token.len()).expect("no token is that long"));
        packed.extend(token);
    }
    println!("cargo::rerun-if-changed=build.rs");
    std::fs::write(
        PathBuf::from(std::env::var_os("OUT_DIR").expect("set by Cargo")).join("cl100k"),
        packed,
    )
}
