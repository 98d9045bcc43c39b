#![no_main]

wordcache_fuzz::target!(hf::parts::check);
