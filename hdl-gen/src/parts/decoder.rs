//! The decoder: one flag for each connection, so that the interconnect has nothing left to decode.

use rustc_hash::FxHashMap;
use tram_adf::{BusId, Condition, Direction, Endpoint, Extension, FileId, Part};
use tram_program::encoding::{Alternative, Code, Terminal, register_bits};

use super::{Clocking, Generator, owner_of};
use crate::netlist::Bits;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};

const SUMMARY: &str = "Decodes an instruction. encoding.md lists its fields. Every output is zero until the first one.";

/// How a register file's read port gets its index. Moves that share the port read one register unless their guards are
/// opposite, so there are at most two indices, and only the choice between those waits for a guard.
pub(super) struct ReadIndex {
    /// That of the moves without a guard, or with an inverted one.
    pub usual: Pin,
    /// That of the other moves, and for each guard whether one of them has it.
    pub guarded: Option<(Pin, Vec<(Endpoint, Pin)>)>,
}

/// The decoder's outputs.
impl Generator<'_> {
    /// Says that the bus has a move which reads (`Output`) or writes (`Input`) the port.
    pub fn connection_flag(&self, bus: BusId, terminal: Terminal, direction: Direction) -> Pin {
        let [owner, port] = terminal.names(self.machine);
        let way = if direction == Direction::Input { "to" } else { "from" };
        Pin::output(self.bus_name(bus, &[way, &self.names.of(owner_of(terminal), &[owner, port])]), Type::Bit)
    }

    /// For each value that the bus's guards test, the flags that say that it has a move which runs if that is 1, and if
    /// it is 0. A move without a guard sets both flags of the first. A bus without guards has one pair, of one flag.
    pub fn guard_flags(&self, bus: BusId) -> Vec<(Option<Endpoint>, [Pin; 2])> {
        let mut sources: Vec<_> = self.machine.buses[bus].conditions().map(|condition| condition.source).collect();
        sources.sort_unstable();
        sources.dedup();
        let flag = |words: &[&str]| Pin::output(self.bus_name(bus, words), Type::Bit);
        if sources.is_empty() {
            return vec![(None, [flag(&["moving"]), flag(&["moving"])])];
        }
        let pair = |source| ["if", "unless"].map(|word| flag(&[word, &self.machine.endpoint_name(source)]));
        sources.into_iter().map(|source| (Some(source), pair(source))).collect()
    }

    /// The short immediate, or zero if the move has another source.
    pub fn immediate_pin(&self, bus: BusId) -> Option<Pin> {
        let width = self.machine.buses[bus].immediate_width.min(self.machine.buses[bus].width);
        (width > 0).then(|| Pin::output(self.bus_name(bus, &["immediate"]), Type::Unsigned(width)))
    }

    /// The opcode, or the index of the register that is written.
    pub fn destination_pin(&self, bus: BusId) -> Option<Pin> {
        let width = self.processor.encoding.slots[bus].destination.payload_bits();
        (width > 0).then(|| Pin::output(self.bus_name(bus, &["destination"]), Type::Unsigned(width)))
    }

    pub(super) fn read_index(&self, port: Terminal) -> Option<ReadIndex> {
        let (width, buses) =
            (port.payload_bits(self.machine, Direction::Output), port.buses(self.machine, Direction::Output));
        if width == 0 || buses.is_empty() {
            return None;
        }
        let [owner, name] = port.names(self.machine);
        let pin =
            |words: &[&str], ty| Pin::output(self.names.of(owner_of(port), &[&[owner, name], words].concat()), ty);
        let conditions = || buses.iter().flat_map(|&bus| self.machine.buses[bus].conditions());
        let mut sources: Vec<_> = conditions().filter(|it| !it.inverted).map(|it| it.source).collect();
        sources.sort_unstable();
        sources.dedup();
        let has_opposites = conditions().any(|it| it.inverted && sources.binary_search(&it.source).is_ok());
        let guarded = (buses.len() > 1 && has_opposites).then(|| {
            let flag = |source| (source, pin(&["if", &self.machine.endpoint_name(source)], Type::Bit));
            (pin(&["guarded_index"], Type::Unsigned(width)), sources.into_iter().map(flag).collect())
        });
        Some(ReadIndex { usual: pin(&["index"], Type::Unsigned(width)), guarded })
    }

    /// The load, the index and the value of a long immediate, as the unit sees them, if some template loads it.
    pub(super) fn long_immediate_pins(&self, file: FileId) -> Option<[Pin; 3]> {
        self.machine.templates.iter().find(|template| template.width(file) > 0)?;
        let pin = |field, ty| Pin {
            actual: self.names.of(Part::File(file), &[&self.machine.files[file].name, field]),
            ..Pin::input(self.names.of(None, &[field]), ty)
        };
        let index = Type::Unsigned(register_bits(self.machine, file).max(1));
        Some([
            pin("immediate_load", Type::Bit),
            pin("immediate_index", index),
            pin("immediate_value", Type::Unsigned(self.machine.files[file].width)),
        ])
    }

    pub(super) fn decoder(&self) -> Module {
        let module = ModuleBuilder::new("tram_decoder", SUMMARY, self.machine.control_unit().map(Part::Unit));
        let Clocking { reset, running } = Clocking::of(&module, "rst");
        let [word, valid] = self.instruction_pins().map(|pin| module.port(&pin.facing()));
        let is_registered = self.processor.fetch.is_decoder_registered();
        let mut decoder = Decoder {
            generator: self,
            module: &module,
            // A word of zeros does nothing.
            word: if is_registered { word } else { word.masked(valid).named("word") },
            registers: is_registered.then(|| Clocking { reset: (reset | !valid).named("idle"), running }),
            templates: Vec::new(),
            moves: FxHashMap::default(),
        };
        decoder.templates();
        self.machine.buses.indices().for_each(|bus| decoder.slot(bus));
        Terminal::all(self.machine).for_each(|port| decoder.read_index(port));
        self.machine.files.indices().for_each(|file| decoder.long_immediate(file));
        drop(decoder);
        module.finish()
    }
}

struct Decoder<'m> {
    generator: &'m Generator<'m>,
    module: &'m ModuleBuilder,
    word: Bits<'m>,
    /// None if the outputs are no registers.
    registers: Option<Clocking<'m>>,
    /// Whether the instruction has each template.
    templates: Vec<Bits<'m>>,
    /// Whether each bus's slot is free of long immediates.
    moves: FxHashMap<BusId, Bits<'m>>,
}

impl<'m> Decoder<'m> {
    fn output(&self, pin: &Pin, value: Bits<'m>) {
        self.output_if(pin, self.module.bit(true), value);
    }

    /// The value, or zero. A register's own reset makes that for free.
    fn output_if(&self, pin: &Pin, condition: Bits<'m>, value: Bits<'m>) {
        let port = self.module.port(pin);
        match self.registers {
            Some(Clocking { reset, running }) => self.module.load(port, value, running, reset | (running & !condition)),
            None => self.module.assign(port, value.masked(condition)),
        }
    }

    /// Whether the field holds the alternative.
    fn holds<T>(&self, code: &Code<T>, alternative: &Alternative<T>) -> Bits<'m> {
        let runs = alternative.pattern.chunk_by(|high, low| high.0 == low.0 + 1).map(|run| {
            let bits = self.word.slice(code.offset + run[run.len() - 1].0, run.len() as u32);
            match run {
                [(_, value)] => {
                    if *value {
                        bits
                    } else {
                        !bits
                    }
                }
                _ => bits
                    .equals(self.module.concatenate(&run.iter().map(|it| self.module.bit(it.1)).collect::<Vec<_>>())),
            }
        });
        runs.fold(self.module.bit(true), |all, run| all & run)
    }

    fn means<T: PartialEq>(&self, code: &Code<T>, meaning: T) -> Bits<'m> {
        code.find(meaning).map_or(self.module.bit(false), |alternative| self.holds(code, alternative))
    }

    fn templates(&mut self) {
        let (machine, code) = (self.generator.machine, &self.generator.processor.encoding.template);
        for (id, template) in machine.templates.iter_enumerated() {
            self.templates.push(self.means(code, Some(id)).named(format!("is_{}", template.name)));
        }
    }

    fn slot(&mut self, id: BusId) {
        let Self { generator, module, .. } = *self;
        let (bus, slot) = (&generator.machine.buses[id], &generator.processor.encoding.slots[id]);
        module.section_for(format!("Bus {}", bus.name), Some(Part::Bus(id)));
        let templates = generator.machine.templates.iter().zip(&self.templates);
        let is_free = !module.any_of(templates.filter(|(template, _)| template.occupies(id)).map(|(_, &is)| is));
        self.moves.insert(id, is_free);

        // A slot without a move has no destination flag, so only `active` would show it.
        let moving = (is_free & !self.means(&slot.destination, None)).named(format!("{}_has_move", bus.name));
        for (index, (source, flags)) in generator.guard_flags(id).into_iter().enumerate() {
            let always = if index == 0 { self.means(&slot.guard, None) } else { module.bit(false) };
            let distinct = if source.is_some() { &flags[..] } else { &flags[..1] };
            for (flag, inverted) in distinct.iter().zip([false, true]) {
                let guard = source.map(|source| self.means(&slot.guard, Some(Condition { source, inverted })));
                self.output(flag, moving & (always | guard.unwrap_or(always)));
            }
        }
        for (code, direction) in [(&slot.source, Direction::Output), (&slot.destination, Direction::Input)] {
            for alternative in &code.alternatives {
                let Some(terminal) = alternative.meaning else { continue };
                self.output(&generator.connection_flag(id, terminal, direction), self.holds(code, alternative));
            }
        }
        if let Some(pin) = generator.destination_pin(id) {
            self.output(&pin, self.word.slice(slot.destination.offset, pin.ty.width()));
        }
        if let Some(pin) = generator.immediate_pin(id) {
            self.output_if(&pin, self.means(&slot.source, None), self.word.slice(slot.source.offset, pin.ty.width()));
        }
    }

    fn read_index(&self, port: Terminal) {
        let Self { generator, module, .. } = *self;
        let Some(ReadIndex { usual, guarded }) = generator.read_index(port) else { return };
        module.section_for(format!("Port {}", port.names(generator.machine).join(".")), Some(owner_of(port)));
        let (width, slots) = (usual.ty.width(), &generator.processor.encoding.slots);
        let buses = port.buses(generator.machine, Direction::Output);
        // An idle slot is all zeros, which read no port.
        let reads = |bus: BusId| self.moves[&bus] & self.means(&slots[bus].source, Some(port));
        let index = |bus: BusId| self.word.slice(slots[bus].source.offset, width);
        let index_of = |select: &dyn Fn(BusId) -> Bits<'m>| {
            module.and_or(&buses.iter().map(|&bus| (reads(bus) & select(bus), index(bus))).collect::<Vec<_>>(), width)
        };
        let Some((pin, flags)) = guarded else {
            let value = if let [only] = buses[..] { index(only) } else { index_of(&|_| module.bit(true)) };
            return self.output(&usual, value);
        };
        let tests = |bus: BusId, source| self.means(&slots[bus].guard, Some(Condition { source, inverted: false }));
        let is_guarded = |bus| module.any_of(flags.iter().map(|&(source, _)| tests(bus, source)));
        self.output(&usual, index_of(&|bus| !is_guarded(bus)));
        self.output(&pin, index_of(&is_guarded));
        for (source, flag) in &flags {
            let readers: Vec<_> = buses.iter().map(|&bus| (reads(bus), tests(bus, *source))).collect();
            self.output(flag, module.and_or(&readers, 1));
        }
    }

    fn long_immediate(&self, id: FileId) {
        let Self { generator, module, .. } = *self;
        let Some([load, index, value]) = generator.long_immediate_pins(id) else { return };
        let (machine, file) = (generator.machine, &generator.machine.files[id]);
        module.section_for(format!("Long immediates of {}", file.name), Some(Part::File(id)));
        let (mut indices, mut values) = (Vec::new(), Vec::new());
        for (template, &is_template) in machine.templates.indices().zip(&self.templates) {
            let fields = generator.processor.encoding.long_immediates(machine, template);
            let Some(field) = fields.into_iter().find(|field| field.unit == id) else { continue };
            let parts =
                field.parts.iter().filter(|part| part.1 > 0).map(|&(offset, width)| self.word.slice(offset, width));
            let parts: Vec<_> = parts.collect();
            let bits = if parts.is_empty() { module.bit(false) } else { module.concatenate(&parts) };
            let is_signed = file.immediate == Some(Extension::Sign);
            values.push((is_template, if is_signed { bits.sign_extend(file.width) } else { bits.resize(file.width) }));
            indices.push(match register_bits(machine, id) {
                0 => (is_template, module.bit(false)),
                width => (is_template, self.word.slice(field.index_offset, width)),
            });
        }
        self.output(&load.facing(), module.any_of(values.iter().map(|case| case.0)));
        for (pin, mut cases) in [(index, indices), (value, values)] {
            let (_, otherwise) = cases.pop().expect("some template loads it");
            self.output(&pin.facing(), module.choose(&cases, otherwise));
        }
    }
}
