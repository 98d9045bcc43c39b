//! Chooses the profile, which `src/profile.rs` describes, and the backends that go with it.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=WORDCACHE_PROFILE");
    println!("cargo::rustc-check-cfg=cfg(small, vectors, x86)");
    let small = match env::var("WORDCACHE_PROFILE").unwrap_or_default().as_str() {
        "small" => true,
        "fast" => false,
        "" => targets_a_microcontroller(),
        other => {
            return println!("cargo::error=WORDCACHE_PROFILE is {other:?}: use `small` or `fast`");
        }
    };
    let vectors = !small && has_vectors();
    for (name, on) in
        [("small", small), ("vectors", vectors), ("x86", vectors && target("ARCH") == "x86_64")]
    {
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
