//! The protocol's messages on standard input and output.

use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::os::fd::AsFd;
use std::sync::Mutex;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

/// No header and no request is longer.
const LONGEST_LINE: u64 = 1 << 10;
const LONGEST_MESSAGE: usize = 1 << 24;

#[derive(Deserialize)]
pub struct Request {
    pub seq: u64,
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

/// The next request, or nothing once the client has gone.
pub fn read(input: &mut impl BufRead) -> anyhow::Result<Option<Request>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.by_ref().take(LONGEST_LINE).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None if line.trim().is_empty() && length.is_none() => {}
            None => break,
        }
    }
    let length = length.context("a message of the Debug Adapter Protocol must start with `Content-Length: N`")?;
    ensure!(length <= LONGEST_MESSAGE, "a message has more than {LONGEST_MESSAGE} bytes");
    let mut body = vec![0; length];
    input.read_exact(&mut body).context("a message ends early")?;
    serde_json::from_slice(&body).context("a message is no request")
}

/// What standard output was, and the number of messages sent there.
static CLIENT: Mutex<Option<(File, u64)>> = Mutex::new(None);

/// Keeps standard output for the protocol alone. What a plugin prints past the simulator, as `printf` and
/// `FINALIZE_STATE` do, goes to standard error from now on.
pub fn open() -> io::Result<()> {
    *CLIENT.lock().unwrap() = Some((io::stdout().as_fd().try_clone_to_owned()?.into(), 0));
    // SAFETY: both descriptors are open, and stay so.
    if unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

fn send(mut message: Value) -> io::Result<()> {
    let mut client = CLIENT.lock().unwrap();
    let (out, sent) = client.as_mut().expect("the adapter opens the wire first");
    *sent += 1;
    message["seq"] = (*sent).into();
    let text = message.to_string();
    out.write_all(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes())
}

pub fn event(name: &str, body: Value) -> io::Result<()> {
    send(json!({ "type": "event", "event": name, "body": body }))
}

pub fn respond(request: &Request, outcome: Result<Value, String>) -> io::Result<()> {
    let mut response = json!({ "type": "response", "request_seq": request.seq, "command": request.command });
    response["success"] = outcome.is_ok().into();
    match outcome {
        Ok(body) => response["body"] = body,
        Err(message) => response["message"] = message.into(),
    }
    send(response)
}

/// What the program prints, as events of this category.
pub struct Output {
    category: &'static str,
    /// The start of a character that is not yet whole.
    pending: Vec<u8>,
}

impl Output {
    pub fn new(category: &'static str) -> Self {
        Self { category, pending: Vec::new() }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend(bytes);
        let cut = str::from_utf8(&self.pending).err().filter(|error| error.error_len().is_none());
        let whole: Vec<_> = self.pending.drain(..cut.map_or(self.pending.len(), |it| it.valid_up_to())).collect();
        if !whole.is_empty() {
            event("output", json!({ "category": self.category, "output": String::from_utf8_lossy(&whole) }))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
