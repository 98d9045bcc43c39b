//! What the examples and benchmarks share: finding their input, and the report.

mod input;
mod report;

pub use input::*;
pub use report::{Contest, Job, run};
