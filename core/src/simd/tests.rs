//! Every backend against a byte loop.

use super::*;

fn each_cpu() -> [Cpu; Cpu::KINDS] {
    core::array::from_fn(Cpu::nth)
}

fn varied(seed: usize) -> Block {
    core::array::from_fn(|at| ((at + 1) * (seed + 1) * 0x9D % 251) as u8)
}

#[test]
fn tags_match_lane_by_lane() {
    let edges = [0, 1, 0x7F, 0x80, 0x81, 0xFF];
    for seed in 0..200 {
        let tags: [u8; 16] =
            core::array::from_fn(|lane| edges[usize::from(varied(seed)[lane]) % 6]);
        let lanes = |test: &dyn Fn(u8) -> bool| {
            (0..16).map(|lane| u16::from(test(tags[lane])) << lane).sum()
        };
        assert_eq!(Baseline::high_bits(&tags), lanes(&|tag| tag >= 0x80));
        assert_eq!(portable::Portable::high_bits(&tags), Baseline::high_bits(&tags));
        for (cpu, wanted) in each_cpu().into_iter().flat_map(|cpu| edges.map(|tag| (cpu, tag))) {
            assert_eq!(
                dispatch!(cpu, |backend| backend.match_tag(&tags, wanted)),
                lanes(&|tag| tag == wanted)
            );
        }
    }
}

#[test]
fn the_common_prefix_ends_at_the_first_difference() {
    for cpu in each_cpu() {
        for (at, bit) in (0..=BLOCK).flat_map(|at| [(at, 1), (at, 0x80)]) {
            let (a, mut b) = (varied(at), varied(at));
            b.iter_mut().skip(at).step_by(3).for_each(|byte| *byte ^= bit);
            assert_eq!(dispatch!(cpu, |backend| backend.common_prefix(&a, &b)), at);
        }
    }
}

fn line(seed: usize) -> Line {
    bytemuck::must_cast([varied(seed), varied(seed + 77)])
}

/// Bit `n` is `test(n)`.
fn bits(test: impl Fn(usize) -> bool) -> u64 {
    (0..LINE).map(|at| u64::from(test(at)) << at).sum()
}

#[test]
#[cfg_attr(small, ignore = "this profile hashes a byte at a time, and keeps no padded tail")]
fn words_are_padded_and_hashed_alike_up_to_the_end_of_the_text() {
    let (keys, bytes): ([u32; 8], _) = (bytemuck::must_cast(varied(99)), line(3));
    let nh = |word: &Block| {
        let part = |at: usize| u32::from_le_bytes(word.as_chunks().0[at]).wrapping_add(keys[at]);
        (0..4)
            .map(|at| u64::from(part(2 * at)) * u64::from(part(2 * at + 1)))
            .fold(0, u64::wrapping_add)
    };
    for (cpu, text_len) in
        each_cpu().into_iter().flat_map(|cpu| (0..=LINE).map(move |len| (cpu, len)))
    {
        // On the heap and exactly this long, so that a sanitizer sees a read past its end.
        let exact = bytes[..text_len].to_vec();
        let padded: Line = core::array::from_fn(|at| exact.get(at).copied().unwrap_or(0));
        assert_eq!(dispatch!(cpu, |backend| backend.padded_line(&exact)), padded);
        assert_eq!(dispatch!(cpu, |backend| backend.padded_block(&exact)), padded[..BLOCK]);
        let text = text::Text::new(&exact);
        for start in 0..=text_len {
            for len in [0, 1, 7, 16, 31, 32].map(|len| len.min(text_len - start)) {
                let mut expected = [0; BLOCK];
                expected[..len].copy_from_slice(&exact[start..][..len]);
                let word = dispatch!(cpu, |backend| backend.word_at(text.blocks(), start, len));
                assert_eq!(word, expected);
                assert_eq!(dispatch!(cpu, |backend| backend.nh(&keys, &word)), nh(&word));
            }
        }
    }
}

#[test]
fn four_words_in_a_line_are_treated_as_each_alone() {
    let halves: [Half; SET] = bytemuck::must_cast(core::array::from_fn::<_, 4, _>(line));
    let lens: [u32; SET] = core::array::from_fn(|word| (word as u32 * 7) % 33);
    let keys = [1, u32::MAX, 0x1234_5678, 0x9ABC_DEF0];
    for cpu in each_cpu() {
        let sums = dispatch!(cpu, |backend| backend.nh_of_set(&keys, &bytemuck::must_cast(halves)));
        assert_eq!(sums, halves.map(|half| nh_of_half(&keys, &half)));
        let lines: [Line; 4] = bytemuck::must_cast(halves);
        let dots = dispatch!(cpu, |backend| backend.dot_of_set(&keys, &lines));
        assert_eq!(dots, halves.map(|half| dot_of_half(&keys, &half)));
        for at in 0..4 * LINE {
            let mut other = lines;
            other.as_flattened_mut()[at] ^= 1 << (at % 8);
            assert_eq!(
                dispatch!(cpu, |backend| backend.same_halves(&lines, &other)),
                !(1 << (at / HALF))
            );
        }
        for (four, first) in (0..4).flat_map(|four| [(four, 0), (four, 16)]) {
            let joined = dispatch!(cpu, |backend| backend.join(four, |word| &halves[word]));
            assert_eq!(joined, line(four));
            let ends = dispatch!(cpu, |backend| backend.spread(four, &lens));
            assert_eq!(ends, core::array::from_fn(|at| lens[4 * four + at / HALF] as u8));
            let kept = dispatch!(cpu, |backend| backend.before::<false>(&joined, first, &ends));
            let keeps = |at: usize| first + ((at % HALF) as u8) < ends[at];
            assert_eq!(kept, core::array::from_fn(|at| joined[at] * u8::from(keeps(at))));
            let flipped = dispatch!(cpu, |backend| backend.before::<true>(&joined, first, &ends));
            assert_eq!(flipped, core::array::from_fn(|at| !joined[at] * u8::from(keeps(at))));
            let equal = dispatch!(cpu, |backend| backend.equal_bytes(&joined, &kept));
            let expected = bits(|at| joined[at] == kept[at]);
            assert_eq!(equal, [0, 16, 32, 48].map(|shift| (expected >> shift) as u16));
        }
    }
}

#[test]
fn lines_are_classified_and_matched_byte_by_byte() {
    let table: [u8; 256] = core::array::from_fn(|byte| (byte * 7 + byte / 16) as u8 % 16);
    for (cpu, seed) in each_cpu().into_iter().flat_map(|cpu| (0..99).map(move |seed| (cpu, seed))) {
        let bytes = line(seed).map(|byte| if seed % 3 == 0 { byte % 128 } else { byte + 5 });
        let classes = dispatch!(cpu, |backend| backend.classifier(&table)(&bytes));
        assert_eq!(classes, bytes.map(|byte| table[usize::from(byte)]));
        let inside = dispatch!(cpu, |backend| backend.in_range(&bytes, 0x70, 0xE9));
        assert_eq!(inside, bits(|at| (0x70..=0xE9).contains(&bytes[at])));

        let sets: RuleSets = core::array::from_fn(|place| varied(seed + place).as_chunks().0[0]);
        let near =
            [line(seed + 1).map(|byte| byte % 16), classes, line(seed + 2).map(|byte| byte % 16)];
        let allows = |at: usize, rule: usize| {
            (0..6).all(|place| {
                sets[place][usize::from(near.as_flattened()[60 + at + place])] >> rule & 1 == 1
            })
        };
        let cuts = dispatch!(cpu, |backend| backend.match_rules(&sets, &near));
        assert_eq!(cuts, bits(|at| (0..8).any(|rule| allows(at, rule))));

        for set in [0, cuts, inside, !cuts, u64::MAX] {
            let mut found = [0; LINE];
            dispatch!(cpu, |backend| backend.positions(set, 1000, &mut found));
            let expected = (0..64).filter(|at| set >> at & 1 == 1).map(|at| 1000 + at);
            assert!(expected.eq(found.into_iter().take(set.count_ones() as usize)));
        }
    }
}

#[test]
fn keys_match_whatever_their_values() {
    let entries =
        [5u64, 9, 5, 1 << 41 | 5, 0, 7, 4, 5].map(|key| ((key << 22) | (key % 999)).to_le_bytes());
    let entries: Line = bytemuck::must_cast(entries);
    for cpu in each_cpu() {
        let found =
            [5, 0, 6].map(|key| dispatch!(cpu, |backend| backend.match_keys::<22>(&entries, key)));
        assert_eq!(found, [0b1000_0101, 0b1_0000, 0]);
    }
}

#[cfg(all(x86, not(no_avx512)))]
#[test]
fn the_wide_backends_are_used_where_the_cpu_has_them() {
    use std::is_x86_feature_detected as has;
    assert_eq!(x86::Avx2::detect().is_some(), has!("avx2") && has!("bmi2"));
    assert_eq!(matches!(Cpu::detect(), Cpu::Avx512(_)), has!("avx512vbmi2"));
}
