//! The parts of the companion file that rows refer to: registers, operands and relocation operators.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_osal::{ByteOrder, Opset};
use tram_support::{Diagnostic, Diagnostics};

use super::tree::Node;
use crate::encoding::Decoder;
use crate::{
    Base, Class, Fill, Immediate, Isa, Kind, Operand, Operator, Origin, Register, RegisterFile, RegisterId, Syntax,
};

const KEYS: [&str; 11] = [
    "byte-order",
    "instruction-bits",
    "unaligned",
    "registers",
    "operands",
    "relocations",
    "assembly",
    "calls",
    "elf",
    "system",
    "custom",
];

/// All files together have at most this many registers.
const MOST_REGISTERS: usize = 4096;

/// Any number that a word of 32 bits can be.
const WORD: std::ops::RangeInclusive<i64> = i32::MIN as i64..=u32::MAX as i64;

/// An instruction set that has no rows yet.
pub(super) fn read(root: &Node, name: String, header: Origin, opset: Opset, problems: &mut Diagnostics) -> Isa {
    let mut isa = Isa {
        name,
        order: ByteOrder::Little,
        allows_unaligned: false,
        sizes: vec![4],
        files: IndexVec::new(),
        registers: IndexVec::new(),
        kinds: IndexVec::new(),
        operators: Vec::new(),
        rows: IndexVec::new(),
        aliases: Vec::new(),
        syntax: Syntax { comment: "#".into(), aligns_in_bytes: false, nops: Vec::new(), ignored: Vec::new() },
        calls: None,
        elf: None,
        system: None,
        custom: None,
        opset,
        header,
        forms: FxHashMap::default(),
        spellings: FxHashMap::default(),
        decoder: Decoder::default(),
    };
    problems.collect(root.check_keys(&KEYS));
    problems.collect(basics(&mut isa, root));
    type Reader = fn(&mut Isa, &Node) -> Result<(), Diagnostics>;
    for (section, read) in [("registers", file as Reader), ("operands", operand), ("relocations", operator)] {
        let entries = problems.collect(root.optional(section, Node::entries)).flatten().unwrap_or_default();
        for entry in entries {
            // Operands would only repeat what is wrong with their registers.
            if problems.collect(read(&mut isa, entry)).is_none() && section == "registers" {
                return isa;
            }
        }
    }
    isa
}

fn basics(isa: &mut Isa, root: &Node) -> Result<(), Diagnostic> {
    let Some(order) = root.get("byte-order") else {
        return Err(root
            .error("has no `byte-order`")
            .with_label(isa.header.span.clone(), "of this table")
            .with_remedy(format!(
                "write `byte-order = \"little\"` or `\"big\"` at the top of {}.toml, beside the table; \
             or add a row with the mnemonic `include` and another table as its operands",
                isa.name
            )));
    };
    isa.order = order.choice(&[("little", ByteOrder::Little), ("big", ByteOrder::Big)])?;
    isa.allows_unaligned = root.optional("unaligned", Node::flag)?.unwrap_or(false);
    if let Some(lengths) = root.get("instruction-bits") {
        isa.sizes = lengths.items().iter().map(|bits| bits.number(8..=64)).collect::<Result<_, _>>()?;
        isa.sizes.sort_unstable();
        let least = isa.sizes.first().copied().filter(|bits| bits.is_power_of_two());
        if least.is_none_or(|least| isa.sizes.iter().any(|bits| bits % least != 0)) {
            return Err(lengths.error("must be 8, 16, 32 or 64, or a list of that and its multiples"));
        }
        isa.sizes.iter_mut().for_each(|bits| *bits /= 8);
    }
    Ok(())
}

fn check_identifier(node: &Node) -> Result<(), Diagnostic> {
    let is_identifier = node.key.starts_with(|c: char| c.is_ascii_alphabetic())
        && node.key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match is_identifier && !["pc", "next", "IO", "OP", "Var"].contains(&&*node.key) {
        true => Ok(()),
        false => Err(node
            .error("cannot be used in a meaning")
            .with_remedy("name it as a C variable, but not `pc` or `next`")),
    }
}

fn file(isa: &mut Isa, node: &Node) -> Result<(), Diagnostics> {
    node.check_keys(&["count", "bits", "float", "zero", "prefix", "names", "aliases"])?;
    check_identifier(node)?;
    let names = node.optional("names", Node::words)?.unwrap_or_default();
    let count = node.optional("count", |it| it.number(1..=1024))?.unwrap_or(names.len().max(1) as u32);
    if names.len() > count as usize {
        return Err(node.require("names")?.error(format!("has {} names for {count} registers", names.len())).into());
    } else if isa.registers.len() + count as usize > MOST_REGISTERS {
        return Err(node.error(format!("makes more than the limit of {MOST_REGISTERS} registers")).into());
    }
    let prefix = node.optional("prefix", |it| it.choice(&[("", ""), ("$", "$"), ("%", "%")]))?.unwrap_or_default();
    let file = isa.files.push(RegisterFile {
        name: node.key.clone(),
        bits: node.optional("bits", |it| it.number(1..=64))?.unwrap_or(32),
        is_float: node.optional("float", Node::flag)?.unwrap_or(false),
        registers: Vec::new(),
    });
    for number in 0..count {
        let name = if count == 1 { node.key.clone() } else { format!("{}{number}", node.key) };
        let spelling = format!("{prefix}{}", names.get(number as usize).unwrap_or(&name));
        let register = Register { name, spelling, other_spellings: Vec::new(), file, number, is_zero: false };
        let id = isa.registers.push(register);
        isa.files[file].registers.push(id);
        spell(isa, id, isa.registers[id].spelling.clone(), node)?;
    }
    for id in isa.files[file].registers.clone() {
        let Register { name, number, .. } = &isa.registers[id];
        let bare = (!prefix.is_empty() && count > 1).then(|| format!("{prefix}{number}"));
        for spelling in [format!("{prefix}{name}")].into_iter().chain(bare) {
            // A name that the table gives wins over one that follows from a number.
            if isa.spelled(&spelling).iter().all(|&other| isa.registers[other].file != file) {
                spell(isa, id, spelling, node)?;
            }
        }
    }
    for alias in node.optional("aliases", Node::entries)?.unwrap_or_default() {
        let id = register(isa, alias)?;
        spell(isa, id, format!("{prefix}{}", alias.key), alias)?;
    }
    if let Some(zero) = node.get("zero") {
        let id = register(isa, zero)?;
        isa.registers[id].is_zero = true;
    }
    Ok(())
}

/// Lets assembly spell a register so.
fn spell(isa: &mut Isa, id: RegisterId, spelling: String, node: &Node) -> Result<(), Diagnostic> {
    let stem = spelling.strip_prefix(['$', '%']).unwrap_or(&spelling);
    if spelling.starts_with(|c: char| c.is_ascii_digit())
        || !stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(node.error(format!("gives the name `{spelling}`, which assembly cannot read")).with_remedy(
            "use letters, digits and `_`; put `$` or `%` in `prefix`, which also lets a name be a number",
        ));
    }
    let all = isa.spellings.entry(spelling.to_ascii_lowercase()).or_default();
    if all.iter().any(|&other| isa.registers[other].file == isa.registers[id].file) {
        return Err(node.error(format!("gives the name `{spelling}` twice")));
    }
    all.push(id);
    if spelling != isa.registers[id].spelling {
        isa.registers[id].other_spellings.push(spelling);
    }
    Ok(())
}

/// A list of registers. The companion may leave their prefix out, and a file's name stands for all of its own.
pub(super) fn registers(isa: &Isa, node: &Node) -> Result<Vec<RegisterId>, Diagnostic> {
    let mut all = Vec::new();
    for word in node.words()? {
        let found = || ["", "$", "%"].into_iter().find_map(|prefix| isa.register(&format!("{prefix}{word}")));
        match isa.files.iter().find(|file| file.name == word) {
            Some(file) => all.extend(&file.registers),
            None => all.push(found().ok_or_else(|| {
                let known = isa.registers.iter().flat_map(|it| [&it.spelling, &it.name]);
                let error = node.error(format!("names `{word}`, which is not a register"));
                error.with_remedy("add it under [registers]").with_suggestion(&word, known)
            })?),
        }
        if all.len() > MOST_REGISTERS {
            return Err(node.error(format!("names more than the limit of {MOST_REGISTERS} registers")));
        }
    }
    Ok(all)
}

pub(super) fn register(isa: &Isa, node: &Node) -> Result<RegisterId, Diagnostic> {
    if let [one] = registers(isa, node)?[..] { Ok(one) } else { Err(node.error("must name one register")) }
}

fn operand(isa: &mut Isa, node: &Node) -> Result<(), Diagnostics> {
    check_identifier(node)?;
    node.entries()?;
    let kind = match (node.get("registers"), node.get("type")) {
        (Some(members), None) => Kind::Register(class(isa, node, members)?),
        (None, Some(ty)) => Kind::Immediate(immediate(node, ty)?),
        _ => {
            let remedy = "write `{ registers = \"r\" }` for a register, or `{ type = \"s16\" }` for a number";
            return Err(node.error("must have either `registers` or `type`").with_remedy(remedy).into());
        }
    };
    isa.kinds.push(Operand { name: node.key.clone(), kind });
    Ok(())
}

fn class(isa: &Isa, node: &Node, list: &Node) -> Result<Class, Diagnostics> {
    node.check_keys(&["registers", "except", "bits", "fill"])?;
    let (all, except) = (registers(isa, list)?, node.optional("except", |it| registers(isa, it))?.unwrap_or_default());
    let file = all.first().map(|&first| isa.registers[first].file);
    let file = file.filter(|&file| all.iter().all(|&it| isa.registers[it].file == file));
    let file = file.ok_or_else(|| list.error("must name registers of one file"))?;
    let (full, fills) = (isa.files[file].bits, [("zeros", Fill::Zeros), ("ones", Fill::Ones), ("kept", Fill::Kept)]);
    Ok(Class {
        file,
        members: all.into_iter().map(|register| Some(register).filter(|it| !except.contains(it))).collect(),
        bits: node.optional("bits", |it| it.number(1..=full))?.unwrap_or(full),
        fill: node.optional("fill", |it| it.choice(&fills))?.unwrap_or(Fill::Zeros),
    })
}

fn immediate(node: &Node, ty: &Node) -> Result<Immediate, Diagnostics> {
    node.check_keys(&["type", "scale", "from", "region", "plus", "wrap", "except", "names", "numbers", "default"])?;
    let bits =
        ty.text()?.strip_prefix(['s', 'u']).and_then(|bits| bits.parse().ok()).filter(|it| (1..=32).contains(it));
    let bits: u32 = bits.ok_or_else(|| ty.error("must be `s` or `u` and 1 to 32 bits, as in \"s12\""))?;
    let zeros = node.optional("scale", Node::power_of_two)?.map_or(0, u32::ilog2);
    if zeros >= bits {
        return Err(ty
            .error("leaves no bit to encode")
            .with_remedy("count the low bits that `scale` makes 0 too")
            .into());
    }
    let plus = node.optional("plus", |it| it.integer(WORD))?.unwrap_or(0);
    let (base, plus) = match (node.optional("from", ahead)?, node.optional("region", ahead)?) {
        (None, None) => (Base::Absolute, plus),
        (Some(ahead), None) => (Base::Relative, plus + i64::from(ahead)),
        (None, Some(ahead)) if ty.text()?.starts_with('u') => (Base::Region(ahead), plus),
        _ => return Err(node.error("has `region`, so it must be unsigned and have no `from`").into()),
    };
    let numbers = |list: &Node| list.items().iter().map(|it| it.integer(WORD)).collect();
    let mut immediate = Immediate {
        bits,
        is_signed: ty.text()?.starts_with('s'),
        zeros,
        plus,
        wrap: node.optional("wrap", |it| it.number(bits..=32))?,
        base,
        except: node.optional("except", numbers)?.unwrap_or_default(),
        names: Vec::new(),
        is_named_only: false,
        default: None,
    };
    let fitting = |immediate: &Immediate, node: &Node| {
        let number = immediate.code(node.integer(WORD)?).and_then(|code| immediate.number(code));
        number.ok_or_else(|| node.error("is not a number that the operand can be"))
    };
    for name in node.optional("names", Node::entries)?.unwrap_or_default() {
        immediate.names.push((name.key.clone(), fitting(&immediate, name)?));
    }
    immediate.is_named_only = !immediate.names.is_empty() && node.optional("numbers", Node::flag)? != Some(true);
    immediate.default = node.optional("default", |default| {
        let named = immediate.names.iter().find(|(name, _)| default.text().is_ok_and(|text| text == name));
        named.map_or_else(|| fitting(&immediate, default), |&(_, number)| Ok(number))
    })?;
    Ok(immediate)
}

/// The number in `pc+4`, or 0 for `pc`.
fn ahead(node: &Node) -> Result<u32, Diagnostic> {
    let text = node.text().unwrap_or_default().replace(' ', "");
    let ahead = if text == "pc" { Some(0) } else { text.strip_prefix("pc+").and_then(|it| it.parse::<u8>().ok()) };
    ahead.map(u32::from).ok_or_else(|| node.error("must be \"pc\", or that and some bytes, as in \"pc+4\""))
}

fn operator(isa: &mut Isa, node: &Node) -> Result<(), Diagnostics> {
    node.check_keys(&["bits", "shift", "add", "relative", "paired"])?;
    let stem = node.key.strip_prefix('%').unwrap_or(&node.key);
    if !stem.starts_with(|c: char| c.is_ascii_alphabetic())
        || !stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(node
            .error("is not a name that assembly can read")
            .with_remedy("name it like `hi` or `\"%hi\"`")
            .into());
    }
    isa.operators.push(Operator {
        name: node.key.clone(),
        is_relative: node.optional("relative", Node::flag)?.unwrap_or(false),
        is_paired: node.optional("paired", Node::flag)?.unwrap_or(false),
        add: node.optional("add", |it| it.integer(WORD))?.unwrap_or(0),
        shift: node.optional("shift", |it| it.number(0..=31))?.unwrap_or(0),
        bits: node.require("bits")?.number(1..=32)?,
    });
    Ok(())
}
