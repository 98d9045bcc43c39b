//! Tokenizes a text on a Cortex-M through an 8 KiB cache, with no allocator.

#![no_std]
#![no_main]

use cortex_m as _; // provides the critical section
use semihosting::{println, process};
use static_cell::ConstStaticCell;
use tokenizer::{HOST_IDS, TEXT};
use wordcache_core::{Batch, Cache, Storage};

/// All zeros, so it lands in `.bss` and costs no flash.
static STORAGE: ConstStaticCell<Storage<8192>> = ConstStaticCell::new(Storage::EMPTY);

/// Take this from a hardware generator if the text is untrusted.
const SEED: u64 = 0x5eed;

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut cache = Cache::<u16>::new(STORAGE.take(), SEED).unwrap();

    let mut batch = Batch::new(TEXT, tokenizer::spans(TEXT));
    let mut out = [0; 64];
    let mut total = 0;
    while !batch.is_done() {
        let written =
            cache.encode(&mut batch, &mut out, |word, ids| tokenizer::model(word, ids)).unwrap();
        assert_eq!(out[..written], HOST_IDS[total..][..written]); // use the ids here
        total += written;
    }
    assert_eq!(total, HOST_IDS.len());

    let stats = cache.stats();
    println!("{total} ids match the host's: {} hits, {} misses", stats.hits, stats.misses);
    process::exit(0)
}
