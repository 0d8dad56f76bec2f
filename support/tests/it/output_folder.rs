use std::fs;
use std::path::Path;

use tram_support::{Diagnostic, Files, OutputFolder};

fn open(path: &Path) -> OutputFolder {
    OutputFolder::open(path, "test").unwrap()
}

/// A whole run. Gives the number of warnings.
fn run(mut folder: OutputFolder, files: &[(&str, &str)]) -> Result<usize, Diagnostic> {
    folder.write(files.iter().map(|(name, text)| (*name, text.as_bytes())))?;
    Ok(folder.remove_stale()?.len())
}

/// The contents of the visible files, in the order of their names.
fn contents(path: &Path) -> Vec<String> {
    let mut files: Vec<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.is_file() && !file.file_name().unwrap().to_str().unwrap().starts_with('.'));
    files.sort();
    files.iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

#[test]
fn only_the_commands_own_files_are_replaced_and_removed() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path();
    run(OutputFolder::open(path, "other").unwrap(), &[("z", "other")]).unwrap();
    run(open(path), &[("a", "a1"), ("b", "b1"), ("c", "c1")]).unwrap();
    fs::write(path.join("b"), "edited").unwrap();
    fs::write(path.join("m"), "mine").unwrap();

    for name in ["b", "m", "z"] {
        assert_eq!(run(open(path), &[("a", "a2"), (name, "new")]).unwrap_err().code, "file-edited");
        assert_eq!(contents(path), ["a1", "edited", "c1", "mine", "other"]);
    }
    assert_eq!(run(open(path), &[("a", "a2")]), Ok(1));
    assert_eq!(contents(path), ["a2", "edited", "mine", "other"]);
    assert_eq!(run(open(path).forced(true), &[("m", "m1")]), Ok(0));
    assert_eq!(contents(path), ["m1", "other"]);
}

#[test]
fn a_run_that_ends_half_way_leaves_no_file_unknown() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path();
    run(open(path), &[("a", "a1"), ("c", "c1")]).unwrap();
    let unwritable = "b".repeat(1000);
    run(open(path), &[("a", "a2"), ("d", "d2"), (&unwritable, ""), ("c", "c2")]).unwrap_err();
    assert_eq!(contents(path), ["a2", "c1", "d2"]);
    assert_eq!(run(open(path), &[("a", "a3"), ("c", "c3")]), Ok(0));
    assert_eq!(contents(path), ["a3", "c3"]);
}

#[test]
fn an_input_survives_force_and_what_is_built_on_stays_the_users() {
    let scratch = tempfile::tempdir().unwrap();
    let (path, mut inputs) = (scratch.path(), Files::new());
    run(open(path), &[("a", "a1")]).unwrap();
    inputs.read([path.join("a")]).unwrap();
    let sparing = || open(path).forced(true).sparing(&inputs);
    assert_eq!(run(sparing(), &[("a", "a2")]).unwrap_err().code, "output-is-input");
    run(sparing(), &[]).unwrap();
    assert_eq!(contents(path), ["a1"]);

    let mut folder = open(path);
    folder.allow_replacing("a");
    run(folder, &[("a", "a1 and more")]).unwrap();
    assert_eq!(run(open(path), &[("a", "a2")]).unwrap_err().code, "file-edited");
}

#[test]
fn a_manifest_reaches_nothing_outside_and_a_later_one_is_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("out");
    run(open(&path), &[("a", "same")]).unwrap();
    fs::write(scratch.path().join("a"), "same").unwrap();
    let manifest = path.join(".tram.test.manifest");
    let text = fs::read_to_string(&manifest).unwrap();
    fs::write(&manifest, text.replace(" a", " ../a")).unwrap();
    run(open(&path).forced(true), &[]).unwrap();
    assert_eq!(contents(scratch.path()), ["same"]);

    fs::write(&manifest, text.replace("folder 1", "folder 2")).unwrap();
    assert_eq!(OutputFolder::open(&path, "test").unwrap_err().code, "folder-version");
}

#[test]
fn what_was_removed_is_told() {
    let scratch = tempfile::tempdir().unwrap();
    run(open(scratch.path()), &["a", "b", "c", "d", "e", "f", "gone", "kept"].map(|name| (name, ""))).unwrap();
    fs::remove_file(scratch.path().join("gone")).unwrap();
    let mut folder = open(scratch.path());
    folder.write([("kept", &b"new"[..])]).unwrap();
    assert_eq!(folder.removal(), None);
    folder.remove_stale().unwrap();
    assert_eq!(folder.removal().unwrap(), "Removed 6 files that tram wrote there earlier: a, b, c, d and 2 more");
}
