//! What is right or wrong with the unwind table of the frame at which a walk broke.

use serde::{Deserialize, Serialize};

/// How the system's unwind table for a frame compares with the truth.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TableDiagnosis {
    /// It leads to the true caller, so the fault is the unwinder's.
    Right,
    /// No table covers the frame.
    Missing,
    /// It cannot be read or applied.
    Unusable {
        /// Why not.
        reason: String,
    },
    /// It misplaces the caller's stack.
    WrongCfa {
        /// How far above the frame's stack pointer it puts the CFA. `None` if outside the stack.
        cfa: Option<i64>,
    },
    /// Its CFA is true, but the return address is not where it says.
    WrongReturnAddress,
    /// It does not say that the return address is signed.
    UndeclaredSignature,
    /// It finds the caller, but gives it a false value for a callee-saved register.
    WrongRegister {
        /// The register's name.
        register: String,
    },
    /// It is true of the memory as the program left it, but not as this sampler finds it.
    OutOfReach,
    /// It finds the place of the return address, and the program has put another there.
    Redirected,
    /// The frame is the first of a second stack, and the table neither says so nor leads to the tail.
    NoEnd,
    /// Its format cannot describe the frame, so no table in it could be right.
    BeyondFormat {
        /// What the format lacks.
        reason: String,
    },
}

impl TableDiagnosis {
    /// Whether another row in the table would put it right.
    pub(crate) fn calls_for_new_row(&self) -> bool {
        !matches!(self, Self::Right | Self::Redirected | Self::BeyondFormat { .. })
    }
}
