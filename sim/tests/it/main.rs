//! Tests of the simulator as a library.

mod cases;
mod debugger;
mod devices;
mod encoding;
mod engines;
mod faults;
mod insight;
mod lab;
mod model;
mod plugins;
mod rules;
mod state;
mod tables;
mod vectors;
mod written;
