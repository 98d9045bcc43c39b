//! The cut filter through its public API. That ids stay the same is a scenario in `tests/src/table`.

use wordcache_core::{Batch, Cache, Cuts, CutsError};

/// A whole pair, and each way for a token to hold part of a character.
const TOKENS: [&[u8]; 5] = [b"ab", "文字".as_bytes(), b" \xC3", b"\xAD\xD0\x9F", b"\x87\xE4"];

/// `TOKENS` and an uncut `-`, in format 1. Every release must read it the same way.
const STORED: &[u8] = include_bytes!("cuts-format-1.bin");

/// The same in format 2.
const CHECKED: &[u8] = include_bytes!("cuts-format-2.bin");

fn pieces(cuts: &Cuts<impl AsRef<[u8]>>, word: &[u8]) -> String {
    cuts.pieces(word).map(String::from_utf8_lossy).collect::<Vec<_>>().join("|")
}

#[test]
fn words_are_cut_wherever_no_token_spans_in_new_and_stored_filters() {
    let built = Cuts::build(vec![0xFF; 2048], TOKENS, ['-']).unwrap();
    assert!(built.as_bytes() == CHECKED, "the format changed");
    for cuts in [built.as_bytes(), STORED, &[CHECKED, &[0xFF; 999]].concat()]
        .map(|bytes| Cuts::from_bytes(bytes).unwrap())
    {
        for expected in [
            "",
            "a",
            "B|ab|B",
            "xyz|Z",
            "字|文字|文",
            " ß| |中",
            "中П|中|р",
            "文中|文",
            "X|X-X|X",
            "X|X🙂X|X",
        ] {
            assert_eq!(pieces(&cuts, expected.replace('|', "").as_bytes()), expected);
        }
        assert_eq!(pieces(&cuts, b"XX\x80XX\xE4\xB8"), "X|X\u{FFFD}X|X\u{FFFD}");
    }
}

#[test]
fn damaged_filters_and_small_buffers_are_refused() {
    let no_tokens: [&str; 0] = [];
    assert_eq!(
        Cuts::build([0; 47], no_tokens, []).unwrap_err(),
        CutsError::BufferTooSmall { min: 48 }
    );
    let smallest = Cuts::build([0; 48], no_tokens, []).unwrap();
    assert_eq!(format!("{:?}", Cuts::from_bytes(smallest.as_bytes()).unwrap()), "Cuts(48 bytes)");
    for damaged in
        [&[][..], &[0; 2048], &STORED[..2047], &[b"wcf3", &CHECKED[4..]].concat(), &CHECKED[..2047]]
    {
        let error = Cuts::from_bytes(damaged).unwrap_err();
        assert_eq!(error.to_string(), "the bytes are not a whole cut filter of a known format");
    }
}

#[test]
fn any_flipped_bit_is_refused_and_bytes_after_the_filter_are_ignored() {
    let mut partition = [CHECKED, &[0xFF; 100]].concat();
    assert_eq!(Cuts::from_bytes(&partition).unwrap().as_bytes(), CHECKED);
    for bit in 0..8 * CHECKED.len() {
        partition[bit / 8] ^= 1 << (bit % 8);
        let error = Cuts::from_bytes(&partition).unwrap_err();
        assert!(error == CutsError::Damaged || bit < 96, "bit {bit}: {error}");
        partition[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn only_new_pieces_reach_the_model_and_only_likely_words_are_kept_whole() {
    let cuts = Cuts::from_bytes(STORED).unwrap();
    let mut memory = vec![0; 1 << 16];
    let mut cache = Cache::<u32>::new(&mut memory, 0).unwrap();
    // A long unspaced word has the next cut too, except for the shortest, until 8 are of another script.
    let (edge, long, ascii) = ("X".repeat(64), "人人".repeat(11), "X".repeat(65));
    let mut words = vec![&edge[..], &ascii, "人口人", &long, "人口", "口人口"];
    words.extend(["口口X"; 8]);
    words.push("人人口");
    let spans =
        words.iter().scan(0, |end, word| Some(std::mem::replace(end, *end + word.len())..*end));
    let (text, mut seen) = (words.concat(), Vec::new());
    let written = cache.encode(
        Batch::new(text.as_bytes(), spans).with_cuts(&cuts),
        &mut [0; 999],
        |word, ids| {
            seen.push(str::from_utf8(word)?.to_owned());
            ids.push(1);
            Ok::<_, std::str::Utf8Error>(())
        },
    );
    assert_eq!(
        (written, seen),
        (Ok(text.chars().count()), ["X", "人", "口"].map(String::from).into())
    );
    let kept: Vec<&str> =
        words.into_iter().filter(|word| cache.get(word.as_bytes()).is_some()).collect();
    assert_eq!(kept, [&edge[..], "人口人", "人口", "人人口"]);
}

#[test]
fn a_long_word_in_any_other_script_has_the_next_cut_too() {
    let cuts = Cuts::from_bytes(STORED).unwrap();
    let (edge, long) = ("я".repeat(32), format!("XX{}", "я".repeat(32)));
    for (first, kept_whole) in [(edge, true), (long, false)] {
        let mut memory = vec![0; 1 << 16];
        let mut cache = Cache::<u32>::new(&mut memory, 0).unwrap();
        let text = first + "юююю";
        let mut batch =
            Batch::new(text.as_bytes(), [0..text.len() - 8, text.len() - 8..text.len()]);
        cache.encode(batch.with_cuts(&cuts), &mut [], |_, _| Ok::<_, ()>(())).unwrap();
        assert_eq!(cache.get("юююю".as_bytes()).is_some(), kept_whole);
    }
}
