//! Segments, limits and streams, against encoding the whole text.

use std::fmt::Debug;

use arbitrary::{Result, Unstructured};
use wordcache::{Keep, Stream, TextCache};

use super::text::Awkward;
use super::text_cache::{Reference, random_cache};
use crate::Reach;

/// Builds the tokenizer that these bytes describe, encodes awkward text in parts, and panics on a difference.
pub fn check(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let mut source = Awkward::new(input.arbitrary()?);
    let texts = [3, 20, 60, 200, 700].map(|parts| source.text(parts));
    let Some((cached, reference, _)) = random_cache(input, &texts.concat(), 64 << 10)? else {
        return Ok(Reach::default());
    };
    // An error in one part need not be the error of the whole, or be met at all.
    let texts = texts.iter().filter_map(|text| Some((&**text, reference(text, false).ok()?)));
    let texts: Vec<(&str, Vec<u32>)> = texts.collect();
    for (text, expected) in &texts {
        assert_same_in_parts(&cached, text, expected, &mut source);
    }
    for [(a, a_ids), (b, b_ids)] in texts.array_windows() {
        let limit = source.below(2 * a_ids.len() + 9);
        assert_same_pair(&cached, [(a, a_ids), (b, b_ids)], limit);
        assert_same_pair(&cached, [(b, b_ids), (a, a_ids)], limit);
    }
    if let Some((text, expected)) = texts.get(2) {
        assert_every_split_point_is_sound(&cached, text, expected);
    }
    assert_same_as_a_chat_grows(&cached, &reference, &mut source, 7);
    Ok(Reach { hit: cached.segment_stats().hits > 0, eviction: cached.stats().words.evictions > 0 })
}

/// Feeds a stream pieces of random lengths.
pub fn streamed<E: Debug>(mut stream: Stream<E>, text: &str, source: &mut Awkward) -> Vec<u32> {
    let (mut rest, mut ids, longest) = (text.as_bytes(), Vec::new(), 2 << source.below(9));
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.len().min(source.below(longest)));
        stream.push(piece, &mut ids).expect("the whole text is valid");
    }
    stream.finish(&mut ids).expect("the whole text is valid");
    ids
}

fn encode_parts<'t, E: Debug>(
    cached: &TextCache<E>,
    parts: impl IntoIterator<Item = &'t str>,
) -> Vec<u32> {
    let mut ids = Vec::new();
    for (index, part) in parts.into_iter().enumerate() {
        let encode =
            if index == 0 { TextCache::encode_into } else { TextCache::encode_continuation_into };
        encode(cached, part, &mut ids).expect("the whole text is valid");
    }
    ids
}

fn kept(ids: &[u32], limit: usize, keep: Keep) -> &[u32] {
    match keep {
        Keep::First => &ids[..limit.min(ids.len())],
        Keep::Last => &ids[ids.len().saturating_sub(limit)..],
    }
}

/// Checks counting, limits, splitting and streaming on a text that has the `expected` ids.
pub fn assert_same_in_parts<E: Debug + 'static>(
    cached: &TextCache<E>,
    text: &str,
    expected: &[u32],
    source: &mut Awkward,
) {
    let len = expected.len();
    assert_eq!(cached.count(text).unwrap(), len, "{text:?}");
    for limit in [
        0,
        source.below(len + 1),
        source.below(len / 8 + 1),
        len.saturating_sub(1),
        len,
        usize::MAX,
    ] {
        assert_eq!(cached.fits(text, limit).unwrap(), len <= limit, "{limit} of {text:?}");
        for keep in [Keep::First, Keep::Last] {
            let mut ids = vec![7];
            cached.encode_truncated_into(text, limit, keep, &mut ids).unwrap();
            assert!(
                ids[0] == 7 && ids[1..] == *kept(expected, limit, keep),
                "{keep:?} {limit} of {text:?}"
            );
        }
    }
    let parts: Vec<&str> = cached.split(text, source.below(200)).collect();
    assert!(parts.concat() == text && encode_parts(cached, parts.clone()) == expected, "{parts:?}");
    assert!(streamed(cached.stream(), text, source) == expected, "{text:?}");
}

/// The reference drops one id at a time from the text that has more.
fn assert_same_pair<E: Debug>(
    cached: &TextCache<E>,
    [(a, a_ids), (b, b_ids)]: [(&str, &Vec<u32>); 2],
    limit: usize,
) {
    let mut lens = [a_ids.len(), b_ids.len()];
    while lens[0] + lens[1] > limit {
        let second_goes =
            if lens[0] == lens[1] { a_ids.len() > b_ids.len() } else { lens[1] > lens[0] };
        lens[usize::from(second_goes)] -= 1;
    }
    for keep in [Keep::First, Keep::Last] {
        let found = cached.encode_truncated_pair([a, b], limit, keep).unwrap();
        assert_eq!(found, [kept(a_ids, lens[0], keep), kept(b_ids, lens[1], keep)], "{a:?} {b:?}");
    }
}

/// Asks for a split point in each start of the text, so that every one must hold whatever follows.
fn assert_every_split_point_is_sound<E: Debug>(
    cached: &TextCache<E>,
    text: &str,
    expected: &[u32],
) {
    let mut points: Vec<_> =
        text.char_indices().filter_map(|(end, _)| cached.split_point(&text[..end])).collect();
    points.dedup();
    for (left, right) in points.into_iter().map(|point| text.split_at(point)) {
        assert!(encode_parts(cached, [left, right]) == expected, "{left:?} ¦ {right:?}");
    }
}

/// Sends a chat again with each turn. Its last bytes are rewritten, and now and then its start.
pub fn assert_same_as_a_chat_grows<E: Debug>(
    cached: &TextCache<E>,
    reference: &Reference,
    source: &mut Awkward,
    turns: usize,
) {
    let mut chat = source.text(300);
    for turn in 0..turns {
        chat.truncate(chat.floor_char_boundary(chat.len().saturating_sub(source.below(9))));
        chat += &source.text(100);
        if turn % 5 == 4 {
            chat.insert_str(0, &source.text(5));
        }
        let mut ids = Vec::new();
        let found = cached.encode_into(&chat, &mut ids).ok().map(|()| ids);
        assert!(found == reference(&chat, false).ok(), "{chat:?}");
        assert_eq!(cached.count(&chat).ok(), found.map(|ids| ids.len()), "{chat:?}");
    }
}
