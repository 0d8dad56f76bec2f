//! Selection patterns, and the nodes and fragments that they are written with.

use super::record::{Item, Record, dag, list, string};
use crate::table::instruction::Term;
use crate::table::plan::{Pattern, Piece, Plan};
use crate::table::registers::Ty;

const SYMBOLS: [&str; 5] = ["tglobaladdr", "texternalsym", "tblockaddress", "tjumptable", "tconstpool"];

pub(super) fn items(plan: &Plan) -> Vec<Item> {
    let mut items = nodes(plan);
    items.extend(fragments(plan));
    for (heading, patterns) in plan.sections.iter().filter(|(_, patterns)| !patterns.is_empty()) {
        items.push(Item::Comment(heading.to_string()));
        let records = |is_for_symbols| {
            let patterns = patterns.iter().filter(|pattern| pattern.is_for_symbols == is_for_symbols);
            Vec::from_iter(
                patterns
                    .map(|pattern| Record::def("").of("Pat", [pattern.source.clone(), result(plan, pattern)]).into()),
            )
        };
        items.extend(records(false));
        let (variable, values, repeated) = ("Symbol".into(), SYMBOLS.map(String::from).into(), records(true));
        items.extend((!repeated.is_empty()).then_some(Item::Foreach { variable, values, items: repeated }));
    }
    if plan.registers.homes[Ty::Single as usize] == Some(plan.registers.words) {
        items.push(Item::Comment("Floats and words share their registers.".into()));
        for (from, to) in [("i32", "f32"), ("f32", "i32")] {
            let copy = format!("(COPY_TO_REGCLASS $a, {})", plan.class_name(plan.registers.words));
            items.push(Record::def("").of("Pat", [format!("({to} (bitconvert {from}:$a))"), copy]).into());
        }
    }
    items
}

fn nodes(plan: &Plan) -> Vec<Item> {
    let node = |name: &str, opcode: &str, profile: &str, properties: &[&str]| {
        let arguments =
            [string(opcode), profile.into()].into_iter().chain(properties.first().map(|_| list(properties.to_vec())));
        Item::from(Record::def(name).of("SDNode", arguments))
    };
    let words = |count: usize, first: usize| list((first..count).map(|index| format!("SDTCisVT<{index}, i32>")));
    let (leaves, parts) =
        (["SDNPHasChain", "SDNPOptInGlue", "SDNPOutGlue", "SDNPVariadic"], plan.pieces.len().max(2) - 1);
    let target = format!("SDTypeProfile<0, -1, {}>", words(1, 0));
    vec![
        Item::Comment("The nodes that lowering makes".into()),
        node(
            "callseq_start",
            "ISD::CALLSEQ_START",
            &format!("SDCallSeqStart<{}>", words(2, 0)),
            &["SDNPHasChain", "SDNPOutGlue"],
        ),
        node("callseq_end", "ISD::CALLSEQ_END", &format!("SDCallSeqEnd<{}>", words(2, 0)), &leaves[..3]),
        node("call", "TableISD::CALL", &target, &leaves),
        node("tail_call", "TableISD::TAIL_CALL", &target, &leaves),
        node("return_glue", "TableISD::RETURN", "SDTNone", &["SDNPHasChain", "SDNPOptInGlue", "SDNPVariadic"]),
        node("address_high", "TableISD::HIGH", &format!("SDTypeProfile<1, {parts}, {}>", words(parts + 1, 0)), &[]),
        node("address_low", "TableISD::LOW", &format!("SDTypeProfile<1, 2, {}>", words(3, 0)), &[]),
    ]
}

fn piece_name(piece: &Piece) -> String {
    format!("bits_{}_to_{}", piece.shift + piece.bits - 1, piece.shift)
}

fn fragments(plan: &Plan) -> Vec<Item> {
    let mut items = vec![Item::Comment("The pieces of a constant".into())];
    for piece in &plan.pieces {
        let mut value = "N->getZExtValue()".to_owned();
        if piece.addend != 0 {
            value = format!("({value} + {:#x})", piece.addend);
        }
        if piece.shift != 0 {
            value = format!("{value} >> {}", piece.shift);
        }
        let number = match piece.is_signed {
            true => format!("getSignedTargetConstant(SignExtend64<{}>({value})", piece.bits),
            false => format!("getTargetConstant({value} & {:#x}", tram_osal::mask(piece.bits)),
        };
        let code = format!("[{{ return CurDAG->{number}, SDLoc(N), MVT::i32); }}]");
        items.push(Record::def(piece_name(piece)).of("SDNodeXForm", ["imm".into(), code]).into());
    }
    let sources = || plan.sections.iter().flat_map(|(_, all)| all).map(|pattern| &pattern.source);
    if let Some(upper) = plan.pieces.first().filter(|_| sources().any(|source| source.contains("upper_imm"))) {
        let code = format!("[{{ return (Imm & {:#x}) == 0; }}]", tram_osal::mask(upper.shift));
        items.push(Record::def("upper_imm").of("ImmLeaf", ["i32".into(), code]).into());
    }
    for node in ["mul", "sdiv", "udiv", "srem", "urem", "fadd", "fsub", "fmul", "fdiv"] {
        let name = format!("unshared_{node}");
        if sources().any(|source| source.contains(&name)) {
            items.push(Item::Comment("Costly work is not done twice.".into()));
            let operands = ["(ops node:$a, node:$b)".into(), format!("({node} node:$a, node:$b)")];
            items.push(Record::def(name).of("PatFrag", operands).set("HasOneUse", 1).into());
        }
    }
    items
}

fn result(plan: &Plan, pattern: &Pattern) -> String {
    tree(plan, pattern, pattern.way.0.len() - 1)
}

/// A leaf as the result names it. TableGen would put a constant or a block into a register, unless its kind is repeated.
fn leaf(pattern: &Pattern, index: usize) -> String {
    let name = format!("${}", pattern.names[index]);
    let mut leaves = pattern.source.split([' ', ',', '(', ')']).filter_map(|word| word.split_once(':'));
    match leaves.find(|&(_, own)| own == name) {
        Some((kind, _)) if Ty::ALL.iter().all(|ty| ty.name() != kind) => format!("{kind}:{name}"),
        _ => name,
    }
}

fn tree(plan: &Plan, pattern: &Pattern, step: usize) -> String {
    // Where words share their registers with floats, TableGen must be told which is meant.
    let is_shared = plan.registers.types(plan.registers.words).len() > 1;
    let word = |text: String| if is_shared { format!("(i32 {text})") } else { text };
    let term = |term: &Term| match *term {
        Term::Given(index) => leaf(pattern, index),
        Term::Temporary(step) => word(tree(plan, pattern, step)),
        Term::Register(register) => word(plan.register_names[register].clone()),
        Term::Number(number) => number.to_string(),
        Term::Piece(index) => format!("({} {})", piece_name(&plan.pieces[index]), leaf(pattern, 0)),
    };
    let step = &pattern.way.0[step];
    let instr = &plan.instrs[step.instr];
    dag(&instr.name, step.terms[instr.outputs.len()..].iter().map(term))
}
