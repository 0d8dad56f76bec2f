//! A system on an FPGA board: the board's description, the top level with its loader, and the computer's end of the
//! serial line.

mod constraints;
mod file;
mod link;
mod loader;
mod preload;
mod protocol;
mod top;
mod uart;

pub use file::Board;
pub use link::{Ending, Link};
