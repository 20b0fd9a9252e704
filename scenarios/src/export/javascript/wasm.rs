//! The scenario's wasm functions as one module. They store their marks to its memory, which is `M`.

use indexmap::IndexSet;
use wasm_encoder::{
    BlockType, CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    ImportSection, InstructionSink, MemArg, MemArgTarget, MemoryType, Module, NameMap, NameSection,
    TagKind, TagSection, TagType, TypeSection, ValType,
};

use super::{
    VALUE_MASK,
    marks::Mark,
    plan::{Form, Plan},
};
use crate::schema::{Body, Call, Step};

/// `M[0]` and `M[1]`.
const WORD: MemArg =
    MemArg { offset: 0, align: 2, target: MemArgTarget::Memory(0), ordering: None };
const THROWN: MemArg = MemArg { offset: 4, ..WORD };

/// The functions by their numbers in the module: first a JavaScript function for each count of
/// arguments that it is called with, then the module's own.
type Callees = IndexSet<(usize, u8)>;

/// Its bytes, and the functions that it imports.
pub(super) fn module(plan: &Plan<'_>) -> (Vec<u8>, Vec<usize>) {
    let own: Vec<_> =
        (0..plan.functions.len()).filter(|&it| plan.functions[it].form == Form::Wasm).collect();
    let calls =
        own.iter().flat_map(|&it| plan.chain.functions[it].all_steps()).filter_map(|it| it.call());
    let calls = calls.map(|call| (plan.index(&call.function), plan.arguments(call)));
    let mut callees: Callees = calls.filter(|callee| !own.contains(&callee.0)).collect();
    let imported = callees.iter().map(|callee| callee.0).collect();
    callees.extend(own.iter().map(|&it| (it, plan.chain.functions[it].params)));

    let (mut types, mut imports, mut functions) =
        (TypeSection::new(), ImportSection::new(), FunctionSection::new());
    let (mut exports, mut code, mut names) =
        (ExportSection::new(), CodeSection::new(), NameMap::new());
    let memory = MemoryType {
        minimum: 1,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    imports.import("js", "memory", memory);
    for (number, &(index, arguments)) in (0..).zip(&callees) {
        let name = &plan.functions[index].name;
        types.ty().function(vec![ValType::I32; arguments.into()], [ValType::I32]);
        if own.contains(&index) {
            functions.function(number);
            exports.export(name, ExportKind::Func, number);
            code.function(&function(plan, index, &callees));
            names.append(number, name);
        } else {
            imports.import("js", name, EntityType::Function(number));
        }
    }
    let (mut tags, mut labels, mut module) = (TagSection::new(), NameSection::new(), Module::new());
    tags.tag(TagType { kind: TagKind::Exception, func_type_idx: types.len() });
    types.ty().function([], []);
    labels.functions(&names);
    module.section(&types).section(&imports).section(&functions).section(&tags);
    module.section(&exports).section(&code).section(&labels);
    (module.finish(), imported)
}

struct Writer<'a> {
    plan: &'a Plan<'a>,
    callees: &'a Callees,
    code: InstructionSink<'a>,
    function: usize,
    /// The local that holds the value. The counters of loops follow it.
    value: u32,
    loops: u32,
    guards: usize,
}

fn function(plan: &Plan<'_>, index: usize, callees: &Callees) -> Function {
    let (name, source) = plan.chain.functions.get_index(index).expect("it is planned");
    let counters = source.all_steps().filter(|step| matches!(***step, Step::Repeat { .. })).count();
    let (mut function, value) =
        (Function::new([(1 + counters as u32, ValType::I32)]), source.params.into());
    let code = function.instructions();
    let mut writer = Writer { plan, callees, code, function: index, value, loops: 0, guards: 0 };
    writer.mark(Mark::Entered, index, "running");
    writer
        .code
        .i32_const((name.bytes().map(u64::from).sum::<u64>() & VALUE_MASK) as i32)
        .local_set(value);
    for parameter in 0..value {
        // One that is left out arrives as 0, which no caller passes.
        writer.code.local_get(parameter).i32_const(77).local_get(parameter).select();
        writer.absorb();
    }
    writer.body(&source.body);
    writer.mark(Mark::Leaving, index, "leaving");
    writer.code.local_get(value).end();
    function
}

impl Writer<'_> {
    fn mark(&mut self, mark: Mark, script: usize, activity: &str) {
        self.store(mark, script, &format!("{activity}-{}", self.plan.functions[script].kind));
    }

    fn store(&mut self, mark: Mark, script: usize, region: &str) {
        let word = self.plan.regions.word(mark, script, region);
        self.code.i32_const(0).i32_const(word as i32).i32_store(WORD);
    }

    /// Absorbs what is on the stack.
    fn absorb(&mut self) {
        self.code.local_get(self.value).i32_const(3).i32_mul().i32_add();
        self.keep();
    }

    fn keep(&mut self) {
        self.code.i32_const(VALUE_MASK as i32).i32_and().local_set(self.value);
    }

    fn body(&mut self, body: &Body) {
        body.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Work(count) => (0..*count).for_each(|_| {
                self.code.local_get(self.value).i32_const(5).i32_mul();
                self.keep();
            }),
            Step::Call(call) | Step::Inline(call) => self.call(call),
            Step::Repeat { times: times @ 1.., body } => {
                self.loops += 1;
                let counter = self.value + self.loops;
                self.code.i32_const(*times as i32).local_set(counter).loop_(BlockType::Empty);
                self.body(body);
                self.code
                    .local_get(counter)
                    .i32_const(1)
                    .i32_sub()
                    .local_tee(counter)
                    .br_if(0)
                    .end();
                self.loops -= 1;
            }
            Step::Try { body, catch } => self.guarded(body, catch),
            Step::Throw => {
                self.code.i32_const(0).local_get(self.value).i32_store(THROWN);
                self.store(Mark::Throwing, self.function, "throwing");
                self.code.throw(0);
            }
            // The rest do nothing in wasm, or have been refused.
            _ => {}
        }
    }

    fn call(&mut self, call: &Call) {
        let (plan, callee) = (self.plan, self.plan.index(&call.function));
        let (passed, is_wasm) = (plan.arguments(call), plan.functions[callee].form == Form::Wasm);
        let count = if is_wasm { plan.chain.functions[callee].params } else { passed };
        self.mark(Mark::Calling, callee, if is_wasm { "calling" } else { "importing" });
        for position in 1..=count {
            match position <= passed {
                true => self.code.local_get(self.value).i32_const(position.into()).i32_add(),
                false => self.code.i32_const(0),
            };
        }
        self.code.call(
            self.callees.get_index_of(&(callee, count)).expect("every callee is listed") as u32,
        );
        self.mark(Mark::Back, callee, "after");
        self.absorb();
    }

    fn guarded(&mut self, body: &Body, catch: &Body) {
        let (is_outermost, own) = (self.guards == 0, self.function);
        self.code.try_(BlockType::Empty);
        if is_outermost {
            self.mark(Mark::Guarded, own, "running");
        }
        self.guards += 1;
        self.body(body);
        self.guards -= 1;
        if is_outermost {
            self.mark(Mark::Unguarded, own, "running");
        }
        self.code.catch_all();
        self.store(Mark::Caught, own, "caught");
        if is_outermost {
            self.store(Mark::Unguarded, own, "caught");
        }
        self.code.i32_const(0).i32_load(THROWN);
        self.absorb();
        self.body(catch);
        self.code.end();
    }
}
