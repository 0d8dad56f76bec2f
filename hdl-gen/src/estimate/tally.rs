//! What some logic is made of, and the fitted price of each ingredient. `calibration.rs` finds the prices.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use tram_adf::Part;

use super::Cost;
use super::bits::LiveBits;
use super::flat::Flat;
use crate::netlist::{Gate, MEMORY_ADDRESS_DELAY, MEMORY_DATA_DELAY, Net, Node};
use crate::rtl::Memory;

/// A kind of logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// A bit of AND, OR or XOR of words.
    Bitwise,
    /// An input of a gate with a result of one bit.
    Control,
    /// A bit of a carry chain.
    Adder,
    /// An input of an equality or a reduction.
    Reduction,
    /// A bit of each value of a multiplexer but the first.
    Choice,
    /// The same for an AND-OR.
    AndOr,
    /// Sixteen words of four bits, with one read port.
    Ram,
}

/// The LUTs in one of each term, in their order.
pub(super) const PRICES: [(Term, f64); 7] = [
    (Term::Bitwise, 0.43),
    (Term::Control, 0.24),
    (Term::Adder, 0.77),
    (Term::Reduction, 0.24),
    (Term::Choice, 1.03),
    (Term::AndOr, 0.97),
    (Term::Ram, 3.85),
];

/// The nanoseconds in one of each of a design's [period terms](period_terms).
pub(super) const PERIOD_PRICES: [f64; 3] = [2.774, 0.388, 0.156];

/// What the clock period is made of: a fixed part, the levels of logic, and wires, which grow with the design's width.
pub(super) fn period_terms(depth: f64, luts: f64) -> [f64; 3] {
    [1.0, depth, depth * (luts / 2500.0).sqrt()]
}

/// The delay of a select that fans out to a whole word.
pub(super) const FAN_OUT_DELAY: f64 = 0.5;

/// The bits of a block RAM that any shape of memory can use.
pub(super) const BLOCK_RAM_BITS: u64 = 16 * 1024;

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub terms: [f64; PRICES.len()],
    /// All but the LUTs.
    counted: Cost,
}

impl Tally {
    /// That of each part, and of what belongs to none.
    pub fn of_parts(flat: &Flat) -> BTreeMap<Option<Part>, Self> {
        let (live, arrivals, nodes) = (LiveBits::new(flat), arrivals(flat), &flat.netlist.nodes);
        let mut parts: BTreeMap<_, Self> = BTreeMap::new();
        for (net, node) in nodes.iter_enumerated().filter(|&(net, _)| live.count(net) > 0) {
            let tally = parts.entry(flat.owners[net]).or_default();
            tally.add_gate(flat, &live, net, node);
            if !matches!(node.gate, Gate::Input(_)) {
                tally.reach(arrivals[net]);
            }
        }
        for &(read, _) in flat.registers.iter().filter(|(_, register)| block_of(flat, register.next).is_none()) {
            let counted = &mut parts.entry(flat.owners[read]).or_default().counted;
            counted.flip_flops = counted.flip_flops.saturating_add(live.count(read));
        }
        for (memory, part) in &flat.memories {
            let after = if memory.is_block { MEMORY_ADDRESS_DELAY } else { 0.5 };
            let inputs = memory.writes.iter().flat_map(|write| [write.enable, write.address, write.data]);
            inputs.for_each(|net| parts.entry(*part).or_default().reach(arrivals[net] + after));
        }
        parts
    }

    pub fn total<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let terms = std::array::from_fn(|term| parts.clone().map(|part| part.terms[term]).sum());
        Self { terms, counted: parts.map(|part| part.counted).sum() }
    }

    pub fn cost(&self) -> Cost {
        let luts: f64 = self.terms.iter().zip(PRICES).map(|(amount, (_, price))| amount * price).sum();
        Cost { luts: luts.round() as u32, ..self.counted }
    }

    fn add(&mut self, term: Term, amount: impl Into<f64>) {
        self.terms[term as usize] += amount.into();
    }

    fn reach(&mut self, depth: f64) {
        self.counted.depth = self.counted.depth.max(depth);
    }

    fn add_gate(&mut self, flat: &Flat, live: &LiveBits, net: Net, node: &Node) {
        let (bits, operands) = (live.count(net), || node.operands.iter().copied());
        let read: f64 = operands().map(|operand| f64::from(live.count(operand))).sum();
        let merged = |values: &mut dyn Iterator<Item = Net>| {
            let inputs: f64 = values.map(|value| f64::from(live.count_within(value, net))).sum();
            (inputs - f64::from(bits)).max(inputs / 3.0)
        };
        match node.gate {
            Gate::And | Gate::Or | Gate::Xor | Gate::Choose | Gate::AndOr if node.width == 1 => {
                self.add(Term::Control, read)
            }
            Gate::And | Gate::Or | Gate::Xor => {
                self.add(Term::Bitwise, operands().map(|operand| live.count_within(operand, net)).min().unwrap_or(0));
            }
            Gate::Add | Gate::Subtract => self.add(Term::Adder, bits),
            Gate::Less => self.add(Term::Adder, flat.netlist.nodes[node.operands[0]].width),
            Gate::Multiply | Gate::SignedMultiply => self.counted.dsps += 1,
            Gate::Any | Gate::Equal | Gate::IsOpcode(_) => self.add(Term::Reduction, read),
            Gate::Choose => {
                self.add(Term::Choice, merged(&mut operands().skip(1).step_by(2).chain(operands().next_back())))
            }
            Gate::AndOr => self.add(Term::AndOr, merged(&mut operands().skip(1).step_by(2))),
            Gate::ShiftLeft | Gate::ShiftRight => {
                self.add(Term::Choice, bits * flat.netlist.nodes[node.operands[1]].width)
            }
            // A LUT holds a bit of 16 entries, and multiplexers join those.
            Gate::Lookup(table) => self.add(Term::Choice, (2 * table.entries().len().div_ceil(16) - 1) as u32 * bits),
            Gate::Read(memory) => match flat.memories[memory].0 {
                Memory { is_block: true, width, address_bits, .. } => {
                    let blocks = block_rams(width, address_bits).try_into().unwrap_or(u32::MAX);
                    self.counted.block_rams = self.counted.block_rams.saturating_add(blocks);
                }
                Memory { address_bits, .. } => {
                    let banks = f64::from(1 << address_bits.saturating_sub(4));
                    self.add(Term::Ram, banks * f64::from(bits.div_ceil(4)));
                    self.add(Term::Choice, (banks - 1.0) * f64::from(bits));
                }
            },
            Gate::Input(_) | Gate::Constant(_) | Gate::Not | Gate::Slice(_) => {}
            Gate::Concatenate | Gate::ZeroExtend | Gate::SignExtend => {}
        }
    }
}

/// The blocks for one read port. A block is at most 36 bits wide, and has a ninth bit to each byte.
fn block_rams(width: u32, address_bits: u32) -> u64 {
    let words = 1u64 << address_bits;
    match BLOCK_RAM_BITS / words {
        0 => u64::from(width) * (words / BLOCK_RAM_BITS),
        bits => u64::from(width).div_ceil((bits + bits / 8).min(36)),
    }
}

/// The memory in block RAM that the net reads.
fn block_of(flat: &Flat, net: Net) -> Option<&Memory> {
    let Gate::Read(memory) = flat.netlist.nodes[net].gate else { return None };
    Some(&flat.memories[memory].0).filter(|memory| memory.is_block)
}

/// When each net has its value, in LUT levels after the clock.
fn arrivals(flat: &Flat) -> IndexVec<Net, f64> {
    let mut arrivals: IndexVec<Net, f64> = flat.netlist.nodes.iter().map(|_| 0.0).collect();
    for &(read, _) in flat.registers.iter().filter(|(_, register)| block_of(flat, register.next).is_some()) {
        arrivals[read] = MEMORY_DATA_DELAY;
    }
    for (net, node) in flat.netlist.nodes.iter_enumerated().filter(|(_, node)| !node.operands.is_empty()) {
        let fans_out = |operand: Net| {
            node.width >= 8 && flat.netlist.nodes[operand].width == 1 && matches!(node.gate, Gate::Choose | Gate::AndOr)
        };
        let ready = node
            .operands
            .iter()
            .map(|&operand| arrivals[operand] + if fans_out(operand) { FAN_OUT_DELAY } else { 0.0 });
        let delay = if block_of(flat, net).is_some() { MEMORY_ADDRESS_DELAY } else { flat.netlist.delay(net) };
        arrivals[net] = ready.fold(0.0, f64::max) + delay;
    }
    arrivals
}
