//! The passes that a user can skip or look at.

use std::fmt;
use std::str::FromStr;

use tram_support::Diagnostic;

macro_rules! passes {
    ($($pass:ident $name:literal $purpose:literal,)*) => {
        /// A step of the compilation. The order is that in which they run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Pass {
            $(#[doc = $purpose] $pass,)*
        }

        impl Pass {
            /// Every pass, in order.
            pub const ALL: &[Self] = &[$(Self::$pass),*];

            /// What the command line calls it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$pass => $name,)*
                }
            }

            /// What it does, as the rest of a sentence.
            pub fn purpose(self) -> &'static str {
                match self {
                    $(Self::$pass => $purpose,)*
                }
            }
        }
    };
}

passes! {
    Inline "inline" "lets LLVM inline calls at a cost in size",
    Unroll "unroll" "unrolls loops: short ones wholly, and others where a trial schedule shows a gain",
    Vectorise "vectorise" "uses the machine's vector operations for loops and for like statements",
    LlvmAliases "llvm-aliases" "keeps what LLVM knows of the variable and the type of each access",
    Simplify "simplify" "folds constants and conditions, merges blocks and removes dead code",
    Fuse "fuse" "finds the machine's compound operations in any equivalent code, and keeps those that pay",
    PointsTo "points-to" "finds the variables that each address can point into",
    IfConvert "if-convert" "replaces short branches by guards",
    DuplicateTails "duplicate-tails" "copies a small block into those that jump to it",
    Reassociate "reassociate" "reorders sums and bitwise chains so that late operands come last",
    Pipeline "pipeline" "overlaps the iterations of a loop, where a trial schedule shows a gain",
    HardwareLoops "hardware-loops" "lets the control unit repeat a counted loop",
    ShortOffsets "short-offsets" "rewrites sums so that their constants fit short immediates",
    HoistConstants "hoist-constants" "offers a loop's costly constants a register",
    Superblocks "superblocks" "schedules across the side exits of likely paths",
    CallRegisters "call-registers" "keeps values across a call in registers that the callee leaves alone",
    ShareOperands "share-operands" "leaves an operand in its port for the next operation, and swaps operands to that end",
    Search "search" "tries many schedules for hot code",
    FillSlots "fill-slots" "copies the first instructions of a jump's target into its delay slots",
}

impl FromStr for Pass {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        Self::ALL.iter().copied().find(|pass| pass.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|pass| pass.name()).collect();
            Diagnostic::error("pass-unknown", format!("there is no pass named `{name}`"))
                .with_remedy(format!("the passes are {}", names.join(", ")))
        })
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
