//! The page says whatever the terminal says.

use super::{chromium::Chromium, driver::Browser};
use crate::sandbox::Sandbox;

const SOUND: &str = "arch: x86_64\nfunctions: { main: { kind: native, body: [work: 1] } }\n";

/// Checks, and opens the page, which must hold both of the terminal's streams.
#[track_caller]
fn open_check(sandbox: &Sandbox, arguments: &str, status: i32) -> Chromium {
    let outcome =
        sandbox.run(&format!("stepwind check {arguments} --html page.html")).exits(status);
    let mut browser = Chromium::new();
    browser.open(sandbox, "");
    assert_eq!(browser.text("complaints"), outcome.err);
    assert_eq!(browser.see("text('results')"), outcome.out);
    browser
}

#[test]
fn a_file_that_does_not_load_is_on_the_first_screen() {
    let sandbox = Sandbox::new();
    sandbox.write("all/a.yaml", SOUND);
    sandbox.write("all/b.yaml", "functoins: {}");
    let mut browser = open_check(&sandbox, "all", 2);
    assert!(browser.text("complaints").contains("functoins"));
    assert!(browser.text("conclusion").ends_with("2 ended in an error"));
    assert_eq!(browser.see("box('complaints').bottom < innerHeight"), true);
    assert!(browser.see("listed()[0]").as_str().unwrap().starts_with("errorb "));

    browser.press("k");
    browser.type_in("n+");
    assert!(browser.text("title").starts_with("error b: "));
    assert!(browser.text("reasons").contains("functoins"));
    assert_eq!(browser.text("explanation"), "", "nothing of the other run is left");
}

#[test]
fn a_check_in_which_nothing_runs_still_has_its_page() {
    let sandbox = Sandbox::new();
    sandbox.write("b.yaml", "functoins: {}");
    assert!(open_check(&sandbox, "b.yaml", 2).text("complaints").contains("functoins"));
}

#[test]
fn a_run_says_which_listed_fault_never_happened() {
    let sandbox = Sandbox::new();
    sandbox.write("all/a.yaml", SOUND);
    sandbox.write("all/b.yaml", format!("{SOUND}expect: {{ dwarf: [verdict: skipped] }}"));
    let mut browser = open_check(&sandbox, "all", 1);
    assert_eq!(browser.text("title"), "FAIL b: dwarf on x86_64 linux");
    let reasons = browser.text("reasons");
    assert!(reasons.contains("never happened: { verdict: skipped }"), "{reasons}");
}

#[test]
fn a_run_that_ends_in_an_error_shows_it_beside_its_stops() {
    let sandbox = Sandbox::with_late_annotation();
    let mut browser = open_check(&sandbox, "late --entry top --max-stops 5", 2);
    assert_eq!(browser.text("reasons"), browser.text("complaints"));
    assert_eq!(browser.text("in-view"), "stops 0 to 4");
}

#[test]
fn the_page_of_explain_opens_at_its_stop() {
    let (sandbox, mut browser) = (Sandbox::with_late_annotation(), Chromium::new());
    let printed = sandbox.run("stepwind explain late --entry top --stop 3 --html page.html");
    browser.open(&sandbox, "");
    assert_eq!(browser.text("explanation"), printed.exits(0).out);
}
