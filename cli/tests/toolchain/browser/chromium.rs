//! Headless Chromium, through its DevTools pipe. `CHROMIUM` names it if it is not on the path.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::driver::Browser;

pub struct Chromium {
    process: Child,
    messages: BufReader<ChildStdout>,
    session: Option<Value>,
    has_loaded: bool,
    _profile: TempDir,
}

impl Chromium {
    pub fn new() -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        // It reads from descriptor 3, and writes to 4.
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 >/dev/null 2>&1"#]);
        command.arg(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
        command.args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run"]);
        command.args(["--disable-background-networking", "--disable-component-update"]);
        command.args(["--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]);
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        command.args(is_root.then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display())).arg("about:blank");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let messages = BufReader::new(process.stdout.take().unwrap());
        let mut this =
            Self { process, messages, session: None, has_loaded: false, _profile: profile };

        let mut target = this.call("Target.createTarget", json!({ "url": "about:blank" }));
        target["flatten"] = true.into();
        this.session = Some(this.call("Target.attachToTarget", target)["sessionId"].take());
        this.call("Page.enable", json!({}));
        this.call("Runtime.enable", json!({}));
        this.resize(1400, 900);
        this
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// `light` or `dark`.
    pub fn prefer(&mut self, scheme: &str) {
        let feature = json!({ "name": "prefers-color-scheme", "value": scheme });
        self.call("Emulation.setEmulatedMedia", json!({ "features": [feature] }));
    }

    /// Presses the mouse's button at one fraction of an element's width, and lets go at another.
    pub fn drag(&mut self, id: &str, from: f64, to: f64) {
        let area = self.see(&format!("box('{id}').toJSON()"));
        let side = |name: &str| area[name].as_f64().unwrap();
        for (kind, fraction) in [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)]
        {
            let (x, y) = (side("x") + side("width") * fraction, side("y") + 8.0);
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn click(&mut self, id: &str, fraction: f64) {
        self.drag(id, fraction, fraction);
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").expect("Chromium is running");
        let mut reply = std::iter::repeat_with(|| self.receive()).find(|m| m["id"] == 1).unwrap();
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.messages.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium is not installed, or has died");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
        self.has_loaded |= message["method"] == "Page.loadEventFired";
        message
    }
}

impl Browser for Chromium {
    fn go(&mut self, url: &str) {
        self.has_loaded = false;
        self.call("Page.navigate", json!({ "url": url }));
        while !self.has_loaded {
            self.receive();
        }
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{reply}");
        reply["result"]["value"].take()
    }

    fn press(&mut self, key: &str) {
        let text = if key.len() == 1 { key } else { "" };
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key, "text": text }));
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyUp", "key": key }));
    }
}

impl Drop for Chromium {
    /// It exits when its pipe closes, which waiting does.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
