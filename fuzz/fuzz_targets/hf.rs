#![no_main]

wordcache_fuzz::std_target!(hf);
