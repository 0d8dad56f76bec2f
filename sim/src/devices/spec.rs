//! A device as the user describes it: `RANGE=KIND:FILE[,OPTION…]`.

use std::path::PathBuf;
use std::str::FromStr;

use tram_support::{did_you_mean, parse_size};

/// The most wait states of one access.
pub(super) const MOST_WAITS: u32 = 1_000_000;

const KINDS: [(&str, DeviceKind); 5] = [
    ("file", DeviceKind::File),
    ("script", DeviceKind::Script),
    ("input", DeviceKind::Input),
    ("output", DeviceKind::Output),
    ("plugin", DeviceKind::Plugin),
];

/// What stands behind a range of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A memory that starts with a file's contents.
    File,
    /// The values that loads give and that stores must have.
    Script,
    /// Each load takes the next bytes of a file.
    Input,
    /// Each store adds to a file.
    Output,
    /// A shared library.
    Plugin,
}

/// A model for a range of addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceSpec {
    /// For [`Area::range`](crate::Area::range).
    pub range: String,
    /// What the file is.
    pub kind: DeviceKind,
    /// The file.
    pub path: PathBuf,
    /// The wait states of an access, unless a script or a plugin gives others.
    pub waits: u32,
    /// Makes a store an error.
    pub is_read_only: bool,
    /// Where a memory's last contents go.
    pub save: Option<PathBuf>,
    /// Where a row for each access goes.
    pub log: Option<PathBuf>,
    /// What a plugin is started with.
    pub argument: Option<String>,
}

pub(super) fn parse_waits(text: &str) -> Result<u32, String> {
    let waits = parse_size(text).and_then(|it| u32::try_from(it).ok()).filter(|&waits| waits <= MOST_WAITS);
    waits.ok_or_else(|| format!("wait states are a number from 0 to {MOST_WAITS}, and not `{text}`"))
}

impl FromStr for DeviceSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').and_then(|(range, model)| Some((range, model.split_once(':')?)));
        let (range, (kind, rest)) = parts.ok_or("expected RANGE=KIND:FILE, as in 0x40000000,16=script:uart.txt")?;
        let names = KINDS.map(|it| it.0);
        let kind =
            KINDS.iter().find(|it| it.0 == kind).map(|it| it.1).ok_or_else(|| match did_you_mean(kind, names) {
                Some(name) => format!("there is no kind `{kind}`; did you mean `{name}`?"),
                None => format!("there is no kind `{kind}`; the kinds are {}", names.join(", ")),
            })?;
        // A plugin's argument comes last, and may hold commas.
        let (rest, argument) =
            rest.split_once(",arg=").map_or((rest, None), |(rest, it)| (rest, Some(String::from(it))));
        let is_option =
            |it: &&str| *it == "readonly" || ["wait=", "save=", "log="].iter().any(|key| it.starts_with(key));
        if let Some(option) = argument.iter().flat_map(|it| it.split(',').skip(1)).find(is_option) {
            return Err(format!("`{option}` would be part of the plugin's argument; put it before arg="));
        }
        let mut options = rest.split(',');
        let (range, path) =
            (range.into(), options.next().filter(|it| !it.is_empty()).ok_or("no file is named")?.into());
        let mut spec = Self { range, kind, path, waits: 0, is_read_only: false, save: None, log: None, argument };
        for option in options {
            match option.split_once('=').filter(|(_, value)| !value.is_empty()) {
                Some(("wait", value)) => spec.waits = parse_waits(value)?,
                Some(("save", path)) => spec.save = Some(path.into()),
                Some(("log", path)) => spec.log = Some(path.into()),
                None if option == "readonly" => spec.is_read_only = true,
                _ => return Err(format!("`{option}` is none of wait=N, readonly, save=FILE, log=FILE and arg=TEXT")),
            }
        }
        if spec.save.is_some() && kind != DeviceKind::File {
            return Err("only a `file` has contents to save".into());
        } else if spec.argument.is_some() && kind != DeviceKind::Plugin {
            return Err("only a `plugin` takes an argument".into());
        }
        Ok(spec)
    }
}
