//! The files that one command reads and writes. An output is claimed before the work starts, and is refused if it is
//! an input, another output, a source file or a file of another kind.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::atomic::replaced_file;
use crate::{Diagnostic, OutputKind};

/// The inputs and outputs of a command, which may be added in any order.
#[derive(Clone, Debug, Default)]
pub struct Files {
    inputs: Vec<(Identity, PathBuf)>,
    outputs: Vec<(Identity, PathBuf)>,
}

/// What all names of one file have in common.
#[derive(Clone, Debug, PartialEq)]
enum Identity {
    Existing {
        device: u64,
        inode: u64,
    },
    /// It would be made at this canonical path.
    Missing(PathBuf),
}

impl Identity {
    /// None for a device, a pipe or a folder, and for a path at which no file can be made.
    fn of(path: &Path) -> Option<Self> {
        if let Ok(metadata) = fs::metadata(path) {
            return metadata.is_file().then(|| Self::Existing { device: metadata.dev(), inode: metadata.ino() });
        }
        let target = replaced_file(path).ok()??;
        Some(Self::Missing(target.parent()?.canonicalize().ok()?.join(target.file_name()?)))
    }
}

impl Files {
    /// The code of the error for an output that is also an input.
    pub const OUTPUT_IS_INPUT: &str = "output-is-input";

    /// No files yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds files that the command reads. It fails if one is an output.
    pub fn read(&mut self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), Diagnostic> {
        for input in inputs {
            let input = input.as_ref();
            let Some(identity) = Identity::of(input).filter(|_| input.exists()) else { continue };
            if let Some(output) = find(&self.outputs, &identity) {
                return Err(output_is_input(output, input));
            }
            self.inputs.push((identity, input.to_owned()));
        }
        Ok(())
    }

    /// Adds a file that the command is going to write, unless that would lose something. Devices, pipes and streams
    /// such as `/dev/stdout` are appended to, and so are never refused.
    pub fn claim(&mut self, output: impl AsRef<Path>, kind: OutputKind) -> Result<(), Diagnostic> {
        let output = output.as_ref();
        let is_replaced = matches!(replaced_file(output), Ok(Some(_)));
        let Some(identity) = Identity::of(output).filter(|_| is_replaced) else { return Ok(()) };
        if let Some(input) = find(&self.inputs, &identity) {
            return Err(output_is_input(output, input));
        }
        if let Some(other) = find(&self.outputs, &identity) {
            let message = format!("two outputs would go to one file, {}{}", output.display(), alias(output, other));
            return Err(Diagnostic::error("output-twice", message).with_remedy("give each a name of its own"));
        }
        if let Some(what) = output.is_file().then(|| kind.obstacle(output)).flatten() {
            let message = format!("{} is {what}, and an output would replace it", output.display());
            let remedy = "give the output another name, or delete the file if you no longer need it";
            return Err(Diagnostic::error("output-is-source", message).with_remedy(remedy));
        }
        self.outputs.push((identity, output.to_owned()));
        Ok(())
    }

    /// Adds the files, if any, that the shell has opened for standard output and standard error. To replace one would
    /// lose what is printed.
    pub fn claim_standard_streams(&mut self) {
        let streams = ["/dev/stdout", "/dev/stderr"].map(PathBuf::from).into_iter().filter(|path| path.exists());
        self.outputs.extend(streams.filter_map(|path| Some((Identity::of(&path)?, path))));
    }

    /// Whether the command reads this file, under any name.
    pub fn is_input(&self, path: &Path) -> bool {
        Identity::of(path).is_some_and(|identity| find(&self.inputs, &identity).is_some())
    }
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    Identity::of(a).is_some_and(|identity| Identity::of(b) == Some(identity))
}

fn find<'a>(files: &'a [(Identity, PathBuf)], identity: &Identity) -> Option<&'a Path> {
    files.iter().find(|(known, _)| known == identity).map(|(_, path)| path.as_path())
}

pub(crate) fn output_is_input(output: &Path, input: &Path) -> Diagnostic {
    let message = format!("the output {} is also an input{}", output.display(), alias(output, input));
    Diagnostic::error(Files::OUTPUT_IS_INPUT, message).with_remedy("give the output another name")
}

fn alias(path: &Path, other: &Path) -> String {
    if path == other { String::new() } else { format!(" (as {})", other.display()) }
}
