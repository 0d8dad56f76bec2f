//! The operands that the companion declares.
//!
//! An encoding shows which bits of an operand are stored. What they stand for is mostly in the target's C++, of which
//! the records hold only a predicate and some names. So the sign and the scale are read from those, and a declaration
//! says what was guessed.

use std::collections::BTreeMap;
use std::ops::Range;

use tram_osal::mask;

use super::registers::{Choice, Registers, ranges};
use crate::target::records::{Record, Records};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    keys: String,
    /// The file of a register, and the bits of it that are used.
    pub view: Option<(usize, u32)>,
    /// The bits of its code that a row must hold.
    pub code: Range<u32>,
    /// How much higher a bit is in that than in LLVM's field.
    pub shift: u32,
}

impl Declaration {
    /// LLVM stores the low bits of the register's number.
    pub fn register(registers: &Registers, choice: &Choice, width: u32) -> Result<Self, String> {
        let (file, low) = (choice.file, mask(width.min(16)) as u32);
        let codes: BTreeMap<_, _> = choice.numbers.iter().map(|&number| (number & low, number)).collect();
        let (&last, &highest) = codes.last_key_value().expect("a class has a register");
        if codes.len() < choice.numbers.len() {
            return Err(format!("{width} bits do not tell the registers of an operand apart"));
        }
        let all = Vec::from_iter((0..=last).map(|code| codes.get(&code).copied().unwrap_or(highest & !low | code)));
        let list =
            |numbers: &mut dyn Iterator<Item = &u32>| ranges(numbers.map(|&number| registers.name((file, number))));
        let is_whole = all.iter().copied().eq(0..registers.count(file));
        let listed = if is_whole { registers.files[file].name.clone() } else { list(&mut all.iter()) };
        let keys = match list(&mut all.iter().filter(|number| !choice.numbers.contains(number))) {
            except if except.is_empty() => format!("registers = \"{listed}\""),
            except => format!("registers = \"{listed}\", except = \"{except}\""),
        };
        Ok(Self { keys, view: Some((file, choice.bits)), code: 0..all.len().next_power_of_two().ilog2(), shift: 0 })
    }

    /// Gives it with what is doubtful about it.
    pub fn number(records: &Records, number: &Number) -> Result<(Self, Vec<String>), String> {
        let Number { operand, leaf, ref stored, .. } = *number;
        let predicate = |record: &Record| record.text("ImmediateCode").split_whitespace().collect::<String>();
        let (own, parser) = (predicate(operand), records.of(operand.get("ParserMatchClass")));
        let clues = [
            &*own,
            &operand.name,
            parser.map_or("", |parser| parser.text("Name")),
            operand.text("DecoderMethod"),
            &leaf.map(predicate).unwrap_or_default(),
            leaf.map_or("", |leaf| &leaf.name),
        ];
        let mut doubts = Vec::new();
        let is_signed = clues.into_iter().find_map(says_signed).unwrap_or_else(|| {
            doubts.push("the sign is a guess".to_owned());
            number.is_offset || number.is_target
        });
        let shifted = ["isShiftedInt<", "isShiftedUInt<"].into_iter().find_map(|test| {
            let (width, zeros) = own.split_once(test)?.1.split_once('>')?.0.split_once(',')?;
            Some((width.parse::<u32>().ok()?, zeros.parse::<u32>().ok().filter(|&zeros| zeros < 32)?))
        });
        let encoder = operand.text("EncoderMethod");
        let shift = match shifted {
            Some((width, zeros)) if *stored == (0..width) && !encoder.is_empty() => zeros,
            None if number.is_target && stored.start == 0 && !encoder.is_empty() => {
                doubts.push("the scale is a guess".into());
                number.alignment.ilog2()
            }
            _ => 0,
        };
        let code = stored.start + shift..stored.end + shift;
        if code.end > 32 {
            return Err(format!("{} has more than 32 bits", operand.name));
        }
        let mut keys = format!("type = \"{}{}\"", if is_signed { 's' } else { 'u' }, code.end);
        if code.start > 0 {
            keys += &format!(", scale = {}", 1u32 << code.start);
        }
        if number.is_target {
            keys += ", from = \"pc\"";
            doubts.push("it may count from elsewhere, or be in a region".into());
        }
        if own.contains("Imm!=0") {
            keys += ", except = 0";
        }
        if ["||", ">=", "<=", "if("].iter().any(|more| own.contains(more)) {
            doubts.push("its predicate says more than its width".into());
        }
        doubts.extend((!encoder.is_empty()).then(|| format!("LLVM encodes it by {encoder}")));
        doubts.extend(printer(operand).map(|method| format!("LLVM prints it by {method}")));
        Ok((Self { keys, view: None, code, shift }, doubts))
    }

    pub fn text(&self, registers: &Registers) -> String {
        match self.view.filter(|&(file, bits)| bits < registers.files[file].bits) {
            Some((_, bits)) => format!("{{ {}, bits = {bits} }}", self.keys),
            None => format!("{{ {} }}", self.keys),
        }
    }
}

/// An immediate, as one instruction has it.
pub struct Number<'a> {
    pub operand: &'a Record,
    /// What the instruction's pattern has in its place.
    pub leaf: Option<&'a Record>,
    /// The bits of LLVM's field that are in the encoding.
    pub stored: Range<u32>,
    pub is_target: bool,
    pub is_offset: bool,
    /// The bytes of the shortest instruction.
    pub alignment: u32,
}

/// The C++ that prints an operand, unless that is LLVM's default.
pub fn printer(operand: &Record) -> Option<&str> {
    Some(operand.text("PrintMethod")).filter(|&method| !["", "printOperand"].contains(&method))
}

/// By the words that LLVM's helpers and its targets use.
fn says_signed(clue: &str) -> Option<bool> {
    let clue = clue.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| clue.contains(word));
    match (has(&["isint<", "isshiftedint<", "simm", "immsext"]), has(&["isuint<", "isshifteduint<", "uimm", "immzext"]))
    {
        (signed, unsigned) if signed != unsigned => Some(signed),
        _ => None,
    }
}
