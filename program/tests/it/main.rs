//! Tests of reading, writing and checking programs.

mod assembly;
mod legality;
mod tpef;

fn quad() -> tram_adf::Machine {
    tram_adf::shipped("quad").unwrap()
}
