//! Finding a `tokenizer.json`, for the examples, tests and benchmarks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The `tokenizer.json` at this path, or else that of the Hugging Face model of this name,
/// which is downloaded to `target/hub` once.
pub fn tokenizer_file(path_or_name: &str) -> Result<PathBuf> {
    let path = Path::new(path_or_name);
    if path.is_dir() {
        return Ok(path.join("tokenizer.json"));
    }
    if path.exists() || path_or_name.ends_with(".json") {
        return Ok(path.into());
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../target/hub");
    let file = folder.join(format!("{}.json", path_or_name.replace(['/', '\\'], "--")));
    if !file.exists() {
        download(path_or_name, &folder, &file)
            .with_context(|| format!("{path_or_name:?} is no file, and downloading it failed"))?;
    }
    Ok(file)
}

fn download(name: &str, folder: &Path, file: &Path) -> Result<()> {
    let url = format!("https://huggingface.co/{name}/resolve/main/tokenizer.json");
    std::fs::create_dir_all(folder)?;
    let mut partial = tempfile::NamedTempFile::new_in(folder)?;
    std::io::copy(&mut ureq::get(&url).call()?.into_reader(), &mut partial)?;
    partial.persist(file)?;
    Ok(())
}
