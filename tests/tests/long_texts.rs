//! How little work long texts take: segments, limits and streams. Their ids are tested in `scenarios`.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use serde_json::{Value, json};
use tokenizers::{EncodeOptions, TruncationDirection, TruncationParams};
use wordcache::{
    HfTokenizer, Keep, MAX_UNSPLIT_BYTES, PoolConfig, ReadError, Rules, SegmentStats, StreamError,
    TextCache, TextCacheBuilder,
};
use wordcache_tests::hf::random::{added_token, file, llama_normalizers};
use wordcache_tests::hf::text::Awkward;
use wordcache_tests::hf::{
    assert_same_encodings, assert_same_ids, assert_same_in_parts, models, parts,
};
use wordcache_tests::toy::{self, prose};

fn bytes(text: &str) -> Vec<u32> {
    text.bytes().map(u32::from).collect()
}

/// A tokenizer with one id a byte, and 256 for `<eos>`. It fails on a `!!`.
fn build(builder: TextCacheBuilder) -> TextCache<&'static str> {
    let tokenizer = |text: &str, ids: &mut Vec<u32>| {
        *ids = text.split("<eos>").map(bytes).collect::<Vec<_>>().join(&256);
        if text.contains("!!") { Err("shouting") } else { Ok(()) }
    };
    builder.special_tokens(["<eos>"]).build(tokenizer).unwrap()
}

fn o200k() -> TextCacheBuilder {
    TextCacheBuilder::new(Rules::O200K)
}

/// Encodes a text, checks its ids, and returns how many of its bytes came from segments.
fn reused(cached: &TextCache<&str>, text: &str) -> usize {
    let (before, mut ids) = (cached.segment_stats().reused_bytes, Vec::new());
    cached.encode_into(text, &mut ids).unwrap();
    assert!(ids == bytes(text));
    (cached.segment_stats().reused_bytes - before) as usize
}

fn words_seen(stats: wordcache::PoolStats) -> u64 {
    stats.words.hits + stats.words.misses
}

#[test]
fn a_growing_chat_is_reused_and_stored_once() {
    let (cached, text) = (build(o200k()), prose(1, 200_000));
    for end in (2000..=text.len()).step_by(2000) {
        let reused = reused(&cached, &text[..end]);
        assert!(end < 20_000 || reused > end - 12_000, "{reused} of {end}");
    }
    // Each byte of text is stored with its id of four.
    let SegmentStats { bytes, evictions, .. } = cached.segment_stats();
    assert!(bytes > 190_000 * 5 && bytes < 200_000 * 6 && evictions == 0, "{bytes}");
}

#[test]
fn a_shared_passage_is_reused_wherever_it_stands_and_on_any_thread() {
    let (cached, passage) = (build(o200k()), prose(1, 20_000));
    let prompt =
        |n: u64| format!("{}{passage}{}", prose(10 + n, 777 * n as usize), prose(20 + n, 500));
    (0..3).for_each(|n| _ = reused(&cached, &prompt(n)));
    for n in 3..9 {
        let reused =
            thread::scope(|scope| scope.spawn(|| reused(&cached, &prompt(n))).join().unwrap());
        assert!(reused > 14_000, "{reused}");
    }
}

#[test]
fn a_short_passage_is_reused_amid_much_new_text() {
    let (cached, passage) = (build(o200k()), prose(1, 6000));
    (100..200).for_each(|n| _ = reused(&cached, &prose(n, 10_000)));
    let prompt =
        |n: u64| format!("{}{passage}{}", prose(10 + n, 28_000 + n as usize), prose(30 + n, 9000));
    let reused: Vec<usize> = (0..12).map(|n| reused(&cached, &prompt(n))).collect();
    assert!(reused[6..].iter().all(|&bytes| bytes > 2500), "{reused:?}");
}

#[test]
fn text_that_comes_once_or_twice_is_not_stored_and_hardly_looked_for() {
    let cached = build(o200k());
    (0..400).for_each(|n| _ = reused(&cached, &prose(n, 10_000)));
    (0..400).for_each(|n| _ = reused(&cached, &prose(n, 10_000)[777..]));
    assert!(cached.segment_stats().misses < 900, "{:?}", cached.segment_stats());
    let retried = prose(999, 10_000);
    assert_eq!([(); 2].map(|()| reused(&cached, &retried)), [0, 0]);
    assert_eq!(cached.segment_stats().entries, 0);
    // The 40 bytes at its end are too few to be a segment.
    assert_eq!([(); 6].map(|()| reused(&cached, &retried))[5], retried.len() - 40);
}

#[test]
fn short_texts_and_small_budgets_never_meet_the_segments() {
    let one_each = PoolConfig { cache_budget: 1 << 20, total_budget: toy::cores() << 20 };
    for (builder, len) in [
        (o200k(), 1000),
        (o200k().segment_budget(0), 9000),
        (o200k().segment_budget(1), 9000),
        (o200k().limits(one_each), 9000),
    ] {
        let cached = build(builder);
        (0..9).for_each(|_| _ = reused(&cached, &prose(1, len)));
        assert_eq!(cached.segment_stats(), SegmentStats::default());
    }
}

#[test]
fn prompts_with_one_long_head_and_tail_keep_their_own_middles() {
    let (cached, frame) = (build(o200k()), prose(1, 5000));
    for n in (0..4).flat_map(|_| 100..200) {
        reused(&cached, &format!("{frame} {n} {frame}"));
    }
    assert!(reused(&cached, &format!("{frame} 150 {frame}")) > 9900);
}

#[test]
fn a_segment_that_ends_a_text_is_not_taken_for_one_that_goes_on() {
    let (cached, text) = (build(o200k()), prose(1, 3000));
    for end in (1024..text.len()).rev() {
        (0..4).for_each(|_| _ = reused(&cached, &text[..end]));
    }
    assert!(cached.segment_stats().entries > 1500);
}

#[test]
fn clear_forgets_the_segments_and_those_of_a_call_in_flight() {
    let (gate, armed) = (Arc::new(Barrier::new(2)), Arc::new(AtomicBool::new(false)));
    let (inner_gate, inner_armed) = (Arc::clone(&gate), Arc::clone(&armed));
    let cached = o200k().build(move |text: &str, ids: &mut Vec<u32>| {
        if inner_armed.swap(false, SeqCst) {
            inner_gate.wait();
            inner_gate.wait();
        }
        *ids = bytes(text);
        Ok(())
    });
    let (cached, text) = (cached.unwrap(), prose(1, 9000));
    assert_eq!([(); 6].map(|()| reused(&cached, &text))[5], text.len());
    cached.clear();
    assert_eq!((cached.segment_stats().entries, cached.segment_stats().bytes), (0, 0));

    armed.store(true, SeqCst);
    thread::scope(|scope| {
        let call = scope.spawn(|| reused(&cached, &text));
        gate.wait();
        cached.clear();
        gate.wait();
        assert_eq!(call.join().unwrap(), 0);
    });
    assert_eq!(cached.segment_stats().entries, 0);
}

#[test]
fn a_limit_reads_little_more_than_it_keeps() {
    let (cached, long, other) = (build(o200k()), prose(1, 1_000_000), prose(2, 900_000));
    for keep in [Keep::First, Keep::Last] {
        cached.encode_truncated_into(&long, 128, keep, &mut Vec::new()).unwrap();
        cached.encode_truncated_pair([&long, &other], 128, keep).unwrap();
        cached.encode_truncated_pair(["a short question", &long], 125, keep).unwrap();
    }
    assert!(!cached.fits(&long, 128).unwrap());
    assert!(words_seen(cached.stats()) < 600, "{:?}", cached.stats());
}

#[test]
fn the_adapter_truncates_without_reading_on() {
    let file = models::llama3_file(&[" a", " t"]).to_string();
    let (ours, long) = (HfTokenizer::new(tokenizers::from_str(&file).unwrap()), prose(1, 200_000));
    for direction in [TruncationDirection::Right, TruncationDirection::Left] {
        let options = EncodeOptions::default()
            .with_truncation(TruncationParams::new(128).with_direction(direction));
        assert_same_ids(&ours, &long, &options);
        assert_same_encodings(
            &ours,
            &["a question".into(), long.clone(), long[9..].into()],
            &options,
        );
        assert!(!ours.fits(&long, &options, 128).unwrap());
    }
    assert!(words_seen(ours.stats()) < 900, "{:?}", ours.stats());
}

#[test]
fn a_failure_within_the_limit_leaves_the_ids_as_they_were() {
    let (cached, mut ids) = (build(o200k()), vec![7]);
    let text = format!("{0}!!{0}", prose(1, 5000));
    for keep in [Keep::First, Keep::Last] {
        assert_eq!(cached.encode_truncated_into(&text, 6000, keep, &mut ids), Err("shouting"));
        assert_eq!(ids, [7]);
    }
}

#[test]
fn parts_are_near_the_size_asked_for_even_among_nothing_but_tokens() {
    let cached = build(o200k());
    for text in
        [prose(1, 50_000), "<eos>".repeat(10_000), "中文，".repeat(5000), "7".repeat(50_000)]
    {
        let sizes: Vec<usize> = cached.split(&text, 4096).map(str::len).collect();
        assert!(
            sizes[..sizes.len() - 1].iter().all(|size| (3900..=4096).contains(size)),
            "{sizes:?}"
        );
    }
}

#[test]
fn bad_utf8_is_named_by_its_offset_however_it_arrives() {
    let (cached, good) = (build(o200k()), prose(1, 3000));
    for bad in [&b"\xFF and more"[..], b"\xE4\xB8 and more", b"\xED\xA0\x80", b"\xE4\xB8", b"\xF0"]
    {
        for size in [1, 7, 5000] {
            let (mut stream, mut ids) = (cached.stream(), Vec::new());
            let pushed = [good.as_bytes(), bad]
                .concat()
                .chunks(size)
                .try_for_each(|piece| stream.push(piece, &mut ids));
            let finished = stream.finish(&mut ids);
            assert_eq!(pushed.and(finished), Err(StreamError::NotUtf8 { offset: 3000 }));
            assert!(pushed.is_ok() || finished == Err(StreamError::Broken));
            assert!(bytes(&good).starts_with(&ids));
        }
    }
}

#[test]
fn a_stretch_with_no_split_point_is_held_up_to_the_limit() {
    let (cached, mut count) = (build(o200k()), 0);
    let reader = |len: usize| b"a start ".chain(io::repeat(b'x').take(len as u64));
    let counting = |ids: &[u32]| {
        count += ids.len();
        Ok(())
    };
    cached.stream().read_to_end(reader(10_000_000), counting).unwrap();
    assert_eq!(count, 10_000_008);
    let refused = cached.stream().read_to_end(reader(usize::MAX), |_| Ok(()));
    assert!(matches!(
        refused,
        Err(ReadError::Stream(StreamError::NoCut { offset: 7, limit: MAX_UNSPLIT_BYTES }))
    ));
}

#[test]
fn a_reader_gives_the_ids_of_the_whole_and_passes_on_errors() {
    let (cached, text, mut ids) = (build(o200k()), Awkward::new(1).text(60_000), Vec::new());
    let keeping = |run: &[u32]| {
        ids.extend_from_slice(run);
        Ok(())
    };
    cached.stream().read_to_end(text.as_bytes(), keeping).unwrap();
    assert!(ids == bytes(&text));
    let full =
        cached.stream().read_to_end(text.as_bytes(), |_| Err(io::ErrorKind::StorageFull.into()));
    assert!(
        matches!(full, Err(ReadError::Io(error)) if error.kind() == io::ErrorKind::StorageFull)
    );
    let failed = cached.stream().read_to_end(&b"Stop!!"[..], |_| Ok(()));
    assert!(matches!(failed, Err(ReadError::Stream(StreamError::Encode("shouting")))));
}

#[test]
fn no_cut_rests_on_white_space_that_a_token_takes() {
    let mut file = models::llama3_file(&["'s", "/t", " '", " /", ".t"]);
    file["added_tokens"] = json!([{"id": 999, "content": "<end>", "single_word": false, "lstrip": true, "rstrip": true, "normalized": false, "special": true}]);
    let ours = HfTokenizer::new(tokenizers::from_str(&file.to_string()).unwrap());
    let (options, mut source) = (EncodeOptions::no_specials(), Awkward::new(1));
    for gap in (0..12).flat_map(|len| [" ".repeat(len), "\u{3000}".repeat(len)]) {
        for word in ["'sure", "/the", ".the", "a'", "12"] {
            let text = format!("a {word}{gap}<end>{gap}{word}{}", " and so on".repeat(9));
            for size in 0..text.len() {
                let (mut whole, mut in_parts) = (Vec::new(), Vec::new());
                ours.encode_into(&text, &options, &mut whole).unwrap();
                for part in ours.split(&text, size) {
                    ours.encode_continuation_into(part, &mut in_parts).unwrap();
                }
                assert_eq!(in_parts, whole, "{text:?} in parts of {size}");
            }
            assert_same_in_parts(&ours, &text, &options, &mut source);
        }
    }
}

fn with_tokens(mut file: Value, tokens: &[(&str, &[&str])]) -> HfTokenizer {
    file["added_tokens"] =
        tokens.iter().map(|(content, flags)| added_token(0, content, flags)).collect();
    HfTokenizer::new(tokenizers::from_str(&file.to_string()).unwrap())
}

#[test]
fn a_text_of_nothing_but_added_tokens_is_split_and_streamed() {
    let (none, late, left, right): (&[&str], &[&str], &[&str], &[&str]) =
        (&[], &["normalized"], &["lstrip"], &["rstrip"]);
    for (tokens, unit) in [
        (&[("<t>", late), ("<s>", none)][..], "<t>"),
        (&[("\n", none), ("\n\n", none), ("\n\n\n", none)], "\n"),
        (&[("  ", late), ("   ", late), ("<s>", none)], " "),
        (&[("aba", none)], "ab"),
        (&[("<m>", left)], " <m>"),
        (&[("<e>", right)], "<e>\n"),
    ] {
        let (ours, text) = (with_tokens(models::llama3_file(&[]), tokens), unit.repeat(20_000));
        assert!(ours.split(&text, 4096).all(|part| part.len() <= 4096), "{unit:?}");
        assert!(ours.split_point(&text).is_some_and(|at| at > text.len() - 100), "{unit:?}");
        assert_same_in_parts(&ours, &text, &EncodeOptions::no_specials(), &mut Awkward::new(1));
    }
    // Nobody has named this one, so only the tokenizer can say whether it is special.
    for special in ["<|end|>", "<|other|>"] {
        let tokenizer =
            move |text: &str| text.split(special).map(bytes).collect::<Vec<_>>().join(&256);
        let cached = o200k().build(move |text: &str, ids: &mut Vec<u32>| {
            *ids = tokenizer(text);
            Ok::<_, ()>(())
        });
        let (cached, text) = (cached.unwrap(), "<|end|>".repeat(9000));
        assert!(cached.split(&text, 4096).all(|part| part.len() <= 4096), "{special}");
        parts::assert_same_in_parts(&cached, &text, &tokenizer(&text), &mut Awkward::new(1));
    }
}

/// If each small part read to the end of the run, this would take hours.
#[test]
fn a_long_run_of_white_space_beside_tokens_that_strip_is_split_in_linear_time() {
    let text = format!("a{}and then some more text", "\n".repeat(4 << 20));
    for flag in ["rstrip", "lstrip"] {
        let mistral = file(llama_normalizers(), Value::Null, models::bpe_of(&["▁"], false));
        let ours = with_tokens(mistral, &[("<e>", &[flag])]);
        let sizes: Vec<usize> = ours.split(&text, 64).map(str::len).collect();
        assert_eq!(sizes.iter().sum::<usize>(), text.len());
        assert!(sizes.len() > if flag == "rstrip" { 60_000 } else { 1 }, "{}", sizes.len());
    }
}

#[test]
fn a_text_with_no_cut_is_not_encoded_if_its_length_says_whether_it_fits() {
    let (options, long) = (EncodeOptions::no_specials(), "x".repeat(1 << 20));
    for flags in [&[][..], &["rstrip"]] {
        let ours = with_tokens(models::llama3_file(&["xx"]), &[("<e>", flags)]);
        let fits = |text: &str, limit| ours.fits(text, &options, limit).unwrap();
        assert_eq!([fits(&long, 1000), fits(&long, 1 << 20)], [false, true]);
        assert_eq!(words_seen(ours.stats()), 0);
        assert!(!fits(&format!("A start and then {long}"), 1000));
        assert_eq!([(1 << 19) - 1, 1 << 19].map(|limit| fits(&long, limit)), [false, true]);
        // A token may take any amount of white space.
        assert_eq!(fits(&format!("<e>{}", " ".repeat(1 << 20)), 1), !flags.is_empty());
    }
}
