//! Values as linear forms: sums of multiples of other values, modulo 2⁶⁴.
//!
//! Two values whose forms have the same terms are a known distance apart, however each was computed. That tells
//! addresses apart, and finds a loop's counters. The forms are read from the operations' definitions, so a shift, a
//! multiply-add or an indexed load counts as well as an addition.
//!
//! What holds modulo 2⁶⁴ holds for words of 32 bits too. There two constants may differ and yet be one word, so whoever
//! reads a constant as a number [wraps](Target::wrap) it first.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tram_ir::{Cfg, Function, Inst, Op, Operand, Shape, Value};
use tram_osal::{BinaryOp, Flat, NodeId, Primitive};
use tram_target::{Meaning, Target};

/// Longer forms are seldom addresses, and would take time to add.
const MOST_TERMS: usize = 5;
/// A larger definition is not looked into.
const MOST_NODES: usize = 16;

/// Operands with their factors, in rising order. No factor is 0, and no operand a constant or offset.
pub(crate) type Terms = SmallVec<[(Operand, i64); 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Linear {
    pub terms: Terms,
    pub constant: i64,
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Terms::new(), constant }
    }

    /// An operand of which nothing more is known.
    pub fn opaque(operand: Operand) -> Self {
        if let Some(number) = operand.as_number() {
            return Self::constant(number);
        }
        let (base, offset) = match operand {
            Operand::Symbol(symbol, offset) => (Operand::Symbol(symbol, 0), offset),
            Operand::Local(local, offset) => (Operand::Local(local, 0), offset),
            other => (other, 0),
        };
        Self { terms: smallvec![(base, 1)], constant: offset.into() }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + factor × other`.
    pub fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(operand, own) in &other.terms {
            let added = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&operand, |&(operand, _)| operand) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(added),
                Err(index) => self.terms.insert(index, (operand, added)),
            }
        }
        self.terms.retain(|&mut (_, factor)| factor != 0);
        self
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus(other, -1)
    }

    pub fn times(&self, factor: i64) -> Self {
        Self::default().plus(self, factor)
    }

    /// The form with another in place of each of its operands, if there is one for each.
    pub fn substitute(&self, mut meaning: impl FnMut(Operand) -> Option<Self>) -> Option<Self> {
        let add = |sum: Self, &(operand, factor): &(Operand, i64)| Some(sum.plus(&meaning(operand)?, factor));
        self.terms.iter().try_fold(Self::constant(self.constant), add)
    }
}

/// The bytes that an instruction loads or stores.
#[derive(Clone)]
pub(crate) struct Span {
    pub address: Linear,
    pub shape: Shape,
}

/// The forms of the values met so far. Any other value is its own only term.
#[derive(Clone, Default)]
pub(crate) struct Linears(FxHashMap<Value, Linear>);

impl Linears {
    pub fn of(&self, operand: Operand) -> Linear {
        let known = operand.value().and_then(|value| self.0.get(&value));
        known.cloned().unwrap_or_else(|| Linear::opaque(operand))
    }

    pub fn assume(&mut self, value: Value, form: Linear) {
        if form.terms.len() <= MOST_TERMS && form.terms.iter().all(|&(operand, _)| operand != Operand::Undefined) {
            self.0.insert(value, form);
        }
    }

    /// Learns the results of an instruction.
    pub fn add(&mut self, inst: &Inst, target: &Target) {
        // A squashed operation gives any word.
        if inst.guard.is_some() {
            return;
        }
        if inst.op == Op::Copy {
            return self.assume(inst.outputs[0], self.of(inst.inputs[0]));
        }
        let Some(flat) = definition(inst, target) else { return };
        let forms: SmallVec<[_; 1]> =
            flat.outputs.iter().map(|&node| self.evaluate(flat, node, inst, target)).collect();
        for (&output, form) in inst.outputs.iter().zip(forms) {
            form.into_iter().for_each(|form| self.assume(output, form));
        }
    }

    /// Learns all of a function, with the parameters of the blocks that only one edge leads to.
    pub fn add_function(&mut self, function: &Function, cfg: &Cfg, target: &Target) {
        for &id in &cfg.order {
            let block = &function.blocks[id];
            block.insts.iter().for_each(|inst| self.add(inst, target));
            for edge in block.end.edges().iter().filter(|edge| cfg.predecessors[edge.target].len() == 1) {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    self.assume(param, self.of(arg));
                }
            }
        }
    }

    /// For an instruction whose only effect is one access.
    pub fn span(&self, inst: &Inst, target: &Target) -> Option<Span> {
        let Op::Machine(op) = inst.op else { return None };
        let operation = &target.operations[&op];
        let (address, size) = match operation.meaning {
            Meaning::Load(size) | Meaning::Store(size) => (self.of(inst.inputs[0]), size),
            _ => {
                let flat = definition(inst, target)?;
                let (address, size) = only_access(flat)?;
                (self.evaluate(flat, address, inst, target)?, size)
            }
        };
        Some(Span { address, shape: Shape { size, align: operation.alignment } })
    }

    /// For an access whose address is the sum of two inputs, those inputs. It does nothing else with them.
    pub fn address_inputs(inst: &Inst, target: &Target) -> Option<[usize; 2]> {
        let flat = definition(inst, target)?;
        let sum = &flat.nodes[only_access(flat)?.0];
        let input = |node: NodeId| {
            let readers = flat.nodes.iter().flat_map(|it| &it.operands).chain(&flat.outputs).filter(|&&it| it == node);
            let Primitive::Input(index) = flat.nodes[node].primitive else { return None };
            (readers.count() == 1).then_some(index)
        };
        let is_sum = sum.primitive == Primitive::Binary(BinaryOp::Add) && sum.width == target.word_bits;
        is_sum.then(|| Some([input(sum.operands[0])?, input(sum.operands[1])?]))?
    }

    /// The low word of a node. Those of a sum and a product depend only on the low words of their operands.
    fn evaluate(&self, flat: &Flat, node: NodeId, inst: &Inst, target: &Target) -> Option<Linear> {
        let node = Some(&flat.nodes[node]).filter(|node| node.width >= target.word_bits)?;
        let operand = |index: usize| self.evaluate(flat, node.operands[index], inst, target);
        let operator = match node.primitive {
            Primitive::Input(index) => return Some(self.of(inst.inputs[index])),
            Primitive::Constant(bits) => return Some(Linear::constant(target.wrap(bits as i64))),
            Primitive::Truncate | Primitive::ZeroExtend | Primitive::SignExtend => return operand(0),
            Primitive::Binary(operator) => operator,
            _ => return None,
        };
        let (left, right) = (operand(0)?, operand(1)?);
        let compute = |left: i64, right: i64| {
            let result = operator.compute(target.word_bits, target.unsigned(left), target.unsigned(right));
            result.filter(|_| node.width == target.word_bits).map(|word| target.wrap(word as i64))
        };
        match (operator, left.as_constant(), right.as_constant()) {
            (BinaryOp::Add, ..) => Some(left.plus(&right, 1)),
            (BinaryOp::Sub, ..) => Some(left.minus(&right)),
            (BinaryOp::Mul, _, Some(factor)) => Some(left.times(factor)),
            (BinaryOp::Mul, Some(factor), _) => Some(right.times(factor)),
            (_, Some(left), Some(right)) => compute(left, right).map(Linear::constant),
            (BinaryOp::Shl, _, Some(count)) => Some(left.times(compute(1, count)?)),
            _ => None,
        }
    }
}

/// Of an operation that the compiler chose, and that is small enough.
fn definition<'a>(inst: &Inst, target: &'a Target) -> Option<&'a Flat> {
    let Op::Machine(op) = inst.op else { return None };
    target.operations[&op].flat.as_deref().filter(|flat| flat.nodes.len() <= MOST_NODES)
}

/// The address and the size of a definition's only effect, if that is a load or a store.
fn only_access(flat: &Flat) -> Option<(NodeId, u32)> {
    let mut effects =
        flat.nodes.iter().filter(|it| it.primitive.has_effect() || matches!(it.primitive, Primitive::Load(_)));
    let node = effects.next().filter(|_| effects.next().is_none())?;
    let (Primitive::Load(access) | Primitive::Store(access)) = node.primitive else { return None };
    Some((node.operands[0], access.maus))
}
