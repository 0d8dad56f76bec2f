//! The buses of one cycle, as a bipartite matching of moves to buses.
//!
//! No bus is given for good. Say that move `a` can take bus 0 or 1 and was given 0, and that move
//! `b` can take only 0. Then `a` steps aside to 1. So a set of moves fits if any assignment exists,
//! in whatever order they come.

use smallvec::SmallVec;
use tram_target::{Buses, members};

#[derive(Clone, Copy)]
pub(super) struct Assignment<Id> {
    pub id: Id,
    pub bus: u8,
    allowed: Buses,
}

#[derive(Clone)]
pub(super) struct BusMatching<Id> {
    assignments: SmallVec<[Assignment<Id>; 4]>,
    /// The buses whose slots a long immediate fills.
    reserved: Buses,
    /// The reserved and the assigned buses.
    taken: Buses,
    /// Those of them whose user has no other choice.
    fixed: Buses,
}

impl<Id: Copy + PartialEq> BusMatching<Id> {
    pub fn new() -> Self {
        Self { assignments: SmallVec::new(), reserved: 0, taken: 0, fixed: 0 }
    }

    pub fn assignments(&self) -> &[Assignment<Id>] {
        &self.assignments
    }

    pub fn taken(&self) -> Buses {
        self.taken
    }

    pub fn fixed(&self) -> Buses {
        self.fixed
    }

    /// Gives a move one of the allowed buses, if there is any way to.
    pub fn assign(&mut self, id: Id, allowed: Buses) -> bool {
        let Some(bus) = self.free_bus(allowed, &mut 0) else { return false };
        let assignment = Assignment { id, bus, allowed };
        self.count(assignment);
        self.assignments.push(assignment);
        debug_assert!(self.is_matching(), "each user has an allowed bus of its own");
        true
    }

    pub fn unassign(&mut self, id: Id) {
        self.assignments.retain(|assignment| assignment.id != id);
        self.recount();
    }

    /// Takes all of these buses for a long immediate, or none.
    pub fn reserve(&mut self, buses: Buses) -> bool {
        debug_assert_eq!(self.reserved, 0, "a cycle has one long immediate");
        for bus in members(buses).map(|bus| 1 << bus) {
            if self.free_bus(bus, &mut 0).is_none() {
                self.unreserve();
                return false;
            }
            self.reserved |= bus;
            self.taken |= bus;
            self.fixed |= bus;
        }
        debug_assert!(self.is_matching(), "each user has an allowed bus of its own");
        true
    }

    pub fn unreserve(&mut self) {
        self.reserved = 0;
        self.recount();
    }

    /// One of the allowed buses, cleared if need be along an augmenting path. A failure moves
    /// nothing. `tried` holds the buses that the callers up the path want for themselves.
    fn free_bus(&mut self, allowed: Buses, tried: &mut Buses) -> Option<u8> {
        let free = allowed & !self.taken;
        if free != 0 {
            return Some(free.trailing_zeros() as u8);
        }
        let untried = allowed & !*tried;
        *tried |= allowed;
        for index in 0..self.assignments.len() {
            let holder = self.assignments[index];
            if untried & (1 << holder.bus) == 0 || holder.allowed & !*tried == 0 {
                continue;
            }
            if let Some(other) = self.free_bus(holder.allowed, tried) {
                self.taken |= 1 << other;
                self.assignments[index].bus = other;
                return Some(holder.bus);
            }
        }
        None
    }

    fn count(&mut self, assignment: Assignment<Id>) {
        self.taken |= 1 << assignment.bus;
        if assignment.allowed.is_power_of_two() {
            self.fixed |= assignment.allowed;
        }
    }

    fn recount(&mut self) {
        self.taken = self.reserved;
        self.fixed = self.reserved;
        for index in 0..self.assignments.len() {
            self.count(self.assignments[index]);
        }
    }

    fn is_matching(&self) -> bool {
        let mut seen = self.reserved;
        for assignment in &self.assignments {
            let bus = 1 << assignment.bus;
            if bus & assignment.allowed & !seen == 0 {
                return false;
            }
            seen |= bus;
        }
        seen == self.taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By trying every assignment.
    fn can_be_matched(moves: &[Buses], taken: Buses) -> bool {
        let Some((first, rest)) = moves.split_first() else { return true };
        members(first & !taken).any(|bus| can_be_matched(rest, taken | (1 << bus)))
    }

    #[test]
    fn moves_fit_exactly_when_some_assignment_exists() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sparse_set = || random.u64(..64) & random.u64(..64);
        for _ in 0..2000 {
            let mut matching = BusMatching::new();
            let (mut moves, mut reserved) = (Vec::new(), 0);
            for id in 0..8 {
                if id == 3 {
                    let slots = sparse_set();
                    let fits = can_be_matched(&moves, slots);
                    assert_eq!(matching.reserve(slots), fits, "{moves:?} beside {slots}");
                    reserved = if fits { slots } else { 0 };
                }
                moves.push(sparse_set());
                let fits = can_be_matched(&moves, reserved);
                assert_eq!(matching.assign(id, moves[moves.len() - 1]), fits, "{moves:?}");
                if !fits {
                    moves.pop();
                }
                assert!(matching.is_matching());
            }
        }
    }
}
