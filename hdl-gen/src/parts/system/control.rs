//! The logic behind the host's [registers](super::registers): starting, stopping, stepping, and what the run leaves.

use tram_program::encoding::{index_bits, register_bits};

use super::bus::Answer;
use super::registers::{
    ADDRESS_BITS, CLEAR, ENDS_BEFORE, FILE_SHIFT, PAUSE, REGISTERS, RESUME, Register, START, STEP, STOP, WAKE,
};
use super::{HOST_BITS, Orders, Reports, System};
use crate::netlist::Bits;
use crate::rtl::{Pin, Type};

/// They last for a month at 100 MHz.
const CYCLE_BITS: u32 = 48;

/// The commands, each as a pulse in the cycle after its answer.
#[derive(Clone, Copy)]
struct Commands<'m> {
    /// Also for a step of a core that is not running.
    starts: Bits<'m>,
    pauses: Bits<'m>,
    resumes: Bits<'m>,
    steps: Bits<'m>,
    halts: Bits<'m>,
    clears: Bits<'m>,
    wakes: Bits<'m>,
}

impl<'m> System<'m> {
    pub(super) fn is_register(&self) -> Bits<'m> {
        self.is_within(0, ADDRESS_BITS).named("is_register")
    }

    /// Gives the orders, and the answer to an access to a register. Its data is zero for any other.
    pub(super) fn control(&self, reports: Reports<'m>, identity: u32) -> (Orders<'m>, Answer<'m>) {
        let Self { module, request, running, core_runs, ended, stall, .. } = *self;
        let [done, irq] = ["done", "irq"].map(|name| module.port(&Pin::output(name, Type::Bit)));
        let [executing, next_address] = self.generator.progress_pins().map(|pin| self.inner(&pin));
        let has_end = module.signal("has_end", 1);
        let (commands, is_command_possible) = self.commands(has_end);
        let Commands { starts, halts, clears, wakes, .. } = commands;
        let end = self.end(has_end, commands);

        module.section("A run: the data is restored, the core runs, and the last output leaves");
        let launching = module.signal("launching", 1);
        self.update(launching, starts | (launching & reports.busy & !halts));
        let finishes = ((ended & !stall) | reports.fails).named("finishes");
        self.update(core_runs, !halts & ((launching & !reports.busy) | (core_runs & !finishes)));
        let waits = self.delayed("waits", reports.will_wait);
        let retires = (running & !launching & !core_runs & !waits & !halts).named("retires");
        self.update(running, starts | (running & !halts & !retires));
        self.update(done, (done | retires) & !halts);
        let faulted = module.signal("faulted", 1);
        self.update(faulted, (faulted | reports.fails) & !halts);
        let faulted = faulted & module.bit(!self.generator.processor.masters.is_empty());

        let (is_paused, will_pause) = self.stepping(commands, executing);
        let will_hold = (will_pause | reports.will_borrow).named("will_hold");
        module.assign(stall, self.delayed("stalls", will_hold | reports.will_wait) | reports.asleep);

        module.section("The cycle counter");
        let is_in_program = (core_runs & executing & !ended).named("is_in_program");
        let counts = self.delayed("counts", is_in_program & !self.delayed("is_held", will_hold));
        let cycles = module.signal("cycles", CYCLE_BITS);
        module.load(cycles, cycles + cycles.like(1), counts, self.reset | launching);
        let (exit_from, exit_codes) = self.exit_code(is_in_program & !stall, launching);

        module.section("The interrupt");
        let enabled =
            module.register("irq_enabled", request.data.resize(2), self.sets(Register::IRQ_ENABLE), self.reset);
        let (pending, cleared) = (module.signal("irq_pending", 2), request.data.resize(2));
        let kept = pending & !cleared.masked(self.sets(Register::IRQ_PENDING));
        module.load(pending, kept | reports.interrupts.above(retires), module.bit(true), self.reset | starts);
        self.update(irq, (pending & enabled).any());

        module.section("Reading the registers. The value comes a cycle after the request.");
        let status = module.concatenate(&[faulted, reports.busy, reports.asleep, is_paused, done, running]);
        let always = module.bit(true);
        let values = [
            (Register::STATUS, status),
            (Register::END, end),
            (Register::EXIT_FROM, exit_from),
            (Register::CYCLES, cycles.resize(HOST_BITS)),
            (Register::CYCLES_HIGH, cycles.top(CYCLE_BITS - HOST_BITS)),
            (Register::IRQ_ENABLE, enabled),
            (Register::IRQ_PENDING, pending),
        ];
        let is_asked = |register| request.is_open & self.names(register);
        let read = |register: Register, value, holds| {
            self.gated(format!("{}_read", register.name.to_lowercase()), value, is_asked(register) & holds)
        };
        let values = values.into_iter().chain(exit_codes.into_iter().map(|code| (Register::EXIT_CODE, code)));
        let mut parts: Vec<_> = values.map(|(register, value)| read(register, value, always)).collect();
        parts.push(read(Register::PC, next_address, executing));
        parts.push(module.constant(identity.into(), HOST_BITS).masked(self.staged("id_read", is_asked(Register::ID))));
        parts.push(module.constant(u32::MAX.into(), HOST_BITS).masked(faulted & self.names(Register::EXIT_CODE)));
        let data = parts.into_iter().fold(module.constant(0, HOST_BITS), |all, part| all | part.resize(HOST_BITS));
        let has_value = module.signal("has_register_value", 1);
        self.update(has_value, request.is_open & self.is_register() & !request.writes & !has_value);
        let settable = [Register::END, Register::EXIT_FROM, Register::IRQ_ENABLE, Register::IRQ_PENDING];
        let is_set = module.any_of(settable.map(|register| self.sets(register))) | is_command_possible;
        let is_read = !request.writes & module.any_of(REGISTERS.map(|register| self.names(register)));
        let answer =
            Answer { comes: request.writes | has_value, fails: !(is_set | is_read), data: data.named("register_read") };
        (Orders { halts, launching, clears, wakes }, answer)
    }

    /// Whether the host's address is the register's.
    fn names(&self, register: Register) -> Bits<'m> {
        let number = self.request.address.resize(ADDRESS_BITS);
        let is_named = self.is_register() & number.equals(number.like((register.offset / 4).into()));
        is_named.named(format!("is_{}", register.name.to_lowercase()))
    }

    fn sets(&self, register: Register) -> Bits<'m> {
        let request = self.request;
        let writes_word = (request.is_open & request.writes & !(!request.select).any()).named("writes_word");
        (writes_word & self.names(register)).named(format!("sets_{}", register.name.to_lowercase()))
    }

    /// Also says whether the host's access is a command that can be carried out.
    fn commands(&self, has_end: Bits<'m>) -> (Commands<'m>, Bits<'m>) {
        let (module, data) = (self.module, self.request.data);
        module.section("Commands");
        let code = data.resize(index_bits(Register::COMMAND.values.len() as u64));
        let is = |command: u32| code.equals(code.like(command.into()));
        let is_known = !data.top(HOST_BITS - code.width).any()
            & module.any_of(Register::COMMAND.values.iter().map(|command| is(command.1)));
        let is_start = (is(START) | (is(STEP) & !self.running)).named("is_start");
        let is_possible = (self.sets(Register::COMMAND) & is_known & (has_end | !is_start)).named("is_command");
        let pulse = |name: &str, is_given: Bits<'m>| self.delayed(name, is_possible & is_given);
        let commands = Commands {
            starts: pulse("starts", is_start),
            pauses: pulse("pauses", is(PAUSE) | is(STEP)),
            resumes: pulse("resumes", is(RESUME)),
            steps: pulse("steps", is(STEP)),
            halts: pulse("halts", is_start | is(STOP) | is(CLEAR)),
            clears: pulse("clears", is(CLEAR)),
            wakes: pulse("wakes", is(WAKE)),
        };
        (commands, is_possible)
    }

    /// Watches for the end of the program. Returns what END reads as.
    fn end(&self, has_end: Bits<'m>, commands: Commands<'m>) -> Bits<'m> {
        let Self { module, reset, request, core_runs, stall, .. } = *self;
        module.section("The end of the program");
        let [executing, address] = self.generator.progress_pins().map(|pin| self.inner(&pin));
        let sets = self.sets(Register::END);
        // Without a copy of the data, only a new upload makes the program new.
        let is_spent = if self.generator.processor.host_restores { commands.starts } else { module.bit(false) };
        self.update(has_end, sets | (has_end & !commands.clears & !is_spent));
        let end = module.register("end_address", request.data.resize(address.width), sets, reset);
        let ends_before = module.register("ends_before", request.data.bit(ENDS_BEFORE), sets, reset);
        let is_at_end = (executing & address.equals(end)).named("is_at_end");
        let was_at_end = module.register("was_at_end", is_at_end, !stall, !core_runs);
        module.assign(self.ended, ends_before.mux(is_at_end, was_at_end));
        ends_before.above(end.resize(ENDS_BEFORE))
    }

    /// Returns whether the core is paused, and whether it is to be held for that in the next cycle.
    fn stepping(&self, commands: Commands<'m>, executing: Bits<'m>) -> (Bits<'m>, Bits<'m>) {
        let (module, Commands { pauses, resumes, steps, halts, .. }) = (self.module, commands);
        module.section("Pauses and steps. The cycle after the last instruction takes no step of its own.");
        let [paused, stepping] = ["paused", "stepping"].map(|name| module.signal(name, 1));
        let will_be_paused = pauses | (paused & !resumes & !halts);
        let advances = self.core_runs & executing & !self.stall;
        let will_step = steps | (stepping & !advances & !halts);
        self.update(paused, will_be_paused);
        self.update(stepping, will_step);
        (paused & !stepping & self.core_runs & !self.ended, will_be_paused & !will_step & !self.ended)
    }

    /// Follows the writes to one register of the core's, so that no program needs an instruction to tell its exit code.
    /// Returns what EXIT_FROM reads as, and the registers whose OR is the exit code.
    fn exit_code(&self, advances: Bits<'m>, launching: Bits<'m>) -> (Bits<'m>, Vec<Bits<'m>>) {
        let Self { generator, module, reset, request, .. } = *self;
        module.section("The exit code. It follows the register's writes by a cycle, to stay off their path.");
        let files: Vec<_> = generator.scalar_files().collect();
        let widest = files.iter().map(|&file| register_bits(generator.machine, file)).max().unwrap_or(0);
        let sets = self.sets(Register::EXIT_FROM);
        let index = module.register("exit_index", request.data.resize(widest.clamp(1, FILE_SHIFT)), sets, reset);
        let number_bits = index_bits(files.len() as u64 + 1).clamp(1, HOST_BITS - FILE_SHIFT);
        let number = module.register("exit_file", request.data.slice(FILE_SHIFT, number_bits), sets, reset);

        let (advanced, mut writes) = (self.delayed("advanced", advances), Vec::new());
        for (&file, place) in files.iter().zip(1..) {
            for (load, written, data) in generator.write_pins(file) {
                let staged = |pin: &Pin| self.staged(format!("last_{}", pin.formal), self.inner(pin));
                let written = written.map_or(index.like(0), |pin| staged(&pin).resize(index.width));
                let is_watched = staged(&load) & number.equals(number.like(place)) & written.equals(index);
                writes.push((file, advanced & is_watched, staged(&data).resize(HOST_BITS)));
            }
        }
        // Each port has a register, and only that of the last writer is not zero. That takes no multiplexer.
        let mut codes = Vec::new();
        for (port, &(file, is_written, value)) in writes.iter().enumerate() {
            let rivals = writes.iter().enumerate().filter(|&(other, it)| it.0 == file && other != port);
            let loses = module.any_of(rivals.map(|(other, it)| if other > port { it.1 } else { it.1 & !is_written }));
            codes.push(module.register("exit_code", value, is_written, reset | launching | loses));
        }
        (number.above(index.resize(FILE_SHIFT)), codes)
    }
}
