//! The addresses that the user has chosen, and the stretches of memory that they leave to the compiler.

use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_adf::SpaceId;
use tram_ir::{Data, Definition, Module, Section, SymbolId};
use tram_support::Diagnostic;
use tram_target::{Target, last_address};

use crate::Placement;

/// The space and the address of variables, and of the bounds of sections.
pub(super) type Addresses = FxHashMap<SymbolId, (SpaceId, u32)>;

pub(super) struct Fixed {
    pub addresses: Addresses,
    /// What the variables among those occupy, by rising address.
    pub taken: Vec<(SpaceId, Range<u64>, SymbolId)>,
    /// The lowest address that the compiler may choose in each space. It is never that of the null pointer.
    pub starts: IndexVec<SpaceId, u64>,
}

pub(super) fn misplaced(cause: String, remedy: impl Into<String>) -> Diagnostic {
    Diagnostic::error("placement", cause).with_remedy(remedy)
}

pub(super) fn data_of(module: &Module, symbol: SymbolId) -> Option<&Data> {
    if let Definition::Data(data) = &module.symbols[symbol].definition { Some(data) } else { None }
}

/// The addresses of a space that its units can reach.
pub(super) fn reach(target: &Target, space: SpaceId) -> Range<u64> {
    target.machine.spaces[space].min_address..u64::from(last_address(target.machine, target.opset, space)) + 1
}

/// What is left of `whole` without the `holes`, which rise.
pub(super) fn without(whole: Range<u64>, holes: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let (mut parts, mut start) = (Vec::new(), whole.start);
    for hole in holes.into_iter().chain(Some(whole.end..whole.end)) {
        parts.extend(Some(start..hole.start.min(whole.end)).filter(|part| !part.is_empty()));
        start = start.max(hole.end);
    }
    parts
}

/// Variables that lie together: one alone, or the members of a section.
pub(super) struct Group<'a> {
    pub section: Option<&'a Section>,
    pub space: SpaceId,
    pub align: u64,
    pub size: u64,
    /// Each with its offset.
    pub members: Vec<(SymbolId, u64)>,
}

impl<'a> Group<'a> {
    pub fn new(
        module: &Module,
        target: &Target,
        members: &[SymbolId],
        section: Option<&'a Section>,
    ) -> Result<Self, Diagnostic> {
        let mut group = Self { section, space: target.data_space, align: 1, size: 0, members: Vec::new() };
        for (member, data) in members.iter().filter_map(|&member| Some((member, data_of(module, member)?))) {
            let space = target.space(data.space)?;
            if let Some(Section { name, .. }) = section.filter(|_| space != group.space && !group.members.is_empty()) {
                let cause = format!("the members of the section `{name}` are in several address spaces");
                return Err(misplaced(cause, "give each space a section of its own"));
            }
            let offset = group.size.next_multiple_of(data.align.max(1).into());
            group.members.push((member, offset));
            (group.space, group.align) = (space, group.align.max(data.align.into()));
            group.size = offset + u64::from(data.size.max(1));
        }
        Ok(group)
    }

    pub fn put(&self, module: &Module, start: u64, addresses: &mut Addresses) {
        let bounds = self.section.into_iter().flat_map(|section| {
            let bound = |(prefix, offset)| Some((module.find(&format!("{prefix}{}", section.name))?, offset));
            [("__start_", 0), ("__stop_", self.size)].into_iter().filter_map(bound).collect::<Vec<_>>()
        });
        let bounds = bounds.filter(|&(symbol, _)| module.symbols[symbol].definition == Definition::External);
        for (symbol, offset) in self.members.iter().copied().chain(bounds) {
            addresses.insert(symbol, (self.space, (start + offset) as u32));
        }
    }
}

impl Fixed {
    pub fn new(module: &Module, target: &Target, placement: &Placement) -> Result<Self, Diagnostic> {
        let mut fixed = Self { addresses: Addresses::default(), taken: Vec::new(), starts: starts(target, placement)? };
        // What comes later overrides, so the command line has the last word.
        let named = placement.variables.iter().filter_map(|(name, address)| Some((module.find(name)?, *address)));
        let variables: std::collections::BTreeMap<_, _> = module.linking.fixed.iter().copied().chain(named).collect();
        for (symbol, address) in variables {
            let what = format!("`{}`", module.symbols[symbol].name);
            match module.symbols[symbol].definition {
                Definition::Data(_) => {
                    fixed.put(module, target, &Group::new(module, target, &[symbol], None)?, address, &what)?
                }
                Definition::Function(_) => {
                    return Err(misplaced(format!("{what} is a function"), "place only variables"));
                }
                Definition::External => {
                    let too_high =
                        |_| misplaced(format!("{address:#x} is too high for {what}"), "use an address of 32 bits");
                    fixed.addresses.insert(symbol, (target.data_space, address.try_into().map_err(too_high)?));
                }
            }
        }
        for section in &module.linking.sections {
            if let Some(member) = section.members.iter().find(|member| fixed.addresses.contains_key(member)) {
                let cause = format!(
                    "`{}` has an address, and is also in the section `{}`",
                    module.symbols[*member].name, section.name
                );
                return Err(misplaced(cause, "place the section, or take the variable out of it"));
            }
            if let Some(&(_, address)) = placement.sections.iter().rfind(|(name, _)| *name == section.name) {
                let group = Group::new(module, target, &section.members, Some(section))?;
                fixed.put(module, target, &group, address, &format!("the section `{}`", section.name))?;
            }
        }
        fixed.taken.sort_by_key(|(space, range, _)| (*space, range.start));
        for pair in fixed.taken.windows(2) {
            let ((space, first, a), (other_space, second, b)) = (&pair[0], &pair[1]);
            if space == other_space && second.start < first.end {
                let [a, b] = [a, b].map(|&symbol| &module.symbols[symbol].name);
                let cause = format!(
                    "`{a}` takes {:#x} to {:#x}, and `{b}` is to start at {:#x}",
                    first.start,
                    first.end - 1,
                    second.start
                );
                return Err(misplaced(cause, "move one of them, or make them one union"));
            }
        }
        Ok(fixed)
    }

    fn put(
        &mut self,
        module: &Module,
        target: &Target,
        group: &Group,
        address: u64,
        what: &str,
    ) -> Result<(), Diagnostic> {
        let (reach, space) = (reach(target, group.space), &target.machine.spaces[group.space].name);
        if address == 0 {
            return Err(misplaced(
                format!("{what} is to lie at 0, where it would pass for a null pointer"),
                "choose another address",
            ));
        }
        if !address.is_multiple_of(group.align) {
            let cause = format!("{what} is to lie at {address:#x}, which is not aligned for it");
            return Err(misplaced(cause, format!("choose a multiple of {}", group.align)));
        }
        if address < reach.start || address.saturating_add(group.size) > reach.end {
            let cause = format!(
                "{what} takes {} bytes from {address:#x} on, but address space `{space}` has {:#x} to {:#x}",
                group.size,
                reach.start,
                reach.end - 1
            );
            return Err(misplaced(
                cause,
                "choose another address; declare a device `extern` and use --place, or use a pointer",
            ));
        }
        group.put(module, address, &mut self.addresses);
        for &(member, offset) in &group.members {
            let size = data_of(module, member).map_or(1, |data| data.size.max(1));
            self.taken.push((group.space, address + offset..address + offset + u64::from(size), member));
        }
        Ok(())
    }

    pub fn taken_in(&self, space: SpaceId) -> impl Iterator<Item = Range<u64>> {
        self.taken.iter().filter(move |(own, ..)| *own == space).map(|(_, range, _)| range.clone())
    }
}

fn starts(target: &Target, placement: &Placement) -> Result<IndexVec<SpaceId, u64>, Diagnostic> {
    let (machine, word) = (target.machine, u64::from(target.words().bytes()));
    let mut starts: IndexVec<SpaceId, u64> = machine.spaces.iter().map(|space| space.min_address).collect();
    for (name, address) in &placement.data_starts {
        let space = match name {
            None => target.data_space,
            Some(name) => {
                machine.data_spaces().find(|&space| machine.spaces[space].name == *name).ok_or_else(|| {
                    let names: Vec<_> =
                        machine.data_spaces().map(|space| machine.spaces[space].name.as_str()).collect();
                    let cause = format!("--data-start: the machine has no data space `{name}`");
                    misplaced(cause, format!("its data spaces are {}", names.join(", ")))
                })?
            }
        };
        let (reach, name) = (reach(target, space), &machine.spaces[space].name);
        if !reach.contains(address) {
            let cause = format!("--data-start: {address:#x} is outside address space `{name}`");
            return Err(misplaced(cause, format!("choose an address from {:#x} to {:#x}", reach.start, reach.end - 1)));
        }
        starts[space] = *address;
    }
    Ok(starts.into_iter().map(|start| start.clamp(1, 1 << 32).next_multiple_of(word)).collect())
}
