//! A UART with 8 data bits, no parity and one stop bit.
//!
//! Both lines are kept inverted, so that registers of zeros are an idle UART and it needs no reset.

use tram_program::encoding::index_bits;

use super::protocol::FRAME_BITS;
use crate::netlist::Bits;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};

/// A byte that has arrived. `valid` is 1 for one cycle.
pub(super) fn received_pins() -> [Pin; 2] {
    [Pin::output("received_valid", Type::Bit), Pin::output("received_data", Type::Unsigned(8))]
}

/// A byte to send, which is taken in a cycle in which `valid` and `ready` are 1.
pub(super) fn sent_pins() -> [Pin; 3] {
    let valid = Pin::input("sent_valid", Type::Bit);
    [valid, Pin::input("sent_data", Type::Unsigned(8)), Pin::output("sent_ready", Type::Bit)]
}

/// A pin's value two cycles later, when it has settled.
pub(super) fn synchronised<'m>(module: &'m ModuleBuilder, name: &str, value: Bits<'m>) -> Bits<'m> {
    let (always, never) = (module.bit(true), module.bit(false));
    module.register(name, module.register(format!("{name}_sampled"), value, always, never), always, never)
}

/// `period` is the clock cycles of a bit.
pub(super) fn uart(period: u32) -> Module {
    let module = ModuleBuilder::new("tram_uart", format!("A UART, 8N1, with {period} clock cycles to a bit."), None);
    receiver(&module, period);
    transmitter(&module, period);
    Module { powers_up_zero: true, ..module.finish() }
}

/// Is 1 in every `period`th cycle while `runs` is, and for the first time in the `first`th.
fn ticks<'m>(module: &'m ModuleBuilder, name: &str, runs: Bits<'m>, first: u32, period: u32) -> Bits<'m> {
    let timer = module.signal(format!("{name}_timer"), index_bits(period.into()));
    let tick = (runs & !timer.any()).named(format!("{name}_tick"));
    let [first, period] = [first, period].map(|cycles| timer.like((cycles - 1).into()));
    let next = module.choose(&[(!runs, first), (tick, period)], timer - timer.like(1));
    module.load(timer, next, module.bit(true), module.bit(false));
    tick
}

fn receiver(module: &ModuleBuilder, period: u32) {
    module.section("The receiver samples the middle of each bit, and drops a byte that lacks its stop bit.");
    let (always, never) = (module.bit(true), module.bit(false));
    let is_low = synchronised(module, "rx_is_low", !module.port(&Pin::input("rx", Type::Bit)));
    let [valid, data] = received_pins().map(|pin| module.port(&pin));
    let (receiving, sampled) = (module.signal("receiving", 1), module.signal("bits_sampled", 4));
    let tick = ticks(module, "rx", receiving, period / 2, period);
    let is_stop_bit = sampled.equals(sampled.like((FRAME_BITS - 1).into())).named("is_stop_bit");
    let is_glitch = (!sampled.any() & !is_low).named("is_glitch");
    module.load(receiving, always, is_low, tick & (is_stop_bit | is_glitch));
    module.load(sampled, sampled + sampled.like(1), tick, !receiving);
    module.load(data, (!is_low).above(data.top(7)), tick & !is_stop_bit, never);
    module.load(valid, tick & is_stop_bit & !is_low, always, never);
}

fn transmitter(module: &ModuleBuilder, period: u32) {
    module.section("The transmitter");
    let never = module.bit(false);
    let [valid, data, ready] = sent_pins().map(|pin| module.port(&pin));
    let (frame, left) = (module.signal("inverted_frame", 9), module.signal("bits_left", 4));
    let sending = left.any().named("sending");
    let (tick, takes) = (ticks(module, "tx", sending, period, period), (valid & !sending).named("takes"));
    module.load(frame, takes.mux((!data).above(module.bit(true)), frame.shift_right_by(1)), takes | tick, never);
    module.load(left, takes.mux(left.like(FRAME_BITS.into()), left - left.like(1)), takes | tick, never);
    module.assign(ready, !sending);
    module.assign(module.port(&Pin::output("tx", Type::Bit)), !frame.bit(0));
}
