//! A BPE vocabulary made for one text, with no regard for its words. So a cut or a word boundary in
//! the wrong place is likely to change the ids.

use arbitrary::{Result, Unstructured};

/// Up to 255 merges of neighbours in a sequence of atoms, in the order in which they were made.
pub fn merges(
    input: &mut Unstructured<'_>,
    mut symbols: Vec<Vec<u8>>,
) -> Result<Vec<[Vec<u8>; 2]>> {
    let mut random = crate::hf::text::Awkward::new(input.arbitrary::<u16>()?.into());
    let mut merges = Vec::new();
    for _ in 0..u8::MAX - input.arbitrary::<u8>()? {
        let Some(pair) =
            symbols.array_windows().nth(random.below(symbols.len().max(2) - 1)).cloned()
        else {
            break;
        };
        let mut merged: Vec<Vec<u8>> = Vec::new();
        for symbol in symbols {
            match merged.last_mut() {
                Some(last) if [&*last, &symbol] == pair.each_ref() => last.extend(symbol),
                _ => merged.push(symbol),
            }
        }
        symbols = merged;
        merges.push(pair);
    }
    Ok(merges)
}
