//! What the table formats share: the rule for one address, and the walk that applies rules.

mod cache;
mod cursor;
mod expression;
mod fields;
mod refusal;
mod rule;
mod shortcut;
mod walker;

pub(super) use expression::Expression;
pub(super) use fields::{Fault, bits, read, read_u16, read_u32};
pub(super) use refusal::refusal;
pub(super) use rule::{Base, Rule, VG, Value};
pub(super) use walker::{Format, Walker, unwind_by_walker};
