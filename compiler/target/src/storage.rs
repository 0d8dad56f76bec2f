//! Banks and cells, the choice of the core of each register class, and which registers are kept back as relays.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_adf::{Direction, Endpoint, FileId, FileKind, Machine, SocketId};
use tram_ir::Type;
use tram_osal::OpId;

use super::{
    BankId, Buses, CellId, ClassId, Control, Files, Immediates, Memory, Operation, RegisterClass, Registers, members,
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

/// Files of one width that can all copy to one another.
#[derive(Default)]
pub(super) struct Core {
    pub bits: u32,
    /// The best connected first.
    pub files: Vec<BankId>,
    /// The buses that carry a whole register.
    pub buses: Buses,
    /// The buses that a file can drive, and those from which one can be written.
    pub from: Buses,
    pub to: Buses,
}

pub(super) struct Storage<'a> {
    machine: &'a Machine,
    pub word_bits: u32,
    pub banks: IndexVec<BankId, Bank>,
    pub cells: IndexVec<CellId, Cell>,
    pub cores: IndexVec<ClassId, Core>,
    /// Those of all cores, in their order.
    pub files: Vec<BankId>,
    pub registers: Vec<CellId>,
    pub relays: Files,
    /// By number of bits, up to the widest core's.
    pub buses_carrying: Vec<Buses>,
    by_endpoint: FxHashMap<Endpoint, CellId>,
}

/// However many registers there are for wider values, words may have so many.
const WORD_REGISTERS: usize = 64;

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

/// The files that may hold so many bits, connected or not.
pub(super) fn usable_files(machine: &Machine, bits: u32) -> impl Iterator<Item = FileId> {
    let suits = move |file: &tram_adf::RegisterFile| {
        file.width >= bits && !file.is_immediate() && file.kind != FileKind::Reserved
    };
    machine.files.iter_enumerated().filter(move |(_, file)| suits(file)).map(|(id, _)| id)
}

/// A bus that no socket and no template touches is left out, so that it changes no estimate.
pub(super) fn bus_set(machine: &Machine, includes: impl Fn(tram_adf::BusId) -> bool) -> Buses {
    let usable = machine.buses.indices().take(Buses::BITS as usize);
    let is_used = |bus| {
        machine.sockets.iter().any(|socket| socket.touches(bus))
            || machine.templates.iter().any(|template| template.occupies(bus))
    };
    usable.filter(|&bus| includes(bus) && is_used(bus)).fold(0, |set, bus| set | 1 << bus.index())
}

impl<'a> Storage<'a> {
    /// The files of these widths, which rise, are for what is wider than a word. One that has no core is left out.
    pub fn new(machine: &'a Machine, widths: &[u32]) -> Self {
        let word_bits = super::word_bits(machine);
        let carrying = |bits| bus_set(machine, |bus| machine.buses[bus].width >= bits);
        let mut storage = Self {
            machine,
            word_bits,
            banks: IndexVec::new(),
            cells: IndexVec::new(),
            cores: IndexVec::new(),
            files: Vec::new(),
            registers: Vec::new(),
            relays: 0,
            buses_carrying: (0..=widths.last().copied().unwrap_or(word_bits)).map(carrying).collect(),
            by_endpoint: FxHashMap::default(),
        };
        // A file's bank has the file's index.
        for file in machine.files.indices() {
            storage.add_bank(Endpoint::Register(file, 0), false);
        }
        let is_for_words = |file: &FileId| !widths.contains(&machine.files[*file].width);
        storage.add_core(word_bits, usable_files(machine, word_bits).filter(is_for_words), widths.len());
        for (index, &bits) in widths.iter().enumerate() {
            let files = usable_files(machine, bits).filter(|&file| machine.files[file].width == bits);
            storage.add_core(bits, files, widths.len() - index - 1);
            storage.cores.raw.pop_if(|core| core.files.is_empty());
        }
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

    pub fn words(&self) -> &Core {
        &self.cores[ClassId::WORDS]
    }

    /// The narrowest core that holds so many bits.
    pub fn class_for(&self, bits: u32) -> Option<ClassId> {
        self.cores.position(|core| core.bits >= bits)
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
        let returns = self.banks[bank].class.is_some() || self.banks[bank].read_buses & self.words().to != 0;
        let cell = self.cells.push(Cell { endpoint, bank, register: None, guards, guard_delay, returns });
        self.by_endpoint.insert(endpoint, cell);
        cell
    }

    fn distance(&self, relays: &[BankId], wide: Buses, from: Buses, to: Buses) -> Option<u32> {
        distance(relays.iter().map(|&relay| &self.banks[relay]), wide, from, to)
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

    /// Adds the best linked set of files in which each can copy to all, itself included. It leaves room for a file of
    /// each `later` core.
    fn add_core(&mut self, bits: u32, files: impl Iterator<Item = FileId>, later: usize) {
        let mut all: Vec<_> = files.map(|file| BankId::new(file.index())).collect();
        let links: FxHashMap<_, _> = all.iter().map(|&file| (file, self.links(file))).collect();
        all.sort_by_key(|file| std::cmp::Reverse(links[file]));
        all.truncate(Files::BITS as usize - self.files.len() - later);
        let buses = self.buses_carrying[bits as usize];
        let reaches = |from: BankId, to: BankId| {
            self.distance(&all, buses, self.banks[from].read_buses, self.banks[to].write_buses & buses).is_some()
        };
        let component = |&file: &BankId| -> Vec<_> {
            all.iter().copied().filter(|&other| reaches(file, other) && reaches(other, file)).collect()
        };
        // Words must reach the control unit. Vector files that are no class may have more links, and yet not do that.
        let machine = self.machine;
        let jumps =
            machine.control_unit().and_then(|unit| Some(Endpoint::Port(unit, machine.units[unit].trigger_port()?)));
        let jumps = jumps.filter(|_| self.cores.is_empty());
        let jumps = bus_set(machine, |bus| jumps.is_some_and(|port| machine.is_connected(port, Direction::Input, bus)));
        let merit = |files: &Vec<BankId>| {
            let can_jump = files.iter().any(|&file| self.banks[file].read_buses & jumps != 0);
            (can_jump, files.iter().map(|file| links[file]).sum::<usize>())
        };
        let best = all.iter().rev().map(component).max_by_key(merit);
        let mut core = Core { bits, files: best.unwrap_or_default(), buses, from: 0, to: 0 };
        for &file in &core.files {
            core.from |= self.banks[file].read_buses;
            core.to |= self.banks[file].write_buses;
            self.banks[file].class = Some(self.cores.next_idx());
        }
        self.files.extend(&core.files);
        self.cores.push(core);
    }

    /// Keeps back the fewest scratch registers that route everything, and offers the rest for allocation.
    pub fn choose_registers(
        &mut self,
        operations: &BTreeMap<OpId, Operation>,
        immediates: &Immediates,
        control: &Control,
    ) {
        let mut dealt: Vec<Vec<_>> = Vec::new();
        for class in self.cores.indices() {
            let relays = self.choose_relays(class, &self.needed_routes(class, operations, immediates, control));
            let mut free = Vec::new();
            for (position, bank) in self.files.clone().into_iter().enumerate() {
                if self.banks[bank].class != Some(class) {
                    continue;
                }
                let mut own = self.free_registers(bank);
                if let Some((file, index)) = own.pop_if(|_| relays.contains(&bank)) {
                    self.banks[bank].scratch = Some(self.register(file, index));
                    self.relays |= 1 << position;
                }
                free.push(own);
            }
            // Dealing from the files in turn spreads the first registers over all their ports.
            let turns = (0..Registers::BITS as usize).flat_map(|turn| free.iter().filter_map(move |it| it.get(turn)));
            dealt.push(turns.copied().collect());
        }
        let (words, wide) = dealt.split_first_mut().expect("words have a core");
        let share = (Registers::BITS as usize - words.len().min(WORD_REGISTERS)) / wide.len().max(1);
        wide.iter_mut().for_each(|registers| registers.truncate(share));
        words.truncate(Registers::BITS as usize - wide.iter().map(Vec::len).sum::<usize>());
        for (position, (file, index)) in dealt.into_iter().flatten().enumerate() {
            let cell = self.register(file, index);
            self.cells[cell].register = Some(position as u8);
            self.banks[self.cells[cell].bank].registers |= 1 << position;
            self.registers.push(cell);
        }
    }

    fn choose_relays(&self, class: ClassId, routes: &[(Buses, Buses)]) -> Vec<BankId> {
        let core = &self.cores[class];
        let mut relays = core.files.clone();
        for &file in core.files.iter().rev() {
            let others: Vec<_> = relays.iter().copied().filter(|&relay| relay != file).collect();
            if routes.iter().all(|&(from, to)| self.distance(&others, core.buses, from, to).is_some()) {
                relays = others;
            }
        }
        relays
    }

    /// Makes a class from a core and the registers that were chosen in it.
    pub fn class(
        &self,
        id: ClassId,
        control: &Control,
        memory: Memory,
        [load, store]: [OpId; 2],
        align: u32,
    ) -> RegisterClass {
        let core = &self.cores[id];
        let (mut registers, mut files) = (0, 0);
        for (position, &file) in self.files.iter().enumerate().filter(|&(_, &it)| self.banks[it].class == Some(id)) {
            registers |= self.banks[file].registers;
            files |= 1 << position;
        }
        let predicated_buses = control.predicated_buses_of(self, core);
        RegisterClass {
            ty: if core.bits == 64 && id == ClassId::WORDS { Type::LONG } else { Type::holding(core.bits) },
            registers,
            files,
            buses: core.buses,
            predicated_buses,
            can_select: predicated_buses != 0 && (id == ClassId::WORDS || predicated_buses & core.to != 0),
            memory,
            load,
            store,
            align,
        }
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
        class: ClassId,
        operations: &BTreeMap<OpId, Operation>,
        immediates: &Immediates,
        control: &Control,
    ) -> Vec<(Buses, Buses)> {
        let core = &self.cores[class];
        let files = || core.files.iter().map(|&file| &self.banks[file]);
        let bindings = || operations.values().flat_map(|operation| &operation.bindings);
        let outputs = bindings().flat_map(|binding| &binding.outputs).filter(|output| output.class == class);
        let mut sources: Vec<_> =
            files().chain(outputs.map(|it| self.bank_of(it.cell))).map(|it| it.read_buses).collect();
        let mut destinations: Vec<_> = files().map(|bank| bank.write_buses & core.buses).collect();
        if class == ClassId::WORDS {
            for bank in control.guard_registers.iter().chain(&control.return_address).map(|&cell| self.bank_of(cell)) {
                sources.push(bank.read_buses);
                destinations.push(bank.write_buses);
            }
            sources.extend(immediates.ranges().map(|range| immediates.buses_for(range)));
        }
        for input in bindings().flat_map(|binding| &binding.inputs).filter(|input| input.class == class) {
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
        pairs
            .filter(|&(from, to)| self.distance(&core.files, core.buses, from, to).is_some_and(|moves| moves > 1))
            .collect()
    }
}
