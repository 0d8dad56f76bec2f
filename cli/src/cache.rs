//! `tram cache`.

use std::io::{self, Write};
use std::process::ExitCode;

use tram_support::Cache;

/// Show or clear the cache of compiler plugins and compiled libraries
#[derive(clap::Args)]
#[command(after_help = "The cache lies in $TRAM_CACHE_DIR, else $XDG_CACHE_HOME/tram, else ~/.cache/tram.\n\
                        Entries go when unused for 30 days, and beyond $TRAM_CACHE_LIMIT (2G by default).\n\n\
                        Examples:\n  tram cache clear")]
pub struct Args {
    /// What to do
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print the cache's place and size
    Show,
    /// Remove all that no running command uses; what is needed is built again
    Clear,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let cache = Cache::open()?;
    let (entries, bytes) = cache.usage();
    let count = |entries| format!("{entries} {}", if entries == 1 { "entry" } else { "entries" });
    let size = |bytes| format!("{:.1} MB", bytes as f64 / 1e6);
    let account = match args.action {
        Action::Show => format!("{}, {} of at most {}", count(entries), size(bytes), size(cache.limit())),
        Action::Clear => {
            cache.clear()?;
            let (left, bytes_left) = cache.usage();
            let kept = if left > 0 { format!("; {left} in use, and kept") } else { String::new() };
            format!("{} removed, {}{kept}", count(entries.saturating_sub(left)), size(bytes.saturating_sub(bytes_left)))
        }
    };
    writeln!(io::stdout(), "{}: {account}", cache.root().display())?;
    Ok(ExitCode::SUCCESS)
}
