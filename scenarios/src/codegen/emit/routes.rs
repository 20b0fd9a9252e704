//! Works out the frames between a caller and its callee, and what each one pushes for the next.

use unwind_core::{KindId, jit::Bits};

use super::Generator;
use crate::{
    codegen::{
        masm::{Address, Masm, Source, Word},
        plan::{Call, Header, MISSING_ARGUMENT, Site},
    },
    engine::{Role, Slot},
    yaml::Origin,
};

/// One piece of glue.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Glue {
    pub kind: KindId,
    /// The rest of the call.
    pub call: Call,
    /// How many arguments its frame holds.
    pub count: u8,
    /// Its descriptor, if it pushes that itself.
    pub descriptor: u64,
}

/// The frame that makes one hop of a call.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub kind: KindId,
    /// How many of the call's arguments it holds. Without them, it has the value they come from.
    pub arguments: Option<u8>,
    /// Whether its kind's `before-call` hook runs. A bailout has its frame, but none of its code.
    pub keeps_books: bool,
}

/// What one frame does to call the next.
pub(super) struct Hop {
    pub kind: KindId,
    /// `None` if the next frame is the callee's.
    pub glue: Option<Glue>,
    pub header: Header,
    /// All that it pushes, highest first.
    pub words: Vec<Word>,
    /// How many of the first of those only keep the stack aligned, or leave Win64 its shadow space.
    pub padding: usize,
    /// The arguments that go in registers.
    pub in_registers: Vec<Word>,
    /// How many bytes of `words` the next frame pops.
    pub popped: i32,
    /// Whether it may return with sp anywhere.
    pub moves_stack: bool,
}

/// The label after the call that a piece of glue makes.
pub(super) fn return_label(glue: &str) -> String {
    format!("{glue}_return")
}

impl From<KindId> for Caller {
    fn from(kind: KindId) -> Self {
        Self { kind, arguments: None, keeps_books: true }
    }
}

impl Glue {
    pub fn header(&self) -> Header {
        Header { callee: Some(self.call.callee), args: self.call.args, descriptor: self.descriptor }
    }
}

impl Generator<'_> {
    /// [`Plan::route`], which leaves its error for later.
    pub fn route(
        &mut self,
        from: KindId,
        site: &Site,
        tier: KindId,
        osr: Option<usize>,
        origin: &Origin,
    ) -> Call {
        self.plan.route(from, site, tier, osr, origin).unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Call::direct(site, tier)
        })
    }

    /// The frame of `glue`, as the caller of the next.
    pub fn as_caller(&self, glue: &Glue) -> Caller {
        Caller {
            kind: glue.kind,
            arguments: self.plan.shape(glue.kind).takes_arguments.then_some(glue.count),
            keeps_books: true,
        }
    }

    /// The next hop of `call`, made with the frame as it is in `asm`.
    pub fn hop(&mut self, asm: &Masm, caller: Caller, call: &Call) -> Hop {
        let plan = self.plan;
        let (kind, rest) =
            call.via.split_first().map_or((call.tier, None), |(&kind, rest)| (kind, Some(rest)));
        let (frame, shape, params) = (plan.frame(kind), plan.shape(kind), plan[call.callee].params);
        let available = match plan.frame(caller.kind).role {
            Role::Rectifier => params,
            _ => caller.arguments.unwrap_or(call.args),
        };
        let count = match rest {
            Some(_) if shape.takes_arguments => available,
            Some(_) => 0,
            None if shape.takes_arguments && !frame.pops_arguments => available.max(params),
            None => params,
        };
        let argument = |index: u8| match caller.arguments {
            Some(held) if index < held => {
                Word::Copy(8 * (plan.shape(caller.kind).by_caller as i32 + i32::from(index)))
            }
            None if index < call.args => {
                Word::Value(Source::Sum(Address::new(asm.roles.value, i32::from(index) + 1)))
            }
            _ => Word::Value(MISSING_ARGUMENT.into()),
        };
        let arguments = (0..count).map(argument);
        let (on_stack, in_registers): (Vec<_>, Vec<_>) =
            arguments.partition(|_| shape.takes_arguments);

        let shadow = frame.role.is_called_as_cpp() && !plan.frame(caller.kind).role.is_cpp();
        let size = 8 * (on_stack.len() + shape.by_caller) as i32
            + if shadow { plan.shadow_space() } else { 0 };
        let phase = plan.shape(call.first_frame(plan)).phase;
        let padding = (plan.shape(caller.kind).phase - asm.depth() - size - phase).rem_euclid(16);
        let described = shape.words.contains(&Slot::Descriptor);
        let descriptor = if described {
            self.descriptor(caller.kind, kind, call.args, asm.depth() + padding + size)
        } else {
            0
        };
        let header = Header { callee: Some(call.callee), args: call.args, descriptor };

        let padding = (padding + size) as usize / 8 - on_stack.len() - shape.by_caller;
        let mut words = vec![Word::Unset; padding];
        words.extend(on_stack.into_iter().rev());
        words.extend(
            shape.words[..shape.by_caller].iter().map(|slot| plan.word(asm, kind, slot, header)),
        );
        let glue = rest.map(|rest| Glue {
            kind,
            call: Call { via: rest.to_vec(), ..call.clone() },
            count,
            descriptor: if shape.words[shape.by_caller..].contains(&Slot::Descriptor) {
                descriptor
            } else {
                0
            },
        });
        let (popped, moves_stack) = (plan.popped(kind, count), plan.moves_stack(call));
        Hop { kind, glue, header, words, padding, in_registers, popped, moves_stack }
    }

    /// The descriptor of a `callee` frame whose CFA is `depth` below its caller's.
    pub fn descriptor(&mut self, caller: KindId, callee: KindId, args: u8, depth: i32) -> u64 {
        let (engine, outer, inner) =
            (self.plan.engine, self.plan.shape(caller), self.plan.shape(callee));
        let header_end = inner.offset(inner.address) + inner.header_size() - depth;
        let format = *engine.descriptor;
        let fields = [
            ("type", format.r#type, engine.frame(caller).r#type.map(i32::from)),
            ("header-words", format.header_words, Some(inner.header_size() / 8)),
            ("size", format.size, Some(outer.offset(outer.address) - header_end)),
            (
                "argument-count",
                format.argument_count,
                inner.takes_arguments.then_some(args.into()).or(Some(0)),
            ),
        ];
        let mut descriptor = 0;
        for (name, bits, value) in fields {
            let Some(bits @ Bits(low, _)) = bits else { continue };
            match value
                .and_then(|value| u64::try_from(value).ok())
                .filter(|&value| value <= bits.mask())
            {
                Some(value) => descriptor |= value << low,
                None => {
                    let (outer, inner) = (engine.name(caller), engine.name(callee));
                    let message =
                        format!("`{outer}` has no {name} that fits in the descriptor of `{inner}`");
                    self.fail(&engine.frame(caller).origin, message);
                }
            }
        }
        descriptor
    }
}
