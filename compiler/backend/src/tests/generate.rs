//! Each file in `tests/generate/` is a module, and the regions that it is cut into on each of its machines.
//!
//! The program is also run. It must exit as its line `# status:` says, which `UPDATE_EXPECT=1` leaves alone.

use tram_adf::Machine;
use tram_osal::Opset;
use tram_sim::{Engine, Simulator, Stop};
use tram_target::Target;

use crate::{Effort, Output, Pass, Settings, compile};

/// These would reshape the module before the code under test sees it.
const SKIPPED: [Pass; 6] =
    [Pass::Unroll, Pass::Fuse, Pass::IfConvert, Pass::DuplicateTails, Pass::Reassociate, Pass::Pipeline];

fn regions(text: &str, machine: &Machine, opset: &Opset) -> String {
    let (module, target) = (tram_ir::parse(text, opset).unwrap(), Target::new(machine, opset).unwrap());
    let settings = Settings {
        effort: Effort::Quick,
        skipped: SKIPPED.into(),
        dumped: [Pass::Superblocks].into(),
        ..Settings::default()
    };
    let Output { program, dumps, .. } =
        compile(module, target, &settings, Default::default()).unwrap_or_else(|error| panic!("{error}"));

    let mut simulator = Simulator::new(machine, opset, &program, Engine::Interpreter).unwrap();
    assert!(matches!(simulator.run(100_000, &mut std::io::sink()), Ok(Stop::Finished)));
    assert_eq!(simulator.exit_code(), Some(tram_filetest::setting(text, "status").parse().unwrap()));

    // Every program has the same start and end.
    let functions = dumps[0].1.split("function ").filter(|it| !it.is_empty() && !it.starts_with('_'));
    functions.map(|function| format!("function {function}")).collect()
}

#[test]
fn modules_are_cut_into_regions_as_their_files_say() {
    let (folder, opset) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/generate"), Opset::shipped());
    tram_filetest::run(folder, |text, machine| regions(text, machine, &opset));
}
