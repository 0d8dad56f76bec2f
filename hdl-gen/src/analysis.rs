//! Checks generated VHDL with vhdl_lang.

use std::path::Path;

use tram_support::{Diagnostic, Scratch};
use vhdl_lang::{Config, NullMessages, Project, Severity};

/// vhdl_lang brings no libraries, so these declare what generated code uses of the standard ones.
const LIBRARIES: [(&str, &str); 2] =
    [("std", include_str!("../vhdl/libraries/std.vhd")), ("ieee", include_str!("../vhdl/libraries/ieee.vhd"))];

/// Each file is a name and a text.
pub(crate) fn analyse<'a>(design: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), Diagnostic> {
    let internal = |message: String| {
        Diagnostic::error("hdl-analysis", message)
            .with_remedy("this is a bug in tram; please report it with the machine")
    };
    // vhdl_lang assigns a library only to files that it reads from disk.
    let scratch = Scratch::new()?;
    let libraries = LIBRARIES.iter().map(|&(library, text)| (library, format!("library.{library}.vhd"), text));
    let generated = design.map(|(name, text)| ("design", name.to_owned(), text));
    let files: Vec<_> = libraries.chain(generated).collect();
    let mut settings = String::from("standard = \"2008\"\n[libraries]\n");
    for files in files.chunk_by(|a, b| a.0 == b.0) {
        settings += &format!("{}.files = {:?}\n", files[0].0, files.iter().map(|file| &file.1).collect::<Vec<_>>());
    }
    for (_, name, text) in &files {
        let path = scratch.path().join(name);
        std::fs::write(&path, text).map_err(|error| Diagnostic::io("write", &path, &error))?;
    }

    // It takes the folder for a part of each file's pattern.
    let literal = |c: char| if "?*[".contains(c) { format!("[{c}]") } else { c.into() };
    let folder: String = scratch.path().to_string_lossy().chars().map(literal).collect();
    let config = Config::from_str(&settings, Path::new(&folder)).map_err(internal)?;
    let severities = *config.severities();
    let mut project = Project::from_config(config, &mut NullMessages);
    if project.files().count() != files.len() {
        return Err(internal(format!("vhdl_lang did not read every file in {}", scratch.path().display())));
    }
    let errors = project.analyse().into_iter().filter(|it| severities[it.code] == Some(Severity::Error));
    let described = errors.map(|error| {
        let file = error.pos.file_name().file_name().unwrap_or_default().to_string_lossy().into_owned();
        (file, error.pos.start().line + 1, error.message)
    });
    match described.min() {
        Some((file, line, message)) => {
            Err(internal(format!("the generated VHDL is wrong at {file}:{line}: {message}")))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::analyse;

    #[test]
    fn analysis_finds_a_wrong_type_and_names_its_place() {
        let design = |value: &str| {
            let text = format!(
                "library ieee;\nuse ieee.std_logic_1164.all;\nentity e is port (q : out std_logic); end;\n\
                 architecture a of e is begin\nq <= {value};\nend;\n"
            );
            analyse([("e.vhd", text.as_str())].into_iter())
        };
        design("'1'").unwrap();
        assert!(design("true").unwrap_err().message.contains("e.vhd:5"));
    }
}
