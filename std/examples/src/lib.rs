//! What the examples and benchmarks share: finding their input, and the report.

#[cfg(feature = "hub")]
mod hub;
mod input;
#[cfg(feature = "tokenizers")]
mod output;
mod report;
#[cfg(feature = "tokenizers")]
mod tokenizer;

#[cfg(feature = "hub")]
pub use hub::tokenizer_file;
pub use input::*;
#[cfg(feature = "tokenizers")]
pub use output::Output;
pub use report::{Contest, Job, run};
#[cfg(feature = "tokenizers")]
pub use tokenizer::TokenizerFile;
