//! Compiles an engine's hooks. All their code is in the region `bookkeeping`, and none of it
//! carries a mark, so taking a hook away moves no window.

use unwind_core::jit::{Field, LabelEntry};

use super::{Generator, data, scene::Scene};
use crate::{
    assembler::Item,
    codegen::{
        masm::{Address, Masm, Source, When},
        names::BOOKKEEPING,
        plan::{NewFrame, Plan},
    },
    engine::{Action, Operand, Slot, Value},
    yaml::{Located, Origin},
};

/// Compiles one hook.
struct Keeper<'k> {
    plan: &'k Plan<'k>,
    asm: &'k mut Masm,
    scene: &'k Scene,
    /// Which record's address register `a` holds.
    loaded: Option<Record>,
    /// Where the action that is being compiled was written.
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Record {
    Runtime,
    Activation,
}

impl Generator<'_> {
    pub fn bookkeep(&mut self, asm: &mut Masm, hook: &[Located<Action>], scene: &Scene) {
        if !hook.is_empty() {
            self.instrumented(asm, scene.toggled, |this, asm| this.actions(asm, hook, scene));
        }
    }

    /// Stores the slots that have a value to work out. The first `kept` words keep theirs, unless
    /// that names the code.
    pub fn fill_slots(&mut self, asm: &mut Masm, frame: NewFrame, kept: usize) {
        let (plan, shape) = (self.plan, self.plan.shape(frame.kind));
        for slot in &plan.frame(frame.kind).slots {
            let Slot::Holds(name, value) = &slot.value else { continue };
            let (Some(word), Ok(operand)) =
                (shape.named(name), plan.engine.operand(value, Some(shape)))
            else {
                continue;
            };
            if operand == Operand::Unset
                || word < kept && !matches!(operand, Operand::Code | Operand::Here)
            {
                continue;
            }
            let mut scene = Scene::of(plan, asm, frame.kind);
            scene.code = Some(match frame.header.callee {
                Some(function) if plan.frame(frame.kind).role.runs_functions() => {
                    self.code_of(function, frame.kind)
                }
                _ => asm.symbol.clone(),
            });
            let origin = slot.origin.clone();
            let mut keeper = Keeper { plan, asm, scene: &scene, loaded: None, origin };
            match keeper.value(value) {
                Ok(value) => keeper.asm.store(keeper.asm.at(shape.offset(word)), value),
                Err(message) => self.fail(&slot.origin, message),
            }
            if shape.keeps_sp.is_some_and(|kept| kept.1 == word) {
                asm.saved_caller_sp(shape.offset(word));
            } else {
                asm.items.push(Item::Bookkeeping(slot.origin.clone(), name.clone()));
            }
        }
    }

    /// Bookkeeping which, if `toggled`, is skipped until the profiler starts.
    pub fn instrumented(
        &mut self,
        asm: &mut Masm,
        toggled: bool,
        emit: impl FnOnce(&mut Self, &mut Masm),
    ) {
        let flag =
            self.plan.engine.fields().profiling.filter(|_| toggled && self.plan.starts_off());
        let (a, skip) = (asm.roles.a, asm.label());
        asm.begin(BOOKKEEPING);
        if let Some(offset) = flag {
            let runtime = asm.global(data::RUNTIME);
            asm.load(a, runtime.plus(offset as i32));
            asm.branch(a, When::Equal, 0, &skip);
        }
        emit(self, asm);
        asm.end(BOOKKEEPING);
        if flag.is_some() {
            asm.bind(&skip);
        }
    }

    /// A hook's code alone.
    pub fn actions(&mut self, asm: &mut Masm, hook: &[Located<Action>], scene: &Scene) {
        let mut keeper =
            Keeper { plan: self.plan, asm, scene, loaded: None, origin: Origin::default() };
        for action in hook {
            keeper.origin = action.origin.clone();
            if let Err(message) = keeper.act(action) {
                self.fail(&action.origin, message);
            }
        }
    }
}

impl Keeper<'_> {
    fn act(&mut self, action: &Action) -> Result<(), String> {
        match action {
            Action::Set(stores) => stores.iter().try_for_each(|(name, value)| {
                let value = self.value(value)?;
                let field = self.place(name)?;
                self.asm.store(field, value);
                self.stored(name);
                Ok(())
            }),
            Action::Add(sums) => {
                sums.iter().try_for_each(|(field, &number)| self.add(field, number.into()))
            }
            Action::PushLabel => {
                let text = available(&self.scene.label, "push-label")?;
                self.push_entry(LabelEntry::LABEL, Some(text))
            }
            Action::PushMarker => self.push_entry(LabelEntry::MARKER, None),
            Action::PushScript => {
                let script = available(&self.scene.script, "push-script")?;
                self.push_entry(LabelEntry::SCRIPT, Some(script))
            }
            Action::PopEntry => self.add("label-count", -1),
            Action::Toggle => {
                self.asm.nop();
                Ok(())
            }
            Action::CallRuntime(_) => {
                Err("only `bailout.start` and `bailout.finish` can call the runtime".into())
            }
            Action::FlagOsr => self.change_top_flags(LabelEntry::OSR as i32),
            Action::UnflagOsr => self.change_top_flags(-(LabelEntry::OSR as i32)),
        }
    }

    fn value(&mut self, value: &Value) -> Result<Source, String> {
        let (scene, name) = (self.scene, &value.to_string());
        let own = scene.kind.map(|kind| self.plan.shape(kind));
        let shape = || available(&own, name);
        Ok(match self.plan.engine.operand(value, own)? {
            Operand::Number(number) => Source::Number(number.into()),
            Operand::Frame(tag) => Source::sum(available(&scene.frame, name)?.plus(tag)),
            Operand::Activation => Source::sum(available(&scene.activation, name)?),
            Operand::ReturnAddress => match scene.return_address {
                Some(register) => register.into(),
                None => {
                    self.asm.at(available(&shape()?.offset_of(&Slot::ReturnAddress), name)?).into()
                }
            },
            Operand::Here => {
                // The label follows an instruction of this hook, as a return address follows its call.
                let label = self.asm.label();
                self.asm.load(self.asm.roles.b, label.as_str());
                self.asm.bind(&label);
                self.asm.roles.b.into()
            }
            Operand::Sp => self.asm.stack().into(),
            Operand::CallerSp => shape().map(|_| self.asm.caller_sp())?,
            Operand::CallerFp => self.asm.caller_fp(shape()?.frame_register),
            Operand::Code => {
                scene.code.clone().ok_or("only a slot can hold `code`: a hook has `here`")?.into()
            }
            Operand::Unset => return Err("only a slot can be `unset`".into()),
            Operand::Slot(word) => self.asm.at(shape()?.offset(word)).into(),
            Operand::Field(name) => {
                let field = self.field(name)?;
                self.asm.load(self.asm.roles.b, field);
                self.asm.roles.b.into()
            }
        })
    }

    /// Where a field or one of the frame's slots is.
    fn place(&mut self, name: &str) -> Result<Address, String> {
        let shape = self.scene.kind.map(|kind| self.plan.shape(kind));
        match shape.zip(self.plan.engine.stored_slot(name, shape)?) {
            Some((shape, word)) => Ok(self.asm.at(shape.offset(word))),
            None => self.field(name),
        }
    }

    /// Where a field is. It uses only register `a`.
    fn field(&mut self, name: &str) -> Result<Address, String> {
        let state = &self.plan.engine.state;
        let unknown = || self.plan.engine.unknown_field(name, None, []);
        let (record, offset) = match (state.field(name).ok_or_else(unknown)?, self.scene.activation)
        {
            (Field::Activation(offset), Some(own)) => return Ok(own.plus(offset as i32)),
            (Field::Activation(offset), None) => (Record::Activation, offset),
            (Field::Runtime(offset), _) => (Record::Runtime, offset),
        };
        let a = self.asm.roles.a;
        if self.loaded != Some(record) {
            match record {
                Record::Runtime => self.asm.load(a, data::RUNTIME),
                Record::Activation => {
                    let published = self.field("runtime.profiling-activation")?;
                    self.asm.load(a, published);
                }
            }
            self.loaded = Some(record);
        }
        Ok(Address::new(a, offset as i32))
    }

    fn add(&mut self, name: &str, number: i32) -> Result<(), String> {
        let field = self.place(name)?;
        self.asm.increase(field, number);
        self.stored(name);
        Ok(())
    }

    /// Names the store just made, so that a mutant can leave it out.
    fn stored(&mut self, what: &str) {
        self.asm.items.push(Item::Bookkeeping(self.origin.clone(), what.into()));
    }

    /// The label stack's first free entry.
    fn next_entry(&mut self) -> Result<Address, String> {
        const { assert!(LabelEntry::SIZE == 3 << 3) };
        let (a, b) = (self.asm.roles.a, self.asm.roles.b);
        let (count, stack) =
            (self.field("runtime.label-count")?, self.field("runtime.label-stack")?);
        self.asm.load(b, count);
        self.asm.load(a, stack);
        self.asm.times_3(b);
        self.asm.add_words(a, b);
        self.loaded = None;
        Ok(Address::new(a, 0))
    }

    /// An entry is filled in before the count is raised, so that a sample never reads half of one.
    fn push_entry(&mut self, flags: u64, subject: Option<String>) -> Result<(), String> {
        let entry = self.next_entry()?;
        self.asm.store(entry, flags);
        self.stored("entry.flags");
        if flags != LabelEntry::SCRIPT {
            let address = available(&self.scene.stack_address, "push-marker")?;
            self.asm.store(entry.plus(LabelEntry::STACK_ADDRESS.into()), Source::Sum(address));
            self.stored("entry.stack-address");
        }
        if let Some(subject) = subject {
            self.asm.store(entry.plus(LabelEntry::SUBJECT.into()), subject);
            self.stored("entry.subject");
        }
        self.add("label-count", 1)
    }

    fn change_top_flags(&mut self, by: i32) -> Result<(), String> {
        let top = self.next_entry()?.plus(-i32::from(LabelEntry::SIZE));
        self.asm.increase(top, by);
        self.stored("entry.flags");
        Ok(())
    }
}

fn available<T: Clone>(value: &Option<T>, name: &str) -> Result<T, String> {
    value.clone().ok_or_else(|| format!("`{name}` has no meaning in this hook"))
}
