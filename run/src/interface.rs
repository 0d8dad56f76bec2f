//! The options with which a compilation names a target interface.

use std::path::PathBuf;

use tram_compiler::TargetInterface;

#[derive(Clone, clap::Args)]
pub struct InterfaceArgs {
    /// Let this library, from `tram interface build`, decide on matches, loops and constants
    #[arg(long, value_name = "FILE.so", help_heading = crate::COMPILER)]
    interface: Option<PathBuf>,
    /// Pass an option to the interface; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]", requires = "interface", help_heading = crate::COMPILER)]
    interface_option: Vec<String>,
}

impl InterfaceArgs {
    pub fn interface(&self) -> Option<TargetInterface> {
        let mut interface = TargetInterface::new(self.interface.as_ref()?);
        let options = self.interface_option.iter().map(|option| option.split_once('=').unwrap_or((option, "")));
        interface.options.extend(options.map(|(name, value)| (name.into(), value.into())));
        Some(interface)
    }
}
