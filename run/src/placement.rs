//! The options that say where data lies.

use std::path::PathBuf;

use tram_compiler::Placement;
use tram_support::parse_size;

#[derive(Clone, clap::Args)]
pub struct PlacementArgs {
    /// Put nothing below this address, in the default space or in those named
    #[arg(long, value_name = "ADDRESS|SPACE,ADDRESS,…", value_parser = data_starts, help_heading = PLACEMENT)]
    data_start: Vec<DataStarts>,
    /// Start the stack just below this address, and leave the memory above it alone
    #[arg(long, value_name = "ADDRESS", value_parser = number, overrides_with = "init_sp", help_heading = PLACEMENT)]
    init_sp: Option<u64>,
    /// Give the stack this many bytes, as in 4K [default: what the heap leaves]
    #[arg(long, value_name = "BYTES", value_parser = number, overrides_with = "stack_size", help_heading = PLACEMENT)]
    stack_size: Option<u64>,
    /// Give the heap this many bytes [default: what the stack leaves, or else half of the free memory]
    #[arg(long, value_name = "BYTES", value_parser = number, overrides_with = "heap_size", help_heading = PLACEMENT)]
    heap_size: Option<u64>,
    /// Give a variable an address, even one that is only declared; may be repeated
    #[arg(long, value_name = "NAME=ADDRESS", value_parser = named_address, help_heading = PLACEMENT)]
    place: Vec<(String, u64)>,
    /// Put the variables of a section together at an address; may be repeated
    #[arg(long, value_name = "NAME=ADDRESS", value_parser = named_address, help_heading = PLACEMENT)]
    section_start: Vec<(String, u64)>,
    /// Write where everything lies, and the worst-case stack, to this file
    #[arg(long, value_name = "FILE", help_heading = PLACEMENT)]
    pub map: Option<PathBuf>,
}

const PLACEMENT: &str = "Placement";

type DataStarts = Vec<(Option<String>, u64)>;

fn number(text: &str) -> Result<u64, String> {
    parse_size(text).ok_or_else(|| format!("`{text}` is not a number such as 4096, 0x1000 or 4K"))
}

fn named_address(text: &str) -> Result<(String, u64), String> {
    let (name, address) = text.rsplit_once('=').ok_or("expected a name, `=` and an address")?;
    Ok((name.into(), number(address)?))
}

fn data_starts(text: &str) -> Result<DataStarts, String> {
    let start = |words: &[&str]| match *words {
        [space, address] => Ok((Some(space.into()), number(address)?)),
        _ => Ok((None, number(words[0])?)),
    };
    text.split([',', '=']).collect::<Vec<_>>().chunks(2).map(start).collect()
}

impl PlacementArgs {
    pub fn placement(&self) -> Placement {
        Placement {
            data_starts: self.data_start.concat(),
            initial_stack_pointer: self.init_sp,
            stack_size: self.stack_size,
            heap_size: self.heap_size,
            variables: self.place.clone(),
            sections: self.section_start.clone(),
        }
    }
}
