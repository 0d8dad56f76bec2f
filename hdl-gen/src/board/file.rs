//! Board files, which say in TOML what is joined to which pin of an FPGA.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use toml::{Spanned, Value};
use tram_support::{Diagnostic, Source};

use super::protocol::SHORTEST_BIT;
use crate::{Device, Family};

macro_rules! embed {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../boards/", $name, ".toml")))),*]
    };
}

const SHIPPED: [(&str, &str); 5] = embed!["icebreaker", "ulx3s", "ulx3s-12f", "ulx3s-25f", "ulx3s-45f"];

/// How far the UART's rate may be from the wanted one. Both ends together have about twice that.
const RATE_TOLERANCE: f64 = 0.02;

/// The most LEDs, buttons or switches.
const MOST_PINS: usize = 64;

/// A pin of the FPGA's package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub name: String,
    pub is_active_low: bool,
}

/// An FPGA with a clock, a serial line, and perhaps LEDs, buttons and switches.
#[derive(Clone, Debug, PartialEq)]
pub struct Board {
    /// What it is called in messages.
    pub name: String,
    /// The FPGA.
    pub device: Device,
    /// The frequency of its clock.
    pub megahertz: f64,
    /// The rate of its serial line.
    pub baud: u32,
    pub(crate) package: Option<String>,
    pub(crate) speed: Option<u32>,
    pub(crate) io_type: String,
    pub(crate) clock: Site,
    pub(crate) rx: Site,
    pub(crate) tx: Site,
    pub(crate) reset: Option<Site>,
    pub(crate) leds: Vec<Site>,
    pub(crate) buttons: Vec<Site>,
    pub(crate) switches: Vec<Site>,
    pub(crate) pulled_up: Vec<Site>,
}

type Field<T> = Option<Spanned<T>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Fields {
    like: Field<String>,
    device: Field<String>,
    package: Field<String>,
    speed: Field<u32>,
    io_type: Field<String>,
    megahertz: Field<f64>,
    baud: Field<u32>,
    clock: Field<Value>,
    rx: Field<Value>,
    tx: Field<Value>,
    reset: Field<Value>,
    leds: Field<Vec<Spanned<Value>>>,
    buttons: Field<Vec<Spanned<Value>>>,
    switches: Field<Vec<Spanned<Value>>>,
    pulled_up: Field<Vec<Spanned<Value>>>,
}

impl Board {
    /// The rate of a serial line for which none is given.
    pub const USUAL_BAUD: u32 = 115_200;

    /// The names of the shipped boards.
    pub fn shipped_names() -> impl Iterator<Item = &'static str> {
        SHIPPED.iter().map(|&(name, _)| name)
    }

    /// The shipped board of that name.
    pub fn shipped(name: &str) -> Option<Self> {
        let &(name, text) = SHIPPED.iter().find(|&&(known, _)| known == name)?;
        Some(Self::parse(&Source::new(name, text)).expect("shipped boards are valid"))
    }

    /// The board in that file or, if there is no such file, the shipped board of that name.
    pub fn find(name: &Path) -> Result<Self, Diagnostic> {
        let is_bare = name.extension().is_none() && name.components().count() == 1;
        let Some(word) = name.to_str().filter(|_| is_bare && !name.is_file()) else {
            return Self::parse(&Source::read(name)?);
        };
        Self::shipped(word).ok_or_else(|| unknown("board", word, Self::shipped_names().collect()))
    }

    /// Reads and checks a board file. Whether the package has its pins is left to nextpnr.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let reader = Reader(source);
        let fields: Fields = toml::from_str(source.text()).map_err(|error| {
            let cause = error.message().trim().replace('\n', "; ");
            Diagnostic::error("board-file", format!("cannot read the board {}: {cause}", source.name()))
                .with_label(error.span().map(|range| source.span(range)), "")
                .with_remedy(r#"write a line KEY = VALUE for each fact, as in clock = "G2" or leds = [26, "!11"]"#)
        })?;
        let board = reader.board(&fields)?;
        reader.check_pins(&board, &fields)?;
        reader.check_numbers(&board, &fields)?;
        Ok(board)
    }

    /// The clock cycles of a bit on the serial line.
    pub(crate) fn bit_period(&self) -> u32 {
        (self.megahertz * 1e6 / f64::from(self.baud)).round() as u32
    }
}

impl fmt::Display for Board {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

fn unknown(kind: &str, name: &str, known: Vec<&str>) -> Diagnostic {
    Diagnostic::error("board-file", format!("there is no {kind} {name}"))
        .with_remedy(format!("the {kind}s that tram knows are {}", known.join(", ")))
        .with_suggestion(name, known)
}

fn place<T>(field: &Field<T>) -> Option<Range<usize>> {
    field.as_ref().map(Spanned::span)
}

/// These go into constraints and command lines, so they are letters and digits alone.
fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Source);

impl Reader<'_> {
    fn error(self, place: Option<Range<usize>>, message: impl fmt::Display, remedy: impl Into<String>) -> Diagnostic {
        Diagnostic::error("board-file", format!("in the board {}, {message}", self.0.name()))
            .with_label(place.map(|range| self.0.span(range)), "")
            .with_remedy(remedy.into())
    }

    /// What the file leaves out is as on the board that it is `like`.
    fn board(self, fields: &Fields) -> Result<Board, Diagnostic> {
        let base = self.named(&fields.like, "board", Board::shipped_names().collect(), Board::shipped)?;
        let base = base.as_ref();
        let device = self.named(&fields.device, "device", Device::ALL.map(|it| it.name).into(), Device::named)?;
        let missing = |key: &str, example: &str| {
            self.error(None, format!("`{key}` is missing"), format!("add a line such as {key} = {example}"))
        };
        let needed = |key, field: &Field<Value>, inherited: fn(&Board) -> &Site| match field {
            Some(value) => self.site(value, false),
            None => base.map(inherited).cloned().ok_or_else(|| missing(key, "\"G2\"")),
        };
        let list = |field: &Field<Vec<_>>, may_invert, inherited: fn(&Board) -> &Vec<Site>| match field {
            Some(values) if values.get_ref().len() > MOST_PINS => {
                Err(self.error(place(field), format!("a list has more than {MOST_PINS} pins"), "leave some out"))
            }
            Some(values) => values.get_ref().iter().map(|value| self.site(value, may_invert)).collect(),
            None => Ok(base.map(inherited).cloned().unwrap_or_default()),
        };
        let reset = fields.reset.as_ref().map(|value| self.site(value, true)).transpose()?;
        let megahertz = fields.megahertz.clone().map(Spanned::into_inner).or(base.map(|it| it.megahertz));
        let baud = fields.baud.clone().map(Spanned::into_inner).or(base.map(|it| it.baud));
        let io_type = self.word(&fields.io_type, "LVCMOS33")?.or(base.map(|it| it.io_type.clone()));
        Ok(Board {
            name: self.0.name().into(),
            device: device.or(base.map(|it| it.device)).ok_or_else(|| missing("device", "\"ecp5-25k\""))?,
            megahertz: megahertz.ok_or_else(|| missing("megahertz", "25"))?,
            baud: baud.unwrap_or(Board::USUAL_BAUD),
            package: self.word(&fields.package, "CABGA256")?.or(base.and_then(|it| it.package.clone())),
            speed: fields.speed.clone().map(Spanned::into_inner).or(base.and_then(|it| it.speed)),
            io_type: io_type.unwrap_or("LVCMOS33".into()),
            clock: needed("clock", &fields.clock, |it| &it.clock)?,
            rx: needed("rx", &fields.rx, |it| &it.rx)?,
            tx: needed("tx", &fields.tx, |it| &it.tx)?,
            reset: reset.or(base.and_then(|it| it.reset.clone())),
            leds: list(&fields.leds, true, |it| &it.leds)?,
            buttons: list(&fields.buttons, true, |it| &it.buttons)?,
            switches: list(&fields.switches, true, |it| &it.switches)?,
            pulled_up: list(&fields.pulled_up, false, |it| &it.pulled_up)?,
        })
    }

    fn named<T>(
        self,
        field: &Field<String>,
        kind: &str,
        known: Vec<&str>,
        find: fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Diagnostic> {
        let Some(name) = field else { return Ok(None) };
        let failure = || unknown(kind, name.get_ref(), known).with_label(self.0.span(name.span()), "");
        find(&name.get_ref().trim().to_ascii_lowercase()).map(Some).ok_or_else(failure)
    }

    fn word(self, field: &Field<String>, example: &str) -> Result<Option<String>, Diagnostic> {
        match field.as_ref().map(|text| text.get_ref().trim()) {
            Some(text) if !is_word(text) => {
                Err(self.error(place(field), "a name is not letters and digits", format!("write it like {example}")))
            }
            text => Ok(text.map(String::from)),
        }
    }

    fn site(self, value: &Spanned<Value>, may_invert: bool) -> Result<Site, Diagnostic> {
        let text = match value.get_ref() {
            Value::Integer(number) => number.to_string(),
            other => other.as_str().unwrap_or_default().trim().to_ascii_uppercase(),
        };
        let (name, is_active_low) = text.strip_prefix('!').map_or((text.as_str(), false), |name| (name.trim(), true));
        if !is_word(name) {
            let remedy =
                r#"write its number or its name in the package, as in 35 or "G2", and "!G2" if it is active low"#;
            return Err(self.error(Some(value.span()), "this is no pin", remedy));
        } else if is_active_low && !may_invert {
            return Err(self.error(Some(value.span()), "this pin cannot be active low", "remove the !"));
        }
        Ok(Site { name: name.into(), is_active_low })
    }

    fn check_pins(self, board: &Board, fields: &Fields) -> Result<(), Diagnostic> {
        let ports = board.ports();
        for (index, port) in ports.iter().enumerate() {
            let Some(rival) = ports[..index].iter().find(|it| it.site.name == port.site.name) else { continue };
            let lists = [&fields.leds, &fields.buttons, &fields.switches, &fields.pulled_up].into_iter().flatten();
            let singles = [&fields.clock, &fields.rx, &fields.tx, &fields.reset].into_iter().flatten();
            let is_it = |value: &&Spanned<Value>| self.site(value, true).is_ok_and(|it| it.name == port.site.name);
            let message = format!("pin {} is both {} and {}", port.site.name, rival.name, port.name);
            let uses = singles.chain(lists.flat_map(|list| list.get_ref())).filter(is_it);
            return Err(uses.fold(self.error(None, message, "give each a pin of its own"), |error, value| {
                error.with_label(self.0.span(value.span()), "")
            }));
        }
        Ok(())
    }

    fn check_numbers(self, board: &Board, fields: &Fields) -> Result<(), Diagnostic> {
        let Board { megahertz, baud, .. } = *board;
        if !(1.0..=1000.0).contains(&megahertz) {
            let remedy = "give the clock in MHz, from 1 to 1000";
            return Err(self.error(place(&fields.megahertz), format!("the clock has {megahertz} MHz"), remedy));
        }
        let exact = megahertz * 1e6 / f64::from(baud);
        if baud < 300 || exact < SHORTEST_BIT.into() || (exact.round() / exact - 1.0).abs() > RATE_TOLERANCE {
            let message = format!("a clock of {megahertz} MHz cannot make {baud} baud");
            let remedy =
                format!("choose 300 baud or more, so that a bit is within 2% of {SHORTEST_BIT} or more whole cycles");
            return Err(self.error(place(&fields.baud).or(place(&fields.megahertz)), message, remedy));
        }
        match board.device.family {
            Family::Ecp5 if board.speed.is_some_and(|speed| !(6..=8).contains(&speed)) => {
                Err(self.error(place(&fields.speed), "the speed grade is unknown", "an ECP5 has 6, 7 or 8"))
            }
            Family::Ice40 if fields.speed.is_some() || fields.io_type.is_some() => {
                let place = place(&fields.speed).or(place(&fields.io_type));
                Err(self.error(place, "an iCE40 has no `speed` or `io-type` to choose", "remove the line"))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Board, String> {
        Board::parse(&Source::new("mine.toml", text)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_board_takes_what_it_leaves_out_from_the_one_that_it_is_like() {
        assert_eq!(Board::shipped_names().filter_map(Board::shipped).count(), SHIPPED.len());
        let (board, base) =
            (parse("like = 'ulx3s'\r\nleds = ['!b2']\r\nbaud = 1_000_000").unwrap(), Board::shipped("ulx3s"));
        let leds = vec![Site { name: "B2".into(), is_active_low: true }];
        assert_eq!(board, Board { name: "mine.toml".into(), leds, baud: 1_000_000, ..base.unwrap() });
        assert_eq!(board.bit_period(), 25);
    }

    #[test]
    fn mistakes_are_named_with_their_place() {
        let cases = [
            ("led = [1]", "unknown field `led`"),
            ("clock = G2", "cannot read"),
            ("device = 'ice40-up5'", "did you mean"),
            ("tx = 6", "pin 6 is both rx and tx"),
            ("rx = '!6'", "cannot be active low"),
            ("leds = ['1\"; x']", "this is no pin"),
            ("package = '--run x'", "not letters and digits"),
            ("megahertz = 12000000", "from 1 to 1000"),
            ("megahertz = nan", "from 1 to 1000"),
            ("baud = 0", "cannot make 0 baud"),
            ("baud = 3000000", "cannot make"),
            ("baud = 1400000", "cannot make"),
            ("speed = 6", "an iCE40 has no"),
        ];
        for (line, expected) in cases {
            let error = parse(&format!("like = 'icebreaker'\n{line}\n")).unwrap_err();
            assert!(error.contains(expected) && error.contains("mine.toml:2:"), "{line}: {error}");
        }
        assert!(parse("").unwrap_err().contains("`device` is missing"));
    }
}
