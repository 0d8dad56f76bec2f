//! Tests of the public interface.

mod cache;
mod diagnostic;
mod files;
mod xml;
