#![no_main]

wordcache_fuzz::target!(table::front);
