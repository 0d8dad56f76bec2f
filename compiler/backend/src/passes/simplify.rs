//! Folds, removes dead code and merges blocks, in rounds, since each can expose more for the others.

use crate::tuning::passes::SIMPLIFY_ROUNDS;
use tram_ir::Function;
use tram_target::Target;

use super::{dead, fold, tidy};

pub(crate) fn run(function: &mut Function, target: &Target) {
    for _ in 0..SIMPLIFY_ROUNDS {
        fold::run(function, target);
        dead::remove(function, target);
        if !tidy::run(function) {
            break;
        }
    }
}
