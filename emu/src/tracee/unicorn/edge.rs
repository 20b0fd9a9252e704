//! The emulator's edge: the only `unsafe` code. It shares pages between guest and host, and calls
//! a borrowed closure before each instruction or block.

#![allow(unsafe_code)]

use std::{
    any::Any,
    cell::{Cell, RefCell},
    ffi::c_void,
    io,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    ptr,
    rc::Rc,
    slice,
};

use memmap2::{MmapMut, MmapRaw};
use unicorn_engine::{
    ControlType, HookType, Prot, Unicorn, uc_context_alloc, uc_context_free, uc_context_restore,
    uc_context_save, uc_context_size, uc_ctl, uc_emu_start, uc_emu_stop, uc_engine, uc_error,
    uc_hook, uc_hook_add, uc_hook_del,
};

/// Zeroed host memory that the guest sees too. Untouched pages cost nothing.
///
/// The guest writes to it behind Rust's back, so it is only ever borrowed as cells. The guest runs
/// on this thread, and so is never in the middle of a write while one of these methods runs.
pub(super) struct Pages(MmapRaw);

impl Pages {
    pub(super) fn new(length: usize) -> io::Result<Self> {
        MmapMut::map_anon(length).map(|map| Self(map.into()))
    }

    /// Copies as much of `buffer` as lies in these pages, and returns how much that was.
    #[inline]
    pub(super) fn read(&self, offset: usize, buffer: &mut [u8]) -> usize {
        let offset = offset.min(self.0.len());
        let length = buffer.len().min(self.0.len() - offset);
        // SAFETY: `offset + length` is within the mapping, and `buffer` cannot point into it.
        unsafe {
            ptr::copy_nonoverlapping(self.0.as_ptr().add(offset), buffer.as_mut_ptr(), length)
        }
        length
    }

    #[inline]
    pub(super) fn words(&self) -> &[Cell<u64>] {
        // SAFETY: the mapping is aligned to a page and lives as long as `self`, any bits are a
        // `u64`, and a cell may change while it is borrowed.
        unsafe { slice::from_raw_parts(self.0.as_mut_ptr().cast(), self.0.len() / 8) }
    }

    /// Copies as much of `bytes` as fits in these pages, and returns how much that was.
    pub(super) fn write(&self, offset: usize, bytes: &[u8]) -> usize {
        let offset = offset.min(self.0.len());
        let length = bytes.len().min(self.0.len() - offset);
        // SAFETY: `offset + length` is within the mapping, and `bytes` cannot point into it.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.as_mut_ptr().add(offset), length) }
        length
    }
}

/// Takes an address, and the size of the block that starts there or else zero for one instruction.
pub(super) type Step<'a> = &'a mut dyn FnMut(u64, u32) -> ControlFlow<()>;

/// When the step is called.
#[derive(Clone, Copy)]
pub(super) enum Hook {
    EveryInstruction,
    EveryBlock,
    Instruction(u64),
}

/// What the code hook finds through its user data.
struct Slot {
    /// Points to a [`Step`] while [`Engine::run`] is on the stack.
    step: Cell<*mut c_void>,
    panic: Cell<Option<Box<dyn Any + Send>>>,
}

/// What an engine keeps until it has closed.
pub(super) struct Owned<D> {
    pub(super) data: D,
    mapped: RefCell<Vec<Rc<Pages>>>,
}

impl<D> Owned<D> {
    pub(super) fn new(data: D) -> Self {
        Self { data, mapped: RefCell::default() }
    }

    /// How many times [`map`] has been called.
    pub(super) fn mappings(&self) -> usize {
        self.mapped.borrow().len()
    }
}

/// Gives `pages` a physical address. The TLB hook decides where the guest sees them.
pub(super) fn map<D>(
    unicorn: &mut Unicorn<'_, Owned<D>>,
    address: u64,
    pages: Rc<Pages>,
) -> Result<(), uc_error> {
    let (start, length) = (pages.0.as_mut_ptr().cast(), pages.0.len() as u64);
    unicorn.get_data().mapped.borrow_mut().push(pages);
    // SAFETY: the pages are `length` bytes long, and `mapped` keeps them until the engine closes.
    unsafe { unicorn.mem_map_ptr(address, length, Prot::ALL, start) }
}

/// Unicorn, with hooks that all call one closure.
pub(super) struct Engine<D: 'static> {
    // Declared first, so that it is closed before what it points to is freed.
    unicorn: Unicorn<'static, Owned<D>>,
    slot: Rc<Slot>,
    hooks: Vec<uc_hook>,
}

impl<D> Engine<D> {
    /// `configure` runs before anything initialises the engine, when a CPU can still be chosen.
    pub(super) fn new(
        mut unicorn: Unicorn<'static, Owned<D>>,
        configure: impl FnOnce(&mut Unicorn<'static, Owned<D>>) -> Result<(), uc_error>,
    ) -> Result<Self, uc_error> {
        // The default reserves 1 GiB of address space for each engine.
        const TRANSLATION_BUFFER: u32 = 16 << 20;
        const WRITE_ONE_ARGUMENT: u32 = 1 << 26 | 1 << 30;
        let handle = unicorn.get_handle();
        let control = ControlType(ControlType::TCG_BUFFER_SIZE.0 | WRITE_ONE_ARGUMENT);
        // SAFETY: the handle is open, and this control takes one `uint32_t`.
        Result::from(unsafe { uc_ctl(handle, control, TRANSLATION_BUFFER) })?;
        configure(&mut unicorn)?;
        // With an empty list of exits, no address ends a run: a jump to null is a fault.
        unicorn.ctl_exits_enable()?;

        let slot = Rc::new(Slot { step: Cell::new(ptr::null_mut()), panic: Cell::new(None) });
        Ok(Self { unicorn, slot, hooks: Vec::new() })
    }

    /// It has no effect on code that is translated already.
    pub(super) fn add_hook(&mut self, hook: Hook) -> Result<(), uc_error> {
        let (kind, callback, first, last) = match hook {
            Hook::EveryInstruction => (HookType::CODE, on_instruction as *mut c_void, 1, 0),
            Hook::EveryBlock => (HookType::BLOCK, on_block as *mut c_void, 1, 0),
            Hook::Instruction(pc) => (HookType::CODE, on_instruction as *mut c_void, pc, pc),
        };
        let (handle, data) = (self.unicorn.get_handle(), Rc::as_ptr(&self.slot).cast_mut().cast());
        let mut id = 0;
        // SAFETY: the callback has a code hook's signature, and `slot` outlives the engine.
        Result::from(unsafe {
            uc_hook_add(handle, &mut id, kind.0 as i32, callback, data, first, last)
        })?;
        self.hooks.push(id);
        Ok(())
    }

    /// Translated code remembers its hooks, so it goes with them.
    pub(super) fn remove_hooks(&mut self) -> Result<(), uc_error> {
        if self.hooks.is_empty() {
            return Ok(());
        }
        // Deleting a hook drops each of its blocks in turn, which is slow while they are there.
        self.unicorn.ctl_flush_tb()?;
        for id in self.hooks.drain(..) {
            // SAFETY: the handle is open, and the hook is one of its own that has not been deleted.
            Result::from(unsafe { uc_hook_del(self.unicorn.get_handle(), id) })?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn unicorn(&self) -> &Unicorn<'static, Owned<D>> {
        &self.unicorn
    }

    pub(super) fn unicorn_mut(&mut self) -> &mut Unicorn<'static, Owned<D>> {
        &mut self.unicorn
    }

    /// Shows `edit` the bytes of the processor's state, for the few fields that no register reaches.
    /// It must change only such as are plain numbers.
    pub(super) fn edit_state<R>(
        &mut self,
        edit: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<R, uc_error> {
        // More than a context's own fields, which come before the state.
        const HEADER: usize = 64;
        let (handle, mut context) = (self.unicorn.get_handle(), ptr::null_mut());
        // SAFETY: the handle is open. A context is one allocation of `uc_context_size` bytes, which
        // saving fills from its header on, and nothing else points to this one.
        unsafe {
            Result::from(uc_context_alloc(handle, &mut context))?;
            let result = Result::from(uc_context_save(handle, context)).and_then(|()| {
                let length = uc_context_size(handle) - HEADER;
                let result =
                    edit(slice::from_raw_parts_mut(context.cast::<u8>().add(HEADER), length));
                Result::from(uc_context_restore(handle, context)).map(|()| result)
            });
            Result::from(uc_context_free(context)).and(result)
        }
    }

    /// One of aarch64's 32 vector registers, which the binding reads only if it has 32-bit Arm too.
    pub(super) fn vector(&self, number: i32) -> Result<[u8; 16], uc_error> {
        assert_eq!(self.unicorn.get_arch(), unicorn_engine::Arch::ARM64);
        let (id, mut value) = (unicorn_engine::RegisterARM64::Q0 as i32 + (number & 31), 0_u128);
        // SAFETY: the handle is open, and the register has 16 bytes.
        let result = unsafe {
            unicorn_engine::uc_reg_read(self.unicorn.get_handle(), id, (&raw mut value).cast())
        };
        Result::from(result).map(|()| value.to_ne_bytes())
    }

    /// Runs from `pc`, and calls `step` from each hook until it breaks or the guest faults.
    pub(super) fn run(&self, pc: u64, mut step: Step<'_>) -> Result<(), uc_error> {
        let outer = self.slot.step.replace((&raw mut step).cast());
        // SAFETY: the handle is open, and the slot points to `step` only for the length of the call.
        let result = unsafe { uc_emu_start(self.unicorn.get_handle(), pc, 0, 0, 0) };
        self.slot.step.set(outer);
        if let Some(payload) = self.slot.panic.take() {
            resume_unwind(payload);
        }
        result.into()
    }
}

unsafe extern "C" fn on_instruction(engine: *mut uc_engine, pc: u64, _size: u32, slot: *mut Slot) {
    // SAFETY: the arguments are a hook's.
    unsafe { on_block(engine, pc, 0, slot) }
}

#[inline(always)]
unsafe extern "C" fn on_block(engine: *mut uc_engine, pc: u64, size: u32, slot: *mut Slot) {
    // SAFETY: the slot outlives the engine, and is only ever shared.
    let slot = unsafe { &*slot };
    // SAFETY: the pointer is null, or `Engine::run` is on the stack and has lent its `step`.
    let Some(step) = (unsafe { slot.step.get().cast::<Step<'_>>().as_mut() }) else { return };
    // A panic must not unwind through translated code.
    match catch_unwind(AssertUnwindSafe(|| step(pc, size))) {
        Ok(ControlFlow::Continue(())) => return,
        Ok(ControlFlow::Break(())) => {}
        Err(payload) => slot.panic.set(Some(payload)),
    }
    slot.step.set(ptr::null_mut());
    // SAFETY: this is the running engine's own handle.
    unsafe { uc_emu_stop(engine) };
}
