//! Tests that need private access: forced collisions, and a core count other than this machine's.

use super::*;

/// Gives the input back, and claims that it takes as many bytes as the options say.
struct Echo;

impl Encode for Echo {
    type Encoding = (String, usize);
    type Options = usize;
    type Error = std::convert::Infallible;

    fn encode(&self, input: &str, &size: &usize) -> Result<Self::Encoding, Self::Error> {
        Ok((input.into(), size))
    }

    fn heap_size(&self, encoding: &Self::Encoding) -> usize {
        encoding.1
    }

    fn batch_is_independent(&self, _: &usize) -> bool {
        true
    }
}

#[test]
fn with_every_hash_equal_each_prompt_keeps_its_own_result() {
    let mut cache = CachedTokenizer::new(Echo);
    Arc::get_mut(&mut cache.0).unwrap().results.as_mut().unwrap().collide = true;
    for _ in 0..2 {
        for (input, size) in
            ["", "\0", "a", "a\0", "b"].into_iter().flat_map(|input| [(input, 1), (input, 2)])
        {
            assert_eq!(*cache.encode(input, &size).unwrap(), (input.into(), size));
        }
    }
    assert_eq!((cache.stats().hits, cache.stats().entries), (10, 10));
}

#[test]
fn the_largest_entry_is_stored_and_the_limits_hold_on_any_core_count() {
    const MIB: usize = 1 << 20;
    let limits = [
        (10_000, 64 * MIB, MIB),
        (10_000, MIB, MIB),
        (999, MIB + 7, MIB),
        (1, 64 * MIB, MIB),
        (3, 5000, 5000),
        (usize::MAX, 9 * MIB, MIB),
        (2000, usize::MAX, MIB),
    ];
    for ((max_entries, max_bytes, max_entry_bytes), cores) in
        limits.into_iter().flat_map(|limits| [1, 2, 128].map(|cores| (limits, cores)))
    {
        let config = PromptConfig { max_entries, max_bytes, max_entry_bytes };
        let cache = CachedTokenizer::for_cores(Echo, config, cores).unwrap();
        cache.encode("00000", &0).unwrap();
        // No entry can take the room of the cache's fixed parts.
        let beside_fixed_parts = max_bytes - max_bytes / 50 - 1200;
        let [largest, limit] = [max_entry_bytes.min(beside_fixed_parts), max_entry_bytes]
            .map(|bytes| bytes - cache.stats().bytes);
        for n in 1..12_000 {
            let (input, size) =
                (format!("{n:05}"), if n % 50 == 0 && n < 2000 { largest } else { n % 3000 });
            cache.encode(&input, &size).unwrap();
            assert!(cache.get(&input, &size).is_some(), "{config:?} on {cores} cores");
            assert!(cache.stats().entries <= max_entries && cache.stats().bytes <= max_bytes);
        }
        let before = cache.stats();
        cache.encode("large", &(limit + 1)).unwrap();
        assert_eq!(
            cache.stats(),
            PromptStats { misses: before.misses + 1, oversized: 1, ..before }
        );
    }
}
