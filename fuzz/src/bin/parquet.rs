#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = traccc_fuzz::parquet(bytes));
