//! Finds the instruction that reaches a goal.
//!
//! Each operand of each instruction is given each input of the goal, or one of a few constants, in every way. Samples
//! weed those out, and the prover decides the cheapest that is left. So `sltu rd, zero, rs` is found to test for
//! nonzero, and `jalr zero, 0(ra)` to return, though no row says so.

use std::collections::HashMap;

use index_vec::IndexVec;
use tram_isa::{Argument, Isa, Kind, RegisterId};
use tram_osal::{BinaryOp, Operand, OperandType, Operation, Ports, Primitive, Samples};

use super::function::{Effect, Function, HIDDEN, LOADED, PC};
use super::goal::{Goal, In, Sketch};
use super::instruction::{Instr, InstrId, Range, Slot, Takes};
use super::registers::{Registers, Ty};

/// The samples that weed out bindings, and those that decide a conversion between floats and integers.
const FEW_CASES: usize = 32;
const MANY_CASES: usize = 3000;
/// Draws for each sample, since a goal may allow few of them.
const DRAWS: usize = 30;
/// An instruction whose operands can be bound in more ways is not tried.
const MOST_BINDINGS: usize = 4096;
/// Registers that are no operands and get samples of their own.
const MOST_FIXED: usize = 6;

/// What an operand is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bound {
    Input(usize),
    Constant(i64),
    /// Copies of the sign of the first input, as the high word of a dividend.
    Sign,
}

#[derive(Clone, Debug)]
pub(super) struct Found {
    pub instr: InstrId,
    /// For each of its inputs.
    pub bounds: Vec<Bound>,
    /// The input that takes the goal's immediate, and what that can be.
    pub immediate: Option<(usize, Range)>,
}

impl Found {
    pub fn range(&self) -> Option<Range> {
        self.immediate.map(|(_, range)| range)
    }

    /// The place among the instruction's inputs of one of the goal's.
    pub fn place_of(&self, input: usize) -> Option<usize> {
        self.bounds.iter().position(|&bound| bound == Bound::Input(input))
    }
}

/// A goal's inputs, hidden ones included, and its outputs.
type Case = (Vec<u64>, Vec<u64>);

pub(super) struct Search<'a> {
    pub isa: &'a Isa,
    pub registers: &'a Registers<'a>,
    pub instrs: &'a IndexVec<InstrId, Instr>,
    pub functions: &'a [Function],
    /// The types that each kind of operand [holds](Registers::holds).
    pub holds: &'a HashMap<tram_isa::KindId, Vec<Ty>>,
}

impl Search<'_> {
    /// The cheapest way. If the goal has an immediate, any others follow that reach constants which it does not.
    pub fn find(&self, goal: &Goal) -> Vec<Found> {
        let mut cases = HashMap::new();
        let mut likely = Vec::new();
        for function in self.functions.iter().filter(|function| self.is_alike(goal, function)) {
            for found in self.bindings(goal, function) {
                let cases = cases.entry(found.range()).or_insert_with(|| self::cases(goal, found.range(), FEW_CASES));
                if agrees(goal, function, &found, cases) {
                    likely.push((self.cost(goal, &found), function, found));
                }
            }
        }
        likely.sort_by_key(|(cost, ..)| *cost);
        let mut proved: Vec<Found> = Vec::new();
        for (_, function, found) in likely {
            let covers = |known: &Found| known.range().zip(found.range()).is_none_or(|(known, new)| known.covers(new));
            if !proved.iter().any(covers) && self.is_proved(goal, function, &found) {
                proved.push(found);
            }
        }
        proved
    }

    /// The branch with the same operands that is taken when this one is not.
    pub fn opposite(&self, branch: InstrId) -> Option<InstrId> {
        let own = self.functions.iter().find(|it| it.instr == branch).filter(|it| it.fixed.is_empty())?;
        let slots = &self.instrs[branch].inputs;
        let input = |slot: &Slot| match slot.operand(self.isa).and_then(|operand| operand.class()) {
            Some(class) if self.isa.files[class.file].is_float && class.bits == 64 => In::Value(Ty::Double),
            _ => In::Value(Ty::Word),
        };
        let goal = Goal::new(&Vec::from_iter(slots.iter().map(input)), None, Effect::Branch, |sketch, inputs| {
            let hidden = [sketch.loaded(4), sketch.pc()];
            let outputs = sketch.call(&own.flat, &[inputs, &hidden].concat());
            let condition = sketch.resize(outputs[1], 32, false);
            vec![outputs[0], sketch.compare(tram_osal::Comparison::Eq, condition, 0)]
        });
        let cases = cases(&goal, None, FEW_CASES);
        let kind = |slot: &Slot| slot.operand(self.isa).map(|it| &it.kind).filter(|_| slot.reach(self.isa).is_none());
        let opposes = |function: &&Function| {
            let bounds = (0..slots.len()).map(Bound::Input).collect();
            let found = Found { instr: function.instr, bounds, immediate: None };
            self.is_alike(&goal, function)
                && self.instrs[function.instr].inputs.iter().map(kind).eq(slots.iter().map(kind))
                && agrees(&goal, function, &found, &cases)
                && self.is_proved(&goal, function, &found)
        };
        self.functions.iter().find(opposes).map(|function| function.instr)
    }

    fn holds(&self, slot: &Slot, ty: Ty) -> bool {
        matches!(slot.takes, Takes::Kind(kind) if self.holds.get(&kind).is_some_and(|types| types.contains(&ty)))
    }

    fn can_name(&self, slot: &Slot, register: RegisterId) -> bool {
        slot.operand(self.isa).is_some_and(|operand| operand.code(Argument::Register(register)).is_some())
    }

    fn is_alike(&self, goal: &Goal, function: &Function) -> bool {
        let instr = &self.instrs[function.instr];
        let gives = match goal.result {
            None => !function.has_result,
            Some(_) if function.links => goal.links,
            Some(_) if goal.links => {
                let link = self.isa.calls.as_ref().map(|calls| calls.link);
                instr.outputs.first().zip(link).is_some_and(|(slot, link)| self.can_name(slot, link))
            }
            Some(ty) => instr.outputs.first().is_some_and(|slot| self.holds(slot, ty)),
        };
        let is_given = |register| goal.inputs.iter().any(|input| matches!(*input, In::Held(it, _) if it == register));
        function.effect == goal.effect
            && gives
            && (goal.effect != Effect::Branch || instr.flags.contains("isTerminator"))
            && function.fixed.len() <= MOST_FIXED
            && function.fixed.iter().all(|&register| !self.registers.is_data(register) || is_given(register))
    }

    /// What one operand may be given, the plainest first.
    fn choices(&self, goal: &Goal, function: &Function, slot: &Slot) -> Vec<Bound> {
        let inputs = |fits: &dyn Fn(In) -> bool| {
            Vec::from_iter((0..goal.inputs.len()).filter(|&index| fits(goal.inputs[index])).map(Bound::Input))
        };
        let fixed = goal.inputs.iter().filter_map(|input| if let In::Fixed(it) = *input { Some(it) } else { None });
        let (mut choices, constants): (_, Vec<i64>) = match slot.operand(self.isa).map(|operand| &operand.kind) {
            Some(Kind::Immediate(_)) if matches!(slot.takes, Takes::Target(_)) => {
                let is_near = slot.reach(self.isa).is_some_and(|reach| reach.max > 0);
                (inputs(&|input| input == In::Target && is_near), Vec::new())
            }
            Some(Kind::Immediate(immediate)) => {
                let named = immediate.default.into_iter().chain(immediate.names.iter().map(|&(_, number)| number));
                let plain = [0, 1, -1].into_iter().chain(fixed).chain(goal.constants.iter().copied());
                let numbers = named.chain(plain).filter(|&it| immediate.code(it).is_some());
                (inputs(&|input| input == In::Immediate && Range::of(immediate).is_some()), numbers.collect())
            }
            _ => {
                let mut choices = inputs(&|input| match input {
                    In::Value(ty) => self.holds(slot, ty),
                    In::Held(register, _) => self.can_name(slot, register),
                    _ => false,
                });
                if !self.holds(slot, Ty::Word) {
                    return choices;
                }
                let divides = goal.flat.nodes.iter().any(|node| node.primitive.is_division());
                choices.extend((divides && self.instrs[function.instr].steps.len() > 1).then_some(Bound::Sign));
                let zero = self.registers.zero.is_some_and(|zero| self.can_name(slot, zero) && slot.tied.is_none());
                (choices, goal.loadable.iter().copied().chain(zero.then_some(0)).collect())
            }
        };
        for constant in constants.into_iter().map(Bound::Constant) {
            if !choices.contains(&constant) {
                choices.push(constant);
            }
        }
        choices
    }

    /// Every way to give the operands something, such that no input of the goal is left out.
    fn bindings(&self, goal: &Goal, function: &Function) -> Vec<Found> {
        let slots = &self.instrs[function.instr].inputs;
        let is_needed = |&index: &usize| match goal.inputs[index] {
            In::Fixed(_) => false,
            In::Held(register, _) => !function.fixed.contains(&register),
            _ => true,
        };
        let needed: Vec<_> = (0..goal.inputs.len()).filter(is_needed).map(Bound::Input).collect();
        if needed.len() > slots.len() {
            return Vec::new();
        }
        let choices: Vec<_> = slots.iter().map(|slot| self.choices(goal, function, slot)).collect();
        let count = choices.iter().try_fold(1usize, |count, each| count.checked_mul(each.len()));
        let mut all = Vec::new();
        if count.is_some_and(|count| count <= MOST_BINDINGS) {
            combine(&choices, &needed, &mut Vec::new(), &mut all);
        }
        let found = |bounds: Vec<Bound>| {
            let is_immediate =
                |&place: &usize| matches!(bounds[place], Bound::Input(it) if goal.inputs[it] == In::Immediate);
            let mut places = (0..slots.len()).filter(is_immediate);
            let immediate =
                places.next().and_then(|place| Some((place, Range::of(slots[place].immediate(self.isa)?)?)));
            places.next().is_none().then(|| Found { instr: function.instr, bounds: bounds.clone(), immediate })
        };
        all.into_iter().filter_map(found).collect()
    }

    /// Instructions first, and then bytes. Of equals, the one that reaches furthest, and then the quickest.
    fn cost(&self, goal: &Goal, found: &Found) -> [i64; 10] {
        let instr = &self.instrs[found.instr];
        let rows = instr.row.into_iter().chain(instr.steps.iter().filter_map(|step| self.instrs[step.instr].row));
        let rows: Vec<_> = rows.map(|row| &self.isa.rows[row]).collect();
        let is_loaded = |&(slot, bound): &(&Slot, &Bound)| match *bound {
            Bound::Input(_) => false,
            Bound::Constant(0) if self.registers.zero.is_some() => false,
            _ => slot.immediate(self.isa).is_none(),
        };
        let operands = || instr.inputs.iter().zip(&found.bounds);
        let count =
            rows.iter().map(|row| 1 + row.delay_slots as usize).sum::<usize>() + operands().filter(is_loaded).count();
        let ties = operands().filter(|(slot, _)| slot.tied.is_some());
        let ties: i64 = ties.map(|(_, &bound)| if bound == Bound::Input(0) { 1 } else { 2 }).sum();
        let span = found.range().or(instr.reach).map_or(0, |range| (range.max - range.min) / range.step);
        let size: i64 = rows.iter().map(|row| i64::from(row.encoding.size)).sum();
        // A jump that reaches further is worth more bytes, and a delay slot.
        let reach = if goal.effect == Effect::Jump { -span } else { 0 };
        // A row that is made for the goal is better than one that an idle or a repeated register bends to it.
        let bend = |(place, (slot, bound)): (usize, (&Slot, &Bound))| match bound {
            Bound::Constant(_) => i64::from(slot.immediate(self.isa).is_none()),
            _ => 2 * i64::from(found.bounds[..place].contains(bound)),
        };
        let (bends, latency) = (operands().enumerate().map(bend).sum(), instr.latency.into());
        let [clobbers, operands] = [instr.writes.len(), found.bounds.len()].map(|count| count as i64);
        [reach, count as i64, ties, size, -span, bends, latency, (!self.is_shortened(found)).into(), clobbers, operands]
    }

    /// Whether a compressed row stands for it, whichever registers it gets.
    fn is_shortened(&self, found: &Found) -> bool {
        let instr = &self.instrs[found.instr];
        self.isa.rows.iter().filter_map(|row| row.short_for()).filter(|short| Some(short.row) == instr.row).any(
            |short| {
                let is_shared = |own| short.arguments.iter().filter(|&&other| other == Err(own)).count() > 1;
                instr.inputs.iter().zip(&found.bounds).all(|(slot, &bound)| match short.arguments[slot.operand] {
                    Err(own) => !is_shared(own),
                    Ok(Argument::Number(number)) => bound == Bound::Constant(number),
                    Ok(Argument::Register(register)) => {
                        bound == Bound::Constant(0) && self.registers.zero == Some(register)
                    }
                })
            },
        )
    }

    fn is_proved(&self, goal: &Goal, function: &Function, found: &Found) -> bool {
        if goal.rounds() {
            return agrees(goal, function, found, &cases(goal, found.range(), MANY_CASES));
        }
        let hidden = |sketch: &mut Sketch| {
            let bytes = if let Effect::Load(bytes) = goal.effect { bytes } else { 4 };
            [sketch.loaded(bytes), sketch.pc()]
        };
        let mut old = Sketch::new(&goal.inputs);
        if let Some((range, input)) = found.range().zip(goal.inputs.iter().position(|&it| it == In::Immediate)) {
            old.require_within(old.inputs[input], range.min, range.max, range.step);
        }
        let inputs = [&old.inputs.clone()[..], &hidden(&mut old)].concat();
        let wanted = old.call(&goal.flat, &inputs);

        let mut new = Sketch::new(&goal.inputs);
        let bind = |bound: &Bound| match *bound {
            Bound::Input(index) => new.inputs[index],
            Bound::Constant(number) => new.word(number),
            Bound::Sign => new.with(BinaryOp::Shr, new.inputs[0], 31),
        };
        let mut inputs: Vec<_> = found.bounds.iter().map(bind).collect();
        inputs.extend(hidden(&mut new));
        for (place, &register) in function.fixed.iter().enumerate() {
            inputs.push(new.node(Primitive::Input(source(goal, register, place)), &[], self.isa.bits(register)));
        }
        let mut given = new.call(&function.flat, &inputs);
        if let Some(then) = &goal.then {
            given = new.call(then, &given);
        }
        self.isa.opset.proves(&old.finish(wanted), &new.finish(given))
    }
}

/// Adds to `all` each way to go on from `chosen` with one of each of the other choices, such that all `needed` are there.
fn combine(choices: &[Vec<Bound>], needed: &[Bound], chosen: &mut Vec<Bound>, all: &mut Vec<Vec<Bound>>) {
    if needed.iter().filter(|input| !chosen.contains(input)).count() > choices.len() - chosen.len() {
        return;
    }
    let Some(next) = choices.get(chosen.len()) else { return all.push(chosen.clone()) };
    for &bound in next {
        chosen.push(bound);
        combine(choices, needed, chosen, all);
        chosen.pop();
    }
}

/// The goal's input for a register that is no operand: its own if it has one, and otherwise one of which it knows nothing.
fn source(goal: &Goal, register: RegisterId, place: usize) -> usize {
    let own = goal.inputs.iter().position(|input| matches!(*input, In::Held(it, _) if it == register));
    own.unwrap_or(goal.inputs.len() + HIDDEN + place)
}

fn cases(goal: &Goal, immediates: Option<Range>, count: usize) -> Vec<Case> {
    let operand = |input: &In| match input {
        In::Value(Ty::Single) => Operand::new(OperandType::FloatWord),
        In::Value(Ty::Double) => Operand::new(OperandType::DoubleWord),
        _ => Operand::new(OperandType::UIntWord),
    };
    let operation = Operation { inputs: goal.inputs.iter().map(operand).collect(), ..Operation::default() };
    let (ports, mut samples) = (Ports::declared(&operation), Samples::new(1));
    let case = |_| {
        let mut inputs = samples.inputs(&operation, &ports);
        for (value, input) in inputs.iter_mut().zip(&goal.inputs) {
            match (*input, immediates) {
                (In::Immediate, Some(range)) => *value = u64::from(range.fold(*value) as u32),
                (In::Fixed(number), _) => *value = u64::from(number as u32),
                _ => {}
            }
        }
        inputs.extend((0..HIDDEN + MOST_FIXED).map(|_| samples.uniform(64)));
        let outputs = goal.flat.evaluate(&inputs).ok()?;
        Some((inputs, outputs))
    };
    (0..count * DRAWS).filter_map(case).take(count).collect()
}

fn agrees(goal: &Goal, function: &Function, found: &Found, cases: &[Case]) -> bool {
    let mut operands = Vec::new();
    !cases.is_empty()
        && cases.iter().all(|(inputs, wanted)| {
            operands.clear();
            operands.extend(found.bounds.iter().map(|bound| match *bound {
                Bound::Input(index) => inputs[index],
                Bound::Constant(number) => number as u64,
                Bound::Sign => (inputs[0] as i32 >> 31) as u64,
            }));
            operands.extend([LOADED, PC].map(|hidden| inputs[goal.inputs.len() + hidden]));
            operands.extend(function.fixed.iter().enumerate().map(|(place, &it)| inputs[source(goal, it, place)]));
            let given = function.flat.evaluate(&operands);
            let given =
                given.and_then(|given| goal.then.as_ref().map_or(Ok(given.clone()), |then| then.evaluate(&given)));
            given.as_ref() == Ok(wanted)
        })
}
