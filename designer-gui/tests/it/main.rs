//! Tests of the designer, which work it without a display by clicks and keys.

mod comparing;
mod conflicts;
mod debugging;
mod editing;
mod exploring;
mod hardware;
mod journey;
mod keyboard;
mod legibility;
mod manners;
mod monkey;
mod operations;
mod problems;
mod programs;
mod robot;
mod running;
mod search_path;
mod selecting;
mod small_window;
mod templates;
mod vectors;
