//! Writes `tceops.h`, through which C calls operations by name.
//!
//! Each macro is an `asm` statement whose text is `NAME`, `unit.NAME` or `_AS.space.NAME`.

use std::collections::BTreeSet;
use std::fmt::Write;

use tram_ir::Placement;
use tram_osal::{OpId, Operand, OperandType, Operation, Opset};
use tram_support::Diagnostic;
use tram_target::Target;

use super::requests;

const OPENING: &str = concat!(
    "#ifndef _TCEOPS_H\n#define _TCEOPS_H\n#pragma clang system_header\n",
    include_str!("../../runtime/prelude.h")
);

/// Only an operation that the machine has can run. The effects of the others are not worth deriving, and those on
/// vectors are too many to be worth a macro.
pub(super) fn header(target: &Target) -> String {
    let listed = target.machine.operation_names().filter_map(|name| target.opset.find(name));
    header_for(target.opset, &listed.collect(), target.word_bits)
}

/// The same, for any machine that has the `listed` operations.
pub(super) fn header_for(opset: &Opset, listed: &BTreeSet<OpId>, word_bits: u32) -> String {
    let mut text = String::from(OPENING);
    let others = opset.ids().filter(|op| !listed.contains(op)).map(|op| opset.operation(op));
    for operation in others.filter(|it| !has_lanes(it)).chain(listed.iter().map(|&op| opset.derived(op))) {
        if operation.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            let _ = define(&mut text, operation, word_bits);
        }
    }
    text + "#endif\n"
}

fn has_lanes(operation: &Operation) -> bool {
    operation.operands().any(|operand| operand.element_count > 1)
}

/// Why there is no such macro, if the name looks like one. C takes it for a function.
pub(super) fn undefined(name: &str, target: &Target) -> Option<Diagnostic> {
    let opset = target.opset;
    let prefixes = ["_OA_", "_TCE_", "_OAFU_", "_TCEFU_", "_OAAS_", "_TCEAS_", "_tce_"];
    let operation = prefixes.into_iter().find_map(|prefix| name.strip_prefix(prefix))?;
    if let Some(op) = opset.find(operation).filter(|&op| has_lanes(opset.operation(op)))
        && let Err(lack) = requests::check_place(target, op, &Placement::Anywhere)
    {
        return Some(lack);
    }
    Some(match opset.find(operation).map(|op| &opset.operation(op).name) {
        Some(known) => Diagnostic::error("macro-undefined", format!("the operation {known} has no macro `{name}`"))
            .with_remedy(format!(
                "use _OA_{known}, with the inputs and then the outputs; only an operation that touches memory takes an \
                 address space, and only one with a single result, and integer or float operands, \
                 can be called as a function"
            )),
        None => {
            let message = format!("`{name}` calls {}, which no operation set defines", operation.to_uppercase());
            Diagnostic::error("macro-undefined", message).with_remedy("pass the file that defines it with --opset")
        }
    })
}

/// The type to which an operand is converted. Others pass as they are.
fn c_type(operand: &Operand) -> Option<&'static str> {
    let integer = |names: [&'static str; 4]| names[[8, 16, 32].iter().filter(|&&most| operand.width() > most).count()];
    match operand.ty {
        _ if operand.element_count > 1 => None,
        OperandType::UIntWord if operand.is_address && operand.width() == 32 => Some("unsigned long"),
        _ if operand.is_address && operand.width() > 32 => None,
        OperandType::SLongWord => Some("long long"),
        OperandType::ULongWord => Some("unsigned long long"),
        OperandType::SIntWord => Some(integer(["signed char", "short", "int", "long long"])),
        OperandType::UIntWord => Some(integer(["unsigned char", "unsigned short", "unsigned", "unsigned long long"])),
        OperandType::FloatWord => Some("float"),
        OperandType::DoubleWord => Some("double"),
        _ => None,
    }
}

fn define(text: &mut String, operation: &Operation, word_bits: u32) -> std::fmt::Result {
    let Operation { name, inputs, outputs, flags, .. } = operation;
    let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    let operands = list(&mut (0..inputs.len() + outputs.len()).map(|index| format!("x{index}")));
    let rest = if operands.is_empty() { String::new() } else { format!(", {operands}") };
    let touches_memory = flags.reads_memory || flags.writes_memory;

    // The conditional widens a narrow value to a whole word, and leaves floats and pointers as they are.
    let read = |(index, input): (usize, &Operand)| {
        let zero = if input.width() > 32 && !input.is_address { "0LL" } else { "0L" };
        match c_type(input) {
            _ if input.element_count > 1 && input.width() > 32 => format!("\"r\"(x{index})"),
            Some(c_type) => format!("\"r\"(0 ? {zero} : ({c_type})(x{index}))"),
            None if input.element_count > 1 => format!("\"r\"(0 ? 0 : (x{index}))"),
            None => format!("\"r\"(0 ? {zero} : (x{index}))"),
        }
    };
    let (mut before, mut written, mut after) = (String::new(), Vec::new(), String::new());
    for (index, operand) in operation.operands().enumerate().filter(|(_, it)| it.element_count > 1 && it.width() > 32) {
        let (bytes, number) = (operand.width().div_ceil(8).next_power_of_two(), index + 1);
        let message = format!("operand {number} of {name} must have {bytes} bytes");
        write!(before, "__extension__ _Static_assert(sizeof(x{index}) == {bytes}, \"{message}\"); ")?;
    }
    for (index, output) in (inputs.len()..).zip(outputs) {
        let Some(c_type) = c_type(output) else {
            written.push(format!("\"=r\"(x{index})"));
            continue;
        };
        write!(before, "{c_type} __out{index}; ")?;
        written.push(format!("\"=r\"(__out{index})"));
        write!(after, " (x{index}) = (__typeof__(x{index}))__out{index};")?;
    }
    let volatile = if operation.is_pure() && !outputs.is_empty() { "" } else { " __volatile__" };
    let (written, read) = (written.join(", "), list(&mut inputs.iter().enumerate().map(read)));
    let clobber = if touches_memory { " : \"memory\"" } else { "" };
    let statement = format!("__asm__{volatile}(place \"{name}\" : {written} : {read}{clobber})");
    writeln!(text, "#define __TRAM_OP_{name}(place{rest}) do {{ {before}{statement};{after} }} while (0)")?;

    for family in ["_OA", "_TCE"] {
        writeln!(text, "#define {family}_{name}({operands}) __TRAM_OP_{name}(\"\"{rest})")?;
        writeln!(text, "#define {family}FU_{name}(unit{rest}) __TRAM_OP_{name}(unit \".\"{rest})")?;
        if touches_memory {
            writeln!(text, "#define {family}AS_{name}(space{rest}) __TRAM_OP_{name}(\"_AS.\" space \".\"{rest})")?;
        }
    }

    let word = |operand| c_type(operand).filter(|_| operand.width() <= word_bits);
    if let ([_], Some(types)) = (&outputs[..], operation.operands().map(word).collect::<Option<Vec<_>>>()) {
        let (result, lower) = (inputs.len(), name.to_ascii_lowercase());
        let names = list(&mut (0..=result).map(|index| format!("__x{index}")));
        let parameters = list(&mut (0..result).map(|index| format!("{} __x{index}", types[index])));
        writeln!(
            text,
            "static __inline__ __attribute__((__always_inline__, __nodebug__)) {0} _tce_{lower}({1}) \
             {{ {0} __x{result}; _OA_{name}({names}); return __x{result}; }}",
            types[result],
            if parameters.is_empty() { "void" } else { &parameters },
        )?;
    }
    Ok(())
}
