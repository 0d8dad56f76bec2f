//! The sockets through which a move goes, and the buses that they leave it.

use smallvec::{SmallVec, smallvec};
use tram_adf::SocketId;
use tram_target::{Buses, CellId, Target};

/// The way of a move through the interconnect.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wiring {
    allowed: Buses,
    buses: Buses,
    /// An immediate comes through no socket.
    read: Option<(SocketId, CellId)>,
    write: Option<SocketId>,
}

impl Wiring {
    /// The ways from a cell, or from an immediate, through sockets that the cycle's `others` leave
    /// free. The best comes first.
    pub fn choices(
        target: &Target,
        others: impl Iterator<Item = Self> + Clone,
        source: Option<CellId>,
        destination: CellId,
        allowed: Buses,
    ) -> SmallVec<[Self; 4]> {
        let reads = match source {
            Some(cell) => usable_reads(target, others.clone(), cell),
            None => smallvec![(None, Buses::MAX)],
        };
        let mut choices = SmallVec::new();
        for (read, read_buses) in reads {
            for socket in &target.bank_of(destination).writes {
                let buses = allowed & read_buses & socket.buses;
                if buses != 0 && !others.clone().any(|it| it.writes_through(socket.id)) {
                    choices.push(Self { allowed, buses, read, write: Some(socket.id) });
                }
            }
        }
        choices
    }

    /// The buses that have the move's width, its immediate and its guard.
    pub fn allowed(&self) -> Buses {
        self.allowed
    }

    /// The allowed buses that both its sockets touch.
    pub fn buses(&self) -> Buses {
        self.buses
    }

    pub fn writes_through(&self, socket: SocketId) -> bool {
        self.write == Some(socket)
    }
}

/// A socket with the cell that it carries, and the buses that it drives.
type Read = (Option<(SocketId, CellId)>, Buses);

#[inline]
fn usable_reads<I>(target: &Target, others: I, cell: CellId) -> SmallVec<[Read; 4]>
where
    I: Iterator<Item = Wiring> + Clone,
{
    let mut reads = SmallVec::new();
    for socket in &target.bank_of(cell).reads {
        let read = (Some((socket.id, cell)), socket.buses);
        let mut in_use = others.clone().filter_map(|other| other.read);
        match in_use.find(|&(id, _)| id == socket.id) {
            None => reads.push(read),
            // A socket that already carries this cell drives another bus for free.
            Some((_, carried)) if carried == cell => reads.insert(0, read),
            Some(_) => {}
        }
    }
    reads
}
