//! Tests of the public interface.

mod cache;
mod diagnostic;
mod files;
mod output_folder;
mod outputs;
mod xml;
