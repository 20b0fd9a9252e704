//! The whole script: the engine's prelude, the functions, and what runs them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    body::{Writer, mark, plain_call},
    marks::Mark,
    plan::{Form, Plan, Planned},
    wasm,
};
use crate::{schema::Step, yaml::Located};

#[derive(Default)]
pub(super) struct Lines {
    text: String,
    depth: usize,
}

impl Lines {
    pub(super) fn add(&mut self, text: impl AsRef<str>) {
        for line in text.as_ref().lines() {
            self.text.extend([&"  ".repeat(self.depth), line, "\n"]);
        }
    }

    pub(super) fn indent(&mut self) {
        self.depth += 1;
    }

    pub(super) fn open(&mut self, text: impl AsRef<str>) {
        self.add(text);
        self.indent();
    }

    pub(super) fn close(&mut self, text: &str) {
        self.depth -= 1;
        self.add(text);
    }

    fn gap(&mut self) {
        self.text.push('\n');
    }
}

pub(super) fn write(plan: &Plan<'_>, prelude: &str) -> String {
    let mut lines = Lines::default();
    let all = || plan.functions.iter().enumerate();
    for (index, _) in all().filter(|(_, function)| function.form != Form::Wasm) {
        Writer::write(plan, index, &mut lines);
        lines.gap();
    }
    let has_wasm = all().any(|(_, function)| function.form == Form::Wasm);
    if has_wasm {
        instantiate(plan, &mut lines);
    }
    accessors(plan, &mut lines);
    run(plan, &mut lines);
    warm_up(plan, &mut lines);

    let shown = all().map(|(_, it)| if it.form == Form::Native { "" } else { &it.name });
    let scripts: Vec<_> = shown.chain([plan.dialect.resumer.as_str()]).collect();
    let memory = match has_wasm {
        true => {
            "memory = new WebAssembly.Memory({ initial: 1 }), M = new Int32Array(memory.buffer)"
        }
        false => "M = new Int32Array(1024)",
    };
    // As a JSON string the name has no line end that could close the comment, but for these two.
    let name = json!(plan.chain.name).to_string().replace(['\u{2028}', '\u{2029}'], " ");
    let (scripts, regions, functions) = (json!(scripts), json!(plan.regions.names()), lines.text);
    format!(
        "// Exported by Stepwind from the scenario {name}. Each store to M[0] is a mark.\n\n\
         {prelude}\n\
         var scripts = {scripts};\n\
         var regions = {regions};\n\
         var {memory};\n\
         // To warm up, a function can be run with none of its steps, with only its inlined calls, or with one OSR.\n\
         var BARE = 0, INLINING = 1, COMPILING = 2, LIVE = 3, mode = LIVE, site = 0, turns = 3;\n\
         // Bailouts and invalidations wait for the end of the warm-up.\n\
         var armed = false, poked = -1, round = 0, suspended = scripts.map(() => null);\n\n\
         {functions}"
    )
}

fn instantiate(plan: &Plan<'_>, lines: &mut Lines) {
    let (bytes, imports) = wasm::module(plan);
    lines.open("var wasm = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array([");
    for row in bytes.chunks(30) {
        lines.add(row.iter().map(|byte| format!("{byte},")).collect::<String>());
    }
    let import = |&index: &usize| match &plan.functions[index] {
        // Older engines import only functions, which a proxy is not.
        Planned { name, form: Form::Native, .. } => format!("{name}: {name}.bind()"),
        Planned { name, .. } => name.clone(),
    };
    let imports: BTreeSet<_> = imports.iter().map(import).chain(["memory".into()]).collect();
    lines.close(&format!("])), {{ js: {{ {} }} }}).exports;", Vec::from_iter(imports).join(", ")));
    for function in plan.functions.iter().filter(|function| function.form == Form::Wasm) {
        lines.add(format!("var {0} = wasm.{0};", function.name));
    }
    lines.gap();
}

fn accessors(plan: &Plan<'_>, lines: &mut Lines) {
    let steps = plan.chain.functions.values().flat_map(|function| function.all_steps());
    let calls = steps.filter_map(|step| step.call()).filter(|call| call.r#as.is_some());
    let getters: BTreeSet<_> = calls.map(|call| plan.index(&call.function)).collect();
    if getters.is_empty() {
        return;
    }
    lines.add("// A site that meets both an own getter and an inherited one needs an inline cache in any tier.");
    lines.add("var holders = [];");
    for getter in getters {
        let name = &plan.functions[getter].name;
        lines.add(format!(
            "holders[{getter}] = [Object.defineProperty({{}}, \"value\", {{ get: {name} }})];"
        ));
        lines.add(format!("holders[{getter}].push(Object.create(holders[{getter}][0]));"));
    }
    lines.gap();
}

fn run(plan: &Plan<'_>, lines: &mut Lines) {
    let entry = plan.index(&plan.chain.entry);
    let kind = &plan.functions[entry].kind;
    lines.open("function run() {");
    lines.open("try {");
    mark(plan, lines, Mark::Calling, entry, &format!("calling-{kind}"));
    lines.add(format!("var $got = {};", plain_call(plan, entry)));
    mark(plan, lines, Mark::Back, entry, &format!("after-{kind}"));
    lines.close("} catch {");
    lines.indent();
    mark(plan, lines, Mark::Caught, entry, "caught");
    lines.add("$got = M[1];");
    lines.close("}");
    let result = plan.result;
    lines.add(format!("if ($got !== {result}) throw new Error(`the result is ${{$got}}, and {result} is predicted`);"));
    lines.close("}");
    lines.gap();
}

fn warm_up(plan: &Plan<'_>, lines: &mut Lines) {
    lines.open("function rehearse() {");
    lines.add("mode = LIVE, round++;\nrun();\nsuspended.fill(null);");
    lines.close("}");
    lines.gap();
    lines.open("warmUp([");
    let all = plan.functions.iter().enumerate();
    for (index, function) in
        all.filter(|(_, it)| it.form == Form::Script && (it.is_called || it.is_inlined))
    {
        let source = &plan.chain.functions[index];
        let site = |step: &Located<Step>| match &step.value {
            Step::Osr(to) => Some((to.clone(), json!(plan.site(step)?))),
            _ => None,
        };
        let sites = Value::from_iter(source.all_steps().filter_map(site));
        let (args, inlines) = (json!(Vec::from_iter(1..=source.params)), plan.has_inlines(index));
        let tier =
            json!(if function.is_called { &function.kind } else { &plan.dialect.inlined_from });
        let Planned { name, is_generator, .. } = function;
        lines.add(format!(
            "{{ callee: {name}, args: {args}, tier: {tier}, isGenerator: {is_generator}, inlines: {inlines}, sites: {sites} }},"
        ));
    }
    lines.close(&format!("], {});", plan.busiest()));
    lines.add("armed = true;\n// Stepwind's host calls `run` itself.");
    lines.add("if (typeof stepwind === \"undefined\") run(), print(\"ok\");");
}
