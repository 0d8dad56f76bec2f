//! A set of generated files: checking it with vhdl_lang, and writing it.

use std::path::{Path, PathBuf};

use tram_support::{Diagnostic, Diagnostics, OutputFolder, Scratch, is_same_file};
use vhdl_lang::{Config, NullMessages, Project, Severity};

use crate::folder::{FILE_LIST, design_folder};
use crate::vhdl::File;

/// vhdl_lang brings no libraries, so these declare what generated code uses of the standard ones.
const LIBRARIES: [(&str, &str); 2] =
    [("std", include_str!("../vhdl/libraries/std.vhd")), ("ieee", include_str!("../vhdl/libraries/ieee.vhd"))];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Logic,
    /// A user's entity. It may use any library, so only the interface that it must have is analysed.
    User {
        interface: String,
        original: PathBuf,
    },
    Testbench,
    Data,
}

/// The files of a unit or a processor.
#[derive(Clone, Debug)]
pub struct Design {
    top: String,
    files: Vec<(Kind, File)>,
}

impl Design {
    pub(crate) fn new(top: String) -> Self {
        Self { top, files: Vec::new() }
    }

    pub(crate) fn add(&mut self, kind: Kind, file: File) {
        self.files.push((kind, file));
    }

    /// The entity that holds all the logic.
    pub fn top(&self) -> &str {
        &self.top
    }

    /// The name and the text of each file. The VHDL files are in compile order.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().map(|(_, (name, text))| (name.as_str(), text.as_str()))
    }

    fn names(&self, wanted: impl Fn(&Kind) -> bool) -> Vec<&str> {
        self.files.iter().filter(|(kind, _)| wanted(kind)).map(|(_, (name, _))| name.as_str()).collect()
    }

    pub(crate) fn synthesised_files(&self) -> Vec<&str> {
        self.names(|kind| matches!(kind, Kind::Logic | Kind::User { .. }))
    }

    /// The path and the text of each of the user's entities.
    pub(crate) fn user_files(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.files.iter().filter_map(|(kind, (_, text))| match kind {
            Kind::User { original, .. } => Some((original.as_path(), text.as_str())),
            _ => None,
        })
    }

    /// [Writes](Self::write_to) the design to the folder at this path, without force.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Diagnostics, Diagnostic> {
        self.write_to(&mut design_folder(folder)?)
    }

    /// Writes the files and `files.txt` in place of an earlier design, and gives warnings about what stays of that.
    /// Then it analyses the generated VHDL; an error there is a bug in tram, and the files stay for a report of it.
    pub fn write_to(&self, folder: &mut OutputFolder) -> Result<Diagnostics, Diagnostic> {
        let list = self.names(|kind| *kind != Kind::Data).join("\n") + "\n";
        let mut files = Vec::new();
        for (kind, (name, text)) in &self.files {
            match kind {
                // The user keeps it there, so it is no copy.
                Kind::User { original, .. } if is_same_file(original, &folder.path().join(name)) => folder.disown(name),
                _ => files.push((name.as_str(), text.as_bytes())),
            }
        }
        folder.write(files.into_iter().chain([(FILE_LIST, list.as_bytes())]))?;
        let warnings = folder.remove_stale()?;
        self.analyse().map(|()| warnings)
    }

    fn analyse(&self) -> Result<(), Diagnostic> {
        let internal = |message: String| {
            Diagnostic::error("hdl-analysis", message)
                .with_remedy("this is a bug in tram; please report it with the machine")
        };
        // vhdl_lang assigns a library only to files that it reads from disk.
        let scratch = Scratch::new()?;
        let libraries = LIBRARIES.iter().map(|&(library, text)| (library, format!("library.{library}.vhd"), text));
        let generated = self.files.iter().filter_map(|(kind, (name, text))| match kind {
            Kind::Logic | Kind::Testbench => Some(("design", name.clone(), text.as_str())),
            Kind::User { interface, .. } => Some(("design", name.clone(), interface.as_str())),
            Kind::Data => None,
        });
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
}

#[cfg(test)]
mod tests {
    use super::{Design, Kind};

    #[test]
    fn analysis_finds_a_wrong_type_and_names_its_place() {
        let design = |value: &str| {
            let text = format!(
                "library ieee;\nuse ieee.std_logic_1164.all;\nentity e is port (q : out std_logic); end;\n\
                 architecture a of e is begin\nq <= {value};\nend;\n"
            );
            let mut design = Design::new("e".into());
            design.add(Kind::Logic, ("e.vhd".into(), text));
            design.analyse()
        };
        design("'1'").unwrap();
        assert!(design("true").unwrap_err().message.contains("e.vhd:5"));
    }
}
