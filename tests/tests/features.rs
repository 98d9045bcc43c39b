//! What depending on `wordcache` turns on in a user's build. Other tests cannot see that, because
//! Cargo adds the features of the whole workspace together.

use std::process::Command;

/// One line for each package that `wordcache` needs with these arguments: its name, then its features.
fn packages(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--locked", "--package=wordcache", "--edges=normal", "--prefix=none"])
        .arg("--format={lib} {f}")
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_adapter_brings_the_regex_engine() {
    let packages = packages(&["--features=tokenizers"]);
    let tokenizers = packages.lines().find(|line| line.starts_with("tokenizers ")).unwrap();
    assert!(tokenizers.contains("regex"), "{tokenizers}");
}

#[test]
fn a_user_is_free_to_choose_the_features_of_quick_cache() {
    assert!(!packages(&["--all-features"]).contains("quick_cache"));
}
