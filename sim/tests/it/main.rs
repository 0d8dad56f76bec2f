//! Tests of the simulator as a library.

mod debugger;
mod engines;
mod faults;
mod insight;
mod lab;
mod model;
mod plugins;
mod rules;
