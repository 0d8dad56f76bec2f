//! The assembly reader. Labels may be used before they are defined, so their uses are filled in at the end. After an
//! error it goes on with the next statement.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tram_adf::{BusId, Condition, Endpoint, Machine, RegisterFile, SpaceId};
use tram_support::{Diagnostic, Diagnostics, Source as Text, Span};

use super::scanner::{Number, Result, Scanner, is_name_char};
use super::terms::{sees_term, term, term_among};
use crate::check::{MOST_SLIPS, OTHER_MACHINE, or_recompile};
use crate::limits::Gauge;
use crate::{
    Immediate, Instruction, LongImmediate, Move, Procedure, Program, RETURN_ANNOTATION, Source, Symbol, SymbolId,
};

/// The reader stops after this many errors.
const MOST_ERRORS: usize = 50;

/// The program, and the text of each of its instructions.
pub(crate) fn read(text: &Text, machine: &Machine) -> std::result::Result<(Program, Vec<Span>), Diagnostics> {
    let mut reader = Reader {
        text,
        machine,
        scanner: Scanner::new(text, 0..text.text().len()),
        program: Program::default(),
        spans: Vec::new(),
        section: Section::None,
        next_data: FxHashMap::default(),
        labels: FxHashMap::default(),
        globals: Vec::new(),
        uses: Vec::new(),
        fields: Vec::new(),
        gauge: Gauge::default(),
    };
    let mut errors = Diagnostics::new();
    while !reader.scanner.at_end() && errors.len() < MOST_ERRORS {
        if errors.collect(reader.statement()).is_none() {
            reader.scanner.recover();
        }
        if let Err(error) = reader.check_size() {
            return Err(error.into());
        }
    }
    if !errors.is_empty() && reader.is_compiled() {
        let is_many = errors.len() > MOST_SLIPS;
        for error in errors.iter_mut().filter(|error| matches!(error.code, "asm-name" | "asm-data")) {
            error.remedy = Some(or_recompile(error.remedy.as_deref()));
            if is_many {
                error.message = format!("{OTHER_MACHINE}: {}", error.message);
                return Err(error.clone().into());
            }
        }
    }
    if errors.is_empty() {
        reader.resolve_labels(&mut errors);
    }
    if errors.is_empty() {
        let notes = std::mem::take(&mut reader.scanner.notes);
        errors.collect(reader.fill_data());
        errors.collect(reader.apply_notes(notes));
    }
    Ok(errors.into_result((reader.program, reader.spans))?.0)
}

#[derive(Clone, Copy)]
pub(super) enum Section {
    None,
    Code,
    Data(SpaceId),
}

/// A number, or a label with an offset.
#[derive(Clone)]
pub(super) struct Value<'a> {
    pub label: Option<&'a str>,
    pub number: Number,
    asserted: Option<i128>,
    pub range: Range<usize>,
}

/// Which immediate of an instruction waits for a label.
#[derive(Clone, Copy)]
enum Use {
    Short(usize),
    Long(usize),
}

pub(super) struct Reader<'a> {
    pub text: &'a Text,
    pub machine: &'a Machine,
    pub scanner: Scanner<'a>,
    pub program: Program,
    pub spans: Vec<Span>,
    pub section: Section,
    /// Where each address space's data goes on.
    pub next_data: FxHashMap<SpaceId, u64>,
    pub labels: FxHashMap<&'a str, (SymbolId, Range<usize>)>,
    globals: Vec<(&'a str, Range<usize>)>,
    uses: Vec<(usize, Use, Value<'a>)>,
    /// The text of the fields of each block of `program.data`. It is read again once the labels are known.
    pub fields: Vec<Range<usize>>,
    gauge: Gauge,
}

impl<'a> Reader<'a> {
    pub fn check_size(&mut self) -> Result<()> {
        let error = |message| Diagnostic::error("program-size", format!("{}: {message}", self.text.name()));
        self.gauge.check(&self.program).map_err(error)
    }

    fn statement(&mut self) -> Result<()> {
        // A unit or a register file may have the name of a keyword.
        let is_move = matches!(self.section, Section::Code) && sees_term(&mut self.scanner, self.machine);
        if !is_move && self.scanner.keyword("CODE") {
            self.section = Section::Code;
            if self.scanner.sees_number() {
                self.scanner.number()?;
            }
        } else if !is_move && self.scanner.keyword("DATA") {
            self.data_header()?;
        } else {
            match self.section {
                Section::None => {
                    // Carry on as if the header were there, so that this is said once.
                    self.section = Section::Code;
                    return Err(self
                        .scanner
                        .expected("`CODE ;` or `DATA name ;`")
                        .with_remedy("start a section first"));
                }
                _ if self.scanner.eat(":") => self.directive()?,
                Section::Code => {
                    self.define_labels(None, self.program.instructions.len() as u64)?;
                    self.instruction()?;
                }
                Section::Data(space) => self.data_area(space)?,
            }
        }
        self.scanner.expect(";")
    }

    fn directive(&mut self) -> Result<()> {
        if self.scanner.keyword("procedure") {
            let name = self.scanner.name("the procedure's name")?.into();
            self.program.procedures.push(Procedure { name, start: self.program.instructions.len() as u32 });
        } else if self.scanner.keyword("global") {
            let start = self.scanner.skip();
            self.globals.push((self.scanner.name("a label")?, start..self.scanner.position));
        } else {
            return Err(self.scanner.expected("`procedure` or `global`"));
        }
        Ok(())
    }

    pub fn define_labels(&mut self, space: Option<SpaceId>, address: u64) -> Result<()> {
        loop {
            let (start, name) = (self.scanner.skip(), self.scanner.peek_name());
            let is_label = !name.is_empty() && self.scanner.rest()[name.len()..].trim_start().starts_with(':');
            if !is_label || sees_term(&mut self.scanner, self.machine) {
                return Ok(());
            }
            self.scanner.take_while(is_name_char);
            if let Some((_, first)) = self.labels.get(name) {
                return Err((self.scanner.error("asm-label", start, format!("the label `{name}` is defined twice")))
                    .with_label(self.text.span(first.clone()), "first defined here")
                    .with_remedy("rename one of them"));
            }
            let id = self.program.symbols.push(Symbol { name: name.into(), space, address, size: 0, global: false });
            self.labels.insert(name, (id, start..self.scanner.position));
            self.scanner.expect(":")?;
            self.check_size()?;
        }
    }

    fn instruction(&mut self) -> Result<()> {
        let start = self.scanner.skip();
        let mut instruction = Instruction::default();
        if !self.scanner.eat_spaced_dots() {
            for slot in 0.. {
                if slot == self.machine.buses.len() {
                    let remedy = format!("the machine has {slot} buses, and an instruction one slot for each");
                    let remedy = if self.is_compiled() { or_recompile(Some(&remedy)) } else { remedy };
                    return Err(self.scanner.expected("no further slot").with_remedy(remedy));
                }
                if !self.scanner.eat("...") {
                    instruction.moves.push(self.transport(BusId::new(slot), instruction.moves.len())?);
                }
                if !self.scanner.eat(",") {
                    break;
                }
            }
        }
        while self.scanner.eat("[") {
            if instruction.long_immediates.len() > self.machine.files.len() {
                return Err(self.scanner.error("asm-syntax", start, "more long immediates than immediate units"));
            }
            instruction.long_immediates.push(self.long_immediate(instruction.long_immediates.len())?);
        }
        self.spans.push(self.text.span(start..self.scanner.position));
        instruction.moves.shrink_to_fit();
        self.program.instructions.push(instruction);
        Ok(())
    }

    fn transport(&mut self, bus: BusId, index: usize) -> Result<Move> {
        let inverted = self.scanner.eat("!");
        let mut guard = None;
        if inverted || self.scanner.eat("?") {
            guard = Some(Condition { source: term(&mut self.scanner, self.machine)?.0, inverted });
        }
        let source = if sees_term(&mut self.scanner, self.machine) {
            Source::Endpoint(term(&mut self.scanner, self.machine)?.0)
        } else if self.scanner.sees_number() || !self.scanner.peek_name().is_empty() {
            Source::Immediate(self.immediate(Use::Short(index), self.machine.buses[bus].immediate_width)?)
        } else if self.scanner.sees("{") {
            return Err(self.scanner.expected("a move").with_remedy("no program can use a bridge"));
        } else {
            return Err(self.scanner.expected("a move, or `...` for an empty slot"));
        };
        self.scanner.expect("->")?;
        let (destination, operation) = term(&mut self.scanner, self.machine)?;
        let triggers =
            matches!(destination, Endpoint::Port(unit, port) if self.machine.units[unit].ports[port].triggers);
        let marked_return = self.annotations()?;
        Ok(Move {
            guard,
            operation: operation.filter(|_| triggers),
            marked_return,
            ..Move::new(bus, source, destination)
        })
    }

    fn long_immediate(&mut self, position: usize) -> Result<LongImmediate> {
        let start = self.scanner.skip();
        let register = term_among(&mut self.scanner, self.machine, RegisterFile::is_immediate);
        let (Endpoint::Register(unit, index), _) = register? else {
            return Err(self.scanner.error("asm-name", start, "a long immediate must go to an immediate unit"));
        };
        self.scanner.expect("=")?;
        let widest = self.machine.templates.iter().map(|template| template.width(unit)).max().unwrap_or(0);
        let value = self.immediate(Use::Long(position), widest.min(self.machine.files[unit].width))?;
        self.scanner.expect("]")?;
        self.annotations()?;
        Ok(LongImmediate { unit, index, value })
    }

    /// Passes any annotations, and tells whether one marks a return.
    fn annotations(&mut self) -> Result<bool> {
        let mut marks_return = false;
        while self.scanner.eat("{") {
            marks_return |= self.scanner.unsigned::<u32>()? == RETURN_ANNOTATION;
            while !self.scanner.eat("}") {
                self.field()?;
            }
        }
        Ok(marks_return)
    }

    fn immediate(&mut self, place: Use, field_width: u32) -> Result<Immediate> {
        let value = self.value()?;
        // An immediate is kept as a signed number, which only a field of more than 64 bits can tell.
        if field_width > 64 && i64::try_from(value.number.value).is_err() {
            let message = format!("an immediate for a field of {field_width} bits must be below 2 to the 63");
            let error = self.scanner.error_at("asm-number", value.range, message);
            return Err(error.with_remedy("load the constant from memory"));
        }
        let immediate = Immediate::from(value.number.value as i64);
        if value.label.is_some() {
            self.uses.push((self.program.instructions.len(), place, value));
        }
        Ok(immediate)
    }

    pub fn value(&mut self) -> Result<Value<'a>> {
        let start = self.scanner.skip();
        if self.scanner.sees_number() {
            let number = self.scanner.number()?;
            return Ok(Value { label: None, number, asserted: None, range: start..self.scanner.position });
        }
        let label = self.scanner.name("a number or a label")?;
        let has_offset = self.scanner.sees_number() && self.scanner.rest().starts_with(['+', '-']);
        let offset = if has_offset { self.scanner.number()?.value } else { 0 };
        let asserted = if self.scanner.eat("=") { Some(self.scanner.number()?.value) } else { None };
        let number = Number { value: offset, signed: false };
        Ok(Value { label: Some(label), number, asserted, range: start..start + label.len() })
    }

    fn find_label(&self, name: &str, range: Range<usize>) -> Result<SymbolId> {
        self.labels.get(name).map(|(id, _)| *id).ok_or_else(|| {
            (self.scanner.error_at("asm-label", range, format!("the label `{name}` is not defined")))
                .with_remedy(format!("put `{name}:` before an instruction or a `DA`"))
                .with_suggestion(name, self.program.symbols.iter().map(|symbol| &symbol.name))
        })
    }

    /// The final number, and its label if it has one.
    pub fn evaluate(&self, value: &Value) -> Result<(i128, Option<SymbolId>)> {
        let Some(name) = value.label else { return Ok((value.number.value, None)) };
        let id = self.find_label(name, value.range.clone())?;
        let number = i128::from(self.program.symbols[id].address) + value.number.value;
        let message = match value.asserted {
            _ if u64::try_from(number).is_err() => format!("this is {number}, which is no address"),
            Some(asserted) if asserted != number => format!("this is {number}, not {asserted}"),
            _ => return Ok((number, Some(id))),
        };
        Err(self.scanner.error_at("asm-label", value.range.clone(), message))
    }

    fn resolve_labels(&mut self, errors: &mut Diagnostics) {
        for (address, place, value) in std::mem::take(&mut self.uses) {
            if errors.len() >= MOST_ERRORS {
                return;
            }
            let Some((number, symbol)) = errors.collect(self.evaluate(&value)) else { continue };
            let immediate = Immediate { value: number as i64, symbol };
            let instruction = &mut self.program.instructions[address];
            match place {
                Use::Short(index) => instruction.moves[index].source = Source::Immediate(immediate),
                Use::Long(index) => instruction.long_immediates[index].value = immediate,
            }
        }
        for (name, range) in std::mem::take(&mut self.globals) {
            if errors.len() < MOST_ERRORS
                && let Some(id) = errors.collect(self.find_label(name, range))
            {
                self.program.symbols[id].global = true;
            }
        }
    }
}
