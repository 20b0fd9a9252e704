//! Keys, clicks, the filter and addresses.

use serde_json::json;

use super::{chromium::Chromium, driver::Browser, firefox::Firefox};
use crate::{MARKUP, sandbox::Sandbox};

fn keys_show_what_explain_prints(browser: &mut impl Browser) {
    let sandbox = Sandbox::with_late_annotation();
    sandbox.page("late --entry top", 1);
    browser.open(&sandbox, "");
    let explain = |stop| sandbox.run(&format!("stepwind explain late --entry top --stop {stop}"));
    assert_eq!(browser.text("explanation"), explain(12).out);
    for (key, stop) in [("ArrowLeft", 11), ("n", 12), ("n", 13), ("ArrowRight", 14), ("p", 13)] {
        browser.press(key);
        assert_eq!(browser.text("explanation"), explain(stop).out, "{key}");
    }

    // The keys work after a stop is typed, with Enter or without.
    for (keys, stop) in [(&["Enter", "ArrowRight"][..], 11), (&["ArrowLeft"], 9), (&["n"], 12)] {
        browser.type_stop(10);
        assert_eq!(browser.text("explanation"), explain(10).out);
        keys.iter().for_each(|key| browser.press(key));
        assert_eq!((browser.stop(), browser.text("explanation")), (stop, explain(stop).out));
    }
    browser.type_stop(20);
    assert_eq!(browser.text("notice"), "The timeline has stops 0 to 19.");
}

fn an_address_means_the_same_in_a_later_page(browser: &mut impl Browser) {
    let sandbox = Sandbox::new();
    let scenario = |work| {
        format!(
            "functions:
  main: {{ kind: native, body: [work: {work}, call: leaf] }}
  leaf: {{ kind: native, body: [work: 2] }}"
        )
    };
    sandbox.write("all/b & c+d%.yaml", scenario(1));
    sandbox.page("all --unwinder dwarf,framehop", 0);
    browser.open(&sandbox, "#arch=aarch64&unwinder=framehop&at=leaf+0");
    browser.press("ArrowRight");
    let (title, stop) = (browser.text("title"), browser.stop());
    assert_eq!(title, "ok b & c+d%: framehop on aarch64 linux");
    let address = browser.see("address()").as_str().unwrap().to_owned();
    let run = "#run=b%20%26%20c+d%25&arch=aarch64&os=linux&unwinder=framehop&sampler=signal";
    assert_eq!(address, format!("{run}&stop={stop}&at=leaf+4"));

    // Now other runs come before it.
    sandbox.write("all/a.yaml", scenario(1));
    sandbox.page("all --unwinder framehop,dwarf", 0);
    browser.open(&sandbox, &address);
    assert_eq!((browser.text("title"), browser.stop()), (title.clone(), stop));
    assert_eq!(browser.text("notice"), "");

    // Now other stops do.
    sandbox.write("all/b & c+d%.yaml", scenario(4));
    sandbox.page("all --unwinder framehop", 0);
    browser.open(&sandbox, &address);
    assert_eq!((browser.text("title"), browser.stop()), (title, stop + 3));
    assert!(browser.text("notice").starts_with(&format!("Stop {stop} is not at leaf+4")));

    for lost in ["#run=gone", "#1/7", "#run=%"] {
        browser.open(&sandbox, lost);
        assert!(browser.text("notice").starts_with("This page has no run that fits"), "{lost}");
    }
}

#[test]
fn chromium_loads_steps_and_follows_addresses() {
    let mut browser = Chromium::new();
    keys_show_what_explain_prints(&mut browser);
    an_address_means_the_same_in_a_later_page(&mut browser);
}

#[test]
fn firefox_loads_steps_and_follows_addresses() {
    let mut browser = Firefox::new();
    keys_show_what_explain_prints(&mut browser);
    an_address_means_the_same_in_a_later_page(&mut browser);
}

#[test]
fn the_filter_finds_one_run_of_the_library() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    let runs = sandbox.page("", 0).len();
    assert!(sandbox.path("page.html").metadata().unwrap().len() < 20 << 20);
    browser.open(&sandbox, "");
    assert_eq!(browser.see("listed().length"), runs);
    browser.type_in("/AARCH64 rectifier-caller");
    assert_eq!(browser.text("matches"), format!("2 of {runs} runs"));
    let titles = ["broken", "fixed"].map(|end| format!("rectifier-caller-{end}: jit on aarch64"));
    for (key, title) in [("Enter", 0), ("j", 1), ("j", 1), ("k", 0)] {
        browser.press(key);
        assert!(browser.text("title").contains(&titles[title]), "{key}");
    }
    browser.see("new Promise((done) => { onhashchange = () => done(0); history.back(); })");
    assert!(browser.text("title").contains(&titles[1]));
}

#[test]
fn a_click_selects_a_drag_pans_and_plus_zooms_on_what_is_in_view() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    let body = "[repeat: { times: 100, body: [work: 7] }]";
    sandbox.write("loop.yaml", format!("functions: {{ main: {{ kind: native, body: {body} }} }}"));
    let stops = sandbox.page("loop.yaml --arch x86_64", 0)[0].stops;
    browser.open(&sandbox, "");
    let in_view = |browser: &mut Chromium| -> [u64; 2] {
        let words = browser.text("in-view").replace(',', "");
        let numbers = words.split(' ').filter_map(|word| word.parse().ok());
        numbers.collect::<Vec<_>>().try_into().unwrap()
    };
    assert_eq!(in_view(&mut browser), [0, stops - 1]);
    for id in ["flame", "timeline"] {
        browser.press("Home");
        browser.click(id, 0.1);
        assert!(browser.stop().abs_diff(stops / 10) <= 1, "{id}");
    }

    let selected = browser.stop();
    browser.type_in("++");
    let [first, last] = in_view(&mut browser);
    assert!((first..last).contains(&selected) && last - first < stops / 8);

    browser.drag("timeline", 0.9, 0.1);
    let [first, last] = in_view(&mut browser);
    assert!(first > selected && browser.stop() == selected);
    browser.press("+");
    let [inner_first, inner_last] = in_view(&mut browser);
    assert!(first < inner_first && inner_last < last);
    browser.press("0");
    assert_eq!(in_view(&mut browser), [0, stops - 1]);
}

#[test]
fn names_stay_text() {
    let (sandbox, mut browser) = (Sandbox::new(), Chromium::new());
    sandbox.fixture("late-annotation.x86_64.elf", &format!("binaries/{MARKUP}"));
    sandbox.write(&format!("all/{MARKUP}.yaml"), format!("{MARKUP:?}: 1"));
    sandbox.page("all binaries --entry top --unwinder dwarf,frame-pointer", 2);
    browser.open(&sandbox, "#unwinder=frame-pointer&stop=7");
    let address = browser.see("address()");
    browser.open(&sandbox, address.as_str().unwrap());
    let title = format!("binaries/{MARKUP}: frame-pointer on x86_64 linux - Stepwind");
    assert_eq!(browser.see("[document.title, document.images.length]"), json!([title, 0]));
    let explanation = browser.text("explanation");
    assert!(explanation.starts_with("stop 7: ") && explanation.contains(MARKUP), "{explanation}");
    assert!(browser.text("complaints").contains(MARKUP));
}
