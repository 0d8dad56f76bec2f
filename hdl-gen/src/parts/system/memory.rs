//! How the core and the host share the memories, and how a start makes the data new.
//!
//! The host has the memories of code while the core is stopped. Nothing restores those: a program writes instructions
//! only after its own, and runs none that it has not written.
//!
//! The host *borrows* the data memories for two cycles an
//! access, in which the core is stalled. Its read replaces the word that the core's last load may still need. So the
//! second cycle reads that word again, which puts no logic behind the memory. Where another port could have changed the
//! word meanwhile, or a master port needs a register for it anyway, it is held in a register instead.
//!
//! A *sweep* writes 32 bits a cycle to every data memory: zeros, or the words of its initial copy.

use tram_adf::{Part, SpaceId};

use super::bus::Answer;
use super::map::Region;
use super::master::Access;
use super::ram::{Borrower, Load};
use super::stores::{Place, Store, in_turn};
use super::{HOST_BITS, Orders, Reports, System};
use crate::datapath::MemoryShape;
use crate::netlist::Bits;
use crate::parts::{CodePort, CodeWriter};

/// Who has the data memories.
#[derive(Clone, Copy)]
struct Loan<'m> {
    /// The host's access takes place in the next cycle, and in this one.
    will_lend: Bits<'m>,
    lends: Bits<'m>,
    /// The core does not have them.
    borrowed: Bits<'m>,
    sweep: Sweep<'m>,
}

/// A sweep reads a word, puts it into the registers of the memory's port, and then writes it.
#[derive(Clone, Copy)]
struct Sweep<'m> {
    clears: Bits<'m>,
    reads: Bits<'m>,
    read: Bits<'m>,
    /// The second of those steps.
    passes: Bits<'m>,
    passed: Bits<'m>,
}

impl<'m> System<'m> {
    /// Returns the answer to an access that is not to a register, and whether a store or a master port will be waiting.
    pub(super) fn memories(
        &self,
        regions: &[Region],
        orders: Orders<'m>,
        reports: Reports<'m>,
    ) -> (Answer<'m>, Bits<'m>) {
        let Self { generator, module, request, .. } = *self;
        let code_ports = generator.code_ports();
        let (code, data) = regions.split_at(code_ports.len());
        let store_will_wait = module.signal("store_will_wait", 1);
        let sweep = self.sweep(data, orders, reports.busy, store_will_wait);

        module.section("The host's turn at a memory: it is addressed, its word comes, and a piece of that is chosen");
        let is_in_any = |regions: &[Region]| module.any_of(regions.iter().map(|region| self.is_in(region)));
        let is_possible = (is_in_any(data) | (is_in_any(code) & !self.running)).named("is_memory");
        let lends = module.signal("lends", 1);
        let has_word = self.delayed("has_word", lends & !request.writes);
        let has_piece = self.delayed("has_piece", has_word);
        let is_free = !reports.busy & !store_will_wait & !lends & !has_word & !has_piece;
        let will_lend = (request.is_open & is_possible & is_free).named("will_lend");
        self.update(lends, will_lend);
        module.assign(reports.will_borrow, will_lend | lends | sweep.passes);
        let loan = Loan { will_lend, lends, borrowed: self.delayed("borrowed", reports.will_borrow), sweep };

        let (mut words, mut stores, mut masters, mut failures) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (port, region) in code_ports.iter().zip(code) {
            let (word, will_wait) = self.code_memory(port, region, lends);
            words.push((region, word));
            stores.extend((port.writers.len() > 1).then_some(will_wait));
        }
        for (space, shape) in generator.processor.memories() {
            let region = data.iter().find(|region| region.space == Some(space));
            module.section_for(format!("Memory {}", generator.data_name(space)), Some(Part::Space(space)));
            let accesses = self.accesses(space, shape);
            let ram = region.map(|region| (region, self.data_memory(region, shape, &accesses, loan)));
            let master = shape.has_master.then(|| self.master(space, shape, &accesses, orders.halts));
            let loads = accesses.iter().enumerate().filter_map(|(port, access)| Some((port, access, access.loaded?)));
            for (copy, (port, access, loaded)) in loads.enumerate() {
                let word = ram.as_ref().map(|(_, (words, _))| words[copy]);
                let is_displaced = copy == 0 && word.is_some() && !rereads(shape, &accesses);
                let arrivals = master.as_ref().map(|master| master.arrivals[port].as_slice());
                module.assign(loaded, self.loaded_word(access, word, is_displaced.then_some(lends), arrivals));
            }
            masters.extend(master.as_ref().map(|master| master.will_wait));
            failures.extend(master.map(|master| master.fails));
            stores.extend(ram.as_ref().map(|(_, (_, will_wait))| *will_wait));
            words.extend(ram.map(|(region, (words, _))| (region, words[0])));
        }
        module.assign(store_will_wait, module.any_of(stores));
        module.assign(reports.fails, module.any_of(failures));

        module.section_for("What the host reads from each memory, which is otherwise zero", None);
        let mut data = module.constant(0, HOST_BITS);
        for (region, word) in words {
            let (is_read, wanted) = (has_word & self.is_in(region), self.split(region, request.address).1);
            for low in (0..word.width).step_by(HOST_BITS as usize) {
                let (piece, number) = (word.slice(low, (word.width - low).min(HOST_BITS)), low / HOST_BITS);
                let is_wanted = is_read & wanted.equals(wanted.like(number.into()));
                data = data | self.gated(format!("{}_piece_{number}", region.name), piece, is_wanted).resize(HOST_BITS);
            }
        }
        let comes = !is_possible | (lends & request.writes) | has_piece;
        (Answer { comes, fails: !is_possible, data }, store_will_wait | module.any_of(masters))
    }

    fn is_in(&self, region: &Region) -> Bits<'m> {
        self.is_within(region.number, region.host_bits()).named(format!("is_in_{}", region.name))
    }

    /// The word and the piece of it that one of the host's addresses names.
    fn split(&self, region: &Region, address: Bits<'m>) -> (Bits<'m>, Bits<'m>) {
        let (address, bits) = (address.resize(region.host_bits()), region.piece_bits());
        (address.top(region.address_bits), if bits == 0 { self.module.bit(false) } else { address.resize(bits) })
    }

    /// Also drives `busy`. A sweep is never cut short, and begins once the core's last stores are done.
    fn sweep(&self, data: &[Region], orders: Orders<'m>, busy: Bits<'m>, store_will_wait: Bits<'m>) -> Sweep<'m> {
        let Self { module, reset, .. } = *self;
        module.section("Clearing and restoring the data. After a reset it counts as changed.");
        let [must_clear, is_fresh, reads] = ["must_clear", "is_fresh", "sweeps"].map(|name| module.signal(name, 1));
        let has_copies = module.bit(data.iter().any(|region| region.has_copy));
        let is_wanted = must_clear | (has_copies & orders.launching & !is_fresh);
        let passes = self.delayed("sweep_passes", reads);
        module.assign(busy, is_wanted | reads | passes);
        let begins =
            (is_wanted & !reads & !passes & !self.delayed("stores_wait", store_will_wait)).named("begins_sweep");
        self.update(must_clear, orders.clears | (must_clear & !begins));
        self.update(is_fresh, begins | (is_fresh & !self.core_runs));
        let read = module.signal("swept", data.iter().map(Region::host_bits).max().unwrap_or(1));
        module.load(read, read + read.like(1), module.bit(true), !reads);
        self.update(reads, begins | (reads & (!read).any()));
        let clears = module.register("sweep_clears", must_clear, begins, reset);
        Sweep { clears, reads, read, passes, passed: self.staged("sweep_passed", read) }
    }

    /// Returns the word that was read, and whether a write will be waiting.
    fn code_memory(&self, port: &CodePort, region: &Region, lends: Bits<'m>) -> (Bits<'m>, Bits<'m>) {
        let Self { module, request, .. } = *self;
        module.section_for(format!("Memory {}", region.name), None);
        let (address, piece) = self.split(region, request.address);
        let borrower = Borrower {
            has_it: !self.core_runs,
            place: Place { address, wrap: None },
            writes: lends & request.writes & self.is_in(region),
            piece,
            select: request.select,
            data: request.data,
        };
        let place = Place { address: self.inner(&port.address), wrap: None };
        let parts = region.width.div_ceil(HOST_BITS);
        let as_store = |writer: &CodeWriter| {
            let part = self.inner(&writer.part);
            let mask: Vec<_> = (0..parts).rev().map(|index| part.equals(part.like(index.into()))).collect();
            Store {
                enable: self.inner(&writer.enable),
                place: Place { address: self.inner(&writer.address), wrap: None },
                mask: module.concatenate(&mask),
                data: module.concatenate(&vec![self.inner(&writer.data); parts as usize]),
            }
        };
        let (store, will_wait) = in_turn(module, &Vec::from_iter(port.writers.iter().map(as_store)), self.reset);
        // One that still waits when the core stops would go to the host's address.
        let store = store.map(|store| Store { enable: store.enable & self.core_runs, ..store });
        let word = self.ram(region, &[Load { enable: self.inner(&port.enable), place }], store, borrower)[0];
        module.assign(self.inner(&port.data), word);
        (word, will_wait)
    }

    /// What the core asks of a space at each of its ports.
    fn accesses(&self, space: SpaceId, shape: MemoryShape) -> Vec<Access<'m>> {
        let ports = self.generator.data_ports(space).into_iter();
        let access = |port: crate::parts::DataPort| {
            // In stage 0, an access comes from the instruction that is executing.
            let enable = self.inner(&port.enable) & if shape.stage == 0 { !self.ended } else { self.module.bit(true) };
            let wrap = port.wrap.map(|(next, mask)| (self.inner(&next), self.inner(&mask)));
            let place = Place { address: self.inner(&port.address), wrap };
            Access {
                enable,
                place,
                outside: self.outside_lanes(space, shape, place),
                read_mask: port.read_mask.map(|mask| self.inner(&mask)),
                loaded: port.read.map(|data| self.inner(&data)),
                stored: port.write.map(|(mask, data)| (self.inner(&mask), self.inner(&data))),
            }
        };
        ports.map(access).collect()
    }

    /// Returns the word of each port that loads, and whether a store will be waiting.
    fn data_memory(
        &self,
        region: &Region,
        shape: MemoryShape,
        accesses: &[Access<'m>],
        Loan { will_lend, lends, borrowed, sweep }: Loan<'m>,
    ) -> (Vec<Bits<'m>>, Bits<'m>) {
        let (Self { module, request, .. }, name) = (*self, |suffix: &str| format!("{}_{suffix}", region.name));
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for &Access { enable, place: Place { address, wrap }, outside, loaded, stored, .. } in accesses {
            let wrap = wrap.map(|(next, mask)| (next.resize(region.address_bits), mask));
            let place = Place { address: address.resize(region.address_bits), wrap };
            loads.extend(loaded.map(|_| Load { enable, place }));
            stores.extend(stored.map(|(mask, data)| Store { enable, place, mask: mask & !outside, data }));
        }
        let (store, will_wait) = in_turn(module, &stores, self.reset);

        let (wanted, piece) =
            self.split(region, sweep.passes.mux(sweep.passed.resize(request.address.width), request.address));
        let place = match loads.first().filter(|_| rereads(shape, accesses)) {
            None => Place { address: self.staged(name("own_address"), wanted), wrap: None },
            Some(&Load { enable, place }) => {
                let last = |suffix, value| module.register(name(suffix), value, enable, module.bit(false));
                let address = self.staged(name("own_address"), lends.mux(last("last_address", place.address), wanted));
                let wrap = place.wrap.map(|(next, mask)| {
                    let mask = module.register(name("own_wraps"), last("last_wraps", mask), module.bit(true), !lends);
                    (last("last_next", next), mask)
                });
                Place { address, wrap }
            }
        };
        let piece = if region.piece_bits() == 0 { piece } else { self.staged(name("own_piece"), piece) };
        let writes = self.delayed(name("own_write"), sweep.passes | (will_lend & request.writes & self.is_in(region)));
        let select = self.staged(name("own_select"), sweep.passes.mux(!request.select.like(0), request.select));
        let mut data = self.gated(name("own_data"), request.data, !sweep.passes);
        if region.has_copy {
            // What the host writes to a running program lasts only for that run.
            let lasts = self.staged(name("own_lasts"), sweep.passes.mux(sweep.clears, !self.running));
            let address = if region.piece_bits() == 0 { place.address } else { place.address.above(piece) };
            let restores = (sweep.reads & !sweep.clears).named("restores");
            let initial = self.initial_copy(region, (restores, sweep.read), (writes & lasts, address), [select, data]);
            data = data | self.gated(name("restored"), initial, sweep.passes & !sweep.clears);
        }
        let borrower = Borrower { has_it: borrowed, place, writes, piece, select, data };
        (self.ram(region, &loads, store, borrower), will_wait)
    }

    /// What a port sees: the memory's word, but for lanes that are held in a register. All are from the cycle that
    /// `displaces` the word on. Those of a master port are from the start, and get their `arrivals`.
    fn loaded_word(
        &self,
        access: &Access<'m>,
        word: Option<Bits<'m>>,
        displaces: Option<Bits<'m>>,
        arrivals: Option<&[(Bits<'m>, Bits<'m>)]>,
    ) -> Bits<'m> {
        let (module, never) = (self.module, self.module.bit(false));
        if let (Some(word), None, None) = (word, displaces, arrivals) {
            return word;
        }
        let (displaces, lanes) = (displaces.unwrap_or(never), arrivals.map_or(1, <[_]>::len) as u32);
        let lane = |lane: u32| {
            let arrival = arrivals.map(|arrivals| arrivals[lane as usize]);
            let Some(word) = word else {
                let (arrives, value) = arrival.expect("a space without a memory has a master port");
                return module.register("held_lane", value, arrives, never);
            };
            let (own, held) = (word.slice(lane * word.width / lanes, word.width / lanes), word.width / lanes);
            let held = module.signal("held_lane", held);
            let next = displaces | access.outside.bit(lane);
            let shown = module.register("lane_is_held", next, access.enable | displaces, never).mux(held, own);
            let (arrives, value) = arrival.unwrap_or((never, shown));
            module.load(held, arrives.mux(value, shown), arrives | displaces, never);
            shown
        };
        module.concatenate(&(0..lanes).rev().map(lane).collect::<Vec<_>>())
    }
}

/// Whether the word of the port that the host shares is read again, and not held.
fn rereads(shape: MemoryShape, accesses: &[Access]) -> bool {
    let shared = accesses.iter().position(|access| access.loaded.is_some());
    !shape.has_master && accesses.iter().enumerate().all(|(port, it)| it.stored.is_none() || Some(port) == shared)
}
