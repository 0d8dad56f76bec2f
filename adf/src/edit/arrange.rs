//! Removing and reordering. Both are one step: list the entries of a table that stay, in their new order, then
//! renumber every reference to that table and drop the references to what is gone.

use index_vec::{Idx, IndexVec};

use crate::model::*;

/// For each old id, the new one, or none if the entry is gone.
struct Renumbering<I: Idx>(IndexVec<I, Option<I>>);

impl<I: Idx> Renumbering<I> {
    fn arrange<T>(table: &mut IndexVec<I, T>, order: &[usize]) -> Self {
        let mut old: Vec<Option<T>> = std::mem::take(table).into_iter().map(Some).collect();
        let mut map = IndexVec::from_vec(vec![None; old.len()]);
        for &index in order {
            map.raw[index] = old[index].take().map(|entry| table.push(entry));
        }
        Self(map)
    }

    /// Renumbers a reference, and says whether it still leads anywhere.
    fn update(&self, id: &mut I) -> bool {
        self.0[*id].map(|new| *id = new).is_some()
    }

    fn update_optional(&self, id: &mut Option<I>) {
        *id = id.and_then(|old| self.0[old]);
    }
}

fn sorted_by<K: Ord>(count: usize, key: impl Fn(usize) -> K) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&index| key(index));
    order
}

fn without(count: usize, gone: usize) -> Vec<usize> {
    (0..count).filter(|&index| index != gone).collect()
}

impl Part {
    fn index(self) -> usize {
        match self {
            Part::Bus(id) => id.index(),
            Part::Socket(id) => id.index(),
            Part::Bridge(id) => id.index(),
            Part::Unit(id) => id.index(),
            Part::File(id) => id.index(),
            Part::Space(id) => id.index(),
            Part::Template(id) => id.index(),
            Part::Slot(id) => id.index(),
            Part::Format(id) => id.index(),
        }
    }

    fn same_table(self, other: Part) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl Machine {
    /// Deletes the part and whatever depends on it: connections, guards, template slots, and the sockets that only its
    /// ports used.
    pub fn remove(&mut self, part: Part) {
        let sockets = self.part_sockets(part);
        self.arrange(part, &without(self.table_length(part), part.index()));
        if !matches!(part, Part::Socket(_)) {
            self.remove_orphans(&sockets);
        }
        let plain = self.templates.iter().all(|template| template.slots.is_empty());
        if matches!(part, Part::File(_)) && plain && !self.files.iter().any(RegisterFile::is_immediate) {
            self.arrange(Part::Template(TemplateId::new(0)), &[]);
        }
        self.normalize();
    }

    /// Moves the part one place earlier or later among its kind, if a file can express that order, and returns its id.
    pub fn shift(&mut self, part: Part, later: bool) -> Part {
        let (space, name) = (self.name_space(part), self.name(part).to_owned());
        let mut order: Vec<usize> = (0..self.table_length(part)).collect();
        let neighbour = if later { part.index() + 1 } else { part.index().wrapping_sub(1) };
        if neighbour < order.len() {
            order.swap(part.index(), neighbour);
            self.arrange(part, &order);
            self.normalize();
        }
        self.parts().find(|&other| self.name_space(other) == space && self.name(other) == name).unwrap_or(part)
    }

    /// Deletes a port, with the operations and guards that use it and the sockets that only it used.
    pub fn remove_port(&mut self, unit: UnitId, port: PortId) {
        let sockets = self.units[unit].ports[port].sockets.clone();
        self.units[unit].operations.retain(|operation| operation.operand_at(port).is_none());
        self.arrange_ports(unit, &without(self.units[unit].ports.len(), port.index()));
        self.remove_orphans(&sockets);
    }

    /// Deletes a port of a register file, with the sockets that only it used.
    pub fn remove_file_port(&mut self, file: FileId, port: PortId) {
        let port = self.files[file].ports.remove(port);
        self.remove_orphans(&port.sockets);
    }

    /// Deletes a segment of a bus, with the connections to it.
    pub fn remove_segment(&mut self, bus: BusId, segment: usize) {
        self.buses[bus].segments.remove(segment);
        for socket in &mut self.sockets {
            socket.connections.retain(|&connection| connection != Connection { bus, segment });
            let later = socket.connections.iter_mut().filter(|other| other.bus == bus && other.segment > segment);
            later.for_each(|connection| connection.segment -= 1);
        }
    }

    /// Restores the model's invariants after direct assignments: puts the tables in file order, and drops the guards
    /// of registers and the connections to segments that no longer exist.
    pub fn normalize(&mut self) {
        let order = sorted_by(self.units.len(), |index| self.units[index].control.is_some());
        self.arrange(Part::Unit(UnitId::new(0)), &order);
        let order = sorted_by(self.files.len(), |index| self.files[index].is_immediate());
        self.arrange(Part::File(FileId::new(0)), &order);
        if let Some(unit) = self.control_unit() {
            let ports = &self.units[unit].ports;
            self.arrange_ports(unit, &sorted_by(ports.len(), |index| ports[index].special));
        }
        for template in &mut self.templates {
            template.slots.sort_by_key(|slot| (slot.destination.is_none(), slot.destination));
        }
        let homes = self.template_homes();
        self.arrange(Part::Template(TemplateId::new(0)), &sorted_by(homes.len(), |index| homes[index]));

        let sizes: IndexVec<FileId, u32> = self.files.iter().map(|file| file.size).collect();
        self.retain_guards(|source| !matches!(*source, Endpoint::Register(file, index) if index >= sizes[file]));
        for socket in &mut self.sockets {
            socket.connections.retain(|connection| connection.segment < self.buses[connection.bus].segments.len());
        }
        self.comments.sort_by_key(|comment| comment.part);
    }

    /// For each template, the index of the first immediate unit that lists it in a file, or the number of files if it
    /// stands at the root. An empty template goes where the one before it does.
    pub(crate) fn template_homes(&self) -> Vec<usize> {
        let root = self.files.len();
        let mut home = self.files.iter().position(RegisterFile::is_immediate).unwrap_or(root);
        let place = |template: &Template| {
            let homes = template.slots.iter().map(|slot| slot.destination.map_or(root, FileId::index));
            home = homes.min().unwrap_or(home);
            home
        };
        self.templates.iter().map(place).collect()
    }

    fn table_length(&self, like: Part) -> usize {
        self.parts().filter(|part| part.same_table(like)).count()
    }

    /// Rearranges the table that holds parts such as `like`.
    fn arrange(&mut self, like: Part, order: &[usize]) {
        match like {
            Part::Bus(_) => {
                let map = Renumbering::arrange(&mut self.buses, order);
                for socket in &mut self.sockets {
                    socket.connections.retain_mut(|connection| map.update(&mut connection.bus));
                }
                self.retain_comments(|part| if let Part::Bus(id) = part { map.update(id) } else { true });
                self.retain_slots(|slot| if let Field::Bus(id) = &mut slot.field { map.update(id) } else { true });
                let bridges = self.bridges.iter_mut().enumerate();
                let whole = |bridge: &mut Bridge| map.update(&mut bridge.from) && map.update(&mut bridge.to);
                let kept: Vec<usize> = bridges.filter_map(|(index, bridge)| whole(bridge).then_some(index)).collect();
                self.arrange(Part::Bridge(BridgeId::new(0)), &kept);
            }
            Part::Socket(_) => {
                let map = Renumbering::arrange(&mut self.sockets, order);
                let unit_ports = self.units.iter_mut().flat_map(|unit| &mut unit.ports).map(|port| &mut port.sockets);
                let file_ports = self.files.iter_mut().flat_map(|file| &mut file.ports).map(|port| &mut port.sockets);
                unit_ports.chain(file_ports).for_each(|sockets| sockets.retain_mut(|socket| map.update(socket)));
                self.retain_comments(|part| if let Part::Socket(id) = part { map.update(id) } else { true });
            }
            Part::Bridge(_) => {
                let map = Renumbering::arrange(&mut self.bridges, order);
                self.retain_comments(|part| if let Part::Bridge(id) = part { map.update(id) } else { true });
            }
            Part::Unit(_) => {
                let map = Renumbering::arrange(&mut self.units, order);
                self.retain_guards(|source| if let Endpoint::Port(id, _) = source { map.update(id) } else { true });
                self.retain_comments(|part| if let Part::Unit(id) = part { map.update(id) } else { true });
            }
            Part::File(_) => {
                let map = Renumbering::arrange(&mut self.files, order);
                self.retain_guards(|source| if let Endpoint::Register(id, _) = source { map.update(id) } else { true });
                self.retain_slots(|slot| slot.destination.as_mut().is_none_or(|id| map.update(id)));
                self.retain_comments(|part| if let Part::File(id) = part { map.update(id) } else { true });
            }
            Part::Space(_) => {
                let map = Renumbering::arrange(&mut self.spaces, order);
                self.units.iter_mut().for_each(|unit| map.update_optional(&mut unit.space));
                self.retain_comments(|part| if let Part::Space(id) = part { map.update(id) } else { true });
            }
            Part::Template(_) => {
                let map = Renumbering::arrange(&mut self.templates, order);
                self.retain_comments(|part| if let Part::Template(id) = part { map.update(id) } else { true });
            }
            Part::Slot(_) => {
                let map = Renumbering::arrange(&mut self.immediate_slots, order);
                self.retain_slots(|slot| if let Field::Slot(id) = &mut slot.field { map.update(id) } else { true });
                self.retain_comments(|part| if let Part::Slot(id) = part { map.update(id) } else { true });
            }
            Part::Format(_) => {
                let map = Renumbering::arrange(&mut self.formats, order);
                self.retain_comments(|part| if let Part::Format(id) = part { map.update(id) } else { true });
            }
        }
    }

    fn arrange_ports(&mut self, id: UnitId, order: &[usize]) {
        let unit = &mut self.units[id];
        let map = Renumbering::arrange(&mut unit.ports, order);
        for operation in &mut unit.operations {
            operation.bindings.retain_mut(|binding| map.update(&mut binding.port));
        }
        if let Some(control) = &mut unit.control {
            map.update_optional(&mut control.return_address);
        }
        self.retain_guards(|source| match source {
            Endpoint::Port(unit, port) if *unit == id => map.update(port),
            _ => true,
        });
    }

    /// Deletes those of the sockets that no port uses.
    fn remove_orphans(&mut self, candidates: &[SocketId]) {
        let users = self.socket_users();
        let orphan = |socket: &SocketId| users[*socket].is_empty() && candidates.contains(socket);
        let kept: Vec<usize> = self.sockets.indices().filter(|socket| !orphan(socket)).map(SocketId::index).collect();
        self.arrange(Part::Socket(SocketId::new(0)), &kept);
    }

    fn retain_guards(&mut self, keep: impl Fn(&mut Endpoint) -> bool) {
        for bus in &mut self.buses {
            bus.guards.retain_mut(|guard| match guard {
                Guard::Always | Guard::Never => true,
                Guard::Test(condition) => keep(&mut condition.source),
                Guard::And(a, b) | Guard::Or(a, b) => keep(&mut a.source) && keep(&mut b.source),
            });
        }
    }

    /// A template that loses its last slot goes too: it would otherwise turn into a second ordinary format.
    fn retain_slots(&mut self, keep: impl Fn(&mut TemplateSlot) -> bool) {
        let mut kept = Vec::new();
        for (index, template) in self.templates.iter_mut().enumerate() {
            let was_empty = template.slots.is_empty();
            template.slots.retain_mut(&keep);
            if was_empty || !template.slots.is_empty() {
                kept.push(index);
            }
        }
        self.arrange(Part::Template(TemplateId::new(0)), &kept);
    }

    fn retain_comments(&mut self, keep: impl Fn(&mut Part) -> bool) {
        self.comments.retain_mut(|comment| comment.part.as_mut().is_none_or(&keep));
    }
}
