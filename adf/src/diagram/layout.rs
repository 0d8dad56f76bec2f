//! Where everything goes. Lengths are given at scale 1.

use index_vec::IndexVec;

use super::labels::distinct_labels;
use super::{Anchor, Diagram, Ink, Mark, Point, Shape, Zone};
use crate::model::*;

const MARGIN: f32 = 16.0;
/// The least and the most room for the names of the buses. It does not scale.
const GUTTER: [f32; 2] = [88.0, 164.0];
/// The font sizes of a bus's name, and of its figures.
const BUS_NAME: [f32; 2] = [9.0, 12.0];
const BUS_FIGURES: f32 = 9.5;
const PITCH: Point = [28.0, 26.0];
const BLOCK: Point = [84.0, 124.0];
const BLOCK_GAP: f32 = 12.0;
/// From the ports down to the arrows of their sockets.
const STEM: f32 = 29.0;
const ARROW: f32 = 5.5;
const CARD: Point = [128.0, 42.0];
/// A character's width as a share of the font size, generous enough for common sans-serif fonts.
const CHARACTER: f32 = 0.56;
/// Below this horizontal scale ports have no names, and a block has a caption only if its name lies flat.
const DETAILED: f32 = 0.68;

impl Diagram {
    /// The height of the [head](Zone::Head) at scale 1.
    pub const HEAD: f32 = MARGIN + BLOCK[1] + STEM + ARROW;
    /// The least vertical scale at which every bus has its name.
    pub const LEGIBLE: f32 = (BUS_NAME[0] + 1.0) / PITCH[1];

    /// Lays the machine out at a horizontal and a vertical scale; `[1.0, 1.0]` is the natural size.
    pub fn new(machine: &Machine, scale: Point) -> Self {
        Self::with_head(machine, scale, scale[1])
    }

    /// The same, with a vertical scale of its own for the [head](Zone::Head).
    pub fn with_head(machine: &Machine, scale: Point, head: f32) -> Self {
        let pitch = [PITCH[0] * scale[0], PITCH[1] * scale[1]];
        let ports_y = MARGIN * head.min(1.0) + BLOCK[1] * head;
        let neck = ports_y + (STEM + ARROW) * head;
        let first_row = neck + (pitch[1] * 0.67).max(5.0);
        let rows = machine.buses.indices().map(|bus| first_row + bus.index() as f32 * pitch[1]).collect();
        let bottom = (first_row + (machine.buses.len() as f32 - 0.4) * pitch[1]).max(neck);
        let wanted = |bus: &Bus| beside_name(bus) + (bus.name.chars().count() as f32 + 0.5) * BUS_NAME[1] * CHARACTER;
        let gutter = machine.buses.iter().map(wanted).fold(GUTTER[0], f32::max).min(GUTTER[1]).ceil();
        let diagram = Diagram { rows, pitch, grid: [[gutter, ports_y], [gutter, bottom]], neck, ..Diagram::default() };
        let placed = IndexVec::from_vec(vec![None; machine.sockets.len()]);
        let x = gutter + pitch[0] / 2.0;
        let mut layout = Layout { machine, scale, head, diagram, placed, x, front: Vec::new(), zone: Zone::Head };
        layout.top_row();
        layout.buses();
        layout.sockets();
        layout.cards();
        layout.diagram.marks.append(&mut layout.front);
        layout.diagram
    }
}

struct Layout<'a> {
    machine: &'a Machine,
    scale: Point,
    head: f32,
    /// That of the marks to come.
    zone: Zone,
    diagram: Diagram,
    placed: IndexVec<SocketId, Option<f32>>,
    /// Where the next block starts.
    x: f32,
    /// Marks that go over the wiring.
    front: Vec<Mark>,
}

/// A port as the diagram sees it.
struct Pin<'a> {
    name: &'a str,
    sockets: &'a [SocketId],
    triggers: bool,
    width: u32,
}

impl Layout<'_> {
    fn wiring(&mut self, part: Part, ink: Ink, shape: Shape) {
        self.diagram.marks.push(Mark { shape, ink, part, bus: None, zone: self.zone });
    }

    fn over(&mut self, part: Part, ink: Ink, shape: Shape) {
        self.front.push(Mark { shape, ink, part, bus: None, zone: self.zone });
    }

    /// The scale of round things, which must fit both ways.
    fn zoom(&self) -> f32 {
        self.scale[0].min(self.scale[1])
    }

    /// The same in the head.
    fn head_zoom(&self) -> f32 {
        self.scale[0].min(self.head)
    }

    fn top_row(&mut self) {
        let mut blocks = Vec::new();
        let machine = self.machine;
        let control = machine.control_unit().map(Part::Unit);
        let parts = machine.parts().filter(|&part| Some(part) != control).chain(control);
        for part in parts {
            let pins: Vec<Pin> = match part {
                Part::Unit(id) => {
                    let ports = machine.units[id].ports.iter();
                    ports
                        .map(|port| Pin {
                            name: &port.name,
                            sockets: &port.sockets,
                            triggers: port.triggers,
                            width: port.width,
                        })
                        .collect()
                }
                Part::File(id) => {
                    let (ports, width) = (machine.files[id].ports.iter(), machine.files[id].width);
                    ports.map(|port| Pin { name: &port.name, sockets: &port.sockets, triggers: false, width }).collect()
                }
                _ => continue,
            };
            blocks.push((part, self.block(part, &pins)));
        }
        self.block_texts(&blocks);
        let pitch = self.diagram.pitch[0];
        for column in self.placed.iter_mut().filter(|column| column.is_none()) {
            *column = Some(self.x + pitch / 2.0);
            self.x += pitch;
        }
        self.diagram.columns = self.placed.iter().flatten().copied().collect();
        self.diagram.grid[1][0] = self.x.max(self.diagram.grid[0][0] + CARD[0]);
    }

    fn block(&mut self, part: Part, pins: &[Pin]) -> [Point; 2] {
        let (pitch, zoom, foot) = (self.diagram.pitch[0], self.head_zoom(), self.diagram.grid[0][1]);
        let ink = self.machine.ink(part);
        let span = pins.iter().map(|pin| pin.sockets.len().max(1)).sum::<usize>() as f32 * pitch;
        let name_width = self.machine.name(part).chars().count().min(14) as f32 * 13.0 * CHARACTER + 22.0;
        let width = (span + pitch / 3.0).max(BLOCK[0].max(name_width) * self.scale[0]);
        let corners = [[self.x, foot - BLOCK[1] * self.head], [self.x + width, foot]];
        self.over(part, ink, Shape::Block(corners));

        let mut x = self.x + (width - span + pitch) / 2.0;
        for pin in pins {
            let (count, is_wide) = (pin.sockets.len().max(1) as f32, pin.width > self.machine.word_width());
            if self.scale[0] >= DETAILED {
                let size = (9.5 * zoom).max(8.5);
                let (at, text) =
                    ([x + (count - 1.0) * pitch / 2.0, foot - 13.0 * zoom], fit(pin.name, count * pitch, size));
                self.over(part, Ink::Faint, Shape::Text { at, text, size, anchor: Anchor::Middle });
            }
            for socket in pin.sockets.iter().map(Some).chain(pin.sockets.is_empty().then_some(None)) {
                if let Some(&socket) = socket {
                    let column = *self.placed[socket].get_or_insert(x);
                    let stem = STEM * self.head;
                    let lane = foot + stem * (0.32 + 0.14 * (socket.index() % 4) as f32);
                    let path = if column == x {
                        vec![[x, foot], [x, foot + stem]]
                    } else {
                        vec![[x, foot], [x, lane], [column, lane], [column, foot + stem]]
                    };
                    let thickness = if is_wide { (4.5 * zoom).max(2.5) } else { 1.2 };
                    self.wiring(
                        Part::Socket(socket),
                        self.machine.ink(Part::Socket(socket)),
                        Shape::Line(path, thickness),
                    );
                }
                let radius = (4.5 * zoom).max(2.0);
                self.over(part, ink, Shape::Dot([x, foot], radius));
                if !pin.triggers {
                    self.over(part, Ink::Paper, Shape::Dot([x, foot], radius * 0.65));
                }
                x += pitch;
            }
        }
        self.x += width + BLOCK_GAP * self.scale[0];
        corners
    }

    fn block_texts(&mut self, blocks: &[(Part, [Point; 2])]) {
        let machine = self.machine;
        let styles: Vec<_> =
            blocks.iter().map(|&(part, corners)| self.name_style(machine.name(part), corners)).collect();
        let rooms =
            blocks.iter().zip(&styles).map(|(&(part, _), &(_, size, room))| (machine.name(part), capacity(room, size)));
        let labels = distinct_labels(&rooms.collect::<Vec<_>>());
        for ((&(part, corners), (anchor, size, room)), text) in blocks.iter().zip(styles).zip(labels) {
            let ([[left, top], [right, foot]], is_detailed) = (corners, anchor == Anchor::Middle);
            let at = [(left + right) / 2.0, if is_detailed { top + size * 1.2 } else { (top + foot) / 2.0 }];
            self.over(part, Ink::Text, Shape::Text { at, text, size, anchor });
            if is_detailed {
                self.block_caption(part, corners, room, size);
            }
        }
    }

    /// How a block's name lies, its font size, and the room for it.
    fn name_style(&self, name: &str, [[left, top], [right, foot]]: [Point; 2]) -> (Anchor, f32, f32) {
        let (width, zoom, length) = (right - left, self.head_zoom(), name.chars().count() as f32 * CHARACTER);
        if self.scale[0] >= DETAILED {
            return (Anchor::Middle, 13.0 * zoom.max(0.8), width - 8.0 * zoom);
        }
        if length * 12.0 < width - 6.0 && self.scale[0] > 0.45 {
            return (Anchor::Middle, 12.0, width - 4.0);
        }
        // A long name gives up some of its size before any of its letters.
        let room = foot - top - 8.0;
        (Anchor::Upright, (room / (length + 0.1)).clamp(9.5, 12.0).min(width + BLOCK_GAP * self.scale[0]), room)
    }

    /// The lines between a name of this size and the ports.
    fn block_caption(&mut self, part: Part, [[left, top], [right, foot]]: [Point; 2], room: f32, size: f32) {
        let (middle, zoom) = ((left + right) / 2.0, self.head_zoom());
        let (first, size) = (top + size * 2.6, (10.0 * zoom).max(8.5));
        let lines = (foot - 13.0 * zoom - size * 1.3 - first) / (size * 1.25);
        if lines < 0.0 {
            return;
        }
        let most = lines as usize + 1;
        for (index, text) in wrap(&self.machine.caption(part), room, size, most).into_iter().enumerate() {
            let at = [middle, first + index as f32 * size * 1.25];
            self.over(part, Ink::Faint, Shape::Text { at, text, size, anchor: Anchor::Middle });
        }
    }

    fn buses(&mut self) {
        let ([[gutter, _], [right, _]], pitch) = (self.diagram.grid, self.diagram.pitch[1]);
        let size = (pitch * 0.9).clamp(BUS_NAME[0], BUS_NAME[1]);
        let labelled = (size / pitch).ceil() as usize;
        let room = gutter - self.machine.buses.iter().map(beside_name).fold(0.0, f32::max);
        let names: Vec<_> = self.machine.buses.iter().map(|bus| (bus.name.as_str(), capacity(room, size))).collect();
        for ((id, bus), text) in self.machine.buses.iter_enumerated().zip(distinct_labels(&names)) {
            let (part, y) = (Part::Bus(id), self.diagram.rows[id]);
            let thickness = match bus.width {
                ..32 => 1.5,
                width if width > self.machine.word_width() => 6.5,
                _ => 3.0,
            } * self.zoom().clamp(0.5, 1.5);
            if id.index() % labelled == 0 {
                self.zone = Zone::Gutter;
                self.over(part, Ink::Text, Shape::Text { at: [10.0, y], text, size, anchor: Anchor::Start });
                let (at, size) = ([gutter - 6.0, y], size.min(BUS_FIGURES));
                self.over(part, Ink::Faint, Shape::Text { at, text: figures(bus), size, anchor: Anchor::End });
            }
            self.zone = Zone::Body;
            self.wiring(part, Ink::Bus, Shape::Line(vec![[gutter, y], [right, y]], thickness));
        }
        let mut reach = right;
        for (id, bridge) in self.machine.bridges.iter_enumerated() {
            let (from, to) = (self.diagram.rows[bridge.from], self.diagram.rows[bridge.to]);
            reach += 12.0;
            let path = vec![[right, from], [reach, from], [reach, to], [right, to]];
            self.wiring(Part::Bridge(id), Ink::Bus, Shape::Line(path, 1.2));
            self.over(Part::Bridge(id), Ink::Bus, arrow([reach, (from + to) / 2.0], 4.0, to > from));
        }
        self.diagram.size[0] = reach + MARGIN;
    }

    fn sockets(&mut self) {
        let ([[_, foot], [_, bottom]], zoom) = (self.diagram.grid, self.zoom());
        let (head, size) = (foot + STEM * self.head, (ARROW * self.head_zoom()).max(2.5));
        for (id, socket) in self.machine.sockets.iter_enumerated() {
            let (part, x) = (Part::Socket(id), self.diagram.columns[id]);
            let ink = self.machine.ink(part);
            self.zone = Zone::Head;
            self.wiring(part, Ink::Wire, Shape::Line(vec![[x, head], [x, self.diagram.neck]], 1.0));
            self.over(part, ink, arrow([x, head], size, socket.direction == Direction::Output));
            self.zone = Zone::Body;
            self.wiring(part, Ink::Wire, Shape::Line(vec![[x, self.diagram.neck], [x, bottom]], 1.0));
            for &Connection { bus, .. } in &socket.connections {
                let shape = Shape::Dot(
                    [x, self.diagram.rows[bus]],
                    (5.0 * zoom).max(self.diagram.pitch[0].min(self.diagram.pitch[1]).min(9.0) * 0.36),
                );
                self.front.push(Mark { shape, ink, part, bus: Some(bus), zone: Zone::Body });
            }
        }
    }

    /// The parts without ports, in rows under the buses.
    fn cards(&mut self) {
        self.zone = Zone::Body;
        let [[gutter, _], [right, bottom]] = self.diagram.grid;
        let [mut x, mut y] = [gutter, bottom + MARGIN];
        let mut end = bottom;
        let is_card =
            |part: &Part| matches!(part, Part::Space(_) | Part::Template(_) | Part::Slot(_) | Part::Format(_));
        for part in self.machine.parts().filter(is_card) {
            if x + CARD[0] > right && x > gutter {
                [x, y] = [gutter, y + CARD[1] + 8.0];
            }
            end = y + CARD[1];
            self.over(part, self.machine.ink(part), Shape::Block([[x, y], [x + CARD[0], end]]));
            let caption = self.machine.caption(part);
            for (ink, text, size, down) in
                [(Ink::Text, self.machine.name(part), 12.0, 14.0), (Ink::Faint, &caption, 10.0, 29.0)]
            {
                let (at, text) = ([x + CARD[0] / 2.0, y + down], fit(text, CARD[0] - 8.0, size));
                self.over(part, ink, Shape::Text { at, text, size, anchor: Anchor::Middle });
            }
            x += CARD[0] + 8.0;
        }
        self.diagram.size[1] = end + MARGIN;
    }
}

/// A bus's width and that of its short immediate.
fn figures(bus: &Bus) -> String {
    format!("{}·{}", bus.width, bus.immediate_width)
}

/// The room in the gutter that is not for the bus's name.
fn beside_name(bus: &Bus) -> f32 {
    20.0 + figures(bus).chars().count() as f32 * BUS_FIGURES * CHARACTER
}

fn arrow([x, y]: Point, size: f32, down: bool) -> Shape {
    let reach = if down { size } else { -size };
    Shape::Arrow([[x - reach, y - reach * 0.8], [x + reach, y - reach * 0.8], [x, y + reach]])
}

fn capacity(room: f32, size: f32) -> usize {
    ((room / (size * CHARACTER)) as usize).max(2)
}

/// The text, cut short if it needs more room.
fn fit(text: &str, room: f32, size: f32) -> String {
    let most = capacity(room, size);
    if text.chars().count() <= most { text.to_owned() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

/// The words in at most `most` lines.
fn wrap(text: &str, room: f32, size: f32, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        let is_last = lines.len() == most;
        match lines.last_mut() {
            Some(line) if is_last || line.chars().count() + 1 + word.len() <= capacity(room, size) => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| fit(line, room, size)).collect()
}
