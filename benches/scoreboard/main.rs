//! `cargo bench --all-features --bench scoreboard [-- FILTER]`
//!
//! Prints name, measured, target and `ok` or `short`, with tabs between, for each row whose name
//! holds FILTER. A `vs-` row is the peer's time over ours. `docs/benchmarks.md` has the method.

mod board;
mod budget;
mod chats;
mod duels;
mod e2e;
mod limits;
mod model_stage;
mod overload;
mod process;
mod prompt;
mod speeds;
mod traffic;

use anyhow::Result;
use wordcache_benches::data;

fn main() -> Result<()> {
    if process::run_as_child()? {
        return Ok(());
    }
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let (large, texts): (Vec<_>, Vec<_>) =
        data::corpus()?.into_iter().partition(|text| text.name == "large-english");
    anyhow::ensure!(!texts.is_empty(), "WORDCACHE_CORPUS needs a text besides large-english.txt");
    let board = &mut board::Board::new(filter.unwrap_or_default());
    model_stage::hits(board, &texts)?;
    model_stage::misses(board)?;
    budget::rows(board, &texts, large.first())?;
    model_stage::cuts(board, &texts)?;
    e2e::rows(board, &texts, large.first())?;
    duels::rows(board, &texts, large.first())?;
    speeds::rows(board, &texts)?;
    traffic::rows(board, &texts)?;
    overload::rows(board, &texts, large.first())?;
    chats::rows(board, &texts)?;
    limits::rows(board, &texts)?;
    process::rows(board, &texts)?;
    prompt::rows(board, &texts)
}
