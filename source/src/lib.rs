//! A running program as its source has it. Nothing here knows what kind of processor runs it.
//!
//! A compiler describes a program in a [`SourceInfo`]: its types, scopes and variables, the [`Mark`]s at which its
//! lines start, and [`Action`]s that are tied to its instructions. As the program runs on a [`Target`], a [`Tracker`]
//! performs the actions. They copy values into *slots* while a register still has them, and say which marks have been
//! passed. From that come the [`Stack`] of frames, the [`Value`]s of [`Expression`]s, and the [`Goal`] of a step.
//!
//! `docs/design/debugger.md` gives the design.

#![warn(missing_docs)]

mod context;
mod expression;
mod formula;
mod model;
mod places;
mod show;
mod stack;
mod step;
mod target;
mod track;
mod tree;
mod types;
mod value;

pub use context::{Context, is_called};
pub use expression::{Expression, assigned_place};
pub use formula::{Formula, Leaf, Operator, Term};
pub use model::*;
pub use show::{OPTIMISED_OUT, Style};
pub use stack::{Call, Frame, FrameId, Stack};
pub use step::{Goal, Stride};
pub use target::{Address, Object, Target};
pub use track::{Moment, Tracker, View};
pub use tree::{Item, child_path};
pub use types::{Encoding, Enumeration, Length, Member, Record, Type};
pub use value::{Change, Value};
