//! The `tram` command.

fn main() {}
