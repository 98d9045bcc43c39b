//! Writing an image. This is for a host, so it may link panic code, though it should never panic.

use bytemuck::must_cast_slice_mut;

use super::format::{self, HEADER};
use super::words::{self, MAX_GROUPS};
use super::{Fingerprint, Image, ImageError};
use crate::simd::{LINE, Line};
use crate::split::RulesView;
use crate::table::group::{MAX_SPILL_IDS, Row};
use crate::table::{View, record};
use crate::{MAX_WORD_BYTES, MAX_WORD_IDS, TextPlan};

/// Words for each group of 16 lanes. One word in 25 then finds its group full, and is left out.
const WORDS_PER_GROUP: usize = 13;

/// What goes into an [`Image`] beside its words.
#[derive(Clone, Copy, Debug)]
pub struct ImageParts<'a> {
    tokenizer: Fingerprint,
    plan: Option<TextPlan<'a>>,
}

impl<'a> ImageParts<'a> {
    /// Nothing but the tokenizer's fingerprint.
    pub const fn new(tokenizer: Fingerprint) -> Self {
        Self { tokenizer, plan: None }
    }

    /// Adds the rules of a plan, and its cuts and merges if it has them. The words must then be its
    /// chunks, with the ids that the whole tokenizer gives for each.
    #[must_use]
    pub const fn with_plan(self, plan: TextPlan<'a>) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// The size of an image with no words.
    pub fn min_len(&self) -> usize {
        HEADER + self.lens().iter().map(|len| len.next_multiple_of(LINE)).sum::<usize>()
    }

    /// The lengths of the rules, the cuts and the merges.
    fn lens(&self) -> [usize; 3] {
        self.plan.map_or([0; 3], |plan| {
            let cuts = plan.cuts.map_or(0, |cuts| cuts.stored_len());
            [RulesView::STORED_LEN, cuts, plan.merges.map_or(0, |merges| merges.0.stored_len())]
        })
    }

    /// Writes an image to the start of `buffer`, and returns it. The same input always gives the same
    /// bytes.
    ///
    /// `words` are pairs of a word and its ids, with the most useful first. They are taken until the buffer
    /// is full, up to about 850,000. A word is left out if it came before, if it is over the
    /// [limits](MAX_WORD_BYTES), or if its part of the index is full.
    ///
    /// # Errors
    /// [`ImageError::TooSmall`] if the buffer is shorter than [`min_len`](Self::min_len).
    pub fn build<'b, W: AsRef<[u8]>, T: AsRef<[u32]>>(
        &self,
        buffer: &'b mut [u8],
        words: impl IntoIterator<Item = (W, T), IntoIter: Clone>,
    ) -> Result<&'b [u8], ImageError> {
        let (min, len) = (self.min_len(), buffer.len().min(u32::MAX as usize));
        let Some((front, room)) = buffer[..len].split_at_mut_checked(min) else {
            return Err(ImageError::TooSmall { min });
        };
        front.fill(0);
        let [rules, cuts, merges] = self.lens();
        if let Some(plan) = self.plan {
            let mut rest = &mut front[HEADER..];
            let mut next = |len: usize| {
                &mut rest.split_off_mut(..len.next_multiple_of(LINE)).expect("counted in `min`")
                    [..len]
            };
            plan.rules.write(next(rules));
            plan.cuts.inspect(|filter| filter.write(next(cuts)));
            plan.merges.inspect(|(table, max_id)| table.write(*max_id, next(merges)));
        }
        let words = words.into_iter().filter(|(word, ids)| {
            word.as_ref().len() <= MAX_WORD_BYTES && ids.as_ref().len() <= MAX_WORD_IDS
        });
        let is_narrow =
            words.clone().all(|(_, ids)| ids.as_ref().iter().all(|&id| id <= u16::MAX.into()));
        let (id_bytes, [index, records]) =
            if is_narrow { (2, freeze::<2>(room, words)) } else { (4, freeze::<4>(room, words)) };
        let image = &mut buffer[..min + index + records];
        format::seal(image, self.tokenizer, id_bytes, [rules, cuts, merges, index, records]);
        debug_assert!(Image::open(image, self.tokenizer).is_ok());
        Ok(image)
    }
}

/// Writes the index and then the records, with ids of `N` bytes, and returns their lengths.
fn freeze<const N: usize>(
    room: &mut [u8],
    words: impl Iterator<Item = (impl AsRef<[u8]>, impl AsRef<[u32]>)> + Clone,
) -> [usize; 2] {
    let (mut groups, mut bytes) = (0, 0);
    for (count, (word, ids)) in (1usize..).zip(words.clone()) {
        bytes += N * record::size_of_parts::<[u8; N]>(word.as_ref().len(), ids.as_ref().len());
        let needed = count.div_ceil(WORDS_PER_GROUP);
        if needed * LINE + bytes > room.len() || needed > MAX_GROUPS {
            break;
        }
        groups = needed;
    }
    let (index, records) = room.split_at_mut(groups * LINE);
    let index: &mut [Row] = must_cast_slice_mut::<Line, _>(index.as_chunks_mut().0);
    index.iter_mut().for_each(Row::clear);
    let records = records.as_chunks_mut::<N>().0;
    let (limit, mut end) = (records.len().min(MAX_SPILL_IDS), 0);
    for (word, ids) in words {
        let (word, ids) = (word.as_ref(), ids.as_ref());
        let ((group, tag), size) =
            (words::home(word, groups), record::size_of_parts::<[u8; N]>(word.len(), ids.len()));
        let Some(row) = index.get_mut(group).filter(|_| end + size <= limit) else { break };
        let free = row.candidates(0).next();
        if let Some(lane) = free
            && (View { groups: &[], spill: records }).find_in(row, tag, word).is_none()
        {
            let record = &mut records[end..end + size];
            record.fill([0; N]);
            record::write_word(record, word, ids.len()).expect("it has the right size");
            for (place, id) in record[size - ids.len()..].iter_mut().zip(ids) {
                place.copy_from_slice(&id.to_le_bytes()[..N]);
            }
            row.set(lane, tag, end);
            end += size;
        }
    }
    [groups * LINE, end * N]
}
