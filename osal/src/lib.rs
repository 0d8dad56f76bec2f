//! Operations: .opp files, the DAG language, evaluation and behaviour plugins.
