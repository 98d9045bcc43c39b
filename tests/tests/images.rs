//! Making images of a `TextCache` and an `HfTokenizer`, and starting from them.

use serde_json::Value;
use tokenizers::EncodeOptions;
use wordcache::{
    HfTokenizer, Image, ImageError, PoolConfig, Rules, TextCache, TextCacheBuilder, TextCacheError,
};
use wordcache_tests::hf::text::Awkward;
use wordcache_tests::hf::text_cache::{around, load_both_0x};
use wordcache_tests::hf::{assert_same_ids, models};
use wordcache_tests::toy::{self, prose};

fn o200k() -> TextCacheBuilder {
    TextCacheBuilder::new(Rules::O200K)
}

fn file(tokens: &[&str]) -> String {
    models::llama3_file(tokens).to_string()
}

fn adapter(json: &str) -> HfTokenizer {
    HfTokenizer::new(tokenizers::from_str(json).unwrap())
}

/// Builds a cache around `tokenizers` 0.22 and one around 0.23.
fn over_0x(
    builder: impl Fn() -> TextCacheBuilder,
    json: &str,
) -> [Result<TextCache<String>, TextCacheError>; 2] {
    load_both_0x(json).map(|reference| around(builder(), &reference))
}

fn refusal(json: &str, image: &[u8]) -> Option<ImageError> {
    let error = HfTokenizer::with_image(json, image, PoolConfig::default()).err()?;
    let builder = || TextCacheBuilder::from_tokenizer_json_and_image(json, image).unwrap();
    let error = *error.downcast_ref().unwrap();
    for built in over_0x(builder, json) {
        assert_eq!(built.err(), Some(TextCacheError::Image(error)));
    }
    Some(error)
}

#[test]
fn a_small_budget_keeps_the_words_that_save_the_most() {
    let cold = toy::by_bytes(o200k());
    let image = cold.image_builder().unwrap().add_sample(&prose(1, 200_000)).build(8192).unwrap();
    assert!((8100..=8192).contains(&image.len()), "{}", image.len());
    // It has room for a fifth of the words. A live cache would keep no more on such short texts.
    let (warm, mut hits, mut all) = (toy::by_bytes(o200k().image(&image)), 0, 0);
    for seed in 2..50 {
        let before = warm.stats().words;
        warm.clear();
        warm.count(&prose(seed, 100)).unwrap();
        hits += warm.stats().words.hits - before.hits;
        all += warm.stats().words.hits + warm.stats().words.misses - before.hits - before.misses;
    }
    assert!(hits > all * 2 / 5, "{hits} of {all}");
}

#[test]
fn the_same_samples_give_the_same_bytes_in_any_order_and_on_any_load() {
    let (json, samples) =
        (file(&[" a", " t", "he", " the", "in"]), [prose(1, 9000), Awkward::new(1).text(900)]);
    let [one, other] = [[0, 1], [1, 0]].map(|order| {
        let tokenizer = adapter(&json);
        let mut builder = tokenizer.image_builder(&json).unwrap();
        order.iter().for_each(|&index| _ = builder.add_sample(&samples[index]));
        builder.build(100_000).unwrap()
    });
    assert!(one == other);
}

#[test]
fn a_running_cache_is_saved_and_what_was_cleared_is_not() {
    let running = toy::by_bytes(o200k());
    running.count(" a secret").unwrap();
    running.clear();
    let words = |cached: &TextCache<_>| {
        let mut builder = cached.image_builder().unwrap();
        let bytes = builder.add_cached_words().build(usize::MAX).unwrap();
        let image = Image::open(&bytes, builder.fingerprint()).unwrap();
        let mut words: Vec<_> =
            image.iter().map(|(word, _)| String::from_utf8(word.to_vec()).unwrap()).collect();
        words.sort();
        (words, bytes)
    };
    assert_eq!(words(&running).0, [""; 0]);
    running.count("one two").unwrap();
    let restarted = toy::by_bytes(o200k().image(words(&running).1));
    restarted.count(" three two").unwrap();
    assert_eq!(restarted.stats().words.hits, 1);
    assert_eq!(words(&restarted).0, [" three", " two", "a", "one"]);
}

#[test]
fn an_image_with_merges_serves_any_library_that_reads_its_file() {
    let (json, text) = (file(&[" a", " t", "he", " the", "中文"]), Awkward::new(2).text(3000));
    let image =
        adapter(&json).image_builder(&json).unwrap().add_sample(" the cat").build(1 << 20).unwrap();
    let ours = HfTokenizer::with_image(&json, &image, PoolConfig::default()).unwrap();
    assert_same_ids(&ours, " the cat", &EncodeOptions::default());
    assert_eq!((ours.stats().words.hits, ours.stats().words.misses), (2, 0));
    assert_same_ids(&ours, &text, &EncodeOptions::default());

    let builder = || TextCacheBuilder::from_tokenizer_json_and_image(&json, &image).unwrap();
    for (built, reference) in over_0x(builder, &json).into_iter().zip(load_both_0x(&json)) {
        let mut ids = Vec::new();
        built.unwrap().encode_into(&text, &mut ids).unwrap();
        assert!(ids == reference(&text, false).unwrap());
    }
}

#[test]
fn an_image_for_another_tokenizer_or_a_spoiled_one_is_refused() {
    let json = file(&["ab", "bc"]);
    let image =
        adapter(&json).image_builder(&json).unwrap().add_sample("abc").build(1 << 20).unwrap();
    assert_eq!(refusal(&json, &image), None);

    // The same vocabulary, with its merges in another order.
    let mut other: Value = serde_json::from_str(&json).unwrap();
    other["model"]["merges"].as_array_mut().unwrap().reverse();
    assert_eq!(refusal(&other.to_string(), &image), Some(ImageError::OtherTokenizer));
    // Given the wrong file, a running tokenizer still writes the ids of that file.
    let (running, other) = (adapter(&json), other.to_string());
    running.count("abc", &EncodeOptions::default()).unwrap();
    let saved = running.image_builder(&other).unwrap().add_cached_words().build(1 << 20).unwrap();
    let restarted = HfTokenizer::with_image(&other, saved, PoolConfig::default()).unwrap();
    assert_same_ids(&restarted, "abc", &EncodeOptions::default());
    assert_eq!(restarted.stats().words.hits, 1);

    assert_eq!(refusal(&json, &image[..image.len() - 1]), Some(ImageError::CutOff));
    assert_eq!(
        refusal(&json, &[&image[..99], b"!", &image[100..]].concat()),
        Some(ImageError::Damaged)
    );
    assert_eq!(refusal(&json, json.as_bytes()), Some(ImageError::NotAnImage));
}

#[test]
fn closures_with_no_file_are_told_apart_by_their_vocabulary_and_their_ids() {
    let (cached, sample) =
        (toy::by_bytes(o200k()), format!("a Q Q Q Q{}", toy::numbers(0..9999).replace('0', "x")));
    let image = cached.image_builder().unwrap().add_sample(&sample).build(999_999).unwrap();
    let refused = Some(TextCacheError::Image(ImageError::OtherTokenizer));
    // The fingerprint shows the first change, and only the image's own words show the second.
    for changed in [b'z', b'Q'] {
        let built = o200k().image(&image).build(move |text: &str, ids: &mut Vec<u32>| {
            ids.extend(text.bytes().map(|byte| u32::from(byte) + 256 * u32::from(byte == changed)));
            Ok::<_, ()>(())
        });
        assert_eq!(built.err(), refused);
    }
    let built = o200k()
        .vocabulary((0..=255).map(|byte| ([byte], byte.into())))
        .image(&image)
        .build(|text: &str, ids: &mut Vec<u32>| {
            ids.extend(text.bytes().map(u32::from));
            Ok::<_, ()>(())
        });
    assert_eq!(built.err(), refused);
}

/// Stored images are found by these, so they must never change.
#[test]
fn fingerprints_are_those_of_the_first_release_with_images() {
    let bpe = r#"{"version": "1.0", "added_tokens": [], "model": {"type": "BPE", "vocab": {"a": 0}, "merges": []},
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}}"#;
    let word_piece = r###"{"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "vocab": {"a": 0}, "unk_token": "a", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9}}"###;
    let vocabulary = (0..=255).map(|byte| ([byte], byte.into()));
    let found = [
        adapter(bpe).image_builder(bpe).unwrap().fingerprint(),
        adapter(word_piece).image_builder(word_piece).unwrap().fingerprint(),
        toy::by_bytes(o200k()).image_builder().unwrap().fingerprint(),
        toy::by_bytes(o200k().vocabulary(vocabulary)).image_builder().unwrap().fingerprint(),
    ];
    assert_eq!(
        found.map(|fingerprint| u128::from_le_bytes(fingerprint.0)),
        [
            0x09fd01b978ecb876d6ee640a800b4f76,
            0xe4f20fbdcddfcaddd4072c7f70b14c3c,
            0x4b8559a92b855b76313b3279c2ed1849,
            0x434cd34d2835b5a134521613b4f4f3c0
        ]
    );
}
