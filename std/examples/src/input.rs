//! Finding and reading texts.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A UTF-8 file exactly as it is, byte-order mark and line ends included.
pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {path:?} as UTF-8 text"))
}

/// The files in `folder` that end in `extension`, sorted.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot list {folder:?}"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// The repository's own prose and code.
pub fn own_files() -> Result<Vec<PathBuf>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = [(".", "md"), ("docs", "md"), ("core/src", "rs"), ("std/src", "rs")];
    let files = folders.map(|(folder, extension)| files_in(&root.join(folder), extension));
    Ok(files.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
