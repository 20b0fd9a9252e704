//! Descriptors as they were. A file is remembered only when a call first reaches it.

use std::{collections::VecDeque, mem, path::PathBuf, rc::Rc};

use super::{Files, Open, Private, output::Output};
use crate::{code::CodeLog, linux::tree::Node};

pub(in crate::linux) struct FilesBefore {
    private: Private,
    output: Output,
    tried: VecDeque<(PathBuf, bool)>,
    code_logs: Vec<(Rc<Node>, CodeLog)>,
}

impl Files {
    pub fn checkpoint(&mut self) -> FilesBefore {
        self.tree.open_journal();
        FilesBefore {
            private: self.private(),
            output: mem::replace(&mut self.output, Output::new(false)),
            tried: mem::take(&mut self.tried),
            code_logs: mem::take(&mut self.code_logs),
        }
    }

    pub fn roll_back(
        &mut self,
        FilesBefore { mut private, output, tried, code_logs }: FilesBefore,
    ) {
        (self.output, self.tried, self.code_logs) = (output, tried, code_logs);
        self.exchange(&mut private);
        // To close a pipe's end is news, which must be undone too.
        drop(private);
        self.tree.undo();
    }

    pub(super) fn remember(&self, open: &Rc<Open>) {
        self.tree.remember(&open.node);
        self.tree.journal.keep(open, || {
            let (flags, position, lock) = (open.flags.get(), open.position.get(), open.lock.get());
            let (listing, open) = (open.listing.borrow().clone(), Rc::downgrade(open));
            Box::new(move || {
                if let Some(open) = open.upgrade() {
                    open.flags.set(flags);
                    open.position.set(position);
                    open.lock.set(lock);
                    open.listing.replace(listing);
                }
            })
        });
    }
}
