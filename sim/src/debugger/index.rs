//! The machine as `tram_source` sees it: the one place that knows both the source's model, and moves and ports.

use rustc_hash::FxHashMap;
use tram_adf::{Endpoint, SpaceId};
use tram_program::{Instruction, SymbolId, parse_endpoint};
use tram_source::{Action, Address, Call, Moment, Object, ScopeId, Target, Tracker, When};
use tram_support::{Diagnostic, demangle};

use crate::{Area, Simulator};

/// What is looked up often, worked out once.
pub(super) struct Index {
    /// By instruction, and then as [`When`] counts. It is empty for a program without marks.
    actions: Vec<[Option<Vec<Action>>; 4]>,
    registers: Vec<Option<Endpoint>>,
    by_name: FxHashMap<String, SymbolId>,
    /// Sorted by space and address. Of labels at one address, a function's comes last.
    by_address: Vec<SymbolId>,
    /// By the name of a procedure.
    scopes: FxHashMap<String, ScopeId>,
}

/// A simulation between two cycles.
#[derive(Clone, Copy)]
pub(super) struct Paused<'a> {
    pub simulator: &'a Simulator,
    pub index: &'a Index,
}

impl Index {
    pub fn new(simulator: &Simulator) -> Self {
        let (program, info) = (&simulator.program, &simulator.program.source);
        let mut actions = vec![[const { None }; 4]; if info.has_marks() { program.instructions.len() } else { 0 }];
        for (&(address, when), own) in &info.actions {
            actions.get_mut(address as usize).into_iter().for_each(|all| all[when as usize] = Some(own.clone()));
        }
        let mut by_address = Vec::from_iter(program.symbols.indices());
        by_address
            .sort_by_key(|&id| (program.symbols[id].space, program.symbols[id].address, program.symbols[id].global));
        Self {
            actions,
            registers: info.registers.iter().map(|name| simulator.find_register(name)).collect(),
            by_name: program.symbols.iter_enumerated().rev().map(|(id, it)| (it.name.clone(), id)).collect(),
            by_address,
            scopes: info.scopes.iter_enumerated().filter_map(|(id, it)| Some((it.symbol.clone()?, id))).collect(),
        }
    }

    fn actions(&self, address: u32, when: When) -> Option<&[Action]> {
        self.actions.get(address as usize)?[when as usize].as_deref()
    }

    /// Whether the debugger must pause before an instruction.
    pub fn has_actions(&self, address: u32) -> bool {
        self.actions.get(address as usize).is_some_and(|all| all.iter().any(Option::is_some))
    }

    /// Whether it must also pause after it.
    pub fn is_followed(&self, address: u32) -> bool {
        [When::After, When::Onward, When::Taken].into_iter().any(|when| self.actions(address, when).is_some())
    }

    /// Says whether there were any actions. `address` and `depth` say to which call they belong.
    fn perform(
        &self,
        actions: Option<&[Action]>,
        (address, depth): (u32, u64),
        tracker: &mut Tracker,
        simulator: &Simulator,
    ) -> bool {
        let moment = Moment { cycle: simulator.cycles(), address: address.into(), depth };
        let (info, target) = (&simulator.program.source, Paused { simulator, index: self });
        actions.inspect(|actions| tracker.perform(actions, moment, info, &target)).is_some()
    }

    /// Control has come to the next instruction from elsewhere.
    pub fn enter(&self, tracker: &mut Tracker, simulator: &Simulator) {
        let pc = simulator.pc();
        self.perform(self.actions(pc, When::Entering), (pc, simulator.depth()), tracker, simulator);
    }

    /// Some cycles have run. `last` is the address and the depth of the only one, if that [is followed](Self::is_followed).
    pub fn follow(&self, last: Option<(u32, u64)>, tracker: &mut Tracker, simulator: &Simulator) {
        let (pc, mut has_landed) = (simulator.pc(), simulator.has_landed());
        if let Some((address, depth)) = last {
            self.perform(self.actions(address, When::After), (address, depth), tracker, simulator);
            let when = if has_landed || pc != address + 1 { When::Taken } else { When::Onward };
            has_landed &= !self.perform(self.actions(address, when), (pc, depth), tracker, simulator);
        }
        if has_landed {
            self.enter(tracker, simulator);
        }
    }
}

impl Simulator {
    /// The register or the port with this name.
    pub(super) fn find_register(&self, name: &str) -> Option<Endpoint> {
        parse_endpoint(name, &self.machine).ok().or_else(|| self.table_register(name))
    }
}

impl Paused<'_> {
    /// The call that is at an instruction. One that `has_called` from there is at the line of that call.
    pub fn call(&self, address: u32, depth: u64, has_called: bool) -> Call {
        let (program, machine) = (&self.simulator.program, &self.simulator.machine);
        let procedure = program.procedure_at(address);
        let scope = procedure.and_then(|it| self.index.scopes.get(&it.name).copied());
        // In a procedure that has no source, earlier lines are those of inlined functions, which did not make this call.
        let is_bare = has_called && scope.is_none() && !program.source.scopes.is_empty();
        let first = if is_bare { address } else { procedure.map_or(0, |it| it.start) };
        let before = program.instructions.get(first as usize..=address as usize);
        let located = before.unwrap_or_default().iter().rev().find(|it| Instruction::location(it).is_some());
        let mut moves = Vec::from_iter(located.into_iter().flat_map(|it| &it.moves).filter(|it| it.location.is_some()));
        let transfers = |unit: tram_adf::UnitId| has_called && machine.units[unit].control.is_some();
        moves.retain(|it| !is_bare || it.trigger().is_some_and(|(unit, _)| transfers(unit)));
        moves
            .sort_by_key(|it| (!it.trigger().is_some_and(|(unit, _)| transfers(unit)), it.operation.is_none(), it.bus));
        moves.truncate(if has_called { 1 } else { usize::MAX });
        Call {
            address: address.into(),
            depth,
            procedure: procedure.map(|it| (it.start.into(), demangle(&it.name).into_owned())),
            scope,
            lines: moves.iter().filter_map(|it| Some((it.location?, it.inlined))).collect(),
        }
    }

    /// The bytes from an address on.
    pub fn area(&self, address: Address, size: u64) -> Result<Area, Diagnostic> {
        let spaces = &self.simulator.machine.spaces;
        let space =
            address.space.map(SpaceId::from_raw).filter(|&space| spaces.get(space).is_some_and(|it| it.width == 8));
        let refusal =
            || Diagnostic::error("memory-area", "an expression reads only data spaces of bytes").with_remedy("use `x`");
        Ok(Area { space: space.ok_or_else(refusal)?, address: address.offset, size })
    }

    fn described(&self, id: SymbolId) -> Object<'_> {
        let (program, symbol) = (&self.simulator.program, &self.simulator.program.symbols[id]);
        let code = || self.simulator.table_address(symbol.address as u32).map(u64::from);
        let offset = symbol.space.is_none().then(code).flatten().unwrap_or(symbol.address);
        Object {
            name: &symbol.name,
            address: Address { space: symbol.space.map(SpaceId::raw), offset },
            size: symbol.size,
            is_constant: program.can_dump(symbol) && !program.can_load(symbol),
        }
    }
}

impl Target for Paused<'_> {
    fn is_little_endian(&self) -> bool {
        self.simulator.machine.little_endian
    }

    fn word_bytes(&self) -> u64 {
        if self.simulator.machine.bitness64 { 8 } else { 4 }
    }

    fn register(&self, index: u32) -> Option<u64> {
        Some(self.simulator.value((*self.index.registers.get(index as usize)?)?))
    }

    fn named_register(&self, name: &str) -> Option<(u64, u32)> {
        let simulator = self.simulator;
        match name {
            "pc" => Some((simulator.table_address(simulator.pc()).unwrap_or(simulator.pc()).into(), 32)),
            "cycle" => Some((simulator.cycles(), 64)),
            _ => simulator.find_register(name).map(|it| (simulator.value(it), simulator.machine.width(it))),
        }
    }

    fn object(&self, name: &str) -> Option<Object<'_>> {
        self.index.by_name.get(name).map(|&id| self.described(id))
    }

    fn object_at(&self, address: Address) -> Option<Object<'_>> {
        let (sorted, key) = (&self.index.by_address, |it: Address| (it.space, it.offset));
        let end = sorted.partition_point(|&id| key(self.described(id).address) <= key(address));
        let object = self.described(*sorted[..end].last()?);
        (object.address.space == address.space && address.offset - object.address.offset < object.size.max(1))
            .then_some(object)
    }

    fn in_default_space(&self, offset: u64) -> Address {
        Address { space: self.simulator.machine.data_space(0).map(SpaceId::raw), offset }
    }

    /// The compiler does not say into which space a pointer points. Another than the default has only variables.
    fn pointee(&self, pointer: u64) -> Result<Address, Diagnostic> {
        let (machine, usual) = (&self.simulator.machine, self.in_default_space(pointer));
        let others = machine.data_spaces().filter(|space| Some(space.raw()) != usual.space);
        let mut rivals =
            others.filter_map(|it| Some((it, self.object_at(Address { space: Some(it.raw()), ..usual })?)));
        let Some((space, object)) = rivals.next() else { return Ok(usual) };
        let (space, name) = (&machine.spaces[space].name, object.name);
        let message = format!("the pointer {pointer:#x} may point into the default space, or to `{name}` in `{space}`");
        Err(Diagnostic::error("expression", message)
            .with_remedy(format!("name the variable, or use `x {space}:{pointer:#x}`")))
    }

    fn read(&self, address: Address, size: u64) -> Result<Vec<u8>, Diagnostic> {
        Ok(self.simulator.read_memory(self.area(address, size)?)?.map(|mau| mau as u8).collect())
    }
}
