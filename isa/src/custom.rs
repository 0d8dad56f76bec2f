//! Custom instructions: rows that are made from operations, in the space that the companion's `[custom]` sets aside.
//!
//! Such an instruction reads some registers, may write one, and is told from the others by its *function* number. That
//! is a hash of its operation's name, so editing a set of operations does not change what compiled programs mean.

use std::collections::BTreeSet;

use tram_osal::{Flat, Module, OpId, OperandType, Operation, Opset, Primitive, mask};
use tram_support::{Diagnostic, Diagnostics, Source};

use crate::{Column, Encoding, Isa, KindId, Piece, Place, Row, RowId, Table};

/// The header of [`Extended::rows`].
pub const CUSTOM_HEADER: &str = "mnemonic,operands,encoding,latency,meaning\n";

/// The most cycles that a row can state.
const MOST_LATENCY: u32 = 1000;

/// The companion's `[custom]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomSpace {
    /// Its operands are the output, the inputs, and the function.
    pub(crate) encoding: Encoding,
    /// The register that an instruction can write.
    pub output: KindId,
    /// Those that it can read.
    pub inputs: Vec<KindId>,
    /// The width of a function number.
    pub function_bits: u32,
    /// The cycles that the processor adds to those of an operation's logic.
    pub overhead: u32,
}

/// A table with rows for some operations.
#[derive(Clone, Debug)]
pub struct Extended {
    /// All its instructions.
    pub isa: Isa,
    /// The added rows as CSV, which goes under [`CUSTOM_HEADER`].
    pub rows: String,
    /// The table's own, and one for each operation that has got no row.
    pub warnings: Diagnostics,
}

/// A row in the custom space, as the hardware beside a processor sees it.
#[derive(Clone, Debug)]
pub struct CustomInstruction {
    /// The row.
    pub row: RowId,
    /// Its function number.
    pub function: u64,
    /// Its meaning, on all the inputs of the space. It has an output if the row writes one.
    pub operation: OpId,
    /// The cycles that its logic may take, at least 1.
    pub cycles: u32,
}

/// The cause and the remedy.
type Misfit = (String, String);

impl CustomSpace {
    fn operands(&self) -> impl Iterator<Item = KindId> {
        [self.output].into_iter().chain(self.inputs.iter().copied())
    }

    fn function_index(&self) -> usize {
        self.inputs.len() + 1
    }

    /// The function number in a row, if all its words lie in the space.
    fn function_of(&self, row: &Row) -> Option<u64> {
        let (own, space) = (&row.encoding, &self.encoding);
        let is_within = own.size == space.size && own.mask & space.mask == space.mask;
        (is_within && own.bits & space.mask == space.bits).then(|| space.gather(self.function_index(), own.bits))
    }

    /// Whether a row has any word with this function number.
    fn is_taken_by(&self, function: u64, row: &Row) -> bool {
        let (own, space, index) = (&row.encoding, &self.encoding, self.function_index());
        let (mask, bits) = (space.mask | space.scatter(index, u64::MAX), space.bits | space.scatter(index, function));
        own.size == space.size && (own.bits ^ bits) & own.mask & mask == 0
    }

    /// The encoding cell of a row with these operands. The fields of the others are 0.
    fn cell(&self, isa: &Isa, function: u64, operands: &[KindId]) -> String {
        let kinds: Vec<_> = self.operands().collect();
        let word = self.encoding.bits | self.encoding.scatter(self.function_index(), function);
        let (mut parts, mut end) = (Vec::new(), 8 * self.encoding.size);
        let bits = |low: u32, end: u32| format!("{:01$b}", word >> low & mask(end - low), (end - low) as usize);
        let mut fields = self.encoding.fields.clone();
        fields.sort_by_key(|field| std::cmp::Reverse(field.at));
        for field in fields {
            let top = field.at + field.width;
            parts.extend((top < end).then(|| bits(top, end)));
            parts.push(match kinds.get(field.operand).filter(|it| operands.contains(it)).map(|&it| &isa.kinds[it]) {
                Some(operand) if operand.code_bits().len() == field.width as usize => operand.name.clone(),
                Some(operand) => format!("{}[{}:{}]", operand.name, field.from + field.width - 1, field.from),
                None => bits(field.at, top),
            });
            end = field.at;
        }
        parts.extend((end > 0).then(|| bits(0, end)));
        parts.join(" ")
    }
}

impl Table {
    /// [Builds](Self::build) the table with a row for each of the `wanted` operations, unless a row calls it already.
    /// `cycles` tells how long the logic of each of some operations takes.
    ///
    /// An operation whose number is taken gets the next free one, so adding to the end of `wanted` never moves any.
    pub fn build_with(
        &self,
        opset: &Opset,
        wanted: &[String],
        cycles: impl FnOnce(&Opset, &[OpId]) -> Vec<u32>,
    ) -> Result<Extended, Diagnostics> {
        let (isa, mut warnings) = self.build(opset)?;
        let mut called = if wanted.is_empty() { BTreeSet::new() } else { isa.called() };
        let mut open = wanted.iter().map(|name| isa.opset.require(name)).collect::<Result<Vec<_>, _>>()?;
        open.retain(|&op| called.insert(op));
        let parts: BTreeSet<_> = open.iter().flat_map(|&op| callees(&isa.opset, op)).collect();
        let left_out = |op, (cause, remedy): Misfit| {
            let message = format!("{} is no instruction of {}: {cause}", isa.opset.operation(op).name, isa.name);
            Diagnostic::warning("isa-custom", message).with_remedy(remedy)
        };
        // One that only helps to define another need not fit.
        open.retain(|&op| {
            let misfit = isa.misfit(op);
            warnings.extend(misfit.clone().filter(|_| !parts.contains(&op)).map(|misfit| left_out(op, misfit)));
            misfit.is_none()
        });
        let Some(space) = isa.custom.as_ref().filter(|_| !open.is_empty()) else {
            return Ok(Extended { isa, rows: String::new(), warnings });
        };

        let (mut rows, mut taken) = (String::new(), BTreeSet::new());
        for (&op, cycles) in open.iter().zip(cycles(&isa.opset, &open)) {
            let (operation, count) = (isa.opset.operation(op), 1u64 << space.function_bits);
            let first = u64::from(crc32fast::hash(operation.name.as_bytes()));
            let is_free = |it: &u64| !taken.contains(it) && !isa.rows.iter().any(|row| space.is_taken_by(*it, row));
            let Some(function) = (first..first + count).map(|it| it % count).find(is_free) else {
                let cause = format!("all {count} function numbers of its custom space are taken");
                warnings.push(left_out(op, (cause, "give fewer operations".into())));
                continue;
            };
            taken.insert(function);
            let inputs = space.inputs.iter().copied().take(operation.inputs.len());
            let operands: Vec<_> = operation.outputs.iter().map(|_| space.output).chain(inputs).collect();
            let names: Vec<_> = operands.iter().map(|&kind| isa.kinds[kind].name.as_str()).collect();
            let name = operation.name.to_ascii_lowercase();
            let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic()) && name != "include";
            let prefix = if is_plain && !isa.has_mnemonic(&name) { "" } else { "custom." };
            // Alone, these names would be the table's own words.
            let meaning = match ["syscall", "trap", "fence", "flush", "nop", "removed"].contains(&&*name) {
                true => {
                    let (outputs, inputs) = names.split_at(operation.outputs.len());
                    format!("\"OP({}, {})\"", operation.name, [inputs, outputs].concat().join(", "))
                }
                false => operation.name.clone(),
            };
            let (cell, latency) = (space.cell(&isa, function, &operands), (cycles + space.overhead).min(MOST_LATENCY));
            rows += &format!("{prefix}{name},\"{}\",{cell},{latency},{meaning}\n", names.join(", "));
        }
        let mut table = self.clone();
        table.add(&Source::new("the custom instructions", format!("{CUSTOM_HEADER}{rows}")), None)?;
        Ok(Extended { isa: Isa { header: isa.header, ..table.build(opset)?.0 }, rows, warnings })
    }
}

/// What the definition of an operation calls directly.
fn callees(opset: &Opset, op: OpId) -> Vec<OpId> {
    let dag = opset.defining_dag(op).and_then(|index| opset.dag(op, index).ok());
    dag.map_or(Vec::new(), |dag| dag.calls().collect())
}

/// What keeps logic that has only its operands and its own state from doing this.
fn effect_misfit(flat: &Flat) -> Option<Misfit> {
    use Primitive::*;
    let (cause, remedy) = flat.nodes.iter().find_map(|node| match node.primitive {
        Require | ReadStorage(_) | WriteStorage(_) => None,
        primitive if primitive.is_pure() => None,
        Load(_) | Store(_) => Some((
            "it accesses memory, which a custom instruction cannot",
            "load and store in C, and pass the values as operands",
        )),
        ProgramCounter | Jump { .. } | HardwareLoop => Some((
            "it takes part in the flow of control, which a custom instruction cannot",
            "give the condition as its result, and branch in C",
        )),
        PluginCall(_) | PluginResult(_) => Some(("it is, or calls, a plugin", "give that operation a DAG")),
        _ => Some((
            "it uses a stream, a clock or a register that only a machine's unit has",
            "keep what it must remember in `State` variables",
        )),
    })?;
    Some((cause.into(), remedy.into()))
}

impl Isa {
    /// Whether an instruction or an alias is called so.
    pub fn has_mnemonic(&self, name: &str) -> bool {
        self.forms.contains_key(&name.to_ascii_lowercase())
    }

    /// The operations that the meanings name.
    fn called(&self) -> BTreeSet<OpId> {
        let words = self.rows.iter().flat_map(|row| {
            let operands = || row.operands.iter().map(|&kind| self.kinds[kind].name.as_str());
            let dag = row.dag.as_str();
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
            // A call is `NAME(` or `OP(NAME`. Any other word is a variable.
            let before =
                dag.split('(').rev().skip(1).filter_map(move |it| it.trim_end().rsplit(|c| !is_word(c)).next());
            let after = dag.split("OP(").skip(1).filter_map(move |it| it.trim_start().split(|c| !is_word(c)).next());
            before.chain(after).filter(move |word| operands().all(|operand| operand != *word))
        });
        words.filter_map(|word| self.opset.find(word)).collect()
    }

    /// Why an operation cannot be a custom instruction.
    fn misfit(&self, op: OpId) -> Option<Misfit> {
        let Some(space) = &self.custom else {
            let remedy = "give it a row, or describe the free encodings under [custom] in the companion file";
            return Some(("no row calls it, and the table has no custom space".into(), remedy.into()));
        };
        let (operation, most) = (self.opset.operation(op), space.inputs.len());
        let flat = match self.opset.flatten(op) {
            Ok(flat) => flat,
            Err(error) => return Some((error.to_string(), "see `tram op check`".into())),
        };
        let (cause, remedy) = match (operation.inputs.len(), operation.outputs.len()) {
            _ if let Some(misfit) = effect_misfit(&flat) => return Some(misfit),
            (inputs, _) if inputs > most => (
                format!("it has {inputs} inputs, and a custom instruction has at most {most}"),
                "pack narrow inputs into one word, or have another operation put some into a `State` variable",
            ),
            (_, outputs) if outputs > 1 => (
                format!("it has {outputs} outputs, and a custom instruction has at most 1"),
                "make an operation for each, or leave the others in `State` variables for another to read",
            ),
            _ if let Some(wide) = operation.operands().find(|operand| operand.width() > 32) => (
                format!("it has an operand of {} bits, and a register has 32", wide.width()),
                "pass the value in halves, or keep it in a `State` variable",
            ),
            _ => return None,
        };
        Some((cause, remedy.into()))
    }

    /// The rows in the custom space, however they came there, and a set with their operations. It fails for a row that
    /// needs more than the hardware beside a processor is given.
    pub fn custom_instructions(&self) -> Result<(Vec<CustomInstruction>, Opset), Diagnostics> {
        let space = self.custom.as_ref().ok_or_else(|| self.missing_section("custom", "a custom function unit"))?;
        let (mut module, mut found, mut problems) = (Module::new("custom"), Vec::new(), Diagnostics::new());
        for (id, row) in self.rows.iter_enumerated() {
            let Some(function) = space.function_of(row) else { continue };
            let rival = found.iter().find(|&&(_, other)| other == function).map(|&(other, _)| other);
            match self.custom_operation(space, row, function, rival) {
                Ok(operation) => {
                    module.push(operation);
                    found.push((id, function));
                }
                Err((cause, remedy)) => {
                    let message = format!("`{}` lies in the custom space, but {cause}", row.mnemonic);
                    problems.push(row.origin.error(Column::Meaning, "isa-custom", message).with_remedy(remedy));
                }
            }
        }
        problems.into_result(())?;
        let opset = self.opset.with_module(module.clone());
        let instruction = |((row, function), operation): ((RowId, u64), &Operation)| CustomInstruction {
            row,
            function,
            operation: opset.find(&operation.name).expect("it was added"),
            cycles: self.rows[row].latency.saturating_sub(space.overhead).max(1),
        };
        Ok((found.into_iter().zip(module.operations()).map(instruction).collect(), opset))
    }

    fn custom_operation(
        &self,
        space: &CustomSpace,
        row: &Row,
        function: u64,
        rival: Option<RowId>,
    ) -> Result<Operation, Misfit> {
        let meaning = row.meaning().ok_or(("it has no DAG".into(), "give it an operation or a DAG".into()))?;
        effect_misfit(&meaning.flat).map_or(Ok(()), Err)?;
        let name = |kind: KindId| self.kinds[kind].name.as_str();
        let is_among = |place: &Place, kinds: &[KindId]| matches!(*place, Place::Operand(index) if kinds.contains(&row.operands[index]));
        let is_in_place = |(index, kind): (usize, &KindId)| {
            let own = space.operands().position(|it| it == *kind);
            own.is_some_and(|own| {
                (0..32).all(|bit| space.encoding.scatter(own, 1 << bit) == row.encoding.scatter(index, 1 << bit))
            })
        };
        let inputs: Vec<_> = space.inputs.iter().map(|&kind| name(kind)).collect();
        let function_bits = space.encoding.scatter(space.function_index(), u64::MAX);
        let fits = row.encoding.mask & function_bits == function_bits
            && row.operands.iter().enumerate().all(is_in_place)
            && row.syntax.iter().all(|piece| !matches!(piece, Piece::Register(_)))
            && meaning.inputs.iter().all(|place| is_among(place, &space.inputs))
            && meaning.outputs.iter().all(|place| is_among(place, &[space.output]));
        if !fits {
            let remedy = format!(
                "read only {}, write only {}, and encode them and a fixed function as [custom] does",
                inputs.join(" and "),
                name(space.output)
            );
            return Err(("its operands are not those of that space".into(), remedy));
        } else if let Some(rival) = rival {
            let cause = format!("`{}` has the function {function} too", self.rows[rival].mnemonic);
            return Err((cause, "give each row a function of its own".into()));
        }
        let word = tram_osal::Operand::new(OperandType::RawData);
        let reads = inputs.iter().zip(1..).map(|(name, number)| format!("{name} = IO({number}); "));
        // `OP` can only write a variable that has been declared.
        let reads = reads.chain(meaning.outputs.iter().map(|_| format!("Var {}; ", name(space.output))));
        let writes = meaning.outputs.iter().map(|_| format!("IO({}) = {};", inputs.len() + 1, name(space.output)));
        Ok(Operation {
            name: format!("F{function}_{}", row.mnemonic.to_ascii_uppercase().replace('.', "_")),
            inputs: vec![word.clone(); inputs.len()],
            outputs: vec![word; meaning.outputs.len()],
            dags: vec![reads.chain([format!("{}\n;", row.dag)]).chain(writes).collect()],
            ..Operation::default()
        })
    }
}
