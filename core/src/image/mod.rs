//! Images: a frozen table of words, and perhaps a tokenizer's rules, cuts and merges, in one block of
//! bytes that is used where it lies. `docs/images.md` has the format.

mod build;
mod format;
mod words;

use core::{error::Error, fmt};

pub use self::build::ImageParts;
use self::format::{Header, Section};
pub(crate) use self::words::Words;
use crate::merges::{Layout, View};
use crate::split::{Filter, RulesView};

/// Names a tokenizer, so that an image is never used with another. `wordcache` works it out when it
/// makes an image. If you build one from [`ImageParts`], hash whatever decides your tokenizer's ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Fingerprint(pub [u8; 16]);

/// Words with their ids, in bytes that never change. The same bytes work on every CPU, at any alignment.
///
/// Give it to [`TextPlan::from_image`](crate::TextPlan::from_image), or look words up with
/// [`get`](Self::get). It needs no RAM, and any number of threads can share it.
///
/// ```
/// use wordcache_core::{Fingerprint, Image, ImageParts};
///
/// const OURS: Fingerprint = Fingerprint(*b"my tokenizer 1.0");
///
/// // On a host:
/// let mut buffer = [0; 1024];
/// let bytes = ImageParts::new(OURS).build(&mut buffer, [(" the", [262]), (" of", [286])])?;
///
/// // On the device, where the bytes come from `include_bytes!`:
/// let image = Image::open(bytes, OURS)?;
/// assert!(image.get(b" of").is_some_and(|ids| ids.eq([286])));
/// assert!(image.get(b" off").is_none());
/// # Ok::<_, wordcache_core::ImageError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Image<B> {
    bytes: B,
    header: Header,
}

impl<'a> Image<&'a [u8]> {
    /// Opens an image that this or an earlier release made. Other bytes may follow it, such as the rest
    /// of a flash partition.
    ///
    /// This reads every byte, for the checksum. In a `static`, the compiler does that and the device
    /// does not.
    ///
    /// # Errors
    /// An [`ImageError`] that names the cause.
    pub const fn open(bytes: &'a [u8], tokenizer: Fingerprint) -> Result<Self, ImageError> {
        match Header::read(bytes, tokenizer) {
            Ok(header) => Ok(Self { bytes, header }),
            Err(error) => Err(error),
        }
    }
}

impl<B: AsRef<[u8]>> Image<B> {
    /// [`open`](Image::open) for bytes that the image is to own, such as a `Vec<u8>`.
    ///
    /// # Errors
    /// As `open`.
    pub fn from_bytes(bytes: B, tokenizer: Fingerprint) -> Result<Self, ImageError> {
        Ok(Self { header: Header::read(bytes.as_ref(), tokenizer)?, bytes })
    }

    /// The ids of `word`, if the image has it.
    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<impl ExactSizeIterator<Item = u32> + use<'_, B>> {
        self.words().get(word)
    }

    /// Every word with its ids, in no set order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], impl ExactSizeIterator<Item = u32>)> {
        self.words().iter()
    }

    /// Whether it has a merge table, and so gives the ids of most new words too.
    pub fn has_merges(&self) -> bool {
        self.header.merges.is_some()
    }

    /// The ids that the image's merges give for `word`, which must be one word of the tokenizer's
    /// pattern. With this, a model for [`encode_text`](crate::RawCache::encode_text) need only split.
    ///
    /// The word may have any length, and takes time n log n. `scratch` needs three numbers for each of
    /// its bytes, and their values do not matter.
    ///
    /// `None` if `scratch` is too short, if there are no merges, or if they are not sure to give your
    /// model's ids: the word has a byte with no token, or may be a token that merging would not make, or
    /// is over 64 bytes while some token is over 256.
    pub fn merge<'s>(
        &self,
        word: &[u8],
        scratch: &'s mut [u64],
    ) -> Option<impl Iterator<Item = u32> + use<'_, 's, B>> {
        self.merges()?.0.ids_of(word, scratch)
    }

    #[inline]
    pub(crate) fn words(&self) -> Words<'_> {
        Words::new(
            self.section(Section::Index),
            self.section(Section::Records),
            self.header.wide_ids,
        )
    }

    #[inline]
    pub(crate) fn rules(&self) -> Option<RulesView<'_>> {
        RulesView::read(self.section(Section::Rules))
    }

    #[inline]
    pub(crate) fn cuts(&self) -> Option<Filter<'_>> {
        Filter::read(self.section(Section::Cuts))
    }

    /// With their largest id.
    #[inline]
    pub(crate) fn merges(&self) -> Option<(View<'_>, u32)> {
        let (layout, max_id): &(Layout, u32) = self.header.merges.as_ref()?;
        Some((View::new(self.section(Section::Merges), layout), *max_id))
    }

    #[inline]
    fn section(&self, section: Section) -> &[u8] {
        self.header.section(self.bytes.as_ref(), section)
    }
}

/// Shows sizes, never words.
impl<B: AsRef<[u8]>> fmt::Debug for Image<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({} bytes)", self.bytes.as_ref().len())
    }
}

/// Why there is no [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ImageError {
    /// The bytes are something else.
    NotAnImage,
    /// A later release made it, in a format that this one does not know.
    UnknownFormat,
    /// It ends too soon.
    CutOff,
    /// Its bytes are not those that were written.
    Damaged,
    /// It was made for another tokenizer.
    OtherTokenizer,
    /// The buffer or budget has no room for an image, even one with no words.
    TooSmall {
        /// The least that works, in bytes.
        min: usize,
    },
}

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAnImage => f.write_str("the bytes are not a wordcache image"),
            Self::UnknownFormat => f.write_str("the image is in a format of a later release"),
            Self::CutOff => f.write_str("the image is cut off"),
            Self::Damaged => f.write_str("the image is damaged"),
            Self::OtherTokenizer => f.write_str(
                "the image was made for another tokenizer, or for a file that differs in some byte",
            ),
            Self::TooSmall { min } => write!(f, "the image needs at least {min} bytes"),
        }
    }
}

impl Error for ImageError {}
