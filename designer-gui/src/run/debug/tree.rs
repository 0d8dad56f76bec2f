//! The variables as rows of text, as far as the user has unfolded them.

use std::ops::Range;

use tram_sim::{Scene, Simulator};
use tram_source::{Context, Item, OPTIMISED_OUT, Style, Value};

use super::snapshot::Changes;
use super::wishes::Wishes;
use crate::widgets::sentence;

/// A longer array unfolds into stretches.
const MOST_ELEMENTS: u64 = 100;
const MOST_ROWS: usize = 5000;

#[derive(Default)]
pub(super) struct Variables {
    pub locals: Vec<Row>,
    pub watches: Vec<Row>,
    pub globals: Vec<Row>,
    /// The expression under the pointer, with its type and its value.
    pub hovered: Option<[String; 3]>,
}

#[derive(Default)]
pub(super) struct Row {
    /// The names from its section down to it.
    pub key: String,
    pub depth: usize,
    pub name: String,
    pub kind: String,
    pub value: String,
    /// The expression that gives it.
    pub path: Option<String>,
    pub has_children: bool,
    pub is_in_memory: bool,
    pub is_changed: bool,
    /// The value only says why there is none.
    pub is_missing: bool,
}

struct Tree<'a> {
    context: Context<'a>,
    wishes: &'a Wishes,
    changes: &'a mut Changes,
    rows: Vec<Row>,
}

impl Variables {
    pub fn of(simulator: &Simulator, scene: &Scene, wishes: &Wishes, changes: &mut Changes) -> Self {
        let context = scene.context();
        let mut tree = Tree { context, wishes, changes, rows: Vec::new() };
        let has_locals = context.info.has_marks() && !simulator.is_finished();
        let locals = if has_locals { context.local_items() } else { Vec::new() };
        let globals = match wishes.hides_globals {
            true => Vec::new(),
            false if context.info.variables.is_empty() => symbols(simulator, &context),
            false => context.global_items(),
        };
        let locals = tree.section(&format!("local {}", scene.frame().function.as_deref().unwrap_or_default()), &locals);
        let globals = tree.section("global", &globals);
        wishes.watches.iter().for_each(|text| tree.watch(simulator, scene, text));
        let hovered = wishes.hovered.as_ref().and_then(|text| {
            // A word of the source is never meant as a register or a type.
            let first = text.split(['.', '-']).next()?;
            context.find_variable(first).map(drop).or(context.target.object(first).map(drop))?;
            let value = context.value_of(text).ok()?;
            Some([text.clone(), context.type_name(&value), context.preview(&value, tree.style())])
        });
        Self { locals, globals, watches: tree.rows, hovered }
    }
}

/// What a program without variables has in their place.
fn symbols(simulator: &Simulator, context: &Context) -> Vec<Item> {
    let data = simulator.program().symbols.iter().filter(|it| it.space.is_some() && it.size > 0);
    let own = data.filter(|it| it.name.starts_with(char::is_alphabetic) && !it.name.contains('.'));
    let item = |name: &String| {
        Some(Item { name: name.clone(), path: Some(name.clone()), value: context.value_of(name).ok()? })
    };
    let mut items = Vec::from_iter(own.filter_map(|symbol| item(&symbol.name)).take(MOST_ROWS + 1));
    items.sort_by(|a, b| a.name.cmp(&b.name));
    items
}

impl Tree<'_> {
    fn style(&self) -> Option<Style> {
        self.wishes.is_hexadecimal.then_some(Style::Hexadecimal)
    }

    fn section(&mut self, key: &str, items: &[Item]) -> Vec<Row> {
        items.iter().for_each(|item| self.add(key, 0, item));
        std::mem::take(&mut self.rows)
    }

    /// Says whether it is unfolded.
    fn push(&mut self, mut row: Row) -> bool {
        // Each watch keeps its own row, by which it is removed.
        let is_watch = row.depth == 0 && row.key.starts_with("watch/");
        if self.rows.len() == MOST_ROWS && !is_watch {
            let value = "The rest is left out. Fold something, or watch it by name".into();
            self.rows.push(Row { name: "…".into(), depth: 1, value, is_missing: true, ..Row::default() });
        }
        if self.rows.len() > MOST_ROWS && !is_watch {
            return false;
        }
        row.is_missing |= row.value.starts_with('<');
        row.is_changed = self.changes.note((&row.key, self.wishes.is_hexadecimal), &row.value) && !row.is_missing;
        let is_unfolded = row.has_children && self.wishes.unfolded.contains(&row.key);
        self.rows.push(row);
        is_unfolded
    }

    fn add(&mut self, parent: &str, depth: usize, item: &Item) {
        let (context, key) = (self.context, format!("{parent}/{}", item.name));
        let value = context.preview(&item.value, self.style());
        let row = Row {
            key: key.clone(),
            depth,
            name: item.name.clone(),
            kind: context.type_name(&item.value),
            path: item.path.clone(),
            has_children: value != OPTIMISED_OUT && context.has_children(&item.value),
            is_in_memory: item.value.address().is_some(),
            value,
            ..Row::default()
        };
        if self.push(row) {
            match context.length(&item.value) {
                Some(length) => self.add_elements(&key, depth + 1, item, 0..length),
                None => context.items_in(item, 0..u64::MAX).iter().for_each(|part| self.add(&key, depth + 1, part)),
            }
        }
    }

    fn add_elements(&mut self, parent: &str, depth: usize, array: &Item, range: Range<u64>) {
        let step = MOST_ELEMENTS.pow((range.end - range.start).saturating_sub(1).max(1).ilog(MOST_ELEMENTS));
        if step == 1 {
            return self.context.items_in(array, range).iter().for_each(|element| self.add(parent, depth, element));
        }
        for start in range.clone().step_by(step as usize) {
            let end = start.saturating_add(step).min(range.end);
            let name = format!("[{start}…{}]", end - 1);
            let key = format!("{parent}/{name}");
            if self.push(Row { key: key.clone(), depth, name, has_children: true, ..Row::default() }) {
                self.add_elements(&key, depth + 1, array, start..end);
            }
        }
    }

    /// A text is read as by the console's `print`.
    fn watch(&mut self, simulator: &Simulator, scene: &Scene, text: &str) {
        let (name, path) = (text.to_owned(), Some(text.to_owned()));
        let row = Row { key: format!("watch/{text}"), name: name.clone(), ..Row::default() };
        let number = scene.machine_place(text).and_then(|place| place.value(simulator));
        let row = match (number, scene.value_of(text)) {
            (Some(number), _) => Row { value: number.to_string(), path, ..row },
            (_, Ok(value)) => return self.add("watch", 0, &Item { name, path, value }),
            (_, Err(problem)) if problem.code == Value::OPTIMISED_OUT => Row { value: OPTIMISED_OUT.into(), ..row },
            (_, Err(problem)) => Row { value: sentence(&problem), is_missing: true, ..row },
        };
        self.push(row);
    }
}
