//! Banks and cells, the choice of the core, and which registers are kept back as relays.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_adf::{Direction, Endpoint, FileId, FileKind, Machine, SocketId};
use tram_ir::Type;
use tram_osal::OpId;

use super::{
    BankId, Buses, CellId, ClassId, Control, Files, Immediates, Operation, RegisterClass, Registers, WORD_BITS, members,
};

/// Cells that share their sockets.
pub struct Bank {
    pub width: u32,
    pub reads: Vec<Socket>,
    pub writes: Vec<Socket>,
    pub read_buses: Buses,
    pub write_buses: Buses,
    /// A port of a unit; reading one costs no register-file port.
    pub is_port: bool,
    /// A port that holds its value for one cycle only.
    pub transient: bool,
    /// In a core file, its allocatable registers.
    pub registers: Registers,
    /// In a core file, their class.
    pub class: Option<ClassId>,
    /// In a relay, the register that is kept back.
    pub scratch: Option<CellId>,
    first: Endpoint,
}

#[derive(Clone, Copy)]
pub struct Socket {
    pub id: SocketId,
    pub buses: Buses,
}

pub struct Cell {
    pub endpoint: Endpoint,
    pub bank: BankId,
    /// Its place in [`super::Target::registers`].
    pub register: Option<u8>,
    /// The buses that it can guard, as it is and inverted.
    pub guards: [Buses; 2],
    /// How many cycles later than a read a guard sees it.
    pub guard_delay: i32,
    /// Whether what it holds can be brought back to the core.
    pub returns: bool,
}

pub(super) struct Storage<'a> {
    machine: &'a Machine,
    pub banks: IndexVec<BankId, Bank>,
    pub cells: IndexVec<CellId, Cell>,
    pub files: Vec<BankId>,
    pub registers: Vec<CellId>,
    pub relays: Files,
    pub buses_carrying: [Buses; WORD_BITS as usize + 1],
    /// The buses that a core file can drive, and those from which one can be written.
    pub from_core: Buses,
    pub to_core: Buses,
    by_endpoint: FxHashMap<Endpoint, CellId>,
}

/// Immediate units gain nothing from more registers than this.
const IMMEDIATE_REGISTERS: u32 = 8;

pub(super) fn distance<'b>(
    relays: impl Iterator<Item = &'b Bank> + Clone,
    wide: Buses,
    from: Buses,
    to: Buses,
) -> Option<u32> {
    let (mut reached, mut moves) = (from, 1);
    while reached & to == 0 {
        let written = relays.clone().filter(|relay| relay.write_buses & reached & wide != 0);
        let further = written.fold(reached, |further, relay| further | relay.read_buses);
        if further == reached {
            return None;
        }
        (reached, moves) = (further, moves + 1);
    }
    Some(moves)
}

pub(super) fn bus_set(machine: &Machine, includes: impl Fn(tram_adf::BusId) -> bool) -> Buses {
    let usable = machine.buses.indices().take(Buses::BITS as usize);
    usable.filter(|&bus| includes(bus)).fold(0, |set, bus| set | 1 << bus.index())
}

impl<'a> Storage<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let mut storage = Self {
            machine,
            banks: IndexVec::new(),
            cells: IndexVec::new(),
            files: Vec::new(),
            registers: Vec::new(),
            relays: 0,
            buses_carrying: std::array::from_fn(|bits| bus_set(machine, |bus| machine.buses[bus].width >= bits as u32)),
            from_core: 0,
            to_core: 0,
            by_endpoint: FxHashMap::default(),
        };
        // A file's bank has the file's index.
        for file in machine.files.indices() {
            storage.add_bank(Endpoint::Register(file, 0), false);
        }
        storage.choose_core();
        for (id, file) in machine.files.iter_enumerated().filter(|(_, file)| file.is_immediate()) {
            (0..file.size.min(IMMEDIATE_REGISTERS)).for_each(|index| _ = storage.register(id, index));
        }
        for (id, unit) in machine.units.iter_enumerated() {
            for (port, details) in unit.ports.iter_enumerated() {
                let bank = storage.add_bank(Endpoint::Port(id, port), details.no_register);
                storage.add_cell(Endpoint::Port(id, port), bank);
            }
        }
        storage
    }

    pub fn wide(&self) -> Buses {
        self.buses_carrying[WORD_BITS as usize]
    }

    pub fn cell(&self, endpoint: Endpoint) -> Option<CellId> {
        self.by_endpoint.get(&endpoint).copied()
    }

    pub fn bank_of(&self, cell: CellId) -> &Bank {
        &self.banks[self.cells[cell].bank]
    }

    pub fn file_bank(&self, file: FileId) -> &Bank {
        &self.banks[file.index()]
    }

    /// The cell of a register, which is made on first use because files can be huge.
    pub fn register(&mut self, file: FileId, index: u32) -> CellId {
        let endpoint = Endpoint::Register(file, index);
        self.cell(endpoint).unwrap_or_else(|| self.add_cell(endpoint, BankId::new(file.index())))
    }

    fn add_bank(&mut self, first: Endpoint, transient: bool) -> BankId {
        let machine = self.machine;
        let sockets = |direction| {
            let socket = |id| Socket { id, buses: bus_set(machine, |bus| machine.sockets[id].touches(bus)) };
            let mut sockets: Vec<_> = machine.sockets_of(first, direction).map(socket).collect();
            // Taking the least connected first leaves the others for moves that need them.
            sockets.sort_by_key(|socket| socket.buses.count_ones());
            (sockets.iter().fold(0, |buses, socket| buses | socket.buses), sockets)
        };
        let ((read_buses, reads), (write_buses, writes)) = (sockets(Direction::Output), sockets(Direction::Input));
        let (width, is_port) = (machine.width(first), matches!(first, Endpoint::Port(..)));
        let (registers, scratch) = (0, None);
        self.banks.push(Bank {
            width,
            reads,
            writes,
            read_buses,
            write_buses,
            is_port,
            transient,
            registers,
            class: None,
            scratch,
            first,
        })
    }

    fn add_cell(&mut self, endpoint: Endpoint, bank: BankId) -> CellId {
        let machine = self.machine;
        let guards = [false, true].map(|inverted| {
            bus_set(machine, |bus| machine.buses[bus].has_guard(tram_adf::Condition { source: endpoint, inverted }))
        });
        let guard_delay = machine.guard_delay(endpoint).min(1 << 16) as i32;
        let returns = self.banks[bank].read_buses & self.to_core != 0;
        let cell = self.cells.push(Cell { endpoint, bank, register: None, guards, guard_delay, returns });
        self.by_endpoint.insert(endpoint, cell);
        cell
    }

    fn distance(&self, relays: &[BankId], from: Buses, to: Buses) -> Option<u32> {
        distance(relays.iter().map(|&relay| &self.banks[relay]), self.wide(), from, to)
    }

    /// The files that may hold words, connected or not.
    pub fn word_files(&self) -> impl Iterator<Item = FileId> {
        let suits = |file: &tram_adf::RegisterFile| {
            file.width >= WORD_BITS && !file.is_immediate() && file.kind != FileKind::Reserved
        };
        self.machine.files.iter_enumerated().filter(move |(_, file)| suits(file)).map(|(id, _)| id)
    }

    /// How many ports of units a file is directly linked with.
    fn links(&self, file: BankId) -> usize {
        let machine = self.machine;
        let ports = machine.units.iter().flat_map(|unit| &unit.ports).flat_map(|port| &port.sockets);
        let linked = |socket: &tram_adf::Socket| {
            let bank = &self.banks[file];
            let buses = if socket.direction == Direction::Input { bank.read_buses } else { bank.write_buses };
            bus_set(machine, |bus| socket.touches(bus)) & buses != 0
        };
        ports.filter(|&&socket| linked(&machine.sockets[socket])).count()
    }

    /// The best linked set of files in which each can copy to all, itself included.
    fn choose_core(&mut self) {
        let mut all: Vec<_> = self.word_files().map(|file| BankId::new(file.index())).collect();
        let links: FxHashMap<_, _> = all.iter().map(|&file| (file, self.links(file))).collect();
        all.sort_by_key(|file| std::cmp::Reverse(links[file]));
        all.truncate(Files::BITS as usize);
        let reaches = |from: BankId, to: BankId| {
            self.distance(&all, self.banks[from].read_buses, self.banks[to].write_buses & self.wide()).is_some()
        };
        let component = |&file: &BankId| -> Vec<_> {
            all.iter().copied().filter(|&other| reaches(file, other) && reaches(other, file)).collect()
        };
        let best =
            all.iter().rev().map(component).max_by_key(|files| files.iter().map(|file| links[file]).sum::<usize>());
        self.files = best.unwrap_or_default();
        for &file in &self.files {
            self.from_core |= self.banks[file].read_buses;
            self.to_core |= self.banks[file].write_buses;
        }
    }

    /// Keeps back the fewest scratch registers that route everything, and offers the rest for allocation.
    pub fn choose_registers(
        &mut self,
        operations: &BTreeMap<OpId, Operation>,
        immediates: &Immediates,
        control: &Control,
    ) {
        let routes = self.needed_routes(operations, immediates, control);
        let mut relays = self.files.clone();
        for &file in self.files.iter().rev() {
            let others: Vec<_> = relays.iter().copied().filter(|&relay| relay != file).collect();
            if routes.iter().all(|&(from, to)| self.distance(&others, from, to).is_some()) {
                relays = others;
            }
        }
        let mut free: Vec<_> = self.files.iter().map(|&file| self.free_registers(file)).collect();
        for (position, free) in free.iter_mut().enumerate() {
            let bank = self.files[position];
            if let Some((file, index)) = free.pop_if(|_| relays.contains(&bank)) {
                self.banks[bank].scratch = Some(self.register(file, index));
                self.relays |= 1 << position;
            }
        }
        // Dealing from the files in turn spreads the first registers over all their ports.
        let dealt = (0..Registers::BITS as usize).flat_map(|turn| free.iter().filter_map(move |file| file.get(turn)));
        for (position, &(file, index)) in dealt.take(Registers::BITS as usize).enumerate() {
            let cell = self.register(file, index);
            self.cells[cell].register = Some(position as u8);
            self.banks[self.cells[cell].bank].registers |= 1 << position;
            self.registers.push(cell);
        }
    }

    /// Makes the class of words from the core and the registers that were chosen in it.
    pub fn class_of_core(&mut self, load: OpId, store: OpId) -> RegisterClass {
        let mut class = RegisterClass { ty: Type::WORD, registers: 0, files: 0, buses: self.wide(), load, store };
        for (position, &file) in self.files.iter().enumerate() {
            self.banks[file].class = Some(ClassId::WORDS);
            class.registers |= self.banks[file].registers;
            class.files |= 1 << position;
        }
        class
    }

    fn free_registers(&self, bank: BankId) -> Vec<(FileId, u32)> {
        let Endpoint::Register(id, _) = self.banks[bank].first else { return Vec::new() };
        let file = &self.machine.files[id];
        let untaken =
            (u32::from(file.zero_register)..file.size).filter(|&at| self.cell(Endpoint::Register(id, at)).is_none());
        untaken.take(Registers::BITS as usize + 1).map(|index| (id, index)).collect()
    }

    /// Every pair of a source's buses and a destination's buses that the scheduler may have to join.
    fn needed_routes(
        &self,
        operations: &BTreeMap<OpId, Operation>,
        immediates: &Immediates,
        control: &Control,
    ) -> Vec<(Buses, Buses)> {
        let files = || self.files.iter().map(|&file| &self.banks[file]);
        let bindings = || operations.values().flat_map(|operation| &operation.bindings);
        let guards = || control.guard_registers.iter().map(|&cell| self.bank_of(cell));
        let outputs = bindings().flat_map(|binding| &binding.outputs).map(|output| self.bank_of(output.cell));
        let link = control.return_address.map(|cell| self.bank_of(cell));
        let mut sources: Vec<_> =
            files().chain(outputs).chain(guards()).chain(link).map(|bank| bank.read_buses).collect();
        sources.extend(immediates.ranges().map(|range| immediates.buses_for(range)));
        let mut destinations: Vec<_> = files().map(|bank| bank.write_buses & self.wide()).collect();
        destinations.extend(guards().chain(link).map(|bank| bank.write_buses));
        for input in bindings().flat_map(|binding| &binding.inputs) {
            destinations.push(self.bank_of(input.cell).write_buses & self.buses_carrying[input.bits as usize]);
        }
        for guarded in members(3u8).filter_map(|polarity| control.guard_buses(self, polarity)) {
            destinations.extend(destinations.clone().into_iter().map(|buses| buses & guarded));
        }
        for list in [&mut sources, &mut destinations] {
            list.sort_unstable();
            list.dedup();
        }
        let pairs = sources.iter().flat_map(|&from| destinations.iter().map(move |&to| (from, to)));
        pairs.filter(|&(from, to)| self.distance(&self.files, from, to).is_some_and(|moves| moves > 1)).collect()
    }
}
