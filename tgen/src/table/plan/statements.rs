//! The assembly behind the `asm` statements whose text is a name: operations, and the runtime's system calls and
//! `longjmp`.

use tram_isa::{RegisterId, System};
use tram_osal::OpId;

use super::operations::Computed;
use super::{Plan, Way};
use crate::table::goal::{Goal, In};
use crate::table::instruction::{Instr, Slot, Step, Takes, Term};
use crate::table::registers::Ty;

/// The arguments that `runtime/system/linux.c` gives every system call, and the calls that need them all.
const SYSTEM_ARGUMENTS: usize = 5;
const LONG_CALLS: [&str; 3] = ["llseek", "statx", "renameat2"];

#[derive(Clone, Debug)]
pub(in crate::table) struct Statement {
    pub name: String,
    /// With `$0` and so on for the operands.
    pub text: String,
    pub constraints: Vec<String>,
    /// What it runs, if it has a macro.
    pub operation: Option<OpId>,
}

impl Plan<'_> {
    pub(super) fn plan_statements(&mut self, computed: &[Computed]) {
        // An operation's macro takes any values, so a row that takes them in registers comes first.
        let mut computed = computed.to_vec();
        computed.sort_by_key(|it| self.instrs[it.instr].inputs.iter().any(|slot| slot.immediate(self.isa).is_some()));
        let by_rows = computed.iter().filter_map(|Computed { op, instr, places }| {
            let outputs = self.instrs[*instr].outputs.len();
            let inputs = (0..places.len()).filter_map(|slot| places.iter().position(|&place| place == slot));
            let terms = (0..outputs).chain(inputs.map(|input| outputs + input)).map(Term::Given).collect();
            self.operation(*op, &[Step { instr: *instr, terms }], outputs)
        });
        let by_nodes = self.vocabulary.all().filter_map(|node| {
            let op = self.isa.opset.find(self.vocabulary.name(node)).filter(|&op| self.isa.opset.is_as_shipped(op))?;
            let native = self.natives.nodes.get(node).filter(|native| native.wraps || !node.is_shift())?;
            let way = self.way(native.plain.as_ref()?).filter(|way| way.0.len() == 1)?;
            self.operation(op, &self.recipe(&way), 1)
        });
        for statement in Vec::from_iter(by_rows.chain(by_nodes)) {
            if self.statements.iter().all(|known| known.name != statement.name) {
                self.statements.push(statement);
            }
        }
        for &(id, _) in &self.fusible {
            let instr = &self.instrs[id];
            let steps = [Step { instr: id, terms: (0..instr.slots().count()).map(Term::Given).collect() }];
            let inputs = instr.inputs.iter().map(|slot| if slot.tied.is_some() { "0" } else { "r" });
            let constraints = ["=r"].into_iter().chain(inputs).map(String::from).collect();
            self.statements.push(Statement {
                name: Self::row_statement(instr),
                text: self.assembly(&steps),
                constraints,
                operation: None,
            });
        }
        self.statements.extend(self.resumption());
        if let Some(system) = &self.isa.system {
            self.plan_system(system);
        }
    }

    /// The name of the statement for a [fusible](Self::fusible) row.
    pub fn row_statement(instr: &Instr) -> String {
        format!(".row {}", instr.name)
    }

    /// The statement for one step, whose operands are given in the order of the operation's outputs and inputs.
    fn operation(&self, op: OpId, steps: &[Step], outputs: usize) -> Option<Statement> {
        let (operation, instr) = (self.isa.opset.operation(op), &self.instrs[steps[0].instr]);
        let constraint = |index: usize| {
            let slot: &Slot = instr.slots().nth(steps[0].terms.iter().position(|&term| term == Term::Given(index))?)?;
            let (Takes::Kind(kind), None) = (&slot.takes, slot.tied) else {
                return slot.tied.map(|output| output.to_string());
            };
            let letter = match self.holds.get(kind).map(|types| types.first()) {
                None => "i",
                Some(None) => return None,
                Some(Some(Ty::Word)) => "r",
                Some(Some(_)) => "f",
            };
            Some(format!("{}{letter}", if index < outputs { "=" } else { "" }))
        };
        let count = operation.inputs.len() + operation.outputs.len();
        let constraints =
            (0..count).map(constraint).collect::<Option<_>>().filter(|_| operation.outputs.len() == outputs)?;
        Some(Statement { name: operation.name.clone(), text: self.assembly(steps), constraints, operation: Some(op) })
    }

    /// `.resume` is given the stack pointer, the frame pointer, the link and the result of a call of `setjmp`.
    fn resumption(&self) -> Option<Statement> {
        let (calls, frame, copy) = (self.isa.calls.as_ref()?, self.registers.frame()?, &self.moves.first()?.copy[0]);
        let copy = |to: RegisterId, from: usize| {
            let given = [Term::Register(to), Term::Given(from)];
            let terms = copy.terms.iter().map(|&term| if let Term::Given(index) = term { given[index] } else { term });
            Step { instr: copy.instr, terms: terms.collect() }
        };
        let back = self.instrs.iter().find(|instr| instr.flags.contains("isReturn") && instr.inputs.is_empty())?;
        let steps = [vec![copy(calls.stack, 0), copy(frame, 1)], back.steps.clone()].concat();
        let result = *self.registers.results(self.registers.words).first()?;
        let constraints = vec![
            "r".into(),
            "r".into(),
            self.exactly(calls.link),
            self.exactly(result),
            format!("~{}", self.exactly(frame)),
        ];
        Some(Statement { name: ".resume".into(), text: self.assembly(&steps), constraints, operation: None })
    }

    /// `.system_call` gives the result and whether the call failed. It takes the number and the arguments.
    fn plan_system(&mut self, system: &System) {
        let is_word = |register: &RegisterId| self.isa.registers[*register].file == self.registers.words;
        let mut steps = vec![self.step_of(&system.instruction)];
        let mut failure = system.error.filter(is_word).map(|error| self.exactly(error));
        if let Some(flag) = system.error.filter(|error| !is_word(error))
            && let Some(found) = self.find(&Goal::copy(In::Held(flag, self.isa.bits(flag)), Ty::Word))
        {
            let mut way = Way::default();
            self.apply(&mut way, &found, &[Term::Register(flag)]);
            way.0[0].terms[0] = Term::Given(1);
            steps.append(&mut way.0);
            failure = Some("r".into());
        }
        let is_told = system.error.is_none() || failure.is_some();
        let calls = system
            .calls
            .iter()
            .filter(|(name, _)| system.arguments.len() >= SYSTEM_ARGUMENTS || !LONG_CALLS.contains(&name.as_str()));
        // A descriptor could not be told from an error.
        let calls = calls.filter(|(name, _)| is_told || !name.starts_with("open"));
        self.numbers = calls.chain(&system.constants).map(|(name, &number)| (name.clone(), number.into())).collect();
        self.numbers.push(("flags_errors".into(), failure.is_some().into()));

        let outputs = [self.exactly(system.result), failure.unwrap_or("r".into())].map(|it| format!("={it}"));
        let arguments =
            (0..SYSTEM_ARGUMENTS).map(|index| system.arguments.get(index).map_or("X".into(), |&it| self.exactly(it)));
        let is_output = |register: &&RegisterId| **register == system.result || Some(**register) == system.error;
        let clobbers = system.clobbers.iter().filter(|it| self.registers.is_data(**it) && !is_output(it));
        let clobbers = clobbers.map(|&register| format!("~{}", self.exactly(register)));
        let constraints =
            outputs.into_iter().chain([self.exactly(system.number)]).chain(arguments).chain(clobbers).collect();
        self.statements.push(Statement {
            name: ".system_call".into(),
            text: self.assembly(&steps),
            constraints,
            operation: None,
        });
    }

    /// The constraint for one register.
    fn exactly(&self, register: RegisterId) -> String {
        format!("{{{}}}", self.register_names[register])
    }

    /// The text of an `asm` statement, with its delay slots left idle.
    fn assembly(&self, steps: &[Step]) -> String {
        const OPERAND: char = '\u{1}';
        let mut lines = Vec::new();
        for step in steps.iter().flat_map(|step| self.instrs[step.instr].rows(step.instr, &step.terms)) {
            let (instr, row) = (&self.instrs[step.instr], &self.isa.rows[step.instr.index()]);
            lines.push(self.isa.spell(&row.mnemonic, &row.syntax, |operand| {
                let found = instr.slots().zip(&step.terms).find(|(slot, _)| slot.operand == operand);
                match found.expect("every operand has a slot") {
                    (_, Term::Given(index)) => format!("{OPERAND}{{{index}}}"),
                    (_, Term::Register(register)) => self.isa.registers[*register].spelling.clone(),
                    (slot, Term::Number(number)) => {
                        let mut names = slot.immediate(self.isa).into_iter().flat_map(|immediate| &immediate.names);
                        names.find(|(_, named)| named == number).map_or(number.to_string(), |(name, _)| name.clone())
                    }
                    (_, other) => unreachable!("{other:?} is only in a way of several steps"),
                }
            }));
            lines.extend(
                (0..row.delay_slots).filter_map(|_| self.isa.syntax.nops.first()).map(|nop| self.isa.print(nop)),
            );
        }
        lines.join("\n\t").replace('$', "$$").replace(OPERAND, "$")
    }
}
