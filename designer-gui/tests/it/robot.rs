//! A user of the window, who finds controls by their accessible names.

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Role};
use egui_kittest::kittest::{AccessKitNode, NodeT, Queryable};
use egui_kittest::{Harness, Node};
use tempfile::TempDir;
use tram_adf::Machine;
use tram_designer_gui::{Designer, Start};

/// A wait this long is a hang.
const PATIENCE: Duration = Duration::from_secs(900);

pub struct Robot {
    pub harness: Harness<'static, Designer>,
    folder: TempDir,
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

pub fn from_template(name: &str) -> Start {
    let mut start = Start::default();
    start.template = tram_adf::shipped(name);
    start
}

/// What a node says: the name of a control, or the text of a label.
pub fn words(node: &AccessKitNode) -> String {
    node.label().or_else(|| node.value().filter(|_| node.role() == Role::Label)).unwrap_or_default()
}

impl Robot {
    pub fn new(start: Start) -> Self {
        Self::sized(start, egui::vec2(1440.0, 1000.0))
    }

    /// Panels take their sizes from the window's first one.
    pub fn sized(start: Start, size: egui::Vec2) -> Self {
        static SHARE_CACHE: Once = Once::new();
        // SAFETY: only Rust's own functions, which take a lock, read the environment in these tests.
        SHARE_CACHE.call_once(|| unsafe {
            std::env::set_var("TRAM_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        });
        let builder = Harness::builder().with_size(size).with_max_steps(1000);
        let harness =
            builder.build_ui_state(|ui, designer: &mut Designer| designer.ui(ui), Designer::new(start).unwrap());
        let mut robot = Self { harness, folder: tempfile::Builder::new().prefix("tram test ").tempdir().unwrap() };
        robot.settle();
        robot
    }

    pub fn on(template: &str) -> Self {
        Self::new(from_template(template))
    }

    /// On `quad`, with a program of `tests/data` that has run.
    pub fn running(program: &str) -> Self {
        let mut start = from_template("quad");
        start.sources.files.push(repository("designer-gui/tests/data").join(program));
        Self::new(start)
    }

    pub fn machine(&self) -> Machine {
        self.harness.state().machine().clone()
    }

    /// A path in a folder of its own.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Lets the window take in the input, without waiting for background work.
    pub fn glance(&mut self) {
        self.harness.run_steps(3);
    }

    pub fn settle(&mut self) {
        let start = Instant::now();
        self.glance();
        while self.harness.state().is_busy() {
            while self.harness.state().is_busy() {
                assert!(start.elapsed() < PATIENCE, "the window stays busy");
                std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(250)));
                self.harness.step();
            }
            self.glance();
        }
    }

    pub fn texts(&self) -> Vec<String> {
        self.harness
            .query_all_by(|_| true)
            .map(|node| words(&node.accesskit_node()))
            .filter(|it| !it.is_empty())
            .collect()
    }

    pub fn sees(&self, part: &str) -> bool {
        self.texts().iter().any(|text| text.contains(part))
    }

    #[track_caller]
    pub fn expect(&self, part: &str) {
        assert!(self.sees(part), "no {part:?} in {:?}", self.texts());
    }

    /// Of several with the name, a control wins over a label, and then the one in front.
    #[track_caller]
    pub fn find(&self, name: &str) -> Node<'_> {
        let wanted = name.to_owned();
        let named = self.harness.query_all_by(move |node| words(node) == wanted);
        let found = named.max_by_key(|node| !matches!(node.accesskit_node().role(), Role::Label | Role::TextRun));
        found.unwrap_or_else(|| panic!("no {name:?} in {:?}", self.texts()))
    }

    #[track_caller]
    pub fn start_click(&mut self, name: &str) {
        self.find(name).click();
        self.glance();
    }

    #[track_caller]
    pub fn click(&mut self, name: &str) {
        self.start_click(name);
        self.settle();
    }

    #[track_caller]
    pub fn click_all(&mut self, names: &[&str]) {
        for name in names {
            self.click(name);
        }
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub fn undo(&mut self) {
        self.press(Modifiers::COMMAND, Key::Z);
    }

    pub fn redo(&mut self) {
        self.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    }

    /// Replaces a field's text, and stays in the field.
    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) {
        self.start_click(name);
        self.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.harness.event(Event::Paste(text.to_owned()));
        self.settle();
    }

    #[track_caller]
    pub fn enter(&mut self, name: &str, text: &str) {
        self.fill(name, text);
        self.press(Modifiers::NONE, Key::Enter);
    }

    /// Answers the file dialog.
    #[track_caller]
    pub fn choose(&mut self, path: &Path) {
        self.enter("Path", path.to_str().unwrap());
    }

    pub fn save_as(&mut self, name: &str) -> PathBuf {
        let path = self.path(name);
        self.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
        self.choose(&path);
        path
    }

    /// Presses the button at the first point, and lets go at the last.
    pub fn drag(&mut self, points: &[Pos2]) {
        let button = |pos, pressed| Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        self.harness.hover_at(points[0]);
        self.harness.event(button(points[0], true));
        points[1..].iter().for_each(|&point| self.harness.hover_at(point));
        self.harness.event(button(points[points.len() - 1], false));
        self.settle();
    }

    /// Where a socket's line crosses a bus in the diagram.
    pub fn crossing(&self, socket: &str, bus: &str) -> Pos2 {
        let centre = |name: String| self.find(&name).rect().center();
        Pos2::new(centre(format!("Socket {socket}")).x, centre(format!("Bus {bus}")).y)
    }

    /// The cycles in the bar at the top.
    #[track_caller]
    pub fn cycles(&self) -> u64 {
        let texts = self.texts();
        let shown = texts.iter().find_map(|text| text.strip_suffix(" cycles")?.replace(',', "").parse().ok());
        shown.unwrap_or_else(|| panic!("no cycles in {texts:?}"))
    }
}
