//! The filter's bits. Users store them, so any change here needs a new format number.
//!
//! There are two arrays of 64-bit rows. *Pairs* is a Bloom filter of whole characters that some
//! token has side by side. *Edges* is for tokens that hold part of a character: a row belongs to one
//! side of a boundary, and has a bit for the nearest byte on the other side.

use crate::no_panic::Invariant;

type Row = [u8; 8];

/// The bytes of a UTF-8 character, first byte lowest, or a lone first byte.
#[derive(Clone, Copy)]
struct Char {
    bytes: u32,
    last: u8,
    len: usize,
}

impl Char {
    /// The character that starts `text`, if it is whole and has at most three bytes.
    #[inline(always)]
    fn decode(text: &[u8]) -> Option<Self> {
        let (bytes, last, len) = match *text {
            [a @ ..0x80, ..] => ([a, 0, 0, 0], a, 1),
            [a @ 0xE0..0xF0, b @ 0x80..0xC0, c @ 0x80..0xC0, ..] => ([a, b, c, 0], c, 3),
            [a @ 0xC0..0xE0, b @ 0x80..0xC0, ..] => ([a, b, 0, 0], b, 2),
            _ => return None,
        };
        Some(Self { bytes: u32::from_le_bytes(bytes), last, len })
    }

    #[inline(always)]
    fn first(self) -> u8 {
        self.bytes as u8
    }
}

/// [`Char::bytes`] for a character of at most three bytes. `encode_utf8` would link panic code.
fn utf8(character: char) -> Option<u32> {
    let code = u32::from(character);
    let tail = |shift: u32| 0x80 | code >> shift & 0x3F;
    match code {
        ..0x80 => Some(code),
        0x80..0x800 => Some(0xC0 | code >> 6 | tail(0) << 8),
        0x800..0x1_0000 => Some(0xE0 | code >> 12 | tail(6) << 8 | tail(0) << 16),
        _ => None,
    }
}

/// Some bits of a row, which a hash picks.
#[derive(Clone, Copy)]
struct Bits {
    hash: u32,
    mask: u64,
}

impl Bits {
    #[inline(always)]
    fn pair(left: Char, right: Char) -> Self {
        let hash = (left.bytes.wrapping_mul(0x9E37_79B1) ^ right.bytes).wrapping_mul(0x85EB_CA6B);
        Self { hash, mask: 1 << ((hash >> 12) % 64) | 1 << ((hash >> 6) % 64) }
    }

    /// `left`, then anything that starts with `first`.
    #[inline(always)]
    fn after(left: u32, first: u8) -> Self {
        Self { hash: left.wrapping_mul(0x9E37_79B1), mask: 1 << (first % 64) }
    }

    /// Anything that ends with `last`, then `right`.
    #[inline(always)]
    fn before(last: u8, right: u32) -> Self {
        Self { hash: right.wrapping_mul(0xC2B2_AE35), mask: 1 << (last % 64) }
    }

    #[inline(always)]
    fn row(self, rows: usize) -> usize {
        ((u64::from(self.hash) * u64::from(rows as u32)) >> 32) as usize
    }

    #[inline(always)]
    fn are_in(self, rows: &[Row]) -> bool {
        rows.get(self.row(rows.len()))
            .is_none_or(|row| u64::from_le_bytes(*row) & self.mask == self.mask)
    }

    fn add_to(self, rows: &mut [Row]) {
        if let Some(row) = rows.get_mut(self.row(rows.len())).assured() {
            *row = (u64::from_le_bytes(*row) | self.mask).to_le_bytes();
        }
    }
}

/// How many of the rows are edges.
#[inline]
fn edge_rows(rows: usize) -> usize {
    rows / 4
}

pub(super) struct Builder<'a> {
    edges: &'a mut [Row],
    pairs: &'a mut [Row],
    pub(super) has_edges: bool,
}

impl<'a> Builder<'a> {
    pub(super) fn new(zeroed: &'a mut [u8]) -> Self {
        let rows = zeroed.as_chunks_mut().0;
        let (edges, pairs) = rows.split_at_mut_checked(edge_rows(rows.len())).sure();
        Self { edges, pairs, has_edges: false }
    }

    pub(super) fn add_token(&mut self, token: &[u8]) {
        for at in 1..token.len() {
            let (before, after) = token.split_at_checked(at).sure();
            let (&[.., last], &[first, ..]) = (before, after) else { continue };
            // A cut is never made before a continuation byte, nor next to a four-byte character.
            if matches!(first, 0x80..0xC0 | 0xF0..) {
                continue;
            }
            let left = (1..4).find_map(|len| {
                Char::decode(before.get(at.checked_sub(len)?..)?).filter(|found| found.len == len)
            });
            match (left, Char::decode(after)) {
                (Some(left), Some(right)) => Bits::pair(left, right).add_to(self.pairs),
                (Some(left), None) => self.add_edge(Bits::after(left.bytes, first)),
                (None, Some(right)) => self.add_edge(Bits::before(last, right.bytes)),
                (None, None) => self.add_edge(Bits::before(last, first.into())),
            }
        }
    }

    pub(super) fn add_uncut(&mut self, character: char) {
        if let Some(bytes) = utf8(character) {
            self.add_edge(Bits { mask: u64::MAX, ..Bits::after(bytes, 0) });
            self.add_edge(Bits { mask: u64::MAX, ..Bits::before(0, bytes) });
        }
    }

    fn add_edge(&mut self, bits: Bits) {
        bits.add_to(self.edges);
        self.has_edges = true;
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Filter<'a> {
    /// `None` if they are all zero, as for a vocabulary of whole characters.
    edges: Option<&'a [Row]>,
    pairs: &'a [Row],
    /// The rows of both arrays.
    rows: usize,
}

impl<'a> Filter<'a> {
    #[inline]
    pub(super) fn new(body: &'a [u8], has_edges: bool) -> Self {
        let rows = body.as_chunks().0;
        let (edges, pairs) = rows.split_at_checked(edge_rows(rows.len())).sure();
        Self { edges: has_edges.then_some(edges), pairs, rows: rows.len() }
    }

    /// A filter as an image holds it: a row that starts with the flag for edges, and then the body.
    #[inline]
    pub(crate) fn read(stored: &'a [u8]) -> Option<Self> {
        let (first, body): (&Row, _) = stored.split_first_chunk()?;
        Some(Self::new(body, first[0] != 0))
    }

    pub(crate) fn stored_len(&self) -> usize {
        size_of::<Row>() * (1 + self.rows)
    }

    /// `bytes` are [`stored_len`](Self::stored_len) zeros.
    pub(crate) fn write(&self, bytes: &mut [u8]) {
        bytes[0] = self.edges.is_some().into();
        let (edges, pairs) = bytes.as_chunks_mut().0[1..].split_at_mut(edge_rows(self.rows));
        pairs.copy_from_slice(self.pairs);
        self.edges.inspect(|rows| edges.copy_from_slice(rows));
    }

    #[cfg_attr(small, inline(never))]
    #[cfg_attr(not(small), inline(always))]
    fn may_be_spanned(&self, left: Char, right: Char) -> bool {
        // `|` and not `||`: the answers are too mixed for the CPU to predict a branch.
        Bits::pair(left, right).are_in(self.pairs)
            | self.edges.is_some_and(|edges| {
                Bits::after(left.bytes, right.first()).are_in(edges)
                    | Bits::before(left.last, right.bytes).are_in(edges)
                    | Bits::before(left.last, right.first().into()).are_in(edges)
            })
    }

    /// Whether no token spans the characters that start at `left` and at `right` in `text`.
    #[inline(always)]
    pub(crate) fn can_cut(&self, text: &[u8], left: usize, right: usize) -> bool {
        match (
            text.get(left..right).and_then(Char::decode),
            text.get(right..).and_then(Char::decode),
        ) {
            (Some(left), Some(right)) => !self.may_be_spanned(left, right),
            _ => false,
        }
    }

    /// [`can_cut`](Self::can_cut) at `at`, between two characters that have three bytes each.
    #[inline(always)]
    pub(crate) fn can_cut_wide(&self, text: &[u8], at: usize) -> bool {
        let both = text.get(at.wrapping_sub(3)..).and_then(<[u8]>::first_chunk).assured();
        both.is_some_and(|&[a, b, c, d, e, f]| {
            let wide = |bytes, last| Char { bytes, last, len: 3 };
            let (left, right) = (
                u32::from_le_bytes([a, b, c, d]) & 0xFF_FFFF,
                u32::from_le_bytes([c, d, e, f]) >> 8,
            );
            !self.may_be_spanned(wide(left, c), wide(right, f))
        })
    }

    /// Where the first pieces of `word` end: as many as there are, or as fit in `ends`.
    #[inline(always)]
    pub(crate) fn piece_ends<'e>(&self, word: &[u8], ends: &'e mut [usize]) -> &'e [usize] {
        let (mut at, mut found, mut left) = (0, 0, None);
        while let Some(end) = ends.get_mut(found) {
            *end = at;
            let Some(rest @ [_, ..]) = word.get(at..) else {
                found += usize::from(at > 0);
                break;
            };
            let right = Char::decode(rest);
            if let (Some(left), Some(right)) = (left, right) {
                found += usize::from(!self.may_be_spanned(left, right));
            }
            at += right.map_or(1, |right| right.len);
            left = right;
            // Vocabularies span nearly every pair of small letters, so a run of them is skipped.
            while let Some(&[b'a'..=b'z', next @ b'a'..=b'z']) =
                word.get(at - 1..).and_then(<[u8]>::first_chunk)
            {
                (at, left) = (at + 1, Char::decode(&[next]));
            }
        }
        ends.get(..found).sure()
    }
}
