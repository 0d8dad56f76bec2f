//! `tram_system.h` and `tram_image.c`. A user's name gets into them only if it is an identifier.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use tram_program::Program;

use super::image::{MAGIC, VERSION};
use crate::parts::system::registers::{REGISTERS, Register};
use crate::parts::{Generator, Region};
use crate::print::fill;

/// The text of a header, and the names that it has defined.
#[derive(Default)]
struct Macros {
    text: String,
    names: BTreeSet<String>,
}

impl Macros {
    fn heading(&mut self, text: impl Display) {
        let _ = writeln!(self.text, "\n/* {text} */");
    }

    /// Of two with one name, the first counts.
    fn define(&mut self, name: impl Display, value: impl Display, comment: &str) {
        let name = format!("TRAM_{name}");
        if is_identifier(&name) && self.names.insert(name.clone()) {
            let comment = if comment.is_empty() { String::new() } else { format!(" /* {comment} */") };
            let _ = writeln!(self.text, "#define {name} {value}{comment}");
        }
    }
}

fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn hex(value: impl Into<u64>) -> String {
    format!("{:#x}u", value.into())
}

impl Generator<'_> {
    /// A program comes with the bytes of its image.
    pub(super) fn header(&self, program: Option<(&Program, &[u8])>) -> String {
        let mut out = Macros::default();
        for Register { name, offset, meaning, values } in REGISTERS {
            out.heading(meaning);
            out.define(name, hex(offset), "");
            values.iter().for_each(|&(part, value, meaning)| out.define(format!("{name}_{part}"), hex(value), meaning));
        }

        let regions = self.regions();
        out.heading("This core");
        out.define("IDENTITY", hex(self.identity()), "What ID reads as");
        let end = regions.iter().map(|it| u64::from(it.start) + (u64::from(it.stride) << it.address_bits)).max();
        out.define("WINDOW_BYTES", hex(end.unwrap_or(0).next_power_of_two()), "The host's addresses that it takes");
        out.define("BIG_ENDIAN", u8::from(!self.machine.little_endian), "The byte order of its variables");
        out.heading("Its memories. A word has its lowest 32 bits at its lowest offset");
        for Region { name, width, address_bits, start, stride, .. } in &regions {
            let name = name.to_ascii_uppercase();
            out.define(format!("MEMORY_{name}"), hex(*start), "");
            out.define(format!("WORDS_{name}"), hex(1u64 << address_bits), "");
            out.define(
                format!("STRIDE_{name}"),
                hex(*stride),
                &format!("Bytes from one word of {width} bits to the next"),
            );
        }
        out.heading("How an image starts");
        out.define("IMAGE_MAGIC", hex(MAGIC), "");
        out.define("IMAGE_VERSION", hex(VERSION), "");
        if let Some((program, image)) = program {
            out.heading("This program");
            out.define("IMAGE_BYTES", format!("{}u", image.len()), "");
            out.text.push_str("extern const unsigned char tram_image[];\n");
            self.variables(program, &mut out);
            out.heading("Its procedures, by the addresses that PC shows");
            program.procedures.iter().for_each(|it| out.define(format!("PROCEDURE_{}", it.name), hex(it.start), ""));
        }
        fill(include_str!("../../c/tram_system.h"), &[("macros", out.text)])
    }

    fn variables(&self, program: &Program, out: &mut Macros) {
        out.heading("Its variables: their offsets, and their sizes in addressable units");
        for symbol in program.symbols.iter().filter(|symbol| is_identifier(&symbol.name)) {
            let (name, Some(space)) = (&symbol.name, symbol.space) else { continue };
            let Some(offset) = self.host_address(space, symbol.address) else { continue };
            if !program.can_dump(symbol) {
                let _ = writeln!(
                    out.text,
                    "/* {name} is at {offset:#x}, but the compiler need not keep it there: see --keep */"
                );
                continue;
            }
            // Words may have gaps between them, and a space that starts anywhere wraps round the end of its memory.
            let last = symbol.size.saturating_sub(1);
            let end = self.host_address(space, symbol.address.saturating_add(last)).map(u64::from);
            let comment = if self.machine.spaces[space].width != 8 || end != last.checked_add(offset.into()) {
                "Not plain bytes: see the words of its memory"
            } else if !program.can_load(symbol) {
                "A constant, whose value may be built into the code"
            } else {
                ""
            };
            out.define(format!("VARIABLE_{name}"), hex(offset), comment);
            out.define(format!("SIZE_{name}"), format!("{}u", symbol.size), "");
        }
    }
}

pub(super) fn array(image: &[u8]) -> String {
    let row = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:#04x},")).collect::<Vec<_>>().join(" ") + "\n";
    fill(include_str!("../../c/tram_image.c"), &[("bytes", image.chunks(16).map(row).collect())])
}
