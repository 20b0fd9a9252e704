//! Tiers that run every script in one body of code.
//!
//! A script's bytecode is a list of handler addresses. Scripts share a handler wherever their ops
//! are equal, and the code table cannot tell from the pc which script is running.

use stepwind_emu::program::{Mark, Operand};
use unwind_core::KindId;

use super::{
    Generator, Job,
    code::{Code, Entry},
    data::{self, Datum},
    place::Body,
};
use crate::{
    codegen::{
        masm::{Address, Masm},
        plan::{FunctionId, Op},
    },
    engine::{Hook, Role, Slot},
};

/// What makes two handlers the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum HandlerKey {
    /// An op whose code is the same in any script.
    Shared(KindId, Op),
    /// A return, which depends on whether this is a generator and on how much it pops.
    Return(KindId, bool, i32),
    /// The op at this index of this script.
    Own(KindId, FunctionId, usize),
}

fn next_label(interpreter: &str) -> String {
    format!("{interpreter}_next")
}

fn dispatch_label(interpreter: &str) -> String {
    format!("{interpreter}_dispatch")
}

impl Generator<'_> {
    /// The prologue and the dispatch loop. Handlers are added as bytecode needs them.
    pub fn interpreter(&mut self, kind: KindId, symbol: String) {
        let (plan, mut asm) = (self.plan, self.start(kind, symbol));
        let (frame, roles) = (plan.frame(kind), asm.roles);
        asm.mark(Mark::PushScript {
            script: Operand::Register(roles.callee),
            tier: kind,
            inlined: false,
        });
        let script = match plan
            .shape(kind)
            .offset_of(&Slot::CalleeToken)
            .filter(|_| frame.role == Role::Script)
        {
            Some(token) => {
                self.prologue(&mut asm, plan.shared_frame(kind), &frame.enter);
                self.note_whole(&mut asm, kind);
                asm.mark(Mark::Settle);
                asm.load(roles.a, asm.at(token));
                roles.a
            }
            // The C++ interpreter's bookkeeping names the script, so it is each script's first op.
            None => {
                self.prologue(&mut asm, plan.shared_frame(kind), &Hook::new());
                if frame.one_frame {
                    asm.store(self.link_local(&asm, kind), 0);
                }
                roles.callee
            }
        };
        let pc = asm.at(plan.local(kind, plan.bytecode_local()));
        asm.load(roles.a, Address::new(script, data::bytecode(kind)));
        asm.store(pc, roles.a);

        asm.begin("dispatch");
        asm.bind(&next_label(&asm.symbol));
        asm.load(roles.a, pc);
        asm.bind(&dispatch_label(&asm.symbol));
        asm.load(roles.b, Address::new(roles.a, 0));
        asm.offset(roles.a, 8);
        asm.store(pc, roles.a);
        asm.jump(roles.b);
        asm.end("dispatch");
        let code = Code::new(plan, plan.engine.name(kind).into(), kind, asm);
        self.add(Code { entry: Entry::Interpreter, ..code });
    }

    /// Continues with the bytecode that register `a` points at.
    pub fn dispatch_from_register(&mut self, asm: &mut Masm, kind: KindId) {
        asm.jump(dispatch_label(&self.request(Job::Interpreter(kind))));
    }

    pub fn bytecode(&mut self, function: FunctionId, kind: KindId, label: &str) {
        let mut body = self.body(function, kind, 0);
        let mut words = Vec::new();
        self.append(function, kind, |this, asm| {
            for index in 0..this.reachable_lines(function, kind).len() {
                body.level.index = index;
                let handler = this.handler_key(function, kind, index).map(|key| {
                    this.handlers.get(&key).cloned().unwrap_or_else(|| {
                        let handler = this.handler(asm, &mut body);
                        this.handlers.insert(key, handler.clone());
                        handler
                    })
                });
                words.push((body.level.label(index), handler.map(Datum::Label)));
            }
        });
        self.data.define(label, []);
        words.into_iter().for_each(|(label, handler)| self.data.define(&label, handler));
    }

    /// `None` for an op that does nothing in this tier.
    fn handler_key(&self, function: FunctionId, kind: KindId, index: usize) -> Option<HandlerKey> {
        let (plan, routine) = (self.plan, &self.plan[function]);
        let is_cpp = plan.frame(kind).role.is_cpp();
        let op = &routine.lines[index].op;
        let is_shared = match op {
            Op::Enter if !is_cpp => return None,
            Op::OpenTry(_) | Op::CloseTry if is_cpp => return None,
            Op::Bailout => return None,
            Op::Osr(to) if !plan.has_osr(kind, *to) => return None,
            Op::Return => {
                return Some(HandlerKey::Return(
                    kind,
                    routine.is_generator,
                    plan.popped(kind, routine.params),
                ));
            }
            Op::Call(site) => !(is_cpp && plan[site.callee].throws),
            Op::Work
            | Op::Absorb
            | Op::AbsorbZero
            | Op::Reload
            | Op::SetCounter { .. }
            | Op::CloseTry
            | Op::Raise
            | Op::Rethrow => true,
            _ => false,
        };
        Some(if is_shared {
            HandlerKey::Shared(kind, op.clone())
        } else {
            HandlerKey::Own(kind, function, index)
        })
    }

    fn handler(&mut self, asm: &mut Masm, body: &mut Body) -> String {
        let label = asm.label();
        asm.bind(&label);
        self.op(asm, body);
        match self.plan[body.level.function].lines[body.level.index].op {
            Op::Return | Op::Jump(_) | Op::TailCall(_) => {}
            // An exception lands with the bytecode pointer still at the call that threw.
            Op::Catch => self.go_to(asm, body, body.level.index + 1),
            _ => asm.jump(next_label(&asm.symbol)),
        }
        label
    }
}
