//! `tram_system`: the core, its memories, a port for a host, and the streams and master ports.
//!
//! A stopped core is held in reset. A running one is stalled whenever something cannot keep up with it. The stall
//! reaches all of the core's registers, so it comes from a register itself: each part says a cycle ahead that it will
//! need one, and keeps the one request that the core makes meanwhile.

mod bus;
mod control;
mod map;
mod master;
mod memory;
mod outside;
mod ram;
pub(crate) mod registers;
mod stores;

pub use bus::HostBus;
pub(crate) use map::Region;
pub(crate) use outside::Stream;

use super::Generator;
use crate::netlist::Bits;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};
use bus::{Answer, Request};

const SUMMARY: &str = "The core with its memories, and a port for a host. system.md has the addresses.";

/// The bits of the host's bus, and of a master port.
const HOST_BITS: u32 = 32;

/// The signals that the parts of the system share.
#[derive(Clone, Copy)]
struct System<'m> {
    generator: &'m Generator<'m>,
    module: &'m ModuleBuilder,
    reset: Bits<'m>,
    request: Request<'m>,
    /// The bits of the host's address within a region.
    region_bits: u32,
    /// From a start until the program is done or stopped.
    running: Bits<'m>,
    /// The core is out of reset.
    core_runs: Bits<'m>,
    /// The program is over. Its last instruction's effects leave the core in this cycle, and no others may.
    ended: Bits<'m>,
    stall: Bits<'m>,
}

/// What the host's commands and the core's progress ask of the other parts.
#[derive(Clone, Copy)]
struct Orders<'m> {
    /// The run at hand is given up, for a stop or for another start.
    halts: Bits<'m>,
    /// A start waits for the data memories.
    launching: Bits<'m>,
    clears: Bits<'m>,
    wakes: Bits<'m>,
}

/// What the other parts tell the control logic.
#[derive(Clone, Copy)]
struct Reports<'m> {
    /// A stream, a master port or a store will be waiting in the next cycle.
    will_wait: Bits<'m>,
    /// The core will not have its data memories in the next cycle.
    will_borrow: Bits<'m>,
    /// The data memories are being cleared or restored.
    busy: Bits<'m>,
    /// A master port's access ends with an error.
    fails: Bits<'m>,
    asleep: Bits<'m>,
    /// The program asks for an interrupt.
    interrupts: Bits<'m>,
}

impl<'m> System<'m> {
    /// The signal at a pin of the core, whose own name may be that of a port of the system.
    fn inner(&self, pin: &Pin) -> Bits<'m> {
        self.module.actual(&Pin { actual: format!("core.{}", pin.formal), ..pin.clone() })
    }

    /// A register that follows a value by a cycle, and is zero after a reset.
    fn delayed(&self, name: impl Into<String>, value: Bits<'m>) -> Bits<'m> {
        self.module.register(name, value, self.module.bit(true), self.reset)
    }

    /// The same without a reset.
    fn staged(&self, name: impl Into<String>, value: Bits<'m>) -> Bits<'m> {
        self.module.register(name, value, self.module.bit(true), self.module.bit(false))
    }

    /// A register that follows a value by a cycle if the condition held, and is zero otherwise. A flip-flop clears
    /// itself without logic, so the OR of several is a multiplexer of a third of a LUT for each input.
    fn gated(&self, name: impl Into<String>, value: Bits<'m>, holds: Bits<'m>) -> Bits<'m> {
        self.module.register(name, value, self.module.bit(true), !holds)
    }

    /// Makes the signal a register that is zero after a reset.
    fn update(&self, signal: Bits<'m>, next: Bits<'m>) {
        self.module.load(signal, next, self.module.bit(true), self.reset);
    }

    /// Whether the host's address is one of the first 2^`bits` of a region.
    fn is_within(&self, region: usize, bits: u32) -> Bits<'m> {
        let high = self.request.address.top(self.request.address.width - bits);
        high.equals(high.like((region as u128) << (self.region_bits - bits)))
    }
}

impl Generator<'_> {
    pub fn system(&self, core: &Module) -> Module {
        self.system_with(core, self.identity())
    }

    /// The system with this value in its ID register.
    pub fn system_with(&self, core: &Module, identity: u32) -> Module {
        let (module, regions) = (ModuleBuilder::new("tram_system", SUMMARY, None), self.regions());
        let reset = module.port(&Pin::input("rst", Type::Bit));
        let (region_bits, address_bits) = map::address_bits(&regions);
        let [comes, fails, core_runs, ended, stall] =
            ["answers", "refuses", "core_runs", "ended", "stall"].map(|name| module.signal(name, 1));
        let answer = Answer { comes, fails, data: module.signal("answer", HOST_BITS) };
        let request = self.processor.bus.slave(&module, reset, address_bits, answer);
        let running = module.port(&Pin::output("running", Type::Bit));
        let system =
            System { generator: self, module: &module, reset, request, region_bits, running, core_runs, ended, stall };

        let [will_wait, will_borrow, busy, fails, asleep, interrupts] =
            ["will_wait", "will_borrow", "busy", "master_fails", "asleep", "interrupts"].map(|it| module.signal(it, 1));
        let reports = Reports { will_wait, will_borrow, busy, fails, asleep, interrupts };
        let (orders, from_register) = system.control(reports, identity);
        let (from_memory, memory_will_wait) = system.memories(&regions, orders, reports);
        module.assign(will_wait, memory_will_wait | system.outside(orders, reports));

        module.section_for("The answer to the host", None);
        let is_register = system.is_register();
        module.assign(answer.comes, is_register.mux(from_register.comes, from_memory.comes) & request.is_open);
        module.assign(answer.fails, is_register.mux(from_register.fails, from_memory.fails));
        module.assign(answer.data, from_register.data | from_memory.data);

        module.section("The core");
        let join = |pin: &Pin| match pin.formal.as_str() {
            "clk" => module.port(pin),
            "rst" => !core_runs,
            "stall" => stall,
            _ => system.inner(pin),
        };
        let joined = core.pins().map(|pin| (pin.clone(), Some(join(pin)))).collect();
        module.instance_of("u_core", &core.name, None, Vec::new(), joined);
        module.finish()
    }
}
