//! Published metrics, read back from a Prometheus recorder.

use std::thread;
use std::time::Duration;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use metrics_util::MetricKindMask;
use wordcache::{CachedTokenizer, PromptConfig, Rules, SegmentStats, TextCacheBuilder};
use wordcache_tests::prompts::{Options, Rich};
use wordcache_tests::toy;

fn recorded<T>(make: impl FnOnce() -> T) -> (PrometheusHandle, T) {
    let recorder = PrometheusBuilder::new().build_recorder();
    (recorder.handle(), metrics::with_local_recorder(&recorder, make))
}

/// Hits, misses, entries and bytes.
fn read(handle: &PrometheusHandle, prefix: &str) -> [usize; 4] {
    let text = handle.render();
    assert!(!text.contains("secret"));
    ["hits_total", "misses_total", "entries", "bytes"].map(|name| {
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("{prefix}_{name} ")));
        value.unwrap().parse().unwrap()
    })
}

fn on_eight_threads(work: impl Fn(usize, usize) + Sync) {
    let work = &work;
    thread::scope(|scope| {
        (0..8).for_each(|thread| {
            drop(scope.spawn(move || (0..2000).for_each(|step| work(thread, step))))
        })
    });
}

#[test]
fn prompt_gauges_hold_the_total_of_live_caches() {
    let config = PromptConfig { max_entries: 50, ..Default::default() };
    let make =
        |()| CachedTokenizer::with_config(Rich::default(), config).unwrap().with_metrics("app");
    let (handle, caches) = recorded(|| [(); 2].map(make));
    on_eight_threads(|thread, step| {
        caches[step % 2]
            .encode(&format!("secret {}", step * thread % 160), &Options::default())
            .unwrap();
        if step % 700 == thread {
            caches[thread % 2].clear();
        }
    });
    let [first, second] = caches;
    first.flush_metrics();
    second.flush_metrics();
    let (a, b) = (first.stats(), second.stats());
    let (hits, misses) = ((a.hits + b.hits) as usize, (a.misses + b.misses) as usize);
    assert!(hits + misses == 16_000 && a.entries > 0 && b.entries > 0);
    assert_eq!(
        read(&handle, "app_prompt"),
        [hits, misses, a.entries + b.entries, a.bytes + b.bytes]
    );
    first.clear();
    assert_eq!(read(&handle, "app_prompt"), [hits, misses, b.entries, b.bytes]);
    drop(second);
    assert_eq!(read(&handle, "app_prompt"), [hits, misses, 0, 0]);
}

#[test]
fn word_gauges_hold_the_total_of_live_pools() {
    let (handle, pools) = recorded(|| [(); 2].map(|()| toy::pool(4096, 4).with_metrics("app")));
    on_eight_threads(|thread, step| {
        toy::misses(&pools[step % 2], 1, &format!("secret {}", step * thread % 400));
        if step % 700 == thread {
            pools[thread % 2].clear();
        }
    });
    let [first, second] = pools;
    first.flush_metrics();
    second.flush_metrics();
    let (a, b) = (first.stats().words, second.stats().words);
    let (hits, misses) = ((a.hits + b.hits) as usize, (a.misses + b.misses) as usize);
    assert!(hits + misses == 32_000 && a.entries > 0 && b.entries > 0);
    assert_eq!(
        read(&handle, "app_word"),
        [hits, misses, a.entries + b.entries, a.bytes_used + b.bytes_used]
    );
    drop(first);
    assert_eq!(read(&handle, "app_word"), [hits, misses, b.entries, b.bytes_used]);
    second.clear();
    assert_eq!(read(&handle, "app_word"), [hits, misses, 0, 0]);
}

#[test]
fn segments_are_published_until_their_cache_is_dropped() {
    let (handle, cached) =
        recorded(|| toy::by_bytes(TextCacheBuilder::new(Rules::O200K)).with_metrics("app"));
    (0..5).for_each(|_| _ = cached.count(&toy::prose(1, 9000)));
    cached.flush_metrics();
    let SegmentStats { hits, misses, entries, bytes, reused_bytes, .. } = cached.segment_stats();
    assert_eq!(read(&handle, "app_segment"), [hits as usize, misses as usize, entries, bytes]);
    assert!(
        hits > 0
            && handle
                .render()
                .contains(&format!("app_segment_reused_bytes_total {reused_bytes}\n"))
    );
    drop(cached);
    assert_eq!(read(&handle, "app_segment")[2..], [0, 0]);
}

#[test]
fn hits_are_published_without_a_flush() {
    let (handle, cache) = recorded(|| CachedTokenizer::new(Rich::default()).with_metrics("app"));
    (0..300).for_each(|_| drop(cache.encode("secret", &Options::default())));
    assert_eq!(read(&handle, "app_prompt")[..3], [256, 1, 1]);
}

#[test]
fn metrics_come_back_after_the_exporter_drops_them_as_idle() {
    let timeout = Duration::from_millis(20);
    let recorder =
        PrometheusBuilder::new().idle_timeout(MetricKindMask::ALL, Some(timeout)).build_recorder();
    let handle = recorder.handle();
    let expire = || {
        while handle.render().contains("app_") {
            thread::sleep(timeout);
        }
    };
    metrics::with_local_recorder(&recorder, || {
        let caches = [(); 2].map(|()| CachedTokenizer::new(Rich::default()).with_metrics("app"));
        let pool = toy::pool(4096, 1).with_metrics("app");
        for cache in &caches {
            cache.encode("secret", &Options::default()).unwrap();
            cache.flush_metrics();
        }
        toy::misses(&pool, 1, "a b");
        let bytes = caches[0].stats().bytes;

        // Counters start again from 0. Gauges are whole, with the share of a cache that stays idle.
        expire();
        (0..256).for_each(|_| drop(caches[0].encode("secret", &Options::default())));
        assert_eq!(read(&handle, "app_prompt"), [256, 0, 2, 2 * bytes]);
        expire();
        toy::misses(&pool, 1, "a c");
        assert_eq!(read(&handle, "app_word"), [1, 1, 3, pool.stats().words.bytes_used]);
        expire();
        caches[1].flush_metrics();
        assert_eq!(read(&handle, "app_prompt"), [0, 0, 2, 2 * bytes]);
        expire();
        caches[1].clear();
        assert_eq!(read(&handle, "app_prompt"), [0, 0, 1, bytes]);
    });
}

#[test]
fn every_metric_has_a_description_and_a_unit() {
    let recorder = metrics_util::debugging::DebuggingRecorder::new();
    metrics::with_local_recorder(&recorder, || {
        drop(CachedTokenizer::new(Rich::default()).with_metrics("app"));
        drop(toy::by_bytes(TextCacheBuilder::new(Rules::O200K)).with_metrics("app"));
    });
    let metrics = recorder.snapshotter().snapshot().into_vec();
    assert_eq!(metrics.len(), 19);
    for (key, unit, description, _) in metrics {
        let is_bytes = key.key().name().contains("_bytes");
        assert_eq!(unit, Some(if is_bytes { metrics::Unit::Bytes } else { metrics::Unit::Count }));
        assert!(description.is_some(), "{key:?}");
    }
}

#[test]
fn uncached_calls_are_published_without_a_flush() {
    let (handle, pool) = recorded(|| toy::capped(0).with_metrics("app"));
    (0..256).for_each(|_| _ = toy::misses(&pool, 1, "a b"));
    assert_eq!(read(&handle, "app_word"), [0, 512, 0, 0]);
    assert!(handle.render().contains("app_word_uncached_calls_total 256\n"));
}

/// A publication reads the totals of every cache, so it must be rare.
#[test]
fn calls_that_go_around_the_cache_do_not_each_publish() {
    let recorder = metrics_util::debugging::DebuggingRecorder::new();
    let cached = metrics::with_local_recorder(&recorder, || {
        toy::by_bytes(TextCacheBuilder::new(Rules::O200K)).with_metrics("app")
    });
    let letter = |byte: u8| char::from(if byte == b' ' { byte } else { byte - b'0' + b'a' });
    let mut texts = (0..)
        .step_by(9)
        .map(|first| toy::numbers(first..first + 9).bytes().map(letter).collect::<String>());
    while cached.stats().words.bypassed == 0 {
        cached.count(&texts.next().unwrap()).unwrap();
    }
    // A snapshot sets the counters back to 0, so any that is above 0 has been published since.
    let published = || {
        let metrics = recorder.snapshotter().snapshot().into_vec();
        metrics
            .iter()
            .any(|metric| matches!(metric.3, metrics_util::debugging::DebugValue::Counter(1..)))
    };
    let silent = |text: &String| {
        let before = cached.stats().words.bypassed;
        published();
        cached.count(text).unwrap();
        cached.stats().words.bypassed > before && !published()
    };
    assert!(texts.take(1000).filter(silent).count() > 0);
}
