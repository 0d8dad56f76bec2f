//! The requests that set breakpoints. Each replaces all of its kind, or of its file.

use anyhow::Context;
use serde_json::{Value, json};

use super::{Session, message};

impl Session {
    pub fn set_breakpoints(&mut self, command: &str, arguments: &Value) -> anyhow::Result<Value> {
        let path = arguments["source"]["path"].as_str().or(arguments["source"]["name"].as_str()).unwrap_or_default();
        let group = format!("{command} {path}");
        self.debugger.remove(&self.groups.remove(&group).unwrap_or_default())?;
        let lines =
            || arguments["lines"].as_array().into_iter().flatten().map(|line| json!({ "line": line })).collect();
        let mut answers = Vec::new();
        for wanted in arguments["breakpoints"].as_array().cloned().unwrap_or_else(lines) {
            answers.push(match self.set_breakpoint(path, &wanted) {
                Ok(number) => {
                    self.groups.entry(group.clone()).or_default().push(number);
                    let mut answer = json!({ "id": number, "verified": true });
                    if let Some(location) = self.debugger.breakpoints()[&number].location(self.debugger.simulator()) {
                        (answer["source"], answer["line"]) = (self.source(location), self.line(location).into());
                    }
                    answer
                }
                Err(error) => json!({ "verified": false, "message": message(&error) }),
            });
        }
        Ok(json!({ "breakpoints": answers }))
    }

    fn set_breakpoint(&mut self, path: &str, wanted: &Value) -> anyhow::Result<u32> {
        let breakpoint = match (wanted["line"].as_u64(), wanted["name"].as_str(), wanted["dataId"].as_str()) {
            (Some(line), ..) => {
                self.debugger.find_place(&format!("{path}:{}", line.saturating_add(1 - self.first_line)))?
            }
            (_, Some(name), _) => self.debugger.find_place(name)?,
            (.., id) => {
                let (frame, text) =
                    id.and_then(|it| it.split_once(' ')).context("a breakpoint needs a line, a name or a data id")?;
                self.debugger.select(frame.parse()?)?;
                self.debugger.find_watch(text)?
            }
        };
        Ok(self.debugger.add_if(breakpoint, wanted["condition"].as_str().filter(|it| !it.trim().is_empty()))?)
    }

    /// A data id is a frame and an expression.
    pub fn watch_info(&mut self, arguments: &Value) -> anyhow::Result<Value> {
        let (frame, text) = self.named(arguments)?;
        self.debugger.select(frame)?;
        Ok(match self.debugger.find_watch(&text) {
            Ok(_) => json!({ "dataId": format!("{frame} {text}"), "description": text, "accessTypes": ["write"] }),
            Err(problem) => json!({ "dataId": null, "description": problem.message }),
        })
    }
}
