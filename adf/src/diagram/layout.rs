//! Where everything goes. Lengths are given at scale 1.

use index_vec::IndexVec;

use super::{Anchor, Diagram, Ink, Mark, Point, Shape};
use crate::model::*;

const MARGIN: f32 = 16.0;
/// Room for the names of the buses. It does not scale.
const GUTTER: f32 = 132.0;
const PITCH: Point = [28.0, 26.0];
const BLOCK: Point = [84.0, 124.0];
const BLOCK_GAP: f32 = 12.0;
/// From the ports down to the first bus.
const STEM: f32 = 52.0;
const CARD: Point = [128.0, 42.0];
/// A character's width as a share of the font size, generous enough for common sans-serif fonts.
const CHARACTER: f32 = 0.56;
/// Below this horizontal scale a block has room for its name alone.
const DETAILED: f32 = 0.68;

impl Diagram {
    /// Lays the machine out at a horizontal and a vertical scale; `[1.0, 1.0]` is the natural size.
    pub fn new(machine: &Machine, scale: Point) -> Self {
        let pitch = [PITCH[0] * scale[0], PITCH[1] * scale[1]];
        let ports_y = MARGIN + BLOCK[1] * scale[1];
        let first_row = ports_y + STEM * scale[1];
        let rows = machine.buses.indices().map(|bus| first_row + bus.index() as f32 * pitch[1]).collect();
        let bottom = first_row + (machine.buses.len() as f32 - 0.4) * pitch[1];
        let diagram = Diagram { rows, pitch, grid: [[GUTTER, ports_y], [GUTTER, bottom]], ..Diagram::default() };
        let placed = IndexVec::from_vec(vec![None; machine.sockets.len()]);
        let mut layout = Layout { machine, scale, diagram, placed, x: GUTTER + pitch[0] / 2.0, front: Vec::new() };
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
        self.diagram.marks.push(Mark { shape, ink, part, bus: None });
    }

    fn over(&mut self, part: Part, ink: Ink, shape: Shape) {
        self.front.push(Mark { shape, ink, part, bus: None });
    }

    /// The scale of round things, which must fit both ways.
    fn zoom(&self) -> f32 {
        self.scale[0].min(self.scale[1])
    }

    fn top_row(&mut self) {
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
            self.block(part, &pins);
        }
        let pitch = self.diagram.pitch[0];
        for column in self.placed.iter_mut().filter(|column| column.is_none()) {
            *column = Some(self.x + pitch / 2.0);
            self.x += pitch;
        }
        self.diagram.columns = self.placed.iter().flatten().copied().collect();
        self.diagram.grid[1][0] = self.x.max(GUTTER + CARD[0]);
    }

    fn block(&mut self, part: Part, pins: &[Pin]) {
        let (pitch, zoom, foot) = (self.diagram.pitch[0], self.zoom(), self.diagram.grid[0][1]);
        let ink = self.machine.ink(part);
        let span = pins.iter().map(|pin| pin.sockets.len().max(1)).sum::<usize>() as f32 * pitch;
        let name_width = self.machine.name(part).chars().count().min(14) as f32 * 13.0 * CHARACTER + 22.0;
        let width = (span + pitch / 3.0).max(BLOCK[0].max(name_width) * self.scale[0]);
        let corners = [[self.x, MARGIN], [self.x + width, foot]];
        self.over(part, ink, Shape::Block(corners));
        self.block_text(part, corners);

        let mut x = self.x + (width - span + pitch) / 2.0;
        for pin in pins {
            let (count, is_wide) = (pin.sockets.len().max(1) as f32, pin.width > self.machine.word_width());
            if self.scale[0] >= DETAILED {
                let size = (9.5 * zoom).max(8.0);
                let (at, text) =
                    ([x + (count - 1.0) * pitch / 2.0, foot - 13.0 * zoom], fit(pin.name, count * pitch, size));
                self.over(part, Ink::Faint, Shape::Text { at, text, size, anchor: Anchor::Middle });
            }
            for socket in pin.sockets.iter().map(Some).chain(pin.sockets.is_empty().then_some(None)) {
                if let Some(&socket) = socket {
                    let column = *self.placed[socket].get_or_insert(x);
                    let stem = STEM * self.scale[1];
                    let lane = foot + stem * (0.18 + 0.08 * (socket.index() % 4) as f32);
                    let path = if column == x {
                        vec![[x, foot], [x, foot + stem * 0.5]]
                    } else {
                        vec![[x, foot], [x, lane], [column, lane], [column, foot + stem * 0.5]]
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
    }

    fn block_text(&mut self, part: Part, [[left, top], [right, foot]]: [Point; 2]) {
        let (name, middle, zoom) = (self.machine.name(part), (left + right) / 2.0, self.zoom());
        if self.scale[0] < DETAILED {
            let size = ((right - left) * 0.8).min(12.0);
            let lies = name.chars().count() as f32 * size * CHARACTER < right - left - 6.0 && self.scale[0] > 0.45;
            let (anchor, room) =
                if lies { (Anchor::Middle, right - left) } else { (Anchor::Upright, foot - top - 8.0) };
            let (at, text) = ([middle, (top + foot) / 2.0], fit(name, room, size));
            return self.over(part, Ink::Text, Shape::Text { at, text, size, anchor });
        }
        let (room, size) = (right - left - 8.0 * zoom, 13.0 * zoom.max(0.8));
        let at = [middle, top + size * 1.2];
        self.over(part, Ink::Text, Shape::Text { at, text: fit(name, room, size), size, anchor: Anchor::Middle });

        let (first, size) = (top + size * 2.6, (10.0 * zoom).max(8.5));
        let most = ((foot - 26.0 * zoom - first) / (size * 1.25)) as usize + 1;
        for (index, text) in wrap(&self.machine.caption(part), room, size, most).into_iter().enumerate() {
            let at = [middle, first + index as f32 * size * 1.25];
            self.over(part, Ink::Faint, Shape::Text { at, text, size, anchor: Anchor::Middle });
        }
    }

    fn buses(&mut self) {
        let (right, pitch) = (self.diagram.grid[1][0], self.diagram.pitch[1]);
        let size = (pitch * 0.8).clamp(9.0, 12.0);
        let labelled = (size / pitch).ceil() as usize;
        for (id, bus) in self.machine.buses.iter_enumerated() {
            let (part, y) = (Part::Bus(id), self.diagram.rows[id]);
            let thickness = match bus.width {
                ..32 => 1.5,
                width if width > self.machine.word_width() => 6.5,
                _ => 3.0,
            } * self.zoom().clamp(0.5, 1.5);
            self.wiring(part, Ink::Bus, Shape::Line(vec![[GUTTER, y], [right, y]], thickness));
            if id.index() % labelled != 0 {
                continue;
            }
            let figures = format!("{}·{}", bus.width, bus.immediate_width);
            let room = GUTTER - 20.0 - figures.chars().count() as f32 * 9.5 * CHARACTER;
            let name = Shape::Text { at: [10.0, y], text: fit(&bus.name, room, size), size, anchor: Anchor::Start };
            self.over(part, Ink::Text, name);
            self.over(
                part,
                Ink::Faint,
                Shape::Text { at: [GUTTER - 6.0, y], text: figures, size: 9.5, anchor: Anchor::End },
            );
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
        let head = foot + STEM * self.scale[1] * 0.56;
        for (id, socket) in self.machine.sockets.iter_enumerated() {
            let (part, x) = (Part::Socket(id), self.diagram.columns[id]);
            let ink = self.machine.ink(part);
            self.wiring(part, Ink::Wire, Shape::Line(vec![[x, head], [x, bottom.max(head)]], 1.0));
            self.over(part, ink, arrow([x, head], (5.5 * zoom).max(2.5), socket.direction == Direction::Output));
            for &Connection { bus, .. } in &socket.connections {
                let shape =
                    Shape::Dot([x, self.diagram.rows[bus]], (5.0 * zoom).max(self.diagram.pitch[0].min(9.0) * 0.33));
                self.front.push(Mark { shape, ink, part, bus: Some(bus) });
            }
        }
    }

    /// The parts without ports, in rows under the buses.
    fn cards(&mut self) {
        let [_, [right, bottom]] = self.diagram.grid;
        let [mut x, mut y] = [GUTTER, bottom + MARGIN];
        let mut end = bottom;
        let is_card =
            |part: &Part| matches!(part, Part::Space(_) | Part::Template(_) | Part::Slot(_) | Part::Format(_));
        for part in self.machine.parts().filter(is_card) {
            if x + CARD[0] > right && x > GUTTER {
                [x, y] = [GUTTER, y + CARD[1] + 8.0];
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
