//! Prompt caches, each in front of the same GPT-2 tokenizer.

use std::sync::{Arc, Mutex};
use std::thread;

use metrics_exporter_prometheus::PrometheusBuilder;
use tokenizers::{EncodeOptions, Token, Tokenizer};
use wordcache::{CachedTokenizer, Encode};

use crate::data::{Text, documents};
use crate::race::{Pass, Sink};

/// Bytes in a prompt.
pub const SIZES: [usize; 3] = [128, 2000, 16_000];

/// The order of [`Prompts::passes`].
pub const CONTENDERS: [&str; 4] = ["wordcache", "no-cache", "mutex-lru", "quick-cache"];

/// Prompts that are sent again and again.
const HOT: usize = 250;

/// A kind of traffic.
#[derive(Clone, Copy)]
pub struct Mix {
    /// Its name.
    pub name: &'static str,
    /// Requests in ten that are new.
    pub misses: usize,
    /// Threads that send them.
    pub threads: usize,
}

/// All hits, all misses, nine hits in ten, and all hits from two threads.
pub const MIXES: [Mix; 4] = [
    Mix { name: "hits", misses: 0, threads: 1 },
    Mix { name: "misses", misses: 10, threads: 1 },
    Mix { name: "mostly-hits", misses: 1, threads: 1 },
    Mix { name: "two-threads", misses: 0, threads: 2 },
];

struct Ids<'a>(&'a Tokenizer);

impl Ids<'_> {
    fn of(&self, prompt: &str) -> Vec<Token> {
        let mut ids = Vec::with_capacity(prompt.len() / 4);
        self.0
            .encode_into(prompt, &EncodeOptions::no_specials(), &mut ids)
            .expect("BPE cannot fail");
        ids
    }
}

impl Encode for Ids<'_> {
    type Encoding = Vec<Token>;
    type Options = ();
    type Error = std::convert::Infallible;

    fn encode(&self, prompt: &str, (): &()) -> Result<Vec<Token>, Self::Error> {
        Ok(self.of(prompt))
    }

    fn heap_size(&self, ids: &Vec<Token>) -> usize {
        ids.capacity() * size_of::<Token>()
    }

    fn batch_is_independent(&self, (): &()) -> bool {
        true
    }
}

/// Prompts of one size.
pub struct Prompts<'a> {
    tokenizer: &'a Tokenizer,
    hot: Vec<String>,
}

impl<'a> Prompts<'a> {
    /// Takes them from the English text, or else the first.
    pub fn new(tokenizer: &'a Tokenizer, texts: &[Text], size: usize) -> Self {
        let text = texts.iter().find(|text| text.name == "english").unwrap_or(&texts[0]);
        let hot = documents(&text.content, size - 12).into_iter().cycle().take(HOT);
        Self { tokenizer, hot: hot.enumerate().map(|(n, text)| format!("{n:08} {text}")).collect() }
    }

    /// Requests from each thread in one pass: enough to drown the cost of starting a thread.
    pub fn requests(&self, mix: Mix) -> usize {
        (if mix.misses == 0 { 100_000_000 } else { 20_000_000 }) / (self.hot[0].len() + 1000)
    }

    fn pass(&'a self, mix: Mix, serve: impl Fn(&str, &mut Sink) + Sync + 'a) -> Pass<'a> {
        let (mut fresh, mut serial) = (String::new(), HOT);
        let hot = move |request: usize| self.hot[request * 101 % HOT].as_str();
        let requests = self.requests(mix);
        Box::new(move |sink| {
            thread::scope(|scope| {
                for _ in 1..mix.threads {
                    scope.spawn(|| {
                        (0..requests)
                            .for_each(|request| serve(hot(request + HOT / 2), &mut Sink::default()))
                    });
                }
                for request in 0..requests {
                    if request % 10 < mix.misses {
                        serial += 1;
                        fresh.clear();
                        fresh.extend([&format!("{serial:08}"), &hot(request)[8..]]);
                    }
                    serve(if request % 10 < mix.misses { &fresh } else { hot(request) }, sink);
                }
            });
        })
    }

    /// One pass for each of [`CONTENDERS`].
    pub fn passes(&'a self, mix: Mix) -> [Pass<'a>; 4] {
        let ids = || Ids(self.tokenizer);
        let recorder = PrometheusBuilder::new().build_recorder();
        let ours = metrics::with_local_recorder(&recorder, || {
            CachedTokenizer::new(ids()).with_metrics("bench")
        });
        // The peers count entries alone, so they get as many as our 64 MiB hold.
        let entries = ((64 << 20) / (2 * self.hot[0].len())).min(10_000);
        let mutex = Mutex::new(lru::LruCache::<String, Vec<Token>>::new(
            entries.try_into().expect("not zero"),
        ));
        let quick = quick_cache::sync::Cache::<String, Arc<Vec<Token>>>::new(entries);
        [
            self.pass(mix, move |prompt, sink| {
                let Ok(found) = ours.encode(prompt, &());
                sink.take(&found);
            }),
            self.pass(mix, move |prompt, sink| sink.take(&ids().of(prompt))),
            self.pass(mix, move |prompt, sink| {
                let found = mutex.lock().expect("no panics").get(prompt).cloned();
                sink.take(&found.unwrap_or_else(|| {
                    let made = ids().of(prompt);
                    mutex.lock().expect("no panics").put(prompt.into(), made.clone());
                    made
                }));
            }),
            self.pass(mix, move |prompt, sink| {
                sink.take(&quick.get(prompt).unwrap_or_else(|| {
                    let made = Arc::new(ids().of(prompt));
                    quick.insert(prompt.into(), Arc::clone(&made));
                    made
                }));
            }),
        ]
    }
}
