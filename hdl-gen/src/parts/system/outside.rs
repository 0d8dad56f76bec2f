//! The system's pins for output, streams, sleep and the board. Output and streams are AXI4-Stream.

use tram_adf::{Part, UnitId};
use tram_osal::StateRegister;

use super::{Orders, Reports, System};
use crate::datapath::Wire;
use crate::netlist::Bits;
use crate::parts::Generator;
use crate::rtl::{Pin, Type};

/// One of the streams that a unit can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Out,
    In,
}

/// The system's pins of a stream.
pub(crate) struct StreamPins {
    pub valid: Pin,
    pub ready: Pin,
    pub data: Pin,
    /// Which bytes count, on an output of more than one.
    pub keep: Option<Pin>,
    pub last: Option<Pin>,
}

impl Generator<'_> {
    /// The pins of a unit's stream, if it has that stream.
    pub fn stream_pins(&self, unit: UnitId, stream: Stream) -> Option<StreamPins> {
        let has = |wire| self.outside(unit, wire).is_some();
        let (name, bytes, has_last) = match stream {
            Stream::Stdout => ("stdout", self.sent_bytes(unit, stream).len() as u32, false),
            Stream::Out => {
                ("stream_out", self.sent_bytes(unit, stream).len() as u32, has(Wire::Board(StateRegister::SendsLast)))
            }
            Stream::In => match self.outside(unit, Wire::ReceivedData) {
                Some(data) => ("stream_in", data.ty.width() / 8, has(Wire::ReceivedLast)),
                None => ("stream_in", has(Wire::StreamInAvailable).into(), false),
            },
        };
        let pin = |signal, ty| {
            let name = self.names.of(Part::Unit(unit), &[&self.machine.units[unit].name, name, signal]);
            Pin { output: (stream == Stream::In) == (signal == "tready"), ..Pin::input(name, ty) }
        };
        (bytes > 0).then(|| StreamPins {
            valid: pin("tvalid", Type::Bit),
            ready: pin("tready", Type::Bit),
            data: pin("tdata", Type::Word(8 * bytes)),
            keep: (bytes > 1 && stream != Stream::In).then(|| pin("tkeep", Type::Word(bytes))),
            last: has_last.then(|| pin("tlast", Type::Bit)),
        })
    }

    /// The system's input that wakes the core, for a unit that can sleep.
    pub fn wake_pin(&self, unit: UnitId) -> Option<Pin> {
        self.outside(unit, Wire::Board(StateRegister::Sleep))?;
        Some(Pin::input(self.names.of(Part::Unit(unit), &[&self.machine.units[unit].name, "wake"]), Type::Bit))
    }

    /// The core's strobe and data for each byte that one operation can write to an output.
    fn sent_bytes(&self, unit: UnitId, stream: Stream) -> Vec<(Pin, Pin)> {
        let [valid, data]: [fn(usize) -> Wire; 2] = match stream {
            Stream::Stdout => [Wire::PrintValid, Wire::PrintData],
            _ => [Wire::StreamOutValid, Wire::StreamOutData],
        };
        let wires: Vec<_> = self.outside_wires(unit).collect();
        let find = |wanted| wires.iter().find(|(wire, _)| *wire == wanted).map(|(_, pin)| pin.clone());
        (0..).map_while(|port| find(valid(port)).zip(find(data(port)))).collect()
    }
}

impl<'m> System<'m> {
    /// Returns whether a stream will be waiting in the next cycle.
    pub(super) fn outside(&self, orders: Orders<'m>, reports: Reports<'m>) -> Bits<'m> {
        let Self { generator, module, reset, core_runs, stall, .. } = *self;
        let [mut will_wait, mut has_input, mut sleeps, mut interrupts] = [module.bit(false); 4];
        let (executing, mut wakes) = (self.inner(&generator.progress_pins()[0]), orders.wakes);
        for (id, unit) in generator.machine.units.iter_enumerated() {
            module.section_for(format!("The streams and the board's signals of {}", unit.name), None);
            for stream in [Stream::Stdout, Stream::Out] {
                if let Some(pins) = generator.stream_pins(id, stream) {
                    will_wait = will_wait | self.output(id, stream, &pins);
                }
            }
            let (waits, is_offered) = self.input(id);
            (will_wait, has_input) = (will_wait | waits, has_input | is_offered);
            for (wire, pin) in generator.outside_wires(id) {
                let (Wire::Board(state), signal) = (wire, self.inner(&pin)) else { continue };
                match state {
                    StateRegister::SendsLast => {}
                    StateRegister::Interrupt => interrupts = interrupts | signal,
                    StateRegister::Sleep => {
                        module.assign(module.port(&pin), reports.asleep & signal);
                        sleeps = sleeps | signal;
                    }
                    _ if wire.is_input() => module.assign(signal, module.port(&pin)),
                    // The LEDs outlast the program.
                    _ => module.load(module.port(&pin), signal, core_runs & executing, reset),
                }
            }
            wakes = module.any_of(generator.wake_pin(id).map(|pin| module.port(&pin))) | wakes;
        }
        module.assign(reports.interrupts, interrupts & core_runs & !stall);

        module.section("Sleep. A call to wake is kept until a sleep takes it, so that none is lost.");
        let (sleeps, is_woken) = (sleeps & core_runs, module.signal("is_woken", 1));
        self.update(is_woken, wakes | (is_woken & !(sleeps & !stall) & !orders.halts));
        module.assign(reports.asleep, sleeps & !is_woken & !self.delayed("has_input", has_input));
        will_wait
    }

    /// A word that is not taken at once waits in a register, even through a stop, since it cannot be withdrawn.
    /// Returns whether one will be waiting.
    fn output(&self, unit: UnitId, stream: Stream, pins: &StreamPins) -> Bits<'m> {
        let (module, bytes) = (self.module, self.generator.sent_bytes(unit, stream));
        let (offers, is_full) = (self.inner(&bytes[0].0), module.signal(format!("{}_waits", pins.data.formal), 1));
        let (valid, ready) = (module.port(&pins.valid), module.port(&pins.ready));
        module.assign(valid, offers | is_full);
        let pass = |pin: &Pin, parts: Vec<Bits<'m>>| {
            let value = module.concatenate(&parts);
            let kept = module.register(format!("{}_kept", pin.formal), value, !is_full, module.bit(false));
            module.assign(module.port(pin), is_full.mux(kept, value));
        };
        pass(&pins.data, bytes.iter().rev().map(|(_, data)| self.inner(data)).collect());
        if let Some(keep) = &pins.keep {
            pass(keep, bytes.iter().rev().map(|(valid, _)| self.inner(valid)).collect());
        }
        if let Some((last, mark)) =
            pins.last.as_ref().zip(self.generator.outside(unit, Wire::Board(StateRegister::SendsLast)))
        {
            pass(last, vec![self.inner(&mark)]);
        }
        self.update(is_full, valid & !ready);
        valid & !ready
    }

    /// Nothing is taken before the program asks for it, so a word that it leaves is there for the next run. Returns
    /// whether the core will be waiting for a word, and whether one is offered that it does not take.
    fn input(&self, unit: UnitId) -> (Bits<'m>, Bits<'m>) {
        let (Self { generator, module, core_runs, ended, .. }, never) = (*self, self.module.bit(false));
        let wire = |wire| generator.outside(unit, wire).map(|pin| self.inner(&pin));
        let give = |to, value| wire(to).into_iter().for_each(|signal| module.assign(signal, value));
        let Some(pins) = generator.stream_pins(unit, Stream::In) else {
            give(Wire::ReceivedLast, never);
            return (never, never);
        };
        let [valid, ready, data] = [&pins.valid, &pins.ready, &pins.data].map(|pin| module.port(pin));
        give(Wire::StreamInAvailable, valid);
        let Some(receives) = wire(Wire::Receive) else {
            module.assign(ready, wire(Wire::StreamInTake).unwrap_or(never) & !ended);
            give(Wire::StreamInData, data);
            give(Wire::ReceivedLast, never);
            return (never, valid & !ready);
        };
        let waits = module.signal(format!("{}_awaited", pins.data.formal), 1);
        module.assign(ready, (receives & !ended) | (waits & core_runs));
        self.update(waits, ready & !valid);
        let taken = |pin: &Pin, enable, clear| {
            module.register(format!("{}_taken", pin.formal), module.port(pin), enable, clear)
        };
        give(Wire::ReceivedData, taken(&pins.data, ready, never));
        if let Some(last) = &pins.last {
            give(Wire::ReceivedLast, taken(last, ready & valid, !core_runs));
        }
        (ready & !valid, valid & !ready)
    }
}
