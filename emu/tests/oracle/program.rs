//! Builds small programs for either architecture from encoded instructions.

use std::collections::HashMap;

use stepwind_emu::{
    Program,
    program::{Function, Mark, Operand, Region, Segment},
};
use unwind_core::{Arch, KindId, LabelId, Os, Process, ScriptId};

pub const CODE: u64 = 0x40_0000;
pub const DATA: u64 = 0x48_0000;
pub const BASELINE: KindId = KindId(0);
pub const ION: KindId = KindId(1);
/// The scripts that every program has, and its one label.
pub const SCRIPTS: [&str; 3] = ["a", "b", "c"];
pub const LABEL: &str = "parsing";

type Name = &'static str;

/// The first function is the entry. "The scratch register" is rcx or x2.
pub struct Builder {
    pub arch: Arch,
    bytes: Vec<u8>,
    functions: Vec<Function>,
    names: HashMap<Name, u64>,
    /// Where a reference to a name ends, and on aarch64 how far left its word offset is shifted.
    references: Vec<(usize, Name, u32)>,
    marks: Vec<(usize, u64, Mark<Name>)>,
}

/// Builds one program for each architecture.
pub fn on_both(write: impl Fn(&mut Builder)) -> [Program; 2] {
    Arch::ALL.map(|arch| on(arch, &write))
}

pub fn on(arch: Arch, write: impl FnOnce(&mut Builder)) -> Program {
    let (bytes, functions, references, marks) = Default::default();
    let names = SCRIPTS.into_iter().chain([LABEL]).zip((DATA..).step_by(8)).collect();
    let mut builder = Builder { arch, bytes, functions, names, references, marks };
    write(&mut builder);
    builder.finish()
}

pub fn push_script(name: Name, tier: KindId) -> Mark<Name> {
    Mark::PushScript { script: Operand::Constant(name), tier, inlined: false }
}

pub fn inline_script(name: Name) -> Mark<Name> {
    Mark::PushScript { script: Operand::Constant(name), tier: ION, inlined: true }
}

impl Builder {
    fn here(&self) -> u64 {
        CODE + self.bytes.len() as u64
    }

    pub fn function(&mut self, name: Name) -> &mut Self {
        self.names.insert(name, self.here());
        self.functions.push(Function::new(name, self.here()..self.here()));
        self
    }

    /// A function of kind `jit`, which the merged view hides.
    pub fn jit(&mut self, name: Name) -> &mut Self {
        let function = self.function(name).functions.last_mut().unwrap();
        (function.native, function.kind) = (false, Some("jit".into()));
        self
    }

    /// Starts a region that lasts until the next one or the end of the function.
    pub fn label(&mut self, name: Name) -> &mut Self {
        let here = self.here();
        self.names.insert(name, here);
        let region = Region { name: name.into(), range: here..here };
        self.functions.last_mut().unwrap().regions.push(region);
        self
    }

    pub fn marks(&mut self, marks: &[Mark<Name>]) -> &mut Self {
        let (function, here) = (self.functions.len() - 1, self.here());
        self.marks.extend(marks.iter().map(|&mark| (function, here, mark)));
        self
    }

    pub fn either(&mut self, x86_64: &[u8], aarch64: &[u32]) -> &mut Self {
        match self.arch {
            Arch::X86_64 => self.bytes.extend(x86_64),
            Arch::Aarch64 => self.bytes.extend(aarch64.iter().flat_map(|word| word.to_le_bytes())),
        }
        let here = self.here();
        let function = self.functions.last_mut().unwrap();
        function.range.end = here;
        if let Some(region) = function.regions.last_mut() {
            region.range.end = here;
        }
        self
    }

    pub fn x86_64(&mut self, bytes: &[u8]) -> &mut Self {
        self.either(bytes, &[])
    }

    pub fn aarch64(&mut self, words: &[u32]) -> &mut Self {
        self.either(&[], words)
    }

    fn refer(&mut self, opcode: &[u8], word: u32, shift: u32, name: Name) -> &mut Self {
        self.either(&[opcode, &[0; 4]].concat(), &[word]);
        self.references.push((self.bytes.len(), name, shift));
        self
    }

    pub fn call(&mut self, name: Name) -> &mut Self {
        self.refer(&[0xe8], 0x9400_0000, 0, name)
    }

    pub fn jump(&mut self, name: Name) -> &mut Self {
        self.refer(&[0xe9], 0x1400_0000, 0, name)
    }

    /// Counts the first argument down, and jumps unless that makes it zero.
    pub fn count_down(&mut self, name: Name) -> &mut Self {
        self.either(&[0x48, 0xff, 0xcf], &[0xd100_0400]).refer(&[0x0f, 0x85], 0xb500_0000, 5, name)
    }

    /// Puts an address in the scratch register.
    pub fn address(&mut self, name: Name) -> &mut Self {
        self.refer(&[0x48, 0x8d, 0x0d], 0x1000_0002, 5, name)
    }

    /// Jumps through the scratch register.
    pub fn jump_far(&mut self, name: Name) -> &mut Self {
        self.address(name).either(&[0xff, 0xe1], &[0xd61f_0040])
    }

    /// Overwrites the return address, at the top of the stack or in x30.
    pub fn redirect(&mut self, name: Name) -> &mut Self {
        self.address(name).either(&[0x48, 0x89, 0x0c, 0x24], &[0xaa02_03fe])
    }

    /// Pushes a frame record and points the frame pointer at it, in two instructions.
    pub fn enter(&mut self) -> &mut Self {
        self.either(&[0x55, 0x48, 0x89, 0xe5], &[0xa9bf_7bfd, 0x9100_03fd])
    }

    pub fn pop_record(&mut self) -> &mut Self {
        self.either(&[0x5d], &[0xa8c1_7bfd])
    }

    pub fn ret(&mut self) -> &mut Self {
        self.either(&[0xc3], &[0xd65f_03c0])
    }

    pub fn exit(&mut self) -> &mut Self {
        self.pop_record().ret()
    }

    pub fn nop(&mut self) -> &mut Self {
        self.either(&[0x90], &[0xd503_201f])
    }

    pub fn move_sp(&mut self, bytes: i8) -> &mut Self {
        let operation = if bytes < 0 { 0xd100_03ff } else { 0x9100_03ff };
        let word = operation | u32::from(bytes.unsigned_abs()) << 10;
        self.either(&[0x48, 0x83, 0xc4, bytes as u8], &[word])
    }

    /// Copies sp to rbx or x19.
    pub fn save_sp(&mut self) -> &mut Self {
        self.either(&[0x48, 0x89, 0xe3], &[0x9100_03f3])
    }

    pub fn restore_sp(&mut self) -> &mut Self {
        self.either(&[0x48, 0x89, 0xdc], &[0x9100_027f])
    }

    /// A function with a frame record that calls one other.
    pub fn caller(&mut self, name: Name, callee: Name) -> &mut Self {
        self.function(name).enter().call(callee).exit()
    }

    fn finish(mut self) -> Program {
        for (end, name, shift) in self.references {
            let distance = self.names[name].wrapping_sub(CODE + end as u64) as i32;
            let field = match self.arch {
                Arch::X86_64 => distance as u32,
                Arch::Aarch64 if shift == 0 => (distance / 4 + 1) as u32 & 0x3ff_ffff,
                Arch::Aarch64 => ((distance / 4 + 1) as u32 & 0x7_ffff) << shift,
            };
            let bytes = self.bytes[end - 4..end].iter_mut();
            bytes.zip(field.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
        }
        for (function, at, mark) in self.marks {
            let mark = mark.try_map(|name| self.names.get(name).copied().ok_or(name)).unwrap();
            self.functions[function].marks.push((at, mark));
        }
        let mut process = Process::new(self.arch, Os::Linux);
        process.kinds = vec!["baseline".into(), "ion".into()];
        let mut program = Program::new("test", process, CODE);
        program.segments =
            vec![Segment::code(CODE, self.bytes), Segment::data(DATA, vec![7; 4096])];
        program.functions = self.functions;
        program.scripts = SCRIPTS.map(|name| (ScriptId(self.names[name]), name.into())).into();
        program.labels = [(LabelId(self.names[LABEL]), LABEL.into())].into();
        program
    }
}

/// `main` calls `f`, which calls `g`. Each has a frame record, and `g` has named regions.
pub fn chain() -> [Program; 2] {
    on_both(|b| {
        b.caller("main", "f").caller("f", "g").function("g");
        b.label("prologue").enter().label("body").nop().pop_record().label("epilogue").ret();
    })
}
