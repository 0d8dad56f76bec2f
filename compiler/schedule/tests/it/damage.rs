//! Damages schedules, and demands that the checker catch whatever the simulator can tell from the original.
//!
//! Not every change is damage: a move may have slack, and an unused result may be wrong. So the simulator is the judge.
//! A change that the checker lets pass must be illegal, or behave like the original on every input that is tried.
//!
//! `TRAM_SEEDS=100..2000` tries other machines and regions.

use std::collections::BTreeMap;

use fastrand::Rng;
use tram_adf::{BusId, Endpoint};
use tram_osal::Opset;
use tram_schedule::{
    Bundle, Checker, Code, Filled, Filler, Flaw, Immediate, Move, Region, Setting, Skip, Source, Work,
};
use tram_target::{CellId, Target};

use crate::rig::{ADDRESSES, Rig};
use crate::{SPILLS, random, schedule, spill_slots, vectors};

/// How often each kind of damage is tried on each schedule.
const ATTEMPTS: usize = 5;

/// Changes finished code, or gives up.
type Edit = fn(&mut Vandal) -> Option<()>;

const EDITS: [(&str, Edit); 18] = [
    ("a move reads another register", |it| {
        let (cycle, index) = it.pick(|transport| matches!(transport.source, Source::Cell(_)))?;
        it.at(cycle, index).source = Source::Cell(it.used_register()?);
        Some(())
    }),
    ("a move writes another register", |it| {
        let target = it.target;
        let (cycle, index) = it.pick(|transport| target.register_set(transport.destination) != 0)?;
        it.at(cycle, index).destination = it.used_register()?;
        Some(())
    }),
    ("a move reads another port", |it| {
        let target = it.target;
        let is_bypass = |it: &Move| matches!(it.source, Source::Cell(cell) if target.bank_of(cell).is_port);
        let [(cycle, index), (other_cycle, other)] = [it.pick(is_bypass)?, it.pick(is_bypass)?];
        it.at(cycle, index).source = it.at(other_cycle, other).source;
        Some(())
    }),
    ("a move is a cycle early", |it| it.shift(-1)),
    ("a move is a cycle late", |it| it.shift(1)),
    ("a move is dropped", |it| {
        let (cycle, index) = it.pick(|_| true)?;
        it.code.bundles[cycle].moves.remove(index);
        Some(())
    }),
    ("an operation runs twice", |it| {
        let (cycle, index) = it.pick(|transport| transport.trigger.is_some())?;
        let transport = *it.at(cycle, index);
        it.insert(cycle + 1, transport)
    }),
    ("a move is on a narrow bus", |it| {
        let target = it.target;
        let narrow_buses = |transport: &Move| match transport.source {
            Source::Cell(cell) => {
                let connected = target.bank_of(cell).read_buses & target.bank_of(transport.destination).write_buses;
                let widest = target.classes.iter().rfind(|class| class.ty.bits() <= target.bank_of(cell).width);
                connected & !widest.unwrap_or(target.words()).buses
            }
            Source::Immediate(_) => 0,
        };
        let (cycle, index) = it.pick(|transport| narrow_buses(transport) != 0)?;
        let narrow = narrow_buses(it.at(cycle, index));
        it.at(cycle, index).bus = it.free_buses(cycle).into_iter().find(|bus| narrow & 1 << bus.index() != 0)?;
        Some(())
    }),
    ("a guard is dropped", |it| it.change_guard(|_| None)),
    ("a guard is inverted", |it| it.change_guard(|(cell, inverted)| Some((cell, !inverted)))),
    ("a guard tests another register", |it| {
        let other = *it.rng.choice(&it.target.control.guard_registers)?;
        it.change_guard(|(_, inverted)| Some((other, inverted)))
    }),
    ("a guard is added", |it| {
        let (guarded_cycle, guarded) = it.pick(|transport| transport.guard.is_some())?;
        let (cycle, index) = it.pick(|transport| transport.guard.is_none())?;
        it.at(cycle, index).guard = it.at(guarded_cycle, guarded).guard;
        Some(())
    }),
    ("a short immediate is wrong", |it| {
        let (cycle, index) = it.pick(|transport| matches!(transport.source, Source::Immediate(_)))?;
        let Source::Immediate(immediate) = it.at(cycle, index).source else { return None };
        it.at(cycle, index).source = Source::Immediate(it.other_immediate(immediate));
        Some(())
    }),
    ("a long immediate is wrong", |it| {
        let cycles: Vec<_> = it.cycles().filter(|&cycle| it.code.bundles[cycle].long_immediate.is_some()).collect();
        let cycle = it.rng.choice(cycles)?;
        let (immediate, cell, template) = it.code.bundles[cycle].long_immediate?;
        it.code.bundles[cycle].long_immediate = Some((it.other_immediate(immediate), cell, template));
        Some(())
    }),
    ("an opcode is wrong", |it| {
        let (cycle, index) = it.pick(|transport| transport.trigger.is_some())?;
        let cell = it.at(cycle, index).destination;
        let Endpoint::Port(unit, _) = it.target.cells[cell].endpoint else { return None };
        let operations: Vec<_> = it.target.machine.units[unit].operations.indices().collect();
        it.at(cycle, index).trigger = it.rng.choice(operations);
        Some(())
    }),
    ("two operands trade places", |it| {
        let (cycle, index) = it.pick(|transport| transport.trigger.is_some())?;
        let (cells, moves) = (&it.target.cells, &mut it.code.bundles[cycle].moves);
        let unit = |transport: &Move| cells[transport.destination].endpoint.owner();
        let other = moves.iter().position(|other| other.trigger.is_none() && unit(other) == unit(&moves[index]))?;
        (moves[index].source, moves[other].source) = (moves[other].source, moves[index].source);
        Some(())
    }),
    ("two instructions trade places", |it| {
        let (cycle, _) = it.pick(|_| true)?;
        it.code.bundles.swap(cycle, cycle.checked_sub(1)?);
        Some(())
    }),
    ("an instruction is empty, and the rest come later", |it| {
        let (cycle, _) = it.pick(|_| true)?;
        it.code.bundles.insert(cycle, Default::default());
        it.code.ends.iter_mut().filter(|end| **end > cycle).for_each(|end| *end += 1);
        Some(())
    }),
];

/// Tells the scheduler something untrue. What comes out is legal, and wrong only in ways that a scheduler can be.
type Lie = fn(&mut Region, &mut Rng);

const LIES: [(&str, Lie); 6] = [
    ("stores are reordered", |region, _| {
        let stores = region.nodes.iter_mut().filter(|node| node.outputs.is_empty());
        stores.for_each(|store| store.after.retain(|&(_, delay)| delay == 0));
    }),
    ("a store overtakes a load", |region, _| {
        region.nodes.iter_mut().for_each(|node| node.after.retain(|&(_, delay)| delay > 0));
    }),
    ("a load overtakes a store", |region, _| {
        region.nodes.iter_mut().filter(|node| !node.outputs.is_empty()).for_each(|load| load.after.clear());
    }),
    ("an effect rises above an exit", |region, _| {
        let effects = region.exits.iter().flat_map(|exit| &exit.effects);
        effects.for_each(|&node| region.nodes[node].past_exits = 0);
    }),
    ("an effect sinks below an exit", |region, rng| {
        let (exit, last) = (rng.usize(..region.exits.len()), region.exits.len() - 1);
        let effects = std::mem::take(&mut region.exits[exit].effects);
        region.exits[last].effects.extend(effects);
    }),
    ("a selection is the wrong way round", |region, _| {
        region.nodes.iter_mut().filter(|node| node.work == Work::Select).for_each(|node| node.inputs.reverse());
    }),
];

const SHARED_SLOT: &str = "a spill slot is overwritten";
const WRONG_SKIP: &str = "a jump skips too much or too little";
const WRONG_FILL: &str = "a filled delay slot is damaged";

struct Vandal<'a> {
    target: &'a Target<'a>,
    rng: &'a mut Rng,
    code: Code,
    /// The cycles whose moves may be picked.
    cycles: Vec<usize>,
}

impl Vandal<'_> {
    fn cycles(&self) -> impl Iterator<Item = usize> {
        self.cycles.iter().copied()
    }

    /// The cycle and the index of some move.
    fn pick(&mut self, suits: impl Fn(&Move) -> bool) -> Option<(usize, usize)> {
        let mut places = Vec::new();
        for cycle in self.cycles() {
            let moves = self.code.bundles[cycle].moves.iter().enumerate();
            places.extend(moves.filter(|(_, transport)| suits(transport)).map(|(index, _)| (cycle, index)));
        }
        self.rng.choice(places)
    }

    fn at(&mut self, cycle: usize, index: usize) -> &mut Move {
        &mut self.code.bundles[cycle].moves[index]
    }

    /// One that the code writes anyway, so that the change does not give itself away by that.
    fn used_register(&mut self) -> Option<CellId> {
        let registers = tram_target::members(self.code.written).map(|register| self.target.registers[register]);
        self.rng.choice(registers.collect::<Vec<_>>())
    }

    fn other_immediate(&mut self, immediate: Immediate) -> Immediate {
        match immediate {
            Immediate::Word(word) => Immediate::Word(word ^ 1 << self.rng.u32(..4)),
            _ => Immediate::Address(self.rng.usize(..self.code.ends.len()).into()),
        }
    }

    fn free_buses(&self, cycle: usize) -> Vec<BusId> {
        let is_free = |&bus: &BusId| self.code.bundles[cycle].moves.iter().all(|transport| transport.bus != bus);
        self.target.machine.buses.indices().filter(is_free).collect()
    }

    /// Adds a move on its own bus if that is free, and otherwise on any.
    fn insert(&mut self, cycle: usize, mut transport: Move) -> Option<()> {
        self.code.bundles.get(cycle)?;
        let free = self.free_buses(cycle);
        if !free.contains(&transport.bus) {
            transport.bus = self.rng.choice(free)?;
        }
        self.code.bundles[cycle].moves.push(transport);
        Some(())
    }

    fn shift(&mut self, cycles: isize) -> Option<()> {
        let (cycle, index) = self.pick(|_| true)?;
        let transport = self.code.bundles[cycle].moves.remove(index);
        self.insert(cycle.checked_add_signed(cycles)?, transport)
    }

    fn change_guard(&mut self, change: impl Fn((CellId, bool)) -> Option<(CellId, bool)>) -> Option<()> {
        let (cycle, index) = self.pick(|transport| transport.guard.is_some())?;
        self.at(cycle, index).guard = change(self.at(cycle, index).guard?);
        Some(())
    }
}

/// What became of the changes of one kind.
#[derive(Debug, Default)]
struct Tally {
    refused: usize,
    /// Whether one of those was run and did harm, which shows that the kind is worth trying.
    is_confirmed: bool,
    illegal: usize,
    harmless: usize,
}

type Tallies = BTreeMap<&'static str, Tally>;

/// Many changes change nothing, and running them would take most of the test's time.
fn is_same(first: &Code, second: &Code) -> bool {
    let parts = |it: &Move| (it.bus, it.source, it.destination, it.guard, it.trigger);
    let is_same = |(first, second): (&Bundle, &Bundle)| {
        first.long_immediate == second.long_immediate
            && first.moves.iter().map(parts).eq(second.moves.iter().map(parts))
    };
    first.ends == second.ends && first.bundles.iter().zip(&second.bundles).all(is_same)
}

fn try_seed(seed: u64, opset: &Opset, tallies: &mut Tallies) {
    let shipped = ["quad", "minimal", "clustered", "wide"].get(seed as usize % 12);
    let mut machine = match seed % 24 {
        4 => tram_adf::shipped("vector").unwrap(),
        5 => vectors::cramped(),
        16 => vectors::without_wide_accesses(),
        _ => shipped.and_then(|name| tram_adf::shipped(name)).unwrap_or_else(|| tram_adf::random_machine(seed)),
    };
    machine.spaces.iter_mut().for_each(|space| space.min_address = 0);
    let target = &Target::new(&machine, opset).unwrap();
    if !target.immediates.can_carry(ADDRESSES) || target.control.capacity <= ADDRESSES.max as u64 {
        return;
    }

    let rng = &mut Rng::with_seed(seed);
    let text = random::region(target, rng).text(target);
    let parse = || Region::parse(&text, target).unwrap_or_else(|cause| panic!("seed {seed}: {cause}\n{text}"));
    let (region, checker) = (&parse(), Checker::new(target));
    assert_eq!(region.text(target), text);

    let plain = &schedule(target, region, 0.0).expect("a random machine has the registers for any operation");
    let check = |code: &Code| checker.check(region, code, &spill_slots(plain));
    check(plain).unwrap_or_else(|flaw| panic!("seed {seed}: {flaw}\n{text}\n{}", plain.text(target)));

    let rig = Rig::new(target, region.exits.len());
    let original = rig.run(plain, &[]).expect("the schedule is legal");
    assert!(original.iter().all(Result::is_ok), "seed {seed}: {original:?}");

    let mut judge = |kind, verdict: Result<(), Flaw>, code: &Code, skipped: &[usize]| {
        if verdict.is_ok() && skipped.is_empty() && is_same(code, plain) {
            return;
        }
        let tally: &mut Tally = tallies.entry(kind).or_default();
        let is_harmful = || rig.run(code, skipped).map(|behaviour| behaviour != original);
        if verdict.is_err() {
            tally.refused += 1;
            tally.is_confirmed = tally.is_confirmed || is_harmful() == Some(true);
            return;
        }
        match is_harmful() {
            None => tally.illegal += 1,
            Some(false) => tally.harmless += 1,
            Some(true) => {
                let (plain, code) = (plain.text(target), code.text(target));
                panic!("seed {seed}: the checker misses that {kind}\n{text}\n{plain}\n{code}\nskipping {skipped:?}")
            }
        }
    };

    for (kind, edit) in EDITS.into_iter().flat_map(|edit| [edit; ATTEMPTS]) {
        let mut vandal = Vandal { target, rng, code: plain.clone(), cycles: (0..plain.bundles.len()).collect() };
        if edit(&mut vandal).is_some() {
            judge(kind, check(&vandal.code), &vandal.code, &[]);
        }
    }

    for (kind, lie) in LIES {
        let mut untrue = parse();
        lie(&mut untrue, rng);
        if let Some(code) = schedule(target, &untrue, 0.0) {
            judge(kind, checker.check(region, &code, &spill_slots(&code)), &code, &[]);
        }
    }
    if plain.spill_slots.iter().any(|&count| count > 1) {
        let setting = Setting { slot_address: &|class, _| SPILLS[class.index()], headroom: 0, effort: 0.0 };
        let code = tram_schedule::schedule(target, region, setting).unwrap();
        judge(SHARED_SLOT, check(&code), &code, &[]);
    }

    let (filler, mut filled) = (Filler::new(target), plain.clone());
    let epilogues = || rig.epilogues.iter().enumerate();
    let skipped: Vec<_> =
        epilogues().map(|(exit, (_, code))| filler.fill(&mut filled, exit, filler.head(code))).collect();
    let spill_slots = &spill_slots(plain);
    let check = |filled: &Code, skipped: &[usize]| {
        let skips = epilogues().map(|(exit, (region, code))| Skip {
            exit,
            target: Filled { region, plain: code, filled: code, spill_slots },
            skipped: skipped[exit],
        });
        checker.check_filling(Filled { region, plain, filled, spill_slots }, &skips.collect::<Vec<_>>())
    };
    check(&filled, &skipped).unwrap_or_else(|flaw| panic!("seed {seed}: {flaw}\n{}", filled.text(target)));
    assert_eq!(rig.run(&filled, &skipped).as_ref(), Some(&original), "seed {seed}");

    for (exit, change) in (0..skipped.len()).flat_map(|exit| [(exit, -1), (exit, 1)]) {
        let mut wrong = skipped.clone();
        wrong[exit] = wrong[exit].saturating_add_signed(change);
        judge(WRONG_SKIP, check(&filled, &wrong), &filled, &wrong);
    }
    let slots: Vec<_> = filled.ends.iter().zip(&skipped).flat_map(|(&end, &count)| end - count..end).collect();
    for (_, edit) in EDITS.into_iter().flat_map(|edit| [edit; 2]) {
        let mut vandal = Vandal { target, rng, code: filled.clone(), cycles: slots.clone() };
        if edit(&mut vandal).is_some() {
            judge(WRONG_FILL, check(&vandal.code, &skipped), &vandal.code, &skipped);
        }
    }
}

#[test]
fn the_checker_catches_all_damage_that_the_simulator_shows() {
    let seeds = std::env::var("TRAM_SEEDS").unwrap_or("0..60".into());
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|text| text.parse::<u64>().unwrap());
    let (opset, mut tallies) = (Opset::shipped(), Tallies::new());
    (first..end).for_each(|seed| try_seed(seed, &opset, &mut tallies));

    tallies.iter().for_each(|(kind, tally)| println!("{kind}: {tally:?}"));
    let kinds = EDITS.map(|(kind, _)| kind).into_iter().chain(LIES.map(|(kind, _)| kind));
    for kind in kinds.chain([SHARED_SLOT, WRONG_SKIP, WRONG_FILL]) {
        let is_confirmed = tallies.get(kind).is_some_and(|tally| tally.is_confirmed);
        assert!(is_confirmed, "there is no seed in which {kind} and it does harm");
    }
}
