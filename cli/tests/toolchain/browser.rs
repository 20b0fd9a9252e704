//! The HTML page, in headless Chromium. `CHROMIUM` names the browser if it is not on the path.

use std::{env, fs, os::unix::fs::MetadataExt, process::Command};

use serde_json::{Value, json};

use crate::{
    MARKUP,
    sandbox::{Outcome, Sandbox},
};

/// Loads `page.html`, lets `actions` use it with the verbs of `visitor.js`, and returns the list
/// that they return.
fn visit(sandbox: &Sandbox, fragment: &str, actions: &str) -> Vec<Value> {
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();
    let visitor = include_str!("visitor.js").replace("/*ACTIONS*/", actions);
    sandbox.write("visit.html", format!("{page}<script>{visitor}</script>"));
    let mut chromium = Command::new(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--disable-sync", "--window-size=1200,900", "--dump-dom"]);
    let is_root = fs::metadata(sandbox.path("visit.html")).unwrap().uid() == 0;
    chromium.args(is_root.then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    chromium.arg(format!("file://{}{fragment}", sandbox.path("visit.html").display()));
    let dom = Outcome::of(&mut chromium).exits(0).out;
    let seen = dom.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let seen = seen.expect("the visitor did not run").0;
    serde_json::from_str(seen).unwrap_or_else(|_| panic!("the page threw {seen}"))
}

#[test]
fn clicks_and_keys_show_what_explain_prints() {
    let sandbox = Sandbox::new();
    sandbox.fixture("late-annotation.x86_64.elf", "late");
    sandbox.run("stepwind check late --entry top --html page.html").exits(1);
    let seen = visit(
        &sandbox,
        "",
        "return [text('explanation'), press('ArrowRight'), click('timeline', 5.5 / 20),
                 press('ArrowLeft'), press('n'), click('flame', 0.99), press('ArrowRight')]",
    );
    let explain = |stop| sandbox.run(&format!("stepwind explain late --entry top --stop {stop}"));
    assert_eq!(seen, [12, 13, 5, 4, 12, 19, 19].map(|stop| explain(stop).out));
}

#[test]
fn the_timeline_is_coloured_by_verdict_over_the_true_stack() {
    let sandbox = Sandbox::new();
    sandbox.fixture("late-annotation.x86_64.elf", "late");
    sandbox.run("stepwind explain late --entry top --stop 3 --html page.html").exits(0);
    let seen = visit(
        &sandbox,
        "",
        "const middles = [11, 12, 13, 14].map((stop) => (stop + 0.5) / 20);
         return [middles.map((x) => paint('timeline', x, 30)),
                 [3, 4].map((row) => paint('flame', 12.7 / 20, 17 * row + 1)), text('explanation')]",
    );
    assert_eq!(seen[0], json!(["exact", "skipped", "skipped", "exact"]));
    assert_eq!(seen[1], json!(["native", null]), "_start, top, a and f are on the stack");
    assert!(seen[2].as_str().unwrap().starts_with("stop 3: "));
}

#[test]
fn names_stay_text_and_the_address_picks_a_run_and_a_stop() {
    let sandbox = Sandbox::new();
    sandbox.fixture("late-annotation.x86_64.elf", &format!("all/{MARKUP}"));
    let check = "stepwind check all --entry top --unwinder dwarf,frame-pointer --html page.html";
    sandbox.run(check).exits(1);
    let seen = visit(
        &sandbox,
        "#1/7",
        "return [document.title, document.images.length, text('explanation')]",
    );
    assert_eq!(seen[0], format!("{MARKUP}: frame-pointer on x86_64 linux - Stepwind"));
    assert_eq!(seen[1], 0);
    let explanation = seen[2].as_str().unwrap();
    assert!(explanation.starts_with("stop 7: ") && explanation.contains(MARKUP), "{explanation}");
}

#[test]
fn a_million_stops_make_a_small_page_in_which_a_lone_fault_shows() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "long.yaml",
        "arch: x86_64
functions:
  main: { kind: native, body: [call: spin, call: late, call: spin] }
  spin: { kind: native, body: [repeat: { times: 10000, body: [work: 50] }] }
  late: { asm: \"push rbx\\n pop rbx\\n ret\" }",
    );
    sandbox.run("stepwind check long.yaml --html page.html").exits(1);
    assert!(fs::metadata(sandbox.path("page.html")).unwrap().len() < 8 << 20);
    let seen = visit(
        &sandbox,
        "",
        "const opening = text('explanation');
         click('timeline', 0.75);
         const row = Array.from({ length: 200 }, (_, x) => paint('timeline', 0.49 + x / 10000, 50));
         const note = text('note');
         return [Number(stop()) > 750000, row.some((verdict) => verdict !== 'exact'), opening, note, press('p')]",
    );
    assert_eq!(seen[..2], [true, true]);
    assert_eq!(seen[2], sandbox.run("stepwind explain long.yaml").prints(": late+1 ").out);
    let note = seen[3].as_str().unwrap();
    assert!(
        note.contains("at the same instruction") && note.contains("stepwind explain"),
        "{note}"
    );
    assert_eq!(seen[4], seen[2]);
}
