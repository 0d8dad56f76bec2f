//! Prints [modules](crate::rtl) in either language. Both get their names and their order from one [`Layout`].

mod layout;
mod verilog;
mod vhdl;
mod writer;

use std::path::Path;

pub(crate) use verilog::wrapper_name;
pub(crate) use writer::{Writer, fill};

use crate::parts::plugin_interface;
use crate::rtl::{Module, Pin, Type, identifier};

/// A hardware description language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// VHDL-2008.
    #[default]
    Vhdl,
    /// Verilog-2005, with testbenches in SystemVerilog.
    Verilog,
}

/// A file's name and text.
pub(crate) type File = (String, String);

impl Language {
    /// That of a file, by its extension.
    pub fn of_file(path: impl AsRef<Path>) -> Self {
        let is = |wanted: &str| path.as_ref().extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        if is("v") || is("sv") { Self::Verilog } else { Self::Vhdl }
    }

    /// What people call it.
    pub fn name(self) -> &'static str {
        self.pick("VHDL", "Verilog")
    }

    pub(crate) fn pick<T>(self, vhdl: T, verilog: T) -> T {
        if self == Self::Vhdl { vhdl } else { verilog }
    }

    /// The file of a design unit that is synthesised.
    pub(crate) fn file(self, name: &str, text: impl Into<String>) -> File {
        (format!("{}.{}", name.to_ascii_lowercase(), self.pick("vhd", "v")), text.into())
    }

    /// The file of a design unit that is only simulated.
    pub(crate) fn testbench_file(self, name: &str, text: impl Into<String>) -> File {
        (format!("{}.{}", name.to_ascii_lowercase(), self.pick("vhd", "sv")), text.into())
    }

    /// What every module may use.
    pub(crate) fn helpers(self) -> File {
        self.helpers_at(100)
    }

    /// The same, for a clock that is known.
    pub(crate) fn helpers_at(self, megahertz: u32) -> File {
        let template = self.pick(include_str!("../../vhdl/tram_pkg.vhd"), include_str!("../../verilog/tram_pkg.v"));
        self.file("tram_pkg", template.replace("@megahertz@", &megahertz.to_string()))
    }

    pub(crate) fn print(self, module: &Module) -> File {
        self.file(&module.name, self.pick::<fn(&Module) -> String>(vhdl::print, verilog::print)(module))
    }

    /// Declares a testbench's signal for each pin, and an instance that is joined to them and to `clk` and `rst`.
    pub(crate) fn harness(self, module: &Module) -> [String; 2] {
        let signals = module.pins().filter(|pin| !["clk", "rst", "stall"].contains(&pin.formal.as_str()));
        let joined: Vec<_> = module.pins().map(|pin| (pin.formal.clone(), pin.formal.clone())).collect();
        let (mut declared, mut instance) = (Writer::new(self), Writer::new(self));
        match self {
            Self::Vhdl => {
                vhdl::declare(&mut declared, "signal", signals.map(|pin| (pin.formal.clone(), pin.ty)));
                vhdl::instance(&mut instance, "u_core", &format!("entity work.{}", module.name), &[], &joined);
            }
            Self::Verilog => {
                let rows = signals
                    .map(|pin| (verilog::typed(if pin.output { "wire" } else { "reg" }, pin.ty), pin.formal.clone()));
                declared.columns(&rows.collect::<Vec<_>>(), ";", ";");
                verilog::instance(&mut instance, "u_core", &module.name, &[], &joined);
            }
        }
        [declared.finish(), instance.finish()]
    }

    /// The entity for a module of plugin operations, with nothing in it.
    pub(crate) fn skeleton(self, opset: &tram_osal::Opset, module: &str) -> String {
        let interface = plugin_interface(opset, module);
        let globals = ["clk", "rst", "stall"].map(|name| (Pin::input(name, Type::Bit), false));
        let own = interface.iter().flat_map(|it| &it.pins).map(|(_, pin)| (pin.clone(), !pin.output));
        let port = |(pin, has_default): (Pin, bool)| match self {
            Self::Vhdl => {
                let (name, declaration) = vhdl::port(&pin);
                (name, if has_default { format!("{declaration} := {}", vhdl::zero(pin.ty)) } else { declaration })
            }
            Self::Verilog => verilog::port(&pin, false),
        };
        let generics = interface.iter().map(|it| match self {
            Self::Vhdl => (it.generic.clone(), ": natural := 0".into()),
            Self::Verilog => (format!("parameter {}", it.generic), "= 0".into()),
        });
        let list =
            |rows: Vec<(String, String)>| Writer::fragment(self, |out| out.columns(&rows, self.pick(";", ","), ""));
        let ports = list(globals.into_iter().chain(own).map(port).collect());
        let holes = [("name", identifier(module)), ("generics", list(generics.collect())), ("ports", ports)];
        fill(self.pick(include_str!("../../vhdl/plugin.vhd"), include_str!("../../verilog/plugin.v")), &holes)
    }
}
