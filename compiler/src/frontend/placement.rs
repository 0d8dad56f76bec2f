//! Reads the lines of a listing that say where things lie. `tgen/plugin/Placement.cpp` describes them.

use tram_backend::Placement;
use tram_ir::{ConstantAccess, Linking, Module, Section, SymbolId};
use tram_support::Diagnostic;

use super::listing::{number, unescape, unexpected};

/// Whether the back end gives an address to a name that the program only declares.
pub(super) fn provides(lines: &[String], name: &str) -> bool {
    lines.iter().any(|line| line.strip_prefix("provided ").is_some_and(|word| unescape(word) == name))
}

/// `symbol` finds what the program defines.
pub(super) fn read(
    lines: &[String],
    symbol: impl Fn(&str) -> Option<SymbolId>,
    linking: &mut Linking,
) -> Result<(), Diagnostic> {
    let symbol = |word: &&str| symbol(&unescape(word));
    for line in lines {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["provided", _] => {}
            ["section", name, ref members @ ..] => {
                linking
                    .sections
                    .push(Section { name: unescape(name), members: members.iter().filter_map(symbol).collect() });
            }
            ["even", name] => linking.even.extend(symbol(&name)),
            ["fixed", name, address] => linking.fixed.extend(symbol(&name).zip(Some(number::<u64>(address)?))),
            ["access", space, address, size, place] => linking.constant_accesses.push(ConstantAccess {
                space: number(space)?,
                address: number(address)?,
                size: size.parse().ok(),
                place: unescape(place),
            }),
            _ => return Err(unexpected(line)),
        }
    }
    Ok(())
}

/// Tells `opt` what must stay in memory as it is written.
pub(crate) fn placement_options(placement: &Placement) -> impl Iterator<Item = String> {
    let variables = placement.variables.iter().map(|(name, address)| format!("-tram-place={name}={address}"));
    variables.chain(placement.sections.iter().map(|(name, _)| format!("-tram-place-section={name}")))
}

/// One set of options may serve many programs, so a name that this one lacks is only warned of.
pub(crate) fn unplaced(placement: &Placement, module: &Module) -> Vec<Diagnostic> {
    let has_section = |name| module.linking.sections.iter().any(|section| section.name == name);
    let variables = placement.variables.iter().filter(|(name, _)| module.find(name).is_none());
    let sections = placement.sections.iter().filter(|(name, _)| !has_section(name.as_str()));
    let variables = variables.map(|(name, _)| format!("the program uses no variable `{name}`"));
    let messages = variables.chain(sections.map(|(name, _)| format!("no variable is in the section `{name}`")));
    let remedy = "correct the name. Only variables can be placed; --data-start moves those that name no section";
    messages.map(|message| Diagnostic::warning("placement", message).with_remedy(remedy)).collect()
}
