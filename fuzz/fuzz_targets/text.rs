#![no_main]

wordcache_fuzz::target!(hf::text_cache::check);
