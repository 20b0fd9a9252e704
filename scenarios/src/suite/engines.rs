//! Reads an engine's file once for the many scenarios that use it, as random chains do.

use std::{cell::RefCell, sync::Arc};

use crate::{
    Error,
    engine::Engine,
    files::Document,
    yaml::{Node, Target},
};

/// An engine's file as one target sees it.
pub(super) struct Original {
    pub(super) tree: Node,
    /// A scenario's `override` may mend one that cannot be read.
    pub(super) engine: Result<Engine, Error>,
}

pub(super) fn read(file: &Document, target: Target) -> Result<Arc<Original>, Error> {
    thread_local!(static LATEST: RefCell<Vec<(Document, Target, Arc<Original>)>> = RefCell::default());
    LATEST.with_borrow_mut(|latest| {
        latest.retain(|(other, ..)| other.is_clone_of(file));
        if let Some((.., original)) = latest.iter().find(|known| known.1 == target) {
            return Ok(original.clone());
        }
        let tree = file.tree(target)?;
        let original = Arc::new(Original { engine: tree.read(), tree });
        latest.push((file.clone(), target, original.clone()));
        Ok(original)
    })
}
