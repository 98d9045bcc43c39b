//! The header of an image. Users store images, so any change here, or to the bytes of any section, needs
//! a new format number. Reading is `const`, which rules out `?` and iterators.

use super::{Fingerprint, ImageError};
use crate::le::{bytes_at, u32_at};
use crate::merges::Layout;
use crate::profile::SMALL;
use crate::simd::LINE;
use crate::split::RulesView;

pub(super) const HEADER: usize = LINE;

/// `wci` and the format number.
const MAGIC: [u8; 4] = *b"wci1";

/// Where each field of the header starts. The checksum covers all that follows it.
const CHECKSUM: usize = 4;
const LENGTH: usize = 8;
const ID_BYTES: usize = 12;
const FINGERPRINT: usize = 16;
const SECTIONS: usize = 32;

/// With 16 KiB of tables a large CPU checks 2 GB a second. A small one gets by with 1 KiB.
type Table = crc::Table<{ if SMALL { 1 } else { 16 } }>;
static CRC: crc::Crc<u32, Table> = crc::Crc::<u32, Table>::new(&crc::CRC_32_ISO_HDLC);

/// In the order that they are stored. Each starts at a multiple of 64 bytes, and may be empty.
#[derive(Clone, Copy)]
pub(super) enum Section {
    Rules,
    Cuts,
    Merges,
    Index,
    Records,
}

pub(super) const COUNT: usize = Section::Records as usize + 1;

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// Where each section starts, and its length.
    sections: [(u32, u32); COUNT],
    /// Whether ids take four bytes, and not two.
    pub(super) wide_ids: bool,
    /// With their largest id.
    pub(super) merges: Option<(Layout, u32)>,
}

impl Header {
    /// Checks that `bytes` start with a whole image for this tokenizer.
    pub(super) const fn read(bytes: &[u8], tokenizer: Fingerprint) -> Result<Self, ImageError> {
        match bytes {
            [b'w', b'c', b'i', b'1', ..] if bytes.len() >= HEADER => {}
            [b'w', b'c', b'i', b'1', ..] | [b'w', b'c', b'i'] | [b'w', b'c'] | [b'w'] | [] => {
                return Err(ImageError::CutOff);
            }
            [b'w', b'c', b'i', b'2'..=b'9', ..] => return Err(ImageError::UnknownFormat),
            _ => return Err(ImageError::NotAnImage),
        }
        let len = u32_at(bytes, LENGTH) as usize;
        let Some((bytes, _)) = bytes.split_at_checked(len) else { return Err(ImageError::CutOff) };
        if len < HEADER || checksum(bytes) != u32_at(bytes, CHECKSUM) {
            return Err(ImageError::Damaged);
        }
        let Some(header) = Self::parse(bytes) else { return Err(ImageError::Damaged) };
        if u128::from_le_bytes(bytes_at(bytes, FINGERPRINT)) != u128::from_le_bytes(tokenizer.0) {
            return Err(ImageError::OtherTokenizer);
        }
        Ok(header)
    }

    /// `None` if the parts do not fit together. Anyone can make a checksum match, so nothing is trusted.
    const fn parse(bytes: &[u8]) -> Option<Self> {
        let id_bytes = u32_at(bytes, ID_BYTES);
        let mut header = Self { sections: [(0, 0); COUNT], wide_ids: id_bytes == 4, merges: None };
        let (mut index, mut end) = (0, HEADER as u64);
        while index < COUNT {
            let (start, len) =
                (end.next_multiple_of(LINE as u64), u32_at(bytes, SECTIONS + 4 * index));
            (header.sections[index], end) = ((start as u32, len), start + len as u64);
            index += 1;
        }
        let (rules, merges) =
            (header.section(bytes, Section::Rules), header.section(bytes, Section::Merges));
        header.merges = Layout::read(merges);
        let is_whole = end == bytes.len() as u64
            && matches!(id_bytes, 2 | 4)
            && (rules.is_empty() || RulesView::is_valid(rules))
            && merges.is_empty() == header.merges.is_none();
        if is_whole { Some(header) } else { None }
    }

    #[inline]
    pub(super) const fn section<'a>(&self, image: &'a [u8], section: Section) -> &'a [u8] {
        let (start, len) = self.sections[section as usize];
        if let Some((_, rest)) = image.split_at_checked(start as usize)
            && let Some((section, _)) = rest.split_at_checked(len as usize)
        {
            return section;
        }
        &[]
    }
}

const fn checksum(image: &[u8]) -> u32 {
    match image.split_at_checked(LENGTH) {
        Some((_, covered)) => CRC.checksum(covered),
        None => 0,
    }
}

/// Fills in the header of an image whose sections have been written.
pub(super) fn seal(
    image: &mut [u8],
    tokenizer: Fingerprint,
    id_bytes: usize,
    lens: [usize; COUNT],
) {
    let put = |image: &mut [u8], at: usize, number: usize| {
        image[at..][..4].copy_from_slice(&(number as u32).to_le_bytes());
    };
    image[..MAGIC.len()].copy_from_slice(&MAGIC);
    put(image, LENGTH, image.len());
    put(image, ID_BYTES, id_bytes);
    image[FINGERPRINT..SECTIONS].copy_from_slice(&tokenizer.0);
    for (index, len) in lens.into_iter().enumerate() {
        put(image, SECTIONS + 4 * index, len);
    }
    put(image, CHECKSUM, checksum(image) as usize);
}
