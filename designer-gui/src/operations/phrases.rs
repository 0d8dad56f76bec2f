//! The Insert menu of the DAG's editor, which is also the language's short reference.

use std::ops::Range;

use egui::{Button, RichText, Ui};

use super::{family, fresh_name};

/// A piece of the language, in which `@` is a value or a name, and what it does.
type Phrase = (&'static str, &'static str);

/// Each with the name that it declares.
const DECLARATIONS: [(&str, Phrase); 4] = [
    ("value", ("Var @;", "A variable")),
    ("sum", ("State s32 @;", "A register of the unit")),
    ("line", ("State s16 @[4];", "An array of the unit")),
    ("squares", ("Table u8 @ = {0, 1, 4, 9};", "Constants")),
];

const EXPRESSIONS: [(&str, &[Phrase]); 4] = [
    (
        "Compute",
        &[
            ("ADD(@, 1)", "Any operation, on each lane"),
            ("reduce(ADD, @)", "One value from all lanes"),
            ("cast(s16, @)", "Each lane extended or cut"),
            ("saturate(s8, @)", "The nearest value of the type"),
        ],
    ),
    (
        "Choose lanes",
        &[
            ("@[0]", "One lane, or entry"),
            ("@[{1, 0}]", "A shuffle"),
            ("{@, @}", "The lanes of both"),
            ("low(@)", "The first half"),
            ("high(@)", "The second half"),
            ("even(@)", "Lanes 0, 2, 4…"),
            ("odd(@)", "Lanes 1, 3, 5…"),
            ("reverse(@)", "The lanes backwards"),
            ("zip(@, @)", "The lanes of both in turn"),
        ],
    ),
    (
        "Make lanes",
        &[
            ("broadcast(@, 4)", "A scalar in every lane"),
            ("indices(4)", "0, 1, 2, 3"),
            ("split(u8, @)", "The same bits as lanes"),
            ("pack(@)", "The lanes as one number"),
            ("count(@)", "The number of lanes"),
            ("bits(@)", "The width of a lane"),
            ("type(@)", "The type of a lane"),
        ],
    ),
    (
        "Memory and calls",
        &[
            ("load(u8, @, 4)", "Lanes from an address"),
            ("store(IO(1), @);", "Lanes to an address"),
            ("OP(ADD, @, 1, result);", "A call, with its outputs"),
            ("each(STDOUT, @);", "A call for each lane"),
        ],
    ),
];

/// Inserts what is chosen into `text`: a declaration at the top, and anything else around the `selected` characters.
/// Gives the characters that were inserted.
pub(super) fn menu(ui: &mut Ui, text: &mut String, selected: Range<usize>) -> Option<Range<usize>> {
    let byte = |characters| text.char_indices().nth(characters).map_or(text.len(), |(index, _)| index);
    let selected = byte(selected.start)..byte(selected.end);
    let mut insertion = None;
    ui.menu_button("Declare", |ui| {
        for (name, (phrase, meaning)) in DECLARATIONS {
            let phrase = phrase.replace('@', &fresh_name(name, |name| text.contains(name)));
            if entry(ui, &phrase, meaning) {
                let top = family::statement(text).end;
                insertion = Some((top..top, phrase + "\n"));
            }
        }
    });
    let value = if selected.is_empty() { "IO(1)" } else { &text[selected.clone()] };
    for (title, phrases) in EXPRESSIONS {
        ui.menu_button(title, |ui| {
            for (phrase, meaning) in phrases {
                if entry(ui, &phrase.replace('@', "v"), meaning) {
                    insertion = Some((selected.clone(), fitted(phrase.replace('@', value), text, &selected)));
                }
            }
        });
    }
    let (place, phrase) = insertion?;
    let start = text[..place.start].chars().count();
    text.replace_range(place, &phrase);
    Some(start..start + phrase.trim_end().chars().count())
}

/// Between two statements, the phrase becomes a statement on a line of its own.
fn fitted(phrase: String, text: &str, place: &Range<usize>) -> String {
    let (before, rest_of_line) = (&text[..place.start], text[place.end..].lines().next().unwrap_or_default());
    let follows_statement = before.trim_end().ends_with(';') || before.trim().is_empty();
    if !follows_statement || !place.is_empty() || !rest_of_line.trim().is_empty() {
        return phrase;
    }
    let opening = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    if phrase.ends_with(';') {
        return format!("{opening}{phrase}");
    }
    format!("{opening}{} = {phrase};", fresh_name("value", |name| text.contains(name)))
}

fn entry(ui: &mut Ui, phrase: &str, meaning: &str) -> bool {
    ui.add(Button::new(RichText::new(phrase).monospace()).shortcut_text(meaning)).accessible_name(phrase).clicked()
}
