//! An unwinder that is a function of the program under test.

use unwind_core::{Answer, Ending, Process, Sample, UnwindError, Unwinder, View};

/// A function in the guest, which is called under a signal frame at each judged stop. All that it
/// does is then undone. `stepwind.h` declares its two forms.
///
/// ```no_run
/// use stepwind_emu::{GuestUnwinder, Launch, Options, Subject, check};
///
/// let mut program = Launch::new("./prog", ["its", "arguments"]).load()?;
/// program.preload("mine.so")?;
/// let mine = Subject::guest("mine", GuestUnwinder::new("my_walk"));
/// assert!(check(&program, &mut [mine], &Options::default())[0].as_expected);
/// # Ok::<(), stepwind_emu::load::LoadError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuestUnwinder {
    pub(crate) function: String,
    pub(crate) view: View,
}

impl GuestUnwinder {
    /// One that gives the pc and then the return addresses.
    pub fn new(function: impl Into<String>) -> Self {
        Self { function: function.into(), view: View::Physical }
    }

    /// One that gives script frames, in a program that
    /// [marks its scripts](crate::Launch::marks_scripts).
    pub fn of_scripts(function: impl Into<String>) -> Self {
        Self { function: function.into(), view: View::Script }
    }

    /// The name of the function.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// Which frames its answers hold.
    pub fn view(&self) -> View {
        self.view
    }
}

/// Takes its place in a subject. The session makes the calls.
pub(super) struct Absent(pub(super) View);

impl Unwinder for Absent {
    fn view(&self) -> View {
        self.0
    }

    fn attach(&mut self, _: &Process) -> Result<(), UnwindError> {
        Ok(())
    }

    fn unwind(&mut self, _: &Sample<'_>, _: &mut Answer) -> Result<Ending, UnwindError> {
        Err(UnwindError::Crashed("it can run only inside the guest".into()))
    }
}
