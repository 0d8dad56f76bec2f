//! Reads the `asm` text with which a macro asks for an operation, and checks that the machine can run it there.
//!
//! The text is `NAME`, `unit.NAME` or `_AS.space.NAME`. The plugin appends `@INPUT=SPACE` for each input that it knows
//! to point into an address space, with `?` for the space if there is more than one.

use tram_osal::{Flat, OpId, Operation, Primitive};
use tram_support::Diagnostic;

use tram_ir::{Op, Placement, Type};
use tram_target::{Shortfall, Target, members};

pub(super) fn read(target: &Target, text: &str, inputs: &[Type], outputs: &[Type]) -> Result<Op, Diagnostic> {
    let (text, pointers) = split_pointers(text);
    let (placement, name) = match text.rsplit_once('.') {
        None => (Placement::Anywhere, text),
        Some((place, name)) => match place.strip_prefix("_AS.") {
            Some(space) => (Placement::Space(space.to_owned()), name),
            None => (Placement::Unit(place.to_owned()), name),
        },
    };
    let op = target.opset.find(name).ok_or_else(|| {
        Diagnostic::error("asm-unknown", format!("the `asm` text {text:?} is not the name of an operation"))
            .with_remedy(
                "call an operation by its macro, such as _OA_ADD(a, b, sum), or write moves, such as \"%1 -> %0 ;\"",
            )
    })?;
    let operation = target.opset.derived(op);
    if operation.flags.control_flow {
        let message = format!("{} changes the flow of control, which only the compiler may do", operation.name);
        return Err(Diagnostic::error("asm-control", message).with_remedy("write the jump or the loop in C"));
    }
    check_widths(target, op)?;
    check_form(target, op, inputs, outputs)?;
    check_place(target, op, &placement)?;
    Ok(Op::Requested(op, follow_addresses(target, op, placement, &pointers)?))
}

/// The text without the plugin's notes, and for each of those the input and the number of its space.
fn split_pointers(mut text: &str) -> (&str, Vec<(usize, Option<u32>)>) {
    let mut pointers = Vec::new();
    while let Some((rest, note)) = text.rsplit_once('@')
        && let Some((input, space)) = note.split_once('=')
        && let Ok(input) = input.parse()
    {
        pointers.push((input, space.parse().ok()));
        text = rest;
    }
    (text, pointers)
}

/// Refuses an operation with an operand that no register of the compiler's holds.
fn check_widths(target: &Target, op: OpId) -> Result<(), Diagnostic> {
    let operation = target.opset.derived(op);
    let widest = operation.operands().map(|operand| Type::of(operand).bits()).max().unwrap_or(0);
    if widest <= target.word_bits || super::layout(target).wide.iter().any(|class| class.bits >= widest) {
        return Ok(());
    }
    if target.rejected.iter().any(|it| it.op == op && it.shortfall == Shortfall::Unusable) {
        check_place(target, op, &Placement::Anywhere)?;
    }
    let message =
        format!("{} has an operand of {widest} bits, but no register that C can use holds one", operation.name);
    let bits = widest.next_power_of_two();
    let remedy = format!("add a register file of {bits} bits, with buses and a load and a store of that width");
    Err(Diagnostic::error("operation-wide", message).with_remedy(remedy))
}

fn check_form(target: &Target, op: OpId, inputs: &[Type], outputs: &[Type]) -> Result<(), Diagnostic> {
    let operation = target.opset.derived(op);
    let (name, wanted, given) = (&operation.name, operation.inputs.len(), operation.outputs.len());
    if (inputs.len(), outputs.len()) != (wanted, given) {
        let (inputs, outputs) = (inputs.len(), outputs.len());
        let message = format!("{name} takes {wanted} words and gives {given}, but here it is {inputs} and {outputs}");
        let remedy = "give one value for each operand; one that no register holds counts as several words";
        return Err(Diagnostic::error("asm-operands", message).with_remedy(remedy));
    }
    let mut operands = operation.operands().zip(inputs.iter().chain(outputs)).zip(1..);
    match operands.find(|&((operand, &ty), _)| target.operand_type(operand) != target.class_of(ty).ty) {
        None => Ok(()),
        Some(((operand, _), number)) => {
            let message =
                format!("operand {number} of {name} has {} bits, but here it is of another size", operand.width());
            Err(Diagnostic::error("asm-operands", message).with_remedy("give a number or a vector of that size"))
        }
    }
}

pub(super) fn check_place(target: &Target, op: OpId, placement: &Placement) -> Result<(), Diagnostic> {
    if target.operations.contains_key(&op) && target.placed(op, placement) != 0 {
        return Ok(());
    }
    let name = &target.opset.operation(op).name;
    let purpose = match target.opset.flatten(op) {
        Ok(flat) if flat.nodes.iter().any(|it| it.primitive == Primitive::Print) => "prints, which takes",
        Ok(flat) if flat.writes_instructions() => "generates code, which takes",
        _ => "asks for",
    };
    let need = format!("the program {purpose} the operation {name}");
    let is_there = |unit: &tram_adf::Unit| match placement {
        Placement::Anywhere => true,
        Placement::Unit(wanted) => unit.name == *wanted,
        Placement::Space(wanted) => unit.space.is_some() && unit.space == target.named_space(wanted),
    };
    let rejected = target.rejected.iter().find(|it| it.op == op && is_there(&target.machine.units[it.unit]));
    if let Some(reason) = rejected.map(|it| &it.reason.diagnostic) {
        return Err(
            Diagnostic::error("operation-missing", format!("{need}, but {}", reason.message)).with_remedy_of(reason)
        );
    }
    let (message, remedy) = match placement {
        Placement::Anywhere => {
            let edit = format!("tram adf edit MACHINE -o new.adf add unit NAME {}", name.to_lowercase());
            (
                format!("{need}, but no unit of the machine can run it"),
                format!("add {name} to a function unit, as with `{edit}`"),
            )
        }
        Placement::Unit(unit) => (
            format!("{need} on unit `{unit}`, where the machine has none"),
            format!("add {name} there, or correct the name"),
        ),
        Placement::Space(space) => (
            format!("{need} on address space `{space}`, where the machine has none"),
            format!("add {name} to a unit of that space"),
        ),
    };
    let (unit, space) = match placement {
        Placement::Anywhere => (None, None),
        Placement::Unit(unit) => (Some(unit.to_string()), None),
        Placement::Space(space) => (None, Some(space.to_string())),
    };
    let need = tram_support::Need::Operation { name: name.clone(), unit, space };
    Err(Diagnostic::error("operation-missing", message).with_remedy(remedy).with_need(need))
}

/// An operation runs in the space that its addresses point into, unless the macro puts it in another: that is refused.
fn follow_addresses(
    target: &Target,
    op: OpId,
    mut placement: Placement,
    pointers: &[(usize, Option<u32>)],
) -> Result<Placement, Diagnostic> {
    let (definition, operation) = (target.opset.derived(op), &target.operations[&op]);
    if operation.bindings.iter().all(|binding| binding.space.is_none()) {
        return Ok(placement);
    }
    let mismatch = |cause: String, remedy: &str| Diagnostic::error("space-mismatch", cause).with_remedy(remedy);
    for &(_, number) in
        pointers.iter().filter(|&&(input, _)| may_be_address(definition, operation.flat.as_deref(), input))
    {
        let (name, remedy) = (&definition.name, "use the _OAAS_ macro, with the space that the pointer points into");
        let Some(number) = number else {
            if placement == Placement::Anywhere {
                return Err(mismatch(
                    format!("{name} is given a pointer that was cast between address spaces"),
                    remedy,
                ));
            }
            continue;
        };
        let space = target.space(number)?;
        if placement == Placement::Anywhere {
            placement = Placement::Space(target.machine.spaces[space].name.clone());
            check_place(target, op, &placement)?;
        }
        if members(target.placed(op, &placement)).any(|binding| operation.bindings[binding].space != Some(space)) {
            let space = &target.machine.spaces[space].name;
            let cause = format!("{name} is given a pointer into address space `{space}`, but runs in another");
            return Err(mismatch(cause, "an operation reaches one space; name the right one, or copy the data"));
        }
    }
    Ok(placement)
}

/// Whether an input can flow into the address of an access, at once or by way of the unit's state.
fn may_be_address(definition: &Operation, flat: Option<&Flat>, input: usize) -> bool {
    let is_plain = |flat: &&Flat| !flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::PluginCall(_)));
    if !definition.flags.reads_memory && !definition.flags.writes_memory {
        return false;
    }
    let Some(flat) = flat.filter(is_plain) else {
        let marks_none = !definition.inputs.iter().any(|operand| operand.is_address);
        return marks_none || definition.inputs.get(input).is_some_and(|operand| operand.is_address);
    };
    let mut is_derived = Vec::new();
    flat.nodes.iter().any(|node| {
        let derived = |operand: &tram_osal::NodeId| is_derived[operand.index()];
        let is_sink = matches!(
            node.primitive,
            Primitive::Load(_) | Primitive::Store(_) | Primitive::WriteState(_) | Primitive::WriteStorage(_)
        );
        let is_reached = is_sink && derived(&node.operands[0]);
        is_derived.push(node.primitive == Primitive::Input(input) || !is_sink && node.operands.iter().any(derived));
        is_reached
    })
}
