//! A program's files, and the options that every C compiler has.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tram_compiler::{Language, OptLevel, Sources, find_library, level_of_objects};
use tram_support::Diagnostic;

use super::spelling::usage;

const LANGUAGE: &str = "C and C++";
const LINKER: &str = "Linker";

/// A program's files, with the options for clang and for linking.
#[derive(Clone, clap::Args)]
pub struct SourceArgs {
    /// Optimise for speed (1 to 3), for size (s) or not at all (0) [default: 3, or that of the objects]
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level", help_heading = LANGUAGE)]
    level: Option<OptLevel>,
    /// Keep this global variable in memory, to be loaded or dumped; may be repeated
    #[arg(long, value_name = "NAME", help_heading = LANGUAGE)]
    keep: Vec<String>,
    #[command(flatten)]
    ordered: InOrder,
    /// Look for the archives of -l in this folder
    #[arg(short = 'L', value_name = "DIR", help_heading = LINKER)]
    library_folders: Vec<PathBuf>,
    /// Link the member of an archive that defines this name, though nothing refers to it
    #[arg(short = 'u', long, value_name = "NAME", help_heading = LINKER)]
    undefined: Vec<String>,
    /// Send other files' calls of NAME to __wrap_NAME, and those of __real_NAME to NAME
    #[arg(long, value_name = "NAME", value_parser = name, help_heading = LINKER)]
    wrap: Vec<String>,
    /// Use OTHER where a file uses NAME and does not define it
    #[arg(long, value_name = "NAME=OTHER", value_parser = two_names, help_heading = LINKER)]
    alias: Vec<(String, String)>,
}

fn name(text: &str) -> Result<String, String> {
    let is_name = text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|each| each.is_ascii_alphanumeric() || "_$.".contains(each));
    if is_name { Ok(text.into()) } else { Err(format!("`{text}` is not the name of a function or a variable")) }
}

fn two_names(text: &str) -> Result<(String, String), String> {
    let (first, second) = text.split_once('=').ok_or("expected two names and `=` between them")?;
    Ok((name(first)?, name(second)?))
}

/// The files and the options whose place among the others matters, each as its id and its value.
#[derive(Clone)]
struct InOrder(Vec<(String, OsString)>);

fn ordered_options() -> Vec<Arg> {
    let new = |id: &'static str, heading: &'static str, help: &'static str| {
        Arg::new(id).action(ArgAction::Append).value_parser(value_parser!(OsString)).help(help).help_heading(heading)
    };
    let short = |id, letter, value: &'static str, help| new(id, LANGUAGE, help).short(letter).value_name(value);
    let flag = |id, heading, help| new(id, heading, help).num_args(0).default_missing_value("");
    let marker = |id, help| flag(id, LINKER, help).long(id);
    let files = "C and C++ files, LLVM modules (.ll or .bc), objects and archives; - is standard input";
    let dialect = "Use this dialect, such as c99 or c++23; -std=c99 works too [default: gnu17 and gnu++20]";
    let others = "Pass any other option to clang; the usual ones, such as -isystem, work by themselves";
    vec![
        new("sources", "", files).help_heading(None).value_name("SOURCE").required(true).num_args(1..),
        short("-I", 'I', "DIR", "Look for headers in this folder"),
        short("-D", 'D', "NAME[=VALUE]", "Define a macro"),
        short("-U", 'U', "NAME", "Undefine a macro"),
        new("-std=", LANGUAGE, dialect).long("std").value_name("DIALECT"),
        short("-W", 'W', "WARNING", "Pass a -W option to clang, as in -Wall, or with -Wl, to the linker"),
        flag("-w", LANGUAGE, "Show no warnings about the source").short('w'),
        short("-f", 'f', "FEATURE", "Pass an -f option to clang, as in -fwrapv"),
        flag("-g", LANGUAGE, "Describe variables and types for the debugger").short('g'),
        short(
            "language",
            'x',
            "LANGUAGE",
            "Read the files after this as c, c++ or ir, or with `none` go by their names again",
        ),
        new("clang", LANGUAGE, others).long("clang").value_name("OPTION").allow_hyphen_values(true),
        new("library", LINKER, "Link what is needed of libNAME.a").short('l').value_name("NAME"),
        marker("whole-archive", "Link every member of the archives after this"),
        marker("no-whole-archive", "End --whole-archive"),
        marker("start-group", "Search the archives after this again until nothing more is found"),
        marker("end-group", "End --start-group"),
    ]
}

impl clap::Args for InOrder {
    fn augment_args(command: Command) -> Command {
        command.args(ordered_options())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for InOrder {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for option in ordered_options() {
            let id = option.get_id().as_str();
            let (places, values) = (matches.indices_of(id).into_iter().flatten(), matches.get_many::<OsString>(id));
            given.extend(places.zip(values.into_iter().flatten()).map(|(place, it)| (place, (id.into(), it.clone()))));
        }
        given.sort();
        Ok(Self(given.into_iter().map(|(_, option)| option).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl SourceArgs {
    /// The files that are named outright.
    pub fn named_files(&self) -> impl Iterator<Item = &Path> {
        self.ordered.0.iter().filter(|(id, _)| id == "sources").map(|(_, file)| Path::new(file))
    }

    /// A program that is to be linked.
    pub fn sources(&self) -> Result<Sources, Diagnostic> {
        let mut sources = self.read(true)?;
        sources.level = self.level.or_else(|| level_of_objects(&sources)).unwrap_or_default();
        Ok(sources)
    }

    /// Files that are compiled one by one, for which no archive is sought.
    pub fn unlinked_sources(&self) -> Result<Sources, Diagnostic> {
        self.read(false)
    }

    fn read(&self, links: bool) -> Result<Sources, Diagnostic> {
        let mut sources =
            Sources { level: self.level.unwrap_or_default(), keep: self.keep.clone(), ..Sources::default() };
        let (mut language, mut is_whole, mut group) = (None, false, None);
        for (id, value) in &self.ordered.0 {
            let text = || value.to_str().ok_or_else(|| usage(format!("{value:?} is not UTF-8"), "rename the file"));
            let (mut file, count) = (None, sources.files.len());
            match id.as_str() {
                "sources" => {
                    sources.linking.languages.extend(language.map(|language| (value.into(), language)));
                    file = Some(if is_stream(value.as_ref()) {
                        read_stream(&mut sources, value.as_ref())?
                    } else {
                        value.into()
                    });
                }
                "library" if links => file = find_library(text()?, &self.library_folders)?,
                "library" => {}
                "language" => language = named_language(text()?)?,
                "whole-archive" | "no-whole-archive" => is_whole = id == "whole-archive",
                "start-group" => group = group.or(Some(count)),
                "end-group" => sources.linking.groups.extend(group.take().map(|start| start..count)),
                "clang" => sources.clang_options.push(text()?.into()),
                "-w" | "-g" => sources.clang_options.push(id.clone()),
                // Alone, `-I` or `-D` would swallow the option after it.
                _ if value.is_empty() => {}
                option => sources.clang_options.push(format!("{option}{}", text()?)),
            }
            sources.linking.whole.extend(file.clone().filter(|_| is_whole));
            sources.files.extend(file);
        }
        sources.linking.groups.extend(group.map(|start| start..sources.files.len()));
        sources.linking.wanted = self.undefined.clone();
        let wrapped =
            |name: &String| [(name.clone(), format!("__wrap_{name}")), (format!("__real_{name}"), name.clone())];
        sources.linking.renamed = self.wrap.iter().flat_map(wrapped).chain(self.alias.iter().cloned()).collect();
        Ok(sources)
    }
}

pub(crate) fn is_stream(file: &Path) -> bool {
    ["-", "/dev/stdin"].iter().any(|name| file == Path::new(name))
        || file.metadata().is_ok_and(|it| it.file_type().is_fifo())
}

/// A source may be compiled more than once, so a pipe is read now, and is then called `-`.
fn read_stream(sources: &mut Sources, file: &Path) -> Result<PathBuf, Diagnostic> {
    let name = PathBuf::from("-");
    if sources.standard_input.is_some() {
        return Err(usage(format!("{} is a second source that is a pipe", file.display()), "save it in a file"));
    }
    let mut text = Vec::new();
    let read = if file == name {
        io::stdin().read_to_end(&mut text)
    } else {
        File::open(file).and_then(|mut it| it.read_to_end(&mut text))
    };
    read.map_err(|error| Diagnostic::io("read", file, &error))?;
    let language = sources.language(file);
    sources.linking.languages.extend(language.map(|language| (name.clone(), language)));
    sources.standard_input = Some(text);
    Ok(name)
}

fn named_language(text: &str) -> Result<Option<Language>, Diagnostic> {
    let language = (text != "none").then(|| text.parse()).transpose();
    language.map_err(|remedy: String| usage(format!("-x {text} is not supported"), &remedy))
}

/// The error for a pipe that would be read for each of several runs.
pub(crate) fn read_once(pipe: &Path) -> Diagnostic {
    usage(format!("{} is a pipe, which can be read only once", pipe.display()), "name a file")
}
