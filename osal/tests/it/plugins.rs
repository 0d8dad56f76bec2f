//! Behaviour plugins, built with the host's compilers.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tram_osal::plugin::library::Language;
use tram_osal::plugin::{BEHAVIOUR, write_skeleton};
use tram_osal::{Access, Effect, EvalError, Host, Module, Opset, Outcome, PluginUnit, Testbed};
use tram_support::Diagnostic;

use crate::operation;

/// A copy of a shipped example in a folder of its own, with `change` applied to its source, and built.
fn example(source: &str, change: impl Fn(String) -> String) -> (TempDir, Opset) {
    let folder = tempfile::Builder::new().prefix("tram plugin ").tempdir().unwrap();
    let (from, to) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../opsets/examples/plugins").join(source),
        folder.path().join(source),
    );
    fs::copy(from.with_extension("opp"), to.with_extension("opp")).unwrap();
    fs::write(&to, change(fs::read_to_string(from).unwrap())).unwrap();
    (folder, build(&to).0)
}

pub fn build(source: &Path) -> (Opset, String) {
    let (_, warnings) = BEHAVIOUR.build(source).unwrap_or_else(|problem| panic!("{problem}"));
    (Opset::shipped().with_module(Module::load(source.with_extension("opp")).unwrap().0), warnings)
}

pub fn runner(opset: &Opset) -> impl FnMut(&str, &[u64]) -> Result<Outcome, EvalError> {
    let mut testbed = Testbed::new(opset);
    move |name, inputs| testbed.run(&opset.flatten(opset.require(name).unwrap()).unwrap(), inputs)
}

/// A unit with no memory, at this cycle.
pub struct At(pub u64);

impl Host for At {
    fn cycle(&self) -> u64 {
        self.0
    }
    fn mau_bits(&self) -> u32 {
        8
    }
    fn load(&mut self, _: u64, _: Access) -> Result<u64, String> {
        Err("no memory".to_owned())
    }
    fn store(&mut self, _: u64, _: Access, _: u64) -> Result<(), String> {
        Err("no memory".to_owned())
    }
    fn print(&mut self, _: &[u8]) {}
}

#[test]
fn the_accumulator_keeps_one_state_for_each_unit_and_restores_it() {
    let (_folder, opset) = example("accumulator.c", |source| source);
    let [mac, take] = ["ACC_MAC", "ACC_TAKE"].map(|name| opset.require(name).unwrap());
    let unit = || PluginUnit::new("acc", [mac, take].map(|id| opset.plugin(id).unwrap())).unwrap();
    let taken = |unit: &mut PluginUnit, shift| {
        let mut outputs = [0];
        unit.trigger(take, &[shift], &mut outputs, &mut At(0)).map(|()| outputs[0] as i32)
    };
    let (mut first, mut second) = (unit(), unit());
    first.trigger(mac, &[6, 7], &mut [], &mut At(0)).unwrap();
    let snapshot = first.save();
    first.trigger(mac, &[0xffff_ffff, 50], &mut [], &mut At(1)).unwrap();
    assert_eq!((taken(&mut second, 0), taken(&mut first, 0), taken(&mut first, 0)), (Ok(0), Ok(-8), Ok(0)));
    first.restore(&snapshot);
    assert_eq!(taken(&mut first, 1), Ok(21));
    assert_eq!(taken(&mut first, 64).unwrap_err(), "ACC_TAKE cannot shift by more than 63");
    assert!(!first.is_clocked());

    let mut module = Module::new("caller.opp");
    module.push(operation(
        "SQUARE_PLUS",
        1,
        1,
        &["Var s; OP(ACC_MAC, IO(1), IO(1)); OP(ACC_TAKE, 0, s); OP(ADD, s, 1, IO(2));"],
    ));
    assert_eq!(runner(&opset.with_module(module))("SQUARE_PLUS", &[9]).unwrap().outputs, [82]);
}

#[test]
fn the_sampler_runs_on_the_clock_and_writes_memory() {
    let (_folder, opset) = example("sampler.rs", |source| source);
    let mut run = runner(&opset);
    let counts: Vec<_> = (0..10).map(|_| run("SAMPLE_COUNT", &[0]).unwrap().outputs[0]).collect();
    assert_eq!(counts, [0, 1, 1, 1, 1, 2, 2, 2, 2, 3]);
    assert_eq!(run("SAMPLE_READ", &[0]).unwrap().outputs, [1]);
    assert_eq!(run("SAMPLE_STORE", &[20]).unwrap().effects, [Effect::Store(20, 2), Effect::Store(21, 3)]);
    assert!(run("SAMPLE_READ", &[0]).unwrap_err().to_string().contains("no sample"));

    let store = opset.require("SAMPLE_STORE").unwrap();
    let mut unit = PluginUnit::new("adc", opset.plugin(store)).unwrap();
    let empty = unit.save();
    unit.clock(&mut At(0)).unwrap();
    assert_eq!(unit.trigger(store, &[0], &mut [0], &mut At(1)).unwrap_err(), "no memory");
    assert_ne!(unit.save(), empty);
    unit.restore(&empty);
    assert_eq!(unit.save(), empty);
}

#[test]
fn a_plugin_loads_and_prints_through_its_host() {
    let body = "uint8_t byte = host->load(host, inputs[0], 2, 1); host->print(host, &byte, 1); *sum += (uint64_t)";
    let (folder, unmarked) = example("accumulator.c", |source| source.replace("*sum += (uint64_t)", body));
    assert!(runner(&unmarked)("ACC_MAC", &[2, 0]).unwrap_err().to_string().contains("not marked <reads-memory/>"));

    let mut module = Module::load(folder.path().join("accumulator.opp")).unwrap().0;
    module.operations_mut()[0].flags.reads_memory = true;
    let opset = Opset::shipped().with_module(module);
    let mut run = runner(&opset);
    run("ST16", &[2, 0x4142]).unwrap();
    assert_eq!(run("ACC_MAC", &[2, 0]).unwrap().effects, [Effect::Print(b'A')]);
    assert!(run("ACC_MAC", &[3, 0]).unwrap_err().to_string().contains("not a multiple of 2"));
}

#[test]
fn a_plugin_that_does_not_fit_is_a_clear_error() {
    let cases = [
        ("= TRAM_BEHAVIOUR_VERSION", "= 99", "plugin-version"),
        ("*tram_behaviour(void)", "*other(void)", "plugin-symbol"),
        (".save = save,", "", "plugin-table"),
        ("\"ACC_MAC\", 2", "\"ACC_MAC\", 3", "plugin-operands"),
        ("\"ACC_MAC\"", "\"OTHER\"", "op-behaviour"),
    ];
    for (old, new, code) in cases {
        let (_folder, opset) = example("accumulator.c", |source| source.replace(old, new));
        let problem = Diagnostic::from(opset.flatten(opset.require("ACC_MAC").unwrap()).unwrap_err());
        assert_eq!(problem.code, code, "{problem}");
        assert!(problem.to_string().contains("accumulator.so"), "{problem}");
    }
}

#[test]
fn a_failed_build_keeps_the_old_library() {
    let (folder, _) = example("accumulator.c", |source| source);
    let (source, library) = (folder.path().join("accumulator.c"), folder.path().join("accumulator.so"));
    let before = fs::read(&library).unwrap();
    fs::write(&source, "not C").unwrap();
    assert_eq!(BEHAVIOUR.build(&source).unwrap_err().code, "plugin-build");
    assert_eq!(fs::read(&library).unwrap(), before);
}

#[test]
fn skeletons_build_whatever_the_names() {
    for language in [Language::C, Language::Rust] {
        let folder = tempfile::tempdir().unwrap();
        let path: PathBuf = folder.path().join("odd one.opp");
        let odd = "A\"*/\\\nÉ1";
        let mut module = Module::new("");
        module.push(operation(odd, 2, 1, &[]));
        module.push(operation("MARKED", 1, 0, &["OP(MARKED, IO(1));"]));
        module.push(operation("DEFINED", 1, 1, &["IO(2) = 1;"]));
        module.save(&path).unwrap();
        let source = write_skeleton(&path, language).unwrap();
        assert!(!fs::read_to_string(&source).unwrap().contains("DEFINED"));
        assert_eq!(write_skeleton(&path, language).unwrap_err()[0].code, "plugin-exists");

        let (opset, warnings) = build(&source);
        assert_eq!(warnings, "");
        let mut run = runner(&opset);
        assert_eq!(run(odd, &[1, 2]).unwrap_err().to_string(), format!("{odd} is not written yet"));
        assert_eq!(run("MARKED", &[1]).unwrap_err().to_string(), "MARKED is not written yet");
    }
}

fn staleness(folder: &Path, stem: &str, operation: &str) -> Option<String> {
    let opset = Opset::shipped().with_module(Module::load(folder.join(stem).with_extension("opp")).unwrap().0);
    opset.flatten(opset.require(operation).unwrap()).err().map(|error| error.to_string())
}

fn set_age(file: &Path, seconds: u64) {
    let time = std::time::SystemTime::now() - std::time::Duration::from_secs(seconds);
    fs::File::open(file).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_built_plugin_is_stale_by_the_contents_of_its_sources_wherever_it_is() {
    let cases = [
        ("accumulator.c", "ACC_MAC", "my part.h", "\n#include \"my part.h\"\n"),
        ("sampler.rs", "SAMPLE_READ", "my part.rs", "\n#[path = \"my part.rs\"]\nmod part;\n"),
    ];
    for (name, operation, part, inclusion) in cases {
        let (from, scratch) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("../opsets/examples/plugins"), tempfile::tempdir().unwrap());
        let (old, new) = (scratch.path().join("old place"), scratch.path().join("new"));
        fs::create_dir(&old).unwrap();
        let text = fs::read_to_string(from.join(name)).unwrap() + inclusion;
        fs::copy(from.join(name).with_extension("opp"), old.join(name).with_extension("opp")).unwrap();
        fs::write(old.join(name), &text).unwrap();
        fs::write(old.join(part), "// one\n").unwrap();
        let library = BEHAVIOUR.build(&old.join(name)).unwrap().0;
        set_age(&library, 1000);
        fs::rename(&old, &new).unwrap();
        fs::write(new.join(name), text.replace('\n', "\r\n")).unwrap();
        assert_eq!(staleness(&new, name, operation), None);

        fs::write(new.join(part), "// two\n").unwrap();
        assert!(staleness(&new, name, operation).unwrap().contains(&format!("{part} has changed")));
        fs::write(new.join(name), text + "// more\n").unwrap();
        set_age(&new.join(name), 2000);
        assert!(staleness(&new, name, operation).unwrap().contains("tram op build-plugin"));
        fs::remove_file(new.join(name)).unwrap();
        assert_eq!(staleness(&new, name, operation), None);
    }
}

#[test]
fn a_plugin_from_another_compiler_call_is_stale_by_its_date() {
    let (folder, _) = example("accumulator.c", |source| source);
    let mut compiler = std::process::Command::new("cc");
    compiler.current_dir(folder.path()).args(["-shared", "-fPIC", "accumulator.c", "-o", "accumulator.so"]);
    assert!(compiler.status().unwrap().success());
    assert_eq!(staleness(folder.path(), "accumulator", "ACC_MAC"), None);
    set_age(&folder.path().join("accumulator.so"), 1000);
    assert!(staleness(folder.path(), "accumulator", "ACC_MAC").unwrap().contains("older than"));
    fs::write(folder.path().join("accumulator.c"), "int main(void) { return 0; }").unwrap();
    assert_eq!(staleness(folder.path(), "accumulator", "ACC_MAC"), None);
}
