#![no_main]

wordcache_fuzz::target!(prompts::check);
