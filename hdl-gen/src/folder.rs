//! The folder that a design is written to, and which of the files there are tram's.

use std::fs;
use std::path::Path;

use tram_support::{Diagnostic, OutputFolder};

/// The list of source files in compile order.
pub(crate) const FILE_LIST: &str = "files.txt";

/// What `tram_tb` writes when it runs, apart from a unit's stream, `UNIT.out`.
pub(crate) const PRINTED: &str = "stdout.bin";
pub(crate) const CYCLES: &str = "cycles.txt";

/// How the names of generated files start and end, in a folder without a manifest.
const GENERATED: [(&str, &str); 13] = [
    ("tram_", ".vhd"),
    ("fu_", ".vhd"),
    ("rf_", ".vhd"),
    ("iu_", ".vhd"),
    ("fu_", "_tb.vec"),
    ("encoding.md", ""),
    ("imem.hex", ""),
    ("imem.mif", ""),
    ("dmem_", ".hex"),
    ("dmem_", ".mif"),
    ("tram_core.v", ""),
    ("", ".ice40.json"),
    ("yosys.log", ""),
];

/// Opens a folder for a [`Design`](crate::Design), its synthesis and its co-simulation. It need not exist.
pub fn design_folder(path: impl AsRef<Path>) -> Result<OutputFolder, Diagnostic> {
    let path = path.as_ref();
    let mut folder = OutputFolder::open(path, "hdl")?;
    let list = fs::read_to_string(path.join(FILE_LIST)).unwrap_or_default();
    let is_listed = |name: &str| list.lines().any(|line| line.trim() == name);
    if !["tram_pkg.vhd", "tram_tb.vhd", "tram_tb.sv"].into_iter().any(is_listed) {
        return Ok(folder);
    }
    for name in fs::read_dir(path).into_iter().flatten().flatten().filter_map(|it| it.file_name().into_string().ok()) {
        // Any run of the testbench replaces these, so it does not matter who started the last.
        if name == PRINTED || name == CYCLES || name.ends_with(".out") {
            folder.allow_replacing(&name);
        }
        let has_form = |&(start, end): &(&str, &str)| match end {
            "" => name == start,
            _ => name.starts_with(start) && name.ends_with(end),
        };
        if !folder.has_manifest() && GENERATED.iter().any(has_form) && (!name.ends_with(".vhd") || is_listed(&name)) {
            folder.suspect(&name);
        }
    }
    Ok(folder)
}
