//! cl100k as a WASM module with no imports: an image, a live cache, and a splitter for what those leave.
//!
//! `js/tokenizer.ts` drives it. A text comes in pieces, so that memory does not grow with its length.

mod words;

use std::cell::RefCell;
use std::convert::Infallible;

use static_cell::ConstStaticCell;
use wordcache_core::{Cache, Fingerprint, Image, Scratch, Storage, TextPlan};

/// So that each bucket of the image is one line of the CPU's cache.
#[repr(C, align(64))]
struct Aligned<T: ?Sized>(T);

static IMAGE: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/image")));
const FINGERPRINT: Fingerprint = include!(concat!(env!("OUT_DIR"), "/fingerprint.rs"));
static LENGTHS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/lengths"));

static STORAGE: ConstStaticCell<Storage<{ 2 << 20 }>> = ConstStaticCell::new(Storage::EMPTY);
static SCRATCH: ConstStaticCell<Scratch> = ConstStaticCell::new(Scratch::EMPTY);

struct Tokenizer {
    image: Image<&'static [u8]>,
    cache: Cache<'static>,
    scratch: &'static mut Scratch,
    merging: Vec<u64>,
    /// Its first `held` bytes came after the last cut, and wait for the next piece.
    text: Vec<u8>,
    held: usize,
    ids: Vec<u32>,
}

thread_local!(static TOKENIZER: RefCell<Option<Tokenizer>> = const { RefCell::new(None) });

fn with<R>(job: impl FnOnce(&mut Tokenizer) -> R) -> R {
    TOKENIZER.with_borrow_mut(|tokenizer| job(tokenizer.as_mut().expect("`init` comes first")))
}

/// Opens the image, and says whether it is whole. Call it once, with a random seed: WASM has no source
/// of its own.
#[unsafe(no_mangle)]
pub extern "C" fn init(seed: u64) -> bool {
    let Ok(image) = Image::open(&IMAGE.0, FINGERPRINT) else { return false };
    let cache = Cache::new(STORAGE.take(), seed).expect("a valid budget");
    let (scratch, (merging, text, held, ids)) = (SCRATCH.take(), Default::default());
    TOKENIZER.set(Some(Tokenizer { image, cache, scratch, merging, text, held, ids }));
    true
}

/// How many bytes of the text so far wait for a cut.
#[unsafe(no_mangle)]
pub extern "C" fn held() -> usize {
    with(|tokenizer| tokenizer.held)
}

/// Forgets those bytes, to give up on a text.
#[unsafe(no_mangle)]
pub extern "C" fn abandon() {
    with(|tokenizer| tokenizer.held = 0)
}

/// Where the caller writes the next piece: whole UTF-8 characters, in up to `len` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn room(len: usize) -> *mut u8 {
    with(|Tokenizer { text, held, .. }| {
        text.resize(text.len().max(*held + len), 0);
        text[*held..].as_mut_ptr()
    })
}

/// Takes the `len` bytes that were written, and encodes as far as is sound. Returns the number of ids.
#[unsafe(no_mangle)]
pub extern "C" fn push(len: usize, is_last: bool) -> usize {
    with(|Tokenizer { image, cache, scratch, merging, text, held, ids }| {
        let plan = TextPlan::from_image(image).expect("the image has rules");
        let all =
            simdutf8::basic::from_utf8(&text[..*held + len]).expect("the caller writes UTF-8");
        let part = if is_last { all } else { &all[..plan.last_cut(all).unwrap_or(0)] };
        // No text has more ids than bytes.
        ids.resize(ids.len().max(part.len()), 0);
        let count = cache.encode_text(&plan, part, scratch, &mut &mut ids[..], |chunk, ids| {
            for word in words::of(&part[chunk]) {
                merging.resize(merging.len().max(3 * word.len()), 0);
                ids.extend(image.merge(word.as_bytes(), merging).expect("build.rs has checked"));
            }
            Ok::<_, Infallible>(())
        });
        let rest = part.len()..all.len();
        *held = rest.len();
        text.copy_within(rest, 0);
        count.expect("there is room")
    })
}

/// Where the last `push` left its ids.
#[unsafe(no_mangle)]
pub extern "C" fn ids() -> *const u32 {
    with(|tokenizer| tokenizer.ids.as_ptr())
}

/// The bytes of text that a token stands for, or 0 if there is no such token.
#[unsafe(no_mangle)]
pub extern "C" fn byte_length(id: usize) -> usize {
    LENGTHS.get(id).map_or(0, |&len| len.into())
}
