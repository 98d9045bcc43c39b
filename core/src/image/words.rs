//! The frozen table. It has the index and the records of a live one, and is probed by the same loop.
//! Its ids are arrays of little-endian bytes, so that they need no alignment.

use bytemuck::must_cast_slice;

use crate::hash::{self, LIVE};
use crate::simd::Line;
use crate::table::View;
use crate::table::group::Row;
use crate::table::record::Record;

/// The most groups, for which [`home`] needs no multiply of over 32 bits.
pub(super) const MAX_GROUPS: usize = 0xFFFF;

/// The group and the tag of a word. A live table's hash will not do, as it differs by profile and seed.
#[inline]
pub(super) fn home(word: &[u8], groups: usize) -> (usize, u8) {
    let (hash, groups) = (hash::bytewise(0, word), groups.min(MAX_GROUPS) as u32);
    let scaled = (hash >> 16) * groups + (((hash >> 8 & 0xFF) * groups) >> 8);
    ((scaled >> 16) as usize, hash as u8 | LIVE)
}

#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    groups: &'a [Row],
    records: &'a [u8],
    wide_ids: bool,
}

impl<'a> Words<'a> {
    #[inline]
    pub(super) fn new(index: &'a [u8], records: &'a [u8], wide_ids: bool) -> Self {
        Self { groups: must_cast_slice::<Line, _>(index.as_chunks().0), records, wide_ids }
    }

    #[inline]
    fn view<const N: usize>(self) -> View<'a, [u8; N]> {
        View { groups: self.groups, spill: self.records.as_chunks().0 }
    }

    #[inline]
    pub(crate) fn get(self, word: &[u8]) -> Option<Ids<'a>> {
        let (group, tag) = home(word, self.groups.len());
        let group = self.groups.get(group)?;
        Some(match self.wide_ids {
            false => Ids::of(self.view::<2>().find_in(group, tag, word)?.1),
            true => Ids::of(self.view::<4>().find_in(group, tag, word)?.1),
        })
    }

    pub(super) fn iter(self) -> impl Iterator<Item = (&'a [u8], Ids<'a>)> {
        let narrow = self.view::<2>().records().map(|record| (record.word, Ids::of(record)));
        let wide = self.view::<4>().records().map(|record| (record.word, Ids::of(record)));
        (!self.wide_ids)
            .then_some(narrow)
            .into_iter()
            .flatten()
            .chain(self.wide_ids.then_some(wide).into_iter().flatten())
    }
}

/// The ids of a frozen word.
#[derive(Clone)]
pub(crate) struct Ids<'a> {
    bytes: &'a [u8],
    is_wide: bool,
}

impl<'a> Ids<'a> {
    #[inline]
    fn of<const N: usize>(record: Record<'a, [u8; N]>) -> Self {
        Self { bytes: record.ids.as_flattened(), is_wide: N == 4 }
    }
}

impl Iterator for Ids<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        let id;
        (id, self.bytes) = match (self.is_wide, self.bytes) {
            (false, [a, b, rest @ ..]) => ([*a, *b, 0, 0], rest),
            (true, [a, b, c, d, rest @ ..]) => ([*a, *b, *c, *d], rest),
            _ => return None,
        };
        Some(u32::from_le_bytes(id))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.bytes.len() >> (1 + u8::from(self.is_wide));
        (len, Some(len))
    }
}

impl ExactSizeIterator for Ids<'_> {}
