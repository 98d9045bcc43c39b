//! Goes from text to ids on a Cortex-M, with an image in flash and no allocator.

#![no_std]
#![no_main]

use cortex_m as _; // provides the critical section
use firmware::{HOST_IDS, IMAGE, TEXT, tokenizer};
use semihosting::{println, process};
use static_cell::ConstStaticCell;
use wordcache_core::{Cache, Joiner, Scratch, Storage, TextPlan};

/// For words that are not in the image. Both are all zeros, so they land in `.bss` and cost no flash.
/// A device that reboots before such words come again can give the cache `&mut []` instead.
static STORAGE: ConstStaticCell<Storage<4096>> = ConstStaticCell::new(Storage::EMPTY);
static SCRATCH: ConstStaticCell<Scratch> = ConstStaticCell::new(Scratch::EMPTY);

/// Take this from a hardware generator if the text is untrusted.
const SEED: u64 = 0x5eed;

/// The most text that is held at once. It never has more ids than bytes.
const HELD: usize = 256;

#[cortex_m_rt::entry]
fn main() -> ! {
    let plan = TextPlan::from_image(&IMAGE).unwrap();
    let (mut cache, scratch) = (Cache::<u16>::new(STORAGE.take(), SEED).unwrap(), SCRATCH.take());

    let (mut out, mut total) = ([0; HELD], 0);
    let mut encode = |text: &str| {
        let written = cache.encode_text(&plan, text, scratch, &mut &mut out[..], |span, ids| {
            tokenizer::encode(&text[span], ids)
        });
        written.map(|written| {
            assert_eq!(out[..written], HOST_IDS[total..][..written]); // use the ids here
            total += written;
        })
    };
    // The text comes in pieces that end anywhere, as it would from a radio.
    let mut held = [0; HELD];
    let mut joiner = Joiner::new(&mut held[..]);
    for piece in TEXT.as_bytes().chunks(100) {
        joiner.push(piece, |text| plan.last_cut(text), &mut encode).unwrap();
    }
    joiner.finish(encode).unwrap();
    assert_eq!(total, HOST_IDS.len());

    let stats = cache.stats();
    println!("{total} ids match the host's: {} hits, {} misses", stats.hits, stats.misses);
    process::exit(0)
}
