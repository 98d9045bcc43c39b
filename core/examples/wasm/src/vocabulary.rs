//! cl100k, in the form that `wordchipper` takes.

use wordchipper::UnifiedTokenVocab;
use wordchipper::pretrained::openai::OA_CL100K_BASE_PATTERN;
use wordchipper::spanners::TextSpanningConfig;
use wordchipper::vocab::SpanMapVocab;

pub fn cl100k() -> UnifiedTokenVocab<u32> {
    let mut packed: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cl100k"));
    let tokens = std::iter::from_fn(|| {
        let len = *packed.split_off_first()?;
        Some(packed.split_off(..usize::from(len))?.to_vec())
    });
    let tokens = SpanMapVocab::from_span_map(tokens.zip(0..).collect());
    UnifiedTokenVocab::from_span_vocab(
        TextSpanningConfig::from_pattern(OA_CL100K_BASE_PATTERN),
        tokens,
    )
    .expect("a valid vocabulary")
}
