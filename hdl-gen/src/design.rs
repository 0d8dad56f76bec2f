//! A set of generated files: making it from a processor, and writing it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tram_adf::UnitId;
use tram_program::Program;
use tram_support::{Diagnostic, Diagnostics, OutputFolder, is_same_file};

use crate::datapath::Obstacle;
use crate::folder::{FILE_LIST, design_folder};
use crate::host::{IMAGE_FILE, Package};
use crate::images::Image;
use crate::parts::{Core, Generator};
use crate::print::File;
use crate::rtl::{Module, identifier};
use crate::testbench::{program_testbench, unit_testbench};
use crate::{Board, Language, Processor, analysis, ghdl_netlist};

/// How much of a processor a design holds.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// One unit, with its self-checking testbench.
    Unit(UnitId),
    /// The core. With a program, also its images and the testbench `tram_tb`.
    Core(Option<&'a Program>),
    /// The same, and `tram_system`: the core with memories and a port for a host, and that host's files.
    System(Option<&'a Program>),
    /// The system within `tram_board`, and its pins. A program is in the memories from the start.
    Board(&'a Board, Option<&'a Program>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Logic,
    /// A user's entity. It may use any library, so only the interface that it must have is analysed.
    User {
        interface: String,
        original: PathBuf,
    },
    Testbench,
    Data,
}

/// The files of a unit or a processor.
#[derive(Clone, Debug)]
pub struct Design {
    language: Language,
    top: String,
    files: Vec<(Kind, File)>,
    /// The one file that is no text.
    host_image: Option<Vec<u8>>,
}

impl Processor<'_> {
    /// A design in Verilog needs GHDL if it holds a user's entity in VHDL, which it translates.
    pub fn design(&self, scope: Scope, language: Language) -> Result<Design, Diagnostic> {
        let generator = Generator::new(self);
        let helpers = match scope {
            Scope::Board(board, _) => language.helpers_at(board.megahertz.round() as u32),
            _ => language.helpers(),
        };
        let mut design = Design { language, top: String::new(), files: vec![(Kind::Logic, helpers)], host_image: None };
        let (program, is_system) = match scope {
            Scope::Unit(unit) => {
                let module = generator.unit(unit);
                design.add_user_units(self, &[unit], &[&module])?;
                design.add_modules([&module]);
                let [testbench, vectors] = unit_testbench(&generator, unit, &module, language);
                design.files.extend([(Kind::Testbench, testbench), (Kind::Data, vectors)]);
                return Ok(design);
            }
            Scope::Core(program) => (program, false),
            Scope::System(program) | Scope::Board(_, program) => (program, true),
        };
        self.check_core()?;
        let Core { parts, top } = generator.core();
        design.add_user_units(
            self,
            &self.machine.units.indices().collect::<Vec<_>>(),
            &parts.iter().collect::<Vec<_>>(),
        )?;
        design.add_modules(parts.iter().chain([&top]));
        design.add_data("encoding.md", self.encoding.table(self.machine) + &self.compression.table(self.machine));
        let final_addresses = program.map(|program| tram_program::final_addresses(program, self.machine, self.opset));
        if is_system {
            generator.check_system()?;
            let system = generator.system(&top);
            if let Scope::Board(board, _) = scope {
                design.add_modules(&generator.board(board, system, program)?);
                design.files.push((Kind::Data, board.constraints()));
            } else {
                design.add_modules([&system]);
            }
            design.add_data("system.md", generator.system_map(program)?);
        }
        if let Some((program, final_addresses)) =
            program.zip(final_addresses).filter(|_| !matches!(scope, Scope::Board(..)))
        {
            design.add_images(&generator, program)?;
            let files = program_testbench(&generator, &top, language, program.instructions.len(), &final_addresses);
            design.files.extend(files.map(|file| (Kind::Testbench, file)));
        }
        if is_system {
            design.add_host_files(&generator, program)?;
        }
        Ok(design)
    }
}

impl Design {
    /// The last is the top.
    pub(crate) fn of_modules(language: Language, modules: &[Module]) -> Self {
        let files = vec![(Kind::Logic, language.helpers())];
        let mut design = Self { language, top: String::new(), files, host_image: None };
        design.add_modules(modules);
        design
    }

    /// The last is the top.
    pub(crate) fn add_modules<'a>(&mut self, modules: impl IntoIterator<Item = &'a Module>) {
        for module in modules {
            self.files.push((Kind::Logic, self.language.print(module)));
            self.top.clone_from(&module.name);
        }
    }

    fn add_data(&mut self, name: impl Into<String>, text: String) {
        self.files.push((Kind::Data, (name.into(), text)));
    }

    /// The user's entities that the modules hold, and a skeleton of each that the units lack.
    fn add_user_units(
        &mut self,
        processor: &Processor,
        units: &[UnitId],
        modules: &[&Module],
    ) -> Result<(), Diagnostic> {
        for name in processor.plugin_modules() {
            let (Some((language, source)), entity) = (processor.user_unit(name), identifier(name)) else { continue };
            if (language, self.language) == (Language::Vhdl, Language::Verilog) {
                let translated = ghdl_netlist::translate(source, &entity, modules)?;
                self.files.push((Kind::Logic, self.language.file(&format!("tram_{entity}_netlist"), translated)));
                continue;
            }
            let interface =
                if language == Language::Vhdl { language.skeleton(processor.opset, name) } else { String::new() };
            let is_system_verilog =
                Path::new(source.name()).extension().is_some_and(|it| it.eq_ignore_ascii_case("sv"));
            let extension = language.pick("vhd", if is_system_verilog { "sv" } else { "v" });
            let file = (format!("{entity}.{extension}"), source.text().to_owned());
            self.files.push((Kind::User { interface, original: source.name().into() }, file));
        }
        let obstacles = units.iter().flat_map(|&unit| &processor.units[unit].left_out);
        let missing =
            obstacles.filter_map(|(_, it)| if let Obstacle::Plugin(module) = it { Some(module) } else { None });
        for module in missing.collect::<BTreeSet<_>>() {
            let name = format!("{}.{}.skeleton", identifier(module), self.language.pick("vhd", "v"));
            self.add_data(name, self.language.skeleton(processor.opset, module));
        }
        Ok(())
    }

    fn add_images(&mut self, generator: &Generator, program: &Program) -> Result<(), Diagnostic> {
        let code = generator.processor.code(program)?;
        let contents = [code.words].into_iter().chain(code.dictionaries.into_iter().map(|(_, entries)| entries));
        let image = |(port, words): (crate::parts::CodePort, _)| {
            (port.name, Image::of_words(words, port.data.ty.width(), port.address.ty.width()))
        };
        let mut images: Vec<_> = generator.code_ports().into_iter().zip(contents).map(image).collect();
        for (space, shape) in generator.processor.memories() {
            let blocks = program.data.iter().filter(|block| block.space == space);
            images.push((generator.data_name(space), Image::of_data(blocks, shape)));
        }
        for (name, image) in images {
            self.add_data(format!("{name}.hex"), image.hex());
            self.add_data(format!("{name}.mif"), image.mif());
        }
        Ok(())
    }

    /// FuseSoC's core lists the other files, so these come last.
    fn add_host_files(&mut self, generator: &Generator, program: Option<&Program>) -> Result<(), Diagnostic> {
        let (files, image) = generator.host_files(program)?;
        self.files.extend(files.into_iter().map(|file| (Kind::Data, file)));
        self.host_image = image;
        let names = |wanted: fn(&Kind) -> bool| self.files_of(wanted).map(|(name, _)| name).collect();
        let package = Package {
            top: &self.top,
            language: self.language,
            logic: self.synthesised_files().map(|(name, _)| name).collect(),
            testbench: names(|kind| *kind == Kind::Testbench),
            others: names(|kind| *kind == Kind::Data),
        };
        self.add_data(format!("{}.core", self.top), package.describe());
        Ok(())
    }

    /// The entity that holds all the logic.
    pub fn top(&self) -> &str {
        &self.top
    }

    /// The name and the text of each file that is text. The sources are in compile order.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files_of(|_| true)
    }

    fn files_of(&self, wanted: fn(&Kind) -> bool) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter(move |(kind, _)| wanted(kind)).map(|(_, (name, text))| (name.as_str(), text.as_str()))
    }

    pub(crate) fn synthesised_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files_of(|kind| matches!(kind, Kind::Logic | Kind::User { .. }))
    }

    /// [Writes](Self::write_to) the design to the folder at this path, without force.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Diagnostics, Diagnostic> {
        self.write_to(&mut design_folder(folder)?)
    }

    /// Writes the files and `files.txt` in place of an earlier design, and gives warnings about what stays of that.
    /// Then it analyses generated VHDL; an error there is a bug in tram, and the files stay for a report of it.
    pub fn write_to(&self, folder: &mut OutputFolder) -> Result<Diagnostics, Diagnostic> {
        let list: String = self.files_of(|kind| *kind != Kind::Data).flat_map(|(name, _)| [name, "\n"]).collect();
        let mut files = Vec::new();
        for (kind, (name, text)) in &self.files {
            match kind {
                // The user keeps it there, so it is no copy.
                Kind::User { original, .. } if is_same_file(original, &folder.path().join(name)) => folder.disown(name),
                _ => files.push((name.as_str(), text.as_bytes())),
            }
        }
        files.extend(self.host_image.as_deref().map(|bytes| (IMAGE_FILE, bytes)));
        folder.write(files.into_iter().chain([(FILE_LIST, list.as_bytes())]))?;
        let warnings = folder.remove_stale()?;
        if self.language == Language::Vhdl {
            analysis::analyse(self.files.iter().filter_map(|(kind, (name, text))| match kind {
                Kind::Logic | Kind::Testbench => Some((name.as_str(), text.as_str())),
                Kind::User { interface, .. } if !interface.is_empty() => Some((name.as_str(), interface.as_str())),
                _ => None,
            }))?;
        }
        Ok(warnings)
    }
}
