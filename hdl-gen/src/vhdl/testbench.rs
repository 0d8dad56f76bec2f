//! `tram_tb`: the core with memories, running one program to its end.

use tram_adf::{Part, SpaceId, UnitId};

use super::writer::{Writer, fill, fragment, string};
use super::{File, Generator, Link, top};
use crate::datapath::{MemoryShape, Wire};

/// The image of the instruction memory, without its extension.
pub(crate) const INSTRUCTION_IMAGE: &str = "imem";

impl Generator<'_> {
    /// The image of a data memory, without its extension.
    pub fn image_name(&self, space: SpaceId) -> String {
        self.names.of(Part::Space(space), &["dmem", &self.machine.spaces[space].name]).to_ascii_lowercase()
    }

    pub fn simulation_package() -> File {
        ("tram_sim_pkg.vhd".into(), include_str!("../../vhdl/tram_sim_pkg.vhd").into())
    }

    /// The run ends after the instruction at one of `final_addresses`, or before the one at `length`.
    pub fn testbench(&self, length: usize, final_addresses: &[u32]) -> File {
        let pins = self.core_pins();
        let signals = pins.iter().filter(|pin| pin.link != Link::Global);
        let signals = signals.map(|pin| (pin.actual.clone(), pin.ty));
        let ends: Vec<_> = final_addresses.iter().map(|address| format!("address = {address}")).collect();
        let trace = |out: &mut Writer| {
            for [value, active] in self.machine.buses.indices().map(|bus| self.bus_pins(bus)) {
                out.line(format!("trace_bus(row, {}, {});", active.actual, value.actual));
            }
        };
        let models = |out: &mut Writer| {
            self.processor.memories().for_each(|(space, shape)| self.memory_model(out, space, shape));
            self.machine.units.indices().for_each(|unit| self.stream_models(out, unit));
        };
        let print = |out: &mut Writer| {
            for unit in self.machine.units.indices() {
                self.write_bytes(out, unit, "stdout_file", Wire::PrintValid, Wire::PrintData);
            }
        };
        let holes = [
            ("length", length.to_string()),
            ("start_cycles", self.machine.delay_slots().max(1).to_string()),
            ("image", INSTRUCTION_IMAGE.into()),
            ("is_final", if ends.is_empty() { "false".into() } else { ends.join(" or ") }),
            ("signals", fragment(|out| out.declare("signal", signals))),
            ("core", fragment(|out| out.instance("u_core", top::ENTITY, &[], &pins))),
            ("models", fragment(models)),
            ("print", fragment(print)),
            ("trace", fragment(trace)),
        ];
        ("tram_tb.vhd".into(), fill(include_str!("../../vhdl/tram_tb.vhd"), &holes))
    }

    /// The core's port for a wire of a unit, if it has that wire.
    fn outside(&self, unit: UnitId, wire: Wire) -> Option<String> {
        self.processor.units[unit].datapath.has_wire(wire).then(|| self.wire_pin(unit, wire, 1).actual)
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
            out.line(format!("write_byte({file}, {valid}, {data});"));
        }
    }

    /// All ports read before any writes, and they write in the order of their units.
    fn memory_model(&self, out: &mut Writer, space: SpaceId, shape: MemoryShape) {
        let units = self.machine.units.indices().filter(|&unit| self.machine.units[unit].space == Some(space));
        let (mut reads, mut writes) = (Writer::default(), Writer::default());
        for unit in units {
            let request =
                |port| self.outside(unit, Wire::MemoryEnable(port)).zip(self.outside(unit, Wire::MemoryAddress(port)));
            for (port, (enable, address)) in (0..).map_while(request).enumerate() {
                if let Some(data) = self.outside(unit, Wire::ReadData(port)) {
                    reads.when(Some(&enable), |out| out.line(format!("{data} <= memory.read({address});")));
                }
                if let Some((mask, data)) =
                    self.outside(unit, Wire::WriteMask(port)).zip(self.outside(unit, Wire::WriteData(port)))
                {
                    writes.when(Some(&enable), |out| out.line(format!("memory.write({address}, {mask}, {data});")));
                }
            }
        }
        let holes = [
            ("name", self.image_name(space)),
            ("address_bits", shape.address_bits.to_string()),
            ("word_bits", shape.word_bits().to_string()),
            ("accesses", reads.finish() + &writes.finish()),
        ];
        out.blank();
        out.lines(&fill(include_str!("../../vhdl/memory_process.vhd"), &holes));
    }

    /// A unit's streams are the files that the simulator would use.
    fn stream_models(&self, out: &mut Writer, unit: UnitId) {
        let name = &self.machine.units[unit].name;
        let [input, output] = ["in", "out"].map(|extension| string(&format!("{name}.{extension}")));
        let label = |suffix| self.names.of(Part::Unit(unit), &[name, suffix]);
        let mut process = |label: String, declaration: String, body: &dyn Fn(&mut Writer)| {
            out.blank();
            out.block(format!("{label} : process (clk) is"), "begin", |out| out.line(declaration));
            out.indented(|out| out.when(Some("rising_edge(clk)"), body));
            out.line("end process;");
        };
        if self.outside(unit, Wire::StreamOutValid(0)).is_some() {
            process(label("sink"), format!("file stream : byte_file_t open write_mode is {output};"), &|out| {
                self.write_bytes(out, unit, "stream", Wire::StreamOutValid, Wire::StreamOutData);
            });
        }
        if let Some(available) = self.outside(unit, Wire::StreamInAvailable) {
            process(label("source"), "variable stream : stream_t;".into(), &|out| {
                let take = self.outside(unit, Wire::StreamInTake).unwrap_or("'0'".into());
                out.line(format!("stream.advance({input}, {take});"));
                out.line(format!("{available} <= stream.available;"));
                self.outside(unit, Wire::StreamInData)
                    .iter()
                    .for_each(|data| out.line(format!("{data} <= stream.head;")));
            });
        }
    }
}
