//! Prints the ids that plain `wordchipper` gives for standard input, for `run.mjs` to compare with.

#[path = "../vocabulary.rs"]
mod vocabulary;

use wordchipper::TokenEncoderOptions;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::io::read_to_string(std::io::stdin())?;
    let encoder = TokenEncoderOptions::default().build(vocabulary::cl100k().into());
    println!("{:?}", encoder.try_encode(&text, None)?);
    Ok(())
}
