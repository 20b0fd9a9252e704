//! The shared code through which tracked frames return.
//!
//! It walks from the returning frame, through any glue, to the script frame that called it. Its
//! branches come from the engine's `calls`: one for each type that can call each kind on the way.
//! Each branch is a region, such as `rectifier-from-ion`.

use indexmap::IndexMap;
use unwind_core::{
    KindId,
    jit::{Bits, Link},
};

use super::{Generator, code::Code, scene::Scene};
use crate::{
    codegen::{
        masm::{Address, Masm, Source, When},
        names::EXIT_STUB,
        plan::Header,
    },
    engine::{Hook, Role, Slot},
    yaml::Located,
};

/// The labels of one walk.
struct Walk {
    /// The code that steps from each kind, once a branch has asked for it.
    steps: IndexMap<KindId, String>,
    found_frame: String,
    found_entry: String,
}

impl Generator<'_> {
    pub fn exit_stub(&mut self, kind: KindId, popped: i32, symbol: String) {
        let plan = self.plan;
        // Frames of any depth arrive here, so the stub is described by one that is merely deep.
        let mut arriving = self.start(kind, String::new());
        let mut frame = plan.glue_frame(kind, Header::default());
        frame.depth += 16;
        self.prologue(&mut arriving, frame, &Hook::new());
        if !plan.enters_exit_stub_whole(kind) {
            arriving.pop_to(plan.header_depth(kind));
        }

        let mut asm = arriving.fork(symbol);
        self.keep_exit_books(&mut asm, kind);
        asm.begin("epilogue");
        asm.pop_frame();
        asm.ret(popped);
        asm.end("epilogue");
        self.add(Code::shared_glue(plan, EXIT_STUB, kind, asm));
    }

    /// Notes the script frame that a frame of `kind` is about to leave as the youngest.
    pub fn keep_exit_books(&mut self, asm: &mut Masm, kind: KindId) {
        let (shape, hooks) = (self.plan.shape(kind), &self.plan.engine.exit_stub);
        self.instrumented(asm, true, |this, asm| {
            asm.load(asm.roles.walked, Source::sum(asm.at(shape.offset(shape.address))));
            this.walk_to_script(
                asm,
                kind,
                &Scene::at(asm.roles.walked),
                (&hooks.on_frame, &hooks.on_entry),
            );
        });
    }

    /// Walks from the frame of kind `start` in the `walked` register. Runs the first of `hooks` at
    /// the next script frame, or the second at an entry frame.
    pub fn walk_to_script(
        &mut self,
        asm: &mut Masm,
        start: KindId,
        scene: &Scene,
        hooks: (&Hook, &Hook),
    ) {
        let pairs = self.plan.direct_calls();
        let steps = IndexMap::from([(start, asm.label())]);
        let (mut walk, done) =
            (Walk { steps, found_frame: asm.label(), found_entry: asm.label() }, asm.label());
        let mut next = 0;
        while let Some((&kind, label)) = walk.steps.get_index(next) {
            asm.bind(label);
            self.step(asm, kind, &self.callers_by_type(kind, pairs), &mut walk);
            next += 1;
        }
        asm.bind(&walk.found_entry);
        self.actions(asm, hooks.1, &Scene { frame: None, ..scene.clone() });
        asm.jump(done.as_str());
        asm.bind(&walk.found_frame);
        self.actions(
            asm,
            hooks.0,
            &Scene { return_address: Some(asm.roles.walked_word), ..scene.clone() },
        );
        asm.bind(&done);
    }

    /// One kind for each type that can call `kind`, in the order of the types.
    fn callers_by_type(&self, kind: KindId, pairs: &[(KindId, KindId)]) -> Vec<KindId> {
        let plan = self.plan;
        // A tracked frame may have been called in any tier that it could have moved from.
        let is_callee =
            |callee| callee == kind || plan.frame(kind).tracked && plan.frame(callee).tracked;
        let mut callers: Vec<_> =
            pairs.iter().filter(|pair| is_callee(pair.1)).map(|pair| pair.0).collect();
        let identity = |&caller: &KindId| plan.frame(caller).r#type.ok_or(caller);
        callers.sort_by_key(|caller| (identity(caller), *caller));
        callers.dedup_by_key(|caller| identity(caller));
        callers
    }

    fn step(&mut self, asm: &mut Masm, kind: KindId, callers: &[KindId], walk: &mut Walk) {
        let (plan, roles, engine) = (self.plan, asm.roles, self.plan.engine);
        let descriptor = plan.shape(kind).relative_to_address(&Slot::Descriptor);
        let Some((&last, tested)) = callers.split_last() else { return asm.trap() };
        if let Some(offset) =
            descriptor.filter(|_| !tested.is_empty() || plan.shape(kind).link == Link::Descriptor)
        {
            asm.load(roles.walked_word, Address::new(roles.walked, offset));
        }
        if !tested.is_empty() {
            let untyped = callers.iter().find(|&&caller| plan.frame(caller).r#type.is_none());
            let (Some(_), Some(Bits(low, high)), None) =
                (descriptor, engine.descriptor.r#type, untyped)
            else {
                let message = format!(
                    "the exit stub needs a `descriptor` in `{}`, and a `type` for each kind that calls it",
                    engine.name(kind)
                );
                return self.fail(&plan.frame(kind).origin, message);
            };
            asm.load(roles.a, roles.walked_word);
            asm.extract(roles.a, low, high);
        }
        for &caller in tested {
            let other = asm.label();
            asm.branch(
                roles.a,
                When::NotEqual,
                u64::from(plan.frame(caller).r#type.unwrap_or(0)),
                &other,
            );
            self.step_to(asm, kind, caller, walk);
            asm.bind(&other);
        }
        self.step_to(asm, kind, last, walk);
    }

    fn step_to(&mut self, asm: &mut Masm, kind: KindId, caller: KindId, walk: &mut Walk) {
        let (plan, roles, engine) = (self.plan, asm.roles, self.plan.engine);
        let region = format!(
            "{}-from-{}",
            if plan.frame(kind).tracked { "script" } else { engine.name(kind) },
            engine.name(caller)
        );
        let is_among =
            |names: &[Located<String>]| names.iter().any(|name| **name == engine.name(caller));
        asm.begin(&region);
        if plan.frame(caller).role.is_called_as_cpp() || is_among(&engine.exit_stub.ends_at) {
            asm.jump(walk.found_entry.as_str());
        } else if plan.frame(caller).role == Role::Script || is_among(&engine.exit_stub.stops_at) {
            let return_address =
                plan.shape(kind).relative_to_address(&Slot::ReturnAddress).unwrap_or(0);
            asm.load(roles.a, Address::new(roles.walked, return_address));
            self.follow_link(asm, kind, caller);
            asm.load(roles.walked_word, roles.a);
            asm.jump(walk.found_frame.as_str());
        } else {
            self.follow_link(asm, kind, caller);
            let label = walk.steps.entry(caller).or_insert_with(|| asm.label());
            asm.jump(label.as_str());
        }
        asm.end(&region);
    }

    /// Moves the `walked` register from a frame of `kind` to its `caller`.
    fn follow_link(&mut self, asm: &mut Masm, kind: KindId, caller: KindId) {
        let (plan, roles) = (self.plan, asm.roles);
        let (inner, outer) = (plan.shape(kind), plan.shape(caller));
        let size = plan.engine.descriptor.size.filter(|_| inner.words.contains(&Slot::Descriptor));
        match (inner.link, size, inner.relative_to_address(&Slot::SavedFp), outer.frame_pointer) {
            (Link::Descriptor, Some(Bits(low, high)), ..) => {
                asm.extract(roles.walked_word, low, high);
                asm.add(roles.walked, roles.walked_word);
                asm.offset(roles.walked, inner.header_size());
            }
            (Link::SavedFp, _, Some(saved), Some(points_at)) => {
                asm.load(roles.walked, Address::new(roles.walked, saved));
                asm.offset(roles.walked, outer.offset(outer.address) - outer.offset(points_at));
            }
            _ => {
                let (inner, outer) = (plan.engine.name(kind), plan.engine.name(caller));
                let message = format!(
                    "the exit stub cannot get from `{inner}` to `{outer}`: that needs a saved frame pointer, or a descriptor with a size"
                );
                self.fail(&plan.frame(kind).origin, message);
            }
        }
    }
}
