//! Where a step by the source ends. The rules are the same forwards and backwards.

use rustc_hash::FxHashSet;

use crate::{Frame, FrameId, Location, MarkKind, SourceInfo, View};

/// A kind of step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// To the start of a line in any function.
    Into,
    /// To the start of a line in this frame, or in one that has called it.
    Over,
    /// To any point of a frame that has called this one.
    Out,
}

/// The end of one step.
#[derive(Clone, Debug)]
pub struct Goal {
    stride: Stride,
    /// The frames in which it may end.
    frames: FxHashSet<FrameId>,
    start: Option<(FrameId, Location)>,
}

impl Goal {
    /// For a step from the frame with this index.
    pub fn new(stride: Stride, frames: &[Frame], frame: usize) -> Self {
        let outer = frames.iter().skip(frame + usize::from(stride == Stride::Out));
        let start = frames.get(frame).and_then(|it| Some((it.id, it.location?)));
        // Before `main`, no frame has lines to step over.
        let stride =
            if stride == Stride::Over && outer.clone().all(|it| it.id.born.is_none()) { Stride::Into } else { stride };
        Self { stride, frames: outer.map(|it| it.id).collect(), start }
    }

    /// Whether the step ends at this view.
    pub fn is_at(&self, view: &View, info: &SourceInfo) -> bool {
        let (mark, frame) = (&info.marks[view.mark], view.frame(info));
        let starts_line = match mark.kind {
            MarkKind::First | MarkKind::Line => true,
            MarkKind::Again => self.start != Some((frame, mark.at)),
            MarkKind::Within | MarkKind::Call => false,
        };
        match self.stride {
            Stride::Into => starts_line,
            Stride::Over => starts_line && self.frames.contains(&frame),
            Stride::Out => self.frames.contains(&frame),
        }
    }
}
