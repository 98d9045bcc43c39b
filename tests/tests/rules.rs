//! Each set of rules, and the proof of whole words, against a regex engine on every short string.

use std::collections::BTreeSet;
use std::thread;

use unicode_normalization::UnicodeNormalization;
use wordcache_core::hooks::first_word_len;
use wordcache_core::rules::Pattern;
use wordcache_core::{Cuts, Rules, TextPlan};
use wordcache_tests::patterns::{self, words};
use wordcache_tests::toy::strings;

/// Alphabets, each with the length up to which every string of it is tried. The first has a character
/// of every class, and the others reach further where the rules look further.
const ALPHABETS: [(&str, usize); 7] = [
    (
        "aZs1 \t\n\r'/.\u{1}\u{B}\u{A0}\u{2003}\u{3000}\u{2028}\u{85}яЖ中あ，\u{301}\u{3099}ก\u{E31}٣ſ🙂",
        3,
    ),
    ("aZ1 \t\n'/.я中\u{A0}", 4),
    ("a1 \n./", 6),
    ("lL'e. ", 5),
    ("aZ中，\u{E31}", 6),
    ("か\u{3099} 1・=\u{338}", 4),
    ("aZ ,'é÷Éաბ가", 4),
];

/// Where the words of these parts end, in the parts together.
fn word_ends(pattern: Pattern, parts: &[&str]) -> BTreeSet<usize> {
    let lengths = parts.iter().flat_map(|part| words(pattern, part)).map(str::len);
    lengths.scan(0, |end, len| Some(*end + len).inspect(|&new| *end = new)).collect()
}

/// The words of a chunk, if we prove them.
fn proved<'t>(rules: &Rules, mut chunk: &'t str) -> Option<Vec<&'t str>> {
    let mut words = Vec::new();
    while !chunk.is_empty() {
        let word;
        (word, chunk) = chunk.split_at(first_word_len(rules, chunk)?);
        words.push(word);
    }
    Some(words)
}

/// Checks each cut alone and all together. A cut that the filter allowed may be inside a word.
fn check(pattern: Pattern, plan: TextPlan<'_>, text: &str, inside_words: bool) -> usize {
    let chunks: Vec<_> = plan.chunks(text).collect();
    let whole = word_ends(pattern, &[text]);
    let with = |cuts: &[usize]| {
        whole.iter().chain(cuts.iter().filter(|_| inside_words)).copied().collect()
    };
    let cuts: Vec<usize> = chunks.iter().skip(1).map(|chunk| chunk.start).collect();
    for &cut in &cuts {
        let found = word_ends(pattern, &[&text[..cut], &text[cut..]]);
        assert!(found == with(&[cut]), "{pattern:?}: {:?} ¦ {:?}", &text[..cut], &text[cut..]);
    }
    if cuts.len() > 1 {
        let parts: Vec<&str> = chunks.into_iter().map(|chunk| &text[chunk]).collect();
        assert!(word_ends(pattern, &parts) == with(&cuts), "{pattern:?}: {parts:?}");
    }
    cuts.len()
}

fn every_short_string(ours: Pattern, theirs: Pattern) {
    let (rules, nfc_rules) = (ours.rules(false), ours.rules(true));
    let nothing_spans = Cuts::build([0; 48], [""], []).unwrap();
    let (mut cuts, mut proofs, mut count) = (0, 0, 0);
    for text in ALPHABETS.iter().flat_map(|&(alphabet, longest)| strings(alphabet, longest)) {
        cuts += check(theirs, TextPlan::new(&rules), &text, false);
        if let Some(found) = proved(&rules, &text) {
            assert_eq!(found, words(theirs, &text), "{ours:?}");
            proofs += 1;
        }
        count += 1;
        if !text.is_ascii() {
            check(theirs, TextPlan::new(&rules).with_cuts(&nothing_spans), &text, true);
            // NFC leaves alone the text that we prove, and the characters on both sides of a cut in a word.
            let normal: String = text.nfc().collect();
            assert!(proved(&nfc_rules, &text).is_none() || normal == text, "{text:?}");
            let plan = TextPlan::new(&nfc_rules).with_cuts(&nothing_spans);
            let parts: Vec<String> =
                plan.chunks(&text).map(|chunk| text[chunk].nfc().collect()).collect();
            assert_eq!(parts.concat(), normal);
            assert!(
                !parts.windows(2).any(|pair| pair[0].ends_with('か') && pair[1].starts_with('が'))
            );
        }
    }
    assert!(cuts > count / 2 && proofs > count * 3 / 4, "{ours:?}: {cuts} and {proofs} of {count}");
}

#[test]
fn every_cut_is_sound_and_every_proved_word_is_a_match() {
    thread::scope(|scope| {
        for pattern in patterns::ALL {
            scope.spawn(move || every_short_string(pattern, pattern));
        }
        scope.spawn(|| every_short_string(Pattern::Cl100k, Pattern::Llama3));
    });
}

#[test]
fn nfc_keeps_the_characters_on_both_sides_of_a_cut_that_the_filter_allowed() {
    let (rules, nothing_spans) =
        (Pattern::Qwen35.rules(true), Cuts::build([0; 48], [""], []).unwrap());
    let cuts = |plan: TextPlan<'_>, text: &str| -> BTreeSet<usize> {
        plan.chunks(text).map(|chunk| chunk.end).collect()
    };
    let (plan, mut count) = (TextPlan::new(&rules), 0);
    for any in ('\0'..'\u{3500}').chain('\u{FE00}'..='\u{FFFF}') {
        for text in
            [format!("ก\u{E48}{any}อ"), format!("たた{any}\u{3099}"), format!("中{any}\u{334}")]
        {
            for &cut in cuts(plan.with_cuts(&nothing_spans), &text).difference(&cuts(plan, &text)) {
                let (left, right) = text.split_at(cut);
                assert_eq!(left.nfc().last(), left.chars().last(), "{text:?}");
                assert_eq!(right.nfc().next(), right.chars().next(), "{text:?}");
                count += 1;
            }
        }
    }
    assert!(count > 5000, "{count}");
}

#[test]
fn long_numbers_are_cut_only_between_their_groups() {
    for pattern in patterns::ALL {
        let (rules, mut cuts) = (pattern.rules(false), 0);
        for (indent, len) in (50..66).chain([0]).flat_map(|at| (1..16).map(move |len| (at, len))) {
            for (before, after) in [("", ""), ("x", "٣"), ("٣", "."), ("²", "\u{301}"), ("é", "7٣")]
            {
                let text = format!("{}{before}{}{after}", "-".repeat(indent), "7".repeat(len));
                check(pattern, TextPlan::new(&rules), &text, false);
            }
        }
        for indent in 0..3 {
            let text = "x".repeat(indent) + &"7".repeat(400);
            cuts += check(pattern, TextPlan::new(&rules), &text, false);
        }
        assert_eq!(cuts > 390, pattern != Pattern::Gpt2, "{pattern:?}");
    }
}

/// The search for the last cut starts some way before the end, where it knows nothing of what came before.
#[test]
fn the_last_cut_is_one_that_the_whole_text_has() {
    let (nothing_spans, mut found) = (Cuts::build([0; 48], [""], []).unwrap(), 0);
    for pattern in [Pattern::Gpt2, Pattern::Cl100k, Pattern::O200k, Pattern::DeepSeek] {
        let rules = pattern.rules(false);
        let plan = TextPlan::new(&rules).with_cuts(&nothing_spans);
        for (start, run) in strings("aZ1 '中.", 2)
            .iter()
            .flat_map(|start| ["7", "中", "ก", "s", "Z"].map(|run| (start, run)))
        {
            for text in
                (45..75).map(|bytes| format!("\u{1}{start}{}Za", run.repeat(bytes / run.len())))
            {
                let Some(cut) = plan.last_cut(&text[..text.len() - 2]) else { continue };
                assert!(
                    plan.chunks(&text).any(|chunk| chunk.end == cut),
                    "{pattern:?}: {cut} in {text:?}"
                );
                found += 1;
            }
        }
    }
    assert!(found > 20_000, "{found}");
}

#[test]
fn a_string_gets_the_same_cuts_at_every_offset_around_the_edge_of_a_block() {
    let nothing_spans = Cuts::build([0; 48], [""], []).unwrap();
    let plain = patterns::ALL.map(|pattern| pattern.rules(false));
    for rules in plain.into_iter().chain([Pattern::DeepSeek.rules(true)]) {
        let plan = TextPlan::new(&rules).with_cuts(&nothing_spans);
        for text in strings(ALPHABETS[1].0, 3).into_iter().chain(strings("a中，\u{301} ", 5)) {
            // The digits before it give one cut for each two bytes, so the splitter also stops and goes on.
            let cuts = |before: &str, offset: usize| -> Vec<usize> {
                let padded = format!("{before}{}{text}", "\0".repeat(offset - before.len()));
                plan.chunks(&padded).filter_map(|chunk| chunk.end.checked_sub(offset)).collect()
            };
            let expected = cuts("", 8);
            for offset in 48..=66 {
                assert_eq!(cuts("", offset), expected, "{text:?} at {offset}");
                assert_eq!(cuts(&" 1".repeat(20), offset), expected, "{text:?} at {offset}");
            }
        }
    }
}

/// Georgian letters are small ones only since Unicode 11. Before that they were caseless, as Arabic ones are.
#[test]
fn a_word_of_georgian_is_proved_only_if_its_case_makes_no_difference() {
    let mut proofs = 0;
    for (pattern, rules) in patterns::ALL.map(|pattern| (pattern, pattern.rules(false))) {
        for text in strings("ბaZ ,'中", 5) {
            let Some(found) = proved(&rules, &text) else { continue };
            let as_caseless: Vec<_> = found.iter().map(|word| word.replace('ბ', "ب")).collect();
            assert_eq!(as_caseless, words(pattern, &text.replace('ბ', "ب")), "{pattern:?}");
            proofs += usize::from(text.contains('ბ'));
        }
    }
    assert!(proofs > 40_000, "{proofs}");
}

#[test]
fn a_character_after_a_small_letter_is_taken_into_its_word_only_as_the_patterns_take_it() {
    for (pattern, rules) in [Pattern::Gpt2, Pattern::O200k, Pattern::DeepSeek]
        .map(|pattern| (pattern, pattern.rules(true)))
    {
        for text in ('\0'..'\u{1200}').chain('\u{A000}'..'\u{E000}').map(|c| format!(" a{c}{c}b,"))
        {
            if let Some(found) = proved(&rules, &text) {
                assert_eq!(found, words(pattern, &text), "{pattern:?}");
                assert_eq!(text.nfc().collect::<String>(), text);
            }
        }
    }
}

#[test]
fn every_character_that_we_know_is_of_the_kind_that_the_patterns_see() {
    let mut known = 0;
    for character in ('\0'..'\u{20000}')
        .filter(|c| !matches!(c, '\u{3500}'..'\u{4D00}' | '\u{4F00}'..'\u{9F00}'))
    {
        let text = format!(
            "a{character}a 1{character}.{character}A{character}{character} \t{character}'{character}"
        );
        for pattern in [Pattern::Gpt2, Pattern::O200k, Pattern::Kimi, Pattern::DeepSeek] {
            static RULES: std::sync::LazyLock<[Rules; 10]> =
                std::sync::LazyLock::new(|| patterns::ALL.map(|pattern| pattern.rules(false)));
            let rules = &RULES[patterns::ALL.iter().position(|&known| known == pattern).unwrap()];
            if let Some(found) = proved(rules, &text) {
                assert_eq!(found, words(pattern, &text), "{pattern:?}");
                known += 1;
            }
        }
    }
    assert!(known > 4 * 15_000, "{known}");
}
