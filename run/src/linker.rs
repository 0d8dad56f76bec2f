//! The options for a linker, as `-Wl,` passes them.

use std::collections::VecDeque;

use tram_support::{Diagnostic, parse_size};

use super::spelling::Effect::{Drop, Idle, Own, Refuse};
use super::spelling::Form::{Flag, Prefix, Value};
use super::spelling::{NO_SCRIPTS, NO_SHARING, OWN_START, Row, Speller, find, lacks_value, usage};

/// A linker takes a long option with one dash or two. Here all have one.
const OPTIONS: &[Row] = &[
    ("-start-group -(", Flag, Own("--start-group")),
    ("-end-group -)", Flag, Own("--end-group")),
    ("-whole-archive", Flag, Own("--whole-archive")),
    ("-no-whole-archive", Flag, Own("--no-whole-archive")),
    ("-Map", Value, Own("--map=")),
    ("-M -print-map", Flag, Own("--map=/dev/stdout")),
    ("-wrap", Value, Own("--wrap=")),
    ("-require-defined", Value, Own("--keep-symbols=")),
    ("-version", Flag, Own("--version")),
    ("-v -V", Flag, Own("--verbose")),
    ("-print-memory-usage -print-gc-sections", Flag, Idle("-Wl,-Map=FILE says what is linked, and how large it is")),
    // Only what is reached is linked, all of it statically, and an undefined name is always an error.
    ("-gc-sections -no-gc-sections -as-needed -no-as-needed -static -Bstatic -Bdynamic -no-undefined", Flag, Drop),
    ("-E -export-dynamic -no-export-dynamic -Bsymbolic -Bsymbolic-functions -pie -no-pie -nostdlib", Flag, Drop),
    ("-s -strip-all -S -strip-debug -x -discard-all -X -discard-locals -n -nmagic -N -omagic", Flag, Drop),
    ("-cref -check-sections -relax -no-relax -fatal-warnings -no-fatal-warnings -eh-frame-hdr", Flag, Drop),
    ("-unresolved-symbols=report-all -demangle -no-demangle -O0 -O1 -O2 -O3", Flag, Drop),
    ("-warn- -no-warn- -build-id -sort-common -hash-style= -icf= -orphan-handling= -color-diagnostics", Prefix, Drop),
    ("-rpath -rpath-link -sort-section", Value, Drop),
    ("-shared", Flag, NO_SHARING),
    ("-soname -version-script", Value, NO_SHARING),
    ("-script", Value, NO_SCRIPTS),
    (
        "-allow-multiple-definition",
        Flag,
        Refuse("a name has one definition", "make the others weak, or use -Wl,--wrap"),
    ),
    ("-unresolved-symbols", Value, Refuse("a name that is reached must be defined", "define it, or declare it weak")),
    ("-undefined", Value, Own("--undefined=")),
    ("-library-path", Value, Own("-L")),
    ("-library", Value, Own("-l")),
];

/// Those whose value has to be looked at.
const EXAMINED: &[Row] = &[("-Tdata -Ttext -Tbss -section-start -defsym -entry -z -T", Value, Drop)];

/// Keywords of `-z` that are about loading a program under an operating system.
const HARMLESS_KEYWORDS: [&str; 11] = [
    "relro",
    "norelro",
    "now",
    "lazy",
    "defs",
    "execstack",
    "noexecstack",
    "separate-code",
    "noseparate-code",
    "max-page-size",
    "common-page-size",
];

/// Whether the value of an option that a compiler passes on by itself is the next word.
pub(super) fn wants_value(word: &str) -> bool {
    ["-Tdata", "-Ttext", "-Tbss", "-T", "-z", "-e"].contains(&word)
}

pub(super) fn respell(speller: &mut Speller, words: Vec<String>) -> Result<(), Diagnostic> {
    let mut words = VecDeque::from(words);
    while let Some(word) = words.pop_front() {
        if let Some(file) = word.strip_prefix('@') {
            speller.response_file(file)?.into_iter().rev().for_each(|word| words.push_front(word));
            continue;
        } else if !word.starts_with('-') {
            speller.write(word);
            continue;
        }
        let plain = if word == "-e" { "-entry" } else { &word[usize::from(word.starts_with("--"))..] };
        let short = [("-u -l -L", Value, Drop)];
        let is_short = !word.starts_with("--");
        let listed = find(OPTIONS, plain);
        let found = listed.or_else(|| find(EXAMINED, plain)).or_else(|| find(&short, plain).filter(|_| is_short));
        let Some((name, form, effect)) = found else {
            let remedy = "remove it; the manual's page on firmware lists the options of the linker";
            return Err(usage(format!("the linker has no option {word}"), remedy));
        };
        let value = match (form, &plain[name.len()..]) {
            (Value, "") => words.pop_front().filter(|it| !it.is_empty()).ok_or_else(|| lacks_value(&word))?,
            (Value, joined) => joined.strip_prefix('=').unwrap_or(joined).into(),
            _ => String::new(),
        };
        match listed {
            Some(_) => speller.obey(&word, effect, &value)?,
            None => examine(speller, name, &value)?,
        }
    }
    Ok(())
}

fn examine(speller: &mut Speller, name: &str, value: &str) -> Result<(), Diagnostic> {
    let (key, rest) = value.split_once('=').map_or((value, ""), |(key, rest)| (key.trim(), rest.trim()));
    let whole = format!("{name} {value}");
    match (name, key) {
        ("-u" | "-l" | "-L", _) => [name, value].into_iter().for_each(|word| speller.write(word)),
        ("-Tdata" | "-Ttext" | "-Tbss", _) => return start_section(speller, &format!(".{}", &name[2..]), value),
        ("-section-start", _) => return start_section(speller, key, rest),
        ("-defsym", _) if parse_size(rest).is_some() => speller.write(format!("--place={key}={rest}")),
        ("-defsym", _) => speller.write(format!("--alias={key}={rest}")),
        ("-entry", "_start") => return speller.obey(&whole, OWN_START, ""),
        ("-entry", _) => {
            let refusal = Refuse("a program starts at `_start`", "give the function that name, or call it from `main`");
            return speller.obey(&whole, refusal, "");
        }
        ("-z", "stack-size") => speller.write(format!("--stack-size={rest}")),
        ("-z", _) if HARMLESS_KEYWORDS.contains(&key) => {}
        ("-z", _) => return Err(usage(format!("the linker has no option {whole}"), "remove it")),
        _ => return speller.obey(&whole, NO_SCRIPTS, ""),
    }
    Ok(())
}

/// A linker reads such an address as hexadecimal, with or without `0x`.
fn start_section(speller: &mut Speller, section: &str, address: &str) -> Result<(), Diagnostic> {
    let digits = address.strip_prefix("0x").or(address.strip_prefix("0X")).unwrap_or(address);
    let Ok(address) = u64::from_str_radix(digits, 16) else {
        return Err(usage(format!("`{address}` is no address for {section}"), "write it in hexadecimal, as in 0x1000"));
    };
    match section {
        ".text" if address == 0 => {}
        ".text" => return Err(usage("code starts at address 0 of its own memory".into(), "give .text no address")),
        ".bss" | ".rodata" => {
            let remedy = "move all data with -Wl,-Tdata, or give some variables a section of their own";
            return Err(usage(format!("{section} lies among the other data, and has no address of its own"), remedy));
        }
        ".data" => speller.write(format!("--data-start={address}")),
        _ => speller.write(format!("--section-start={section}={address}")),
    }
    Ok(())
}
