//! Decides when a divider or a square root is a loop and not an array.
//!
//! An array takes an operation in every cycle. Where the ADF's resources keep its operations apart anyway, a few steps
//! that run again and again do the same work in a fraction of the area.

use tram_adf::OperationId;
use tram_osal::{BinaryOp, Flat, FloatOp, Primitive};

use super::Buildable;
use super::analysis::only_computes;
use crate::arithmetic::{Recurrence, float};
use crate::netlist::Net;

/// The stages that follow a loop: for signs or to round, and for the result's register.
const STAGES_AFTER: u32 = 2;

/// The timing with which a division or a square root is a loop that finds one digit in each cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopTiming {
    /// The least latency.
    pub latency: u32,
    /// The cycles for which the operation must hold a resource.
    pub interval: u32,
}

/// Nothing if the operation neither divides nor takes a root, or has state or effects, which cannot wait for a loop.
pub fn loop_timing(flat: &Flat) -> Option<LoopTiming> {
    let digits = flat.nodes.iter().filter_map(|node| match node.primitive {
        Primitive::Binary(BinaryOp::Div | BinaryOp::DivU | BinaryOp::Rem | BinaryOp::RemU) => Some(node.width),
        Primitive::Float(FloatOp::Div | FloatOp::Sqrt) => Some(float::digits(node.width)),
        _ => None,
    });
    let digits = digits.max().filter(|_| only_computes(flat))?;
    Some(LoopTiming { latency: stages_before(flat) + digits + STAGES_AFTER, interval: digits + 1 })
}

/// The stages before a loop: for signs, or to normalise.
fn stages_before(flat: &Flat) -> u32 {
    if flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::Float(_))) { 2 } else { 1 }
}

/// A recurrence that runs beside the pipeline. Its registers are loaded at the end of `stage`, step on in each of the
/// next `cycles`, and then hold the outcome until stage `end` reads it.
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub recurrence: Recurrence,
    pub users: Vec<OperationId>,
    /// Whether the operation is one of those.
    pub when: Net,
    pub start: Vec<Net>,
    pub stage: u32,
    pub cycles: u32,
    pub end: u32,
    /// In each cycle.
    pub steps: u32,
    /// The fewest cycles between two of its operations. It is more than `cycles`.
    pub interval: u32,
}

impl Loop {
    /// None if an array is needed, or would make a much shorter stage. Fewer than `steps` of the `total` are left over.
    pub fn plan(users: &[&Buildable], recurrence: Recurrence, total: u32, when: Net, start: Vec<Net>) -> Option<Self> {
        if !users.iter().all(|user| user.can_wait_for_operators()) {
            return None;
        }
        let latency = users.iter().map(|user| user.shortest_latency()).min()?;
        let interval = users.iter().flat_map(|first| users.iter().map(|next| first.distance_to(next))).min()?;
        let before = users.iter().map(|user| stages_before(&user.flat)).max()?;
        let spare = latency.checked_sub(before + STAGES_AFTER).filter(|&spare| spare >= 2)?;
        let steps = total.div_ceil(Some(spare.min(interval - 1)).filter(|&cycles| cycles >= 2)?);
        (steps <= total.div_ceil(spare) + 1).then(|| Self {
            recurrence,
            users: users.iter().map(|user| user.opcode).collect(),
            when,
            start,
            stage: before,
            cycles: total / steps,
            // As late as can be, since every stage after it costs registers.
            end: (latency - before - u32::from(!total.is_multiple_of(steps)))
                .clamp(before + total / steps + 1, before + interval),
            steps,
            interval,
        })
    }
}
