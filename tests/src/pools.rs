//! Several pools on one thread, with re-entry, `clear` and replacement: cached equals uncached.

use arbitrary::{Result, Unstructured};
use wordcache::{MIN_BUDGET, Pool};

use crate::{Reach, toy};

struct Tokenizer {
    pool: Pool,
    vocabulary: u32,
}

/// Runs the scenario that these bytes describe, and panics on a fault.
pub fn check(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

fn tokenizer(input: &mut Unstructured<'_>, vocabulary: u32) -> Result<Tokenizer> {
    let budget = input.int_in_range(MIN_BUDGET..=2048)?;
    // Re-entry runs out of caches in a capped pool, and never in the other kind.
    let pool = match *input.choose(&[4, 1, 2, 0])? {
        4 => toy::pool(budget, 4),
        caches => toy::capped(caches),
    };
    Ok(Tokenizer { pool, vocabulary })
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let mut tokenizers = [tokenizer(input, 0)?, tokenizer(input, 1)?, tokenizer(input, 2)?];
    let mut reach = Reach::default();
    for vocabulary in 3..100 {
        let chosen = input.choose_index(tokenizers.len())?;
        encode(&tokenizers, chosen, input, 3)?;
        let reached = Reach::from(tokenizers[chosen].pool.stats().words);
        reach = Reach { hit: reach.hit | reached.hit, eviction: reach.eviction | reached.eviction };
        match input.int_in_range(0..=7)? {
            _ if input.is_empty() => break,
            6 => tokenizers[chosen] = tokenizer(input, vocabulary)?,
            7 => {
                tokenizers[chosen].vocabulary = vocabulary;
                tokenizers[chosen].pool.clear();
                assert_eq!(tokenizers[chosen].pool.stats().words.entries, 0);
            }
            _ => {}
        }
    }
    Ok(reach)
}

/// Encodes a text with a model that, at one miss, uses or clears any pool, its own included.
fn encode(
    tokenizers: &[Tokenizer],
    chosen: usize,
    input: &mut Unstructured<'_>,
    depth: u8,
) -> Result<()> {
    let Tokenizer { pool, vocabulary } = &tokenizers[chosen];
    let first = input.int_in_range(0..=100)?;
    let text = format!("{0} {0} {1}", toy::numbers(0..5), toy::numbers(first..first + 60));
    let (mut countdown, other) =
        (input.int_in_range(0..=40i32)?, input.choose_index(tokenizers.len())?);
    let mut out = vec![u32::MAX];
    let result = pool.encode(&text, toy::spans(&text), &mut out, |word, ids| {
        countdown -= 1;
        if countdown == 0 && depth > 0 {
            if input.arbitrary()? {
                tokenizers[other].pool.clear();
            }
            encode(tokenizers, other, input, depth - 1)?;
        }
        toy::model(*vocabulary, word, ids).map_err(|never| -> arbitrary::Error { match never {} })
    });
    assert_eq!(
        (result, out[0], &out[1..]),
        (Ok(()), u32::MAX, &toy::uncached(*vocabulary, &text)[..])
    );
    Ok(())
}
