//! The host's side of the system: a program's image, a C header and a driver, and a core for FuseSoC.

mod area;
mod fusesoc;
mod header;
mod image;

use tram_program::Program;
use tram_support::Diagnostic;

pub use area::HostArea;
pub(crate) use fusesoc::Package;
pub use image::HostImage;

use crate::parts::Generator;
use crate::print::File;

/// The name of the file with [the image's bytes](HostImage::to_bytes).
pub(crate) const IMAGE_FILE: &str = "tram_image.bin";

const DRIVER: [(&str, &str); 2] = [
    ("tram_driver.h", include_str!("../../c/tram_driver.h")),
    ("tram_driver.c", include_str!("../../c/tram_driver.c")),
];

impl Generator<'_> {
    /// The files in C, and the bytes of the program's image.
    pub fn host_files(&self, program: Option<&Program>) -> Result<(Vec<File>, Option<Vec<u8>>), Diagnostic> {
        let image = program.map(|program| self.host_image(program)).transpose()?.map(|image| image.to_bytes());
        let mut files = vec![("tram_system.h".into(), self.header(program.zip(image.as_deref())))];
        files.extend(DRIVER.map(|(name, text)| (name.into(), text.into())));
        files.extend(image.as_deref().map(|bytes| ("tram_image.c".into(), header::array(bytes))));
        Ok((files, image))
    }
}
