//! Generates the LLVM backend plugin for an operation set.
