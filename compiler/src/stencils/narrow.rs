//! The form of a stencil for small late values.
//!
//! The compiler loads a hole as it does an address, by a high and a low part. Where the high part is 0, the low one's
//! instruction does alone. If only one instruction then reads the value, a row that takes an immediate may do for all.

use tram_compilette::stencil::{FIRST_VALUE, Sum, is_wide};
use tram_isa::{Argument, Base, Instruction, Isa, Meaning, OpenInstruction, Place, Reference, RegisterId};
use tram_osal::{BinaryOp, NodeId, Primitive};

use super::{Code, hole_of};

/// None if no hole gains. `live_words` of arguments or of a result are in registers when the stencil is left.
pub(super) fn form(isa: &Isa, general: &Code, live_words: usize) -> Option<Code> {
    let (mut narrowing, mut index) = (Narrowing { isa, code: general.clone(), live_words }, 0);
    while index < narrowing.code.instructions.len() {
        index += usize::from(narrowing.narrow(index).is_none());
    }
    Some(narrowing.code).filter(|code| code.instructions.len() < general.instructions.len())
}

struct Narrowing<'a> {
    isa: &'a Isa,
    code: Code,
    live_words: usize,
}

impl Narrowing<'_> {
    /// What an instruction reads, or else writes. Nothing is known of one that has no DAG.
    fn registers(&self, open: &OpenInstruction, written: bool) -> Option<Vec<RegisterId>> {
        let meaning = self.isa.rows[open.instruction.row].meaning()?;
        let register = |&place: &Place| match place {
            Place::Register(register) => Some(register),
            Place::Operand(index) => {
                if let Argument::Register(it) = open.instruction.arguments[index] {
                    Some(it)
                } else {
                    None
                }
            }
        };
        Some(if written { &meaning.outputs } else { &meaning.inputs }.iter().filter_map(register).collect())
    }

    fn jumps(&self, open: &OpenInstruction) -> bool {
        let is_jump = |node: &tram_osal::Node| matches!(node.primitive, Primitive::Jump { .. });
        self.isa.rows[open.instruction.row].meaning().is_none_or(|meaning| meaning.flat.nodes.iter().any(is_jump))
    }

    /// Whether an instruction is in a delay slot, where one more or less would move another into it.
    fn is_delayed(&self, index: usize) -> bool {
        let slots = |at: usize| self.isa.rows[self.code.instructions[at].instruction.row].delay_slots as usize;
        (0..index).any(|at| at + slots(at) >= index)
    }

    /// The first instruction after this one that reads the register, if straight code leads there and keeps it.
    fn reader(&self, after: usize, register: RegisterId) -> Option<usize> {
        for (index, open) in self.code.instructions.iter().enumerate().skip(after + 1) {
            if !open.labels.is_empty() {
                return None;
            } else if self.registers(open, false)?.contains(&register) {
                return Some(index);
            } else if self.jumps(open) && self.isa.rows[open.instruction.row].delay_slots == 0
                || self.is_delayed(index)
                || self.registers(open, true)?.contains(&register)
            {
                return None;
            }
        }
        None
    }

    /// Whether nothing after this instruction, which reads the register, wants its value.
    fn is_last_read(&self, reader: usize, register: RegisterId) -> Option<bool> {
        let (instructions, calls) = (&self.code.instructions, self.isa.calls.as_ref()?);
        let first =
            if self.is_delayed(reader) { (0..reader).rfind(|&at| self.jumps(&instructions[at]))? } else { reader };
        let mut end = instructions.len();
        for (index, open) in instructions.iter().enumerate().skip(first) {
            if index == end {
                break;
            } else if index > reader && self.registers(open, false)?.contains(&register) {
                return Some(false);
            } else if index >= reader && self.registers(open, true)?.contains(&register) {
                return Some(true);
            } else if self.jumps(open) {
                // Only the stencil's last jump is known to leave it for good.
                end = index + 1 + self.isa.rows[open.instruction.row].delay_slots as usize;
                let is_local = open
                    .reference
                    .as_ref()
                    .is_some_and(|it| instructions.iter().any(|to| to.labels.contains(&it.symbol)));
                let is_routine = open.reference.is_some() && hole_of(open).is_none();
                if end != instructions.len() || is_local || is_routine {
                    return Some(false);
                }
            }
        }
        let passed = calls.arguments.iter().take(self.live_words).chain(calls.results.iter().take(self.live_words));
        Some(!passed.chain(&calls.saved).any(|&live| live == register))
    }

    /// Narrows the hole whose high part this instruction loads.
    fn narrow(&mut self, high: usize) -> Option<()> {
        let (isa, open) = (self.isa, &self.code.instructions[high]);
        let hole = hole_of(open).filter(|&hole| hole >= FIRST_VALUE)?;
        let Reference { symbol, addend, operator: Some(operator), .. } = open.reference.clone()? else { return None };
        let (&[register], true) = (&self.registers(open, true)?[..], self.registers(open, false)?.is_empty()) else {
            return None;
        };
        let low = self.reader(high, register).filter(|&low| hole_of(&self.code.instructions[low]) == Some(hole))?;
        if is_wide(&symbol) || self.is_delayed(high) || !self.is_last_read(low, register)? {
            return None;
        }
        let guard = |add: i64, limit: i64| {
            (Sum { hole, addend: (addend + add) as u32, symbol: None, is_relative: false }, limit as u32)
        };
        let loader = self.code.instructions[low].clone();
        let meaning = isa.rows[loader.instruction.row].meaning()?;
        let Place::Operand(result) = *meaning.outputs.iter().find(|place| matches!(place, Place::Operand(_)))? else {
            return None;
        };
        let Argument::Register(loaded) = loader.instruction.arguments[result] else { return None };

        let user = self
            .reader(low, loaded)
            .filter(|&user| !self.is_delayed(low) && self.is_last_read(user, loaded) == Some(true));
        if let Some((user, (instruction, operand))) =
            user.and_then(|user| Some((user, self.with_immediate(user, loaded)?)))
        {
            let (least, most) = isa.operand(instruction.row, operand).immediate()?.range().into_inner();
            self.code.guards.push(guard(-least, most - least));
            let open = &mut self.code.instructions[user];
            (open.instruction, open.reference) =
                (instruction, Some(Reference { operand, symbol, addend, operator: None }));
            self.fold_into_offset(user);
            self.code.remove(low);
        } else {
            let zero = Argument::Register(isa.registers.position(|register| register.is_zero)?);
            let is_base = |&place: &Place| matches!(place, Place::Operand(it) if it != result && loader.instruction.arguments[it] == Argument::Register(register));
            let Place::Operand(base) = *meaning.inputs.iter().find(|place| is_base(place))? else { return None };
            isa.operand(loader.instruction.row, base).code(zero)?;
            self.code.instructions[low].instruction.arguments[base] = zero;
            self.code.guards.push(guard(operator.add, (1 << operator.shift) - 1));
        }
        self.code.remove(high);
        Some(())
    }

    /// Where an instruction only adds a hole to the base of another, such as a load, that takes the hole as its offset.
    fn fold_into_offset(&mut self, adder: usize) -> Option<()> {
        let (isa, open) = (self.isa, self.code.instructions[adder].clone());
        let (reference, meaning) = (open.reference.clone()?, isa.rows[open.instruction.row].meaning()?);
        let (&[base], &[sum]) = (&self.registers(&open, false)?[..], &self.registers(&open, true)?[..]) else {
            return None;
        };
        let user = self
            .reader(adder, sum)
            .filter(|&user| !self.is_delayed(adder) && self.is_last_read(user, sum) == Some(true))?;
        let between = &self.code.instructions[adder + 1..user];
        let keeps_base =
            between.iter().all(|it| self.registers(it, true).is_some_and(|written| !written.contains(&base)));
        let mut own = self.code.instructions[user].clone();
        let mut summed = summed_operands(isa.rows[own.instruction.row].meaning()?)?;
        summed.sort_by_key(|&index| isa.operand(own.instruction.row, index).class().is_none());
        let [register, offset] = summed;
        let reads_once = self.registers(&own, false)?.iter().filter(|&&it| it == sum).count() == 1;
        let (arguments, operand) = (&mut own.instruction.arguments, |index| isa.operand(own.instruction.row, index));
        let is_plain = [arguments[register], arguments[offset]] == [Argument::Register(sum), Argument::Number(0)]
            && operand(offset).kind == isa.operand(open.instruction.row, reference.operand).kind
            && operand(register).code(Argument::Register(base)).is_some();
        let only_adds = meaning.flat.nodes.len() == 3 && summed_operands(meaning).is_some();
        if !(keeps_base && reads_once && is_plain && only_adds && own.reference.is_none()) {
            return None;
        }
        arguments[register] = Argument::Register(base);
        self.code.instructions[user] =
            OpenInstruction { reference: Some(Reference { operand: offset, ..reference }), ..own };
        self.code.remove(adder);
        Some(())
    }

    /// The instruction that does the same with an immediate in place of the register, and that operand.
    fn with_immediate(&self, user: usize, register: RegisterId) -> Option<(Instruction, usize)> {
        let (isa, open) = (self.isa, &self.code.instructions[user]);
        if open.reference.is_some() || self.registers(open, false)?.iter().filter(|&&it| it == register).count() != 1 {
            return None;
        }
        let mut spellings = [open.instruction.clone()].into_iter().chain(isa.commuted(&open.instruction));
        spellings.find_map(|own| isa.rows.indices().find_map(|row| twin(isa, &own, row, register)))
    }
}

/// Two operands of which nothing but their sum is used.
fn summed_operands(meaning: &Meaning) -> Option<[usize; 2]> {
    let flat = &meaning.flat;
    let operand = |node: NodeId| {
        let uses = flat.nodes.iter().flat_map(|it| &it.operands).chain(&flat.outputs).filter(|&&it| it == node).count();
        let Primitive::Input(input) = flat.nodes[node].primitive else { return None };
        if let (Place::Operand(operand), 1) = (meaning.inputs[input], uses) { Some(operand) } else { None }
    };
    let mut sums = flat.nodes.iter().filter(|node| node.primitive == Primitive::Binary(BinaryOp::Add));
    sums.find_map(|node| Some([operand(node.operands[0])?, operand(node.operands[1])?]))
}

/// `own` as an instruction of another row with the same flat form, if that takes a number where `own` reads the register.
fn twin(isa: &Isa, own: &Instruction, row: tram_isa::RowId, register: RegisterId) -> Option<(Instruction, usize)> {
    let (given, other) = (isa.rows[own.row].meaning()?, isa.rows[row].meaning()?);
    if given.flat != other.flat {
        return None;
    }
    let (mut arguments, mut number) = (vec![None; isa.rows[row].operands.len()], None);
    let inputs = given.inputs.iter().zip(&other.inputs).map(|pair| (pair, true));
    for (pair, is_input) in inputs.chain(given.outputs.iter().zip(&other.outputs).map(|pair| (pair, false))) {
        let (&Place::Operand(from), &Place::Operand(to)) = pair else {
            (pair.0 == pair.1).then_some(())?;
            continue;
        };
        let (operand, mut argument) = (isa.operand(row, to), own.arguments[from]);
        if is_input && argument == Argument::Register(register) {
            let is_plain = |it: &&tram_isa::Immediate| {
                it.base == Base::Absolute && it.zeros == 0 && it.wrap.is_none() && it.except.is_empty()
            };
            operand.immediate().filter(is_plain).filter(|it| !it.is_named_only)?;
            (number, argument) = (Some(to), Argument::Number(0));
        } else {
            operand.code(argument)?;
        }
        (*arguments[to].get_or_insert(argument) == argument).then_some(())?;
    }
    Some((Instruction { row, arguments: arguments.into_iter().collect::<Option<_>>()? }, number?))
}
