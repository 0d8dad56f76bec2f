//! The side of the Hardware view: the FPGA, the memories, the system, and what can be generated.

use std::sync::Arc;

use egui::{Align, Button, Layout, Ui};
use tram_adf::{Machine, SpaceId};
use tram_hdl_gen::{Board, Device, HostBus, Language};

use super::build::{Extent, Options, Target};
use super::{HardwareView, Present};
use crate::view_context::{Command, ViewContext};
use crate::widgets::{self, Tone, choice, field, grouped, section, section_with};
use crate::window::Purpose;

const LANGUAGES: [Language; 2] = [Language::Vhdl, Language::Verilog];
const USUAL_DICTIONARY: u32 = 256;

/// A form with labels that leave this narrow panel room for its lists.
fn form(ui: &mut Ui, id: &str, rows: impl FnOnce(&mut Ui)) {
    ui.spacing_mut().combo_width = 164.0;
    egui::Grid::new(id).num_columns(2).min_col_width(84.0).spacing([8.0, 5.0]).show(ui, rows);
}

impl HardwareView {
    /// `is_planned` says whether the plan is of the present design and options.
    pub(super) fn controls(&mut self, ui: &mut Ui, cx: &mut ViewContext, present: Present, is_planned: bool) {
        self.target(ui, cx);
        ui.add_space(6.0);
        if !self.fitting.show_progress(ui, "Cancel placing and routing") {
            self.fit_button(ui, cx, present, is_planned);
        }
        memories(ui, cx, &mut self.options.restores);
        system(ui, cx, &mut self.options);
        self.products(ui, cx);
        self.cosimulation(ui, present);
    }

    fn target(&mut self, ui: &mut Ui, cx: &mut ViewContext) {
        section_with(ui, "FPGA", |ui| {
            if ui.link("Board file…").clicked() {
                cx.send(Command::Ask(Purpose::OpenBoard));
            }
        });
        form(ui, "fpga", |ui| {
            field(ui, "Device", |ui, name| {
                let boards = Board::shipped_names().filter_map(Board::shipped).chain(self.boards.iter().cloned());
                let targets =
                    Device::ALL.map(Target::Device).into_iter().chain(boards.map(|it| Target::Board(it.into())));
                choice(ui, name, &mut self.options.target, targets, |target| match target {
                    Target::Device(device) => device.to_string(),
                    Target::Board(board) => format!("Board {}", widgets::file_name(board.name.as_ref())),
                });
            });
            widgets::number_field(ui, "Seed", &mut self.options.seed, 0..=999_999, "");
        });
    }

    fn fit_button(&mut self, ui: &mut Ui, cx: &mut ViewContext, present: Present, is_planned: bool) {
        let plan = self.plan.latest();
        let (obstacle, smaller) = (plan.and_then(|it| it.obstacle.as_ref()), plan.and_then(|it| it.smaller.as_ref()));
        let size = egui::vec2(ui.available_width(), 28.0);
        let button =
            ui.add_enabled_ui(obstacle.is_none(), |ui| ui.add_sized(size, widgets::primary("Place and route")));
        let is_clicked = button.inner.on_hover_text("Run Yosys and nextpnr, which takes a minute or more").clicked();
        if let Some(obstacle) = obstacle {
            widgets::verdict(ui, Tone::Doubtful, obstacle);
        }
        if let Some(sizes) = smaller {
            let words = sizes.iter().filter_map(|it| {
                Some(format!("{}: {}", it.space, size_text(cx.machine, cx.machine.find_space(&it.space)?, it.size)))
            });
            let button = ui.add_enabled(is_planned, Button::new("Shrink the memories"));
            if button.on_hover_text(Vec::from_iter(words).join("\n")).clicked() {
                let sizes = sizes.clone();
                cx.edit_design("shrink the memories", move |design| {
                    let shrunk = sizes.iter().try_for_each(|size| design.machine_mut().shrink_memory(size));
                    shrunk.map(|()| None).map_err(|problem| widgets::cause_and_remedy(&problem))
                });
            }
        }
        if is_clicked {
            self.fit(ui.ctx(), present, None);
        }
    }

    fn products(&mut self, ui: &mut Ui, cx: &mut ViewContext) {
        let (machine, has_board) = (cx.machine, self.options.target.board().is_some());
        let units = machine.units.iter().filter(|unit| unit.control.is_none()).map(|it| Extent::Unit(it.name.clone()));
        let extents = [Extent::Core, Extent::System].into_iter().chain(has_board.then_some(Extent::Board)).chain(units);
        if !extents.clone().any(|extent| extent == self.extent) {
            self.extent = Extent::default();
        }
        let can_fit = self.fitting.job.is_none() && self.plan.latest().is_none_or(|plan| plan.obstacle.is_none());
        section(ui, "Generate");
        form(ui, "generate", |ui| {
            field(ui, "What", |ui, name| {
                choice(ui, name, &mut self.extent, extents, |extent| match extent {
                    Extent::Core => "The core".into(),
                    Extent::System => "System and host's files".into(),
                    Extent::Board => "The board's top level".into(),
                    Extent::Unit(name) => format!("Unit {name}"),
                });
            });
        });
        let mut ask = |ui: &mut Ui, is_enabled, text: &str, hint: &str, purpose| {
            if ui.add_enabled(is_enabled, Button::new(text)).on_hover_text(hint).on_disabled_hover_text(hint).clicked()
            {
                cx.send(Command::Ask(purpose));
            }
        };
        let hint = match self.extent {
            Extent::Core => "The processor, and a testbench that runs the program",
            Extent::System => {
                "The core with its memories and a port for a host, and that host's header, driver and image"
            }
            Extent::Board => "The system with a UART, a loader and the board's pins",
            Extent::Unit(_) => "One unit, and a testbench that checks it",
        };
        ui.horizontal(|ui| {
            for language in LANGUAGES {
                ask(ui, true, &format!("{}…", language.name()), hint, Purpose::GenerateHardware(language));
            }
        });
        ui.horizontal(|ui| {
            let hint =
                "For the board that is chosen as the device: place and route, and keep the bitstream and the logs";
            ask(ui, has_board && can_fit, "Bitstream…", hint, Purpose::GenerateBitstream);
            let hint = "The back end for this machine's operations, and its sources";
            ask(ui, true, "LLVM plugin…", hint, Purpose::GeneratePlugin);
        });
    }

    fn cosimulation(&mut self, ui: &mut Ui, present: Present) {
        section(ui, "Co-simulate");
        if self.checking.show_progress(ui, "Cancel the co-simulation") {
            return;
        }
        ui.horizontal(|ui| {
            for language in LANGUAGES {
                let button = ui.add_enabled(present.run.is_some(), Button::new(format!("Check {}", language.name())));
                let button = button.on_hover_text("Run the program on the core, and compare every bus in every cycle");
                let is_clicked = button.on_disabled_hover_text("Run a program on this design first").clicked();
                if let Some(run) = present.run.filter(|_| is_clicked) {
                    self.cosimulate(ui.ctx(), present, run.clone(), language);
                }
            }
        });
        let is_present = |it: &&super::Checked| {
            it.options == self.options && present.run.is_some_and(|run| Arc::ptr_eq(run, &it.run))
        };
        if let Some((tone, text)) = self.checked.as_ref().filter(is_present).map(|checked| &checked.verdict) {
            widgets::verdict(ui, *tone, text);
        }
    }
}

fn size_text(machine: &Machine, space: SpaceId, size: u64) -> String {
    let prefixes = [(30, "Gi"), (20, "Mi"), (10, "Ki")];
    let (shift, prefix) = prefixes.into_iter().find(|&(shift, _)| size.trailing_zeros() >= shift).unwrap_or((0, ""));
    let count = grouped(size >> shift);
    match machine.spaces[space].width {
        _ if machine.instruction_space() == Some(space) => format!("{count}{prefix} instructions"),
        8 => format!("{count} {prefix}B"),
        _ => format!("{count}{prefix} words"),
    }
}

/// A memory's size is that of its address space, so choosing one edits the machine, and the program is compiled for it.
fn memories(ui: &mut Ui, cx: &mut ViewContext, restores: &mut bool) {
    section(ui, "Memories");
    let machine = cx.machine;
    form(ui, "memories", |ui| {
        for (id, space) in machine.spaces.iter_enumerated() {
            let old = space.max_address.saturating_sub(space.min_address).saturating_add(1);
            let mut size = old;
            ui.add(egui::Label::new(&space.name).truncate());
            let name = format!("Size of {}", space.name);
            choice(ui, &name, &mut size, (8..=22).map(|bits| 1 << bits), |&size| size_text(machine, id, size));
            ui.end_row();
            if size != old {
                let last = space.min_address.saturating_add(size - 1);
                cx.edit("resize memory", move |machine| machine.spaces[id].max_address = last);
            }
        }
    });
    ui.checkbox(restores, "Restore the data at each start").on_hover_text(
        "This keeps a copy, which doubles the data's RAM. Without it the host loads the program each time",
    );
}

fn system(ui: &mut Ui, cx: &mut ViewContext, options: &mut Options) {
    section_with(ui, "System", |ui| {
        if ui.link("Own unit…").on_hover_text("Your VHDL or Verilog for the plugin operations of a set").clicked() {
            cx.send(Command::Ask(Purpose::AddHardware));
        }
    });
    form(ui, "system", |ui| {
        field(ui, "Host's bus", |ui, name| {
            choice(ui, name, &mut options.bus, [HostBus::Wishbone, HostBus::AxiLite], |bus| {
                if *bus == HostBus::Wishbone { "Wishbone" } else { "AXI4-Lite" }.into()
            });
        });
        field(ui, "Master port", |ui, name| {
            if let Some(text) = widgets::hinted_text(ui, name, &options.masters, 164.0, "0x40000000,4K …") {
                options.masters = text;
            }
        });
        let mut is_compressed = options.dictionary.is_some();
        ui.checkbox(&mut is_compressed, "Dictionary").on_hover_text("Compress instructions, with one for each bus");
        options.dictionary = is_compressed.then(|| options.dictionary.unwrap_or(USUAL_DICTIONARY));
        if let Some(entries) = &mut options.dictionary {
            ui.horizontal(|ui| {
                widgets::number(ui, "Entries of the dictionary", entries, 2..=1 << 16);
                ui.weak("entries");
            });
        }
        ui.end_row();
    });
    widgets::rows(ui, &mut options.user_units, |ui, _, (path, _)| {
        let name = widgets::file_name(path);
        ui.label(&name).on_hover_text(path.display().to_string());
        let right = Layout::right_to_left(Align::Center);
        ui.with_layout(right, |ui| widgets::icon(ui, "×", &format!("Remove {name}")).clicked()).inner
    });
}
