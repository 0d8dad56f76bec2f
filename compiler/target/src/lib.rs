//! The machine as the back end sees it: tables built once, with connectivity as bit masks.
//!
//! Everything that holds a value (a register, a port, the return address) is a [`Cell`] of a [`Bank`]. The register
//! files of one width that can all copy to one another are a *core*, and its registers a [`RegisterClass`]. Only
//! operations that can be fed from the cores and whose results can return to them are offered, so any value can always
//! be brought to any operand.

mod binding;
pub mod bits;
mod class;
mod control;
pub mod cost;
mod finding;
mod immediates;
mod meaning;
mod operations;
mod recipe;
mod storage;
mod verdict;
mod wires;

use std::collections::BTreeMap;

use index_vec::IndexVec;
use tram_adf::{Endpoint, Machine, SpaceId};
use tram_osal::{BinaryOp, ByteOrder, OpId, Opset};
use tram_support::{Diagnostic, Diagnostics};

pub use binding::{Binding, Input, Output};
pub use class::{ClassId, Memory, RegisterClass};
pub use control::{Argument, Branch, Control, Test};
pub use finding::{Finding, Findings, inadequate};
pub use immediates::{Immediates, Range, Template};
pub use meaning::{Effects, Meaning};
pub use operations::{Bindings, Operation, Rejection, Shortfall, last_address};
pub use recipe::{Recipe, Source};
pub use storage::{Bank, Cell, Socket};
use tram_ir::{Access, Inst, Operand, Placement, Type};
pub use verdict::with_overrides;

index_vec::define_index_type! {
    /// A register file, an immediate unit or one port of a unit.
    pub struct BankId = u32;
}
index_vec::define_index_type! {
    /// A register or a port.
    pub struct CellId = u32;
}

/// A set of buses. Those past the 64th are not used.
pub type Buses = u64;
/// A set of [`Target::files`].
pub type Files = u32;
/// A set of [`Target::registers`].
pub type Registers = u128;

/// Of a word, unless the machine has 64 bits: see [`Target::word_bits`].
pub const WORD_BITS: u32 = Type::WORD.bits();
/// With the class of words, so many reach from 64 to 1,024 bits and leave some to spare.
pub const MOST_CLASSES: usize = 8;
const WIDEST_CLASS: u32 = 1024;

pub struct Target<'a> {
    pub machine: &'a Machine,
    pub opset: &'a Opset,
    /// 32 or 64: the width of `long`, of pointers and of the first register class.
    pub word_bits: u32,
    pub banks: IndexVec<BankId, Bank>,
    pub cells: IndexVec<CellId, Cell>,
    /// The cores, class by class, and in each the best connected file first.
    pub files: Vec<BankId>,
    /// The registers that may hold values, class by class, and in each in order of preference.
    pub registers: Vec<CellId>,
    /// How they divide by width.
    pub classes: IndexVec<ClassId, RegisterClass>,
    /// The files that keep a register back for copies passing through them.
    pub relays: Files,
    pub immediates: Immediates,
    pub operations: BTreeMap<OpId, Operation>,
    pub control: Control,
    /// The default data space, and the last address of it that the units can reach.
    pub data_space: SpaceId,
    pub last_address: u32,
    pub rejected: Vec<operations::Rejection>,
    /// The operations that the machine lists and the compiler leaves out.
    pub warnings: Diagnostics,
    operations_per_cycle: f32,
    unit_groups: cost::UnitGroups,
    /// By number of bits, the buses that carry as many.
    buses_carrying: Vec<Buses>,
    scalar_buses: Buses,
}

fn word_bits(machine: &Machine) -> u32 {
    if machine.bitness64 { u64::BITS } else { WORD_BITS }
}

/// The widths of the files that are the narrowest to hold some operand that a word does not, rising.
fn wide_widths(machine: &Machine, opset: &Opset) -> Vec<u32> {
    let word_bits = word_bits(machine);
    let widths = |bits| storage::usable_files(machine, bits).map(|file| machine.files[file].width);
    let operations = machine.operation_names().filter_map(|name| opset.find(name));
    let operands = operations.flat_map(|op| binding::operand_bits(opset, op, word_bits));
    let suits = |&width: &u32| {
        let files = storage::usable_files(machine, width).map(|file| &machine.files[file]);
        let registers: usize = files.filter(|file| file.width == width).map(|file| file.size as usize).sum();
        width % word_bits == 0 && width <= WIDEST_CLASS && registers >= verdict::FEWEST_REGISTERS
    };
    let holder = |bits| widths(bits).filter(suits).min();
    let mut wide: Vec<_> = operands.filter(|&bits| bits > word_bits).filter_map(holder).collect();
    wide.sort_unstable();
    wide.dedup();
    // Words come first: if there is no other file, they take the narrowest.
    let is_needed_for_words = widths(word_bits).all(|width| wide.contains(&width));
    wide.into_iter().skip(is_needed_for_words.into()).take(MOST_CLASSES - 1).collect()
}

/// The positions of the set bits, lowest first.
pub fn members(set: impl Into<u128>) -> impl Iterator<Item = usize> + Clone {
    let rest = |set: &u128| Some(set & (set - 1)).filter(|&rest| rest != 0);
    std::iter::successors(Some(set.into()).filter(|&set| set != 0), rest).map(|set| set.trailing_zeros() as usize)
}

impl<'a> Target<'a> {
    /// Fails with every reason why C cannot be compiled for the machine.
    pub fn new(machine: &'a Machine, opset: &'a Opset) -> Result<Self, Findings> {
        opset.admit(machine.operation_names()).map_err(|problems| Findings::from_iter(problems.iter().cloned()))?;
        let data_space = verdict::basics(machine)?;
        let (mut widths, mut unspillable) = (wide_widths(machine, opset), Vec::new());
        // Files that cannot be a class may hold words, which changes what can be offered.
        let (mut storage, mut offered, memories) = loop {
            let storage = storage::Storage::new(machine, &widths);
            let offered = operations::offer(machine, opset, &storage, data_space, &unspillable);
            let (mut kept, mut memories) = (Vec::new(), Vec::new());
            for core in storage.cores.iter().skip(1) {
                match Memory::find(&offered.operations, data_space, &storage, core.bits) {
                    Some(memory) => {
                        kept.push(core.bits);
                        memories.push(memory);
                    }
                    None => unspillable.push(core.bits),
                }
            }
            if kept == widths {
                break (storage, offered, memories);
            }
            widths = kept;
        };
        let immediates = Immediates::new(machine, &storage);
        let control = Control::new(machine, &offered.operations, &mut storage);
        let essentials = verdict::essentials(machine, &storage, &offered, &immediates, control);
        let (control, load_word, store_word) = essentials.map_err(|mut findings| {
            for finding in &mut findings.0 {
                finding.diagnostic = verdict::with_overrides(finding.diagnostic.clone(), machine, opset);
            }
            findings
        })?;
        storage.choose_registers(&offered.operations, &immediates, &control);
        offered.operations.values_mut().for_each(|operation| operation.find_direct_files(&storage));
        let memories = std::iter::once(Memory::Whole { load: load_word, store: store_word }).chain(memories);
        let class = |(id, memory)| {
            let accesses =
                if let Memory::Whole { load, store } = memory { [load, store] } else { [load_word, store_word] };
            let align = accesses.iter().map(|op| offered.operations[op].alignment).fold(1, u32::max);
            storage.class(id, &control, memory, accesses, align)
        };
        let classes: IndexVec<_, _> = storage.cores.indices().zip(memories).map(class).collect();
        let (words, wide) = (storage.words(), classes.iter().skip(1).fold(0, |buses, class| buses | class.buses));
        let scalar_buses = storage.buses_carrying[0] & (!wide | words.from | words.to);
        let add = operations::find(&offered.operations, data_space, Meaning::Binary(BinaryOp::Add));
        let adders = add.map_or(1, |add| offered.operations[&add].bindings.len());
        let mut target = Self {
            machine,
            opset,
            word_bits: storage.word_bits,
            classes,
            scalar_buses,
            operations_per_cycle: cost::operations_per_cycle((words.buses & scalar_buses).count_ones(), adders),
            unit_groups: cost::UnitGroups::default(),
            buses_carrying: storage.buses_carrying,
            banks: storage.banks,
            cells: storage.cells,
            files: storage.files,
            registers: storage.registers,
            relays: storage.relays,
            immediates,
            operations: offered.operations,
            control,
            data_space,
            last_address: offered.last_address,
            rejected: offered.rejected,
            warnings: offered.warnings,
        };
        verdict::enough_registers(&target)?;
        target.unit_groups = cost::UnitGroups::new(&target);
        Ok(target)
    }

    /// The register class that every machine has.
    pub fn words(&self) -> &RegisterClass {
        &self.classes[ClassId::WORDS]
    }

    /// The classes of what is wider than a word, narrowest first.
    pub fn wide_classes(&self) -> &[RegisterClass] {
        &self.classes.raw[1..]
    }

    /// The index and the address of each word of a register that lies in memory from `address` on.
    pub fn words_of(&self, class: &RegisterClass, address: u32) -> impl Iterator<Item = (u32, u32)> + use<> {
        let bytes = self.words().bytes();
        (0..class.bytes() / bytes).map(move |index| (index, address.wrapping_add(index * bytes)))
    }

    /// The word that a number is, read as signed. The back end keeps every constant in this form.
    pub fn wrap(&self, number: i64) -> i64 {
        number << (i64::BITS - self.word_bits) >> (i64::BITS - self.word_bits)
    }

    /// The same word, read as unsigned.
    pub fn unsigned(&self, number: i64) -> u64 {
        number as u64 & u64::MAX >> (u64::BITS - self.word_bits)
    }

    /// The operand for the word that a number is.
    pub fn constant(&self, number: i64) -> Operand {
        Operand::number(self.wrap(number))
    }

    /// Supposes that the machine had one more operation, so that the [cycle model](cost) can price code that uses it.
    ///
    /// One that touches memory runs where words are loaded, and all others share one new unit. The id is in no
    /// operation set and has no bindings, so such code cannot be scheduled.
    pub fn assume_operation(&mut self, effects: Effects, latency: i32) -> OpId {
        let after_last = self.operations.keys().next_back().map_or(0, |last| last.index() + 1);
        let op = OpId::new(after_last.max(self.opset.all_ids().len()));
        self.operations.insert(op, Operation::assumed(effects, latency));
        if effects.touches_memory() {
            self.unit_groups.assume_like(op, self.words().load);
        } else {
            self.unit_groups.assume_on(op, self.machine.units.next_idx());
        }
        op
    }

    pub fn byte_order(&self) -> ByteOrder {
        if self.machine.little_endian { ByteOrder::Little } else { ByteOrder::Big }
    }

    pub fn buses_carrying(&self, bits: u32) -> Buses {
        self.buses_carrying[bits as usize]
    }

    /// All buses but those that only the wide classes use.
    pub fn scalar_buses(&self) -> Buses {
        self.scalar_buses
    }

    /// Whether a short or a long immediate can bring the word anywhere.
    pub fn can_carry(&self, word: i64) -> bool {
        self.immediates.can_carry(Range::only(word))
    }

    /// Whether the immediate field of some bus holds the word.
    pub fn is_short(&self, word: i64) -> bool {
        self.immediates.short_buses(Range::only(word)) != 0
    }

    /// As assembly writes it.
    pub fn cell_name(&self, cell: CellId) -> String {
        self.machine.endpoint_name(self.cells[cell].endpoint)
    }

    /// The cycles from a condition's result until it can guard: a move into a guard register, and that register's delay.
    pub fn guard_time(&self) -> i32 {
        self.control.guard_registers.first().map_or(0, |&cell| 1 + self.cells[cell].guard_delay)
    }

    pub fn bank_of(&self, cell: CellId) -> &Bank {
        &self.banks[self.cells[cell].bank]
    }

    /// The scalar operations that LLVM may choose: those that do on whole words, in space 0, what their definitions say.
    pub fn selectable(&self) -> impl Iterator<Item = OpId> {
        self.operations.keys().copied().filter(|&op| self.is_selectable(op))
    }

    pub fn is_selectable(&self, op: OpId) -> bool {
        self.operations.get(&op).is_some_and(|it| it.is_whole && !it.is_vector && it.automatic(self.data_space) != 0)
    }

    /// The same among those with an operand that has lanes or is wider than a word.
    pub fn vector_operations(&self) -> impl Iterator<Item = OpId> {
        let is_usable = |it: &Operation| it.is_whole && it.is_vector && it.automatic(self.data_space) != 0;
        self.operations.iter().filter(move |(_, operation)| is_usable(operation)).map(|(&op, _)| op)
    }

    /// The type of the registers that hold an operand of an offered operation.
    pub fn operand_type(&self, operand: &tram_osal::Operand) -> Type {
        self.class_of(Type::of(operand)).ty
    }

    /// The machine's space for C's `address_space(number)`.
    pub fn space(&self, number: u32) -> Result<SpaceId, Diagnostic> {
        let space = self.machine.data_space(number).filter(|&space| self.machine.spaces[space].width == 8);
        space.ok_or_else(|| {
            let message =
                format!("the program uses address_space({number}), but the machine has no such space of bytes");
            Diagnostic::error("space-missing", message)
                .with_remedy(format!("give an 8-bit address space the numerical id {number}"))
        })
    }

    /// The units on which an operation can run that the compiler chose, for this access if it makes one.
    pub fn automatic(&self, op: OpId, access: Option<Access>) -> Bindings {
        let space = self.machine.data_space(access.map_or(0, |access| access.space));
        space.map_or(0, |space| self.operations[&op].automatic(space))
    }

    /// The space that a macro names, as `NAME` or as `#NUMBER`.
    pub fn named_space(&self, name: &str) -> Option<SpaceId> {
        let numbered = name.strip_prefix('#').and_then(|number| self.machine.data_space(number.parse().ok()?));
        numbered.or_else(|| self.machine.find_space(name))
    }

    /// The units on which an operation runs that a macro asked for. They all give the same results.
    pub fn placed(&self, op: OpId, placement: &Placement) -> Bindings {
        let operation = &self.operations[&op];
        let in_space = |space| operation.bindings_where(|binding| binding.space == space);
        let allowed = match placement {
            Placement::Unit(name) => operation.bindings_where(|it| self.machine.units[it.unit].name == *name),
            Placement::Space(name) => self.named_space(name).map_or(0, |space| in_space(Some(space))),
            Placement::Anywhere if !operation.effects.touches_memory() => operation.bindings_where(|_| true),
            Placement::Anywhere => match in_space(Some(self.data_space)) {
                0 => in_space(operation.bindings[0].space),
                in_default_space => in_default_space,
            },
        };
        match allowed & operation.bindings_where(|binding| binding.exact) {
            0 => allowed & allowed.wrapping_neg(),
            exact => exact,
        }
    }

    /// The quickest selectable operation with this meaning.
    pub fn find(&self, meaning: Meaning) -> Option<OpId> {
        operations::find(&self.operations, self.data_space, meaning)
    }

    pub fn binary(&self, operator: BinaryOp) -> Option<OpId> {
        self.find(Meaning::Binary(operator))
    }

    /// What an instruction computes, if the compiler chose it and may therefore rewrite it.
    pub fn meaning(&self, op: &tram_ir::Op) -> Meaning {
        match op {
            tram_ir::Op::Machine(id) => self.operations[id].meaning,
            _ => Meaning::Other,
        }
    }

    /// The units on which a selected operation can run under a guard.
    pub fn guardable(&self, op: OpId, access: Option<Access>) -> Bindings {
        let operation = &self.operations[&op];
        let takes_guard = |it: &Binding| {
            let trigger = &it.inputs[it.trigger];
            self.bank_of(trigger.cell).write_buses & self.classes[trigger.class].predicated_buses != 0
        };
        self.automatic(op, access) & operation.bindings_where(takes_guard)
    }

    /// Whether an operation may run where its result is not wanted, on whatever its inputs then hold.
    pub fn can_speculate(&self, inst: &Inst) -> bool {
        inst.op.operation().map(|op| self.operations[&op].effects).is_some_and(|effects| {
            let is_safe = inst.access.is_some_and(|access| access.safe && !access.volatile);
            !effects.is_observable() && !effects.traps && (is_safe || !effects.reads_memory)
        })
    }

    /// About how many ordinary operations the machine can start in a cycle.
    pub fn operations_per_cycle(&self) -> f32 {
        self.operations_per_cycle
    }

    /// Whether one region can leave a value in the cell for the next.
    pub fn outlives_region(&self, cell: CellId) -> bool {
        match self.cells[cell].endpoint {
            Endpoint::Register(file, _) => !self.machine.files[file].is_immediate(),
            Endpoint::Port(..) => Some(cell) == self.control.return_address,
        }
    }

    /// The cell as a set, which is empty unless it is one of `registers`.
    #[inline]
    pub fn register_set(&self, cell: CellId) -> Registers {
        self.cells[cell].register.map_or(0, |register| 1 << register)
    }

    /// The narrowest class whose registers hold a type, if there is one.
    pub fn find_class(&self, ty: Type) -> Option<ClassId> {
        self.classes.position(|class| class.ty.bits() >= ty.bits())
    }

    /// The class of a value in code that the back end has accepted.
    pub fn class_id(&self, ty: Type) -> ClassId {
        self.find_class(ty).expect("a type without a class is refused before any pass runs")
    }

    pub fn class_of(&self, ty: Type) -> &RegisterClass {
        &self.classes[self.class_id(ty)]
    }

    /// How many bits a value of the type has: what a word has room for is the whole word.
    pub fn bits_of(&self, ty: Type) -> u32 {
        ty.bits().max(self.word_bits)
    }

    /// Every allocatable register.
    pub fn all_registers(&self) -> Registers {
        self.classes.iter().fold(0, |all, class| all | class.registers)
    }

    /// Takes the least favoured word register that is not to be avoided out of allocation. It keeps its place in
    /// `registers`.
    pub fn reserve_register(&mut self, avoided: Registers) -> Option<CellId> {
        let index = (self.words().registers & !avoided).checked_ilog2()?;
        let cell = self.registers[index as usize];
        self.cells[cell].register = None;
        self.banks[self.cells[cell].bank].registers &= !(1 << index);
        self.classes[ClassId::WORDS].registers &= !(1 << index);
        Some(cell)
    }

    /// How many moves bring a value that can be put on the buses `from` to one of the buses `to`, by relays alone.
    pub fn distance(&self, class: ClassId, from: Buses, to: Buses) -> Option<u32> {
        let class = &self.classes[class];
        let relays = members(self.relays & class.files).map(|file| &self.banks[self.files[file]]);
        storage::distance(relays, class.buses, from, to)
    }
}
