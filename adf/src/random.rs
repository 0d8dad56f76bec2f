//! Random machines that can run C, for property tests and fuzzers.
//!
//! A machine is drawn with whatever connections chance gives it, and then the few routes that C cannot do without are
//! added: every port reaches, or is reached from, some file of words; those files can copy to each other in a ring;
//! constants reach a register, an adder and the program counter; and a jump can be made conditional.

use fastrand::Rng;

use crate::edit::Signature;
use crate::model::*;

const WORD: u32 = 32;

/// A valid machine that can run C and print. The same seed gives the same machine within one version of tram.
///
/// Machines differ in byte order, buses, register files, connectivity, shared sockets, short and long immediates,
/// delay slots, guard latency, the way they branch, trigger operands, latencies, resources and operations.
pub fn random_machine(seed: u64) -> Machine {
    let mut rng = Rng::with_seed(seed);
    let machine = Machine { little_endian: rng.u32(..4) > 0, ..Machine::default() };
    let mut builder = Builder { rng, machine };
    builder.add_buses();
    builder.add_function_units();
    let words = builder.add_word_files();
    let control = builder.add_control_unit();
    let flags = builder.add_conditions(control);
    builder.add_immediates();
    builder.share_sockets();
    builder.connect_at_random();
    builder.add_needed_routes(&words, flags);
    builder.machine
}

struct Builder {
    rng: Rng,
    machine: Machine,
}

/// Names of operations, with the widths of their inputs and outputs.
type Group = (&'static str, &'static [u32], &'static [u32]);

const fn unary(names: &'static str) -> Group {
    (names, &[WORD], &[WORD])
}

const fn binary(names: &'static str) -> Group {
    (names, &[WORD, WORD], &[WORD])
}

const OPTIONAL: [Group; 10] = [
    binary("rotl rotr"),
    unary("sxqw sxhw"),
    binary("ne ge geu lt ltu le leu"),
    binary("min max minu maxu"),
    unary("neg abs not"),
    binary("andn shl1add shl2add"),
    unary("shl1_32 shl4_32 shr4_32 shru8_32"),
    ("select", &[WORD, WORD, WORD], &[WORD]),
    ("addsub", &[WORD, WORD], &[WORD, WORD]),
    ("mac", &[WORD, WORD, WORD], &[WORD]),
];

impl Builder {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn word_buses(&self) -> Vec<BusId> {
        self.machine.buses.indices().filter(|&bus| self.machine.buses[bus].width == WORD).collect()
    }

    fn add_buses(&mut self) {
        let count = if self.chance(6) { self.rng.u32(9..=31) } else { self.pick(&[1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8]) };
        for _ in 0..count {
            self.machine.add_bus("B1");
        }
        if self.chance(12) {
            let bus = self.machine.add_bus("narrow");
            self.machine.buses[bus].width = self.pick(&[1, 8, 16]);
        }
    }

    fn add_function_units(&mut self) {
        let most = 1 + self.machine.buses.len().min(6) / 2;
        let alus: Vec<UnitId> = (0..self.rng.usize(1..=most)).map(|_| self.machine.add_unit("ALU1")).collect();
        let shifts = if self.chance(70) { binary("shl shr shru") } else { unary("shr1_32 shru1_32") };
        for group in [binary("add sub"), binary("and ior xor"), binary("eq gt gtu"), shifts] {
            let home = self.pick(&alus);
            for &alu in &alus {
                if alu == home || self.chance(50) {
                    self.add_group(alu, group, 2);
                }
            }
        }
        for group in OPTIONAL {
            if self.chance(25) {
                let alu = self.pick(&alus);
                self.add_group(alu, group, 3);
            }
        }
        for &alu in &alus {
            if self.machine.units[alu].operations.is_empty() {
                self.add_group(alu, binary("add"), 1);
            }
        }

        let multiplies = if self.chance(30) { "mul mulhi mulhiu" } else { "mul" };
        let extras: [(&str, u32, &[Group]); 3] = [
            ("MUL", 60, &[binary(multiplies)]),
            ("DIV", 15, &[binary("div divu mod modu")]),
            ("FPU", 10, &[binary("addf subf mulf eqf gtf"), unary("cif cfi")]),
        ];
        for (name, percent, groups) in extras {
            if self.chance(percent) {
                let unit = self.machine.add_unit(name);
                groups.iter().for_each(|&group| self.add_group(unit, group, 5));
            }
        }
        self.add_memory();
        let io = self.machine.add_unit("IO");
        let width: &[u32] = if self.chance(50) { &[8] } else { &[WORD] };
        self.add_group(io, ("stdout", width, &[]), 1);
    }

    fn add_memory(&mut self) {
        let bits = self.rng.u32(20..=24);
        let data = self.machine.add_space("data", (1 << bits) - 1);
        self.machine.spaces[data].min_address = self.pick(&[0, 0, 0, 4096]);
        let [word, signed, unsigned, stores] = if self.machine.little_endian {
            ["ld32", "ld8 ld16", "ldu8 ldu16", "st8 st16 st32"]
        } else {
            ["ldw", "ldq ldh", "ldqu ldhu", "stq sth stw"]
        };
        let all = [word, signed, unsigned];
        let loads = self.pick::<&[&'static str]>(&[&all, &all, &all, &all[..2], &[word, unsigned], &all[..1]]).to_vec();
        for _ in 0..self.pick(&[1, 1, 1, 2]) {
            let unit = self.machine.add_unit("LSU1");
            self.machine.units[unit].space = Some(data);
            loads.iter().for_each(|&names| self.add_group(unit, unary(names), 4));
            self.add_group(unit, (stores, &[WORD, WORD], &[]), 1);
        }
    }

    /// Adds operations that have one latency, one trigger operand and one use of resources.
    fn add_group(&mut self, unit: UnitId, (names, inputs, outputs): Group, most_latency: u32) {
        let latency = if self.chance(50) { self.rng.u32(1..=most_latency) } else { most_latency.div_ceil(2) };
        let trigger_operand = self.rng.u32(1..=inputs.len() as u32);
        let in_control = self.machine.units[unit].control.is_some();
        let held = (!in_control && self.chance(15)).then(|| self.rng.u32(1..=latency + 3));
        let slow_read = latency > 1 && self.chance(8);
        for name in names.split(' ') {
            let added = self.machine.add_operation(unit, &Signature::new(name, inputs, outputs, latency));
            let id = added.expect("each group goes into a unit once");
            let trigger = self.machine.units[unit].trigger_port().expect("adding an operation makes a trigger");
            let operation = &mut self.machine.units[unit].operations[id];
            operation.bind(trigger_operand, trigger);
            operation.resources.extend(held.map(|cycles| Usage { of: "stage".to_owned(), start: 0, cycles }));
            for read in operation.reads.iter_mut().filter(|read| slow_read && read.of != trigger_operand) {
                read.cycles = 2;
            }
        }
    }

    fn add_word_files(&mut self) -> Vec<FileId> {
        let total: u32 = if self.chance(5) { 500 } else { self.pick(&[5, 6, 8, 12, 16, 16, 24, 32, 32, 64]) };
        let count = self.pick(&[1, 1, 1, 2, 2, 3, 4, 8]).min(total / 2);
        let add = |index| {
            let file = self.machine.add_register_file("RF1", total / count + u32::from(index < total % count), WORD);
            for direction in [Direction::Input, Direction::Output, Direction::Output] {
                if self.chance(35) {
                    self.machine.add_file_port(file, direction);
                }
            }
            if self.chance(5) {
                self.machine.files[file].size += 1;
                self.machine.files[file].zero_register = true;
            }
            file
        };
        (0..count).map(add).collect()
    }

    fn add_control_unit(&mut self) -> UnitId {
        let delay_slots = self.pick(&[0, 1, 2, 2, 3, 3, 5]);
        let unit = self.machine.add_control_unit("GCU", delay_slots).expect("there is none yet");
        let guard_latency = self.pick(&[0, 1, 1, 1, 2]);
        self.machine.units[unit].space = Some(self.machine.add_space("instructions", (1 << 22) - 1));
        self.machine.units[unit].control.iter_mut().for_each(|control| control.guard_latency = guard_latency);
        if self.chance(15) {
            self.add_group(unit, ("hwloop", &[WORD, WORD], &[]), 1);
        }
        unit
    }

    /// Gives the machine a way to branch, and returns the file of guard registers if it has one. The first bus gets
    /// every guard.
    fn add_conditions(&mut self, control: UnitId) -> Option<FileId> {
        let style = self.rng.u32(..10);
        let mut flags = None;
        let sources: Vec<Endpoint> = if style < 6 {
            let (size, width) = (self.rng.u32(1..=4), self.pick(&[1, 1, 1, WORD]));
            let file = *flags.insert(self.machine.add_register_file("BOOL", size, width));
            let immediate = self.machine.control().is_some_and(|control| control.guard_latency == 0);
            self.machine.files[file].guard_latency = u32::from(immediate || self.chance(15));
            (0..size).map(|index| Endpoint::Register(file, index)).collect()
        } else if style < 8 {
            let units = ["eq", "gt", "gtu", "and", "ior"].into_iter().flat_map(|name| self.machine.units_with(name));
            let result = |(unit, id): (UnitId, OperationId)| self.machine.units[unit].operations[id].port(3);
            units.filter_map(|found| Some(Endpoint::Port(found.0, result(found)?))).collect()
        } else {
            Vec::new()
        };
        for bus in self.machine.buses.indices() {
            if bus == 0usize || self.chance(70) {
                sources.iter().for_each(|&source| self.machine.add_guards(bus, source));
            }
        }
        if sources.is_empty() || self.chance(10) {
            self.add_group(control, ("bnz1 bz1", &[WORD, WORD], &[]), 1);
            if self.chance(40) {
                self.add_group(control, ("beq bne bgt bge bgtu bgeu", &[WORD, WORD, WORD], &[]), 1);
            }
        }
        flags
    }

    /// The first bus always has a short immediate. Without long immediates it is wide enough for any jump target.
    fn add_immediates(&mut self) {
        let (full, long) = (self.chance(30), self.chance(65));
        for id in self.machine.buses.indices() {
            let width = match (full, id == 0usize) {
                (true, _) => WORD,
                (false, true) if long => self.rng.u32(3..=16),
                (false, true) => self.rng.u32(23..=WORD),
                (false, false) => self.rng.u32(0..=16),
            };
            let extension = self.pick(&[Extension::Sign, Extension::Zero]);
            let bus = &mut self.machine.buses[id];
            (bus.immediate_width, bus.immediate_extension) = (width.min(bus.width), extension);
        }
        for _ in 0..if long { self.pick(&[1, 1, 1, 2]) } else { 0 } {
            let size = self.rng.u32(1..=3);
            let unit = self.machine.add_immediate_unit("IU1", size, WORD);
            self.machine.files[unit].immediate = Some(self.pick(&[Extension::Sign, Extension::Zero]));
            if self.chance(40) {
                let width = self.rng.u32(8..=20);
                self.add_template(unit, width);
            }
            self.add_template(unit, WORD);
        }
    }

    fn add_template(&mut self, unit: FileId, width: u32) {
        let mut fields: Vec<Field> = self.word_buses().into_iter().map(Field::Bus).collect();
        self.rng.shuffle(&mut fields);
        if self.chance(25) {
            fields.insert(0, Field::Slot(self.machine.add_immediate_slot("IMM1")));
        }
        let count = self.rng.u32(1..=3).min(fields.len() as u32);
        let slots = (0..count).zip(fields).map(|(index, field)| TemplateSlot {
            field,
            width: width / count + u32::from(index < width % count),
            destination: Some(unit),
        });
        self.machine.add_template("long1", slots.collect());
    }

    /// Lets a few ports of different function units share a socket.
    fn share_sockets(&mut self) {
        let units: Vec<UnitId> = self.machine.units.indices().take(self.machine.units.len() - 1).collect();
        for _ in 0..self.pick(&[0, 0, 0, 2, 6]) {
            let [a, b] = [(); 2].map(|()| {
                let unit = self.pick(&units);
                (unit, PortId::new(self.rng.usize(..self.machine.units[unit].ports.len())))
            });
            let [kept, dropped] = [a, b].map(|(unit, port)| self.machine.units[unit].ports[port].sockets[0]);
            let alike = self.machine.sockets[kept].direction == self.machine.sockets[dropped].direction;
            let users = self.machine.socket_users();
            if a.0 != b.0 && alike && users[kept].len() == 1 && users[dropped].len() == 1 {
                self.machine.units[b.0].ports[b.1].sockets[0] = kept;
                self.machine.remove(Part::Socket(dropped));
            }
        }
    }

    fn connect_at_random(&mut self) {
        let percent = self.pick(&[100, 100, 70, 40, 15, 0]);
        let buses = self.word_buses();
        self.machine.connect_fully();
        self.machine.keep_connections(|_, _| self.rng.u32(..100) < percent);
        for socket in self.machine.sockets.indices() {
            if self.machine.sockets[socket].connections.is_empty() {
                let bus = self.pick(&buses);
                self.machine.connect(socket, bus);
            }
        }
    }

    fn add_needed_routes(&mut self, words: &[FileId], flags: Option<FileId>) {
        let words: Vec<Endpoint> = words.iter().map(|&file| Endpoint::Register(file, 0)).collect();
        for (index, &file) in words.iter().enumerate() {
            self.route(file, file);
            self.route(file, words[(index + 1) % words.len()]);
        }
        let machine = &self.machine;
        let ports = machine.units.iter_enumerated();
        let ports = ports.flat_map(|(id, unit)| unit.ports.indices().map(move |port| Endpoint::Port(id, port)));
        let others = machine.files.indices().map(|file| Endpoint::Register(file, 0));
        for endpoint in ports.chain(others.filter(|file| !words.contains(file))).collect::<Vec<_>>() {
            let file = self.pick(&words);
            if self.machine.sockets_of(endpoint, Direction::Input).next().is_some() {
                self.route(file, endpoint);
            }
            if self.machine.sockets_of(endpoint, Direction::Output).next().is_some() {
                self.route(endpoint, file);
            }
        }

        let machine = &self.machine;
        let operand = |name, number| {
            let (unit, id) = machine.units_with(name).next().expect("every machine has the operation");
            Endpoint::Port(unit, machine.units[unit].operations[id].port(number).expect("its operands are bound"))
        };
        let (pc, addend) = (operand("jump", 1), operand("add", 2));
        let return_address = machine.return_address().expect("the control unit has one");
        let first = BusId::new(0);
        for endpoint in [words[0], addend, pc].into_iter().chain(flags.map(|file| Endpoint::Register(file, 0))) {
            self.touch(endpoint, Direction::Input, first);
        }
        self.touch(words[0], Direction::Output, first);
        self.route(return_address, pc);
    }

    /// Makes sure that one move can carry a word from the source to the destination.
    fn route(&mut self, source: Endpoint, destination: Endpoint) {
        if !self.machine.buses_between(source, destination).any(|bus| self.machine.buses[bus].width == WORD) {
            let bus = self.pick(&self.word_buses());
            self.touch(source, Direction::Output, bus);
            self.touch(destination, Direction::Input, bus);
        }
    }

    fn touch(&mut self, endpoint: Endpoint, direction: Direction, bus: BusId) {
        if !self.machine.is_connected(endpoint, direction, bus) {
            let socket = self.pick(&self.machine.sockets_of(endpoint, direction).collect::<Vec<_>>());
            self.machine.connect(socket, bus);
        }
    }
}
