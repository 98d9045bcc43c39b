#![no_main]

wordcache_fuzz::target!(pools::check);
