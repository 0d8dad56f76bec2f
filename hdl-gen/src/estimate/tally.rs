//! What some hardware is made of, and the fitted price of each ingredient. `fit.rs` finds the prices.

use std::iter::Sum;

use rustc_hash::FxHashMap;

use super::Cost;
use crate::netlist::{Gate, Net, Netlist};

/// A kind of logic. A multiplexer counts one for each bit of each input but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// A bit of AND, OR or XOR.
    Bitwise,
    /// A bit of a carry chain.
    Adder,
    /// A bit of a subtrahend, which is inverted before the carry chain.
    Inverter,
    /// A bit of a choice between a difference and its minuend, which mostly fits into the carry chain's LUT.
    Restore,
    /// A bit of a partial product.
    Multiplier,
    /// An input of an equality or a reduction.
    Reduction,
    /// A multiplexer in a unit.
    Choice,
    /// The multiplexer of a bus.
    Bus,
    /// The multiplexer in front of a port.
    Socket,
    RegisterRead,
    RegisterWrite,
    /// The enable of one register for one port.
    RegisterEnable,
    /// A connection or a guard of a bus.
    Connection,
    /// A bit of an address or a counter in the fetch logic.
    Fetch,
}

/// The LUTs in one of each term, in their order.
pub(super) const PRICES: [(Term, f64); 14] = [
    (Term::Bitwise, 0.29),
    (Term::Adder, 0.95),
    (Term::Inverter, 0.11),
    (Term::Restore, 0.44),
    (Term::Multiplier, 2.54),
    (Term::Reduction, 0.24),
    (Term::Choice, 1.01),
    (Term::Bus, 0.72),
    (Term::Socket, 1.03),
    (Term::RegisterRead, 0.95),
    (Term::RegisterWrite, 0.80),
    (Term::RegisterEnable, 1.48),
    (Term::Connection, 1.91),
    (Term::Fetch, 1.78),
];

/// The depth after synthesis for each unit of modelled delay: of a move, and of a unit's logic.
pub(super) const DEPTH_SCALES: [f64; 2] = [1.01, 1.01];

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub terms: [f64; PRICES.len()],
    pub flip_flops: f64,
    /// The modelled delay of the longest path: in a move, and after that.
    pub delays: [f64; 2],
}

impl Tally {
    pub fn add(&mut self, term: Term, amount: impl Into<f64>) {
        self.terms[term as usize] += amount.into();
    }

    pub fn add_multiplexer(&mut self, term: Term, inputs: usize, bits: impl Into<f64>) {
        self.add(term, inputs.saturating_sub(1) as f64 * bits.into());
    }

    pub fn add_gates(&mut self, netlist: &Netlist, nets: impl Iterator<Item = Net>) {
        // The inverters and the reductions of slices of one value are shared, so only the widest counts.
        let mut shared: FxHashMap<(Term, Net), u32> = FxHashMap::default();
        let mut share = |term, net: Net| {
            let widest = shared.entry((term, origin(netlist, net))).or_default();
            *widest = netlist.varying_bits(net).max(*widest);
        };
        for net in nets {
            let node = &netlist.nodes[net];
            let operand = |index: usize| netlist.nodes[node.operands[index]].width;
            let is_masking = || node.operands.iter().any(|&operand| netlist.constant(operand).is_some());
            match node.gate {
                Gate::And | Gate::Or | Gate::Xor if is_masking() => {}
                Gate::And | Gate::Or | Gate::Xor => self.add(Term::Bitwise, node.width),
                Gate::Add => self.add(Term::Adder, node.width),
                Gate::Subtract | Gate::Less => {
                    self.add(Term::Adder, operand(0));
                    share(Term::Inverter, node.operands[1]);
                }
                Gate::Multiply => self.add(Term::Multiplier, partial_product_bits(netlist, net)),
                Gate::Any => share(Term::Reduction, node.operands[0]),
                Gate::Equal if !is_masking() => self.add(Term::Reduction, 2 * operand(0)),
                Gate::Equal | Gate::IsOpcode(_) => self.add(Term::Reduction, operand(0)),
                Gate::Choose if is_restoring(netlist, &node.operands) => self.add(Term::Restore, node.width),
                Gate::Choose => {
                    let values = node.operands.iter().skip(1).step_by(2).chain(node.operands.last());
                    let bits: u32 = values.map(|&value| netlist.varying_bits(value)).sum();
                    self.add(Term::Choice, bits.saturating_sub(node.width).max(bits / 2));
                }
                Gate::ShiftLeft | Gate::ShiftRight => self.add(Term::Choice, node.width * operand(1)),
                Gate::Input(_) | Gate::Constant(_) | Gate::Not | Gate::Slice(_) => {}
                Gate::Concatenate | Gate::ZeroExtend | Gate::SignExtend => {}
            }
        }
        shared.into_iter().for_each(|((term, _), bits)| self.add(term, bits));
    }

    pub fn cost(&self) -> Cost {
        let luts: f64 = self.terms.iter().zip(PRICES).map(|(amount, (_, price))| amount * price).sum();
        Cost { luts: luts.round() as u32, flip_flops: self.flip_flops.round() as u32, depth: self.depth() }
    }

    fn depth(&self) -> f64 {
        self.delays.iter().zip(DEPTH_SCALES).map(|(delay, scale)| delay * scale).sum()
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            terms: std::array::from_fn(|term| total.terms[term] + part.terms[term]),
            flip_flops: total.flip_flops + part.flip_flops,
            delays: if part.depth() > total.depth() { part.delays } else { total.delays },
        })
    }
}

/// The value that this one is only a slice or an extension of.
fn origin(netlist: &Netlist, net: Net) -> Net {
    let node = &netlist.nodes[net];
    if matches!(node.gate, Gate::Slice(_) | Gate::ZeroExtend) { origin(netlist, node.operands[0]) } else { net }
}

fn is_restoring(netlist: &Netlist, choice: &[Net]) -> bool {
    let &[_, kept, other] = choice else { return false };
    let difference = &netlist.nodes[origin(netlist, other)];
    difference.gate == Gate::Subtract && origin(netlist, difference.operands[0]) == origin(netlist, kept)
}

fn partial_product_bits(netlist: &Netlist, net: Net) -> f64 {
    let node = &netlist.nodes[net];
    let (mut a, mut b) = (node.operands[0], node.operands[1]);
    if netlist.constant(a).is_some() {
        (a, b) = (b, a);
    }
    let is_added = |&row: &u32| netlist.constant(b).is_none_or(|value| value >> row & 1 == 1);
    let rows = (0..netlist.nodes[b].width).filter(is_added);
    rows.map(|row| f64::from(netlist.nodes[a].width.min(node.width.saturating_sub(row)))).sum()
}
