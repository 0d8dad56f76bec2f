//! The JIT: hot code is compiled to the host's with Cranelift, and all else is left to the interpreter.
//!
//! - A [block](block) is a run of cycles that ends where a transfer may land. It is executed symbolically, so moves,
//!   latencies and delay slots vanish, and only the arithmetic is left. What is in flight at its edges is described by
//!   a [`Shape`], which the block is specialised for.
//! - A block is a transaction. It changes no slot until it knows that none of its cycles fails and that the cycle limit
//!   allows them all. Otherwise its stores are undone and the interpreter runs those cycles, so errors and limits are
//!   exact at no cost to the usual path.
//! - An operation with a [lane form](crate::lanes) is done on the host's [vectors](vectors).
//! - Output and plugins cannot be undone, and have [a rule of their own](calls).
//! - A [region](region) is the warm blocks that can be reached from a hot one, compiled as one function. The dispatcher
//!   here carries control between regions, and to and from the interpreter. It notes where computed jumps go, so that
//!   regions reach across switches and returns.
//! - The first regions are chosen when little is known. If control keeps passing between them, all are chosen anew.
//! - Statistics are tallied per block, and spread over its instructions when a run returns.

mod access;
mod backend;
mod block;
mod calls;
mod emit;
mod flight;
mod region;
mod values;
mod vectors;

use tram_adf::Machine;

use crate::interpreter::{Core, Failure};
use crate::step::{Code, Slot, Step};
use backend::{Backend, Compiled};
use calls::Caller;
use flight::{Scratch, Shape};
use region::Region;
use values::Bank;

/// An address is compiled once control has come to it this often. Compiling a cycle takes about as long as
/// interpreting it some hundred times.
const HOT: u32 = 256;

/// Code that has run this often is compiled along with its hot neighbours.
const WARM: u32 = 16;

/// So many targets of one computed jump are remembered.
const MOST_TARGETS: usize = 256;

/// Compiling a cycle takes about as long as this many passages from one region to another.
const PASSAGES_PER_CYCLE: u64 = 1024;

/// The host's code is freed only as a whole, which is done after some of it has been forgotten this often.
const MOST_FORGOTTEN: u32 = 1024;

/// Each time that happens, code which may be forgotten must get twice as hot to be compiled, up to this many times.
const MOST_DOUBLINGS: u32 = 6;

pub(crate) struct Jit {
    backend: Backend,
    hot: u32,
    sites: Sites,
    scratch: Scratch,
    /// How many more passages between regions there may be before they are chosen anew.
    patience: u64,
    /// What a compiled cycle adds to the patience. It doubles each time, which bounds the code that is thrown away.
    passages_per_cycle: u64,
    exits: Vec<Exit>,
    tallies: Vec<Tally>,
    /// How often compiled code has been forgotten.
    forgotten: u32,
}

/// What is known about each address, the one past the end included.
struct Sites {
    all: Vec<Site>,
    warm: u32,
    /// The instructions from this address on may be forgotten, so no region leads to them from an earlier one.
    lasting: u32,
}

#[derive(Clone, Default)]
struct Site {
    /// How often control has come here other than through compiled code or by falling through.
    heat: u32,
    /// Only the interpreter can run it: it ends the run or asks for a service, or Cranelift has refused it.
    is_interpreted: bool,
    versions: Vec<(Shape, Entry)>,
    /// Where the transfer that starts here has been seen to go, in rising order.
    targets: Vec<u32>,
}

/// A way into compiled code.
#[derive(Clone, Copy)]
struct Entry {
    function: Compiled,
    block: u32,
}

/// An entry, with the flags that must be set for what it expects in flight.
#[derive(Clone)]
struct Link {
    entry: Entry,
    flags: Vec<(Slot, bool)>,
}

/// A way out of compiled code.
struct Exit {
    to: Destination,
    shape: Shape,
    /// Present if the block there gave up.
    retreat: Option<Retreat>,
    /// The compiled code that it has led to, by rising address.
    links: Vec<(u32, Link)>,
}

#[derive(Clone, Copy)]
enum Destination {
    Fixed(u32),
    /// The jump that starts at `origin` has left its target in [`Scratch::target`].
    Computed {
        origin: u32,
    },
}

/// What a block had done when it gave up.
#[derive(Clone, Default)]
struct Retreat {
    /// In order.
    stores: Vec<Undo>,
    calls: u32,
}

/// A store that was made, and where its offset and the limbs that it replaced were noted.
#[derive(Clone)]
struct Undo {
    bank: Bank,
    bytes: u8,
    offset: Result<u64, Slot>,
    replaced: Slot,
}

/// A slot in which compiled code counts, and the counts that it stands for.
struct Tally {
    slot: Slot,
    instructions: std::ops::Range<u32>,
    guards: Vec<u32>,
}

impl Site {
    /// Where there is no instruction, or none yet.
    fn vacant() -> Self {
        Self { is_interpreted: true, ..Self::default() }
    }
}

impl Sites {
    /// Whether a block that reaches the address should end there, lest it duplicate what follows.
    fn starts_block(&self, address: u32) -> bool {
        let site = &self.all[address as usize];
        site.heat >= self.warm.max(1) || !site.versions.is_empty()
    }

    /// Whether a region may lead from one address to the other.
    fn may_link(&self, origin: u32, target: u32) -> bool {
        origin >= self.lasting || target < self.lasting
    }

    fn note_transfer(&mut self, origin: u32, target: u32) {
        if !self.may_link(origin, target) {
            return;
        }
        let targets = &mut self.all[origin as usize].targets;
        if let (Err(index), ..MOST_TARGETS) = (targets.binary_search(&target), targets.len()) {
            targets.insert(index, target);
        }
    }

    fn version(&self, address: u32, shape: &Shape) -> Option<&(Shape, Entry)> {
        self.all[address as usize].versions.iter().find(|(expected, _)| expected.accepts(shape))
    }
}

impl Jit {
    /// None if Cranelift cannot compile for this host.
    pub fn new(code: &Code, is_eager: bool) -> Option<Self> {
        let all = vec![Site::vacant(); code.len() as usize + 1];
        let (hot, warm, passages_per_cycle) = if is_eager { (1, 0, 1) } else { (HOT, WARM, PASSAGES_PER_CYCLE) };
        let mut jit = Self {
            backend: Backend::new(is_eager || cfg!(debug_assertions))?,
            hot,
            sites: Sites { all, warm, lasting: code.end().min(code.starts.len() as u32) },
            scratch: Scratch::new(code),
            patience: 1,
            passages_per_cycle,
            exits: Vec::new(),
            tallies: Vec::new(),
            forgotten: 0,
        };
        jit.adopt(code, 0);
        Some(jit)
    }

    /// Takes in the instructions from this address on.
    pub fn adopt(&mut self, code: &Code, first: u32) {
        let start = code.starts.get(first as usize).map_or(code.steps.len(), |&start| start as usize);
        let instructions = code.steps[start..].split_inclusive(|step| matches!(step, Step::End { .. }));
        for (site, steps) in self.sites.all[first as usize..].iter_mut().zip(instructions) {
            site.is_interpreted = matches!(steps[0], Step::SystemCall | Step::Lack { .. })
                || steps.iter().any(|step| matches!(step, Step::End { is_final: true } | Step::Ask { .. }));
        }
        // No block may fall off the end of the memory.
        self.sites.all[code.last() as usize].is_interpreted = true;
    }

    /// Whether any of these instructions is part of compiled code.
    pub fn has_compiled(&self, addresses: &std::ops::Range<u32>) -> bool {
        self.tallies.iter().any(|it| it.instructions.start < addresses.end && addresses.start < it.instructions.end)
    }

    /// Forgets instructions that have been added during the run: all of them, or some of which it has
    /// [compiled](Self::has_compiled) none. The counts must be settled.
    pub fn forget(&mut self, core: &mut Core, code: &Code, addresses: impl IntoIterator<Item = u32>) {
        let (first, mut was_compiled) = (self.sites.lasting, false);
        for address in addresses {
            let site = std::mem::replace(&mut self.sites.all[address as usize], Site::vacant());
            was_compiled |= !site.versions.is_empty();
        }
        if !was_compiled {
            return;
        }
        self.tallies.retain(|tally| tally.instructions.start < first);
        self.exits.iter_mut().for_each(|exit| exit.links.retain(|link| link.0 < first));
        self.forgotten += 1;
        if self.forgotten >= MOST_FORGOTTEN
            && let Some(fresh) = Self::new(code, self.hot == 1)
        {
            core.state.slots[code.slots()..].fill(0);
            *self = fresh;
        }
    }

    /// Runs until the program ends, is held or reaches the cycle `limit`. The counts are right only once they have
    /// been [settled](Self::settle).
    pub fn run(&mut self, core: &mut Core, machine: &Machine, code: &Code, limit: u64) -> Result<(), Failure> {
        self.scratch.make_room(&mut core.state);
        let mut outcome = Ok(());
        while outcome.is_ok() && !core.state.finished && core.state.held.is_none() && core.state.cycle < limit {
            // The eager JIT is there to be tested, on accesses to devices too.
            let is_busy = self.hot > 1 && core.state.cycle - core.host.waited < core.host.devices.busy_until;
            if !is_busy && self.is_promising(core.state.pc, core) {
                let shape = self.scratch.take_over(&mut core.state, code);
                if let Some(link) = self.link(core, code, core.state.pc, &shape) {
                    self.run_compiled(core, code, &link, limit);
                }
            }
            if self.patience == 0 {
                self.start_over(core);
            }
            outcome = core.interpret::<true>(machine, code, limit).map(|origin| {
                origin.inspect(|&origin| self.sites.note_transfer(origin, core.state.pc));
            });
        }
        outcome
    }

    /// The heat at which an address is compiled.
    fn threshold(&self, address: u32) -> u32 {
        let is_fleeting = address >= self.sites.lasting && self.hot > 1;
        self.hot << if is_fleeting { self.forgotten.min(MOST_DOUBLINGS) } else { 0 }
    }

    /// Notes that control has come to the address, and tells whether there is, or should be, compiled code for it.
    fn is_promising(&mut self, address: u32, core: &Core) -> bool {
        let threshold = self.threshold(address);
        let site = &mut self.sites.all[address as usize];
        site.heat = site.heat.saturating_add(1);
        // What the interpreter has often fallen into is hot too. Long straight code would otherwise have to warm up
        // again for each of its regions.
        if site.versions.is_empty() && site.heat >= self.sites.warm {
            let count = core.counts.instructions.get(address as usize).copied().unwrap_or(0);
            site.heat = site.heat.max(count.min(self.hot.into()) as u32);
        }
        !site.is_interpreted && (site.heat >= threshold || !site.versions.is_empty())
    }

    /// The way into the block at the address, which is compiled now if it is hot.
    fn link(&mut self, core: &mut Core, code: &Code, address: u32, shape: &Shape) -> Option<Link> {
        if self.sites.version(address, shape).is_none()
            && self.sites.all[address as usize].heat >= self.threshold(address)
        {
            let region = Region::grow(address, shape, core, code, &self.sites, &mut self.scratch);
            self.install(&region, core, code);
        }
        let (expected, entry) = self.sites.version(address, shape)?;
        let link = Link { entry: *entry, flags: self.scratch.flags(shape, expected) };
        // Heat that leads to compiled code says nothing about the need for another version.
        self.sites.all[address as usize].heat = 0;
        Some(link)
    }

    fn install(&mut self, region: &Region, core: &mut Core, code: &Code) {
        let target = emit::Target {
            code,
            bases: core.memories.iter_mut().map(|memory| memory.bytes.as_mut_ptr()).collect(),
            sites: &self.sites,
            scratch: &mut self.scratch,
            exits: &mut self.exits,
            tallies: &mut self.tallies,
        };
        let function = self.backend.compile(|builder| emit::region(builder, region, target));
        self.scratch.make_room(&mut core.state);
        for (index, block) in (0..).zip(&region.blocks) {
            let site = &mut self.sites.all[block.address as usize];
            let Some(function) = function else {
                site.is_interpreted = true;
                continue;
            };
            site.versions.push((block.shape.clone(), Entry { function, block: index }));
            self.patience += u64::from(block.cycles) * self.passages_per_cycle;
        }
    }

    /// Forgets all compiled code, but not what has been learnt about the program.
    fn start_over(&mut self, core: &mut Core) {
        self.settle(core);
        self.tallies.clear();
        self.exits.clear();
        for site in self.sites.all.iter_mut().filter(|site| !site.versions.is_empty()) {
            site.versions.clear();
            site.heat = self.sites.warm;
        }
        (self.patience, self.passages_per_cycle) = (1, 2 * self.passages_per_cycle);
    }

    /// Goes from region to region for as long as it can, and leaves the state ready for the interpreter.
    fn run_compiled(&mut self, core: &mut Core, code: &Code, first: &Link, limit: u64) {
        let fuel = self.scratch.fuel as usize;
        core.state.slots[fuel] = limit - core.state.cycle;
        let caller = self.scratch.caller;
        let mut exit = first.follow(core, code, limit, caller);
        let address = loop {
            let Exit { to, shape, retreat, links } = &self.exits[exit];
            let address = match *to {
                Destination::Fixed(address) => address,
                Destination::Computed { .. } => core.state.slots[self.scratch.target as usize] as u32,
            };
            match links.binary_search_by_key(&address, |link| link.0) {
                Ok(_) if self.patience == 0 => break address,
                Ok(index) => {
                    self.patience -= 1;
                    exit = links[index].1.follow(core, code, limit, caller);
                }
                Err(_) if retreat.is_some() => break address,
                Err(index) => {
                    if let Destination::Computed { origin } = *to {
                        self.sites.note_transfer(origin, address);
                    }
                    let shape = shape.clone();
                    let link = self.is_promising(address, core).then(|| self.link(core, code, address, &shape));
                    let Some(link) = link.flatten() else { break address };
                    self.exits[exit].links.insert(index, (address, link));
                }
            }
        };
        let (state, Exit { shape, retreat, .. }) = (&mut core.state, &self.exits[exit]);
        core.host.replay(retreat.as_ref().map_or(0, |retreat| retreat.calls as usize));
        for store in retreat.iter().flat_map(|retreat| &retreat.stores).rev() {
            let offset = store.offset.unwrap_or_else(|slot| state.slots[slot as usize]);
            for (offset, noted) in
                (offset as usize..).step_by(8).zip(store.replaced..).take(store.bytes.div_ceil(8).into())
            {
                let limb = state.slots[noted as usize];
                match store.bank {
                    Bank::Memory(space) => core.memories[space].put(offset, store.bytes.min(8).into(), limb),
                    Bank::Slots => state.slots[offset / 8] = limb,
                }
            }
        }
        (state.pc, state.cycle, state.finished) = (address, limit - state.slots[fuel], address == code.end());
        self.scratch.hand_back(shape, state);
    }

    /// Moves the tallies of compiled code into the counts.
    pub fn settle(&self, core: &mut Core) {
        for Tally { slot, instructions, guards } in &self.tallies {
            let count = std::mem::take(&mut core.state.slots[*slot as usize]);
            if count > 0 {
                instructions.clone().for_each(|address| core.counts.instructions[address as usize] += count);
                guards.iter().for_each(|&counter| core.counts.guards[counter as usize] += count);
            }
        }
    }
}

impl Link {
    /// Runs compiled code, and gives the index of the exit that it took.
    #[inline]
    fn follow(&self, core: &mut Core, code: &Code, limit: u64, caller_slot: Slot) -> usize {
        let caller = Caller { host: &raw mut core.host, memories: &raw const core.memories, code, limit };
        let slots = &mut core.state.slots;
        slots[caller_slot as usize] = (&raw const caller).expose_provenance() as u64;
        self.flags.iter().for_each(|&(slot, flag)| slots[slot as usize] = flag.into());
        // SAFETY: the code touches only slots that `Scratch::make_room` has added, the memories at offsets masked to
        // their mappings, and the caller. All of them, and the code itself, stay alive and in place, and nothing else
        // uses them during the call.
        unsafe { (self.entry.function)(slots.as_mut_ptr(), self.entry.block) as usize }
    }
}
