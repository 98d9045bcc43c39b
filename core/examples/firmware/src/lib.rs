//! What the firmware has in flash.

#![no_std]
#![forbid(unsafe_code)]

pub mod tokenizer;

use wordcache_core::{Fingerprint, Image};

const FINGERPRINT: Fingerprint = include!(concat!(env!("OUT_DIR"), "/fingerprint.rs"));

/// The compiler checks the image, so the device spends nothing on that when it boots.
#[allow(long_running_const_eval, reason = "the checksum reads all of it")]
pub static IMAGE: Image<&[u8]> =
    match Image::open(include_bytes!(concat!(env!("OUT_DIR"), "/image")), FINGERPRINT) {
        Ok(image) => image,
        Err(_) => panic!("the image is damaged, or is for another tokenizer"),
    };

/// The text to tokenize.
pub static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/text.txt"));

/// Its ids, according to `bpe-openai` on the host.
pub static HOST_IDS: &[u16] = include!(concat!(env!("OUT_DIR"), "/host_ids.rs"));
