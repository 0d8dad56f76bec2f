//! Fits `tram_board` to a board's FPGA and pins, and packs the result.

use std::path::PathBuf;

use tram_program::Program;
use tram_support::{Diagnostic, Diagnostics, OutputFolder, Scratch, read_bytes, write_atomic};

use super::{FIGURES, Family, Fit, Job, ROUTER_LOG};
use crate::parts::Generator;
use crate::synthesis::YOSYS_LOG;
use crate::{Board, Language, Processor, Scope, tool};

/// What nextpnr writes for the packer.
const CONFIGURATION: &str = "configuration.txt";

/// What meets its clock in this speed grade of an ECP5 does so in all.
const SLOWEST_GRADE: u32 = 6;

/// A system that has been fitted to a board.
#[derive(Debug)]
#[non_exhaustive]
pub struct BoardFit {
    /// Its size and its fastest clock.
    pub fit: Fit,
    /// The file that was written. There is none if the system is too slow for the board's clock.
    pub bitstream: Result<PathBuf, Diagnostic>,
    /// About what stays of an earlier design.
    pub warnings: Diagnostics,
}

impl Processor<'_> {
    /// Like [`fit`](Self::fit), for a board. A program is put into the bitstream, and starts by itself.
    pub fn fit_board(
        &self,
        board: &Board,
        program: Option<&Program>,
        seed: u32,
        folder: &mut OutputFolder,
        mut starting: impl FnMut(&str),
    ) -> Result<BoardFit, Diagnostic> {
        let (device, (pins, constraints)) = (board.device, board.constraints());
        let (router, packer) = (self.check_fit(device)?, device.family.find_packer()?);
        let ([pins_option, output_option], packing, name) = match device.family {
            Family::Ecp5 => (["--lpf", "--textcfg"], &["--compress"][..], "tram_board.bit"),
            Family::Ice40 => (["--pcf", "--asc"], &[][..], "tram_board.bin"),
        };
        let design = self.design(Scope::Board(board, program), Language::Verilog)?;
        folder.check([YOSYS_LOG, ROUTER_LOG, FIGURES, name])?;
        let warnings = design.write_to(folder)?;

        let mut options = device.routing(board.package.as_deref(), board.speed.or(Some(SLOWEST_GRADE)));
        options.extend([pins_option, &pins, output_option, CONFIGURATION].map(String::from));
        let job = Job { device, router, seed, options, scratch: Scratch::new()? };
        let scratch = job.scratch.path();
        write_atomic(scratch.join(&pins), constraints)?;
        let generator = Generator::new(self);
        generator.system(&generator.core().top);
        let fit = job.run(&design, &generator, folder, &mut starting)?;
        if fit.megahertz < board.megahertz {
            let (reached, needed) = (fit.megahertz, board.megahertz);
            let message =
                format!("no bitstream was made: the design reaches {reached:.1} MHz, and {board} has {needed}");
            let error = Diagnostic::error("hdl-clock", message).with_remedy("shorten the critical path");
            return Ok(BoardFit { fit, bitstream: Err(error), warnings });
        }
        starting("Packing the bitstream");
        tool::run(tool::command(packer, scratch).env("TMPDIR", scratch).args(packing).args([CONFIGURATION, name]))?;
        folder.write([(name, read_bytes(scratch.join(name))?.as_slice())])?;
        Ok(BoardFit { fit, bitstream: Ok(folder.path().join(name)), warnings })
    }
}
