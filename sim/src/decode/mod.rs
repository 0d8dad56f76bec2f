//! From a legal program to steps. This is the one place that knows the order of events within a cycle.

mod forms;
mod operation;
mod routine;
mod storage;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tram_adf::{Bus, BusId, Condition, Endpoint, Extension, Machine, OperationId, UnitId};
use tram_osal::{BinaryOp, Opset, Primitive, StateRegister, limb_count, limb_widths};
use tram_program::{Immediate, Instruction, LongImmediate, Move, Pipelines, Program, Source, assign, final_addresses};

use crate::interpreter::Packed;
use crate::services::request::Request;
use crate::step::{Code, Departure, HostCall, Layout, Role, Room, Service, Slot, Step, Test, Work, mask};
use crate::written::{SPARE_SLOTS, addresses};
use crate::{LoadError, Number};
use operation::Bound;
pub(crate) use operation::intern;

/// The most steps in a program. Every use of an operation is spelled out, so a huge DAG multiplies.
pub(crate) const MOST_STEPS: usize = 1 << 24;

/// The most limbs in all registers and ports.
const MOST_LIMBS: usize = 1 << 22;

/// A guard's delay line is one slot, with a bit for each cycle.
const LONGEST_GUARD_DELAY: u32 = 63;

/// The program must have no fatal problem. Every cycle runs the clock hooks of the `clocked` units.
pub(crate) fn decode(
    machine: &Machine,
    opset: &Opset,
    program: &Program,
    clocked: &[UnitId],
) -> Result<(Code, Memo), LoadError> {
    let writes = program.writes_instructions(machine, opset);
    let (mut code, mut memo) = (empty_code(machine, program, writes)?, Memo::default());
    let mut decoder = Decoder::new(machine, opset, program, &mut code, &mut memo);
    for &unit in clocked {
        let call = decoder.call(HostCall { unit, service: Service::Clock, inputs: Vec::new(), outputs: Vec::new() });
        decoder.memo.clocks.push((call, Step::HostStores { unit }));
    }
    decoder.bind_operations(writes)?;
    let finals = final_addresses(program, machine, opset);
    for (address, instruction) in (0..).zip(&program.instructions) {
        decoder.instruction(address, instruction, finals.binary_search(&address).is_ok());
        if decoder.code.steps.len() > MOST_STEPS {
            return Err(LoadError::Limit(format!(
                "the program's moves and operations expand to more than {MOST_STEPS} steps; \
                 give its largest operations a behaviour plugin"
            )));
        }
    }
    code.room = writes.then(|| Room { end: program.instructions.len() as u32, slots: code.roles.len() + SPARE_SLOTS });
    code.packed = Packed::new(&code);
    Ok((code, memo))
}

/// The value that a short immediate puts on its bus.
pub(crate) fn short_immediate(bus: &Bus, immediate: Immediate) -> Number {
    Number::extended(immediate.value, bus.immediate_width, bus.immediate_extension, bus.width)
}

/// The bits in the lowest limb of a value.
fn bits(width: u32) -> u8 {
    width.clamp(1, 64) as u8
}

/// An operation that an instruction may start.
struct Trigger {
    unit: UnitId,
    operation: OperationId,
    test: Option<Test>,
}

/// Slots that are used again and again.
#[derive(Default)]
struct Temporaries {
    slots: Vec<Slot>,
    used: usize,
}

/// What is kept from one instruction to the next, and for those that are written later.
#[derive(Default)]
pub(crate) struct Memo {
    operations: FxHashMap<(UnitId, OperationId), Arc<Bound>>,
    constants: FxHashMap<u64, Slot>,
    unit_registers: FxHashMap<(UnitId, StateRegister), Slot>,
    temporaries: Temporaries,
    /// Those of all routines, of which only one runs at a time.
    routine_temporaries: Temporaries,
    /// For each clocked unit, the steps that run its hooks and make their stores.
    clocks: Vec<(Step, Step)>,
    /// The timers' clock, once an operation needs it.
    megahertz: u64,
}

impl Memo {
    /// Forgets the slots from this one on, which instructions have taken for constants and temporaries.
    pub fn free_slots(&mut self, first: Slot) {
        self.constants.retain(|_, slot| *slot < first);
        self.temporaries.slots.retain(|&slot| slot < first);
    }
}

pub(crate) struct Decoder<'a> {
    machine: &'a Machine,
    opset: &'a Opset,
    program: &'a Program,
    pub code: &'a mut Code,
    memo: &'a mut Memo,
    // The rest is about the instruction at hand.
    address: u32,
    /// The steps of its last phase, which cannot fail.
    commits: Vec<Step>,
}

/// The slots of the machine, and no steps. A program that `writes` instructions may come to use all of it.
fn empty_code(machine: &Machine, program: &Program, writes: bool) -> Result<Code, LoadError> {
    let ports = machine.units.iter().flat_map(|unit| &unit.ports).map(|port| limb_count(port.width));
    let files = machine.files.iter().map(|file| file.size as usize * limb_count(file.width));
    if ports.chain(files).sum::<usize>() > MOST_LIMBS {
        let most = (MOST_LIMBS * 8) >> 20;
        return Err(LoadError::Limit(format!("the registers and ports take more than {most} MiB; use fewer")));
    }
    // The first is `NOWHERE`.
    let mut roles = vec![Role::Temporary];
    let mut allocate = |width| allocate_limbs(&mut roles, width);
    let ports = machine.units.iter().map(|unit| unit.ports.iter().map(|it| allocate(it.width)).collect()).collect();
    let files = machine.files.iter().map(|file| {
        let first = allocate(file.width);
        (1..file.size).for_each(|_| _ = allocate(file.width));
        first
    });
    let (files, end) = (files.collect(), roles.len() as Slot);

    let moves = program.instructions.iter().flat_map(|instruction| &instruction.moves);
    let possible = machine.buses.iter().filter(|_| writes).flat_map(|bus| bus.conditions());
    let guarded: BTreeSet<Endpoint> = moves.filter_map(|it| it.guard).chain(possible).map(|it| it.source).collect();
    let mut delay_lines = Vec::new();
    for source in guarded {
        match machine.guard_delay(source) {
            0 => {}
            delay @ 1..=LONGEST_GUARD_DELAY => {
                delay_lines.push((source, allocate_limbs(&mut roles, 64).start, delay as u8))
            }
            _ => {
                let (name, most) = (machine.endpoint_name(source), LONGEST_GUARD_DELAY + 1);
                return Err(LoadError::Limit(format!("the guard latency of `{name}` is more than {most}")));
            }
        }
    }
    let length = if writes { addresses(machine, program) } else { program.instructions.len() };
    let top = machine.data_space(0).map_or(u64::MAX, |space| machine.spaces[space].max_address.saturating_add(1));
    Ok(Code {
        steps: Vec::new(),
        packed: Packed::default(),
        starts: vec![0; length],
        capacity: 0,
        room: None,
        departures: vec![Departure::Other; length],
        works: Vec::new(),
        without_effect: BTreeSet::new(),
        roles,
        layout: Layout { files, ports, end },
        functions: Vec::new(),
        accesses: Vec::new(),
        windows: Vec::new(),
        limbs: Vec::new(),
        routines: Vec::new(),
        storage: BTreeMap::new(),
        calls: Vec::new(),
        pipelines: machine.units.iter().map(Pipelines::new).collect(),
        delay_slots: machine.delay_slots(),
        stack: (program.stack.map_or(0, |stack| stack.lowest), top),
        counters: BTreeMap::new(),
        delay_lines,
    })
}

impl<'a> Decoder<'a> {
    pub fn new(
        machine: &'a Machine,
        opset: &'a Opset,
        program: &'a Program,
        code: &'a mut Code,
        memo: &'a mut Memo,
    ) -> Self {
        Self { machine, opset, program, code, memo, address: 0, commits: Vec::new() }
    }

    /// Whether an instruction may start the operation.
    pub fn can_start(&self, unit: UnitId, operation: OperationId) -> bool {
        self.memo.operations.contains_key(&(unit, operation))
    }

    /// Appends the steps of an instruction.
    pub fn instruction(&mut self, address: u32, instruction: &Instruction, is_final: bool) {
        (self.address, self.memo.temporaries.used) = (address, 0);
        self.code.starts[address as usize] = self.code.steps.len() as u32;
        let entered = self.program.procedure_at(address).filter(|procedure| procedure.start == address);
        if let Some((request, first)) =
            entered.and_then(|it| Request::of_procedure(&it.name)).zip(self.program.exit_status)
        {
            self.emit(Step::Ask { request, operands: self.code.layout.slot(first) });
        }
        let mut moves = instruction.moves.clone();
        moves.sort_by_key(|transport| (self.rank(transport, instruction), transport.bus));

        let tests = self.sample_guards(&moves);
        self.transports(&moves, &tests);
        if let Some(stack) = self.program.stack {
            for (_, &test) in moves.iter().zip(&tests).filter(|(transport, _)| transport.destination == stack.pointer) {
                let check = Step::CheckStack { pointer: self.code.layout.slot(stack.pointer) };
                guard(&mut self.code.steps, test, &[check]);
            }
        }
        let (triggers, buses): (Vec<_>, Vec<_>) = self.triggers(&moves, &tests).into_iter().unzip();
        let operations = triggers.iter().map(|trigger| self.operation(trigger)).collect::<Vec<_>>();
        self.code.departures[address as usize] = self.departure(&moves);
        let is_alone =
            self.memo.clocks.is_empty() && operations.iter().filter(|(work, _)| !work.is_empty()).count() == 1;
        for ((Trigger { test, .. }, bus), (mut work, mut commits)) in triggers.into_iter().zip(buses).zip(operations) {
            // Once the only operation that can fail has not, it can commit, which keeps its steps together.
            if is_alone && !work.is_empty() {
                work.append(&mut commits);
            }
            guard(&mut self.code.steps, test, &work);
            let steps = (self.code.steps.len() - work.len()) as u32..self.code.steps.len() as u32;
            self.code.works.extend((!work.is_empty()).then_some(Work { address, bus, test, steps }));
            guard(&mut self.commits, test, &commits);
        }
        for &(call, stores) in &self.memo.clocks {
            self.code.steps.push(call);
            self.commits.push(stores);
        }
        self.code.steps.append(&mut self.commits);
        for long in &instruction.long_immediates {
            let register = self.code.layout.limbs(Endpoint::Register(long.unit, long.index));
            for (to, &limb) in register.zip(self.long_immediate(instruction, long).limbs()) {
                let from = self.constant(limb);
                self.emit(Step::Copy { to, from });
            }
        }
        self.emit(Step::End { is_final });
    }

    /// The value that a long immediate puts into its register.
    fn long_immediate(&self, instruction: &Instruction, long: &LongImmediate) -> Number {
        let unit = &self.machine.files[long.unit];
        // Up to 64 bits, a value that its template holds is the same in a field of any width.
        let template = (unit.width > 64).then(|| assign(instruction, self.machine).ok()?.template).flatten();
        let bits = template.map_or(64, |template| self.machine.templates[template].width(long.unit));
        Number::extended(long.value.value, bits, unit.immediate.unwrap_or(Extension::Zero), unit.width)
    }

    fn departure(&self, moves: &[Move]) -> Departure {
        let is_constant = |source| match source {
            Source::Endpoint(Endpoint::Register(file, _)) => self.machine.files[file].is_immediate(),
            source => matches!(source, Source::Immediate(_)),
        };
        let departure = |transport: &Move| {
            self.memo.operations[&transport.trigger()?].behaviour.flat.nodes.iter().find_map(|node| {
                match node.primitive {
                    Primitive::Jump { link: true } => Some(Departure::Call),
                    Primitive::Jump { .. } if !is_constant(transport.source) => Some(Departure::Computed),
                    _ => None,
                }
            })
        };
        moves.iter().find_map(departure).unwrap_or(Departure::Other)
    }

    /// Orders the moves so that the plain copies come together, and few values need holding. Those that write one
    /// place have one rank, and so keep the order of their buses.
    fn rank(&self, transport: &Move, instruction: &Instruction) -> u8 {
        let (machine, to) = (self.machine, transport.destination);
        let is_cut = matches!(transport.source, Source::Endpoint(from) if machine.width(from) > machine.width(to));
        let writers = instruction.moves.iter().filter(|other| other.destination == to).count();
        if transport.guard.is_some() || is_cut || writers > 1 {
            return 2;
        }
        instruction.moves.iter().any(|other| other.source == Source::Endpoint(to)).into()
    }

    /// The test of each move, on a slot that keeps its value through the cycle.
    fn sample_guards(&mut self, moves: &[Move]) -> Vec<Option<Test>> {
        for &(source, line, _) in &self.code.delay_lines {
            self.code.steps.push(Step::Remember { line, from: self.code.layout.slot(source) });
        }
        let sources: BTreeSet<Endpoint> = moves.iter().filter_map(|transport| Some(transport.guard?.source)).collect();
        let mut sampled = FxHashMap::default();
        for source in sources {
            let slot = self.code.layout.slot(source);
            let may_change =
                matches!(source, Endpoint::Port(..)) || moves.iter().any(|other| other.destination == source);
            let test = match self.code.delay_lines.iter().find(|line| line.0 == source) {
                Some(&(_, line, delay)) => Test { bit: delay, ..Test::of(line) },
                None if may_change => Test::of(self.hold(slot)),
                None => Test::of(slot),
            };
            let new = self.code.counters.len() as u32;
            let counter = *self.code.counters.entry((self.address, source)).or_insert(new);
            self.commits.push(Step::Count { test, counter });
            sampled.insert(source, test);
        }
        let test = |Condition { source, inverted }| Test { inverted, ..sampled[&source] };
        moves.iter().map(|transport| transport.guard.map(test)).collect()
    }

    /// All moves read before any writes, and the later bus wins.
    fn transports(&mut self, moves: &[Move], tests: &[Option<Test>]) {
        let mut writes = Vec::new();
        for (index, (transport, &test)) in moves.iter().zip(tests).enumerate() {
            if matches!(transport.destination, Endpoint::Register(file, 0) if self.machine.files[file].zero_register) {
                continue;
            }
            let bus = &self.machine.buses[transport.bus];
            for (limb, to) in (0..).zip(self.code.layout.limbs(transport.destination)) {
                let carried = bus.width.saturating_sub(64 * limb);
                let bits = self.width(to).min(bits(carried));
                let (from, fits) = match transport.source {
                    Source::Immediate(immediate) if carried > 0 => {
                        (self.constant(short_immediate(bus, immediate).limbs()[limb as usize] & mask(bits)), true)
                    }
                    Source::Endpoint(source)
                        if carried > 0
                            && let Some(slot) = self.code.layout.limbs(source).nth(limb as usize) =>
                    {
                        let is_overwritten = moves[..index].iter().any(|earlier| earlier.destination == source);
                        (if is_overwritten { self.hold(slot) } else { slot }, self.width(slot) <= bits)
                    }
                    _ => (self.constant(0), true),
                };
                writes.push(match test {
                    Some(test) => Step::CutIf { bits, to, from, test },
                    None if fits => Step::Copy { to, from },
                    None => Step::Cut { bits, to, from },
                });
            }
        }
        self.code.steps.append(&mut writes);
    }

    /// The triggers and their buses, in the order of their units. Of several on one unit, the last that is not squashed counts.
    fn triggers(&mut self, moves: &[Move], tests: &[Option<Test>]) -> Vec<(Trigger, BusId)> {
        let mut triggers = Vec::new();
        'moves: for (index, transport) in moves.iter().enumerate() {
            let Some((unit, operation)) = transport.trigger() else { continue };
            let mut test = tests[index];
            for (later, &later_test) in moves.iter().zip(tests).skip(index + 1) {
                if later.destination == transport.destination && !later.excludes(transport) {
                    let Some(later_test) = later_test else { continue 'moves };
                    let squashed = self.evaluate(Test { inverted: !later_test.inverted, ..later_test });
                    if let Some(own) = test {
                        let own = self.evaluate(own);
                        self.emit(Step::Binary { op: BinaryOp::And, bits: 1, to: squashed, a: squashed, b: own });
                    }
                    test = Some(Test::of(squashed));
                }
            }
            triggers.push((Trigger { unit, operation, test }, transport.bus));
        }
        triggers.sort_by_key(|(trigger, _)| trigger.unit);
        triggers
    }

    /// A temporary that holds the test's outcome.
    fn evaluate(&mut self, test: Test) -> Slot {
        let (zero, one) = (self.constant(0), self.constant(1));
        let to = self.hold(zero);
        self.emit(Step::CutIf { bits: 1, to, from: one, test });
        to
    }

    /// A temporary that holds the slot's present value.
    fn hold(&mut self, from: Slot) -> Slot {
        let to = self.temporary();
        self.emit(Step::Copy { to, from });
        to
    }

    fn emit(&mut self, step: Step) {
        self.code.steps.push(step);
    }

    fn width(&self, slot: Slot) -> u8 {
        match self.code.roles[slot as usize] {
            Role::State(bits) => bits,
            Role::Temporary | Role::Constant(_) => 64,
        }
    }

    fn temporary(&mut self) -> Slot {
        let Temporaries { slots, used } = &mut self.memo.temporaries;
        if *used == slots.len() {
            slots.push(allocate(&mut self.code.roles, Role::Temporary));
        }
        *used += 1;
        slots[*used - 1]
    }

    fn constant(&mut self, value: u64) -> Slot {
        *self.memo.constants.entry(value).or_insert_with(|| allocate(&mut self.code.roles, Role::Constant(value)))
    }
}

pub(crate) fn allocate(roles: &mut Vec<Role>, role: Role) -> Slot {
    roles.push(role);
    roles.len() as Slot - 1
}

fn allocate_limbs(roles: &mut Vec<Role>, width: u32) -> Range<Slot> {
    let first = roles.len() as Slot;
    roles.extend(limb_widths(width).map(|width| Role::State(bits(width))));
    first..roles.len() as Slot
}

/// Appends steps that are taken only if the test passes.
pub(crate) fn guard(into: &mut Vec<Step>, test: Option<Test>, steps: &[Step]) {
    into.extend(test.filter(|_| !steps.is_empty()).map(|test| Step::Only { test, steps: steps.len() as u32 }));
    into.extend_from_slice(steps);
}
