//! The conversation with an outside unwinder, and what happens when it breaks down.

use std::time::{Duration, Instant};

use unwind_core::{Answer, Arch, CodeTable, Ending, Process, Sample, UnwindError, Unwinder, View};

use super::{
    CommandError, PROTOCOL_VERSION, UnwinderCommand,
    child::{Child, Failure},
    reply::{self, Reply},
    request::{self, Question},
};

/// The most that one `read` may ask for.
const MAX_READ: u32 = 1 << 20;

/// A run stops restarting the process once failures have cost it this many time-outs,
const MAX_TIMEOUTS: u32 = 3;
/// or after this many failures,
const MAX_FAILURES: u32 = 200;
/// or after this many with no answer at all.
const MAX_FAILURES_UNANSWERED: u32 = 10;

/// An [`Unwinder`] in a child process, from [`UnwinderCommand::start`].
///
/// A time-out, a crash or a garbled reply gives [`UnwindError::Crashed`], and the next sample goes
/// to a new process. Dropping it ends the process and everything that the process started.
pub struct ExternalUnwinder {
    command: UnwinderCommand,
    view: View,
    state: State,
    /// The architecture and the `attach` line, which a new process needs too.
    attachment: Option<(Arch, Vec<u8>)>,
    samples: u64,
    failures: u32,
    time_lost: Duration,
}

enum State {
    Running(Session),
    /// The last process failed, and the next sample starts another.
    Stopped,
    /// Every further sample gets this error.
    Abandoned(UnwindError),
}

struct Session {
    child: Child,
    /// The code table as this process last saw it.
    code_table: Option<CodeTable>,
}

/// Why a process did not get as far as its first sample.
enum SetupError {
    Failed(Failure),
    /// It works, but not for this run.
    Refused(String),
}

impl From<Failure> for SetupError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl ExternalUnwinder {
    pub(super) fn start(command: UnwinderCommand) -> Result<Self, CommandError> {
        let only_hangs = {
            let history = command.history();
            !history.has_answered && history.timeouts >= MAX_TIMEOUTS
        };
        let mut unwinder = Self {
            command,
            view: View::Physical,
            state: State::Stopped,
            attachment: None,
            samples: 0,
            failures: 0,
            time_lost: Duration::ZERO,
        };
        if only_hangs {
            unwinder.abandon(&Failure::TimedOut);
        } else {
            unwinder.spawn()?;
        }
        Ok(unwinder)
    }

    fn spawn(&mut self) -> Result<(), CommandError> {
        let UnwinderCommand { program, arguments, .. } = &self.command;
        let child = Child::spawn(program, arguments)
            .map_err(|reason| CommandError::Spawn { program: program.clone(), reason })?;
        let mut session = Session { child, code_table: None };
        match session.greeting(self.deadline()) {
            Ok(view) => (self.view, self.state) = (view, State::Running(session)),
            Err(error) => self.fail_setup(error),
        }
        Ok(())
    }

    /// Tells the process about the modules, having started one if there is none.
    fn prepare(&mut self) {
        if let State::Stopped = self.state
            && let Err(error) = self.spawn()
        {
            self.state = State::Abandoned(UnwindError::Crashed(error.to_string()));
        }
        let deadline = self.deadline();
        if let (State::Running(session), Some((_, line))) = (&mut self.state, &self.attachment)
            && let Err(error) = session.attach(line, deadline)
        {
            self.fail_setup(error);
        }
    }

    /// A process that fails before it has seen a sample would do the same again.
    fn fail_setup(&mut self, error: SetupError) {
        self.state = State::Abandoned(match error {
            SetupError::Refused(reason) => UnwindError::Other(reason),
            SetupError::Failed(failure) => {
                self.count(&failure);
                UnwindError::Crashed(format!("{failure}, before its first sample"))
            }
        });
    }

    fn fail_sample(&mut self, failure: &Failure, took: Duration) {
        self.count(failure);
        self.time_lost += took;
        let has_answered = self.samples > self.failures.into();
        let limit = if has_answered { MAX_FAILURES } else { MAX_FAILURES_UNANSWERED };
        if self.failures >= limit || self.time_lost / MAX_TIMEOUTS >= self.command.timeout {
            self.abandon(failure);
        } else {
            self.state = State::Stopped;
        }
    }

    fn count(&mut self, failure: &Failure) {
        self.failures += 1;
        self.command.history().timeouts += u32::from(matches!(failure, Failure::TimedOut));
    }

    fn abandon(&mut self, last: &Failure) {
        let reason = format!("not restarted after repeated failures: {last}");
        self.state = State::Abandoned(UnwindError::Crashed(reason));
    }

    fn deadline(&self) -> Instant {
        // `Instant` cannot hold every `Duration`.
        const A_YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        Instant::now() + self.command.timeout.min(A_YEAR)
    }
}

impl Unwinder for ExternalUnwinder {
    fn view(&self) -> View {
        self.view
    }

    fn attach(&mut self, process: &Process) -> Result<(), UnwindError> {
        self.attachment = Some((process.arch, request::attach(process)));
        self.prepare();
        match &self.state {
            State::Abandoned(refusal @ UnwindError::Other(_)) => Err(refusal.clone()),
            _ => Ok(()),
        }
    }

    fn unwind(&mut self, sample: &Sample<'_>, answer: &mut Answer) -> Result<Ending, UnwindError> {
        if let State::Stopped = self.state {
            self.prepare();
        }
        let (start, deadline) = (Instant::now(), self.deadline());
        let (session, arch) = match (&mut self.state, &self.attachment) {
            (State::Abandoned(error), _) => return Err(error.clone()),
            (State::Running(session), Some((arch, _))) => (session, *arch),
            _ => return Err(UnwindError::Other("the unwinder is not attached".into())),
        };
        self.samples += 1;
        match session.ask(self.samples, arch, sample, answer, deadline) {
            Ok(ending) => {
                self.command.history().has_answered = true;
                ending
            }
            Err(failure) => {
                answer.clear();
                self.fail_sample(&failure, start.elapsed());
                Err(UnwindError::Crashed(failure.to_string()))
            }
        }
    }
}

impl Drop for ExternalUnwinder {
    fn drop(&mut self) {
        if let State::Running(session) = &mut self.state {
            session.child.finish();
        }
    }
}

impl Session {
    fn receive(&mut self, deadline: Instant) -> Result<Reply, Failure> {
        Reply::parse(&self.child.receive(deadline)?)
    }

    fn greeting(&mut self, deadline: Instant) -> Result<View, SetupError> {
        match self.receive(deadline)? {
            Reply::Hello { version: PROTOCOL_VERSION, view } => Ok(view.unwrap_or(View::Physical)),
            Reply::Hello { version, .. } => Err(SetupError::Refused(format!(
                "the unwinder speaks version {version} of the protocol, not {PROTOCOL_VERSION}"
            ))),
            other => Err(other.out_of_turn("`hello`").into()),
        }
    }

    fn attach(&mut self, line: &[u8], deadline: Instant) -> Result<(), SetupError> {
        self.code_table = None;
        self.child.send(line, deadline)?;
        match self.receive(deadline)? {
            Reply::Ready {} => Ok(()),
            Reply::Refuse { reason } => Err(SetupError::Refused(reason)),
            other => Err(other.out_of_turn("`ready` or `refuse`").into()),
        }
    }

    /// The inner result is the unwinder's own account of how its walk ended.
    fn ask(
        &mut self,
        id: u64,
        arch: Arch,
        sample: &Sample<'_>,
        answer: &mut Answer,
        deadline: Instant,
    ) -> Result<Result<Ending, UnwindError>, Failure> {
        let with_code_table = self.code_table.as_ref() != Some(sample.code_table);
        if with_code_table {
            self.code_table = Some(sample.code_table.clone());
        }
        let question = Question { id, wants_registers: answer.wants_registers(), with_code_table };
        self.child.send(&request::sample(arch, sample, &question), deadline)?;
        loop {
            match self.receive(deadline)? {
                Reply::Read { size, .. } if size > MAX_READ => {
                    return Err(Failure::Garbled(format!("a read of over {MAX_READ} bytes")));
                }
                Reply::Read { address, size } => {
                    let mut data = vec![0; size as usize];
                    let readable = sample.memory.read(address.0, &mut data).is_ok();
                    self.child.send(&request::memory(readable.then_some(&data)), deadline)?;
                }
                Reply::Stack { id: answered, frames, error } if answered == id => {
                    reply::fill(answer, frames, arch, sample.pc)?;
                    return Ok(error.map_or(Ok(Ending::Root), |e| Err(UnwindError::Other(e))));
                }
                Reply::Decline { id: answered } if answered == id => {
                    return Ok(Ok(Ending::Declined));
                }
                other => return Err(other.out_of_turn("`read`, `stack` or `decline`")),
            }
        }
    }
}
