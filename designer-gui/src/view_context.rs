//! What a view is given. Views only read the design; they queue [`Command`]s, which the window applies after the frame.

use std::path::PathBuf;
use std::sync::Arc;

use tram_adf::{EditError, Machine, Part, Place};
use tram_osal::Opset;

use crate::document::{Design, File};
use crate::machine::{CriticalPath, Selection};
use crate::review::Review;
use crate::window::{Departure, Purpose};

pub(crate) struct ViewContext<'a> {
    pub design: &'a Design,
    pub machine: &'a Machine,
    pub opset: &'a Opset,
    pub review: &'a Review,
    pub selection: Selection,
    /// Known if this very design has been placed and routed.
    pub critical_path: Option<Arc<CriticalPath>>,
    pub commands: Vec<Command>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum View {
    #[default]
    Machine,
    Operations,
    Run,
    Explore,
    Hardware,
}

/// Changes a design, and may name a part to select.
pub(crate) type Change = Box<dyn FnOnce(&mut Design) -> Result<Option<Part>, String>>;

/// A change that cannot be refused and selects nothing.
pub(crate) fn change(edit: impl FnOnce(&mut Design) + 'static) -> Change {
    Box::new(|design| {
        edit(design);
        Ok(None)
    })
}

pub(crate) enum Command {
    /// A change with its name for the Undo entry of the menu.
    Edit(String, Change),
    Undo,
    Redo,
    Select(Selection),
    /// Selects a part and brings it into sight.
    Reveal(Place),
    /// Shows the operation of this name in the Operations view.
    Inspect(String),
    Show(View),
    /// Shows a line of a source file, counted from 1.
    ShowSource(PathBuf, u32),
    /// Shows an instruction in the schedule.
    ShowInstruction(u32),
    /// Takes the debugger to a cycle of the last run.
    DebugAt(u64),
    Copy,
    Paste(String),
    Duplicate,
    Delete,
    /// Drops the document, after asking if it has unsaved changes.
    Leave(Departure),
    /// Drops it without asking.
    Depart(Departure),
    Save,
    /// Saves, even over these files, which have changed on disk.
    SaveTo(PathBuf, Vec<File>),
    /// Asks for files or a folder.
    Ask(Purpose),
    Chosen(Purpose, Vec<PathBuf>),
    Templates,
    Help,
    Run,
    CancelRun,
    PruneConnections,
    /// Dark, light, or as the desktop has it.
    Theme(Option<bool>),
}

impl<'a> ViewContext<'a> {
    /// For looking at another design than the document's. Its commands go nowhere.
    pub fn of(design: &'a Design, opset: &'a Opset, review: &'a Review) -> Self {
        Self {
            design,
            machine: &design.machine,
            opset,
            review,
            selection: Selection::default(),
            critical_path: None,
            commands: Vec::new(),
        }
    }

    pub fn send(&mut self, command: Command) {
        self.commands.push(command);
    }

    pub fn edit_design(
        &mut self,
        label: &str,
        change: impl FnOnce(&mut Design) -> Result<Option<Part>, String> + 'static,
    ) {
        self.send(Command::Edit(label.to_owned(), Box::new(change)));
    }

    /// A change of the machine that may be refused, and may name a part to select.
    pub fn try_edit(
        &mut self,
        label: &str,
        change: impl FnOnce(&mut Machine) -> Result<Option<Part>, EditError> + 'static,
    ) {
        self.edit_design(label, |design| change(design.machine_mut()).map_err(|error| error.to_string()));
    }

    pub fn edit(&mut self, label: &str, edit: impl FnOnce(&mut Machine) + 'static) {
        self.send(Command::Edit(label.to_owned(), change(|design| edit(design.machine_mut()))));
    }

    /// Lets `show` change a copy of something in the machine. If it does, queues an edit that stores the copy.
    pub fn draft<T: Clone + PartialEq + 'static>(
        &mut self,
        label: &str,
        original: &T,
        place: impl FnOnce(&mut Machine) -> &mut T + 'static,
        show: impl FnOnce(&mut Self, &mut T),
    ) {
        let mut copy = original.clone();
        show(self, &mut copy);
        if copy != *original {
            self.edit(label, move |machine| *place(machine) = copy);
        }
    }
}
