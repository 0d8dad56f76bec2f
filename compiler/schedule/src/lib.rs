//! Turns a region into moves, allocating registers as it goes. `docs/design/scheduler.md` gives the design.
//!
//! Each part uses only those above it here, so this is also the order in which to read them.
//!
//! | Module | Job |
//! |---|---|
//! | `region`, `code`, `wiring` | The input and the output; `region` and `listing` have their text forms |
//! | `timing` | When a write takes a cell, and when a read sees it |
//! | `graph`, `uses`, `order`, `bounds` | What is worked out before anything is placed |
//! | `tuning` | The tuned constants |
//! | `table` | The reservation table: buses, sockets and units |
//! | `housing` | Which value is in which cell when; pins, free registers, spill slots |
//! | `draft` | A table and a housing that are undone together |
//! | `route` | Brings a value to a cell in a given cycle |
//! | `allocate` | Finds a register for a value that is evicted |
//! | `exits`, `place` | Places one node in one cycle |
//! | `agenda`, `spill`, `force` | Places a node whatever it takes |
//! | `fill` | Fills delay slots from a jump's target |
//! | `search` | The list scheduler, and the search for its best plan |
//! | `check` | Proves that the output computes the input. Of the above it uses only the first row |
//!
//! `TRAM_LOG=tram_schedule=debug` shows a line for each block, and `=trace` every step of every trial.

mod agenda;
mod allocate;
mod bounds;
mod check;
mod code;
mod draft;
mod exits;
mod fill;
mod force;
mod graph;
mod housing;
mod listing;
mod order;
mod place;
mod region;
mod route;
mod search;
mod spill;
mod table;
mod timing;
mod tuning;
mod uses;
mod wiring;

pub use bounds::demand_of;
pub use check::{Checker, Filled, Flaw, Observations, Sighting, Skip};
pub use code::{Bundle, Code, Move, Source, SpillSlot};
pub use fill::Filler;
pub use region::{Backing, Exit, Guard, Immediate, Label, Node, NodeId, Outlook, Region, Val, ValueInfo, Work};
pub use search::{Setting, schedule};
