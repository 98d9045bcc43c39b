#![no_main]

wordcache_fuzz::core_target!(cuts);
