//! `--help` is consistent. The tests walk the whole tree of commands, as clap prints it.

use std::collections::{BTreeMap, BTreeSet};

use crate::harness::{Outcome, Sandbox, repository};

/// Words that start a noun phrase, and so no order.
const NO_VERBS: [&str; 10] = ["A", "An", "The", "One", "How", "What", "Where", "Which", "Whether", "This"];

/// Names of two options each: a device is a model or an FPGA, and `-I` is for C or for TableGen.
const HOMONYMS: [&str; 2] = ["--device", "-I"];

/// A line of a list: a command, an argument or an option.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    heading: String,
    /// As in `-o, --output <DIR>`.
    usage: String,
    text: String,
}

impl Entry {
    /// Of an option: its long name, or else its short one.
    fn option(&self) -> Option<&str> {
        self.usage.split(' ').rfind(|word| word.starts_with('-'))
    }

    fn is_argument(&self) -> bool {
        self.usage.starts_with(['<', '['])
    }
}

struct Help {
    /// The words after `tram`.
    path: Vec<String>,
    text: String,
    entries: Vec<Entry>,
}

impl Help {
    fn of(sandbox: &Sandbox, path: Vec<String>) -> Self {
        let words: Vec<&str> = path.iter().map(String::as_str).chain(["-h"]).collect();
        let text = sandbox.tram(&words).success().stdout;
        let mut entries: Vec<Entry> = Vec::new();
        for (heading, lines) in text.split("\n\n").filter_map(|section| section.split_once(":\n")) {
            for line in lines.lines().filter(|_| !["Examples", "Edits"].contains(&heading)) {
                let (usage, text) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                match entries.last_mut() {
                    // Beside long names, clap puts the text on a line of its own.
                    Some(last) if line.starts_with("          ") => last.text += line.trim(),
                    _ => entries.push(Entry { heading: heading.into(), usage: usage.into(), text: text.trim().into() }),
                }
            }
        }
        entries.retain(|entry| !["help", "-h, --help", "-V, --version"].contains(&&*entry.usage));
        for entry in &mut entries {
            let notes = ["[default: ", "[possible values: ", "; may be repeated"];
            entry.text.truncate(notes.iter().filter_map(|note| entry.text.find(note)).min().unwrap_or(usize::MAX));
            entry.text = entry.text.trim_end().into();
        }
        Self { path, text, entries }
    }

    fn commands(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.option().is_none() && !entry.is_argument())
    }

    fn name(&self) -> String {
        format!("tram {}", self.path.join(" "))
    }
}

fn tree(sandbox: &Sandbox) -> Vec<Help> {
    let (mut found, mut waiting) = (Vec::new(), vec![Vec::new()]);
    while let Some(path) = waiting.pop() {
        let help = Help::of(sandbox, path);
        waiting.extend(help.commands().map(|entry| [&help.path[..], std::slice::from_ref(&entry.usage)].concat()));
        found.push(help);
    }
    assert!(found.iter().any(|help| help.path == ["isa", "asm"]));
    found
}

/// For each of tram's commands in these lines of a shell.
pub fn assert_commands_parse(sandbox: &Sandbox, lines: &str) {
    for command in lines.split(['\n', '&', '|']).filter_map(|command| command.trim().strip_prefix("tram ")) {
        // Clap reads from the left, so it finds an unknown option or a bad value before it comes to the help.
        let words = shlex::split(command).unwrap_or_else(|| panic!("a quotation does not end in: tram {command}"));
        let words = words.iter().map(String::as_str).take_while(|word| !["--", ">"].contains(word));
        let outcome = sandbox.tram(&words.chain(["--help"]).collect::<Vec<_>>());
        assert_eq!(outcome.status, 0, "tram {command}\n{}", outcome.stderr);
    }
}

#[test]
fn every_command_is_in_a_group_and_has_a_man_page_and_completions() {
    let sandbox = Sandbox::new();
    sandbox.tram(&["man", "-o", "man"]).success();
    let pages = sandbox.path("man").read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let tree = tree(&sandbox);
    let listed = tree.iter().map(|help| help.name().trim_end().replace(' ', "-") + ".1");
    assert_eq!(listed.collect::<BTreeSet<_>>(), pages.collect());

    let completions = sandbox.tram(&["completions", "bash"]).success().stdout;
    for name in tree[0].commands().map(|entry| &entry.usage) {
        assert!(sandbox.read(&format!("man/tram-{name}.1")).contains(".SH SYNOPSIS"));
        assert!(completions.contains(&format!("tram,{name})")), "{name} is not completed");
    }
    sandbox.write("completions.bash", completions);
    Outcome::of(sandbox.command("bash").args(["-n", "completions.bash"])).success();
}

#[test]
fn every_command_has_examples_that_parse_and_a_page_that_covers_it() {
    let sandbox = Sandbox::new();
    for help in tree(&sandbox) {
        let (name, text) = (help.name(), &help.text);
        let (_, end) = text.split_once("Examples:\n").unwrap_or_else(|| panic!("{name} has no example"));
        let (examples, page) = end.split_once("\n\nManual: ").unwrap_or_else(|| panic!("{name} has no page"));
        assert!(examples.contains(&name), "the examples of {name} are of other commands");
        let page = std::fs::read_to_string(repository(page.trim_end())).unwrap();
        assert!(page.contains(&name), "the page of {name} does not mention it");

        assert_commands_parse(&sandbox, examples);
    }
}

#[test]
fn commands_and_options_are_described_by_one_order_and_arguments_by_a_noun() {
    let mut faults = Vec::new();
    for help in tree(&Sandbox::new()) {
        for entry in &help.entries {
            let (text, first) = (&entry.text, entry.text.split(' ').next().unwrap());
            let is_one_sentence = text.starts_with(char::is_uppercase) && !text.ends_with('.') && !text.contains(". ");
            let is_placed = entry.is_argument() == (entry.heading == "Arguments");
            if !is_one_sentence || !is_placed || (NO_VERBS.contains(&first) && !entry.is_argument()) {
                faults.push(format!("{}: {entry:?}", help.name()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn an_option_has_the_same_letter_value_words_and_heading_everywhere() {
    let tree = tree(&Sandbox::new());
    let mut forms: BTreeMap<&str, BTreeSet<&Entry>> = BTreeMap::new();
    for entry in tree.iter().flat_map(|help| &help.entries) {
        if let Some(option) = entry.option() {
            forms.entry(option).or_default().insert(entry);
        }
    }
    // This one says what is written.
    for Entry { heading, usage, text } in forms.remove("--output").unwrap() {
        let place = if usage.ends_with("<DIR>") { " into this folder" } else { " to this file" };
        let is_usual = heading == "Options" && usage.starts_with("-o, ") && text.starts_with("Write ");
        assert!(is_usual && text.contains(place), "{heading}: {usage} {text}");
    }
    forms.retain(|option, forms| forms.len() != 1 + usize::from(HOMONYMS.contains(option)));
    assert!(forms.is_empty(), "{forms:#?}");
}
