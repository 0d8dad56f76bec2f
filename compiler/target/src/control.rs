//! How the machine jumps, calls and decides: by guards on registers or ports, or by branch operations.

use std::collections::BTreeMap;

use tram_adf::{Endpoint, Machine};
use tram_osal::{BinaryOp, Comparison, Flat, NodeId, OpId, Primitive};

use super::meaning::{address_index, input_index, on_words};
use super::storage::{Core, Storage};
use super::{Bindings, Buses, CellId, Meaning, Operation, WORD_BITS};

pub struct Control {
    pub delay_slots: i32,
    pub jump: OpId,
    /// Without it, a call writes the return address itself and jumps.
    pub call: Option<OpId>,
    /// Without it, a register carries return addresses.
    pub return_address: Option<CellId>,
    pub branches: Vec<Branch>,
    /// The registers that serve only as guards, the most widely offered first.
    pub guard_registers: Vec<CellId>,
    /// The result ports that serve as guards.
    pub guard_ports: Vec<CellId>,
    /// Where only a port can guard a jump: an operation that, with 0, copies a value into such a port.
    pub refresh: Option<(OpId, Bindings)>,
    /// Whether a jump can be guarded by a condition as it is, and inverted.
    pub guarded_jumps: [bool; 2],
    /// The buses on which moves can be guarded both ways by a register, where the core can feed them.
    pub predicated_buses: Buses,
    /// How many instructions the ports that take addresses, and the instruction space, allow.
    pub capacity: u64,
    /// The guard that the machine's abilities were judged by.
    main_guard: Option<CellId>,
}

/// A conditional transfer whose last input is its target.
#[derive(Clone, Copy)]
pub struct Branch {
    pub op: OpId,
    pub test: Test,
    /// The target counts from the branch itself.
    pub relative: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    /// Taken when input 0, being 0 or 1, is this.
    Flag(bool),
    /// Of inputs 0 and 1; the flag says that input 1 is the left operand.
    Compare(Comparison, bool),
}

/// An input of a branch that tests a flag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Flag,
    Word(u32),
}

/// Registers of word files are too valuable to give more of them to guards.
const WORD_GUARDS: usize = 2;
const MOST_GUARDS: usize = 16;

impl Control {
    /// Gives nothing if there is no jump to an absolute address.
    pub(super) fn new(
        machine: &Machine,
        operations: &BTreeMap<OpId, Operation>,
        storage: &mut Storage,
    ) -> Option<Self> {
        let on_control_unit = |operation: &Operation| machine.units[operation.bindings[0].unit].control.is_some();
        let transfers: Vec<_> = (operations.iter().filter(|(_, operation)| on_control_unit(operation)))
            .filter_map(|(&op, it)| {
                Some((op, Transfer::of(it.flat.as_ref()?, it.bindings[0].inputs.len(), storage.word_bits)?))
            })
            .collect();
        let plain = |link| {
            let wanted = Transfer { link, relative: false, test: None };
            transfers.iter().find(|(_, transfer)| *transfer == wanted).map(|&(op, _)| op)
        };
        let return_address = machine.return_address().and_then(|endpoint| storage.cell(endpoint)).filter(|&cell| {
            let bank = storage.bank_of(cell);
            bank.read_buses & storage.words().to & storage.words().buses != 0
                && bank.write_buses & storage.words().from & storage.words().buses != 0
        });
        let branch = |&(op, it): &(OpId, Transfer)| {
            Some(Branch { op, test: it.test.filter(|_| !it.link)?, relative: it.relative })
        };
        let mut control = Self {
            delay_slots: machine.delay_slots() as i32,
            jump: plain(false)?,
            call: plain(true).filter(|_| return_address.is_some()),
            return_address,
            branches: transfers.iter().filter_map(branch).collect(),
            guard_registers: Vec::new(),
            guard_ports: Vec::new(),
            refresh: None,
            guarded_jumps: [false; 2],
            predicated_buses: 0,
            capacity: machine
                .instruction_space()
                .map_or(0, |space| machine.spaces[space].max_address.saturating_add(1)),
            main_guard: None,
        };
        control.branches.sort_by_key(|branch| branch.relative);
        let target_bits = |op: OpId| operations[&op].bindings[0].inputs.last().map_or(WORD_BITS, |input| input.bits);
        let absolute = std::iter::once(control.jump).chain(control.call).map(target_bits);
        let bits = absolute.chain(return_address.map(|cell| storage.bank_of(cell).width)).min().unwrap_or(WORD_BITS);
        control.capacity = control.capacity.min(1 << bits.min(WORD_BITS - 1));
        // A branch that cannot name every address is left out, so that no program outgrows it.
        control.branches.retain(|branch| {
            1 << target_bits(branch.op).min(WORD_BITS) >= control.capacity << u8::from(branch.relative)
        });
        control.choose_guards(machine, operations, storage);
        Some(control)
    }

    fn choose_guards(&mut self, machine: &Machine, operations: &BTreeMap<OpId, Operation>, storage: &mut Storage) {
        let jump = &operations[&self.jump].bindings[0];
        let jump_buses =
            storage.bank_of(jump.inputs[0].cell).write_buses & storage.words().from & storage.words().buses;
        let mut sources: Vec<_> = machine.buses.iter().flat_map(|bus| bus.conditions()).map(|it| it.source).collect();
        sources.sort_unstable();
        sources.dedup();
        let polarities = |source| {
            let offered = |inverted| {
                let buses = super::members(jump_buses).map(|bus| &machine.buses[bus]);
                buses.filter(|bus| bus.has_guard(tram_adf::Condition { source, inverted })).count()
            };
            (offered(false).min(offered(true)), offered(false).max(offered(true)))
        };
        sources.sort_by_cached_key(|&source| (std::cmp::Reverse(polarities(source)), machine.width(source)));
        for source in sources {
            match source {
                Endpoint::Port(..) => self.guard_ports.extend(storage.cell(source)),
                Endpoint::Register(id, index) => {
                    let file = &machine.files[id];
                    let spare = if file.width < storage.word_bits {
                        MOST_GUARDS
                    } else {
                        WORD_GUARDS.min(file.size as usize / 6).max(1)
                    };
                    let writable = storage.file_bank(id).write_buses & storage.words().from != 0
                        && file.kind != tram_adf::FileKind::Reserved
                        && !(file.zero_register && index == 0);
                    if writable && self.guard_registers.len() < spare {
                        self.guard_registers.push(storage.register(id, index));
                    }
                }
            }
        }
        let guards_jump = |cell: CellId| storage.cells[cell].guards.map(|buses| buses & jump_buses != 0);
        self.main_guard = self.guard_registers.first().copied().filter(|&cell| guards_jump(cell) != [false; 2]);
        if self.main_guard.is_some() {
            self.predicated_buses = self.predicated_buses_of(storage, storage.words());
        } else if let Some((cell, refresh)) = (self.guard_ports.iter().filter(|&&cell| guards_jump(cell) != [false; 2]))
            .find_map(|&cell| Some((cell, copy_into(cell, operations)?)))
        {
            (self.main_guard, self.refresh) = (Some(cell), Some(refresh));
        }
        // Routes are guaranteed for the main guard's buses, so any other guard must offer those too.
        let main = self.main_guard.map(|cell| storage.cells[cell].guards);
        let covers =
            |cell: &CellId| main.is_some_and(|main| (0..2).all(|it| main[it] & !storage.cells[*cell].guards[it] == 0));
        self.guard_registers.retain(covers);
        self.guard_ports.retain(covers);
        self.guarded_jumps = self.main_guard.map_or([false; 2], guards_jump);
    }

    /// The buses that a core feeds whole, and that the main guard, if it is a register, can guard both ways.
    pub(super) fn predicated_buses_of(&self, storage: &Storage, core: &Core) -> Buses {
        let register = self.main_guard.filter(|_| self.refresh.is_none());
        let [plain, inverted] = register.map_or([0; 2], |cell| storage.cells[cell].guards);
        plain & inverted & core.from & core.buses
    }

    /// The buses that the main guard can guard with a polarity, 1 being inverted.
    pub(super) fn guard_buses(&self, storage: &Storage, polarity: usize) -> Option<Buses> {
        self.main_guard.map(|cell| storage.cells[cell].guards[polarity])
    }

    /// A branch that is taken when a flag is `taken_on`, and its inputs but for the target.
    pub fn branch_on_flag(&self, taken_on: bool) -> Option<(Branch, Vec<Argument>)> {
        let direct = self.branches.iter().find(|branch| branch.test == Test::Flag(taken_on));
        let compared = || {
            let forms = [0, 1]
                .into_iter()
                .flat_map(|word| [[Argument::Flag, Argument::Word(word)], [Argument::Word(word), Argument::Flag]]);
            let mut pairs = self.branches.iter().flat_map(|branch| forms.clone().map(move |form| (branch, form)));
            pairs.find(|(branch, form)| {
                let Test::Compare(comparison, swapped) = branch.test else { return false };
                [false, true].into_iter().all(|flag| {
                    let word = |at: bool| {
                        if let Argument::Word(word) = form[usize::from(at)] { word.into() } else { flag.into() }
                    };
                    let taken =
                        Primitive::Compare(comparison).compute(1, WORD_BITS, [word(swapped), word(!swapped), 0]);
                    taken == Some(u64::from(flag == taken_on))
                })
            })
        };
        direct
            .map(|&branch| (branch, vec![Argument::Flag]))
            .or_else(|| compared().map(|(&it, form)| (it, form.to_vec())))
    }

    /// Whether a transfer can depend on a flag, as it is (index 0) or inverted, without more arithmetic.
    pub fn decides(&self) -> [bool; 2] {
        [0, 1].map(|polarity| self.guarded_jumps[polarity] || self.branch_on_flag(polarity == 0).is_some())
    }
}

fn copy_into(port: CellId, operations: &BTreeMap<OpId, Operation>) -> Option<(OpId, Bindings)> {
    use BinaryOp::{Add, Or, Sub, Xor};
    let copying = operations.iter().filter(|(_, it)| matches!(it.meaning, Meaning::Binary(Add | Sub | Or | Xor)));
    let landing = copying.map(|(&op, it)| (op, it.bindings_where(|binding| binding.outputs[0].cell == port)));
    landing.into_iter().find(|&(_, bindings)| bindings != 0)
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Transfer {
    link: bool,
    relative: bool,
    test: Option<Test>,
}

impl Transfer {
    fn of(flat: &Flat, input_count: usize, word_bits: u32) -> Option<Self> {
        let mut effects = flat.nodes.iter().filter(|node| node.primitive.has_effect());
        let (Some(jump), None) = (effects.next(), effects.next()) else { return None };
        let Primitive::Jump { link } = jump.primitive else { return None };
        let is_target = |node: NodeId| address_index(flat, node) == Some(input_count - 1);
        let is_counter = |node: NodeId| flat.nodes[node].primitive == Primitive::ProgramCounter;
        let sum = &flat.nodes[jump.operands[0]];
        let relative = sum.primitive == Primitive::Binary(BinaryOp::Add)
            && sum.operands.iter().any(|&node| is_target(node))
            && sum.operands.iter().any(|&node| is_counter(node));
        let test = match (jump.operands.get(1), input_count) {
            (None, 1) => None,
            (Some(&condition), 2) => {
                let taken = [0, 1].map(|flag| evaluate(flat, condition, flag));
                Some(Test::Flag(taken[1] == Some(1)))
                    .filter(|_| matches!(taken, [Some(0), Some(1)] | [Some(1), Some(0)]))?
                    .into()
            }
            (Some(&condition), 3) => {
                let node = &flat.nodes[condition];
                let Primitive::Compare(comparison) = node.primitive else { return None };
                let (left, right) =
                    (input_index(flat, node.operands[0], word_bits)?, input_index(flat, node.operands[1], word_bits)?);
                (left + right == 1).then_some(Test::Compare(on_words(flat, node, comparison), left == 1))?.into()
            }
            _ => return None,
        };
        (relative || is_target(jump.operands[0])).then_some(Self { link, relative, test })
    }
}

/// The value of a node that depends on input 0 alone.
fn evaluate(flat: &Flat, root: NodeId, input: u64) -> Option<u64> {
    let mut values: Vec<Option<u64>> = Vec::new();
    for node in &flat.nodes[..=root] {
        let operands: Option<Vec<_>> = node.operands.iter().map(|operand| values[operand.index()]).collect();
        values.push(match node.primitive {
            Primitive::Input(index) => (index == 0).then_some(input),
            Primitive::Constant(bits) => Some(bits),
            primitive => operands.filter(|_| primitive.is_pure()).and_then(|mut operands| {
                operands.resize(3, 0);
                primitive.compute(
                    node.width,
                    flat.nodes[node.operands[0]].width,
                    [operands[0], operands[1], operands[2]],
                )
            }),
        });
    }
    values.pop()?
}
