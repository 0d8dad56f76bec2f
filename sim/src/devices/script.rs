//! A script of values: for each offset of a device, what its loads give and what its stores must have, in order.
//!
//! ```text
//! wait 2                 # for the lines below
//! read  0x4  0*3 1*      # three times 0, and then 1 for ever
//! write 0x0  72 105 any
//! ```

use std::collections::BTreeMap;

use tram_support::{Diagnostic, Source, Span, parse_size};

use super::Exchange;
use super::spec::parse_waits;
use crate::step::mask;

pub(super) struct Script {
    /// By whether they are for stores, and by offset.
    queues: BTreeMap<(bool, u64), Queue>,
}

#[derive(Default)]
struct Queue {
    runs: Vec<Run>,
    /// The run at hand, and how much of it is used up.
    position: (usize, u64),
}

struct Run {
    /// None stands for any.
    value: Option<i128>,
    /// None stands for ever.
    count: Option<u64>,
    waits: Option<u32>,
    span: Span,
}

fn error(span: Span, message: impl Into<String>, remedy: &str) -> Diagnostic {
    Diagnostic::error("device-script", message).with_label(span, "").with_remedy(remedy)
}

/// Decimal, `0x` or `0b`.
fn number(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase().replace('_', "");
    let marked = [("0x", 16), ("0b", 2)].into_iter().find_map(|(mark, radix)| Some((text.strip_prefix(mark)?, radix)));
    let (digits, radix) = marked.unwrap_or((&text, 10));
    u64::from_str_radix(digits, radix).ok()
}

impl Run {
    fn parse(span: Span, is_store: bool, waits: Option<u32>) -> Result<Self, Diagnostic> {
        let bad = || {
            let remedy = "write a number, N*COUNT, or N* for ever, with spaces between; a store may also be `any`";
            error(span.clone(), format!("`{}` is not a value", span.text()), remedy)
        };
        let (value, count) = span.text().split_once('*').unwrap_or((span.text(), "1"));
        let value = match value.strip_prefix('-') {
            _ if is_store && value.eq_ignore_ascii_case("any") => None,
            Some(digits) => Some(-i128::from(number(digits).ok_or_else(bad)?)),
            None => Some(number(value).ok_or_else(bad)?.into()),
        };
        let count =
            (!count.is_empty()).then(|| number(count).filter(|&count| count > 0).ok_or_else(bad)).transpose()?;
        Ok(Self { value, count, waits, span })
    }

    fn place(&self) -> String {
        format!("{}:{}", self.span.source().name(), self.span.line())
    }
}

impl Script {
    /// `size` is that of the device's range.
    pub fn parse(source: &Source, size: u64) -> Result<Self, Diagnostic> {
        const FORMS: &str = "a line is `read OFFSET VALUE…`, `write OFFSET VALUE…` or `wait CYCLES`";
        let (mut queues, mut waits) = (BTreeMap::<_, Queue>::new(), None);
        for line in source.text().split(['\n', '\r']) {
            let span = |word: &str| {
                let start = word.as_ptr().addr() - source.text().as_ptr().addr();
                source.span(start..start + word.len())
            };
            let words: Vec<_> = line.split('#').next().unwrap_or_default().split_whitespace().collect();
            let Some((&command, operands)) = words.split_first() else { continue };
            let (is_store, offset, values) = match (command.to_ascii_lowercase().as_str(), operands) {
                ("wait", [count]) => {
                    waits = Some(parse_waits(count).map_err(|message| error(span(count), message, FORMS))?);
                    continue;
                }
                (name @ ("read" | "write"), [offset, values @ ..]) if !values.is_empty() => {
                    (name == "write", offset, values)
                }
                ("wait" | "read" | "write", _) => {
                    return Err(error(span(command), format!("`{command}` has the wrong number of operands"), FORMS));
                }
                _ => return Err(error(span(command), format!("there is no command `{command}`"), FORMS)),
            };
            let offset = parse_size(offset).filter(|&offset| offset < size).ok_or_else(|| {
                let message = format!("`{offset}` is no offset within a range of {size}");
                error(span(offset), message, "count offsets from the device's first address")
            })?;
            let runs = &mut queues.entry((is_store, offset)).or_default().runs;
            for value in values {
                if runs.last().is_some_and(|run| run.count.is_none()) {
                    let message = "this is never reached, since the value before it repeats for ever";
                    return Err(error(span(value), message, "give that one a count"));
                }
                runs.push(Run::parse(span(value), is_store, waits)?);
            }
        }
        Ok(Self { queues })
    }

    pub fn exchange(&mut self, exchange: &mut Exchange) -> Result<(), String> {
        let Exchange { is_store, offset, bits, .. } = *exchange;
        let verb = if is_store { "write" } else { "read" };
        let Some(Queue { runs, position: (index, used) }) = self.queues.get_mut(&(is_store, offset)) else {
            return Err(format!("the script has no `{verb} {offset:#x}`"));
        };
        let Some(run) = runs.get(*index) else {
            let last = runs[runs.len() - 1].place();
            return Err(format!("the script's values for `{verb} {offset:#x}` have run out, at {last}"));
        };
        if let Some(value) = run.value {
            let (text, cut) = (run.span.text(), value as u64 & mask(bits));
            if !(-(1 << (bits - 1))..1 << bits).contains(&value) {
                return Err(format!("`{text}` at {} does not fit an access of {bits} bits", run.place()));
            } else if is_store && exchange.value != cut {
                return Err(format!("the value is {:#x}, but {} expects {cut:#x}", exchange.value, run.place()));
            }
            exchange.value = cut;
        }
        exchange.waits = run.waits.unwrap_or(exchange.waits);
        (*index, *used) = if run.count == Some(*used + 1) { (*index + 1, 0) } else { (*index, *used + 1) };
        Ok(())
    }

    /// Fails if a store is still expected.
    pub fn check_finished(&self) -> Result<(), Diagnostic> {
        let stores = self.queues.iter().filter(|((is_store, _), _)| *is_store);
        let mut next = stores.filter_map(|(_, queue)| queue.runs.get(queue.position.0));
        next.find(|run| run.count.is_some()).map_or(Ok(()), |run| {
            let message = "the program has ended without a store that the script expects";
            Err(error(run.span.clone(), message, "correct the program, or the script"))
        })
    }

    pub fn positions(&self) -> Vec<(usize, u64)> {
        self.queues.values().map(|queue| queue.position).collect()
    }

    pub fn rewind(&mut self, positions: &[(usize, u64)]) {
        self.queues.values_mut().zip(positions).for_each(|(queue, &position)| queue.position = position);
    }
}
