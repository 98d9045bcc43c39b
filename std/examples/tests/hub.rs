//! The downloader against a mock hub on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::{env, fs, thread};

use tempfile::TempDir;

const CONTENT: &str = r#"{"version": "1.0"}"#;

/// A mock hub, and an empty folder for `HF_HOME`.
struct Hub {
    endpoint: String,
    home: TempDir,
    requests: Receiver<Request>,
}

struct Request {
    method: String,
    path: String,
    token: Option<String>,
}

impl Request {
    fn read(stream: &TcpStream) -> Self {
        let lines = BufReader::new(stream).lines().map(Result::unwrap);
        let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let mut words = lines[0].split(' ').map(String::from);
        let token = lines.iter().find_map(|line| Some(line.split_once(": Bearer ")?.1.into()));
        Self { method: words.next().unwrap(), path: words.next().unwrap(), token }
    }

    /// The reply, which the name of the model chooses.
    fn reply(&self, port: u16) -> String {
        let commit = "x-repo-commit: c0ffee\r\n";
        let model = self.path.strip_suffix("/resolve/main/tokenizer.json").unwrap_or(&self.path);
        let (status, headers) = match model {
            "/acme/public" | "/acme/truncated" => (200, commit.into()),
            "/acme/private" if self.token.as_deref() == Some("right") => (200, commit.into()),
            "/acme/private" => (401, String::new()),
            "/acme/renamed" => {
                (307, "location: /acme/public/resolve/main/tokenizer.json\r\n".into())
            }
            // To the client, `localhost` is another host than 127.0.0.1.
            "/acme/large" => (302, format!("{commit}location: http://localhost:{port}/store\r\n")),
            "/acme/bad-commit" => (200, "x-repo-commit: ../up\r\n".into()),
            "/acme/no-commit" | "/store" => (200, String::new()),
            _ => (404, String::new()),
        };
        let length = CONTENT.len() + usize::from(model == "/acme/truncated");
        let body = if self.method == "HEAD" { "" } else { CONTENT };
        format!(
            "HTTP/1.1 {status} Mock\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n{body}"
        )
    }
}

impl Hub {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (log, requests) = channel();
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let request = Request::read(&stream);
                let reply = request.reply(address.port());
                log.send(request).unwrap();
                stream.write_all(reply.as_bytes()).unwrap();
            }
        });
        Self { endpoint: format!("http://{address}"), home: TempDir::new().unwrap(), requests }
    }

    /// Downloads a model, and returns the error message if that fails.
    ///
    /// A test cannot safely change its own environment, so this runs [`child`] in a new process.
    fn fetch(&self, model: &str, variables: &[(&str, &str)]) -> Result<(), String> {
        let output = Command::new(env::current_exe().unwrap())
            .args(["child", "--exact", "--ignored", "--nocapture"])
            .env_remove("HF_TOKEN")
            .env("HF_HOME", self.home.path())
            .envs([("HF_ENDPOINT", &*self.endpoint), ("NO_PROXY", "*"), ("MOCK_MODEL", model)])
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        output.status.success().then_some(()).ok_or(String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
#[ignore = "the other tests run it, each with an environment of its own"]
fn child() {
    let Ok(model) = env::var("MOCK_MODEL") else { return };
    let file = wordcache_examples::tokenizer_file(&model).unwrap_or_else(|e| panic!("{e:#}"));
    assert_eq!(fs::read_to_string(file).unwrap(), CONTENT);
}

#[test]
fn a_model_is_downloaded_once_from_the_endpoint_into_the_home() {
    let hub = Hub::start();
    hub.fetch("acme/public", &[]).unwrap();
    let file = hub.home.path().join("hub/models--acme--public/snapshots/c0ffee/tokenizer.json");
    assert_eq!(fs::read_to_string(file).unwrap(), CONTENT);
    assert_eq!(hub.requests.try_iter().count(), 2);
    hub.fetch("acme/public", &[]).unwrap();
    assert_eq!(hub.requests.try_iter().count(), 0);
}

#[test]
fn a_blank_token_and_a_slash_after_the_endpoint_are_ignored() {
    let hub = Hub::start();
    let endpoint = format!("{}/", hub.endpoint);
    hub.fetch("acme/public", &[("HF_ENDPOINT", &endpoint), ("HF_TOKEN", "")]).unwrap();
    assert!(hub.requests.try_iter().all(|request| request.token.is_none()));
}

#[test]
fn a_private_model_needs_the_token() {
    let hub = Hub::start();
    assert!(hub.fetch("acme/private", &[]).unwrap_err().contains("set HF_TOKEN"));
    hub.fetch("acme/private", &[("HF_TOKEN", "right")]).unwrap();
}

#[test]
fn the_saved_token_is_used_unless_the_variable_is_set() {
    let hub = Hub::start();
    fs::write(hub.home.path().join("token"), "right\n").unwrap();
    let message = hub.fetch("acme/private", &[("HF_TOKEN", "mistaken")]).unwrap_err();
    assert!(message.contains("401") && !message.contains("mistaken"), "{message}");
    hub.fetch("acme/private", &[]).unwrap();
}

#[test]
fn redirects_are_followed_and_the_token_stays_with_the_hub() {
    for (model, last_token) in [("acme/renamed", Some("right")), ("acme/large", None)] {
        let hub = Hub::start();
        hub.fetch(model, &[("HF_TOKEN", "right")]).unwrap();
        assert_eq!(hub.requests.try_iter().last().unwrap().token.as_deref(), last_token);
    }
}

#[test]
fn a_failed_download_names_the_model_and_is_not_cached() {
    let hub = Hub::start();
    for model in ["acme/missing", "acme/truncated", "acme/no-commit", "acme/bad-commit"] {
        for _ in 0..2 {
            let message = hub.fetch(model, &[]).unwrap_err();
            assert!(message.contains(&format!("{model:?} is no file")), "{message}");
            assert!(hub.requests.try_iter().count() > 0);
        }
    }
}
