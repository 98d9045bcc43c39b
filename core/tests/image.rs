//! Images. These tests also run on a big-endian 32-bit CPU, and in both profiles.

use std::convert::Infallible;

use wordcache_core::{
    Cache, Cuts, Fingerprint, Id, Image, ImageError, ImageParts, Merges, Ranks, Rules, Scratch,
    TextPlan, Token,
};

const OURS: Fingerprint = Fingerprint(*b"the test's model");

/// What the first release with images wrote for [`build`]. Every later release must open both.
const STORED: [&[u8]; 2] =
    [include_bytes!("image-format-1-narrow.bin"), include_bytes!("image-format-1-wide.bin")];

/// The compiler checks this one.
static AT_BUILD_TIME: Image<&[u8]> = match Image::open(STORED[0], OURS) {
    Ok(image) => image,
    Err(_) => panic!("the stored image does not open"),
};

const MERGED: [&str; 6] = [" t", "he", " the", "in", "ing", "中"];

/// Words that the merges would not give these ids, so that each hit shows.
fn words(wide: bool) -> Vec<(String, Vec<u32>)> {
    let first = if wide { 70_000 } else { 1000 };
    let letters = |n: u32| [n / 26, n % 26].map(|letter| char::from(b'a' + letter as u8));
    let mut words: Vec<_> = (0..120)
        .map(|n| (format!(" q{}", String::from_iter(letters(n))), vec![first + n; n as usize % 4]))
        .collect();
    words.push(("x".repeat(300), (0..70).collect()));
    words
}

fn build(wide: bool, room: usize) -> Result<Vec<u8>, ImageError> {
    let bytes: Vec<[u8; 1]> = (0..=255).map(|byte| [byte]).collect();
    let all = bytes
        .iter()
        .map(|byte| &byte[..])
        .chain([&"中".as_bytes()[..2]])
        .chain(MERGED.map(str::as_bytes));
    let mut tokens: Vec<_> = all.zip(0..).map(|(bytes, id)| Token { bytes, id }).collect();
    let merges =
        Merges::build(vec![0; Merges::buffer_len(300, 300)], &mut tokens, &mut Ranks).unwrap();
    let cuts = Cuts::build([0; 80], tokens.iter().map(|token| token.bytes), []).unwrap();
    let plan = TextPlan::new(&Rules::O200K).with_cuts(&cuts).with_merges(&merges);
    let parts = ImageParts::new(OURS).with_plan(if wide { plan.without_merges() } else { plan });
    parts
        .build(&mut vec![0xA5; room], words(wide).iter().map(|(word, ids)| (word, ids)))
        .map(<[u8]>::to_vec)
}

/// Encodes with a model that gives 9 for any chunk.
fn encode<I: Id + From<u8>>(image: &Image<&[u8]>, memory: &mut [u8], text: &str) -> Vec<I> {
    let (mut cache, mut out) = (Cache::new(memory, 1).unwrap(), vec![I::from(0); 99]);
    let (plan, mut scratch) = (TextPlan::from_image(image).unwrap(), Box::new(Scratch::EMPTY));
    let written = cache.encode_text(&plan, text, &mut scratch, &mut &mut out[..], |_, ids| {
        ids.push(9.into());
        Ok::<_, Infallible>(())
    });
    out.truncate(written.unwrap());
    out
}

#[test]
fn stored_images_open_whole_at_any_alignment_and_with_bytes_after_them() {
    for (stored, wide, shift) in
        (0..4).flat_map(|shift| [(STORED[0], false, shift), (STORED[1], true, shift)])
    {
        let bytes = [&[0; 4][..shift], stored, b"the rest of the flash"].concat();
        let image = Image::open(&bytes[shift..], OURS).unwrap();
        let found = words(wide)
            .into_iter()
            .filter_map(|(word, ids)| Some(image.get(word.as_bytes())?.eq(ids)));
        assert_eq!(
            (found.filter(|&same| same).count(), image.iter().count()),
            (STORED_WORDS, STORED_WORDS)
        );
        assert!(
            image.get(b" qzz").is_none() && image.get(b"").is_none() && image.has_merges() != wide
        );
    }
}

/// One of the 121 found its group full.
const STORED_WORDS: usize = 120;

#[test]
fn a_stored_image_encodes_alone_and_beside_a_live_table() {
    let text = " qab the thing中文 qab qac";
    let expected = [1001, 259, 257, 104, 261, 262, 0xE6, 0x96, 0x87, 1001, 1002, 1002];
    assert_eq!(encode::<u16>(&AT_BUILD_TIME, &mut [], text), expected);
    assert_eq!(encode::<u32>(&AT_BUILD_TIME, &mut [0; 2048], text), expected.map(u32::from));
    assert!(AT_BUILD_TIME.merge(b" the", &mut [0; 12]).unwrap().eq([259]));
}

#[test]
fn an_id_that_does_not_fit_is_left_to_the_model() {
    let image = Image::open(STORED[1], OURS).unwrap();
    assert_eq!(encode::<u32>(&image, &mut [], " qab the"), [70_001, 9]);
    assert_eq!(encode::<u16>(&image, &mut [], " qab the"), [9, 9]);
}

#[test]
fn every_cpu_and_profile_builds_the_same_bytes() {
    assert!([false, true].map(|wide| build(wide, 1 << 16).unwrap()) == STORED);
}

#[test]
fn a_small_buffer_keeps_the_first_words_or_names_the_least_that_works() {
    let Err(ImageError::TooSmall { min }) = build(true, 63) else { panic!("it was built") };
    assert_eq!(build(true, min - 1), Err(ImageError::TooSmall { min }));
    for room in (0..2000).step_by(7) {
        let bytes = build(true, min + room).unwrap();
        let image = Image::from_bytes(&bytes, OURS).unwrap();
        let kept =
            words(true).iter().take_while(|(word, _)| image.get(word.as_bytes()).is_some()).count();
        assert!(
            bytes.len() <= min + room && (room < 100 || kept > (room - 64) / 40),
            "{kept} in {room}"
        );
    }
}

#[test]
fn every_cut_off_or_changed_image_gets_a_named_error() {
    let open = |bytes: &[u8]| Image::open(bytes, OURS).err();
    let whole = STORED[1];
    assert!((0..whole.len()).all(|len| open(&whole[..len]) == Some(ImageError::CutOff)));
    for at in 0..whole.len() {
        let mut changed = whole.to_vec();
        changed[at] ^= 1 << (at % 8);
        assert!(
            open(&changed).is_some() && (at < 12 || open(&changed) == Some(ImageError::Damaged))
        );
    }
    assert_eq!(open(&[b"wci2", &whole[4..]].concat()), Some(ImageError::UnknownFormat));
    assert_eq!(open(b"{\"model\": {}}"), Some(ImageError::NotAnImage));
    assert_eq!(Image::open(whole, Fingerprint([0; 16])).err(), Some(ImageError::OtherTokenizer));
}

#[test]
fn a_word_of_any_length_is_merged_unless_a_token_is_too_long() {
    let text = [b'a'; 1 << 20];
    for longest in [8, 9] {
        let mut tokens: Vec<_> =
            (0..=longest).map(|id| Token { bytes: &text[..1 << id], id }).collect();
        let merges =
            Merges::build(vec![0; Merges::buffer_len(10, 10)], &mut tokens, &mut Ranks).unwrap();
        let parts =
            ImageParts::new(OURS).with_plan(TextPlan::new(&Rules::GPT2).with_merges(&merges));
        let mut buffer = vec![0; parts.min_len()];
        let image = Image::open(parts.build(&mut buffer, [("", []); 0]).unwrap(), OURS).unwrap();
        let ids = |len: usize, room: usize| {
            image.merge(&text[..len], &mut vec![7; room]).map(Iterator::collect::<Vec<_>>)
        };
        assert_eq!(
            [ids(0, 0), ids(1, 3), ids(49, 147)],
            [vec![], vec![0], vec![5, 4, 0]].map(Some)
        );
        assert_eq!(ids(49, 146), None);
        let expected = [vec![8; 4095], vec![7, 6, 5, 4, 3, 2, 1, 0]].concat();
        assert_eq!(ids(text.len() - 1, 3 << 20), (longest == 8).then_some(expected));
    }
}
