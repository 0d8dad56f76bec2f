//! `tram_board`: the system, its loader and a UART, joined to a board's pins.

use rustc_hash::FxHashMap;
use tram_osal::StateRegister;
use tram_program::Program;
use tram_program::encoding::index_bits;
use tram_support::Diagnostic;

use super::Board;
use super::constraints::numbered;
use super::file::Site;
use super::loader::{Target, loader, printed_pins, state_pins};
use super::preload::preload;
use super::uart::{synchronised, uart};
use crate::HostBus;
use crate::datapath::Wire;
use crate::netlist::Bits;
use crate::parts::Generator;
use crate::parts::system::Stream;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};

const SUMMARY: &str = "The system on a board, with a serial line for its output and for loading programs.";

/// The first reset is counted in this many bits. An iCE40's block RAM reads wrongly for some microseconds after its
/// configuration.
const POWER_ON_BITS: u32 = 8;

/// The reset button counts as released when it has not bounced for this many microseconds.
const BOUNCE: f64 = 4000.0;

impl Generator<'_> {
    /// The system, with the program in its memories, and then the modules that it needs on a board. The last is the top.
    pub fn board(
        &self,
        board: &Board,
        mut system: Module,
        program: Option<&Program>,
    ) -> Result<[Module; 4], Diagnostic> {
        if self.processor.bus != HostBus::Wishbone || !self.processor.masters.is_empty() {
            return Err(Diagnostic::error(
                "hdl-board",
                "on a board the loader is the host, and nothing is behind a master port",
            )
            .with_remedy("leave out --bus and --master"));
        }
        crate::fit::check_memories(self, board.device)?;
        let image = program.map(|program| self.host_image(program)).transpose()?;
        let target = Target {
            identity: self.identity(),
            bus: system.pins().filter(|pin| is_wishbone(&pin.formal)).cloned().collect(),
            restores: !self.processor.host_restores,
            presets: image.map(|image| preload(&mut system, &self.regions(), &image)),
        };
        let (uart, loader) = (uart(board.bit_period()), loader(&target));

        let module = ModuleBuilder::new("tram_board", SUMMARY, None);
        for port in board.ports() {
            module.port(&Pin { output: port.is_output, ..Pin::input(port.name, Type::Bit) });
        }
        let mut top = Top { generator: self, module: &module, board, joined: FxHashMap::default() };
        top.resets();
        top.output();
        top.panel();
        module.section("The parts");
        module.instance("u_uart", &uart);
        module.instance("u_loader", &loader);
        let join = |pin: &Pin| match top.joined.get(&pin.formal) {
            Some(&signal) => Some(signal),
            None if ["clk", "rst"].contains(&pin.formal.as_str()) || is_wishbone(&pin.formal) => {
                Some(module.actual(pin))
            }
            None => (!pin.output).then(|| module.constant(0, pin.ty.width())),
        };
        let joined = system.pins().map(|pin| (pin.clone(), join(pin))).collect();
        module.instance_of("u_system", &system.name, None, Vec::new(), joined);
        Ok([system, uart, loader, Module { powers_up_zero: true, ..module.finish() }])
    }
}

fn is_wishbone(name: &str) -> bool {
    let signals = ["cyc", "stb", "we", "adr", "sel", "dat_w", "dat_r", "ack", "err"];
    name.strip_prefix("wb_").is_some_and(|signal| signals.contains(&signal))
}

struct Top<'m> {
    generator: &'m Generator<'m>,
    module: &'m ModuleBuilder,
    board: &'m Board,
    /// What the system's pins are joined to. Other inputs are zero, and other outputs open.
    joined: FxHashMap<String, Bits<'m>>,
}

impl<'m> Top<'m> {
    /// The signal at an output of the system.
    fn watch(&mut self, pin: &Pin) -> Bits<'m> {
        let signal = self.module.actual(&Pin { actual: format!("system.{}", pin.formal), ..pin.clone() });
        self.give(pin, signal);
        signal
    }

    fn give(&mut self, pin: &Pin, value: Bits<'m>) {
        self.joined.insert(pin.formal.clone(), value);
    }

    /// Whether a button or a switch is on.
    fn is_on(&self, name: &str, site: &Site) -> Bits<'m> {
        let level = self.module.port(&Pin::input(name, Type::Bit));
        synchronised(self.module, &format!("{name}_is_on"), if site.is_active_low { !level } else { level })
    }

    fn resets(&self) {
        let (module, never) = (self.module, self.module.bit(false));
        module.section("The system is reset once, when the FPGA has been configured");
        let age = module.signal("age", POWER_ON_BITS + 1);
        module.load(age, age + age.like(1), !age.sign(), never);
        module.assign(module.actual(&Pin::input("rst", Type::Bit)), !age.sign());

        let restart = module.actual(&state_pins()[0]);
        let Some(site) = &self.board.reset else { return module.assign(restart, never) };
        module.section("The reset button only restarts the program, so that the loader remembers having one");
        let is_down = self.is_on("reset", site);
        let quiet = module.signal("reset_quiet", index_bits((self.board.megahertz * BOUNCE) as u64) + 1);
        module.load(quiet, quiet + quiet.like(1), restart, is_down);
        module.load(restart, module.bit(true), is_down, quiet.sign() & !is_down);
    }

    fn output(&mut self) {
        let (generator, module, never) = (self.generator, self.module, self.module.bit(false));
        module.section("What is printed in one cycle leaves a byte at a time, in the order of the units");
        let [printed_valid, printed_data, printed_ready] = printed_pins().map(|pin| module.actual(&pin));
        let (mut is_taken, mut bytes) = (never, Vec::new());
        for unit in generator.machine.units.indices() {
            if let Some(pins) = generator.stream_pins(unit, Stream::Out) {
                self.give(&pins.ready, module.bit(true));
            }
            let Some(pins) = generator.stream_pins(unit, Stream::Stdout) else { continue };
            let (valid, data) = (self.watch(&pins.valid), self.watch(&pins.data));
            let keep = pins.keep.as_ref().map_or(module.bit(true), |pin| self.watch(pin));
            let (finishes, mut is_left) = (module.signal(format!("{}_sent", pins.data.formal), 1), never);
            for byte in 0..keep.width {
                let sent = if keep.width == 1 { never } else { module.signal("byte_sent", 1) };
                let waits = valid & keep.bit(byte) & !sent;
                let (is_next, value) = (waits & !is_taken, data.slice(8 * byte, 8));
                if keep.width > 1 {
                    module.load(sent, module.bit(true), is_next & printed_ready, finishes);
                }
                bytes.push((is_next, value));
                (is_taken, is_left) = (is_taken | waits, is_left | (waits & !(is_next & printed_ready)));
            }
            module.assign(finishes, !is_left);
            self.give(&pins.ready, finishes);
        }
        module.assign(printed_valid, is_taken);
        module.assign(printed_data, module.and_or(&bytes, 8));
    }

    fn panel(&mut self) {
        let Self { generator, module, board, .. } = *self;
        module.section("Buttons, switches and LEDs");
        let [buttons, switches] = [("button", &board.buttons), ("switch", &board.switches)].map(|(kind, sites)| {
            let mut bits: Vec<_> = numbered(kind, sites).map(|(name, site)| self.is_on(&name, site)).collect();
            bits.reverse();
            if bits.is_empty() { module.bit(false) } else { module.concatenate(&bits) }
        });
        let mut lit = Vec::new();
        for unit in generator.machine.units.indices() {
            let pin = |state| generator.outside(unit, Wire::Board(state));
            for (state, value) in [(StateRegister::ButtonsOff, buttons), (StateRegister::SwitchesOff, switches)] {
                pin(state).iter().for_each(|pin| self.give(pin, value.resize(pin.ty.width())));
            }
            generator.wake_pin(unit).iter().for_each(|pin| self.give(pin, buttons.any()));
            lit.extend(pin(StateRegister::Leds).map(|pin| self.watch(&pin)));
        }
        if lit.is_empty() {
            let [running, done] = ["running", "done"].map(|name| self.watch(&Pin::output(name, Type::Bit)));
            let [_, loaded, uploading] = state_pins().map(|pin| module.actual(&pin));
            lit.push(module.concatenate(&[uploading, loaded, done, running]));
        }
        for (index, (name, site)) in (0..).zip(numbered("led", &board.leds)) {
            let is_lit = module.any_of(lit.iter().filter(|leds| index < leds.width).map(|leds| leds.bit(index)));
            let port = module.port(&Pin::output(name, Type::Bit));
            module.assign(port, if site.is_active_low { !is_lit } else { is_lit });
        }
    }
}
