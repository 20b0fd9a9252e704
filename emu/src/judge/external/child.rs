//! A child process that lines are exchanged with. No call blocks past its deadline, and nothing
//! that the child started outlives it.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::process::CommandExt,
    },
    process::{self, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    libc::PIPE_BUF,
    poll::{PollFd, PollFlags, PollTimeout, poll},
};

/// Room for the longest answer with every register of every frame.
const MAX_LINE: usize = 64 << 20;

/// How long a process has to leave by itself once its input has ended.
const GRACE: Duration = Duration::from_millis(250);

/// Why an exchange came to nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("the unwinder timed out")]
    TimedOut,
    #[error("the unwinder ended with {0}")]
    Ended(ExitStatus),
    #[error("the unwinder closed its input or output")]
    Closed,
    #[error("the unwinder's reply is garbled: {0}")]
    Garbled(String),
    #[error("cannot talk to the unwinder: {0}")]
    Io(#[from] io::Error),
}

pub(super) struct Child {
    process: process::Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    _group: Group,
}

/// A process group led by a shell that waits for its input to end and then kills the group. The
/// input ends however we do, by a panic or by `SIGKILL` too, so even a hung child is no orphan.
struct Group(process::Child);

impl Group {
    fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -s KILL 0"]).process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the leader's input first.
        _ = self.0.wait();
    }
}

impl Child {
    pub(super) fn spawn(program: &str, arguments: &[String]) -> io::Result<Self> {
        let group = Group::new()?;
        let mut command = Command::new(program);
        command.args(arguments).process_group(group.0.id().cast_signed());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().expect("the output is piped"));
        Ok(Self { input: process.stdin.take(), output, process, _group: group })
    }

    pub(super) fn send(&mut self, line: &[u8], deadline: Instant) -> Result<(), Failure> {
        // A pipe that polls as writable takes this much without blocking.
        for chunk in line.chunks(PIPE_BUF) {
            let input = self.input.as_mut().ok_or(Failure::Closed)?;
            wait(input.as_fd(), PollFlags::POLLOUT, deadline)?;
            if input.write_all(chunk).is_err() {
                return Err(self.finish());
            }
        }
        Ok(())
    }

    pub(super) fn receive(&mut self, deadline: Instant) -> Result<Vec<u8>, Failure> {
        let mut line = Vec::new();
        while line.last() != Some(&b'\n') {
            if line.len() > MAX_LINE {
                return Err(Failure::Garbled(format!("a line of over {} MiB", MAX_LINE >> 20)));
            }
            if self.output.buffer().is_empty() {
                wait(self.output.get_ref().as_fd(), PollFlags::POLLIN, deadline)?;
            }
            let count = self.output.fill_buf()?.read_until(b'\n', &mut line)?;
            if count == 0 {
                return Err(self.finish());
            }
            self.output.consume(count);
        }
        Ok(line)
    }

    /// Ends the child's input, gives it a moment to leave, and says how it went.
    pub(super) fn finish(&mut self) -> Failure {
        self.input = None;
        let deadline = Instant::now() + GRACE;
        while Instant::now() < deadline {
            match self.process.try_wait() {
                Ok(Some(status)) => return Failure::Ended(status),
                Ok(None) => thread::sleep(Duration::from_millis(1)),
                Err(error) => return error.into(),
            }
        }
        Failure::Closed
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn wait(pipe: BorrowedFd<'_>, event: PollFlags, deadline: Instant) -> Result<(), Failure> {
    loop {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Failure::TimedOut)?;
        let rounded_up = left + Duration::from_millis(1);
        let timeout = PollTimeout::try_from(rounded_up).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(pipe, event)], timeout) {
            Ok(0) | Err(Errno::EINTR) => {}
            Ok(_) => return Ok(()),
            Err(errno) => return Err(Failure::Io(errno.into())),
        }
    }
}
