fn main() {
    // The firmware's build script supplies `memory.x`.
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
}
