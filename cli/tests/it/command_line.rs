//! What all commands have in common, and the commands that serve the installation.

use crate::harness::{Outcome, Sandbox, repository};

fn command_names(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.tram(&["-h"]).success().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let names: Vec<_> = names.map(String::from).collect();
    assert!(names.contains(&"cache".into()), "{help}");
    names
}

#[test]
fn every_command_has_an_example_a_manual_page_and_completions() {
    let sandbox = Sandbox::new();
    sandbox.tram(&["man", "-o", "man"]).success();
    let completions = sandbox.tram(&["completions", "bash"]).success().stdout;
    for name in command_names(&sandbox) {
        let help = sandbox.tram(&[&name, "--help"]).success().stdout;
        let examples = help.split_once("Example").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("tram {name}")), "`tram {name} --help` has no example");
        assert!(sandbox.read(&format!("man/tram-{name}.1")).contains(".SH SYNOPSIS"));
        assert!(completions.contains(&format!("tram,{name})")), "{name} is not completed");
    }
    sandbox.write("completions.bash", completions);
    Outcome::of(sandbox.command("bash").args(["-n", "completions.bash"])).success();
}

#[test]
fn wrong_usage_exits_with_2_and_failure_with_1() {
    let sandbox = Sandbox::new();
    assert!(sandbox.tram(&["cahce"]).expect_status(2).stderr.contains("'cache'"));
    let file = repository("Cargo.toml");
    assert!(sandbox.tram(&["man", "-o", file.to_str().unwrap()]).expect_status(1).stderr.contains("Cargo.toml"));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new();
    let outcome = Outcome::of(sandbox.tram_command(&["completions", "zsh"]).stdout(writer));
    assert_eq!(outcome.expect_status(141).stderr, "");
}

#[test]
fn clearing_the_cache_removes_only_its_entries() {
    let sandbox = Sandbox::new();
    let cache = tram_support::Cache::at(sandbox.path("cache"));
    let build = |folder: &std::path::Path| tram_support::write_atomic(folder.join("file"), "built");
    let entry = cache.get_or_build("test", &tram_support::CacheKey::new(), build).unwrap();
    sandbox.write("cache/test/notes.txt", "mine");
    let tram = |args| Outcome::of(sandbox.tram_command(args).env("TRAM_CACHE_DIR", "cache")).success().stdout;
    assert!(tram(&["cache"]).contains("1 entry,"));
    assert!(tram(&["cache", "clear"]).contains("1 in use") && entry.exists());
    drop(cache);
    // A child that another test is starting holds this process's locks for a moment.
    while !tram(&["cache", "clear"]).contains("1 entry removed") {
        assert!(entry.exists());
    }
    assert!(!entry.exists());
    assert_eq!(sandbox.read("cache/test/notes.txt"), "mine");
}
