//! The addresses that an instruction reads or writes. Unicorn tells only the page of a fault.

use unwind_core::Os;

use super::{Instruction, decode::number};
use crate::{
    model::PAGE,
    tracee::{Tracee, unicorn::Machine},
};

/// No one access is wider.
const WIDEST: u64 = 512;

impl Instruction {
    /// The first address in `page` that it would touch, if it ran at `pc`.
    pub(crate) fn address_in(&self, page: u64, pc: u64, machine: &Machine) -> u64 {
        let next = pc.wrapping_add(self.length.into());
        let mut parts = self.operands.split(['[', ']']);
        let mut all = Vec::new();
        while let (Some(before), Some(inside)) = (parts.next(), parts.next()) {
            let system = [("fs:", Os::Linux), ("gs:", Os::Windows)];
            let system = system.into_iter().find(|(prefix, _)| before.ends_with(prefix));
            let base = system.and_then(|(_, os)| machine.thread_pointer(os).ok()).unwrap_or(0);
            all.extend(evaluate(inside, next, machine).map(|offset| base.wrapping_add(offset)));
        }
        match self.operation() {
            "push" | "pushfq" | "call" => all.push(machine.sp().wrapping_sub(8)),
            "pop" | "popfq" | "ret" => all.push(machine.sp()),
            _ => {}
        }
        let reaches =
            |address: &u64| address.wrapping_add(WIDEST).wrapping_sub(page) < PAGE + WIDEST;
        all.into_iter().find(reaches).map_or(page, |address| address.max(page))
    }
}

/// `rax + rbx*8 - 0x10`, or `x0, w1, sxtw #2`.
fn evaluate(text: &str, next: u64, machine: &Machine) -> Option<u64> {
    let value = |word: &str| {
        let word = word.trim_start_matches('#');
        let register = |name: &str| Some(machine.register(machine.arch().register(name)?));
        match word.split_at_checked(1)? {
            ("-", digits) => number(digits).map(u64::wrapping_neg),
            ("w", index) => register(&format!("x{index}")).map(|value| value & 0xffff_ffff),
            _ if word == "rip" => Some(next),
            _ => number(word).or_else(|| register(word)),
        }
    };
    let mut terms: Vec<u64> = Vec::new();
    for term in text.replace(" - ", " + -").split(['+', ',']).map(str::trim) {
        let (first, amount) = term.split_once([' ', '*']).unwrap_or((term, "0"));
        let term = match first {
            "lsl" | "uxtw" | "sxtx" => terms.pop()? << (value(amount)? & 63),
            "sxtw" => (i64::from(terms.pop()? as i32) << (value(amount)? & 63)) as u64,
            _ => value(first)?.wrapping_mul(value(amount)?.max(1)),
        };
        terms.push(term);
    }
    Some(terms.into_iter().fold(0, u64::wrapping_add))
}
