//! `tram tgen --isa`

use std::io::{self, Write};
use std::path::Path;

use tram_isa::Isa;
use tram_tgen::table::Backend;
use tram_tgen::{Plugin, Selection};

use super::{Args, lack_sections, sections};
use crate::{isa, report};

pub(super) fn run(args: &Args, name: &Path) -> anyhow::Result<()> {
    let (isa, files) = isa::args::load(name, &args.opsets)?;
    let backend = Backend::generate(&isa)?;
    io::stdout().write_all(account(&backend, &isa).as_bytes())?;
    backend.errors().clone().into_result(())?;

    let Some(folder) = &args.output else { return Ok(()) };
    report::diagnostics(
        &backend.write(&mut args.force.apply(tram_tgen::Backend::folder(folder)?, &files), args.build)?,
    );
    args.report_written(folder, backend.triple());
    Ok(())
}

fn account(backend: &Backend, isa: &Isa) -> String {
    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    for (row, selection) in backend.selections() {
        let mnemonic = isa.rows[*row].mnemonic.as_str();
        match selection {
            Selection::Automatic(patterns) => chosen.extend(patterns.iter().map(|pattern| (mnemonic, &**pattern))),
            Selection::NoPattern(reason) => others.push((mnemonic, &**reason)),
        }
    }
    let own = [("Selected automatically, for these patterns", chosen), ("Reached only by macro or `asm`", others)];
    sections(own.into_iter().chain(lack_sections(backend.lacks())))
}
