//! `tram_loader`: the system's host on a board. It obeys the [protocol](super::protocol), and passes on the output.
//!
//! An upload goes straight into the memories, since there is no room to keep it until it has been checked. What makes
//! that safe is that only the loader itself writes COMMAND, and that it starts the core only while `loaded` is 1. That
//! falls when an upload begins, and rises only with the right checksum.

use tram_program::encoding::index_bits;

use super::protocol::{ANSWER_BYTES, Answer, Command, ESCAPE, GROUP_BITS, KIND_BITS, LAST_BITS};
use super::uart::{received_pins, sent_pins};
use crate::netlist::Bits;
use crate::parts::system::registers::{CLEAR, Register, START, STOP};
use crate::rtl::{Module, ModuleBuilder, Pin, Type};

const SUMMARY: &str = "Loads and starts programs that arrive on the serial line, and sends their output there.";

/// That of CRC-32, with its lowest power in the top bit.
const POLYNOMIAL: u128 = 0xEDB8_8320;

/// The word address of the register that starts and stops the core.
const COMMAND: u128 = Register::COMMAND.offset as u128 / 4;

/// What the loader must know of the system.
pub(super) struct Target {
    pub identity: u32,
    /// The system's Wishbone port.
    pub bus: Vec<Pin>,
    /// Whether a start gives the variables their first values again. If not, a program can run only once.
    pub restores: bool,
    /// If the memories power up with a program, the word addresses and the values of the registers that it needs.
    pub presets: Option<Vec<(u32, u32)>>,
}

/// A byte of the program's output, which is taken in a cycle in which `valid` and `ready` are 1.
pub(super) fn printed_pins() -> [Pin; 3] {
    let valid = Pin::input("printed_valid", Type::Bit);
    [valid, Pin::input("printed_data", Type::Unsigned(8)), Pin::output("printed_ready", Type::Bit)]
}

/// `restart` holds the core stopped, and starts it when it falls.
pub(super) fn state_pins() -> [Pin; 3] {
    [Pin::input("restart", Type::Bit), Pin::output("loaded", Type::Bit), Pin::output("uploading", Type::Bit)]
}

/// The signals that the loader's parts share.
struct Loader<'m> {
    module: &'m ModuleBuilder,
    target: &'m Target,
    /// A whole command has arrived, and `finishes` has not yet been 1.
    pending: Bits<'m>,
    finishes: Bits<'m>,
    command: Bits<'m>,
    word: Bits<'m>,
    address: Bits<'m>,
    /// A command's cycle is on the bus; and that ends now.
    accessing: Bits<'m>,
    accessed: Bits<'m>,
    /// An answer is being sent, so no other can be given.
    answering: Bits<'m>,
}

pub(super) fn loader(target: &Target) -> Module {
    let module = ModuleBuilder::new("tram_loader", SUMMARY, None);
    let reset = module.port(&Pin::input("rst", Type::Bit));
    let link = [&received_pins()[..], &sent_pins(), &target.bus].concat();
    let own = printed_pins().into_iter().chain(state_pins());
    link.iter().map(Pin::facing).chain(own).for_each(|pin| _ = module.port(&pin));

    let [pending, finishes, accessing, accessed, answering] =
        ["pending", "finishes", "accessing", "accessed", "answering"].map(|name| module.signal(name, 1));
    let loader = Loader {
        module: &module,
        target,
        pending,
        finishes,
        command: module.signal("command", KIND_BITS),
        word: module.signal("argument", u32::BITS),
        address: module.signal("word_address", wire(&module, target, "wb_adr").width),
        accessing,
        accessed,
        answering,
    };
    loader.receive();
    let Upload { begins, may_write, is_good } = loader.upload(reset);
    loader.drive_bus(reset, begins, may_write, is_good);
    loader.answer(is_good);
    Module { powers_up_zero: true, ..module.finish() }
}

fn wire<'m>(module: &'m ModuleBuilder, target: &Target, name: &str) -> Bits<'m> {
    module.port(&target.bus.iter().find(|pin| pin.formal == name).expect("Wishbone has it").facing())
}

struct Upload<'m> {
    begins: Bits<'m>,
    may_write: Bits<'m>,
    /// The pending command starts a sound upload.
    is_good: Bits<'m>,
}

impl<'m> Loader<'m> {
    fn bus(&self, name: &str) -> Bits<'m> {
        wire(self.module, self.target, name)
    }

    fn is(&self, command: Command) -> Bits<'m> {
        let is_it = self.command.equals(self.command.like(command as u128));
        (self.pending & is_it).named(format!("is_{command:?}").to_ascii_lowercase())
    }

    /// A new flag. If both hold, it is cleared.
    fn flag(&self, name: &str, set: Bits<'m>, clear: Bits<'m>) -> Bits<'m> {
        self.module.register(name, self.module.bit(true), set, clear)
    }

    fn received(&self) -> [Bits<'m>; 2] {
        received_pins().map(|pin| self.module.port(&pin.facing()))
    }

    fn receive(&self) {
        let Self { module, pending, finishes, command, word, address, accessed, .. } = *self;
        module.section("Gathers a command. A byte that arrives while one is pending is lost.");
        let ([valid, byte], never) = (self.received(), module.bit(false));
        let takes = (valid & !pending).named("takes");
        let takes_last = (takes & byte.sign()).named("takes_last");
        let (high, low) = (module.signal("high_bits", word.width - LAST_BITS), module.signal("low_bits", LAST_BITS));
        module.load(high, high.above(byte.resize(GROUP_BITS)).resize(high.width), takes & !byte.sign(), finishes);
        // A read counts its words down in place.
        module.load(low, pending.mux(low - low.like(1), byte.resize(LAST_BITS)), takes_last | accessed, never);
        module.load(command, byte.slice(LAST_BITS, KIND_BITS), takes_last, never);
        module.load(pending, module.bit(true), takes_last, finishes);
        module.assign(word, high.above(low));
        let sets = self.is(Command::Address);
        module.load(address, sets.mux(word.resize(address.width), address + address.like(1)), sets | accessed, never);
    }

    fn upload(&self, reset: Bits<'m>) -> Upload<'m> {
        let Self { module, target, pending, finishes, word, address, accessing, accessed, answering, .. } = *self;
        module.section("An upload is given up if a byte is lost, a write fails, or a command has no place in it.");
        let ([valid, byte], always) = (self.received(), module.bit(true));
        let [restart, loaded, uploading] = state_pins().map(|pin| module.port(&pin));
        let begins = (self.is(Command::Begin) & word.equals(word.like(target.identity.into()))).named("begins");
        let may_write = (uploading & !address.equals(address.like(COMMAND))).named("may_write");
        let writes = (self.is(Command::Write) & may_write).named("writes");
        let goes_on = begins | self.is(Command::Address) | writes;
        let ends = ((pending & (valid | !goes_on)) | (accessed & self.bus("wb_err"))).named("upload_ends");
        module.load(uploading, always, begins, ends);
        let sealed = module.register("sealed", self.is(Command::Seal) & uploading, finishes, module.bit(false));

        let is_last_word = self.is(Command::Write) | !word.resize(LAST_BITS).any();
        let cases = [
            (accessing | writes | self.is(Command::Read), accessed & is_last_word),
            (self.is(Command::Hello) | self.is(Command::Start), !answering),
        ];
        module.assign(finishes, module.choose(&cases, pending));

        module.section("CRC-32. It is kept inverted, as it is sent.");
        let checksum = module.signal("checksum", u32::BITS);
        let divide = |rest: Bits<'m>, _| rest.shift_right_by(1) ^ rest.like(POLYNOMIAL).masked(rest.bit(0));
        module.load(checksum, !(0..8).fold(!checksum ^ byte.resize(u32::BITS), divide), valid & uploading, begins);
        let is_good = (self.is(Command::Start) & sealed & word.equals(checksum)).named("is_good");
        let is_built_in = reset & module.bit(target.presets.is_some());
        let is_spent = restart & !reset & module.bit(!target.restores);
        module.load(loaded, always, (is_good & finishes) | is_built_in, begins | is_spent);
        Upload { begins, may_write, is_good }
    }

    fn drive_bus(&self, reset: Bits<'m>, begins: Bits<'m>, may_write: Bits<'m>, is_good: Bits<'m>) {
        let Self { module, target, finishes, word, address, accessing, accessed, answering, .. } = *self;
        module.section("The bus serves the registers of a built-in program first, then commands, and starts last.");
        let [restart, loaded, _] = state_pins().map(|pin| module.port(&pin));
        let presets = target.presets.as_deref().unwrap_or_default();
        let [presetting, stopping, clearing, starting] =
            ["presetting", "stopping", "clearing", "starting"].map(|name| module.signal(name, 1));
        let answered = (self.bus("wb_ack") | self.bus("wb_err")).named("answered");
        let preset = module.signal("preset", index_bits(presets.len() as u64 + 1).max(1));
        module.load(preset, preset + preset.like(1), presetting & answered, module.bit(false));

        let may_start = loaded & !restart;
        let requests = [
            (presetting, !preset.equals(preset.like(presets.len() as u128))),
            (accessing, (self.is(Command::Write) & may_write) | (self.is(Command::Read) & !answering)),
            (stopping, self.flag("must_stop", restart & loaded, stopping)),
            (clearing, self.flag("must_clear", begins, clearing)),
            (starting, self.flag("must_start", reset | restart | (is_good & finishes), starting) & may_start),
        ];
        let is_busy = module.any_of(requests.map(|(owner, _)| owner)).named("is_busy");
        let mut is_free = !is_busy & !reset;
        for (owner, wanted) in requests {
            module.load(owner, module.bit(true), wanted & is_free, answered);
            is_free = is_free & !wanted;
        }
        module.assign(accessed, accessing & answered);

        let constants = |like: Bits<'m>, part: fn(&(u32, u32)) -> u32| {
            let is_next = |index| presetting & preset.equals(preset.like(index));
            (0..).zip(presets).map(|(index, it)| (is_next(index), like.like(part(it).into()))).collect::<Vec<_>>()
        };
        let mut addresses = constants(address, |it| it.0);
        addresses.extend([(accessing, address), (stopping | clearing | starting, address.like(COMMAND))]);
        let mut words = constants(word, |it| it.1);
        words.push((accessing, word));
        let commands = [(stopping, STOP), (clearing, CLEAR), (starting, START)];
        words.extend(commands.map(|(owner, command)| (owner, word.like(command.into()))));
        module.assign(self.bus("wb_adr"), module.and_or(&addresses, address.width));
        module.assign(self.bus("wb_dat_w"), module.and_or(&words, word.width));
        module.assign(self.bus("wb_sel"), !self.bus("wb_sel").like(0));
        module.assign(self.bus("wb_we"), !(accessing & self.is(Command::Read)));
        ["wb_cyc", "wb_stb"].into_iter().for_each(|name| module.assign(self.bus(name), is_busy));
    }

    fn answer(&self, is_good: Bits<'m>) {
        let Self { module, pending, finishes, accessed, answering, .. } = *self;
        module.section("Answers go before the program's output.");
        let [printed_valid, printed_data, printed_ready] = printed_pins().map(|pin| module.port(&pin));
        let [sent_valid, sent_data, sent_ready] = sent_pins().map(|pin| module.port(&pin.facing()));
        let (escape, never) = (printed_data.like(ESCAPE.into()), module.bit(false));
        let is_escape = printed_data.equals(escape).named("prints_escape");
        let has_read = (accessed & self.is(Command::Read)).named("has_read");
        let kinds = [
            (has_read & self.bus("wb_ack"), Answer::Word),
            (finishes & is_good, Answer::Started),
            (has_read | (finishes & self.is(Command::Start)), Answer::Refused),
            (finishes & self.is(Command::Hello), Answer::Here),
            (printed_valid & printed_ready & is_escape, Answer::Escape),
        ];
        let kinds = kinds.map(|(holds, kind)| (holds, module.constant(kind as u128, KIND_BITS)));
        let answers = module.any_of(kinds.map(|(holds, _)| holds)).named("answers");
        let fresh = self.bus("wb_dat_r").masked(has_read).above(module.choose(&kinds[..4], kinds[4].1));

        let (rest, left) = (module.signal("answer_rest", fresh.width), module.signal("answer_bytes_left", 3));
        let all = left.like(ANSWER_BYTES as u128 + 1);
        let (is_first, sends) = (left.equals(all).named("is_first"), (answering & sent_ready).named("sends"));
        module.load(rest, answering.mux(rest.shift_right_by(GROUP_BITS), fresh), answers | (sends & !is_first), never);
        module.load(left, answering.mux(left - left.like(1), all), answers | sends, never);
        module.assign(answering, left.any());
        module.assign(sent_valid, answering | (printed_valid & !is_escape));
        let group = rest.resize(GROUP_BITS).resize(sent_data.width);
        module.assign(sent_data, module.choose(&[(is_first, escape), (answering, group)], printed_data));
        module.assign(printed_ready, !answering & is_escape.mux(!pending, sent_ready));
    }
}
