//! The runtime's own C++ functions, which do the steps that JIT code cannot do by itself.

use unwind_core::jit::Field;

use super::{
    Generator,
    code::Discard,
    data::{self, Datum},
    scene::Scene,
};
use crate::{
    codegen::{
        masm::{Address, Masm, When},
        plan::{FunctionId, Service},
    },
    engine::Hook,
};

impl Generator<'_> {
    pub fn serve(&mut self, asm: &mut Masm, service: Service) {
        match service {
            Service::Throw => set(asm, data::PENDING),
            Service::Bailout => asm.nop(),
            Service::FindHandler => self.jump_to_handler(asm),
            Service::Invalidate(function) => self.invalidate(asm, function),
            Service::StartProfiler => self.start_profiler(asm),
            Service::Discard(function) => self.discard(asm, function),
        }
    }

    /// No return address changes: the code that each call returns to is overwritten.
    fn invalidate(&mut self, asm: &mut Masm, function: FunctionId) {
        set(asm, &data::invalidated(function));
        if let Some(lower) = self
            .plan
            .replacement(function, self.plan[function].kind)
            .filter(|_| !self.plan[function].is_generator)
        {
            let record = asm.global(&data::record(function));
            asm.store(record.plus(data::CODE), self.code_of(function, lower));
            if self.plan.has_shared_glue() {
                asm.store(record.plus(data::entry(self.plan)), self.code_of(function, lower));
            }
        }
        // Where the code has been freed, or is not there yet, the sites are another function's.
        let (routine, done) = (&self.plan[function], asm.label());
        if routine.is_discarded || routine.reuses.is_some() {
            asm.branch_on_zero(&data::present(function), When::Equal, &done);
        }
        for (site, glue) in self.patch_sites.remove(&function).unwrap_or_default() {
            let patch = asm.label();
            self.data.define(&patch, [Datum::Jump { from: site.clone(), to: glue }]);
            let patch = asm.global(&patch);
            asm.load(asm.roles.value, patch);
            let site = asm.global(&site);
            asm.store(site, asm.roles.value);
        }
        asm.bind(&done);
        asm.synchronise_code();
    }

    /// The frames on the stack were entered without bookkeeping, so each activation's is made up
    /// from its exit frame before the first sample can be taken.
    fn start_profiler(&mut self, asm: &mut Masm) {
        let (engine, fields) = (self.plan.engine, self.plan.engine.fields());
        let exit = engine.kinds().find(|&kind| engine.exit_tag(engine.frame(kind)) == Some(0));
        let hook = &engine.profiler_start.each_activation;
        if !hook.is_empty() {
            let (
                Some(youngest),
                Some(Field::Activation(previous)),
                Some(Field::Activation(exit_frame)),
            ) = (fields.profiling_activation, fields.previous, fields.exit_frame)
            else {
                let message = "`each-activation` walks the activations, so `state` needs \
                    `profiling-activation` in `runtime`, and `previous` and `exit-frame` in `activation`";
                return self.fail(&hook[0].origin, message.into());
            };
            let Some(exit) = exit else {
                let message = "`start-profiler` finds an activation's frames from its `exit-frame`, \
                    and passes over a tagged one: some kind must `set: { exit-frame: frame }`, and \
                    none does";
                // A built-in engine's tagged stores are as they should be.
                let stores = engine.frames.values().filter_map(|frame| engine.exit_store(frame));
                let own = stores.map(|(_, origin)| origin).find(|origin| origin.is_on_disk());
                return self.fail(own.unwrap_or(&hook[0].origin), message.into());
            };
            let (roles, again, next, done) = (asm.roles, asm.label(), asm.label(), asm.label());
            let activation = Address::new(roles.value, 0);
            let runtime = asm.global(data::RUNTIME);
            asm.load(roles.value, runtime.plus(youngest as i32));
            asm.bind(&again);
            asm.branch(roles.value, When::Equal, 0, &done);
            asm.load(roles.walked, activation.plus(exit_frame as i32));
            asm.branch(roles.walked, When::Equal, 0, &next);
            asm.load(roles.a, roles.walked);
            asm.extract(roles.a, 0, 0);
            asm.branch(roles.a, When::NotEqual, 0, &next);
            let scene = Scene { activation: Some(activation), ..Scene::at(roles.walked) };
            self.walk_to_script(asm, exit, &scene, (hook, &Hook::new()));
            asm.bind(&next);
            asm.load(roles.value, activation.plus(previous as i32));
            asm.jump(again.as_str());
            asm.bind(&done);
        }
        if let Some(offset) = fields.profiling {
            let runtime = asm.global(data::RUNTIME);
            asm.store(runtime.plus(offset as i32), 1);
        }
        asm.begin("profiler-started");
    }

    /// Only an invalidation asks whether a function's code is in place.
    fn note_presence(&self, asm: &mut Masm, function: FunctionId, is_present: bool) {
        if self.plan[function].is_invalidated {
            let flag = asm.global(&data::present(function));
            asm.store(flag, u64::from(is_present));
        }
    }

    /// Copies in the code of the function that reuses the address, if there is one.
    fn discard(&mut self, asm: &mut Masm, function: FunctionId) {
        let roles = asm.roles;
        self.note_presence(asm, function, false);
        if let Some(reuser) = self.plan.reuser(function) {
            self.note_presence(asm, reuser, true);
            let (again, image) = (asm.label(), asm.global(&data::image(reuser)));
            let (from, to) = (Address::new(roles.walked, 0), Address::new(roles.value, 0));
            asm.load(roles.value, image);
            asm.load(roles.walked, image.plus(8));
            asm.load(roles.a, image.plus(16));
            asm.bind(&again);
            asm.store(to, from);
            asm.offset(roles.value, 8);
            asm.offset(roles.walked, 8);
            asm.branch(roles.walked, When::NotEqual, roles.a, &again);
            asm.synchronise_code();
        }
        self.discards.push(Discard { function, at: asm.here() });
    }
}

fn set(asm: &mut Masm, flag: &str) {
    let flag = asm.global(flag);
    asm.store(flag, 1);
}
