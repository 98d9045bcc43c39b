//! Chooses the profile, which `src/profile.rs` describes, and the backends that go with it.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=WORDCACHE_PROFILE");
    println!("cargo::rerun-if-env-changed=WORDCACHE_BACKEND");
    println!("cargo::rustc-check-cfg=cfg(small, vectors, x86, neon, no_avx2, no_avx512)");
    let small = match env::var("WORDCACHE_PROFILE").unwrap_or_default().as_str() {
        "small" => true,
        "fast" => false,
        "" => targets_a_microcontroller(),
        other => {
            return println!("cargo::error=WORDCACHE_PROFILE is {other:?}: use `small` or `fast`");
        }
    };
    // This lets a benchmark measure what a CPU with narrower vectors would run.
    let (no_avx2, no_avx512) = match env::var("WORDCACHE_BACKEND").unwrap_or_default().as_str() {
        "" => (false, false),
        "avx2" => (false, true),
        "sse2" => (true, true),
        other => {
            return println!("cargo::error=WORDCACHE_BACKEND is {other:?}: use `avx2` or `sse2`");
        }
    };
    let vectors = !small && has_vectors();
    for (name, on) in [
        ("small", small),
        ("vectors", vectors),
        ("x86", vectors && target("ARCH") == "x86_64"),
        ("neon", vectors && target("ARCH") == "aarch64" && target("ENDIAN") == "little"),
        ("no_avx2", no_avx2),
        ("no_avx512", no_avx512),
    ] {
        if on {
            println!("cargo::rustc-cfg={name}");
        }
    }
}

fn target(key: &str) -> String {
    env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default()
}

/// Whether `wide` has 128-bit vectors for the target. Miri gets plain integers.
fn has_vectors() -> bool {
    let usable = |feature| match feature {
        "sse2" | "simd128" => true,
        "neon" => target("ARCH") == "aarch64",
        _ => false,
    };
    env::var_os("CARGO_CFG_MIRI").is_none() && target("FEATURE").split(',').any(usable)
}

/// WASM can have no operating system either, but it runs on a large CPU.
fn targets_a_microcontroller() -> bool {
    ["none", "espidf", "nuttx"].contains(&target("OS").as_str())
        && target("POINTER_WIDTH") == "32"
        && target("ARCH") != "wasm32"
}
