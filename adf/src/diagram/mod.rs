//! The TTA diagram: units along the top, buses across, sockets between, and the other parts in a row below.
//!
//! A [`Diagram`] is a list of plain shapes, which the SVG writer and the designer's canvas only have to paint. It is
//! laid out for a scale in each direction. Text keeps a legible size, so a smaller scale shows less detail, and a wide
//! machine can be squeezed sideways while its buses stay apart.

mod labels;
mod layout;
mod svg;

use index_vec::IndexVec;

use crate::model::*;
pub use labels::distinct_labels;

/// x to the right and y downwards, in pixels.
pub type Point = [f32; 2];

/// A machine, laid out.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Diagram {
    /// Its width and height.
    pub size: Point,
    /// What to paint, back to front.
    pub marks: Vec<Mark>,
    /// The y of each bus.
    pub rows: IndexVec<BusId, f32>,
    /// The x of each socket.
    pub columns: IndexVec<SocketId, f32>,
    /// The distance between neighbouring sockets, and between neighbouring buses.
    pub pitch: Point,
    /// The corners of the area of buses and sockets. Left of it stand the buses' names.
    pub grid: [Point; 2],
    /// The y that parts the [head](Zone::Head) from the rest.
    pub neck: f32,
}

/// A shape that depicts some of a part.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mark {
    /// Its geometry.
    pub shape: Shape,
    /// Its colour.
    pub ink: Ink,
    /// The part.
    pub part: Part,
    /// For a connection, whose part is the socket: the bus.
    pub bus: Option<BusId>,
    /// Where it lies.
    pub zone: Zone,
}

/// A region of the diagram. A viewer that scrolls can keep the head at its top and the gutter at its left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Units and files, down to the arrows of their sockets.
    Head,
    /// The names of the buses.
    Gutter,
    /// Buses, connections, and the parts without ports.
    Body,
}

/// Something to paint.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A rounded rectangle between two corners, outlined and filled with a [tint](Ink::tint).
    Block([Point; 2]),
    /// Straight lines through the points, of the given thickness.
    Line(Vec<Point>, f32),
    /// A disc, by centre and radius.
    Dot(Point, f32),
    /// A filled triangle.
    Arrow([Point; 3]),
    /// One line of text.
    Text {
        /// The point that `anchor` describes, half way up the letters.
        at: Point,
        /// The words.
        text: String,
        /// The font size.
        size: f32,
        /// How the text lies relative to `at`.
        anchor: Anchor,
    },
}

/// How text lies relative to its point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// It starts there.
    Start,
    /// It is centred there.
    Middle,
    /// It ends there.
    End,
    /// It is centred there and reads upwards.
    Upright,
}

/// A colour, by its role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    /// The background.
    Paper,
    /// Names.
    Text,
    /// Details.
    Faint,
    /// Buses.
    Bus,
    /// The lines of sockets.
    Wire,
    /// Input sockets and their connections.
    Input,
    /// Output sockets and their connections.
    Output,
    /// Function units without memory.
    Unit,
    /// Function units with memory, and address spaces.
    Memory,
    /// The control unit.
    Control,
    /// Register files.
    File,
    /// Immediate units, templates and immediate slots.
    Immediate,
}

impl Ink {
    /// Red, green and blue, for a dark or a light background.
    pub fn colour(self, dark: bool) -> [u8; 3] {
        let choices: [u32; 2] = match self {
            Ink::Paper => [0xffffff, 0x14171c],
            Ink::Text => [0x161b22, 0xeceff4],
            Ink::Faint => [0x57606a, 0xa0a9b8],
            Ink::Bus => [0x768394, 0x6b778a],
            Ink::Wire => [0xc8cfd8, 0x39414f],
            Ink::Input => [0x1f6feb, 0x62a8ff],
            Ink::Output => [0x0e9384, 0x3fd0b8],
            Ink::Unit => [0x3563d8, 0x6d9bff],
            Ink::Memory => [0x1a8a4a, 0x52c47f],
            Ink::Control => [0x8448d6, 0xb68bff],
            Ink::File => [0xb87700, 0xe8b34b],
            Ink::Immediate => [0xc8407f, 0xf080b4],
        };
        let [_, red, green, blue] = choices[usize::from(dark)].to_be_bytes();
        [red, green, blue]
    }

    /// The colour thinned with the background, for filling blocks.
    pub fn tint(self, dark: bool) -> [u8; 3] {
        let (ink, paper) = (self.colour(dark), Ink::Paper.colour(dark));
        let share = if dark { 16 } else { 9 };
        [0, 1, 2].map(|i| ((u32::from(ink[i]) * share + u32::from(paper[i]) * (100 - share)) / 100) as u8)
    }
}

impl Machine {
    /// The part's main figures in a few words, such as "32 × 32 bits".
    pub fn caption(&self, part: Part) -> String {
        match part {
            Part::Bus(id) => match &self.buses[id] {
                Bus { width, immediate_width: 0, .. } => bits(*width),
                Bus { width, immediate_width, .. } => format!("{}, imm {immediate_width}", bits(*width)),
            },
            Part::Socket(id) if self.sockets[id].direction == Direction::Input => "input".to_owned(),
            Part::Socket(_) => "output".to_owned(),
            Part::Bridge(id) => {
                format!("{} to {}", self.buses[self.bridges[id].from].name, self.buses[self.bridges[id].to].name)
            }
            Part::Unit(id) => {
                self.units[id].operations.iter().map(|operation| &operation.name[..]).collect::<Vec<_>>().join(" ")
            }
            Part::File(id) => format!("{} × {}", self.files[id].size, bits(self.files[id].width)),
            Part::Space(id) => {
                let space = &self.spaces[id];
                let count = u128::from(space.max_address.saturating_sub(space.min_address)) + 1;
                let power = (count.ilog2() / 10).min(3);
                let amount = (count as f64 / f64::from(1 << (10 * power)) * 10.0).round() / 10.0;
                let prefix = ["", "Ki", "Mi", "Gi"][power as usize];
                match space.width {
                    _ if self.instruction_space() == Some(id) => format!("{amount}{prefix} instructions"),
                    8 => format!("{amount} {prefix}B"),
                    width => format!("{amount}{prefix} × {}", bits(width)),
                }
            }
            Part::Template(id) if self.templates[id].slots.is_empty() => "no long immediate".to_owned(),
            Part::Template(id) => bits(self.templates[id].slots.iter().map(|slot| slot.width).sum()),
            Part::Slot(id) => bits(self.long_immediate_width(Field::Slot(id))),
            Part::Format(id) => format!("{} instructions", self.formats[id].operations.len()),
        }
    }

    /// The colour that the diagram gives the part.
    pub fn ink(&self, part: Part) -> Ink {
        match part {
            Part::Bus(_) | Part::Bridge(_) => Ink::Bus,
            Part::Socket(id) if self.sockets[id].direction == Direction::Input => Ink::Input,
            Part::Socket(_) => Ink::Output,
            Part::Unit(id) if self.units[id].control.is_some() => Ink::Control,
            Part::Unit(id) if self.units[id].space.is_none() => Ink::Unit,
            Part::Space(id) if self.instruction_space() == Some(id) => Ink::Control,
            Part::Unit(_) | Part::Space(_) => Ink::Memory,
            Part::File(id) if !self.files[id].is_immediate() => Ink::File,
            Part::File(_) | Part::Template(_) | Part::Slot(_) => Ink::Immediate,
            Part::Format(_) => Ink::Faint,
        }
    }
}

fn bits(count: u32) -> String {
    if count == 1 { "1 bit".to_owned() } else { format!("{count} bits") }
}
