//! The IR as text, one item to a line. [`super::parse`] reads it back.

use tram_osal::Opset;

use super::{
    Access, Block, BlockId, Condition, Data, Definition, Edge, End, Function, Inst, Line, Module, Object, Op, Operand,
    Placement, SymbolId, Type, Value,
};

/// The spelling of the operations that are not the machine's. Machine operations are upper case.
pub(super) const PSEUDO_OPERATIONS: [(&str, Op); 11] = [
    ("copy", Op::Copy),
    ("select", Op::Select),
    ("call", Op::Call),
    ("call_returning_twice", Op::CallReturningTwice),
    ("return_address", Op::ReturnAddress),
    ("save_stack", Op::SaveStack),
    ("restore_stack", Op::RestoreStack),
    ("allocate", Op::Allocate),
    ("barrier", Op::Barrier),
    ("keep", Op::Keep),
    ("start_loop", Op::StartLoop),
];

pub fn print(module: &Module, opset: &Opset) -> String {
    let printer = Printer { module, opset };
    let mut lines: Vec<String> = module.files.iter().map(|file| format!("file {}", escape(file))).collect();
    lines.extend(module.has_long_words.then(|| "long".into()));
    lines.extend(module.forges_pointers.then(|| "forges".into()));
    lines.extend(module.has_absolute_pointers.then(|| "absolute".into()));
    for (id, symbol) in module.symbols.iter_enumerated() {
        let name = printer.symbol(id, 0);
        match &symbol.definition {
            Definition::External => lines.push(format!("external {name}")),
            Definition::Data(data) => lines.push(format!("data {name}{}", printer.data(data))),
            Definition::Function(function) => {
                let calls = function.calls.map(|calls| format!(" calls {calls}")).unwrap_or_default();
                lines.push(format!("\nfunction {name} values {}{calls}", function.types.len()));
                printer.function(function, &mut lines);
            }
        }
    }
    lines.join("\n") + "\n"
}

/// Percent-encodes a name so that it is one word.
fn escape(name: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_./$".contains(&byte);
    name.bytes().map(|byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02x}") }).collect()
}

fn with_offset(base: String, offset: i32) -> String {
    if offset == 0 { base } else { format!("{base}{offset:+}") }
}

/// Values where they are defined, each with its type unless it is a word.
fn definitions(function: &Function, values: &[Value]) -> String {
    let definition = |&value: &Value| match function.types[value] {
        Type::WORD => format!("v{}", value.raw()),
        ty => format!("v{}:{ty}", value.raw()),
    };
    values.iter().map(definition).collect::<Vec<_>>().join(", ")
}

fn line(line: Line) -> String {
    if line == Line::default() { String::new() } else { format!(" line {} {}", line.file, line.line) }
}

struct Printer<'a> {
    module: &'a Module,
    opset: &'a Opset,
}

impl Printer<'_> {
    fn symbol(&self, id: SymbolId, offset: i32) -> String {
        with_offset(format!("@{}", escape(&self.module.symbols[id].name)), offset)
    }

    fn data(&self, data: &Data) -> String {
        let mut text = format!(" size {} align {} space {}", data.size, data.align, data.space);
        if data.constant {
            text += " constant";
        }
        if data.kept {
            text += " kept";
        }
        if !data.bytes.is_empty() {
            text += " bytes ";
            text.extend(data.bytes.iter().map(|byte| format!("{byte:02x}")));
        }
        for &(at, symbol, offset) in &data.pointers {
            text += &format!(" pointer {at} {}", self.symbol(symbol, offset));
        }
        text
    }

    fn function(&self, function: &Function, lines: &mut Vec<String>) {
        lines.extend(function.locals.iter().map(|local| format!("local size {} align {}", local.size, local.align)));
        for (id, block) in function.blocks.iter_enumerated() {
            self.block(function, id, block, lines);
        }
    }

    fn block(&self, function: &Function, id: BlockId, block: &Block, lines: &mut Vec<String>) {
        let (params, mut hints) = (definitions(function, &block.params), block.hints);
        let mut head = format!("block b{}({params}) frequency {}", id.raw(), block.frequency);
        head.extend(hints.named().into_iter().filter(|(_, holds)| **holds).map(|(word, _)| format!(" {word}")));
        lines.push(head);
        lines.extend(block.insts.iter().map(|inst| format!("  {}", self.inst(function, inst))));
        lines.push(format!("  {}{}", self.end(&block.end), line(block.line)));
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => format!("v{}", value.raw()),
            Operand::Const(word) => (word as i32).to_string(),
            Operand::Long(number) => number.to_string(),
            Operand::Symbol(id, offset) => self.symbol(id, offset),
            Operand::Local(id, offset) => with_offset(format!("l{}", id.raw()), offset),
            Operand::Undefined => "undefined".into(),
        }
    }

    fn operands(&self, operands: &[Operand]) -> String {
        format!("({})", operands.iter().map(|&operand| self.operand(operand)).collect::<Vec<_>>().join(", "))
    }

    fn condition(&self, condition: Condition) -> String {
        format!("{} {}", if condition.inverted { "unless" } else { "if" }, self.operand(condition.operand))
    }

    fn op(&self, op: &Op) -> String {
        let name = op.operation().map(|id| escape(&self.opset.operation(id).name.to_uppercase())).unwrap_or_default();
        match op {
            Op::Machine(_) => name,
            Op::Requested(_, Placement::Anywhere) => format!("requested {name}"),
            Op::Requested(_, Placement::Unit(unit)) => format!("requested {name} unit {}", escape(unit)),
            Op::Requested(_, Placement::Space(space)) => format!("requested {name} space {}", escape(space)),
            _ => PSEUDO_OPERATIONS.iter().filter(|(_, known)| known == op).map(|(name, _)| *name).collect(),
        }
    }

    fn inst(&self, function: &Function, inst: &Inst) -> String {
        let outputs =
            if inst.outputs.is_empty() { String::new() } else { definitions(function, &inst.outputs) + " = " };
        let guard = inst.guard.map(|guard| format!(" {}", self.condition(guard))).unwrap_or_default();
        let access = inst.access.map(|access| self.access(access)).unwrap_or_default();
        format!("{outputs}{}{}{guard}{access}{}", self.op(&inst.op), self.operands(&inst.inputs), line(inst.line))
    }

    fn access(&self, access: Access) -> String {
        let mut text = format!(" access space {} class {}", access.space, access.class);
        text += &match access.object {
            Object::Unknown => String::new(),
            Object::Symbol(id) => format!(" within {}", self.symbol(id, 0)),
            Object::Local(id) => format!(" within l{}", id.raw()),
            Object::Distinct(number) => format!(" within {number}"),
        };
        text.extend((access.reach != 0).then(|| format!(" reach {}", access.reach)));
        let flags = [(access.volatile, " volatile"), (access.safe, " safe"), (access.padded, " padded")];
        text.extend(flags.into_iter().filter_map(|(holds, word)| holds.then_some(word)));
        text
    }

    fn end(&self, end: &End) -> String {
        let edge = |edge: &Edge| format!(" b{}{}", edge.target.raw(), self.operands(&edge.args));
        let edges: String = end.edges().iter().map(edge).collect();
        match end {
            End::Jump(_) => format!("jump{edges}"),
            End::Branch(condition, taken, _) => format!("branch {} taken {taken}{edges}", self.condition(*condition)),
            End::Switch(index, _) => format!("switch {}{edges}", self.operand(*index)),
            End::Return(results) => format!("return {}", self.operands(results)),
            End::Resume { address, result } => format!("resume {} {}", self.operand(*address), self.operand(*result)),
            End::Unreachable => "unreachable".into(),
        }
    }
}
