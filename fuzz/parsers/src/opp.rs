#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tram_fuzz::parsers::opp(bytes);
});
