//! Building a merge table.
//!
//! Wherever BPE makes some token, it makes it from the same two parts: the merges within a token's
//! bytes happen in one order, whatever stands around them. So we merge each token's own bytes, keep
//! the last merge, and drop any other merge that would give that token, as it can never apply.
//! Going from short tokens to long ones, the table so far has every merge that this needs.

use super::jobs::{Jobs, MAX_WORD, Ticket};
use super::single::SCRATCH_PER_BYTE;
use super::table::{CHARACTER, NO_ID, Writer};
use super::{MAX_WHOLE, MergesError, Token};
use crate::profile::SMALL;
use crate::simd::{Backend, Baseline, Cpu, dispatch, short_key};
use crate::split::decode;

/// A longer token is left out. The table then takes no word that is too long for a job.
pub const MAX_TOKEN: usize = 256;

/// A BPE model other than its tokens. It has no dropout, and no word prefix or suffix such as `##`.
pub trait BpeModel {
    /// The rank of the merge that joins the bytes of `token` before `split` to those from there on.
    /// A lower rank merges first, and merges that give different tokens have different ranks.
    fn rank(&mut self, token: &Token<'_>, split: usize) -> Option<u32>;

    /// `None` if the model starts from a word's bytes. If it starts from its characters, these are
    /// the ids for the bytes of a character that is not a token. No merge may use them.
    fn fallback_ids(&self) -> Option<&[u32; 256]> {
        None
    }

    /// Is told of each token that merging does not make, or that is over 256 bytes. Says whether the
    /// model may still give that token for a word of just those bytes, as `ignore_merges` does.
    fn gives_whole(&mut self, token: &Token<'_>) -> bool;
}

/// The model of a byte-level vocabulary in tiktoken's form: two neighbours merge if their bytes
/// together are a token, and a token's id is its rank.
#[derive(Clone, Copy, Debug)]
pub struct Ranks;

impl BpeModel for Ranks {
    fn rank(&mut self, token: &Token<'_>, _: usize) -> Option<u32> {
        Some(token.id)
    }

    fn gives_whole(&mut self, _: &Token<'_>) -> bool {
        true
    }
}

pub(super) fn fill(
    table: &mut Writer<'_>,
    tokens: &mut [Token<'_>],
    model: &mut impl BpeModel,
) -> Result<(), MergesError> {
    table.clear();
    // The id makes the table the same, whatever order the tokens came in.
    tokens.sort_unstable_by_key(|token| (token.bytes.len(), token.id));
    let first_rank = add_atoms(table, tokens, model)?;
    let (mut jobs, cpu) = (Jobs::EMPTY, Cpu::detect());
    let mut tickets = [Ticket::Short(0); Jobs::CAPACITY];
    let (mut rest, mut offset, mut in_order) = (&*tokens, None, true);
    while let Some(len) = rest.first().map(|token| token.bytes.len()) {
        // Tokens of one length cannot be parts of each other, so they are merged side by side.
        let (view, mut count) = (table.view(), 0);
        jobs.clear();
        dispatch!(cpu, |backend| {
            while let (Some(token), Some(ticket)) = (rest.get(count), tickets.get_mut(count))
                && token.bytes.len() == len
                && (1..=MAX_WORD).contains(&len)
                && let block = backend.padded_block(token.bytes)
                && let Some(pushed) = jobs.push(backend, &view, token.bytes, &block)
            {
                view.whole.prefetch(short_key(&block, len));
                (*ticket, count) = (pushed, count + 1);
            }
            jobs.run(backend, &view);
        });
        for (token, &ticket) in rest.iter().zip(&tickets).take(count.max(1)) {
            let parts = match count {
                0 => parts_of_long(table, token.bytes),
                _ => first_three(jobs.get(ticket)),
            };
            let merge = match parts {
                // Unless another token has the same bytes, this is one that merging starts from.
                [Some((_, only)), None, _] if table.view().id(only) == token.id => {
                    add_whole(table, token);
                    continue;
                }
                [Some((_, left)), Some((split, right)), None] => {
                    model.rank(token, split).map(|rank| (left, right, rank))
                }
                _ => None,
            };
            if let Some((left, right, rank)) = merge {
                let symbol = first_rank.saturating_add(rank);
                name(table, symbol, token.id)?;
                table.insert(left, right, symbol)?;
                add_whole(table, token);
                let this = symbol.wrapping_sub(token.id);
                in_order &= *offset.get_or_insert(this) == this;
            } else if model.gives_whole(token) && len <= MAX_TOKEN {
                table.except(token.bytes);
            }
        }
        table.layout.has_all_tokens &= len <= MAX_TOKEN;
        rest = rest.get(count.max(1)..).unwrap_or_default();
    }
    if let Some(offset) = offset.filter(|_| in_order) {
        table.layout.in_order = (first_rank, offset);
    }
    Ok(())
}

/// Notes a token that merging makes, if it is short and can be a word of UTF-8.
#[inline]
fn add_whole(table: &mut Writer<'_>, Token { bytes, id }: &Token<'_>) {
    if !SMALL && (1..=MAX_WHOLE).contains(&bytes.len()) && !bytes.contains(&0xFF) {
        table.add_whole(short_key(&Baseline.padded_block(bytes), bytes.len()), *id);
    }
}

/// The first three symbols of a token, each with the byte where it starts.
type Parts = [Option<(usize, u32)>; 3];

fn first_three(mut symbols: impl Iterator<Item = (usize, u32)>) -> Parts {
    core::array::from_fn(|_| symbols.next())
}

/// Not inlined, so that only a vocabulary with such tokens needs the stack for it.
#[inline(never)]
fn parts_of_long(table: &Writer<'_>, token: &[u8]) -> Parts {
    let mut scratch = [0; SCRATCH_PER_BYTE * MAX_TOKEN];
    table.view().symbols_of(token, &mut scratch).map_or([None; 3], first_three)
}

/// Adds the tokens that merging starts from, and returns the first symbol after them.
fn add_atoms(
    table: &mut Writer<'_>,
    tokens: &[Token<'_>],
    model: &impl BpeModel,
) -> Result<u32, MergesError> {
    let (fallback, mut next) = (model.fallback_ids(), 256);
    for token in tokens.iter().take_while(|token| token.bytes.len() <= 4) {
        match (token.bytes, decode(token.bytes)) {
            (&[byte], _) => name(table, byte.into(), token.id)?,
            (bytes, Some((code, len))) if fallback.is_some() && len == bytes.len() => {
                name(table, next, token.id)?;
                table.insert(CHARACTER, code, next)?;
                next += 1;
            }
            _ => {}
        }
    }
    for byte in 0..=u8::MAX {
        match (table.view().id(byte.into()), fallback) {
            (NO_ID, Some(ids)) => name(table, byte.into(), ids[usize::from(byte)])?,
            // The other bytes are never in UTF-8.
            (NO_ID, None) => table.layout.lacks_bytes |= !matches!(byte, 0xC0 | 0xC1 | 0xF5..),
            _ => {}
        }
    }
    table.layout.starts_from_characters = fallback.is_some();
    Ok(next)
}

/// Gives a new symbol its id.
fn name(table: &mut Writer<'_>, symbol: u32, id: u32) -> Result<(), MergesError> {
    if symbol >= CHARACTER || id == NO_ID {
        return Err(MergesError::TooLarge);
    }
    match table.set_id(symbol, id) {
        Some(NO_ID) => Ok(()),
        Some(_) => Err(MergesError::Duplicate),
        None => Err(MergesError::BufferTooSmall),
    }
}
