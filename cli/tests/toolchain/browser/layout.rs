//! Nothing is hidden, and the colours can be read.

use serde_json::json;

use super::{chromium::Chromium, driver::Browser};
use crate::sandbox::Sandbox;

/// A chain of this many calls, at whose end a table is wrong.
fn deep_page(depth: usize) -> Sandbox {
    let mut scenario = "arch: x86_64\nfunctions:\n  main: { body: [call: f1] }\n".to_owned();
    for n in 1..depth {
        scenario += &format!("  f{n}: {{ kind: native, body: [call: f{}] }}\n", n + 1);
    }
    let sandbox = Sandbox::new();
    let innermost = format!("  f{depth}: {{ asm: \"push rbx\\n nop\\n pop rbx\\n ret\" }}");
    sandbox.write("deep.yaml", scenario + &innermost);
    sandbox.page("deep.yaml", 1);
    sandbox
}

#[test]
fn a_narrow_window_hides_nothing_of_a_deep_stack() {
    let mut browser = Chromium::new();
    browser.resize(640, 800);
    for depth in [30, 300] {
        let sandbox = deep_page(depth);
        browser.open(&sandbox, "");
        assert!(browser.text("explanation").contains("cause: the table is wrong"));
        assert_eq!(browser.see("stack().length"), depth + 2);

        browser.click("conclusion", 0.1);
        assert!(browser.text("results").starts_with("FAIL"));
        let clipped = "[...document.querySelectorAll('html, body *')].filter((each) =>
            each.scrollWidth > each.clientWidth + 1 && each.clientWidth
            || each.scrollHeight > each.clientHeight && getComputedStyle(each).overflowY === 'auto'
        ).map((each) => each.outerHTML.slice(0, 80))";
        assert_eq!(browser.see(clipped), json!([]));

        // Only the innermost frame reaches the chart's last rows, in the middle of the run.
        browser.press("Home");
        let painted = "[0.1, 0.5].map((middle) => {
            const { width, height } = byId('flame');
            const pen = byId('flame').getContext('2d');
            return pen.getImageData(width * (middle - 0.09), height - 2, width * 0.18, 1).data.some(Boolean);
        })";
        assert_eq!(browser.see(painted), json!([false, true]));
    }
}

#[test]
fn no_label_of_the_axis_is_cut_as_the_view_moves() {
    let (sandbox, mut browser) = (deep_page(30), Chromium::new());
    browser.resize(640, 800);
    browser.open(&sandbox, "");
    let overhangs = browser.see(
        "(() => {
            const overhangs = [];
            CanvasRenderingContext2D.prototype.fillText = function (label, x) {
                if (this.canvas.id === 'timeline') overhangs.push(x + this.measureText(label).width - this.canvas.width);
            };
            const press = (key) => dispatchEvent(new KeyboardEvent('keydown', { key }));
            for (const key of ['0', '+', ...Array(60).fill('ArrowRight')]) press(key);
            return [overhangs.length > 100, overhangs.filter((overhang) => overhang > 0)];
        })()",
    );
    assert_eq!(overhangs, json!([true, []]));
}

#[test]
fn the_timeline_stays_in_sight_at_the_end_of_a_long_explanation() {
    let (sandbox, mut browser) = (deep_page(30), Chromium::new());
    for width in [640, 1400] {
        browser.resize(width, 600);
        browser.open(&sandbox, "");
        let seen = "(scrollTo(0, 1e6), [scrollY > 600, ['timeline', 'next'].map((id) =>
            document.elementFromPoint(box(id).x + 5, box(id).y + 5)?.id)])";
        assert_eq!(browser.see(seen), json!([true, ["timeline", "next"]]), "{width}");
    }
}

#[test]
fn each_colour_has_its_legend_and_enough_contrast() {
    let (sandbox, mut browser) = (Sandbox::with_late_annotation(), Chromium::new());
    sandbox.page("late --entry top", 1);
    let mut papers = Vec::new();
    for scheme in ["light", "dark"] {
        browser.prefer(scheme);
        browser.open(&sandbox, "#stop=0");
        let bars = "[11, 12, 13, 14].map((stop) => Object.keys(paint('timeline', (stop + 0.5) / 20)).at(-1))";
        assert_eq!(browser.see(bars), json!(["exact", "skipped", "skipped", "exact"]));
        let legend = "[...document.querySelectorAll('.legend .swatch')].map((swatch) => [
            ['exact', 'skipped', 'native'].find((name) => getComputedStyle(swatch).color === `rgb(${rgb(name).join(', ')})`),
            swatch.parentNode.textContent,
        ])";
        let entries = json!([
            ["skipped", "2 skipped, not expected"],
            ["exact", "18 exact"],
            ["native", "native code"]
        ]);
        assert_eq!(browser.see(legend), entries);

        // A frame's name stands on a quarter of its colour.
        let faint = "(() => {
            const [all] = document.styleSheets[0].cssRules;
            const names = [...all.style].filter((name) => name.startsWith('--')).map((name) => name.slice(2));
            const inks = names.filter((name) => !['paper', 'shade', 'rule'].includes(name));
            const tint = (name) => rgb(name).map((part, at) => part / 4 + (rgb('paper')[at] * 3) / 4);
            const least = (name) => Math.min(
                contrast(rgb(name), rgb('paper')), contrast(rgb(name), rgb('shade')), contrast(rgb('ink'), tint(name)));
            return [inks.length > 10, inks.filter((name) => least(name) < 4.5)];
        })()";
        assert_eq!(browser.see(faint), json!([true, []]), "{scheme}");
        papers.push(browser.see("rgb('paper')"));
    }
    assert_ne!(papers[0], papers[1]);
}
