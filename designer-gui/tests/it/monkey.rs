//! Random clicks, drags and typing. Set `TRAM_MONKEY_SEEDS` to try more than the usual few.

use egui::{Event, Key, Modifiers, Role};
use egui_kittest::kittest::{NodeT, Queryable};
use fastrand::Rng;
use tram_adf::Machine;
use tram_designer_gui::Start;

use crate::robot::{Robot, repository, words};

const STEPS: usize = 100;

const TEXTS: [&str; 14] = [
    "0",
    "1",
    "2",
    "7",
    "32",
    "4096",
    "-1",
    "0xffffffffffffffff",
    "B1",
    "add",
    "xor3",
    "a b",
    "<&-- é",
    "OP(ADD, IO(1), IO(1), IO(9",
];

/// These lead out of the document, ask for files, or take minutes.
fn is_avoided(name: &str) -> bool {
    let names = ["File", "View", "Help", "Open an operation set", "Place and route"];
    name.ends_with('…') || names.contains(&name)
}

/// The views that hold the most edits come up the most.
const VIEWS: [Key; 8] = [Key::Num1, Key::Num1, Key::Num1, Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5];

fn act(robot: &mut Robot, random: &mut Rng) -> String {
    let is_control = |role| {
        use Role::*;
        matches!(
            role,
            Button | CheckBox | ComboBox | SpinButton | TextInput | MultilineTextInput | Link | GraphicsSymbol
        )
    };
    let screen = robot.harness.ctx.content_rect();
    let nodes = robot.harness.query_all_by(move |node| is_control(node.role()) && !is_avoided(&words(node)));
    let mut nodes: Vec<_> = nodes.filter(|node| screen.contains(node.rect().center())).collect();
    // The inspector and open menus hold most of the edits, and the fewest of the controls.
    if random.bool() && nodes.iter().any(|node| node.rect().left() > 1000.0) {
        nodes.retain(|node| node.rect().left() > 1000.0);
    }
    let (node, other) = (random.choice(&nodes).unwrap(), random.choice(&nodes).unwrap());
    let (name, role) = (words(&node.accesskit_node()), node.accesskit_node().role());
    match random.u32(..26) {
        0 => robot.harness.key_press(Key::Delete),
        1 => robot.harness.key_press_modifiers(Modifiers::COMMAND, Key::D),
        2 | 5 | 6 => robot.harness.key_press_modifiers(Modifiers::COMMAND, random.choice(VIEWS).unwrap()),
        7 => robot.harness.key_press_modifiers(Modifiers::COMMAND, Key::A),
        8 => node.click_modifiers(Modifiers::SHIFT),
        9 | 10 => {
            // The entries of a menu that opens are the controls that were not there before.
            node.click_secondary();
            let before = robot.texts();
            robot.glance();
            let entries = robot.harness.query_all_by(move |node| {
                node.role() == Role::Button && !before.contains(&words(node)) && !is_avoided(&words(node))
            });
            random.choice(Vec::from_iter(entries)).iter().for_each(|entry| entry.click());
        }
        3 | 4 if role == Role::GraphicsSymbol => {
            let (from, to) = (node.rect().center(), other.rect().center());
            robot.drag(&[egui::pos2(from.x, to.y), from.lerp(to, 0.5), to]);
        }
        _ => {
            node.click();
            if matches!(role, Role::SpinButton | Role::TextInput | Role::MultilineTextInput) {
                robot.glance();
                robot.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
                robot.harness.event(Event::Paste(random.choice(TEXTS).unwrap().into()));
                robot.harness.key_press(if role == Role::MultilineTextInput { Key::Tab } else { Key::Enter });
                robot.glance();
                robot.harness.key_press(Key::Escape);
            }
        }
    }
    robot.glance();
    name
}

/// Goes all the way in one direction, and gives each different machine on the way.
fn travel(robot: &mut Robot, modifiers: Modifiers, news: &str) -> Vec<Machine> {
    let mut machines = vec![robot.machine()];
    loop {
        robot.harness.key_press_modifiers(modifiers, Key::Z);
        robot.harness.run_steps(2);
        if !robot.sees(news) {
            machines.dedup();
            return machines;
        }
        machines.push(robot.machine());
    }
}

#[test]
fn random_edits_can_be_undone_redone_and_saved() {
    let seeds = std::env::var("TRAM_MONKEY_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let original = match seed % 3 {
            0 => Machine::load(repository("adf/tests/data/everything.adf")).unwrap().0,
            1 => tram_adf::shipped("minimal").unwrap(),
            _ => tram_adf::random_machine(seed),
        };
        let mut start = Start::default();
        start.template = Some(original.clone());
        let (mut robot, mut random) = (Robot::new(start), Rng::with_seed(seed));
        let mut history = vec![original];
        for step in 0..STEPS {
            let name = act(&mut robot, &mut random);
            let machine = robot.machine();
            let context = format!("seed {seed}, step {step}, {name}");
            if name == "Undo" || name == "Redo" {
                history.truncate(history.iter().rposition(|old| *old == machine).map_or(usize::MAX, |index| index + 1));
            }
            if history.last() != Some(&machine) {
                let read =
                    Machine::parse("saved.adf", &machine.to_xml()).unwrap_or_else(|it| panic!("{context}: {it}"));
                assert_eq!(read.0, machine, "{context}");
                history.push(machine);
            }
        }
        assert!(history.len() > 5, "seed {seed} made only {} edits", history.len());
        (0..2).for_each(|_| robot.press(Modifiers::NONE, Key::Escape));

        let saved = robot.save_as("monkey.adf");
        assert_eq!(Machine::load(saved).unwrap().0, robot.machine(), "seed {seed}");
        let undone = travel(&mut robot, Modifiers::COMMAND, "Undone");
        assert!(undone.iter().eq(history.iter().rev()), "seed {seed}: undo takes another way back");
        let redone = travel(&mut robot, Modifiers::COMMAND | Modifiers::SHIFT, "Redone");
        assert!(redone.starts_with(&history), "seed {seed}: redo takes another way forth");
    }
}
