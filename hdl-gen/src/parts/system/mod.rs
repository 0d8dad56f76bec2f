//! `tram_system`: the core, its memories, and a Wishbone port through which a host loads them and starts the program.
//!
//! A stopped core is held in reset and not stalled, so that no enable has to reach all of its registers. The host has
//! the memories while the core is stopped.

mod map;
mod memory;

use tram_adf::Part;
use tram_osal::StateRegister;
use tram_program::encoding::index_bits;

pub(crate) use map::Region;

use super::Generator;
use crate::datapath::Wire;
use crate::netlist::Bits;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};
use memory::{Load, Place, Store, in_turn};

const SUMMARY: &str = "The core with its memories, and a Wishbone port for a host. system.md has the addresses.";

/// The bits of the host's bus.
const HOST_BITS: u32 = 32;

/// The bit of END that makes the program end before that instruction.
const ENDS_BEFORE: u32 = 31;

/// The host's side of the system.
#[derive(Clone, Copy)]
struct Host<'m> {
    module: &'m ModuleBuilder,
    reset: Bits<'m>,
    /// Whether a cycle is asking for its answer, and whether that is a write.
    asks: Bits<'m>,
    writes: Bits<'m>,
    address: Bits<'m>,
    /// The bits of an address within a region.
    region_bits: u32,
    select: Bits<'m>,
    data: Bits<'m>,
    /// Whether the core has the memories.
    busy: Bits<'m>,
}

/// What the core is doing.
#[derive(Clone, Copy)]
struct Run<'m> {
    running: Bits<'m>,
    /// The program is over. Its last instruction's effects leave the core in this cycle, and no others may.
    ended: Bits<'m>,
    /// Stores are waiting for their turn.
    pending: Bits<'m>,
    asleep: Bits<'m>,
}

impl<'m> Host<'m> {
    /// Declares the ports.
    fn new(module: &'m ModuleBuilder, regions: &[Region]) -> Self {
        let region_bits = map::region_bits(regions);
        let input = |name, ty| module.port(&Pin::input(name, ty));
        let [reset, cycle, strobe, writing] = ["rst", "wb_cyc", "wb_stb", "wb_we"].map(|name| input(name, Type::Bit));
        let address = input("wb_adr", Type::Word(region_bits + index_bits(regions.len() as u64 + 1)));
        let (select, data) = (input("wb_sel", Type::Word(HOST_BITS / 8)), input("wb_dat_w", Type::Word(HOST_BITS)));
        module.port(&Pin::output("wb_dat_r", Type::Word(HOST_BITS)));
        let [ack, error] = ["wb_ack", "wb_err"].map(|name| flag(module, name));
        let asks = (cycle & strobe & !ack & !error).named("asks");
        let writes = (asks & writing).named("writes");
        Self { module, reset, asks, writes, address, region_bits, select, data, busy: module.signal("busy", 1) }
    }

    /// Whether the address is one of the first 2^`bits` of a region.
    fn is_within(&self, region: usize, bits: u32) -> Bits<'m> {
        let high = self.address.top(self.address.width - bits);
        high.equals(high.like((region as u128) << (self.region_bits - bits)))
    }

    fn is_in(&self, region: &Region) -> Bits<'m> {
        self.is_within(region.number, region.host_bits()).named(format!("is_in_{}", region.name))
    }

    /// Answers each cycle in the next clock cycle. `words` has what is read from each region.
    fn answer(&self, regions: &[Region], is_register_access: Bits<'m>, words: &[Bits<'m>]) {
        let Self { module, reset, asks, busy, .. } = *self;
        module.section_for("The answer to the host", None);
        let is_memory = module.any_of(regions.iter().map(|region| self.is_in(region)));
        let is_possible = (is_register_access | (is_memory & !busy)).named("is_possible");
        module.load(flag(module, "wb_ack"), asks & is_possible, module.bit(true), reset);
        module.load(flag(module, "wb_err"), asks & !is_possible, module.bit(true), reset);
        let region = self.address.top(self.address.width - self.region_bits);
        module.assign(module.port(&Pin::output("wb_dat_r", Type::Word(HOST_BITS))), region.pick(words));
    }
}

fn flag<'m>(module: &'m ModuleBuilder, name: &str) -> Bits<'m> {
    module.port(&Pin::output(name, Type::Bit))
}

/// The signal at a pin of the core, whose own name may be that of a port of the system.
fn inner<'m>(module: &'m ModuleBuilder, pin: &Pin) -> Bits<'m> {
    module.actual(&Pin { actual: format!("core.{}", pin.formal), ..pin.clone() })
}

impl Generator<'_> {
    pub fn system(&self, core: &Module) -> Module {
        let (module, regions) = (ModuleBuilder::new("tram_system", SUMMARY, None), self.regions());
        let host = Host::new(&module, &regions);
        let [ended, pending, asleep] = ["ended", "stores_pending", "asleep"].map(|name| module.signal(name, 1));
        let run = Run { running: flag(&module, "running"), ended, pending, asleep };
        let stall = (pending | asleep).named("stall");

        let (is_register_access, register) = self.registers(host, run, stall);
        let words = [vec![register], self.memories(host, run, &regions)].concat();
        host.answer(&regions, is_register_access, &words);
        self.outside_pins(host, run);
        let join = |pin: &Pin| match pin.formal.as_str() {
            "clk" => module.port(pin),
            "rst" => !run.running,
            "stall" => stall,
            _ => inner(&module, pin),
        };
        module.instance_of(
            "u_core",
            &core.name,
            None,
            Vec::new(),
            core.pins().map(|pin| (pin.clone(), Some(join(pin)))).collect(),
        );
        module.finish()
    }

    /// CONTROL and END, which start and stop the core. Returns whether the host's cycle is a proper access to one of
    /// them, and what it reads.
    fn registers<'m>(&self, host: Host<'m>, run: Run<'m>, stall: Bits<'m>) -> (Bits<'m>, Bits<'m>) {
        let (Host { module, reset, writes, address, select, data, busy, .. }, Run { running, ended, pending, .. }) =
            (host, run);
        let (always, done) = (module.bit(true), flag(module, "done"));
        let [executing, execute_address] = self.progress_pins().map(|pin| inner(module, &pin));
        module.section("END, and the end of the program");
        let (is_register, is_end) = (host.is_within(0, 1).named("is_register"), address.bit(0));
        let sets_end = (writes & is_register & is_end & !(!select).any()).named("sets_end");
        let has_end = module.register("has_end", always, sets_end, reset);
        let end = module.register("end_address", data.resize(execute_address.width), sets_end, reset);
        let ends_before = module.register("ends_before", data.bit(ENDS_BEFORE), sets_end, reset);
        let is_at_end = (executing & execute_address.equals(end)).named("is_at_end");
        module.assign(ended, ends_before.mux(is_at_end, module.register("was_at_end", is_at_end, !stall, !running)));

        module.section("CONTROL. A start first holds the core in reset for a cycle.");
        let commands = (writes & is_register & !is_end & select.bit(0) & (has_end | !data.bit(0))).named("commands");
        let starting = module.register("starting", commands & data.bit(0), always, reset);
        let finishes = (running & ended & !stall).named("finishes");
        module.load(running, always, starting, reset | commands | finishes);
        module.assign(done, module.register("finished", always, finishes, reset | commands) & !pending);
        module.assign(busy, running | pending);

        let status = module.concatenate(&[run.asleep, done, running]).resize(HOST_BITS);
        let read = is_end.mux(ends_before.above(end.resize(ENDS_BEFORE)), status).named("register_read");
        ((is_register & !writes) | sets_end | commands, read)
    }

    /// Returns what the host reads from each.
    fn memories<'m>(&self, host: Host<'m>, run: Run<'m>, regions: &[Region]) -> Vec<Bits<'m>> {
        let (module, mut regions) = (host.module, regions.iter());
        let (mut words, mut waiting, inner) = (Vec::new(), Vec::new(), |pin: &Pin| inner(module, pin));
        for (port, region) in self.code_ports().iter().zip(&mut regions) {
            module.section_for(format!("Memory {}", region.name), None);
            let [enable, address, data] = [&port.enable, &port.address, &port.data].map(inner);
            words.push(host.memory(region, &[Load { enable, place: Place { address, wrap: None }, data }], None));
        }
        for ((space, shape), region) in self.processor.memories().zip(regions) {
            module.section_for(format!("Memory {}", region.name), Some(Part::Space(space)));
            let (mut loads, mut stores) = (Vec::new(), Vec::new());
            for port in self.data_ports(space) {
                // In stage 0, an access comes from the instruction that is executing.
                let enable = if shape.stage == 0 { inner(&port.enable) & !run.ended } else { inner(&port.enable) };
                let address = inner(&port.address).resize(region.address_bits);
                let wrap = port.wrap.map(|(next, mask)| (inner(&next).resize(region.address_bits), inner(&mask)));
                let place = Place { address, wrap };
                loads.extend(port.read.map(|data| Load { enable, place, data: inner(&data) }));
                stores.extend(port.write.map(|(mask, data)| Store {
                    enable,
                    place,
                    mask: inner(&mask),
                    data: inner(&data),
                }));
            }
            let (store, waits) = in_turn(module, &stores, host.reset);
            waiting.push(waits);
            words.push(host.memory(region, &loads, store));
        }
        module.assign(run.pending, module.any_of(waiting));
        words
    }

    /// Passes on the core's pins for output, streams and the board.
    fn outside_pins<'m>(&self, Host { module, reset, .. }: Host<'m>, run: Run<'m>) {
        module.section("The core");
        let (executing, mut sleeping) = (inner(module, &self.progress_pins()[0]), Vec::new());
        for (id, unit) in self.machine.units.iter_enumerated() {
            for (wire, pin) in self.outside_wires(id).filter(|(wire, _)| !wire.is_memory()) {
                let (port, signal) = (module.port(&pin), inner(module, &pin));
                match wire {
                    _ if wire.is_input() => module.assign(signal, port),
                    Wire::Board(StateRegister::Sleep) => {
                        let wake = Pin::input(self.names.of(Part::Unit(id), &[&unit.name, "wake"]), Type::Bit);
                        module.assign(port, signal & run.running);
                        sleeping.push(port & !module.port(&wake));
                    }
                    // The LEDs outlast the program.
                    Wire::Board(_) => module.load(port, signal, run.running & executing, reset),
                    Wire::StreamInTake => module.assign(port, signal & !run.ended),
                    _ => module.assign(port, signal),
                }
            }
        }
        module.assign(run.asleep, module.any_of(sleeping));
    }
}
