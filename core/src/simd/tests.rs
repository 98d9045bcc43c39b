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

#[test]
fn a_masked_block_hashes_like_the_exact_word() {
    for cpu in each_cpu() {
        for len in 0..=BLOCK {
            let (keys, block) = (bytemuck::must_cast(varied(99)), varied(len));
            let sum =
                dispatch!(cpu, |backend| backend.masked_nh(&keys, &block, mask(len).unwrap()));
            let padded = core::array::from_fn(|at| if at < len { block[at] } else { 0 });
            assert_eq!(sum, nh(&keys, parts(&padded)));
        }
    }
    assert_eq!(mask(BLOCK + 1), None);
}

#[cfg(x86)]
#[test]
fn avx2_is_used_where_the_cpu_has_it() {
    use std::is_x86_feature_detected as has;
    assert_eq!(x86::Avx2::detect().is_some(), has!("avx2") && has!("bmi1") && has!("bmi2"));
}
