//! `tram cache`.

use std::io::{self, Write};
use std::process::ExitCode;

use tram_support::Cache;

/// Show or clear the cache of compiler plugins and compiled libraries
#[derive(clap::Args)]
#[command(after_help = "The cache lies in $TRAM_CACHE_DIR, else $XDG_CACHE_HOME/tram, else ~/.cache/tram.\n\
                        An entry that has not been used for 30 days is removed.\n\n\
                        Example:\n  tram cache clear")]
pub struct Args {
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print the cache's place and size
    Show,
    /// Remove everything in it; what is needed is built again
    Clear,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let cache = Cache::open()?;
    let (entries, bytes) = cache.usage();
    let outcome = match args.action {
        Action::Show => "",
        Action::Clear => cache.clear().map(|()| " removed")?,
    };
    let noun = if entries == 1 { "entry" } else { "entries" };
    writeln!(io::stdout(), "{}: {entries} {noun}{outcome}, {:.1} MB", cache.root().display(), bytes as f64 / 1e6)?;
    Ok(ExitCode::SUCCESS)
}
