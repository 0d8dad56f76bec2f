//! `tram_tb`: the core with memories, running one program to its end.

use tram_adf::{Part, SpaceId, UnitId};

use super::template;
use crate::Language;
use crate::datapath::Wire;
use crate::parts::{CodeWriter, DataPort, Generator};
use crate::print::{File, Writer, fill};
use crate::rtl::{Module, Pin};

pub(crate) const TESTBENCH: &str = "tram_tb";

/// The models and the testbench. The run ends after the instruction at one of `final_addresses`, or before the one at
/// `length`.
pub(crate) fn program_testbench(
    generator: &Generator,
    core: &Module,
    language: Language,
    length: usize,
    final_addresses: &[u32],
) -> [File; 2] {
    let (bench, machine) = (Bench { generator, language }, generator.machine);
    let ends = final_addresses.iter().map(|address| format!("address {} {address}", language.pick("=", "==")));
    let ends = ends.collect::<Vec<_>>().join(language.pick(" or ", " || "));
    let buses = machine.buses.indices().map(|bus| generator.bus_pins(bus)).map(|[value, active]| {
        let (digits, [value, active]) = (value.ty.width().div_ceil(4), [value.formal, active.formal]);
        language.pick(format!("trace_bus(row, {active}, {value});"), format!("4'({active}), {}'({value})", 4 * digits))
    });
    let print = |out: &mut Writer| {
        machine
            .units
            .indices()
            .for_each(|unit| bench.write_bytes(out, unit, "stdout_file", Wire::PrintValid, Wire::PrintData));
    };
    let owed = generator.processor.memories().map(|(space, _)| {
        language.pick(format!(" + owed({})", space.index()), format!(" + {}.owed", generator.data_name(space)))
    });
    let [signals, instance] = language.harness(core);
    let holes = [
        ("length", length.to_string()),
        (
            "writes_code",
            if generator.code_writers().is_empty() { language.pick("false", "0") } else { language.pick("true", "1") }
                .into(),
        ),
        ("start_cycles", generator.processor.start_cycles().to_string()),
        ("is_final", if ends.is_empty() { language.pick("false", "0").into() } else { ends }),
        ("spaces", machine.spaces.len().to_string()),
        ("owed", owed.collect()),
        ("signals", signals),
        ("core", instance),
        ("models", Writer::fragment(language, |out| bench.models(out))),
        ("print", Writer::fragment(language, print)),
        ("trace", buses.collect::<Vec<_>>().join(language.pick("\n", ", "))),
    ];
    [
        language.testbench_file("tram_sim_pkg", template!(language, "tram_sim_pkg")),
        language.testbench_file(TESTBENCH, fill(template!(language, "tram_tb"), &holes)),
    ]
}

#[derive(Clone, Copy)]
struct Bench<'a> {
    generator: &'a Generator<'a>,
    language: Language,
}

impl Bench<'_> {
    fn models(&self, out: &mut Writer) {
        let Self { generator, .. } = self;
        for port in generator.code_ports() {
            let (width, name, writers) = (port.data.ty.width(), port.name, port.writers);
            let port = DataPort {
                enable: port.enable,
                address: port.address,
                wrap: None,
                read: Some(port.data),
                read_mask: None,
                write: None,
            };
            self.memory(out, &name, [port.address.ty.width(), width, 1], None, &[port], &writers);
        }
        for (space, shape) in generator.processor.memories() {
            let sizes = [shape.address_bits, shape.word_bits(), shape.lanes];
            self.memory(
                out,
                &generator.data_name(space),
                sizes,
                Some((space, shape.stage)),
                &generator.data_ports(space),
                &[],
            );
        }
        generator.machine.units.indices().for_each(|unit| self.board_and_streams(out, unit));
    }

    /// All ports read before any writes, and they write in their order. A memory for `data` has a space, and the stage
    /// of its accesses.
    fn memory(
        &self,
        out: &mut Writer,
        name: &str,
        [address_bits, word_bits, lanes]: [u32; 3],
        data: Option<(SpaceId, u32)>,
        ports: &[DataPort],
        code_writers: &[CodeWriter],
    ) {
        let (language, memory) = (self.language, self.language.pick("memory", name));
        let (mut reads, mut writes) = (Writer::new(language), Writer::new(language));
        for DataPort { enable, address, wrap, read, write, .. } in ports {
            let (enable, address) = (Some(&enable.formal), &address.formal);
            let wrap = wrap.as_ref().map(|(next, mask)| format!("{}, {}", next.formal, mask.formal));
            if let Some((space, stage)) = data {
                let zeros = |bits| language.pick(format!("to_unsigned(0, {bits})"), "'0".into());
                let wrap = wrap.clone().unwrap_or(format!("{address}, {}", zeros(lanes)));
                let stored = write.as_ref().map(|(mask, data)| format!("{}, {}", mask.formal, data.formal));
                let stored = stored.unwrap_or(format!("{}, {}", zeros(lanes), zeros(word_bits)));
                let (space, enable) = (space.index(), enable.map_or("", String::as_str));
                let call = format!("{memory}.ask({space}, {stage}, {address}, {wrap}, {stored});");
                let is_asked =
                    language.pick(format!("DEVICES and {enable} = '1'"), format!("DEVICES != 0 && {enable}"));
                reads.when(Some(is_asked), |out| {
                    out.line(call);
                    if language == Language::Vhdl {
                        out.line(format!("owed({space}) <= memory.waits;"));
                    }
                });
            }
            if let Some(Pin { formal, ty, .. }) = read {
                let is_converted = language == Language::Vhdl && matches!(ty, crate::rtl::Type::Word(_));
                let word = match &wrap {
                    Some(wrap) => format!("{memory}.read_across({address}, {wrap})"),
                    None => format!("{memory}.read({address})"),
                };
                let word = if is_converted { format!("std_logic_vector({word})") } else { word };
                reads.when(enable, |out| out.line(format!("{formal} <= {word};")));
            }
            if let Some((mask, data)) = write {
                let call = wrap.map_or(format!("write({address}"), |wrap| format!("write_across({address}, {wrap}"));
                writes.when(enable, |out| out.line(format!("{memory}.{call}, {}, {});", mask.formal, data.formal)));
            }
        }
        for CodeWriter { enable, address, part, data } in code_writers {
            let call = format!("{memory}.write_part({}, {}, {});", address.formal, part.formal, data.formal);
            writes.when(Some(&enable.formal), |out| out.line(call));
        }
        let holes = [
            ("name", name.into()),
            ("address_bits", address_bits.to_string()),
            ("word_bits", word_bits.to_string()),
            ("lanes", lanes.to_string()),
            ("accesses", reads.finish() + &writes.finish()),
        ];
        out.blank();
        out.lines(&fill(template!(language, "memory"), &holes));
    }

    fn outside(&self, unit: UnitId, wire: Wire) -> Option<String> {
        self.generator.outside(unit, wire).map(|pin| pin.formal)
    }

    fn write_bytes(
        &self,
        out: &mut Writer,
        unit: UnitId,
        file: &str,
        valid: fn(usize) -> Wire,
        data: fn(usize) -> Wire,
    ) {
        for (valid, data) in (0..).map_while(|port| self.outside(unit, valid(port)).zip(self.outside(unit, data(port))))
        {
            out.line(match self.language {
                Language::Vhdl => format!("write_byte({file}, {valid}, {data});"),
                Language::Verilog => format!("if ({valid}) $fwrite({file}, \"%c\", {data});"),
            });
        }
    }

    /// As in the simulator, every button is on, and a unit's streams are files of its name.
    fn board_and_streams(&self, out: &mut Writer, unit: UnitId) {
        let (Self { generator, language }, name) = (*self, &self.generator.machine.units[unit].name);
        for (_, Pin { formal, .. }) in
            generator.outside_wires(unit).filter(|it| matches!(it.0, Wire::Board(state) if state.is_input()))
        {
            out.blank();
            out.line(language.pick(format!("{formal} <= (others => '1');"), format!("initial {formal} = '1;")));
        }
        let label = |suffix| generator.names.of(Part::Unit(unit), &[name, suffix]);
        if self.outside(unit, Wire::StreamOutValid(0)).is_some() {
            let file = language.pick("stream".into(), label("sink"));
            let writes =
                |out: &mut Writer| self.write_bytes(out, unit, &file, Wire::StreamOutValid, Wire::StreamOutData);
            let holes = [
                ("name", label("sink")),
                ("writes", Writer::fragment(language, writes)),
                ("file", out.string(&format!("{name}.out"))),
            ];
            out.blank();
            out.lines(&fill(template!(language, "sink"), &holes));
        }
        self.input_stream(out, unit);
    }

    /// The file is one packet, whose words are its bytes from the lowest up.
    fn input_stream(&self, out: &mut Writer, unit: UnitId) {
        let (Self { generator, language }, name) = (*self, &self.generator.machine.units[unit].name);
        let is_input = |wire| matches!(wire, Wire::StreamInAvailable | Wire::ReceivedData | Wire::ReceivedLast);
        if !generator.outside_wires(unit).any(|(wire, _)| is_input(wire)) {
            return;
        }
        let [source, next] = ["source", "next"].map(|it| generator.names.of(Part::Unit(unit), &[name, it]));
        let file = out.string(&format!("{name}.in"));
        let head = language.pick("stream.head".into(), format!("{next}[7:0]"));
        let available = language.pick("stream.available".into(), format!("({next} != -1)"));
        let advance = language
            .pick(format!("stream.advance({file}, '1');"), format!("if {available} {next} = $fgetc({source});"));
        let steps = Writer::fragment(language, |out| {
            let show = |out: &mut Writer, wire, value: &str| {
                self.outside(unit, wire).into_iter().for_each(|pin| out.line(format!("{pin} <= {value};")));
            };
            if let Some(take) = self.outside(unit, Wire::StreamInTake) {
                out.when(Some(take), |out| out.line(&advance));
            }
            if let Some(Pin { formal, ty, .. }) = generator.outside(unit, Wire::ReceivedData) {
                out.when(self.outside(unit, Wire::Receive), |out| {
                    for (low, high) in (0..ty.width()).step_by(8).map(|low| (low, low + 7)) {
                        let byte = language.pick(format!("({high} downto {low})"), format!("[{high}:{low}]"));
                        out.line(format!("{formal}{byte} <= {head};"));
                        out.line(&advance);
                    }
                    show(out, Wire::ReceivedLast, &format!("{}{available}", language.pick("not ", "!")));
                });
            }
            if let Some(last) = self.outside(unit, Wire::ReceivedLast) {
                out.when(Some("rst"), |out| out.line(format!("{last} <= {};", language.pick("'0'", "0"))));
            }
            show(out, Wire::StreamInAvailable, &available);
            show(out, Wire::StreamInData, &head);
        });
        let holes = [("name", source), ("byte", next), ("steps", steps), ("file", file)];
        out.blank();
        out.lines(&fill(template!(language, "source"), &holes));
    }
}
