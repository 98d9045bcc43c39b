//! Linked but never run: its growth with each feature is the size of that part of the API.

#![no_std]
#![no_main]

use core::hint::black_box;

use cortex_m as _;

/// Each public call once, as a function of its own.
#[cfg(feature = "words")]
fn link_the_api() {
    use wordcache_core::{IdSink, Lookup};
    type Cache = wordcache_core::Cache<'static, u16>;
    type Model = fn(&[u8], &mut IdSink<'_, u16>) -> Result<(), ()>;

    black_box::<fn(_, _) -> _>(Cache::new);
    black_box::<for<'a> fn(&'a Cache, &[u8]) -> Option<&'a [u16]>>(Cache::get);
    black_box::<fn(&mut Cache, &[u8], &[u16]) -> bool>(|cache, word, ids| {
        match cache.lookup(word) {
            Lookup::Hit(ids) => ids.is_empty(),
            Lookup::Miss(place) => place.insert(ids),
        }
    });
    black_box::<fn(_, _, _, Model) -> _>(Cache::get_or_compute);
    black_box::<fn(_, _)>(IdSink::<u16>::extend_from_slice);
    black_box::<fn(_, _, _) -> _>(Cache::insert);
    black_box::<fn(_)>(Cache::clear);
    black_box::<fn(&Cache, fn((&[u8], &[u16])))>(|cache, visit| cache.iter().for_each(visit));
    #[cfg(feature = "batch")]
    {
        type Spans = core::iter::FromFn<fn() -> Option<core::ops::Range<usize>>>;
        black_box::<fn(_, Spans) -> _>(wordcache_core::Batch::new);
        black_box::<fn(_, &'static mut wordcache_core::Batch<'static, Spans>, _, Model) -> _>(
            Cache::encode,
        );
    }
    // Not measured, but linked to show that it cannot panic either.
    #[cfg(feature = "rest")]
    {
        use wordcache_core::{Borrowed, Cuts, Image, Joiner, Merges, Rules, TextPlan};
        type Filter = Cuts<&'static [u8]>;
        type Next<T> = core::iter::FromFn<fn() -> Option<T>>;
        black_box::<fn(&'static mut [u8], Next<&'static [u8]>, Next<char>) -> _>(Cuts::build);
        black_box::<fn(_) -> _>(Filter::from_bytes);
        black_box::<fn(&Filter, &[u8], fn(&[u8]))>(|cuts, word, visit| {
            cuts.pieces(word).for_each(visit);
        });
        black_box::<fn(_, _) -> _>(|groups, spill| {
            Cache::with_buffers(Borrowed::new(groups, spill), black_box(0))
        });
        black_box::<fn(_, Next<(&'static [u8], &'static [u16])>)>(Cache::extend);
        black_box::<fn(_, Next<u16>)>(IdSink::<u16>::extend);

        type Tokenizer = fn(core::ops::Range<usize>, &mut IdSink<'_, u16>) -> Result<(), ()>;
        black_box::<fn(_, _, _, _, &'static mut &'static mut [u16], Tokenizer) -> _>(
            Cache::encode_text,
        );
        black_box::<fn(&TextPlan<'_>, &str, fn(_))>(|plan, text, visit| {
            plan.chunks(text).for_each(visit)
        });
        black_box::<fn(&TextPlan<'_>, &str) -> _>(|plan, text| plan.last_cut(text));

        type Frozen = Image<&'static [u8]>;
        black_box::<fn(_, _) -> _>(Frozen::open);
        black_box::<fn(&'static Frozen) -> _>(TextPlan::from_image);
        black_box::<fn(&Frozen, &[u8], &mut [u64], fn(u32))>(|image, word, scratch, visit| {
            image
                .get(word)
                .into_iter()
                .flatten()
                .chain(image.merge(word, scratch).into_iter().flatten())
                .for_each(visit);
            image.iter().for_each(|(_, ids)| ids.for_each(visit));
        });

        type Pieces = Joiner<&'static mut [u8]>;
        type Encode = fn(&str) -> Result<(), ()>;
        black_box::<fn(_, _, fn(&str) -> Option<usize>, Encode) -> _>(Pieces::push);
        black_box::<fn(_, Encode) -> _>(Pieces::finish);
        black_box::<fn(&'static Filter, &'static Merges<&[u8]>) -> _>(|cuts, merges| {
            TextPlan::new(&Rules::O200K).with_cuts(cuts).with_merges(merges)
        });
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    loop {
        #[cfg(feature = "words")]
        link_the_api();
        black_box(());
    }
}

/// Calls a function that does not exist, so the link fails if anything can panic.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn the_core_must_not_panic() -> !;
    }
    the_core_must_not_panic()
}
