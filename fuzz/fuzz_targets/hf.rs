#![no_main]

wordcache_fuzz::target!(hf::check);
