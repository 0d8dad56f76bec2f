//! What all commands have in common, and the commands that serve the installation.

use crate::harness::{Outcome, Sandbox, repository};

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
