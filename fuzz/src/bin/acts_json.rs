#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(traccc_fuzz::acts_json(bytes)));
