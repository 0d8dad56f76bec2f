//! The machine description: model, ADF files, validation and edits.
