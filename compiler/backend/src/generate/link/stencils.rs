//! Links each stencil by itself, as if at address 0, and puts a table of its bits and holes into the data.

use rustc_hash::FxHashMap;
use tram_adf::Machine;
use tram_compilette::stencil::{CODE_BOUNDS, Form, Patch, START, Sum};
use tram_ir::SymbolId;
use tram_osal::ByteOrder;
use tram_program::encoding::Encoding;
use tram_program::{Instruction, assign};
use tram_schedule::{Bundle, Immediate, Label, Source};
use tram_support::Diagnostic;

use super::{Generated, Linker};
use crate::generate::stencils::{continuation, hole};

impl Linker<'_> {
    /// The program's own functions have their addresses.
    pub(super) fn link_stencils(&mut self, stencils: Vec<Generated>) -> Result<(), Diagnostic> {
        let (module, target) = (self.shared.module, self.shared.target);
        // A run ends at the address after the program.
        let bounds = [self.length + 1, target.control.capacity.min(i32::MAX as u64)];
        for (symbol, address) in
            CODE_BOUNDS.into_iter().zip(bounds).filter_map(|(name, it)| Some((module.find(name)?, it)))
        {
            self.addresses[symbol.index()] = address as u32;
        }
        let Some(encoding) = (!stencils.is_empty()).then(|| Encoding::new(target.machine)) else { return Ok(()) };
        for stencil in stencils {
            let (symbol, program) = (stencil.symbol, Default::default());
            let (pool, addresses, names) = (self.pool.clone(), self.addresses.clone(), FxHashMap::default());
            let mut alone = Linker { pool, functions: vec![stencil], addresses, names, length: 0, program, ..*self };
            alone.place_code();
            alone.aim_jumps();
            let bytes =
                |word: u32| if target.byte_order() == ByteOrder::Big { word.to_be_bytes() } else { word.to_le_bytes() };
            let bytes: Vec<_> = alone.tabulate(&encoding)?.into_iter().flat_map(bytes).collect();
            let address = self.pool.reserve(bytes.len() as u64);
            self.addresses[symbol.index()] = address;
            self.add_block(target.data_space, address, bytes.len() as u64, &bytes);
        }
        Ok(())
    }

    /// The hole and the addend that an immediate of the one function is.
    fn as_hole(&self, immediate: Immediate) -> Option<(usize, u32)> {
        let Immediate::Address(label) = immediate else { return None };
        let built = self.functions[0].pieces.iter().map(|piece| (piece.label, &piece.built));
        let mut own = built.flat_map(|(label, built)| {
            built.marks.iter().map(|mark| mark.label).chain(built.jumps.iter().map(|jump| jump.label)).chain([label])
        });
        match self.symbol_of(label) {
            Some(symbol) => Some((hole(self.shared.module, symbol)?, 0)),
            None => own.any(|own| own == label).then(|| (START, self.addresses[label])),
        }
    }

    fn symbol_of(&self, label: Label) -> Option<SymbolId> {
        (label.index() < self.shared.module.symbols.len()).then(|| SymbolId::new(label.index()))
    }

    fn tabulate(&self, encoding: &Encoding) -> Result<Vec<u32>, Diagnostic> {
        if self.pool.contents.iter().any(|&(_, immediate)| self.as_hole(immediate).is_some()) {
            return Err(unfit("its instructions cannot hold every word and address"));
        }
        let (mut instructions, mut openings) = (Vec::new(), Vec::new());
        for bundle in self.functions[0].pieces.iter().flat_map(|piece| &piece.code.bundles) {
            let mut instruction = self.instruction(bundle);
            for (transport, immediate) in immediates(bundle) {
                let Some((hole, addend)) = self.as_hole(immediate) else { continue };
                let field = match transport.map(|transport| &mut instruction.moves[transport].source) {
                    Some(tram_program::Source::Immediate(short)) => short,
                    _ => &mut instruction.long_immediates[0].value,
                };
                *field = self.widest(immediate).into();
                openings.push(Opening { instruction: instructions.len(), transport, hole, addend });
            }
            instructions.push(instruction);
        }
        table(self.shared.target.machine, encoding, &instructions, &openings)
    }

    /// A value of a hole that needs all its bits, so that a template which holds that is chosen.
    fn widest(&self, immediate: Immediate) -> i64 {
        let symbol = if let Immediate::Address(label) = immediate { self.symbol_of(label) } else { None };
        let is_value =
            symbol.is_some_and(|it| continuation(self.shared.module, tram_ir::Operand::Symbol(it, 0)).is_none());
        if is_value { i32::MIN.into() } else { self.shared.code_range.max }
    }
}

/// Each with its move, or with none for the long one.
fn immediates(bundle: &Bundle) -> impl Iterator<Item = (Option<usize>, Immediate)> {
    let short = bundle.moves.iter().enumerate().filter_map(|(index, transport)| match transport.source {
        Source::Immediate(immediate) => Some((Some(index), immediate)),
        Source::Cell(_) => None,
    });
    short.chain(bundle.long_immediate.map(|(immediate, ..)| (None, immediate)))
}

/// An immediate that is a hole: the move that has it, or none for the long one.
struct Opening {
    instruction: usize,
    transport: Option<usize>,
    hole: usize,
    addend: u32,
}

fn unfit(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("compilette-target", format!("this machine cannot run compilettes: {cause}"))
        .with_remedy("give it short or long immediates of 32 bits")
}

/// The table of a stencil, as `code_machine.c` reads it. In `instructions`, each opening has a value that takes all the bits that it may need.
fn table(
    machine: &Machine,
    encoding: &Encoding,
    instructions: &[Instruction],
    openings: &[Opening],
) -> Result<Vec<u32>, Diagnostic> {
    let parts = encoding.width.div_ceil(32);
    let mut encoded =
        instructions.iter().map(|it| encoding.encode(machine, it).map_err(unfit)).collect::<Result<Vec<_>, _>>()?;
    let mut bits = Vec::new();
    for &Opening { instruction: index, transport, hole, addend } in openings {
        let instruction = &instructions[index];
        let fields = match transport.map(|transport| &instruction.moves[transport]) {
            Some(transport) => {
                vec![(encoding.slots[transport.bus].source.offset, machine.buses[transport.bus].immediate_width)]
            }
            None => {
                let template = assign(instruction, machine).map_err(unfit)?.template.expect("it has a long immediate");
                let mut fields = encoding.long_immediates(machine, template).into_iter();
                fields
                    .find(|field| field.unit == instruction.long_immediates[0].unit)
                    .expect("the template loads it")
                    .parts
            }
        };
        fields.iter().for_each(|&(offset, width)| encoded[index].set(offset, width, 0));
        let places = fields.iter().rev().flat_map(|&(offset, width)| offset..offset + width);
        let sum = Sum { hole, addend, symbol: None, is_relative: false };
        bits.extend(
            (0..32).zip(places).map(|(bit, place)| (sum.clone(), bit, (index as u32 * parts * 32 + place) as usize)),
        );
    }
    let words = encoded
        .iter()
        .flat_map(|word| (0..parts).map(|part| word.get(32 * part, (encoding.width - 32 * part).min(32)) as u32));
    let form = Form { length: instructions.len() as u32, words: words.collect(), guards: Vec::new(), bits };
    let patch =
        |it: Patch| [it.word as u32, it.sum.hole as u32, it.sum.addend, it.distance.rem_euclid(32) as u32, it.mask];
    let patches = form.patches().into_iter().flat_map(patch).chain([u32::MAX]);
    Ok([form.length, parts].into_iter().chain(form.words.iter().copied()).chain(patches).collect())
}
