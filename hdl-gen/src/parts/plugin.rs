//! The entity that a user writes for a module of plugin operations: its interface, and its instances.

use std::collections::BTreeSet;

use tram_osal::{OpId, Opset};
use tram_support::Diagnostic;

use super::{Generator, wire_type};
use crate::datapath::{Datapath, Wire, plugin_module};
use crate::netlist::Bits;
use crate::rtl::{ModuleBuilder, Names, Pin, Type, identifier};
use crate::{Language, Processor};

/// The user names each entity after its module, so a name that is taken cannot get a number as others do.
pub(crate) fn check_entity_names<'a>(modules: impl IntoIterator<Item = &'a str>) -> Result<(), Diagnostic> {
    let names = Names::of_entities();
    let Some(module) = modules.into_iter().find(|module| names.fresh(module) != identifier(module)) else {
        return Ok(());
    };
    let entity = identifier(module);
    let message = format!("{module}.opp needs an entity called {entity}, which is a reserved word or another's name");
    Err(Diagnostic::error("hdl-plugin", message).with_remedy("rename the operation set, its plugin and its hardware"))
}

/// What the user's entity has for one operation.
pub(crate) struct PluginInterface {
    operation: OpId,
    /// The generic that gives its stages.
    pub generic: String,
    /// Each pin, with its wire if this is a unit's plugin 0.
    pub pins: Vec<(Wire, Pin)>,
}

/// The interface of each plugin operation of a module. The entity also has `clk`, `rst` and `stall`.
pub(crate) fn plugin_interface(opset: &Opset, module: &str) -> Vec<PluginInterface> {
    let names = Names::default();
    let own = opset
        .ids()
        .filter(|&id| plugin_module(opset, id) == module)
        .map(|id| (id, names.fresh(&opset.operation(id).name)));
    let interface = |(id, name): (OpId, String)| {
        let operation = opset.operation(id);
        let pin = |wire: Wire, suffix: String, width| {
            let pin = Pin::input(format!("{}_{suffix}", name.to_lowercase()), wire_type(wire, width));
            (wire, Pin { output: wire.is_input(), ..pin })
        };
        let mut pins = vec![pin(Wire::PluginStart(0), "start".into(), 1)];
        let (inputs, outputs) = (operation.inputs.iter().enumerate(), operation.outputs.iter().enumerate());
        pins.extend(inputs.map(|(at, it)| pin(Wire::PluginInput(0, at), format!("in{}", at + 1), it.width())));
        pins.extend(outputs.map(|(at, it)| pin(Wire::PluginOutput(0, at), format!("out{}", at + 1), it.width())));
        PluginInterface { operation: id, generic: format!("{name}_STAGES"), pins }
    };
    own.filter(|(id, _)| opset.plugin(*id).is_some()).map(interface).collect()
}

impl Processor<'_> {
    /// Fails if a user's file does not even mention its entity, or a generic or a port that some unit joins. Their types
    /// are for the tools to check.
    pub(crate) fn check_user_units(&self) -> Result<(), Diagnostic> {
        let used: Vec<_> = self.units.iter().flat_map(|plan| &plan.datapath.plugins).map(|it| it.operation).collect();
        for module in self.plugin_modules() {
            let Some((language, source)) = self.user_unit(module) else { continue };
            let spelled = |word: &str| language.pick(word.to_ascii_lowercase(), word.to_owned());
            let words: BTreeSet<_> =
                source.text().split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(spelled).collect();
            let mut names = vec![identifier(module), "clk".into(), "rst".into(), "stall".into()];
            for PluginInterface { operation, generic, pins } in plugin_interface(self.opset, module) {
                let is_used = used.contains(&operation);
                names.extend(is_used.then_some(generic));
                names.extend(
                    pins.into_iter().map(|(_, pin)| pin.formal).filter(|_| is_used || language == Language::Verilog),
                );
            }
            if let Some(name) = names.into_iter().find(|name| !words.contains(&spelled(name))) {
                let message = format!(
                    "{} does not declare `{name}`, which the hardware of {module}.opp must have",
                    source.name()
                );
                let remedy = "compare it with the skeleton that tram hdl writes when the file is not given";
                return Err(Diagnostic::error("hdl-plugin", message).with_remedy(remedy));
            }
        }
        Ok(())
    }
}

impl Generator<'_> {
    /// One instance of the user's entity for each plugin module, since a module's operations share its state.
    pub(super) fn plugin_instances<'m>(
        &self,
        module: &'m ModuleBuilder,
        datapath: &Datapath,
        wires: &[(Wire, Bits<'m>)],
    ) {
        let opset = self.processor.opset;
        for name in datapath.plugins.iter().map(|it| plugin_module(opset, it.operation)).collect::<BTreeSet<_>>() {
            module.section(format!("The operations of {name}"));
            let language = self.processor.user_unit(name).map_or(Language::Vhdl, |(language, _)| language);
            let global = |name| (Pin::input(name, Type::Bit), Some(module.port(&Pin::input(name, Type::Bit))));
            let (mut generics, mut joined) = (Vec::new(), Vec::from(["clk", "rst", "stall"].map(global)));
            for PluginInterface { operation, generic, pins } in plugin_interface(opset, name) {
                let index = datapath.plugins.iter().position(|it| it.operation == operation);
                generics.extend(index.map(|index| (generic, datapath.plugins[index].stages)));
                for (wire, pin) in pins {
                    let wire = index.map(|index| wire.of_plugin(index));
                    match wires.iter().find(|it| Some(it.0) == wire) {
                        Some(&(_, signal)) => joined.push((pin, Some(signal))),
                        // VHDL has default values for what a unit lacks. Verilog has none.
                        None if language == Language::Verilog => {
                            let zero = (!pin.output).then(|| module.constant(0, pin.ty.width()));
                            joined.push((pin, zero));
                        }
                        None => {}
                    }
                }
            }
            module.instance_of(format!("u_{name}"), &identifier(name), Some(language), generics, joined);
        }
    }
}
