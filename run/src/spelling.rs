//! Rewrites a C compiler's command line as one that clap can read.
//!
//! C compilers have long options with one dash, options within options and files of options. Each becomes one of the
//! command's own, goes to clang, is dropped because it cannot matter, or is refused. What is not listed here is left
//! for clap, as is the value of any option that clap knows.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;

use tram_support::{Diagnostic, Diagnostics, Source};

use super::linker;
use Effect::{Clang, Drop, Idle, Own, Refuse};
use Form::{Flag, Prefix, Value};

/// So many files of options are read, at most: one may name itself.
const MOST_RESPONSE_FILES: usize = 200;

/// What build scripts ask of a compiler, without the dashes.
const QUESTIONS: [&str; 13] = [
    "dumpmachine",
    "dumpversion",
    "dumpfullversion",
    "print-target-triple",
    "print-multiarch",
    "print-sysroot",
    "print-search-dirs",
    "print-multi-lib",
    "print-multi-directory",
    "print-multi-os-directory",
    "print-libgcc-file-name",
    "print-file-name=",
    "print-prog-name=",
];

#[derive(Clone, Copy)]
pub(super) enum Form {
    Flag,
    /// Anything may be joined to the name.
    Prefix,
    /// A value is joined to the name, with or without `=`, or is the next word.
    Value,
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// These of the command's own options. The value is joined to the last.
    Own(&'static str),
    /// It goes to clang. A value is joined to this spelling.
    Clang(&'static str),
    Drop,
    /// It is dropped with a warning, which gives this remedy.
    Idle(&'static str),
    /// Why it cannot be obeyed, and the remedy.
    Refuse(&'static str, &'static str),
}

/// Names that are parted by spaces, and what they have in common. The first row that matches is taken.
pub(super) type Row = (&'static str, Form, Effect);

pub(super) const NO_SHARING: Effect = Refuse("a machine runs one static program", "make an archive with ar");
pub(super) const NO_SCRIPTS: Effect =
    Refuse("there are no linker scripts", "place data with --data-start, --section-start, --place and --init-sp");
/// Without start-up files, a linker looks for the entry in the archives too.
pub(super) const OWN_START: Effect = Own("--undefined=_start");

const OPTIONS: &[Row] = &[
    // The preprocessor
    ("-include-pch -MJ", Value, Refuse("such files are neither made nor read", "remove it")),
    ("-include --include", Value, Clang("--include=")),
    ("-imacros --imacros", Value, Clang("--imacros=")),
    ("-isystem --isystem", Value, Clang("-isystem")),
    ("-iquote", Value, Clang("-iquote")),
    ("-idirafter", Value, Clang("-idirafter")),
    ("-iprefix", Value, Clang("-iprefix")),
    ("-iwithprefixbefore", Value, Clang("-iwithprefixbefore")),
    ("-iwithprefix", Value, Clang("-iwithprefix")),
    ("-P -C -CC -dD -dM -dI -undef -trigraphs -ansi -pedantic -pedantic-errors", Flag, Clang("")),
    ("-nostdinc -nostdlibinc -nostdinc++", Flag, Clang("")),
    ("-std", Value, Own("--std=")),
    ("-M", Flag, Own("--M")),
    ("-MM", Flag, Own("--MM")),
    ("-MD", Flag, Own("--MD")),
    ("-MMD", Flag, Own("--MMD")),
    ("-MP", Flag, Own("--MP")),
    ("-MG", Flag, Own("--MG")),
    ("-MF", Value, Own("--MF=")),
    ("-MT", Value, Own("--MT=")),
    ("-MQ", Value, Own("--MQ=")),
    ("-H", Flag, Idle("-M lists the headers")),
    // The compiler
    ("-fsyntax-only", Flag, Own("--syntax-only")),
    ("-emit-llvm --no-schedule", Flag, Own("--emit-llvm")),
    ("-Ofast", Flag, Own("-O3 -ffast-math")),
    ("-O4 -O5 -O6 -O7 -O8 -O9", Flag, Own("-O3")),
    ("-W", Flag, Own("-Wextra")),
    ("-g0 -g1 -ggdb0 -ggdb1 -gmlt -gline-tables-only", Flag, Own("--clang=-gline-tables-only")),
    ("-g -g2 -g3 -ggdb -ggdb2 -ggdb3 -glldb -gdwarf -gdwarf-2 -gdwarf-3 -gdwarf-4 -gdwarf-5", Flag, Own("-g")),
    // The other options that start so choose how debugging information is stored.
    ("-g", Prefix, Drop),
    ("-m32", Flag, Own("--assume=32")),
    ("-m64", Flag, Own("--assume=64")),
    ("-mabi=ilp32 -mabi=aapcs", Prefix, Own("--assume=32")),
    ("-mabi=lp64", Prefix, Own("--assume=64")),
    ("-mlittle-endian -EL", Flag, Own("--assume=little")),
    ("-mbig-endian -EB", Flag, Own("--assume=big")),
    ("-mllvm", Value, Refuse("clang does not optimise here", "see --inline-threshold and --list-passes")),
    // The machine is the one that -a names, and floats are in software wherever it needs that.
    ("-march= -mcpu= -mtune= -mfpu= -mfloat-abi= -mcmodel=", Prefix, Drop),
    ("-mthumb -marm -mthumb-interwork -msoft-float -mhard-float -mrelax -mno-relax", Flag, Drop),
    ("-mstrict-align -mno-unaligned-access -msave-restore -mno-save-restore", Flag, Drop),
    ("-pipe -pthread -pthreads -no-canonical-prefixes -Qunused-arguments", Flag, Drop),
    ("--param -Xassembler -B", Value, Drop),
    ("-Wa, -flto -fuse-ld= -fdiagnostics-color -fmessage-length= -stdlib= -rtlib= --rtlib=", Prefix, Drop),
    ("-fpic -fPIC -fpie -fPIE -ffat-lto-objects -fno-fat-lto-objects -fuse-linker-plugin", Flag, Drop),
    ("-fcolor-diagnostics -fcaret-diagnostics -fansi-escape-codes", Flag, Drop),
    // Passes of GCC, which clang does not know even by name.
    (
        "-fno-tree-loop-distribute-patterns -fno-reorder-functions -fno-move-loop-invariants -fconserve-stack",
        Flag,
        Drop,
    ),
    (
        "-fstrict-volatile-bitfields",
        Flag,
        Idle("where the width of an access matters, read and write the whole register"),
    ),
    ("-fstack-usage", Flag, Idle("--map FILE gives the worst-case stack")),
    ("-save-temps --save-temps", Prefix, Idle("-E, -S and --dump-after show the stages")),
    ("-fsanitize=", Prefix, Refuse("the library has no sanitisers", "try the code on the host")),
    ("-fopenmp", Flag, Refuse("there is one thread", "remove it; the pragmas are then ignored")),
    ("-p -pg", Flag, Refuse("programs write no profile themselves", "use tram sim --profile")),
    (
        "--coverage -coverage -fprofile-arcs -ftest-coverage",
        Flag,
        Refuse("programs write no counts themselves", "use tram run --profile-out, or tram sim --profile"),
    ),
    ("-target --target", Value, Refuse("the machine is the target", "remove it, and name the machine with -a")),
    ("--sysroot -isysroot", Value, Refuse("tram brings its own library", "name other folders with -isystem and -L")),
    // The linker. Only what a program reaches is linked, and its own `_start` takes the place of the library's.
    ("-static -static-libgcc -static-libstdc++ -pie -no-pie -nopie -rdynamic -s", Flag, Drop),
    ("-nostdlib -nostartfiles", Flag, OWN_START),
    ("-nostdlib++ -nodefaultlibs -nolibc", Flag, Drop),
    ("-specs=nano.specs --specs=nano.specs -specs=nosys.specs --specs=nosys.specs", Flag, Drop),
    ("-specs --specs", Value, Refuse("there are no spec files", "remove it")),
    ("-shared -dynamiclib", Flag, NO_SHARING),
    // OpenASIP's oacc
    ("--adf-file", Value, Own("--adf=")),
    ("--output-name", Value, Own("--output=")),
    ("-V", Flag, Own("--verbose")),
    ("--disable-inlining", Flag, Own("--skip-pass=inline")),
    ("--disable-llvm-hwloop", Flag, Own("--skip-pass=hardware-loops")),
    ("--little-endian", Flag, Own("--assume=little --assume=32")),
    ("--little-endian64", Flag, Own("--assume=little --assume=64")),
    ("--autovectorize --swfp --no-emulationlib -d --leave-dirty --no-plugin-cache --clear-plugin-cache", Flag, Drop),
    (
        "--dump-ddgs --dump-ddgs-dot --dump-ddgs-xml --print-resource-constraints",
        Flag,
        Idle("--report says what limits each loop, and --dump-after shows the program"),
    ),
    (
        "--bottom-up-scheduler --bubblefish2-scheduler --td-scheduler --sequential-schedule --disable-dsf \
         --conservative-pre-ra-scheduler --disable-llvmaa --enable-llvmaa --no-stack-aa --no-offset-aa \
         --no-rename-registers --no-kill-dead-results",
        Flag,
        Drop,
    ),
    (
        "--temp-dir --plugin-cache-dir --bypass-distance --operand-share-distance --scheduling-window-size \
         --primary-functions",
        Value,
        Drop,
    ),
];

/// The whole command line, and warnings about it. Only a command that compiles is changed.
pub fn respelled(tram: &clap::Command, mut words: Vec<OsString>) -> Result<(Vec<OsString>, Diagnostics), Diagnostic> {
    let command = words.get(1).and_then(|name| tram.find_subcommand(name));
    let Some(command) = command.filter(|it| it.get_arguments().any(|option| option.get_id() == "clang")) else {
        return Ok((words, Diagnostics::new()));
    };
    let (options, warnings) = respelled_for(command, words.split_off(2))?;
    Ok(([words, options].concat(), warnings))
}

/// The words that follow the name of a command that compiles.
pub(super) fn respelled_for(
    command: &clap::Command,
    words: Vec<OsString>,
) -> Result<(Vec<OsString>, Diagnostics), Diagnostic> {
    let mut speller = Speller { words: words.into(), ..Speller::default() };
    while let Some(word) = speller.words.pop_front() {
        match word.to_str() {
            Some("--") => speller.written.extend([word].into_iter().chain(speller.words.drain(..))),
            Some(text) => speller.respell(command, text)?,
            None => speller.written.push(word),
        }
    }
    Ok((speller.written, speller.warnings))
}

#[derive(Default)]
pub(super) struct Speller {
    /// Those that are yet to be read.
    words: VecDeque<OsString>,
    written: Vec<OsString>,
    response_files: usize,
    warnings: Diagnostics,
}

impl Speller {
    fn respell(&mut self, command: &clap::Command, word: &str) -> Result<(), Diagnostic> {
        let is_level = |next: &OsString| next.to_str().is_some_and(|it| it.parse::<tram_compiler::OptLevel>().is_ok());
        if let Some(file) = word.strip_prefix('@').filter(|file| Path::new(file).exists()) {
            let words = self.response_file(file)?;
            self.read_next(words);
        } else if word == "-Xlinker" || word.starts_with("-Wl,") {
            let words = self.linker_words(word)?;
            linker::respell(self, words)?;
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            // There, -MD takes the name of the file.
            match list.split_once(',') {
                Some((option @ ("-MD" | "-MMD"), file)) => self.read_next([option, "-MF", file]),
                _ => self.read_next(list.split(',')),
            }
        } else if word == "-Xclang" {
            let value = self.value(word)?;
            self.written.extend(["--clang=-Xclang".into(), format!("--clang={value}").into()]);
        } else if word == "-Xpreprocessor" {
            // The next word is read as any other.
        } else if word == "-O" && !self.words.front().is_some_and(is_level) {
            self.write("-O1");
        } else if is_question(word) {
            self.write(format!("--ask={}", word.trim_start_matches('-')));
        } else if let Some((name, form, effect)) = find(OPTIONS, word) {
            let value = match (form, &word[name.len()..]) {
                (Value, "") => self.value(word)?,
                (Value, joined) => joined.strip_prefix('=').unwrap_or(joined).into(),
                _ => String::new(),
            };
            self.obey(word, effect, &value)?;
        } else if ["-T", "-z"].iter().any(|start| word.starts_with(start)) || word == "-e" {
            let value = linker::wants_value(word).then(|| self.value(word)).transpose()?;
            linker::respell(self, [word.to_owned()].into_iter().chain(value).collect())?;
        } else if word.starts_with('-') && word.chars().count() > 2 && is_flag(command, word) {
            // clap would take it for a run of short options.
            return Err(usage(format!("there is no option {word}"), "remove it, or pass it to clang with --clang"));
        } else {
            self.write(word);
            let value = takes_next_word(command, word).then(|| self.words.pop_front());
            self.written.extend(value.flatten());
        }
        Ok(())
    }

    pub fn obey(&mut self, word: &str, effect: Effect, value: &str) -> Result<(), Diagnostic> {
        match effect {
            Own(options) => {
                let (first, last) = options.rsplit_once(' ').unwrap_or(("", options));
                first.split_whitespace().for_each(|option| self.write(option));
                self.write(format!("{last}{value}"));
            }
            Clang("") => self.write(format!("--clang={word}")),
            // Alone, the option would swallow the one after it.
            Clang(_) if value.is_empty() => {}
            Clang(option) => self.write(format!("--clang={option}{value}")),
            Drop => {}
            Idle(remedy) => {
                let warning = Diagnostic::warning("option-idle", format!("{word} has no effect")).with_remedy(remedy);
                self.warnings.push(warning);
            }
            Refuse(cause, remedy) => return Err(usage(format!("{word} is not supported: {cause}"), remedy)),
        }
        Ok(())
    }

    pub fn write(&mut self, word: impl Into<OsString>) {
        self.written.push(word.into());
    }

    fn read_next(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        Vec::from_iter(words).into_iter().rev().for_each(|word| self.words.push_front(word.into()));
    }

    fn value(&mut self, option: &str) -> Result<String, Diagnostic> {
        let value = self.words.pop_front().ok_or_else(|| lacks_value(option))?;
        value.into_string().map_err(|_| usage(format!("the value of {option} is not UTF-8"), "rename the file"))
    }

    /// What this word and those right after it pass to the linker: an option and its value may come apart.
    fn linker_words(&mut self, first: &str) -> Result<Vec<String>, Diagnostic> {
        let (mut words, mut word) = (Vec::new(), first.to_owned());
        loop {
            match word.strip_prefix("-Wl,") {
                Some(list) => words.extend(list.split(',').filter(|each| !each.is_empty()).map(String::from)),
                None => words.push(self.value(&word)?),
            }
            let next = self.words.front().and_then(|next| next.to_str());
            if !next.is_some_and(|next| next == "-Xlinker" || next.starts_with("-Wl,")) {
                return Ok(words);
            }
            word = self.value(first)?;
        }
    }

    pub fn response_file(&mut self, file: &str) -> Result<Vec<String>, Diagnostic> {
        self.response_files += 1;
        if self.response_files > MOST_RESPONSE_FILES {
            let message = format!("@{file} is one of more than {MOST_RESPONSE_FILES} files of options");
            return Err(usage(message, "see that none of them names itself"));
        }
        let text = Source::read(file)?.text().replace("\r\n", "\n").replace('\r', "\n");
        shlex::split(&text).ok_or_else(|| usage(format!("{file} has a quote that is not closed"), "close it"))
    }
}

/// The row of an option, with the name that it starts with.
pub(super) fn find(rows: &[Row], word: &str) -> Option<(&'static str, Form, Effect)> {
    let names =
        rows.iter().flat_map(|&(names, form, effect)| names.split_whitespace().map(move |it| (it, form, effect)));
    names.into_iter().find(|&(name, form, _)| match (form, word.strip_prefix(name)) {
        (_, None) => false,
        (Flag, Some(rest)) => rest.is_empty(),
        (Prefix, _) => true,
        (Value, Some(rest)) => rest.is_empty() || rest.starts_with('=') || joins_directly(name),
    })
}

/// Whether a value may follow the name without `=`.
fn joins_directly(name: &str) -> bool {
    !name.starts_with("--") && (name.len() <= 3 || name.starts_with("-i"))
}

fn is_question(word: &str) -> bool {
    let name = word.strip_prefix("--").or(word.strip_prefix('-')).unwrap_or_default();
    QUESTIONS.iter().any(|known| name == *known || known.ends_with('=') && name.starts_with(known))
}

fn takes_value(option: &clap::Arg) -> bool {
    option.get_num_args().map_or(option.get_action().takes_values(), |count| count.min_values() > 0)
}

/// Whether the word starts as a short option that takes no value, or as none that the command has.
fn is_flag(command: &clap::Command, word: &str) -> bool {
    let letter = word.chars().nth(1);
    letter != Some('-') && !command.get_arguments().any(|option| option.get_short() == letter && takes_value(option))
}

fn takes_next_word(command: &clap::Command, word: &str) -> bool {
    let is_named = |option: &clap::Arg| {
        let (short, long) =
            (option.get_short().map(|it| format!("-{it}")), option.get_long().map(|it| format!("--{it}")));
        [short, long].iter().flatten().any(|name| name == word)
    };
    command.get_arguments().any(|option| is_named(option) && takes_value(option))
}

pub(super) fn lacks_value(option: &str) -> Diagnostic {
    usage(format!("{option} needs a value"), "give it one")
}

/// The error for a wrong option.
pub fn usage(message: String, remedy: &str) -> Diagnostic {
    Diagnostic::error("option", message).with_remedy(remedy)
}
