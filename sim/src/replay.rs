//! Answers from outside that cannot be asked for twice, kept so that the debugger can run the same cycles again.

use std::cell::Cell;

/// Nothing is kept until a position is first asked for, so a plain run takes no memory.
pub(crate) struct Replay<T> {
    answers: Vec<T>,
    next: usize,
    is_kept: Cell<bool>,
}

impl<T> Default for Replay<T> {
    fn default() -> Self {
        Self { answers: Vec::new(), next: 0, is_kept: Cell::new(false) }
    }
}

impl<T: Clone> Replay<T> {
    /// The answer that was given at this point before, or else a new one.
    pub fn once(&mut self, ask: impl FnOnce() -> T) -> T {
        if !self.is_kept.get() {
            return ask();
        } else if self.next == self.answers.len() {
            self.answers.push(ask());
        }
        self.next += 1;
        self.answers[self.next - 1].clone()
    }

    pub fn is_kept(&self) -> bool {
        self.is_kept.get()
    }

    pub fn position(&self) -> usize {
        self.is_kept.set(true);
        self.next
    }

    pub fn rewind(&mut self, position: usize) {
        self.next = position;
    }

    pub fn past(&self) -> &[T] {
        &self.answers[..self.next]
    }

    /// Takes away the answers that are yet to be given again.
    pub fn take_future(&mut self) -> Vec<T> {
        self.answers.split_off(self.next)
    }
}
