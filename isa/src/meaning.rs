//! What a row does.
//!
//! A meaning is a DAG in which operands and registers go by their names. To flatten it, every name that it mentions is
//! made both an input and an output of one operation. What comes out as it went in is not written, and what nothing
//! then needs is not read. So no row says which of its operands are results.

use std::fmt::Write;

use index_vec::IndexVec;
use tram_osal::{Flat, NodeId, OperandType, Operation, Ports, Primitive};

use crate::{Base, Instruction, Isa, KindId, RegisterId, RowId, Short};

/// What a row does.
#[derive(Clone, Debug)]
pub enum Behaviour {
    /// What its DAG says.
    Dag(Meaning),
    /// What another row does, of which it is a compressed form.
    Short(Short),
    /// `syscall`: it calls the operating system.
    SystemCall,
    /// `trap`: it stops the program.
    Trap,
    /// `fence`: it orders accesses to memory, and so does nothing on one processor.
    Fence,
    /// `flush`: it makes code that the program has written fit to run.
    Flush,
    /// `nop`: nothing.
    Nothing,
    /// The table does not say, so it can be assembled but not run.
    Unknown,
}

/// The flat form of a row. All its inputs are read before any output is written.
///
/// Its address is [`Primitive::ProgramCounter`], and a link is an output like any other. It has at most one jump.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Meaning {
    /// The primitives.
    pub flat: Flat,
    /// What each [`Primitive::Input`] is. A register has the width of its class or file. An immediate has 32 bits, and
    /// is its [`value`](crate::Immediate::value).
    pub inputs: Vec<Place>,
    /// Where each output goes.
    pub outputs: Vec<Place>,
}

/// What a meaning reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// The row's operand with this index.
    Operand(usize),
    /// A register that it always uses.
    Register(RegisterId),
}

/// The cause and the remedy.
pub(crate) type Fault = (String, String);

impl Isa {
    /// The meaning of a compressed row, in terms of the operands of the row that it is short for. The two differ in
    /// the address of the next instruction.
    pub fn short_meaning(&self, short: RowId) -> Option<Meaning> {
        let long = &self.rows[self.rows[short].short_for()?.row];
        long.meaning()?;
        self.flatten(&long.dag, &long.operands, long.known_files, self.rows[short].encoding.size).ok()
    }

    /// The instruction with its two inputs exchanged, if it is one operator for which that changes nothing.
    pub fn commuted(&self, instruction: &Instruction) -> Option<Instruction> {
        let Meaning { flat, inputs, .. } = self.rows[instruction.row].meaning()?;
        let ([_, _, node], &[Place::Operand(a), Place::Operand(b)]) = (&flat.nodes.raw[..], &inputs[..]) else {
            return None;
        };
        let mut commuted = instruction.clone();
        commuted.arguments.swap(a, b);
        let commutes = matches!(node.primitive, Primitive::Binary(op) if op.is_commutative());
        (commutes && flat.outputs.len() == 1).then_some(commuted)
    }

    /// The DAG of a meaning that is just the name of an operation: its outputs are the first operands.
    pub(crate) fn dag_of_operation(&self, name: &str, operands: &[KindId]) -> Result<String, Fault> {
        let operation = self.opset.require(name).map_err(|it| (it.message, it.remedy.unwrap_or_default()))?;
        let operation = self.opset.operation(operation);
        let (inputs, outputs) = (operation.inputs.len(), operation.outputs.len());
        if inputs + outputs != operands.len() {
            let cause =
                format!("{} has {} operands, but the row has {}", operation.name, inputs + outputs, operands.len());
            return Err((cause, format!("say which goes where, as in `rd = {}(rs1, rs2)`", operation.name)));
        }
        let names = operands[outputs..].iter().chain(&operands[..outputs]);
        let names: String = names.map(|&kind| format!(", {}", self.kinds[kind].name)).collect();
        Ok(format!("OP({name}{names})"))
    }

    pub(crate) fn flatten(
        &self,
        dag: &str,
        operands: &[KindId],
        known_files: usize,
        size: u32,
    ) -> Result<Meaning, Fault> {
        let words = words(dag);
        let mut names: Vec<&str> = words.iter().map(|&(word, _)| word).collect();
        names.sort_unstable();
        names.dedup();

        let mut text = String::new();
        let mut places: Vec<(Place, &str, tram_osal::Operand)> = Vec::new();
        for name in names {
            let Some((place, port)) = self.port(name, operands, known_files) else {
                match name {
                    "pc" => text += "pc = $pc();",
                    "next" => _ = write!(text, "next = cast(u32, ADD($pc(), {size}));"),
                    _ => self.check_variable(name, &words)?,
                }
                continue;
            };
            match place {
                Place::Register(register) if self.registers[register].is_zero => {
                    _ = write!(text, "{name} = cast(u{}, 0);", port.element_width);
                }
                _ => places.push((place, name, port)),
            }
        }
        places.sort_by_key(|&(place, ..)| place);
        for ((_, name, _), number) in places.iter().zip(1..) {
            _ = write!(text, "{name} = IO({number});");
        }
        let start = text.len();
        _ = write!(text, "{dag}\n;");
        for ((_, name, _), number) in places.iter().zip(places.len() + 1..) {
            _ = write!(text, "IO({number}) = {name};");
        }

        let ports: Vec<_> = places.iter().map(|(.., port)| port.clone()).collect();
        let operation =
            Operation { name: "the row".into(), inputs: ports.clone(), outputs: ports, ..Operation::default() };
        let parsed = self.opset.parse_dag(&operation, &text).map_err(|error| {
            let column = dag.get(..error.span.start.wrapping_sub(start)).map(|before| before.chars().count() + 1);
            let place = column.map_or_else(|| "at its end".into(), |column| format!("at character {column}"));
            let help = match error.message.ends_with("is not declared") {
                true => "a meaning can read the row's operands, `pc`, `next`, its own variables, and registers by \
                         their file and number, as in `r31`"
                    .into(),
                false => error.help,
            };
            (format!("{} ({place})", error.message), help)
        })?;
        let flat = self.opset.flatten_row(&operation, &parsed, &Ports::declared(&operation));
        let flat = flat.map_err(|error| (error.to_string(), "see `tram op check`".to_owned()))?;
        let meaning = prune(&flat, &places.iter().map(|&(place, ..)| place).collect::<Vec<_>>());
        self.check_meaning(&meaning, operands).map(|()| meaning)
    }

    /// What a name in a meaning stands for, if it is an operand or a register, and its type.
    fn port(&self, name: &str, operands: &[KindId], known_files: usize) -> Option<(Place, tram_osal::Operand)> {
        let typed = |ty, element_width| tram_osal::Operand { element_width, ..tram_osal::Operand::new(ty) };
        let Some(index) = operands.iter().position(|&kind| self.kinds[kind].name == name) else {
            let register = self.registers.position(|it| it.name == name && it.file.index() < known_files)?;
            return Some((Place::Register(register), typed(OperandType::RawData, self.bits(register))));
        };
        let port = match &self.kinds[operands[index]].kind {
            crate::Kind::Register(class) => typed(OperandType::RawData, class.bits),
            crate::Kind::Immediate(it) if it.is_signed && it.base == Base::Absolute => typed(OperandType::SIntWord, 32),
            crate::Kind::Immediate(_) => typed(OperandType::UIntWord, 32),
        };
        Some((Place::Operand(index), port))
    }

    /// A misspelt result would otherwise be a variable, and the row would quietly do nothing.
    fn check_variable(&self, name: &str, words: &[(&str, bool)]) -> Result<(), Fault> {
        if name == "IO" {
            return Err(("a row has no `IO`".into(), "call its operands by their names".into()));
        }
        if !words.iter().filter(|(word, _)| *word == name).all(|&(_, is_assigned)| is_assigned) {
            return Ok(());
        }
        let remedy = match self.spellings.iter().find(|(it, _)| it.trim_start_matches(['$', '%']) == name) {
            Some((_, registers)) => format!("a meaning calls that register `{}`", self.registers[registers[0]].name),
            None => "assign the result to one of the row's operands, or to a register".to_owned(),
        };
        Err((format!("`{name}` is neither an operand of the row nor a register, and is never read"), remedy))
    }

    fn check_meaning(&self, meaning: &Meaning, operands: &[KindId]) -> Result<(), Fault> {
        for &place in &meaning.outputs {
            if let Place::Operand(index) = place
                && self.kinds[operands[index]].class().is_none()
            {
                let cause = format!("`{}` is written, but is not a register", self.kinds[operands[index]].name);
                return Err((cause, "keep the new value in a variable of another name".into()));
            }
        }
        let primitives = || meaning.flat.nodes.iter().map(|node| node.primitive);
        if primitives().filter(|primitive| matches!(primitive, Primitive::Jump { .. })).count() > 1 {
            return Err(("it jumps more than once".into(), "jump once, to a target that SELECT chooses".into()));
        } else if primitives().any(|primitive| primitive == Primitive::HardwareLoop) {
            return Err(("it starts a hardware loop".into(), "only a transport-triggered machine has those".into()));
        }
        Ok(())
    }
}

/// The identifiers of a DAG that are not calls, each with whether it is being assigned to.
fn words(dag: &str) -> Vec<(&str, bool)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    let (mut words, mut rest) = (Vec::new(), dag);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if rest.starts_with("/*") {
            rest.find("*/").unwrap_or(rest.len())
        } else if is_word(first) {
            let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
            if word == "IO" || !first.is_ascii_digit() && !after.trim_start().starts_with('(') {
                words.push((word, after.trim_start().starts_with('=')));
            }
            word.len()
        } else {
            first.len_utf8()
        };
        rest = &rest[length..];
    }
    words
}

/// Drops the outputs that are their own inputs, and then the inputs that nothing reads.
fn prune(whole: &Flat, places: &[Place]) -> Meaning {
    let is_written = |&(index, &node): &(usize, &NodeId)| whole.nodes[node].primitive != Primitive::Input(index);
    let written: Vec<_> = whole.outputs.iter().enumerate().filter(is_written).collect();
    let mut is_read = vec![false; whole.nodes.len()];
    let operands = whole.nodes.iter().flat_map(|node| &node.operands);
    operands.chain(written.iter().map(|(_, node)| *node)).for_each(|node| is_read[node.index()] = true);

    let (mut flat, mut inputs) = (Flat::default(), Vec::new());
    let mut renamed: IndexVec<NodeId, NodeId> = IndexVec::new();
    for (node, is_read) in whole.nodes.iter().zip(is_read) {
        renamed.push(flat.nodes.next_idx());
        let mut node = node.clone();
        match &mut node.primitive {
            Primitive::Input(_) if !is_read => continue,
            Primitive::Input(index) => {
                inputs.push(places[*index]);
                *index = inputs.len() - 1;
            }
            _ => node.operands.iter_mut().for_each(|operand| *operand = renamed[*operand]),
        }
        flat.nodes.push(node);
    }
    flat.outputs = written.iter().map(|&(_, &node)| renamed[node]).collect();
    Meaning { flat, inputs, outputs: written.iter().map(|&(index, _)| places[index]).collect() }
}
