//! Rows for the prompt cache, with metrics on.

use anyhow::{Result, ensure};
use wordcache_benches::data::{self, Text};
use wordcache_benches::prompts::{MIXES, Prompts, SIZES};
use wordcache_benches::race::{Rounds, checksum};

use crate::board::Board;
use crate::board::Target::{self, AtLeast, AtMost};

pub fn rows(board: &mut Board, texts: &[Text]) -> Result<()> {
    for (mix, size) in MIXES.into_iter().flat_map(|mix| SIZES.map(|size| (mix, size))) {
        let rows = ["ns", "vs-no-cache", "vs-mutex-lru", "vs-quick-cache", "ns-over-quick-cache"];
        let (series, case) =
            (rows.map(|row| format!("prompt/{}/{row}", mix.name)), format!("{size}B"));
        if !board.wants(&series, &case) {
            continue;
        }
        let gpt2 = data::tokenizer("gpt2")?;
        let prompts = Prompts::new(&gpt2, texts, size);
        let mut passes = prompts.passes(mix);
        let sums = passes.each_mut().map(checksum);
        ensure!(sums.iter().all(|&sum| sum == sums[0]), "the prompt caches disagree");
        let rounds = Rounds::warm(&mut passes);

        let nanos = 1e9 / (prompts.requests(mix) * mix.threads) as f64;
        let ratio = |peer: usize| rounds.median(|times| times[peer] / times[0]);
        let (hits, small, large) = (mix.name == "hits", size == SIZES[0], size == SIZES[2]);
        let figures = [
            (rounds.median(|times| times[0] * nanos), None),
            (ratio(1), (mix.name == "misses" && !small).then_some(AtLeast(0.91))),
            (ratio(2), (hits && large || mix.threads > 1).then_some(AtLeast(2.0))),
            (ratio(3), (hits && large).then_some(AtLeast(1.0))),
            (
                rounds.median(|times| (times[0] - times[3]) * nanos),
                (hits && small).then_some(AtMost(10.0)),
            ),
        ];
        for (series, (figure, target)) in series.iter().zip(figures) {
            board.row(series, &case, figure, target.unwrap_or(Target::None));
        }
    }
    Ok(())
}
