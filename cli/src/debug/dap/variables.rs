//! The requests that look at a paused program: frames, scopes, variables and expressions.

use std::path::Path;

use anyhow::Context as _;
use serde_json::{Value as Json, json};
use tram_adf::Endpoint;
use tram_program::Location;
use tram_source::{Context, Item, Style, assigned_place, child_path};

use super::Session;

/// Something that has variables in it, and the frame in which they are.
#[derive(Clone)]
pub struct Handle {
    frame: usize,
    holder: Holder,
}

#[derive(Clone)]
enum Holder {
    Locals,
    Globals,
    Registers,
    Item(Item),
}

fn style(arguments: &Json) -> Option<Style> {
    (arguments["format"]["hex"] == true).then_some(Style::Hexadecimal)
}

/// The protocol counts from 1, where 0 would mean none.
fn frame(arguments: &Json) -> usize {
    arguments["frameId"].as_u64().unwrap_or(1).saturating_sub(1) as usize
}

/// `key` is the protocol's word for the text of the value, which differs between requests.
fn describe(handles: &mut Vec<Handle>, context: &Context, item: Item, key: &str, style: Option<Style>) -> Json {
    let (shown, kind) = (context.show_anyway(&item.value, style), context.type_name(&item.value));
    let mut answer = json!({ key: shown, "type": kind, "variablesReference": 0 });
    if let Some(path) = &item.path {
        answer["evaluateName"] = path.as_str().into();
    }
    if let Some(length) = context.length(&item.value) {
        answer["indexedVariables"] = length.min(i32::MAX as u64).into();
    }
    if context.has_children(&item.value) {
        handles.push(Handle { frame: context.frame, holder: Holder::Item(item) });
        answer["variablesReference"] = handles.len().into();
    }
    answer
}

impl Session {
    pub fn source(&self, location: Location) -> Json {
        let path = Path::new(&self.debugger.simulator().program().source_files[location.file]);
        let whole = std::path::absolute(path).unwrap_or_else(|_| path.into());
        json!({ "name": path.file_name().unwrap_or_default().to_string_lossy(), "path": whole.to_string_lossy() })
    }

    pub fn line(&self, location: Location) -> u64 {
        (u64::from(location.line) + self.first_line).saturating_sub(1)
    }

    pub fn stack_trace(&self, arguments: &Json, column: u64) -> Json {
        let scene = self.debugger.scene();
        let [first, count] = ["startFrame", "levels"].map(|key| arguments[key].as_u64().unwrap_or(0) as usize);
        let describe = |(level, frame): (usize, &tram_source::Frame)| {
            let address = self.debugger.simulator().address_text(frame.address as u32);
            let name = frame.function.clone().unwrap_or_else(|| format!("instruction {address}"));
            let mut answer =
                json!({ "id": level + 1, "name": name, "line": 0, "column": 0, "presentationHint": "subtle" });
            if let Some(location) = frame.location {
                (answer["source"], answer["line"]) = (self.source(location), self.line(location).into());
                (answer["column"], answer["presentationHint"]) = (column.into(), "normal".into());
            }
            answer
        };
        let wanted = scene.frames().iter().enumerate().skip(first).take(if count == 0 { usize::MAX } else { count });
        json!({ "stackFrames": wanted.map(describe).collect::<Vec<_>>(), "totalFrames": scene.frames().len() })
    }

    pub fn scopes(&mut self, arguments: &Json) -> Json {
        let kinds = [("Locals", Holder::Locals), ("Globals", Holder::Globals), ("Registers", Holder::Registers)];
        let scopes = kinds.map(|(name, holder)| {
            self.handles.push(Handle { frame: frame(arguments), holder });
            json!({ "name": name, "presentationHint": name.to_lowercase(), "variablesReference": self.handles.len(), "expensive": false })
        });
        json!({ "scopes": scopes })
    }

    fn handle(&self, arguments: &Json) -> anyhow::Result<Handle> {
        let index = arguments["variablesReference"].as_u64().and_then(|it| it.checked_sub(1));
        index
            .and_then(|it| self.handles.get(it as usize))
            .cloned()
            .context("there are no such variables, or the program has moved")
    }

    pub fn variables(&mut self, arguments: &Json) -> anyhow::Result<Json> {
        let (Handle { frame, holder }, scene) = (self.handle(arguments)?, self.debugger.scene());
        let (context, simulator) = (scene.context_of(frame), self.debugger.simulator());
        let members = match holder {
            Holder::Locals => context.local_items(),
            Holder::Globals => context.global_items(),
            Holder::Item(item) if arguments["filter"] == "named" && context.length(&item.value).is_some() => Vec::new(),
            Holder::Item(item) => {
                let first = arguments["start"].as_u64().unwrap_or(0);
                let end =
                    arguments["count"].as_u64().filter(|&it| it > 0).map_or(u64::MAX, |it| first.saturating_add(it));
                context.items_in(&item, first..end)
            }
            Holder::Registers => {
                let files = simulator.machine().files.iter_enumerated();
                let all = files.flat_map(|(id, file)| (0..file.size).map(move |index| Endpoint::Register(id, index)));
                let register = |it| json!({ "name": simulator.endpoint_name(it), "value": simulator.number(it).to_string(), "variablesReference": 0 });
                return Ok(json!({ "variables": all.map(register).collect::<Vec<_>>() }));
            }
        };
        let variable = |member: Item| {
            let name = member.name.clone();
            let mut answer = describe(&mut self.handles, &context, member, "value", style(arguments));
            answer["name"] = name.into();
            answer
        };
        Ok(json!({ "variables": members.into_iter().map(variable).collect::<Vec<_>>() }))
    }

    /// The frame and the expression of the variable that a request names.
    pub fn named(&self, arguments: &Json) -> anyhow::Result<(usize, String)> {
        let name = arguments["name"].as_str().context("the request has no `name`")?;
        if arguments["variablesReference"].is_null() {
            return Ok((frame(arguments), name.into()));
        }
        let Handle { frame, holder } = self.handle(arguments)?;
        let text = match holder {
            Holder::Locals => name.into(),
            Holder::Globals => format!("'::{name}'"),
            Holder::Registers => format!("'${name}'"),
            Holder::Item(parent) => child_path(&parent.path.context("another variable of its name hides it")?, name),
        };
        Ok((frame, text))
    }

    pub fn set_variable(&mut self, arguments: &Json) -> anyhow::Result<Json> {
        let (frame, text) = self.named(arguments)?;
        self.debugger.select(frame)?;
        self.debugger
            .assign(&format!("{text} = {}", arguments["value"].as_str().context("the request has no `value`")?))?;
        self.value(text, "value", arguments)
    }

    /// Only the client's console may assign, and not a hover or a watch.
    pub fn evaluate(&mut self, arguments: &Json) -> anyhow::Result<Json> {
        let mut text = arguments["expression"].as_str().context("the request has no `expression`")?;
        self.debugger.select(frame(arguments))?;
        if let Some(place) = assigned_place(text).filter(|_| arguments["context"] == "repl")
            && self.debugger.assign(text)?
        {
            text = place;
        }
        self.value(text.into(), "result", arguments)
    }

    fn value(&mut self, text: String, key: &str, arguments: &Json) -> anyhow::Result<Json> {
        let scene = self.debugger.scene();
        match scene.value_of(&text) {
            Ok(value) => {
                let item = Item { name: text.clone(), path: Some(text), value };
                Ok(describe(&mut self.handles, &scene.context(), item, key, style(arguments)))
            }
            Err(_) => Ok(json!({ key: scene.print(&text, None)?, "variablesReference": 0 })),
        }
    }
}
