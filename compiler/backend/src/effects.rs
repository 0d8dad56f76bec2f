//! The dependences between effects in straight-line code. Regions and the software pipeliner both take them from here.

use tram_ir::Footprint;

/// The effects met so far. `Id` names an operation, and `Base` a value.
pub(crate) struct EffectOrder<Id, Base> {
    accesses: Vec<(Id, Footprint<Base>)>,
    /// What stands for the accesses that are no longer listed.
    fence: Option<Id>,
    last_stateful: Option<Dependence<Id>>,
}

/// An operation to follow, and by how many cycles.
pub(crate) type Dependence<Id> = (Id, i32);

impl<Id, Base> Default for EffectOrder<Id, Base> {
    fn default() -> Self {
        Self { accesses: Vec::new(), fence: None, last_stateful: None }
    }
}

impl<Id: Copy, Base: Copy + PartialEq> EffectOrder<Id, Base> {
    /// How many accesses each new one is compared with.
    pub fn access_count(&self) -> usize {
        self.accesses.len()
    }

    /// Adds a memory access, and gives what it must follow.
    pub fn add_access(&mut self, id: Id, footprint: Footprint<Base>) -> Vec<Dependence<Id>> {
        let conflicts = self.accesses.iter().filter(|(_, earlier)| earlier.conflicts_with(&footprint));
        let mut after: Vec<_> = conflicts.map(following).collect();
        after.extend(self.fence.map(|fence| (fence, 0)));
        self.accesses.push((id, footprint));
        after
    }

    /// Adds an operation that keeps its order with all others of this kind, and gives the one before it.
    pub fn add_stateful(&mut self, id: Id) -> Option<Dependence<Id>> {
        self.last_stateful.replace((id, 1))
    }

    /// Adds a fence that stands for the `count` oldest accesses from now on, and gives what it must follow.
    pub fn add_fence(&mut self, id: Id, count: usize) -> Vec<Dependence<Id>> {
        let mut after: Vec<_> = self.accesses.drain(..count).map(|access| following(&access)).collect();
        after.extend(self.fence.replace(id).map(|fence| (fence, 0)));
        after
    }

    /// Adds a fence that no effect crosses, and gives what it must follow.
    pub fn add_barrier(&mut self, id: Id) -> Vec<Dependence<Id>> {
        let mut after = self.add_fence(id, self.accesses.len());
        after.extend(self.last_stateful.replace((id, 0)));
        after
    }
}

/// A store is seen from the next cycle on, so one may share a cycle with a load that comes before it.
fn following<Id: Copy, Base>((id, footprint): &(Id, Footprint<Base>)) -> Dependence<Id> {
    (*id, i32::from(footprint.writes))
}
