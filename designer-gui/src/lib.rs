//! The processor designer.
