//! One word and its ids, packed in the spill buffer.
//!
//! ```text
//! short:  word length | id count << 2, heat | word | padding | ids
//! long:   255 | heat | word length: u16 | id count: u16 | word | padding | ids
//! ```
//!
//! Places and sizes count ids, not bytes, so the ids are aligned. Images hold records too, so any change
//! to them needs a new format number.

use bytemuck::{Pod, must_cast_slice, must_cast_slice_mut};

use crate::Id;
use crate::no_panic::copy_to;

/// The longest word that is stored, in bytes. Longer ones go to the model every time.
///
/// Under a budget of 256 KiB there is a lower limit: a word and its ids together are sure to be
/// stored only up to a twelfth of the budget.
pub const MAX_WORD_BYTES: usize = 4096;

/// The most ids that are stored for one word.
pub const MAX_WORD_IDS: usize = MAX_WORD_BYTES;

pub(crate) const SHORT_HEADER: usize = 2;
const LONG_HEADER: usize = 6;
const LONG: u8 = u8::MAX;

/// The bits of a record's second byte that hold its *heat*: its number of recent hits, up to 3.
/// A record with no heat is *cold*.
pub(crate) const HEAT: u8 = 0b11;
pub(crate) const COUNT_SHIFT: u32 = HEAT.count_ones();

#[derive(Clone, Copy)]
pub(crate) struct Record<'a, I> {
    pub(crate) word: &'a [u8],
    pub(crate) ids: &'a [I],
    pub(crate) heat: u8,
    pub(crate) size: usize,
}

#[inline(always)]
pub(crate) fn read<I: Pod>(spill: &[I], at: usize) -> Option<Record<'_, I>> {
    let record = spill.get(at..)?;
    let bytes: &[u8] = must_cast_slice(record);
    let &[len, state] = bytes.first_chunk()?;
    let (header, len, count) = if len == LONG {
        let &[_, _, a, b, c, d] = bytes.first_chunk()?;
        (LONG_HEADER, u16::from_le_bytes([a, b]).into(), u16::from_le_bytes([c, d]).into())
    } else {
        (SHORT_HEADER, usize::from(len), usize::from(state >> COUNT_SHIFT))
    };
    let ids_at = ids_offset::<I>(header, len);
    Some(Record {
        word: bytes.get(header..header + len)?,
        ids: record.get(ids_at..ids_at + count)?,
        heat: state & HEAT,
        size: ids_at + count,
    })
}

#[inline(always)]
#[expect(clippy::manual_div_ceil, reason = "`div_ceil` guards against overflow, in the hot loop")]
pub(crate) fn ids_offset<I>(header: usize, word_len: usize) -> usize {
    (header + word_len + size_of::<I>() - 1) / size_of::<I>()
}

#[inline]
fn header_len(word_len: usize, count: usize) -> usize {
    let short = word_len < LONG.into() && count <= (u8::MAX >> COUNT_SHIFT).into();
    if short { SHORT_HEADER } else { LONG_HEADER }
}

/// The size of the record for this word.
#[inline]
pub(crate) fn size<I>(word: &[u8], ids: &[I]) -> usize {
    size_of_parts::<I>(word.len(), ids.len())
}

#[inline]
pub(crate) fn size_of_parts<I>(word_len: usize, count: usize) -> usize {
    ids_offset::<I>(header_len(word_len, count), word_len) + count
}

#[inline]
pub(crate) fn write<I: Id>(spill: &mut [I], at: usize, word: &[u8], ids: &[I]) -> Option<()> {
    let record = spill.get_mut(at..)?;
    copy_to(record, ids_offset::<I>(header_len(word.len(), ids.len()), word.len()), ids)?;
    write_word(record, word, ids.len())
}

/// Writes all of a record but its `count` ids.
#[inline]
pub(crate) fn write_word<I: Pod>(record: &mut [I], word: &[u8], count: usize) -> Option<()> {
    let (bytes, header): (&mut [u8], _) =
        (must_cast_slice_mut(record), header_len(word.len(), count));
    copy_to(bytes, header, word)?;
    if header == SHORT_HEADER {
        *bytes.first_chunk_mut()? = [word.len() as u8, (count as u8) << COUNT_SHIFT];
    } else {
        let [a, b] = (word.len() as u16).to_le_bytes();
        let [c, d] = (count as u16).to_le_bytes();
        *bytes.first_chunk_mut()? = [LONG, 0, a, b, c, d];
    }
    Some(())
}

/// Applies `change` to the heat of the record that starts `record`.
#[inline(always)]
pub(crate) fn change_heat<I: Id>(record: &mut [I], change: impl FnOnce(u8) -> u8) {
    if let Some(state) = must_cast_slice_mut::<I, u8>(record).get_mut(1) {
        *state = *state - (*state & HEAT) + change(*state & HEAT);
    }
}

/// Records a hit: raises the heat of the record that starts `record`, unless it is at its highest.
#[inline(always)]
pub(crate) fn warm<I: Id>(record: &mut [I]) {
    change_heat(record, |heat| heat + u8::from(heat < HEAT));
}
