//! Finding a `tokenizer.json`, for the examples, tests and benchmarks.
//!
//! `hf-hub` supplies the address, the saved login and the cache that all Hugging Face tools share.
//! The two requests are made here, because its own client fails on many company networks. It trusts
//! only a built-in list of certificates, and it looks for the commit in the reply to a `GET`, where
//! some mirrors give it only for a `HEAD`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use hf_hub::Cache;
use hf_hub::api::sync::ApiBuilder;
use tempfile::NamedTempFile;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, RequestBuilder};

const FILE: &str = "tokenizer.json";

/// The `tokenizer.json` at this path or in this folder, or else that of the Hugging Face model of
/// this name, which is downloaded once.
///
/// | Variable | Meaning | Default |
/// |---|---|---|
/// | `HF_HOME` | The folder of the cache | `~/.cache/huggingface` |
/// | `HF_ENDPOINT` | The hub, or a mirror of it | The Hugging Face Hub |
/// | `HF_TOKEN` | The token for private and gated models | The file `token` in `HF_HOME`, if any |
pub fn tokenizer_file(path_or_name: &str) -> Result<PathBuf> {
    let path = Path::new(path_or_name);
    if path.is_dir() {
        return Ok(path.join(FILE));
    }
    if path.exists() || path_or_name.ends_with(".json") {
        return Ok(path.into());
    }
    let cache = setting("HF_HOME").map_or_else(Cache::default, |_| Cache::from_env());
    if let Some(file) = cache.model(path_or_name.into()).get(FILE) {
        return Ok(file);
    }
    download(path_or_name, &cache)
        .with_context(|| format!("{path_or_name:?} is no file, and downloading it failed"))
}

/// An environment variable, unless it is unset or blank.
fn setting(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn download(name: &str, cache: &Cache) -> Result<PathBuf> {
    let mut api = ApiBuilder::from_cache(cache.clone());
    if let Some(endpoint) = setting("HF_ENDPOINT") {
        api = api.with_endpoint(endpoint.trim_end_matches('/').into());
    }
    let url = api.build()?.model(name.into()).url(FILE);
    let client = Client::new(setting("HF_TOKEN").or_else(|| cache.token()));
    let commit = client.commit(&url).with_context(|| url.clone())?;

    let model = cache.model(name.into());
    let folder = model.pointer_path(&commit);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {folder:?}"))?;
    // The file gets its name only once it is complete, so a broken download is never used.
    let mut partial = NamedTempFile::new_in(&folder)?;
    let response = client.authorize(client.agent.get(&url)).call().map_err(explain)?;
    io::copy(&mut response.into_body().into_reader(), &mut partial)?;
    partial.persist(folder.join(FILE))?;
    model.create_ref(&commit)?;
    Ok(folder.join(FILE))
}

/// An HTTP client that trusts the system's certificates.
struct Client {
    agent: Agent,
    token: Option<String>,
}

impl Client {
    fn new(token: Option<String>) -> Self {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            // The hub redirects to other hosts for large files, and those must not get the token.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(30)));
        Self { agent: config.build().into(), token }
    }

    fn authorize(&self, request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    /// The commit that the file at `url` belongs to, which names its folder in the cache.
    ///
    /// Only the hub's own replies have it, so this follows redirects within the hub and no others.
    /// The hub sends such a redirect for a model that was renamed.
    fn commit(&self, url: &str) -> Result<String> {
        let mut url: ureq::http::Uri = url.parse()?;
        for _ in 0..10 {
            let request = self.agent.head(&url).config().max_redirects(0).build();
            let response = self.authorize(request).call().map_err(explain)?;
            let header = |name| response.headers().get(name)?.to_str().ok();
            if let Some(commit) = header("x-repo-commit") {
                let is_hash = !commit.is_empty() && commit.bytes().all(|b| b.is_ascii_hexdigit());
                ensure!(is_hash, "the server names the commit {commit:?}, which is not a hash");
                return Ok(commit.into());
            }
            let path = header("location").filter(|location| location.starts_with('/'));
            let path = path.context("the server names no commit, so it is not a hub")?;
            let mut parts = url.into_parts();
            parts.path_and_query = Some(path.parse()?);
            url = parts.try_into()?;
        }
        bail!("too many redirects")
    }
}

/// Adds the likely cause to a refusal. The hub refuses a misspelt name just as it does a private one.
fn explain(error: ureq::Error) -> anyhow::Error {
    let refused = matches!(error, ureq::Error::StatusCode(401 | 403 | 404));
    let error = anyhow::Error::new(error);
    if refused {
        error.context("check the name, and set HF_TOKEN if the model is private or gated")
    } else {
        error
    }
}
