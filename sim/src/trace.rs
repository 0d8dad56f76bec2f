//! Records of every cycle. Call `record` before each [`Simulator::step`].

use std::io::{self, Write};

use tram_adf::{BusId, Endpoint, IndexVec, Machine};
use tram_osal::limb_field;
use vcd::{IdCode, SimulationCommand, TimescaleUnit, Value};

use crate::{Number, Simulator};

/// A table in CSV with a row for each cycle: its number, its instruction's address, and the value on each bus in
/// hexadecimal. The field of a bus that is idle, or whose move is squashed, is empty.
pub struct BusTrace<W>(W);

impl<W: Write> BusTrace<W> {
    /// Writes the heading.
    pub fn new(machine: &Machine, mut output: W) -> io::Result<Self> {
        write!(output, "cycle,address")?;
        machine.buses.iter().try_for_each(|bus| write!(output, ",{}", identifier(&bus.name)))?;
        writeln!(output)?;
        Ok(Self(output))
    }

    /// Writes the row of the simulator's next cycle.
    pub fn record(&mut self, simulator: &Simulator) -> io::Result<()> {
        write!(self.0, "{},{}", simulator.cycles(), simulator.address())?;
        for value in simulator.bus_numbers() {
            match value {
                Some(value) => write!(self.0, ",{value:#x}")?,
                None => write!(self.0, ",")?,
            }
        }
        writeln!(self.0)
    }
}

/// A waveform in the Value Change Dump format, at one nanosecond a cycle: the address of the instruction, the buses
/// (`z` when idle), and every port and register as that cycle's moves read it.
pub struct Waveform<W: Write> {
    writer: vcd::Writer<W>,
    pc: Signal,
    buses: IndexVec<BusId, Signal>,
    places: Vec<(Endpoint, Signal)>,
}

struct Signal {
    code: IdCode,
    width: u32,
    /// What was last written, if anything was.
    last: Option<Option<Number>>,
}

impl Signal {
    fn declare(writer: &mut vcd::Writer<impl Write>, name: &str, width: u32) -> io::Result<Self> {
        Ok(Self { code: writer.add_wire(width, &identifier(name))?, width, last: None })
    }

    fn set(&mut self, writer: &mut vcd::Writer<impl Write>, value: Option<Number>) -> io::Result<()> {
        if self.last.as_ref() == Some(&value) {
            return Ok(());
        }
        let value = self.last.insert(value).as_ref();
        let bit = |index| value.map_or(Value::Z, |value| Value::from(limb_field(value.limbs(), index, 1) != 0));
        let top = (0..self.width).rfind(|&index| bit(index) == Value::V1).unwrap_or(0);
        match self.width {
            1 => writer.change_scalar(self.code, bit(0)),
            _ => writer.change_vector(self.code, (0..=top).rev().map(bit)),
        }
    }
}

impl<W: Write> Waveform<W> {
    /// Declares the machine's signals.
    pub fn new(machine: &Machine, output: W) -> io::Result<Self> {
        let mut writer = vcd::Writer::new(output);
        writer.timescale(1, TimescaleUnit::NS)?;
        writer.add_module("tta")?;
        let pc = Signal::declare(&mut writer, "pc", 32)?;
        writer.add_module("buses")?;
        let buses = machine
            .buses
            .iter()
            .map(|bus| Signal::declare(&mut writer, &bus.name, bus.width))
            .collect::<io::Result<_>>()?;
        writer.upscope()?;

        let mut places = Vec::new();
        writer.add_module("units")?;
        for (id, unit) in machine.units.iter_enumerated() {
            writer.add_module(&identifier(&unit.name))?;
            for (port_id, port) in unit.ports.iter_enumerated() {
                places.push((Endpoint::Port(id, port_id), Signal::declare(&mut writer, &port.name, port.width)?));
            }
            writer.upscope()?;
        }
        writer.upscope()?;
        writer.add_module("registers")?;
        for (id, file) in machine.files.iter_enumerated() {
            writer.add_module(&identifier(&file.name))?;
            for index in 0..file.size {
                places.push((
                    Endpoint::Register(id, index),
                    Signal::declare(&mut writer, &format!("r{index}"), file.width)?,
                ));
            }
            writer.upscope()?;
        }
        writer.upscope()?;
        writer.upscope()?;
        writer.enddefinitions()?;
        Ok(Self { writer, pc, buses, places })
    }

    /// Writes what has changed for the simulator's next cycle. After the last cycle, one more call adds the final state.
    pub fn record(&mut self, simulator: &Simulator) -> io::Result<()> {
        let (writer, is_first) = (&mut self.writer, self.pc.last.is_none());
        writer.timestamp(simulator.cycles())?;
        if is_first {
            writer.begin(SimulationCommand::Dumpvars)?;
        }
        self.pc.set(writer, Some(Number::new(simulator.address().into(), 32)))?;
        self.buses.iter_mut().zip(simulator.bus_numbers()).try_for_each(|(signal, value)| signal.set(writer, value))?;
        self.places.iter_mut().try_for_each(|(place, signal)| signal.set(writer, Some(simulator.number(*place))))?;
        if is_first { writer.end() } else { Ok(()) }
    }
}

/// The name with nothing in it that either format would take for syntax.
fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_")
}
