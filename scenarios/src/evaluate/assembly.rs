//! Decides whether a function in assembly can change what is predicted.

use super::tiers::Tiers;
use crate::{
    assembler::may_name,
    schema::{Chain, Step},
};

/// Whether the function at `start`, or any that it might reach, has marks, is a script, or takes a
/// step that other functions can notice. Assembly might reach each function whose name it holds.
pub(super) fn has_effects(chain: &Chain, tiers: &Tiers, start: usize) -> bool {
    let mut seen = vec![false; chain.functions.len()];
    let mut pending = vec![start];
    while let Some(index) = pending.pop() {
        if std::mem::replace(&mut seen[index], true) {
            continue;
        }
        let function = &chain.functions[index];
        if let Some(text) = &function.asm {
            if text.contains(".mark_") {
                return true;
            }
            let names = chain.functions.keys().enumerate();
            pending.extend(names.filter(|(_, name)| may_name(text, name)).map(|(index, _)| index));
            continue;
        }
        if tiers.declared(function).is_ok_and(|tier| tiers[tier].is_script) {
            return true;
        }
        for step in function.all_steps() {
            if matches!(
                **step,
                Step::Throw | Step::Resume(_) | Step::Invalidate(_) | Step::Discard(_)
            ) {
                return true;
            }
            pending.extend(step.function().and_then(|name| chain.functions.get_index_of(name)));
        }
    }
    false
}
