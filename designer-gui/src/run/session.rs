//! A debugger on another thread. The window sends it orders, and shows the snapshot that each one leaves.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tram_adf::{Endpoint, Machine, Part};
use tram_sim::{Area, Breakpoint, Debugger, Engine, InFlight, Pause, Simulator};
use tram_support::Diagnostic;

use super::outcome::{Outcome, Transcript};
use crate::job::Job;
use crate::machine::Overlay;
use crate::widgets::{Tone, capitalised};

/// How many addressable units of memory a snapshot holds, unless the area is smaller, and at most.
const MEMORY_SIZES: [u64; 2] = [128, 1024];
const MOST_CALLS: usize = 32;
/// Registers of one file that a snapshot holds.
pub(super) const MOST_REGISTERS: u32 = 1024;

#[derive(Clone)]
pub(super) enum Order {
    Forward(u64),
    Backward(u64),
    NextLine,
    /// Until the innermost call has returned.
    Finish,
    GoTo(u64),
    /// Sets or clears a breakpoint on an instruction.
    Toggle(u32),
    /// Sets one on a function, a line, a label or an address.
    BreakAt(String),
    Watch(Endpoint),
    WatchMemory,
    Remove(u32),
    ShowMemory(String),
}

/// The machine between two cycles.
#[derive(Default)]
pub(super) struct Snapshot {
    pub cycle: u64,
    pub pc: u32,
    pub place: String,
    pub news: Option<(Tone, String)>,
    pub values: HashMap<Endpoint, u64>,
    /// What the last order that moved has changed.
    pub changed: BTreeSet<Endpoint>,
    /// The moves of the next cycle with their values; none if squashed.
    pub moves: Vec<(String, Option<u64>)>,
    pub lit: Overlay,
    pub in_flight: Vec<String>,
    /// Where the calls that have not returned were made, the innermost first.
    pub calls: Vec<String>,
    pub memory: Option<(Area, Vec<u32>)>,
    pub breakpoints: BTreeMap<u32, String>,
    pub broken_addresses: BTreeSet<u32>,
    pub output: String,
}

/// What travels between the threads.
struct Bench {
    debugger: Debugger,
    output: Transcript,
    names: BTreeMap<u32, String>,
    memory: Option<(String, Area)>,
}

pub(super) struct Session {
    outcome: Arc<Outcome>,
    bench: Option<Bench>,
    job: Option<Job<(Bench, Snapshot)>>,
    orders: VecDeque<Order>,
    pub snapshot: Snapshot,
}

impl Session {
    pub fn new(outcome: &Arc<Outcome>) -> Self {
        let orders = VecDeque::from([Order::GoTo(0)]);
        Self { outcome: outcome.clone(), bench: None, job: None, orders, snapshot: Snapshot::default() }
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
            Some(Ok((bench, new))) => {
                let old = std::mem::replace(&mut self.snapshot, new);
                has_moved = old.cycle != self.snapshot.cycle || old.values.is_empty();
                let changed = old.values.iter().filter(|&(place, value)| self.snapshot.values[place] != *value);
                self.snapshot.changed =
                    if has_moved { changed.map(|(&place, _)| place).collect() } else { old.changed };
                self.bench = Some(bench);
            }
            Some(Err(problem)) => self.snapshot.news = Some((Tone::Bad, problem)),
            None => {}
        }
        if self.job.is_none()
            && let Some(order) = self.orders.pop_front()
        {
            let (bench, outcome) = (self.bench.take(), self.outcome.clone());
            self.job = Some(Job::spawn(context, move |progress| {
                let mut bench = bench.map_or_else(|| Bench::new(&outcome), Ok)?;
                let news = bench.obey(order, progress.flag()).unwrap_or_else(|problem| Some(complaint(problem)));
                let snapshot = bench.snapshot(news);
                Ok((bench, snapshot))
            }));
        }
        has_moved
    }
}

fn complaint(problem: Diagnostic) -> (Tone, String) {
    let remedy = problem.remedy.map(|remedy| format!("; {remedy}")).unwrap_or_default();
    (Tone::Doubtful, capitalised(&problem.message) + &remedy)
}

impl Bench {
    fn new(outcome: &Outcome) -> Result<Self, String> {
        let simulator = Simulator::new(&outcome.design.machine, &outcome.opset, &outcome.program, Engine::Interpreter);
        let debugger = Debugger::new(simulator.map_err(|error| error.to_string())?);
        Ok(Self { debugger, output: Transcript::default(), names: BTreeMap::new(), memory: None })
    }

    fn obey(&mut self, order: Order, cancel: &AtomicBool) -> Result<Option<(Tone, String)>, Diagnostic> {
        let (debugger, output) = (&mut self.debugger, &mut self.output);
        let pause = match order {
            Order::Forward(cycles) => debugger.forward(cycles, output, cancel),
            Order::Backward(cycles) => debugger.backward(cycles, cancel),
            Order::NextLine => debugger.next_line(output, cancel),
            Order::Finish => debugger.finish(output, cancel),
            Order::GoTo(cycle) => debugger.go_to(cycle, output, cancel),
            other => return self.arrange(other).map(|()| None),
        };
        Ok(match pause {
            Pause::Breakpoint(number) => Some((Tone::Good, format!("Stopped at {}", self.names[&number]))),
            Pause::Finished => {
                let status = debugger.simulator().exit_code().unwrap_or(0);
                Some((Tone::Good, format!("The program has ended with status {status}")))
            }
            Pause::Fault(fault) => Some((Tone::Bad, capitalised(&fault.to_string()))),
            _ => None,
        })
    }

    /// The orders that leave the machine where it is.
    fn arrange(&mut self, order: Order) -> Result<(), Diagnostic> {
        let simulator = self.debugger.simulator();
        let (breakpoint, name) = match order {
            Order::Toggle(address) => {
                let covers =
                    |breakpoint: &Breakpoint| matches!(breakpoint, Breakpoint::Code(at) if at.contains(&address));
                if let Some((&number, _)) = self.debugger.breakpoints().iter().find(|(_, it)| covers(it)) {
                    return self.arrange(Order::Remove(number));
                }
                (Breakpoint::Code(vec![address]), format!("instruction {address}"))
            }
            Order::BreakAt(text) => (Breakpoint::Code(simulator.find_code(&text)?), text),
            Order::Watch(place) => {
                (Breakpoint::Value(place), format!("a change of {}", simulator.machine().endpoint_name(place)))
            }
            Order::WatchMemory => {
                let Some((name, area)) = self.memory.clone() else { return Ok(()) };
                (Breakpoint::Memory(area), format!("a change of {name}"))
            }
            Order::Remove(number) => {
                self.debugger.remove(number);
                self.names.remove(&number);
                return Ok(());
            }
            Order::ShowMemory(text) => {
                let mut area = simulator.find_area(&text)?;
                let room =
                    simulator.machine().spaces[area.space].max_address.saturating_sub(area.address).saturating_add(1);
                area.size = if area.size == 0 { MEMORY_SIZES[0].min(room) } else { area.size.min(MEMORY_SIZES[1]) };
                drop(simulator.read_memory(area)?);
                self.memory = Some((text, area));
                return Ok(());
            }
            Order::Forward(_) | Order::Backward(_) | Order::NextLine | Order::Finish | Order::GoTo(_) => return Ok(()),
        };
        self.names.insert(self.debugger.add(breakpoint)?, name);
        Ok(())
    }

    fn snapshot(&self, news: Option<(Tone, String)>) -> Snapshot {
        let simulator = self.debugger.simulator();
        let machine = simulator.machine();
        let addresses = self.debugger.breakpoints().values().flat_map(|breakpoint| match breakpoint {
            Breakpoint::Code(addresses) => &addresses[..],
            _ => &[],
        });
        let (moves, lit) = next_moves(simulator);
        Snapshot {
            cycle: simulator.cycles(),
            pc: simulator.pc(),
            place: simulator.place(simulator.pc()),
            news,
            values: places(machine).map(|place| (place, simulator.value(place))).collect(),
            changed: BTreeSet::new(),
            moves,
            lit,
            in_flight: simulator.in_flight().iter().filter_map(|pending| describe(machine, pending)).collect(),
            memory: self
                .memory
                .as_ref()
                .and_then(|&(_, area)| Some((area, simulator.read_memory(area).ok()?.collect()))),
            calls: self.debugger.calls().take(MOST_CALLS).map(|address| simulator.place(address)).collect(),
            breakpoints: self.names.clone(),
            broken_addresses: addresses.copied().collect(),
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

fn next_moves(simulator: &Simulator) -> (Vec<(String, Option<u64>)>, Overlay) {
    let (machine, program, values) = (simulator.machine(), simulator.program(), simulator.bus_values());
    let mut lit = Overlay { is_one_cycle: true, ..Overlay::default() };
    let Some(instruction) = program.instructions.get(simulator.pc() as usize).filter(|_| !simulator.is_finished())
    else {
        return (Vec::new(), lit);
    };
    let sockets = tram_program::assign(instruction, machine).map(|assigned| assigned.sockets).unwrap_or_default();
    for (transport, ends) in instruction.moves.iter().zip(sockets).filter(|(it, _)| values[it.bus].is_some()) {
        let source = match transport.source {
            tram_program::Source::Endpoint(place) => Some(place),
            tram_program::Source::Immediate(_) => None,
        };
        let owners = source.into_iter().chain([transport.destination]).map(Endpoint::owner);
        let sockets = ends.source.into_iter().chain([ends.destination]);
        lit.used.extend(sockets.clone().map(|socket| (socket, transport.bus)));
        lit.busy
            .extend(owners.chain(sockets.map(Part::Socket)).chain([Part::Bus(transport.bus)]).map(|part| (part, 1.0)));
    }
    let text = |transport| program.disassemble_move(transport, machine).replace("->", "→");
    (instruction.moves.iter().map(|transport| (text(transport), values[transport.bus])).collect(), lit)
}

fn describe(machine: &Machine, pending: &InFlight) -> Option<String> {
    Some(match *pending {
        InFlight::Result { cycle, port, value } => format!("{cycle}: {} = {value:#x}", machine.endpoint_name(port)),
        InFlight::Jump { cycle, target } => format!("{cycle}: jump to {target}"),
        InFlight::Loop { cycle, owed, .. } => format!("{cycle}: loop back, {owed} to go"),
        _ => return None,
    })
}
