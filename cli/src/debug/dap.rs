//! `tram debug --dap`: the library's debugger behind the Debug Adapter Protocol, for editors.
//!
//! A thread reads the requests, so that one can arrive while the program runs.

mod breakpoints;
mod variables;
mod wire;

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};

use anyhow::{Context, bail};
use clap::Parser;
use serde_json::{Value, json};
use tram_sim::{Debugger, Motion, Pause};
use tram_source::Stride;
use tram_support::{Diagnostic, Diagnostics};

use super::SessionArgs;
use crate::sim::explain;
use variables::Handle;
use wire::{Output, Request, event};

/// A machine has one thread.
const THREAD: u32 = 1;

/// Any request stops `continue` for a moment, since that can go on as if nothing had happened. A step cannot.
static HAS_REQUEST: AtomicBool = AtomicBool::new(false);
static MUST_PAUSE: AtomicBool = AtomicBool::new(false);

#[derive(Parser)]
#[command(name = "launch", no_binary_name = true)]
struct Launch {
    #[command(flatten)]
    session: SessionArgs,
}

struct Adapter {
    /// What the command line has named.
    given: SessionArgs,
    session: Option<Session>,
    /// What the client calls the first line, and the first column.
    first_line: u64,
    first_column: u64,
    /// The motion that is under way, and what to call its end.
    motion: Option<(Motion, &'static str)>,
    stops_on_entry: bool,
    output: Output,
}

struct Session {
    debugger: Debugger,
    /// What each `variablesReference` stands for, until the next motion.
    handles: Vec<Handle>,
    /// The breakpoints that each request has set, and that the next of its kind replaces.
    groups: HashMap<String, Vec<u32>>,
    first_line: u64,
}

pub fn serve(given: SessionArgs) -> anyhow::Result<()> {
    wire::open()?;
    let output = Output::new("stdout");
    let mut adapter =
        Adapter { given, session: None, first_line: 1, first_column: 1, motion: None, stops_on_entry: false, output };
    let requests = listen();
    loop {
        HAS_REQUEST.store(false, Ordering::SeqCst);
        let request = match (requests.try_recv().ok(), adapter.motion) {
            (Some(request), _) => request,
            (None, Some((motion, reason))) => {
                adapter.go(motion, reason)?;
                continue;
            }
            (None, None) => requests.recv()?,
        };
        let Some(request) = request? else { break };
        let outcome = adapter.answer(&request).map_err(|error| message(&error));
        let has_succeeded = outcome.is_ok();
        wire::respond(&request, outcome)?;
        match request.command.as_str() {
            "disconnect" => break,
            "terminate" => event("terminated", json!({}))?,
            "launch" | "attach" if has_succeeded => event("initialized", json!({}))?,
            "pause" => stopped("pause", json!({}))?,
            _ => {}
        }
    }
    Ok(adapter.session.map_or(Ok(()), |session| session.debugger.simulator().finish_devices())?)
}

fn listen() -> Receiver<anyhow::Result<Option<Request>>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let (mut input, mut is_last) = (io::stdin().lock(), false);
        while !is_last {
            let request = wire::read(&mut input);
            let command = request.as_ref().ok().and_then(Option::as_ref).map(|it| it.command.as_str());
            is_last = command.is_none();
            if command.is_none_or(|it| matches!(it, "pause" | "terminate" | "disconnect")) {
                MUST_PAUSE.store(true, Ordering::SeqCst);
            }
            is_last |= sender.send(request).is_err();
            HAS_REQUEST.store(true, Ordering::SeqCst);
        }
    });
    receiver
}

fn message(error: &anyhow::Error) -> String {
    match (error.downcast_ref::<Diagnostic>(), error.downcast_ref::<Diagnostics>()) {
        (Some(Diagnostic { message, remedy: Some(remedy), .. }), _) => format!("{message}; {remedy}"),
        (Some(problem), _) => problem.message.clone(),
        (_, Some(problems)) => problems.render(false),
        _ => format!("{error:#}"),
    }
}

fn stopped(reason: &str, mut body: Value) -> io::Result<()> {
    (body["reason"], body["threadId"], body["allThreadsStopped"]) = (reason.into(), THREAD.into(), true.into());
    event("stopped", body)
}

impl Adapter {
    fn answer(&mut self, Request { command, arguments, .. }: &Request) -> anyhow::Result<Value> {
        let by_line = arguments["granularity"] != "instruction";
        let motion = match command.as_str() {
            "initialize" => return Ok(self.initialise(arguments)),
            "launch" | "attach" => return self.launch(arguments).map(|()| json!({})),
            "threads" => return Ok(json!({ "threads": [{ "id": THREAD, "name": "main" }] })),
            "setExceptionBreakpoints" => return Ok(json!({ "breakpoints": [] })),
            "pause" | "terminate" | "disconnect" => {
                MUST_PAUSE.store(false, Ordering::SeqCst);
                self.motion = None;
                return Ok(json!({}));
            }
            "configurationDone" if self.stops_on_entry => (self.session()?.first_motion(), "entry"),
            "configurationDone" | "continue" => (Motion::CONTINUE, "step"),
            "reverseContinue" => (Motion::REVERSE, "step"),
            "next" | "stepIn" if !by_line => (Motion::Forward(1), "step"),
            "stepBack" if !by_line => (Motion::Backward(1), "step"),
            "next" => (Motion::NEXT, "step"),
            "stepIn" => (Motion::Step(Stride::Into), "step"),
            "stepOut" => (Motion::FINISH, "step"),
            "stepBack" => (Motion::StepBack(Stride::Over), "step"),
            _ => return self.ask(command, arguments),
        };
        self.session()?.debugger.select(0)?;
        self.motion = Some(motion);
        Ok(json!({ "allThreadsContinued": true }))
    }

    fn session(&mut self) -> anyhow::Result<&mut Session> {
        self.session.as_mut().context("no program has been launched")
    }

    fn ask(&mut self, command: &str, arguments: &Value) -> anyhow::Result<Value> {
        let column = self.first_column;
        match command {
            "setBreakpoints" | "setFunctionBreakpoints" | "setDataBreakpoints" => {
                self.session()?.set_breakpoints(command, arguments)
            }
            "dataBreakpointInfo" => self.session()?.watch_info(arguments),
            "stackTrace" => Ok(self.session()?.stack_trace(arguments, column)),
            "scopes" => Ok(self.session()?.scopes(arguments)),
            "variables" => self.session()?.variables(arguments),
            "setVariable" => self.session()?.set_variable(arguments),
            "evaluate" => self.session()?.evaluate(arguments),
            _ => bail!("tram does not support the request `{command}`"),
        }
    }

    fn initialise(&mut self, arguments: &Value) -> Value {
        [self.first_line, self.first_column] =
            ["linesStartAt1", "columnsStartAt1"].map(|key| (arguments[key] != false).into());
        json!({
            "supportsConfigurationDoneRequest": true,
            "supportsFunctionBreakpoints": true,
            "supportsConditionalBreakpoints": true,
            "supportsDataBreakpoints": true,
            "supportsEvaluateForHovers": true,
            "supportsSetVariable": true,
            "supportsStepBack": true,
            "supportsSteppingGranularity": true,
            "supportsTerminateRequest": true,
            "supportsValueFormattingOptions": true,
        })
    }

    /// The request is turned into a command line, so that it takes all that one does.
    fn launch(&mut self, arguments: &Value) -> anyhow::Result<()> {
        if let Some(folder) = arguments["cwd"].as_str() {
            std::env::set_current_dir(folder).with_context(|| format!("cannot go to {folder}"))?;
        }
        let list = |key: &str| {
            arguments[key].as_array().into_iter().flatten().map(|it| it.as_str().map_or(it.to_string(), String::from))
        };
        let errors = Box::new(Output::new("stderr"));
        let (debugger, _) = match (arguments["program"].as_str(), self.given.program.is_given()) {
            (_, true) => self.given.start(&[], false, Some(errors))?,
            (Some(program), false) => {
                let options = [("machine", "adf"), ("isa", "isa")].into_iter();
                let named =
                    options.filter_map(|(key, option)| Some(format!("--{option}={}", arguments[key].as_str()?)));
                let words =
                    named.chain([program.into()]).chain(list("options")).chain(["--".into()]).chain(list("args"));
                Launch::try_parse_from(words)?.session.start(&[], false, Some(errors))?
            }
            (None, false) => bail!("`launch` needs `program`, and `machine` or `isa`"),
        };
        self.stops_on_entry = arguments["stopOnEntry"] == true;
        self.session =
            Some(Session { debugger, handles: Vec::new(), groups: HashMap::new(), first_line: self.first_line });
        Ok(())
    }

    fn go(&mut self, motion: Motion, reason: &str) -> anyhow::Result<()> {
        let session = self.session.as_mut().context("no program has been launched")?;
        session.handles.clear();
        let cancel = if motion == Motion::CONTINUE { &HAS_REQUEST } else { &MUST_PAUSE };
        let pause = session.debugger.go(motion, &mut self.output, cancel);
        self.motion = self.motion.filter(|_| matches!(pause, Pause::Cancelled));
        match pause {
            Pause::Cancelled => {}
            Pause::Breakpoint(number) if let Some(breakpoint) = session.debugger.breakpoints().get(&number) => {
                let reason = if breakpoint.is_watch() { "data breakpoint" } else { "breakpoint" };
                let mut body = json!({ "hitBreakpointIds": [number] });
                if let Some(problem) = session.debugger.condition_problem(number) {
                    body["text"] = format!("the condition cannot be tested here: {}", problem.message).into();
                }
                stopped(reason, body)?
            }
            Pause::Fault(fault) => stopped("exception", json!({ "text": format!("{:#}", explain(fault)) }))?,
            Pause::Finished => {
                event("exited", json!({ "exitCode": session.debugger.simulator().exit_code().unwrap_or(0) }))?;
                event("terminated", json!({}))?
            }
            Pause::Start => stopped("entry", json!({}))?,
            _ => stopped(reason, json!({}))?,
        }
        Ok(())
    }
}

impl Session {
    /// To the start of `main`, if there is one.
    fn first_motion(&mut self) -> Motion {
        if self.debugger.break_at_main().is_ok() { Motion::CONTINUE } else { Motion::GoTo(0) }
    }
}
