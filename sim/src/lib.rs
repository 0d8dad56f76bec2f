//! Cycle-exact interpreter, JIT, profiler and debugger.
