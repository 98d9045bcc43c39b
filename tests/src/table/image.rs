//! The reader of images, on bytes that are damaged, and on bytes that are forged to pass its checksum.

use std::convert::Infallible;

use arbitrary::{Result, Unstructured};
use wordcache_core::{
    Cuts, Fingerprint, Image, ImageParts, Merges, Ranks, Scratch, TextPlan, Token,
};

use super::subject;
use super::text::Vocabulary;
use crate::hf::text::Awkward;
use crate::{Reach, patterns};

const OURS: Fingerprint = Fingerprint([7; 16]);

/// Builds an image of a random vocabulary, and then spoils it.
pub fn images(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let (mut cache, pattern) = (subject::<u16>(input, false)?, *input.choose(&patterns::ALL)?);
    let (shift, room) = (input.int_in_range(0..=7)?, input.int_in_range(0..=1500)?);
    let changes: [(u16, u8, u8); 6] = input.arbitrary()?;
    let text = Awkward::new(input.arbitrary()?).text(200);
    let vocabulary = Vocabulary::arbitrary(input, &text)?;
    let mut tokens: Vec<Token<'_>> = vocabulary.tokens();
    let merges =
        Merges::build(vec![0xA5; Merges::buffer_len(tokens.len(), 512)], &mut tokens, &mut Ranks)
            .expect("a valid vocabulary");
    let cuts =
        Cuts::build([0; 256], tokens.iter().map(|token| token.bytes), vocabulary.uncut(&text))
            .expect("enough room");
    let rules = pattern.rules(false);
    let plan = TextPlan::new(&rules).with_cuts(&cuts).with_merges(&merges);
    let tokenizer = |text: &str| -> Vec<u16> {
        patterns::words(pattern, text)
            .into_iter()
            .flat_map(|word| vocabulary.encode(word))
            .collect()
    };
    let words: Vec<(&str, Vec<u32>)> = plan
        .chunks(&text)
        .map(|span| {
            (&text[span.clone()], tokenizer(&text[span]).into_iter().map(u32::from).collect())
        })
        .collect();

    let parts =
        ImageParts::new(OURS).with_plan(if room % 3 == 0 { plan.without_merges() } else { plan });
    let mut buffer = vec![0xA5; parts.min_len() + room];
    let built =
        parts.build(&mut buffer, words.iter().map(|(word, ids)| (word, ids))).expect("enough room");
    // At any alignment, and with nothing after it, so that a sanitizer sees a read past its end.
    let mut shifted = [&[0; 8][..shift], built].concat().into_boxed_slice();
    let bytes = &mut shifted[shift..];

    let mut scratch = Box::new(Scratch::EMPTY);
    let mut encode = |image: &Image<&[u8]>| {
        let (plan, mut out) = (TextPlan::from_image(image)?, vec![0; text.len()]);
        let written =
            cache.encode_text(&plan, &text, &mut scratch, &mut &mut out[..], |span, ids| {
                ids.extend(tokenizer(&text[span]));
                Ok::<_, Infallible>(())
            });
        out.truncate(written.ok()?);
        let stats = cache.stats();
        cache.clear();
        Some((out, stats))
    };
    let image = Image::open(bytes, OURS).expect("it is whole");
    let (ids, stats) = encode(&image).expect("it has a plan");
    assert_eq!(ids, tokenizer(&text), "{pattern:?} on {text:?}");
    for (word, ids) in image.iter() {
        let ids: Vec<u32> = ids.collect();
        assert!(words.iter().any(|known| known.0.as_bytes() == word && known.1 == ids));
        assert!(image.get(word).is_some_and(|found| found.eq(ids)));
    }
    for word in patterns::words(pattern, &text) {
        let mut scratch = vec![u64::MAX; 3 * word.len()];
        if let Some(ids) = image.merge(word.as_bytes(), &mut scratch) {
            assert!(ids.eq(vocabulary.encode(word).into_iter().map(u32::from)), "{word:?}");
        }
    }
    let reach = Reach { hit: image.iter().count() > 0, eviction: stats.evictions > 0 };

    let whole = bytes.to_vec();
    for (at, len, byte) in changes {
        // Half of the changes fall in the headers, the rules and the start of the merges.
        let at = usize::from(at) % if at % 2 == 0 { bytes.len() } else { bytes.len().min(900) };
        assert!(Image::open(&whole[..at], OURS).is_err());
        bytes[at..]
            .iter_mut()
            .take(usize::from(len).pow(2) / 64 + 1)
            .for_each(|place| *place = byte);
        assert_eq!(Image::open(bytes, OURS).is_ok(), *bytes == *whole);

        let mut forged = bytes.to_vec().into_boxed_slice();
        let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&forged[8..]);
        forged[4..8].copy_from_slice(&checksum.to_le_bytes());
        // Its ids may now be anything, but every call must end, and none may panic.
        if let Ok(image) = Image::open(&forged, OURS) {
            encode(&image);
            image.iter().for_each(|(word, _)| {
                _ = image.get(word).map(Iterator::count);
                _ = image.merge(word, &mut vec![0; 3 * word.len()]).map(Iterator::count);
            });
        }
    }
    assert!(Image::open(input.bytes(input.len())?, OURS).is_err());
    Ok(reach)
}
