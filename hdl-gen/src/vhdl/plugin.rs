//! The interface of the entity that a user writes for a module of plugin operations.

use tram_osal::{OpId, Opset};
use tram_support::Diagnostic;

use super::names::{Names, identifier};
use super::writer::{Writer, fill, fragment};
use super::{Link, Pin, Type};
use crate::datapath::{Wire, plugin_module};

/// The user names each entity after its module, so a name that is taken cannot get a number as others do.
pub(crate) fn check_entity_names<'a>(modules: impl IntoIterator<Item = &'a str>) -> Result<(), Diagnostic> {
    let names = Names::of_entities();
    let Some(module) = modules.into_iter().find(|module| names.fresh(module) != identifier(module)) else {
        return Ok(());
    };
    let entity = identifier(module);
    let message = format!("{module}.opp needs an entity called {entity}, which is a reserved word or another's name");
    Err(Diagnostic::error("hdl-plugin", message).with_remedy("rename the operation set, its plugin and its VHDL"))
}

/// The operations of a module, each with the identifier that its generic and its ports start with.
pub(super) fn operation_names(opset: &Opset, module: &str) -> Vec<(OpId, String)> {
    let names = Names::default();
    let own = opset.ids().filter(|&id| plugin_module(opset, id) == module);
    own.map(|id| (id, names.fresh(&opset.operation(id).name))).collect()
}

pub(super) fn stages_generic(operation: &str) -> String {
    format!("{operation}_STAGES")
}

/// The port of the user's entity for one wire of an operation.
pub(super) fn plugin_pin(operation: &str, wire: Wire, width: u32) -> Pin {
    let suffix = match wire {
        Wire::PluginInput(_, input) => format!("in{}", input + 1),
        Wire::PluginOutput(_, output) => format!("out{}", output + 1),
        _ => "start".into(),
    };
    let name = format!("{}_{suffix}", operation.to_lowercase());
    Pin::same(name, wire.is_input(), Type::of_wire(wire, width), Link::Outside)
}

/// The entity for a module, with an empty architecture.
pub(crate) fn plugin_skeleton(opset: &Opset, module: &str) -> String {
    let (mut generics, mut pins) = (Vec::new(), Pin::globals("stall"));
    for (id, name) in operation_names(opset, module).into_iter().filter(|(id, _)| opset.plugin(*id).is_some()) {
        let operation = opset.operation(id);
        generics.push((stages_generic(&name), ": natural := 0".to_owned()));
        let inputs = operation.inputs.iter().enumerate().map(|(index, it)| (Wire::PluginInput(0, index), it.width()));
        let outputs =
            operation.outputs.iter().enumerate().map(|(index, it)| (Wire::PluginOutput(0, index), it.width()));
        let wires = [(Wire::PluginStart(0), 1)].into_iter().chain(inputs).chain(outputs);
        pins.extend(wires.map(|(wire, width)| plugin_pin(&name, wire, width)));
    }
    let port = |pin: &Pin| {
        let declaration = match pin.ty {
            ty if pin.output => format!(": out {ty}"),
            ty if pin.link == Link::Global => format!(": in  {ty}"),
            Type::Bit => ": in  std_logic := '0'".into(),
            ty => format!(": in  {ty} := (others => '0')"),
        };
        (pin.formal.clone(), declaration)
    };
    let list = |rows: &[(String, String)]| fragment(|out: &mut Writer| out.columns(rows, ";", ""));
    let ports: Vec<_> = pins.iter().map(port).collect();
    let holes = [("name", identifier(module)), ("generics", list(&generics)), ("ports", list(&ports))];
    fill(include_str!("../../vhdl/plugin.vhd"), &holes)
}
