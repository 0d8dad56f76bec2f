//! Where the diagram lies on the screen: its zoom, its scrolling, and what is under a point.
//!
//! As in a spreadsheet with frozen panes, the units stay at the top and the names of the buses at the left while the
//! connections scroll. Each direction is squeezed only as far as it must be to fit, so the buses of a wide machine
//! keep their names and stay far enough apart to hit.

use std::sync::Arc;

use egui::{Pos2, Rect, Sense, Ui, Vec2, pos2, vec2};
use tram_adf::diagram::{Diagram, Ink, Shape, Zone};
use tram_adf::{BusId, Machine, Part, SocketId};

use crate::theme;

const ZOOM_RANGE: [f32; 2] = [0.02, 3.0];
const LARGEST_FIT: f32 = 1.4;
/// Fitting keeps the sockets so far apart that each connection can be seen.
const NARROWEST_FIT: f32 = 0.16;
/// The head keeps this scale, at which upright names have room, unless that takes more than its share of the height.
const LEAST_HEAD: f32 = 0.75;
const HEAD_SHARE: f32 = 0.38;
const SCROLL_BAR: f32 = 10.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Part(Part),
    Crossing(SocketId, BusId),
}

/// The diagram as one frame shows it. All its points and areas are the screen's.
pub(super) struct Sheet {
    pub diagram: Diagram,
    pub frame: Rect,
    origin: Pos2,
    /// In the diagram's own coordinates.
    blocks: Vec<(Part, Zone, Rect)>,
    machine: Arc<Machine>,
    scale: Vec2,
    /// The scale that suits the frame.
    fitted: Vec2,
}

impl Sheet {
    fn new(machine: &Arc<Machine>, frame: Rect, fitted: Vec2, scale: Vec2) -> Self {
        let diagram = lay_out(machine, frame, scale);
        let blocks = diagram.marks.iter().filter_map(|mark| match (&mark.shape, mark.part) {
            (&Shape::Block([min, max]), _) => Some((mark.part, mark.zone, Rect::from_min_max(min.into(), max.into()))),
            (Shape::Arrow(corners), Part::Bridge(_)) => {
                Some((mark.part, mark.zone, Rect::from_points(&corners.map(Pos2::from)).expand(3.0)))
            }
            _ => None,
        });
        Self { blocks: blocks.collect(), diagram, frame, origin: frame.min, machine: machine.clone(), scale, fitted }
    }

    /// Where a zone's marks are drawn from.
    pub fn origin(&self, zone: Zone) -> Pos2 {
        match zone {
            Zone::Head => pos2(self.origin.x, self.origin.y.max(self.frame.top())),
            Zone::Gutter => pos2(self.origin.x.max(self.frame.left()), self.origin.y),
            Zone::Body => self.origin,
        }
    }

    /// Where the three zones meet.
    pub fn corner(&self) -> Pos2 {
        pos2(self.origin(Zone::Gutter).x + self.diagram.grid[0][0], self.origin(Zone::Head).y + self.diagram.neck)
    }

    /// The part of the frame that shows a zone.
    pub fn window(&self, zone: Zone) -> Rect {
        // Outlines reach a little beyond what they outline.
        let corner = (self.corner() - vec2(2.0, 0.0)).min(self.frame.max);
        match zone {
            Zone::Head => self.frame.with_min_x(corner.x).with_max_y(corner.y),
            Zone::Gutter => self.frame.with_max_x(corner.x).with_min_y(corner.y),
            Zone::Body => Rect::from_min_max(corner, self.frame.max),
        }
    }

    pub fn column(&self, socket: SocketId) -> Option<f32> {
        Some(self.origin.x + self.diagram.columns.get(socket)?)
    }

    pub fn row(&self, bus: BusId) -> Option<f32> {
        Some(self.origin.y + self.diagram.rows.get(bus)?)
    }

    /// The y of the ports.
    pub fn foot(&self) -> f32 {
        self.origin(Zone::Head).y + self.diagram.grid[0][1]
    }

    /// The area of buses and sockets, seen or not.
    pub fn grid(&self) -> Rect {
        let [[left, _], end] = self.diagram.grid;
        Rect::from_min_max(pos2(left, self.diagram.neck), end.into()).translate(self.origin.to_vec2())
    }

    /// The area that stands for the part, seen or not: its block, a bus's name, or a socket's arrow.
    pub fn area(&self, part: Part) -> Option<(Zone, Rect)> {
        let ([across, down], corner) = (self.diagram.pitch, self.corner());
        let around = |middle: f32, extent: f32| middle - extent / 2.0..=middle + extent / 2.0;
        Some(match part {
            Part::Bus(bus) => {
                let width = self.origin(Zone::Gutter).x..=corner.x;
                (Zone::Gutter, Rect::from_x_y_ranges(width, around(self.row(bus)?, down)))
            }
            Part::Socket(socket) => {
                (Zone::Head, Rect::from_x_y_ranges(around(self.column(socket)?, across), self.foot() + 2.0..=corner.y))
            }
            _ => {
                let &(_, zone, area) = self.blocks.iter().find(|block| block.0 == part)?;
                (zone, area.translate(self.origin(zone).to_vec2()))
            }
        })
    }

    /// As much of that area as is in sight.
    pub fn seen_area(&self, part: Part) -> Option<Rect> {
        self.area(part).map(|(zone, area)| area.intersect(self.window(zone))).filter(Rect::is_positive)
    }

    /// The bus at this height, if it is in sight.
    pub fn bus_at(&self, y: f32) -> Option<BusId> {
        let is_near = |row: &f32| (self.origin.y + row - y).abs() <= self.diagram.pitch[1] / 2.0;
        self.diagram.rows.position(is_near).filter(|_| self.window(Zone::Body).y_range().contains(y))
    }

    pub fn target_at(&self, point: Pos2) -> Option<Target> {
        let zone = [Zone::Body, Zone::Head, Zone::Gutter].into_iter().find(|&it| self.window(it).contains(point))?;
        let local = (point - self.origin(zone)).to_pos2();
        if let Some(&(part, ..)) = self.blocks.iter().find(|block| block.1 == zone && block.2.contains(local)) {
            return Some(Target::Part(part));
        }
        let [[_, top], [right, bottom]] = self.diagram.grid;
        let reach = (self.diagram.pitch[0] / 2.0).min(11.0);
        let socket = self.diagram.columns.position(|column| (column - local.x).abs() <= reach);
        match (socket.filter(|_| zone != Zone::Gutter), self.bus_at(point.y)) {
            (Some(socket), Some(bus)) => Some(Target::Crossing(socket, bus)),
            (Some(socket), None) if (top..bottom).contains(&local.y) => Some(Target::Part(Part::Socket(socket))),
            (None, Some(bus)) if (0.0..right).contains(&local.x) => Some(Target::Part(Part::Bus(bus))),
            _ => None,
        }
    }

    /// The parts whose areas a rubber band touches, without the sockets of the units among them. If there is none, the
    /// buses and sockets that run through it.
    pub fn parts_in(&self, band: Rect) -> Vec<Part> {
        let machine = &*self.machine;
        let is_touched = |&part: &Part| self.seen_area(part).is_some_and(|area| area.intersects(band));
        let mut parts: Vec<Part> = machine.parts().filter(is_touched).collect();
        let owners = parts.iter().filter(|part| !matches!(part, Part::Socket(_)));
        let owned: Vec<SocketId> = owners.flat_map(|&part| machine.part_sockets(part)).collect();
        parts.retain(|part| !matches!(part, Part::Socket(socket) if owned.contains(socket)));
        let band = band.intersect(self.grid()).intersect(self.window(Zone::Body));
        if parts.is_empty() && band.is_positive() {
            parts.extend(machine.parts().filter(|&part| match part {
                Part::Bus(bus) => self.row(bus).is_some_and(|y| band.y_range().contains(y)),
                Part::Socket(socket) => self.column(socket).is_some_and(|x| band.x_range().contains(x)),
                _ => false,
            }));
        }
        parts
    }
}

fn lay_out(machine: &Machine, frame: Rect, scale: Vec2) -> Diagram {
    let largest_head = (frame.height() * HEAD_SHARE / Diagram::HEAD).clamp(0.35, LARGEST_FIT);
    Diagram::with_head(machine, scale.into(), scale.y.max(LEAST_HEAD).min(largest_head))
}

/// The largest scale that shows the whole machine, unless that could not be read.
fn fitted_scale(machine: &Machine, frame: Rect) -> Vec2 {
    let natural = Diagram::new(machine, [1.0, 1.0]);
    let grid = natural.grid[1][0] - natural.grid[0][0];
    let across = ((frame.width() - 4.0 - (natural.size[0] - grid)) / grid).clamp(NARROWEST_FIT, LARGEST_FIT);
    let scale = |down: f32| vec2(across.min(down.max(1.0)), down);
    // If it has to scroll anyway, the buses are not squeezed for the sake of the cards below them.
    let has_room = lay_out(machine, frame, scale(Diagram::LEGIBLE)).size[1] <= frame.height();
    let fits = |down: f32| {
        let diagram = lay_out(machine, frame, scale(down));
        (if has_room { diagram.size[1] } else { diagram.grid[1][1] + SCROLL_BAR }) <= frame.height()
    };
    let (mut low, mut high) = (Diagram::LEGIBLE, across.max(1.0));
    if fits(high) {
        return scale(high);
    }
    // The head has limits of its own and the cards wrap, so the height is no simple function of the scale.
    for _ in 0..7 {
        let middle = (low + high) / 2.0;
        *if fits(middle) { &mut low } else { &mut high } = middle;
    }
    scale(low)
}

/// The zoom and the scrolling, which last from frame to frame.
#[derive(Default)]
pub(super) struct Camera {
    /// The smaller of the two scales; none while the machine is fitted to the frame.
    zoom: Option<f32>,
    /// From the frame's corner to the diagram's.
    offset: Vec2,
}

/// What the user has asked of the camera since the last frame.
#[derive(Default)]
pub(super) struct Motion {
    /// A factor, and the point that it leaves in place if that is not the middle.
    pub zoom: Option<(f32, Option<Pos2>)>,
    pub pan: Vec2,
    pub reveal: Option<Part>,
}

impl Camera {
    pub fn is_fitted(&self) -> bool {
        self.zoom.is_none()
    }

    /// Moves, and gives the sheet for the result. It lays the machine out again only if the last sheet will not do.
    pub fn frame(&mut self, last: Option<Sheet>, machine: &Arc<Machine>, frame: Rect, motion: Motion) -> Sheet {
        let scale_for = |zoom: Option<f32>, fitted: Vec2| match zoom {
            Some(zoom) if zoom < fitted.min_elem() => fitted * zoom / fitted.min_elem(),
            Some(zoom) => fitted.max(Vec2::splat(zoom)),
            None => fitted,
        };
        let last = last.filter(|it| Arc::ptr_eq(&it.machine, machine) && it.frame == frame);
        let fitted = last.as_ref().map_or_else(|| fitted_scale(machine, frame), |it| it.fitted);
        let scale = scale_for(self.zoom, fitted);
        let mut sheet =
            last.filter(|it| it.scale == scale).unwrap_or_else(|| Sheet::new(machine, frame, fitted, scale));
        self.place(&mut sheet);

        if let Some((factor, point)) = motion.zoom {
            let least = (fitted.min_elem() * 0.4).max(ZOOM_RANGE[0]);
            self.zoom = Some((self.zoom.unwrap_or(fitted.min_elem()) * factor).clamp(least, ZOOM_RANGE[1]));
            let anchor = point.unwrap_or(sheet.window(Zone::Body).center_top()).max(sheet.corner());
            let within = (anchor - sheet.grid().min) / sheet.scale;
            sheet = Sheet::new(machine, frame, fitted, scale_for(self.zoom, fitted));
            self.offset = anchor - (sheet.grid().min + within * sheet.scale);
        }
        self.offset += motion.pan;
        self.place(&mut sheet);

        if let Some((zone, area)) = motion.reveal.and_then(|part| sheet.area(part)) {
            let window = sheet.window(zone);
            for axis in (0..2).filter(|&axis| zone != [Zone::Gutter, Zone::Head][axis]) {
                if area.min[axis] < window.min[axis] || area.max[axis] > window.max[axis] {
                    self.offset[axis] += window.center()[axis] - area.center()[axis];
                }
            }
            self.place(&mut sheet);
        }
        sheet
    }

    /// Keeps the diagram within reach, and in the middle while it is fitted.
    fn place(&mut self, sheet: &mut Sheet) {
        let slack = sheet.frame.size() - Vec2::from(sheet.diagram.size);
        for (axis, share) in [0.5, 0.35].into_iter().enumerate() {
            self.offset[axis] = match slack[axis] {
                slack if slack >= 0.0 && self.is_fitted() => slack * share,
                slack => self.offset[axis].clamp(slack.min(0.0), slack.max(0.0)),
            };
        }
        sheet.origin = sheet.frame.min + self.offset.round();
    }

    /// Shows a bar for each direction in which some of the diagram is out of sight.
    pub fn scroll_bars(&mut self, ui: &Ui, sheet: &Sheet) {
        let (body, hidden) = (sheet.window(Zone::Body), Vec2::from(sheet.diagram.size) - sheet.frame.size());
        for axis in (0..2).filter(|&axis| hidden[axis] > 2.0 && body.size()[axis] > 6.0 * SCROLL_BAR) {
            let track = body.size()[axis] - SCROLL_BAR;
            let length = (track * track / (track + hidden[axis])).max(3.0 * SCROLL_BAR);
            let pace = (track - length) / hidden[axis];
            let mut thumb = Rect::from_min_max(body.max - Vec2::splat(SCROLL_BAR), body.max);
            thumb.min[axis] = body.min[axis] - self.offset[axis] * pace;
            thumb.max[axis] = thumb.min[axis] + length;
            let response = ui.interact(thumb, ui.make_persistent_id(("scroll", axis)), Sense::DRAG);
            self.offset[axis] -= response.drag_delta()[axis] / pace;
            let strength = if response.hovered() || response.dragged() { 0.9 } else { 0.5 };
            ui.painter().rect_filled(thumb.shrink(2.0), 3.0, theme::ink(ui, Ink::Faint).gamma_multiply(strength));
        }
    }
}
