//! Counts instructions and stack. Run it under `qemu-system-arm -icount shift=6`, where the clock
//! advances by a fixed step for each instruction. A micro:bit also needs
//! `-global nrf51-soc.flash-size=524288`.

#![no_std]
#![no_main]

use core::hint::black_box;

use cortex_m::peripheral::{SYST, syst::SystClkSource};
use firmware::IMAGE;
use firmware::tokenizer::{Unsupported, spans};
use footprint::VOCABULARY;
use semihosting::{println, process};
use wordcache_core::{Batch, Cache, IdSink, Lookup, Scratch, Storage, TextPlan};

const MAX_STACK: usize = 1024;

static TEXT: &[u8] = firmware::TEXT.as_bytes();

/// Ticks while `job` runs. It must take under 2^24 of them.
#[inline(never)]
fn ticks(job: &mut dyn FnMut()) -> u64 {
    let start = SYST::get_current();
    job();
    (start.wrapping_sub(SYST::get_current()) & 0xFF_FFFF).into()
}

struct Clock {
    overhead: u64,
    ticks_per_million: u64,
}

impl Clock {
    fn calibrate(mut syst: SYST) -> Self {
        syst.set_clock_source(SystClkSource::Core);
        syst.set_reload(0xFF_FFFF);
        syst.clear_current();
        syst.enable_counter();
        // SAFETY: the loop only counts down a register of its own, in two instructions a turn.
        let mut million =
            || unsafe { core::arch::asm!("2: subs {0}, #1", "bne 2b", inout(reg) 500_000 => _) };
        Self { ticks_per_million: ticks(&mut million), overhead: ticks(&mut || ()) }
    }

    fn count(&self, mut job: impl FnMut()) -> u64 {
        ticks(&mut job).saturating_sub(self.overhead) * 1_000_000 / self.ticks_per_million
    }
}

/// The most stack that `job` used, found by painting the stack below this frame.
#[inline(never)]
fn stack_used(job: &mut dyn FnMut()) -> usize {
    const PAINT: u32 = 0xCAFE_F00D;
    let top = cortex_m::register::msp::read() as *mut u32;
    let mut depth = MAX_STACK / 2;
    // SAFETY: 2 KiB below the stack pointer is free RAM, and no interrupt is enabled.
    unsafe {
        for word in 1..depth + 1 {
            top.sub(word).write_volatile(PAINT);
        }
        job();
        while top.sub(depth).read_volatile() == PAINT {
            depth -= 1;
        }
    }
    4 * depth
}

struct Discard;

impl Extend<u16> for Discard {
    fn extend<T: IntoIterator<Item = u16>>(&mut self, ids: T) {
        ids.into_iter().for_each(|id| _ = black_box(id));
    }
}

/// One id for every four bytes, at next to no cost.
fn trivial_model(word: &[u8], ids: &mut IdSink<'_, u16>) -> Result<(), Unsupported> {
    ids.extend_from_slice(&[0; 16][..word.len().div_ceil(4).min(16)]);
    Ok(())
}

fn whole_text(clock: &Clock, cache: &mut Cache<'_, u16>) {
    let mut words = spans(TEXT).peekable();
    let mut uncached = 0;
    while words.peek().is_some() {
        let model = |span| VOCABULARY.encode_word(&TEXT[span], &mut Discard).unwrap();
        uncached += clock.count(|| words.by_ref().take(50).for_each(model));
    }
    println!("instructions for {} bytes, uncached: {uncached}", TEXT.len());
    for pass in ["cold", "warm"] {
        let (mut batch, mut cached) = (Batch::new(TEXT, spans(TEXT)), 0);
        while !batch.is_done() {
            cached += clock.count(|| {
                cache
                    .encode(&mut batch, &mut [0; 64], |word, ids| VOCABULARY.encode_word(word, ids))
                    .unwrap();
            });
        }
        println!("instructions for {} bytes, {pass} cache: {cached}", TEXT.len());
    }
}

/// The text as prompts of 30 words, with single spaces between them.
fn prompts(mut each: impl FnMut(&str)) {
    let mut words = firmware::TEXT.split_ascii_whitespace().peekable();
    while words.peek().is_some() {
        let (mut prompt, mut len) = ([b' '; 400], 0);
        for word in words.by_ref().take(30) {
            prompt[len..len + word.len()].copy_from_slice(word.as_bytes());
            len += word.len() + 1;
        }
        each(str::from_utf8(&prompt[..len - 1]).unwrap());
    }
}

/// Each prompt is the first after a boot, so all that a boot must set up is counted.
fn cold_boots(clock: &Clock, memory: &mut [u8], scratch: &mut Scratch) {
    let (mut count, mut totals) = (0, [0; 5]);
    prompts(|prompt| {
        let mut through = |plan: fn() -> TextPlan<'static>, memory: &mut [u8]| {
            clock.count(|| {
                let (mut cache, mut out) = (Cache::<u16>::new(memory, 1).unwrap(), [0; 200]);
                let model = |span, ids: &mut IdSink<'_, u16>| VOCABULARY.encode(&prompt[span], ids);
                cache.encode_text(&plan(), prompt, scratch, &mut &mut out[..], model).unwrap();
            })
        };
        let frozen = || TextPlan::from_image(&IMAGE).unwrap();
        let costs = [
            clock.count(|| VOCABULARY.encode(prompt, &mut Discard).unwrap()),
            through(frozen, &mut []),
            through(frozen, memory),
            through(|| TextPlan::from_image(&IMAGE).unwrap().without_merges(), &mut []),
            through(|| TextPlan::new(&wordcache_core::Rules::GPT2), memory),
        ];
        totals.iter_mut().zip(costs).for_each(|(total, cost)| *total += cost);
        count += 1;
    });
    let [bare, alone, both, words, live] = totals.map(|total| total / count);
    println!("instructions for 30 words from a cold boot, with the tokenizer alone: {bare}");
    println!(
        "  with the image: {alone}, with a cache beside it: {both}, without its merges: {words}"
    );
    println!("  with only the cache: {live}");

    let found = spans(TEXT).map(|span| &TEXT[span]).filter(|word| IMAGE.get(word).is_some());
    let (words, total) = found.fold((0, 0), |(words, total), word| {
        (words + 1, total + clock.count(|| _ = black_box(IMAGE.get(black_box(word)))))
    });
    println!("instructions for a hit in the image: {}", total / words);
}

/// Looks a word up and inserts it if it misses. Returns whether it hit, and the instructions.
fn visit(clock: &Clock, cache: &mut Cache<'_, u16>, word: &[u8]) -> (bool, u64) {
    let mut hit = true;
    let count = clock.count(|| {
        if let Lookup::Miss(place) = cache.lookup(word) {
            hit = !place.insert(&[1, 2]);
        }
    });
    (hit, count)
}

fn single_words(clock: &Clock, cache: &mut Cache<'_, u16>) {
    cache.clear();
    let mut totals = [(0, 0); 2];
    for span in spans(TEXT) {
        let (hit, count) = visit(clock, cache, &TEXT[span]);
        let (words, total) = &mut totals[usize::from(hit)];
        (*words, *total) = (*words + 1, *total + count);
    }
    let [miss, hit] = totals.map(|(words, total)| total / words);
    println!("instructions for a hit: {hit}, for a miss and its insert: {miss}");

    // An insert does the most work when it must clear many small records, all of them warm.
    for (name, len) in [("a 12-byte word", 12), ("the longest word", 800)] {
        let mut worst = 0;
        for n in 0..6000u16 {
            let word = if n % 97 == 0 { &TEXT[n.into()..][..len] } else { &n.to_le_bytes() };
            worst = worst.max(visit(clock, cache, word).1);
            visit(clock, cache, word);
        }
        println!("instructions for the worst insert of up to {name}: {worst}");
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut STORAGE: Storage<8192> = Storage::EMPTY;
    static mut SCRATCH: Scratch = Scratch::EMPTY;
    let clock = Clock::calibrate(cortex_m::Peripherals::take().unwrap().SYST);

    // In a cache this small the deepest calls, those that evict, are sure to run.
    let stack = stack_used(&mut || {
        let mut cache = Cache::<u16>::new(&mut STORAGE[..1024], 1).unwrap();
        let mut batch = Batch::new(TEXT, spans(TEXT));
        while !batch.is_done() {
            cache.encode(&mut batch, &mut [0; 16], trivial_model).unwrap();
        }
        for span in spans(TEXT) {
            cache.get_or_compute(&TEXT[span], &mut [0; 16], trivial_model).unwrap();
        }
    });
    println!("bytes of stack, with the cache and the batch on it: {stack}");
    assert!(stack <= MAX_STACK);

    cold_boots(&clock, &mut STORAGE[..4096], SCRATCH);
    let mut cache = Cache::new(STORAGE, 1).unwrap();
    whole_text(&clock, &mut cache);
    single_words(&clock, &mut cache);
    process::exit(0)
}
