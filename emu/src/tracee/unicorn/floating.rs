//! x86-64's registers beside the general ones, and the state of Unicorn's floating-point library.
//!
//! That library notes each exception, but Unicorn copies none to `mxcsr` or the x87's status word.
//! Nor does it tell the library to flush SSE results to zero: it tells the x87's side in its place.

use std::sync::OnceLock;

use unicorn_engine::{RegisterX86, uc_error};

use super::{Machine, MachineError};

/// A register that is neither general nor a vector.
#[derive(Clone, Copy)]
pub(crate) enum Control {
    Flags = RegisterX86::RFLAGS as isize,
    FsBase = RegisterX86::FS_BASE as isize,
    GsBase = RegisterX86::GS_BASE as isize,
    /// Its exception flags are as of the last [`Machine::gather_exceptions`].
    Mxcsr = RegisterX86::MXCSR as isize,
    /// The control word.
    X87Mode = RegisterX86::FPCW as isize,
    /// Its exception flags are as old as those of `mxcsr`.
    X87Status = RegisterX86::FPSW as isize,
    /// Two bits for each physical register, both set if it is empty.
    X87Tags = RegisterX86::FPTAG as isize,
}

/// Where the library's two `float_status` are in the processor's state.
#[derive(Clone, Copy)]
struct Layout {
    sse: usize,
    x87: usize,
}

/// The offsets of fields in a `float_status`.
const ROUNDING: usize = 1;
const EXCEPTIONS: usize = 2;
const FLUSH_TO_ZERO: usize = 4;

/// The exceptions that the library numbers as the processor does: all but a denormal operand.
const SHARED: u8 = 0x3d;
/// The library's note of a flushed result, and the underflow and inexact result that it stands for.
const FLUSHED: (u8, u8) = (0x80, 0x30);

impl Machine {
    pub(crate) fn control(&self, register: Control) -> u64 {
        self.engine.unicorn().reg_read(register as i32).unwrap_or(0)
    }

    pub(crate) fn set_control(&mut self, to: Control, value: u64) -> Result<(), MachineError> {
        Ok(self.engine.unicorn_mut().reg_write(to as i32, value)?)
    }

    pub(crate) fn xmm(&self, number: u8) -> Result<u128, MachineError> {
        self.wide(RegisterX86::XMM0 as i32 + i32::from(number & 15))
    }

    pub(crate) fn set_xmm(&mut self, number: u8, value: u128) -> Result<(), MachineError> {
        self.set_wide(RegisterX86::XMM0 as i32 + i32::from(number & 15), value)
    }

    /// The x87's register at this depth in its stack.
    pub(crate) fn st(&self, depth: u8) -> Result<u128, MachineError> {
        self.wide(RegisterX86::ST0 as i32 + i32::from(depth & 7))
    }

    pub(crate) fn set_st(&mut self, depth: u8, value: u128) -> Result<(), MachineError> {
        self.set_wide(RegisterX86::ST0 as i32 + i32::from(depth & 7), value)
    }

    fn wide(&self, number: i32) -> Result<u128, MachineError> {
        let bytes = self.engine.unicorn().reg_read_long(number)?;
        Ok(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte)))
    }

    fn set_wide(&mut self, number: i32, value: u128) -> Result<(), MachineError> {
        Ok(self.engine.unicorn().reg_write_long(number, &value.to_le_bytes())?)
    }

    /// Sets the x87 and SSE as a process finds them. Unicorn leaves every control bit clear.
    pub(crate) fn reset_floating_point(&mut self) -> Result<(), MachineError> {
        self.set_control(Control::X87Mode, 0x37f)?;
        self.set_control(Control::X87Tags, 0xffff)?;
        self.set_x87_status(0)?;
        self.set_mxcsr(0x1f80)
    }

    /// Brings the exception flags of `mxcsr` and of the x87's status word up to date.
    pub(crate) fn gather_exceptions(&mut self) -> Result<(), MachineError> {
        let Layout { sse, x87 } = self.layout()?;
        let noted = self.engine.edit_state(|state| [sse, x87].map(|at| state[at + EXCEPTIONS]))?;
        let [sse, x87] = noted.map(|noted| {
            u64::from(noted & SHARED | if noted & FLUSHED.0 == 0 { 0 } else { FLUSHED.1 })
        });
        // The library has all of the x87's, and Unicorn's own flag for division by zero is wrong.
        let status = self.control(Control::X87Status) & !u64::from(SHARED) | x87;
        self.set_control(Control::X87Status, status)?;
        let mxcsr = self.control(Control::Mxcsr);
        if sse & !mxcsr == 0 { Ok(()) } else { self.set_mxcsr(mxcsr | sse) }
    }

    pub(crate) fn set_mxcsr(&mut self, value: u64) -> Result<(), MachineError> {
        let Layout { sse, x87 } = self.layout()?;
        self.set_control(Control::Mxcsr, value)?;
        Ok(self.engine.edit_state(|state| {
            state[sse + EXCEPTIONS] = 0;
            state[sse + FLUSH_TO_ZERO] = (value >> 15 & 1) as u8;
            state[x87 + FLUSH_TO_ZERO] = 0;
        })?)
    }

    pub(crate) fn set_x87_status(&mut self, value: u64) -> Result<(), MachineError> {
        let at = self.layout()?.x87 + EXCEPTIONS;
        self.set_control(Control::X87Status, value)?;
        Ok(self.engine.edit_state(|state| state[at] = value as u8 & SHARED)?)
    }

    fn layout(&mut self) -> Result<Layout, MachineError> {
        static LAYOUT: OnceLock<Layout> = OnceLock::new();
        if let Some(layout) = LAYOUT.get() {
            return Ok(*layout);
        }
        let context = self.save()?;
        let found = self.find_layout();
        self.restore(&context)?;
        found.map(|layout| *LAYOUT.get_or_init(|| layout))
    }

    /// The host's C compiler lays the state out, so each status is found by a mark in its neighbour,
    /// and known by its rounding mode.
    fn find_layout(&mut self) -> Result<Layout, MachineError> {
        const MARKS: [u32; 2] = [0x5eed_7f80, 0x5eed_f1b5];
        const TOWARDS_ZERO: u8 = 3;
        self.set_control(Control::Mxcsr, MARKS[0].into())?;
        self.set_control(Control::X87Mode, 0xf7f)?;
        self.engine.unicorn_mut().reg_write(RegisterX86::FDP, MARKS[1].into())?;
        let layout = self.engine.edit_state(|state| {
            let find = |mark: u32| state.windows(4).position(|bytes| bytes == mark.to_ne_bytes());
            let (sse, x87) = (find(MARKS[0])?.checked_sub(8)?, find(MARKS[1])? + 8);
            let is_status = |at: usize| state.get(at + ROUNDING) == Some(&TOWARDS_ZERO);
            (is_status(sse) && is_status(x87)).then_some(Layout { sse, x87 })
        })?;
        Ok(layout.ok_or(uc_error::VERSION)?)
    }
}
