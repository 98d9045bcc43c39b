//! The texts and tokenizers to measure on.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tokenizers::Tokenizer;
use wordcache::OwnedCuts;
use wordcache_examples::{files_in, own_files, read_text};

/// The size of a document, unless a row says otherwise.
pub const DOCUMENT: usize = 10_000;

/// One file of the corpus.
pub struct Text {
    /// The file's name without `.txt`.
    pub name: String,
    /// Its content.
    pub content: String,
}

fn corpus_folder() -> Option<PathBuf> {
    // Cargo runs a benchmark in its package's folder, but the user typed a path from the root.
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(env::var_os("WORDCACHE_CORPUS")?))
}

/// The `.txt` files in `WORDCACHE_CORPUS`, or else the repository's own text.
pub fn corpus() -> Result<Vec<Text>> {
    let Some(folder) = corpus_folder() else {
        eprintln!("WORDCACHE_CORPUS is not set: using the repository's own text");
        let content = own_files()?.iter().map(|path| read_text(path)).collect::<Result<_>>()?;
        return Ok(vec![Text { name: "repository".into(), content }]);
    };
    let texts = texts_in(&folder)?;
    ensure!(!texts.is_empty(), "{folder:?} has no .txt file with text in it");
    Ok(texts)
}

/// The texts in the corpus's folder `everyday`, if it has one: traffic that is not prose in a major script.
pub fn everyday() -> Result<Vec<Text>> {
    let folder = corpus_folder().map(|corpus| corpus.join("everyday"));
    folder.filter(|folder| folder.is_dir()).map_or(Ok(Vec::new()), |folder| texts_in(&folder))
}

fn texts_in(folder: &Path) -> Result<Vec<Text>> {
    let mut texts = Vec::new();
    for path in files_in(folder, "txt")? {
        let name =
            path.file_stem().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        texts.push(Text { name, content: read_text(&path)? });
    }
    texts.retain(|text| !text.content.is_empty());
    Ok(texts)
}

/// Cuts a text into documents of about `size` bytes, before a space where one is near.
pub fn documents(mut text: &str, size: usize) -> Vec<&str> {
    let mut documents = Vec::new();
    while !text.is_empty() {
        let least = text.ceil_char_boundary(size);
        let space = text[least..].bytes().take(size.min(64)).position(|byte| byte == b' ');
        let (document, rest) = text.split_at(least + space.unwrap_or(0));
        documents.push(document);
        text = rest;
    }
    documents
}

/// The file of a tokenizer: a public one from the hub, or else `NAME.json` in
/// `WORDCACHE_TOKENIZERS`, which defaults to the folder `tokenizers` beside the corpus.
pub fn tokenizer_file(name: &str) -> Result<PathBuf> {
    let owner = match name {
        "gpt2" => "openai-community",
        "SmolLM2-135M-Instruct" => "HuggingFaceTB",
        "bert-base-uncased" | "bert-base-multilingual-cased" => "google-bert",
        "t5-small" => "google-t5",
        "xlm-roberta-base" => "FacebookAI",
        "ModernBERT-base" => "answerdotai",
        _ => {
            let beside = || Some(corpus_folder()?.join("../tokenizers"));
            let folder = env::var_os("WORDCACHE_TOKENIZERS").map(PathBuf::from).or_else(beside);
            let folders = folder.into_iter().flat_map(|folder| [folder.join("shapes"), folder]);
            return folders
                .map(|folder| folder.join(format!("{name}.json")))
                .rfind(|file| file.exists())
                .context(format!("no {name}.json in WORDCACHE_TOKENIZERS"));
        }
    };
    #[cfg(feature = "hub")]
    return wordcache_examples::tokenizer_file(&format!("{owner}/{name}"));
    #[cfg(not(feature = "hub"))]
    anyhow::bail!("downloading {owner}/{name} needs the feature `hub`");
}

/// Loads a tokenizer afresh, with its own caches cold.
pub fn tokenizer(name: &str) -> Result<Tokenizer> {
    tokenizers::from_file(tokenizer_file(name)?).map_err(|error| anyhow!("{name}: {error}"))
}

/// The cut filter of a byte-level BPE that has every byte and can merge every token.
pub fn cuts(name: &str) -> Result<OwnedCuts> {
    // Of the peers, only this one gives a token's raw bytes.
    let tokenizer = tokie::Tokenizer::from_json(tokenizer_file(name)?)?;
    Ok(OwnedCuts::new(
        (0..tokenizer.vocab_size() as u32).map(|id| tokenizer.token_to_bytes(id)),
        [],
    ))
}

/// About `bytes` of the texts together, with repeats if there is too little.
pub fn mixture(texts: &[Text], bytes: usize) -> String {
    let share = |text: &Text| {
        text.content[..text.content.ceil_char_boundary(bytes.div_ceil(texts.len()))].to_owned()
    };
    let once: String = texts.iter().map(share).collect();
    once.repeat((bytes / once.len()).max(1))
}
