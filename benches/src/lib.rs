//! The workloads that the criterion benchmarks and the scoreboard share.

pub mod data;
#[cfg(feature = "prompt")]
pub mod prompts;
pub mod race;
#[cfg(feature = "tokenizers")]
pub mod tokenizers;
pub mod words;
