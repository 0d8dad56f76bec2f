//! Instruction fetch: the program counter, jumps, the hardware loop and the dictionaries. [`Fetch`] has its timing.
//!
//! [`Fetch`]: crate::control::Fetch

use tram_adf::Part;

use super::{Clocking, Generator};
use crate::control::address_bits;
use crate::datapath::Wire;
use crate::netlist::Bits;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};

const SUMMARY: &str = "Instruction fetch. After a reset it counts through the registers that lie in RAM, so that they \
    are cleared, and then starts at address 0.";

impl Generator<'_> {
    /// Whether an instruction has reached the buses since the reset, and the address of the one that is there.
    pub fn progress_pins(&self) -> [Pin; 2] {
        let address = Type::Unsigned(address_bits(self.machine));
        [Pin::output("executing", Type::Bit), Pin::output(Wire::ProgramCounter.name(), address)]
    }

    /// The word for the decoder, and whether it is a real one.
    pub(super) fn instruction_pins(&self) -> [Pin; 2] {
        let word = Type::Unsigned(self.processor.encoding.width);
        [Pin::output("instruction", word), Pin::output("instruction_valid", Type::Bit)]
    }

    /// Whether the register files in RAM are being cleared, and which register is. That is 0 afterwards.
    pub(super) fn clearing_pins(&self) -> Option<[Pin; 2]> {
        let index = Type::Unsigned(self.processor.clearing_bits()?);
        Some([Pin::output("clearing", Type::Bit), Pin::output("clear_index", index)])
    }

    pub(super) fn fetch(&self) -> Module {
        let (timing, control) = (self.processor.fetch, self.machine.control_unit());
        let module = ModuleBuilder::new("tram_fetch", SUMMARY, control.map(Part::Unit));
        let clocking @ Clocking { reset, running } = Clocking::of(&module, "rst");
        let (never, code_ports) = (module.bit(false), self.code_ports());
        for pin in code_ports.iter().flat_map(|port| [&port.enable, &port.address, &port.data]) {
            module.port(pin);
        }
        let request = |wanted: Wire| {
            let (_, width) = self.processor.units[control?].datapath.wires().into_iter().find(|it| it.0 == wanted)?;
            Some(module.port(&self.wire_pin(control?, wanted, width).facing()))
        };

        // `filled[n]` says that a real instruction was addressed n cycles ago.
        module.section("The start");
        let mut filled = vec![!self.clearing(&module, clocking)];
        for age in 1..=timing.depth() as usize {
            filled.push(module.register(format!("filled_{age}"), filled[age - 1], running, reset));
        }

        module.section("The address, and its earlier values");
        let last = module.signal("address_1", address_bits(self.machine));
        let rewind = match [Wire::LoopStart, Wire::LoopCount, Wire::LoopLength].map(request) {
            [Some(start), Some(count), Some(length)] => hardware_loop(&module, clocking, start, count, length),
            _ => last.like(0),
        };
        let mut address = (last + filled[1].resize(last.width) - rewind).named("following");
        if let Some((jump, target)) = request(Wire::Jump).zip(request(Wire::JumpTarget)) {
            address = jump.mux(target - rewind, address);
        }
        module.load(last, address.named("next_address"), running, reset);
        let mut addresses = vec![address, last];
        for age in 2..=timing.depth() as usize {
            addresses.push(module.register(format!("address_{age}"), addresses[age - 1], running, reset));
        }
        let [executing, execute_address] = self.progress_pins().map(|pin| module.port(&pin));
        module.assign(executing, filled[filled.len() - 1]);
        module.assign(execute_address, addresses[addresses.len() - 1]);

        module.section("The instruction");
        let mut ports = code_ports.iter();
        let mut read = |address| {
            let port = ports.next().expect("each dictionary has a port");
            module.assign(module.port(&port.enable), running & !reset);
            module.assign(module.port(&port.address), address);
            module.port(&port.data)
        };
        let stored = read(addresses[timing.address_delay() as usize]);
        let mut pieces = Vec::new();
        for piece in &self.processor.compression.pieces {
            let bits = stored.slice(piece.stored_offset, piece.stored_width);
            pieces.push(match piece.dictionary {
                Some(_) => read(bits),
                None if code_ports.len() > 1 => module.register("uncompressed", bits, running, never),
                None => bits,
            });
        }
        pieces.reverse();
        let [instruction, valid] = self.instruction_pins().map(|pin| module.port(&pin));
        if timing.is_word_registered() {
            module.load(instruction, module.concatenate(&pieces), running, never);
        } else {
            module.assign(instruction, module.concatenate(&pieces));
        }
        module.assign(valid, filled[filled.len() - 1 - usize::from(timing.is_decoder_registered())]);
        module.finish()
    }

    /// Counts once through the registers that lie in RAM. Returns whether it still does.
    fn clearing<'m>(&self, module: &'m ModuleBuilder, Clocking { reset, running }: Clocking<'m>) -> Bits<'m> {
        let Some(pins) = self.clearing_pins() else { return module.bit(false) };
        let [clearing, index] = pins.map(|pin| module.port(&pin));
        let count = module.signal("cleared", index.width + 1);
        module.load(count, count + count.like(1), running & !count.sign(), reset);
        module.assign(clearing, !count.sign());
        module.assign(index, count.resize(index.width));
        !count.sign()
    }
}

/// The loop counts cycles, not addresses. Returns how far the address steps back: the body's length at the end of each
/// pass but the last, and else 0.
fn hardware_loop<'m>(
    module: &'m ModuleBuilder,
    Clocking { reset, running }: Clocking<'m>,
    start: Bits<'m>,
    count: Bits<'m>,
    length: Bits<'m>,
) -> Bits<'m> {
    let (passes, cycles) = (module.signal("passes_left", count.width), module.signal("cycles_left", length.width));
    let body = module.register("body_length", length, start, module.bit(false));
    let looping = passes.top(passes.width - 1).any().named("looping");
    let step_back = (looping & cycles.equals(cycles.like(1))).named("step_back");
    module.load(passes, start.mux(count, passes - passes.like(1)), start | (step_back & running), reset);
    let next = module.choose(&[(start, length), (step_back, body)], cycles - cycles.like(1));
    module.load(cycles, next, start | (looping & running), module.bit(false));
    body.masked(step_back).named("rewind")
}
