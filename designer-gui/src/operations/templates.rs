//! Operations to start from: a small, working one of each kind that the DAG language has.

use egui::{Button, Grid, RichText, Ui};
use tram_osal::OperandType::{SIntWord, UIntWord};
use tram_osal::{Flags, Operand, OperandType, Operation};

use super::name_of_copy;
use crate::view_context::{Command, ViewContext, change};
use crate::widgets;

/// An operand's type, the bits of a lane, and the lanes.
type Lanes = (OperandType, u32, u32);

const WORD: Lanes = (UIntWord, 32, 1);
const NUMBER: Lanes = (SIntWord, 32, 1);
const BYTES: Lanes = (UIntWord, 8, 4);

pub(super) struct Template {
    kind: &'static str,
    description: &'static str,
    name: &'static str,
    inputs: &'static [Lanes],
    output: Lanes,
    has_state: bool,
    dag: &'static str,
}

pub(super) const PLAIN: Template = Template {
    kind: "Scalar",
    description: "The mean of two words.",
    name: "CUSTOM",
    inputs: &[WORD, WORD],
    output: WORD,
    has_state: false,
    dag: "Var sum;\nOP(ADD, IO(1), IO(2), sum);\nOP(SHRU, sum, 1, IO(3));",
};

const TEMPLATES: [Template; 7] = [
    PLAIN,
    Template {
        kind: "Lane by lane",
        description: "The mean of two vectors in each lane.",
        name: "MEAN8X4",
        inputs: &[BYTES, BYTES],
        output: BYTES,
        dag: "Family 8, 16;\nsum = ADD(IO(1), IO(2));\nIO(3) = SHRU(sum, 1);",
        ..PLAIN
    },
    Template {
        kind: "Reducing",
        description: "The sum of the squared differences of all lanes.",
        name: "DISTANCE8X4",
        inputs: &[BYTES, BYTES],
        dag: "Family 8, 16;\nd = SUB(IO(1), IO(2));\nIO(3) = reduce(ADD, MUL(d, d));",
        ..PLAIN
    },
    Template {
        kind: "Shuffling",
        description: "Neighbouring lanes trade places.",
        name: "TRADE8X4",
        inputs: &[BYTES],
        output: BYTES,
        dag: "Family 8, 16, 32;\nlanes = indices(count(IO(1)));\nIO(2) = IO(1)[XOR(lanes, 1)];",
        ..PLAIN
    },
    Template {
        kind: "With state",
        description: "The sum of all inputs so far.",
        name: "TALLY",
        inputs: &[NUMBER],
        output: NUMBER,
        has_state: true,
        dag: "State s32 total;\ntotal = ADD(total, IO(1));\nIO(2) = total;",
    },
    Template {
        kind: "With an array of state",
        description: "The sum of the last four inputs.",
        name: "WINDOW",
        inputs: &[NUMBER],
        output: NUMBER,
        has_state: true,
        dag: "State s16 recent[4];\nrecent = {IO(1), recent[indices(3)]};\nIO(2) = reduce(ADD, recent);",
    },
    Template {
        kind: "With a table",
        description: "The seven segments that show a digit.",
        name: "SEGMENTS",
        inputs: &[WORD],
        dag: "Table u7 lit = {0x3f, 0x06, 0x5b, 0x4f, 0x66,\n                0x6d, 0x7d, 0x07, 0x7f, 0x6f};\n\
              IO(2) = lit[IO(1)];",
        ..PLAIN
    },
];

impl Template {
    /// Adds it to the design under a free name, and shows it.
    pub fn create(&self, cx: &mut ViewContext) {
        let operand =
            |&(ty, element_width, element_count): &Lanes| Operand { element_width, element_count, ..Operand::new(ty) };
        let operation = Operation {
            name: name_of_copy(self.name, |name| cx.opset.find(name).is_some()),
            inputs: self.inputs.iter().map(operand).collect(),
            outputs: vec![operand(&self.output)],
            flags: Flags { side_effects: self.has_state, ..Flags::default() },
            dags: vec![self.dag.into()],
            ..Operation::default()
        };
        cx.send(Command::Inspect(operation.name.clone()));
        cx.send(Command::Edit("new operation".into(), change(|design| design.define(operation))));
    }
}

pub(crate) fn menu(ui: &mut Ui, cx: &mut ViewContext) {
    for template in &TEMPLATES {
        if ui.button(template.kind).on_hover_text(template.description).clicked() {
            template.create(cx);
        }
    }
}

/// What the view shows while no operation is selected.
pub(super) fn page(ui: &mut Ui, cx: &mut ViewContext) {
    const WIDTH: f32 = 520.0;
    ui.vertical_centered(|ui| {
        ui.add_space((ui.available_height() - 420.0).max(0.0) * 0.4);
        ui.heading("Operations");
        ui.weak("Choose one to see it, or define your own as a graph of others.");
        ui.add_space(8.0);
        if ui.add(widgets::primary("Define an operation")).clicked() {
            PLAIN.create(cx);
        }
        ui.add_space(24.0);
    });
    ui.horizontal(|ui| {
        ui.add_space((ui.available_width() - WIDTH).max(0.0) / 2.0);
        ui.vertical(|ui| {
            widgets::section(ui, "Or start from an example");
            Grid::new("templates").spacing([14.0, 6.0]).show(ui, |ui| {
                for template in &TEMPLATES[1..] {
                    if ui.add_sized([170.0, 24.0], Button::new(template.kind)).clicked() {
                        template.create(cx);
                    }
                    ui.label(RichText::new(template.description).weak());
                    ui.end_row();
                }
            });
        });
    });
}
