//! The program as the user has set it up: its files, its target, its options and what is around it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tram_compiler::OptLevel;
use tram_run::{Launch, usage};
use tram_support::Diagnostic;

use crate::document::absolute;

/// The levels of optimisation that are offered in a list.
pub(super) const LEVELS: [OptLevel; 5] = [OptLevel::O3, OptLevel::O2, OptLevel::O1, OptLevel::O0, OptLevel::Os];

/// What is run, in the terms of `tram run`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Setup {
    /// The sources, objects and archives.
    pub files: Vec<PathBuf>,
    /// The instruction table to run on in place of the design's machine: a CSV file, or the name of a shipped one.
    pub table: Option<PathBuf>,
    /// Further options, as they would be typed in a shell.
    pub options: String,
    /// What `main` gets, likewise.
    pub arguments: String,
    /// The file that is the standard input.
    pub input: Option<PathBuf>,
    /// The folders whose files the program may use.
    pub folders: Vec<PathBuf>,
    /// Each is a value of `--device`.
    pub devices: Vec<String>,
    /// After how many cycles a run stops.
    pub max_cycles: Option<u64>,
}

impl Setup {
    /// The endings of the files that can be part of a program.
    pub const EXTENSIONS: &[&str] =
        &["c", "cpp", "cc", "cxx", "c++", "cp", "C", "hl", "i", "ii", "ll", "bc", "o", "a", "s", "S"];

    /// The words that follow the target in the same `tram run`.
    fn words(&self) -> Result<Vec<OsString>, Diagnostic> {
        let option = |name: &str, value: &dyn AsRef<std::ffi::OsStr>| [name.into(), value.as_ref().to_owned()];
        // A name must not pass for an option.
        let is_odd = |file: &Path| matches!(file.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
        let file = |file: &PathBuf| if is_odd(file) { Path::new(".").join(file) } else { file.clone() };
        let mut words = Vec::from_iter(self.files.iter().map(file).map(OsString::from));
        words.extend(self.input.iter().flat_map(|input| option("--stdin", input)));
        words.extend(self.folders.iter().flat_map(|folder| option("--dir", folder)));
        words.extend(self.devices.iter().flat_map(|device| option("--device", device)));
        words.extend(self.max_cycles.iter().flat_map(|cycles| option("--max-cycles", &cycles.to_string())));
        words.extend(split(&self.options, "options")?.into_iter().map(OsString::from));
        let arguments = split(&self.arguments, "arguments")?;
        words.extend((!arguments.is_empty() && !words.contains(&"--".into())).then(|| "--".into()));
        words.extend(arguments.into_iter().map(OsString::from));
        Ok(words)
    }

    pub(crate) fn launch(&self) -> Result<Launch, Diagnostic> {
        Launch::parse(self.words()?)
    }

    /// Whether nothing but files and the target have been chosen.
    pub(crate) fn is_bare(&self) -> bool {
        *self == Self { files: self.files.clone(), table: self.table.clone(), ..Self::default() }
    }

    /// This, with each setting that it leaves open taken from `known`. Its options may settle the others too.
    pub(crate) fn filled_from(&self, known: Self) -> Self {
        fn own_or<T: Clone + Default + PartialEq>(own: &T, is_in_options: bool, known: T) -> T {
            if is_in_options || *own != T::default() { own.clone() } else { known }
        }
        let words = shlex::split(&self.options).unwrap_or_default();
        let has = |option: &str| words.iter().any(|word| word.split('=').next() == Some(option));
        Self {
            files: self.files.clone(),
            table: self.table.clone(),
            options: own_or(&self.options, false, known.options),
            arguments: own_or(&self.arguments, has("--"), known.arguments),
            input: own_or(&self.input, has("--stdin"), known.input),
            folders: own_or(&self.folders, has("--dir"), known.folders),
            devices: own_or(&self.devices, has("--device"), known.devices),
            max_cycles: own_or(&self.max_cycles, has("--max-cycles"), known.max_cycles),
        }
    }

    /// The level of the list that the options start with, and the rest of them.
    pub(crate) fn split_level(&self) -> (Option<OptLevel>, &str) {
        let (first, rest) = self.options.split_once(' ').unwrap_or((&self.options, ""));
        let level = LEVELS.into_iter().find(|level| first == format!("-{level:?}"));
        (level, if level.is_some() { rest } else { &self.options })
    }

    /// Replaces that rest. A level in the text replaces the level too.
    pub(crate) fn set_other_options(&mut self, text: String) {
        let words = shlex::split(&text).unwrap_or_default();
        let typed = words.iter().take_while(|word| *word != "--").filter(|word| word.starts_with("-O")).last();
        let (old, listed) = (self.split_level().0, |word| LEVELS.into_iter().find(|it| format!("-{it:?}") == word));
        self.options = text;
        match (typed, old) {
            (Some(word), _) => listed(word.clone()).into_iter().for_each(|level| self.set_level(level)),
            (None, Some(level)) => self.options = format!("-{level:?} {}", self.options).trim_end().into(),
            (None, None) => {}
        }
    }

    /// Puts this `-O` in place of any other.
    pub(crate) fn set_level(&mut self, level: OptLevel) {
        let Some(mut words) = shlex::split(&self.options) else { return };
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        for index in (0..end).rev() {
            let has_level = words.get(index + 1).is_some_and(|next| next.parse::<OptLevel>().is_ok());
            if words[index].starts_with("-O") {
                words.drain(index..=index + usize::from(words[index] == "-O" && has_level));
            }
        }
        words.insert(0, format!("-{level:?}"));
        self.options = Self::join(&words);
    }

    /// Words as the text that a shell would split into them.
    pub fn join(words: &[String]) -> String {
        // `shlex` would also quote `-DN=4`.
        let is_plain = |word: &str| word.chars().all(|it| it.is_alphanumeric() || "-_=+,.:/@%".contains(it));
        let quoted = |word: &String| match shlex::try_quote(word) {
            Ok(quoted) if word.is_empty() || !is_plain(word) => quoted.into_owned(),
            _ => word.clone(),
        };
        Vec::from_iter(words.iter().map(quoted)).join(" ")
    }

    /// The same with whole paths for the files that were chosen. What was typed stays as it is.
    pub(crate) fn absolute(&self) -> Self {
        let all = |paths: &[PathBuf]| paths.iter().map(|path| absolute(path)).collect();
        let is_shipped = |table: &Path| tram_isa::shipped_names().any(|name| table == Path::new(name));
        let table = self.table.as_deref().map(|table| if is_shipped(table) { table.into() } else { absolute(table) });
        let input = self.input.as_deref().map(absolute);
        Self { files: all(&self.files), table, input, folders: all(&self.folders), ..self.clone() }
    }

    /// Makes the paths that were typed while `folder` was the working one lead to the same files from here.
    pub(crate) fn anchor(&mut self, folder: &Path) {
        if let Some(words) = shlex::split(&self.options) {
            self.options = Self::join(&tram_run::anchored(&words, folder));
        }
        self.devices.iter_mut().for_each(|device| *device = tram_run::anchored_device(device, folder));
    }
}

fn split(text: &str, what: &str) -> Result<Vec<String>, Diagnostic> {
    shlex::split(text).ok_or_else(|| usage(format!("the {what} have a quote that is not closed"), "close it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_level_replaces_every_spelling_of_another() {
        let mut setup = Setup { options: "-O 2 -DN=1 -O3 -O -w -- -Oops".into(), ..Setup::default() };
        setup.set_level(OptLevel::O0);
        assert_eq!(setup.options, "-O0 -DN=1 -w -- -Oops");
    }
}
