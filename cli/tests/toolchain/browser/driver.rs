//! What a test does with a page, in either browser.

use serde_json::Value;

use crate::sandbox::Sandbox;

pub trait Browser {
    /// Goes to an address, and waits until the page has loaded.
    fn go(&mut self, url: &str);

    /// The value of an expression, which may be a promise.
    fn evaluate(&mut self, expression: &str) -> Value;

    /// Presses a key, as a keyboard does. It has the name that a key event gives it.
    fn press(&mut self, key: &str);

    /// Loads `page.html` afresh.
    fn open(&mut self, sandbox: &Sandbox, fragment: &str) {
        self.go("about:blank");
        self.go(&format!("file://{}{fragment}", sandbox.path("page.html").display()));
    }

    /// The value of an expression that can use the verbs of `visitor.js`.
    fn see(&mut self, expression: &str) -> Value {
        let verbs = include_str!("visitor.js");
        self.evaluate(&format!("(async () => {{ {verbs}; return {expression}; }})()"))
    }

    /// The text of the element with this id, which must be on show unless it is empty.
    fn text(&mut self, id: &str) -> String {
        let seen = self.see(&format!("byId('{id}').checkVisibility() ? text('{id}') : ''"));
        seen.as_str().unwrap().into()
    }

    fn stop(&mut self) -> u64 {
        self.see("stop()").as_u64().unwrap()
    }

    fn type_in(&mut self, text: &str) {
        text.chars().for_each(|key| self.press(&key.to_string()));
    }

    /// Types a number into the stop's field, and leaves the focus there.
    fn type_stop(&mut self, stop: u64) {
        self.see("[byId('stop').focus(), byId('stop').select()]");
        self.type_in(&stop.to_string());
    }
}
