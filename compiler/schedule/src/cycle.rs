//! The buses and sockets of one cycle. Buses are not chosen for good: a new move may push others aside.

use smallvec::SmallVec;
use tram_adf::SocketId;

use super::timeline::MoveId;
use tram_target::{Buses, CellId, Target, members};

/// The way of a move through the interconnect.
#[derive(Clone, Copy, Default)]
pub(super) struct Wiring {
    /// The buses that have its width, its immediate and its guard.
    pub allowed: Buses,
    /// Those of them that its sockets touch.
    pub buses: Buses,
    read: Option<(SocketId, CellId)>,
    write: Option<SocketId>,
}

#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub owner: MoveId,
    pub bus: u8,
    allowed: Buses,
}

#[derive(Clone, Default)]
pub(super) struct Cycle {
    pub seats: SmallVec<[Seat; 4]>,
    pub long_immediate: Option<MoveId>,
    pub taken: Buses,
    /// The buses that no matching can free.
    pub fixed: Buses,
}

impl Wiring {
    pub fn of_long_immediate(slots: Buses) -> Self {
        Self { allowed: slots, buses: slots, ..Self::default() }
    }

    pub fn writes_through(&self, socket: SocketId) -> bool {
        self.write == Some(socket)
    }

    /// The ways from a cell, or from an immediate, through sockets that the cycle's other moves leave free.
    pub fn choices(
        target: &Target,
        others: impl Iterator<Item = Self> + Clone,
        (source, destination): (Option<CellId>, CellId),
        allowed: Buses,
    ) -> SmallVec<[Self; 4]> {
        let mut reads: SmallVec<[_; 4]> = source.is_none().then_some((None, Buses::MAX)).into_iter().collect();
        for (socket, cell) in
            source.iter().flat_map(|&cell| target.bank_of(cell).reads.iter().map(move |it| (it, cell)))
        {
            // A socket that already carries this cell's value can drive another bus for free.
            match others.clone().filter_map(|other| other.read).find(|&(id, _)| id == socket.id) {
                None => reads.push((Some((socket.id, cell)), socket.buses)),
                Some((_, carried)) if carried == cell => reads.insert(0, (Some((socket.id, cell)), socket.buses)),
                Some(_) => {}
            }
        }
        let mut choices = SmallVec::new();
        for (read, read_buses) in reads {
            for socket in &target.bank_of(destination).writes {
                let (buses, write) = (allowed & read_buses & socket.buses, Some(socket.id));
                if buses != 0 && others.clone().all(|other| other.write != write) {
                    choices.push(Self { allowed, buses, read, write });
                }
            }
        }
        choices
    }
}

impl Cycle {
    pub fn seat(&mut self, owner: MoveId, allowed: Buses) -> bool {
        let Some(bus) = self.free_bus(allowed, &mut 0) else { return false };
        self.taken |= 1 << bus;
        self.fixed |= if allowed.is_power_of_two() { allowed } else { 0 };
        self.seats.push(Seat { owner, bus, allowed });
        true
    }

    /// One of the buses, cleared if need be along an augmenting path.
    fn free_bus(&mut self, allowed: Buses, tried: &mut Buses) -> Option<u8> {
        if allowed & !self.taken != 0 {
            return Some((allowed & !self.taken).trailing_zeros() as u8);
        }
        let untried = allowed & !*tried;
        *tried |= allowed;
        for index in 0..self.seats.len() {
            let Seat { bus, allowed, .. } = self.seats[index];
            if untried & 1 << bus != 0
                && allowed & !*tried != 0
                && let Some(other) = self.free_bus(allowed, tried)
            {
                self.taken |= 1 << other;
                self.seats[index].bus = other;
                return Some(bus);
            }
        }
        None
    }

    /// Seats a long immediate, which takes all of its buses.
    pub fn seat_long(&mut self, owner: MoveId, buses: Buses) -> bool {
        if self.long_immediate.is_some() {
            return false;
        }
        self.long_immediate = Some(owner);
        let fits = members(buses).all(|bus| self.seat(owner, 1 << bus));
        if !fits {
            self.unseat(owner);
        }
        fits
    }

    pub fn unseat(&mut self, owner: MoveId) {
        self.seats.retain(|seat| seat.owner != owner);
        self.taken = self.seats.iter().fold(0, |taken, seat| taken | 1 << seat.bus);
        self.fixed =
            self.seats.iter().map(|seat| seat.allowed).filter(|it| it.is_power_of_two()).fold(0, |all, bus| all | bus);
        self.long_immediate.take_if(|long| *long == owner);
    }
}
