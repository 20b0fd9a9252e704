//! `/proc`, `/sys` and `/dev`. The host's own change from moment to moment, and opening a device can
//! have effects, so these take their place.

use std::{ffi::OsStr, path::Path, rc::Rc};

use super::{Device, Folder, Generated, Kind, Node, Tree};
use crate::model::{ID, Launch};

const MEMORY: &str = "MemTotal:        2097152 kB\nMemFree:         2097152 kB\n\
                      MemAvailable:    2097152 kB\n";

impl Tree {
    pub fn add_system_files(&self) {
        let shared_memory = self.child(&self.root, "dev".as_ref()).ok().flatten();
        let shared_memory = shared_memory.and_then(|dev| self.child(&dev, "shm".as_ref()).ok()?);
        for name in ["proc", "sys", "dev"] {
            Self::set(&self.root, name.as_ref(), None);
        }
        self.folder("/tmp".as_ref());
        Self::set(&self.folder("/dev".as_ref()), "shm".as_ref(), shared_memory.as_ref());
        self.folder("/dev/shm".as_ref());

        let devices = [
            ("/dev/null", Device::Null, 3),
            ("/dev/zero", Device::Zero, 5),
            ("/dev/full", Device::Full, 7),
            ("/dev/random", Device::Random, 8),
            ("/dev/urandom", Device::Random, 9),
        ];
        for (path, device, minor) in devices {
            self.put(path, Kind::Device(device), 0o666).change(|node| node.device = 0x100 | minor);
        }
        let own = format!("/proc/{ID}");
        for (path, target) in [
            ("/proc/self", &own[6..]),
            ("/proc/thread-self", "self"),
            ("/dev/fd", "/proc/self/fd"),
            ("/dev/stdin", "/proc/self/fd/0"),
            ("/dev/stdout", "/proc/self/fd/1"),
            ("/dev/stderr", "/proc/self/fd/2"),
        ] {
            self.put(path, Kind::Link(target.into()), 0o777);
        }
        self.put(&format!("{own}/fd"), Kind::Descriptors, 0o500);
        self.put(&format!("{own}/maps"), Kind::Generated(Generated::Maps), 0o444);
        for (path, text) in [
            ("/proc/meminfo", MEMORY),
            ("/sys/devices/system/cpu/online", "0\n"),
            ("/sys/devices/system/cpu/possible", "0\n"),
        ] {
            self.put(path, Kind::Generated(Generated::Fixed(text.into())), 0o444);
        }
    }

    /// `cmdline` or `environ`.
    pub fn set_words(&self, name: &str, words: impl Iterator<Item = impl AsRef<OsStr>>) {
        let text =
            words.flat_map(|word| [word.as_ref().as_encoded_bytes(), &[0]].concat()).collect();
        self.put(&format!("/proc/{ID}/{name}"), Kind::Generated(Generated::Fixed(text)), 0o444);
    }

    pub fn set_executable(&self, executable: &Rc<Node>) {
        self.put(&format!("/proc/{ID}/exe"), Kind::Shortcut(executable.clone()), 0o777);
    }

    /// Has the path `guest` lead to a library of the host's. If the guest can see its folder, it is
    /// by a link to that, so that `$ORIGIN` finds what lies beside it.
    pub fn add_preload(&self, launch: &Launch, host: &Path, guest: &Path) {
        let (Some(folder), Some(name)) = (guest.parent(), guest.file_name()) else { return };
        match host.parent().and_then(|folder| launch.inside_root(folder)) {
            Some(target) if host.file_name() == Some(name) => {
                self.put(&folder.to_string_lossy(), Kind::Link(target), 0o777);
            }
            _ => {
                let node = self.take_from_host(&[host.into()]).ok().flatten();
                Self::set(&self.folder(folder), name, node.as_ref());
            }
        }
    }

    fn put(&self, path: &str, kind: Kind, permissions: u32) -> Rc<Node> {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let node = self.node(kind, permissions, "");
        Self::set(&self.folder(folder.as_ref()), name.as_ref(), Some(&node));
        node
    }

    /// What is at an absolute path, with folders made where there is nothing.
    fn folder(&self, path: &Path) -> Rc<Node> {
        path.iter().skip(1).fold(self.root.clone(), |parent, name| {
            self.child(&parent, name).ok().flatten().unwrap_or_else(|| {
                let folder = self.node(Kind::Folder(Folder::default()), 0o755, "");
                Self::set(&parent, name, Some(&folder));
                folder
            })
        })
    }
}
