//! Reads an `asm` statement that is a sequence of moves, and chooses the registers of its operands.
//!
//! The text comes in three parts, which `Assembly.cpp` makes:
//!
//! ```text
//! .moves f0=RF.20 ~RF.5          what `registers.rs` has noted: the registers behind clang's names, and the clobbers
//! =r ={f0} r 0 #12               the operands: outputs, an input, an input in output 0's register, a constant
//! $2 -> ALU.add.1, $4 -> ALU.add.2 ; ALU.add.3 -> $0 ;
//! ```

use tram_backend::Sequence;
use tram_ir::{Block, End, Function, Inst, Line, Moves, Op, Operand, Placement, Type};
use tram_program::parse_endpoint;
use tram_support::Diagnostic;
use tram_target::{Registers, Target, members};

use super::requests::check_place;

/// How such a text begins.
pub(super) const MOVES: &str = ".moves";

/// An operand's register files are tried in turn, but only so many ways in all.
const MOST_CHOICES: usize = 256;

enum Wanted<'a> {
    Any(Type),
    Named(&'a str, Type),
    SameAs(usize),
    Constant(&'a str),
}

fn refused(cause: String, remedy: &str) -> Diagnostic {
    Diagnostic::error("asm-operands", cause).with_remedy(remedy)
}

/// The moves, and a function with their effects that stands for them.
pub(super) fn read(
    target: &Target,
    text: &str,
    inputs: &[Type],
    outputs: &[Type],
) -> Result<(Moves, Function), Diagnostic> {
    let mut parts = text.splitn(3, '\n');
    let [notes, codes, body] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let notes: Vec<_> = notes.split_whitespace().collect();
    let mut types = outputs.iter().chain(inputs).copied();
    let mut wanted = Vec::new();
    for code in codes.split_whitespace().map(|code| code.trim_start_matches('=')) {
        let ty = if code.starts_with('#') { None } else { types.next() }.unwrap_or(Type::WORD);
        wanted.push(match (code.split_at(1), code.parse()) {
            (("#", constant), _) => Wanted::Constant(constant),
            (("{", alias), _) => {
                let alias = alias.trim_end_matches('}');
                let name = notes.iter().rev().find_map(|note| note.strip_prefix(alias)?.strip_prefix('='));
                let unknown =
                    || refused(format!("the machine has no register `{alias}`"), "name one as in asm(\"RF.7\")");
                Wanted::Named(name.ok_or_else(unknown)?, ty)
            }
            (_, Ok(output)) => Wanted::SameAs(output),
            _ => Wanted::Any(ty),
        });
    }
    let clobbered: Vec<_> = notes.iter().filter_map(|note| note.strip_prefix('~')).map(String::from).collect();
    let mentioned = mentioned(target, body, &clobbered, &wanted)?;

    let mut first_problem = None;
    for choice in 0..MOST_CHOICES {
        let Some(names) = choose(target, &wanted, mentioned, choice)? else { break };
        let mut held = names
            .iter()
            .zip(&wanted)
            .filter(|(_, it)| !matches!(it, Wanted::Constant(_)))
            .map(|(name, _)| name.clone());
        let (text, clobbered) = (substitute(body, &names), clobbered.clone());
        let moves =
            Moves { text, clobbered, outputs: held.by_ref().take(outputs.len()).collect(), inputs: held.collect() };
        for list in [&moves.inputs, &moves.outputs] {
            if let Some((_, twice)) = list.iter().enumerate().find(|&(index, name)| list[..index].contains(name)) {
                return Err(refused(
                    format!("two operands of this `asm` are both in {twice}"),
                    "give each a register of its own",
                ));
            }
        }
        match Sequence::new(&moves, target) {
            Ok(sequence) => return Ok((moves, stand_in(target, &sequence, inputs))),
            Err(problem) => _ = first_problem.get_or_insert(problem),
        }
    }
    let too_few = || refused("the machine has too few registers for the operands of this `asm`".into(), "split it");
    Err(first_problem.unwrap_or_else(too_few))
}

/// The registers that the statement names itself, which no other operand may have.
fn mentioned(target: &Target, body: &str, clobbered: &[String], wanted: &[Wanted]) -> Result<Registers, Diagnostic> {
    let set =
        |endpoint| target.cells.position(|cell| cell.endpoint == endpoint).map_or(0, |cell| target.register_set(cell));
    // A register may be written with its port, which the assembler's own reader knows.
    let words =
        body.split(|c: char| !(c.is_ascii_alphanumeric() || "_.".contains(c))).filter(|word| word.contains('.'));
    let written = words.filter_map(|word| parse_endpoint(word, target.machine).ok());
    let mut registers = written.fold(0, |registers, endpoint| registers | set(endpoint));
    for name in clobbered {
        registers |= set(parse_endpoint(name, target.machine)?);
    }
    for operand in wanted {
        if let &Wanted::Named(name, ty) = operand {
            let register = set(parse_endpoint(name, target.machine)?);
            if register & !target.class_of(ty).registers != 0 {
                let cause = format!("{name} does not have the {} bits of its variable", target.bits_of(ty));
                return Err(refused(cause, "name a register of that width"));
            }
            registers |= register;
        }
    }
    Ok(registers)
}

/// What each operand is written as. The digits of `choice` give the files. Nothing once there are no more ways.
fn choose(
    target: &Target,
    wanted: &[Wanted],
    mut taken: Registers,
    mut choice: usize,
) -> Result<Option<Vec<String>>, Diagnostic> {
    let mut names: Vec<String> = Vec::new();
    for operand in wanted {
        names.push(match *operand {
            Wanted::Named(name, _) => target.machine.endpoint_name(parse_endpoint(name, target.machine)?),
            Wanted::Constant(constant) => constant.into(),
            Wanted::SameAs(output) => names[output].clone(),
            Wanted::Any(ty) => {
                let free = target.class_of(ty).registers & !taken;
                let firsts =
                    target.files.iter().filter_map(|&file| members(target.banks[file].registers & free).next());
                let firsts: Vec<_> = firsts.collect();
                let Some(&register) = choice.checked_rem(firsts.len()).map(|digit| &firsts[digit]) else {
                    return Ok(None);
                };
                (choice, taken) = (choice / firsts.len(), taken | 1 << register);
                target.cell_name(target.registers[register])
            }
        });
    }
    Ok((choice == 0).then_some(names))
}

/// Undoes clang's escapes, which all start with `$`.
fn substitute(mut body: &str, names: &[String]) -> String {
    let mut text = String::new();
    while let Some((before, rest)) = body.split_once('$') {
        let length = match rest.chars().next() {
            Some('{') => rest.find('}').map_or(rest.len(), |end| end + 1),
            Some('0'..='9') => rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()),
            other => other.map_or(0, char::len_utf8),
        };
        let escape;
        (escape, body) = rest.split_at(length);
        let number = escape.trim_matches(['{', '}']).split(':').next().and_then(|number| number.parse::<usize>().ok());
        text += before;
        text += match (escape, number.and_then(|number| names.get(number))) {
            (_, Some(name)) => name,
            ("(", _) => "{",
            (")", _) => "}",
            // Labels belong to their statement, so any number is unique.
            ("{:uid}", _) => "0",
            _ => escape,
        };
    }
    text + body
}

/// It lets its arguments escape, and uses the state of the same units.
fn stand_in(target: &Target, sequence: &Sequence, inputs: &[Type]) -> Function {
    let mut function = Function::default();
    let params: Vec<_> = inputs.iter().map(|&ty| function.new_value(ty)).collect();
    let arguments: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
    let mut insts = vec![Inst::new(Op::Keep, &arguments, &[], Line::default())];
    for (unit, id) in sequence.triggers() {
        let unit = &target.machine.units[unit];
        let placement = Placement::Unit(unit.name.clone());
        let op = target.opset.find(&unit.operations[id].name).filter(|&op| check_place(target, op, &placement).is_ok());
        if let Some(op) = op.filter(|op| target.operations[op].effects.stateful) {
            let definition = target.opset.derived(op);
            let outputs: Vec<_> =
                definition.outputs.iter().map(|it| function.new_value(target.operand_type(it))).collect();
            let inputs = vec![Operand::Undefined; definition.inputs.len()];
            insts.push(Inst::new(Op::Requested(op, placement), &inputs, &outputs, Line::default()));
        }
    }
    function.blocks.push(Block { params, insts, end: End::Return(Vec::new()), frequency: 1.0, ..Block::default() });
    function
}
