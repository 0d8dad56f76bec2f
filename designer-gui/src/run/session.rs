//! A debugger on another thread. The window sends it orders, and shows the snapshot that each one leaves.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tram_adf::{Endpoint, Machine, Part, UnitId};
use tram_osal::Storage;
use tram_program::Source;
use tram_sim::{Area, Breakpoint, Debugger, Engine, Motion, NextMove, Number, Pause, Simulator};
use tram_support::Diagnostic;

use super::outcome::{Outcome, Transcript};
use crate::job::Job;
use crate::machine::Overlay;
use crate::widgets::{Tone, capitalised};

/// How many addressable units of memory a snapshot holds if the area's size is not known, and at most.
const USUAL_MEMORY: u64 = 128;
const MOST_MEMORY: u64 = 1024;
const DIGITS_PER_ROW: usize = 16;
const MOST_CALLS: usize = 32;
/// Registers of one file that a snapshot holds.
pub(super) const MOST_REGISTERS: u32 = 1024;

#[derive(Clone)]
pub(super) enum Order {
    Go(Motion),
    /// Sets or clears a breakpoint on an instruction.
    Toggle(u32),
    /// Sets one on a function, a line, a label or an address.
    BreakAt(String),
    Watch(Endpoint),
    WatchMemory,
    Remove(u32),
    ShowMemory(String),
}

/// Something that holds a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    Endpoint(Endpoint),
    /// An entry of a unit's declared state.
    State(UnitId, Storage, usize),
}

/// The machine between two cycles.
#[derive(Default)]
pub(super) struct Snapshot {
    pub cycle: u64,
    pub pc: u32,
    pub place: String,
    pub news: Option<(Tone, String)>,
    pub values: HashMap<Cell, Number>,
    /// The declared state that the program uses.
    pub storage: Vec<(UnitId, Storage)>,
    /// What the last order that moved has changed.
    pub changed: HashSet<Cell>,
    /// The moves of the next cycle with their values; none if squashed.
    pub moves: Vec<(String, Option<Number>)>,
    pub lit: Overlay,
    pub in_flight: Vec<String>,
    /// Where the calls that have not returned were made, the innermost first.
    pub calls: Vec<String>,
    pub memory: Option<String>,
    pub breakpoints: BTreeMap<u32, String>,
    pub broken_addresses: BTreeSet<u32>,
    pub output: String,
}

/// What travels between the threads.
struct Debuggee {
    debugger: Debugger,
    output: Transcript,
    /// What the user has typed to set a breakpoint, by its number.
    typed: BTreeMap<u32, String>,
    memory: Option<(String, Area)>,
}

pub(super) struct Session {
    outcome: Arc<Outcome>,
    debuggee: Option<Debuggee>,
    job: Option<Job<(Debuggee, Snapshot)>>,
    orders: VecDeque<Order>,
    pub snapshot: Snapshot,
}

impl Session {
    pub fn new(outcome: &Arc<Outcome>) -> Self {
        let orders = VecDeque::from([Order::Go(Motion::GoTo(0))]);
        Self { outcome: outcome.clone(), debuggee: None, job: None, orders, snapshot: Snapshot::default() }
    }

    pub fn order(&mut self, order: Order) {
        self.orders.push_back(order);
    }

    pub fn pause(&mut self) {
        self.orders.clear();
        self.job.iter().for_each(Job::cancel);
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some() || !self.orders.is_empty()
    }

    /// Takes in a finished order and starts the next. Says whether the machine has moved.
    pub fn update(&mut self, context: &egui::Context) -> bool {
        let mut has_moved = false;
        match Job::finished(&mut self.job) {
            Some(Ok((debuggee, new))) => {
                let old = std::mem::replace(&mut self.snapshot, new);
                has_moved = old.cycle != self.snapshot.cycle || old.values.is_empty();
                let changed = old.values.iter().filter(|&(place, value)| self.snapshot.values[place] != *value);
                self.snapshot.changed =
                    if has_moved { changed.map(|(&place, _)| place).collect() } else { old.changed };
                self.debuggee = Some(debuggee);
            }
            Some(Err(problem)) => self.snapshot.news = Some((Tone::Bad, problem)),
            None => {}
        }
        if self.job.is_none()
            && let Some(order) = self.orders.pop_front()
        {
            let (debuggee, outcome) = (self.debuggee.take(), self.outcome.clone());
            self.job = Some(Job::spawn(context, move |progress| {
                let mut debuggee = debuggee.map_or_else(|| Debuggee::new(&outcome), Ok)?;
                let news = debuggee.obey(order, progress.flag()).unwrap_or_else(|problem| Some(complaint(problem)));
                let snapshot = debuggee.snapshot(news);
                Ok((debuggee, snapshot))
            }));
        }
        has_moved
    }
}

fn complaint(problem: Diagnostic) -> (Tone, String) {
    let remedy = problem.remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
    (Tone::Doubtful, capitalised(&problem.message) + &remedy)
}

impl Debuggee {
    fn new(outcome: &Outcome) -> Result<Self, String> {
        let simulator = outcome.simulator(Engine::Interpreter);
        let debugger = Debugger::new(simulator.map_err(|error| error.to_string())?);
        Ok(Self { debugger, output: Transcript::default(), typed: BTreeMap::new(), memory: None })
    }

    /// Gives what there is to say of it.
    fn obey(&mut self, order: Order, cancel: &AtomicBool) -> Result<Option<(Tone, String)>, Diagnostic> {
        match order {
            Order::Go(motion) => {
                let pause = self.debugger.go(motion, &mut self.output, cancel);
                return Ok(self.news(pause));
            }
            Order::Toggle(address) => {
                match self.debugger.breakpoints().iter().find(|it| it.1.addresses().contains(&address)) {
                    Some((&number, _)) => self.debugger.remove(&[number])?,
                    None => drop(self.debugger.add(Breakpoint::Code(vec![address]))?),
                }
            }
            Order::BreakAt(text) => drop(self.typed.insert(self.debugger.break_at(&text)?, text)),
            Order::Watch(place) => drop(self.debugger.add(Breakpoint::Value(place))?),
            Order::WatchMemory => {
                if let Some((text, area)) = self.memory.clone() {
                    self.typed.insert(self.debugger.add(Breakpoint::Memory(area))?, text);
                }
            }
            Order::Remove(number) => self.debugger.remove(&[number])?,
            Order::ShowMemory(text) => {
                let area = self.debugger.simulator().find_sized_area(&text, USUAL_MEMORY)?;
                self.memory = Some((text, Area { size: area.size.min(MOST_MEMORY), ..area }));
            }
        }
        Ok(None)
    }

    fn news(&self, pause: Pause) -> Option<(Tone, String)> {
        match pause {
            Pause::Breakpoint(number) => Some((Tone::Good, format!("Stopped at {}", self.name(number)))),
            Pause::Finished => {
                let status = self.debugger.simulator().exit_code().unwrap_or(0);
                Some((Tone::Good, format!("The program has ended with status {status}")))
            }
            Pause::Fault(fault) => Some((Tone::Bad, super::outcome::explain(&fault))),
            _ => None,
        }
    }

    /// A breakpoint's name, to follow "at".
    fn name(&self, number: u32) -> String {
        let breakpoint = &self.debugger.breakpoints()[&number];
        let subject = self.typed.get(&number).cloned().unwrap_or_else(|| breakpoint.subject(self.debugger.simulator()));
        if breakpoint.is_watch() { format!("a change of {subject}") } else { subject }
    }

    fn snapshot(&self, news: Option<(Tone, String)>) -> Snapshot {
        let (simulator, breakpoints) = (self.debugger.simulator(), self.debugger.breakpoints());
        let (machine, moves) = (simulator.machine(), simulator.next_moves());
        let text = |transport| simulator.program().disassemble_move(transport, machine).replace("->", "→");
        let endpoints = places(machine).map(|place| (Cell::Endpoint(place), simulator.number(place)));
        let mut storage: Vec<_> = simulator.storage().collect();
        storage.sort_by_key(|&(unit, storage)| (unit, storage.name()));
        let entries = |&(unit, storage): &(UnitId, Storage)| {
            simulator.entries(unit, storage).enumerate().map(move |(at, value)| (Cell::State(unit, storage, at), value))
        };
        Snapshot {
            cycle: simulator.cycles(),
            pc: simulator.pc(),
            place: simulator.place(simulator.pc()),
            news,
            values: endpoints.chain(storage.iter().flat_map(entries)).collect(),
            storage,
            changed: HashSet::new(),
            moves: moves.iter().map(|next| (text(next.transport), next.value.clone())).collect(),
            lit: lit_by(&moves),
            in_flight: simulator.in_flight().iter().map(|pending| pending.describe(machine)).collect(),
            memory: self.memory.as_ref().and_then(|&(_, area)| memory_rows(simulator, area)),
            calls: self.debugger.calls().take(MOST_CALLS).map(|address| simulator.place(address)).collect(),
            breakpoints: breakpoints.keys().map(|&number| (number, self.name(number))).collect(),
            broken_addresses: breakpoints.values().flat_map(Breakpoint::addresses).copied().collect(),
            output: self.output.text(),
        }
    }
}

fn places(machine: &Machine) -> impl Iterator<Item = Endpoint> {
    let files = machine.files.iter_enumerated();
    let registers =
        files.flat_map(|(id, file)| (0..file.size.min(MOST_REGISTERS)).map(move |it| Endpoint::Register(id, it)));
    let units = machine.units.iter_enumerated();
    registers.chain(units.flat_map(|(id, unit)| unit.ports.indices().map(move |port| Endpoint::Port(id, port))))
}

fn memory_rows(simulator: &Simulator, area: Area) -> Option<String> {
    let digits = simulator.machine().spaces[area.space].width.div_ceil(4) as usize;
    let rows = simulator.read_rows(area, (DIGITS_PER_ROW / digits).max(1)).ok()?;
    Some(rows.iter().map(|(address, maus)| format!("{address:08x}  {maus}")).collect::<Vec<_>>().join("\n"))
}

/// The parts of the diagram that the moves pass through, unless they are squashed.
fn lit_by(moves: &[NextMove]) -> Overlay {
    let mut lit = Overlay { is_one_cycle: true, ..Overlay::default() };
    for next in moves {
        let NextMove { transport, value: Some(_), sockets: Some(ends) } = next else { continue };
        let mut parts = vec![Part::Bus(transport.bus), transport.destination.owner()];
        if let Source::Endpoint(source) = transport.source {
            parts.push(source.owner());
        }
        for socket in ends.source.into_iter().chain([ends.destination]) {
            lit.used.insert((socket, transport.bus));
            parts.push(Part::Socket(socket));
        }
        lit.busy.extend(parts.into_iter().map(|part| (part, 1.0)));
    }
    lit
}
