//! The dependences between effects in straight-line code. Regions and the software pipeliner both take them from here.

use tram_adf::UnitId;
use tram_ir::Footprint;
use tram_osal::{OpId, Primitive};
use tram_target::{Bindings, Target};

/// The effects met so far. `Id` names an operation, and `Base` a value.
pub(crate) struct EffectOrder<Id, Base> {
    accesses: Vec<(Id, Footprint<Base>)>,
    /// What stands for the accesses that are no longer listed.
    fence: Option<Id>,
    /// The last operation with state that all others keep their order with, and each unit's last since.
    last_shared: Option<Dependence<Id>>,
    last_of_units: Vec<(Id, UnitState)>,
}

/// State that belongs to one unit.
#[derive(Clone, Copy)]
pub(crate) struct UnitState {
    pub unit: UnitId,
    /// Whether it can be seen from outside. One unit may wait for an answer to what another sends, so such operations
    /// may share a cycle, but do not overtake one another.
    pub is_visible: bool,
    /// What is sent leaves a cycle later. A wait in the same cycle would stall it, and then no answer could come.
    pub sends: bool,
    pub waits: bool,
}

/// An operation to follow, and by how many cycles.
pub(crate) type Dependence<Id> = (Id, i32);

impl<Id, Base> Default for EffectOrder<Id, Base> {
    fn default() -> Self {
        Self { accesses: Vec::new(), fence: None, last_shared: None, last_of_units: Vec::new() }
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

    /// Adds an operation with state, which is its unit's own or else shared by all, and gives what it must follow.
    pub fn add_stateful(&mut self, id: Id, own: Option<UnitState>) -> Vec<Dependence<Id>> {
        let mut after = Vec::from_iter(self.last_shared);
        let Some(own) = own else {
            after.extend(self.last_of_units.drain(..).map(|(last, _)| (last, 1)));
            self.last_shared = Some((id, 1));
            return after;
        };
        for &(last, theirs) in &self.last_of_units {
            let is_ordered = theirs.unit == own.unit || (theirs.is_visible && own.is_visible);
            let is_later = theirs.unit == own.unit || (theirs.sends && own.waits);
            after.extend(is_ordered.then_some((last, i32::from(is_later))));
        }
        // One that can be seen stays listed until another such takes its place.
        self.last_of_units.retain(|(_, theirs)| theirs.unit != own.unit || (theirs.is_visible && !own.is_visible));
        self.last_of_units.push((id, own));
        after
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
        after.extend(self.add_stateful(id, None));
        self.last_shared = Some((id, 0));
        after
    }
}

impl UnitState {
    /// For an operation that runs on one unit, and touches no state but that unit's.
    pub fn of(target: &Target, op: OpId, bindings: Bindings) -> Option<Self> {
        use tram_osal::StateRegister::{LoadAddress, LoadStride, SendsLast, StoreAddress, StoreStride};
        let operation = &target.operations[&op];
        let unit = operation.bindings[bindings.trailing_zeros() as usize].unit;
        let has_own_state = |op| target.opset.plugin(op).is_some_and(|plugin| plugin.has_state());
        let (mut state, mut has_state) = (Self { unit, is_visible: false, sends: false, waits: false }, false);
        for node in &operation.definition().filter(|_| bindings.count_ones() == 1)?.nodes {
            match node.primitive {
                Primitive::Cycle | Primitive::Print | Primitive::WriteInstruction => return None,
                Primitive::PluginCall(op) if !has_own_state(op) => return None,
                Primitive::ReadState(LoadAddress | LoadStride | StoreAddress | StoreStride) => {}
                Primitive::WriteState(LoadAddress | LoadStride | StoreAddress | StoreStride | SendsLast) => {}
                Primitive::ReadStorage(_) | Primitive::WriteStorage(_) => {}
                Primitive::ReadState(_) | Primitive::WriteState(_) => return None,
                Primitive::StreamRead
                | Primitive::StreamAvailable
                | Primitive::StreamWrite
                | Primitive::Receive
                | Primitive::ReceivedLast
                | Primitive::PluginCall(_) => {
                    state.is_visible = true;
                    state.sends |= matches!(node.primitive, Primitive::StreamWrite | Primitive::PluginCall(_));
                    state.waits |= node.primitive == Primitive::Receive;
                }
                _ => continue,
            }
            has_state = true;
        }
        has_state.then_some(state)
    }
}

/// A store is seen from the next cycle on, so one may share a cycle with a load that comes before it.
fn following<Id: Copy, Base>((id, footprint): &(Id, Footprint<Base>)) -> Dependence<Id> {
    (*id, i32::from(footprint.writes))
}
