//! Turns the stencils in the assembly of an instruction table's program into [functions that write them](copier).
//!
//! A stencil has its general form, and where late values can be immediates also a [narrow](narrow) one that is tried first.

mod copier;
mod narrow;

use tram_compilette::stencil::{self, Form, NEXT, PREFIX, START, Sum, ZERO, hole_named};
use tram_isa::{Argument, AssemblyOptions, Base, Isa, OpenInstruction, Reference};
use tram_osal::ByteOrder;
use tram_support::{Diagnostic, Diagnostics, Source};

/// What decides the copiers, for a cache's key.
pub(crate) const SOURCES: [&str; 3] = [include_str!("mod.rs"), include_str!("copier.rs"), include_str!("narrow.rs")];

/// The bytes of executable memory that `h2_malloc` hands out. The library's routines are just below, within a call's reach.
const CODE_BYTES: u32 = 512 << 10;

/// The assembly that defines that memory.
pub(crate) fn code_memory() -> String {
    let [start, end] = stencil::CODE_BOUNDS;
    format!(
        ".section .compilettes,\"awx\",@nobits\n.globl {start}\n.globl {end}\n.p2align 4\n{start}:\n.zero {CODE_BYTES}\n{end}:\n"
    )
}

/// What `llc` wrote, with a copier in place of each stencil. `compile` has `llc` make assembly of a module's text.
pub(crate) fn link(
    isa: &Isa,
    assembly: &str,
    compile: impl FnOnce(&str) -> Result<String, Diagnostic>,
) -> Result<String, Diagnostics> {
    let is_about_stencil = |line: &&str| matches!(line.split_whitespace().collect::<Vec<_>>()[..], [".type" | ".size", name, ..] if name.starts_with(PREFIX));
    let mut lines = assembly.split_inclusive('\n').filter(|line| !is_about_stencil(line));
    let (mut text, mut copiers) = (String::new(), copier::Copiers::default());
    while let Some(line) = lines.next() {
        let Some((name, _)) = line.split_once(':').filter(|_| line.starts_with(PREFIX)) else {
            text += line;
            continue;
        };
        let mut body = String::new();
        for line in lines.by_ref().take_while(|line| !line.starts_with(".Lfunc_end")) {
            match line.split_whitespace().next().unwrap_or_default() {
                ".file" => text += line,
                ".loc" => {}
                _ => body += line,
            }
        }
        copiers.add(name, &forms(isa, name, &body)?);
    }
    let compiled = copiers.module().map(|module| compile(&module)).transpose()?;
    Ok(text + &compiled.map_or(String::new(), |compiled| copiers.assembly(&compiled)))
}

/// A stencil's instructions, and the conditions on which they serve.
#[derive(Clone)]
struct Code {
    instructions: Vec<OpenInstruction>,
    last_labels: Vec<String>,
    guards: Vec<(Sum, u32)>,
}

fn forms(isa: &Isa, name: &str, body: &str) -> Result<Vec<Form>, Diagnostics> {
    let unfit = || {
        Diagnostic::error(
            "compilette-target",
            format!("the code that `{}` gives a compilette cannot be copied", isa.name),
        )
        .with_remedy("it needs relocation operators that are not paired, and instructions that fill words of 4 bytes")
    };
    let object = tram_isa::assemble(isa, &Source::new(name, body), AssemblyOptions::default())?;
    let (instructions, last_labels) = object.open_instructions(isa).ok_or_else(unfit)?;
    let general = Code { instructions, last_labels, guards: Vec::new() };
    let encode = |mut code: Code| {
        code.fall_through(isa);
        code.encode(isa).ok_or_else(unfit)
    };
    let narrow = narrow::form(isa, &general, stencil::live_words(name));
    Ok(narrow.into_iter().chain([general]).map(encode).collect::<Result<_, _>>()?)
}

fn hole_of(open: &OpenInstruction) -> Option<usize> {
    hole_named(&open.reference.as_ref()?.symbol)
}

impl Code {
    /// Its labels pass to what follows it.
    fn remove(&mut self, index: usize) {
        let labels = self.instructions.remove(index).labels;
        self.instructions.get_mut(index).map_or(&mut self.last_labels, |next| &mut next.labels).extend(labels);
    }

    /// Leaves out a last jump to the next stencil, which lies right there.
    fn fall_through(&mut self, isa: &Isa) {
        let ends = |(index, open): &(usize, &OpenInstruction)| {
            let is_direct = open.reference.as_ref().is_some_and(|reference| reference.operator.is_none());
            let slots = isa.rows[open.instruction.row].delay_slots as usize;
            is_direct && hole_of(open) == Some(NEXT) && index + slots + 1 == self.instructions.len()
        };
        let Some((jump, _)) = self.instructions.iter().enumerate().find(ends) else { return };
        self.remove(jump);
        while self.instructions.len() > jump
            && self.instructions.last().is_some_and(|it| isa.syntax.nops.contains(&it.instruction))
        {
            self.remove(self.instructions.len() - 1);
        }
    }

    fn encode(&self, isa: &Isa) -> Option<Form> {
        let mut offsets = vec![0];
        self.instructions
            .iter()
            .for_each(|open| offsets.push(offsets[offsets.len() - 1] + isa.size(&open.instruction)));
        let labels = self.instructions.iter().map(|open| &open.labels).chain([&self.last_labels]);
        let offset_of =
            |name: &String| labels.clone().position(|labels| labels.contains(name)).map(|index| offsets[index]);
        let (mut bytes, mut guards, mut bits) = (Vec::new(), self.guards.clone(), Vec::new());
        for (OpenInstruction { instruction, reference, .. }, &offset) in self.instructions.iter().zip(&offsets) {
            let encoding = &isa.rows[instruction.row].encoding;
            let code = |(index, &argument)| match reference {
                Some(reference) if reference.operand == index => Some(0),
                _ => isa.operand(instruction.row, index).code(argument).map(|code| encoding.scatter(index, code)),
            };
            let mut word = instruction
                .arguments
                .iter()
                .enumerate()
                .map(code)
                .try_fold(encoding.bits, |all, it| Some(all | it?))?;
            if let Some(Reference { operand, symbol, addend, operator }) = reference {
                let (kind, local) = (isa.operand(instruction.row, *operand), offset_of(symbol));
                let immediate = kind.immediate()?;
                let (hole, symbol) = match (hole_named(symbol), local) {
                    (Some(hole), _) => (hole, None),
                    (_, Some(_)) => (START, None),
                    _ => (ZERO, Some(symbol.clone())),
                };
                let is_relative = operator.as_ref().map_or(immediate.base == Base::Relative, |it| it.is_relative);
                let number = addend + i64::from(local.unwrap_or(0)) - if is_relative { offset.into() } else { 0 };
                let sum = |more: i64| Sum { hole, addend: (number + more) as u32, symbol: symbol.clone(), is_relative };
                let (sum, shift, width) = match operator {
                    Some(operator) if operator.is_paired => return None,
                    Some(operator) => (sum(operator.add), operator.shift, operator.bits.min(32 - operator.shift)),
                    None if is_relative && local.is_some() => {
                        word |= encoding.scatter(*operand, kind.code(Argument::Number(number))?);
                        (sum(0), 0, 0)
                    }
                    None => {
                        let (least, most) = immediate.range().into_inner();
                        let is_limited = !matches!(immediate.base, Base::Region(_));
                        guards.extend(is_limited.then(|| (sum(-least), (most - least) as u32)));
                        (sum(-immediate.plus), 0, immediate.bits)
                    }
                };
                for field in encoding.fields.iter().filter(|field| field.operand == *operand) {
                    for bit in (0..field.width).filter(|bit| field.from + bit < width) {
                        bits.push((
                            sum.clone(),
                            field.from + bit + shift,
                            position(isa, offset, encoding.size, field.at + bit),
                        ));
                    }
                }
            }
            bytes.extend(isa.bytes_of(word, encoding.size));
        }
        while bytes.len() % 4 != 0 {
            let nop = isa.syntax.nops.iter().find(|nop| !isa.size(nop).is_multiple_of(4))?;
            bytes.extend(isa.bytes_of(isa.encode(nop).ok()?, isa.size(nop)));
        }
        let words = bytes.chunks(4).map(|word| isa.number_in(word) as u32).collect();
        Some(Form { length: bytes.len() as u32, words, guards, bits })
    }
}

/// Where a bit of the instruction at an offset is, when the code is read as words.
fn position(isa: &Isa, offset: u32, size: u32, bit: u32) -> usize {
    let position = match isa.order {
        ByteOrder::Little => 8 * offset + bit,
        ByteOrder::Big => 8 * ((offset + size - 1 - bit / 8) ^ 3) + bit % 8,
    };
    position as usize
}
