//! The trigger decision on an event.

use super::Reconstruction;
use crate::records::DecisionRecord;

/// The trigger decision on an event. Trigger lines are identified by their indices in
/// `selections.lines`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision(pub(super) DecisionRecord);

impl Decision {
    /// Returns whether any line has accepted the event.
    pub fn is_accepted(&self) -> bool {
        self.0.accepted != 0
    }

    /// Returns whether the event has passed the global event cut, `selections.max_cells`. If it has
    /// not, no line was evaluated.
    pub fn passes_global_cut(&self) -> bool {
        self.0.passes_global_cut != 0
    }

    /// Returns the indices of the lines whose cuts the event has passed.
    pub fn fired(&self) -> impl Iterator<Item = usize> + use<> {
        set_bits(self.0.fired)
    }

    /// Returns the indices of the lines that have fired and whose prescales have let the event
    /// through.
    pub fn accepted_by(&self) -> impl Iterator<Item = usize> + use<> {
        set_bits(self.0.accepted)
    }
}

fn set_bits(bits: u64) -> impl Iterator<Item = usize> {
    (0..(u64::BITS - bits.leading_zeros()) as usize).filter(move |bit| bits >> bit & 1 == 1)
}

impl Reconstruction {
    /// Returns the trigger decision, or `None` if the selections did not run.
    pub fn decision(&self) -> Option<Decision> {
        self.decision.map(Decision)
    }
}
