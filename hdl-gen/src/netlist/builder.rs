//! Builds logic with Rust's operators, simplifying as it goes.
//!
//! Folding is complete: logic built from constants is a constant. Tests use that as an evaluator.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Sub};

use rustc_hash::{FxHashMap, FxHashSet};
use tram_osal::Table;

use super::{Gate, Net, Netlist, Node, ones};

/// A netlist under construction.
#[derive(Default)]
pub(crate) struct Builder {
    netlist: RefCell<Netlist>,
    known: RefCell<FxHashMap<Node, Net>>,
}

/// A value of at least one bit in a [`Builder`].
#[derive(Clone, Copy)]
pub(crate) struct Bits<'a> {
    builder: &'a Builder,
    pub net: Net,
    pub width: u32,
}

impl Builder {
    pub fn finish(self) -> Netlist {
        self.netlist.into_inner()
    }

    /// The net that the next new gate will drive.
    pub fn next_net(&self) -> Net {
        self.netlist.borrow().nodes.next_idx()
    }

    pub fn read<'a>(&'a self, memory: usize, address: Bits<'a>, width: u32) -> Bits<'a> {
        self.intern(Node { gate: Gate::Read(memory), operands: vec![address.net], width })
    }

    /// A gate of another netlist, on operands of this one.
    pub fn copy<'a>(&'a self, node: &Node, operands: &[Bits<'a>]) -> Bits<'a> {
        let pairs = || operands.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect::<Vec<_>>();
        match node.gate {
            Gate::Input(index) => self.input(index, node.width),
            Gate::Constant(value) => self.constant(value, node.width),
            Gate::Read(memory) => self.read(memory, operands[0], node.width),
            Gate::Not => !operands[0],
            Gate::And | Gate::Or | Gate::Xor => operands[0].bitwise(node.gate, operands[1]),
            Gate::Choose => self.choose(&pairs(), operands[operands.len() - 1]),
            Gate::AndOr => self.and_or(&pairs(), node.width),
            Gate::Slice(low) => operands[0].slice(low, node.width),
            Gate::ZeroExtend => operands[0].resize(node.width),
            gate => self.gate(gate, operands, node.width),
        }
    }

    pub fn input(&self, index: usize, width: u32) -> Bits<'_> {
        self.intern(Node { gate: Gate::Input(index), operands: Vec::new(), width })
    }

    pub fn constant(&self, value: u128, width: u32) -> Bits<'_> {
        self.intern(Node { gate: Gate::Constant(value & ones(width)), operands: Vec::new(), width })
    }

    pub fn bit(&self, value: bool) -> Bits<'_> {
        self.constant(value.into(), 1)
    }

    /// The value of the first condition that holds, or else `otherwise`.
    pub fn choose<'a>(&'a self, cases: &[(Bits<'a>, Bits<'a>)], mut otherwise: Bits<'a>) -> Bits<'a> {
        let mut open = Vec::new();
        for &(condition, value) in cases {
            debug_assert!(condition.width == 1 && value.width == otherwise.width);
            match condition.value() {
                Some(0) => {}
                Some(_) => {
                    otherwise = value;
                    break;
                }
                None => open.push((condition, value)),
            }
        }
        while open.pop_if(|(_, value)| *value == otherwise).is_some() {}
        match open[..] {
            [] => otherwise,
            [(condition, value)] if value.width == 1 && otherwise.value() == Some(0) => condition & value,
            [(condition, value)] if value.width == 1 && value.value() == Some(0) => !condition & otherwise,
            [(condition, value)] if value.width == 1 && value.value() == Some(1) => condition | otherwise,
            [(condition, value)] if condition.driver().0 == Gate::Not => (!condition).mux(otherwise, value),
            _ => {
                let operands: Vec<_> = open.iter().flat_map(|&(a, b)| [a, b]).chain([otherwise]).collect();
                self.gate(Gate::Choose, &operands, otherwise.width)
            }
        }
    }

    /// The OR of the values whose selects are 1.
    pub fn and_or<'a>(&'a self, terms: &[(Bits<'a>, Bits<'a>)], width: u32) -> Bits<'a> {
        debug_assert!(terms.iter().all(|(select, value)| select.width == 1 && value.width == width));
        let counts = |(select, value): &&(Bits, Bits)| select.value() != Some(0) && value.value() != Some(0);
        let operands: Vec<_> = terms.iter().filter(counts).flat_map(|&(select, value)| [select, value]).collect();
        match operands[..] {
            [] => self.constant(0, width),
            [select, value] if width == 1 => select & value,
            [select, value] if select.value() == Some(1) => value,
            _ => self.gate(Gate::AndOr, &operands, width),
        }
    }

    /// The value of the last condition that holds, or else the first value. It is a balanced tree.
    pub fn last_of<'a>(&'a self, cases: &[(Bits<'a>, Bits<'a>)]) -> Bits<'a> {
        if let [(_, only)] = cases {
            return *only;
        }
        let (early, late) = cases.split_at(cases.len().div_ceil(2));
        self.any_of(late.iter().map(|case| case.0)).mux(self.last_of(late), self.last_of(early))
    }

    /// Whether any of the bits is 1.
    pub fn any_of<'a>(&'a self, bits: impl IntoIterator<Item = Bits<'a>>) -> Bits<'a> {
        let mut seen = FxHashSet::default();
        bits.into_iter().filter(|bit| seen.insert(bit.net)).fold(self.bit(false), BitOr::bitor)
    }

    /// Joins parts, the most significant first.
    pub fn concatenate<'a>(&'a self, parts: &[Bits<'a>]) -> Bits<'a> {
        let width = parts.iter().map(|part| part.width).sum();
        match parts {
            [only] => *only,
            [zeros, rest @ ..] if zeros.value() == Some(0) => self.concatenate(rest).resize(width),
            _ => self.gate(Gate::Concatenate, parts, width),
        }
    }

    fn gate<'a>(&'a self, gate: Gate, operands: &[Bits<'a>], width: u32) -> Bits<'a> {
        let fits = width <= u128::BITS && operands.iter().all(|operand| operand.width <= u128::BITS);
        if fits && let Some(values) = operands.iter().map(|operand| operand.value()).collect::<Option<Vec<_>>>() {
            return self.constant(fold(gate, operands, &values), width);
        }
        self.intern(Node { gate, operands: operands.iter().map(|operand| operand.net).collect(), width })
    }

    fn intern(&self, node: Node) -> Bits<'_> {
        let width = node.width;
        let net = *self.known.borrow_mut().entry(node).or_insert_with_key(|node| {
            let mut netlist = self.netlist.borrow_mut();
            netlist.labels.push(None);
            netlist.nodes.push(node.clone())
        });
        Bits { builder: self, net, width }
    }
}

fn fold(gate: Gate, operands: &[Bits], values: &[u128]) -> u128 {
    let (a, b) = (values[0], values.get(1).copied().unwrap_or(0));
    let count = u32::try_from(b).unwrap_or(u32::MAX);
    let signed = |at: usize| match operands[at].width {
        width if values[at] >> (width - 1) == 1 => values[at] | !ones(width),
        _ => values[at],
    };
    match gate {
        Gate::Not => !a,
        Gate::And => a & b,
        Gate::Or => a | b,
        Gate::Xor => a ^ b,
        Gate::Add => values.iter().fold(0, |sum, &value| value.wrapping_add(sum)),
        Gate::Subtract => a.wrapping_sub(b),
        Gate::Multiply => a.wrapping_mul(b),
        Gate::SignedMultiply => signed(0).wrapping_mul(signed(1)),
        Gate::Lookup(table) => table.entries()[a as usize].into(),
        Gate::Equal => (a == b).into(),
        Gate::Less => (a < b).into(),
        Gate::Any => (a != 0).into(),
        Gate::IsOpcode(opcode) => (a == opcode as u128).into(),
        Gate::ShiftLeft => a.checked_shl(count).unwrap_or(0),
        Gate::ShiftRight => a.checked_shr(count).unwrap_or(0),
        Gate::Slice(low) => a >> low,
        Gate::Concatenate => operands.iter().zip(values).fold(0, |high, (part, value)| high << part.width | value),
        Gate::ZeroExtend => a,
        Gate::SignExtend => signed(0),
        Gate::AndOr => values.chunks_exact(2).fold(0, |all, term| all | (term[0] * term[1])),
        Gate::Input(_) | Gate::Constant(_) | Gate::Choose | Gate::Read(_) => unreachable!("{gate:?} is not folded"),
    }
}

impl PartialEq for Bits<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.net == other.net
    }
}

impl<'a> Bits<'a> {
    pub fn builder(self) -> &'a Builder {
        self.builder
    }

    /// Its value, if it is a constant.
    pub fn value(self) -> Option<u128> {
        self.builder.netlist.borrow().constant(self.net)
    }

    /// The gate that drives it, and that gate's operands.
    pub fn driver(self) -> (Gate, Vec<Self>) {
        let netlist = self.builder.netlist.borrow();
        let node = &netlist.nodes[self.net];
        let operand = |&net: &Net| Self { net, width: netlist.nodes[net].width, ..self };
        (node.gate, node.operands.iter().map(operand).collect())
    }

    /// Names it in the printed text, unless it has a name.
    pub fn named(self, label: impl Into<String>) -> Self {
        self.builder.netlist.borrow_mut().labels[self.net].get_or_insert_with(|| label.into());
        self
    }

    /// A constant as wide as this value.
    pub fn like(self, value: u128) -> Self {
        self.builder.constant(value, self.width)
    }

    /// `width` bits, from bit `low` up.
    pub fn slice(self, low: u32, width: u32) -> Self {
        debug_assert!(width > 0 && low + width <= self.width);
        if width == self.width {
            return self;
        }
        let (gate, operands) = self.driver();
        match gate {
            Gate::Constant(value) => return self.builder.constant(value.checked_shr(low).unwrap_or(0), width),
            Gate::Slice(offset) => return operands[0].slice(offset + low, width),
            Gate::ZeroExtend if low >= operands[0].width => return self.builder.constant(0, width),
            Gate::ZeroExtend | Gate::SignExtend => {
                let low = low.min(operands[0].width - 1);
                let kept = operands[0].slice(low, width.min(operands[0].width - low));
                return if gate == Gate::ZeroExtend { kept.resize(width) } else { kept.sign_extend(width) };
            }
            Gate::Concatenate => {
                let mut start = 0;
                let mut kept = Vec::new();
                for part in operands.iter().rev() {
                    let (from, to) = (low.max(start), (low + width).min(start + part.width));
                    if from < to {
                        kept.insert(0, part.slice(from - start, to - from));
                    }
                    start += part.width;
                }
                if kept.len() <= 2 {
                    return self.builder.concatenate(&kept);
                }
            }
            _ => {}
        }
        self.builder.gate(Gate::Slice(low), &[self], width)
    }

    pub fn bit(self, index: u32) -> Self {
        self.slice(index, 1)
    }

    /// The most significant bit.
    pub fn sign(self) -> Self {
        self.top(1)
    }

    /// The `width` most significant bits.
    pub fn top(self, width: u32) -> Self {
        self.slice(self.width - width, width)
    }

    /// Cut, or filled with zeros, at the top.
    pub fn resize(self, width: u32) -> Self {
        if width <= self.width {
            return self.slice(0, width);
        }
        match self.driver() {
            (Gate::Constant(value), _) => self.builder.constant(value, width),
            (Gate::ZeroExtend, inner) => inner[0].resize(width),
            _ => self.builder.gate(Gate::ZeroExtend, &[self], width),
        }
    }

    /// Cut, or filled with copies of the sign, at the top.
    pub fn sign_extend(self, width: u32) -> Self {
        if width <= self.width { self.slice(0, width) } else { self.builder.gate(Gate::SignExtend, &[self], width) }
    }

    /// This value above `low`.
    pub fn above(self, low: Self) -> Self {
        self.builder.concatenate(&[self, low])
    }

    /// This value above `count` zeros.
    pub fn padded(self, count: u32) -> Self {
        if count == 0 { self } else { self.above(self.builder.constant(0, count)) }
    }

    pub fn shift_left_by(self, count: u32) -> Self {
        if count >= self.width { self.like(0) } else { self.resize(self.width - count).padded(count) }
    }

    pub fn shift_right_by(self, count: u32) -> Self {
        if count >= self.width { self.like(0) } else { self.top(self.width - count).resize(self.width) }
    }

    pub fn shift_left(self, count: Self) -> Self {
        self.builder.gate(Gate::ShiftLeft, &[self, count], self.width)
    }

    pub fn shift_right(self, count: Self) -> Self {
        self.builder.gate(Gate::ShiftRight, &[self, count], self.width)
    }

    /// `if_set` where this bit is 1, else `if_clear`.
    pub fn mux(self, if_set: Self, if_clear: Self) -> Self {
        self.builder.choose(&[(self, if_set)], if_clear)
    }

    /// Whether any bit is set.
    pub fn any(self) -> Self {
        if self.width == 1 { self } else { self.builder.gate(Gate::Any, &[self], 1) }
    }

    pub fn is_opcode(self, opcode: usize) -> Self {
        self.builder.gate(Gate::IsOpcode(opcode), &[self], 1)
    }

    pub fn equals(self, other: Self) -> Self {
        let (a, b) = self.ordered(other);
        if a.width == 1 && b.value() == Some(1) {
            return a;
        }
        if a.width == 1 { !(a ^ b) } else { self.builder.gate(Gate::Equal, &[a, b], 1) }
    }

    /// Unsigned.
    pub fn less(self, other: Self) -> Self {
        if other.value() == Some(0) || self.value() == Some(ones(self.width)) {
            return self.builder.bit(false);
        }
        if self.width == 1 { !self & other } else { self.builder.gate(Gate::Less, &[self, other], 1) }
    }

    pub fn add_with_carry(self, other: Self, carry: Self) -> Self {
        let (a, b) = self.ordered(other);
        match (b.value(), carry.value()) {
            _ if a.width == 1 => a ^ b ^ carry,
            (Some(0), Some(0)) => a,
            (_, Some(0)) => self.builder.gate(Gate::Add, &[a, b], a.width),
            _ => self.builder.gate(Gate::Add, &[a, b, carry], a.width),
        }
    }

    /// The low `width` bits of the product.
    pub fn multiply(self, other: Self, width: u32) -> Self {
        let (a, b) = (self.resize(self.width.min(width)), other.resize(other.width.min(width)));
        let product = match (a.width, b.width) {
            _ if a.value() == Some(0) || b.value() == Some(0) => a.like(0),
            (1, _) => a.mux(b, b.like(0)),
            (_, 1) => b.mux(a, a.like(0)),
            _ => self.builder.gate(Gate::Multiply, &[a, b], width.min(a.width + b.width)),
        };
        product.resize(width)
    }

    /// The whole product of two signed values.
    pub fn multiply_signed(self, other: Self) -> Self {
        self.builder.gate(Gate::SignedMultiply, &[self, other], self.width + other.width)
    }

    /// The entry at this index.
    pub fn look_up(self, table: Table) -> Self {
        self.builder.gate(Gate::Lookup(table), &[self], table.width())
    }

    /// The value at this place in the list; any of them, past its end.
    pub fn pick(self, values: &[Self]) -> Self {
        let mut level = values.to_vec();
        for bit in 0..values.len().next_power_of_two().ilog2() {
            level = level.chunks(2).map(|pair| self.bit(bit).mux(pair[pair.len() - 1], pair[0])).collect();
        }
        level[0]
    }

    /// The value where `select` is 1, and else zero.
    pub fn masked(self, select: Self) -> Self {
        self.builder.and_or(&[(select, self)], self.width)
    }

    /// Every bit flipped where `condition` is 1.
    pub fn invert_if(self, condition: Self) -> Self {
        condition.mux(!self, self)
    }

    /// The two's complement where `condition` is 1.
    pub fn negate_if(self, condition: Self) -> Self {
        self.invert_if(condition).add_with_carry(self.like(0), condition)
    }

    /// The operands of a commutative gate in one order, with a constant second.
    fn ordered(self, other: Self) -> (Self, Self) {
        debug_assert_eq!(self.width, other.width);
        let rank = |bits: Self| (bits.value().is_some(), bits.net);
        if rank(self) <= rank(other) { (self, other) } else { (other, self) }
    }

    fn bitwise(self, gate: Gate, other: Self) -> Self {
        let (a, b) = self.ordered(other);
        let all_set = b.width <= u128::BITS && b.value() == Some(ones(b.width));
        match gate {
            Gate::And if b.value() == Some(0) => b,
            Gate::Or if all_set => b,
            Gate::Xor if all_set => !a,
            Gate::Xor if a == b => a.like(0),
            _ if a == b || all_set || b.value() == Some(0) => a,
            _ => self.builder.gate(gate, &[a, b], a.width),
        }
    }
}

impl Not for Bits<'_> {
    type Output = Self;
    fn not(self) -> Self {
        match self.driver() {
            (Gate::Not, inner) => inner[0],
            _ => self.builder.gate(Gate::Not, &[self], self.width),
        }
    }
}

impl BitAnd for Bits<'_> {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.bitwise(Gate::And, other)
    }
}

impl BitOr for Bits<'_> {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.bitwise(Gate::Or, other)
    }
}

impl BitXor for Bits<'_> {
    type Output = Self;
    fn bitxor(self, other: Self) -> Self {
        self.bitwise(Gate::Xor, other)
    }
}

impl Add for Bits<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.add_with_carry(other, self.builder.bit(false))
    }
}

impl Sub for Bits<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        debug_assert_eq!(self.width, other.width);
        match other.value() {
            Some(0) => self,
            _ if self.width == 1 => self.bitwise(Gate::Xor, other),
            _ => self.builder.gate(Gate::Subtract, &[self, other], self.width),
        }
    }
}
