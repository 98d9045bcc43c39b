//! What the examples and benchmarks share: finding their input, and the report.

#[cfg(feature = "hub")]
mod hub;
mod input;
mod report;

#[cfg(feature = "tokenizers")]
pub use hub::load_tokenizer;
#[cfg(feature = "hub")]
pub use hub::tokenizer_file;
pub use input::*;
pub use report::{Contest, Job, run};
