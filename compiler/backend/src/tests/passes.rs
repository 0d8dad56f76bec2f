//! Each file in `tests/passes/` is a module, and what the passes in its line `# pass:` alone make of it.

use tram_adf::Machine;
use tram_osal::Opset;
use tram_target::Target;

use crate::pipeline::optimise_only;
use crate::{Error, Pass, Settings, prepare};

fn result(text: &str, machine: &Machine, opset: &Opset) -> Result<String, Error> {
    let passes: Vec<Pass> =
        tram_filetest::setting(text, "pass").split(' ').map(str::parse).collect::<Result<_, _>>()?;
    let pass = passes[passes.len() - 1];
    let skipped = Pass::ALL.iter().copied().filter(|other| !passes.contains(other)).collect();
    let settings = Settings { skipped, dumped: [pass].into(), ..Settings::default() };
    let (mut module, target) = (tram_ir::parse(text, opset).unwrap(), Target::new(machine, opset).unwrap());

    let mut dumps = prepare(&mut module, &target, &settings)?;
    dumps.extend(optimise_only(&mut module, &target, &settings)?);
    let [(_, dump)] = &dumps[..] else { panic!("{pass} is no pass over the IR") };
    assert_eq!(&tram_ir::print(&tram_ir::parse(dump, opset).unwrap(), opset), dump);
    Ok(dump.trim_start().to_owned())
}

#[test]
fn passes_do_what_their_files_say() {
    let (folder, opset) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes"), Opset::shipped());
    tram_filetest::run(folder, |text, machine| result(text, machine, &opset).unwrap_or_else(|error| error.to_string()));
}
