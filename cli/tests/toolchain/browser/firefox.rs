//! Headless Firefox, through Marionette. `FIREFOX` names it if it is not `firefox-esr`.

use std::{
    env, fs,
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpStream},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::driver::Browser;

/// It picks a free port, and looks up no host.
const PREFERENCES: &str = r#"user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);"#;

pub struct Firefox {
    connection: BufReader<TcpStream>,
    _process: Process,
    _profile: TempDir,
}

struct Process(Child);

impl Firefox {
    pub fn new() -> Self {
        let profile = TempDir::new().unwrap();
        fs::write(profile.path().join("user.js"), PREFERENCES).unwrap();
        let mut command = Command::new(env::var_os("FIREFOX").unwrap_or("firefox-esr".into()));
        command.args(["--headless", "--marionette", "--offline", "--no-remote", "--profile"]);
        command.arg(profile.path()).env("HOME", profile.path());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut process = Process(command.spawn().expect("Firefox is installed"));
        let port = loop {
            let written = fs::read_to_string(profile.path().join("MarionetteActivePort"));
            if let Ok(port) = written.unwrap_or_default().trim().parse::<u16>() {
                break port;
            }
            assert_eq!(process.0.try_wait().unwrap(), None, "Firefox has exited");
            thread::sleep(Duration::from_millis(50));
        };
        let connection = BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap());
        let mut this = Self { connection, _process: process, _profile: profile };
        this.receive();
        this.call("WebDriver:NewSession", json!({}));
        this
    }

    fn call(&mut self, command: &str, params: Value) -> Value {
        let request = json!([0, 1, command, params]).to_string();
        let packet = format!("{}:{request}", request.len());
        self.connection.get_mut().write_all(packet.as_bytes()).unwrap();
        let mut reply = self.receive();
        assert!(reply[2].is_null(), "{command}: {reply}");
        reply[3]["value"].take()
    }

    /// A packet is its length, a colon and JSON.
    fn receive(&mut self) -> Value {
        let mut length = Vec::new();
        self.connection.read_until(b':', &mut length).unwrap();
        assert_eq!(length.pop(), Some(b':'), "Firefox has died");
        let length = serde_json::from_slice(&length).unwrap();
        serde_json::from_reader(self.connection.by_ref().take(length)).unwrap()
    }
}

impl Browser for Firefox {
    fn go(&mut self, url: &str) {
        self.call("WebDriver:Navigate", json!({ "url": url }));
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        self.call("WebDriver:ExecuteScript", script)
    }

    fn press(&mut self, key: &str) {
        let value = match key {
            "Enter" => "\u{e007}",
            "ArrowLeft" => "\u{e012}",
            "ArrowRight" => "\u{e014}",
            key => key,
        };
        let actions = ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": value }));
        let keyboard = json!({ "type": "key", "id": "keyboard", "actions": actions });
        self.call("WebDriver:PerformActions", json!({ "actions": [keyboard] }));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
