//! The workloads that the criterion benchmarks and the scoreboard share.

pub mod data;
pub mod race;
pub mod words;
