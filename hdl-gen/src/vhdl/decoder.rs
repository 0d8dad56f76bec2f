//! The decoder, and the package with the record that it fills: one flag per connection, so that the interconnect
//! has little left to decode.

use tram_adf::{BusId, Condition, Direction, Extension, Part, TemplateId};
use tram_program::encoding::{Alternative, Code, Terminal, register_bits};

use super::writer::Writer;
use super::{File, Generator, HELPERS, Link, MOVES, Pin, Type, file_of};

const ENTITY: &str = "tram_decoder";
const PACKAGE: &str = "tram_core_pkg";

/// A field of a bus's record, with its type and its value.
struct Field {
    name: String,
    ty: Type,
    value: String,
}

impl Generator<'_> {
    /// The flag that says that a move reads (`Output`) or writes (`Input`) the port.
    pub(super) fn connection_flag(&self, terminal: Terminal, direction: Direction) -> String {
        let [owner_name, port] = terminal.names(self.machine);
        let owner = match terminal {
            Terminal::Unit(unit, _) => Part::Unit(unit),
            Terminal::File(file, _) => Part::File(file),
        };
        self.names.of(owner, &[if direction == Direction::Input { "to" } else { "from" }, owner_name, port])
    }

    /// The flag that says that a move has this guard.
    pub(super) fn guard_flag(&self, condition: Condition) -> String {
        let tested = self.machine.endpoint_name(condition.source);
        self.names.of(None, &[if condition.inverted { "unless" } else { "if" }, &tested])
    }

    /// The field with a move's immediate or source index (`Output`), or its opcode or destination index (`Input`).
    pub(super) fn payload_field(&self, direction: Direction) -> String {
        self.names.of(None, &[if direction == Direction::Input { "destination" } else { "source" }])
    }

    /// The alias of a field of the instruction word.
    fn alias(&self, bus: BusId, field: &str) -> String {
        self.bus_name(bus, &[field])
    }

    fn template_test(&self, template: TemplateId) -> String {
        self.processor.encoding.template.find(Some(template)).map_or("false".into(), |it| test("template", it))
    }

    fn bus_fields(&self, bus: BusId) -> Vec<Field> {
        let slot = &self.processor.encoding.slots[bus];
        let flag = |name: String, test: String| Field { name, ty: Type::Bit, value: format!("to_flag({test})") };
        let mut idle = vec![test(&self.alias(bus, "destination"), &slot.destination.alternatives[0])];
        let templates = self.machine.templates.iter_enumerated().filter(|(_, template)| template.occupies(bus));
        idle.extend(templates.map(|(template, _)| self.template_test(template)));
        let moving = idle.iter().map(|test| format!("not ({test})")).collect::<Vec<_>>().join(" and ");
        let mut fields = vec![flag("moving".into(), moving)];

        for guard in &slot.guard.alternatives {
            fields.extend(guard.meaning.map(|it| flag(self.guard_flag(it), test(&self.alias(bus, "guard"), guard))));
        }
        let sides = [(&slot.source, Direction::Output, "source"), (&slot.destination, Direction::Input, "destination")];
        for (code, direction, field) in sides {
            let alias = self.alias(bus, field);
            for each in &code.alternatives {
                fields.extend(each.meaning.map(|it| flag(self.connection_flag(it, direction), test(&alias, each))));
            }
            if let bits @ 1.. = code.payload_bits() {
                let value = format!("unsigned({alias}({} downto 0))", bits - 1);
                fields.push(Field { name: self.payload_field(direction), ty: Type::Unsigned(bits), value });
            }
        }
        fields
    }

    pub(super) fn core_package(&self) -> File {
        let mut out = Writer::file("What the decoder makes of an instruction.", &[]);
        let record = |out: &mut Writer, name: &str, fields: Vec<(String, String)>| {
            let rows: Vec<_> = fields.into_iter().map(|(name, ty)| (name, format!(": {ty}"))).collect();
            out.blank();
            out.block(format!("type {name} is record"), "end record;", |out| out.columns(&rows, ";", ";"));
        };
        out.block(format!("package {PACKAGE} is"), "end package;", |out| {
            let mut parts = Vec::new();
            for bus in self.machine.buses.indices() {
                let ty = self.bus_name(bus, &["move_t"]);
                record(
                    out,
                    &ty,
                    self.bus_fields(bus).into_iter().map(|field| (field.name, field.ty.to_string())).collect(),
                );
                parts.push((self.bus_name(bus, &[]), ty));
            }
            let long = self.machine.files.indices().filter_map(|file| self.long_immediate_pins(file)).flatten();
            parts.extend(long.map(|pin| (pin.actual.trim_start_matches("moves.").into(), pin.ty.to_string())));
            record(out, "moves_t", parts);
        });
        file_of(PACKAGE, out.finish())
    }

    pub(super) fn decoder_pins(&self) -> Vec<Pin> {
        let mut pins = Pin::globals("stall");
        pins.retain(|pin| pin.formal != "rst" && self.is_decoder_registered());
        pins.push(Pin::same("instruction", false, Type::Instruction(self.processor.encoding.width), Link::Control));
        pins.push(Pin::same("moves", true, Type::Moves, Link::Control));
        pins
    }

    /// The memory's own register takes the first delay slot, and the decoder's the second.
    fn is_decoder_registered(&self) -> bool {
        self.machine.delay_slots() >= 2
    }

    pub(super) fn decoder(&self) -> File {
        let encoding = &self.processor.encoding;
        let mut out = Writer::file("Decodes an instruction. encoding.md lists its fields.", &[HELPERS, MOVES]);
        out.entity(ENTITY, &self.decoder_pins());

        let mut aliases = vec![alias("template".into(), &encoding.template)];
        for (bus, slot) in encoding.slots.iter_enumerated() {
            aliases.push(alias(self.alias(bus, "guard"), &slot.guard));
            aliases.push(alias(self.alias(bus, "source"), &slot.source));
            aliases.push(alias(self.alias(bus, "destination"), &slot.destination));
        }
        let decode = |out: &mut Writer| {
            for bus in self.machine.buses.indices() {
                let record = self.bus_name(bus, &[]);
                let row = |field: Field| (format!("decoded.{record}.{}", field.name), format!(":= {}", field.value));
                out.blank();
                out.columns(&self.bus_fields(bus).into_iter().map(row).collect::<Vec<_>>(), ";", ";");
            }
            self.decode_long_immediates(out);
            out.blank();
            out.line("moves <= decoded;");
        };
        out.architecture(
            ENTITY,
            |out| out.declare("alias", aliases.into_iter().flatten()),
            |out| {
                let variables = [("decoded".to_owned(), Type::Moves)];
                if self.is_decoder_registered() {
                    return out.registers("decode", &variables, &[], decode);
                }
                out.block("decode : process (instruction) is", "begin", |out| out.declare("variable", variables));
                out.indented(decode);
                out.line("end process;");
            },
        );
        file_of(ENTITY, out.finish())
    }

    fn decode_long_immediates(&self, out: &mut Writer) {
        let bits =
            |(offset, width): (u32, u32)| format!("unsigned(instruction({} downto {offset}))", offset + width - 1);
        for (id, file) in self.machine.files.iter_enumerated() {
            let Some(pins) = self.long_immediate_pins(id) else { continue };
            let [load, index, value] = pins.map(|pin| format!("{} :=", pin.actual.replacen("moves.", "decoded.", 1)));
            let extend = if file.immediate == Some(Extension::Sign) { "sign_extend" } else { "zero_extend" };
            let (mut loads, mut indices, mut values) = (Vec::new(), Vec::new(), Vec::new());
            for template in self.machine.templates.indices() {
                let fields = self.processor.encoding.long_immediates(self.machine, template);
                let Some(field) = fields.into_iter().find(|field| field.unit == id) else { continue };
                let test = self.template_test(template);
                let parts: Vec<_> = field.parts.into_iter().map(bits).collect();
                loads.push(test.clone());
                values.push((format!("{extend}({}, {})", parts.join(" & "), file.width), test.clone()));
                indices.push(match register_bits(self.machine, id) {
                    0 => ("\"0\"".into(), test),
                    width => (bits((field.index_offset, width)), test),
                });
            }
            out.blank();
            let any = if let [only] = &loads[..] { only.clone() } else { format!("({})", loads.join(") or (")) };
            out.line(format!("{load} to_flag({any});"));
            for (target, mut cases) in [(index, indices), (value, values)] {
                let (otherwise, _) = cases.pop().unwrap_or_default();
                // GHDL 2.0 cannot synthesise a conditional assignment to a field of a variable.
                out.line(format!("{target} {otherwise};"));
                for (value, test) in cases.into_iter().filter(|(value, _)| *value != otherwise) {
                    out.when(Some(test), |out| out.line(format!("{target} {value};")));
                }
            }
        }
    }
}

/// The name and the definition of a field's alias, unless it has no bits.
fn alias<T>(name: String, code: &Code<T>) -> Option<(String, String)> {
    let top = code.width.checked_sub(1)?;
    Some((
        name,
        format!("std_logic_vector({top} downto 0) is instruction({} downto {})", code.offset + top, code.offset),
    ))
}

/// Whether the field holds the alternative.
fn test<T>(field: &str, alternative: &Alternative<T>) -> String {
    let runs = alternative.pattern.chunk_by(|high, low| high.0 == low.0 + 1).map(|run| {
        let bits: String = run.iter().map(|&(_, value)| if value { '1' } else { '0' }).collect();
        match run {
            [(high, _), .., (low, _)] => format!("{field}({high} downto {low}) = \"{bits}\""),
            _ => format!("{field}({}) = '{bits}'", run[0].0),
        }
    });
    if alternative.pattern.is_empty() { "true".into() } else { runs.collect::<Vec<_>>().join(" and ") }
}
