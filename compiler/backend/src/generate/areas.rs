//! What a linked program has where, and whether its constant addresses keep clear of that.

use std::ops::Range;

use tram_ir::Module;
use tram_support::Diagnostic;
use tram_target::Target;

use super::Shared;
use super::fixed::data_of;
use super::memory::Memory;
use super::pool::Pool;
use crate::map::{Area, Contents};

/// In the order of [`Map::data`](crate::Map::data).
pub(super) fn list(shared: &Shared, memory: &Memory, pool: &Pool, [heap, stack]: [Range<u64>; 2]) -> Vec<Area> {
    let Shared { target, module, .. } = shared;
    let own = [
        (memory.stretch.start..pool.low_end(), Contents::Pool),
        (memory.locals.clone(), Contents::Locals),
        (memory.locals.end.next_multiple_of(target.words().bytes().into())..pool.end, Contents::Pool),
        (heap, Contents::Heap),
        (stack, Contents::Stack),
    ];
    let mut areas = Vec::from(own.map(|(range, contents)| (target.data_space, range, contents)));
    for (&symbol, &(space, address)) in &memory.variables {
        let Some(data) = data_of(module, symbol) else { continue };
        let contents = if memory.placed.contains(&symbol) { Contents::Fixed } else { Contents::Variable };
        let range = address.into()..u64::from(address) + u64::from(data.size.max(1));
        areas.push((space, range, contents(module.symbols[symbol].name.clone())));
    }
    areas.retain(|(_, range, _)| !range.is_empty());
    for access in &module.linking.constant_accesses {
        if let (Some(name), Some(space)) = (access.placed_variable(), target.machine.data_space(access.space)) {
            let range = access.address..access.address.saturating_add(access.size.unwrap_or(0));
            areas.push((space, range, Contents::Declared(name.into())));
        }
    }
    areas.sort_by_key(|(space, range, _)| (*space, range.start));
    let area = |(space, range, contents): (tram_adf::SpaceId, _, _)| Area {
        space: target.machine.spaces[space].name.clone(),
        range,
        contents,
    };
    areas.into_iter().map(area).collect()
}

/// A variable that the user has placed may also be reached by its address. Where an index is added, only the first
/// address is known.
pub(super) fn check_constant_addresses(module: &Module, target: &Target, areas: &[Area]) -> Result<(), Diagnostic> {
    for access in &module.linking.constant_accesses {
        let Some(space) = target.machine.data_space(access.space) else { continue };
        let (space, address) = (&target.machine.spaces[space].name, access.address);
        let end = address.saturating_add(access.size.unwrap_or(1));
        let Some(Area { range, contents, .. }) = areas.iter().find(|area| {
            area.space == *space
                && area.range.start < end
                && address < area.range.end
                && !matches!(area.contents, Contents::Fixed(_) | Contents::Declared(_))
        }) else {
            continue;
        };
        let message = format!(
            "{}: the address {address:#x} collides with {contents}, at {:#x} to {:#x}",
            access.place,
            range.start,
            range.end - 1
        );
        let remedy = match contents {
            Contents::Heap | Contents::Stack => format!("keep them below it with --init-sp {:#x}", address / 8 * 8),
            _ => {
                let space = if access.space == 0 { String::new() } else { format!("{space},") };
                let start = end.next_multiple_of(256);
                format!(
                    "start the data above it, as with --data-start {space}{start:#x}, or declare a variable there with _TRAM_AT({address:#x})"
                )
            }
        };
        return Err(Diagnostic::error("address-collision", message).with_remedy(remedy));
    }
    Ok(())
}
